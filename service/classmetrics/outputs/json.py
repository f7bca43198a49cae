"""The report as JSON."""

import msgspec

from classmetrics.schemas.reply import Document


def render(report: Document) -> bytes:
    return msgspec.json.encode(report)
