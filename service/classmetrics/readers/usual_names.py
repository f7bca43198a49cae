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
# Words that only hint at a role, as in "predicted_label_bert".
HINTS = {
    Y_TRUE: re.compile(r"true|truth|actual|gt|gold|real|target|obs|observed|ref|reference|expected|ytrue|ytest"),
    Y_PRED: re.compile(r"y?pred.*|y?hat|output|resp.*|guess|model|estimate.*|inferred|completion|reply"),
}


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold()))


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
    taken = {position for own in found.values() for position in own}
    words = {word for position, name in free.items() if position not in taken for word in words_of(name)}
    # Beside a column that may have that role, "label" is as likely a copy of the other one.
    if len(left) == 1 and not any(map(HINTS[left[0]].fullmatch, words - {"model"})):
        found[left[0]] = [position for position, name in plain.items() if name in _EITHER]
    return {role: own for role, own in found.items() if own}
