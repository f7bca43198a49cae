"""How often the intervals hold the true value, on real predictions.

python -m benchmarks.coverage FOLDER
"""

import re
import sys
from collections import defaultdict
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.populations import difficulty, real_populations
from benchmarks.references import bootstrap, delong
from benchmarks.sampling import LOSSES, Coverage, Population, coverage_of
from benchmarks.tools import row, table

SAMPLES = 2000
ROWS, CLUSTERS = (50, 200, 1000, 5000), (20, 200)
_populations = cache(real_populations)


def _study(folder: Path, name: str, size: int, unit: str) -> dict[str, Coverage]:
    random, population = np.random.default_rng(size), _populations(folder)[name]
    if unit != "rows":
        population = population.clustered(difficulty(population), random, by_class=unit == "prompts")
    found = coverage_of(population, size, SAMPLES // 4 if name == "ImageNet" else SAMPLES, random)
    return {path: own for path, own in found.items() if not path.endswith("prevalence")}  # inspection.py has that


def beside_the_textbook(population: Population, column: int, rows: int, samples: int) -> list[float]:
    """For one class: the coverage of AUC by us, DeLong and the bootstrap; then of AP and F1 by us and the bootstrap."""
    truth, scores = population.columns["y_true"], population.columns["y_score"]
    truth = truth[:, column] if truth.ndim > 1 else truth == column
    one = Population({"y_true": truth, "y_score": scores[:, column] if scores.ndim > 1 else scores}, {"labels": [True]})
    (true,), random, held = one.report(one.columns)["per_class"], np.random.default_rng(rows), []
    while len(held) < samples:
        drawn = one.draw(rows, random)
        if 2 <= drawn["y_true"].sum() <= rows - 2:  # DeLong's variance needs two of each
            ours = one.report(drawn, confidence_level=0.95)["per_class"][0]["intervals"]
            found = []
            for name, resampled in bootstrap(*drawn.values(), random).items():
                intervals = [ours[name].values(), *([delong(*drawn.values())] if name == "roc_auc" else []), resampled]
                found += [low - 1e-12 <= true[name] <= high + 1e-12 for low, high in intervals]
            held.append(found)
    return np.mean(held, axis=0).tolist()


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def main(folder: Path) -> None:
    sizes = [(size, "rows") for size in ROWS] + [(size, unit) for unit in ("prompts", "patients") for size in CLUSTERS]
    settings = [(name, *size) for name in _populations(folder) if name != "ImageNet" for size in sizes]
    settings += [("ImageNet", size, "rows") for size in ROWS]
    with get_context("spawn").Pool() as pool:
        results = dict(zip(settings, pool.starmap(_study, [(folder, *own) for own in settings], 1), strict=True))
    shares = {own: {path: found.share for path, found in result.items()} for own, result in results.items()}

    table("Lowest / median", *(f"{size:,} {unit}" for size, unit in sizes))
    for name in _populations(folder):
        found = (list(shares.get((name, *size), {}).values()) for size in sizes)
        row(name, *(f"{_percent(min(own))} / {_percent(np.median(own))}" if own else "" for own in found))

    by_metric = defaultdict[str, list[tuple[bool, Coverage]]](list)
    for (_, size, _), result in results.items():
        for path, found in result.items():
            by_metric[re.sub(r".*\.", "", path)].append((size == ROWS[-1], found))
    table("Metric", "Lowest", "Most false passes", "Median at 5,000 rows", "Too high", "Too low")
    for metric, every in by_metric.items():
        large = [found for is_large, found in every if is_large]
        sides = (np.median([getattr(own, side) / own.given for own in large]) for side in ("too_high", "too_low"))
        lowest, median = min(found.share for _, found in every), np.median([own.share for own in large])
        flattering = max((own.too_low if metric in LOSSES else own.too_high) / own.given for _, own in every)
        row(f"`{metric}`", *map(_percent, (lowest, flattering, median, *sides)))
    worst = sorted((share, own, path) for own, found in shares.items() for path, share in found.items())
    print(
        f"\n{len(worst):,} intervals. The lowest:",
        *(f"{_percent(share)} {own} {path}" for share, own, path in worst[:8]),
        sep="\n",
    )
    lacking = {
        (own[0], path)
        for own, result in results.items()
        if own[1] >= 1000
        for path, found in result.items()
        if found.given < SAMPLES // 8
    }
    print("Seldom given, from 1,000 rows:", sorted(lacking) or "none")

    table("Class", "Rows", "AUC", "DeLong", "Bootstrap", "AP", "Bootstrap", "F1", "Bootstrap")
    for title, name, column in (
        ("census, employed", "census", 1),
        ("hpc-cv, L", "hpc-cv", 3),
        ("ECG, 1dAVb", "ECG", 0),
    ):
        for rows in ROWS:
            row(title, f"{rows:,}", *map(_percent, beside_the_textbook(_populations(folder)[name], column, rows, 500)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
