"""Chooses one column for each role, or says why that cannot be done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from classmetrics.columns.finding import Candidates, find_columns
from classmetrics.columns.first_line import is_from_pandas, is_likely_row, without_header
from classmetrics.columns.matrices import matrix_fixes
from classmetrics.columns.profiles import Profile
from classmetrics.columns.suggestions import MOST_FIXES, fix_to_use, likely_columns, likely_pairs
from classmetrics.columns.wanted import Wanted
from classmetrics.errors import ClassmetricsError, Fix, invalid, quote, quote_some
from classmetrics.formats.raw import Selection, TableSample, column_key
from classmetrics.schemas.roles import (
    MODEL_LABELS,
    MODEL_SCORES,
    TIMESTAMP,
    Y_BASELINE,
    Y_BASELINE_SCORE,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Key,
    Role,
)

_MOST_LOOKED_AT = 100  # columns
# Whose word each of these columns is. A report compares the three, so no two may share a column.
_SPEAKER = {
    Y_TRUE: "truth",
    Y_PRED: "model",
    Y_SCORE: "model",
    Y_CONFIDENCE: "model",
    MODEL_LABELS: "model",
    MODEL_SCORES: "model",
    Y_BASELINE: "baseline",
    Y_BASELINE_SCORE: "baseline",
}


@dataclass(frozen=True)
class Choice:
    sample: TableSample
    wanted: Wanted
    columns: Mapping[Key, str]  # each name as the table spells it

    @property
    def names(self) -> dict[Key, str]:
        return {key: name.strip() for key, name in self.columns.items()}

    @property
    def unused(self) -> list[str]:
        used = {name for key, name in self.columns.items() if key.role.holds != "raw"}
        return [name for name in self.sample.names if name not in used]

    def selection(self) -> Selection:
        columns, has_sets = self.columns, self.wanted.task.has_sets

        def holding(*kinds: str) -> set[str]:
            return {name for key, name in columns.items() if key.role.holds in kinds}

        # Spreadsheets leave empty cells under a table. They are a row wherever such a row can be counted.
        can_be_dropped = self.wanted.options.missing_truth != "error" and not holding("mass", "times", "ids")
        has_label_in_path = not holding("labels").isdisjoint(self.sample.from_path)
        return Selection(
            list(dict.fromkeys(columns.values())),
            repeating=holding("labels", "categories"),
            distinct=holding("ids"),
            instants=holding("times"),
            is_held=has_sets or bool(holding("scores")),
            keeps_empty_rows=has_sets or can_be_dropped or has_label_in_path,
            keeps_last_blanks=has_label_in_path,
        )


def choose(sample: TableSample, wanted: Wanted, ids: Sequence[str] = (), may_be_pair: bool = False) -> Choice:
    """`ids` are the columns that a join matches by. `may_be_pair` says that it is one of two files read as one."""
    model, baseline = (wanted.patterns.get(role, ()) for role in (Y_SCORE, Y_BASELINE_SCORE))
    if model and list(map(str.casefold, model)) == list(map(str.casefold, baseline)):
        raise _compared_with_itself("<label>".join(model), Y_SCORE, Y_BASELINE_SCORE)
    found = find_columns(sample, wanted, ids)
    if found.lacking:
        raise _not_found(sample, found, wanted, may_be_pair)
    _refuse_several(sample, found)
    columns = {key: found.names[place] for key, (place,) in found.places.items()}
    _refuse_shared(columns)
    return Choice(sample, wanted, columns)


def listed_names(sample: TableSample) -> list[str]:
    """For a message or a menu: the names, and then the paths into nested values."""
    names = (name.strip() for name in (*sample.names, *sample.spare_names, *sample.cells))
    return list(dict.fromkeys(filter(None, names)))


def lacking_cause(sample: TableSample, found: Candidates) -> str:
    options = dict.fromkeys(key.role.option for key in found.lacking)
    return (
        f"There is no column {' or '.join(map(quote, found.lacking.values()))}. Name the right one with the option "
        f"{' or '.join(options)}. The columns are: {quote_some(listed_names(sample), most=20) or 'none'}."
    )


def _not_found(sample: TableSample, found: Candidates, wanted: Wanted, may_be_pair: bool) -> ClassmetricsError:
    cause, fixes = lacking_cause(sample, found), likely_columns(sample, found, wanted)
    if found.lacking.keys() == {Y_TRUE} and wanted.options.reference_until is not None:
        fixes.insert(0, Fix("For drift alone, without truth", {"y_true_column": ""}))
    if found.lacking.keys() == {TIMESTAMP}:
        fixes.append(wanted.options.without_time())
    if as_matrix := matrix_fixes(sample):
        cause = "The table looks like a confusion matrix. If it is not, set y_true_column and y_pred_column."
        fixes = as_matrix
    elif found.lacking.keys() >= {Y_TRUE, Y_PRED} and wanted.options.header is None and is_likely_row(sample):
        cause = f"The table seems to have no header: its first line holds {quote_some(sample.names, 5)}."
        numbered = without_header(sample)
        as_row = [
            Fix(fix.description, {"header": False, **fix.options})
            for fix in likely_columns(numbered, find_columns(numbered, wanted), wanted)
        ]
        as_names = [Fix(f"{fix.description}, by name", {"header": True, **fix.options}) for fix in fixes[:1]]
        fixes = as_names + as_row if is_from_pandas(sample) else as_row
    elif Y_PRED in found.lacking:
        cause += _where_labels_may_hide(sample)
    if may_be_pair:
        cause += " The two files are read end to end. If one holds the truth, give it as truth (--truth)."
    return ClassmetricsError("column_not_found", cause, listed_names(sample)[:1000], fixes=fixes[:MOST_FIXES])


def _where_labels_may_hide(sample: TableSample) -> str:
    columns = [Profile(name, sample) for name in islice(sample.cells, _MOST_LOOKED_AT)]
    replies = [column.name for column in columns if column.is_prose and column.hint(Y_PRED, None) > 0]
    if replies:
        return f" If {quote(replies[0])} has answers inside free text, answer_pattern takes them out."
    is_nested = not sample.cells.keys() <= set(sample.names)  # the others are paths
    return " A log that must be decoded or unnested takes --sql, on the command line." if is_nested else ""


def _refuse_several(sample: TableSample, found: Candidates) -> None:
    several = {key: names for key in found.places if len(names := found.names_of(key)) > 1}
    for key, names in several.items():
        if len(set(map(column_key, names))) < len(names) or key not in (Y_TRUE, Y_PRED):
            cause = (
                f"The column name {quote(names[0].strip())} stands {len(names)} times. Rename or remove all but one."
            )
            raise ClassmetricsError("ambiguous_column", cause)
    if several:
        pairs = likely_pairs(found.names_of(Y_TRUE) or [""], found.names_of(Y_PRED) or [""], sample)[:MOST_FIXES]
        choices = [
            {f"{role.name}_column": name.strip() for role, name in pair.items() if role in several} for pair in pairs
        ]
        cause = " ".join(f"Each of {quote_some(names)} could be {key.name}." for key, names in several.items())
        raise ClassmetricsError("ambiguous_column", cause, fixes=list(map(fix_to_use, choices)))


def _refuse_shared(columns: Mapping[Key, str]) -> None:
    first_role: dict[str, Role] = {}
    for key, name in columns.items():
        if key.role in _SPEAKER:
            first = first_role.setdefault(name, key.role)
            if _SPEAKER[first] != _SPEAKER[key.role]:
                raise _compared_with_itself(name.strip(), first, key.role)


def _compared_with_itself(name: str, one: Role, other: Role) -> ClassmetricsError:
    if Y_TRUE in (one, other):
        advice = "If the truth is in another file, give that file as truth (--truth)."
    else:
        advice = (
            "A baseline is read from the table of predictions, never from the truth's. "
            "If it is in another file, give that file as baseline (--baseline)."
        )
    return invalid(
        f"The column {quote(name)} would be both {one.listed_in or one.name} and {other.listed_in or other.name}, "
        f"and so be compared with itself. "
        f"Name each one's own. {advice}"
    )
