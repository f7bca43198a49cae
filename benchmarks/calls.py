"""How many of our own functions a request of 100 rows calls. Unlike a time, that is the same in every run."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FrameType

import numpy as np

import classmetrics
from classmetrics.api.work.jobs import Job, run
from classmetrics.formats.kinds import JSON, Encoding
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import SINGLE_LABELS

WITH_INTERVALS = {"confidence_level": 0.95, "gates": ["macro.f1 >= 0.7"]}
REQUESTS = {
    "labels alone": {},
    "with declared classes": {"labels": [0, 1, 2, 3, 4]},
    "with intervals and a gate": WITH_INTERVALS,
}
# A test holds them to these. Raise one only for work that every such request needs.
MOST_CALLS = {"labels alone": 190, "with declared classes": 370, "with intervals and a gate": 1000}


def calls_of(task: Callable[[], object]) -> int:
    package, calls = str(Path(classmetrics.__file__).parent), 0

    def count(frame: FrameType, event: str, _: object) -> None:
        nonlocal calls
        calls += event == "call" and frame.f_code.co_filename.startswith(package)

    task()  # the first run fills caches
    sys.setprofile(count)
    try:
        task()
    finally:
        sys.setprofile(None)
    return calls


def calls_of_small_requests() -> dict[str, int]:
    truth = np.arange(100) % 5
    columns = {"y_true": truth.tolist(), "y_pred": np.where(np.arange(100) % 6, truth, (truth + 1) % 5).tolist()}
    job = Job(Encoding(JSON), Options(), SINGLE_LABELS, "json")
    return {
        name: calls_of(partial(run, job, json.dumps(columns | options).encode(), Limits()))
        for name, options in REQUESTS.items()
    }
