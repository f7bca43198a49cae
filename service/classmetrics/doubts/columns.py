"""Doubts about one table's header, and about the columns that were chosen from it."""

import re
from collections.abc import Iterator

from classmetrics.columns.choice import Choice
from classmetrics.columns.first_line import is_from_pandas, is_likely_row
from classmetrics.columns.names import EITHER_ROLE, is_index, without_index
from classmetrics.columns.profiles import Profile, kinship
from classmetrics.columns.suggestions import fix_to_use
from classmetrics.doubts.value import Doubt
from classmetrics.errors import Fix, quote, quote_some
from classmetrics.formats.raw import column_key, plain_name
from classmetrics.schemas.roles import COUNT, GROUP, Y_PRED, Y_TRUE, Role

_CODE = "ambiguous_column"
_COUNT_NAMES = {"count", "n", "cnt", "freq", "len", "count(*)", "count(1)", "count_star()", "f0_"}
# Tools give these names to counts, but they name much else too.
_PERHAPS_COUNT_NAME = re.compile(r"size|counts|0|frequency|total|proportion|count(\(.*\)| of .*)")


def row_above_header(choice: Choice) -> Iterator[Doubt]:
    sample, names = choice.sample, _label_names(choice)
    lines = [dict(zip(sample.names, line, strict=False)) for line in sample.above if len(line) >= len(sample.names)]
    if not lines or not names or not set(names) <= lines[0].keys():
        return
    known = {cell for name in names for cell in sample.cells.get(name, ())}
    for first, *others in ([line[name].strip() for name in names] for line in lines):
        if first and (first in known or (len(lines) > 1 and others == [first])):
            cause = f"A line above the header holds the labels {quote_some([first, *others])}, and so looks like a row."
            fixes = [_no_header(choice)] if choice.wanted.option("header") is None else []
            yield Doubt(f"{cause} Move the header to the top.", _CODE, fixes)
            return


def header_like_row(choice: Choice) -> Iterator[Doubt]:
    sample, names = choice.sample, _label_names(choice)
    if choice.wanted.side is None and choice.wanted.options.header is None and is_likely_row(sample, names):
        fixes = [Fix("If only the first such line is names", {"header": True}), _no_header(choice)]
        yield Doubt(
            f"The names {quote_some(names)} are labels too, so a line that holds them may be a header or a row. If "
            "files were joined, score each alone.",
            _CODE,
            fixes if is_from_pandas(sample) else fixes[::-1],
        )


def misleading_name(choice: Choice) -> Iterator[Doubt]:
    """A usual name can mean something else: `Obs` may number the rows, and `target` be a stance's subject."""
    for role, suspect, other in _guessed(choice):
        if suspect.shared_with(other) > 0.3:
            continue
        free = (Profile(name, choice.sample) for name in choice.unused)
        if kin := [column for column in free if column.shared_with(other) > 0.8 and _is_rival(column, other)]:
            better = max(kin, key=lambda column: kinship(column, other))
            is_clear = len(other.keys) >= 8 and 2 * len(other.values) <= len(other.keys)  # its classes have all shown
            yield Doubt(
                f"By its name, {quote(suspect.name)} is {role.name}. But it hardly shares a value with "
                f"{quote(other.name)}, and {quote(better.name)} does.",
                _CODE if is_clear else None,
                [fix_to_use({f"{role.name}_column": column.name}) for column in (better, suspect)],
            )


def second_truth(choice: Choice) -> Iterator[Doubt]:
    """`label` beside `target`, where both hold the classes and they differ."""
    rivals = [Profile(name, choice.sample) for name in choice.unused if plain_name(name) in EITHER_ROLE]
    for role, truth, prediction in _guessed(choice) if rivals else ():
        for rival in rivals:
            if role is Y_TRUE and rival.keys != truth.keys and rival.shared_with(prediction) >= 0.5:
                cause = f"Each of {quote_some([truth.name, rival.name])} could be y_true, and they differ."
                yield Doubt(cause, _CODE, [fix_to_use({"y_true_column": column.name}) for column in (truth, rival)])


def copied_truth(choice: Choice) -> Iterator[Doubt]:
    """In a table of predictions, `label` may be a copy of the truth if another column holds the classes too."""
    name = choice.columns.get(Y_PRED, "")
    if choice.wanted.side is Y_PRED and plain_name(name) in EITHER_ROLE and not choice.wanted.options.column(Y_PRED):
        label, unused = Profile(name, choice.sample), (Profile(other, choice.sample) for other in choice.unused)
        if rivals := [column for column in unused if not is_index(column.name) and _is_rival(column, label)]:
            cause = (
                f"{quote(label.name)} may be a copy of the truth, since {quote(rivals[0].name)} holds the classes too."
            )
            yield Doubt(cause, _CODE, [fix_to_use({"y_pred_column": column.name}) for column in (*rivals[:2], label)])


def _is_rival(column: Profile, labels: Profile) -> bool:
    return column.may_hold_classes_of(labels) and column.keys != labels.keys


def unnamed_count(choice: Choice) -> Iterator[Doubt]:
    if choice.wanted.options.column(COUNT) is not None:
        return
    for name in choice.unused:
        key = column_key(name)
        if key in _COUNT_NAMES or (_PERHAPS_COUNT_NAME.fullmatch(key) and _is_grouped(choice, name)):
            column = Profile(name, choice.sample)
            as_weight = {"sample_weight_column": column.name, "count_column": ""}
            fixes = [Fix("If it does", as_weight if key == "proportion" else {"count_column": column.name})]
            fixes.insert(0 if _has_repeated_rows(choice, name) else 1, Fix("If it does not", {"count_column": ""}))
            yield Doubt(f"The column {quote(column.name)} may say how many rows each row stands for.", _CODE, fixes)


def _is_grouped(choice: Choice, name: str) -> bool:
    """Whether the table is each combination of labels and groups once, beside this column of counts or shares."""
    column, others = Profile(name, choice.sample), [other for other in without_index(choice.unused) if other != name]
    if len(_label_names(choice)) < 2 or len(column.keys) < 2 or set(column.keys) == {1}:
        return False
    are_counts = all(type(count) is int and count >= 0 for count in column.keys) or column_key(name) == "proportion"
    are_groups = all(2 * len(Profile(other, choice.sample).values) <= len(column.keys) for other in others)
    return are_counts and are_groups and not _has_repeated_rows(choice, name)


def _has_repeated_rows(choice: Choice, apart_from: str) -> bool:
    """Or a column that tells all rows apart, as an id or a text does. A table of counts has neither."""
    others = [Profile(name, choice.sample) for name in without_index(choice.sample.names) if name != apart_from]
    rows = list(zip(*(column.keys for column in others), strict=False))
    return len(set(rows)) < len(rows) or any(column.is_id and column.name in choice.unused for column in others)


def _label_names(choice: Choice) -> list[str]:
    return [choice.columns[role] for role in (Y_TRUE, Y_PRED) if role in choice.columns]


def _guessed(choice: Choice) -> Iterator[tuple[Role, Profile, Profile]]:
    """Each column of labels that was found by a usual name, with the other one."""
    columns = choice.columns
    if Y_TRUE in columns and Y_PRED in columns and choice.unused:
        for role, other in ((Y_TRUE, Y_PRED), (Y_PRED, Y_TRUE)):
            if column_key(columns[role]) != column_key(choice.wanted.names[role]):
                yield role, Profile(columns[role], choice.sample), Profile(columns[other], choice.sample)


def _no_header(choice: Choice) -> Fix:
    names = list(choice.sample.names)
    numbers = {key: str(names.index(name) + 1) for key, name in choice.columns.items() if name in names}
    by_number: dict[str, object] = {f"{key.name}_column": number for key, number in numbers.items() if key is key.role}
    if groups := [number for key, number in numbers.items() if key.role is GROUP]:
        by_number["group_by"] = groups
    return Fix("If the table has no header", {f"{choice.wanted.option_prefix}header": False} | by_number)
