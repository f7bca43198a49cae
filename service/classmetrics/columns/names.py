"""The names that people and tools give to columns."""

import re
from collections.abc import Mapping, Sequence

from classmetrics.formats.raw import column_key, plain_name
from classmetrics.schemas.roles import Y_PRED, Y_TRUE, Role

_KINDS = ("", "label", "labels", "class", "y", "value", "category", "target")
_WORDS = {
    Y_TRUE: ("true", "truth", "actual", "actuals", "groundtruth", "gt", "gold", "target", "targets", "obs", "observed"),
    Y_PRED: ("pred", "preds", "predict", "predicted", "prediction", "predictions"),
}
USUAL_ROLE = {
    name: role
    for role, words in _WORDS.items()
    for word in words
    for kind in _KINDS
    for name in (word + kind, kind + word)
} | {"ytest": Y_TRUE, "yhat": Y_PRED}
EITHER_ROLE = ("label", "labels")
# Words that only hint at a role, as in "predicted_label_bert".
HINTS = {
    Y_TRUE: re.compile(r"true|truth|actual|gt|gold|real|target|obs|observed|ref|reference|expected|ytrue|ytest"),
    Y_PRED: re.compile(r"y?pred.*|y?hat|output|resp.*|guess|model|estimate.*|inferred|completion|reply"),
}
USAGE = "usage"  # Kaggle's solution files say in it which leaderboard a row is for
_INDEX_NAMES = ("", "unnamed: 0", "__index_level_0__")  # as pandas and R write their row labels
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:[gqu]?u?id|idx|index|key)$|^id[\W_])|[a-z]I[Dd]$")


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold()))


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def is_index(name: str) -> bool:
    return column_key(name) in _INDEX_NAMES


def without_index(names: Sequence[str]) -> list[str]:
    return [name for name in names if not is_index(name)]


def usual_columns(free: Mapping[int, str], roles: Sequence[Role], has_scores: bool) -> dict[Role, list[int]]:
    """The candidates for each of these roles, among the columns that have none yet."""
    plain = {position: plain_name(name) for position, name in free.items()}
    found = {role: [position for position, name in plain.items() if USUAL_ROLE.get(name) is role] for role in roles}
    # "label" takes the one role that is left. Scores leave none for a prediction, which they can make themselves.
    left = [role for role in roles if not found[role] and not (role is Y_PRED and has_scores)]
    taken = {position for positions in found.values() for position in positions}
    words = {word for position, name in free.items() if position not in taken for word in words_of(name)}
    # Beside a column that may have that role, "label" is as likely a copy of the other one.
    if len(left) == 1 and not any(map(HINTS[left[0]].fullmatch, words - {"model"})):
        found[left[0]] = [position for position, name in plain.items() if name in EITHER_ROLE]
    return {role: positions for role, positions in found.items() if positions}
