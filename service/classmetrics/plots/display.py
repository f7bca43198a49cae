"""Puts the pictures on axes, as scikit-learn's displays do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from classmetrics.errors import invalid

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    cause = 'plot needs Matplotlib. Run pip install matplotlib, or pip install ".[plot]" in your clone of classmetrics.'
    raise ModuleNotFoundError(cause, name=error.name) from error

from classmetrics.mixups import Mixups
from classmetrics.plots.classes import ClassesPicture
from classmetrics.plots.matrix import MatrixPicture
from classmetrics.plots.selection import ShownClasses
from classmetrics.schemas.reply import Whole

_Picture = ClassesPicture | MatrixPicture


@dataclass(frozen=True, repr=False)
class ReportDisplay:
    """What was drawn on. It is not the figure itself, which a notebook would show twice."""

    figure_: Figure
    axes_: list[Axes]

    @property
    def ax_(self) -> Axes:
        """The first, or the only one."""
        return self.axes_[0]

    def __repr__(self) -> str:
        return f"<ReportDisplay of {len(self.axes_)} axes>"


def display(
    report: Whole,
    confidence_level: float | None,
    with_classes: bool,
    mixups: Mixups | None,
    ax: Axes | Iterable[Axes] | None,
    max_classes: int,
    note: str | None,
) -> ReportDisplay:
    """The classes if asked, and the matrix if there are `mixups`. A new figure gets the `note` at its foot."""
    shown = ShownClasses.of(report.per_class, max_classes)
    pictures: list[_Picture] = [ClassesPicture(shown, confidence_level)] if with_classes else []
    if mixups:
        pictures.append(MatrixPicture(shown, mixups, report.span_errors is not None))
    axes = _new_axes(pictures, note) if ax is None else list(ax) if isinstance(ax, Iterable) else [ax]
    if len(axes) != len(pictures):
        raise invalid(
            f"ax should hold {len(pictures)} axes, one for each picture, but holds {len(axes)}. "
            'To draw on one, name its picture: plot("classes", ax=ax).'
        )
    for picture, own in zip(pictures, axes, strict=True):
        picture.draw(own)
    figure = axes[0].get_figure(root=True)
    assert figure
    return ReportDisplay(figure, axes)


def _new_axes(pictures: Sequence[_Picture], note: str | None) -> list[Axes]:
    from matplotlib import pyplot  # it picks a backend, which callers with axes of their own can do without

    widths, heights = zip(*(picture.inches for picture in pictures), strict=True)
    figure = pyplot.figure(figsize=(sum(widths), max(heights)), layout="constrained")
    if note:
        figure.supxlabel(note, fontsize="small", wrap=True)
    # Each has a subfigure, so that one's long names do not squeeze the other.
    parts = figure.subfigures(1, len(pictures), squeeze=False, width_ratios=widths)
    return [part.add_subplot() for part in parts.flat]
