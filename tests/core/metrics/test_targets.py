"""Auto-accept, targets that are to hold on new rows, and prevalence."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import column, finding, refused, score

SURE = {"confidence_level": 0.95}


def accepted(counts, **options):
    """Right and wrong answers at a confidence of 0.9, and then of 0.6."""
    return score(list("aaaa"), list("abab"), y_confidence=[0.9, 0.9, 0.6, 0.6], count=counts, **options)


def test_without_a_level_it_is_the_lowest_confidence_that_meets_the_target():
    assert accepted([99, 1, 50, 50], target_accuracy=0.99)["auto_accept"] == {
        "threshold": 0.9,
        "accuracy": 0.99,
        "coverage": 0.5,
    }
    assert accepted([98, 2, 100, 0], target_accuracy=0.99)["auto_accept"]["coverage"] == 1
    unmet = accepted([98, 2, 50, 50], target_accuracy=0.99)
    assert (unmet["auto_accept"], finding(unmet, "target_not_met")["labels"]) == (None, [])


def test_with_a_level_the_exact_limit_must_meet_it():
    def has_threshold(misses):
        return accepted([1000 - misses, misses, 0, 10], target_accuracy=0.99, **SURE)["auto_accept"] is not None

    assert stats.binom.cdf(3, 1000, 0.01) < 0.025 < stats.binom.cdf(4, 1000, 0.01)
    assert (has_threshold(3), has_threshold(4)) == (True, False)
    assert accepted([10**6, 0, 0, 1], target_accuracy=1, **SURE)["auto_accept"] is None


def test_a_search_that_starts_anew_has_only_its_own_share_of_the_error():
    def coverage(early):
        """Of 80 misses in 1,000 rows, these are among the 100 surest."""
        found = accepted([100 - early, early, 820 + early, 80 - early], target_accuracy=0.9, **SURE)["auto_accept"]
        return found and found["coverage"]

    assert 0.0125 < stats.binom.cdf(80, 999, 0.1) < 0.025
    assert (coverage(0), coverage(30)) == (1, None)


def test_copies_in_a_cluster_promise_no_more_than_one_row():
    columns = {
        "y_true": [1] * 1000,
        "y_pred": [1] * 1000,
        "y_confidence": [0.9] * 1000,
        "target_accuracy": 0.99,
        **SURE,
    }
    assert score(**columns)["auto_accept"]
    assert score(**columns, cluster=(np.arange(1000) // 10).tolist())["auto_accept"] is None
    assert score(**columns, sample_weight=[1000] * 10 + [1] * 990)["auto_accept"] is None


def test_a_few_heavy_rows_set_the_margin():
    def fpr(weights):
        columns = {"y_score": np.linspace(0, 1, 1000).tolist() * 2, "sample_weight": weights + [1] * 1000}
        report = score([0] * 1000 + [1] * 1000, **columns, target_fpr=0.2, **SURE)
        return report["per_class"][1]["best_threshold"]["fpr"]

    # Both have an effective size of about 550.
    assert fpr([10] * 10 + [1] * 990) < 0.15 < fpr([1, 0.05] * 500) < 0.18


def test_one_score_a_row_is_sure_at_both_ends_and_no_answer_is_never_accepted():
    report = score(
        [0, 1, 0, 1, 1], y_score=[0.125, 0.9, 0.6, 0.55, None], missing_prediction="wrong", target_accuracy=1
    )
    assert report["auto_accept"] == {"threshold": 0.875, "accuracy": 1, "coverage": 0.4}
    with refused("invalid_request", "probability"):
        score([0, 1], y_score=[-3, 4], threshold=0, target_accuracy=0.9)
    with refused("invalid_request", "y_confidence"):
        score([0, 1], [0, 1], target_accuracy=0.9)


def test_rows_with_truth_stand_for_the_others():
    """Every `b` was checked, but few of the `a`, which are worse."""
    columns = ["b", "a", "b", None], list("baaa")
    options = {"y_confidence": [0.9] * 4, "count": [900, 50, 50, 9000], "missing_truth": "estimate"}
    assert score(*columns, **options, target_accuracy=0.9)["auto_accept"] is None
    assert score(*columns, **options, target_accuracy=0.5)["auto_accept"]["accuracy"] == pytest.approx(0.545)


def test_both_unmet_targets_share_one_finding():
    report = score([0, 1], y_score=[0.2, 0.9], target_accuracy=0.9, target_recall=0.9, **SURE)
    (found,) = (found for found in report["findings"] if found["code"] == "target_not_met")
    assert "90% right on new rows with 95% confidence" in found["message"]
    assert "a recall of 0.9" in found["message"]


@pytest.mark.parametrize(("option", "target"), [("target_recall", 0.9), ("target_fpr", 0.1)])
def test_recall_and_false_positives_keep_the_exact_margin(option, target):
    scores = (np.arange(400) + 0.5) / 400
    best = score([0, 1] * 200, y_score=scores.tolist(), **{option: target}, **SURE)["per_class"][1]["best_threshold"]
    misses = round(200 * (best["fpr"] if option == "target_fpr" else 1 - best["recall"]))
    assert stats.binom.cdf(misses, 200, 0.1) < 0.025
    assert option == "target_recall" or stats.binom.cdf(misses + 1, 200, 0.1) > 0.025


def test_a_few_early_misses_do_not_end_the_search():
    random = np.random.default_rng(0)
    is_right = random.random(20_000) < np.linspace(0.999, 0.95, 20_000)
    is_right[:15] = False
    columns = {"y_pred": (1 * is_right).tolist(), "y_confidence": np.linspace(1, 0.5, 20_000).tolist()}
    assert 0.5 < score([1] * 20_000, **columns, target_accuracy=0.98, **SURE)["auto_accept"]["coverage"] < 0.78


def test_a_good_judge_narrows_the_interval_of_prevalence():
    def estimate(counts):
        report = score([1, 0, 1, 0, None, None], [1, 1, 0, 0, 1, 0], count=counts, missing_truth="estimate", **SURE)
        limits = [part["per_class"][1]["intervals"]["prevalence"] for part in (report, report["estimated"])]
        return column(report["estimated"], "prevalence")[1], [limit["high"] - limit["low"] for limit in limits]

    value, (measured, good) = estimate([98, 2, 2, 98, 4900, 4900])
    assert value == pytest.approx(0.5)
    assert good < 0.5 * measured
    assert estimate([50, 50, 50, 50, 4900, 4900])[1][1] == pytest.approx(measured, rel=0.05)
