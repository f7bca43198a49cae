"""Fixes that change which of a table's columns are read. Without a header there is no choice, and so no such fix."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from classmetrics.errors import Fix
from classmetrics.schemas.options import NEED_SCORES, Options
from classmetrics.schemas.roles import Y_BASELINE_SCORE, Y_PRED, Y_SCORE, Key, Role, keys_of

FLATTEN = Fix("If each item is a row, as in batches, tokens or masks", {"flatten": True})


class Asked(Protocol):
    """A table, or the plan made from it."""

    @property
    def options(self) -> Options: ...
    @property
    def names(self) -> Mapping[Key, str]: ...
    @property
    def has_header(self) -> bool: ...


def dropping(names: Iterable[str], options: Options) -> dict[str, Any]:
    """The changes that unset those of these options that were given."""
    return dict.fromkeys(sorted(options.model_fields_set.intersection(names)))


def not_including(part: str, options: Options) -> dict[str, Any]:
    needless = dropping(("max_mistakes", "show_columns") if part == "mistakes" else (), options)
    return {"include": [other for other in options.include or () if other != part] or None} | needless


def leaving_out(description: str, role: Role, request: Asked) -> list[Fix]:
    return [Fix(description, _turned_off(role, request))] if _can_leave_out(role, request) else []


def reading_as(description: str, role: Role, new: Role, request: Asked) -> list[Fix]:
    """A fix that gives the column of `role` the role `new`, if that is possible."""
    is_free = role in request.names and not keys_of(new, request.names)
    if not (request.has_header and is_free and (new is Y_SCORE or _can_leave_out(role, request))):
        return []
    return [Fix(description, {f"{new.name}_column": request.names[role]} | _turned_off(role, request))]


def _can_leave_out(role: Role, request: Asked) -> bool:
    """Whether the column can be left out: only from a table, and only if predictions or scores remain."""
    others = {key.role for key in request.names} - {role}
    return request.has_header and not others.isdisjoint((Y_PRED, Y_SCORE))


def _turned_off(role: Role, request: Asked) -> dict[str, Any]:
    """The changes that leave a role's column out, and unset the options that would then have nothing to apply to."""
    options = request.options
    changes = {f"{role.name}_column": ""} | dropping([f"{role.name}_prefix"], options)
    if role is Y_SCORE:
        changes |= dropping(NEED_SCORES, options)
        if options.includes("curves"):
            changes |= not_including("curves", options)
        if keys_of(Y_BASELINE_SCORE, request.names):
            changes |= _turned_off(Y_BASELINE_SCORE, request)
    return changes
