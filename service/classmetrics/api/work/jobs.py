"""One request's work, from its body to its reply, wherever it runs."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import msgspec

from classmetrics import comparing, pipeline
from classmetrics.formats.kinds import BINARY, JSON, MULTIPART, Encoding
from classmetrics.intake.contents import contents_of
from classmetrics.intake.objects import two_lists
from classmetrics.intake.pairs import tables_to_score
from classmetrics.intake.runs.tables import runs_to_compare
from classmetrics.outputs import render
from classmetrics.request.value import Request
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import Task
from classmetrics.sources.uploads import rivals_in, uploads_in

Verb = Literal["evaluate", "compare", "look"]  # to look is to ask what the tables hold, and to score nothing


@dataclass(frozen=True)
class Job:
    encoding: Encoding
    options: Options  # from the query string
    task: Task
    accepted_format: Format
    verb: Verb = "evaluate"

    @cached_property
    def may_be_plain(self) -> bool:
        is_bare_json = self.encoding.media_type == JSON and not self.encoding.compression
        return is_bare_json and self.verb == "evaluate" and not (self.options.model_fields_set or self.task.has_sets)

    @cached_property
    def may_be_binary(self) -> bool:
        return self.encoding.media_type in (*BINARY, MULTIPART)


@dataclass(frozen=True)
class Reply:
    format: Format
    rows: int
    content: bytes | bytearray


def run(job: Job, body: bytes, limits: Limits) -> Reply:
    lists = two_lists(body) if job.may_be_plain and len(body) <= limits.max_body_bytes else None
    if not (prepared := pipeline.read_plain(lists, limits, job.accepted_format)):
        request = Request(job.options, job.task, limits, job.accepted_format)
        if job.verb == "compare":
            contest = comparing.read(partial(runs_to_compare, rivals_in(body, job.encoding, limits)), request)
            return Reply(contest.format, contest.rows_read, render(comparing.leaderboard(contest), contest.format))
        sides = uploads_in(body, job.encoding, limits)
        if job.verb == "look":
            return Reply("json", 0, msgspec.json.encode(contents_of(sides, request)))
        prepared = pipeline.read(partial(tables_to_score, sides), request).prepared
    (format,) = prepared.plan.formats
    return Reply(format, prepared.rows_read, render(pipeline.report(prepared), format))
