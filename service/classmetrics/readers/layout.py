"""Finds the columns that a request uses among a table's names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some
from classmetrics.readers.likely import Preview, better_column, fix_to_use, likely_columns, likely_pairs
from classmetrics.readers.usual_names import column_key, plain_name, usual_columns
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import (
    COUNT,
    GROUP,
    TABLE_ROLES,
    TIMESTAMP,
    Y_BASELINE,
    Y_BASELINE_SCORE,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Key,
    Member,
    Role,
)

_COUNT_NAMES = {"count", "n", "cnt", "freq", "len", "count(*)", "count(1)", "count_star()", "f0_"}
_MOST_FIXES = 4
# Whose word each of these columns is. A report compares the three, so no two may share a column.
_SOURCE = {
    Y_TRUE: "truth",
    Y_PRED: "model",
    Y_SCORE: "model",
    Y_CONFIDENCE: "model",
    Y_BASELINE: "baseline",
    Y_BASELINE_SCORE: "baseline",
}

Places = dict[Key, list[int]]


class Fit(IntEnum):
    """How well some names serve as the header."""

    NOT = 0
    BY_USUAL_NAMES = 1
    EXACTLY = 2


@dataclass(frozen=True)
class Layout:
    """What a reader is to look for. Every reader of tables asks this, and nothing else, which columns to give."""

    options: Options
    multilabel: bool = False

    @cached_property
    def wanted(self) -> dict[Key, str]:
        """The name under which each column is looked for first."""
        options = self.options
        given = {role: options.column(role) for role in TABLE_ROLES}
        # A name that the caller gave to one column is not also found as another, unless that one is needed.
        claimed = {column_key(name) for name in (*given.values(), *(options.group_by or ())) if name}

        def is_looked_for(role: Role) -> bool:
            if role.holds == "times":
                return options.uses_time
            is_free = role.name not in claimed or role in (Y_TRUE, Y_PRED)
            return role.is_found_unasked and is_free and options.pattern(role) is None

        wanted: dict[Key, str] = {
            role: name or role.name for role, name in given.items() if name or (name is None and is_looked_for(role))
        }
        if Y_TRUE not in wanted and options.reference_until is None:
            raise invalid("y_true_column is empty, but only drift can do without true labels.")
        ours, theirs = (options.pattern(role) or () for role in (Y_SCORE, Y_BASELINE_SCORE))
        if ours and list(map(str.casefold, ours)) == list(map(str.casefold, theirs)):
            raise _compared_with_itself("<label>".join(ours), Y_SCORE, Y_BASELINE_SCORE)
        return wanted | {Member(GROUP, name): name for name in options.group_by or ()}

    def lacking(self, header: Sequence[str]) -> dict[Key, str]:
        """The wanted names that a table with this header cannot do without, and does not have."""
        return self._lacking(self._places(header))

    def fit(self, header: Sequence[str]) -> Fit:
        if not self._lacking(named := self._named(header)):
            return Fit.EXACTLY
        return Fit.NOT if self._lacking(named | self._usual(header, named)) else Fit.BY_USUAL_NAMES

    def find(self, header: Sequence[str], preview: Callable[[], Preview] = dict) -> dict[Key, int]:
        """The position of each column that is used. `preview` is called to check a usual name, or suggest a fix."""
        places = self._places(header)
        if lacking := self._lacking(places):
            raise self._not_found(lacking, places, header, preview())
        _refuse_doubt(places, header, preview)
        used = {key: own[0] for key, own in places.items()}
        _refuse_shared(used, header)
        if Y_TRUE in used and Y_PRED in used and len(header) > len(used):
            self._refuse_unlike(used, header, preview)
        if self.options.column(COUNT) is None:
            _refuse_unnamed_count(header, set(used.values()))
        return used

    def _refuse_unlike(self, used: Mapping[Key, int], header: Sequence[str], preview: Callable[[], Preview]) -> None:
        """A usual name can mean something else: `Obs` may number the rows, and `target` be a stance's subject."""
        names = {role: header[used[role]].strip() for role in (Y_TRUE, Y_PRED)}
        guessed = [role for role, name in names.items() if column_key(name) != column_key(self.wanted.get(role, ""))]
        first_rows = {name.strip(): cells for name, cells in preview().items()} if guessed else {}
        free = [name.strip() for position, name in enumerate(header) if position not in used.values()]
        for role in guessed:
            name, other = names[role], names[Y_PRED if role is Y_TRUE else Y_TRUE]
            if better := better_column(name, other, free, first_rows):
                raise ClassmetricsError(
                    "ambiguous_column",
                    f"By its name, {quote(name)} is {role.name}. But it hardly shares a value with {quote(other)}, "
                    f"and {quote(better)} does.",
                    fixes=[fix_to_use({f"{role.name}_column": own}) for own in (better, name)],
                )

    def _places(self, header: Sequence[str]) -> Places:
        named = self._named(header)
        return named | self._usual(header, named)

    def _named(self, header: Sequence[str]) -> Places:
        """The columns that stand under a wanted name, or that the options describe."""
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            positions.setdefault(column_key(name), []).append(position)
        places = {key: own for key, name in self.wanted.items() if (own := positions.get(column_key(name)))}
        # "Sample Weight" is no guess, but our own name as a spreadsheet would spell it.
        unasked = {
            plain_name(name): key
            for key, name in self.wanted.items()
            if key is key.role and key not in (*places, Y_TRUE, Y_PRED) and self.options.column(key) is None
        }
        taken = _taken(places)
        for position, name in enumerate(header):
            if position not in taken and (key := unasked.get(plain_name(name))):
                places.setdefault(key, []).append(position)
        patterns = {role: pattern for role in TABLE_ROLES if (pattern := self.options.pattern(role))}
        for role in sorted(patterns, key=lambda role: -len("".join(patterns[role]))):  # "p_old_" chooses before "p_"
            places |= _by_pattern(role, *patterns[role], header, _taken(places))
        if Y_SCORE in self.wanted and Y_SCORE not in places and self.options.column(Y_SCORE) is None:
            by_class = {str(label): positions.get(column_key(str(label))) for label in self.options.score_labels or ()}
            if all(by_class.values()):
                places |= {Member(Y_SCORE, label): own for label, own in by_class.items() if own}
        return places

    def _usual(self, header: Sequence[str], named: Places) -> Places:
        options, taken = self.options, _taken(named)
        open_roles = [role for role in (Y_TRUE, Y_PRED) if role not in named and options.column(role) is None]
        if options.threshold is not None:  # it asks for predictions from the scores
            open_roles = [role for role in open_roles if role is Y_TRUE]
        if not open_roles:
            return {}
        free = {position: name for position, name in enumerate(header) if position not in taken}
        return dict(usual_columns(free, open_roles, has_scores=_has(named, Y_SCORE)).items())

    def _lacking(self, places: Places) -> dict[Key, str]:
        options = self.options
        implied = (Y_TRUE, TIMESTAMP, GROUP) if _has(places, Y_SCORE) else (Y_TRUE, Y_PRED, TIMESTAMP, GROUP)
        needed = {key: name for key, name in self.wanted.items() if key.role in implied or options.column(key.role)}
        lacking = {key: name for key, name in needed.items() if key not in places}
        for role in TABLE_ROLES:
            if (pattern := options.pattern(role)) and not _has(places, role):
                lacking[role] = "<label>".join(pattern)
        if options.pattern(Y_SCORE) or options.column(Y_SCORE):  # once those are found, they stand in for y_pred
            lacking = {key: name for key, name in lacking.items() if key is not Y_PRED or options.column(Y_PRED)}
        return lacking

    def _not_found(
        self, lacking: Mapping[Key, str], places: Places, header: Sequence[str], preview: Preview
    ) -> ClassmetricsError:
        names = [name.strip() for name in header if name.strip()]
        listed = list(dict.fromkeys([*names, *(name.strip() for name in preview if name.strip())]))
        found = {key: header[own[0]].strip() for key, own in places.items()}
        fixes = likely_columns(
            lacking,
            found,
            dict.fromkeys(listed, ()) | {name.strip(): own for name, own in preview.items() if name.strip()},
            self.options,
            self.multilabel,
        )[:_MOST_FIXES]
        if lacking.keys() == {Y_TRUE} and self.options.reference_until is not None:
            fixes.insert(0, Fix("For drift alone, without truth", {"y_true_column": ""}))
        cause = f"There is no column {' or '.join(map(quote, lacking.values()))}."
        if not fixes:
            options = dict.fromkeys("group_by" if key.role is GROUP else f"{key.name}_column" for key in lacking)
            cause += f" Name the right one with the option {' and '.join(options)}."
        cause += f" The columns are: {quote_some(listed, most=20) or 'none'}."
        return ClassmetricsError("column_not_found", cause, listed[:1000], fixes=fixes)


def _refuse_doubt(places: Places, header: Sequence[str], preview: Callable[[], Preview]) -> None:
    names = {key: [header[place].strip() for place in own] for key, own in places.items()}
    doubts = {key: own for key, own in names.items() if len(own) > 1}
    for key, own in doubts.items():
        if len(set(map(column_key, own))) < len(own) or key not in (Y_TRUE, Y_PRED):
            cause = f"The column name {quote(own[0])} stands {len(own)} times. Rename or remove all but one."
            raise ClassmetricsError("ambiguous_column", cause)
    if doubts:
        roles = Y_TRUE, Y_PRED
        pairs = likely_pairs(names.get(Y_TRUE, [""]), names.get(Y_PRED, [""]), preview())[:_MOST_FIXES]
        choices = [
            {f"{role.name}_column": name for role, name in zip(roles, pair, strict=True) if role in doubts}
            for pair in pairs
        ]
        cause = " ".join(f"Each of {quote_some(own)} could be {key.name}." for key, own in doubts.items())
        raise ClassmetricsError("ambiguous_column", cause, fixes=list(map(fix_to_use, choices)))


def _refuse_shared(used: Mapping[Key, int], header: Sequence[str]) -> None:
    first_role: dict[int, Role] = {}
    for key, position in used.items():
        if key.role in _SOURCE:
            first = first_role.setdefault(position, key.role)
            if _SOURCE[first] != _SOURCE[key.role]:
                raise _compared_with_itself(header[position].strip(), first, key.role)


def _compared_with_itself(name: str, one: Role, other: Role) -> ClassmetricsError:
    if Y_TRUE in (one, other):
        advice = "If the truth is in another file, give that file as truth (--truth)."
    else:
        advice = (
            "A baseline is read from the table of predictions, never from the truth's. "
            "Put both models' columns in that table, under different names."
        )
    return invalid(
        f"The column {quote(name)} would be both {one.name} and {other.name}, and so be compared with itself. "
        f"Name each one's own. {advice}"
    )


def _taken(places: Places) -> set[int]:
    return {place for own in places.values() for place in own}


def _has(places: Places, role: Role) -> bool:
    return any(key.role is role for key in places)


def _by_pattern(role: Role, prefix: str, suffix: str, header: Sequence[str], taken: set[int]) -> Places:
    places: Places = {}
    for position, name in enumerate(map(str.strip, header)):
        end = len(name) - len(suffix)
        around = name[: len(prefix)].casefold(), name[end:].casefold()
        if end > len(prefix) and around == (prefix.casefold(), suffix.casefold()) and position not in taken:
            places.setdefault(Member(role, name[len(prefix) : end]), []).append(position)
    return places


def _refuse_unnamed_count(header: Sequence[str], used: set[int]) -> None:
    for position, name in enumerate(map(str.strip, header)):
        if column_key(name) in _COUNT_NAMES and position not in used:
            raise ClassmetricsError(
                "ambiguous_column",
                f"The column {quote(name)} may say how many rows each row stands for.",
                fixes=[Fix("If it does", {"count_column": name}), Fix("If it does not", {"count_column": ""})],
            )
