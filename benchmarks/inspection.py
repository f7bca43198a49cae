"""How often slices, thresholds for a target and prevalence intervals are right, on real predictions.

python -m benchmarks.inspection FOLDER [PART...], where the parts are the keys of PARTS. It fails if a figure is missed.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import special, stats

from benchmarks.choices import one_class
from benchmarks.populations import difficulty, real_populations
from benchmarks.sampling import Population
from benchmarks.tools import row, table
from benchmarks.verdicts import LEVEL, labels_only
from classmetrics.core.inspection.features import of_categories, of_numbers
from classmetrics.schemas.formats import Document

Columns = dict[str, np.ndarray]
Random = np.random.Generator
Trial = Callable[[Random], list[float]]  # one sample. Its first number says whether the product was right

Z = stats.norm.ppf(0.975)
PLANTED_ROWS, PLANTED_SHARE = 7000, 0.07
report = Population({}, {}).report


def means(trial: Trial, samples: int, random: Random) -> np.ndarray:
    """NaN stands for a figure that a sample does not have."""
    return np.ma.masked_invalid([trial(random) for _ in range(samples)]).mean(axis=0).filled(np.nan)


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder, self.real, self.missed = folder, real_populations(folder), list[str]()

    def measure(self, name: str, trial: Trial, samples: int, required: float) -> tuple[str, np.ndarray]:
        """The first figure as a cell, and the others.

        Among so many figures some fall short by luck. So one that does is measured anew, on four times the samples,
        and is missed if luck would then leave it that short less than once in a hundred times.
        """
        random = np.random.default_rng(list(name.encode()))
        found = means(trial, samples, random)
        if found[0] < required:
            found = means(trial, samples := 4 * samples, random)
        if stats.binom.cdf(round(found[0] * samples), samples, required) < 0.01:
            self.missed.append(f"{name}: {found[0]:.1%} of {samples:,} samples, where {required:.0%} is required")
            return f"**{found[0]:.1%}**", found[1:]
        return f"{found[0]:.1%}", found[1:]


# Slices


def made_up_columns(rows: int, random: Random) -> Columns:
    def categories(codes: np.ndarray) -> np.ndarray:
        return np.char.add("v", codes.astype(str)).astype(object)

    return {
        "few values": categories(random.integers(3, size=rows)),
        "many values": categories(random.zipf(1.3, rows) % 500),
        "some missing": np.where(random.random(rows) < 0.2, None, categories(random.integers(8, size=rows))),
        "skewed": random.lognormal(0, 2, rows),
        "mostly zero": random.exponential(size=rows) * (random.random(rows) < 0.3),
        "gaps": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
    }


def all_columns(folder: Path, rows: int = 50_000) -> Columns:
    census = pl.read_parquet(folder / "census-employment.parquet", columns=["year", "SEX", "predicted_probability"])
    questions = pl.read_csv(folder / "mmlu-pro-models.csv.gz", columns=["category", "length", "answer"])
    real = [column for frame in (census, questions) for column in frame.sample(rows, with_replacement=True, seed=0)]
    return {own.name: own.to_numpy() for own in real} | made_up_columns(rows, np.random.default_rng(0))


def some_columns(pool: Columns, count: int, rows: int, random: Random) -> Columns:
    drawn = random.integers(len(pool["skewed"]), size=rows)
    return {name: pool[name][drawn] for name in random.permutation(list(pool))[:count].tolist()}


def real_errors(real: dict[str, Population]) -> Columns:
    """Whether each row is wrong."""
    labelled = {name: labels_only(real[name]) for name in ("census", "hpc-cv")} | {"ImageNet": real["ImageNet"]}
    errors = {name: own.columns["y_true"] != own.columns["y_pred"] for name, own in labelled.items()}
    return errors | {"ImageNet, sure": errors["ImageNet"][real["ImageNet"].columns["y_confidence"] > 0.99]}


def slices_of(is_wrong: np.ndarray, columns: Columns, **design: np.ndarray) -> list[Document]:
    truth = np.arange(len(is_wrong)) % 2
    answers = {"y_true": truth, "y_pred": truth ^ is_wrong}
    return report(answers | design, group_values=columns, slice_by=list(columns))["slices"]


WEIGHTS: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "log-normal weights": lambda is_wrong, random: random.lognormal(0, 1, len(is_wrong)),
    "wrong rows weigh 10": lambda is_wrong, _: np.where(is_wrong, 10.0, 1),
    "right rows weigh 10": lambda is_wrong, _: np.where(is_wrong, 1.0, 10),
}


def no_slice(errors: np.ndarray, pool: Columns, count: int, rows: int, weights: str, random: Random) -> list[float]:
    is_wrong = random.choice(errors, rows)
    design = {"sample_weight": WEIGHTS[weights](is_wrong, random)} if weights else {}
    return [not slices_of(is_wrong, some_columns(pool, count, rows, random), **design)]


def no_slice_in_clusters(
    errors: np.ndarray, pool: Columns, count: int, clusters: int, spread: float, random: Random
) -> list[float]:
    """With the clusters marked, and not. Their rows share all columns, and 70% of them share one outcome."""
    cluster = np.repeat(np.arange(clusters), np.ceil(10 * random.lognormal(0, spread, clusters)).astype(int))
    shared, own = random.choice(errors, clusters)[cluster], random.choice(errors, len(cluster))
    is_wrong = np.where(random.random(len(cluster)) < 0.7, shared, own)
    columns = {name: column[cluster] for name, column in some_columns(pool, count, clusters, random).items()}
    # The second figure is far from 95%, so a quarter of the samples is enough for it.
    unmarked = not slices_of(is_wrong, columns) if random.random() < 0.25 else np.nan
    return [not slices_of(is_wrong, columns, cluster=cluster), unmarked]


def false_slices(study: Study) -> None:
    errors, pool = real_errors(study.real), all_columns(study.folder)
    table("No slice where there is none", "Error rate", "Rows", "1 column", "3 columns", "10 columns")
    settings = [(name, rows, "") for name in ("ImageNet, sure", "hpc-cv") for rows in (200, 7000)]
    settings += [("census", 2000, weights) for weights in ("", *WEIGHTS)]
    settings += [("ImageNet, sure", 500, weights) for weights in WEIGHTS]
    for name, rows, weights in settings:
        title, cells = f"{name}, {weights}" if weights else name, []
        for count in (1, 3, 10):
            trial = partial(no_slice, errors[name], pool, count, rows, weights)
            samples = 150 if count == 10 else 300
            cells.append(study.measure(f"No slice: {title}, {rows} rows, {count} columns", trial, samples, 0.95)[0])
        row(title, f"{errors[name].mean():.1%}", f"{rows:,}", *cells)

    table("No slice, with `cluster` / without", "Clusters", "1 column", "3 columns", "10 columns")
    for name, clusters, spread in (("census", 30, 0), ("census", 200, 1), ("ImageNet, sure", 200, 0)):
        size, cells = f"{clusters} {'of unequal size' if spread else 'of 10 rows'}", []
        for count in (1, 3, 10):
            trial = partial(no_slice_in_clusters, errors[name], pool, count, clusters, spread)
            title = f"No slice: {name}, clusters: {size}, {count} columns"
            cell, (unmarked,) = study.measure(title, trial, 100 if count == 10 else 200, 0.95)
            cells.append(f"{cell} / {unmarked:.0%}")
        row(name, size, *cells)


def planted(shape: str, random: Random) -> tuple[Columns, np.ndarray]:
    """The columns that define the slice, and its rows."""
    first, second = random.random((2, PLANTED_ROWS))
    names = np.array(list("abcdefghijklmno"), object)
    if shape == "one value":
        return {"x": names[(first / PLANTED_SHARE).astype(int)]}, first < PLANTED_SHARE
    if shape == "a pair":
        x, y = (first / 0.25).astype(int), (second / (PLANTED_SHARE / 0.25)).astype(int)
        return {"x": names[x], "y": names[y]}, (x == 0) & (y == 0)
    start = 1 - PLANTED_SHARE if shape == "top range" else random.uniform(0, 1 - PLANTED_SHARE)
    return {"x": np.exp(special.ndtri(first))}, (first >= start) & (first < start + PLANTED_SHARE)


def members(weak: Document, columns: Columns) -> np.ndarray:
    def holds(condition: Document) -> np.ndarray:
        column = columns[condition["column"]]
        if "low" in condition:
            return (column >= condition["low"]) & (column <= condition["high"])
        return pd.isna(column) if condition["value"] is None else column == condition["value"]

    return np.logical_and.reduce([holds(condition) for condition in weak["conditions"]])


def textbook_slice(is_wrong: np.ndarray, columns: Columns) -> np.ndarray:
    """Among the product's candidates, the rows of the least hypergeometric p-value, if Bonferroni's rule passes it."""
    features = [
        of_categories(pd.factorize(own, use_na_sentinel=False)[0], list) if own.dtype == object else of_numbers(1 * own)
        for own in columns.values()
    ]
    features.append(of_categories(np.zeros(len(is_wrong), int), list))  # its pairs are the single columns
    spans = [
        1.0 * (own.starts[:, None] <= np.arange(own.bins)) * (np.arange(own.bins) < own.stops[:, None])
        for own in features
    ]
    total, wrong, tests, best = len(is_wrong), int(is_wrong.sum()), 0, []
    log_factorial = special.gammaln(np.arange(total + 1) + 1)
    for (one, down), (other, across) in combinations(zip(features, spans, strict=True), 2):
        cell, shape = one.bin.astype(int) * other.bins + other.bin, (one.bins, other.bins)
        rows, misses = (
            (down @ np.bincount(own, minlength=np.prod(shape)).reshape(shape) @ across.T).astype(int).ravel()
            for own in (cell, cell[is_wrong])
        )
        tests += np.count_nonzero(rows)
        # Exact tails are slow, so each pair of columns sends only its least likely table.
        cells = misses, rows - misses, wrong - misses, total - wrong - rows + misses
        rarity = sum(log_factorial[own] for own in cells) - log_factorial[rows] - log_factorial[total - rows]
        at = int(np.where(misses * total > rows * wrong, rarity, -np.inf).argmax())
        best.append((misses[at], rows[at], one.holds(at // len(across)) & other.holds(at % len(across))))
    misses, rows, found = zip(*best, strict=True)
    p_values = stats.hypergeom.sf(np.array(misses) - 1, total, wrong, rows)
    return found[p_values.argmin()] & (p_values.min() * tests < 0.05)


def comes_first(errors: np.ndarray, pool: Columns, count: int, shape: str, random: Random) -> list[float]:
    """Whether ours and the textbook's first slice are the planted one, and whether ours at least names its columns.

    They are the same slice if the rows in both are at least half of the rows in either.
    """
    own, is_in = planted(shape, random)
    columns, rate = some_columns(pool, count - len(own), PLANTED_ROWS, random) | own, errors.mean()
    is_wrong = random.choice(errors, PLANTED_ROWS) | (is_in & (random.random(PLANTED_ROWS) < rate / (1 - rate)))
    first = slices_of(is_wrong, columns)[:1]
    found = members(first[0], columns) if first else np.zeros(PLANTED_ROWS, bool), textbook_slice(is_wrong, columns)
    named = {condition["column"] for weak in first for condition in weak["conditions"]}
    return [*(2 * (rows & is_in).sum() >= (rows | is_in).sum() for rows in found), named >= own.keys()]


def planted_slices(study: Study) -> None:
    errors, pool = real_errors(study.real), all_columns(study.folder)
    shapes = "one value", "a pair", "top range", "any range"
    table("Comes first: ours / textbook (ours names its columns)", "Error rate", "Columns", *shapes)
    for name, count in (("census", 5), ("census", 10), ("ImageNet", 5), ("ImageNet", 10), ("hpc-cv", 5)):
        cells = []
        for shape in shapes:
            trial = partial(comes_first, errors[name], pool, count, shape)
            cell, (textbook, named) = study.measure(f"First: {name}, {count} columns, {shape}", trial, 60, 0.85)
            cells.append(f"{cell} / {textbook:.1%} ({named:.0%})")
        row(name, f"{errors[name].mean():.1%}", str(count), *cells)
    # Not a file's own error rate, and so not required. It shows where the search runs out of evidence.
    rare, random = errors["ImageNet, sure"], np.random.default_rng(0)
    found = (means(partial(comes_first, rare, pool, 5, shape), 60, random) for shape in shapes)
    row("ImageNet, sure", f"{rare.mean():.1%}", "5", *("{:.1%} / {:.1%} ({:.0%})".format(*own) for own in found))


# Targets


class Curve(NamedTuple):
    """What each threshold gives, highest first. For `target_accuracy`, the positives are the right answers."""

    thresholds: np.ndarray
    tp: np.ndarray
    fp: np.ndarray

    @classmethod
    def of(cls, columns: Columns) -> "Curve":
        order = np.argsort(-columns["y_score"])
        scores, truth = columns["y_score"][order], columns["y_true"][order]
        weight = columns.get("sample_weight", np.ones(len(order)))[order]
        weight, last = weight / weight.mean(), np.append(scores[1:] != scores[:-1], True)
        return cls(scores[last], (weight * truth).cumsum()[last], (weight * ~truth).cumsum()[last])


class Target(NamedTuple):
    name: str
    value: float

    @property
    def allowed(self) -> float:
        return self.value if self.name == "fpr" else 1 - self.value

    def misses(self, curve: Curve) -> tuple[np.ndarray, np.ndarray]:
        """How many there are at each threshold, and out of how many."""
        if self.name == "recall":
            return curve.tp[-1] - curve.tp, np.full(len(curve.tp), curve.tp[-1])
        return curve.fp, np.full(len(curve.fp), curve.fp[-1]) if self.name == "fpr" else curve.tp + curve.fp

    def is_met(self, curve: Curve) -> np.ndarray:
        misses, total = self.misses(curve)
        return misses <= (self.allowed + 1e-12) * total

    def gain(self, curve: Curve) -> np.ndarray:
        """What the user wants most of, once the target is met: coverage, precision, or else recall."""
        taken = curve.tp + curve.fp
        return {"accuracy": taken / taken[-1], "recall": curve.tp / taken}.get(self.name, curve.tp / curve.tp[-1])

    def ours(self, drawn: Columns) -> float | None:
        option = {f"target_{self.name}": self.value}
        if self.name == "accuracy":
            answers = {"y_pred": np.ones_like(drawn["y_true"]), "y_confidence": drawn["y_score"], "y_score": None}
            chosen = report(drawn | answers, **option, **LEVEL)["auto_accept"]
        else:
            per_class = report(drawn, **option, **LEVEL)["per_class"]
            chosen = next(own for own in per_class if own["label"])["best_threshold"]
        return chosen and chosen["threshold"]

    def textbook(self, drawn: Columns) -> Iterator[float | None]:
        """The plain threshold, and the one by the pointwise exact binomial bound, which takes rows as independent."""
        curve = Curve.of(drawn)
        misses, total = (np.rint(own).astype(int) for own in self.misses(curve))
        for passes in (self.is_met(curve), misses < _too_many(self.allowed)[total]):
            yield curve.thresholds[np.where(passes, self.gain(curve), -1).argmax()] if passes.any() else None


@cache
def _too_many(allowed: float) -> np.ndarray:
    """For each number of rows, the fewest misses that fail the one-sided exact test."""
    return stats.binom.ppf(0.05, np.arange(20_001), allowed)


def target_trial(population: Population, target: Target, units: int) -> Trial:
    """Gives, for ours and the textbook's two: whether there is no miss, whether there is a threshold, and its gain."""
    whole = Curve.of(population.columns)
    rising, is_met, gain = -whole.thresholds, target.is_met(whole), target.gain(whole)

    def outcome(threshold: float | None) -> list[float]:
        if threshold is None:
            return [True, False, 0]
        at = rising.searchsorted(-threshold, "right") - 1
        return [is_met[at], True, gain[at]]

    def trial(random: Random) -> list[float]:
        drawn = population.draw(units, random)
        return [figure for own in (target.ours(drawn), *target.textbook(drawn)) for figure in outcome(own)]

    return trial


def flat(target: float, miss_weight: float = 1, cluster_rows: int | None = None) -> Population:
    """Every threshold is 0.002 or more short of the target, so any that is given is a miss."""
    odds = (1.002 - target) / (target - 0.002) / miss_weight
    is_right = np.diff(np.ceil(np.arange(100_001) * odds / (1 + odds))) == 0
    columns = {"y_true": is_right, "y_score": np.linspace(1, 0.5, len(is_right))}
    columns |= {"sample_weight": np.where(is_right, 1.0, miss_weight)} if miss_weight != 1 else {}
    return Population({name: own.repeat(cluster_rows or 1) for name, own in columns.items()}, {}, cluster_rows)


def thinned(population: Population, is_thin: np.ndarray, random: Random) -> Population:
    """Only one in ten of some rows is kept, and weighs ten, as when a review samples by score."""
    kept = ~is_thin | (random.random(len(is_thin)) < 0.1)
    columns = population.columns | {"sample_weight": np.where(is_thin, 10.0, 1)}
    return Population({name: own[kept] for name, own in columns.items()}, {})


def target_settings(real: dict[str, Population], name: str) -> Iterator[tuple[str, Population, float, int]]:
    random, census = np.random.default_rng(0), one_class(real["census"])
    value = other_value = {"accuracy": 0.9, "precision": 0.85, "recall": 0.9, "fpr": 0.05}[name]
    if name == "accuracy":
        (truth, scores), images = census.columns.values(), real["ImageNet"].columns
        census = Population({"y_true": truth == (scores >= 0.5), "y_score": np.maximum(scores, 1 - scores)}, {})
        answers = {"y_true": images["y_true"] == images["y_pred"], "y_score": images["y_confidence"]}
        other, other_value = ("ImageNet", Population(answers, {})), 0.95
    else:
        other = "hpc-cv, VF", one_class(real["hpc-cv"], 0)
    for rows in (200, 2000, 20_000):
        yield "census", census, value, rows
    for rows in (200, 2000):
        yield *other, other_value, rows
    scores = census.columns["y_score"]
    weights, is_low = {"sample_weight": random.lognormal(0, 1, len(scores))}, scores < np.median(scores)
    yield "census, log-normal weights", Population(census.columns | weights, {}), value, 2000
    yield "census, 1 in 10 of the low scores", thinned(census, is_low, random), value, 2000
    yield "census, 1 in 10 of the high scores", thinned(census, ~is_low, random), value, 2000
    yield "census", census.clustered(difficulty(census), random), value, 200
    if name == "accuracy":  # `target_precision` takes the same search
        for rows in (200, 2000, 20_000):
            yield "flat", flat(value), value, rows
        yield "flat, wrong rows weigh 5", flat(value, miss_weight=5), value, 2000
        yield "flat", flat(value, cluster_rows=10), value, 200
    elif name == "precision":
        yield "flat", flat(value), value, 2000


def targets(study: Study) -> None:
    for name, gain in {"accuracy": "Coverage", "precision": "Recall", "recall": "Precision", "fpr": "Recall"}.items():
        table(f"`target_{name}`", "Of", "Target", "No miss", "Given", gain, "Plain", "Pointwise", "Most possible")
        for title, population, value, units in target_settings(study.real, name):
            target, whole = Target(name, value), Curve.of(population.columns)
            size = f"{units:,} {'clusters' if population.cluster_rows else 'rows'}"
            trial, samples = target_trial(population, target, units), 150 if units > 2000 else 300
            cell, found = study.measure(f"target_{name}: {title}, {size}", trial, samples, 0.95)
            others = (f"{own:.1%} ({1 - held:.0%} miss)" for held, _, own in found[2:].reshape(2, 3))
            most = target.gain(whole)[target.is_met(whole)].max(initial=0)
            row(title, size, str(value), cell, f"{found[0]:.0%}", f"{found[1]:.1%}", *others, f"{most:.1%}")


# Prevalence


def _prevalence(part: Document | None) -> tuple[float, float]:
    """The limits of class 1, or NaN."""
    given = [own["intervals"]["prevalence"] for own in part["per_class"] if own["label"] == 1] if part else []
    return (given[0]["low"], given[0]["high"]) if given and given[0] else (np.nan, np.nan)


def measured_prevalence(judge: Population, units: int, random: Random) -> list[float]:
    true = np.average(judge.columns["y_true"], weights=judge.columns.get("sample_weight"))
    drawn = judge.draw(units, random)
    if not (drawn["y_true"].any() or drawn["y_pred"].any()):  # the report cannot know of the class
        return [np.nan]
    low, high = _prevalence(report(drawn, **LEVEL))
    return [low <= true <= high]


def estimated_prevalence(judge: Population, labelled: int, by_prediction: bool, random: Random) -> list[float]:
    """Whether it covers, whether there is one, and its width: ours, Wilson's, and prediction-powered inference's."""
    drawn = judge.draw(10_000, random)
    truth, predicted = drawn["y_true"], drawn["y_pred"]
    # The rows are in random order, so the first ones are a random pick. By prediction, each answer gets half of them.
    strata = [np.flatnonzero(predicted == own) for own in (0, 1)] if by_prediction else [np.arange(len(truth))]
    picks = [own[: labelled // len(strata)] for own in strata]
    known, partly = np.concatenate(picks), np.full(len(truth), np.nan)
    partly[known] = truth[known]
    ours = _prevalence(report({"y_true": partly, "y_pred": predicted}, missing_truth="estimate", **LEVEL)["estimated"])

    hits, size = truth[known].sum(), len(known)
    wilson = (hits + Z**2 / 2 + np.array([-Z, Z]) * np.sqrt(hits * (1 - hits / size) + Z**2 / 4)) / (size + Z**2)
    # The judge's rate, plus its mean error on the rows with truth, each stratum by its share.
    shares, errors = np.array([len(own) for own in strata]) / len(truth), [(truth - predicted)[own] for own in picks]
    variance = predicted.var() / len(truth) + shares**2 @ [own.var() / len(own) for own in errors]
    powered = predicted.mean() + shares @ [own.mean() for own in errors] + np.array([-Z, Z]) * np.sqrt(variance)
    true = judge.columns["y_true"].mean()
    intervals = ours, wilson, powered.clip(0, 1)
    covers = [np.nan if np.isnan(low) else low <= true <= high for low, high in intervals]
    return [
        one for held, (low, high) in zip(covers, intervals, strict=True) for one in (held, held == held, high - low)
    ]


def judges(real: dict[str, Population]) -> dict[str, Population]:
    def judge(name: str, column: int = 1, threshold: float = 0.5) -> Population:
        truth, scores = one_class(real[name], column).columns.values()
        return Population({"y_true": 1 * truth, "y_pred": 1 * (scores >= threshold)}, {})

    return {
        "hpc-cv, VF": judge("hpc-cv", 0),
        "housing": judge("housing"),
        "ECG, 1dAVb": judge("ECG", 0, 0.2),
        "hpc-cv, L": judge("hpc-cv", 3),
    }


def prevalence(study: Study) -> None:
    random, all_judges = np.random.default_rng(0), judges(study.real)
    designs = "50 rows", "150 rows", "2,000 rows", "500 weighted rows", "50 clusters"
    table("Measured prevalence covers", "Prevalence", "Judge's kappa", *designs)
    for name, judge in all_judges.items():
        truth, predicted = judge.columns.values()
        weighted = Population(judge.columns | {"sample_weight": random.lognormal(0, 1, len(truth))}, {})
        clustered = judge.clustered(1 * (truth != predicted), random, clusters=2000)
        cells = []
        for design, own, units in zip(
            designs, [*3 * [judge], weighted, clustered], (50, 150, 2000, 500, 50), strict=True
        ):
            trial = partial(measured_prevalence, own, units)
            cells.append(study.measure(f"Measured prevalence: {name}, {design}", trial, 300, 0.92)[0])
        chance = truth.mean() * predicted.mean() + (1 - truth.mean()) * (1 - predicted.mean())
        row(name, f"{truth.mean():.1%}", f"{((truth == predicted).mean() - chance) / (1 - chance):.2f}", *cells)

    table(
        "Estimated prevalence", "Rows with truth", "Covers", "Given", "Width", "Wilson's (covers)", "Prediction-powered"
    )
    for (name, judge), labelled, by_prediction in product(all_judges.items(), (150, 50), (False, True)):
        picked = f"{labelled} {'by prediction' if by_prediction else 'at random'}"
        trial = partial(estimated_prevalence, judge, labelled, by_prediction)
        cell, found = study.measure(f"Estimated prevalence: {name}, {picked}", trial, 400, 0.92)
        others = (f"{width:.3f} ({held:.0%})" for held, _, width in found[2:].reshape(2, 3))
        row(name, picked, cell, f"{found[0]:.1%}", f"{found[1]:.3f}", *others)


PARTS = {"false": false_slices, "planted": planted_slices, "targets": targets, "prevalence": prevalence}


def main(folder: Path, parts: list[str]) -> None:
    study = Study(folder)
    for part in parts or PARTS:
        PARTS[part](study)
    if study.missed:
        sys.exit("\n- ".join(["\nMissed:", *study.missed]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
