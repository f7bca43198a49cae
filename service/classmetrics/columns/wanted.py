"""What the options ask of a table, before it is opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from classmetrics.columns.names import EITHER_ROLE, USUAL_ROLE
from classmetrics.errors import invalid
from classmetrics.formats.raw import Reading, column_key, plain_name
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import (
    MODEL_LABELS,
    MODEL_SCORES,
    SHOWN_ID,
    TABLE_ROLES,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Key,
    Member,
    Role,
)
from classmetrics.schemas.tasks import Task

_NAMED_IN_A_HEADER = (Y_TRUE, Y_PRED, Y_SCORE, MODEL_LABELS, MODEL_SCORES)
_USUAL_NAMES = frozenset({*USUAL_ROLE, *EITHER_ROLE, "id", "key"})


def is_shared(key: Key) -> bool:
    """Whether the column may stand in either table of a join, as groups, weights, times and clusters may."""
    return key.role.holds not in ("labels", "scores")


def as_names(option: str | Sequence[str] | None) -> list[str]:
    return [name for name in ([option] if isinstance(option, str) else option or ()) if name]


def shown_ids(names: Sequence[str]) -> dict[Key, str]:
    return {Member(SHOWN_ID, str(number)): name for number, name in enumerate(names)}


@dataclass(frozen=True)
class Wanted:
    options: Options
    task: Task
    side: Role | None = None  # in a join, whose table it is: Y_TRUE's or Y_PRED's
    has_no_header: bool = False  # whatever the options say
    has_rivals: bool = False  # it is matched with other models' tables, though it may hold its own truth

    @property
    def is_matched(self) -> bool:
        return self.side is not None or self.has_rivals

    @cached_property
    def names(self) -> dict[Key, str]:
        """The name under which each column is looked for first."""
        options = self.options
        given = {role: options.column(role) for role in TABLE_ROLES}
        # A name that the caller gave to one column is not also found as another, unless that one is needed.
        members: dict[Key, str] = {key: key.name for key in options.members if self.takes(key)}
        if options.includes("mistakes") and not self.is_matched:
            members |= shown_ids(as_names(options.id_column))
        counted = (name for key, name in members.items() if key.role.holds != "raw")
        claimed = {column_key(name) for name in (*given.values(), *counted) if name}

        def is_looked_for(role: Role) -> bool:
            if role.holds == "times":
                return options.uses_time
            if options.model_columns and role is not Y_TRUE and not is_shared(role):
                return False
            is_free = role.name not in claimed or role in (Y_TRUE, Y_PRED)
            return role.is_found_unasked and is_free and options.pattern(role) is None

        if given[Y_TRUE] == "" and options.reference_until is None:
            raise invalid("y_true_column is empty, but only drift can do without true labels.")
        names: dict[Key, str] = {
            role: name or role.name
            for role, name in given.items()
            if (name or (name is None and is_looked_for(role))) and self.takes(role)
        }
        return names | members

    @cached_property
    def patterns(self) -> dict[Role, tuple[str, str]]:
        """Of the roles that have a column for each class."""
        return {role: ends for role in TABLE_ROLES if (ends := self.options.pattern(role)) and self.takes(role)}

    def takes(self, key: Key) -> bool:
        """The truth is read only from the truth's table, and predictions and scores only from the other."""
        return self.side is None or is_shared(key) or (key is Y_TRUE) == (self.side is Y_TRUE)

    @property
    def called(self) -> str:
        """A side, in a message."""
        return "the truth" if self.side is Y_TRUE else "the predictions"

    @property
    def option_prefix(self) -> str:
        return "truth_" if self.side is Y_TRUE else ""

    def option(self, name: str) -> Any:
        """One that the truth's table may have for itself, as `truth_header` is."""
        if name == "header" and self.has_no_header:
            return False
        value = getattr(self.options, self.option_prefix + name)
        return getattr(self.options, name) if value is None else value

    @property
    def ids(self) -> list[str] | None:
        """Those that were asked for. No name at all matches by position."""
        if not self.is_matched:
            return None
        asked = self.option("id_column")
        asked = self.options.truth_id_column if asked is None else asked
        return None if asked is None else as_names(asked)

    def reading(self, limits: Limits) -> Reading:
        labels = [name for key, name in self.names.items() if key.role in _NAMED_IN_A_HEADER]
        names = [*self.names.values(), *(self.ids or ())]
        declared = [name for key, name in self.names.items() if key.role.is_family or self.options.column(key.role)]
        return Reading(
            limits,
            self.option("header"),
            self.option("charset"),
            self.option("sheet"),
            self.option("records_path"),
            may_lack_path=self.side is Y_TRUE and self.options.truth_records_path is None,
            asked_names={plain_name(name) for name in (*labels, *(self.ids or ()))},
            usual_names=_USUAL_NAMES,
            paths=list(dict.fromkeys(name.strip() for name in names if "." in name)),
            parents=list(
                dict.fromkeys(start.rpartition(".")[0] for start, _ in self.patterns.values() if "." in start)
            ),
            is_side=self.is_matched,
            is_matrix=self.options.matrix_truth is not None,
            has_lists=self.task.has_sets or bool(self.options.flatten),
            has_spans=self.task.has_spans,
            may_be_one_column=self.is_matched and not self.ids and set(declared) <= {"1"},
            label_separator=self.options.label_separator,
            null_is_missing=self.options.na_values is None,
            option_prefix=self.option_prefix,
            truth_follows_charset=self.side is Y_PRED and self.options.truth_charset is None,
        )
