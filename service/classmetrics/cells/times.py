"""Reads times as microseconds since 1970 UTC. Day and month are never guessed."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmetrics.cells.codes import BadCell, Column, code, is_absent
from classmetrics.cells.spellings import NA_SPELLINGS
from classmetrics.cells.windows import EPOCH, MICROSECOND, Windows, moment
from classmetrics.core.arrays import Bools, Ints
from classmetrics.errors import invalid, quote
from classmetrics.schemas.options import Options

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_HOUR = 3600 * 10**6
_CLOCK = r"\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|UTC|[-+][\d:]{2,8})?"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK})?|\d{{8}}T{_CLOCK}", re.ASCII | re.IGNORECASE)
_EPOCH_NUMBER = re.compile(r"[-+]?[0-9]{1,20}(\.[0-9]*)?([eE][-+]?[01]?[0-9])?")
_FIRST, _LAST = ((datetime(year, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND for year in (1000, 9000))
_OUT_OF_RANGE = "is not between the years 1000 and 9000. Is timestamp_unit right?"


class Clock:
    def __init__(self, options: Options) -> None:
        self.unit, self.pattern = options.timestamp_unit, options.timestamp_format
        try:
            self.zone = ZoneInfo("UTC" if options.timezone is None else options.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise invalid(
                f"The timezone {quote(options.timezone)} is not known. Use a name such as Europe/Berlin."
            ) from None
        if self.unit and self.pattern is not None:
            raise invalid("Set timestamp_unit or timestamp_format, not both.")
        if self.pattern is not None and (not re.search("%[YyG]", self.pattern) or "%Z" in self.pattern):
            raise invalid("timestamp_format needs a year (%Y), and cannot read zone names (%Z): use %z, or timezone.")
        self.windows = None if options.window is None else Windows(options.window, self.zone)
        self.since, self.until = (self._bound(name, getattr(options, name)) for name in ("since", "until"))
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise invalid("since is not before until, so no row can lie between them.")

    def read(self, column: Column) -> Ints:
        if isinstance(column, pa.Array) and pa.types.is_nested(column.type):  # refused before its texts are copied
            raise BadCell(0, "is a list or an object. It should be one time.")
        times, local = self._read_in_bulk(column) or self._read_each(column)
        if (beyond := (times < _FIRST) | (times > _LAST)).any():
            raise BadCell(beyond.argmax(), _OUT_OF_RANGE)
        if self.zone.key != "UTC" and local.any():
            times = times.copy()
            times[local] = self._from_local(times[local])
        return times

    def within_period(self, times: Ints) -> Bools:
        return (times >= (_FIRST if self.since is None else self.since)) & (
            times < (_LAST + 1 if self.until is None else self.until)
        )

    def stand_in(self, window_start: int | None) -> str:
        """A time for a tally's cell, which the same options would keep and put in the same window."""
        if self.windows and window_start is not None:
            earliest = _FIRST if self.since is None else self.since
            return self.spell(self.windows.first_from(window_start, max(window_start, earliest)))
        return self.spell((self.until or 0) - 10**6 if self.since is None else self.since)

    def spell(self, time: int) -> str:
        return moment(time, self.zone).isoformat()

    def _bound(self, name: str, text: str | None) -> int | None:
        if text is None:
            return None
        # An unescaped "+" in a query string arrives as a space.
        parsed = _iso(re.sub(r"(:\d\d(?:\.\d+)?) (?=\d\d(:?\d\d)?$)", r"\1+", text.strip()))
        if parsed is None or not _FIRST <= (time := _microseconds(parsed)) <= _LAST:
            raise invalid(
                f"{name} is {quote(text)}. It should be ISO 8601, such as 2025-03-01 or 2025-03-01T09:00:00Z."
            )
        return time if parsed.tzinfo else int(self._from_local(np.array([time]))[0])

    def _read_in_bulk(self, column: Column) -> tuple[Ints, Bools] | None:
        """Columns of one plain kind. Anything else, and every fault, is for `_read_each`."""
        try:
            array = column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
            if array.null_count or self.pattern or not len(array):
                return None
            if pa.types.is_dictionary(array.type):  # decoding it would copy a long text for each row
                distinct, rows = self._read_in_bulk(array.dictionary), array.indices.to_numpy()
                return distinct and (distinct[0][rows], distinct[1][rows])
            if self.unit:
                if pa.types.is_boolean(array.type) or pa.types.is_temporal(array.type):
                    return None
                array = array.cast(pa.int64()).cast(pa.timestamp(self.unit, "UTC"))
            elif isinstance(column, list) and not pa.types.is_string(array.type):  # Arrow would mix naive with aware
                return None
            if pa.types.is_date(array.type):
                array = array.cast(pa.timestamp("us"))
            elif array.type in (pa.string(), pa.large_string(), pa.string_view()):
                parsed = _iso(array[0].as_py())
                array = array.cast(pa.timestamp("us", "UTC" if parsed and parsed.tzinfo else None))
            if not pa.types.is_timestamp(array.type):
                return None
            counts, per_second = array.cast(pa.int64()), _PER_SECOND[array.type.unit]
            times = (
                counts.to_numpy() // 1000
                if per_second > 10**6
                else pc.multiply_checked(counts, 10**6 // per_second).to_numpy()
            )
            return times, np.full(len(array), array.type.tz is None)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            return None

    def _read_each(self, column: Column) -> tuple[Ints, Bools]:
        coded = code(column)
        used, first, inverse = np.unique(coded.codes, return_index=True, return_inverse=True)
        values = coded.values_at(used)
        times, local = np.zeros(len(used), np.int64), np.zeros(len(used), bool)
        for position in first.argsort().tolist():
            parsed = self._parse(values[position], first[position])
            times[position], local[position] = _microseconds(parsed), parsed.tzinfo is None
        return times[inverse], local[inverse]

    def _parse(self, value: Any, row: int) -> datetime:
        value = value.strip() if isinstance(value, str) else value
        if is_absent(value) or (isinstance(value, str) and (not value or value in NA_SPELLINGS)):
            raise BadCell(row, "is missing. Every row needs a time.", "missing_values")
        if isinstance(value, np.datetime64):
            value = value.astype("M8[us]").item()
        if isinstance(value, date):
            if self.unit or self.pattern:
                raise BadCell(row, "is a time already, so timestamp_unit and timestamp_format cannot apply.")
            return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        text = str(value) if isinstance(value, str | int | float | np.number) else ""
        if self.pattern:
            try:
                return datetime.strptime(text, self.pattern)
            except (ValueError, re.error):
                way_out = f"It does not fit the timestamp_format {quote(self.pattern)}."
        elif not _EPOCH_NUMBER.fullmatch(text):
            way_out = "It is not ISO 8601. Say how it is spelled with timestamp_format, such as %d/%m/%Y %H:%M."
        elif not self.unit:
            way_out = "For epoch times set timestamp_unit (s, ms, us or ns); for other numbers, timestamp_format."
        elif _FIRST <= (time := math.floor(Decimal(text) * 10**6 / _PER_SECOND[self.unit])) <= _LAST:
            return EPOCH + timedelta(microseconds=time)
        else:
            way_out = f"That {_OUT_OF_RANGE}"
        # A tally spells its times in full, and must go back in with the options that made it.
        parsed = _iso(text)
        if parsed and (parsed.tzinfo or not (self.pattern or self.unit)):
            return parsed
        raise BadCell(row, f"is {quote(value)}. {way_out}")

    def _from_local(self, times: Ints) -> Ints:
        """A wall-clock time that happens twice is the first; one that is skipped is read on the clock before."""

        def offsets(walls: Ints) -> Ints:
            naive = EPOCH.replace(tzinfo=None)
            found = (self.zone.utcoffset(naive + wall * MICROSECOND) or timedelta() for wall in walls.tolist())
            return np.array([offset // MICROSECOND for offset in found], np.int64)

        # Arrow's own conversion knows no daylight saving after 2037. Most hours have one offset throughout.
        hours, hour = np.unique(times // _HOUR, return_inverse=True)
        at_start = offsets(hours * _HOUR)
        offset, changing = at_start[hour], (at_start != offsets((hours + 1) * _HOUR - 1))[hour]
        offset[changing] = offsets(times[changing])
        utc: Ints = times - offset
        return utc


def _iso(text: str) -> datetime | None:
    if not _ISO.fullmatch(text):
        return None
    try:
        return datetime.fromisoformat(re.sub(r" ?(?:UTC|Z)$", "Z", text.upper()))
    except ValueError:
        return None


def _microseconds(time: datetime) -> int:
    return (time - (EPOCH if time.tzinfo else EPOCH.replace(tzinfo=None))) // MICROSECOND
