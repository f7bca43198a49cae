"""Readies a process for its first job."""

import gc
import threading
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.csv

from classmetrics.api.work.jobs import Job, run
from classmetrics.api.work.memory import reuse_freed_blocks
from classmetrics.formats.kinds import CSV, Encoding
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import SINGLE_LABELS

_ROWS = b"y_true,y_pred\n" + b"0,1\n" * 2000


def start_threads(most: int) -> None:
    """Arrow would start one for each core of the host, and in the middle of a job, when there may be no room left."""
    pa.set_cpu_count(min(pa.cpu_count(), most))
    threading.stack_size(MIB)  # the join's threads come and go, and their stacks count against the cap
    pa.set_io_thread_count(1)  # a body is already in memory
    pa.csv.read_csv(pa.BufferReader(_ROWS), pa.csv.ReadOptions(block_size=64))


def warm_up(formats: Iterable[Format]) -> None:
    """The first job in each format pays for lazy imports."""
    for format in formats:
        run(Job(Encoding(CSV), Options(), SINGLE_LABELS, format), _ROWS, Limits())
    reuse_freed_blocks()
    gc.freeze()  # what is loaded by now stays, and need not be scanned again
