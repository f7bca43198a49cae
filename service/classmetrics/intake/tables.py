"""A source's files become tables, one after another: each is opened, its columns are chosen, and that is judged."""

from collections.abc import Iterator
from dataclasses import replace

from classmetrics.columns.choice import Choice, choose
from classmetrics.columns.matrices import is_matrix, named_truth
from classmetrics.columns.pairs import ID
from classmetrics.columns.table import Table
from classmetrics.columns.wanted import Wanted
from classmetrics.doubts.checks import judge
from classmetrics.doubts.value import Stacked
from classmetrics.errors import ClassmetricsError, Fix, invalid, naming, quote
from classmetrics.formats.json.documents import TOP
from classmetrics.formats.json.objects import JsonObject, is_report
from classmetrics.formats.raw import Batch, RawTable, TableSample
from classmetrics.intake.matrices.files import read_matrix
from classmetrics.intake.named import batches_of
from classmetrics.intake.objects import read_object
from classmetrics.intake.python.columns import in_pieces
from classmetrics.intake.python.shapes import read_implied
from classmetrics.intake.reports import Reports
from classmetrics.request.value import Request
from classmetrics.schemas.options import JOIN_OPTIONS, OPTION_NAMES, Options
from classmetrics.schemas.roles import COLUMN_NAMES, MATRIX, Key
from classmetrics.sources.source import OpenFile, Source


def refuse_join_options(options: Options) -> None:
    for name in JOIN_OPTIONS:
        if getattr(options, name) is not None and not (name == "id_column" and options.includes("mistakes")):
            also = ", and for mistakes" if name == "id_column" else ""
            cause = f"{name} cannot apply. It is for truth in a table of its own{also}."
            raise invalid(cause, Fix("If this table holds the truth too", {name: None}))


def tables_in(source: Source, request: Request) -> Iterator[Table]:
    wanted, reports = Wanted(request.options, request.task), Reports(request)
    examples: dict[bool, str] = {}  # of a report, and of a table
    choices: list[Choice] = []  # of the first two tables
    for file in filled_files(source, wanted, request):
        name = file.name if len(source.names) > 1 else ""
        with naming(name):
            if isinstance(content := file.content, RawTable):
                is_saved, choice = False, _chosen(content, wanted, may_be_pair=len(source.names) == 2)
                table = table_of(content, choice) if choice else read_matrix(content, wanted.options, request.limits)
                if choice and name and len(choices) < 2 and not file.is_stand_in:
                    table = _beside_first(table, choice, choices)
            elif is_saved := is_report(members := content.members()):
                table = reports.read(content.data)
            else:
                table = _request_in_file(members, request)
        examples.setdefault(is_saved, file.name)
        if len(examples) > 1:
            raise invalid(
                f"{examples[True]} is a saved report, but {examples[False]} holds rows. Name only one kind. "
                "To merge them, first save the rows as a report with counts."
            )
        yield replace(table, source=name, batches=in_file(table.batches, name)) if name else table


def _chosen(raw: RawTable, wanted: Wanted, may_be_pair: bool) -> Choice | None:
    """None for a confusion matrix."""
    if not wanted.options.matrix_truth:
        try:
            return choose(raw.sample, wanted, may_be_pair=may_be_pair)
        except ClassmetricsError as refusal:
            if refusal.code != "column_not_found" or not (is_matrix(raw.sample) and named_truth(raw.sample)):
                raise
    return None


def _beside_first(table: Table, choice: Choice, choices: list[Choice]) -> Table:
    """It adds the choice to those before it, with its first rows, which cannot be read once the file is closed."""
    first_rows = choice.sample.first_rows
    choices.append(replace(choice, sample=replace(choice.sample, read_first_rows=lambda: first_rows)))
    doubts = judge(Stacked(*choices), table.options.on_doubt) if len(choices) == 2 else []
    return replace(table, findings=[*table.findings, *doubts])


def _request_in_file(members: dict[str, memoryview], request: Request) -> Table:
    """A script may have saved its own keys beside the columns."""
    has_only_notes = OPTION_NAMES.isdisjoint(members.keys() - {"labels"}) and not members.keys() <= {*COLUMN_NAMES}
    try:
        return read_object(members, request.options, request)
    except ClassmetricsError as refusal:
        path, part = (MATRIX, MATRIX) if MATRIX in members else (TOP, "its lists as a table")
        as_table = Fix(f"To read {part}, and nothing else in it", {"records_path": path})
        raise refusal.with_fixes([as_table]) if has_only_notes and not refusal.fixes else refusal from None


def filled_files(source: Source, wanted: Wanted, request: Request) -> Iterator[OpenFile]:
    """Jobs write parts that hold nothing, not even a header. Any other such file is refused."""
    is_empty = True
    for file in source.open(wanted.reading(request.limits)):
        if isinstance(file.content, JsonObject) or file.content.sample.names:
            is_empty = False
            yield file
        elif not file.is_part:
            with naming(file.name if len(source.names) > 1 else ""):
                raise ClassmetricsError("no_rows", "The table is empty. It needs names, and at least one row.")
    if is_empty:
        raise ClassmetricsError("no_rows", "Every file is empty.")


def table_of(raw: RawTable, choice: Choice) -> Table:
    wanted, separator = choice.wanted, raw.sample.separator
    findings = judge(choice, wanted.options.on_doubt)
    separators = dict.fromkeys(choice.columns, separator) if separator else {}
    batches = _by_role(raw, choice)
    table = Table(
        wanted.options,
        choice.names,
        batches,
        is_json=raw.is_json,
        separators=separators,
        findings=findings,
        applied=raw.applied(wanted.option_prefix),
    )
    return _as_in_python(table, raw, choice) if raw.arrays and set(choice.columns.values()) <= {*raw.arrays} else table


def _as_in_python(table: Table, raw: RawTable, choice: Choice) -> Table:
    """The shapes of a file's arrays say what they would say in a call: one-hot rows, or a score for each class."""
    next(raw.read(choice.selection()), None)  # it refuses what cannot be read
    arrays = {key: raw.arrays[name] for key, name in choice.columns.items()}
    columns, options, implied = read_implied(arrays, table.options, choice.wanted.task)
    batches = batches_of({key: in_pieces(column) for key, column in columns.items()})
    return replace(table, options=options, batches=batches, implied=implied)


def in_file(batches: Iterator[Batch[Key]], name: str) -> Iterator[Batch[Key]]:
    with naming(name):
        yield from batches


def _by_role(raw: RawTable, choice: Choice) -> Iterator[Batch[Key]]:
    new_names: list[str] = []
    for batch in raw.read(choice.selection()):
        new_names += batch.new_names
        columns = {key: batch.columns[name] for key, name in choice.columns.items()} if batch.columns else {}
        yield Batch(columns, batch.skipped, batch.joined_lines)
    if new_names or not set(choice.columns.values()) <= {*raw.sample.names, *raw.sample.spare_names}:
        _refuse_other_choice(choice, replace(raw.sample, names=[*raw.sample.names, *new_names], may_grow=False))


def _refuse_other_choice(first: Choice, whole: TableSample) -> None:
    """The rows were read by the keys of the first records, so the keys of all must lead to the same choice."""
    ids = [name for key, name in first.columns.items() if key.role is ID]
    later = choose(whole, first.wanted, ids)
    for key, name in later.columns.items():
        earlier = first.columns.get(key)
        if name == earlier:
            continue
        if key is not key.role:
            raise invalid(f"The key {quote(name)} is absent from the first rows only. Put it in every row.")
        both = [other for other in (earlier, name) if other in whole.names]
        fixes = [Fix(f"To use {quote(other)}", {f"{key.name}_column": other}) for other in both]
        if len(both) > 1:
            cause = f"{key.name} is {quote(earlier)} in the first rows, but later rows have {quote(name)}."
            raise ClassmetricsError("ambiguous_column", cause, fixes=fixes)
        raise invalid(f"The key {quote(name)} is absent from the first rows but not from later ones.", *fixes)
    judge(later, first.wanted.options.on_doubt)
