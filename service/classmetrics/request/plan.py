"""Options resolve once, against the columns that are there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct

from classmetrics.columns.table import Implied, Table, refuse_other_columns
from classmetrics.core.checks.gates import Gate
from classmetrics.core.evidence import Conventions
from classmetrics.errors import invalid, quote
from classmetrics.formats.raw import Batch
from classmetrics.request.conflicts import check_request
from classmetrics.request.value import Request
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import COUNT, LABEL_ROLES, Y_SCORE, Y_TRUE, Key, Member, Role, keys_of
from classmetrics.schemas.tasks import Task
from classmetrics.values.codes import Coded
from classmetrics.values.tags import renames_a_tag
from classmetrics.values.times import Clock

_LABEL_KEYS = frozenset(LABEL_ROLES)


class Plan(Struct, frozen=True):
    options: Options
    sent_options: Options  # before some had defaults filled in
    task: Task
    limits: Limits
    formats: tuple[Format, ...]  # that the report will be written in
    names: Mapping[Key, str]
    has_header: bool
    applied: Mapping[str, Any]
    implied: Implied
    gates: list[Gate]
    clock: Clock | None
    has_only_labels: bool  # no other column is read

    @property
    def may_be_stored_counts(self) -> bool:
        return COUNT in self.names and not self.has_header

    @property
    def on_doubt(self) -> str:
        """Counts that one release wrote must open in every later one, whatever that has learned to doubt."""
        return self.options.on_doubt or ("warn" if self.may_be_stored_counts else "refuse")

    @property
    def conventions(self) -> Conventions:
        options = self.options
        return Conventions(
            float(options.zero_division),
            options.beta,
            options.confidence_level,
            options.top_k,
            options.target_precision,
            options.target_recall,
            options.target_fpr,
            (options.cost_fp, options.cost_fn) if options.cost_fp and options.cost_fn else None,
            options.target_accuracy,
        )

    def score_columns(self, role: Role) -> list[Key]:
        """Where each class has a column, every model's stand in the order of the first model's."""
        return [role] if role in self.names else [Member(role, key.name) for key in keys_of(Y_SCORE, self.names)]

    def called(self, key: Key) -> str:
        """A column, in a message."""
        return key.name if key is key.role and self.names[key] == key.name else f"the column {quote(self.names[key])}"

    def check_further(self, table: Table) -> None:
        """Each table is checked as the first was, so that their order cannot decide a refusal."""
        check_request(table, self.task, self.limits, self.formats[0])
        refuse_other_columns(self.names, table.names)
        if table.options != self.sent_options:
            raise invalid(f"{table.source} holds other options than the first file. Each needs the same ones.")


def make_plan(table: Table, request: Request) -> Plan:
    task, sent = request.task, table.options
    formats = request.outputs or (sent.format or request.accepted,)
    check_request(table, task, request.limits, formats[0])
    defaults = _defaults(table, task)
    options = sent.model_copy(update=defaults) if defaults else sent
    gates = list(map(Gate.parse, options.gates or ()))
    clock = Clock(options) if options.uses_time else None
    columns = table.names, table.has_header, table.applied, table.implied
    return Plan(options, sent, task, request.limits, formats, *columns, gates, clock, table.names.keys() <= _LABEL_KEYS)


def _defaults(table: Table, task: Task) -> dict[str, Any]:
    """Those that depend on other options, or on the columns."""
    options = table.options
    defaults: dict[str, Any] = {}
    if options.for_missing_prediction != options.missing_prediction:
        defaults["missing_prediction"] = options.for_missing_prediction
    if not table.names[Y_TRUE] and "missing_truth" not in options.model_fields_set:
        defaults["missing_truth"] = "drop"
    if task.has_spans and options.label_map:  # the other entries do their work as the tags are read
        defaults["label_map"] = {old: new for old, new in options.label_map.items() if not renames_a_tag(new)}
    if task.has_sets and Y_SCORE in table.names and options.score_labels is None:
        if options.label_format != "indicator":
            raise invalid("Lists of scores need score_labels, to name each position's class.")
        defaults["score_labels"] = options.labels
    return defaults


def with_truth_column(table: Table) -> Table:
    """Drift needs no truth. A log that has no such column is read as one whose truth has yet to come."""
    if table.options.reference_until is None or not table.names:
        return table

    def filled(batch: Batch[Key]) -> Batch[Key]:
        return replace(batch, columns=batch.columns | {Y_TRUE: Coded([None], np.zeros(batch.rows, np.uint8))})

    return replace(table, names={Y_TRUE: "", **table.names}, batches=map(filled, table.batches))
