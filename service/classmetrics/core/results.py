"""Results stay in arrays, addressed by model, scope and metric. Gates and findings look them up here."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from classmetrics.core.arrays import Bools, Floats, Ints, Label, Range, Segments

AVERAGES = ("macro", "micro", "weighted", "samples")
SCOPES = ("per_class", *AVERAGES, "overall")
MOST_LABELS = 20  # that a finding or a gate's result names


class Estimate(NamedTuple):
    """One metric: for each shown class in the scope `per_class`, and for each group in any other."""

    value: Floats
    bounds: Range | None = None  # as in `Statistic`; None if `zero_division` had no say
    interval: Range | None = None  # NaN where the rows allow none; None if not asked for, or the value is exact
    degrees_of_freedom: Floats | None = None  # with clusters
    imagined_share: Floats | None = None  # of a difference's variance. More rows shrink that part twice as fast
    range: tuple[float, float] = (0, 1)

    @property
    def certain(self) -> Range:
        return self.bounds or (self.value, self.value)

    def at(self, index: Any) -> "Estimate":
        """With each array indexed so."""
        value, bounds, interval, degrees, imagined, limits = self
        return Estimate(
            value[index],
            bounds and (bounds[0][index], bounds[1][index]),
            interval and (interval[0][index], interval[1][index]),
            None if degrees is None else degrees[index],
            None if imagined is None else imagined[index],
            limits,
        )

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


class Scope(Mapping[str, Estimate]):
    """Metrics by name. Those that were computed together stay stacked, until one is asked for."""

    def __init__(self, *stacks: tuple[tuple[str, ...], Estimate]) -> None:
        """A stack's arrays are [metrics, items]. It may have more metrics than names, which do not count."""
        self.stacks = list(stacks)

    @classmethod
    def of(cls, estimates: Mapping[str, Estimate]) -> "Scope":
        return cls(*(((name,), estimate.at(None)) for name, estimate in estimates.items()))

    def add(self, names: tuple[str, ...], stack: Estimate, items: Ints | None) -> None:
        """Of all the stack's items, or only of some."""
        self.stacks.append((names, stack if items is None else stack.at((..., items))))

    def value(self, name: str) -> Floats:
        for names, stack in self.stacks:
            if name in names:
                value: Floats = stack.value[names.index(name)]
                return value
        raise KeyError(name)

    def __getitem__(self, name: str) -> Estimate:
        for names, stack in self.stacks:
            if name in names:
                return stack.at(names.index(name))
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return any(name in names for names, _ in self.stacks)

    def __iter__(self) -> Iterator[str]:
        return (name for names, _ in self.stacks for name in names)

    def __len__(self) -> int:
        return sum(len(names) for names, _ in self.stacks)


Scopes = dict[str, Scope]
Change = Callable[[str, str, Estimate], Estimate]  # told of the scope and the metric


class Results(NamedTuple):
    labels: list[Label]
    listed: int | None  # how many of them the caller chose to show
    classes: Segments  # the group of each shown class
    label: Ints  # and its position in `labels`
    rows: Scope  # rows, rows_dropped, rows_unanswered, and perhaps clusters
    models: list[Scopes]
    baseline_unanswered: Ints | None  # its rows with no answer
    delta: Scopes  # empty with one model, as is the next
    comparison: Scope

    @property
    def model(self) -> Scopes:
        return self.models[0]

    def names(self, classes: Ints | list[int] | slice) -> list[Label]:
        return list(map(self.labels.__getitem__, self.label[classes].tolist()))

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
                scope: Scope.of({name: change(scope, name, own) for name, own in every.items()})
                for scope, every in scopes.items()
            }

        models = [changed(own, change) for own, change in zip(self.models, (of_model, of_others), strict=False)]
        return self._replace(models=models, delta=changed(self.delta, of_others))
