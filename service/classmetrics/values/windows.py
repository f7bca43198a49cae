"""Calendar windows in a time zone.

A slot is a range of wall-clock time, such as one day. A window holds the instants whose wall-clock time falls in one
slot, and starts at the first of them. These instants need not be contiguous: clocks that go back from 03:45 to 02:45
enter the slot before 03:00 a second time.
"""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from classmetrics.core.arrays import Ints
from classmetrics.errors import Fix, invalid, quote
from classmetrics.schemas.limits import Limits
from classmetrics.values.codes import Coded

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_MINUTE = 60 * 10**6
_DAY = 1440 * _MINUTE  # longer than any offset, and shorter than the time between two clock changes
_MONDAY = (datetime(1, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 7 * 1440}
_MONTHS = {"mo": 1, "y": 12}
_UNIT_NAMES = {"m": "minute", "h": "hour", "d": "day", "w": "week", "mo": "month", "y": "year"}
# The wall-clock start of the slot, and for windows of up to an hour the UTC offset, which tells a repeated hour apart.
_Window = tuple[int, int | None]


def moment(time: int, zone: ZoneInfo) -> datetime:
    return (EPOCH + time * MICROSECOND).astimezone(zone)


class Windows:
    def __init__(self, window: str, zone: ZoneInfo) -> None:
        match = re.fullmatch(r"([1-9][0-9]{0,2})(m|h|d|w|mo|y)", window)
        count, unit = (int(match[1]), match[2]) if match else (0, "")
        if not (match and _is_valid_length(count, unit)):
            raise invalid(
                f"window is {quote(window)}. Write it like 15m, 1h, 1d, 1w, 1mo or 1y. "
                "Minutes must divide an hour, and hours a day; the longest is 100y.",
                *(Fix(f"For {meant}", {"window": spelling}) for meant, spelling in _likely_windows(window).items()),
            )
        self.zone = zone
        self.minutes = count * _MINUTES.get(unit, 0)
        self.months = count * _MONTHS.get(unit, 0)
        self._starts: dict[_Window, int] = {}
        # A column for each stretch that was met, in order: its first time, its end, and the start of its window.
        self._stretches = np.full((3, 1), np.iinfo(np.int64).min)

    def assign(self, times: Ints, limits: Limits) -> Coded:
        """The start of each time's window."""
        first_times, _, starts = self._stretches_over(np.sort(times), limits)
        stretch = first_times.searchsorted(times, "right") - 1
        used = np.bincount(stretch).nonzero()[0]
        codes = np.zeros(len(starts), np.intp)
        distinct, codes[used] = np.unique(starts[used], return_inverse=True)
        return Coded(distinct.tolist(), codes[stretch])

    def _stretches_over(self, ordered: Ints, limits: Limits) -> Ints:
        """They are kept, because each batch of a table that is not in order of time meets most windows again."""
        first_times, ends, _ = self._stretches
        ordered = ordered[ordered >= ends[first_times.searchsorted(ordered, "right") - 1]]
        found, position = [], 0
        while position < len(ordered):
            window, end = self._stretch(time := int(ordered[position]))
            found.append((time, end, self._start(window)))
            limits.check("max_groups", len(self._starts), "windows", "Choose a longer window or a shorter period.")
            position = int(ordered.searchsorted(end))
        if found:
            stretches = np.hstack([self._stretches, np.transpose(found)])
            self._stretches = stretches[:, stretches[0].argsort()]
        return self._stretches

    def positions(self, starts: list[int]) -> Ints:
        """For sorted window starts, how many windows each lies after the first. Windows with no rows count too."""
        usual_length = self.minutes * _MINUTE or self.months * _DAY * 365.25 / 12
        return np.append(0, np.rint(np.diff(starts) / usual_length).clip(1).cumsum()).astype(np.intp)

    def start_of(self, time: int) -> int:
        return self._start(self._stretch(time)[0])

    def span(self, time: int, since: int, until: int) -> tuple[int, int]:
        """The start and the end of the part of `time`'s window that lies in the period. The two must overlap."""
        window = self._stretch(time)[0]
        start = end = time = self._first_instant(window, max(self._start(window), since))

        def may_resume() -> bool:
            """Whether clocks go back soon after `end`, and so may enter the window's slot again."""
            return window[1] is None and time < end + _DAY and self._offset(end + _DAY) < self._offset(end - 1)

        while time < until and (time == end or may_resume()):
            current_window, time = self._stretch(time)
            end = min(time, until) if current_window == window else end
        return start, end

    def _start(self, window: _Window) -> int:
        if window not in self._starts:
            wall, offset = window
            if offset is None:
                offset = max(self._offset(wall - _DAY), self._offset(wall + _DAY))
            self._starts[window] = self._first_instant(window, wall - offset)
        return self._starts[window]

    def _first_instant(self, window: _Window, time: int) -> int:
        while (stretch := self._stretch(time))[0] != window:
            time = stretch[1]
        return time

    def _stretch(self, time: int) -> tuple[_Window, int]:
        """The window of `time`, and a later time up to which every instant is in it too."""
        offset = self._offset(time)
        low, high = self._slot(time + offset)
        # When clocks go back, the hour that repeats is two windows.
        window = low, offset if 0 < self.minutes <= 60 else None
        if low + _DAY <= time < high - _DAY:  # no clock change can lead out of the slot from here
            return window, high - _DAY
        end = min(high - offset, time + _DAY)
        if self._offset(end - 1) != offset:
            end = time + bisect_left(range(time, end), True, key=lambda later: self._offset(later) != offset)
        return window, end

    def _slot(self, wall: int) -> tuple[int, int]:
        if self.minutes:
            low = wall - (wall - _MONDAY) % (self.minutes * _MINUTE)
            return low, low + self.minutes * _MINUTE
        day = EPOCH + wall * MICROSECOND
        month = (day.year * 12 + day.month - 1) // self.months * self.months
        return _month_start(month), _month_start(month + self.months)

    def _offset(self, time: int) -> int:
        return (moment(time, self.zone).utcoffset() or timedelta()) // MICROSECOND


def _likely_windows(window: str) -> dict[str, str]:
    """What a spelling such as `daily`, `15min` or `1M` may mean: each reading's description and valid spelling."""
    match = re.fullmatch(r"([1-9][0-9]{0,2})? ?([a-z]+?)(?:s|ly)?", window[:20].lower().replace("daily", "day"))
    count, word = (match[1] or "1", match[2]) if match else ("", "?")
    names = {
        unit: name for unit, name in _UNIT_NAMES.items() if name.startswith(word) and _is_valid_length(int(count), unit)
    }
    plural = "" if count == "1" else "s"
    return {f"windows of {count} {name}{plural}": count + unit for unit, name in names.items()}


def _is_valid_length(count: int, unit: str) -> bool:
    return not ((unit == "m" and 60 % count) or (unit == "h" and 24 % count) or (unit == "y" and count > 100))


def _month_start(month: int) -> int:
    return (datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
