"""What a client sends. Input is read here and reduced first, so a billion rows travel as their tally."""

import gzip
from dataclasses import dataclass
from typing import Any

import msgspec

from classmetrics import pipeline
from classmetrics.inputs.collect import Collector

_GZIP_FROM = 1 << 16


@dataclass(frozen=True)
class Payload:
    multilabel: bool
    content: bytes
    gzipped: bool
    options: dict[str, Any]  # as applied, which the service cannot know in full

    @classmethod
    def of(cls, collector: Collector) -> "Payload":
        request, options = pipeline.reduce(collector)
        content = msgspec.json.encode(request)
        gzipped = len(content) >= _GZIP_FROM
        return cls(collector.plan.multilabel, gzip.compress(content, 1) if gzipped else content, gzipped, options)
