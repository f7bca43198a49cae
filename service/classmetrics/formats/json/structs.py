"""Decodes records whose keys are all known as structs, which take half the time of dicts and need fewer checks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from classmetrics.formats.json import decoding
from classmetrics.formats.nested import ABSENT, splits, value_at

_MOST_FIELDS = 200  # the decoder finds a field by going through them all
_NO_FIELD_NAME = re.compile(r'["\\\0-\x1f]')  # msgspec takes no such name


class KnownKeys:
    """The keys of one table's records so far."""

    def __init__(self) -> None:
        self._keys: tuple[str, ...] = ()

    def add(self, keys: Iterable[str]) -> None:
        if len(self._keys) <= _MOST_FIELDS:
            self._keys = tuple(dict.fromkeys([*self._keys, *(key for key in keys if not _NO_FIELD_NAME.search(key))]))

    def structs(self, text: bytes, is_array: bool = False) -> list[msgspec.Struct] | None:
        """None unless each row is an object, with no new key and none twice. Raises for malformed JSON."""
        # A struct has room for every key, so rows that leave most of them out would take far more memory than text.
        if not 0 < len(self._keys) <= _MOST_FIELDS or len(self._keys) * decoding.count(text, "{") > len(text):
            return None
        decoder = _decoder(self._keys, is_array)
        try:
            structs: list[msgspec.Struct] = decoder.decode(text) if is_array else decoder.decode_lines(text)
        except msgspec.ValidationError:
            return None
        return structs if decoding.kept_every_key(text, structs) else None


def are_structs(records: Sequence[object]) -> bool:
    return bool(records) and isinstance(records[0], msgspec.Struct)


def values_in(structs: Sequence[Any], path: str) -> Iterator[Any]:
    """What `value_at` would give for each, were it a dict."""
    field_of = dict(zip(structs[0].__struct_encode_fields__, structs[0].__struct_fields__, strict=True))

    def follow(key: str, rest: str | None) -> Iterator[Any]:
        values = map(attrgetter(field_of[key]), structs)
        return values if rest is None else map(value_at, values, repeat(rest))

    ways = [follow(key, rest) for key, rest in splits(path) if key in field_of]
    return reduce(partial(map, _first_present), ways) if ways else repeat(ABSENT, len(structs))


def _first_present(first: Any, second: Any) -> Any:
    return second if first is ABSENT else first


@lru_cache(maxsize=8)
def _decoder(keys: tuple[str, ...], is_array: bool) -> msgspec.json.Decoder[Any]:
    """The fields have no types, so each value is just what a dict would hold, and 1 stays apart from "1"."""
    key_of = {f"field{number}": key for number, key in enumerate(keys)}
    fields = [(field, Any, ABSENT) for field in key_of]
    record: Any = msgspec.defstruct("Record", fields, rename=key_of, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(list[record] if is_array else record)
