"""The memory limit of the container, or of whatever else has put this process in a Linux control group."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

ROOT = Path("/")
_NO_LIMIT = 2**62  # version 1 has no word for it, and gives a number near 2**63


def memory_limit() -> int | None:
    """In bytes. A group is also bound by those above it, so the lowest limit counts."""
    limits = [_NO_LIMIT]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # version 2 writes "max" for no limit
            limits.append(int(file.read_text()))
    return None if min(limits) == _NO_LIMIT else min(limits)


def _limit_files() -> Iterator[Path]:
    """From the process's own group up. A container may see its group at the top, whatever path it is told."""
    try:
        lines = (ROOT / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:  # version 2
                yield ROOT / "sys/fs/cgroup" / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield ROOT / "sys/fs/cgroup/memory" / folder / "memory.limit_in_bytes"
