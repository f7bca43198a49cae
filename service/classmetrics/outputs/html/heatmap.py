"""The confusion matrix, shaded by each cell's share of its true class."""

from dataclasses import dataclass
from math import ceil, sqrt

from classmetrics.outputs.html import words
from classmetrics.outputs.tables import has_spans
from classmetrics.schemas.formats import Document

_MOST_CLASSES = 50
_SHADES = 6
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Square:
    count: float
    share: float

    @property
    def shade(self) -> int:
        """By the square root, so that rare mistakes still show."""
        return min(_SHADES, ceil(sqrt(self.share) * _SHADES))


@dataclass(frozen=True)
class Heatmap:
    columns: list[str]
    rows: list[tuple[str, list[Square]]]

    @property
    def is_crowded(self) -> bool:
        """Whether the column names must stand upright to fit."""
        return len(self.columns) * max(3, *map(len, self.columns)) > 60

    @property
    def is_dense(self) -> bool:
        """Whether paper needs its smallest type."""
        return len(self.columns) > 20


def heatmap(report: Document) -> Heatmap | None:
    matrix, classes = report.get("confusion_matrix"), report["per_class"]
    if not matrix or len(matrix) > _MOST_CLASSES:
        return None
    labels, supports = [words.label(row["label"]) for row in classes], [row["support"] for row in classes]
    columns = labels
    # Rows with no answer, or with one outside `labels`, are in the support but in no column.
    rests = [support - sum(counts) for support, counts in zip(supports, matrix, strict=True)]
    rests = [rest if rest > _ROUNDING * support else 0 for rest, support in zip(rests, supports, strict=True)]
    if any(rests):
        columns = [*labels, "(other ends or none)" if has_spans(report) else "(other or none)"]
        matrix = [[*counts, rest] for counts, rest in zip(matrix, rests, strict=True)]
    rows = [
        (label, [Square(count, count / support if support else 0) for count in counts])
        for label, support, counts in zip(labels, supports, matrix, strict=True)
    ]
    return Heatmap(columns, rows)
