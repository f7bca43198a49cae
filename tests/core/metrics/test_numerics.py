"""Values at the edges of what a float can do."""

from fractions import Fraction

import pytest

from classmetrics import pipeline
from classmetrics.library import read_columns
from tests.helpers import column, refused, score


def test_one_class_has_no_mcc_or_kappa():
    overall = score([1, 1], [1, 1])["overall"]
    assert [overall[name] for name in ("accuracy", "balanced_accuracy", "mcc", "kappa")] == [1, 1, None, None]


def test_a_perfect_model_scores_exactly_one():
    overall = score([0, 1, 2], [0, 1, 2], count=[7, 11, 13])["overall"]
    assert {overall[name] for name in ("accuracy", "balanced_accuracy", "mcc", "kappa")} == {1.0}


def test_mcc_and_kappa_stay_exact_when_one_class_dominates():
    tn, fp, fn, tp = 2**52, 3, 2, 5
    overall = score([0, 0, 1, 1], [0, 1, 0, 1], count=[tn, fp, fn, tp])["overall"]
    covariance = tp * tn - fp * fn
    mcc_squared = Fraction(covariance**2, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    kappa = Fraction(2 * covariance, (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    assert overall["mcc"] == pytest.approx(float(mcc_squared) ** 0.5, abs=1e-14)
    assert overall["kappa"] == pytest.approx(float(kappa), abs=1e-14)


def test_counts_are_whole_up_to_two_to_the_53():
    report = score(["a", "b"], ["a", "a"], count=[2**53 - 1, 1])
    assert (report["rows"], column(report, "predicted")) == (2**53, [2**53, 0])
    assert all(type(count) is int for count in column(report, "tn"))


@pytest.mark.parametrize("count", [[2**53, 1], [2**53 + 1, 0], [1e300, 1]])
def test_counts_past_that_are_refused(count):
    with refused("limit_exceeded", "2^53"):
        score(["a", "b"], ["a", "a"], count=count)


def test_rounding_in_weights_does_not_hide_zero_over_zero():
    report = score(["a"] * 4, ["a", "b", "c", "d"], sample_weight=[0.1, 0.2, 0.3, 0.7])
    assert report["per_class"][0]["tn"] == 0
    assert "specificity" in report["per_class"][0]["undefined"]


def test_a_light_row_is_not_lost_beside_a_heavy_one():
    report = score(["a", "b", "b"], ["a", "b", "a"], sample_weight=[1e30, 3, 1])
    assert report["per_class"][0]["tn"] == 3
    assert report["per_class"][0]["specificity"] == 0.75


def test_weights_whose_sum_overflows_are_refused():
    with refused("invalid_request", "Scale them down"):
        score([0, 1], [0, 1], sample_weight=[1e308, 1e308])


def test_a_row_of_weight_zero_is_as_if_not_sent():
    assert score(["a", None, 0.5], ["a", "A", "x"], sample_weight=[1, 0, 0]) == score(["a"], ["a"], sample_weight=[1])


def test_unanswered_rows_are_one_more_predicted_class_for_mcc():
    unanswered = score([0, 0, 1, 1], [0, None, 1, 0], missing_prediction="wrong")
    assert unanswered["overall"] == score([0, 0, 1, 1], [0, 9, 1, 0])["overall"]
    assert {"y_true": 0, "y_pred": None, "count": 1} in unanswered["top_confusions"]


def test_both_macro_f1s():
    macro = score([0, 0, 1, 1, 2, 2, 2], [0, 1, 1, 1, 0, 2, 2])["macro"]
    assert (macro["f1"], macro["f1_of_averages"]) == pytest.approx((0.7, 13 / 18))


def test_top_confusions_are_the_ten_largest_mistakes():
    report = score(list(range(13)), [0, *range(12)], count=[99, *range(1, 13)])
    assert [row["count"] for row in report["top_confusions"]] == list(range(12, 2, -1))


def test_a_hundred_thousand_classes():
    report = pipeline.report(read_columns(range(100_000), [0, *range(99_999)]).prepared)
    assert (len(report["per_class"]), report["overall"]["accuracy"]) == (100_000, 1e-5)
