"""A request's labels are all text, all integers or all booleans. Values that came with other types are refused."""

from collections.abc import Set

from classmetrics.errors import ClassmetricsError, Fix, quote
from classmetrics.request.fixes import reading_as
from classmetrics.request.plan import Plan
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import LABEL_COLUMNS, SCORES_OF
from classmetrics.values.namings import likely_namings
from classmetrics.values.ratings import has_only_halves
from classmetrics.values.spellings import NA_SPELLINGS, Value, Values, spelled_value

ONE_TYPE = "Labels must be all text, all integers or all booleans."


def common_type(values: Values, plan: Plan) -> type | None:
    kinds = {type(value) for items in values.values() for value in items} - {type(None)}

    def example(kind: type) -> tuple[str, Value]:
        return next((place, value) for place, items in values.items() for value in items if type(value) is kind)

    if float in kinds:
        place, value = example(float)
        cause = f"{place} holds {quote(value)}, and a label cannot have a fraction. Scores go in y_score."
        fixes = fixes_for_fractions(place, values[place], plan)
        raise ClassmetricsError("labels_look_like_scores", f"{cause} Labels with fractions must be text.", fixes=fixes)
    if len(kinds) > 1:
        one, other = (example(kind) for kind in [kind for kind in (str, bool, int) if kind in kinds][:2])
        raise _mixed(*one, *other, values, plan.options)
    return next(iter(kinds), None)


def fixes_for_fractions(place: str, values: list[Value], plan: Plan) -> list[Fix]:
    if plan.task.has_sets:
        return []
    are_ratings = not plan.options.ordinal and has_only_halves(values)
    fixes = [Fix("If they are ratings with half steps", {"ordinal": True})] if are_ratings else []
    for labels, scores in SCORES_OF.items():
        fixes += reading_as("If they are scores", labels, scores, plan) if labels.name == place else []
    return fixes


def _mixed(
    place: str, value: Value, other_place: str, other: Value, values: Values, options: Options
) -> ClassmetricsError:
    cause = f"{place} holds {quote(value)}, but {other_place} holds {quote(other)}. {ONE_TYPE}"
    fixes = []
    if isinstance(value, str) and spelled_value(value) is not None and options.label_match != "loose":
        fixes = [Fix('To read "1" as 1', {"label_match": "loose"})]
    elif not {place, other_place} <= set(LABEL_COLUMNS):
        cause += " Name each class as the columns do."
    elif value in NA_SPELLINGS:
        fixes = [Fix(f"If {quote(value)} means no value", {"na_values": [*(options.na_values or ()), str(value)]})]
    else:
        cause += " If the columns name the same classes in two ways, label_map must say which is which."
        fixes = _for_answers({place, other_place} - {"y_true"}, values, options)
    return ClassmetricsError("mixed_label_types", cause, fixes=fixes)


def _for_answers(places: Set[str], values: Values, options: Options) -> list[Fix]:
    """Answers that are all of another type than the truth are another naming. To count them wrong would hide that."""
    truth = set(values["y_true"]) - {None}
    if len(places) != 1 or len({isinstance(label, str) for label in truth}) != 1:
        return []
    answers = set(values[min(places)]) - {None}
    stray = Fix("To count a model's stray answers as misses", {"unknown_prediction": "wrong"})
    return [stray] if answers & truth else likely_namings(answers, truth, options)
