"""What a client sends. Input is read here and reduced first, so a billion rows travel as their tally."""

import gzip
from dataclasses import dataclass
from typing import Any

import msgspec

from classmetrics.core.findings import Finding
from classmetrics.inputs.applied import applied_options, included_parts
from classmetrics.inputs.collect import Collector
from classmetrics.inputs.counts import counts_of
from classmetrics.inputs.doubts import input_findings
from classmetrics.inputs.evidence import to_evidence
from classmetrics.inputs.resolve import resolve
from classmetrics.schemas.options import TableOptions
from classmetrics.schemas.report import Document

_GZIP_FROM = 1 << 16


@dataclass(frozen=True)
class Payload:
    multilabel: bool
    content: bytes
    gzipped: bool
    options: dict[str, Any]  # as applied, which the service cannot know in full
    findings: list[Finding]  # about the input, likewise

    @classmethod
    def of(cls, collector: Collector) -> "Payload":
        request, options, findings = _smallest_request(collector)
        content = msgspec.json.encode(request)
        gzipped = len(content) >= _GZIP_FROM
        return cls(
            collector.plan.multilabel, gzip.compress(content, 1) if gzipped else content, gzipped, options, findings
        )

    def completed(self, report: Document) -> Document:
        ours = {finding["code"] for finding in self.findings}
        theirs = [finding for finding in report["findings"] if finding["code"] not in ours]
        return report | {"options": self.options, "findings": self.findings + theirs}


def _smallest_request(collector: Collector) -> tuple[dict[str, Any], dict[str, Any], list[Finding]]:
    """The smallest request that has the same report, for a service to finish; and what only we know."""
    plan, resolved = collector.plan, resolve(collector)
    evidence = to_evidence(resolved, collector)  # its refusals name rows, which the tally no longer has
    applied = applied_options(plan, resolved)
    # The columns and labels are settled, so the service must not guess at them again.
    options: dict[str, Any] = {"label_format": "sets"} if plan.multilabel else {}
    options |= {name: value for name, value in applied.items() if name not in (*TableOptions.model_fields, "label_map")}
    options |= resolved.settled_options | {"na_values": []}
    include = included_parts(plan, evidence.as_one_group())
    options |= {"include": sorted(include)} if include else {}
    counts = counts_of(resolved, plan, marks_unknown=True)
    if max(counts["count"]) == 1:  # each row stands for itself, which needs no saying
        counts = {name: column for name, column in counts.items() if name not in ("count", "sample_weight_squared")}
    return counts | options, applied, input_findings(collector, resolved, evidence)
