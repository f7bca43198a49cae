"""The published spec is fresh, complete, portable and true: every example in it is run."""

import asyncio
import io
import json
import re

import httpx
import pandas
import pytest
from jsonschema import Draft202012Validator

from classmetrics import evaluate_files
from classmetrics.api.app import create_app
from classmetrics.api.routes import SCORING_ROUTES
from classmetrics.api.spec import build_spec
from classmetrics.api.spec.examples import REFUSED, objects_of
from classmetrics.api.spec.portable import make_portable, referred, types_of, within
from classmetrics.api.spec.several_files import FILES
from classmetrics.schemas.formats import FORMATS, LEADERBOARD_FORMATS
from classmetrics.schemas.options import COMPARE_ONLY, EVALUATE_ONLY, JOIN_OPTIONS, OPTION_NAMES
from classmetrics.settings import Settings
from tests.serving import ROOT

SPEC = build_spec()
SCHEMAS, PARAMETERS, RESPONSES = (SPEC["components"][name] for name in ("schemas", "parameters", "responses"))
OPERATIONS = {(method, path): found for path, item in SPEC["paths"].items() for method, found in item.items()}
POSTS = {path: operation for (method, path), operation in OPERATIONS.items() if method == "post"}
JSON = "application/json"
SINGLE, SETS = "/v1/evaluate", "/v1/evaluate/multilabel"
REQUESTS = {SINGLE: "EvaluateRequest", SETS: "MultilabelRequest"}
COMPARE, COMPARE_SETS = "/v1/compare", "/v1/compare/multilabel"
COMPARISONS = {COMPARE: "CompareRequest", COMPARE_SETS: "MultilabelCompareRequest"}
SPANS = {"SpansRequest", "SpansCompareRequest", "SpansComparedModel"}
MODELS = {COMPARE: "ComparedModel", COMPARE_SETS: "MultilabelComparedModel"}
CLOSED = {*REQUESTS.values(), *COMPARISONS.values(), *MODELS.values(), *SPANS}


def walk(node, place=""):
    if isinstance(node, dict):
        yield place, node
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for name, child in children:
        if name not in ("example", "examples"):
            yield from walk(child, f"{place}/{name}")


def members(key):
    """Everything that the spec defines under this key, by its place."""
    found = {f"{place}/{name}": item for place, node in walk(SPEC) for name, item in node.get(key, {}).items()}
    assert found
    return {place: item for place, item in found.items() if list(item) != ["$ref"]}


def faults(value, schema):
    validator = Draft202012Validator(schema | {"components": SPEC["components"]})
    return [error.message for error in validator.iter_errors(value)]


def examples(holder):
    """Those of a body or a header."""
    return [holder["example"]] if "example" in holder else [own["value"] for own in holder.get("examples", {}).values()]


def success_of(path):
    return RESPONSES[referred(POSTS[path]["responses"]["200"])]


def fields_of(name):
    """A member that is explained elsewhere has its example there."""
    fields = {}
    for key, field in SCHEMAS[name]["properties"].items():
        same = (SCHEMAS[other]["properties"].get(key, {}) for other in SCHEMAS)
        explained = [one for one in same if one.get("description") == field["description"] and "examples" in one]
        if pointer := re.fullmatch(r"As in `(\w+)`\.", field["description"]):
            explained = [SCHEMAS[pointer[1]]["properties"][key]]
        fields[key] = field | (explained[0] if explained and "examples" not in field else {})
    return fields


def test_it_stays_short():
    assert len((ROOT / "openapi/openapi.json").read_bytes()) < 280_000


def test_the_file_is_not_stale():
    def rounded(text):  # the last digits of an interval vary with the processor and NumPy's version
        return json.dumps(json.loads(text, parse_float=lambda number: f"{float(number):.9g}"))

    fresh = rounded((ROOT / "openapi/openapi.json").read_text()) == rounded(json.dumps(SPEC))
    assert fresh, "run `make openapi`"


def test_the_service_serves_it(http):
    assert http.get("/openapi.json").json() == SPEC


def test_its_paths_are_the_routes():
    routes = [route for route in create_app(Settings()).routes if route.include_in_schema]
    served = {(method.lower(), route.path) for route in routes for method in route.methods}
    assert served - {("get", "/openapi.json")} == OPERATIONS.keys()


def test_everything_is_described():
    parts = OPERATIONS | PARAMETERS | members("responses") | members("headers") | SCHEMAS | members("properties")
    assert [place for place, part in parts.items() if not part.get("description")] == []


def test_every_example_fits_its_schema():
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)
    for place, schema in (SCHEMAS | members("properties")).items():
        for example in schema.get("examples", ()):
            assert not faults(example, schema), place
    for place, holder in (members("content") | members("headers")).items():
        is_reply = re.search("/responses/(.*Report|Leaderboard)/", place)
        assert examples(holder) or holder["schema"].get("format") == "binary" or is_reply, place
        for example in examples(holder):
            assert not faults(example, holder["schema"]), place


@pytest.mark.parametrize("path", POSTS)
def test_every_format_is_declared_and_json_is_first(path):
    declared = list(success_of(path)["content"])
    names = LEADERBOARD_FORMATS if COMPARE in path else FORMATS
    assert {FORMATS[name].media_type.partition(";")[0] for name in names} == set(declared)
    assert declared[0] == JSON


def options_of(path):
    if "parameters" in POSTS[path]:
        return set(map(referred, POSTS[path]["parameters"]))
    return OPTION_NAMES & set(SCHEMAS[referred(POSTS[path]["requestBody"]["content"][JSON]["schema"])]["properties"])


@pytest.mark.parametrize("path", [path for path in POSTS if COMPARE in path])
def test_each_verb_lists_only_its_own_options(path):
    of_evaluate = options_of(path.replace("compare", "evaluate"))
    assert not of_evaluate & COMPARE_ONLY
    of_evaluate |= set(JOIN_OPTIONS) if path.endswith("upload") else set()  # the models' files are matched
    assert options_of(path) == of_evaluate - EVALUATE_ONLY | (
        COMPARE_ONLY if "parameters" in POSTS[path] else {"metric"}
    )


def test_the_schemas_keep_to_what_generators_handle():
    for name, whole in SCHEMAS.items():
        assert whole.get("additionalProperties") is (False if name in CLOSED else None), name
        for schema in within(whole):
            types = set(types_of(schema)) - {"null"}
            assert len(types) <= 1, name
            assert not schema.keys() & {"default", "oneOf", "allOf", "prefixItems", "const"}, name
            assert "anyOf" not in schema or [*map(list, schema["anyOf"])] == [["$ref"], ["type"]], name
            assert all(isinstance(value, str | None) for value in schema.get("enum", ())), name
            assert "format" in schema or not types & {"integer", "number"}, name


TEXTS = {"type": "array", "items": {"type": "string"}}


@pytest.mark.parametrize(
    ("field", "portable"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, {"type": ["integer", "null"], "format": "int64"}),
        ({"anyOf": [{"type": "number"}, TEXTS]}, {}),
        ({"anyOf": [TEXTS, {"type": "array", "items": TEXTS}]}, {"type": ["array", "null"], "items": {}}),
        ({"type": ["string", "integer"], "enum": ["0", 0]}, {"type": "string", "enum": ["0"]}),
        ({"$ref": "#/components/schemas/Alias", "description": "Own."}, {"description": "Own."}),
        ({"description": "Own.", "default": "a"}, {"description": 'Own. Default: `"a"`.'}),
        (TEXTS, TEXTS | {"type": ["array", "null"]}),
    ],
)
def test_the_rules_hold_for_any_field(field, portable):
    alias = {"type": ["string", "integer"], "description": "The alias's."}
    schemas = json.loads(json.dumps({"Sent": {"properties": {"field": field}}, "Alias": alias}))
    make_portable(schemas, closed=[], sent=["Sent"])
    assert schemas == {"Sent": {"properties": {"field": portable}}}


def files_of(body):
    """A list is a part for each model, which its file name tells from the others."""
    lists = {part: own if isinstance(own, list) else [own] for part, own in body.items()}
    return [(part, (f"{part}{place}.txt", text)) for part, own in lists.items() for place, text in enumerate(own)]


def send(http, path, media_type, body, **more):
    if media_type.startswith("multipart"):
        return http.post(path, files=files_of(body), **more)
    content = body if isinstance(body, str) else json.dumps(body)
    return http.post(path, content=content, headers={"content-type": media_type} | more.pop("headers", {}), **more)


def bodies(path):
    content = POSTS[path]["requestBody"]["content"]
    return [(media_type, body) for media_type, holder in content.items() for body in examples(holder)]


@pytest.mark.parametrize("route", SCORING_ROUTES, ids=lambda route: route.path)
def test_example_bodies_get_a_report_that_fits_here_and_on_the_plain_route(http, route):
    schema = success_of(route.path)["content"][JSON]["schema"]
    for body in bodies(route.path):
        reply = send(http, route.path, *body)
        assert reply.status_code == 200, reply.text
        assert not faults(reply.json(), schema)
        assert send(http, route.path.removesuffix(f"/{route.body}"), *body).json() == reply.json()


def test_the_baseline_part_is_told_of_and_works(http):
    path = f"{SINGLE}/join"
    ((media_type, body),) = bodies(path)
    assert "`baseline`" in POSTS[path]["requestBody"]["description"]
    report = send(http, path, media_type, body | {"baseline": body["truth"].replace("0,cat", "0,dog")}).json()
    assert "baseline" in report
    assert not faults(report, success_of(path)["content"][JSON]["schema"])


@pytest.mark.parametrize("path", [*REQUESTS, f"{SINGLE}/spans", COMPARE])
def test_example_replies_are_those_to_the_first_example_body(http, path):
    request_id, shown = SPEC["components"]["headers"]["RequestId"]["example"], success_of(path)["content"]
    assert examples(shown["text/plain"])
    for media_type, holder in shown.items():
        reply = send(http, path, *bodies(path)[0], headers={"accept": media_type, "x-request-id": request_id})
        assert (reply.headers["content-type"].partition(";")[0], reply.headers["x-request-id"]) == (
            media_type,
            request_id,
        )
        assert examples(holder) in ([], [reply.json() if media_type == JSON else reply.text])


@pytest.mark.parametrize("path", [path for method, path in OPERATIONS if method == "get"])
def test_example_replies_of_probes(http, path):
    ((media_type, holder),) = OPERATIONS["get", path]["responses"]["200"]["content"].items()
    reply = http.get(path)
    assert holder["example"] in ([reply.json()] if media_type == JSON else reply.text.splitlines())


def problems(status):
    return examples(RESPONSES[f"Problem{status}"]["content"]["application/problem+json"])


def test_example_problems_are_what_the_service_says(http, monkeypatch):
    """The 408 takes a service with a short timeout, and is in work/test_overload.py."""

    async def refusals_of_an_unwell_service():
        app = create_app(Settings(api_keys="key"), is_stopping=lambda: True)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://test") as client:
            headers = {"authorization": "Bearer key", "x-request-id": "7f3c"}
            return [
                await client.post(SINGLE),
                await client.get("/readyz"),
                await client.post(SINGLE, json={}, headers=headers),
            ]

    monkeypatch.setattr("classmetrics.api.work.jobs.run", None)
    replies = asyncio.run(refusals_of_an_unwell_service())
    replies += [send(http, SINGLE, media_type, body) for body, media_type in REFUSED.values()]
    for status in set(map(int, POSTS[SINGLE]["responses"])) - {200, 408}:
        assert problems(status) == [reply.json() for reply in replies if reply.status_code == status]
    assert replies[1].headers["retry-after"] == str(RESPONSES["Problem503"]["headers"]["Retry-After"]["example"])


def test_the_members_of_replies_show_values_from_real_ones(http, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    routes = [route for route in SCORING_ROUTES if route.body == "object"]
    replies = [http.post(route.path, json=body).json() for route in routes for body in objects_of(route).values()]
    replies += [*problems(400), *problems(422), evaluate_files(list(FILES), include=["mistakes"]).to_dict()]
    seen = [pair for reply in replies for _, part in walk(reply) for pair in part.items()]
    bare = set()
    for name in SCHEMAS.keys() - {*CLOSED, "Counts", "MultilabelCounts", "Options"}:
        for key, field in fields_of(name).items():
            assert all((key, example) in seen for example in field.get("examples", ())), (name, key)
            if "examples" not in field and not any(map(referred, within(field))):
                bare.add(f"{name}.{key}")
    assert not bare, "add a request whose reply has these to api/spec/examples.py"


# Most options are refused without the columns or options that they need. Each example must work beside one of these.
DAYS = {"timestamp": ["2025-03-01", "2025-03-02", "2025-03-20"], "window": "1d"}
SCORE_LISTS = {"y_score": [[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]], "score_labels": ["cat", "dog"]}
COMPANIONS = [
    {},
    SCORE_LISTS,
    SCORE_LISTS | {"y_pred": None},
    SCORE_LISTS | {"cost_fp": 1, "cost_fn": 1},
    {"y_score": [0.1, 0.6, 0.9], "pos_label": "dog", "y_pred": None},
    {"y_score": [0.1, 0.6, 0.9], "pos_label": "dog"},
    {"y_true": None, "y_pred": None, "labels": ["cat", "dog"]},
    {"y_true": None, "y_pred": None, "labels": ["cat", "dog"], "confusion_matrix": [[1, 1], [0, 1]]},
    {"y_true": [["cat", "dog"]], "y_pred": [["cat", "cat"]]},
    {"labels": ["cat", "dog"]},
    {"sample_weight": [1, 0.5, 2]},
    {"gates": ["macro.f1 >= 0.8"], "confidence_level": 0.95},
    {"group_values": {"region": ["EU", "EU", "US"]}, "include": ["gaps"], "group_by": ["region"]},
    {"include": ["mistakes"]},
    {"include": ["mistakes"], "group_values": {"text": ["purrs", "fetches", "barks"]}},
    {"group_values": {"region": ["EU", "EU", "US"], "age": [1, 5, 9]}},
    {"y_score_prefix": "q_", "q_cat": [0.7, 0.4, 0.1], "q_dog": [0.3, 0.6, 0.9]},
    DAYS,
    DAYS | {"gates": ["macro.f1 >= 0.8"]},
    DAYS | {"timestamp": [1_740_787_200_000] * 3},
    DAYS | {"timestamp": ["01/03/2025 09:00"] * 3},
]
TWO_TABLES = {"y_true": None, "y_pred": None, "truth": [{"id": 1, "y": "cat"}], "predictions": [{"id": 1, "y": "cat"}]}
COLUMNS = {
    SINGLE: {"y_true": ["cat", "cat", "dog"], "y_pred": ["cat", "dog", "dog"]},
    SETS: {"y_true": [["cat"], ["cat"], ["dog"]], "y_pred": [["cat"], ["dog"], ["dog"]]},
}


def assert_one_works(name, replies):
    refusals = []
    for reply in replies:
        if reply.is_success:
            return
        refusals.append(reply.json()["detail"])
    pytest.fail(f"The example of {name} is refused: {list(dict.fromkeys(refusals))}")


@pytest.mark.parametrize("path", REQUESTS)
def test_the_example_of_every_column_and_option_works(http, path):
    schema = SCHEMAS[REQUESTS[path]]
    assert all(http.post(path, json=body).is_success for body in schema["examples"])
    for name, field in fields_of(REQUESTS[path]).items():
        (example,) = field["examples"]
        companions = [TWO_TABLES] if name in ("truth", "predictions") else COMPANIONS
        assert_one_works(name, (http.post(path, json=COLUMNS[path] | own | {name: example}) for own in companions))


def as_comparison(request, path):
    """Two models that have the same columns."""
    own = {name: value for name, value in request.items() if name in SCHEMAS[MODELS[path]]["properties"]}
    shared = {name: value for name, value in request.items() if name not in own}
    return {"models": [{"name": "new"} | own, own | {"name": "other"}]} | shared


@pytest.mark.parametrize(("path", "columns"), [(COMPARE, COLUMNS[SINGLE]), (COMPARE_SETS, COLUMNS[SETS])])
def test_the_example_of_every_member_of_a_comparison_works(http, path, columns):
    schema = SCHEMAS[COMPARISONS[path]]
    assert all(http.post(path, json=body).is_success for body in schema["examples"])
    for name, field in (fields_of(COMPARISONS[path]) | fields_of(MODELS[path])).items():
        (example,) = field["examples"]
        tries = (as_comparison(columns | own | {name: example}, path) for own in COMPANIONS)
        assert_one_works(name, (http.post(path, json=body) for body in tries))


def example_of(parameter):
    example = json.loads(PARAMETERS[parameter]["description"].partition(" Example: ")[2].strip("`"))
    assert not faults(example, PARAMETERS[parameter]["schema"]), parameter
    return example


def test_the_examples_of_compares_own_parameters_work_on_one_table(http):
    query, table = {name: example_of(name) for name in COMPARE_ONLY}, "y_true,old,new\ncat,dog,cat\ndog,dog,dog\n"
    reply = http.post(f"{COMPARE}/upload", params=query, files={"predictions": table}).raise_for_status()
    assert [model["name"] for model in reply.json()["ranking"]] == ["new", "old"]


def as_workbook(table, title):
    file = io.BytesIO()
    table.astype(str).to_excel(file, sheet_name=title, index=False)
    return file.getvalue()


def as_tables(request):
    """A JSON request as a query and CSV: in one table, or with the truth apart if an option is for that."""
    given = {name: value for name, value in request.items() if value is not None}
    query = {name: value for name, value in given.items() if name in PARAMETERS}
    if given.pop("confusion_matrix", None):
        return {"params": query, "content": ",cat,dog\ncat,1,1\ndog,0,1\n", "headers": {"content-type": "text/csv"}}
    given |= {name: cells * 3 for name, cells in given.items() if name in ("y_true", "y_pred") and len(cells) == 1}
    columns = {"id": [1, 2, 3], "p_cat": [0.9, 0.4, 0.2], "p_dog": [0.1, 0.6, 0.8]} | given.pop("group_values", {})
    table = pandas.DataFrame(columns | {name: cells for name, cells in given.items() if name not in query})
    parts = (
        {"truth": table[["id", "y_true"]], "predictions": table[["id", "y_pred"]]}
        if "y_true" in table and "y_pred" in table
        else {}
    )
    if title := query.get("sheet") or query.get("truth_sheet"):
        return {"params": query, "files": {name: as_workbook(part, title) for name, part in parts.items()}}
    if "records_path" in query or "truth_records_path" in query:
        rows = {name: part.to_dict("records") for name, part in parts.items()}
        documents = {name: {"run": {"samples": part}, "data": part} for name, part in rows.items()}
        documents["predictions"] = documents["predictions"] if "records_path" in query else rows["predictions"]
        return {"params": query, "files": {name: json.dumps(document) for name, document in documents.items()}}
    if not query.keys().isdisjoint(JOIN_OPTIONS):
        return {"params": query, "files": {name: part.to_csv(index=False) for name, part in parts.items()}}
    return {"params": query, "content": table.to_csv(index=False), "headers": {"content-type": "text/csv"}}


@pytest.mark.parametrize("path", REQUESTS)
def test_the_example_of_every_parameter_works(http, path):
    fields = fields_of(REQUESTS[path])
    for name in map(referred, POSTS[f"{path}/join"]["parameters"]):
        example = example_of(name)
        column = {example: fields[example]["examples"][0]} if name.endswith("_column") and example in [*fields] else {}
        tries = (http.post(path, **as_tables(COLUMNS[path] | own | column | {name: example})) for own in COMPANIONS)
        assert_one_works(name, tries)
