"""Which classes a picture shows, and what it calls them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from classmetrics.core.arrays import Label
from classmetrics.outputs.tables import spelled
from classmetrics.schemas.reply import ClassMetrics

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # a label such as "$5 to $10" is no formula
_LONGEST_NAME = 31
_LEAD = 6  # characters before the place where two long names part


class ShownClasses(NamedTuple):
    rows: list[ClassMetrics]
    left_out: list[Label]

    @classmethod
    def of(cls, per_class: list[ClassMetrics], most: int) -> "ShownClasses":
        """All in the report's order, or else the worst, worst first."""
        if len(per_class) <= most:
            return cls(per_class, [])
        # Stray predictions all have an F1 of 0, and would crowd out the true classes.
        ranked = sorted(per_class, key=lambda row: (not row.support, row.f1 or 0, -row.support))
        return cls(ranked[:most], [row.label for row in ranked[most:]])

    @property
    def labels(self) -> list[Label]:
        return [row.label for row in self.rows]

    def title(self, subject: str) -> str:
        if not self.left_out:
            return subject
        return f"{subject}\nThe {len(self.rows):,} of {len(self.rows) + len(self.left_out):,} classes with lowest F1"


def short_names(labels: Sequence[Label]) -> list[str]:
    """A long one loses its middle. Those that differ only there start near where they part."""
    texts = [spelled(label) for label in labels]
    alike = defaultdict(list)
    for text in texts:
        alike[_without_middle(text)].append(text)
    names = []
    for text in texts:
        twins = alike[_without_middle(text)]
        start = _shared_start(twins) - _LEAD if len(twins) > 1 else 0
        names.append(_without_middle(f"…{text[start:]}" if start > 0 else text))
    return names


def _shared_start(texts: list[str]) -> int:
    """How many characters they all start with."""
    differing = (place for place, letters in enumerate(zip(*texts, strict=False)) if len(set(letters)) > 1)
    return next(differing, min(map(len, texts)))


def _without_middle(text: str) -> str:
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}"
