"""What a client sends. Input is read here and reduced first, so a billion rows travel as their tally."""

import gzip
from dataclasses import dataclass, field
from typing import Any, ClassVar

import msgspec

from classmetrics import pipeline
from classmetrics.core.checks.findings import Found
from classmetrics.doubts.checks import FINDINGS
from classmetrics.outputs.document import finding_data, with_inspection
from classmetrics.schemas.formats import Document
from classmetrics.schemas.options import TableOptions
from classmetrics.schemas.roles import CLUSTER, COUNT, SQUARED_WEIGHT, TIMESTAMP
from classmetrics.schemas.tasks import LABEL_SETS, Task
from classmetrics.tally.applied import included_parts, resolved_options
from classmetrics.tally.counts import counts_of
from classmetrics.tally.resolve import Resolved
from classmetrics.values.codes import code

_GZIP_FROM = 1 << 16
# Counts hold what these options made of the rows.
SPENT = frozenset({*TableOptions.model_fields, "label_map", "answer_pattern", "flatten", "matrix_truth"})
_OF_ROWS = frozenset({"max_mistakes", "show_columns", "slice_by"})  # they are answered here, so no row is sent


@dataclass(frozen=True)
class Payload:
    task: Task
    content: bytes
    gzipped: bool
    # What the service cannot know in full: the options as applied, and the findings about the input.
    options: dict[str, Any]
    findings: list[Found]
    report: Document | None = None  # if there is nothing to ask
    inspection: Document = field(default_factory=dict)
    verb: ClassVar[str] = "evaluate"

    @classmethod
    def of(cls, read: pipeline.Read) -> "Payload":
        resolved, _, prepared = read
        if "prometheus" in resolved.plan.formats and not len(prepared.evidence.mass.rows):
            # A period with no truth. Asked for JSON, a service would refuse it, and there is nothing to measure.
            return cls(resolved.plan.task, b"", False, {}, [], pipeline.report(prepared))
        content, gzipped = packed(_smallest_request(resolved, prepared))
        return cls(
            resolved.plan.task, content, gzipped, prepared.options, prepared.findings, inspection=prepared.inspection
        )

    def completed(self, report: Document) -> Document:
        known = {*FINDINGS, *(found.code for found in self.findings)}  # doubts are judged here, on what was read
        of_service = [finding for finding in report["findings"] if finding["code"] not in known]
        report = report | {"options": self.options, "findings": [*map(finding_data, self.findings), *of_service]}
        return with_inspection(report, self.inspection) if self.inspection else report


def packed(request: dict[str, Any]) -> tuple[bytes, bool]:
    """As JSON, and whether that is gzipped."""
    content = msgspec.json.encode(request)
    return (gzip.compress(content, 1), True) if len(content) >= _GZIP_FROM else (content, False)


def _smallest_request(resolved: Resolved, prepared: pipeline.Prepared) -> dict[str, Any]:
    """The smallest request that has the same report, for a service to finish."""
    # The columns and labels have been read, so the service must not guess at them again.
    options: dict[str, Any] = {"label_format": "sets"} if resolved.plan.task == LABEL_SETS else {}
    options |= {name: value for name, value in prepared.options.items() if name not in SPENT | _OF_ROWS | {"include"}}
    options |= resolved_options(resolved) | {"na_values": [], "on_doubt": "warn"}
    if include := included_parts(resolved.plan, prepared.evidence) - {"mistakes"}:
        options["include"] = sorted(include)
    counts = counts_of(resolved, marks_unknown=True)
    if TIMESTAMP.name in counts and not resolved.plan.options.includes("counts"):
        # The same options cut no span, so its start will do, at half the size.
        counts[TIMESTAMP.name] = [span.partition("/")[0] for span in counts[TIMESTAMP.name]]
    if CLUSTER.name in counts and not resolved.plan.options.includes("counts"):  # they may be people's ids
        counts[CLUSTER.name] = code(counts[CLUSTER.name]).codes.tolist()
    if max(counts[COUNT.name]) == 1:  # each row stands for itself, which needs no saying
        counts = {name: column for name, column in counts.items() if name not in (COUNT.name, SQUARED_WEIGHT.name)}
    return counts | options
