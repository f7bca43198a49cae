"""Numbers and names as plain text."""

from rich.cells import cell_len, set_cell_size

from classmetrics.errors import printable, short_time
from classmetrics.outputs.tables import Figure, spelled
from classmetrics.schemas.formats import Document

_WIDEST_LABEL = 60
_EXCERPT_START, _EXCERPT_END = 160, 80  # characters


def figure_text(figure: Figure | None) -> str:
    if figure is None:
        return ""
    value, interval, form = figure.value, figure.interval, f"{'+' * figure.is_change}z,.{figure.digits}f"
    if value is not None and (figure.is_count or isinstance(value, int)):
        return count_text(value)
    text = "*" * figure.is_undefined + ("-" if value is None else f"{value:{form}}")
    return f"{text} [{interval[0]:{form}}, {interval[1]:{form}}]" if interval else text


def count_text(value: float) -> str:
    if isinstance(value, int) or ((value.is_integer() or value >= 1000) and value < 1e15):
        return f"{round(value):,}"
    return f"{value:,.2f}" if 0.1 <= value < 1e15 else f"{value:.3g}"


def label_text(value: object) -> str:
    """A long one loses its middle, since names that share a start often differ at the end."""
    text = spelled(value)
    if cell_len(text) <= _WIDEST_LABEL:
        return text
    half = _WIDEST_LABEL // 2
    return f"{set_cell_size(text, half).rstrip()}...{set_cell_size(text[::-1], half - 3).rstrip()[::-1]}"


def excerpt(text: str) -> str:
    """A cell on one line. A long one keeps its end too, since that is where a reply gives its answer."""
    cut = f"{text[:_EXCERPT_START]} [... {len(text) - _EXCERPT_START - _EXCERPT_END:,} characters cut ...] "
    return printable(min(text, cut + text[-_EXCERPT_END:], key=len))


def group_text(group: Document) -> str:
    parts = [f"{label_text(name)}={label_text(value)}" for name, value in group["key"].items()]
    return " ".join(filter(None, [*parts, window_name(group)]))


def window_name(group: Document) -> str:
    return short_time(group.get("window_start", ""))
