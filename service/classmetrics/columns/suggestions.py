"""Which columns a caller probably means, judged by names and by shared values. It never chooses one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from classmetrics.columns.finding import Candidates, find_columns
from classmetrics.columns.names import HINTS, is_index, without_index, words_of
from classmetrics.columns.profiles import Profile, kinship
from classmetrics.columns.wanted import Wanted, as_names
from classmetrics.errors import Fix, quote
from classmetrics.formats.raw import TableSample
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import TIMESTAMP, Y_PRED, Y_SCORE, Y_TRUE, Key, Role
from classmetrics.values.spellings import label_key

MOST_FIXES = 4
Naming = dict[str, object]  # options that name columns

_TIME = re.compile(r"time|date|created|\bts\b|day", re.IGNORECASE)
_MOST_MODELS = 100
_MOST_CANDIDATES = 20  # for each role, where both are open
_CLOSE = 1.0  # a pair that scores this much less than the best is not offered


def likely_pairs(truths: Iterable[str], predictions: Iterable[str], sample: TableSample) -> list[dict[Role, str]]:
    """Among these candidates, best first."""
    pairs = [{Y_TRUE: truth, Y_PRED: prediction} for prediction in predictions for truth in truths]
    return sorted(pairs, key=lambda pair: -kinship(*(Profile(name, sample) for name in pair.values())))


def free_columns(sample: TableSample, found: Candidates, wanted: Wanted, ids: Sequence[str] = ()) -> list[Profile]:
    """Those that have no role yet. One record alone is a document, whose fields may each be a row."""
    taken = {*ids, *(name for key in found.places for name in found.names_of(key))}
    names = dict.fromkeys(name for name in (*sample.names, *sample.spare_names, *sample.cells) if not is_index(name))
    columns = [Profile(name, sample) for name in names if name not in taken]
    if max(map(len, sample.cells.values()), default=0) == 1:
        columns = [column for column in columns if not column.name[:1].isdigit() or "." not in column.name]
    if wanted.task.has_sets:
        return columns
    parents = {name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)}
    return [column for column in columns if not (column.name in parents and column.is_nested)]


def likely_columns(sample: TableSample, found: Candidates, wanted: Wanted) -> list[Fix]:
    """Each fix names all the lacking columns that can be guessed."""
    free = free_columns(sample, found, wanted)
    known = {role: Profile(names[0], sample) for role in HINTS if (names := found.names_of(role))}
    others = by_name(found.lacking, free, wanted.options)
    labels = likely_labels({role: free for role in HINTS if role in found.lacking}, known, wanted.options)
    return [fix_to_use(naming | others) for naming in labels or [{}] if naming or others]


def likely_models(sample: TableSample, wanted: Wanted) -> list[Fix]:
    """The columns that hold the classes of the truth, or else all that may hold scores."""
    found = find_columns(sample, wanted)
    columns = [Profile(name, sample) for name in without_index(sample.names)[:_MOST_MODELS]]
    hinted = sorted(columns, key=lambda column: -column.hint(Y_TRUE, None))[:1]
    for truth in [column for column in columns if [column.name] == found.names_of(Y_TRUE)] or hinted:
        others = [column for column in columns if column is not truth and column.keys != truth.keys]
        labels = [column.name for column in others if column.may_hold_classes_of(truth)]
        scores = [column.name for column in others if column.has_fractions and len(truth.values) == 2]
        naming: Naming = {} if found.names_of(Y_TRUE) else {"y_true_column": truth.name}
        start = f"If {quote(truth.name)} is the truth, and" if naming else "If"
        if len(labels) > 1:
            return [Fix(f"{start} {len(labels)} columns are models", naming | {"model_columns": labels})]
        if len(scores) > 1:
            naming |= {"model_columns": scores, "threshold": 0.5}
            return [Fix(f"{start} {len(scores)} columns are models' scores", naming)]
    return []


def fix_to_use(naming: Mapping[str, object]) -> Fix:
    roles = {"y_true_column": "the truth", "y_pred_column": "the prediction", "y_score_column": "the score"}
    named = {option: name for option, name in naming.items() if option.endswith("_column")}
    claims = [f"{quote(name)} is {roles.get(option, 'meant')}" for option, name in named.items()]
    claims += ["each class has a column of scores"] if "score_labels" in naming else []
    ending = ", in free text" if "unknown_prediction" in naming else ""
    return Fix(f"If {' and '.join(claims) or 'you meant another name'}{ending}", naming)


def likely_labels(free: Mapping[Role, list[Profile]], known: Mapping[Role, Profile], options: Options) -> list[Naming]:
    """`free` has the candidates of each role that lacks its column."""

    def candidates(role: Role) -> Sequence[tuple[float, Profile | None]]:
        if role not in free:
            return [(0, known.get(role))]
        # A record may hold several answers, but a list of several truths is a batch of rows.
        columns = (one for one in free[role] if not (one.has_fractions or (role is Y_TRUE and one.is_one_of_many)))
        hinted = [(column.hint(role, options.column(role)), column) for column in columns]
        return sorted(hinted, key=lambda pair: -pair[0])[: _MOST_CANDIDATES if len(free) > 1 else 1000]

    scored: list[tuple[float, Naming]] = []
    predictions = candidates(Y_PRED)
    is_one_hinted = any(hint > 1 for hint, _ in predictions)
    for truth_hint, truth in candidates(Y_TRUE) if free else ():
        of_truth: Naming = {"y_true_column": truth.name} if truth and Y_TRUE in free else {}
        for hint, prediction in predictions:
            kin = kinship(truth, prediction) if truth and prediction else 0.1
            if prediction is truth or not (kin or hint > 1):
                continue
            if truth and prediction and max(truth_hint, hint) <= 1 and _are_flags(truth, prediction):
                continue
            if not (prediction and Y_PRED in free):
                scored.append((truth_hint + hint + kin, of_truth))
            elif not (truth and hint <= 1 and _may_be_copy(prediction, truth, is_one_hinted)):
                as_text = {"unknown_prediction": "wrong"} if prediction.is_prose else {}
                scored.append((truth_hint + hint + kin, of_truth | {"y_pred_column": prediction.name} | as_text))
        if truth and Y_PRED in free and not options.column(Y_PRED):
            scored += [(truth_hint + hint, of_truth | scores) for hint, scores in _scores_for(truth, free[Y_PRED])]
    scored.sort(key=lambda pair: -pair[0])
    return [naming for score, naming in scored if score > max(scored[0][0] - _CLOSE, 0)]


def _are_flags(one: Profile, other: Profile) -> bool:
    return one.sample is other.sample and not one.may_hold_classes_of(other)


def _may_be_copy(prediction: Profile, truth: Profile, has_rival: bool) -> bool:
    """Predictions often come with the truth beside them. Taken for the prediction, it would score a perfect model."""
    return prediction.keys == truth.keys or (has_rival and prediction.name == truth.name)


def _scores_for(truth: Profile, free: list[Profile]) -> list[tuple[float, Naming]]:
    """Scores can stand in for predictions: a column for each class, or with two classes, one column."""
    numbers = [column for column in free if column.has_fractions]
    lists = [column.name[:-2] for column in numbers if column.name.endswith(".0") and column.is_one_of_many]
    if lists := list(filter(_names_scores, lists)):
        return [(2, {f"{Y_SCORE.name}_column": name}) for name in lists]
    if not 2 <= len(truth.values) <= len(numbers) + 1:
        return []
    patterns = Counter(
        f"{column.name[:start]}{{label}}{column.name[start + len(text) :]}"
        for text in (str(value).lower() for value in truth.values)
        for column in numbers
        if (start := column.name.lower().rfind(text)) >= 0
    )
    whole = [pattern for pattern, count in patterns.items() if count == len(truth.values)]
    if whole == ["{label}"] and len(numbers) < 20:  # as competitions ask for them
        keys = (label_key(column.name) for column in numbers)
        return [(2, {"score_labels": list(keys)})]
    if whole or len(truth.values) > 2:
        return [(2, {f"{Y_SCORE.name}_column": pattern}) for pattern in whole]
    single = [column for column in numbers if _names_scores(column.name)]
    return [(1.5, {f"{Y_SCORE.name}_column": column.name}) for column in single]


def _names_scores(name: str) -> bool:
    return any(re.match("prob|score|pred|logit|p$", word) for word in words_of(name))


def by_name(lacking: Mapping[Key, str], free: list[Profile], options: Options) -> Naming:
    """For the columns that hold no labels: a near miss of the name, or the column that looks like times."""
    names, naming = [column.name for column in free], Naming()
    for key, name in lacking.items():
        near = get_close_matches(name[:100], names, n=1, cutoff=0.7)
        if key is TIMESTAMP and not near:
            dated = [one.name for one in free if any(re.match(r"\d{4}[-/]\d\d", str(value)) for value in one.values)]
            near = dated or list(filter(_TIME.search, names))
        if near and (option := key.role.listed_in):
            listed: Any = naming.get(option) or as_names(getattr(options, option))
            naming |= {} if near[0] in listed else {option: [near[0] if other == name else other for other in listed]}
        elif near and key not in HINTS and key is key.role and not options.pattern(key.role):
            naming[f"{key.name}_column"] = near[0]
    return naming
