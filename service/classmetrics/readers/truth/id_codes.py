"""Gives the ids of both sides the same codes.

Arrow's hash tables, in its join as elsewhere, wait on memory for each of millions of ids. Sorting their hashes is
several times faster. A hash only proposes which ids are the same: the ids themselves are then compared.
"""

from collections.abc import Iterable
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from classmetrics.cells.codes import Coded
from classmetrics.cells.ids import _as_numbers, code_ids

_AT_ONCE = 1 << 16  # ids, so that each step stays in the cache
_HASHED_BYTES = 64  # at an id's end, where paths and addresses differ
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash


def code_both(truth: Iterable[pa.Array], predictions: Iterable[pa.Array]) -> tuple[Coded, Coded]:
    pieces = list(truth)
    size = sum(map(len, pieces))
    pieces += predictions
    if any(pa.types.is_dictionary(piece.type) for piece in pieces):
        coded = code_ids(pieces)
    else:
        numbers = list(takewhile(lambda own: own is not None, map(_as_numbers, pieces)))
        ids = pa.concat_arrays(numbers if len(numbers) == len(pieces) else [p.cast(pa.large_string()) for p in pieces])
        del pieces, numbers
        coded = _coded(ids)
    return coded[:size], coded[size:]


def _coded(ids: pa.Array) -> Coded:
    if pa.types.is_integer(ids.type):
        least, most = pc.min_max(ids).as_py().values()
        if most - least <= 2 * len(ids):
            return Coded(range(least, most + 1), ids.to_numpy() - least)
    first, strays = _first_with_same_hash(ids), []
    for start in range(0, len(ids), _AT_ONCE):
        differs = pc.not_equal(ids[start : start + _AT_ONCE], ids.take(first[start : start + _AT_ONCE]))
        strays.append(start + np.asarray(differs).nonzero()[0])
    rows = np.concatenate(strays)  # these share a hash with another id, and are few
    codes = ids.take(rows).dictionary_encode().indices.to_numpy()
    first[rows] = rows[np.unique(codes, return_index=True)[1]][codes]
    return Coded(ids, first)


def _first_with_same_hash(ids: pa.Array) -> NDArray[np.int32]:
    """Each row's number takes the place of its hash's low bits, since a sort is much faster than an argsort."""
    bits = len(ids).bit_length()
    keys = np.empty(len(ids), np.uint64)
    for start in range(0, len(ids), _AT_ONCE):
        hashes = _hashes(ids[start : start + _AT_ONCE])
        keys[start : start + _AT_ONCE] = hashes >> bits << bits | np.arange(start, start + len(hashes), dtype=np.uint64)
    keys.sort()
    rows = keys.astype(np.int32)
    rows &= (1 << bits) - 1
    keys >>= bits
    run_start = np.arange(len(ids), dtype=np.int32)
    run_start[1:] *= keys[1:] != keys[:-1]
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
        foreign_bits = (8 * np.maximum(back + 8 - lengths, 0)).view(np.uint64)  # which belong to the id before
        words = word_before[np.maximum(ends - back, 0)] >> foreign_bits
        hashes = np.where(lengths > back, _mixed(hashes ^ words), hashes)
    return hashes


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product = words * _GOLDEN_RATIO
    product ^= product >> np.uint64(32)
    product *= _GOLDEN_RATIO
    return product
