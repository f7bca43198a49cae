"""What the service costs when it does nothing: its memory, and its time to start.

python -m benchmarks.footprint
"""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.tools import Connection, encoded, memory, ms, predictions, row, table
from classmetrics.formats.kinds import JSON
from tests.serving import free_port, serving, wait_until

LIBRARIES = "numpy, pyarrow, pydantic, fastapi, uvicorn"
ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # else each run would compile the package


def _ms_to_import() -> float:
    """Until they are loaded. The interpreter's exit is left out, as it is for the service."""
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import os, {LIBRARIES}; os._exit(0)"], check=True, env=ENVIRONMENT)
    return 1000 * (time.perf_counter() - start)


def _ms_to_ready() -> float:
    port, start = free_port(), time.perf_counter()
    command = [sys.executable, "-m", "classmetrics", "serve", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=ENVIRONMENT) as server:
        try:
            while server.poll() is None and time.perf_counter() - start < 60:
                with suppress(ConnectionError):
                    if Connection(port).ask("/readyz")[0] == 200:
                        return 1000 * (time.perf_counter() - start)
                time.sleep(0.005)
        finally:
            server.terminate()
    raise RuntimeError("The service did not start.")


def footprint(ports: dict[str, int]) -> None:
    table("Footprint", "classmetrics", "Target")
    rounds = [(_ms_to_ready(), _ms_to_import()) for _ in range(9)]
    ready, imports = map(statistics.median, zip(*rounds, strict=True))
    row(f"Ready, against importing its libraries ({ms(imports)})", f"{ms(ready)} ({ready / imports:.1f}x)", "2.5x")
    with serving(worker_idle_seconds=2) as service:
        pid, post = service.process.pid, Connection(service.port).post
        post("/v1/evaluate", encoded(predictions(100, 5), JSON))
        row("Idle, PSS", f"{memory(pid):.0f} MiB", "180 MiB")
        body, took = encoded(predictions(10**6, 20, text=True), JSON), []
        for _ in range(2):
            start = time.perf_counter()
            post("/v1/evaluate", body)
            took.append(1000 * (time.perf_counter() - start))
        row("Just after a million JSON rows", f"{memory(pid):.0f} MiB", "")
        wait_until(lambda: not psutil.Process(pid).children())
        post("/v1/evaluate", encoded(predictions(100, 5), JSON))  # answered only once the server has tidied up
        row("Once their worker has stopped", f"{memory(pid):.0f} MiB", "180 MiB")
        row("Added to a job that starts a worker", ms(took[0] - took[1]), "")


if __name__ == "__main__":
    footprint({})
