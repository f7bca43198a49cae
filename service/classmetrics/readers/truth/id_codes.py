"""Gives the ids of both sides the same codes."""

from collections.abc import Iterable

import pyarrow as pa

from classmetrics.cells.codes import Coded
from classmetrics.cells.ids import code_ids


def code_both(truth: Iterable[pa.Array], predictions: Iterable[pa.Array]) -> tuple[Coded, Coded]:
    ours = list(truth)
    size = sum(map(len, ours))
    coded = code_ids([*ours, *predictions])
    return coded[:size], coded[size:]
