"""`classmetrics compare`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from classmetrics import comparing
from classmetrics.cli.destinations import check_writable, write
from classmetrics.cli.failure import reported
from classmetrics.cli.flags import option_flags, read_flags
from classmetrics.cli.inputs import named_inputs
from classmetrics.cli.reading import ReadingCommand, input_flags, outputs_of
from classmetrics.errors import invalid
from classmetrics.intake.runs.tables import runs_to_compare
from classmetrics.request.value import Request
from classmetrics.schemas.formats import LEADERBOARD_FORMATS, Document
from classmetrics.schemas.options import EVALUATE_ONLY
from classmetrics.schemas.tasks import task_for
from classmetrics.settings import local_limits
from classmetrics.sources.sides import Named, rivals_of


@click.command(cls=ReadingCommand)
@input_flags
def compare(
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
    **flags: Any,
) -> None:
    """Rank models on the same rows, and say which differences are real.

    Each FILE is a model, called by its name. The files of a folder are runs of one model, such as seeds. With
    --model-columns, the files are one table that has a column for each model.

    \b
    Examples:
      classmetrics compare old.csv new.csv
      classmetrics compare 'submissions/*.csv' --truth solution.csv --metric overall.accuracy
      classmetrics compare runs/small runs/large --metric 'per_class[fraud].recall'
      classmetrics compare answers.csv --model-column gpt --model-column llama --output ranks.html
    """
    with reported():
        options = read_flags(flags)
        outputs = outputs_of(output, options)
        for format in {*outputs.values()}.difference(LEADERBOARD_FORMATS):
            raise invalid(f"A comparison cannot be written as {format}.")
        request = Request(options, task_for(multilabel, spans), local_limits(), outputs=tuple(outputs.values()))
        named = Named(paths or None, truth or None, input_format, sql, truth_sql)
        with rivals_of(named, bool(options.model_columns), request.limits) as rivals:
            check_writable(outputs, [rivals.truth, *(source for _, source in rivals.runs)])
            contest = comparing.read(partial(runs_to_compare, rivals), request)
        board = comparing.leaderboard(contest) if url is None else _ask(url, api_key, contest)
        write(board, outputs, named_inputs(sql, truth_sql, input=paths, truth=truth))


def _ask(url: str, api_key: str | None, contest: comparing.Contest) -> Document:
    from classmetrics.client import Client  # httpx is slow to load
    from classmetrics.client.contests import ContestPayload

    with Client(url, api_key=api_key) as client:
        return client.send(ContestPayload.of_contest(contest))


compare.params += option_flags(EVALUATE_ONLY)
