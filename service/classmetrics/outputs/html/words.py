"""How names, labels and numbers read on the page."""

import re

from classmetrics.core.metrics.registry import METRICS, metrics_in
from classmetrics.outputs.tables import spelled
from classmetrics.schemas.reply import Averages, Document

NO_VALUE = "–"
_LONGEST_LABEL = 60
_TITLES = {metric.name: metric.title for metric in METRICS}
AVERAGE_MEANINGS = {
    name: (text := (field.description or "").removeprefix("Label sets: "))[:1].upper() + text[1:]
    for name, field in Averages.model_fields.items()
}


def title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def meaning(scope: str, name: str) -> str:
    metric = metrics_in(scope).get(name)  # a newer service may have more
    description = metric.description if metric else ""
    return description[:1].upper() + description[1:]


def label(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{old}={spelled(new)}" for old, new in value.items()]
    return ", ".join(map(label, value)) if isinstance(value, list) else spelled(value)


def short(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def ratio(value: float | None, signed: bool = False) -> str:
    return NO_VALUE if value is None else f"{value:{'+' if signed else ''}z.3f}"


def count(value: float) -> str:
    if isinstance(value, int) or (value.is_integer() and value < 1e15):
        return f"{value:,.0f}"
    return f"{value:,.2f}" if 0.1 <= value < 1e15 else f"{value:.3g}"


def key_name(group: Document) -> str:
    parts = (f"{label(name)}: {'(missing)' if value is None else label(value)}" for name, value in group["key"].items())
    return ", ".join(parts)


def window_name(group: Document) -> str:
    """Midnight goes without saying. Other times keep their offset, as an hour repeats when the clocks go back."""
    return re.sub(r"T00:00:00.*", "", group.get("window_start", "")).replace("T", " ")


def group_name(group: Document) -> str:
    return " · ".join(filter(None, (key_name(group), window_name(group))))
