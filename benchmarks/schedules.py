"""How often a month of hourly runs raises a critical alert, on the schedules that the manual gives.

python -m benchmarks.schedules
"""

from multiprocessing import get_context

import numpy as np

from benchmarks.sampling import Population
from benchmarks.tools import row, table
from classmetrics.outputs import render

GATE, MONTH = 0.9, 31
_START, _HOUR = np.datetime64("2025-01-01T00", "s"), np.timedelta64(1, "h")
_OPTIONS = {"confidence_level": 0.95, "gates": [f"overall.accuracy >= {GATE}"], "looks": 24 * MONTH}
_FAILED = b'scope="all",verdict="fail"} 1.0'


def hours_to_alert(schedule: str, accuracy: float, rows_an_hour: int, seed: int) -> int | None:
    """The hour of a month's first run that pushes a failed gate. The log starts with the month.

    `rolling` judges the last 24 hours. `daily` has four weeks of windows up to midnight, and `open` has today's too.
    """
    right = np.random.default_rng(seed).binomial(rows_an_hour, accuracy, 24 * MONTH)
    worst = -1.6
    for now in range(24, 24 * MONTH + 1, 24 if schedule == "daily" else 1):  # its other runs see the same rows
        newest = now - 24 if schedule == "rolling" else (now - 1) // 24 * 24
        rows = (now - newest) * rows_an_hour
        # To save time, a run is made only if its interval could miss the gate, and it is the day's worst so far.
        worst = -1.6 if now % 24 == 1 or schedule == "daily" else worst
        if (errors := (right[newest:now].sum() - GATE * rows) / np.sqrt(GATE * (1 - GATE) * rows)) > worst:
            continue
        worst = errors
        since = newest if schedule == "rolling" else newest - 27 * 24
        hours = np.arange(max(since, 0), now)
        columns = {
            "y_true": np.ones(2 * len(hours), int),
            "y_pred": np.repeat([1, 0], len(hours)),
            "count": np.append(right[hours], rows_an_hour - right[hours]),
            "timestamp": np.tile(_START + hours * _HOUR, 2),
        }
        period = {"since": str(_START + since * _HOUR)} | ({} if schedule == "rolling" else {"window": "1d"})
        if _FAILED in render(Population({}, _OPTIONS).report(columns, **period), "prometheus"):
            return now
    return None


def main() -> None:
    table("Schedule", "Rows an hour", "Accuracy 0.9", "0.905", "0.88", "0.85", "Hours to the alert at 0.85")
    titles = {"rolling": "`--since 1d`", "daily": "the CronJob's", "open": "the same without `--until`"}
    with get_context("spawn").Pool() as pool:
        for schedule, title in titles.items():
            for rows in (10, 100):
                cells = []
                for accuracy in (GATE, 0.905, 0.88, 0.85):
                    hours = pool.starmap(
                        hours_to_alert,
                        [(schedule, accuracy, rows, seed) for seed in range(300 if accuracy >= GATE else 50)],
                    )
                    cells.append(f"{np.mean([own is not None for own in hours]):.1%}")
                row(title, str(rows), *cells, f"{np.median([own or np.inf for own in hours]):.0f}")


if __name__ == "__main__":
    main()
