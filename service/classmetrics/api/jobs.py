"""One request's work, from its body to its reply, wherever it runs."""

from dataclasses import dataclass, replace

from classmetrics import pipeline
from classmetrics.inputs.source import Encoding, read_bytes
from classmetrics.outputs.formats import render
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Format, Options


@dataclass(frozen=True)
class Job:
    encoding: Encoding
    options: Options  # from the query string
    multilabel: bool
    accepted_format: Format


@dataclass(frozen=True)
class Reply:
    format: Format
    rows: int
    content: bytes | bytearray


def run(job: Job, body: bytes, limits: Limits) -> Reply:
    table = read_bytes(body, job.encoding, job.options, job.multilabel, limits)
    format = table.options.format or job.accepted_format
    if format != (table.options.format or "json"):
        table = replace(table, options=table.options.model_copy(update={"format": format}))
    collector = pipeline.collect([table], job.multilabel, limits)
    document = pipeline.report(collector)
    return Reply(format, collector.rows_read, render(document, format))
