"""The report as one flat table, with a row for each number."""

from collections.abc import Iterator

from classmetrics.outputs.numbers import Reported, as_text, numbers_in
from classmetrics.schemas.formats import Document

FlatRow = tuple[str | float | None, ...]
NUMBER_COLUMNS = ("kind", "scope", "class", "metric", "value", "low", "high")
_MISSING = "(missing)"  # the group of missing values, since an empty cell stands for all groups


def column_names(report: Document) -> list[str]:
    return [*(f"group_{name}" for name in _group_columns(report)), "window_start", *NUMBER_COLUMNS]


def flat_rows(report: Document) -> Iterator[FlatRow]:
    """Classes and groups are always text, so that a column has one type whatever the model."""
    columns = _group_columns(report)
    for section in (report, *report.get("groups", ())):
        key = section.get("key")
        where = (*(as_text(key[name]) or _MISSING if key else None for name in columns), section.get("window_start"))
        for number in numbers_in(section):
            yield *where, *number_cells(number)
        for gate in section.get("gates", ()):
            if (decided := gate.get("decided_by", gate))["verdict"]:
                figures = decided["value"], *_ends(decided.get("interval"))
                yield *where, "gate", decided["verdict"], None, gate["gate"], *figures


def number_cells(number: Reported) -> FlatRow:
    kind, scope, label, metric, value, interval, is_undefined = number
    # Nothing here could mark a 0/0, and a query would average it as a zero.
    figures = (None, None, None) if is_undefined else (value, *_ends(interval))
    return kind, scope or "overall", None if label is None else as_text(label), metric, *figures


def _group_columns(report: Document) -> list[str]:
    return list(report["groups"][0]["key"]) if report.get("groups") else []


def _ends(interval: Document | None) -> tuple[float | None, float | None]:
    return (interval["low"], interval["high"]) if interval else (None, None)
