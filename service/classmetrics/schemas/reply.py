"""The reply. What was not asked for is absent; what is undefined is null.

The service builds replies as plain data, since a Pydantic object for each of 100,000 classes would cost
seconds. Tests hold that data to these models, which forbid any other key.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, WithJsonSchema, create_model

from classmetrics.core.metrics.registry import metrics_in
from classmetrics.schemas.fields import LabelField, optional, optional_or_null, required
from classmetrics.schemas.request import column_field
from classmetrics.schemas.roles import COUNT, ROLES, Y_TRUE, Role

Verdict = Literal["fail", "inconclusive", "pass"]
SpanError = Literal["wrong_label", "wrong_boundary", "missed", "spurious"]
_Cell = LabelField | list[LabelField | dict[str, Any]]
Number = Annotated[int | float, WithJsonSchema({"type": "number"})]  # whole, unless weights were sent


def _metric(scope: str, name: str) -> Any:
    """The registry describes it. The field is spelled out so that editors and type checkers know it."""
    metric = metrics_in(scope)[name]
    if metric.needs and scope != "span_errors":
        return optional_or_null(f"{metric.description} Needs {metric.needs.value}.")
    return required(metric.description)


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Interval(Part):
    """A confidence interval. It always holds the estimate."""

    low: float = required("The lower limit.")
    high: float = required("The upper limit.")


class WithIntervals(Part):
    intervals: dict[str, Interval | None] | None = optional(
        "With `confidence_level`: each metric's interval, or null where it has none."
    )


class Ratios(WithIntervals):
    precision: float | None = _metric("per_class", "precision")
    recall: float | None = _metric("per_class", "recall")
    f1: float | None = _metric("per_class", "f1")
    fbeta: float | None = _metric("per_class", "fbeta")
    specificity: float | None = _metric("per_class", "specificity")
    jaccard: float | None = _metric("per_class", "jaccard")


class ScoreMetrics(Part):
    roc_auc: float | None = _metric("per_class", "roc_auc")
    average_precision: float | None = _metric("per_class", "average_precision")


class BestThreshold(WithIntervals):
    """The best threshold by the objective. Its intervals are for new rows: they allow for its choice on these."""

    threshold: float = required("Predict the class where its score is at least this.")
    objective: Literal["f1", "fbeta", "target_precision", "target_recall", "target_fpr", "cost"] = required(
        "What it was chosen by."
    )
    precision: float = required("Precision at the threshold.")
    recall: float = required("Recall at the threshold.")
    f1: float = required("F1 at the threshold.")
    fbeta: float | None = optional("With `beta`: F-beta at the threshold.")
    fpr: float | None = required("The false-positive rate at the threshold. Null if every row is of the class.")
    cost: float | None = optional("With `cost_fp` and `cost_fn`: the total cost of the mistakes in these rows.")
    score_column: int | None = optional("Label sets: the class's place, from 1, in a list for `threshold`.")


class ClassDelta(ScoreMetrics, Ratios):
    """One class's metrics, the model's minus the baseline's."""

    label: LabelField = required("The class.")
    accuracy: float | None = _metric("per_class", "accuracy")
    precision_ceiling: float | None = _metric("per_class", "precision_ceiling")


class ClassMetrics(ClassDelta):
    """One class against the rest."""

    prevalence: float | None = _metric("per_class", "prevalence")
    support: Number = _metric("per_class", "support")
    predicted: Number = _metric("per_class", "predicted")
    tp: Number = _metric("per_class", "tp")
    fp: Number = _metric("per_class", "fp")
    fn: Number = _metric("per_class", "fn")
    tn: Number | None = _metric("per_class", "tn")
    undefined: list[str] = required("The ratios that were 0/0, and so hold `zero_division`.")
    best_threshold: BestThreshold | None = optional_or_null(
        "With scores: where to cut them. Null if no threshold meets the target."
    )


class Average(ScoreMetrics, Ratios):
    """The ratios, averaged."""


class MacroAverage(Average):
    """The plain mean over classes. `f1` is the mean of their F1s, as in scikit-learn."""

    f1_of_averages: float | None = _metric("macro", "f1_of_averages")


class Overall(WithIntervals):
    """Metrics of all rows, whatever `labels` says."""

    accuracy: float | None = _metric("overall", "accuracy")
    balanced_accuracy: float | None = _metric("overall", "balanced_accuracy")
    mcc: float | None = _metric("overall", "mcc")
    kappa: float | None = _metric("overall", "kappa")
    quadratic_kappa: float | None = _metric("overall", "quadratic_kappa")
    mean_absolute_error: float | None = _metric("overall", "mean_absolute_error")
    subset_accuracy: float | None = _metric("overall", "subset_accuracy")
    hamming_loss: float | None = _metric("overall", "hamming_loss")
    log_loss: float | None = _metric("overall", "log_loss")
    brier: float | None = _metric("overall", "brier")
    ece: float | None = _metric("overall", "ece")
    top_k_accuracy: float | None = _metric("overall", "top_k_accuracy")


class SpanErrors(Part):
    """The kinds of mistake, whatever `labels` says. The first three add up to the true spans that were not right."""

    wrong_label: Number = _metric("span_errors", "wrong_label")
    wrong_boundary: Number = _metric("span_errors", "wrong_boundary")
    missed: Number = _metric("span_errors", "missed")
    spurious: Number = _metric("span_errors", "spurious")


class Averages(Part):
    macro: MacroAverage = required("Every class counts the same.")
    micro: Average = required("The ratios of the summed counts: every row counts the same.")
    weighted: Average = required("Each class counts as much as its support.")
    samples: Average | None = optional("Label sets: the mean of each row's own ratios.")
    overall: Overall = required("Metrics of all rows.")


class Metrics(Averages):
    """One model's metrics."""

    per_class: list[ClassMetrics] = required("One row a class.")
    span_errors: SpanErrors | None = optional("For spans.")
    rows_unanswered: int = required("Rows with no answer, counted as misses.")


class Delta(Averages):
    """The model's metrics minus the baseline's. Intervals are paired."""

    per_class: list[ClassDelta] = required("One row a class.")


class Standing(Averages):
    """One model of a comparison. With several runs, each number is their mean."""

    name: str = required("The model.")
    runs: int = required("How many entries or files it has.")
    value: float | None = required("Of the metric.")
    interval: Interval | None = required("The value's own. It allows for the rows, and for the runs.")
    rank: int = required("Its place by the value, from 1. Equal values share one.")
    rank_low: int = required("The best place that it could truly have. The ranges of all models hold at once.")
    rank_high: int = required("The worst.")
    delta: float | None = required("Its value minus the first model's.")
    delta_interval: Interval | None = required("Paired, and as strict as the ranks need. Null for the first model.")
    tied_with_best: bool = required("Whether it has a value, and cannot be told from the first model.")
    rows_unanswered: Number = required("Rows that it has no answer for, counted as misses.")
    per_class: list[ClassMetrics] = required("One row a class.")
    span_errors: SpanErrors | None = optional("For spans.")


class Backtest(Part):
    """How the same forecast did on past windows, at the same delay."""

    windows: int = required("How many past windows it was tried on. Intervals need three.")
    mean_error: float | None = required("How far its accuracy was off, on average. Null with no such window.")


class Estimated(Averages):
    """The metrics of all rows, with or without truth. These are estimates, not measurements."""

    basis: Literal["sample", "forecast"] = required(
        "`sample`: rows that have truth stand for those of the same group and prediction. `forecast`: the truth is "
        "borrowed from earlier windows."
    )
    rows: int = required("The rows that it is for.")
    backtest: Backtest | None = optional("For a window's forecast.")
    per_class: list[ClassMetrics] = required("One row a class.")


class Drift(Part):
    """How far a window lies from its group's reference, from 0 to 1. It uses all rows, with or without truth."""

    predictions: float | None = required(
        "The total variation distance of the predicted classes' shares. Null if the group has no reference."
    )
    scores: float | None = optional_or_null("The Kolmogorov-Smirnov distance of the scores, or of the top ones.")
    detected: bool | None = required(
        "Whether that is clearly beyond the reference windows' own spread. Null with under three of those, or if they "
        "vary so much that a gross change could go unnoticed."
    )


class Comparison(Part):
    """The rows on which exactly one of the two models is right."""

    fixed: Number = required("Rows that the model gets right and the baseline wrong.")
    broken: Number = required("Rows that the baseline gets right and the model wrong.")
    p_value: float | None = required("The exact McNemar test, two-sided, allowing for clusters. Null with weights.")


class Confusion(Part):
    """One kind of mistake."""

    y_true: LabelField | None = required("The true class; null for a spurious span.")
    y_pred: LabelField | None = required("What was predicted; null for no answer.")
    count: Number = required("How often.")
    error: SpanError | None = optional("For spans: which of `span_errors` it is.")


class GroupName(Part):
    """Which group."""

    key: dict[str, LabelField | None] = required("The group's value in each group column.")
    window_start: str | None = optional("With `window`: when the window starts.")


class GapEnd(GroupName):
    """A group at one end of a gap."""

    value: float = required("Its own value.")


class GapEnds(Part):
    """The two groups that differ most."""

    lowest: GapEnd = required("The group with the lowest value.")
    highest: GapEnd = required("The group with the highest value.")


class ClassGaps(WithIntervals):
    """The largest differences between two groups. Each is null if under two groups have the ratio."""

    label: LabelField = required("The class.")
    recall: float | None = required("In recall: the true-positive rate.")
    fpr: float | None = optional_or_null("In the false-positive rate. Spans have none.")
    precision: float | None = required("In precision.")
    selection_rate: float | None = optional_or_null("In the share of rows predicted as the class. Not for spans.")
    groups: dict[str, GapEnds | None] = required("For each of those: the groups at its ends.")


class Gaps(Part):
    """How far the groups differ. A gap is a measurement, not a judgement."""

    per_class: list[ClassGaps] = required("One row a class.")


class UnknownAnswer(Part):
    """An answer that matched no class."""

    answer: str = required("Its first 100 characters.")
    count: int = required("How many rows gave it.")


class Finding(Part):
    """Something that the averages hide."""

    code: str = required("What programs should branch on. Each appears at most once.")
    labels: list[LabelField] = required("Up to 20 classes concerned, worst first.")
    groups: list[GroupName] | None = optional("Up to 20 groups concerned, worst first.")
    answers: list[UnknownAnswer] | None = optional("For `unknown_answers`: up to 20, commonest first.")
    message: str = required("A plain sentence, with numbers.")


class GateOutcome(Part):
    """How a gate came out in some rows."""

    value: float | None = required("The gated value; for a gate on every class, the worst one's.")
    verdict: Verdict | None = required("Null in a group that is too small or lacks the gated class.")
    interval: Interval | None = optional_or_null("With `confidence_level`: the value's interval.")
    rows_needed: int | None = optional_or_null(
        "On an inconclusive gate with `confidence_level`: about how many of these rows in all would decide it four "
        "times in five, if the value stays as it is. Null if the value is undefined or on the bound."
    )
    labels: list[LabelField] = required("Up to 20 classes that keep the gate from passing, worst first.")
    note: str | None = required("Why, where the numbers do not say.")


class Decider(GateOutcome):
    """Where a gate has its worst verdict, and of those places, its worst value."""

    group: GroupName | None = required("The group; null for all rows together.")


class GateResult(GateOutcome):
    """How one gate came out. At the top of a report with groups, `verdict` is the worst of the whole and the groups."""

    gate: str = required("The gate, as sent.")
    decided_by: Decider | None = optional("At the top of a report with groups: the result that gave it its verdict.")
    verdict_of_all_rows: Verdict | None = optional(
        "Beside `decided_by`: the verdict on `value` and `interval`, which are of all rows together."
    )


def _counts_field(role: Role) -> Any:
    shape = role.shape
    if role.holds == "labels":
        shape = shape._replace(annotation=list[_Cell | None])
    return column_field(shape, is_required=role in (Y_TRUE, COUNT))


if TYPE_CHECKING:

    class Counts(Part):
        def __getattr__(self, column: str) -> Any: ...

else:
    Counts = create_model(
        "Counts",
        __base__=Part,
        __doc__="The tally. It is itself a valid request, and the tallies of many batches can be concatenated.",
        **{role.name: _counts_field(role) for role in ROLES},
    )


class RocCurve(Part):
    """Points of the ROC curve, from the highest threshold down."""

    fpr: list[float] = required("The false positive rate.")
    tpr: list[float] = required("The true positive rate.")
    threshold: list[float | None] = required("Null at the origin, where nothing is predicted.")


class PrecisionRecallCurve(Part):
    """Points of the precision-recall curve, from the highest threshold down."""

    recall: list[float] = required("Recall.")
    precision: list[float] = required("Precision.")
    threshold: list[float] = required("The threshold.")


class ReliabilityCurve(Part):
    """The occupied bins of `ece`."""

    confidence: list[float] = required("The mean stated probability.")
    observed: list[float] = required("How often it came true.")
    count: list[Number] = required("The bin's size.")


class ClassCurves(Part):
    """One class's curves, of at most 200 points each."""

    label: LabelField = required("The class.")
    roc: RocCurve | None = required("Null without both kinds of row.")
    precision_recall: PrecisionRecallCurve | None = required("Null without true rows.")


class Curves(Part):
    """Curves of the scores."""

    per_class: list[ClassCurves] | None = optional("With `y_score`: in `per_class` order.")
    reliability: ReliabilityCurve | None = required("Null if the scores are not probabilities.")


class Mistake(Part):
    """A row that the model gets wrong."""

    row: int | None = required("Its number among the rows of its table, from 1. Null if it is only in the truth's.")
    file: str | None = optional("With several files: the one that it is in.")
    id: str | None = optional_or_null("With `id_column`, or in a join: its id. A key's parts are joined by tabs.")
    y_true: _Cell = required("The truth. A span is `{start, end, label}`, with `error` if it is wrong.")
    y_pred: _Cell | None = required("What was predicted; null for no answer.")
    y_baseline: _Cell | None = optional_or_null("With a baseline: what that predicted.")
    confidence: float | None = optional_or_null(
        "With scores: the prediction's probability, or else its score. For label sets, that of the surest wrong call."
    )
    columns: dict[str, str | None] | None = optional("With `show_columns`: its cells, as text.")


class Condition(Part):
    """What the rows of a slice have in one column: a value, or a number in a range."""

    column: str = required("The column.")
    value: LabelField | None = optional_or_null("The value; null for a missing one.")
    low: Number | None = optional("The least number that these rows have.")
    high: Number | None = optional("The largest.")


class Slice(Part):
    """Rows on which the model is clearly worse than on the rest, allowing for all the slices that were tried."""

    conditions: list[Condition] = required("One or two, in the order of `slice_by`.")
    rows: int = required("How many meet them.")
    accuracy: float = required("The share of those that are wholly right.")
    rest_accuracy: float = required("That of all other rows.")
    weakest_class: LabelField | None = required("The class with the lowest F1 in it.")


class AutoAccept(Part):
    """The answers that can be taken unseen. With `confidence_level`, they meet the target on new rows too."""

    threshold: float = required("Accept an answer whose confidence is at least this.")
    accuracy: float = required("Of those answers, in these rows.")
    coverage: float = required("Their share of all rows.")


class Section(Metrics):
    """What the whole and each group have in common."""

    rows: int = required("Rows scored.")
    rows_dropped: int = required("Rows left out for a missing value.")
    clusters: int | None = optional("With `cluster`: how many clusters the scored rows are in.")
    top_confusions: list[Confusion] | None = optional("The 10 largest mistakes. Label sets have none.")
    findings: list[Finding] = required("What the averages hide.")
    estimated: Estimated | None = optional_or_null(
        "With `missing_truth=estimate`. Null where there is no truth to borrow."
    )
    baseline: Metrics | None = optional("With a baseline: its metrics, over the same classes.")
    delta: Delta | None = optional("With a baseline: the model minus it.")
    comparison: Comparison | None = optional("With a baseline: where the two differ.")
    verdict: Verdict | None = optional_or_null("With `gates`: the worst verdict. At the top, groups count too.")
    gates: list[GateResult] | None = optional("With `gates`: each one's result.")
    confusion_matrix: list[list[Number]] | None = optional(
        "With `include=confusion_matrix`: truth in rows, in `per_class` order."
    )
    curves: Curves | None = optional("With `include=curves`.")


class Group(Section, GroupName):
    """The report of one group's rows, over the classes that occur in it."""

    drift: Drift | None = optional("With `reference_until`, in each later window.")


class Whole(Section):
    """What only the report of all rows has."""

    summary: str | None = optional(
        "A few plain sentences: how good the model is, where it is weakest, and why the verdict is what it is."
    )
    gaps: Gaps | None = optional("With `include=gaps`.")
    auto_accept: AutoAccept | None = optional_or_null("With `target_accuracy`. Null if no threshold meets it.")
    slices: list[Slice] | None = optional("With `slice_by`: up to 10, clearest first.")
    mistakes: list[Mistake] | None = optional("With `include=mistakes`: wrong rows, the most telling first.")
