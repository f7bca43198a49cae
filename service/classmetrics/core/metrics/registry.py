"""Every metric, declared once, in the order of the report. The schemas, the gates and the formats read this."""

import math
from dataclasses import dataclass
from enum import StrEnum

from classmetrics.core.inference.statistic import Statistic
from classmetrics.core.metrics.agreement import Agreement
from classmetrics.core.metrics.averages import HarmonicMean
from classmetrics.core.metrics.calibration import ece
from classmetrics.core.metrics.formulas import (
    ClassCount,
    FBeta,
    Formula,
    Ranked,
    Ratio,
    Single,
    SpanErrorCount,
    mean_of,
    table_of,
)
from classmetrics.core.metrics.losses import brier, log_loss, top_k_accuracy
from classmetrics.core.metrics.ordinal import QuadraticKappa, mean_absolute_error
from classmetrics.core.metrics.pooled import Pooled, RowMean
from classmetrics.core.metrics.ranked import RankFormula
from classmetrics.core.metrics.ranking import Ranking
from classmetrics.core.metrics.ratios import PrecisionCeiling
from classmetrics.core.outcomes import Model


class Need(StrEnum):
    """What a metric cannot do without, as a refusal says it."""

    BETA = "beta"
    TOP_K = "top_k"
    CLASS_SCORES = "the column y_score"
    SCORES = "the column y_score or y_confidence"
    LABEL_SETS = "multilabel input"
    ONE_LABEL = "one label a row"
    SEVERAL_LABELS = "multilabel input or spans"
    SPANS = "spans"
    NEGATIVES = "true negatives, which spans lack"
    ORDER = "ordinal"


def needs_met(model: Model) -> frozenset[Need]:
    conventions, evidence, scores = model.outcomes.conventions, model.outcomes.evidence, model.scores
    met = (
        (Need.BETA, conventions.beta is not None),
        (Need.TOP_K, conventions.top_k and scores),
        (Need.CLASS_SCORES, scores and scores.classes),
        (Need.SCORES, scores),
        (Need.ORDER, evidence.scale is not None),
        (Need.SEVERAL_LABELS if evidence.multilabel else Need.ONE_LABEL, True),
        (Need.SPANS if model.outcomes.has_spans else Need.NEGATIVES, True),
        (Need.LABEL_SETS, model.outcomes.has_label_sets),
    )
    return frozenset([need for need, is_met in met if is_met])


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str
    description: str
    formula: Formula
    needs: Need | None = None
    range: tuple[float, float] = (0, 1)
    is_loss: bool = False  # lower is better
    is_of_truth: bool = False  # all models have the same, so it has no delta and cannot rank

    @property
    def is_estimate(self) -> bool:
        return not self.formula.is_count


PRECISION, RECALL = Ratio({"tp": 1}, {"fp": 1}), Ratio({"tp": 1}, {"fn": 1})
F1 = Ratio({"tp": 2}, {"fp": 1, "fn": 1})
_ERROR_RATE = Ratio({"fp": 1, "fn": 1}, {"tp": 1, "tn": 1})
_ANY = (0, math.inf)


def _f1_of_averages(model: Model) -> Statistic:
    return HarmonicMean(mean_of(model, (PRECISION, RECALL), model.outcomes.averaged))


def _accuracy(model: Model) -> Statistic:
    return RowMean(model.outcomes.sample, model.correct)


def _balanced_accuracy(model: Model) -> Statistic:
    return mean_of(model, (RECALL,), model.support.astype(bool))


def _hamming_loss(model: Model) -> Statistic:
    return Pooled(model, table_of((_ERROR_RATE,)), model.outcomes.exists, zero_division=math.nan)


def _count(name: str, title: str, description: str, *kinds: str) -> Metric:
    return Metric(name, title, description, ClassCount(kinds), Need.NEGATIVES if "tn" in kinds else None, _ANY)


def _span_error(name: str, title: str, description: str) -> Metric:
    return Metric(name, title, description, SpanErrorCount(), Need.SPANS, _ANY)


METRICS = (
    Metric("precision", "Precision", "TP / (TP + FP): the share of predictions that were right.", PRECISION),
    Metric("recall", "Recall", "TP / (TP + FN): the share of true rows that were found.", RECALL),
    Metric("f1", "F1", "2TP / (2TP + FP + FN).", F1),
    Metric("fbeta", "F-beta", "F1 with recall weighed beta times as much.", FBeta({}, {}), Need.BETA),
    Metric("specificity", "Specificity", "TN / (TN + FP).", Ratio({"tn": 1}, {"fp": 1}), Need.NEGATIVES),
    Metric("jaccard", "Jaccard", "TP / (TP + FP + FN).", Ratio({"tp": 1}, {"fp": 1, "fn": 1})),
    Metric(
        "accuracy",
        "Accuracy",
        "(TP + TN) / total: this class against the rest.",
        Ratio({"tp": 1, "tn": 1}, {"fp": 1, "fn": 1}, scopes=("per_class",)),
        Need.NEGATIVES,
    ),
    Metric(
        "prevalence",
        "Prevalence",
        "(TP + FN) / total: this class's share of the truth.",
        Ratio({"tp": 1, "fn": 1}, {"fp": 1, "tn": 1}, scopes=("per_class",)),
        Need.NEGATIVES,
        is_of_truth=True,
    ),
    _count("support", "Support", "Rows that truly are this class.", "tp", "fn"),
    _count("predicted", "Predicted", "Rows predicted as this class.", "tp", "fp"),
    _count("tp", "TP", "True positives.", "tp"),
    _count("fp", "FP", "False positives.", "fp"),
    _count("fn", "FN", "False negatives.", "fn"),
    _count("tn", "TN", "True negatives.", "tn"),
    Metric(
        "precision_ceiling",
        "Precision ceiling",
        "min(1, support / predicted): the best precision possible with that many predictions.",
        Single(PrecisionCeiling, scopes=("per_class",)),
    ),
    Metric(
        "f1_of_averages",
        "F1 of averages",
        "The other macro-F1: the harmonic mean of precision and recall.",
        Single(_f1_of_averages, scopes=("macro",)),
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "The area under the ROC curve, one class against the rest.",
        Ranked(RankFormula(Ranking.roc_auc, Ranking.roc_auc_influence, rests_on_negatives=True)),
        Need.CLASS_SCORES,
    ),
    Metric(
        "average_precision",
        "Average precision",
        "Precision averaged over the true rows.",
        Ranked(
            RankFormula(
                Ranking.average_precision,
                Ranking.average_precision_influence,
                rests_on_negatives=False,
                bias=Ranking.average_precision_bias,
            )
        ),
        Need.CLASS_SCORES,
    ),
    Metric("accuracy", "Accuracy", "The share of rows that are right.", Single(_accuracy), Need.ONE_LABEL),
    Metric(
        "balanced_accuracy",
        "Balanced accuracy",
        "The mean recall of the classes that occur.",
        Single(_balanced_accuracy),
        Need.ONE_LABEL,
    ),
    Metric("mcc", "MCC", "Matthews correlation.", Single(Agreement), Need.ONE_LABEL, (-1, 1)),
    Metric("kappa", "Kappa", "Cohen's kappa.", Single(Agreement), Need.ONE_LABEL, (-1, 1)),
    Metric(
        "quadratic_kappa",
        "Quadratic kappa",
        "Cohen's kappa, with each miss weighed by its squared distance.",
        Single(QuadraticKappa),
        Need.ORDER,
        (-1, 1),
    ),
    Metric(
        "mean_absolute_error",
        "Mean absolute error",
        "How many steps the prediction is from the truth, on average.",
        Single(mean_absolute_error),
        Need.ORDER,
        _ANY,
        is_loss=True,
    ),
    Metric(
        "subset_accuracy",
        "Subset accuracy",
        "The share of rows that are wholly right.",
        Single(_accuracy),
        Need.SEVERAL_LABELS,
    ),
    Metric(
        "hamming_loss",
        "Hamming loss",
        "The share of row and label pairs that are wrong.",
        Single(_hamming_loss),
        Need.LABEL_SETS,
        is_loss=True,
    ),
    Metric(
        "log_loss",
        "Log loss",
        "The mean of -ln(the truth's probability).",
        Single(log_loss),
        Need.CLASS_SCORES,
        _ANY,
        is_loss=True,
    ),
    Metric(
        "brier",
        "Brier",
        "The mean squared error of the probabilities.",
        Single(brier),
        Need.CLASS_SCORES,
        (0, 2),
        is_loss=True,
    ),
    Metric(
        "ece",
        "ECE",
        "Expected calibration error over 10 bins.",
        Single(ece),
        Need.SCORES,
        is_loss=True,
    ),
    Metric(
        "top_k_accuracy",
        "Top-k accuracy",
        "How often the truth is among the k highest scores.",
        Single(top_k_accuracy),
        Need.TOP_K,
    ),
    _span_error("wrong_label", "Wrong label", "True spans whose ends were found, with another class."),
    _span_error("wrong_boundary", "Wrong boundary", "True spans that a wrong prediction overlaps, with other ends."),
    _span_error("missed", "Missed", "True spans that were not found at all."),
    _span_error("spurious", "Spurious", "Predicted spans that stand for no true one."),
)
SCORE_NEEDS = (Need.CLASS_SCORES, Need.SCORES, Need.TOP_K)
SCORE_METRICS = frozenset(metric.name for metric in METRICS if metric.needs in SCORE_NEEDS)
COUNT_METRICS = frozenset(metric.name for metric in METRICS if not metric.is_estimate)
GAP_RATIOS = {
    "recall": RECALL,
    "fpr": Ratio({"fp": 1}, {"tn": 1}),
    "precision": PRECISION,
    "selection_rate": Ratio({"tp": 1, "fp": 1}, {"fn": 1, "tn": 1}),
}


def metrics_in(scope: str) -> dict[str, Metric]:
    return {metric.name: metric for metric in METRICS if scope in metric.formula.scopes}
