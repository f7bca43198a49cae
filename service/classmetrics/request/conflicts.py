"""An option or a column that cannot apply is refused, never ignored."""

from collections.abc import Set

from classmetrics.errors import invalid
from classmetrics.readers.table import Table
from classmetrics.schemas.formats import FORMATS
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import MultilabelOptions, Options, SingleLabelOptions, TableOptions
from classmetrics.schemas.roles import (
    GROUP,
    LABEL_ROLES,
    ROLES,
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

NO_WINDOWS_IN_PROMETHEUS = (
    "Prometheus keeps its own time, so window cannot apply. Choose a period with since and until."
)
_TABLE_ONLY = frozenset(TableOptions.model_fields)
_SINGLE_ONLY = frozenset(
    {*SingleLabelOptions.model_fields, *(f"{role.name}_column" for role in ROLES if role.with_sets == "refused")}
)
_MULTILABEL_ONLY = frozenset(MultilabelOptions.model_fields)
_NEED_SCORES = frozenset(
    {"pos_label", "threshold", "score_labels", "top_k", "target_precision", "target_recall", "score_type"}
)
_NEED_TIME = frozenset({"timezone", "timestamp_unit", "timestamp_format", "timestamp_column"})


def check_request(table: Table, multilabel: bool, limits: Limits) -> None:
    options, roles = table.options, {key.role for key in table.names}
    _check_columns(roles, options, multilabel)
    if Y_BASELINE_SCORE in roles:
        ours, theirs = (
            {key is not role and key.name for key in keys_of(role, table.names)} for role in SCORES_OF.values()
        )
        _refuse_if(
            ours != theirs,
            "y_baseline_score needs y_score, in the same shape: both as one column, or both by a prefix for the same "
            "classes. To leave it out of a table, set y_baseline_score_column= with an empty name.",
        )
    limits.check("max_classes", len(keys_of(Y_SCORE, table.names)), "score columns")
    longest = max((len(table.names[key]) for key in keys_of(GROUP, table.names)), default=0)
    limits.check("max_label_length", longest, "characters in a group column's name")
    if options.model_fields_set:
        _check_options(roles, options, multilabel, table.has_header)
        _check_scores(roles, options, multilabel)
        _check_output(roles, options, multilabel)


def _refuse_if(condition: object, detail: str) -> None:
    if condition:
        raise invalid(detail)


def _check_columns(roles: Set[Role], options: Options, multilabel: bool) -> None:
    _refuse_if(Y_TRUE not in roles, 'y_true is missing. Send {"y_true": [...], "y_pred": [...]}.')
    _refuse_if(not roles & {Y_PRED, Y_SCORE}, "y_pred is missing. Send predictions, or scores as y_score.")
    _refuse_if(SQUARED_WEIGHT in roles and WEIGHT not in roles, "sample_weight_squared needs sample_weight.")
    _refuse_if(options.uses_time and TIMESTAMP not in roles, "window, since and until need the column timestamp.")
    for name in (role.name for role in roles if multilabel and role.with_sets == "refused"):
        raise invalid(f"{name} is for one label a row. Leave it out (in a table: {name}_column=).")
    _refuse_if(
        roles >= {Y_CONFIDENCE, Y_SCORE},
        "y_confidence and scores would each give their own ece. Leave one out (in a table: y_confidence_column=).",
    )


def _check_options(roles: Set[Role], options: Options, multilabel: bool, has_header: bool) -> None:
    given = {name for name in options.model_fields_set if getattr(options, name) != "" or not has_header}
    for names, applies, needs in (
        (_TABLE_ONLY, has_header, "a table; here, columns go by their own names"),
        (_SINGLE_ONLY, not multilabel, "one label a row"),
        (_MULTILABEL_ONLY, multilabel, "label sets: /v1/evaluate/multilabel, or --multilabel"),
        (
            _NEED_SCORES,
            Y_SCORE in roles,
            "scores, and there is no y_score (in a table: y_score_column or y_score_prefix)",
        ),
        (_NEED_TIME, options.uses_time, "use with window, since or until"),
        (
            frozenset({"min_group_rows"}),
            (options.window or GROUP in roles) and options.gates,
            "gates on groups or windows",
        ),
    ):
        if not applies and given & names:
            raise invalid(f"{min(given & names)} cannot apply. It is for {needs}.")
    _refuse_if(len(set(options.group_by or ())) < len(options.group_by or ()), "group_by names a column twice.")
    _refuse_if(
        options.label_format == "indicator" and not options.labels,
        "label_format=indicator needs labels, to name each position.",
    )
    _refuse_if(
        options.unknown_prediction == "wrong" and roles.isdisjoint(LABEL_ROLES[1:]),
        "unknown_prediction cannot apply: without y_pred, the predictions come from the scores.",
    )


def _check_scores(roles: Set[Role], options: Options, multilabel: bool) -> None:
    by_class = options.score_labels or options.pattern(Y_SCORE)
    for role in SCORES_OF.values():
        _refuse_if(
            getattr(options, f"{role.name}_prefix") and getattr(options, f"{role.name}_column"),
            f"Set {role.name}_column or {role.name}_prefix, not both.",
        )
    _refuse_if(
        options.pattern(Y_SCORE) and options.score_labels,
        "With y_score_prefix the columns name their classes. Remove score_labels.",
    )
    _refuse_if(options.target_precision and options.target_recall, "Set target_precision or target_recall, not both.")
    _refuse_if(
        options.pos_label is not None and by_class, "pos_label is for one score a row; here each class has its own."
    )
    _refuse_if(options.top_k and not by_class, "top_k needs a score for each class: score_labels, or y_score_prefix.")
    if options.threshold is not None:
        _refuse_if(
            all(labels in roles for labels, scores in SCORES_OF.items() if scores in roles),
            "threshold makes predictions, but y_pred is there already. Leave one out (in a table: y_pred_column=).",
        )
        _refuse_if(
            by_class and not multilabel,
            "threshold is for one score a row. With a score for each class, the highest wins.",
        )
        _refuse_if(isinstance(options.threshold, list) and not multilabel, "threshold should be one number.")


def _check_output(roles: Set[Role], options: Options, multilabel: bool) -> None:
    scored = bool(score_keys(roles))
    _refuse_if(options.includes("curves") and not scored, "include=curves needs scores, and there is no y_score.")
    _refuse_if(
        options.includes("confusion_matrix") and multilabel,
        "Label sets have no confusion_matrix: each class's row holds its TP, FP, FN and TN.",
    )
    if options.includes("counts"):
        _refuse_if(
            scored,
            "include=counts cannot go with scores, which do not tally. Leave them out (in a table: y_score_column=).",
        )
        _refuse_if(
            options.unknown_prediction == "wrong"
            and "missing_prediction" in options.model_fields_set
            and options.missing_prediction != "wrong",
            "In counts, an unknown prediction becomes a missing one, so missing_prediction must be wrong too.",
        )
    for part in options.include or ():
        _refuse_if(
            part not in FORMATS[options.format or "json"].shows,
            f"The {options.format} format cannot show include={part}. Ask for format=json.",
        )
    _refuse_if(options.format == "prometheus" and options.window, NO_WINDOWS_IN_PROMETHEUS)
