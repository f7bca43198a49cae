"""A column of times that is read at once gives just what its cells give one by one."""

import random
from datetime import datetime, timedelta
from unittest.mock import patch

import pyarrow as pa
import pytest

from classmetrics.schemas.options import Options
from classmetrics.values.codes import BadCell
from classmetrics.values.times import Clock

PLAIN = [
    "%d %b %Y %H:%M:%S",
    "%d-%b-%Y",
    "%B %d, %Y, %H:%M",
    "%Y/%m/%d %H:%M:%S.%f",
    "%Y/%m/%d %H:%M:%S,%f789 %z",
    "%Y-%m-%d %H:%M:%S UTC",
    " %Y-%m-%dT%H:%M:%S%z ",
]
PATTERNS = [
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S %z",
    "%A %d %B %Y at %I.%M",
    "%Y%m%d%H%M%S",
    "%y%m%dT%H%M%S.%f%z",
    "%Y-%d-%m",
    "%b %Y",
]
ODD_PATTERNS = ["%Y %j", "%Y-%m-%d %H %I", "%Y %y", "%m %b %Y", "%Y0%m1%d", "%Y%%%m", "%Y %U %a", "%Y年%m月", "%f%S %Y"]
OFFSETS = ["Z", "+0100", "-0330", "+05:45", "-23:59"]


def spelled(chance, spelling):
    time = datetime(1960, 1, 1) + timedelta(microseconds=chance.randrange(120 * 365 * 86400 * 10**6))
    fraction = f"{time.microsecond:06}"[: chance.randint(1, 6)]
    return time.strftime(spelling.replace("%z", chance.choice(OFFSETS)).replace("%f", fraction))


def slipped(chance, text):
    """Most slips change a digit, which keeps the shape, so that the plain parser never sees the cell."""
    if chance.random() < 0.7:
        place = chance.choice([place for place, character in enumerate(text) if character.isdigit()])
        return text[:place] + chance.choice("0123469") + text[place + 1 :]
    place = chance.randrange(len(text))
    return text[:place] + chance.choice(["", "", " ", "0", "x", "٣", text[place].swapcase()]) + text[place + 1 :]


def outcome(cells, pattern):
    clock = Clock(Options(timestamp_format=pattern, timezone="Europe/Berlin"))
    try:
        return [times.tolist() for times in clock.read_spans(cells)]
    except BadCell as cell:
        return cell.row, cell.complaint


def one_by_one(cells, pattern):
    with patch.object(Clock, "_read_in_bulk", return_value=None):
        return outcome(cells, pattern)


@pytest.mark.parametrize("spelling", PLAIN + PATTERNS + ODD_PATTERNS)
def test_slips_are_read_or_refused_as_they_are_one_by_one(spelling):
    chance, pattern = random.Random(spelling), None if spelling in PLAIN else spelling
    for _ in range(120):
        cell = spelled(chance, spelling)
        cells = [cell, spelled(chance, spelling), slipped(chance, cell)]
        assert outcome(cells, pattern) == one_by_one(cells, pattern), cells


@pytest.mark.parametrize("spelling", PLAIN + PATTERNS)
def test_usual_spellings_are_read_at_once(spelling):
    chance, pattern = random.Random(spelling), None if spelling in PLAIN else spelling
    cells = [spelled(chance, spelling) for _ in range(200)]
    cells += [cell.removeprefix("0").lower() for cell in cells if "Z" not in cell and spelling[:2] != "%y"]
    expected = one_by_one(cells, pattern)
    assert isinstance(expected, list)
    sliced = pa.array(["before", *cells, "after"])[1:-1]
    with patch.object(Clock, "_read_each", side_effect=AssertionError):
        for column in (cells, sliced, sliced.cast(pa.string_view()), sliced.dictionary_encode()):
            assert outcome(column, pattern) == expected


@pytest.mark.parametrize(
    ("pattern", "cells"),
    [
        (None, ["28 Feb 2025", "29 Feb 2025"]),
        (None, ["29 Feb 2000", "29 Feb 2100"]),
        (None, ["30 Apr 2025", "31 Apr 2025"]),
        (None, ["01 Apr 2025", "00 Apr 2025"]),
        (None, ["01 Apr 2025", "01 Apr 0000"]),
        (None, ["1 Mar 2025 23:00", "1 Mar 2025 24:00"]),
        (None, ["1 Mar 2025 23:00 +0100", "1 Mar 2025 23:00 +2400", "1 Mar 2025 23:00"]),
        ("%Y %S", ["2025 59", "2025 60"]),
        ("%Y %I %p", ["2025 12 AM", "2025 12 PM", "2025 01 PM"]),
        ("%Y %I %p", ["2025 12 AM", "2025 00 AM"]),
        ("%y", ["68", "69"]),
        ("%Y%m%d", ["2025111", "2025211"]),
        ("%Y%m%d", [20250301, 20250231]),
        ("%Y%m%d", [20250301, 20250302.0]),
        ("%Y-%d-%mT%H:%M%z", ["2025-01-02T10:00Z", "2025-01-13T10:00Z"]),
        ("%Y", ["", ""]),
    ],
)
def test_edges_are_read_or_refused_as_they_are_one_by_one(pattern, cells):
    assert outcome(cells, pattern) == one_by_one(cells, pattern)
