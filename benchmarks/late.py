"""How often estimates and the drift finding are right, on real logs whose truth is then hidden.

python -m benchmarks.late FOLDER
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.sampling import Population, counts, estimates
from benchmarks.tools import row, table
from classmetrics.schemas.formats import Document

RUN = 5000
LEVEL = {"confidence_level": 0.95}
FIRST_DAY = np.datetime64("2025-01-01")


def real_logs(folder: Path, housing_window: str = "M") -> dict[str, Population]:
    """Each window becomes a day: a month or a day of the housing log, and a run of the census."""
    housing = pl.read_csv(folder / "housing-predictions.csv").join(
        pl.read_csv(folder / "housing-truth.csv"), "id", maintain_order="left"
    )
    census = pl.read_parquet(folder / "census-employment.parquet")
    census = census.head(len(census) // RUN * RUN)
    times = housing["timestamp"].to_numpy().astype("datetime64[s]").astype(f"datetime64[{housing_window}]")
    windows = (times - times.min()).astype(int)
    return {
        "housing": log_of(*(housing[name].to_numpy() for name in ("clf_target", "y_pred", "y_pred_proba")), windows),
        "census": log_of(
            *(census[name].to_numpy() for name in ("employed", "prediction", "predicted_probability")),
            np.arange(len(census)) // RUN,
        ),
    }


def log_of(truth: np.ndarray, prediction: np.ndarray, score: np.ndarray, day: np.ndarray) -> Population:
    columns = {"y_true": truth, "y_pred": prediction, "y_score": score, "timestamp": FIRST_DAY + day}
    return Population(columns, {"window": "1d"})


def hidden(columns: dict[str, np.ndarray], has_truth: np.ndarray) -> dict[str, np.ndarray]:
    return columns | {"y_true": np.where(has_truth, columns["y_true"], np.nan)}


def held(estimated: Document, actual: Document) -> dict[str, bool]:
    """Whether each interval holds what all rows of the window gave."""
    true = {path: value for path, value, _ in estimates(actual)} | counts(actual)
    undefined = {f"per_class[{own['label']}].{name}" for own in actual["per_class"] for name in own["undefined"]}
    return {
        path: own["low"] - 1e-9 <= true[path] <= own["high"] + 1e-9
        for path, _, own in estimates(estimated)
        if own and true.get(path) is not None and path not in undefined
    }


def reviewed(log: Population, rounds: int, cut_off: float = 1) -> tuple[dict[str, float], float]:
    """Rows that are flagged or score above the cut-off have truth, and 5% of the rest.

    Gives each metric's coverage, and that of `drop`.
    """
    random, found, plain = np.random.default_rng(0), defaultdict[str, list[bool]](list), []
    actual = log.report(log.columns, **LEVEL)["groups"]
    is_queued = (log.columns["y_pred"] == 1) | (log.columns["y_score"] > cut_off)
    for _ in range(rounds):
        has_truth = is_queued | (random.random(len(is_queued)) < 0.05)
        report = log.report(hidden(log.columns, has_truth), missing_truth="estimate", **LEVEL)
        for ours, true in zip(report["groups"], actual, strict=True):
            plain += held(ours, true).values()
            if ours["estimated"] and ours["estimated"]["basis"] == "sample":
                for path, is_held in held(ours["estimated"], true).items():
                    found[path].append(is_held)
    return {path: np.mean(own) for path, own in found.items()}, np.mean(plain)


def called_uneven(log: Population, rows: int, samples: int) -> float:
    """How often truth that a random 30% of the rows have is said to be missing unevenly."""
    random, fired = np.random.default_rng(0), 0
    for _ in range(samples):
        drawn = random.integers(len(log.columns["y_pred"]), size=rows)
        columns = hidden({name: own[drawn] for name, own in log.columns.items()}, random.random(rows) < 0.3)
        fired += _has(log.report(columns, missing_truth="drop"), "truth_missing_unevenly")
    return fired / samples


def called_weak(log: Population, groups: int, rows: int, samples: int) -> list[float]:
    """How often alike groups get each finding of weakness, if flagged rows and 5% of the rest have truth."""
    random, reports = np.random.default_rng(0), []
    for _ in range(samples):
        drawn = random.integers(len(log.columns["y_pred"]), size=groups * rows)
        columns = {name: log.columns[name][drawn] for name in ("y_true", "y_pred")}
        columns = hidden(columns, (columns["y_pred"] == 1) | (random.random(len(drawn)) < 0.05))
        group = {"group": np.arange(len(drawn)) % groups}
        reports.append(Population({}, {}).report(columns, group_values=group, missing_truth="estimate"))
    return [np.mean([_has(own, code) for own in reports]) for code in ("weak_group", "weak_class_in_group")]


def _has(report: Document, code: str) -> bool:
    return any(finding["code"] == code for finding in report["findings"])


def forecasts(log: Population, delay: int) -> tuple[dict[str, list[bool]], np.ndarray]:
    """Each window in turn is the newest. Gives the intervals' hits, and [windows, ours or last known, metrics]."""
    actual, day = log.report(log.columns, **LEVEL)["groups"], (log.columns["timestamp"] - FIRST_DAY).astype(int)
    found, errors = defaultdict[str, list[bool]](list), []
    for newest in range(4 * delay, len(actual)):  # from the first that has a track record
        columns = {name: own[day <= newest] for name, own in hidden(log.columns, day <= newest - delay).items()}
        ours = log.report(columns, missing_truth="estimate", **LEVEL)["groups"][-1]["estimated"]
        for path, is_held in held(ours, actual[newest]).items():
            found[path].append(is_held)
        true, *guesses = (
            np.array([own["overall"]["accuracy"], own["macro"]["f1"]])
            for own in (actual[newest], ours, actual[newest - delay])
        )
        errors.append(abs(guesses - true))
    return found, np.array(errors)


def after_truth_ends(log: Population, days: list[int], later: int) -> dict[str, list[bool]]:
    """The truth ends at each of the days in turn, and so many later windows are forecast. Gives the intervals' hits."""
    actual, found = log.report(log.columns, **LEVEL)["groups"], defaultdict[str, list[bool]](list)
    for day in days:
        columns = hidden(log.columns, log.columns["timestamp"] < FIRST_DAY + day)
        ours = log.report(columns, missing_truth="estimate", **LEVEL)["groups"]
        for forecast, true in list(zip(ours, actual, strict=True))[day : day + later]:
            for path, is_held in held(forecast["estimated"], true).items() if forecast["estimated"] else ():
                found[path].append(is_held)
    return found


def label_shift(log: Population, share: float, rows: int, samples: int) -> tuple[dict[str, float], np.ndarray]:
    """Positives are 5% for 15 days, and then this share on a day without truth. Within a class, nothing changes.

    Gives each metric's coverage. Then, for accuracy and macro F1, the mean width and the false passes.
    """
    random, found, limits = np.random.default_rng(0), defaultdict[str, list[bool]](list), []
    positives, negatives = ((log.columns["y_true"] == label).nonzero()[0] for label in (1, 0))
    day, shown = np.repeat(np.arange(16), rows), (("overall", "accuracy"), ("macro", "f1"))
    for _ in range(samples):
        is_positive = random.random(len(day)) < np.where(day < 15, 0.05, share)
        drawn = np.where(is_positive, random.choice(positives, len(day)), random.choice(negatives, len(day)))
        columns = {name: own[drawn] for name, own in log.columns.items()} | {"timestamp": FIRST_DAY + day}
        true = log.report({name: own[day == 15] for name, own in columns.items()}, **LEVEL)
        gates = [f"estimated.{scope}.{name} >= {true[scope][name] + 1e-9:.12f}" for scope, name in shown]
        newest = log.report(hidden(columns, day < 15), missing_truth="estimate", gates=gates, **LEVEL)["groups"][-1]
        for path, is_held in held(newest["estimated"], true).items():
            found[path].append(is_held)
        limits += [
            [own["interval"]["high"] - own["interval"]["low"], own["verdict"] == "pass"] for own in newest["gates"]
        ]
    return {path: np.mean(own) for path, own in found.items()}, np.reshape(limits, (samples, 2, 2)).mean(axis=0)


def drift_fires(
    scores: np.ndarray, reference: int, later: int, rows: int, samples: int, wobble: float = 0, shift: float = 0
) -> float:
    """Days draw from the same scores. `wobble` moves each day's log-odds at random, and `shift` the last day's."""
    random, days, fired = np.random.default_rng(0), reference + later, 0
    odds = np.quantile(np.log(scores.clip(1e-6) / (1 - scores).clip(1e-6)), (np.arange(100) + 0.5) / 100)
    for _ in range(samples):
        offsets = random.normal(0, wobble, days) + shift * (np.arange(days) == days - 1)
        columns = {
            "y_score": 1 / (1 + np.exp(-(odds + offsets[:, None]).ravel())),
            "count": random.multinomial(rows, np.full(len(odds), 1 / len(odds)), days).ravel(),
            "timestamp": FIRST_DAY + np.repeat(np.arange(days), len(odds)),
        }
        report = Population({}, {"window": "1d"}).report(columns, reference_until=str(FIRST_DAY + reference))
        fired += _has(report, "drift")
    return fired / samples


def main(folder: Path) -> None:
    logs = real_logs(folder)
    table("Log", "Reviewed, with 5% of the rest", "Lowest", "Median", "Without the estimate")
    for name, log in logs.items():
        for queue, cut_off in (("flagged rows", 1), ("scores above 0.23", 0.23)):
            shares, plain = reviewed(log, 50 if name == "housing" else 15, cut_off)
            figures = min(shares.values()), np.median(list(shares.values())), plain
            row(name, queue, *(f"{own:.1%}" for own in figures))

    table("Called uneven by chance", "1,000 rows", "20,000 rows")
    for name, log in logs.items():
        row(name, *(f"{called_uneven(log, rows, 300):.1%}" for rows in (1000, 20_000)))

    table("Alike groups under a queue", "Each of", "`weak_group`", "`weak_class_in_group`")
    for name, log in logs.items():
        for groups, rows in ((2, 500), (10, 2000), (100, 200)):
            row(f"{name}, {groups}", f"{rows:,} rows", *(f"{own:.1%}" for own in called_weak(log, groups, rows, 300)))

    errors = ("Error of accuracy", "As last known", "Error of macro F1", "As last known")
    table("Forecast", "Delay", "Windows", "All intervals", "Accuracy's", "Lowest", *errors)
    for name, log in logs.items():
        for delay in (1, 3):
            found, error = forecasts(log, delay)
            every = [own for hits in found.values() for own in hits]
            shares = np.mean(every), np.mean(found["overall.accuracy"]), min(map(np.mean, found.values()))
            means = error.mean(axis=0).T.ravel()
            row(name, str(delay), str(len(error)), *(f"{own:.1%}" for own in shares), *(f"{own:.4f}" for own in means))

    table("Housing by day, truth ends", "Forecasts with an interval", "All intervals", "Accuracy's", "Lowest")
    daily = real_logs(folder, "D")["housing"]
    first_days = (np.arange("2021-04", "2022-04", dtype="datetime64[M]") - np.datetime64("2020-10-01")).astype(int)
    for title, days in (("2022-02-01", first_days[-2:-1]), ("at each of 12 months", first_days)):
        found = after_truth_ends(daily, days.tolist(), 98)
        accuracy, every = found["overall.accuracy"], [own for hits in found.values() for own in hits]
        shares = np.mean(every), np.mean(accuracy), min(map(np.mean, found.values()))
        row(title, f"{len(accuracy):,}", *(f"{own:.1%}" for own in shares))

    widths = ("Width of accuracy", "False passes", "Width of macro F1", "False passes")
    table("Positives go from 5% to", "Rows a day", "Lowest", "Median", *widths)
    for name, rows, samples in (("housing", 2000, 200), ("census", 2000, 200), ("census", 20_000, 100)):
        for share in (0.05, 0.02, 0.12):
            shares, limits = label_shift(logs[name], share, rows, samples)
            covered = (f"{own:.1%}" for own in (min(shares.values()), np.median(list(shares.values()))))
            row(
                f"{name}, {share:.0%}",
                f"{rows:,}",
                *covered,
                *(text for width, high in limits for text in (f"{width:.3f}", f"{high:.1%}")),
            )

    scores = logs["census"].columns["y_score"]
    table("Reference days", "Later days", "Rows a day", "Steady", "Days vary", "Last day shifts")
    for reference, later, rows in ((3, 1, 1000), (7, 7, 50), (21, 7, 1000), (21, 7, 10**7), (14, 100, 10_000)):
        changes = ({}, {"wobble": 0.1}, {"shift": 1})
        shares = (drift_fires(scores, reference, later, rows, 200, **own) for own in changes)
        row(str(reference), str(later), f"{rows:,}", *(f"{own:.1%}" for own in shares))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
