"""Reads the tables of one or more models, and matches each with one truth: a table of its own, or what theirs hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from classmetrics.columns.choice import Choice
from classmetrics.columns.finding import find_columns
from classmetrics.columns.pairs import IN_ORDER, WITNESS, JoinSide, Pair, choose_pair, choose_side, own_ids
from classmetrics.core.checks.findings import Found
from classmetrics.doubts.checks import judge
from classmetrics.errors import ClassmetricsError, Fix, invalid, naming, quote, quote_some
from classmetrics.intake.open_side import OpenSide
from classmetrics.join.held_ids import HeldIds
from classmetrics.join.matching import Matched, positions
from classmetrics.join.own_truth import truth_among
from classmetrics.join.sides import HeldSide
from classmetrics.request.value import Request
from classmetrics.schemas.roles import Y_PRED, Y_TRUE
from classmetrics.sources.source import Source


class Entrant(NamedTuple):
    called: str  # in a message, if there are several
    source: Source
    request: Request


class _Held(NamedTuple):
    called: str
    pair: Pair
    side: HeldSide
    findings: list[Found]


def match_all(entrants: Sequence[Entrant], truth: Source | None) -> Iterator[tuple[Matched, list[Found]]]:
    """The truth is read once, and an id has one code in all the tables."""
    request, ids = entrants[0].request, HeldIds()
    true = OpenSide(truth, Y_TRUE, request) if truth else None
    held: list[_Held] = []
    values = 0
    for entrant in entrants:
        with naming(entrant.called):
            held.append(_hold(entrant, true, held[0].pair if held else None, ids, values))
        values += held[-1].side.rows * (len(held[-1].side.names) + len(held[-1].pair.ids[1]))
    sides, has_ids = [one.side for one in held], bool(held[0].pair.ids[0])
    if true:
        sides.append(_hold_truth(true, held[0].pair.truth, ids, values))
    codes = []
    if has_ids:
        coded = ids.coded()
        codes = [coded[start:stop] for start, stop in pairwise(accumulate((side.rows for side in sides), initial=0))]
    known, truth_ids = (sides[-1], codes[-1] if codes else None) if true else truth_among(sides, codes)
    of_truth = [found for table in known.tables for found in table.table.findings]
    for place, (called, pair, side, findings) in enumerate(held):
        with naming(called):
            both = (truth_ids, codes[place]) if truth_ids is not None else positions(known, side)
            matched = Matched(pair, known, side, *both, ids.are_kept)
            findings += [*of_truth, *(found for table in side.tables for found in table.table.findings)]
            findings += judge(matched, request.options.on_doubt)
        yield matched, findings


def _hold(entrant: Entrant, true: OpenSide | None, first: Pair | None, ids: HeldIds, values_before: int) -> _Held:
    options = entrant.request.options
    files = OpenSide(entrant.source, Y_PRED if true else None, entrant.request)
    try:
        pair = choose_pair(true.side, files.side) if true else _with_own_truth(files.side, first)
    except ClassmetricsError as refusal:
        raise (_for_all_files(refusal, first) if first else refusal) from None
    findings = judge(pair, options.on_doubt) if true else []
    for option in () if pair.ids[0] else ("repeated_truth", "unmatched_truth"):
        if getattr(options, option):
            cause = f"{option} cannot apply, because the rows match by position."
            raise invalid(cause, Fix("To match them so", {option: None}))
    side = files.read(pair.predictions, ids, values_before)
    if not side.rows:
        raise ClassmetricsError("no_rows", "There are no rows in the predictions. At least one is needed.")
    return _Held(entrant.called, _as_first(pair, first) if first else pair, side, findings)


def _for_all_files(refusal: ClassmetricsError, first: Pair) -> ClassmetricsError:
    """To name a later file's column of predictions would lose that of the first."""
    names = [str(fix.options[Y_PRED.option]) for fix in refusal.fixes if fix.options.get(Y_PRED.option)]
    known = first.predictions.names.get(Y_PRED)
    if not (names and known) or known in names:
        return refusal
    start, end = _common_start(known, names[0]), _common_start(known[::-1], names[0][::-1])[::-1]
    pattern = f"{start}*" if start else f"*{end}" if end else None  # with none, a file's one other column is taken
    return refusal.with_fixes([Fix("If each file has its own name for its predictions", {Y_PRED.option: pattern})])


def _common_start(one: str, other: str) -> str:
    return next(one[:size] for size in range(len(one), -1, -1) if other.startswith(one[:size]))


def _hold_truth(true: OpenSide, choice: Choice, ids: HeldIds, values_before: int) -> HeldSide:
    truth = true.read(choice, ids, values_before)
    if not truth.rows and choice.wanted.options.missing_truth == "error":
        fixes = [Fix("If it has yet to come", {"missing_truth": "estimate"})]
        raise ClassmetricsError("no_rows", "There are no rows in the truth. At least one is needed.", fixes=fixes)
    return truth


def _as_first(pair: Pair, first: Pair) -> Pair:
    """The truth is read by the columns that were chosen beside the first model."""
    if pair.ids[0] != first.ids[0]:
        ours, theirs = (quote_some(one.ids[0]) or "position" for one in (pair, first))
        raise invalid(f"Its rows would match by {ours}, but the first model's by {theirs}. Give all the same ids.")
    is_read = pair.predictions.columns.__contains__
    columns = {key: name for key, name in first.truth.columns.items() if key.role is not WITNESS or is_read(key)}
    return Pair(replace(first.truth, columns=columns), pair.predictions)


def _with_own_truth(side: JoinSide, first: Pair | None) -> Pair:
    """The first table must hold the truth. A later one that has no such column takes it from there."""
    if first is None:
        choice = choose_side(side, own_ids(side), [])
        return Pair(choice, choice)
    ids = first.ids[0]
    has_truth = side.name_like(first.truth.columns[Y_TRUE]) or not find_columns(side.sample, side.wanted, ids).lacking
    if lacking := [name for name in ids if not side.name_like(name)]:
        cause = f"There is no column {quote(lacking[0])}, by which the rows of the first table match."
        raise ClassmetricsError("column_not_found", cause, fixes=[IN_ORDER])
    if not (has_truth or ids or side.wanted.ids is not None or len(side.names) == 1):
        cause = "It holds no truth, and it is not clear which column the rows match by: name it with id_column."
        raise ClassmetricsError("column_not_found", cause, fixes=[IN_ORDER])
    side = side if has_truth else side._replace(wanted=replace(side.wanted, side=Y_PRED))
    return Pair(first.truth, choose_side(side, ids, []))
