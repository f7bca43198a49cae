"""The command line."""

import click

from classmetrics.cli.evaluate import evaluate
from classmetrics.cli.serve import serve


@click.group(
    commands=[evaluate, serve], context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="classmetrics")
def main() -> None:
    """Per-class and averaged classification metrics."""
