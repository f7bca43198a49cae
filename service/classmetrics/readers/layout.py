"""Finds the columns that a request uses among a table's names."""

from collections.abc import Sequence

from classmetrics.errors import ClassmetricsError, invalid, quote, quote_some
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import COUNT, GROUP, TABLE_ROLES, TIMESTAMP, Y_PRED, Y_SCORE, Y_TRUE, Key, Member, Role

_COUNT_NAMES = {"count", "n", "cnt", "freq", "len", "count(*)", "count(1)", "count_star()", "f0_"}


def column_key(name: str) -> str:
    return name.strip().casefold()


def wanted_names(options: Options) -> dict[Key, str]:
    """The name under which each column is looked for."""
    given = {role: options.column(role) for role in TABLE_ROLES}
    # A name that the caller gave to one column is not also found as another, unless that one is needed.
    claimed = {column_key(name) for name in (*given.values(), *(options.group_by or ())) if name}

    def is_looked_for(role: Role) -> bool:
        if role.holds == "times":
            return options.uses_time
        is_free = role.name not in claimed or role in (Y_TRUE, Y_PRED)
        return role.is_found_unasked and is_free and options.prefix(role) is None

    wanted: dict[Key, str] = {
        role: name or role.name for role, name in given.items() if name or (name is None and is_looked_for(role))
    }
    if Y_TRUE not in wanted:
        raise invalid("y_true_column is empty, but true labels are always needed.")
    return wanted | {Member(GROUP, name): name for name in options.group_by or ()}


def needed_names(options: Options, header: Sequence[str]) -> dict[Key, str]:
    """The wanted names that a table with this header cannot do without."""
    wanted, present = wanted_names(options), set(map(column_key, header))
    has_scores = options.prefix(Y_SCORE) is not None or column_key(wanted.get(Y_SCORE, "")) in present - {""}
    implied = (Y_TRUE, TIMESTAMP, GROUP) if has_scores else (Y_TRUE, Y_PRED, TIMESTAMP, GROUP)
    return {key: name for key, name in wanted.items() if key.role in implied or options.column(key.role)}


def find_columns(header: Sequence[str], options: Options) -> dict[Key, int]:
    """The position of each column that is used."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        positions.setdefault(column_key(name), []).append(position)
    for key, name in needed_names(options, header).items():
        if column_key(name) not in positions:
            raise not_found(key, name, header)
    found = {
        key: positions[column_key(name)] for key, name in wanted_names(options).items() if column_key(name) in positions
    }
    prefixes = {role: prefix for role in TABLE_ROLES if (prefix := options.prefix(role))}
    for role in sorted(prefixes, key=lambda role: -len(prefixes[role])):  # "p_old_" chooses before "p_"
        found |= _with_prefix(role, prefixes[role], header, {p for places in found.values() for p in places})
    for places in found.values():
        if len(places) > 1:
            detail = (
                f"The column name {quote(header[places[0]])} stands {len(places)} times. Rename or remove all but one."
            )
            raise ClassmetricsError("ambiguous_column", detail)
    used = {key: places[0] for key, places in found.items()}
    if used[Y_TRUE] == used.get(Y_PRED):
        raise invalid(f"The column {quote(header[used[Y_TRUE]])} would be both y_true and y_pred. Name each one's own.")
    if options.column(COUNT) is None:
        _refuse_unnamed_count(header, set(used.values()))
    return used


def not_found(key: Key, name: str, header: Sequence[str]) -> ClassmetricsError:
    option = "group_by" if key.role is GROUP else f"{key.name}_column"
    return _lacking(f"There is no column {quote(name)}.", header, f"Name the right one with {option}=<name>.")


def _lacking(cause: str, header: Sequence[str], way_out: str) -> ClassmetricsError:
    names = [name.strip() for name in header if name.strip()]
    detail = f"{cause} {way_out} The columns are: {quote_some(names, most=20) or 'none'}."
    return ClassmetricsError("column_not_found", detail, names[:1000])


def _with_prefix(role: Role, prefix: str, header: Sequence[str], used: set[int]) -> dict[Key, list[int]]:
    found: dict[Key, list[int]] = {}
    for position, name in enumerate(map(str.strip, header)):
        start, label = name[: len(prefix)], name[len(prefix) :]
        if label and start.casefold() == prefix.casefold() and position not in used:
            found.setdefault(Member(role, label), []).append(position)
    if not found:
        raise _lacking(f"No column starts with {quote(prefix)}.", header, f"Correct {role.name}_prefix.")
    return found


def _refuse_unnamed_count(header: Sequence[str], used: set[int]) -> None:
    for position, name in enumerate(map(str.strip, header)):
        if column_key(name) in _COUNT_NAMES and position not in used:
            raise ClassmetricsError(
                "ambiguous_column",
                f"The column {quote(name)} may say how many rows each row stands for. If it does, set "
                f"count_column={name}. If not, set count_column= with an empty name.",
            )
