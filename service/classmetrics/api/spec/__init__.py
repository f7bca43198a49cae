"""The OpenAPI spec, built from the schemas and from real replies. `make openapi` writes it to openapi/openapi.json."""

from classmetrics.api.spec.components import build_schemas
from classmetrics.api.spec.operations import (
    REQUEST_ID_HEADER,
    build_parameters,
    build_paths,
    build_refusals,
    build_replies,
)
from classmetrics.api.spec.portable import Json
from classmetrics.version import VERSION

_DESCRIPTION = """\
Send true labels and predictions; get per-class and averaged classification metrics. Nothing is stored.

A JSON object holds columns and options. A table or an upload takes its options in the query string.
Each operation here names one kind of body, so that generated clients are typed, but every route takes them all.
Any body may have `Content-Encoding: gzip`. Later versions may add members to a reply."""
_TAGS = {
    "evaluate": "Labels and predictions in, a report out.",
    "compare": "The predictions of several models in, a ranking out.",
    "service": "Probes, and the service's own metrics.",
}
_API_KEY = {"type": "http", "scheme": "bearer", "description": "Needed only if the service sets API keys."}


def build_spec(root_path: str = "") -> Json:
    return {
        "openapi": "3.1.0",
        "info": {"title": "classmetrics", "version": VERSION, "description": _DESCRIPTION},
        "servers": [{"url": root_path or "/"}],
        "security": [{}, {"apiKey": []}],
        "tags": [{"name": name, "description": description} for name, description in _TAGS.items()],
        "paths": build_paths(),
        "components": {
            "schemas": build_schemas(),
            "parameters": build_parameters(),
            "responses": build_replies() | build_refusals(),
            "headers": {"RequestId": REQUEST_ID_HEADER},
            "securitySchemes": {"apiKey": _API_KEY},
        },
    }
