"""Chooses the columns of a table of truth and a table of predictions together, and what their rows match by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from classmetrics.columns.choice import Choice, choose, lacking_cause, listed_names
from classmetrics.columns.finding import Candidates, find_columns
from classmetrics.columns.first_line import has_name_among_cells, may_be_row
from classmetrics.columns.keys import likely_keys
from classmetrics.columns.names import USAGE, is_id_name, is_index, without_index
from classmetrics.columns.profiles import Profile
from classmetrics.columns.suggestions import MOST_FIXES, by_name, fix_to_use, free_columns, likely_labels
from classmetrics.columns.wanted import Wanted, is_shared, shown_ids
from classmetrics.errors import ClassmetricsError, Fix, invalid, naming, quote, quote_some
from classmetrics.formats.raw import TableSample, column_key
from classmetrics.schemas.roles import CLUSTER, TIMESTAMP, Y_PRED, Y_TRUE, Member, Role

# The columns that only the join reads.
ID = Role("id", "ids", CLUSTER.shape)
WITNESS = Role("witness", "ids", CLUSTER.shape)  # another column of both tables, which shows rows that are mismatched
LEADERBOARD = Role(USAGE, "categories", CLUSTER.shape)
IN_ORDER = Fix("If the rows are in the same order", {"id_column": ""})
MAY_MEAN_COMPARE = "The files are scored as one table. If each is a model, compare ranks them."
_MOST_WITNESSES = 3


class JoinSide(NamedTuple):
    sample: TableSample
    wanted: Wanted

    @property
    def names(self) -> list[str]:
        return without_index(self.sample.names)

    def no_labels(self, ids: Sequence[str] | None) -> list[str]:
        """The ids; or a first column that is probably one, though the rows are not known to match by it."""
        if ids or len(self.names) < 2:
            return [self.name_like(name) or name for name in ids or ()]
        return self.names[:1] if ids is None or is_id_name(self.names[0]) else []

    def name_like(self, name: str) -> str | None:
        names = (*self.sample.names, *self.sample.spare_names)
        return next((other for other in names if column_key(other) == column_key(name)), None)


@dataclass(frozen=True)
class Pair:
    truth: Choice
    predictions: Choice

    @property
    def ids(self) -> tuple[list[str], list[str]]:
        """Of the truth and of the predictions. With none, the rows match by position."""
        return _ids_in(self.truth), _ids_in(self.predictions)

    @property
    def are_ids_asked_for(self) -> bool:
        return self.truth.wanted.ids is not None

    @property
    def matched_by(self) -> dict[str, Any]:
        return id_options(*self.ids)


def id_options(of_truth: Sequence[str], of_predictions: Sequence[str]) -> dict[str, Any]:
    def spelled(names: Sequence[str]) -> str | list[str]:
        return [name.strip() for name in names] if len(names) > 1 else "".join(names).strip()

    is_alike = list(map(column_key, of_truth)) == list(map(column_key, of_predictions))
    if is_alike:
        return {"id_column": spelled(of_truth)}
    return {"id_column": spelled(of_predictions), "truth_id_column": spelled(of_truth)}


def fix_to_match(of_truth: Sequence[str], of_predictions: Sequence[str]) -> Fix:
    names = " and ".join(map(quote, dict.fromkeys(name.strip() for name in (*of_truth, *of_predictions))))
    return Fix(f"To match them by {names}", id_options(of_truth, of_predictions))


def no_header_in(side: Wanted) -> Fix:
    options = {"truth_header": False} if side.side is Y_TRUE else {"header": False, "truth_header": True}
    return Fix(f"If the table of {side.called} has no header", options)


def choose_pair(truth: JoinSide, predictions: JoinSide) -> Pair:
    ids = find_ids(truth, predictions)
    found = [
        find_columns(side.sample, side.wanted, side.no_labels(names))
        for side, names in zip((truth, predictions), ids or (None, None), strict=True)
    ]
    if ids is None or any(candidates.lacking for candidates in found):
        raise _not_found(truth, predictions, ids, found)
    witnesses = _witnesses(truth, predictions, ids[0], found) if ids[0] and truth.wanted.ids is None else []
    choices = []
    for side, names in zip((truth, predictions), ids, strict=True):
        with naming(f"In {side.wanted.called}"):
            choices.append(choose_side(side, names, witnesses))
    _refuse_lacking_in_both(*choices)
    return Pair(*choices)


def own_ids(side: JoinSide) -> list[str]:
    """Of a table that holds both truth and predictions. A wrong guess shows, since the truth must then agree."""
    if (asked := side.wanted.ids) is not None:
        return asked
    if side.sample.ends_in_labels:
        return []
    found = find_columns(side.sample, side.wanted)
    used = {name for key in found.places for name in found.names_of(key)}
    names = [name for name in dict.fromkeys([*filter(is_id_name, side.names), *side.names[:1]]) if name not in used]
    columns = (Profile(name, side.sample) for name in names)
    return [column.name for column in columns if column.is_distinct and not column.has_fractions][:1]


def choose_side(side: JoinSide, ids: Sequence[str], witnesses: Sequence[str]) -> Choice:
    """Of the first file of a side, or of a further one."""
    names = [side.name_like(name) or name for name in ids]
    for name in (name for name in names if side.name_like(name) is None):
        cause = f"There is no column {quote(name)}. The columns are: {quote_some(side.names, most=20)}."
        raise ClassmetricsError("column_not_found", cause, listed_names(side.sample)[:1000])
    choice = choose(side.sample, side.wanted, side.no_labels(ids))
    columns = dict(choice.columns) | {Member(ID, str(number)): name for number, name in enumerate(names)}
    columns |= shown_ids(names) if side.wanted.options.includes("mistakes") else {}
    columns |= {Member(WITNESS, name): spelled for name in witnesses if (spelled := side.name_like(name))}
    if side.wanted.side is Y_TRUE and (usage := side.name_like(USAGE)) and usage != columns.get(Y_TRUE):
        columns[LEADERBOARD] = usage
    return replace(choice, columns=columns)


def find_ids(truth: JoinSide, predictions: JoinSide) -> tuple[list[str], list[str]] | None:
    """None if it is not clear."""
    asked, asked_too = truth.wanted.ids, predictions.wanted.ids
    if asked is not None and asked_too is not None:
        if len(asked) != len(asked_too):
            raise invalid("id_column and truth_id_column need equally many names, in the same order.")
        return asked, asked_too
    if any(len(side.sample.names) == 1 or side.sample.ends_in_labels for side in (truth, predictions)):
        return [], []
    if any(len(side.names) == 1 for side in (truth, predictions)):  # beside an index, which is never an id
        return ([], []) if all(is_index(side.sample.names[0]) for side in (truth, predictions)) else None
    shared = _shared_names(truth, predictions)
    if truth.names[0] in shared and column_key(truth.names[0]) == column_key(predictions.names[0]):
        return truth.names[:1], predictions.names[:1]
    named_like_ids = list(filter(is_id_name, shared))
    return (named_like_ids, named_like_ids) if len(named_like_ids) == 1 else None


def _shared_names(truth: JoinSide, predictions: JoinSide) -> list[str]:
    """As the truth spells them, without those of the labels."""
    labels = {column_key(name) for side in (truth, predictions) for name in _label_names(side)}
    return [name for name in truth.names if predictions.name_like(name) and column_key(name) not in labels]


def _label_names(side: JoinSide) -> list[str]:
    found = find_columns(side.sample, side.wanted)
    return [name for key in found.places if not is_shared(key) for name in found.names_of(key)]


def _ids_in(choice: Choice) -> list[str]:
    return [name for key, name in choice.columns.items() if key.role is ID]


def _witnesses(truth: JoinSide, predictions: JoinSide, ids: Sequence[str], found: Sequence[Candidates]) -> list[str]:
    """Free text is heavy to hold, so it is read only where the id is a mere row number."""
    used = {column_key(name) for one in found for key in one.places for name in (*one.names_of(key), *ids)}
    names = [name for name in truth.names if predictions.name_like(name) and column_key(name) not in used]
    if not (shared := [Profile(name, truth.sample) for name in names]):
        return []
    takes_prose = Profile(ids[0], truth.sample).is_row_number
    fit = [column for column in shared if not column.is_nested and (takes_prose or not column.is_prose)]
    fit.sort(key=lambda column: (not is_id_name(column.name), column.has_fractions, -len(column.values)))
    return [column.name for column in fit[:_MOST_WITNESSES]]


def _refuse_lacking_in_both(truth: Choice, predictions: Choice) -> None:
    wanted = predictions.wanted
    for key, name in wanted.names.items():
        is_needed = key is TIMESTAMP or key.role.is_family or wanted.options.column(key.role)
        if is_shared(key) and is_needed and key not in truth.columns and key not in predictions.columns:
            names = list(dict.fromkeys([*listed_names(predictions.sample), *listed_names(truth.sample)]))
            cause = f"Neither table has a column {quote(name)}. The columns are: {quote_some(names, most=20)}."
            free = [Profile(other, side.sample) for side in (predictions, truth) for other in side.unused]
            fixes = [fix_to_use(near)] if (near := by_name({key: name}, free, wanted.options)) else []
            fixes += [wanted.options.without_time()] if key is TIMESTAMP else []
            raise ClassmetricsError("column_not_found", cause, names[:1000], fixes=fixes)


def _not_found(
    truth: JoinSide, predictions: JoinSide, ids: tuple[list[str], list[str]] | None, found: Sequence[Candidates]
) -> ClassmetricsError:
    """One refusal settles the ids and the labels of both tables."""
    sides = dict(zip((Y_TRUE, Y_PRED), (truth, predictions), strict=True))
    causes, free, known = [], {}, {}
    for (role, side), candidates, names in zip(sides.items(), found, ids or ([], []), strict=True):
        if candidates.lacking:
            causes.append(f"In {side.wanted.called}: {lacking_cause(side.sample, candidates)}")
        if role in candidates.lacking:
            columns = free_columns(side.sample, candidates, side.wanted, names)
            free[role] = [column for column in columns if not is_id_name(column.name)]
        elif labels := candidates.names_of(role):
            known[role] = Profile(labels[0], side.sample)
    fixes = list(map(fix_to_use, likely_labels(free, known, truth.wanted.options)))
    if ids is None:
        causes.append(
            f"It is not clear which column the rows match by: name it with id_column. The truth has "
            f"{quote_some(truth.names, most=10)}, and the predictions have {quote_some(predictions.names, most=10)}."
        )
        labels = [*(column.name for column in known.values()), *(fixes[0].options.values() if fixes else ())]
        if not (matches := _likely_matches(truth, predictions, labels)):
            causes.append("If an index with no name is the id, give it one.")
        fixes = [_both(*two) for two in product(fixes[:2], matches[:2])] or (fixes if free else matches)
    headerless = [side for side in sides.values() if side.wanted.option("header") is None and may_be_row(side.sample)]
    if headerless:
        in_both = Fix("If the tables have no header", {"header": False})
        fix = in_both if len(headerless) == 2 else no_header_in(headerless[0].wanted)
        is_likely = any(has_name_among_cells(side.sample) for side in headerless)
        fixes.insert(0 if is_likely else MOST_FIXES - 1, fix)
    listed = list(dict.fromkeys([*listed_names(truth.sample), *listed_names(predictions.sample)]))
    return ClassmetricsError("column_not_found", " ".join(causes), listed[:1000], fixes=fixes[:MOST_FIXES])


def _both(one: Fix, other: Fix) -> Fix:
    second = other.description.replace("To match them", "the rows match").removeprefix("If ")
    return Fix(f"{one.description}, and {second}", {**one.options, **other.options})


def _likely_matches(truth: JoinSide, predictions: JoinSide, labels: Sequence[object]) -> list[Fix]:
    """Only where no columns could show another order may the order be the same."""
    true, predicted = (
        [Profile(name, side.sample) for name in side.sample.names[:50] if name.strip() not in labels]
        for side in (truth, predictions)
    )
    keys = likely_keys(true, predicted)
    fixes = [fix_to_match(*([column.name for column in side] for side in key)) for key in keys if key.has_names]
    return fixes or ([IN_ORDER] if all(key.is_in_step for key in keys) else [])
