"""Finds the wanted columns among a table's names. It refuses nothing: `choice.py` does that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from classmetrics.columns.names import USAGE, is_index, usual_columns
from classmetrics.columns.wanted import Wanted, is_shared
from classmetrics.formats.raw import TableSample, column_key, plain_name
from classmetrics.schemas.roles import TIMESTAMP, Y_PRED, Y_SCORE, Y_TRUE, Key, Member, Role

Places = dict[Key, list[int]]  # each column's candidates, by position


@dataclass(frozen=True)
class Candidates:
    names: Sequence[str]
    places: Places
    lacking: dict[Key, str]  # the wanted names that the table cannot do without, and does not have

    def names_of(self, key: Key) -> list[str]:
        return [self.names[place] for place in self.places.get(key, ())]


def find_columns(sample: TableSample, wanted: Wanted, ids: Sequence[str] = ()) -> Candidates:
    """`ids` are the columns that a join matches by. None of them is a label just by being left over."""
    found = _among(sample.names, wanted, ids)
    if sample.ends_in_labels:
        return _with_last_columns(found, wanted)
    if sample.spare_names:
        asked = set(map(column_key, wanted.names.values()))
        spare = [name for name in sample.spare_names if column_key(name) in asked]
        found = _among([*sample.names, *spare], wanted, ids)
        if found.lacking:
            found = _among([*sample.names, *sample.spare_names], wanted, ids)
    if found.lacking and sample.may_grow:  # an absent key is a missing value, so any later record may bring it
        awaited = [name for key, name in found.lacking.items() if key not in wanted.patterns]
        found = _among([*found.names, *dict.fromkeys(awaited)], wanted, ids)
    return found


def _with_last_columns(found: Candidates, wanted: Wanted) -> Candidates:
    """Each column of labels that no option names keeps its usual place."""
    roles = [role for role in (Y_PRED, Y_TRUE) if role in wanted.names]
    last = zip(roles, reversed(range(len(found.names))), strict=False)
    places = found.places | {role: [place] for role, place in last if wanted.options.column(role) is None}
    return Candidates(found.names, places, _lacking(places, wanted))


def _among(names: Sequence[str], wanted: Wanted, ids: Sequence[str]) -> Candidates:
    reserved = {position for position, name in enumerate(names) if name in ids}
    places = _as_asked(names, wanted, reserved)
    taken = _taken(places)
    free = {position: name for position, name in enumerate(names) if position not in taken}
    places |= _by_usual_names(free, places, wanted)
    lacking = _lacking(places, wanted)
    role = wanted.side or (Y_PRED if wanted.has_rivals and Y_TRUE in places else None)
    if role in lacking and role in _open_roles(places, wanted):
        asked = {place for candidates in places.values() for place in candidates}
        left = [
            place
            for place, name in free.items()
            if not (place in asked or name in ids or is_index(name) or column_key(name) == USAGE)
        ]
        # "class_id" may be a label, but "id" alone is what an export leaves when it loses its other column.
        if len(left) == 1 and column_key(names[left[0]]) != "id":
            places[role] = left
            lacking = _lacking(places, wanted)
    return Candidates(names, places, lacking)


def _as_asked(names: Sequence[str], wanted: Wanted, reserved: set[int]) -> Places:
    """The columns that stand under a wanted name, or that the options describe."""
    options = wanted.options
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(column_key(name), []).append(position)
    places = {key: found for key, name in wanted.names.items() if (found := positions.get(column_key(name)))}
    if Y_PRED not in places and "*" in (asked := column_key(wanted.names.get(Y_PRED, ""))):  # as files differ in it
        pattern = re.compile(re.escape(asked).replace(r"\*", ".*", 1), re.DOTALL)
        matching = {place for place, name in enumerate(names) if pattern.fullmatch(column_key(name))}
        places |= {Y_PRED: found} if (found := sorted(matching - reserved - _taken(places))) else {}
    # "Sample Weight" is no guess, but our own name as a spreadsheet would spell it.
    unasked = {
        plain_name(name): key
        for key, name in wanted.names.items()
        if key is key.role and key not in (*places, Y_TRUE, Y_PRED) and options.column(key) is None
    }
    taken = _taken(places)
    for position, name in enumerate(names):
        if position not in taken and (key := unasked.get(plain_name(name))):
            places.setdefault(key, []).append(position)
    for role, ends in sorted(wanted.patterns.items(), key=lambda item: -len("".join(item[1]))):  # "p_old_" before "p_"
        places |= _by_pattern(role, *ends, names, reserved | _taken(places))
    if Y_SCORE in wanted.names and Y_SCORE not in places and options.column(Y_SCORE) is None:
        by_class = {str(label): positions.get(column_key(str(label))) for label in options.score_labels or ()}
        if all(by_class.values()):
            places |= {Member(Y_SCORE, label): found for label, found in by_class.items() if found}
    return places


def _by_pattern(role: Role, prefix: str, suffix: str, names: Sequence[str], taken: set[int]) -> Places:
    places: Places = {}
    for position, name in enumerate(map(str.strip, names)):
        end = len(name) - len(suffix)
        around = name[: len(prefix)].casefold(), name[end:].casefold()
        if end > len(prefix) and around == (prefix.casefold(), suffix.casefold()) and position not in taken:
            places.setdefault(Member(role, name[len(prefix) : end]), []).append(position)
    return places


def _open_roles(places: Places, wanted: Wanted) -> list[Role]:
    """The columns of labels that no option names. A threshold asks for predictions from the scores."""
    options = wanted.options
    roles = (Y_TRUE, Y_PRED) if options.threshold is None else (Y_TRUE,)
    return [role for role in roles if role in wanted.names and role not in places and options.column(role) is None]


def _by_usual_names(free: dict[int, str], places: Places, wanted: Wanted) -> Places:
    if not (roles := _open_roles(places, wanted)):
        return {}
    found = usual_columns(free, roles, has_scores=wanted.side is None and _has(places, Y_SCORE))
    if wanted.side is Y_TRUE:  # no prediction is here for "label" to be, so beside "target" it is a second candidate
        labels = [position for position, name in free.items() if column_key(name) == "label"]
        found = {Y_TRUE: sorted({*found.get(Y_TRUE, ()), *labels})}
    return {role: positions for role, positions in found.items() if positions}


def _lacking(places: Places, wanted: Wanted) -> dict[Key, str]:
    options = wanted.options
    has_scores = _has(places, Y_SCORE) or options.pattern(Y_SCORE) or options.column(Y_SCORE)
    needed = (Y_TRUE, TIMESTAMP) if has_scores else (Y_TRUE, Y_PRED, TIMESTAMP)
    lacking = {
        key: name
        for key, name in wanted.names.items()
        if key not in places and (key.role in needed or key.role.is_family or options.column(key.role))
    }
    lacking |= {role: "<label>".join(ends) for role, ends in wanted.patterns.items() if not _has(places, role)}
    if wanted.side is Y_PRED and not (has_scores or Y_PRED in wanted.names or options.model_columns):
        lacking[Y_SCORE] = Y_SCORE.name
    return {key: name for key, name in lacking.items() if wanted.side is None or not is_shared(key)}


def _taken(places: Places) -> set[int]:
    """A column that is only shown or searched can have another role too."""
    return {place for key, candidates in places.items() if key.role.holds != "raw" for place in candidates}


def _has(places: Places, role: Role) -> bool:
    return any(key.role is role for key in places)
