"""Nests the result arrays into the reply. This comes last, so nothing else walks the nested form."""

from itertools import repeat
from typing import Any

import numpy as np

from classmetrics.core.arrays import Floats, Range
from classmetrics.core.results import Results, Scope, Scopes
from classmetrics.schemas.report import Document


def nest(results: Results) -> list[Document]:
    """One document for each group."""
    sections = _items(results.rows)
    _add_model(sections, results.model, results, results.best_threshold)
    if results.baseline:
        for name, scopes in (("baseline", results.baseline), ("delta", results.delta)):
            parts: list[Document] = [{} for _ in sections]
            if name == "baseline":
                attach(parts, "rows_unanswered", results.baseline_unanswered.tolist())
            _add_model(parts, scopes, results)
            attach(sections, name, parts)
        attach(sections, "comparison", _items(results.comparison))
    return sections


def attach(sections: list[Document], name: str, parts: list[Any]) -> None:
    for section, part in zip(sections, parts, strict=True):
        section[name] = part


def _add_model(
    sections: list[Document], scopes: Scopes, results: Results, best_threshold: list[Any] | None = None
) -> None:
    per_class = scopes["per_class"]
    rows = _items(per_class, label=results.names(slice(None)))
    if "support" in per_class:
        attach(rows, "undefined", _undefined(per_class, len(rows)))
    if best_threshold is not None:
        attach(rows, "best_threshold", best_threshold)
    attach(sections, "per_class", [rows[classes] for classes in results.classes.slices])
    for name, scope in scopes.items():
        if name != "per_class":
            attach(sections, name, _items(scope))


def _items(scope: Scope, **first: list[Any]) -> list[Document]:
    columns = first | {name: _listed(estimate.value) for name, estimate in scope.items()}
    if intervals := {name: _intervals(estimate.interval) for name, estimate in scope.items() if estimate.interval}:
        columns["intervals"] = _rows(intervals)
    return _rows(columns)


def _rows(columns: dict[str, list[Any]]) -> list[Document]:
    return list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))


def _listed(values: Floats) -> list[Any]:
    items: list[Any] = values.tolist()
    total = sum(items)
    return items if total == total else [item if item == item else None for item in items]


def _intervals(interval: Range) -> list[Document | None]:
    pairs = zip(interval[0].tolist(), interval[1].tolist(), strict=True)
    return [{"low": low, "high": high} if low <= high else None for low, high in pairs]


def _undefined(per_class: Scope, classes: int) -> list[list[str]]:
    raw = {name: estimate.bounds[0] for name, estimate in per_class.items() if estimate.bounds}
    names = list(raw)
    undefined: list[list[str]] = [[] for _ in range(classes)]
    ratios, rows = np.isnan(list(raw.values())).nonzero()
    for ratio, row in zip(ratios.tolist(), rows.tolist(), strict=True):
        undefined[row].append(names[ratio])
    return undefined
