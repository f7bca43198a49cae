"""Gives the ids of both sides the same codes."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.cells.codes import Coded
from classmetrics.cells.ids import code_ids


def code_both(truth: Iterable[pa.Array], predictions: Iterable[pa.Array]) -> tuple[Coded, Coded]:
    ours = list(map(_without_point, truth))
    size = sum(map(len, ours))
    coded = code_ids([*ours, *map(_without_point, predictions)])
    return coded[:size], coded[size:]


def _without_point(ids: pa.Array) -> pa.Array:
    """pandas writes 7 as 7.0 once its column has had a gap."""
    if pa.types.is_dictionary(ids.type):
        return pa.DictionaryArray.from_arrays(ids.indices, _without_point(ids.dictionary))
    if pa.types.is_integer(ids.type) or not pc.any(pc.ends_with(ids, ".0")).as_py():
        return ids
    return pc.replace_substring_regex(ids, r"^(-?[0-9]+)\.0$", r"\1")
