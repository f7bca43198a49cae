"""Which gap between groups to look at first."""

from classmetrics.core.checks.findings import group_phrase
from classmetrics.core.evidence import GroupId
from classmetrics.errors import class_phrase
from classmetrics.outputs.tables import GapEntry, digits_apart, gap_entries
from classmetrics.schemas.formats import Document

_RATIOS = {"fpr": "false-positive rate", "selection_rate": "selection rate"}


def about_gaps(report: Document) -> str:
    """An interval allows for all pairs of groups, but not for the choice among classes and ratios."""
    gaps = sorted(gap_entries(report), key=_rank)
    if not gaps:
        return ""
    largest = f"The largest gap is {_gap(gaps[0])}."
    if "confidence_level" not in report["options"]:
        return f"{largest} It may be chance: confidence_level would tell."
    clear = [(entry, entry.gap.interval[0]) for entry in gaps if entry.gap and entry.gap.interval]
    clear = [(entry, low) for entry, low in clear if low > 0]
    if not clear:
        return f"{largest} It may be chance, as may all the others: their intervals start at 0."
    entry, low = clear[0]
    start = f"{low:.{digits_apart(3, 0, low)}f}"
    caution = f"starts at {start}, which speaks against chance, though it was picked from {len(gaps):,} gaps"
    if entry is gaps[0]:
        return f"{largest} Its interval {caution}."
    return f"{largest} It may be chance. The interval of the gap {_gap(entry)}, {caution}."


def _rank(entry: GapEntry) -> tuple[float, bool]:
    """With two classes, one's false-positive rate only mirrors the other's recall."""
    return round(entry.lowest["value"] - entry.highest["value"], 12), entry.ratio != "recall"


def _gap(entry: GapEntry) -> str:
    low, high = (
        f"{end['value']:.3f} in {group_phrase(GroupId(end['key'], None))}" for end in (entry.lowest, entry.highest)
    )
    return f"in the {_RATIOS.get(entry.ratio, entry.ratio)} of {class_phrase(entry.label)}, from {low} to {high}"
