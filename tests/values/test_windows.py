from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from classmetrics.schemas.limits import Limits
from classmetrics.values.codes import as_list
from classmetrics.values.windows import Windows


@pytest.mark.parametrize("window", ["15m", "1h", "3h", "1d", "1w", "1mo"])
def test_a_times_window_does_not_depend_on_earlier_batches(window):
    """On the Chatham Islands, clocks went back from 03:45 to 02:45 at this time."""
    change, zone = int(datetime(2025, 4, 5, 14, tzinfo=UTC).timestamp()), ZoneInfo("Pacific/Chatham")
    random, windows = np.random.default_rng(0), Windows(window, zone)
    for reach in random.choice([4, 40, 4000], 30):
        times = (change + 900 * random.integers(-reach, reach, 8)) * 10**6 - random.integers(0, 2, 8)
        expected = [Windows(window, zone).start_of(time) for time in times.tolist()]
        assert as_list(windows.assign(times, Limits())) == expected
