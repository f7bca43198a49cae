"""The windows along a chart's foot, with those that had no rows."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from classmetrics.outputs.html.charts import Axis
from classmetrics.schemas.formats import Document
from classmetrics.schemas.limits import Limits
from classmetrics.values.windows import EPOCH, MICROSECOND, Windows, moment

_MOST_WINDOWS = 1000
_TICKS_APART = 0.3  # of the axis: room for a date on a phone
_MONTH = timedelta(days=30)


def instant(start: str) -> int:
    return (datetime.fromisoformat(start) - EPOCH) // MICROSECOND


def time_axis(groups: list[Document], options: Document) -> tuple[Axis, list[int]]:
    """Also the starts of the windows that a line must pass: all that have rows, and the ends of each pause."""
    every = sorted({instant(group["window_start"]) for group in groups})
    windows = Windows(options["window"], ZoneInfo(options["timezone"]))
    starts = sorted({*every[-_MOST_WINDOWS:], *_pauses(every[-_MOST_WINDOWS:], windows)})
    title = f"Windows of {options['window']}, {options['timezone']}"
    title += f": the last {_MOST_WINDOWS:,} of {len(every):,}" * (len(every) > _MOST_WINDOWS)
    return Axis(title, starts[0], starts[-1], _marks(starts, windows)), starts


def _pauses(starts: list[int], windows: Windows) -> list[int]:
    """The first and last window of each run without rows. There can be too many to list them all."""

    def window_at(time: int) -> int:
        return int(windows.assign(np.array([time]), Limits()).values[0])

    length = (timedelta(minutes=windows.minutes) + windows.months * _MONTH) // MICROSECOND
    ends = []
    for start, following in pairwise(starts):
        if (last := window_at(following - 1)) > start:
            ends += [window_at(min(start + length * 3 // 2, last)), last]  # windows differ a little in length
    return ends


def _marks(starts: list[int], windows: Windows) -> list[tuple[float, str]]:
    """Counted back from the newest window, which matters most. The earliest mark moves to the first window."""
    shown = slice(7) if windows.months else slice(10) if windows.minutes % (24 * 60) == 0 else slice(5, 16)
    marks = starts[-1:]
    for start in reversed(starts):
        if marks[-1] - start > _TICKS_APART * (starts[-1] - starts[0]):
            marks.append(start)
    marks[-1] = starts[0]
    return [(start, moment(start, windows.zone).isoformat(" ")[shown]) for start in reversed(marks)]
