"""Models in tables: a file for each, or a column for each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec import structs

from classmetrics.columns.choice import listed_names
from classmetrics.columns.suggestions import likely_models
from classmetrics.columns.table import Table
from classmetrics.columns.wanted import Wanted
from classmetrics.errors import ClassmetricsError, invalid, naming, quote_some
from classmetrics.formats.json.objects import JsonObject
from classmetrics.formats.raw import Batch, RawTable
from classmetrics.intake.matching import Entrant, match_all
from classmetrics.intake.pairs import tables_to_score
from classmetrics.intake.runs.listed import in_object
from classmetrics.intake.runs.value import Entries, Run, check_names, numbered, with_keys
from classmetrics.intake.tables import filled_files
from classmetrics.join.tables import joined_tables
from classmetrics.request.comparisons import for_comparison
from classmetrics.request.value import Request
from classmetrics.schemas.roles import MODEL_LABELS, MODEL_SCORES, Y_PRED, Y_SCORE, Key, Member
from classmetrics.sources.source import Rivals, Sides, Source
from classmetrics.sources.uploads import Upload


def runs_to_compare(rivals: Rivals, request: Request) -> Entries:
    (_, source), *others = rivals.runs
    if not (others or request.options.model_columns):
        return in_object(_as_object(source, rivals.truth, request).members(), request)
    request = structs.replace(request, options=for_comparison(request.options, request.task))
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
