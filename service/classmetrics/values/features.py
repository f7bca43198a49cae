"""The cells of a column that slices search: numbers if all of them are, and else categories."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.core.arrays import Ints, Label
from classmetrics.core.inspection.features import Feature, of_categories, of_numbers
from classmetrics.values.codes import UNFIT_CELLS, Coded, Column, as_list, is_absent, plain_text
from classmetrics.values.spellings import NA_SPELLINGS

_NUMBER = r"^[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$"  # 007 and long ids are text


def cell_text(cell: Any) -> str | None:
    """As it would stand in a CSV file."""
    if is_absent(cell) or isinstance(cell, str):
        return cell if isinstance(cell, str) else None
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, bool | list | dict | np.ndarray):
        return json.dumps(cell.tolist() if isinstance(cell, np.ndarray) else cell, ensure_ascii=False, default=str)
    return str(cell)


def feature_of(pieces: Sequence[Column], na_values: Sequence[str] | None) -> Feature:
    arrays = list(map(_in_arrow, pieces))
    if not na_values and all(pa.types.is_floating(one.type) or pa.types.is_integer(one.type) for one in arrays):
        numbers = np.concatenate([one.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) for one in arrays])
        return of_numbers(np.where(np.isinf(numbers), np.nan, numbers))
    raw = pa.concat_arrays([one.cast(pa.large_string()).fill_null("") for one in arrays]).dictionary_encode()
    texts, codes = pc.utf8_trim_whitespace(raw.dictionary), raw.indices.to_numpy()
    is_blank = pc.is_in(texts, pa.array(["", *(na_values or ())], texts.type))
    is_no_number = pc.is_in(texts, pa.array(sorted(NA_SPELLINGS if na_values is None else ()), texts.type))
    is_missing = pc.or_(is_blank, is_no_number)  # among words, NA may be a country
    if pc.all(pc.or_(is_missing, pc.match_substring_regex(texts, _NUMBER))).as_py():
        return of_numbers(pc.if_else(is_missing, None, texts).cast(pa.float64()).to_numpy(zero_copy_only=False)[codes])
    distinct = pc.if_else(is_blank, "", texts).dictionary_encode()

    def value_of(positions: Ints) -> list[Label | None]:
        return [flags.get(text, text or None) for text in distinct.dictionary.take(positions).to_pylist()]

    flags: dict[str, Label] = {"true": True, "false": False} if pa.types.is_boolean(arrays[0].type) else {}
    return of_categories(distinct.indices.to_numpy()[codes], value_of)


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
