"""What a client sends. Input is read here and reduced first, so a billion rows travel as their tally."""

import gzip
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from classmetrics import pipeline
from classmetrics.core.tally import Mass, merge
from classmetrics.inputs.collect import Collector
from classmetrics.schemas.request import COLUMN_NAMES

_GZIP_FROM = 1 << 16
_WEIGHTS = ("sample_weight", "sample_weight_squared")


@dataclass(frozen=True)
class Payload:
    multilabel: bool
    content: bytes
    gzipped: bool
    options: dict[str, Any]  # as applied, which the service cannot know in full

    @classmethod
    def of(cls, collector: Collector) -> "Payload":
        request, options = pipeline.reduce(collector)
        multilabel = collector.plan.multilabel
        if "y_pred" not in collector.plan.names:  # the service makes them again, and so sees the missing scores
            del request["y_pred"]
            request |= {"threshold": options["threshold"]} if "threshold" in options else {}
        if collector.score_keys:
            request = _equal_rows_merged(request)
        # The labels are settled, so the service must not guess at them again.
        request = {"na_values": []} | ({"label_format": "sets"} if multilabel else {}) | request
        content = msgspec.json.encode(request)
        gzipped = len(content) >= _GZIP_FROM
        return cls(multilabel, gzip.compress(content, 1) if gzipped else content, gzipped, options)


def _equal_rows_merged(request: dict[str, Any]) -> dict[str, Any]:
    """Scores are never binned, but rounded ones repeat, and rows that agree in everything can travel as one."""
    groups = request.get("group_values", {})
    names = [name for name in COLUMN_NAMES if name in request and name not in ("count", "group_values", *_WEIGHTS)]
    rows = zip(*(request[name] for name in names), *groups.values(), strict=True)
    ids: dict[bytes, int] = {}  # by their JSON, since a cell may be a list
    index = np.array([ids.setdefault(row, len(ids)) for row in map(msgspec.json.encode, rows)])
    count, weights = np.array(request["count"], float), [name for name in _WEIGHTS if name in request]
    if len(ids) == len(index) == count.sum():  # each row stands for itself, which needs no saying
        return {name: value for name, value in request.items() if name not in ("count", "sample_weight_squared")}

    first, mass = merge([index], Mass(np.array([count, *(count * request[name] for name in weights)])))
    kept = first.tolist()
    merged: dict[str, Any] = {name: [request[name][row] for row in kept] for name in names}
    merged["count"] = mass.rows.astype(np.int64).tolist()
    merged |= {name: (sums / mass.rows).tolist() for name, sums in zip(weights, mass.sums[1:], strict=True)}
    if groups:
        merged["group_values"] = {name: [values[row] for row in kept] for name, values in groups.items()}
    return request | merged
