"""Reads a column of spelled-out times at once.

A text's shape is the text with each digit made 0, and a column has few shapes. The plain parser reads one text of each,
and so settles its words and its punctuation. The others differ from that one only in digits, which NumPy adds up.
Arrow's strptime would not do: it reads 31 February as March, and has no fractions of a second.
"""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa

from classmetrics.core.arrays import Bools, Ints
from classmetrics.values.time_spellings import PLAIN_DATES, plain_time

_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_FLAGS = re.ASCII | re.IGNORECASE
_FRACTION = r"(?P<fraction>\d{1,6}+)\d*+"
_OFFSET = r"(?:Z|UTC|(?P<sign>[-+])(?P<offset_hour>\d\d)(?::?(?P<offset_minute>\d\d))?+(?![\d:]))"
_CLOCK = rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]{_FRACTION})?)? ?{_OFFSET}?"
_ISO_DATE = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
_PLAIN_LAYOUTS = [re.compile(rf"{date}(?:(?:,? |T){_CLOCK})?", _FLAGS) for date in (_ISO_DATE, *PLAIN_DATES)]
# As in strptime, a number takes two digits if it can. So if all are in range, strptime cuts at the same places.
_DIRECTIVES = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<short_year>\d\d)",
    "%m": r"(?P<month>\d\d?)",
    "%d": r"(?P<day>\d\d?)",
    "%H": r"(?P<hour>\d\d?)",
    "%I": r"(?P<half_day_hour>\d\d?)",
    "%M": r"(?P<minute>\d\d?)",
    "%S": r"(?P<second>\d\d?)",
    "%f": r"(?P<fraction>\d{1,6}+)(?!\d)",
    "%z": _OFFSET,
    **dict.fromkeys(("%b", "%B"), "(?P<month>[a-z]+)"),
    **dict.fromkeys(("%a", "%A", "%p"), "[a-z]+"),
}


def read_by_shape(column: pa.Array, pattern: str | None) -> tuple[Ints, Bools]:
    """Microseconds since 1970, and whether each is a wall-clock time. The column has no nulls.

    Raises ValueError unless every cell surely means to the plain parser what it means here.
    """
    shaped = _Shaped(column.cast(pa.large_string()), pattern)
    first = shaped.examples
    if shaped.has("short_year"):
        year = 1969 + (shaped.number("short_year", 0, 99) - 69) % 100
    else:
        year = shaped.number("year", 1, 9999)
    if shaped.has("half_day_hour"):
        hour = shaped.number("half_day_hour", 1, 12) % 12 + shaped.by_row([time.hour // 12 * 12 for time in first])
    else:
        hour = shaped.number("hour", 0, 23)
    month = shaped.number("month", 1, 12, otherwise=[time.month for time in first])
    day = shaped.number("day", 1, 31, otherwise=[1] * len(first))
    offset = 60 * shaped.number("offset_hour", 0, 23) + shaped.number("offset_minute", 0, 59)
    offset *= shaped.by_row([-1 if match.groupdict().get("sign") == "-" else 1 for match in shaped.matches])
    minutes = (_days(year, month, day) * 24 + hour) * 60 + shaped.number("minute", 0, 59) - offset
    times = (minutes * 60 + shaped.number("second", 0, 59)) * 10**6 + shaped.number("fraction", 0, 999_999)
    return times, shaped.by_row([time.tzinfo is None for time in first]).astype(bool)


class _Shaped:
    """A column of text, with each shape's first time and the places of its fields."""

    def __init__(self, texts: pa.Array, pattern: str | None) -> None:
        ends = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)
        data, ends = texts.buffers()[2][ends[0] : ends[-1]].to_pybytes(), ends - ends[0]
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(data.translate(_ZEROS))]
        shapes = pa.Array.from_buffers(pa.large_binary(), len(texts), buffers).dictionary_encode()
        self._digits, self._starts = np.frombuffer(data, np.uint8) - ord("0"), ends[:-1]
        self._shapes = shapes.indices.to_numpy().astype(np.intp)
        # Shapes are numbered as they turn up.
        first_rows = np.maximum.accumulate(self._shapes).searchsorted(np.arange(len(shapes.dictionary)))
        layouts = _PLAIN_LAYOUTS if pattern is None else [_layout(pattern)]
        read = [_read(text, pattern, layouts) for text in texts.take(first_rows).to_pylist()]
        self.examples, self.matches = [time for time, _ in read], [match for _, match in read]

    def has(self, field: str) -> bool:
        return field in self.matches[0].re.groupindex

    def by_row(self, of_shapes: Sequence[int]) -> Ints:
        values, are_alike = np.array(of_shapes, np.int64), len(set(of_shapes)) == 1
        of_rows: Ints = np.broadcast_to(values[0], len(self._shapes)) if are_alike else values.take(self._shapes)
        return of_rows

    def number(self, field: str, least: int, most: int, otherwise: Sequence[int] = ()) -> Ints:
        """Each row's value of a field. For a shape that has no digits for it, that is in `otherwise`, or else 0."""
        places = [_digit_places(match, field) for match in self.matches]
        numbers = self.by_row(
            [0 if spelled else value for spelled, value in zip(places, otherwise, strict=False)] or [0]
        )
        for power in range(len(str(most))):
            if any(power in spelled for spelled in places):
                digits = self._digits.take(self._starts + self.by_row([spelled.get(power, 0) for spelled in places]))
                numbers = numbers + digits * self.by_row([10**power if power in spelled else 0 for spelled in places])
        if numbers.min() < least or numbers.max() > most:
            raise ValueError(f"a {field} is out of range")
        return numbers


def _read(text: str, pattern: str | None, layouts: list[re.Pattern[str]]) -> tuple[datetime, re.Match[str]]:
    start, end = len(text) - len(text.lstrip(" ")), len(text.rstrip(" "))
    time = plain_time(text.strip()) if pattern is None else datetime.strptime(text.strip(), pattern)
    match = next(filter(None, (layout.fullmatch(text, start, end) for layout in layouts)), None)
    if not (time and match and text.isascii()):
        raise ValueError("the places of its fields are not known")
    return time, match


def _layout(pattern: str) -> re.Pattern[str]:
    """Finds the fields in a text that fits a strptime pattern."""
    parts = re.findall(r"%.?| +|.", pattern, re.DOTALL)
    directives = [part for part in parts if part[0] == "%"]
    # Of two directives for one field, strptime keeps the last.
    fields = [part.translate(str.maketrans("yIbB", "YHmm")) for part in directives]
    if not _DIRECTIVES.keys() >= set(directives) or len(set(fields)) < len(fields) or re.search(r"\d", pattern):
        raise ValueError("only strptime can read this pattern")
    spelled = (" +" if part[0] == " " else _DIRECTIVES.get(part, re.escape(part)) for part in parts)
    return re.compile("".join(spelled), _FLAGS)


def _digit_places(match: re.Match[str], field: str) -> dict[int, int]:
    """For each power of ten, where the field has its digit."""
    if field not in match.re.groupindex or not (match[field] or "").isdigit():
        return {}
    start, end = match.span(field)
    units = start + 5 if field == "fraction" else end - 1
    return {units - place: place for place in range(start, end)}


def _days(year: Ints, month: Ints, day: Ints) -> Ints:
    """Since 1970."""
    months = (year - 1970) * 12 + month - 1
    month_starts = np.arange(months.min(), months.max() + 2).astype("M8[M]").astype("M8[D]").astype(np.int64)
    months -= months.min()
    if (day > np.diff(month_starts).take(months)).any():
        raise ValueError("a month has no such day")
    days: Ints = month_starts.take(months) + day - 1
    return days
