"""scikit-learn as a live oracle for the count-based metrics."""

import numpy as np
import pytest
from hypothesis import assume, given
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from classmetrics.core.metrics.formulas import Ratio
from classmetrics.core.metrics.registry import METRICS
from tests.helpers import assert_close, column, score
from tests.strategies import requests, with_mass

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
BETA = 1.7


def from_counts(formula):
    """For the ratios that scikit-learn lacks, or cannot give as NaN: the formula on its counts."""

    def oracle(truth, predicted, labels, average, sample_weight, zero_division):
        matrices = metrics.multilabel_confusion_matrix(
            truth, predicted, labels=labels, sample_weight=sample_weight, samplewise=average == "samples"
        )
        counts = matrices.reshape(-1, 4).T.round(11)  # its weighted sums leave noise in place of 0
        top, bottom = formula(*(counts.sum(axis=1, keepdims=True) if average == "micro" else counts))
        values = np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), zero_division)
        known = ~np.isnan(values)
        if average is None or not known.any():
            return values if average is None else np.nan
        weights = {"weighted": counts[2] + counts[3], "samples": sample_weight}.get(average)
        weights = None if weights is None or not np.array(weights)[known].any() else np.array(weights)[known]
        return np.average(values[known], weights=weights)

    return oracle


ORACLES = {
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "f1": metrics.f1_score,
    "fbeta": lambda *columns, **options: metrics.fbeta_score(*columns, beta=BETA, **options),
    "specificity": from_counts(lambda tn, fp, fn, tp: (tn, tn + fp)),
    "jaccard": from_counts(lambda tn, fp, fn, tp: (tp, tp + fp + fn)),
    "accuracy": from_counts(lambda tn, fp, fn, tp: (tp + tn, tp + tn + fp + fn)),
    "prevalence": from_counts(lambda tn, fp, fn, tp: (tp + fn, tp + tn + fp + fn)),
}


def test_every_ratio_has_an_oracle():
    assert {metric.name for metric in METRICS if isinstance(metric.formula, Ratio)} == set(ORACLES)


def check_ratios(report, request, truth, predicted, labels, averages):
    options = {"sample_weight": request.get("sample_weight"), "zero_division": float(request["zero_division"])}
    for name, oracle in ORACLES.items():
        tolerance = 1e-12 if name in ("precision", "recall", "f1", "fbeta") else 1e-9
        expected = oracle(truth, predicted, labels=labels, average=None, **options)
        assert_close(column(report, name), expected.tolist(), tolerance)
        for average in (average for average in averages if name in report[average]):
            expected = oracle(truth, predicted, labels=labels, average=average, **options)
            assert_close(report[average][name], expected, tolerance)


@given(requests())
def test_one_label_a_row(request):
    report = score(**request, beta=BETA, include=["confusion_matrix"])
    request = with_mass(request)
    truth, predicted, weight = request["y_true"], request["y_pred"], request.get("sample_weight")
    labels = request.get("labels") or sorted({*truth, *predicted})
    assert column(report, "label") == labels
    check_ratios(report, request, truth, predicted, labels, ("macro", "micro", "weighted"))

    counts = metrics.multilabel_confusion_matrix(truth, predicted, labels=labels, sample_weight=weight)
    assert_close([column(report, name) for name in ("tn", "fp", "fn", "tp")], counts.reshape(-1, 4).T.tolist(), 1e-10)
    if set(labels) & set(truth):
        matrix = metrics.confusion_matrix(truth, predicted, labels=labels, sample_weight=weight)
        assert_close(report["confusion_matrix"], matrix.tolist())
    constant = len(set(truth)) == 1 or len(set(predicted)) == 1
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted, sample_weight=weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, sample_weight=weight),
        "mcc": None if constant else metrics.matthews_corrcoef(truth, predicted, sample_weight=weight),
        "kappa": metrics.cohen_kappa_score(truth, predicted, sample_weight=weight),
    }
    assert_close({name: report["overall"][name] for name in expected}, expected, 1e-11)


@given(requests(multilabel=True))
def test_label_sets(request):
    report = score(**request, beta=BETA)
    request = with_mass(request)
    seen = {label for cell in request["y_true"] + request["y_pred"] for label in cell}
    labels = request.get("labels") or sorted(seen)
    assume(len(labels) > 1)  # scikit-learn reads one column as a binary task
    assert column(report, "label") == labels
    binarizer = MultiLabelBinarizer(classes=labels + sorted(seen - set(labels)))
    truth, predicted = (binarizer.fit_transform(request[name]) for name in ("y_true", "y_pred"))
    shown = truth[:, : len(labels)], predicted[:, : len(labels)]
    check_ratios(report, request, *shown, None, ("macro", "micro", "weighted", "samples"))
    weight = request.get("sample_weight")
    expected = {
        "subset_accuracy": metrics.accuracy_score(truth, predicted, sample_weight=weight),
        "hamming_loss": metrics.hamming_loss(truth, predicted, sample_weight=weight),
    }
    assert_close({name: report["overall"][name] for name in expected}, expected)
