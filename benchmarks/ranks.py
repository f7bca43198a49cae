"""How often rank ranges hold, and what that costs, on real predictions. It fails if a required figure is missed.

python -m benchmarks.ranks FOLDER
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special, stats

from benchmarks.populations import real_populations
from benchmarks.tools import row, table
from classmetrics import comparing, library
from classmetrics.schemas.formats import Document

ACCURACY, F1 = "overall.accuracy", "macro.f1"
SIZES = (200, 1000, 5000)
ALPHA = 0.05
MOST_WIDTH = 1.1  # times McNemar's
CHANCE = 0.01  # a figure is missed if the luck of the samples explains its excess less often than this
GUESSED = 0.3  # the share of its rows on which an average run guesses
SPREADS = {"0.5 points": 0.005, "3 points": 0.03}  # standard deviations of a run's true accuracy


@dataclass(frozen=True)
class Rivals:
    """A population or a sample of one."""

    truth: np.ndarray
    answers: np.ndarray  # [rows, runs], with NaN for no answer, or scores as [rows, runs, classes]
    options: dict[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None
    cluster: np.ndarray | None = None
    runs: int = 1  # of each model, side by side

    @property
    def right(self) -> np.ndarray:
        return self.answers == self.truth[:, None]

    def take(self, rows: np.ndarray) -> "Rivals":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, truth=self.truth[rows], answers=self.answers[rows], weights=weights)

    def only(self, *models: int) -> "Rivals":
        return replace(self, answers=self.answers[:, models])

    def ranking(self, metric: str) -> list[Document]:
        """In the models' own order."""
        role = "y_pred" if self.answers.ndim == 2 else "y_score"
        columns = np.ascontiguousarray(self.answers.swapaxes(0, 1))
        models = [{"name": str(run // self.runs), role: column} for run, column in enumerate(columns)]
        options = {"sample_weight": self.weights, "cluster": self.cluster} | self.options
        board = comparing.leaderboard(library.read_models(self.truth, models, metric=metric, **options))
        return sorted(board["ranking"], key=lambda place: int(place["name"]))


Draw = Callable[[np.random.Generator], Rivals]


def at_random(population: Rivals, rows: int) -> Draw:
    return lambda random: population.take(random.integers(len(population.truth), size=rows))


def of_each_class(population: Rivals, rows: int) -> Draw:
    order, sizes = population.truth.argsort(kind="stable"), np.bincount(population.truth)
    starts = sizes.cumsum() - sizes
    return lambda random: population.take(order[(starts + random.integers(sizes, size=(rows, len(sizes)))).ravel()])


def in_clusters(population: Rivals, kinds: np.ndarray, clusters: int, rows: int) -> Draw:
    """Each cluster is of one kind. Kinds are drawn by their size, so the population's values stay the true ones."""
    members = [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]

    def draw(random: np.random.Generator) -> Rivals:
        chosen = np.concatenate([random.choice(members[kind], rows) for kind in random.choice(kinds, clusters)])
        return replace(population.take(chosen), cluster=np.repeat(np.arange(clusters), rows))

    return draw


def made_equal(draw: Draw, models: int) -> Draw:
    """The real models' answers are dealt out anew in each row, or in each cluster."""

    def equal(random: np.random.Generator) -> Rivals:
        sample = draw(random)
        rows = np.arange(len(sample.truth))
        dealt = random.random(sample.answers.shape[:2]).argsort(axis=1)[:, :models]
        dealt = dealt if sample.cluster is None else dealt[sample.cluster]
        return replace(sample, answers=sample.answers[rows[:, None], dealt])

    return equal


def with_runs(population: Rivals, rows: int, behind: list[float], runs: int, spread: float) -> tuple[Draw, np.ndarray]:
    """Also the models' true accuracies, which are `behind` a common one.

    Each model has answers of its own, which its runs share. A run guesses on some rows, and on how many is its quality.
    """
    classes, accuracy = population.truth.max() + 1, population.right.mean()
    lost = accuracy - 1 / classes  # by guessing throughout
    shares, equal = GUESSED + np.array(behind) / lost, made_equal(at_random(population, rows), len(behind))

    def draw(random: np.random.Generator) -> Rivals:
        sample = equal(random)
        answers = sample.answers.repeat(runs, axis=1)
        luck = random.normal(0, spread / lost, answers.shape[1]).clip(-GUESSED, GUESSED)
        guesses = random.random(answers.shape) < shares.repeat(runs) + luck
        answers[guesses] = random.integers(classes, size=guesses.sum())
        return replace(sample, answers=answers, runs=runs)

    return draw, accuracy - shares * lost


def tied_by_silence(pair: Rivals, metric: str) -> Rivals:
    """The better model, which is the first, leaves out answers until it is level. So the two are equal but unlike."""
    luck, low, high = np.random.default_rng(0).random(len(pair.truth)), 0.0, 0.5
    for _ in range(15):
        share, answers = (low + high) / 2, pair.answers.astype(float)
        answers[luck < share, 0] = np.nan
        tied = replace(pair, answers=answers, options={"missing_prediction": "wrong"})
        first, second = tied.ranking(metric)
        low, high = (share, high) if first["value"] > second["value"] else (low, share)
    return tied


class Trial(NamedTuple):
    sample: Rivals
    ranking: list[Document]

    @property
    def ranges(self) -> np.ndarray:
        """[low or high, models]"""
        return np.array([(place["rank_low"], place["rank_high"]) for place in self.ranking]).T

    def misses(self, true: np.ndarray | int) -> bool:
        low, high = self.ranges
        return bool(((true < low) | (true > high)).any())


def trials(draw: Draw, metric: str, samples: int) -> Iterator[Trial]:
    random = np.random.default_rng(0)
    for _ in range(samples):
        sample = draw(random)
        yield Trial(sample, sample.ranking(metric))


def true_ranks(population: Rivals, metric: str) -> np.ndarray:
    return np.array([place["rank"] for place in population.ranking(metric)])


def misses(draw: Draw, metric: str, samples: int, true: np.ndarray | int = 1) -> np.ndarray:
    """Whether any range misses, in each sample. Equal models all have rank 1, so a miss is one declared worse."""
    return np.array([trial.misses(true) for trial in trials(draw, metric, samples)])


def mcnemar_ranges(sample: Rivals) -> np.ndarray:
    """[low or high, models], by Holm's correction on exact McNemar tests."""
    right = sample.right.astype(float)
    only, models = (right.T @ (1 - right)).astype(int), right.shape[1]
    first, second = np.triu_indices(models, 1)
    wins, losses = only[first, second], only[second, first]
    p = 2 * stats.binom.cdf(np.minimum(wins, losses), wins + losses, 0.5)
    order = p.argsort()
    found = order[np.logical_and.accumulate(p[order] <= ALPHA / np.arange(len(p), 0, -1))]
    winners, losers = np.where(wins > losses, (first, second), (second, first))[:, found]
    return np.array([1 + np.bincount(losers, minlength=models), models - np.bincount(winners, minlength=models)])


def textbook_leads(sample: Rivals) -> np.ndarray:
    """[test, pairs]: 1 or -1 where a pair's first or second model is declared better, with Bonferroni's correction.

    A paired test on the mean of each model's runs ignores how runs vary. Welch's on the runs' values ignores the rows.
    """
    right = sample.right.reshape(len(sample.truth), -1, sample.runs)
    first, second = np.triu_indices(right.shape[1], 1)
    values, covariance = right.mean(axis=0), np.cov(right.mean(axis=2).T) / len(right)
    lead = values[first].mean(axis=1) - values[second].mean(axis=1)
    of_rows = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    ours, theirs = values.var(axis=1, ddof=1)[[first, second],] / sample.runs + 1e-18  # runs may have one value
    degrees = (sample.runs - 1) * (ours + theirs) ** 2 / (ours**2 + theirs**2)
    tails = special.ndtr(-abs(lead) / np.sqrt(of_rows)), special.stdtr(degrees, -abs(lead) / np.sqrt(ours + theirs))
    return np.sign(lead) * (2 * np.array(tails) <= ALPHA / len(first))


def is_too_often(errors: np.ndarray) -> bool:
    return bool(stats.binom.sf(errors.sum() - 1, len(errors), ALPHA) < CHANCE)


@dataclass
class Judge:
    """Writes figures, and keeps those that are on the wrong side of their bound."""

    missed: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)

    def errors(self, name: str, errors: np.ndarray, as_held: bool = False) -> str:
        text = f"{1 - errors.mean() if as_held else errors.mean():.1%}"
        return self._note(name, text, errors.mean() > ALPHA, is_too_often(errors))

    def widths(self, name: str, ours: np.ndarray, theirs: np.ndarray) -> str:
        excess = ours - MOST_WIDTH * theirs
        is_clear = excess.mean() > stats.norm.isf(CHANCE) * stats.sem(excess)
        text = f"{ours.mean() / theirs.mean():.2f}x" if theirs.any() else "none"
        return self._note(name, text, excess.mean() > 0, is_clear)

    def _note(self, name: str, text: str, is_over: bool, is_clear: bool) -> str:
        if is_over:
            (self.missed if is_clear else self.doubtful).append(f"{name}: {text}")
        return text


def real_models(files: dict[str, tuple[Rivals, int]], judge: Judge) -> None:
    table("Real models", "Rows", "Samples", "Hold: accuracy", "Hold: macro F1", "Width", "McNemar's", "Ratio")
    for title, (population, samples) in files.items():
        true = {metric: true_ranks(population, metric) for metric in (ACCURACY, F1)}
        for rows in SIZES:
            draw, name = at_random(population, rows), f"{title}, {rows:,} rows"
            found = [
                (trial.misses(true[ACCURACY]), *np.diff([trial.ranges, mcnemar_ranges(trial.sample)], axis=1).mean(2))
                for trial in trials(draw, ACCURACY, samples)
            ]
            errors, ours, theirs = (np.ravel(column) for column in zip(*found, strict=True))
            row(
                title,
                f"{rows:,}",
                str(samples),
                judge.errors(f"{name}, accuracy holds", errors, as_held=True),
                judge.errors(f"{name}, macro F1 holds", misses(draw, F1, samples, true[F1]), as_held=True),
                f"{ours.mean():.2f}",
                f"{theirs.mean():.2f}",
                judge.widths(f"{name}, width", ours, theirs),
            )


def equal_models(mmlu: Rivals, imagenet: Rivals, judge: Judge) -> None:
    table("Equal models: any is declared worse", "Rows", "Samples", "Accuracy", "Macro F1")
    for title, population, models, samples in (
        ("MMLU-Pro, 2 models", mmlu, 2, 1000),
        ("MMLU-Pro, 8 models", mmlu, 8, 400),
        ("ImageNet, 2 models", imagenet, 2, 200),
    ):
        for rows in SIZES:
            draw = made_equal(at_random(population, rows), models)
            cells = (
                judge.errors(f"{title} that are equal, {rows:,} rows, {metric}", misses(draw, metric, samples))
                for metric in (ACCURACY, F1)
            )
            row(title, f"{rows:,}", str(samples), *cells)


def equal_runs(mmlu: Rivals, judge: Judge) -> None:
    header = "Runs", "Runs vary by", "Samples", "Any is declared worse", "Ignoring runs", "Welch", "`interval` holds"
    table("Equal models with runs", *header)
    for (models, samples), runs, (varying, spread) in product(((2, 400), (8, 100)), (2, 3, 5), SPREADS.items()):
        draw, true = with_runs(mmlu, 5000, [0] * models, runs, spread)
        found = [
            (
                trial.misses(1),
                *textbook_leads(trial.sample).any(axis=1),
                np.mean([place["interval"]["low"] <= true[0] <= place["interval"]["high"] for place in trial.ranking]),
            )
            for trial in trials(draw, ACCURACY, samples)
        ]
        errors, *others = np.transpose(found)
        ours = judge.errors(f"{models} equal models, {runs} runs that vary by {varying}", errors)
        row(f"{models} models", str(runs), varying, str(samples), ours, *(f"{other.mean():.1%}" for other in others))


def other_designs(mmlu: Rivals, questions: pl.DataFrame, imagenet: Rivals, hpc: Rivals) -> None:
    close = mmlu.only(3, 4, 5, 6)  # within 2.2 points of each other, so that their order is easy to get wrong
    subjects = questions["category"].rank("dense").to_numpy() - 1
    weighted = replace(close, weights=questions["length"].to_numpy().astype(float))
    balanced = replace(close, weights=1 / np.bincount(close.truth)[close.truth])
    few, many = (in_clusters(close, subjects, clusters, 50) for clusters in (14, 50))
    table("Design", "Metric", "Samples", "Ranges hold", "An equal model is declared worse")
    for title, population, draw, metric, samples in (
        ("14 clusters of 50 rows", close, few, ACCURACY, 300),
        ("50 clusters of 50 rows", close, many, F1, 300),
        ("1,000 rows, weighted by length", weighted, at_random(weighted, 1000), ACCURACY, 300),
        ("20 rows of each class", balanced, of_each_class(close, 20), F1, 300),
        ("ImageNet, 2 rows of each class", imagenet, of_each_class(imagenet, 2), F1, 100),
        ("1,000 rows", close, at_random(close, 1000), "per_class[9].recall", 300),
        ("hpc-cv, 500 rows", hpc, at_random(hpc, 500), "macro.roc_auc", 200),
        ("hpc-cv, 500 rows", hpc, at_random(hpc, 500), "overall.log_loss", 200),
    ):
        real = misses(draw, metric, samples, true_ranks(population, metric))
        equal = misses(made_equal(draw, population.answers.shape[1]), metric, samples)
        row(title, f"`{metric}`", str(samples), f"{1 - real.mean():.1%}", f"{equal.mean():.1%}")
    equal = made_equal(many, 4)
    unmarked = misses(lambda random: replace(equal(random), cluster=None), F1, 300)
    row("50 clusters of 50 rows, not marked", f"`{F1}`", "300", "", f"{unmarked.mean():.1%}")
    tied = tied_by_silence(imagenet, F1)
    for rows in SIZES:
        errors = misses(at_random(tied, rows), F1, 100)
        row(f"ImageNet, {rows:,} rows, tied by unanswered rows", f"`{F1}`", "100", "", f"{errors.mean():.1%}")


def power(mmlu: Rivals) -> None:
    table("MMLU-Pro's best two, 2.8 points apart", "Found", "By exact McNemar")
    for rows in SIZES:
        found = [
            (trial.ranges[0, 1] == 2, mcnemar_ranges(trial.sample)[0, 1] == 2)
            for trial in trials(at_random(mmlu.only(0, 1), rows), ACCURACY, 500)
        ]
        row(f"{rows:,} rows", *(f"{share:.0%}" for share in np.mean(found, axis=0)))

    table("Two models with runs", "Runs vary by", "Apart by", "Found", "By Welch")
    for runs, (varying, behind) in product((2, 3, 5), zip(SPREADS, (0.03, 0.09), strict=True)):
        draw, _ = with_runs(mmlu, 5000, [0, behind], runs, SPREADS[varying])
        found = [
            (trial.ranges[0, 1] == 2, textbook_leads(trial.sample)[1, 0] > 0) for trial in trials(draw, ACCURACY, 200)
        ]
        row(f"{runs} runs", varying, f"{100 * behind:.0f} points", *(f"{share:.0%}" for share in np.mean(found, 0)))


def populations(folder: Path, questions: pl.DataFrame) -> tuple[Rivals, Rivals, Rivals]:
    """MMLU-Pro, ImageNet, and four noisy copies of hpc-cv's scores."""
    codes = {letter: code for code, letter in enumerate("ABCDEFGHIJ")}
    letters = questions.drop("id", "category", "length").select(pl.all().replace_strict(codes)).to_numpy()
    real = real_populations(folder)
    images, hpc = real["ImageNet"].columns, real["hpc-cv"].columns
    noise = np.random.default_rng(0).normal(size=(len(hpc["y_true"]), 4, 4)) * np.array([[0.5], [0.55], [0.6], [0.7]])
    scores = special.softmax(np.log(hpc["y_score"].clip(1e-9))[:, None] + noise, axis=2)
    return (
        Rivals(letters[:, 0].astype(int), letters[:, 1:], {"missing_prediction": "wrong"}),
        Rivals(images["y_true"], np.column_stack([images["y_pred"], images["y_baseline"]])),
        Rivals(hpc["y_true"], scores, {"score_labels": [0, 1, 2, 3]}),
    )


def main(folder: Path) -> int:
    questions, judge = pl.read_csv(folder / "mmlu-pro-models.csv.gz"), Judge()
    mmlu, imagenet, hpc = populations(folder, questions)
    real_models({"MMLU-Pro, 8 models": (mmlu, 400), "ImageNet, 2 models": (imagenet, 200)}, judge)
    equal_models(mmlu, imagenet, judge)
    equal_runs(mmlu, judge)
    other_designs(mmlu, questions, imagenet, hpc)
    power(mmlu)
    print("\nPast the bound, but within the study's own error:", "; ".join(judge.doubtful) or "none")
    print("Missed:", "; ".join(judge.missed) or "none")
    return 1 if judge.missed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
