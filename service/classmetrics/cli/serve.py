"""`classmetrics serve`"""

import click

from classmetrics.cli.failure import reported
from classmetrics.settings import load_settings


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port to listen on.  [default: 8000]")
def serve(host: str | None, port: int | None) -> None:
    """Start the service. Other settings are CLASSMETRICS_* variables: see docs/operations.md."""
    from classmetrics.api import server  # the web stack would slow every other command's start

    with reported():
        server.serve(
            load_settings(**{name: value for name, value in {"host": host, "port": port}.items() if value is not None})
        )
