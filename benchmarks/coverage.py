"""How often the intervals hold the true value, beside the percentile bootstrap.

    python -m benchmarks.coverage [PREDICTIONS.csv...]

Each file's tally is taken as a population to draw samples from, beside two made-up ones.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from classmetrics import evaluate, evaluate_files
from classmetrics.core.arrays import Floats, Ints, Segments
from classmetrics.core.evidence import Conventions, Evidence
from classmetrics.core.mass import Mass
from classmetrics.core.measure import measure
from classmetrics.core.outcomes import Outcomes
from classmetrics.core.results import Results

METRICS = ("precision", "recall", "f1")
RESAMPLES = 400


@dataclass(frozen=True)
class Population:
    """The chance of each (truth, prediction) cell."""

    truth: Ints
    prediction: Ints
    chance: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Population":
        truth, prediction = matrix.nonzero()
        return cls(truth, prediction, matrix[truth, prediction] / matrix.sum())

    @property
    def classes(self) -> int:
        return int(self.truth.max()) + 1

    def macro(self, counts: Floats) -> Floats:
        """[samples, cells] -> [metrics, samples]. Written apart from the product, so that it can judge it."""

        def by_class(labels: Ints, values: Floats) -> Floats:
            return np.array([np.bincount(labels, row, self.classes) for row in values])

        tp = by_class(self.truth, counts * (self.truth == self.prediction))
        true, predicted = by_class(self.truth, counts), by_class(self.prediction, counts)
        totals = np.array([predicted, true, (true + predicted) / 2])
        return (tp / np.where(totals, totals, 1)).mean(axis=2)


RARE_CLASS = Population.of(
    np.array([[0.80], [0.18], [0.02]]) * [[0.95, 0.03, 0.02], [0.15, 0.75, 0.1], [0.3, 0.2, 0.5]]
)


def many_classes(classes: int, random: np.random.Generator) -> Population:
    """Recalls around 0.8, with each class mistaken for its next three."""
    recall, rows = random.beta(6, 1.5, classes), np.arange(classes)
    matrix = np.diag(recall)
    for step in (1, 2, 3):
        matrix[rows, (rows + step) % classes] = (1 - recall) / 3
    return Population.of(matrix)


def measured(columns: list[Ints], counts: Ints, classes: int) -> Results:
    """The product's results for one sample, with every class listed, as `labels` would."""
    kept = counts > 0
    truth, *predictions = (column[kept] for column in columns)
    evidence = Evidence(
        labels=list(range(classes)),
        listed=classes,
        groups=Segments.one(len(truth)),
        mass=Mass(counts[None, kept].astype(float)),
        truth=truth,
        predictions=predictions,
        answered=[np.ones(len(truth), bool)] * len(predictions),
        dropped=np.zeros((2, 1)),
        scores=[],
        group_ids=[],
    )
    return measure(Outcomes(evidence, Conventions(confidence_level=0.95)))


def study(population: Population, rows: int, samples: int, random: np.random.Generator) -> dict[str, float]:
    true = population.macro(population.chance[None])[:, 0]
    held = np.zeros(len(METRICS))
    for counts in random.multinomial(rows, population.chance, samples):
        macro = measured([population.truth, population.prediction], counts, population.classes).model["macro"]
        low, high = np.array([macro[name].interval for name in METRICS])[:, :, 0].T
        held += (low <= true) & (true <= high)
    return dict(zip(METRICS, held / samples, strict=True))


def bootstrap_study(population: Population, rows: int, samples: int, random: np.random.Generator) -> dict[str, float]:
    true = population.macro(population.chance[None])[:, 0]
    held = np.zeros(len(METRICS))
    for counts in random.multinomial(rows, population.chance, samples):
        resampled = population.macro(random.multinomial(rows, counts / rows, RESAMPLES))
        low, high = np.quantile(resampled, [0.025, 0.975], axis=1)
        held += (low <= true) & (true <= high)
    return dict(zip(METRICS, held / samples, strict=True))


def paired_study(
    population: Population, rows: int, agreement: float, samples: int, random: np.random.Generator
) -> tuple[float, float]:
    """Two equally good models: the baseline copies the model on a share of the rows, and is drawn afresh on the rest.

    Gives how often the macro-F1 delta's interval excludes 0, and its width over that of an unpaired one.
    """
    ours, theirs = (population.truth[:, None] == population.truth).nonzero()
    given_truth = population.chance[theirs] / np.bincount(population.truth, population.chance)[population.truth[theirs]]
    chance = population.chance[ours] * (agreement * (ours == theirs) + (1 - agreement) * given_truth)
    columns = [population.truth[ours], population.prediction[ours], population.prediction[theirs]]
    excluded, ratios = 0, []
    for counts in random.multinomial(rows, chance, samples):
        results = measured(columns, counts, population.classes)
        delta, *each = (np.ravel(model["macro"]["f1"].interval) for model in (results.delta, *results.models))
        excluded += not delta[0] <= 0 <= delta[1]
        ratios.append(np.ptp(delta) / np.hypot(*np.ptp(each, axis=1)))
    return excluded / samples, float(np.median(ratios))


def weak_group_study(groups: int, rows: int, accuracy: float, samples: int, random: np.random.Generator) -> float:
    """How often `weak_group` fires when all groups are alike."""
    fired = 0
    for right in random.binomial(rows, accuracy, (samples, groups)):
        report = evaluate(
            np.zeros(2 * groups, int),
            np.repeat([0, 1], groups),
            count=np.concatenate([right, rows - right]),
            group_values={"group": np.tile(np.arange(groups), 2)},
        )
        fired += any(finding.code == "weak_group" for finding in report.findings)
    return fired / samples


def main(files: list[str]) -> None:
    random = np.random.default_rng(0)
    settings = [("3 classes, one of 2%", RARE_CLASS, (50, 200, 1000, 5000))]
    settings.append(("1,000 made-up classes", many_classes(1000, random), (10_000, 50_000)))
    for file in files:
        report = evaluate_files(file, y_score_column="", include=["confusion_matrix"])
        population = Population.of(np.array(report.confusion_matrix))
        sizes = (50, 200, 1000, 5000) if population.classes < 10 else (10 * population.classes, 50 * population.classes)
        settings.append((f"{Path(file).name.partition('.')[0]}, {population.classes:,} classes", population, sizes))

    print(
        "| Population | Rows | Rows in the rarest class | classmetrics | Percentile bootstrap |\n|---|--:|--:|---|---|"
    )
    for name, population, sizes in settings:
        for rows in sizes:
            few = population.classes < 10
            ours = study(population, rows, 5000 if few else 2000, random)
            theirs = bootstrap_study(population, rows, 1000 if few else 100, random)
            rarest = rows * np.bincount(population.truth, population.chance).min()
            cells = (" / ".join(f"{100 * share:.1f}" for share in result.values()) for result in (ours, theirs))
            print(f"| {name} | {rows:,} | {rarest:.0f} | {' | '.join(cells)} |", flush=True)

    print(
        "\n| Population | Rows | Excludes 0: independent | 95% copied | Width over unpaired: "
        "95% copied |\n|---|--:|--:|--:|--:|"
    )
    for name, population, sizes in settings:
        for rows in sizes:
            samples = 2000 if population.classes < 10 else 1000
            (apart, _), (close, ratio) = (paired_study(population, rows, share, samples, random) for share in (0, 0.95))
            print(f"| {name} | {rows:,} | {apart:.1%} | {close:.1%} | {ratio:.2f} |", flush=True)

    print("\n| Groups | Rows each | Accuracy | weak_group fires |\n|--:|--:|--:|--:|")
    for groups, rows, accuracy in ((2, 1000, 0.8), (10, 30, 0.9), (100, 5, 0.98), (100, 1000, 0.9), (1000, 20, 0.99)):
        print(f"| {groups:,} | {rows:,} | {accuracy} | {weak_group_study(groups, rows, accuracy, 500, random):.1%} |")


if __name__ == "__main__":
    main(sys.argv[1:])
