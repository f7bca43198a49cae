"""How names, labels and numbers read on the page."""

import re

from classmetrics.outputs.reading import spelled
from classmetrics.schemas import report as schema
from classmetrics.schemas.report import Document

NO_VALUE = "–"
_LONGEST_LABEL = 60
_TITLES = {
    **{name: name.upper() for name in ("tp", "fp", "fn", "tn", "mcc", "ece")},
    "fbeta": "F-beta",
    "roc_auc": "ROC AUC",
    "top_k_accuracy": "Top-k accuracy",
    "f1_of_averages": "F1 of averages",
}
_CONDITION = re.compile(r"^(With scores|With `\w+`|One label a row|Label sets): ")  # on the page, it has been met


def _meanings(*models: type[schema.Part]) -> dict[str, str]:
    """The schema's own descriptions, so that a new metric explains itself."""
    fields = {name: field for model in models for name, field in model.model_fields.items()}
    texts = {name: _CONDITION.sub("", field.description or "").replace("`", "") for name, field in fields.items()}
    return {name: text[:1].upper() + text[1:] for name, text in texts.items()}


CLASS_MEANINGS = _meanings(schema.ClassMetrics)
MEANINGS = _meanings(schema.Averages, schema.MacroAverage, schema.Overall)


def title(name: str) -> str:
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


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
