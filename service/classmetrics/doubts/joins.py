"""Doubts about two tables, and about what their rows were matched by. An id that was asked for is never doubted."""

from collections.abc import Iterator
from itertools import combinations, count, pairwise

import numpy as np

from classmetrics.columns.choice import Choice
from classmetrics.columns.first_line import has_name_among_cells, is_from_pandas, may_be_row
from classmetrics.columns.names import USUAL_ROLE, is_id_name, is_index
from classmetrics.columns.pairs import (
    IN_ORDER,
    MAY_MEAN_COMPARE,
    WITNESS,
    JoinSide,
    Pair,
    fix_to_match,
    no_header_in,
    own_ids,
)
from classmetrics.columns.profiles import Profile
from classmetrics.core.arrays import Ints
from classmetrics.core.mass import pack
from classmetrics.doubts.value import ENOUGH_ROWS, Doubt, Stacked
from classmetrics.errors import Fix, quote, quote_some
from classmetrics.formats.raw import TableSample, plain_name
from classmetrics.join.matching import Matched
from classmetrics.schemas.roles import Y_PRED, Y_TRUE, Key, keys_of
from classmetrics.values.codes import UNFIT_CELLS, BadCell
from classmetrics.values.ids import code_ids, ids_or_blanks
from classmetrics.values.spellings import Value

_CODE = "ambiguous_column"
_MOSTLY = 0.9


def swapped_tables(pair: Pair) -> Iterator[Doubt]:
    true, predicted = pair.truth.names[Y_TRUE], pair.predictions.names.get(Y_PRED, "")
    roles = [USUAL_ROLE.get(plain_name(name)) for name in (true, predicted)]
    if roles == [Y_PRED, Y_TRUE] and not pair.truth.wanted.options.column(Y_TRUE):
        cause = f"The truth has the column {quote(true)}, and the predictions {quote(predicted)}. Are the two swapped?"
        yield Doubt(cause, _CODE, [Fix("If they are not", {"y_true_column": true, "y_pred_column": predicted})])


def first_lines_like_rows(pair: Pair) -> Iterator[Doubt]:
    options = pair.truth.wanted.options
    if any(pair.truth.wanted.ids or ()) or options.column(Y_TRUE) or options.column(Y_PRED):
        return
    choices = [one for one in (pair.truth, pair.predictions) if one.wanted.option("header") is None]
    like_rows = [choice for choice in choices if may_be_row(choice.sample)]
    if len(like_rows) == 2:
        true, predicted = (quote_some(choice.sample.names) for choice in choices)
        fixes = [Fix("If the tables have no header", {"header": False}), Fix("If they are names", {"header": True})]
        is_likely = any(_is_more_like_row(choice.sample) for choice in choices)
        cause = f"The first lines, {true} and {predicted}, may be rows."
        yield Doubt(cause, _CODE, fixes if is_likely else fixes[::-1])
    elif like_rows and has_name_among_cells((one := like_rows[0]).sample):
        cause = f"In {one.wanted.called}, the first line, {quote_some(one.sample.names)}, may be a row."
        as_names = Fix("If it is names", {f"{one.wanted.option_prefix}header": True})
        yield Doubt(cause, _CODE, [no_header_in(one.wanted), as_names])


def _is_more_like_row(sample: TableSample) -> bool:
    are_words = all(name.replace("_", "").replace(" ", "").isalpha() for name in sample.names)
    return not is_from_pandas(sample) and (has_name_among_cells(sample) or not are_words)


def ids_inside_labels(pair: Pair) -> Iterator[Doubt]:
    """In a file of one label a line, a label may hold spaces, but its first word is not new in every line."""
    for choice in (pair.truth, pair.predictions):
        if choice.wanted.has_no_header and not pair.are_ids_asked_for:
            lines = list(map(str, choice.sample.first_rows[0][1]))
            starts, _, rests = zip(*(line.partition(" ") for line in lines), strict=True)
            if all(rests) and len(set(starts)) == len(lines) > len(set(rests)):
                cause = f"In {choice.wanted.called}, a line such as {quote(lines[0])} could be an id and a label."
                as_two = Fix("If it is", {"header": False, "id_column": "1"})
                yield Doubt(cause, _CODE, [as_two, Fix("If it is one label", {"id_column": ""})])
            if all(rests) and all(start.startswith("__label__") for start in starts):
                cause = f"In {choice.wanted.called}, a line such as {quote(lines[0])} holds more than fastText's label."
                yield Doubt(f"{cause} Keep only the label, or if there are several, set label_separator.", _CODE)


def indexes_that_differ(pair: Pair) -> Iterator[Doubt]:
    """After a shuffled split, one index holds the rows' old numbers and the other counts from 0."""
    samples = pair.truth.sample, pair.predictions.sample
    if pair.are_ids_asked_for or pair.ids[0] or not all(is_index(sample.names[0]) for sample in samples):
        return
    true, predicted = (Profile(sample.names[0], sample) for sample in samples)
    if any(one != other for one, other in zip(true.keys, predicted.keys, strict=False)):
        cause = (
            "Both tables have an index with no name, and the two differ, as when one was counted anew after a split. "
            "If the rows are in the same order, set id_column empty. "
            "Only if each row has the same number in both tables, give that column a name in both."
        )
        yield Doubt(cause, _CODE, [IN_ORDER] if true.is_whole and true.shared_with(predicted) < 1 else [])


def map_in_another_order(pair: Pair) -> Iterator[Doubt]:
    """Sorted as text, the key 10 comes before 2."""
    for choice in (pair.truth, pair.predictions):
        if choice.sample.is_map and not (pair.are_ids_asked_for or pair.ids[0]):
            numbers = [key for key in Profile("id", choice.sample).keys if isinstance(key, int)]
            if numbers != sorted(numbers):
                yield Doubt(
                    f"The rows would match by position, but {choice.wanted.called} is a map whose keys are not in the "
                    f"order of their numbers. Give the other table those ids, or set id_column empty.",
                    _CODE,
                )


def mismatched_rows(matched: Matched) -> Iterator[Doubt]:
    """Another column of both tables differs in matched rows, and would match nearly all, alone or with the id."""
    pair = matched.pair
    if not (matched.truth.rows and keys_of(WITNESS, pair.truth.columns)):
        return
    (true_id,), (predicted_id,) = pair.ids
    in_place, beside = list(_in_place_of_id(matched)), _rest_of_key(matched)
    if not (in_place or beside):
        return
    fixes = [fix_to_match([name], [name]) for name, is_key in in_place if is_key]
    if beside:
        fixes.append(fix_to_match([true_id, *beside], [predicted_id, *beside]))
    if not _counts_rows(pair, None):
        fixes.append(fix_to_match([true_id], [predicted_id]))
    witness = in_place[0][0] if in_place else beside[0]
    cause = f"Rows that match by {quote(true_id.strip())} differ in {quote(witness)}, which both tables have."
    yield Doubt(f"{cause} So it may be no id, or only a part of a key.", _CODE, fixes)


def _in_place_of_id(matched: Matched) -> Iterator[tuple[str, bool]]:
    """The witnesses that nearly tell the rows apart, and whether each does so wholly."""
    pair = matched.pair
    is_row_number = Profile(pair.ids[0][0], pair.truth.sample).is_row_number
    for key in keys_of(WITNESS, pair.truth.columns):
        if (is_row_number or is_id_name(key.name)) and not _counts_rows(pair, key):
            codes = _codes_that_differ(matched, key)
            if codes is not None and _would_match(codes, matched, distinct=_MOSTLY):
                yield key.name, _would_match(codes, matched)


def _rest_of_key(matched: Matched) -> list[str]:
    """Where the id repeats: the fewest witnesses that make a key with it."""
    if not (len(matched.superseded) or matched.repeated_predictions):
        return []
    found = {key.name: _codes_that_differ(matched, key) for key in keys_of(WITNESS, matched.pair.truth.columns)}
    witnesses = {name: codes for name, codes in found.items() if codes is not None}
    ids = np.concatenate([matched.truth_ids.codes, matched.prediction_ids.codes])
    for size in range(1, len(witnesses) + 1):
        for names in combinations(witnesses, size):
            if _would_match(pack([ids, *(witnesses[name] for name in names)])[0], matched):
                return list(names)
    return []


def first_column_no_id(matched: Matched) -> Iterator[Doubt]:
    true_ids, predicted_ids = matched.pair.ids
    if true_ids and not (matched.pair.are_ids_asked_for or is_id_name(true_ids[0])) and len(matched.superseded):
        yield Doubt(
            f"Both tables start with the column {quote(true_ids[0].strip())}, but it may be no id: as one, it "
            f"would give the truth {matched.id_at(matched.truth_ids, matched.superseded[0])} more than once.",
            _CODE,
            [*([IN_ORDER] if matched.is_in_step else []), fix_to_match(true_ids, predicted_ids)],
        )


def _counts_rows(pair: Pair, key: Key | None) -> bool:
    """Whether a witness, or else the id, numbers the rows of both tables."""
    choices = pair.truth, pair.predictions
    names = [choice.columns[key] if key else ids[0] for choice, ids in zip(choices, pair.ids, strict=True)]
    return all(Profile(name, choice.sample).is_row_number for name, choice in zip(names, choices, strict=True))


def _codes_that_differ(matched: Matched, key: Key) -> Ints | None:
    """Of the truth's rows and then the predictions'. None if matched rows agree in the column, or it holds lists."""
    pieces = (piece for side in (matched.truth, matched.predictions) for piece in side.pieces(key))
    try:
        codes = code_ids(list(map(ids_or_blanks, pieces))).codes
    except (BadCell, *UNFIT_CELLS):
        return None
    has_truth = matched.truth_row < matched.truth.rows
    agree = np.array_equal(codes[matched.truth.rows :][has_truth], codes[matched.truth_row[has_truth]])
    return None if agree else codes


def _would_match(codes: Ints, matched: Matched, distinct: float = 1) -> bool:
    """Whether this share of the truth's rows have a code of their own, and both tables have nearly the same codes."""
    size = matched.truth.rows
    true, predicted = np.unique(codes[:size]), np.unique(codes[size:])
    shared = len(np.intersect1d(true, predicted, assume_unique=True))
    return len(true) >= distinct * size and shared >= _MOSTLY * min(len(true), len(predicted))


def models_end_to_end(tables: Stacked) -> Iterator[Doubt]:
    """Ids that start anew in each file are common, so the truth must agree too. Without ids, rows go by position."""
    if not all(Y_TRUE in choice.columns for choice in tables):
        return
    ids = own_ids(JoinSide(tables.first.sample, tables.first.wanted))
    first, second = (_first_truths(choice, ids) for choice in tables)
    shared = [truth for key, truth in first.items() if key in second]
    changes = sum(one != other for one, other in pairwise(shared))  # files that are sorted by class agree anyway
    is_telling = len(shared) >= min(len(first), ENOUGH_ROWS) and (ids or changes >= ENOUGH_ROWS)
    if shared and is_telling and all(second.get(key, truth) == truth for key, truth in first.items()):
        same = f"the same ids, in {quote(ids[0])}" if ids else "the same truth, row by row"
        yield Doubt(f"The first two files start with {same}. {MAY_MEAN_COMPARE}")


def _first_truths(choice: Choice, ids: list[str]) -> dict[Value, Value]:
    truths = Profile(choice.columns[Y_TRUE], choice.sample).keys
    return dict(zip(Profile(ids[0], choice.sample).keys if ids else count(), truths, strict=False))
