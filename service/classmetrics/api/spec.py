"""The OpenAPI spec, built from the schemas. `make openapi` writes it to openapi/openapi.json."""

import json
from copy import deepcopy
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from classmetrics.errors import CODES, ClassmetricsError
from classmetrics.readers import source
from classmetrics.report import Report
from classmetrics.schemas import problem
from classmetrics.schemas.formats import FORMATS
from classmetrics.schemas.options import MultilabelOptions, Options, SingleLabelOptions
from classmetrics.schemas.request import EvaluateRequest, MultilabelRequest
from classmetrics.schemas.roles import LABEL_COLUMNS

Json = dict[str, Any]

_DESCRIPTION = """\
Send true labels and predictions; get per-class and averaged classification metrics. Nothing is stored.

A JSON object holds columns and options. Any other body is a table, whose options go in the query string.
To match predictions with truth in another table, upload both as `multipart/form-data`.
Any body may have `Content-Encoding: gzip`."""
_ERRORS = {
    400: ("unreadable_body", "The body is not valid JSON: Input data was truncated."),
    401: ("unauthorized", "This service needs an API key."),
    408: ("request_timeout", "The body stopped, or came too slowly, after 1,024 bytes."),
    413: ("limit_exceeded", "The request has over 100,000 classes."),
    415: ("unsupported_media_type", "The Content-Type is missing."),
    422: ("length_mismatch", "y_true has 3 rows, but y_pred has 2."),
    500: ("internal_error", "This is a fault in the service."),
    503: ("overloaded", "Every worker is busy and the queue is full."),
}
_REQUEST_ID = {
    "description": "Names the request in the logs: the caller's own, or a new one.",
    "schema": {"type": "string"},
    "example": "7f3c",
}
_RETRY_AFTER = {"description": "Seconds to wait before trying again.", "schema": {"type": "integer"}, "example": 1}
_PARTS = {
    "truth": ("A table of true labels. Its content type, else its file name, says its format.", "id,label\n1,a\n"),
    "predictions": ("A table of predictions, matched with `truth` by `id_column`.", "id,label\n1,a\n"),
    "file": ("One table that holds both, in place of the other two parts.", "y_true,y_pred\na,a\n"),
}
_UPLOAD = {
    "schema": {
        "oneOf": [
            {
                "type": "object",
                "required": names,
                "properties": {
                    name: {"type": "string", "format": "binary", "description": description, "examples": [example]}
                    for name, (description, example) in _PARTS.items()
                    if name in names
                },
            }
            for names in (["truth", "predictions"], ["file"])
        ]
    },
    "example": {name: _PARTS[name][1] for name in ("truth", "predictions")},
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # generators would make a type of each


def build_spec(root_path: str = "") -> Json:
    models = (EvaluateRequest, MultilabelRequest, Report, problem.Problem)
    _, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    schemas = definitions["$defs"]
    _split_reports(schemas)
    for schema in schemas.values():
        _add_example(schema, schemas)
    options = schemas["Options"]["properties"]
    ok = {"type": "string", "description": "Always `ok`.", "examples": ["ok"]}
    status = {"type": "object", "properties": {"status": ok}, "required": ["status"]}
    up = {"description": "Yes.", "content": {source.JSON: {"schema": status, "example": {"status": "ok"}}}}
    exposition = {
        "text/plain": {"schema": {"type": "string"}, "example": "classmetrics_service_requests_in_flight 0.0"}
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "classmetrics", "version": version("classmetrics"), "description": _DESCRIPTION},
        **({"servers": [{"url": root_path}]} if root_path else {}),
        "paths": {
            "/v1/evaluate": _evaluation(
                "evaluate",
                "Score one label a row",
                EvaluateRequest,
                "Report",
                options,
                MultilabelOptions,
                ("cat", "dog"),
            ),
            "/v1/evaluate/multilabel": _evaluation(
                "evaluateMultilabel",
                "Score a set of labels a row",
                MultilabelRequest,
                "MultilabelReport",
                options,
                SingleLabelOptions,
                (["a", "c"], ["a"]),
            ),
            "/healthz": _probe("health", "Is the process alive?", {"200": up}),
            "/readyz": _probe(
                "readiness", "Is it taking requests? Not once it is shutting down.", {"200": up, "503": _error(503)}
            ),
            "/metrics": _probe(
                "metrics",
                "The service's own Prometheus metrics",
                {"200": {"description": "Gauges, counters and histograms.", "content": exposition}},
            ),
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "apiKey": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "Needed only if the service sets API keys.",
                }
            },
        },
    }


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _split_reports(schemas: Json) -> None:
    """Gives each route's `counts` the label columns of its own request, so that typed clients can post them back."""
    for name in ("Counts", "Report"):
        schemas[f"Multilabel{name}"] = deepcopy(schemas[name]) | {"title": f"Multilabel{name}"}
    for counts, request in (("Counts", "EvaluateRequest"), ("MultilabelCounts", "MultilabelRequest")):
        for name in LABEL_COLUMNS:
            column = schemas[request]["properties"][name]
            schemas[counts]["properties"][name] |= {"items": column["items"], "examples": column["examples"]}
    example = {"y_true": [["a", "c"]], "y_pred": [["a"]], "count": [40]}
    schemas["MultilabelReport"]["properties"]["counts"] |= _reference("MultilabelCounts") | {"examples": [example]}


def _add_example(schema: Json, schemas: Json) -> None:
    """An object's example is made of those of its required properties, or else of its first."""
    properties = schema.get("properties", {})
    for field in properties.values():
        if "examples" not in field:  # Pydantic drops one that repeats the referenced schema's
            field["examples"] = schemas[field["$ref"].rpartition("/")[2]]["examples"]
    if "examples" not in schema:
        names = schema.get("required") or list(properties)[:1]
        schema["examples"] = [{name: properties[name]["examples"][0] for name in names}]


def _probe(name: str, summary: str, responses: Json) -> Json:
    return {
        "get": {
            "operationId": name,
            "tags": ["service"],
            "summary": summary,
            "description": "It needs no API key, and is never queued.",
            "responses": responses,
        }
    }


def _evaluation(
    name: str,
    summary: str,
    request: type[BaseModel],
    report: str,
    options: Json,
    foreign: type[BaseModel],
    row: tuple[Any, Any],
) -> Json:
    record = dict(zip(("y_true", "y_pred"), row, strict=True))
    cells = [cell if isinstance(cell, str) else "|".join(cell) for cell in row]
    records = {
        "type": "array",
        "description": "A table, one object a row.",
        "items": {"type": "object", "additionalProperties": True},
    }
    text = {"type": "string"}
    lines = {"schema": text, "example": json.dumps(record) + "\n"}
    bodies = {
        source.JSON: {
            "schema": {"anyOf": [_reference(request.__name__), records]},
            "examples": {
                "columns": {"summary": "Columns and options", "value": request.model_json_schema()["examples"][0]},
                "records": {"summary": "One object a row", "value": [record]},
            },
        },
        source.CSV: {"schema": text, "example": "y_true,y_pred\n" + ",".join(cells) + "\n"},
        source.TSV: {"schema": text, "example": "y_true\ty_pred\n" + "\t".join(cells) + "\n"},
        source.JSON_LINES: lines,
        "application/jsonl": lines,
        source.PARQUET: {"schema": {"type": "string", "format": "binary", "description": "A Parquet file."}},
        source.ARROW_FILE: {"schema": {"type": "string", "format": "binary", "description": "An Arrow IPC file."}},
        source.ARROW_STREAM: {"schema": {"type": "string", "format": "binary", "description": "An Arrow IPC stream."}},
        source.XLSX: {"schema": {"type": "string", "format": "binary", "description": "An Excel workbook."}},
        source.MULTIPART: _UPLOAD,
    }
    replies = {own.media_type: {"schema": text, "example": own.start} for own in FORMATS.values() if own.start}
    return {
        "post": {
            "operationId": name,
            "tags": ["evaluate"],
            "summary": summary,
            "description": "Gives the per-class table, its averages, and findings on what those hide. "
            "A failed gate is still a 200.",
            "security": [{}, {"apiKey": []}],
            "parameters": [
                _parameter(option, options[option])
                for option in Options.model_fields
                if option not in foreign.model_fields
            ],
            "requestBody": {"description": "Columns and options, or a table.", "required": True, "content": bodies},
            "responses": {
                "200": {
                    "description": "The report, in the format asked for.",
                    "headers": {"X-Request-ID": _REQUEST_ID},
                    "content": replies | {source.JSON: {"schema": _reference(report)}},
                },
                **{str(status): _error(status) for status in _ERRORS},
            },
        }
    }


def _parameter(name: str, field: Json) -> Json:
    if field.get("type") == "object":  # in a query string, a map is its entries
        entries = [f"{old}={new}" for old, new in field["examples"][0].items()]
        field = {
            "type": "array",
            "items": {"type": "string"},
            "description": field["description"],
            "examples": [entries],
        }
    # The example goes in the description, not in `example`, which explorers would send with every try.
    default = f" Default: `{field['default']}`." if "default" in field else ""
    description = f"{field['description']}{default} Example: `{json.dumps(field['examples'][0])}`"
    schema = {key: value for key, value in field.items() if key not in ("description", "default", "examples")}
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _error(status: int) -> Json:
    code, detail = _ERRORS[status]
    codes = ", ".join(f"`{name}`" for name, (own, _) in CODES.items() if own == status)
    example = problem.Problem.of(ClassmetricsError(code, detail)).model_dump(exclude_none=True)
    return {
        "description": f"{CODES['invalid_request' if status == 422 else code][1]}: {codes}.",
        "headers": {"X-Request-ID": _REQUEST_ID} | ({"Retry-After": _RETRY_AFTER} if status == 503 else {}),
        "content": {problem.MEDIA_TYPE: {"schema": _reference("Problem"), "example": example}},
    }


if __name__ == "__main__":
    print(json.dumps(build_spec(), indent=2))
