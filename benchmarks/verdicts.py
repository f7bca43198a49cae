"""How often verdicts, tests and findings are wrong, on real predictions.

python -m benchmarks.verdicts FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.populations import difficulty, real_populations
from benchmarks.sampling import LOSSES, Population, estimates
from benchmarks.tools import row, table
from classmetrics.schemas.formats import Document

LEVEL = {"confidence_level": 0.95}


def true_values(population: Population) -> dict[str, float]:
    report = population.report(population.columns, **LEVEL)
    return {path: value for path, value, _ in estimates(report) if value is not None}


def gate(path: str, bound: float) -> str:
    return f"{path} {'<=' if path.rpartition('.')[2] in LOSSES else '>='} {bound:.15f}"


def in_groups(
    population: Population, groups: int, units: int, random: np.random.Generator, **options: object
) -> Document:
    """A report on groups that are all alike."""
    drawn = population.draw(groups * units, random)
    group = np.arange(len(drawn["y_true"])) * groups // len(drawn["y_true"])
    return population.report(drawn, **({"group_values": {"group": group}} if groups > 1 else {}), **options)


def false_failures(population: Population, paths: list[str], groups: int, units: int, samples: int) -> float:
    """Every gate holds with nothing to spare, in every group: the hardest case."""
    true, random = true_values(population), np.random.default_rng(0)
    gates = [gate(path, true[path]) for path in paths]
    return np.mean(
        [
            in_groups(population, groups, units, random, gates=gates, **LEVEL)["verdict"] == "fail"
            for _ in range(samples)
        ]
    )


def bad_group_found(population: Population, groups: int, rows: int, spoiled: float, samples: int) -> float:
    """In one group, a share of the scores is turned around. The gate is 0.02 under the others' accuracy."""
    random, gates = (
        np.random.default_rng(0),
        [gate("overall.accuracy", true_values(population)["overall.accuracy"] - 0.02)],
    )
    group, found = np.repeat(np.arange(groups), rows), 0
    for _ in range(samples):
        drawn = population.draw(groups * rows, random)
        turned = (group == 0) & (random.random(len(group)) < spoiled)
        columns = {"y_true": drawn["y_true"], "y_score": np.where(turned, 1 - drawn["y_score"], drawn["y_score"])}
        decider = population.report(columns, group_values={"group": group}, gates=gates, **LEVEL)["gates"][0][
            "decided_by"
        ]
        found += decider["verdict"] == "fail" and decider["group"] == {"key": {"group": 0}}
    return found / samples


def decided_at_rows_needed(
    population: Population, path: str, units: int, errors: float, pilots: int, samples: int
) -> float:
    """A pilot sample sets the bound this many standard errors from its value, and asks how many rows would decide it.

    The value is then to stay as it is, so the pilot itself is the population of the larger samples.
    """
    random, decided = np.random.default_rng(0), []
    for _ in range(pilots):
        drawn = population.draw(units, random)
        value, interval = next(own for name, *own in estimates(population.report(drawn, **LEVEL)) if name == path)
        toward = 1 if path.rpartition(".")[2] in LOSSES else -1
        gates = [gate(path, value + toward * errors * (interval["high"] - interval["low"]) / 3.92)]
        if needed := population.report(drawn, gates=gates, **LEVEL)["gates"][0].get("rows_needed"):
            drawn.pop("cluster", None)
            pilot, size = (
                Population(drawn, population.options, population.cluster_rows),
                needed // (population.cluster_rows or 1),
            )
            reports = (pilot.report(pilot.draw(size, random), gates=gates, **LEVEL) for _ in range(samples))
            decided += [report["verdict"] != "inconclusive" for report in reports]
    return np.mean(decided)


def told_apart(population: Population, units: int, samples: int) -> np.ndarray:
    """Two equal models, made by swapping the two at random in each unit.

    Gives how often p is under 0.05, macro F1's paired interval excludes 0, and `class_regressed` fires.
    """
    random, found = np.random.default_rng(0), []
    for _ in range(samples):
        drawn = population.draw(units, random)
        swapped = np.repeat(random.random(units) < 0.5, population.cluster_rows or 1)
        ours, theirs = drawn["y_score"], drawn["y_baseline_score"]
        ours[swapped], theirs[swapped] = theirs[swapped], ours[swapped]
        report = population.report(drawn, **LEVEL)
        interval = report["delta"]["macro"]["intervals"]["f1"]
        found.append(
            [
                report["comparison"]["p_value"] < 0.05,
                interval["low"] > 0 or interval["high"] < 0,
                _has(report, "class_regressed"),
            ]
        )
    return np.mean(found, axis=0)


def weak_group_fires(population: Population, groups: int, units: int, samples: int) -> float:
    random = np.random.default_rng(0)
    return np.mean([_has(in_groups(population, groups, units, random), "weak_group") for _ in range(samples)])


def _has(report: Document, code: str) -> bool:
    return any(finding["code"] == code for finding in report["findings"])


def labels_only(population: Population) -> Population:
    """With its predictions and no scores, which is quicker among many groups."""
    scores = population.columns["y_score"]
    predicted = scores.argmax(axis=1) if scores.ndim > 1 else (scores >= 0.5).astype(int)
    columns = {"y_true": population.columns["y_true"], "y_pred": predicted}
    return Population(columns, {"labels": population.options["labels"]}, population.cluster_rows)


def main(folder: Path) -> None:
    real = real_populations(folder)
    census, hpc = real["census"], real["hpc-cv"]
    prompts = hpc.clustered(difficulty(hpc), np.random.default_rng(0))
    recalls = [f"per_class[{label}].recall" for label in range(4)]
    averages = [
        path for path in true_values(hpc) if path.startswith(("macro.", "overall.", "delta.macro.", "delta.overall."))
    ]

    table("Every gate just holds", "Groups", "Each of", "Fails")
    for title, population, paths, groups, units in (
        ("census: accuracy", labels_only(census), ["overall.accuracy"], 1, 200),
        ("census: accuracy", labels_only(census), ["overall.accuracy"], 300, 10),
        ("hpc-cv: each class's recall", labels_only(hpc), recalls, 50, 200),
        ("hpc-cv: each class's recall", labels_only(prompts), recalls, 20, 20),
        (f"hpc-cv: {len(averages)} averages and deltas", hpc, averages, 1, 1000),
        (f"hpc-cv: {len(averages)} averages and deltas", hpc, averages, 10, 200),
        (f"hpc-cv: {len(averages)} averages and deltas", prompts, averages, 1, 50),
    ):
        size = f"{units:,} {'clusters' if population.cluster_rows else 'rows'}"
        row(title, str(groups), size, f"{false_failures(population, paths, groups, units, 1000):.1%}")

    table("census, 300 groups of 200 rows: scores turned around in one", "That group is named as the failure")
    for spoiled in (0.2, 0.3, 0.4):
        row(f"{spoiled:.0%}", f"{bad_group_found(census, 300, 200, spoiled, 100):.0%}")

    table("Decided at rows_needed", "Pilot", "Value meets the bound", "Value misses it")
    for name, population, path, units in (
        ("census", census, "overall.accuracy", 200),
        ("census", census, "per_class[1].roc_auc", 500),
        ("census", census, "overall.log_loss", 1000),
        ("census", census, "delta.macro.f1", 500),
        ("hpc-cv", hpc, "macro.f1", 500),
        ("hpc-cv", hpc, "per_class[3].recall", 500),
        ("hpc-cv", hpc, "overall.mcc", 500),
        ("hpc-cv", prompts, "overall.accuracy", 50),
    ):
        shares = (f"{decided_at_rows_needed(population, path, units, errors, 20, 25):.0%}" for errors in (1, -1))
        row(f"{name}: `{path}`", f"{units:,} {'clusters' if population.cluster_rows else 'rows'}", *shares)

    table("Equal models, hpc-cv", "p < 0.05", "Macro F1's interval excludes 0", "`class_regressed`")
    unmarked = _Unmarked(prompts.columns, prompts.options, prompts.cluster_rows)
    for title, population, units in (
        ("200 rows", hpc, 200),
        ("5,000 rows", hpc, 5000),
        ("20 clusters", prompts, 20),
        ("200 clusters", prompts, 200),
        ("200 clusters, not marked", unmarked, 200),
    ):
        row(title, *(f"{share:.1%}" for share in told_apart(population, units, 1000)))

    table("Alike groups, hpc-cv", "Each of", "`weak_group`")
    for population, groups, units in (
        (hpc, 2, 1000),
        (hpc, 100, 5),
        (hpc, 100, 200),
        (prompts, 2, 100),
        (prompts, 50, 5),
    ):
        size = f"{units:,} {'clusters' if population.cluster_rows else 'rows'}"
        row(str(groups), size, f"{weak_group_fires(labels_only(population), groups, units, 500):.1%}")


class _Unmarked(Population):
    """Drawn in clusters, but scored as independent rows."""

    def report(self, columns: dict[str, np.ndarray], **options: object) -> Document:
        return super().report(columns | {"cluster": None}, **options)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
