"""The runs to compare, each as the tables of a report of its own. A row has the same number, ROW, in all of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
from msgspec import structs

from classmetrics.columns.choice import listed_names
from classmetrics.columns.suggestions import likely_models
from classmetrics.columns.table import Table
from classmetrics.columns.wanted import Wanted
from classmetrics.core.arrays import row_numbers
from classmetrics.errors import ClassmetricsError, invalid, naming, quote, quote_some
from classmetrics.formats.json import decoding
from classmetrics.formats.json.objects import JsonObject
from classmetrics.formats.raw import Batch, RawTable
from classmetrics.intake.matching import Entrant, match_all
from classmetrics.intake.objects import options_with, read_object
from classmetrics.intake.pairs import tables_to_score
from classmetrics.intake.tables import filled_files
from classmetrics.join.tables import joined_tables
from classmetrics.request.comparisons import for_comparison
from classmetrics.request.value import Request
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.request import MODEL_COLUMNS, ROW_COLUMNS
from classmetrics.schemas.roles import COLUMN_NAMES, MODEL_LABELS, MODEL_SCORES, ROW, Y_PRED, Y_SCORE, Key, Member
from classmetrics.sources.source import Rivals, Sides, Source
from classmetrics.sources.uploads import Upload


class Run(NamedTuple):
    model: str
    called: str  # in a message
    tables: Iterator[Table]


class Entries(NamedTuple):
    options: Options
    runs: list[Run]


def runs_to_compare(rivals: Rivals, request: Request) -> Entries:
    (_, source), *others = rivals.runs
    if not (others or request.options.model_columns):
        return _in_object(_as_object(source, rivals.truth, request).members(), request)
    request = structs.replace(request, options=for_comparison(request.options))
    if request.options.model_columns:
        if others:
            raise invalid("model_columns is for one table that holds all the models. Here each file is a model.")
        return in_columns(tables_to_score(Sides(source, rivals.truth), request), request)
    check_names([name for name, _ in rivals.runs], request.limits)
    entrants = [Entrant(_called(source, name), source, request) for name, source in rivals.runs]
    runs = []
    for (name, _), entrant, (matched, found) in zip(
        rivals.runs, entrants, match_all(entrants, rivals.truth), strict=True
    ):
        with naming(entrant.called):
            runs.append(Run(name, entrant.called, joined_tables(matched, found, has_rivals=True)))
    return Entries(request.options, runs)


def _called(source: Source, model: str) -> str:
    return source.names[0] if len(source.names) == 1 and source.names != ["sql"] else model


def check_names(names: Sequence[str], limits: Limits) -> None:
    """Of each run's model."""
    limits.check_models(len(set(names)), len(names))
    limits.check("max_label_length", max(map(len, names), default=0), "characters in a model's name")
    if len(set(names)) < 2:
        some = f"There is only {quote(names[0])}." if names else "There are none."
        runs = " Entries of one name are runs of one model." * (len(names) > 1)
        raise invalid(f"Two or more models are needed. {some}{runs} To score one model, use evaluate.")


def _as_object(source: Source, truth: Source | None, request: Request) -> JsonObject:
    """One source alone, with no columns named, must list the models itself."""
    wanted = Wanted(request.options, request.task, Y_PRED if truth else None)
    content = source.as_object() if isinstance(source, Upload) else None
    match content or next(filled_files(source, wanted, request)).content:
        case RawTable(sample=sample):
            names = listed_names(sample)
            cause = (
                "Two or more models are needed: a file for each, or model_columns to name a column for each. "
                f"The columns are: {quote_some(names, most=20)}."
            )
            fixes = [] if truth else likely_models(sample, wanted)
            raise ClassmetricsError("column_not_found", cause, names[:1000], fixes=fixes)
        case found:
            return found


def in_columns(tables: Iterable[Table], request: Request) -> Entries:
    """Tables that have a column for each model are read once, and held."""
    options, held, values = request.options, [], 0
    check_names(options.model_columns or [], request.limits)
    for table in numbered(request.rows_of(tables)):
        held.append((table, batches := list[Batch[Key]]()))
        for batch in table.batches:
            request.limits.check_values(values := values + batch.rows * (len(table.names) - 1), is_rich=True)
            batches.append(batch)

    def tables_of(model: Member) -> Iterator[Table]:
        for table, batches in held:
            keys: dict[Key, Key] = {key: key for key in table.names if key.role is not model.role}
            keys[Y_PRED if model.role is MODEL_LABELS else Y_SCORE] = model
            yield with_keys(replace(table, batches=iter(batches)), keys)

    models = [key for key in options.members if key.role in (MODEL_LABELS, MODEL_SCORES)]
    return Entries(options, [Run(model.name, "", tables_of(model)) for model in models])


def with_keys(table: Table, keys: Mapping[Key, Key]) -> Table:
    """Some of its columns. Each new key stands beside the old one."""

    def taken(batch: Batch[Key]) -> Batch[Key]:
        return replace(batch, columns={new: batch.columns[old] for new, old in keys.items() if batch.columns})

    return replace(
        table,
        names={new: table.names[old] for new, old in keys.items()},
        batches=map(taken, table.batches),
        separators={new: table.separators[old] for new, old in keys.items() if old in table.separators},
    )


def numbered(tables: Iterable[Table]) -> Iterator[Table]:
    """For rows that match by position."""
    rows = 0

    def with_numbers(batch: Batch[Key]) -> Batch[Key]:
        nonlocal rows
        numbers = row_numbers(rows, rows := rows + batch.rows)
        return replace(batch, columns=batch.columns | {ROW: numbers}) if batch.rows else batch

    for table in tables:
        yield replace(table, names=table.names | {ROW: ""}, batches=map(with_numbers, table.batches))


def _in_object(members: dict[str, memoryview], request: Request) -> Entries:
    listed = members.pop("models", None)
    if listed is None or listed[0] != ord("["):
        raise invalid('models is needed: a list such as [{"name": "old", "y_pred": [...]}, {"name": "new", ...}].')
    shared = {name: members.pop(name) for name in COLUMN_NAMES if name in members}
    check_shared(shared)
    with decoding.reading("The data"):
        options = for_comparison(options_with(members, request.options, request))
        entries = msgspec.json.decode(listed, type=list[msgspec.Raw])
        request.limits.check_models(0, len(entries))
        if any(memoryview(entry)[0] != ord("{") for entry in entries):
            raise invalid("Each item of models should be an object, with name, and y_pred or y_score.")
        models = [JsonObject(bytes(entry)).members() for entry in entries]
        names = [msgspec.json.decode(model.pop("name", b"null")) for model in models]
    check_entries(names, models, options, request.limits)

    def tables(model: dict[str, memoryview]) -> Iterator[Table]:
        yield from numbered([read_object(shared | model, options, request)])

    return Entries(options, [Run(name, called(name), tables(model)) for name, model in zip(names, models, strict=True)])


def called(name: str) -> str:
    return f"The model {quote(name)}"


def check_shared(columns: Iterable[str]) -> None:
    for name in (name for name in columns if name not in ROW_COLUMNS):
        where = "It goes in each of the models." if name in MODEL_COLUMNS else "It is for evaluate."
        raise invalid(f"{name} cannot apply. {where}")


def check_entries(names: Sequence[object], models: Sequence[Iterable[str]], options: Options, limits: Limits) -> None:
    """Of models that are listed, each with its columns."""
    if options.model_columns:
        raise invalid("model_columns cannot apply. It is for a table; here, models lists them.")
    for place, (name, columns) in enumerate(zip(names, models, strict=True)):
        if not (isinstance(name, str) and name):
            raise invalid(f"The name of models[{place}] is {quote(name)}. Each model needs one, as text.")
        for key in (key for key in columns if key not in MODEL_COLUMNS):
            raise invalid(f"{called(name)} has the key {quote(key)}. It may have name, {', '.join(MODEL_COLUMNS)}.")
    check_names(list(map(str, names)), limits)
