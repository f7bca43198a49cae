"""Models that are listed with their columns, in a JSON object or a Python call."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from classmetrics.columns.table import Table
from classmetrics.errors import invalid, quote
from classmetrics.formats.json import decoding
from classmetrics.formats.json.objects import JsonObject
from classmetrics.intake.objects import options_with, read_object
from classmetrics.intake.runs.value import Entries, Run, check_names, numbered
from classmetrics.request.comparisons import for_comparison
from classmetrics.request.value import Request
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.request import MODEL_COLUMNS, ROW_COLUMNS
from classmetrics.schemas.roles import COLUMN_NAMES


def in_object(members: dict[str, memoryview], request: Request) -> Entries:
    listed = members.pop("models", None)
    if listed is None or listed[0] != ord("["):
        raise invalid('models must be a list such as [{"name": "old", "y_pred": [...]}, {"name": "new", ...}].')
    shared = {name: members.pop(name) for name in COLUMN_NAMES if name in members}
    check_shared(shared)
    with decoding.reading("The data"):
        options = for_comparison(options_with(members, request.options, request), request.task)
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
