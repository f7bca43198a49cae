from collections import Counter
from datetime import UTC, date, datetime, timedelta
from random import Random
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmetrics.formats.kinds import PARQUET
from tests.helpers import answer, column, parquet, refused, score, without


def windows(times, window="1d", **options):
    report = score([1] * len(times), [1] * len(times), timestamp=times, window=window, **options)
    return {group["window_start"]: group["rows"] for group in report["groups"]}


def test_groups_are_crossed_and_sorted_with_missing_last():
    report = answer(
        "y_true,y_pred,Region,v\na,a,US,10\na,a,,2\na,a,EU ,10\na,a,EU,2\na,b,EU,2.0\n",
        query="group_by=region&group_by=v",
    )
    assert [(*group["key"].values(), group["rows"]) for group in report["groups"]] == [
        ("EU", 2, 2),
        ("EU", 10, 1),
        ("US", 10, 1),
        (None, 2, 1),
    ]


def test_group_values_that_are_no_labels_read_as_csv_would_spell_them():
    body = parquet({"y_true": [1], "y_pred": [1], "day": [date(2025, 3, 1)], "version": [1.5]})
    (group,) = answer(body, PARQUET, "group_by=day&group_by=version")["groups"]
    assert group["key"] == {"day": "2025-03-01", "version": "1.5"}


def test_the_true_label_can_be_a_group_column():
    assert len(answer("y_true,y_pred\na,a\nb,a\n", query="group_by=y_true")["groups"]) == 2


def test_a_group_column_holds_one_type():
    with refused("mixed_label_types", '"g"'):
        score([1, 1], [1, 1], group_values={"g": [1, "1"]})


def test_a_class_absent_from_a_group_does_not_lower_it():
    report = score(list("aab"), list("aab"), labels=list("ba"), group_values={"r": list("xyy")})
    assert [(column(group, "label"), group["macro"]["f1"]) for group in report["groups"]] == [
        (["a"], 1),
        (["b", "a"], 1),
    ]


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_group_whose_rows_were_all_dropped_stays_with_null_metrics(multilabel):
    cell = ["a"] if multilabel else "a"
    options = {"missing_truth": "drop", "zero_division": 1, "confidence_level": 0.9, "gates": ["rows >= 1"]}
    report = score(
        [cell, None], [cell] * 2, y_baseline=[cell] * 2, group_values={"g": [1, 2]}, multilabel=multilabel, **options
    )
    empty = report["groups"][1]
    assert (empty["rows"], empty["rows_dropped"], empty["per_class"], empty["verdict"]) == (0, 1, [], None)
    for scope in ("macro", "micro", "weighted", "overall"):
        for model in (empty, empty["baseline"], empty["delta"]):
            assert {*without(model[scope], "intervals").values(), *model[scope]["intervals"].values()} == {None}


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("2025-03-01T09:30:00Z", {}),
        ("2025-03-01 09:30:00 UTC", {}),
        ("2025-03-01T04:30:00.123456789-05:00", {}),
        ("2025-03-01 10:30:00+01", {}),
        ("2025-03-01 10:30:00 +0100", {}),
        (" 2025-03-01t09:30z", {}),
        ("2025-03-01T09:30", {}),
        (1740821400, {"timestamp_unit": "s"}),
        (1740821400.5, {"timestamp_unit": "s"}),
        ("1740821400000", {"timestamp_unit": "ms"}),
        (1740821400 * 10**9, {"timestamp_unit": "ns"}),
        (1740821460 * 10**9 - 1, {"timestamp_unit": "ns"}),
        ("01/03/2025 09:30", {"timestamp_format": "%d/%m/%Y %H:%M"}),
        (202503010930, {"timestamp_format": "%Y%m%d%H%M"}),
    ],
)
def test_spellings_of_one_time(time, options):
    assert windows([time], "1m", **options) == {"2025-03-01T09:30:00+00:00": 1}
    assert windows(["2025-03-01T09:30:00Z", time], "1m", **options) == {"2025-03-01T09:30:00+00:00": 2}


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ms", "Asia/Tokyo"), pa.date32()])
def test_native_parquet_times(kind):
    times = pa.array([date(1969, 12, 31) if kind == pa.date32() else datetime(1969, 12, 31, 12)], kind)
    report = answer(
        parquet({"y_true": [1], "y_pred": [1], "timestamp": times}), PARQUET, "window=1d&timezone=America/Denver"
    )
    assert report["groups"][0]["window_start"] == "1969-12-31T00:00:00-07:00"


@pytest.mark.parametrize(
    ("zone", "window", "times", "starts"),
    [
        ("UTC", "1w", ["2025-03-02T23:59", "2025-03-03"], ["2025-02-24T00:00:00+00:00", "2025-03-03T00:00:00+00:00"]),
        (
            "UTC",
            "3mo",
            ["1969-12-31T23:59:59.5", "1970-03-31"],
            ["1969-10-01T00:00:00+00:00", "1970-01-01T00:00:00+00:00"],
        ),
        ("Asia/Kolkata", "1h", ["2025-03-01T00:00Z"], ["2025-03-01T05:00:00+05:30"]),
        ("Europe/Berlin", "1y", ["2024-12-31T23:30Z"], ["2025-01-01T00:00:00+01:00"]),
        (
            "America/New_York",
            "1h",
            ["2025-11-02T05:30Z", "2025-11-02T06:30Z"],
            ["2025-11-02T01:00:00-04:00", "2025-11-02T01:00:00-05:00"],
        ),
        ("America/New_York", "1d", ["2025-11-02T04:00Z", "2025-11-03T04:59Z"], ["2025-11-02T00:00:00-04:00"]),
        ("America/New_York", "1h", ["2025-11-02T01:30"], ["2025-11-02T01:00:00-04:00"]),
        ("America/New_York", "1h", ["2050-07-01T00:30"], ["2050-07-01T00:00:00-04:00"]),
        ("America/Sao_Paulo", "1d", ["2018-11-04T12:00"], ["2018-11-04T01:00:00-02:00"]),
    ],
)
def test_windows_follow_the_calendar(zone, window, times, starts):
    assert list(windows(times, window, timezone=zone)) == starts


@given(
    st.sampled_from(["America/New_York", "Australia/Lord_Howe", "America/Havana", "Pacific/Apia", "Africa/Monrovia"]),
    st.datetimes(datetime(1950, 1, 1), datetime(2060, 1, 1)),
)
def test_days_hold_the_rows_of_their_local_date(zone, start):
    times = [start.replace(tzinfo=UTC) + timedelta(hours=7 * step) for step in range(200)]
    expected = Counter(time.astimezone(ZoneInfo(zone)).date().isoformat() for time in times)
    found = windows([time.isoformat() for time in times], timezone=zone)
    assert [(start[:10], rows) for start, rows in found.items()] == list(expected.items())


CLOCK_CHANGES = [
    ("Pacific/Chatham", "2025-04-05T14:00"),  # back from 03:45 to 02:45
    ("Pacific/Chatham", "2025-09-27T14:00"),
    ("Antarctica/Troll", "2025-10-26T01:00"),  # back by two hours
    ("Antarctica/Troll", "2025-03-30T01:00"),
    ("Australia/Lord_Howe", "2025-04-05T15:00"),  # back by half an hour
    ("Australia/Lord_Howe", "2025-10-04T15:30"),
    ("Pacific/Apia", "2011-12-30T10:00"),  # a day is skipped
    ("Pacific/Kwajalein", "1969-09-30T13:00"),  # 23 hours repeat
    ("America/Sao_Paulo", "2018-02-18T02:00"),  # back from midnight
    ("America/Sao_Paulo", "2018-11-04T03:00"),  # midnight is skipped
    ("America/Havana", "2025-11-02T05:00"),  # back to midnight
    ("America/St_Johns", "2009-11-01T02:31"),  # back into the month before
    ("Asia/Kathmandu", "1985-12-31T18:30"),  # the year starts at 00:15
]


def window_of_each_minute(zone, window, minutes):
    """By brute force: a window starts at the first minute that has its slot."""
    first, starts = {}, {}
    for minute in minutes:
        local = minute.astimezone(ZoneInfo(zone))
        if window.endswith("mo"):
            slot = local.month
        elif window.endswith("w"):
            slot = local.isocalendar().week
        else:
            length = int(window[:-1]) * {"m": 1, "h": 60, "d": 1440}[window[-1]]
            slot = local.date(), (local.hour * 60 + local.minute) // length, length <= 60 and local.utcoffset()
        starts[minute] = first.setdefault(slot, local.isoformat())
    return starts


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_windows_across_a_clock_change(zone, change):
    change = datetime.fromisoformat(change).replace(tzinfo=UTC)
    random = Random(0)
    near = [change + timedelta(minutes=step) for step in (*range(-1500, 1500, 97), *range(-130, 130, 7), -1, 0)]
    for window in ("20m", "1h", "2h", "3h", "1d", "1w", "1mo"):
        days = {"1w": 9, "1mo": 33}.get(window, 3)
        minutes = (change + timedelta(minutes=step) for step in range(-1440 * days, 1500))
        starts = window_of_each_minute(zone, window, minutes)
        for since in (min(near), change - timedelta(minutes=30)):
            times = random.sample(near, len(near))
            counts = Counter(starts[time] for time in times if time >= since)
            expected = sorted(counts.items(), key=lambda item: datetime.fromisoformat(item[0]))
            options = {"window": window, "timezone": zone, "since": since.isoformat(), "include": "counts"}
            # Each row group is a batch.
            columns = {"y_true": [1] * len(times), "y_pred": [1] * len(times), "timestamp": list(map(str, times))}
            report = answer(parquet(columns, row_group_size=random.choice([5, 99])), PARQUET, urlencode(options))
            assert [(group["window_start"], group["rows"]) for group in report["groups"]] == expected, window
            assert without(score(**report["counts"], query=urlencode(options)), "options") == without(report, "options")


def test_counts_go_back_in_when_their_window_starts_before_the_earliest_time():
    options = {"window": "1w", "include": ["counts"]}
    report = score([1], [1], timestamp=["1000-01-01T12:00"], **options)
    assert score(**report["counts"], **options) == report


def test_since_is_inclusive_and_until_is_not():
    times = ["2025-02-28T22:59:59Z", "2025-02-28T23:00:00Z", "2025-03-01T23:00:00Z"]
    report = score(
        [None, "a", 0.5],
        list("aaa"),
        timestamp=times,
        timezone="Europe/Berlin",
        since="2025-03-01",
        query="until=2025-03-02T00:00:00+01:00",
    )
    assert (report["rows"], report["rows_dropped"], "groups" in report) == (1, 0, False)


@pytest.mark.parametrize(
    "period", [{"window": "1d"}, {"window": "1w", "since": "2025-03-01T12:00"}, {"until": "2025-03-03"}]
)
def test_grouped_counts_go_back_in_with_the_same_options(period):
    options = {
        "timestamp_format": "%d/%m/%Y %H",
        "timezone": "Asia/Tokyo",
        "include": ["counts"],
        "group_by": ["g"],
        **period,
    }
    times = ["01/03/2025 13", "01/03/2025 14", "02/03/2025 01", "04/03/2025 01"]
    report = score([1, 1, 0, 1], [1, 1, 1, 0], timestamp=times, group_values={"g": ["x", "x", None, "x"]}, **options)
    assert max(report["counts"]["count"]) == 2
    assert score(**report["counts"], **options) == report


@pytest.mark.parametrize(
    ("time", "options", "code", "phrase"),
    [
        ("03/04/2025", {}, "invalid_request", "timestamp_format"),
        ("2025-01-01 10.30", {}, "invalid_request", "timestamp_format"),
        ("2025-02-30", {}, "invalid_request", "row 1"),
        (1740821400, {}, "invalid_request", "timestamp_unit"),
        (1740821400000, {"timestamp_unit": "s"}, "invalid_request", "timestamp_unit"),
        ("0001-01-01", {}, "invalid_request", "years"),
        (True, {"timestamp_unit": "s"}, "invalid_request", "row 1"),
        (None, {}, "missing_values", "row 1"),
        ("31/02/2025", {"timestamp_format": "%d/%m/%Y"}, "invalid_request", "does not fit"),
        ("01/02", {"timestamp_format": "%d/%m"}, "invalid_request", "year"),
        ("2025-03-01", {"timezone": "Mars/Olympus"}, "invalid_request", "timezone"),
        ("2025-03-01", {"timezone": "../x"}, "invalid_request", "timezone"),
        ("2025-03-01", {"window": "7m"}, "invalid_request", "divide"),
        ("2025-03-01", {"window": "daily"}, "invalid_request", "1d"),
        ("2025-03-01", {"since": "yesterday"}, "invalid_request", "since"),
        ("2025-03-01", {"since": "2026-01-01"}, "no_rows", "since"),
    ],
)
def test_refusals(time, options, code, phrase):
    with refused(code, phrase):
        windows([time], **options)
