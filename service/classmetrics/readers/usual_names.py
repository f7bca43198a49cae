"""The names that people give to the columns of truth and predictions."""

import re
from collections.abc import Mapping, Sequence

from classmetrics.schemas.roles import Y_PRED, Y_TRUE, Role

_KINDS = ("", "label", "labels", "class", "y", "value", "category", "target")
_WORDS = {
    Y_TRUE: ("true", "truth", "actual", "actuals", "groundtruth", "gt", "gold", "target", "targets", "obs", "observed"),
    Y_PRED: ("pred", "preds", "predict", "predicted", "prediction", "predictions"),
}
_ROLE_OF = {
    name: role
    for role, words in _WORDS.items()
    for word in words
    for kind in _KINDS
    for name in (word + kind, kind + word)
} | {"ytest": Y_TRUE, "yhat": Y_PRED}
_EITHER = ("label", "labels")


def column_key(name: str) -> str:
    return name.strip().casefold()


def plain_name(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def usual_columns(free: Mapping[int, str], roles: Sequence[Role], has_scores: bool) -> dict[Role, list[int]]:
    """The candidates for each of these roles, among the columns that have none yet."""
    plain = {position: plain_name(name) for position, name in free.items()}
    found = {role: [position for position, name in plain.items() if _ROLE_OF.get(name) is role] for role in roles}
    # "label" takes the one role that is left. Scores leave none for a prediction, which they can make themselves.
    left = [role for role in roles if not found[role] and not (role is Y_PRED and has_scores)]
    if len(left) == 1:
        found[left[0]] = [position for position, name in plain.items() if name in _EITHER]
    return {role: own for role, own in found.items() if own}
