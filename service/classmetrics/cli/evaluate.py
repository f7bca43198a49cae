"""`classmetrics evaluate`

httpx, OpenTelemetry and Rich are loaded where they are needed, because a plain run would wait for them.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from classmetrics import pipeline
from classmetrics.cli.destinations import STDOUT, check_writable, fullest, write
from classmetrics.cli.failure import reported
from classmetrics.cli.flags import option_flags, read_flags
from classmetrics.cli.inputs import named_inputs
from classmetrics.cli.mistakes import as_asked, check_destination, with_every_mistake, write_mistakes
from classmetrics.cli.program import Finished
from classmetrics.cli.reading import ReadingCommand, input_flags, outputs_of
from classmetrics.errors import invalid, printable
from classmetrics.intake.pairs import tables_to_score
from classmetrics.request.value import Request
from classmetrics.schemas.formats import FORMATS, Document
from classmetrics.schemas.options import COMPARE_ONLY
from classmetrics.schemas.tasks import task_for
from classmetrics.settings import local_limits
from classmetrics.sources.sides import Named, sides_of

EXIT_STATUS = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
_QUIET_SECONDS = 0.5


@click.command(cls=ReadingCommand)
@input_flags
@click.option("--baseline", metavar="FILE", multiple=True, help="Compare with the model in this file, row by row.")
@click.option(
    "--mistakes",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Also write every wrong row to this file, as CSV. All rows are then held in memory.",
)
@click.option(
    "--push-gateway",
    metavar="URL",
    help="Also replace the metrics of --job on this Pushgateway. Put its bearer token, if any, in PUSHGATEWAY_TOKEN.",
)
@click.option("--push-otlp/--no-push-otlp", help="Also send the metrics over OTLP, as OTEL_EXPORTER_OTLP_* say.")
@click.option("--job", help="The name that metrics are pushed under: one for each model.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 whatever the verdict, once it is written and pushed.")
def evaluate(
    paths: tuple[str, ...],
    config: tuple[Path, ...],
    truth: tuple[str, ...],
    sql: str | None,
    truth_sql: str | None,
    multilabel: bool,
    spans: bool,
    input_format: str | None,
    output: tuple[Path, ...],
    url: str | None,
    api_key: str | None,
    baseline: tuple[str, ...],
    mistakes: Path | None,
    push_gateway: str | None,
    push_otlp: bool,
    job: str | None,
    exit_zero: bool,
    **flags: Any,
) -> None:
    """Score CSV, Excel, JSON, JSON Lines, Parquet, Arrow or NumPy files, packed or not, as one table.

    FILE is a path, a glob, or - for standard input. The exit status is 0 if all is well or the gates pass, 1 if a
    gate fails, 2 for bad input, no service or a crash, and 3 if a gate is inconclusive.

    \b
    Examples:
      classmetrics evaluate predictions.csv
      classmetrics evaluate submission.csv --truth solution.csv
      classmetrics evaluate new.csv --baseline old.csv --confidence-level 0.95
      classmetrics evaluate test.csv --mistakes wrong.csv --show-column text --slice-by region
      classmetrics evaluate 'logs/*.parquet' --y-true-column label --y-pred-column guess
      classmetrics evaluate test.csv --confidence-level 0.95 --gate 'macro.f1 >= 0.8'
      classmetrics evaluate tagged.conll --truth gold.conll --spans
      classmetrics evaluate log.csv --group-by region --window 1d --output report.html
      classmetrics evaluate test.csv --output report.md --output report.json
      classmetrics evaluate log.jsonl --sql 'SELECT * FROM read_json($files) WHERE status = 200'
    """
    with reported(), _reporter(url, api_key) as report_of:
        options = read_flags(flags)
        outputs = outputs_of(output, options)
        pushes = list(_pushes(push_gateway, push_otlp, job))
        formats = [*outputs.values(), *(["prometheus"] if pushes else [])]
        formats.insert(0, fullest(formats, options))
        if mistakes:
            check_destination(mistakes, outputs)
            formats[0] = formats[0] if "mistakes" in FORMATS[formats[0]].shows else "json"
        wanted = with_every_mistake(options) if mistakes else options
        request = Request(wanted, task_for(multilabel, spans), local_limits(), outputs=tuple(formats))

        def read() -> pipeline.Read:
            with sides_of(Named(paths or None, truth or None, input_format, sql, truth_sql), baseline) as sides:
                check_writable(outputs, sides)
                check_writable([mistakes] if mistakes else [], sides, "--mistakes")
                return _read(partial(tables_to_score, sides), request)

        report = report_of(read)
        if mistakes:
            write_mistakes(report, mistakes, options)
            report = as_asked(report, options)
        write(report, outputs, named_inputs(sql, truth_sql, input=paths, truth=truth, baseline=baseline))
        if "verdict" in report and STDOUT not in outputs:
            click.echo(printable(f"verdict {report['verdict']}. {report.get('summary', '')}"), err=True)
        for push in pushes:
            push(report)
    raise Finished(0 if exit_zero else EXIT_STATUS[report.get("verdict")])


def _pushes(gateway: str | None, otlp: bool, job: str | None) -> Iterator[Callable[[Document], None]]:
    """Each checks its settings now, not after the work."""
    if job and not (gateway or otlp):
        raise invalid("--job and a push go together. Add --push-gateway or --push-otlp.")
    if gateway:
        from classmetrics.cli.pushgateway import Pushgateway

        if not job:
            raise invalid("--push-gateway and --job go together.")
        yield Pushgateway(gateway, job).push
    if otlp:
        from classmetrics.cli.otlp import OtlpReceiver

        yield OtlpReceiver(job).push


@contextmanager
def _reporter(url: str | None, api_key: str | None) -> Iterator[Callable[[Callable[[], pipeline.Read]], Document]]:
    """Makes the report, here or at a service. It reads the rows itself, so that it can let them go early."""
    if url is None:
        yield lambda read: pipeline.report(read().prepared)
        return
    from classmetrics.client import Client
    from classmetrics.client.payloads import Payload

    with Client(url, api_key=api_key) as client:
        yield lambda read: client.send(Payload.of(read()))


def _read(tables: pipeline.Tables, request: Request) -> pipeline.Read:
    """Shows the rows read so far, on a terminal, once the work has proved long."""
    started, rows, status = time.monotonic(), 0, None

    def advance(more: int) -> None:
        nonlocal rows, status
        rows += more
        seconds = time.monotonic() - started
        if seconds > _QUIET_SECONDS and sys.stderr.isatty():
            from rich.console import Console

            text = f"{rows:,} rows read in {seconds:.0f} s"
            status = status or shown.enter_context(Console(stderr=True).status(text, spinner="line"))  # in ASCII
            status.update(text)

    with ExitStack() as shown:
        return pipeline.read(tables, request, advance)


evaluate.params += option_flags(COMPARE_ONLY)
