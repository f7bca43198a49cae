"""How names, labels and numbers read on the page. Nothing is cut short: the style sheet wraps it."""

from collections.abc import Sequence

from classmetrics.core.metrics.registry import METRICS, metrics_in
from classmetrics.outputs.figures import count_text, window_name
from classmetrics.outputs.tables import Figure, spelled
from classmetrics.schemas.formats import Document
from classmetrics.schemas.reply import Averages

NO_VALUE = "–"
_MOST_LISTED = 3
_TITLES = {metric.name: metric.title for metric in METRICS} | {"fpr": "False-positive rate"}
AVERAGE_MEANINGS = {
    name: (text := (field.description or "").removeprefix("Label sets: "))[:1].upper() + text[1:]
    for name, field in Averages.model_fields.items()
}


def title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def full_title(scope: str, name: str) -> str:
    return title(name) if scope == "overall" else f"{title(scope)} {title(name)}"


def meaning(scope: str, name: str) -> str:
    metric = metrics_in(scope).get(name)  # a newer service may have more
    if metric is None:
        return ""
    return metric.description[:1].upper() + metric.description[1:] + " Lower is better." * metric.is_loss


def label(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{old}={spelled(new)}" for old, new in value.items()]
    return ", ".join(map(label, value)) if isinstance(value, list) else spelled(value)


def class_name(value: object) -> str:
    """In a sentence, where a bare number would read as a value."""
    return f'"{label(value)}"' if isinstance(value, str) else f"class {label(value)}"


def some(names: Sequence[str], separator: str = ", ") -> str:
    rest = len(names) - _MOST_LISTED
    return separator.join(names[:_MOST_LISTED]) + f" and {rest:,} more" * (rest > 0)


def ratio(value: float | None, signed: bool = False, digits: int = 3) -> str:
    return NO_VALUE if value is None else f"{value:{'+' * signed}z,.{digits}f}"


def value(figure: Figure) -> str:
    if figure.value is None:
        return NO_VALUE
    text = count_text(figure.value) if figure.is_count else ratio(figure.value, figure.is_change, figure.digits)
    return text + "*" * figure.is_undefined


def interval(figure: Figure) -> str:
    return " to ".join(ratio(limit, figure.is_change, figure.digits) for limit in figure.interval or ())


def key_name(group: Document) -> str:
    parts = (f"{label(name)}: {'(missing)' if own is None else label(own)}" for name, own in group["key"].items())
    return ", ".join(parts)


def typeset(rule: object) -> str:
    """A threshold's rule. Text keeps to ASCII, which any output can encode; a page need not."""
    return str(rule).replace(">=", "≥").replace("<=", "≤")


def group_name(group: Document, separator: str = " · ") -> str:
    return separator.join(filter(None, (key_name(group), window_name(group))))
