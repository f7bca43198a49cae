"""Decodes JSON a piece at a time, so that a large array never stands in memory as Python objects."""

import json
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Ints
from classmetrics.errors import ClassmetricsError, quote, unreadable
from classmetrics.values.codes import Coded

PIECE = 1 << 20  # bytes
_CODED_FROM = 1 << 13  # bytes; below this, plain decoding is faster
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_NOT_SPACE = re.compile(rb"\S")
# Where an item of an array probably ends, by how the first item starts.
_ITEM_END = {
    ord("{"): re.compile(rb"\}\s*+(,)\s*+\{"),
    ord("["): re.compile(rb"\]\s*+(,)"),
    ord('"'): re.compile(rb'"\s*+(,)'),
}
_FLAT_ARRAY = re.compile(rb':\s*+(\[)[^"\[\]{]{1024}')
_HOLDS_MORE = re.compile(rb".\s*+\[(?:\s*+\]\s*+,\s*+\[)*+\s*+[\[{]")  # lists of lists or of objects
_MOST_LISTED = 5000  # distinct tokens in lists. Each is decoded by itself
_COMMA = re.compile(rb"(,)")
_Decoded = TypeVar("_Decoded")
JSON_ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)


def decode(data: bytes | memoryview, into: Any = Any) -> Any:
    return despite_nan(lambda text: msgspec.json.decode(text, type=into), data)


def despite_nan(decode_strictly: Callable[[Any], _Decoded], data: bytes | memoryview) -> _Decoded:
    """Python and pandas write NaN and Infinity, which JSON lacks. They are read as missing."""
    try:
        return decode_strictly(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        data = bytes(data)
        if b"NaN" not in data and b"Infinity" not in data:
            raise
        return decode_strictly(_with_nulls(data))


def _with_nulls(data: bytes) -> bytes:
    """Each N and I outside text first becomes a control character, so that a plain replacement spares text."""
    marked = bytearray(data.replace(b"\0", b"\2").replace(b"\1", b"\2"))  # JSON allows none of them
    unescaped = data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in data else data
    starts_in_text = False
    for start in range(0, len(data), PIECE):  # positions take eight times the memory of the text
        piece = np.frombuffer(unescaped, np.uint8)[start : start + PIECE]
        capitals, quotes = ((piece == ord("N")) | (piece == ord("I"))).nonzero()[0], (piece == ord('"')).nonzero()[0]
        outside = capitals[quotes.searchsorted(capitals) % 2 == starts_in_text]
        np.frombuffer(marked, np.uint8)[start + outside] = piece[outside] == ord("I")
        starts_in_text ^= len(quotes) % 2 == 1
    if b"\1" in marked:
        marked = marked.replace(b"-\1nfinity", b"null").replace(b"\1nfinity", b"null")
    return bytes(marked.replace(b"\0a\0", b"null"))


def is_short(data: bytes | memoryview) -> bool:
    """Whether it is best decoded plainly and at once."""
    return len(data) < _CODED_FROM and len(data) < PIECE


def without_flat_arrays(data: bytes) -> tuple[bytes, dict[str, memoryview]]:
    """Empties an object's long arrays of numbers, and gives them by their keys.

    Such an array ends at the next bracket. The decoder would take as long to skip it as `pieces` takes to read it.
    """
    head, start, arrays = b"", 0, {}
    while found := _FLAT_ARRAY.search(data, start, start + _CODED_FROM):
        opening, end = found.start(1), data.find(b"]", found.end()) + 1
        before = head + data[start:opening] + b"[]"
        if not end or any(data.find(mark, opening + 1, end) >= 0 for mark in b'"[{NI\0'):  # NaN and Infinity too
            break
        try:  # only a member of the outer object lets it close here
            key = next(reversed(msgspec.json.decode(before + b"}", type=dict[str, msgspec.Raw])))
        except JSON_ERRORS:
            break
        head, start, arrays[key] = before, end, memoryview(data)[opening:end]
        if len(head) > _CODED_FROM:
            break
    return head + data[start:] if arrays else data, arrays


@contextmanager
def reading(what: str, way_out: str = "") -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise unreadable(f"{what} is nested too deeply.") from None
    except UnicodeError:
        raise unreadable(f"{what} is not UTF-8 text, which JSON must be.") from None
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise unreadable(f"{what} is not valid JSON: {reason}. {way_out}".strip()) from None


def count(data: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def kept_every_key(data: bytes, objects: list[Any]) -> bool:
    """Whether it is certain that no key stands twice in the `objects` that `data` was decoded to."""
    # Each member has a colon, so as a rule it is enough to see that none was lost. An escaped one could hide that.
    may_hide = b"\\" in data and _ESCAPED_COLON.search(data)
    return not may_hide and count(msgspec.json.encode(objects), ":") == count(data, ":")


def repeated_keys(data: bytes, objects: list[dict[str, Any]]) -> list[str]:
    """The keys that stand twice in one of the `objects` that `data` was decoded to, which kept only the last value."""
    if kept_every_key(data, objects):
        return []
    keys_only = json.JSONDecoder(object_pairs_hook=lambda pairs: [key for key, _ in pairs], parse_int=str)
    text, end = data.decode(), 0
    repeated: dict[str, int] = {}
    for decoded in objects:
        keys, end = keys_only.raw_decode(text, text.index("{", end))
        if len(keys) > len(decoded):
            repeated |= {key: count for key, count in Counter(keys).items() if count > 1}
    return list(repeated)


def refuse_repeated_members(data: bytes, members: dict[str, msgspec.Raw], used: Container[str]) -> None:
    """Of one object, whose values are not looked into."""
    with reading("The data"):
        repeated = repeated_keys(data, [members])
    for name in (name for name in repeated if name in used):
        raise ClassmetricsError("ambiguous_column", f"The key {quote(name)} stands twice. Remove all but one.")


def first_repeated_key(data: bytes) -> str | None:
    """At any depth."""
    repeated: list[str] = []

    def note(pairs: list[tuple[str, Any]]) -> None:
        repeated.extend(key for key, count in Counter(key for key, _ in pairs).items() if count > 1)

    json.loads(data, object_pairs_hook=note, parse_int=str)
    return repeated[0] if repeated else None


def first_byte(data: bytes | memoryview, start: int = 0) -> int | None:
    match = _NOT_SPACE.search(data, start)
    return data[match.start()] if match else None


def pieces(array: memoryview, repeats: bool = False) -> Iterator[list[Any] | Coded]:
    return (items for _, items in pieces_with_text(array, repeats))


def pieces_with_text(
    array: memoryview, repeats: bool = False, decode_list: Callable[[bytes], list[Any]] = msgspec.json.decode
) -> Iterator[tuple[memoryview, list[Any] | Coded]]:
    """The items of a JSON array that is known to be well formed or flat, about a megabyte at a time.

    A cut inside a string or a nested value leaves invalid JSON, so a piece that decodes was cut right.
    `repeats` says that the same few values probably recur.
    """
    item_end = _ITEM_END.get(first_byte(array, 1) or 0, _COMMA)
    start, stop = 0, len(array) - 1  # start is at the bracket or comma before the next item
    while start < stop:
        reach, misses = start + PIECE, 0
        while True:
            cut = item_end.search(array, reach, stop) if reach < stop else None
            end = cut.start(1) if cut else stop
            try:
                items = (repeats and _coded(array[start:end])) or _items(array[start + 1 : end], decode_list)
                break
            except JSON_ERRORS:
                if not cut:
                    raise
                misses += 1
                reach = end + (1 << misses // 2)
        if not items and (start or cut):
            raise msgspec.DecodeError("an item is missing")
        yield array[start + 1 : end], items
        start = end


def _items(between_brackets: memoryview, decode_list: Callable[[bytes], list[Any]] = msgspec.json.decode) -> list[Any]:
    return decode_list(b"".join((b"[", between_brackets, b"]")))


def coded_if_flat(items: list[Any]) -> list[Any] | Coded:
    """Items that were decoded already are coded faster by way of their text than with a dict."""
    if isinstance(items[0], list | dict):
        return items
    coded = _coded(memoryview(msgspec.json.encode(items))[:-1])
    return coded if isinstance(coded, Coded) and {list, dict}.isdisjoint(map(type, coded.values)) else items


def _coded(piece: memoryview) -> Coded | pa.Array | None:
    """Cuts at every comma and decodes only the distinct tokens. Unlike a typed reader, this keeps 1 from "1".

    If that gives one value a token, every comma stood between items. If not, the answer is None.
    """
    if len(piece) < _CODED_FROM or first_byte(piece, 1) == ord("{") or _HOLDS_MORE.match(piece):
        return None
    commas = (np.frombuffer(piece, np.uint8)[1:] == ord(",")).nonzero()[0]
    offsets = np.empty(len(commas) + 2, np.int32)
    offsets[0], offsets[-1] = 0, len(piece)
    np.add(commas, 1, out=offsets[1:-1], casting="unsafe")
    lengths = np.diff(offsets)
    text, codes = _short_tokens(piece, offsets, lengths) if lengths.max() <= 8 else _tokens(piece, offsets)
    if first_byte(piece, 1) == ord("["):
        return _coded_lists(text, codes)
    try:
        values = _items(text[1:])  # each token starts with its comma, and the first with a comma or the bracket
    except JSON_ERRORS:
        return None
    return Coded(values, codes.indices.to_numpy()) if len(values) == len(codes.dictionary) else None


def _coded_lists(text: memoryview, tokens: pa.DictionaryArray) -> pa.Array | None:
    """If the items are flat lists of text, or of integers. A token then brings the brackets beside it along."""
    if len(tokens.dictionary) > _MOST_LISTED:
        return None
    parts = [token.strip() for token in bytes(text[1:]).split(b",")]
    inner = [part.removeprefix(b"[").removesuffix(b"]").strip() for part in parts]
    try:
        values = [msgspec.json.decode(item) for item in inner if item]
        dictionary = pa.array(values) if set(map(type, values)) in ({str}, {int}) else None
    except (*JSON_ERRORS, OverflowError):
        return None
    flags = np.array(
        [(part[:1] == b"[", part[-1:] == b"]", bool(item)) for part, item in zip(parts, inner, strict=True)]
    )
    if dictionary is None or not (flags[:, 2] | flags[:, :2].all(axis=1)).all():
        return None
    codes = tokens.indices.to_numpy()
    opens, closes, has_item = (flag.take(codes) for flag in flags.T)
    if not (closes[-1] and np.array_equal(opens[1:], closes[:-1])):  # some stand outside a list, or in two
        return None
    starts, is_empty = opens.nonzero()[0], ~has_item[opens]
    offsets = np.append(starts, len(codes)) - np.append(0, is_empty.cumsum())
    items = (flags[:, 2].cumsum(dtype=np.int32) - 1).take(codes[has_item] if is_empty.any() else codes)
    return pa.LargeListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(items, dictionary, safe=False))


def _tokens(piece: memoryview, offsets: Ints) -> tuple[memoryview, pa.DictionaryArray]:
    """The distinct tokens end to end, and each token's place among them."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(piece)]
    codes = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers).dictionary_encode()
    _, ends, text = codes.dictionary.buffers()
    return memoryview(text)[: np.frombuffer(ends, np.int32)[len(codes.dictionary)]], codes


def _short_tokens(piece: memoryview, offsets: Ints, lengths: Ints) -> tuple[memoryview, pa.DictionaryArray]:
    """The same for tokens that fit in an integer, which Arrow hashes several times faster than text."""
    width = 4 if lengths.max() <= 4 else 8
    words = np.ndarray(len(piece), f"<u{width}", bytes(piece) + bytes(width), strides=(1,)).take(offsets[:-1])
    words <<= (8 * (width - lengths)).astype(words.dtype)  # pushes out what follows the token
    codes = pa.array(words).dictionary_encode()
    return memoryview(codes.dictionary.to_numpy().tobytes().replace(b"\0", b"")), codes
