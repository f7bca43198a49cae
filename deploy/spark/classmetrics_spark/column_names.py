"""Finds the columns that a request uses among a table's names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .terms import ROLES, SCORES, SHARED, Names, Options

# What is read from the only table, and from each of two; and the columns that its header is known by.
ROLES_OF = {"only": ROLES, "predictions": ROLES[1:], "truth": ("y_true", *SHARED)}
LABELS_OF = {"only": ("y_true",), "predictions": ("y_pred", "y_score"), "truth": ("y_true",)}
TIMED = {"window", "since", "until"}
INDEX_NAMES = ("", "unnamed: 0", "__index_level_0__")  # as pandas and R write their row labels


def group_names(group_by: Sequence[str]) -> Names:
    return {f"group_{position}": name for position, name in enumerate(group_by)}


def lookup_key(name: str) -> str:
    """A column's name as it is looked up. A byte order mark hides the quotes of a joined file's first name."""
    return (name[1:].strip('"') if name.startswith("\ufeff") else name).strip().casefold()


def as_names(option: str | Sequence[str] | None) -> list[str]:
    return [name for name in ([option] if isinstance(option, str) else option or ()) if name]


def ids_in(names: Names) -> Names:
    """The columns that a join matches by."""
    return {key: name for key, name in names.items() if key.startswith("id_")}


def unused_names(header: Sequence[str], names: Names) -> list[str]:
    return [name for name in header if name not in names.values() and lookup_key(name) not in INDEX_NAMES]


def _name_like(wanted: str, header: Sequence[str]) -> str | None:
    return next((name for name in header if lookup_key(name) == lookup_key(wanted)), None)


def _named(options: Options) -> list[str]:
    names = [name for option, value in options.items() if option.endswith("_column") for name in as_names(value)]
    return [lookup_key(name) for name in (*names, *options.get("group_by", ())) if name]


def find_column(role: str, header: Sequence[str], options: Options) -> str | None:
    """The header's name for a role. As on the command line, a column named for one role is not found as another."""
    is_sought = role in ("y_true", "y_pred", "timestamp") or role not in ("cluster", *_named(options))
    wanted = options.get(f"{role}_column", role * is_sought)
    found = [name for name in header if wanted and lookup_key(name) == lookup_key(wanted)]
    if wanted and f"{role}_column" not in options:  # such as "Sample Weight"
        free = (name for name in header if lookup_key(name) not in _named(options))
        found += [name for name in free if re.sub(r"[\s_.-]", "", lookup_key(name)) == role.replace("_", "")]
    return next(iter(found), None)


def find_names(header: Sequence[str], side: str, options: Options) -> Names:
    """The columns that the service would read."""
    names: dict[str, str | None] = {}
    if side != "only":
        for position, wanted in enumerate(as_names(options["id_column"]) if "id_column" in options else header[:1]):
            names[f"id_{position}"] = _name_like(wanted, header)
    for role in ROLES_OF[side]:
        if (role != "timestamp" or options.keys() & TIMED) and f"{role}_prefix" not in options:
            names[role] = find_column(role, header, options)
    for key, wanted in group_names(options.get("group_by", ())).items():
        names[key] = _name_like(wanted, header)
    if side == "truth" and (usage := _name_like("usage", header)) != names["y_true"]:
        names["usage"] = usage  # Kaggle's solution files say in it which leaderboard a row is for
    patterns = [f"{options[f'{role}_prefix']}{{label}}" for role in SCORES if f"{role}_prefix" in options]
    patterns += [name for role in SCORES if "{label}" in (name := options.get(f"{role}_column", ""))]
    by_class = "|".join(".+".join(map(re.escape, lookup_key(pattern).split("{label}"))) for pattern in patterns)
    labels = [lookup_key(str(label)) for label in options.get("score_labels", ()) if not names.get("y_score")]
    scores = (
        name for name in header if (patterns and re.fullmatch(by_class, lookup_key(name))) or lookup_key(name) in labels
    )
    names |= {f"class_{position}": name for position, name in enumerate(sorted(scores)) if side != "truth"}
    return {key: name for key, name in names.items() if name is not None}


def has_labels(header: Sequence[str], side: str, options: Options) -> bool:
    names = find_names(header, side, options)
    return any(key in names for key in LABELS_OF[side]) or (side == "predictions" and "class_0" in names)


def lacking_labels(side: str, options: Options) -> str:
    role = LABELS_OF[side][0]
    flag = f"--{role.replace('_', '-')}-column"
    return f"the column {options.get(f'{role}_column', role)!r}. Name the right one with {flag}."
