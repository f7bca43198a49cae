"""Finds the columns that a request uses among a table's names."""

from collections.abc import Sequence

from classmetrics.errors import ClassmetricsError, invalid, quote, quote_some
from classmetrics.inputs.table import GROUP, SCORE
from classmetrics.schemas.options import Options, TableOptions

ROLES = tuple(name.removesuffix("_column") for name in TableOptions.model_fields if name.endswith("_column"))
_COUNT_NAMES = {"count", "n", "cnt", "freq", "len", "count(*)", "count(1)", "count_star()", "f0_"}


def column_key(name: str) -> str:
    return name.strip().casefold()


def uses_time(options: Options) -> bool:
    return (options.window, options.since, options.until) != (None, None, None)


def wanted_names(options: Options) -> dict[str, str]:
    """The name under which each column is looked for."""
    wanted = {role: getattr(options, f"{role}_column") for role in ROLES}
    off = {"count": True, "timestamp": not uses_time(options), "y_score": options.y_score_prefix is not None}
    # A name that the caller gave to one column is not also found as another.
    claimed = {column_key(name) for name in (*wanted.values(), *(options.group_by or ())) if name}
    named = {
        role: name or role
        for role, name in wanted.items()
        if name
        or (name is None and not off.get(role) and (role not in claimed or role in ("y_true", "y_pred", "timestamp")))
    }
    if "y_true" not in named:
        raise invalid("y_true_column is empty, but true labels are always needed.")
    return named | {GROUP + name: name for name in options.group_by or ()}


def needed_names(options: Options, header: Sequence[str]) -> dict[str, str]:
    """The wanted names that a table with this header cannot do without."""
    wanted, present = wanted_names(options), set(map(column_key, header))
    has_scores = options.y_score_prefix is not None or column_key(wanted.get("y_score", "")) in present - {""}
    implied = ("y_true", "timestamp") if has_scores else ("y_true", "y_pred", "timestamp")
    return {
        key: name
        for key, name in wanted.items()
        if key in implied or key.startswith(GROUP) or getattr(options, f"{key}_column")
    }


def find_columns(header: Sequence[str], options: Options) -> dict[str, int]:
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
    if options.y_score_prefix:
        found |= _score_columns(header, options.y_score_prefix, {p for places in found.values() for p in places})
    for places in found.values():
        if len(places) > 1:
            detail = (
                f"The column name {quote(header[places[0]])} stands {len(places)} times. Rename or remove all but one."
            )
            raise ClassmetricsError("ambiguous_column", detail)
    used = {key: places[0] for key, places in found.items()}
    if used["y_true"] == used.get("y_pred"):
        raise invalid(
            f"The column {quote(header[used['y_true']])} would be both y_true and y_pred. Name each one's own."
        )
    if options.count_column is None:
        _refuse_unnamed_count(header, set(used.values()))
    return used


def not_found(key: str, name: str, header: Sequence[str]) -> ClassmetricsError:
    option = "group_by" if key.startswith(GROUP) else f"{key}_column"
    return _lacking(f"There is no column {quote(name)}.", header, f"Name the right one with {option}=<name>.")


def _lacking(cause: str, header: Sequence[str], way_out: str) -> ClassmetricsError:
    names = [name.strip() for name in header if name.strip()]
    detail = f"{cause} {way_out} The columns are: {quote_some(names, most=20) or 'none'}."
    return ClassmetricsError("column_not_found", detail, names[:1000])


def _score_columns(header: Sequence[str], prefix: str, used: set[int]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for position, name in enumerate(map(str.strip, header)):
        start, label = name[: len(prefix)], name[len(prefix) :]
        if label and start.casefold() == prefix.casefold() and position not in used:
            found.setdefault(SCORE + label, []).append(position)
    if not found:
        raise _lacking(f"No column starts with {quote(prefix)}.", header, "Correct y_score_prefix.")
    return found


def _refuse_unnamed_count(header: Sequence[str], used: set[int]) -> None:
    for position, name in enumerate(map(str.strip, header)):
        if column_key(name) in _COUNT_NAMES and position not in used:
            raise ClassmetricsError(
                "ambiguous_column",
                f"The column {quote(name)} may say how many rows each row stands for. If it does, set "
                f"count_column={name}. If not, set count_column= with an empty name.",
            )
