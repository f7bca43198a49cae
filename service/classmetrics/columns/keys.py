"""Which columns of two tables may hold the same ids. These are offered as fixes, and never used unasked."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from classmetrics.columns.names import is_id_name, is_index
from classmetrics.columns.profiles import Profile
from classmetrics.formats.raw import column_key

_MOST_KEY_COLUMNS = 4


class JoinKey(NamedTuple):
    of_truth: Sequence[Profile]
    of_predictions: Sequence[Profile]

    @property
    def has_names(self) -> bool:
        return not any(is_index(column.name) for column in (*self.of_truth, *self.of_predictions))

    @property
    def is_in_step(self) -> bool:
        return all(one.keys == other.keys for one, other in zip(self.of_truth, self.of_predictions, strict=True))


def likely_keys(truth: Sequence[Profile], predictions: Sequence[Profile]) -> list[JoinKey]:
    """Best first."""
    true, predicted = (
        {column_key(column.name): column for column in side if not (column.has_fractions or column.is_nested)}
        for side in (truth, predictions)
    )
    shared = [(column, predicted[name]) for name, column in true.items() if name in predicted]
    apart = product(
        [column for name, column in true.items() if name not in predicted],
        [column for name, column in predicted.items() if name not in true],
    )
    pairs = [pair for pair in shared if pair[0].is_nearly_distinct] + [pair for pair in apart if _may_be_ids(*pair)]
    singles = [JoinKey([one], [other]) for one, other in sorted(pairs, key=lambda pair: _rank(*pair))]
    if any(key.of_truth[0].is_distinct and not key.of_truth[0].is_row_number for key in singles):
        return singles
    return [*_of_several_columns(shared), *singles]


def _may_be_ids(one: Profile, other: Profile) -> bool:
    """Of two columns with different names. The first rows of long tables in different orders share no id."""
    if is_id_name(one.name) and is_id_name(other.name):
        return True
    is_plain_index = any(is_index(column.name) and column.is_row_number for column in (one, other))
    are_alike = set(map(type, one.values)) == set(map(type, other.values)) and one.is_prose == other.is_prose
    may_meet_later = not one.is_whole and other.is_nearly_distinct and are_alike
    return one.is_nearly_distinct and not is_plain_index and (one.shared_with(other) >= 0.5 or may_meet_later)


def _rank(one: Profile, other: Profile) -> tuple[bool, bool, float, bool]:
    are_named = one.name == other.name or (is_id_name(one.name) and is_id_name(other.name))
    return one.is_row_number and other.is_row_number, not one.is_distinct, -one.shared_with(other), not are_named


def _of_several_columns(shared: Sequence[tuple[Profile, Profile]]) -> Iterator[JoinKey]:
    """The fewest columns of both tables that tell the truth's rows apart."""
    parts = [pair for pair in shared if not pair[0].is_distinct]
    parts.sort(key=lambda pair: not is_id_name(pair[0].name))
    for size in range(2, min(len(parts), _MOST_KEY_COLUMNS) + 1):
        key = JoinKey(*zip(*parts[:size], strict=True))
        rows = list(zip(*(column.keys for column in key.of_truth), strict=True))
        if len(set(rows)) == len(rows):
            yield key
            return
