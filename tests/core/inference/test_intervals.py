import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from classmetrics.core.inference.mcnemar import mcnemar
from tests.helpers import assert_close, score


def wilson(hits, trials, level=0.95):
    low, high = stats.binomtest(hits, trials).proportion_ci(level, method="wilson")
    return {"low": low, "high": high}


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(("tn", "fp", "fn", "tp"), [(80, 9, 3, 2), (5, 0, 0, 5), (1, 4, 6, 0), (10**7, 9000, 3, 2000)])
def test_proportions_get_wilson_intervals(tn, fp, fn, tp, level):
    report = score(confusion_matrix=[[tn, fp], [fn, tp]], labels=[0, 1], confidence_level=level)
    jaccard = wilson(tp, tp + fp + fn, level)
    expected = {
        "precision": wilson(tp, tp + fp, level),
        "recall": wilson(tp, tp + fn, level),
        "f1": {side: 2 * limit / (1 + limit) for side, limit in jaccard.items()},
        "specificity": wilson(tn, tn + fp, level),
        "jaccard": jaccard,
    }
    assert_close({name: report["per_class"][1]["intervals"][name] for name in expected}, expected)
    accuracy = wilson(tp + tn, tp + tn + fp + fn, level)
    assert_close(report["overall"]["intervals"]["accuracy"], accuracy, 1e-9)
    assert_close(report["micro"]["intervals"]["precision"], accuracy, 1e-9)


def test_weights_count_by_their_effective_size():
    # (1 + 1 + 1 + 3)^2 / (1 + 1 + 1 + 9) = 3 rows, of which a third are right.
    report = score([1] * 4, [1, 1, 0, 0], sample_weight=[1, 1, 1, 3], confidence_level=0.95)
    assert_close(report["per_class"][1]["intervals"]["recall"], wilson(1, 3))
    assert_close(report["overall"]["intervals"]["accuracy"], wilson(1, 3))


def test_a_class_with_no_rows_has_no_interval_and_widens_the_average_by_its_share():
    report = score(["a"], ["a"], count=[10**6], labels=["a", "b"], confidence_level=0.95)
    assert set(report["per_class"][1]["intervals"].values()) == {None}
    assert_close(report["macro"]["intervals"]["f1"], {"low": 0.5, "high": 1}, 1e-4)


@pytest.mark.parametrize(
    ("fixed", "broken"),
    [
        (9, 2),
        (0, 5),
        (4, 4),
        (5, 4),
        (700, 600),
        (3143, 2174),
        (90, 4000),
        (500_900, 499_100),
        (10**7 + 10**4, 10**7),
        (10**9 + 10**5, 10**9),
    ],
)
def test_mcnemar_is_exact(fixed, broken):
    assert mcnemar(fixed, broken) == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue, rel=1e-7)


def test_mcnemar_on_the_largest_counts():
    fixed, broken = 2**51 + 2**27, 2**51
    assert mcnemar(fixed, broken) == pytest.approx(2 * stats.norm.sf(2), rel=1e-6)


def test_comparison_counts_fixed_and_broken_rows():
    rows = {"y_true": list("aaab"), "y_pred": list("aabb"), "y_baseline": list("abab"), "count": [40, 9, 2, 49]}
    assert score(**rows)["comparison"] == {"fixed": 9, "broken": 2, "p_value": pytest.approx(67 / 1024)}
    assert score(**rows, sample_weight=[1] * 4)["comparison"]["p_value"] is None


def test_models_that_agree_on_twenty_rows_are_not_shown_equal():
    rows = {"y_true": list("aabb"), "y_pred": list("abab"), "y_baseline": list("abab"), "count": [8, 2, 2, 8]}
    interval = score(**rows, confidence_level=0.95)["delta"]["macro"]["intervals"]["f1"]
    assert interval["low"] < -0.05 < 0.05 < interval["high"]


@pytest.mark.parametrize("rows", [50, 200, 5000])
def test_macro_intervals_cover_with_a_rare_class(rows):
    result = coverage.study(coverage.RARE_CLASS, rows, samples=1000, random=np.random.default_rng(0))
    assert min(result.values()) >= 0.91
    assert rows < 1000 or max(result.values()) <= 0.98


def test_macro_intervals_cover_with_many_small_classes():
    random = np.random.default_rng(0)
    result = coverage.study(coverage.many_classes(300, random), 3000, samples=300, random=random)
    assert min(result.values()) >= 0.91


@pytest.mark.parametrize("agreement", [0, 0.95])
def test_equal_models_are_seldom_told_apart(agreement):
    random = np.random.default_rng(0)
    false_alarms, width_ratio = coverage.paired_study(coverage.RARE_CLASS, 2000, agreement, 1000, random)
    assert false_alarms <= 0.07
    assert agreement == 0 or width_ratio < 0.5


@pytest.mark.parametrize(("groups", "rows", "accuracy"), [(2, 500, 0.8), (200, 5, 0.98), (50, 100, 0.9)])
def test_alike_groups_are_seldom_called_weak(groups, rows, accuracy):
    assert coverage.weak_group_study(groups, rows, accuracy, 100, np.random.default_rng(0)) <= 0.05


def test_a_large_tally_gets_the_intervals_of_a_small_one(monkeypatch):
    rows = {"y_true": list("aaabc"), "y_pred": list("aabbb"), "y_baseline": list("ababc"), "count": [40, 9, 2, 49, 5]}
    stacked = score(**rows, confidence_level=0.9)
    monkeypatch.setattr("classmetrics.core.metrics.formulas._STACKED_UP_TO", 0)
    assert_close(score(**rows, confidence_level=0.9), stacked)
