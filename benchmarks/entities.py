"""How often the intervals of spans hold the true value, and how wide they are, on real submissions to WNUT 17.

python -m benchmarks.entities FOLDER. It fails if one covers under 91% from 200 sentences, or in a design of documents.
"""

import sys
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.sampling import Population, coverage_of
from benchmarks.tools import row, table

SAMPLES, LEAST, JUDGED_FROM = 2000, 0.91, 200
SYSTEMS = ("uh_ritual", "spinningbytes")
DESIGNS = (
    *(("sentences", size) for size in (50, 200, 1000, 5000)),
    ("weighted sentences", 200),
    *(("documents", size) for size in (20, 100)),
)


def sentences(path: Path) -> list[list[str]]:
    runs = groupby(map(str.split, path.read_text().splitlines()), bool)
    return [[fields[-1] for fields in lines] for is_sentence, lines in runs if is_sentence]


def as_cells(rows: list[list[str]]) -> np.ndarray:
    return np.fromiter(rows, object, len(rows))


def population(truth: list[list[str]], model: list[list[str]], baseline: list[list[str]], design: str) -> Population:
    """A document is ten sentences, five of them one and the same, as when a name recurs and is missed each time."""
    columns = {"y_true": truth, "y_pred": model, "y_baseline": baseline}
    labels = sorted({tag[2:] for tags in truth for tag in tags} - {""})
    random, others = np.random.default_rng(0), {}
    if design == "documents":
        parts = random.integers(len(truth), size=(5000, 6))[:, [0, 0, 0, 0, 0, 1, 2, 3, 4, 5]]
        columns = {
            name: [[tag for part in document for tag in (*column[part], "O")] for document in parts]
            for name, column in columns.items()
        }
    elif design == "weighted sentences":
        others["sample_weight"] = random.lognormal(size=len(truth))
    cells = {name: as_cells(column) for name, column in columns.items()}
    return Population(cells | others, {"spans": True, "labels": labels, "beta": 2})


def beside_the_textbook(drawn_from: Population, size: int, samples: int) -> list[float]:
    """Of micro F1 and of the last class's F1: our coverage, the bootstrap's of rows, and our width over its width."""
    labels, random = drawn_from.options["labels"], np.random.default_rng(size)
    columns = {name: drawn_from.columns[name] for name in ("y_true", "y_pred")}
    rows = len(columns["y_true"])
    counts = np.zeros((rows, 2, 3))  # of each row, for all classes and the last: tp, support and predicted
    by_row = drawn_from.report(columns, group_values={"row": np.arange(rows)}, labels=None)["groups"]
    for place, group in enumerate(by_row):
        for one in group["per_class"]:
            counts[place, : 1 + (one["label"] == labels[-1])] += one["tp"], one["support"], one["predicted"]

    def f1(sums: np.ndarray) -> np.ndarray:
        return 2 * sums[..., 0] / np.maximum(sums[..., 1] + sums[..., 2], 1)

    true, found = f1(counts.sum(axis=0)), []
    for _ in range(samples):
        drawn = random.integers(rows, size=size)
        report = drawn_from.report({name: column[drawn] for name, column in columns.items()}, confidence_level=0.95)
        ours = [part["intervals"]["f1"] or {"low": 0, "high": 1} for part in (report["micro"], report["per_class"][-1])]
        resampled = np.tensordot(random.multinomial(size, np.full(size, 1 / size), 1000), counts[drawn], 1)
        limits = np.array(
            [[[one[side] for one in ours] for side in ("low", "high")], np.quantile(f1(resampled), [0.025, 0.975], 0)]
        )
        found.append([*((limits[:, 0] <= true) & (true <= limits[:, 1])), *(limits[:, 1] - limits[:, 0])])
    held, held_by_them, width, their_width = np.mean(found, axis=0)
    return np.array([held, held_by_them, width / their_width]).T.ravel().tolist()


def _real(folder: Path, system: str, design: str) -> Population:
    names = ("truth", system, *(other for other in SYSTEMS if other != system))
    return population(*(sentences(folder / "wnut17" / f"{name}.conll") for name in names), design)


def _study(folder: Path, system: str, design: str, size: int) -> dict[str, float]:
    found = coverage_of(_real(folder, system, design), size, SAMPLES, np.random.default_rng(size))
    return {path: one.share for path, one in found.items()}


def _price(folder: Path, design: str, size: int) -> list[float]:
    return beside_the_textbook(_real(folder, SYSTEMS[0], design), size, SAMPLES // 2)


def main(folder: Path) -> None:
    settings = [(system, *design) for design in DESIGNS for system in SYSTEMS]
    priced = [design for design in DESIGNS if "weighted" not in design[0]]
    with get_context("spawn").Pool() as pool:
        shares = dict(zip(settings, pool.starmap(_study, [(folder, *one) for one in settings], 1), strict=True))
        prices = pool.starmap(_price, [(folder, *design) for design in priced], 1)
    table("Both systems", "Lowest", "Median", "Micro F1", "Macro F1", "Change in micro F1")
    missed = []
    for design, size in DESIGNS:
        both = [shares[system, design, size] for system in SYSTEMS]
        every = [(share, path) for found in both for path, share in found.items()]
        named = (min(found[path] for found in both) for path in ("micro.f1", "macro.f1", "delta.micro.f1"))
        row(
            f"{size:,} {design}",
            *(f"{100 * one:.1f}" for one in (min(every)[0], np.median([one[0] for one in every]), *named)),
        )
        if size >= JUDGED_FROM or design == "documents":
            missed += [f"{size:,} {design}: {path} {share:.1%}" for share, path in every if share < LEAST]
    table("UH-RiTUAL", "Micro F1", "Bootstrap", "Width", "F1 of `product`", "Bootstrap", "Width")
    for (design, size), price in zip(priced, prices, strict=True):
        row(
            f"{size:,} {design}",
            *(f"{one:.2f}x" if place % 3 == 2 else f"{100 * one:.1f}" for place, one in enumerate(price)),
        )
    if missed:
        sys.exit("\n- ".join(["\nMissed:", *missed]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
