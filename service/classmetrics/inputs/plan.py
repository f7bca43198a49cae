"""Options resolve once, against the columns that are there. One that cannot apply is refused, never ignored."""

from collections.abc import Collection
from dataclasses import dataclass

from classmetrics.core.gates import Gate
from classmetrics.errors import invalid
from classmetrics.inputs.layout import uses_time
from classmetrics.inputs.table import GROUP, SCORE, Table
from classmetrics.inputs.times import Clock
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import MultilabelOptions, Options, SingleLabelOptions, TableOptions

NO_WINDOWS_IN_PROMETHEUS = (
    "Prometheus keeps its own time, so window cannot apply. Choose a period with since and until."
)
_TABLE_ONLY = frozenset(TableOptions.model_fields)
_SINGLE_ONLY = frozenset({*SingleLabelOptions.model_fields, "y_confidence_column"})
_MULTILABEL_ONLY = frozenset(MultilabelOptions.model_fields)
_NEED_SCORES = frozenset(
    {"pos_label", "threshold", "score_labels", "top_k", "target_precision", "target_recall", "score_type"}
)
_NEED_TIME = frozenset({"timezone", "timestamp_unit", "timestamp_format", "timestamp_column"})


@dataclass(frozen=True)
class Plan:
    options: Options
    names: dict[str, str]
    has_header: bool
    multilabel: bool
    gates: list[Gate]
    clock: Clock | None
    limits: Limits

    @property
    def may_be_stored_counts(self) -> bool:
        """Counts that a release wrote must open in every later one, so newer doubts about labels pass them by."""
        return "count" in self.names and not self.has_header

    @property
    def group_keys(self) -> list[str]:
        return [key for key in self.names if key.startswith(GROUP)]


def has_scores(keys: Collection[str]) -> bool:
    return "y_score" in keys or any(key.startswith(SCORE) for key in keys)


def has_scores_or_confidence(keys: Collection[str]) -> bool:
    return has_scores(keys) or "y_confidence" in keys


def check_values(values: int, is_rich: bool, limits: Limits) -> None:
    way_out = "Send a tally instead: group the rows, and add a count."
    limits.check("max_rich_values" if is_rich else "max_values", values, "values in the columns used", way_out)


def check_cells(cells: int, limits: Limits) -> None:
    limits.check("max_cells", cells, "occupied cells in its tally", "Use fewer groups, or leave the baseline out.")


def make_plan(table: Table, multilabel: bool, limits: Limits) -> Plan:
    options, keys = table.options, table.names.keys()
    _check_columns(keys, options, multilabel)
    limits.check("max_classes", sum(key.startswith(SCORE) for key in keys), "score columns")
    longest = max((len(name) for key, name in table.names.items() if key.startswith(GROUP)), default=0)
    limits.check("max_label_length", longest, "characters in a group column's name")
    if options.model_fields_set:
        _check_options(table, multilabel)
        _check_scores(keys, options, multilabel)
        _check_output(keys, options, multilabel)
    if options.unknown_prediction == "wrong" and "missing_prediction" not in options.model_fields_set:
        options = options.model_copy(update={"missing_prediction": "wrong"})
    if multilabel and "y_score" in keys and options.score_labels is None:
        _refuse_if(
            options.label_format != "indicator", "Lists of scores need score_labels, to name each position's class."
        )
        options = options.model_copy(update={"score_labels": options.labels})
    gates = [Gate.parse(text) for text in options.gates or ()]
    return Plan(
        options,
        table.names,
        table.has_header,
        multilabel,
        gates,
        Clock(options) if uses_time(options) else None,
        limits,
    )


def _refuse_if(condition: object, detail: str) -> None:
    if condition:
        raise invalid(detail)


def _check_columns(keys: Collection[str], options: Options, multilabel: bool) -> None:
    _refuse_if("y_true" not in keys, 'y_true is missing. Send {"y_true": [...], "y_pred": [...]}.')
    _refuse_if(
        "y_pred" not in keys and not has_scores(keys), "y_pred is missing. Send predictions, or scores as y_score."
    )
    _refuse_if(
        "sample_weight_squared" in keys and "sample_weight" not in keys, "sample_weight_squared needs sample_weight."
    )
    _refuse_if(uses_time(options) and "timestamp" not in keys, "window, since and until need the column timestamp.")
    if "y_confidence" in keys:
        _refuse_if(multilabel, "y_confidence is for one label a row. Leave it out (in a table: y_confidence_column=).")
        _refuse_if(
            has_scores(keys),
            "y_confidence and scores would each give their own ece. Leave one out (in a table: y_confidence_column=).",
        )


def _check_options(table: Table, multilabel: bool) -> None:
    options, keys = table.options, table.names
    given = {name for name in options.model_fields_set if getattr(options, name) != "" or not table.has_header}
    grouped = options.window or any(key.startswith(GROUP) for key in keys)
    for names, applies, needs in (
        (_TABLE_ONLY, table.has_header, "a table; here, columns go by their own names"),
        (_SINGLE_ONLY, not multilabel, "one label a row"),
        (_MULTILABEL_ONLY, multilabel, "label sets: /v1/evaluate/multilabel, or --multilabel"),
        (
            _NEED_SCORES,
            has_scores(keys),
            "scores, and there is no y_score (in a table: y_score_column or y_score_prefix)",
        ),
        (_NEED_TIME, uses_time(options), "use with window, since or until"),
        (frozenset({"min_group_rows"}), grouped and options.gates, "gates on groups or windows"),
    ):
        if not applies and given & names:
            raise invalid(f"{min(given & names)} cannot apply. It is for {needs}.")
    _refuse_if(len(set(options.group_by or ())) < len(options.group_by or ()), "group_by names a column twice.")
    _refuse_if(
        options.label_format == "indicator" and not options.labels,
        "label_format=indicator needs labels, to name each position.",
    )
    _refuse_if(
        options.unknown_prediction == "wrong" and "y_pred" not in keys and "y_baseline" not in keys,
        "unknown_prediction cannot apply: without y_pred, the predictions come from the scores.",
    )


def _check_scores(keys: Collection[str], options: Options, multilabel: bool) -> None:
    by_class = options.score_labels or options.y_score_prefix
    _refuse_if(options.y_score_prefix and options.y_score_column, "Set y_score_column or y_score_prefix, not both.")
    _refuse_if(
        options.y_score_prefix and options.score_labels,
        "With y_score_prefix the columns name their classes. Remove score_labels.",
    )
    _refuse_if(options.target_precision and options.target_recall, "Set target_precision or target_recall, not both.")
    _refuse_if(
        options.pos_label is not None and by_class, "pos_label is for one score a row; here each class has its own."
    )
    _refuse_if(options.top_k and not by_class, "top_k needs a score for each class: score_labels, or y_score_prefix.")
    if options.threshold is not None:
        _refuse_if(
            "y_pred" in keys,
            "threshold makes predictions, but y_pred is there already. Leave one out (in a table: y_pred_column=).",
        )
        _refuse_if(
            by_class and not multilabel,
            "threshold is for one score a row. With a score for each class, the highest wins.",
        )
        _refuse_if(isinstance(options.threshold, list) and not multilabel, "threshold should be one number.")


def _check_output(keys: Collection[str], options: Options, multilabel: bool) -> None:
    scored = has_scores_or_confidence(keys)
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
    shown = {"text": ("confusion_matrix",), "html": ("confusion_matrix", "curves"), "prometheus": ()}.get(
        options.format or ""
    )
    for part in options.include or ():
        _refuse_if(
            shown is not None and part not in shown,
            f"The {options.format} format cannot show include={part}. Ask for format=json.",
        )
    _refuse_if(options.format == "prometheus" and options.window, NO_WINDOWS_IN_PROMETHEUS)
