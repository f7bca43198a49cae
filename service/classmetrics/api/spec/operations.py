"""The spec's operations, with their parameters, bodies and replies.

Generators make one call of an operation, from its first body and its first reply. So each operation has one kind
of body, and the typed choice comes first.
"""

import json
import re
from typing import Any, NamedTuple

from classmetrics.api.routes import SCORING_ROUTES, BodyKind, ScoringRoute
from classmetrics.api.spec import examples
from classmetrics.api.spec.components import option_schemas, reply_of, request_of
from classmetrics.api.spec.portable import Json, reference
from classmetrics.errors import CODES
from classmetrics.formats.kinds import BINARY, JSON, MULTIPART
from classmetrics.schemas.formats import FORMATS, LEADERBOARD_FORMATS, Format
from classmetrics.schemas.options import Options, takes_list
from classmetrics.schemas.problem import MEDIA_TYPE

_TEXT, _BYTES = {"type": "string"}, {"type": "string", "format": "binary"}
_RECORDS = {
    "type": "array",
    "description": "One object a row.",
    "items": {"type": "object", "additionalProperties": {"description": "A cell."}},
}
_PARTS = {
    "truth": "A table of true labels.",
    "predictions": "A table of predictions, matched with `truth` by `id_column`.",
    "file": "A table of true labels and predictions.",
}
_MODEL_PARTS = "A table for each model, which is called by its file name without the extension."
_PART_FORMAT = "A part's content type, else its file name, says its format."
# Told in words, and not declared: Java's client would need it in every call.
_BASELINE_PART = "A third part, `baseline`, may hold another model's predictions for the same rows."
REQUEST_ID_HEADER = {
    "description": "Names the request in the logs: the caller's own, or a new one.",
    "schema": _TEXT,
    "example": examples.REQUEST_ID,
}
_HEADERS = {"X-Request-ID": reference("RequestId", "headers")}
_RETRY_AFTER = {"description": "Seconds to wait before trying again.", "schema": {"type": "integer"}, "example": 1}


class _Words(NamedTuple):
    action: str  # starts a summary
    description: str
    reply: str
    bodies: dict[BodyKind, tuple[str, str]]  # what ends the summary, and what describes the body


_WORDS = {
    "evaluate": _Words(
        "Score",
        "Gives the per-class table, its averages, and findings on what those hide. A failed gate is still a 200.",
        "report",
        {
            "object": ("", "Columns and options."),
            "table": (", from a table", "A table, such as JSON records, CSV or Parquet."),
            "upload": (", from a file", f"A table as a file. {_PART_FORMAT}"),
            "join": (
                ", from a file of truth and one of predictions",
                f"Two tables as files. {_PART_FORMAT} {_BASELINE_PART}",
            ),
        },
    ),
    "compare": _Words(
        "Rank models with",
        "Ranks models on the same rows, and says which differences are real. `confidence_level` is 0.95 by default. "
        "`missing_truth` cannot be `estimate`, nor `format` be `prometheus`.",
        "leaderboard",
        {
            "object": ("", "The truth, the models and options."),
            "upload": (
                ", from files",
                f"Files that hold the truth too: one a model, or one for all with `model_columns`. {_PART_FORMAT}",
            ),
            "join": (", from files with the truth apart", f"A file of truth, and one a model. {_PART_FORMAT}"),
        },
    ),
}


def build_paths() -> Json:
    ok = {"type": "string", "description": "Always `ok`.", "examples": ["ok"]}
    status = {"title": "Status", "type": "object", "properties": {"status": ok}, "required": ["status"]}
    up = {"description": "Yes.", "content": {JSON: {"schema": status, "example": {"status": "ok"}}}}
    exposition = {"text/plain": {"schema": _TEXT, "example": "classmetrics_service_requests_in_flight 0.0"}}
    own_metrics = {"description": "Gauges, counters and histograms.", "content": exposition}
    return {route.path: {"post": _scoring(route)} for route in SCORING_ROUTES} | {
        "/healthz": _probe("health", "Is the process alive?", up),
        "/readyz": _probe("readiness", "Is it taking requests? Not once it is shutting down.", up, 503),
        "/metrics": _probe("metrics", "The service's own Prometheus metrics", own_metrics),
    }


def _probe(name: str, summary: str, success: Json, *statuses: int) -> Json:
    return {
        "get": {
            "operationId": name,
            "tags": ["service"],
            "summary": summary,
            "description": "It needs no API key, and is never queued.",
            "security": [],
            "responses": {"200": success} | _refusals(408, *statuses),
        }
    }


def _scoring(route: ScoringRoute) -> Json:
    words = _WORDS[route.verb]
    source, body = words.bodies[route.body]
    operation = {
        "operationId": route.steps[0] + "".join(map(str.title, route.steps[1:])),
        "tags": [route.verb],
        "summary": f"{words.action} {route.task.holds}{source}",
        "description": words.description,
        "requestBody": {"description": body, "required": True, "content": _bodies(route)},
        "responses": {"200": reference(_reply_name(route), "responses"), **_refusals(*examples.problems())},
    }
    if route.body == "object":
        return operation
    parameters = [reference(name, "parameters") for name in Options.model_fields if name not in route.needless_options]
    # Without the extension, a Java call has every one of them as a positional argument.
    return operation | {"parameters": parameters, "x-group-parameters": True}


def _bodies(route: ScoringRoute) -> Json:
    named = examples.bodies(route)
    schemas: Json = {JSON: reference(request_of(route)) if route.body == "object" else _RECORDS}
    for tables in named.get(MULTIPART, {}).values():
        parts = {name: _part(name, table) for name, table in tables.items()}
        # Java's client cannot leave a part out, which is why one file and two are operations of their own.
        schemas[MULTIPART] = {"type": "object", "properties": parts, "required": list(parts)}
    bodies = {media_type: _content(schemas.get(media_type, _TEXT), own) for media_type, own in named.items()}
    return bodies | {media_type: {"schema": _BYTES} for media_type in BINARY if route.body == "table"}


def _part(name: str, example: str | list[str]) -> Json:
    if isinstance(example, list):
        return {"type": "array", "items": _BYTES, "description": _MODEL_PARTS, "examples": [example]}
    return _BYTES | {"description": _PARTS[name], "examples": [example]}


def _reply_name(route: ScoringRoute) -> str:
    return "Leaderboard" if route.verb == "compare" else "".join(map(str.title, route.task.route)) + "Report"


def build_replies() -> Json:
    """One for all the operations of a task. The first of them gives the example."""
    routes = {_reply_name(route): route for route in reversed(SCORING_ROUTES)}
    return {name: _reply(route) for name, route in sorted(routes.items())}


def _reply(route: ScoringRoute) -> Json:
    content: Json = {}
    for name in LEADERBOARD_FORMATS if route.verb == "compare" else FORMATS:
        media_type = FORMATS[name].media_type.partition(";")[0]  # Prometheus's is plain text with a version
        if media_type not in content:
            schema = reference(reply_of(route)) if name == "json" else _TEXT
            content[media_type] = {"schema": schema} | _reply_example(route, name)
    description = f"The {_WORDS[route.verb].reply}: JSON, unless `format` or the Accept header asks for another."
    return {"description": description, "headers": _HEADERS, "content": content}


def _reply_example(route: ScoringRoute, format: Format) -> Json:
    """A leaderboard's JSON is too long to show, and so are a page and flat rows."""
    if format == "json" and route.verb == "evaluate":
        return {"example": json.loads(examples.first_reply(route, format))}
    return {"example": examples.first_reply(route, format)} if format == "text" else {}


def _content(schema: Json, named: dict[str, Any]) -> Json:
    if len(named) == 1:
        return {"schema": schema, "example": next(iter(named.values()))}
    keyed = {re.sub(r"\W+", "_", words.lower()): {"summary": words, "value": value} for words, value in named.items()}
    return {"schema": schema, "examples": keyed}


def build_parameters() -> Json:
    return {name: _parameter(name, field) for name, field in option_schemas().items()}


def _parameter(name: str, field: Json) -> Json:
    schema = {key: value for key, value in field.items() if key not in ("description", "examples")}
    example = field["examples"][0]
    # A query string holds only text, and a map as its entries.
    if schema.get("type") == "object":
        schema, example = {"type": "array", "items": _TEXT}, [f"{old}={new}" for old, new in example.items()]
    elif "type" not in schema:
        is_list = takes_list(name)
        schema, example = ({"type": "array", "items": _TEXT}, [str(example)]) if is_list else (_TEXT, example)
    elif "type" not in schema.get("items", _TEXT):
        schema["items"] = _TEXT
    # The example goes in the description, not in `example`, which explorers would send with every try.
    description = f"{field['description']} Example: `{json.dumps(example)}`"
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _refusals(*statuses: int) -> Json:
    return {str(status): reference(f"Problem{status}", "responses") for status in statuses}


def build_refusals() -> Json:
    return {f"Problem{status}": _refusal(status, named) for status, named in examples.problems().items()}


def _refusal(status: int, named: dict[str, Json]) -> Json:
    codes = {code: title for code, (own, title) in CODES.items() if own == status}
    return {
        "description": f"{next(iter(codes.values()))}: {', '.join(f'`{code}`' for code in codes)}.",
        "headers": _HEADERS | ({"Retry-After": _RETRY_AFTER} if status == 503 else {}),
        "content": {MEDIA_TYPE: _content(reference("Problem"), named)},
    }
