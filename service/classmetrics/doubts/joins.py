"""Doubts about two tables, and about what their rows were matched by. An id that was asked for is never doubted."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from classmetrics.columns.first_line import may_be_row
from classmetrics.columns.names import USUAL_ROLE, is_id_name, is_index
from classmetrics.columns.pairs import IN_ORDER, WITNESS, Pair, fix_to_match
from classmetrics.columns.suggestions import Profile
from classmetrics.core.arrays import Ints
from classmetrics.core.mass import pack
from classmetrics.doubts.value import Doubt
from classmetrics.errors import Fix, quote, quote_some
from classmetrics.formats.raw import plain_name
from classmetrics.join.matching import Matched, id_at
from classmetrics.schemas.roles import Y_PRED, Y_TRUE, Key, keys_of
from classmetrics.values.codes import BadCell
from classmetrics.values.ids import code_ids, read_ids

_CODE = "ambiguous_column"


def swapped_tables(pair: Pair) -> Iterator[Doubt]:
    true, predicted = pair.truth.names[Y_TRUE], pair.predictions.names.get(Y_PRED, "")
    roles = [USUAL_ROLE.get(plain_name(name)) for name in (true, predicted)]
    if roles == [Y_PRED, Y_TRUE] and not pair.truth.wanted.options.column(Y_TRUE):
        cause = f"The truth has the column {quote(true)}, and the predictions {quote(predicted)}. Are the two swapped?"
        yield Doubt(cause, _CODE, [Fix("If they are not", {"y_true_column": true, "y_pred_column": predicted})])


def first_lines_like_rows(pair: Pair) -> Iterator[Doubt]:
    """If only one table lacked its header, a row would lack its match."""
    choices, options = (pair.truth, pair.predictions), pair.truth.wanted.options
    is_asked = any(pair.truth.wanted.ids or ()) or options.column(Y_TRUE) or options.column(Y_PRED)
    if not is_asked and all(one.wanted.option("header") is None and may_be_row(one.sample) for one in choices):
        true, predicted = (quote_some(choice.sample.names) for choice in choices)
        fixes = [Fix("If the tables have no header", {"header": False}), Fix("If they are names", {"header": True})]
        yield Doubt(f"The first lines, {true} and {predicted}, may be rows.", _CODE, fixes)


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


def indexes_that_differ(pair: Pair) -> Iterator[Doubt]:
    """After a shuffled split, one index holds the rows' old numbers and the other counts from 0."""
    samples = pair.truth.sample, pair.predictions.sample
    if pair.are_ids_asked_for or pair.ids[0] or not all(is_index(sample.names[0]) for sample in samples):
        return
    true, predicted = (Profile(sample.names[0], sample) for sample in samples)
    if any(one != other for one, other in zip(true.keys, predicted.keys, strict=False)):
        cause = "Both tables have an index with no name, and the two differ. If it is an id, give it a name in both."
        yield Doubt(cause, _CODE, [] if true.shared_with(predicted) == 1 else [IN_ORDER])


def mismatched_rows(matched: Matched) -> Iterator[Doubt]:
    """Another column of both tables differs in matched rows, and gives a key by which nearly all rows match."""
    pair = matched.pair
    for key in keys_of(WITNESS, pair.truth.columns) if matched.truth.rows else ():
        (true_id,), (predicted_id,) = pair.ids
        may_replace = is_id_name(key.name) or Profile(true_id, pair.truth.sample).is_row_number
        may_complete = len(matched.superseded) > 0 or matched.repeated_predictions > 0
        if not (may_replace or may_complete) or (witness := _codes(matched, key)) is None:
            continue
        ids = np.concatenate([matched.truth_ids.codes, matched.prediction_ids.codes])
        keys = [([key.name], [key.name], witness)] if may_replace and not _counts_rows(pair, key) else []
        keys += [([true_id, key.name], [predicted_id, key.name], pack([ids, witness])[0])] if may_complete else []
        if better := [fix_to_match(*names) for *names, codes in keys if _is_better_key(codes, witness, matched)]:
            yield Doubt(
                f"Rows that match by {quote(true_id.strip())} differ in {quote(key.name)}, which both tables have. So "
                "it may be no id, or only half of a key.",
                _CODE,
                [*better, fix_to_match([true_id], [predicted_id])] if not _counts_rows(pair, None) else better,
            )
            return


def first_column_no_id(matched: Matched) -> Iterator[Doubt]:
    true_ids, predicted_ids = matched.pair.ids
    if true_ids and not (matched.pair.are_ids_asked_for or is_id_name(true_ids[0])) and len(matched.superseded):
        is_in_step = np.array_equal(matched.truth_ids.codes, matched.prediction_ids.codes)
        yield Doubt(
            f"Both tables start with the column {quote(true_ids[0].strip())}, but it may be no id: the truth has "
            f"{id_at(matched.truth_ids, matched.superseded[0])} more than once.",
            _CODE,
            [*([IN_ORDER] if is_in_step else []), fix_to_match(true_ids, predicted_ids)],
        )


def _counts_rows(pair: Pair, key: Key | None) -> bool:
    """Whether a witness, or else the id, numbers the rows of both tables."""
    choices = pair.truth, pair.predictions
    names = [choice.columns[key] if key else ids[0] for choice, ids in zip(choices, pair.ids, strict=True)]
    return all(Profile(name, choice.sample).is_row_number for name, choice in zip(names, choices, strict=True))


def _codes(matched: Matched, key: Key) -> Ints | None:
    """Of the truth's rows and then the predictions'. None if the column has gaps or lists, and so is no key."""
    try:
        return code_ids(
            [read_ids(piece) for side in (matched.truth, matched.predictions) for piece in side.pieces(key)]
        ).codes
    except (BadCell, pa.ArrowException):
        return None


def _is_better_key(codes: Ints, witness: Ints, matched: Matched) -> bool:
    size = matched.truth.rows
    has_truth = matched.truth_row < size
    if np.array_equal(witness[size:][has_truth], witness[matched.truth_row[has_truth]]):
        return False
    true, predicted = np.unique(codes[:size]), np.unique(codes[size:])
    shared = len(np.intersect1d(true, predicted, assume_unique=True))
    return len(true) == size and shared >= 0.9 * min(len(true), len(predicted))
