"""The confusion matrix, shaded by each cell's share of its true class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from classmetrics.mixups import Mixups
from classmetrics.plots.selection import AS_TEXT, ShownClasses, short_names

_ROUNDING = 1e-9
_DARK_FROM = 0.36  # the share from which a cell needs white figures
_LETTER = 0.08  # inches
_MOST_LEVEL_LETTERS = 36  # in all the columns' names, before they must slant
_FEW_COLUMNS = 6
_MOST_FURTHER_COLUMNS = 5
_SLANT: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
_BAR: dict[str, Any] = {"pad": 0.02, "fraction": 0.08, "aspect": 30}


class MatrixPicture:
    def __init__(self, shown: ShownClasses, mixups: Mixups, has_spans: bool) -> None:
        rows = shown.labels
        # Among many classes, the worst are seldom taken for each other.
        columns = rows + mixups.taken_for(rows, shown.left_out)[:_MOST_FURTHER_COLUMNS]
        self._columns = short_names(columns)
        self._rows = self._columns[: len(rows)]
        self._counts = mixups.matrix(rows, columns)
        supports = np.array([row.support for row in shown.rows])
        # Rows with no answer, or with one that has no column, are still in the support.
        rests = supports - self._counts.sum(axis=1)
        if (has_rest := rests > _ROUNDING * supports).any():
            self._columns.append("(other ends or none)" if has_spans else "(other or none)")
            self._counts = np.column_stack([self._counts, rests * has_rest])
        self._shares = self._counts / np.where(supports, supports, 1)[:, None]
        self._title = shown.title("Confusion matrix" + ", weighted" * (supports.dtype.kind == "f"))

    @property
    def inches(self) -> tuple[float, float]:
        cell = max(0.38, 2.6 / len(self._columns))
        width = 1.9 + _LETTER * max(map(len, self._rows)) + cell * len(self._columns)
        names = 0.7 * _LETTER * max(map(len, self._columns)) if self._is_crowded else 0
        return width, 1.3 + names + cell * len(self._rows)

    @property
    def _is_crowded(self) -> bool:
        room = _MOST_LEVEL_LETTERS // len(self._columns) - 2
        return max(map(len, self._columns)) > max(3, room)

    def draw(self, ax: Axes) -> None:
        # By the square root, so that rare mistakes still show.
        image = ax.imshow(self._shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), label="Share of the true class", **_BAR)
        is_roomy = len(self._columns) <= _FEW_COLUMNS
        for row, column in np.argwhere(self._counts).tolist():
            ax.text(
                column,
                row,
                _brief(self._counts[row, column].item()),
                color="white" if self._shares[row, column] >= _DARK_FROM else "black",
                fontsize=10 if is_roomy else 8,
                ha="center",
                va="center",
                in_layout=False,
            )
        slant = _SLANT if self._is_crowded else {}
        ax.set_xticks(range(len(self._columns)), self._columns, **AS_TEXT | slant)
        ax.set_yticks(range(len(self._rows)), self._rows, **AS_TEXT)
        ax.set(xlabel="Predicted", ylabel="True", title=self._title)
        ax.grid(False)  # a style's grid would strike through the figures


def _brief(count: float) -> str:
    """A cell has room for about five signs."""
    rounded = float(f"{count:.3g}")
    if not 1000 <= rounded < 1e15:
        return f"{rounded:g}"
    if count < 10_000:
        return f"{count:,.0f}"
    thousands = (len(f"{rounded:.0f}") - 1) // 3
    return f"{rounded / 1000**thousands:g}{'kMGT'[thousands - 1]}"
