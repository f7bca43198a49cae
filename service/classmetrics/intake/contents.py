"""What a table holds, for someone who has yet to choose its columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec import structs

from classmetrics.columns.choice import listed_names
from classmetrics.columns.finding import find_columns
from classmetrics.columns.pairs import find_ids, own_ids
from classmetrics.columns.wanted import Wanted
from classmetrics.errors import ClassmetricsError, invalid
from classmetrics.formats.json.objects import JsonObject
from classmetrics.formats.raw import Batch, ColumnKey, RawTable, Selection
from classmetrics.intake.objects import read_object
from classmetrics.intake.open_side import OpenSide
from classmetrics.intake.tables import filled_files
from classmetrics.request.value import Request
from classmetrics.schemas.roles import Y_PRED, Y_TRUE
from classmetrics.sources.source import Sides, Source
from classmetrics.values.codes import Column, as_list, code, is_absent

_ROWS_SHOWN = 5
_MOST_CLASSES = 100
_MOST_CHARACTERS = 100  # of a cell that is shown, and of a class in a menu


@dataclass(frozen=True)
class Contents:
    columns: list[str]
    first_rows: dict[str, list[str]]  # by column. Of a very wide table, only the first columns have them
    found: dict[str, list[str]]  # by role, the columns that these options would use
    classes: list[str]  # of the truth as it is spelled; none if there are too many for a menu
    sheets: Sequence[tuple[str, Sequence[str]]] = ()  # as in RawTable
    has_header: bool = True  # if not, the columns go by their own names and cannot be chosen


def contents_of(sides: Sides, request: Request) -> list[Contents]:
    """Of the predictions, and then of the truth if that is a table of its own."""
    predictions, truth, rival = sides
    if truth is None and rival is not None:  # the first of several models, whose columns stand for those of all
        files = OpenSide(predictions, None, request)
        return [_of_side(files, own_ids(files.side), request)]
    if truth is None:
        wanted = Wanted(request.options, request.task)
        content = next(filled_files(predictions, wanted, request)).content
        return [
            _of_object(content, request) if isinstance(content, JsonObject) else _of_table(content, wanted, request)
        ]
    predicted, true = OpenSide(predictions, Y_PRED, request), _open_truth(truth, request)
    true_ids, predicted_ids = find_ids(true.side, predicted.side) or (None, None)
    return [_of_side(predicted, predicted_ids, request), _of_side(true, true_ids, request)]


def _open_truth(truth: Source, request: Request) -> OpenSide:
    """If it lacks the predictions' sheet, its own must still be listed, for one of them to be chosen."""
    try:
        return OpenSide(truth, Y_TRUE, request)
    except ClassmetricsError:
        if request.options.sheet is None:
            raise
        return OpenSide(truth, Y_TRUE, structs.replace(request, options=request.options.without({"sheet"})))


def _of_side(files: OpenSide, ids: Sequence[str] | None, request: Request) -> Contents:
    present = [own for name in ids or () if (own := files.side.name_like(name))]
    return _of_table(files.first, files.side.wanted, request, files.side.no_labels(ids), present)


def _of_table(
    table: RawTable, wanted: Wanted, request: Request, no_labels: Sequence[str] = (), ids: Sequence[str] = ()
) -> Contents:
    sample, candidates = table.sample, find_columns(table.sample, wanted, no_labels)
    found: dict[str, list[str]] = {"id": [name.strip() for name in ids]} if ids else {}
    for key in candidates.places:
        if len(names := candidates.names_of(key)) == 1 and names[0] in sample.names:
            found.setdefault(key.role.name, []).append(names[0].strip())
    columns, classes = listed_names(sample), []
    has_classes = Y_TRUE.name in found and not request.task.has_sets
    if has_classes or sample.may_grow:  # the class that a score is for is often the rare one
        name = (candidates.names_of(Y_TRUE) or sample.names)[0]
        batches = list(_as_far_as_possible(table.read(Selection([name], {name})), table.is_json, request))
        columns = list(dict.fromkeys(chain(columns, *(batch.new_names for batch in batches))))
        truth = [list(sample.cells.get(name, ())), *(batch.columns[name] for batch in batches if batch.rows)]
        classes = _classes(truth, request) if has_classes else []
    first_rows = {
        name.strip(): _shown(_as_sentences(cells) if sample.ends_in_labels else cells)
        for name, cells in sample.first_rows
    }
    return Contents(columns, first_rows, found, classes, table.sheets)


def _as_sentences(cells: Sequence[object]) -> list[object]:
    """A cell of CoNLL is a list of tokens or of tags."""
    return [" ".join(cell) if isinstance(cell, list) else cell for cell in cells[:_ROWS_SHOWN]]


def _of_object(content: JsonObject, request: Request) -> Contents:
    table = read_object(content.members(), request.options, request)
    if Y_TRUE not in table.names:
        raise invalid('This JSON object has no key "y_true". Use an object of columns, or an object for each row.')
    first = next(table.batches, Batch({}))
    batches = _as_far_as_possible(chain([first], table.batches), table.is_json, request)
    found: dict[str, list[str]] = {}
    for key, name in table.names.items():
        found.setdefault(key.role.name, []).append(name)
    first_rows = {table.names[key]: _shown(as_list(column[:_ROWS_SHOWN])) for key, column in first.columns.items()}
    truth = [batch.columns[Y_TRUE] for batch in batches if batch.rows]
    classes = [] if request.task.has_sets else _classes(truth, request)
    return Contents(list(table.names.values()), first_rows, found, classes, has_header=False)


def _as_far_as_possible(
    batches: Iterator[Batch[ColumnKey]], is_json: bool, request: Request
) -> Iterator[Batch[ColumnKey]]:
    """Scoring says better what is wrong with a row, but a limit is one here too."""
    values = 0
    try:
        for batch in batches:
            request.limits.check_values(values := values + batch.rows, is_json)
            yield batch
    except ClassmetricsError as error:
        if error.code == "limit_exceeded":
            raise


def _classes(pieces: Sequence[Column], request: Request) -> list[str]:
    classes: set[str] = set()
    for coded in map(code, pieces):
        classes.update(map(_text, coded.values_at(np.unique(coded.codes)[: _MOST_CLASSES + 1])))
        if len(classes) > _MOST_CLASSES:
            return []
    renames = request.options.label_map or {}
    return sorted({str(renames.get(name, name)) for name in classes if 0 < len(name) <= _MOST_CHARACTERS})


def _shown(cells: Sequence[object]) -> list[str]:
    return [_text(cell)[:_MOST_CHARACTERS] for cell in cells[:_ROWS_SHOWN]]


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if is_absent(cell) else str(cell).strip()
