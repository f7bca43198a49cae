"""`classmetrics serve`"""

import os

import click

from classmetrics.cli.failure import reported
from classmetrics.cli.loading import without_collecting
from classmetrics.settings import load_settings

# By default these two reserve far more memory than they use, which would count against a worker's cap.
_FRUGAL_LIBRARIES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port to listen on.  [default: 8000]")
@click.option("--worker", type=(int, int), hidden=True)  # how the service starts its own workers
def serve(host: str | None, port: int | None, worker: tuple[int, int] | None) -> None:
    """Start the service. Other settings are CLASSMETRICS_* variables: see docs/operations.md."""
    os.environ.update(_FRUGAL_LIBRARIES)  # they read these as they load
    if worker:
        with without_collecting():
            from classmetrics.api.work.worker import work
        work(*worker)
        return
    with without_collecting():
        from classmetrics.api import server  # the web stack would slow every other command's start
    with reported():
        server.serve(
            load_settings(**{name: value for name, value in {"host": host, "port": port}.items() if value is not None})
        )
