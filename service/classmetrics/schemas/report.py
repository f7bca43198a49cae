"""The reply. What was not asked for is absent; what is undefined is null.

The service builds replies as plain data, since a Pydantic object for each of 100,000 classes would cost
seconds. Tests hold that data to these models, which forbid any other key.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, WithJsonSchema

from classmetrics.schemas.fields import Label, optional, optional_or_null, required
from classmetrics.schemas.options import Options
from classmetrics.schemas.request import RowColumns

Document = dict[str, Any]  # a report as plain data
Verdict = Literal["fail", "inconclusive", "pass"]
Count = Annotated[int | float, WithJsonSchema({"type": "number"})]  # whole, unless weights were sent


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Interval(Part):
    """A confidence interval. It always holds the estimate."""

    low: float = required("The lower limit.", 0.14)
    high: float = required("The upper limit.", 0.23)


class WithIntervals(Part):
    intervals: dict[str, Interval | None] | None = optional(
        "With `confidence_level`: each metric's interval, or null where it has none.",
        {"precision": {"low": 0.14, "high": 0.23}},
    )


class Ratios(WithIntervals):
    precision: float | None = required("TP / (TP + FP): the share of predictions that were right.", 0.5)
    recall: float | None = required("TP / (TP + FN): the share of true rows that were found.", 0.5)
    f1: float | None = required("2TP / (2TP + FP + FN).", 0.5)
    fbeta: float | None = optional_or_null("With `beta`: F1 with recall weighed beta times as much.", 0.5)
    specificity: float | None = required("TN / (TN + FP).", 0.8)
    jaccard: float | None = required("TP / (TP + FP + FN).", 0.333)


class Ranked(Part):
    roc_auc: float | None = optional_or_null(
        "With scores: the area under the ROC curve, one class against the rest.", 0.94
    )
    average_precision: float | None = optional_or_null("With scores: precision averaged over the true rows.", 0.91)


class BestThreshold(Part):
    """The threshold with the best F1, or the best one that meets the target."""

    threshold: float = required("Predict the class where its score is at least this.", 0.62)
    precision: float = required("Precision at the threshold.", 0.9)
    recall: float = required("Recall at the threshold.", 0.8)
    f1: float = required("F1 at the threshold.", 0.847)
    score_column: int | None = optional("Label sets: the class's place, from 1, in a list for `threshold`.", 2)


class ClassDelta(Ratios):
    """One class's ratios, the model's minus the baseline's."""

    label: Label = required("The class.", "cat")
    accuracy: float | None = required("(TP + TN) / total: this class against the rest.", 0.714)


class ClassMetrics(Ranked, ClassDelta):
    """One class against the rest."""

    support: Count = required("Rows that truly are this class.", 2)
    predicted: Count = required("Rows predicted as this class.", 2)
    tp: Count = required("True positives.", 1)
    fp: Count = required("False positives.", 1)
    fn: Count = required("False negatives.", 1)
    tn: Count = required("True negatives.", 4)
    precision_ceiling: float | None = required(
        "min(1, support / predicted): the best precision possible with that many predictions.", 1.0
    )
    undefined: list[str] = required("The ratios that were 0/0, and so hold `zero_division`.", ["precision"])
    best_threshold: BestThreshold | None = optional_or_null(
        "With scores: where to cut them.", {"threshold": 0.62, "precision": 0.9, "recall": 0.8, "f1": 0.847}
    )


class Average(Ranked, Ratios):
    """The ratios, averaged."""


class MacroAverage(Average):
    """The plain mean over classes. `f1` is the mean of their F1s, as in scikit-learn."""

    f1_of_averages: float | None = required("The other macro-F1: the harmonic mean of precision and recall.", 0.722)


class Overall(WithIntervals):
    """Metrics of all rows, whatever `labels` says."""

    accuracy: float | None = optional_or_null("One label a row: the share of rows that are right.", 0.714)
    balanced_accuracy: float | None = optional_or_null(
        "One label a row: the mean recall of the classes that occur.", 0.722
    )
    mcc: float | None = optional_or_null("One label a row: Matthews correlation.", 0.594)
    kappa: float | None = optional_or_null("One label a row: Cohen's kappa.", 0.576)
    subset_accuracy: float | None = optional_or_null("Label sets: the share of rows that are wholly right.", 0.976)
    hamming_loss: float | None = optional_or_null("Label sets: the share of row and label pairs that are wrong.", 0.004)
    log_loss: float | None = optional_or_null("With probabilities: the mean of -ln(the truth's probability).", 0.33)
    brier: float | None = optional_or_null("With probabilities: their mean squared error.", 0.11)
    ece: float | None = optional_or_null("With probabilities: expected calibration error over 10 bins.", 0.08)
    top_k_accuracy: float | None = optional_or_null(
        "With `top_k`: how often the truth is among the k highest scores.", 0.91
    )


_RATIOS = {"precision": 0.72, "recall": 0.72, "f1": 0.7, "specificity": 0.85, "jaccard": 0.56}
_CLASS = {"label": "cat", **_RATIOS, "accuracy": 0.71}
_COUNTS = {"support": 2, "predicted": 2, "tp": 1, "fp": 1, "fn": 1, "tn": 4, "precision_ceiling": 1, "undefined": []}


class Averages(Part):
    macro: MacroAverage = required("Every class counts the same.", {**_RATIOS, "f1_of_averages": 0.72})
    micro: Average = required("The ratios of the summed counts: every row counts the same.", _RATIOS)
    weighted: Average = required("Each class counts as much as its support.", _RATIOS)
    samples: Average | None = optional("Label sets: the mean of each row's own ratios.", _RATIOS)
    overall: Overall = required("Metrics of all rows.", {"accuracy": 0.714, "mcc": 0.594})


class Metrics(Averages):
    """One model's metrics."""

    per_class: list[ClassMetrics] = required("One row a class.", [_CLASS | _COUNTS])
    rows_unanswered: int = required("Rows with no answer, counted as misses.", 0)


class Delta(Averages):
    """The model's metrics minus the baseline's. Intervals are paired."""

    per_class: list[ClassDelta] = required("One row a class.", [_CLASS])


class Comparison(Part):
    """The rows on which exactly one of the two models is right."""

    fixed: Count = required("Rows that the model gets right and the baseline wrong.", 9)
    broken: Count = required("Rows that the baseline gets right and the model wrong.", 2)
    p_value: float | None = required("The exact McNemar test, two-sided. Null with weights.", 0.065)


class Confusion(Part):
    """One kind of mistake."""

    y_true: Label = required("The true class.", "cat")
    y_pred: Label | None = required("What was predicted; null for no answer.", "dog")
    count: Count = required("How often.", 12)


class GroupName(Part):
    """Which group."""

    key: dict[str, Label | None] = required("The group's value in each group column.", {"region": "EU"})
    window_start: str | None = optional("With `window`: when the window starts.", "2025-03-01T00:00:00+01:00")


class UnknownAnswer(Part):
    """An answer that matched no class."""

    answer: str = required("Its first 100 characters.", "I cannot say")
    count: int = required("How many rows gave it.", 12)


class Finding(Part):
    """Something that the averages hide."""

    code: str = required("What programs should branch on. Each appears at most once.", "small_support")
    labels: list[Label] = required("Up to 20 classes concerned, worst first.", ["rare"])
    groups: list[GroupName] | None = optional("For `weak_group`: up to 20, worst first.", [{"key": {"region": "EU"}}])
    answers: list[UnknownAnswer] | None = optional(
        "For `unknown_answers`: up to 20, commonest first.", [{"answer": "I cannot say", "count": 12}]
    )
    message: str = required("A plain sentence, with numbers.", 'Under 10 true rows: "rare".')


class GateResult(Part):
    """How one gate came out."""

    gate: str = required("The gate, as sent.", "macro.f1 >= 0.8")
    value: float | None = required("The gated value; for a gate on every class, the worst one's.", 0.83)
    verdict: Verdict | None = required("Null in a group that is too small or lacks the gated class.", "inconclusive")
    interval: Interval | None = optional_or_null(
        "With `confidence_level`: the value's interval.", {"low": 0.78, "high": 0.87}
    )
    labels: list[Label] = required("Up to 20 classes that keep the gate from passing, worst first.", ["rare"])
    note: str | None = required("Why, where the numbers do not say.", "The value is undefined.")


class Counts(RowColumns):
    """The tally. It is itself a valid request, and the tallies of many batches can be concatenated."""

    model_config = ConfigDict(extra="forbid")

    y_true: list[Label | list[Label] | None] = required("True labels; null where missing.", ["cat", "cat", "dog"])
    y_pred: list[Label | list[Label] | None] = required("Predictions; null where missing.", ["cat", "dog", "dog"])
    y_baseline: list[Label | list[Label] | None] | None = optional("The baseline's.", ["dog", "dog", "dog"])
    count: list[int] = required("How many rows each stands for.", [40, 2, 58])


class RocCurve(Part):
    """Points of the ROC curve, from the highest threshold down."""

    fpr: list[float] = required("The false positive rate.", [0, 0, 1])
    tpr: list[float] = required("The true positive rate.", [0, 1, 1])
    threshold: list[float | None] = required("Null at the origin, where nothing is predicted.", [None, 0.9, 0.2])


class PrecisionRecallCurve(Part):
    """Points of the precision-recall curve, from the highest threshold down."""

    recall: list[float] = required("Recall.", [1, 1])
    precision: list[float] = required("Precision.", [1, 0.5])
    threshold: list[float] = required("The threshold.", [0.9, 0.2])


class ReliabilityCurve(Part):
    """The occupied bins of `ece`."""

    confidence: list[float] = required("The mean stated probability.", [0.2, 0.9])
    observed: list[float] = required("How often it came true.", [0.25, 0.8])
    count: list[Count] = required("The bin's size.", [40, 60])


_ROC = {"fpr": [0, 0, 1], "tpr": [0, 1, 1], "threshold": [None, 0.9, 0.2]}
_RELIABILITY = {"confidence": [0.2, 0.9], "observed": [0.25, 0.8], "count": [40, 60]}


class ClassCurves(Part):
    """One class's curves, of at most 200 points each."""

    label: Label = required("The class.", "cat")
    roc: RocCurve | None = required("Null without both kinds of row.", _ROC)
    precision_recall: PrecisionRecallCurve | None = required(
        "Null without true rows.", {"recall": [1, 1], "precision": [1, 0.5], "threshold": [0.9, 0.2]}
    )


class Curves(Part):
    """Curves of the scores."""

    per_class: list[ClassCurves] | None = optional(
        "With `y_score`: in `per_class` order.", [{"label": "cat", "roc": _ROC, "precision_recall": None}]
    )
    reliability: ReliabilityCurve | None = required("Null if the scores are not probabilities.", _RELIABILITY)


_AVERAGES = {"macro": {**_RATIOS, "f1_of_averages": 0.72}, "micro": _RATIOS, "weighted": _RATIOS, "overall": {}}
_METRICS = {"per_class": [_CLASS | _COUNTS], **_AVERAGES, "rows_unanswered": 0}


class Section(Metrics):
    """What the whole and each group have in common."""

    rows: int = required("Rows scored.", 7)
    rows_dropped: int = required("Rows left out for a missing value.", 0)
    top_confusions: list[Confusion] | None = optional(
        "One label a row: the 10 largest mistakes.", [{"y_true": "cat", "y_pred": "dog", "count": 12}]
    )
    findings: list[Finding] = required(
        "What the averages hide.", [{"code": "small_support", "labels": ["rare"], "message": "Under 10 true rows."}]
    )
    baseline: Metrics | None = optional("With `y_baseline`: its metrics, over the same classes.", _METRICS)
    delta: Delta | None = optional("With `y_baseline`: the model minus it.", {"per_class": [_CLASS], **_AVERAGES})
    comparison: Comparison | None = optional(
        "With `y_baseline`: where the two differ.", {"fixed": 9, "broken": 2, "p_value": 0.065}
    )
    verdict: Verdict | None = optional_or_null("With `gates`: the worst verdict. At the top, groups count too.", "pass")
    gates: list[GateResult] | None = optional(
        "With `gates`: each one's result.",
        [{"gate": "macro.f1 >= 0.8", "value": 0.83, "verdict": "pass", "labels": [], "note": None}],
    )
    confusion_matrix: list[list[Count]] | None = optional(
        "With `include=confusion_matrix`: truth in rows, in `per_class` order.", [[40, 2], [5, 53]]
    )
    curves: Curves | None = optional("With `include=curves`.", {"reliability": _RELIABILITY})


class Group(Section, GroupName):
    """The report of one group's rows, over the classes that occur in it."""


class Report(Section):
    """Per-class and averaged metrics."""

    groups: list[Group] | None = optional(
        "With groups or windows: a report of each, sorted by key and then time.",
        [{"key": {"region": "EU"}, "rows": 7, "rows_dropped": 0, **_METRICS, "findings": []}],
    )
    counts: Counts | None = optional("With `include=counts`.", {"y_true": ["cat"], "y_pred": ["cat"], "count": [40]})
    options: Options = required("The options as applied, and the table columns used.", {"zero_division": "0"})
