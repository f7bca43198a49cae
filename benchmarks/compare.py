"""`compare` beside an `evaluate` of each model and beside a paired bootstrap. Answers are checked first.

python -m benchmarks.compare [WORD...], where the words pick lines by their names. It fails if a ratio is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import polars as pl
from scipy import special
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.tools import Connection, medians, ms, row, table
from classmetrics import compare, evaluate
from tests.serving import serving

MOST_OF_EVALUATE, LEAST_OF_BOOTSTRAP = 2, 50
RESAMPLES, TIMED_RESAMPLES = 1000, 20
WAYS = ("Python", "HTTP", "Command line")
NOTES = f"""
`evaluate` has intervals, and goes the same way in. On the command line one call is timed, and scaled to all models.
Both bootstraps get their rows read and coded, and are scaled to {RESAMPLES:,} resamples:
the one in scikit-learn from one, and the one that is tuned in NumPy from {TIMED_RESAMPLES}.
Required of 100,000 rows, by each way: at most {MOST_OF_EVALUATE} times as long as `evaluate`, and at least \
{LEAST_OF_BOOTSTRAP} times as fast as scikit-learn's bootstrap.
In Python, with a few classes as integers, also as the tuned one."""

Scorer = Callable[[np.ndarray], np.ndarray]  # from how often each row was drawn to each model's value


class Case(NamedTuple):
    name: str
    classes: int
    text: bool = False
    scores: bool = False
    models: int = 20
    rows: int = 100_000
    is_required: bool = True


CASES = (
    Case("10 classes, integers", 10),
    Case("10 classes, text", 10, text=True),
    Case("2 classes", 2),
    Case("1,000 classes", 1000),
    Case("2 classes, scores, AUC", 2, scores=True),
    Case("Small: 3 models, 200 rows", 10, models=3, rows=200, is_required=False),
)


def answers_of(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The truth, and [models, rows]. Each model is a little better than the last, and all find the same rows hard."""
    random, shape = np.random.default_rng(0), (case.models, case.rows)
    truth = random.permutation(np.arange(case.rows) % case.classes)
    ease = np.linspace(1, 1.3, case.models)[:, None] + random.normal(size=case.rows) + random.normal(size=shape)
    if case.scores:
        return truth, special.expit(ease * (2 * truth - 1))
    return truth, np.where(ease > 0, truth, (truth + random.integers(1, case.classes, shape)) % case.classes)


def macro_f1(truth: np.ndarray, answers: np.ndarray) -> Scorer:
    """One pass over the rows for each model counts each class's hits and false alarms."""
    classes, cells = truth.max() + 1, 2 * answers + (answers == truth)

    def values(drawn: np.ndarray) -> np.ndarray:
        counts = np.array([np.bincount(own, drawn, 2 * classes) for own in cells])
        alarms, hits = counts[:, ::2], counts[:, 1::2]
        return (2 * hits / np.maximum(np.bincount(truth, drawn, classes) + alarms + hits, 1)).mean(axis=1)

    return values


def roc_auc(truth: np.ndarray, answers: np.ndarray) -> Scorer:
    """The scores are sorted once, and not for each resample. They have no ties."""
    orders = [(order[truth[order] == 0], order[truth[order] == 1]) for order in answers.argsort(axis=1)]
    places = [own[no].searchsorted(own[yes]) for own, (no, yes) in zip(answers, orders, strict=True)]

    def values(drawn: np.ndarray) -> np.ndarray:
        pairs = [
            np.append(0, drawn.take(no).cumsum()).take(below) @ drawn.take(yes)
            for (no, yes), below in zip(orders, places, strict=True)
        ]
        return np.array(pairs) / np.bincount(truth, drawn).prod()

    return values


def bootstrap(scorer: Scorer, rows: int) -> np.ndarray:
    """Limits of every pair's difference. All models share each resample."""
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(rows, size=rows), minlength=rows) for _ in range(TIMED_RESAMPLES))
    values = np.array([scorer(drawn.astype(float)) for drawn in draws])
    return np.quantile(values[:, :, None] - values[:, None], [0.025, 0.975], axis=0)


def one_usual_resample(truth: np.ndarray, answers: np.ndarray, has_scores: bool) -> list[float]:
    rows = np.random.default_rng(0).integers(len(truth), size=len(truth))
    metric, drawn = roc_auc_score if has_scores else f1_score, truth[rows]
    return [metric(drawn, model[rows], average="macro") for model in answers]


def measure(case: Case, folder: Path, connection: Connection) -> dict[str, float]:
    """Milliseconds for `compare` by each way, for `evaluate` of all models by each way, and for the bootstrap."""
    truth, answers = answers_of(case)
    role, metric, scorer = ("y_score", "macro.roc_auc", roc_auc) if case.scores else ("y_pred", "macro.f1", macro_f1)
    values_of = scorer(truth, answers)
    y_true, *columns = (
        "class_" + pl.Series(column).cast(pl.String) if case.text else column for column in (truth, *answers)
    )
    models = {f"model_{number}": {role: column} for number, column in enumerate(columns)}
    files = [folder / f"{name}.csv" for name in models]
    for file, model in zip(files, models.values(), strict=True):
        pl.DataFrame({"y_true": y_true, **model}).write_csv(file)
    bodies = {file.name: file.read_bytes() for file in files}
    upload = httpx.Request("POST", "/", files=[("predictions", part) for part in bodies.items()])
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # else each run would compile the package

    def run(*arguments: str | Path) -> bytes:
        return subprocess.check_output(
            [sys.executable, "-m", "classmetrics", *arguments, "--format=json"], env=environment
        )

    ours = {
        "Python": partial(compare, y_true, models, metric=metric),
        "HTTP": partial(connection.post, f"/v1/compare?metric={metric}", upload.read(), upload.headers["content-type"]),
        "Command line": partial(run, "compare", *files, f"--metric={metric}"),
    }
    for way, task in ours.items():
        ranking = (task().to_dict() if way == "Python" else json.loads(task()))["ranking"]
        values = {place["name"]: place["value"] for place in ranking}
        np.testing.assert_allclose([values[name] for name in models], values_of(np.ones(case.rows)), rtol=1e-9)
    post = partial(connection.post, "/v1/evaluate?confidence_level=0.95", media_type="text/csv")
    theirs = {
        "evaluate, Python": lambda: [evaluate(y_true, **model, confidence_level=0.95) for model in models.values()],
        "evaluate, HTTP": lambda: list(map(post, bodies.values())),
        "evaluate, Command line": partial(run, "evaluate", files[0], "--confidence-level=0.95"),
        "bootstrap": partial(bootstrap, values_of, case.rows),
        "scikit-learn": partial(one_usual_resample, truth, answers, case.scores),
    }
    took = medians(ours | theirs)
    took["evaluate, Command line"] *= case.models
    took["bootstrap"] *= RESAMPLES / TIMED_RESAMPLES
    took["scikit-learn"] *= RESAMPLES
    return took


def main(words: list[str]) -> int:
    missed = []
    with tempfile.TemporaryDirectory() as folder, serving() as service:
        bootstraps = "Times as fast as scikit-learn's bootstrap", "As the tuned one"
        table("20 models, 100,000 rows", "Way", "`compare`", "Times as long as `evaluate`", *bootstraps)
        for case in CASES:
            if words and not any(word in case.name for word in words):
                continue
            took = measure(case, Path(folder), Connection(service.port))
            for way in WAYS:
                own = took[way]
                slower, usual, tuned = (
                    own / took[f"evaluate, {way}"],
                    took["scikit-learn"] / own,
                    took["bootstrap"] / own,
                )
                row(case.name, way, ms(own), f"{slower:.2f}x", f"{usual:,.0f}x", f"{tuned:.1f}x")
                is_like_tuned = way == "Python" and case.classes <= 10 and not (case.text or case.scores)
                if case.is_required and slower > MOST_OF_EVALUATE:
                    missed.append(f"{case.name}, {way}, against evaluate")
                if case.is_required and (tuned if is_like_tuned else usual) < LEAST_OF_BOOTSTRAP:
                    missed.append(f"{case.name}, {way}, against the bootstrap")
    print(NOTES, f"Missed: {'; '.join(missed) or 'none'}", sep="\n\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
