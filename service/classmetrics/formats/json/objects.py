"""One JSON object, whose members may be long lists."""

from collections.abc import Mapping
from itertools import islice

import msgspec
from msgspec import Struct

from classmetrics.errors import invalid
from classmetrics.formats.json import decoding
from classmetrics.schemas.options import OPTION_NAMES
from classmetrics.schemas.roles import COLUMN_NAMES, MATRIX, Y_PRED, Y_SCORE, Y_TRUE
from classmetrics.values.codes import Column, Pieces

AS_LINES = "If it has one object a line, its type is application/x-ndjson."
_TABLES = ("truth", "predictions")
_KNOWN = frozenset({*COLUMN_NAMES, *_TABLES, "models", *OPTION_NAMES})
_MAIN_COLUMNS = (Y_TRUE.name, Y_PRED.name, Y_SCORE.name, MATRIX)  # a document may have its own count or timestamp
_MOST_KEYS = 1000
_MEMBERS = dict[str, msgspec.Raw]
_decode_members = msgspec.json.Decoder(_MEMBERS).decode
_NULL = msgspec.Raw(b"null")


class JsonObject(Struct, frozen=True):
    data: bytes

    def members(self) -> dict[str, memoryview]:
        """Not yet decoded. A column or an option is left out if it is null, and refused if it stands twice."""
        rest, arrays = (self.data, {}) if decoding.is_short(self.data) else decoding.without_flat_arrays(self.data)
        try:
            rest, raws = decoding.despite_nan(lambda text: (text, _decode_members(text)), rest)
        except decoding.JSON_ERRORS:
            with decoding.reading("The data", AS_LINES):
                decoding.decode(self.data, _MEMBERS)  # to say where the fault is in what was sent
                raise
        if len(raws) > _MOST_KEYS:  # it is no request, and a few of them show that
            raws = dict(islice(raws.items(), _MOST_KEYS)) | {name: raws[name] for name in _KNOWN if name in raws}
        else:
            _refuse_repeated_keys(rest, raws)
        return {name: memoryview(raw) for name, raw in raws.items() if name not in _KNOWN or raw != _NULL} | arrays


def is_request(members: Mapping[str, memoryview]) -> bool:
    """Whether it has labels, scores or a matrix under our names, and not by index as pandas writes them."""
    for name in _MAIN_COLUMNS:
        if name in members and members[name][0] != ord("{"):
            return name != MATRIX or not is_report(members)
    return members.keys() <= OPTION_NAMES


def holds_two_tables(members: Mapping[str, memoryview]) -> bool:
    """Whether `truth` and `predictions` are lists of records, and not of labels."""
    lists = [members.get(name, memoryview(b"0")) for name in _TABLES]
    return all(raw[0] == ord("[") for raw in lists) and decoding.first_byte(lists[1], 1) == ord("{")


def is_report(members: Mapping[str, memoryview]) -> bool:
    return members.keys() >= {"per_class", "macro", "overall", "options"}


def _refuse_repeated_keys(data: bytes, raws: dict[str, msgspec.Raw]) -> None:
    """The decoder keeps only a key's last value. The body is searched only if bytes are left unaccounted for."""
    has_spaces = data.startswith(b": ", data.find(b":"))
    marks = len('"": , ' if has_spaces else '"":,') * len(raws) + (not has_spaces)
    if len(data) - data.endswith(b"\n") != sum(map(len, raws)) + sum(map(len, raws.values())) + marks:
        decoding.refuse_repeated_members(data, raws, _KNOWN)


def inner_members(raw: memoryview) -> dict[str, memoryview]:
    return {name: memoryview(inner) for name, inner in msgspec.json.decode(raw, type=_MEMBERS).items()}


def read_list(called: str, raw: memoryview, repeats: bool = False) -> Column | Pieces:
    if raw[0] == ord("[") and decoding.is_short(raw):
        try:
            return msgspec.json.decode(raw)
        except decoding.JSON_ERRORS:
            pass  # it is worded below
    return list_in_pieces(called, raw, repeats)


def list_in_pieces(called: str, raw: memoryview, repeats: bool = False) -> Pieces:
    if raw[0] != ord("["):
        raise invalid(f"{called} should be a list, with one item a row.")
    with decoding.reading(called):
        try:
            yield from decoding.pieces(raw, repeats)
        except msgspec.DecodeError:
            msgspec.json.decode(raw, type=msgspec.Raw)  # to say where it is in the whole list, not in one piece
            raise
