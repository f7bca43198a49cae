"""How often the intervals of chosen thresholds, of gaps and of ordered classes are right, on real predictions.

python -m benchmarks.choices FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.populations import difficulty, real_populations
from benchmarks.sampling import Population, coverage_of
from benchmarks.tools import row, table
from benchmarks.verdicts import labels_only

OBJECTIVES = {
    "F1": {},
    "precision 0.9": {"target_precision": 0.9},
    "recall 0.9": {"target_recall": 0.9},
    "FPR 0.05": {"target_fpr": 0.05},
    "costs 1 and 5": {"cost_fp": 1, "cost_fn": 5},
}


def one_class(population: Population, column: int = 1) -> Population:
    truth, scores = population.columns["y_true"], population.columns["y_score"]
    truth = truth[:, column] if truth.ndim > 1 else truth == column
    columns = {"y_true": truth, "y_score": scores[:, column] if scores.ndim > 1 else scores}
    return Population(columns, {"labels": [True]}, population.cluster_rows)


def threshold_coverage(population: Population, units: int, samples: int, **objective: Any) -> float:
    """The lowest share, among the four intervals, that hold what the threshold gives on the whole population.

    It is NaN if under a quarter of the samples get a threshold.
    """
    random, found = np.random.default_rng(units), defaultdict[str, list[bool]](list)
    truth, scores = population.columns["y_true"], population.columns["y_score"]
    positives, negatives = np.sort(scores[truth]), np.sort(scores[~truth])
    for _ in range(samples):
        report = population.report(population.draw(units, random), confidence_level=0.95, **objective)
        if best := report["per_class"][0]["best_threshold"]:
            tp, fp = (len(own) - own.searchsorted(best["threshold"]) for own in (positives, negatives))
            true = {"precision": tp / (tp + fp), "recall": tp / len(positives), "fpr": fp / len(negatives)}
            for name, value in (true | {"f1": 2 * tp / (tp + fp + len(positives))}).items():
                if own := best["intervals"][name]:
                    found[name].append(own["low"] - 1e-12 <= value <= own["high"] + 1e-12)
    return min(map(np.mean, found.values())) if len(found["recall"]) >= samples / 4 else np.nan


def alike_groups(population: Population, groups: int, units: int, samples: int) -> tuple[float, float]:
    """How often `weak_class_in_group` fires; and the lowest share, among the gaps, of intervals that hold 0."""
    random, fired, found = np.random.default_rng(groups), 0, defaultdict[Any, list[bool]](list)
    group = np.repeat(np.arange(groups), units * (population.cluster_rows or 1))
    for _ in range(samples):
        columns = population.draw(groups * units, random) | {"group_values": {"group": group}}
        report = population.report(columns, include=["gaps"], confidence_level=0.95)
        fired += any(finding["code"] == "weak_class_in_group" for finding in report["findings"])
        for own in report["gaps"]["per_class"]:
            for name, interval in own["intervals"].items():
                found[own["label"], name] += [interval["low"] <= 1e-12] if interval else []
    return fired / samples, min(np.mean(own) for own in found.values() if own)


def main(folder: Path) -> None:
    populations, random = real_populations(folder), np.random.default_rng(0)
    census, hpc = populations["census"], populations["hpc-cv"]
    classes = {
        "census": one_class(census),
        "housing": one_class(populations["housing"]),
        "hpc-cv, L": one_class(hpc, 3),
        "ECG, 1dAVb": one_class(populations["ECG"], 0),
    }
    settings = [(name, own, rows, "rows") for name, own in classes.items() for rows in (200, 2000)]
    settings.append(("census", one_class(census.clustered(difficulty(census), random)), 100, "clusters"))
    table("Chosen threshold", "Of", *OBJECTIVES)
    for name, population, units, unit in settings:
        shares = (threshold_coverage(population, units, 400, **own) for own in OBJECTIVES.values())
        row(name, f"{units:,} {unit}", *("too few" if np.isnan(own) else f"{own:.1%}" for own in shares))

    plain, clustered = labels_only(hpc), labels_only(hpc.clustered(difficulty(hpc), random))
    table("Alike groups, hpc-cv", "Each of", "`weak_class_in_group`", "Lowest share of gaps that hold 0")
    for groups, units in ((2, 50), (2, 2000), (10, 200), (100, 20), (100, 500)):
        row(str(groups), f"{units:,} rows", *(f"{own:.1%}" for own in alike_groups(plain, groups, units, 400)))
    row("10", "50 clusters", *(f"{own:.1%}" for own in alike_groups(clustered, 10, 50, 400)))

    paths = [f"{part}overall.{name}" for name in ("quadratic_kappa", "mean_absolute_error") for part in ("", "delta.")]
    table("Ordered classes, hpc-cv", "Quadratic kappa", "Its delta", "Mean absolute error", "Its delta")
    columns = {"y_true": hpc.columns["y_true"], "y_pred": hpc.columns["y_score"].argmax(axis=1)}
    ordered = Population(columns | {"y_baseline": hpc.columns["y_baseline_score"].argmax(axis=1)}, {"ordinal": True})
    for rows in (50, 200, 5000):
        found = coverage_of(ordered, rows, 500, random)
        row(f"{rows:,} rows", *(f"{found[path].share:.1%}" for path in paths))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
