"""The cells of a column that slices search: numbers, or else categories."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Ints, Label
from classmetrics.core.inspection.features import FEW_NUMBERS, Feature, of_categories, of_numbers
from classmetrics.values.codes import UNFIT_CELLS, Coded, Column, as_list, is_absent, plain_text
from classmetrics.values.number_marks import NumberMarks
from classmetrics.values.spellings import NA_SPELLINGS

# 007 and long ids are text.
_NUMBER = r"^[-+]?((0|[1-9][0-9]{0,14})(MARK[0-9]*)?|MARK[0-9]+)([eE][-+]?[0-9]{1,2})?$"


def cell_text(cell: Any) -> str | None:
    """As it would stand in a CSV file."""
    if is_absent(cell) or isinstance(cell, str):
        return cell if isinstance(cell, str) else None
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, bool | list | dict | np.ndarray):
        return json.dumps(cell.tolist() if isinstance(cell, np.ndarray) else cell, ensure_ascii=False, default=str)
    return str(cell)


class Searched(NamedTuple):
    feature: Feature
    odd_cell: str | None = None  # the first that is no number, in a column of numbers. Such cells count as missing


def feature_of(pieces: Sequence[Column], na_values: Sequence[str] | None, separator: str) -> Searched:
    """`separator` is that of a CSV file, which says whether a comma can mark decimals."""
    arrays = list(map(_in_arrow, pieces))
    if not na_values and all(pa.types.is_floating(one.type) or pa.types.is_integer(one.type) for one in arrays):
        numbers = np.concatenate([one.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) for one in arrays])
        return Searched(of_numbers(np.where(np.isinf(numbers), np.nan, numbers)))
    raw = pa.concat_arrays([one.cast(pa.large_string()).fill_null("") for one in arrays]).dictionary_encode()
    texts, codes = pc.utf8_trim_whitespace(raw.dictionary), raw.indices.to_numpy()
    texts = pc.if_else(pc.is_in(texts, pa.array(na_values or (), texts.type)), "", texts)
    marks = NumberMarks(separator)
    is_number = np.asarray(pc.match_substring_regex(texts, _NUMBER.replace("MARK", marks.decimal_pattern)))
    no_numbers = ["", *(NA_SPELLINGS if na_values is None else ())]  # among words, NA may be a country
    is_odd = ~is_number & ~np.asarray(pc.is_in(texts, pa.array(no_numbers, texts.type)))
    # A stray "?" must not turn a measurement into hundreds of categories.
    is_measurement = is_number.sum() > FEW_NUMBERS and is_number[codes].sum() > is_odd[codes].sum()
    if is_measurement or not is_odd.any():
        numbers = marks.parse(pc.if_else(is_number, texts, None), []).to_numpy(zero_copy_only=False)
        marks.check()
        return Searched(of_numbers(numbers[codes]), texts[int(is_odd.argmax())].as_py() if is_odd.any() else None)
    distinct = texts.dictionary_encode()
    flags: dict[str, Label] = {"true": True, "false": False} if pa.types.is_boolean(arrays[0].type) else {}

    def value_of(positions: Ints) -> list[Label | None]:
        return [flags.get(text, text or None) for text in distinct.dictionary.take(positions).to_pylist()]

    return Searched(of_categories(distinct.indices.to_numpy()[codes], value_of))


def _in_arrow(cells: Column) -> pa.Array:
    """Numbers, booleans or text."""
    try:
        if isinstance(cells, Coded):
            return _in_arrow(cells.values if isinstance(cells.values, pa.Array) else list(cells.values)).take(
                cells.codes
            )
        array = cells if isinstance(cells, pa.Array) else pa.array(cells, from_pandas=True)
        array = plain_text(array.dictionary_decode() if pa.types.is_dictionary(array.type) else array)
        is_plain = (
            pa.types.is_floating(array.type) or pa.types.is_integer(array.type) or pa.types.is_boolean(array.type)
        )
        return array if is_plain else array.cast(pa.large_string())
    except (*UNFIT_CELLS, OverflowError):  # lists, or cells of several types
        return pa.array(map(cell_text, as_list(cells)), pa.large_string())
