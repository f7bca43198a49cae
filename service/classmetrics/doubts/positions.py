"""In Python, a matrix's columns are taken for the classes 0, 1 and so on, or for their names. The rows must agree."""

from collections.abc import Iterable, Iterator
from typing import Any

from classmetrics.doubts.sets import as_indicators
from classmetrics.doubts.value import Counted, Doubt
from classmetrics.errors import Fix, quote_some
from classmetrics.request.plan import Plan
from classmetrics.schemas.fields import Spelling
from classmetrics.schemas.roles import LABEL_ROLES, Y_PRED, Y_TRUE, Role
from classmetrics.tally.classes import new_names
from classmetrics.values.class_names import guessed_order
from classmetrics.values.spellings import Value, cleaned, label_key


def one_hot_positions(counted: Counted) -> Iterator[Doubt]:
    plan, widths = counted.plan, dict(counted.plan.implied.one_hot)
    if not (widths and counted.tally.rows):
        return
    role, width = plan.implied.one_hot[0]
    if set(map(str, range(width))) <= set(plan.options.label_map or ()):
        return
    for other in (other for other in LABEL_ROLES if other in plan.names and other not in widths):
        if (seen := _seen(counted, [other])) and not _are_positions(seen, width):
            yield Doubt(
                f"{role.name} is one-hot, with {width:,} positions, but {other.name} holds {quote_some(seen, 5)}. So "
                "labels must name the class of each position.",
                "ambiguous_labels",
                [Fix(reading, {"labels": labels}) for reading, labels in _readings(seen, width).items()],
            )


def score_positions(counted: Counted) -> Iterator[Doubt]:
    tally, plan = counted
    if plan.implied.score_labels != "positions" or not tally.rows or Y_TRUE in dict(plan.implied.one_hot):
        return
    options, positions = plan.options, list(plan.options.score_labels or ())
    width, seen = len(positions), _classes_seen(counted)
    sizes = None if options.label_format else tally.rows.set_sizes.get(Y_TRUE)
    if sizes is not None and set(seen) <= {0, 1} and (sizes == width).all():
        cause = "y_true looks like a 0 or 1 for each column of y_score, so label_format must say what it is."
        yield Doubt(cause, "ambiguous_labels", [as_indicators(options, width)])
    listed = options.labels if options.labels and len(options.labels) == width and not options.label_map else []
    if listed in ([], positions) and _are_positions(seen + listed, width):
        return
    readings = ({"If they follow labels": listed} if listed else {}) | _readings(seen, width)
    if width == len(seen) == 2:
        readings["If they are the other way round"] = seen[::-1]
    first_reading = {tuple(order): reading for reading, order in reversed(readings.items())}
    yield Doubt(
        f"y_score has {width:,} columns, and the rows hold {quote_some(seen, 5) or 'no label'}"
        f"{', which labels orders' if listed else ''}. So score_labels must name the class of each column.",
        "ambiguous_scores",
        [Fix(name, {"score_labels": order}) for name, order in readings.items() if first_reading[tuple(order)] == name],
    )


def score_names(counted: Counted) -> Iterator[Doubt]:
    tally, plan = counted
    if plan.implied.score_labels != "names" or not tally.rows:
        return
    options, seen, has_sets = plan.options, _classes_seen(counted), plan.task.has_sets
    names = [str(name) if isinstance(name, Spelling) else name for name in options.score_labels or ()]
    named, known = _keys(names, plan), {*_keys(seen, plan), *_keys(options.labels or [], plan)}
    truth = _seen(counted, [Y_TRUE])
    unscored = [label for label, key in zip(truth, _keys(truth, plan), strict=True) if key not in named]
    strange = [name for name, key in zip(names, named, strict=True) if key not in known]
    # Probabilities must sum to 1, so a column that is no class cannot hide among them.
    if not (strange and (options.score_type or has_sets)) and (has_sets or not unscored):
        return
    cause = f"The columns of y_score are {quote_some(names, 5)}, but "
    cause += f"none is for {quote_some(unscored)}." if unscored else f"no row holds {quote_some(strange)}."
    order = guessed_order(list(map(str, names)), seen) if len(seen) == len(names) else None
    if unscored and order and sorted(order) == list(range(len(seen))):
        fixes = [Fix("If that is what the names mean", {"score_labels": [seen[position] for position in order]})]
    elif len(seen) == len(names) == len(strange):
        fixes = [Fix("If they are the classes, sorted", {"score_labels": seen})]
    else:
        fixes = [Fix("If each column is a class", {"score_labels": names})] if has_sets or not unscored else []
    advice = " Give only the classes' columns, under the classes' names or in the order of score_labels."
    yield Doubt(cause + advice, "ambiguous_scores", fixes)


def _seen(counted: Counted, roles: Iterable[Role]) -> list[Any]:
    """The labels in these columns, as they came, sorted."""
    tally, plan = counted
    values = [value for role in roles for value in tally.vocabularies.get(role, ())]
    present = (value for value in cleaned(values, plan.options, plan.limits) if value is not None)
    return sorted(dict.fromkeys(present), key=lambda value: (isinstance(value, str), value))


def _classes_seen(counted: Counted) -> list[Any]:
    """A free-text answer is no class."""
    return _seen(counted, [Y_TRUE] if counted.plan.options.unknown_prediction == "wrong" else [Y_TRUE, Y_PRED])


def _are_positions(labels: list[Any], width: int) -> bool:
    """Both ends must occur: 1 and 2 could as well be the first two of three classes as the last two."""
    if labels and all(isinstance(label, bool) for label in labels):
        return width == 2
    return {0, width - 1} <= set(labels) <= set(range(width))


def _readings(seen: list[Any], width: int) -> dict[str, list[Any]]:
    """The classes that so many positions may stand for."""
    if len(seen) == width:
        return {"If they are sorted, as in scikit-learn": seen}
    runs = (list(range(start, start + width)) for start in (0, 1))
    return {f"If they count from {run[0]}": run for run in runs if set(seen) <= set(run)}


def _keys(labels: Iterable[Value], plan: Plan) -> list[Value]:
    return [label_key(name, plan.options.label_match) for name in new_names(list(labels), plan)]
