"""Spares the garbage collector the modules that a command loads."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # modules are never garbage, so the collector need not walk them, now or at exit
        gc.set_threshold(100_000)  # nor is a batch of decoded rows. Walking each would double the time of label sets
        gc.enable()
