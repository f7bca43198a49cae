"""The spec's schemas: those of the requests, and those of the replies with values from real ones as examples."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from classmetrics.api.routes import SCORING_ROUTES, ScoringRoute
from classmetrics.api.spec import examples, several_files
from classmetrics.api.spec.portable import Json, make_portable, reference, referred, within
from classmetrics.leaderboard import Leaderboard
from classmetrics.report import Report
from classmetrics.schemas.options import Options
from classmetrics.schemas.problem import Problem
from classmetrics.schemas.request import (
    CompareRequest,
    EvaluateRequest,
    MultilabelCompareRequest,
    MultilabelRequest,
    SpansCompareRequest,
    SpansRequest,
)
from classmetrics.schemas.roles import ROLE_NAMED
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS

_REQUESTS = {
    "evaluate": {SINGLE_LABELS: EvaluateRequest, LABEL_SETS: MultilabelRequest, SPANS: SpansRequest},
    "compare": {SINGLE_LABELS: CompareRequest, LABEL_SETS: MultilabelCompareRequest, SPANS: SpansCompareRequest},
}
_REPORTS = {SINGLE_LABELS: "Report", LABEL_SETS: "MultilabelReport", SPANS: "MultilabelReport"}
_LEADING = ("EvaluateRequest", "MultilabelRequest", "SpansRequest", "CompareRequest", "Report", "ClassMetrics")
_COUNTS = {SINGLE_LABELS: "Counts", LABEL_SETS: "MultilabelCounts"}


def request_of(route: ScoringRoute) -> str:
    """The name of the schema of its JSON object."""
    return str(_REQUESTS[route.verb][route.task].__name__)


def reply_of(route: ScoringRoute) -> str:
    return Leaderboard.__name__ if route.verb == "compare" else _REPORTS[route.task]


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # generators would make a type of each


def build_schemas() -> Json:
    requests = _definitions(*(model for models in _REQUESTS.values() for model in models.values()))
    schemas = dict(sorted((requests | _definitions(Report, Leaderboard, Problem)).items()))
    sent = {*requests, *_COUNTS.values()}
    _split_reports(schemas)
    make_portable(schemas, closed=requests, sent=sent)
    _take_examples_from_replies(schemas, sent)
    _say_once(schemas)
    return schemas


def option_schemas() -> Json:
    schemas = _definitions(Options)
    make_portable(schemas, closed=(), sent=())
    return dict(schemas["Options"]["properties"])


def _say_once(schemas: Json) -> None:
    """Generators need each object to list all its members. Only the first that has a member explains it in full."""
    first: dict[tuple[str, ...], str] = {}
    for name in (*_LEADING, *sorted(schemas.keys() - _LEADING)):
        for key, field in schemas[name]["properties"].items():
            owner = first.setdefault((key, field["description"], repr(field.get("examples"))), name)
            if owner != name:
                field.pop("examples", None)
                field["description"] = min(field["description"], f"As in `{owner}`.", key=len)


def _definitions(*models: type[BaseModel]) -> Json:
    """Of these models, and of those inside them."""
    _, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    return dict(definitions["$defs"])


def _split_reports(schemas: Json) -> None:
    """Gives each route's `counts` the columns of its own request, so that typed clients can post them back."""
    for names in (_COUNTS, _REPORTS):
        schemas[names[LABEL_SETS]] = deepcopy(schemas[names[SINGLE_LABELS]]) | {"title": names[LABEL_SETS]}
    for task, name in _COUNTS.items():
        counts, columns = schemas[name], schemas[_REQUESTS["evaluate"][task].__name__]["properties"]
        counts["properties"] = {
            name: deepcopy(columns.get(name, own))
            for name, own in counts["properties"].items()
            if name in columns or name not in ROLE_NAMED
        }
    schemas[_REPORTS[LABEL_SETS]]["properties"]["counts"] |= reference(_COUNTS[LABEL_SETS])


def _take_examples_from_replies(schemas: Json, sent: set[str]) -> None:
    """Each plain member shows the first value that it has in a real reply. An object shows through its members."""
    replies = [("Problem", problem) for problems in examples.problems().values() for problem in problems.values()]
    replies += [
        (reply_of(route), reply)
        for route in SCORING_ROUTES
        if route.body == "object"
        for reply in examples.replies(route)
    ]
    replies.append((_REPORTS[SINGLE_LABELS], several_files.report()))
    values: dict[tuple[str, str], Any] = {}  # by name and description, since schemas inherit members
    for name, reply in replies:
        for key, field, value in _plain_members("", reply, reference(name), schemas):
            if value != []:
                values.setdefault((key, field["description"]), value)
    for name in schemas.keys() - sent - {"Options"}:  # their examples are for sending
        for schema in within(schemas[name]):
            schema.pop("examples", None)
        for key, field in schemas[name]["properties"].items():
            if (key, field["description"]) in values:
                field["examples"] = [values[key, field["description"]]]


def _plain_members(key: str, value: Any, schema: Json, schemas: Json) -> Iterator[tuple[str, Json, Any]]:
    """The members at any depth that hold no object of the spec: their names, schemas and values."""
    if value is None:
        return
    if not any(map(referred, within(schema))):
        yield key, schema, value
    elif name := referred(schema.get("anyOf", [schema])[0]):
        for own, member in value.items():
            yield from _plain_members(own, member, schemas[name]["properties"][own], schemas)
    else:
        for item in value if "items" in schema else value.values():
            yield from _plain_members(key, item, schema.get("items") or schema["additionalProperties"], schemas)
