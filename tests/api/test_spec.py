"""The published spec is fresh, complete and true."""

import json

import pytest
from jsonschema import Draft202012Validator

from classmetrics.api.app import create_app
from classmetrics.api.spec import build_spec
from classmetrics.schemas.formats import FORMATS
from classmetrics.settings import Settings
from tests.serving import ROOT

SPEC = build_spec()
OPERATIONS = {(method, path): found for path, item in SPEC["paths"].items() for method, found in item.items()}
POSTS = {path: operation for (method, path), operation in OPERATIONS.items() if method == "post"}


def walk(node, place=""):
    if isinstance(node, dict):
        yield place, node
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for name, child in children:
        if name not in ("example", "examples"):
            yield from walk(child, f"{place}/{name}")


def members(key):
    """Everything that the spec lists under this key, by its place."""
    found = {f"{place}/{name}": item for place, node in walk(SPEC) for name, item in node.get(key, {}).items()}
    assert found
    return found


def faults(value, schema):
    validator = Draft202012Validator(schema | {"components": SPEC["components"]})
    return [error.message for error in validator.iter_errors(value)]


def examples(holder):
    """Those of a body or header: its own, or else its schema's."""
    if "example" in holder:
        return [holder["example"]]
    if "examples" in holder:
        return [example["value"] for example in holder["examples"].values()]
    return SPEC["components"]["schemas"].get(holder["schema"].get("$ref", "").split("/")[-1], {}).get("examples", [])


def test_the_file_is_not_stale():
    fresh = (ROOT / "openapi/openapi.json").read_text() == json.dumps(SPEC, indent=2) + "\n"
    assert fresh, "run `make openapi`"


def test_the_service_serves_it(http):
    assert http.get("/openapi.json").json() == SPEC


def test_its_paths_are_the_routes():
    routes = [route for route in create_app(Settings()).routes if route.include_in_schema]
    served = {(method.lower(), route.path) for route in routes for method in route.methods}
    assert served - {("get", "/openapi.json")} == OPERATIONS.keys()


def test_operations_replies_and_headers_are_described():
    for place, part in (OPERATIONS | members("responses") | members("headers")).items():
        assert part.get("description"), place


def test_schemas_and_properties_have_a_description_and_an_example_that_fits():
    for place, schema in (members("schemas") | members("properties")).items():
        assert schema.get("description"), place
        assert schema.get("examples"), place
        for example in schema["examples"]:
            assert not faults(example, schema), place
    for schema in members("schemas").values():
        Draft202012Validator.check_schema(schema)


def test_bodies_and_headers_have_an_example_that_fits():
    for place, holder in (members("content") | members("headers")).items():
        assert examples(holder) or holder["schema"].get("format") == "binary", place
        for example in examples(holder):
            assert not faults(example, holder["schema"]), place


@pytest.mark.parametrize("path", POSTS)
def test_parameters_have_a_description_that_ends_in_an_example_that_fits(path):
    assert POSTS[path]["parameters"]
    for parameter in POSTS[path]["parameters"]:
        words, example = parameter["description"].split(" Example: ")
        assert words
        assert not faults(json.loads(example.strip("`")), parameter["schema"]), parameter["name"]


@pytest.mark.parametrize(
    ("path", "media_type", "body"),
    [
        (path, media_type, body if isinstance(body, str) else json.dumps(body))
        for path, operation in POSTS.items()
        for media_type, holder in operation["requestBody"]["content"].items()
        for body in examples(holder)
    ],
)
def test_request_examples_get_a_report_that_fits(http, path, media_type, body):
    sent = {"content": body, "headers": {"content-type": media_type}}
    if media_type.startswith("multipart"):
        sent = {"files": json.loads(body)}
    reply = http.post(path, **sent, params={"include": "counts"})
    assert reply.status_code == 200, reply.text
    assert not faults(reply.json(), POSTS[path]["responses"]["200"]["content"]["application/json"]["schema"])


@pytest.mark.parametrize("path", POSTS)
def test_every_format_is_declared(path):
    declared = POSTS[path]["responses"]["200"]["content"].keys()
    assert {format.media_type.partition(";")[0] for format in FORMATS.values()} <= declared
