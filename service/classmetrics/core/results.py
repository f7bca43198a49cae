"""Results stay in arrays, addressed by model, scope and metric. Gates and findings look them up here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label, Range, Segments

AVERAGES = ("macro", "micro", "weighted", "samples")
SCOPES = ("per_class", *AVERAGES, "overall")
MOST_LABELS = 20  # that a finding or a gate's result names


class Estimate(NamedTuple):
    """One metric: for each shown class in the scope `per_class`, and for each group in any other."""

    value: Floats
    bounds: Range | None = None  # as in `Statistic`; None if `zero_division` has no say
    interval: Range | None = None  # NaN where the rows allow none; None if not asked for, or the value is exact
    degrees_of_freedom: Floats | None = None  # with clusters
    imagined_share: Floats | None = None  # of a difference's variance. More rows shrink that part twice as fast
    range: tuple[float, float] = (0, 1)

    @property
    def certain(self) -> Range:
        return self.bounds or (self.value, self.value)

    def only(self, kept: Bools) -> "Estimate":
        """Undefined elsewhere."""
        bounds, interval = (own and tuple(np.where(kept, own, np.nan)) for own in (self.bounds, self.interval))
        return self._replace(value=np.where(kept, self.value, np.nan), bounds=bounds, interval=interval)

    def take(self, items: Ints) -> "Estimate":
        """Undefined where an item is -1."""

        def taken(values: Floats) -> Floats:
            return np.append(values, np.nan)[items]

        bounds, interval = (own and (taken(own[0]), taken(own[1])) for own in (self.bounds, self.interval))
        return Estimate(taken(self.value), bounds, interval, range=self.range)


Scope = dict[str, Estimate]
Scopes = dict[str, Scope]
Change = Callable[[str, str, Estimate], Estimate]  # told of the scope and the metric


@dataclass(frozen=True)
class Results:
    labels: list[Label]
    listed: int | None  # how many of them the caller chose to show
    classes: Segments  # the group of each shown class
    label: Ints  # and its position in `labels`
    rows: Scope  # rows, rows_dropped, rows_unanswered, and perhaps clusters
    models: list[Scopes]
    unanswered: list[Ints]  # each model's rows with no answer
    delta: Scopes  # empty with one model, as is the next
    comparison: Scope

    @property
    def model(self) -> Scopes:
        return self.models[0]

    def names(self, classes: Ints | list[int] | slice) -> list[Label]:
        return [self.labels[position] for position in self.label[classes].tolist()]

    def group_of(self, scope: str) -> Ints:
        """Of each of the scope's items."""
        return self.classes.index if scope == "per_class" else np.arange(self.classes.count)

    def place_of(self, groups: Ints, labels: Ints) -> Ints:
        """Among the shown classes; -1 if the group does not show the class."""
        width = len(self.labels) + 1
        known, wanted = (
            self.classes.index.astype(np.int64) * width + self.label,
            groups.astype(np.int64) * width + labels,
        )
        places = known.searchsorted(wanted)
        return np.where(np.append(known, -1)[places] == wanted, places, -1)

    def mapped(self, of_model: Change, of_others: Change = lambda scope, name, estimate: estimate) -> "Results":
        """The others are the baseline and the difference."""

        def changed(scopes: Scopes, change: Change) -> Scopes:
            return {
                scope: {name: change(scope, name, own) for name, own in every.items()}
                for scope, every in scopes.items()
            }

        models = [changed(own, change) for own, change in zip(self.models, (of_model, of_others), strict=False)]
        return replace(self, models=models, delta=changed(self.delta, of_others))
