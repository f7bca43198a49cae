"""The formats that a report comes in."""

from collections.abc import Callable

import msgspec

from classmetrics.outputs.html import render_html
from classmetrics.outputs.prometheus import render_prometheus
from classmetrics.outputs.text import render_text
from classmetrics.schemas.options import Format
from classmetrics.schemas.report import Document

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "prometheus": "text/plain; version=0.0.4; charset=utf-8",
}
_RENDERERS: dict[Format, Callable[[Document], str]] = {
    "text": render_text,
    "html": render_html,
    "prometheus": render_prometheus,
}


def render(document: Document, format: Format) -> bytes:
    return msgspec.json.encode(document) if format == "json" else _RENDERERS[format](document).encode()
