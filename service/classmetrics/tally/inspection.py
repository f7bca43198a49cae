"""The parts of a report that need the rows themselves, as the reply's plain data: mistakes and slices."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from classmetrics.columns.table import JOINED
from classmetrics.core.arrays import Bools, Ints, Segments
from classmetrics.core.checks.findings import Found
from classmetrics.core.evidence import Conventions, Evidence
from classmetrics.core.inspection.features import MOST_VALUES, Feature
from classmetrics.core.inspection.slices import WeakSlice, count_slices, weak_slices
from classmetrics.core.inspection.wrong_rows import errors_of_spans, right_rows, wrong_rows
from classmetrics.core.measure import measure
from classmetrics.core.metrics.confusions import weakest_class
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.sample import Sample
from classmetrics.errors import quote, quote_some
from classmetrics.schemas.formats import Document
from classmetrics.schemas.options import MISTAKES
from classmetrics.schemas.roles import LABEL_COLUMNS, PLACE, SHOWN, SHOWN_ID, SLICE, Key, Member, keys_of
from classmetrics.tally.missing import drop_missing
from classmetrics.tally.raw_cells import RawPiece, with_only
from classmetrics.tally.resolve import Resolved
from classmetrics.values.codes import BadCell, as_list, cells_at
from classmetrics.values.features import Searched, cell_text, feature_of

_MISTAKE_BYTES, _CHARACTER_BYTES = 2000, 8  # of peak memory


def inspect(resolved: Resolved, scored: Evidence) -> tuple[Document, list[Found]]:
    """`scored` has a cell for each of the resolved rows that is kept."""
    options, (kept, _) = resolved.plan.options, drop_missing(resolved)
    numbers = resolved.rows.number if kept is None else resolved.rows.number[kept]
    evidence = scored._replace(groups=scored.groups.as_one(), group_ids=[])
    parts: Document = {}
    findings: list[Found] = []
    if options.slice_by:
        parts["slices"], findings = _slices(options.slice_by, resolved, evidence, numbers) if len(numbers) else ([], [])
    if options.includes("mistakes"):
        parts["mistakes"] = _mistakes(resolved, evidence, numbers)
    return parts, findings


def _mistakes(resolved: Resolved, evidence: Evidence, numbers: Ints) -> list[Document]:
    plan = resolved.plan
    rows, confidence = wrong_rows(evidence, plan.options.max_mistakes or MISTAKES)

    def check_size(size: int) -> None:
        plan.limits.check("max_report_memory_bytes", size, "bytes to hold for its mistakes", "Lower max_mistakes.")

    check_size(len(rows) * _MISTAKE_BYTES)
    cells = _raw_cells(resolved, numbers[rows])
    columns = _places(resolved, numbers[rows], cells.pop(PLACE, None))
    texts = {key: list(map(cell_text, column)) for key, column in cells.items()}
    check_size(sum(len(text or "") for column in texts.values() for text in column) * _CHARACTER_BYTES)
    if ids := keys_of(SHOWN_ID, texts):
        columns["id"] = [
            "\t".join(part or "" for part in key) or None for key in zip(*(texts[key] for key in ids), strict=True)
        ]
    is_there = [np.ones(len(rows), bool), *(answered[rows] for answered in evidence.answered)]
    for name, column, has_it in zip(LABEL_COLUMNS, [evidence.truth, *evidence.predictions], is_there, strict=False):
        columns[name] = evidence.named(column.take(rows), has_it)
    if evidence.has_spans:
        _mark_wrong_spans(columns, evidence.take(rows, Segments.one(len(rows)), evidence.mass.take(rows), []))
    if confidence is not None:
        columns["confidence"] = [None if value != value else value for value in confidence.tolist()]
    if names := plan.options.show_columns:
        columns["columns"] = _records({name: texts[Member(SHOWN, name)] for name in names})
    return _records(columns)


def _mark_wrong_spans(columns: dict[str, list[Any]], listed: Evidence) -> None:
    position_of = {label: position for position, label in enumerate(listed.labels)}
    for name, errors in zip(LABEL_COLUMNS, errors_of_spans(listed), strict=False):
        for row, span in ((row, span) for row, spans in enumerate(columns[name]) for span in spans or ()):
            if error := errors.get((row, span["start"], span["end"], position_of[span["label"]])):
                span["error"] = error


def _records(columns: dict[str, list[Any]]) -> list[Document]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _raw_cells(resolved: Resolved, numbers: Ints) -> dict[Key, list[Any]]:
    order = numbers.argsort()
    pieces, back = with_only(resolved.rows.raw, numbers[order]), order.argsort()
    keys = [key for key in resolved.plan.names if key.role in (SHOWN, SHOWN_ID, PLACE)]
    return {key: cells_at([cell for piece in pieces for cell in as_list(piece.columns[key])], back) for key in keys}


def _places(resolved: Resolved, numbers: Ints, given: list[int | None] | None) -> dict[str, list[Any]]:
    """Each one's row, and its file if there are several."""
    names, sizes = zip(*resolved.origin.sources, strict=True)
    starts = np.cumsum([0, *sizes])
    source = starts.searchsorted(numbers, "right") - 1
    rows = (numbers - starts[source]).tolist() if given is None else given
    places: dict[str, list[Any]] = {"row": [None if row is None else row + 1 for row in rows]}
    if len([name for name in names if name.endswith(JOINED)] or names) > 1:
        places["file"] = [names[place].removesuffix(JOINED) for place in source.tolist()]
    return places


def _slices(
    names: list[str], resolved: Resolved, evidence: Evidence, numbers: Ints
) -> tuple[list[Document], list[Found]]:
    pieces = with_only(resolved.rows.raw, numbers)
    searched = {name: _searched(Member(SLICE, name), pieces, resolved) for name in names}
    features = [column.feature for column in searched.values()]
    resolved.plan.limits.check("max_values", count_slices(features), "slices to try", "Search fewer columns.")
    is_right, mass = right_rows(evidence.labels_only())[0], evidence.mass

    def accuracy(rows: Bools) -> float:
        return float(np.average(is_right[rows], weights=mass.weight[rows]))

    def data(weak: WeakSlice) -> Document:
        return {
            "conditions": [
                {"column": names[column]} | _condition(features[column], condition, weak.members)
                for column, condition in weak.conditions
            ],
            "rows": int(mass.rows[weak.members].sum()),
            "accuracy": accuracy(weak.members),
            "rest_accuracy": accuracy(~weak.members),
            "weakest_class": _weakest_class(evidence, weak.members.nonzero()[0]),
        }

    found = weak_slices(features, Sample(evidence.groups, mass, evidence.membership), is_right)
    return list(map(data, found)), list(_not_searched(searched))


def _searched(key: Member, pieces: Sequence[RawPiece], resolved: Resolved) -> Searched:
    separator = min((piece.separators.get(key, ",") for piece in pieces), key=",".__eq__)  # any other before a comma
    try:
        return feature_of([piece.columns[key] for piece in pieces], resolved.plan.options.na_values, separator)
    except BadCell as cell:
        raise cell.at(f"In the column {quote(key.name)}, a cell") from None


def _not_searched(searched: dict[str, Searched]) -> Iterator[Found]:
    if cut := [name for name, column in searched.items() if column.feature.lacks_values]:
        message = f"In {quote_some(cut)}, only the {MOST_VALUES} commonest values were searched for slices."
        yield Found("values_not_searched", message)
    for name, column in searched.items():
        if column.odd_cell is not None:
            message = f"In {quote(name)}, cells such as {quote(column.odd_cell)} are no numbers, and count as missing."
            yield Found("values_not_searched", message)


def _condition(feature: Feature, condition: int, members: Bools) -> Document:
    if feature.numbers is None:
        return {"value": feature.values[feature.starts[condition]]}
    numbers = feature.numbers[members]
    if np.isnan(numbers[0]):
        return {"value": None}
    low, high = (
        int(end) if end.is_integer() and abs(end) < 2**53 else end for end in map(float, (numbers.min(), numbers.max()))
    )
    return {"value": low} if low == high and isinstance(low, int) else {"low": low, "high": high}


@np.errstate(invalid="ignore")
def _weakest_class(evidence: Evidence, rows: Ints) -> Any:
    some = evidence.labels_only().take(rows, Segments.one(len(rows)), evidence.mass.take(rows), []).merged()
    results = measure(Outcomes(some, Conventions()))
    weakness = weakest_class(results, None)
    return results.names([weakness.position])[0] if weakness else None
