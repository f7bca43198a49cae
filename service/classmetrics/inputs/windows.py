"""Calendar windows in a time zone.

A window is the run of instants whose wall-clock time falls in one calendar slot. Its edges are found by
bisection, so daylight saving, skipped midnights and odd offsets need no cases of their own.
"""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.errors import invalid, quote
from classmetrics.inputs.table import Coded
from classmetrics.schemas.limits import Limits

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_SECOND = 10**6
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 7 * 1440}
_MONTHS = {"mo": 1, "y": 12}


def moment(time: int, zone: ZoneInfo) -> datetime:
    return (EPOCH + time * MICROSECOND).astimezone(zone)


class Windows:
    def __init__(self, window: str, zone: ZoneInfo) -> None:
        match = re.fullmatch(r"([1-9][0-9]{0,2})(m|h|d|w|mo|y)", window)
        count, unit = (int(match[1]), match[2]) if match else (0, "")
        if not match or (unit == "m" and 60 % count) or (unit == "h" and 24 % count) or (unit == "y" and count > 100):
            raise invalid(
                f"window is {quote(window)}. Write it like 15m, 1h, 1d, 1w, 1mo or 1y. "
                "Minutes must divide an hour, and hours a day; the longest is 100y."
            )
        self.zone, self.minutes, self.months = (zone, count * _MINUTES.get(unit, 0), count * _MONTHS.get(unit, 0))
        self._edges: dict[object, tuple[int, int]] = {}

    def assign(self, times: Ints, limits: Limits) -> Coded:
        """The start of each time's window."""
        ordered = np.sort(times)
        starts: list[int] = []
        position = 0
        while position < len(ordered):
            start, end = self._window(int(ordered[position]) // _SECOND)
            limits.check("max_groups", len(self._edges), "windows", "Choose a longer window or a shorter period.")
            starts.append(start * _SECOND)
            position = max(int(ordered.searchsorted(end * _SECOND)), position + 1)
        return Coded(starts, np.array(starts, np.int64).searchsorted(times, "right") - 1)

    def _slot(self, second: int) -> object:
        local = moment(second * _SECOND, self.zone)
        if self.months:
            return (local.year * 12 + local.month - 1) // self.months
        # Day 1 was a Monday, so weeks start on Mondays.
        slot = ((local.toordinal() - 1) * 1440 + local.hour * 60 + local.minute) // self.minutes
        # When clocks go back, the hour that repeats is two windows.
        return (slot, local.utcoffset()) if self.minutes <= 60 else slot

    def _window(self, second: int) -> tuple[int, int]:
        slot = self._slot(second)
        if slot not in self._edges:
            longest = range(self.minutes * 60 + self.months * 31 * 86400 + 86400)
            before = bisect_left(longest, True, key=lambda step: self._slot(second - step) != slot)
            after = bisect_left(longest, True, key=lambda step: self._slot(second + step) != slot)
            self._edges[slot] = second - before + 1, second + after
        return self._edges[slot]
