"""Test sets as people build them: balanced, long-tailed, in clusters, or nearly perfectly ranked.

Each is scored under default options, beside a textbook method.

python -m benchmarks.designs FOLDER [PATTERN OF THE TITLES]
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.populations import difficulty, real_populations
from benchmarks.references import Limits, bootstrap_of_labels, cluster_jackknife, logit_delong
from benchmarks.sampling import LOSSES, Population, estimates
from benchmarks.tools import row, table

Columns = dict[str, np.ndarray]
Random = np.random.Generator
ROOM = 3  # a good model is this many standard errors above its gate


@dataclass(frozen=True)
class Design:
    everything: Columns  # whose metrics are the true ones
    draw: Callable[[Random], Columns]
    textbook: Callable[[Columns, Random], dict[str, Limits]]


class Outcome(NamedTuple):
    """Of one metric's intervals, by one method."""

    coverage: float
    false_passes: float  # of a gate that the model just misses
    width: float
    power: float  # how often a good model passes

    @classmethod
    def of(cls, path: str, limits: np.ndarray, true: float, error: float) -> "Outcome":
        if path.rpartition(".")[2] in LOSSES:
            limits, true = -limits[:, ::-1], -true
        low, high = limits.T
        too_high, too_low = low > true + 1e-12, high < true - 1e-12
        return cls(
            1 - np.mean(too_high | too_low), too_high.mean(), np.mean(high - low), np.mean(low >= true - ROOM * error)
        )


def study(design: Design, samples: int) -> tuple[dict[str, Outcome], dict[str, Outcome]]:
    """Ours for every metric but those of many classes, and the textbook's for those that it has."""
    random, scorer = np.random.default_rng(0), Population({}, {"confidence_level": 0.95})
    true = {path: value for path, value, _ in estimates(scorer.report(design.everything))}
    values, ours, theirs = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(samples):
        drawn = design.draw(random)
        report, textbook = scorer.report(drawn), design.textbook(drawn, random)
        if len(report["per_class"]) > 5:
            for model in (report, report.get("delta", {})):
                model.pop("per_class", None)
        for path, value, interval in estimates(report):
            if interval and true.get(path) is not None:
                values[path].append(value)
                ours[path].append(list(interval.values()))
                if path in textbook:
                    theirs[path].append(textbook[path])

    def outcomes(found: dict[str, list[Limits]]) -> dict[str, Outcome]:
        common = (path for path in found if len(found[path]) >= samples / 2)
        return {path: Outcome.of(path, np.array(found[path]), true[path], np.std(values[path])) for path in common}

    return outcomes(ours), outcomes(theirs)


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _bootstrap(drawn: Columns, random: Random) -> dict[str, Limits]:
    return bootstrap_of_labels(drawn["y_true"], drawn["y_pred"], random)


def balanced(columns: Columns, rows_a_class: int) -> Design:
    """Every class has as many rows in the columns, and in each sample."""
    by_class = columns["y_true"].argsort(kind="stable").reshape(len(np.unique(columns["y_true"])), -1)

    def draw(random: Random) -> Columns:
        places = random.integers(by_class.shape[1], size=(len(by_class), rows_a_class))
        return _take(columns, np.take_along_axis(by_class, places, axis=1).ravel())

    return Design(columns, draw, _bootstrap)


def long_tail(columns: Columns, classes: int, rows: int, power: float = 1, lost: float = 0) -> Design:
    """Some of the classes, with shares that follow Zipf's law. The harder a class, the rarer it is.

    Answers outside these classes count as the commonest one. So does the share `lost` of the rarest class's answers,
    and less of the others', as with a model that was trained on such shares.
    """
    truth, random = columns["y_true"], np.random.default_rng(0)
    recall = np.bincount(truth, truth == columns["y_pred"]) / np.bincount(truth)
    chosen = random.choice(len(recall), classes, replace=False)
    rank = np.zeros(len(recall), int)
    rank[chosen[np.argsort(-recall[chosen])]] = np.arange(classes)
    kept = {name: rank[column] for name, column in _take(columns, np.isin(truth, chosen)).items()}
    is_lost = random.random(len(kept["y_true"])) < lost * kept["y_true"] / classes
    kept["y_pred"] = np.where(is_lost, 0, kept["y_pred"])
    count = np.rint(1e9 / (kept["y_true"] + 1) ** power).astype(int)
    shares = count / count.sum()
    return Design(
        kept | {"count": count}, lambda random: _take(kept, random.choice(len(count), rows, p=shares)), _bootstrap
    )


def in_clusters(columns: Columns, cluster: np.ndarray, clusters: int) -> Design:
    members = np.split(cluster.argsort(kind="stable"), np.unique(cluster, return_counts=True)[1].cumsum()[:-1])

    def draw(random: Random) -> Columns:
        drawn = [members[own] for own in random.integers(len(members), size=clusters)]
        numbers = np.repeat(np.arange(clusters), list(map(len, drawn)))
        return _take(columns, np.concatenate(drawn)) | {"cluster": numbers}

    return Design(columns, draw, lambda drawn, _: cluster_jackknife(drawn))


def runs(rows: int, size: int, spread: float = 0) -> np.ndarray:
    """Clusters of neighbouring rows. Their sizes are log-normal, with this median and standard deviation."""
    sizes = np.ceil(size * np.exp(np.random.default_rng(0).normal(0, spread, rows))).astype(int)
    return sizes.cumsum().searchsorted(np.arange(rows), "right")


def with_broken_clusters(columns: Columns, cluster: np.ndarray, share: float) -> Columns:
    """In this share of the clusters, every answer of a binary model is wrong."""
    is_broken = (np.random.default_rng(0).random(cluster.max() + 1) < share)[cluster]
    return columns | {"y_pred": np.where(is_broken, 1 - columns["y_true"], columns["y_pred"])}


def ranked(truth: np.ndarray, scores: np.ndarray, positives: int, negatives: int) -> Design:
    def draw(random: Random) -> Columns:
        rows = [random.choice((truth == side).nonzero()[0], size) for side, size in ((1, positives), (0, negatives))]
        return _take({"y_true": truth, "y_score": scores}, np.concatenate(rows))

    share = np.where(truth == 1, positives / truth.sum(), negatives / (1 - truth).sum())
    return Design(
        {"y_true": truth, "y_score": scores, "count": np.rint(1e9 * share).astype(int)},
        draw,
        lambda drawn, _: {"per_class[1].roc_auc": logit_delong(drawn["y_true"] == 1, drawn["y_score"])},
    )


def _labels(population: Population) -> Columns:
    columns = population.columns
    ours, theirs = (
        scores.argmax(axis=1) if scores.ndim > 1 else (scores >= 0.5).astype(int)
        for scores in (columns["y_score"], columns["y_baseline_score"])
    )
    return {"y_true": columns["y_true"], "y_pred": ours, "y_baseline": theirs}


Studies = Iterator[tuple[str, Design, int, list[str]]]  # a title, a design, its samples, and the metrics to show


def _of_many_classes(images: Columns) -> Studies:
    shown = ["macro.precision", "macro.f1"]
    for rows in (1, 2, 5, 10, 50):
        yield f"ImageNet, {rows} of each class", balanced(images, rows), 1000 if rows < 10 else 500, shown
    random, rows = np.random.default_rng(0), len(images["y_true"])
    guessing = np.where(random.random(rows) < 0.3, random.integers(1000, size=rows), images["y_baseline"])
    yield "ImageNet, 10 of each, a weak baseline", balanced(images | {"y_baseline": guessing}, 10), 500, shown[:1]
    at_random = Design(images, partial(Population(images, {}).draw, 10_000), _bootstrap)
    yield "ImageNet, 10,000 rows at random", at_random, 500, shown
    tails = (30, 100, 1), (30, 200, 1), (30, 500, 1), (30, 200, 1.5), (30, 500, 2), (1000, 5000, 1)
    for classes, rows, power in tails:
        design = long_tail(images, classes, rows, power, lost=0.9)
        yield (
            f"{classes:,} classes, Zipf {power}, {rows:,} rows",
            design,
            2000 if rows < 1000 else 500,
            ["macro.recall"],
        )
    yield "30 classes, Zipf 1, 200 rows, no answers lost", long_tail(images, 30, 200), 2000, ["macro.recall"]


def _of_clusters(real: dict[str, Population], images: Columns) -> Studies:
    census, housing, hpc = (_labels(real[name]) for name in ("census", "housing", "hpc-cv"))
    prompts = _labels(real["hpc-cv"].clustered(difficulty(real["hpc-cv"]), np.random.default_rng(0)))
    shown = ["overall.accuracy", "macro.f1", "delta.overall.accuracy"]
    is_right = {name: (images[name] == images["y_true"]) * 1 for name in images}
    yield "ImageNet, 30 classes as clusters", in_clusters(is_right, images["y_true"], 30), 2000, shown[::2]
    for title, columns, clusters, size, spread in (
        ("housing, 30 days", housing, 30, 24, 0),
        ("housing, 300 unequal runs", housing, 300, 3, 1.2),
        ("hpc-cv, 30 prompts", prompts, 30, 10, 0),
        ("census, 30 runs of 20", census, 30, 20, 0),
        ("census, 300 unequal runs", census, 300, 5, 1.5),
        ("census, 30 runs of 200", census, 30, 200, 0),
    ):
        yield title, in_clusters(columns, runs(len(columns["y_true"]), size, spread), clusters), 2000, shown
    scattered = np.random.default_rng(0).permutation(runs(len(hpc["y_true"]), 20))
    yield "hpc-cv, 30 sets of 20 at random", in_clusters(hpc, scattered, 30), 2000, shown
    cluster = runs(len(census["y_true"]), 20)
    for clusters in (30, 100, 300):
        design = in_clusters(with_broken_clusters(census, cluster, 0.05), cluster, clusters)
        yield f"census, {clusters} runs of 20, 5% broken", design, 2000, shown[:1]


def _of_rankings(real: dict[str, Population]) -> Studies:
    two, hpc, ecg = (real[name].columns for name in ("two-class", "hpc-cv", "ECG"))
    truth, scores = ecg["y_true"][:, 0] * 1, ecg["y_score"][:, 0]
    with_fallback = np.tile(truth, 50), np.append(0 * scores, np.tile(scores, 49))
    for name, pair in (
        ("two-class", (two["y_true"], two["y_score"])),
        ("hpc-cv, L", ((hpc["y_true"] == 3) * 1, hpc["y_score"][:, 3])),
        ("ECG, 1dAVb", (truth, scores)),
        ("ECG, 2% of scores fall back to 0", with_fallback),
    ):
        for positives in (20, 100):
            yield f"{name}, {positives} positives", ranked(*pair, positives, 900), 2000, ["per_class[1].roc_auc"]


@cache
def real_designs(folder: Path) -> dict[str, tuple[Design, int, list[str]]]:
    real = real_populations(folder)
    images = {name: real["ImageNet"].columns[name] for name in ("y_true", "y_pred", "y_baseline")}
    studies = chain(_of_many_classes(images), _of_clusters(real, images), _of_rankings(real))
    return {title: (design, samples, shown) for title, design, samples, shown in studies}


def _study(folder: Path, title: str) -> tuple[dict[str, Outcome], dict[str, Outcome]]:
    design, samples, _ = real_designs(folder)[title]
    return study(design, samples)


def main(folder: Path, pattern: str = "") -> None:
    titles = [title for title in real_designs(folder) if re.search(pattern, title)]
    table("Design", "Lowest", "Most false passes", "Metric", "Covers", "Width", "Good model passes")
    with get_context("spawn").Pool() as pool:
        for title, (ours, theirs) in zip(titles, pool.imap(partial(_study, folder), titles), strict=True):
            lowest, most = min(own.coverage for own in ours.values()), max(own.false_passes for own in ours.values())
            start = title, f"{lowest:.1%}", f"{most:.1%}"
            for path in real_designs(folder)[title][2]:
                one, other = ours[path], theirs[path]
                covers, power = f"{one.coverage:.0%} / {other.coverage:.0%}", f"{one.power:.0%} / {other.power:.0%}"
                row(*start, f"`{path}`", covers, f"{one.width / other.width:.2f}x", power)
                start = "", "", ""


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
