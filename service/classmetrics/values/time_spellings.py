"""The spellings of a time that have one meaning, and the likely readings of those that have several."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
EPOCH_NUMBER = re.compile(r"[-+]?[0-9]{1,20}(\.[0-9]*)?([eE][-+]?[01]?[0-9])?")
Interpretation = tuple[str, dict[str, str]]  # a fix's description, and the option that it sets

_CLOCK = r"\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|UTC|[-+][\d:]{2,8})?"
_ISO = re.compile(rf"\d{{4}}-\d\d-\d\d([T ]{_CLOCK})?|\d{{8}}T{_CLOCK}", re.ASCII | re.IGNORECASE)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
PLAIN_DATES = (
    r"(?P<year>\d{4})/(?P<month>\d\d?)/(?P<day>\d\d?)",
    r"(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})[ -](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})",
)
_DATES = [re.compile(rf"{date}(?:,? (?P<hour>\d\d?)(?P<rest>:.+))?", re.ASCII | re.IGNORECASE) for date in PLAIN_DATES]
_DATE_ORDERS = {
    "If the day comes first": ("%d/%m/%Y", "%d/%m/%y", "%d/%b/%Y", "%d/%b/%y"),
    "If the month comes first": ("%m/%d/%Y", "%m/%d/%y"),
    "If the year comes first": ("%Y/%m/%d", "%y/%m/%d", "%Y%m%d"),
}
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%H:%M:%S%z", "%H:%M:%S %z", "%I:%M %p", "%I:%M:%S %p")
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_LIKELY_SECONDS = 1e8, 1e10  # from 1973 to 2286


def iso_time(text: str) -> datetime | None:
    if not _ISO.fullmatch(text):
        return None
    try:
        return datetime.fromisoformat(re.sub(r" ?(?:UTC|Z)$", "Z", text.upper()).replace(" +", "+").replace(" -", "-"))
    except ValueError:
        return None


def iso_span(cell: object) -> tuple[datetime, datetime] | None:
    """An ISO 8601 interval, by its start and its end."""
    if not isinstance(cell, str) or cell.count("/") != 1:
        return None
    start, end = map(iso_time, cell.strip().split("/"))
    return (start, end) if start and end else None


def plain_time(text: str) -> datetime | None:
    """ISO 8601, the year first with slashes, or the month by its English name."""
    if parsed := iso_time(text):
        return parsed
    for match in filter(None, (date.fullmatch(text) for date in _DATES)):
        month = _MONTHS.get(match["month"].lower(), match["month"])
        clock = f"T{match['hour']:0>2}{match['rest']}" if match["hour"] else ""
        return iso_time(f"{match['year']}-{month:0>2}-{match['day']:0>2}{clock}")
    return None


def likely_readings(text: str, others: Sequence[str]) -> list[Interpretation]:
    """The patterns and epoch units that can read `text`. If some patterns also fit all `others`, the rest go."""
    patterns = [(when, pattern) for when, pattern in _patterns(text) if _fits(text, pattern)]
    fitting_all = [(when, pattern) for when, pattern in patterns if all(_fits(other, pattern) for other in others)]
    readings: list[Interpretation] = [
        (when, {"timestamp_format": pattern}) for when, pattern in fitting_all or patterns
    ]
    for unit, name in _UNITS.items() if EPOCH_NUMBER.fullmatch(text) else ():
        if _LIKELY_SECONDS[0] <= float(text) / PER_SECOND[unit] < _LIKELY_SECONDS[1]:
            readings.append((f"If it counts {name} since 1970", {"timestamp_unit": unit}))
    return readings


def _patterns(text: str) -> Iterator[tuple[str, str]]:
    if re.fullmatch(r"(19|20)(\d\d){4,6}", text):  # such as 2025030109, which also looks like an epoch time
        yield "If it spells the date and the hour", "%Y%m%d%H%M%S"[: len(text) - 2]
    if start := re.fullmatch(r"(?:\d{1,4}([-/. ])\w{1,3}\1\d{1,4}|\d{8})(?:(,? |T|:)\d.{0,40})?", text):
        for when, dates in _DATE_ORDERS.items():
            for date in (date.replace("/", start[1] or "/") for date in dates):
                yield from ((when, date + (start[2] or "") + clock) for clock in (_CLOCKS if start[2] else [""]))


def _fits(text: str, pattern: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(text, pattern))
    return False
