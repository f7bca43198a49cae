"""What a caller names as the models and as the truth: files, a query, or a query of files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os.path import realpath
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from classmetrics.errors import Fix, invalid, naming
from classmetrics.formats.kinds import INPUT_FORMATS, extension_of
from classmetrics.schemas.limits import Limits
from classmetrics.sources.files import Files, Paths, files_at
from classmetrics.sources.folders import Stored
from classmetrics.sources.models import runs_at
from classmetrics.sources.source import Rivals, Sides
from classmetrics.sources.stores import STDIN

if TYPE_CHECKING:
    from classmetrics.sources.sql import Query

LocalSource: TypeAlias = "Files | Query"


class Named(NamedTuple):
    """`input_format` applies to the truth only if an extension is unknown. `sql` reads each model's files."""

    paths: Paths | None
    truth: Paths | None = None
    input_format: str | None = None
    sql: str | None = None
    truth_sql: str | None = None


@contextmanager
def sides_of(named: Named, baseline: Paths | None = None) -> Iterator[Sides]:
    models = [[] if named.paths is None else files_at(named.paths), *([files_at(baseline)] if baseline else [])]
    with _sources(named, models) as ((predictions, *others), truth):
        yield Sides(predictions, truth, *others)


@contextmanager
def rivals_of(named: Named, is_one_table: bool, limits: Limits) -> Iterator[Rivals]:
    if is_one_table or named.paths is None:
        runs = [("", [] if named.paths is None else files_at(named.paths))]
    else:
        truths = [] if named.truth is None or named.truth_sql is not None else files_at(named.truth)
        runs = runs_at(named.paths, {realpath(file.path) for file in truths if file.path != STDIN})
    limits.check_models(len({name for name, _ in runs}), len(runs))
    with _sources(named, [files for _, files in runs]) as (sources, truth):
        yield Rivals([(name, source) for (name, _), source in zip(runs, sources, strict=True)], truth)


@contextmanager
def _sources(named: Named, models: list[list[Stored]]) -> Iterator[tuple[list[LocalSource], "LocalSource | None"]]:
    paths, truth, input_format, sql, truth_sql = named
    if input_format not in (None, *INPUT_FORMATS):
        raise invalid(f"input_format should be one of: {', '.join(INPUT_FORMATS)}.")
    if input_format and sql is not None and (truth is None or truth_sql is not None):
        cause = "input_format cannot apply, because the query says how its files are read."
        raise invalid(cause, Fix("To do without", {"input_format": None}))
    if paths is None and sql is None:
        raise invalid("Name at least one file, or give sql.")
    truths = Files([] if truth is None else files_at(truth), input_format)
    # A glob such as *.csv takes in the truth too, which would then be scored against itself. A query may split a file.
    truth_paths, seen = set(map(realpath, truths.names)), set()
    for path in (file.path for files in models for file in files):
        called = "Standard input" if path == STDIN else path
        if realpath(path) in truth_paths and (path == STDIN or None in (sql, truth_sql)):
            raise invalid(f"{called} is named as both predictions and truth.")
        if realpath(path) in seen:
            raise invalid(f"{called} is named for two models, and would be compared with itself.")
        seen.add(realpath(path))
    if sql is None and all(extension_of(path) in INPUT_FORMATS for path in truths.names):
        truths = replace(truths, input_format=None)
    with ExitStack() as stack:
        has_truth = truth is not None or truth_sql is not None
        yield (
            [_source(Files(files, input_format), sql, "sql", stack) for files in models],
            _source(truths, truth_sql, "truth_sql", stack) if has_truth else None,
        )


def _source(files: Files, text: str | None, option: str, stack: ExitStack) -> LocalSource:
    if text is None:
        return files
    if not isinstance(text, str):
        raise invalid(f"{option} should be the text of a query.")
    from classmetrics.sources.database import new_database  # DuckDB is slow to import, and may not be there
    from classmetrics.sources.sql import Query

    with naming("In the truth" if option == "truth_sql" else ""):
        return Query(text, files, option, stack.enter_context(new_database()))
