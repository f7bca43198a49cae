"""A process's memory: how much it holds, a cap on it, and when the allocator gives it back."""

import ctypes
import math
import resource
import sys
from contextlib import suppress

import numpy as np
import psutil

from classmetrics.schemas.limits import MIB

_LARGEST_REUSED_BLOCK = 31 * MIB
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def held_by(process: psutil.Process) -> int:
    """Resident bytes, without the libraries' pages, which all our processes share."""
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))  # only Linux tells


def cap_at(size: int) -> None:
    """Has the kernel refuse this process more. An array can fill faster than a watcher could stop it."""
    if sys.platform == "linux":
        process = psutil.Process()
        # The kernel counts what is reserved, and libraries reserve stacks and buffers that they hardly touch.
        untouched = max(process.memory_info().data - held_by(process), 0)
        cap, most = resource.getrlimit(resource.RLIMIT_DATA)
        if cap == resource.RLIM_INFINITY or size + untouched < cap:
            resource.setrlimit(resource.RLIMIT_DATA, (size + untouched, most))


def room_under_cap(process: psutil.Process) -> float:
    if sys.platform == "linux":
        with suppress(psutil.Error):
            cap, _ = process.rlimit(resource.RLIMIT_DATA)
            if cap != resource.RLIM_INFINITY:
                return int(cap - process.memory_info().data)
    return math.inf


def reuse_freed_blocks() -> None:
    """Once glibc has freed a block this large, it reuses memory for smaller ones instead of mapping new pages for each.

    Page faults would otherwise take half the time of a large request.
    """
    np.empty(_LARGEST_REUSED_BLOCK, np.uint8)


def never_keep_large_blocks() -> None:
    """Slower, but bodies that grow side by side otherwise leave gaps of several times their size."""
    _ask_glibc("mallopt", _M_MMAP_THRESHOLD, MIB // 2)
    _ask_glibc("mallopt", _M_TRIM_THRESHOLD, 4 * MIB)


def release_freed_blocks() -> None:
    _ask_glibc("malloc_trim", 0)


def _ask_glibc(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):  # other C libraries may lack it
        function(*arguments)
