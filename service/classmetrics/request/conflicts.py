"""An option or a column that cannot apply is refused, never ignored."""

from collections.abc import Set

from classmetrics.columns.table import Table
from classmetrics.errors import ClassmetricsError, Fix, invalid
from classmetrics.request.fixes import dropping, leaving_out, not_including
from classmetrics.schemas.formats import FORMATS, Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import COMPARE_ONLY, NEED_SCORES, OBJECTIVES, WITHOUT_TRUTH, Options, TableOptions
from classmetrics.schemas.roles import (
    COUNT,
    GROUP,
    LABEL_ROLES,
    SCORES_OF,
    SQUARED_WEIGHT,
    TIMESTAMP,
    WEIGHT,
    Y_BASELINE_SCORE,
    Y_CONFIDENCE,
    Y_PRED,
    Y_SCORE,
    Y_TRUE,
    Role,
    keys_of,
    score_keys,
)
from classmetrics.schemas.tasks import TASKS, Task
from classmetrics.values.renaming import plain_map

_TABLE_ONLY = frozenset(TableOptions.model_fields)
_NAME_THE_SCORES = ". The option y_score_column or y_score_prefix says where they are"
_NAME_THE_CONFIDENCE = "use with y_score or y_confidence. In a table, y_confidence_column says where that is"
_NEED_TIME = frozenset({"timezone", "timestamp_unit", "timestamp_format", "timestamp_column"})

_PARTS = {  # each is in a table's `applied` if it had an effect
    **dict.fromkeys(("sheet", "truth_sheet"), "workbooks"),
    **dict.fromkeys(("records_path", "truth_records_path"), "a file that is one JSON document"),
    "matrix_truth": "one table that is a confusion matrix",
}


def check_request(table: Table, task: Task, limits: Limits, format: Format) -> None:
    roles = {key.role for key in table.names}
    if names := COMPARE_ONLY & table.options.__pydantic_fields_set__:
        cause = f"{min(names)} cannot apply. It is for compare. A report has every metric."
        raise invalid(cause, _without(*sorted(names)))
    _check_columns(roles, table, task)
    if Y_SCORE in roles:
        limits.check("max_classes", len(keys_of(Y_SCORE, table.names)), "score columns")
    if GROUP in roles:
        longest = max(len(table.names[key]) for key in keys_of(GROUP, table.names))
        limits.check("max_label_length", longest, "characters in a group column's name")
    if table.options.model_fields_set:
        _check_options(roles, table, task)
        _check_scores(roles, table, task)
        _check_output(roles, table, task, format)


def refuse_mistakes(kind: str, options: Options) -> None:
    """For input that holds only sums."""
    if options.includes("mistakes"):
        fix = Fix("To do without", not_including("mistakes", options))
        raise invalid(f"{kind} has no rows, so it has no mistakes to list. top_confusions has the largest.", fix)


def _without(*names: str) -> Fix:
    return Fix("To do without", dict.fromkeys(names))


def _not_both(one: str, other: str) -> ClassmetricsError:
    keep = Fix(f"To keep {one}", {other: None}), Fix(f"To keep {other}", {one: None})
    return invalid(f"Set {one} or {other}, not both.", *keep)


def _check_columns(roles: Set[Role], table: Table, task: Task) -> None:
    if Y_TRUE not in roles:
        raise invalid("y_true is missing. Give the true labels as y_true, and the predictions as y_pred.")
    if Y_PRED not in roles and Y_SCORE not in roles:
        raise invalid("y_pred is missing. Send predictions, or scores as y_score.")
    if SQUARED_WEIGHT in roles and WEIGHT not in roles:
        fixes = leaving_out("If the rows have no weights", SQUARED_WEIGHT, table)
        raise invalid("sample_weight_squared needs sample_weight.", *fixes)
    if table.options.uses_time and TIMESTAMP not in roles:
        raise invalid("window, since and until need the column timestamp.", table.options.without_time())
    for role in task.refused_roles:
        if role in roles:
            raise invalid(f"{role.name} cannot go with {task.holds}.", *leaving_out("To do without it", role, table))
    if Y_CONFIDENCE in roles and Y_SCORE in roles:
        raise invalid(
            "y_confidence and scores would each give their own ece. Leave one out.",
            *leaving_out("To keep the scores", Y_CONFIDENCE, table),
            *leaving_out("To keep y_confidence", Y_SCORE, table),
        )
    if Y_BASELINE_SCORE in roles and _scored_classes(Y_SCORE, table) != _scored_classes(Y_BASELINE_SCORE, table):
        raise invalid(
            "y_baseline_score needs y_score, in the same shape: both as one column, or both by a prefix for the "
            "same classes.",
            *leaving_out("To do without the baseline's scores", Y_BASELINE_SCORE, table),
        )


def _scored_classes(role: Role, table: Table) -> set[str | None]:
    """The class that each of a model's score columns names. A single column of scores names none."""
    return {None if key is role else key.name for key in keys_of(role, table.names)}


def _check_options(roles: Set[Role], table: Table, task: Task) -> None:
    options = table.options
    given = {name for name in options.model_fields_set if getattr(options, name) != "" or not table.has_header}
    if names := given & task.foreign_options:
        other = next(other for other in TASKS if min(names) not in other.foreign_options)
        is_its_own = other.has_sets and min(names) in other.options.model_fields
        as_other = [Fix(f"To score {other.holds}", **task.flags_for(other))] if is_its_own else []
        raise invalid(f"{min(names)} cannot apply. It is for {other.holds}.", *as_other, _without(*sorted(names)))
    no_scores = "scores, and there is no y_score" + (_NAME_THE_SCORES if table.has_header else "")
    for option_names, applies, purpose in (
        (_TABLE_ONLY, table.has_header, "a table; here, columns go by their own names"),
        (NEED_SCORES, Y_SCORE in roles, no_scores),
        (_NEED_TIME, options.uses_time, "use with window, since or until"),
        ({"looks"}, options.gates and options.confidence_level, "gates with confidence_level"),
        ({"gate_on"}, options.gates and options.window, "gates with window"),
        ({"target_accuracy"}, not roles.isdisjoint((Y_SCORE, Y_CONFIDENCE)), _NAME_THE_CONFIDENCE),
        ({"reference_until"}, options.window, "use with window"),
        (
            {"min_group_rows"},
            (options.window or GROUP in roles) and (options.gates or options.includes("gaps")),
            "gates on groups or windows, and for gaps",
        ),
    ):
        if not applies and (names := given & option_names):
            raise invalid(f"{min(names)} cannot apply. It is for {purpose}.", _without(*sorted(names)))
    if (names := given & {"max_mistakes", "show_columns"}) and not options.includes("mistakes"):
        listing = Fix("To list the mistakes", {"include": [*(options.include or ()), "mistakes"]})
        cause = f"{min(names)} cannot apply. It is for use with mistakes in include."
        raise invalid(cause, listing, _without(*sorted(names)))
    for name in sorted(given & _PARTS.keys()):
        if table.applied.keys().isdisjoint((name, f"truth_{name}")):
            raise invalid(f"{name} cannot apply. It is for {_PARTS[name]}.", _without(name))
    for name in ("group_by", "slice_by", "show_columns"):
        if (listed := options.__dict__[name]) and len(distinct := list(dict.fromkeys(listed))) < len(listed):
            raise invalid(f"{name} names a column twice.", Fix("To name each once", {name: distinct}))
    if options.missing_truth == "estimate" and task.has_spans:
        raise invalid(
            "Spans are scored only where they have truth, so missing_truth cannot be estimate.", WITHOUT_TRUTH[0]
        )
    if task.has_spans and (renames := options.label_map or {}).get("", "O") != "O":
        fix = Fix("If a missing cell has no span", {"label_map": plain_map(renames) | {"": "O"}})
        raise invalid("For spans, label_map can turn what is missing only into O.", fix)
    if options.label_format == "indicator" and not options.labels:
        raise invalid("The label_format indicator needs labels, to name each position.")
    for name in ("unknown_prediction", "answer_pattern") if roles.isdisjoint(LABEL_ROLES[1:]) else ():
        if getattr(options, name) not in (None, "class"):
            raise invalid(f"{name} cannot apply: without y_pred, the predictions come from the scores.", _without(name))
    if options.answer_pattern and COUNT in roles and not table.has_header:
        fix = Fix("To read them as they are", {"answer_pattern": None, "missing_prediction": "wrong"})
        raise invalid("answer_pattern cannot apply to counts, which hold the answers that it took.", fix)


def _check_scores(roles: Set[Role], table: Table, task: Task) -> None:
    options = table.options
    by_class = options.score_labels or options.pattern(Y_SCORE)
    for column, prefix in ((f"{role.name}_column", f"{role.name}_prefix") for role in SCORES_OF.values()):
        if getattr(options, column) and getattr(options, prefix):
            raise _not_both(column, prefix)
    if options.pattern(Y_SCORE) and options.score_labels:
        cause = "score_labels cannot apply: with y_score_prefix or a pattern, the columns name their classes."
        raise invalid(cause, _without("score_labels"))
    _check_objective(options)
    if options.pos_label is not None and by_class:
        raise invalid("pos_label is for one score a row; here each class has its own.", _without("pos_label"))
    if options.top_k and not by_class:
        raise invalid("top_k needs a score for each class: score_labels, or y_score_prefix.", _without("top_k"))
    if options.threshold is None:
        return
    if all(labels in roles for labels, scores in SCORES_OF.items() if scores in roles):
        raise invalid(
            "threshold makes predictions, but y_pred is there already. Leave one out.",
            *leaving_out("To predict by the threshold", Y_PRED, table),
            Fix("To keep y_pred", {"threshold": None}),
        )
    if by_class and not task.has_sets:
        cause = "threshold is for one score a row. With a score for each class, the highest wins."
        raise invalid(cause, _without("threshold"))
    if isinstance(options.threshold, list) and not task.has_sets:
        fixes = [Fix(f"To cut at {cut}", {"threshold": cut}) for cut in options.threshold[:2]]
        raise invalid("threshold should be one number.", *fixes)


def _check_objective(options: Options) -> None:
    if (options.cost_fp is None) != (options.cost_fn is None):
        lacking = "cost_fp" if options.cost_fp is None else "cost_fn"
        raise invalid("The two costs go together: cost_fp and cost_fn.", Fix("If the other costs 1", {lacking: 1}))
    if len(given := [name for name in OBJECTIVES if getattr(options, name) is not None]) > 1:
        fixes = []
        for name in given:
            kept = {"cost_fp", "cost_fn"} if name == "cost_fp" else {name}
            fixes.append(Fix(f"To keep {name}", dropping({*OBJECTIVES, "cost_fn"} - kept, options)))
        raise invalid(f"Set {given[0]} or {given[1]}, not both.", *fixes)


def _check_output(roles: Set[Role], table: Table, task: Task, format: Format) -> None:
    options, scored = table.options, score_keys(roles)

    def without_part(part: str) -> Fix:
        return Fix(f"To do without {part}", not_including(part, options))

    if options.includes("curves") and not scored:
        raise invalid("The curves need scores, and there is no y_score.", without_part("curves"))
    if options.includes("confusion_matrix") and task.has_sets and not task.has_spans:
        cause = "Label sets have no confusion_matrix: each class's row holds its TP, FP, FN and TN."
        raise invalid(cause, without_part("confusion_matrix"))
    if options.includes("counts") and scored and (task.has_sets or options.score_labels or options.pattern(Y_SCORE)):
        fixes = leaving_out("To do without scores", Y_SCORE, table)
        cause = "The counts cannot go with a score for each class, which do not tally. They hold one score a row."
        raise invalid(cause, *fixes, without_part("counts"))
    is_other_policy = "missing_prediction" in options.model_fields_set and options.missing_prediction != "wrong"
    if options.includes("counts") and options.unknown_prediction == "wrong" and is_other_policy:
        raise invalid(
            "In counts, an unknown prediction becomes a missing one, so missing_prediction must be wrong too.",
            Fix("To count both as misses", {"missing_prediction": "wrong"}),
            without_part("counts"),
        )
    for part in options.include or ():
        if part not in FORMATS[format].shows:
            cause = f"The {format} format cannot show {part}."
            raise invalid(cause, Fix("To see every part", {"format": "json"}), without_part(part))
    if options.slice_by and "mistakes" not in FORMATS[format].shows:
        cause = f"The {format} format cannot show slices."
        raise invalid(cause, Fix("To see every part", {"format": "json"}), _without("slice_by"))
    if options.includes("gaps") and GROUP not in roles:
        raise invalid(
            "Gaps lie between groups, and there are none. Set group_by, or send group_values.", without_part("gaps")
        )
