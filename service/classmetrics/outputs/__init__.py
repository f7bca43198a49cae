"""From results to bytes: the reply as data, one model of its tables, and one file a format."""

from functools import cache
from importlib import import_module
from types import ModuleType

from classmetrics.errors import invalid
from classmetrics.schemas.formats import FORMATS, LEADERBOARD_FORMATS, Document, Format


def render(document: Document, format: Format) -> bytes:
    """A format's libraries are loaded when it is first asked for."""
    if format not in FORMATS:
        raise invalid(f"format should be one of: {', '.join(FORMATS)}.")
    is_leaderboard = format != "json" and "ranking" in document
    if is_leaderboard and format not in LEADERBOARD_FORMATS:
        raise invalid(f"A comparison cannot be written as {format}. Take one of: {', '.join(LEADERBOARD_FORMATS)}.")
    content: bytes = _module(f"leaderboard.{format}" if is_leaderboard else format).render(document)
    return content


@cache
def _module(format: str) -> ModuleType:
    return import_module(f"{__name__}.{format}")
