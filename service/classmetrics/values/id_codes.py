"""Gives equal ids the same code.

Arrow's hash tables, in its join as elsewhere, wait on memory for each of millions of ids. Sorting their hashes is
several times faster. A hash only proposes which ids are the same: the ids themselves are then compared.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from classmetrics.core.arrays import Ints
from classmetrics.values.codes import Coded

_CHUNK_IDS = 1 << 16  # few enough ids that each step stays in the processor's cache
_HASHED_BYTES = 64  # only the end of an id is hashed, since that is where paths and URLs differ
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash
_Result = TypeVar("_Result")


def in_threads(work: Callable[..., _Result], *arguments: Iterable[Any]) -> list[_Result]:
    """Maps `work` over the arguments. Threads help, because Arrow's and NumPy's kernels release the GIL."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        return list(pool.map(work, *arguments))


def code_plain_ids(ids: pa.Array) -> Coded:
    """Codes int64 or large_string ids, none of them null.

    Integers in a narrow range are coded by their distance from the least. Other ids get the first row that holds them.
    """
    if pa.types.is_integer(ids.type):
        least, most = pc.min_max(ids).as_py().values()
        if most - least <= 2 * len(ids):
            return Coded(range(least, most + 1), ids.to_numpy() - least)
    first = _first_with_same_hash(ids)

    def collisions(start: int) -> Ints:
        differs = pc.not_equal(ids[start : start + _CHUNK_IDS], ids.take(first[start : start + _CHUNK_IDS]))
        return start + np.asarray(differs).nonzero()[0]

    rows = np.concatenate(
        in_threads(collisions, range(0, len(ids), _CHUNK_IDS))
    )  # These few rows share their hash with a different id, so Arrow codes them by value.
    codes = ids.take(rows).dictionary_encode().indices.to_numpy()
    first[rows] = rows[np.unique(codes, return_index=True)[1]][codes]
    return Coded(ids, first)


def _sorted_keys(ids: pa.Array, bits: int) -> NDArray[np.uint64]:
    """The sorted hashes, with the row number in their low `bits`, since a sort is much faster than an argsort."""
    keys = np.empty(len(ids), np.uint64)

    def fill(start: int) -> None:
        hashes = _hashes(ids[start : start + _CHUNK_IDS])
        keys[start : start + _CHUNK_IDS] = hashes >> bits << bits | np.arange(
            start, start + len(hashes), dtype=np.uint64
        )

    in_threads(fill, range(0, len(ids), _CHUNK_IDS))
    keys.sort()
    return keys


def _first_with_same_hash(ids: pa.Array) -> NDArray[np.int32]:
    bits = len(ids).bit_length()
    keys = _sorted_keys(ids, bits)
    rows = keys.astype(np.int32)
    rows &= (1 << bits) - 1
    keys >>= bits
    run_start = np.arange(len(ids), dtype=np.int32)
    run_start[1:] *= keys[1:] != keys[:-1]  # zero inside a run of equal hashes, for the running maximum to fill
    del keys
    first = np.empty_like(rows)
    first[rows] = rows[np.maximum.accumulate(run_start, out=run_start)]
    return first


def _hashes(ids: pa.Array) -> NDArray[np.uint64]:
    if pa.types.is_integer(ids.type):
        return _mixed(ids.to_numpy().view(np.uint64))
    _, offsets, data = ids.buffers()
    ends = np.frombuffer(offsets, np.int64)[ids.offset : ids.offset + len(ids) + 1]
    text = bytes(8) + data[ends[0] : ends[-1]].to_pybytes()
    word_before = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))  # the eight bytes before each position
    lengths, ends = np.diff(ends), ends[1:] - ends[0]
    hashes = lengths.astype(np.uint64)
    for back in range(0, min(lengths.max(), _HASHED_BYTES), 8):
        excess_bits = (8 * np.maximum(back + 8 - lengths, 0)).view(np.uint64)  # these belong to the previous id
        words = word_before[np.maximum(ends - back, 0)] >> excess_bits
        hashes = np.where(lengths > back, _mixed(hashes ^ words), hashes)
    return hashes


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product = words * _GOLDEN_RATIO
    product ^= product >> np.uint64(32)
    product *= _GOLDEN_RATIO
    return product
