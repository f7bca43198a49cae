"""The whole reply, as a Python object. It prints as the table, and shows as a page in a notebook."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, Self

from classmetrics.core.arrays import Label
from classmetrics.errors import invalid, quote, quote_some
from classmetrics.mixups import Mixups
from classmetrics.outputs import render
from classmetrics.outputs.flat_metrics import flat_metrics
from classmetrics.schemas.fields import optional, required
from classmetrics.schemas.formats import Document, Format
from classmetrics.schemas.options import Options
from classmetrics.schemas.reply import ClassMetrics, Counts, Group, Part, Whole
from classmetrics.tally.applied import MOST_CLASSES_DRAWN
from classmetrics.tally.counts import merged_counts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from classmetrics.plots.display import ReportDisplay

_ASK_FOR_THE_MATRIX = 'This report was saved without its confusion matrix. Ask for include=["confusion_matrix"].'
_NO_MATRIX_OF_SETS = 'Label sets have no confusion matrix. plot("classes") shows how each label does.'


class Printable(Part):
    """A reply that can be written in any format."""

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """From the service's JSON reply. Keys that a newer service adds are skipped."""
        return cls.model_validate(document, extra="ignore")

    def to_dict(self) -> Document:
        """The same data as the service's JSON reply."""
        return self.model_dump(exclude_unset=True)

    def render(self, format: Format) -> str:
        return render(self.to_dict(), format).decode()

    def __str__(self) -> str:
        return self.render("text").rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from classmetrics.outputs.html import embed_html  # it loads Jinja

        return embed_html(self.render("html"))


class Report(Whole, Printable):
    """Per-class and averaged metrics."""

    groups: list[Group] | None = optional("With groups or windows: a report of each, sorted by key and then time.")
    counts: Counts | None = optional("With `include=counts`.")
    options: Options = required("The options as applied, and the table columns used.")

    def __getitem__(self, label: Label | Enum) -> ClassMetrics:
        """One class's row of `per_class`."""
        wanted = label.value if isinstance(label, Enum) else label
        for row in self.per_class:
            if row.label == wanted:
                return row
        classes = quote_some([row.label for row in self.per_class], 10)
        raise KeyError(f"{quote(wanted)} is no class of this report. Its classes are {classes}.")

    def __contains__(self, label: object) -> bool:
        return (label.value if isinstance(label, Enum) else label) in [row.label for row in self.per_class]

    def render(self, format: Format) -> str:
        document = self.to_dict()
        if format == "html" and self._is_matrix_due and (mixups := self._mixups()):
            labels = [row.label for row in self.per_class]
            document["confusion_matrix"] = mixups.matrix(labels, labels).tolist()
        return render(document, format).decode()

    def _repr_html_(self) -> str:
        is_lacking = self._is_matrix_due and not self._mixups()
        return super()._repr_html_() + f"<p>{_ASK_FOR_THE_MATRIX}</p>" * is_lacking

    def plot(
        self,
        kind: Literal["classes", "confusion_matrix"] | None = None,
        *,
        ax: "Axes | Iterable[Axes] | None" = None,
        max_classes: int = 20,
    ) -> "ReportDisplay":
        """Draws each class's precision, recall and F1, and the confusion matrix, or only the `kind` named.

        It draws on `ax`, which holds axes for each picture, or else on a new pyplot figure. The result has `figure_`,
        `ax_` and `axes_`. Of over `max_classes` classes, it shows those with the lowest F1. It needs Matplotlib.
        """
        if kind not in (None, "classes", "confusion_matrix"):
            raise invalid(f'plot draws "classes" or "confusion_matrix", not {quote(kind)}.')
        if max_classes < 1:
            raise invalid("max_classes should be at least 1.")
        if not self.per_class:
            raise invalid("No row of this report has truth, so there is nothing to plot.")
        mixups = None if kind == "classes" else self._mixups()
        if kind == "confusion_matrix" and not mixups:
            raise invalid(_ASK_FOR_THE_MATRIX if self._has_pairs else _NO_MATRIX_OF_SETS)
        note = _ASK_FOR_THE_MATRIX if kind is None and self._has_pairs and not mixups else None

        from classmetrics.plots.display import display  # it loads Matplotlib

        return display(self, self.options.confidence_level, kind != "confusion_matrix", mixups, ax, max_classes, note)

    @property
    def _has_pairs(self) -> bool:
        """Whether its rows say what was taken for what, as label sets do not."""
        return self.top_confusions is not None

    @property
    def _is_matrix_due(self) -> bool:
        """Whether the service's page would have a matrix that this reply lacks."""
        return self._has_pairs and self.confusion_matrix is None and 0 < len(self.per_class) <= MOST_CLASSES_DRAWN

    def _mixups(self) -> Mixups | None:
        kept: Mixups | None = vars(self).get("_kept_mixups")
        if kept or self.confusion_matrix is None:
            return kept
        return Mixups.of_matrix([row.label for row in self.per_class], self.confusion_matrix)

    def to_metrics(self, groups: bool = False, separator: str | None = None) -> dict[str, float]:
        """Every number under its gate path, such as `macro.f1`, `per_class[cat].recall` or `estimated.macro.f1`.

        An undefined one is NaN. With `groups`, those of every group follow, under `groups[region=EU]`. A `separator`
        takes the place of dots and brackets, which some trackers refuse: "/" gives `per_class/cat/recall`,
        and then labels lose the signs that those refuse.
        """
        if groups and self.groups is None:
            raise invalid("This report has no groups.")
        document = self.model_dump(exclude_unset=True, exclude={"counts", "curves"} | (set() if groups else {"groups"}))
        return flat_metrics([document, *document.get("groups", ())], separator)

    def to_records(self, groups: bool = False) -> list[dict[str, Any]]:
        """The per-class table as flat rows, which any data frame takes. With `groups`, the rows of every group."""
        document = self.to_dict()
        if groups and "groups" not in document:
            raise invalid("This report has no groups.")
        records = []
        for section in document["groups"] if groups else [document]:
            where = {f"group_{name}": value for name, value in section.get("key", {}).items()}
            where |= {"window_start": section["window_start"]} if "window_start" in section else {}
            records += [where | {"label": row["label"]} | _flat(row) for row in section["per_class"]]
        return records

    def to_pandas(self, groups: bool = False) -> Any:
        import pandas

        return pandas.DataFrame(self.to_records(groups))

    def to_polars(self, groups: bool = False) -> Any:
        import polars

        return polars.DataFrame(self.to_records(groups), infer_schema_length=None)


def drawable(document: Document, mixups: Mixups | None) -> Report:
    """A report that can draw its confusion matrix, whether or not the reply has it."""
    report = Report.from_dict(document)
    # As a cached property would be: Pydantic copies and pickles it, but unlike a private attribute, never compares it.
    vars(report)["_kept_mixups"] = mixups
    return report


def _flat(row: Document) -> dict[str, Any]:
    flat = {name: value for name, value in row.items() if name not in ("intervals", "best_threshold")}
    for metric, interval in row.get("intervals", {}).items():
        flat |= {f"{metric}_{side}": interval and interval[side] for side in ("low", "high")}
    if "best_threshold" in row:
        flat["best_threshold"] = row["best_threshold"] and row["best_threshold"]["threshold"]
    return flat


def merge_counts(parts: Iterable[Report | Counts | Mapping[str, Any]]) -> dict[str, Any]:
    """Merges the `counts` of many reports into one request, whose report is that of all their rows.

    Each part is a report made with `include=["counts"]`, or its `counts`, as an object or as parsed JSON.
    """
    tallies = [_counts(part) for part in parts]
    if not tallies:
        raise invalid("There are no counts to merge.")
    return merged_counts(tallies)


def _counts(part: Report | Counts | Mapping[str, Any]) -> dict[str, Any]:
    data = dict(part) if isinstance(part, Mapping) else part.model_dump(exclude_unset=True, include=_COUNTS_KEYS)
    counts: dict[str, Any] = data.get("counts", data)
    if "count" not in counts:
        raise invalid('A report has no counts. Make each one with include=["counts"].')
    return counts


_COUNTS_KEYS = {"counts", *Counts.model_fields}
