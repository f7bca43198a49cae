"""Results stay in arrays, addressed by model, scope and metric. Gates and findings look them up here."""

from dataclasses import dataclass
from typing import NamedTuple

from classmetrics.core.arrays import Floats, Ints, Label, Range, Segments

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


Scope = dict[str, Estimate]
Scopes = dict[str, Scope]


@dataclass(frozen=True)
class Results:
    labels: list[Label]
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
