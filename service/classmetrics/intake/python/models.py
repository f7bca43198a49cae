"""The models of a Python call: by name, as a list of entries, or as columns of a data frame."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import structs

from classmetrics.columns.table import Table
from classmetrics.errors import invalid
from classmetrics.intake.python.arguments import read_data
from classmetrics.intake.python.axes import column_names
from classmetrics.intake.runs.listed import called, check_entries, check_shared
from classmetrics.intake.runs.tables import in_columns
from classmetrics.intake.runs.value import Entries, Run, numbered
from classmetrics.request.comparisons import for_comparison
from classmetrics.request.value import Request


def runs_in_call(data: Mapping[str, Any], models: Any, request: Request) -> Entries:
    """`data` has the columns that all models share."""
    request = structs.replace(request, options=for_comparison(request.options, request.task))
    shared = {name: column for name, column in data.items() if column is not None}
    check_shared(shared)
    if models is None and request.options.model_columns:
        return in_columns([read_data(shared, request)], request)
    # An iterator could be read for only one model.
    shared = {name: list(column) if isinstance(column, Iterator) else column for name, column in shared.items()}
    entries = _entries(models)
    names = [entry.pop("name", None) for entry in entries]
    check_entries(names, entries, request.options, request.limits)

    def tables(entry: Mapping[str, Any]) -> Iterator[Table]:
        yield from numbered([read_data(shared | dict(entry), request)])

    runs = [Run(name, called(name), tables(entry)) for name, entry in zip(names, entries, strict=True)]
    return Entries(request.options, runs)


def _entries(models: Any) -> list[dict[str, Any]]:
    if (names := column_names(models)) is not None:
        models = {name: models[name] for name in names}
    if isinstance(models, Mapping):
        return [
            {"name": str(name), **(columns if isinstance(columns, Mapping) else {"y_pred": columns})}
            for name, columns in models.items()
        ]
    entries = list(models) if isinstance(models, Iterable) else [models]
    if not all(isinstance(entry, Mapping) for entry in entries):
        raise invalid(
            'models should give each model a name, as {"old": y_pred, "new": y_pred} does. '
            "For a data frame that holds them, set model_columns."
        )
    return list(map(dict, entries))
