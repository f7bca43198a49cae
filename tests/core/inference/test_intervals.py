import numpy as np
import pytest
from scipy import stats

from benchmarks.references import delong
from benchmarks.sampling import Population, coverage_of, estimates
from classmetrics.core.inference.mcnemar import mcnemar
from tests.helpers import assert_close, score
from tests.populations import POPULATIONS, confused


def wilson(hits, trials, level=0.95):
    low, high = stats.binomtest(hits, trials).proportion_ci(level, method="wilson")
    return {"low": low, "high": high}


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
@pytest.mark.parametrize(
    ("tn", "fp", "fn", "tp"), [(80, 19, 14, 16), (15, 0, 0, 15), (13, 14, 16, 0), (10**7, 9000, 14, 2000)]
)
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


@pytest.mark.parametrize("misses", [1, 2, 3])
def test_a_few_misses_get_the_limit_of_a_poisson_count(misses):
    report = score([1, 1], [1, 0], count=[1000 - misses, misses], confidence_level=0.95)
    least_rate = 1 - report["overall"]["intervals"]["accuracy"]["high"]
    assert least_rate == pytest.approx(stats.chi2.ppf(0.05, 2 * misses) / 2000, abs=2e-5)
    assert least_rate < 1 - wilson(1000 - misses, 1000)["high"]


@pytest.mark.parametrize("rows", [1, 3, 10, 20, 50, 1000])
def test_a_proportion_that_just_misses_its_gate_passes_in_at_most_one_sample_in_twenty(rows):
    for hits in range(1, min(rows, 25) + 1):
        report = score([1, 1], [1, 0], count=[hits, rows - hits], labels=[1], confidence_level=0.95)
        highest_gate_passed = report["per_class"][0]["intervals"]["recall"]["low"]
        assert 0.005 < stats.binom.sf(hits - 1, rows, highest_gate_passed) < 0.051


def test_a_class_that_one_wrong_row_brought_in_may_be_as_rare_as_any():
    stray = score(["a", "a"], ["a", "b"], count=[49, 1], confidence_level=0.95)["per_class"][1]["intervals"]
    assert stray["specificity"]["high"] == stray["accuracy"]["high"] == 1


def test_weights_count_by_their_effective_size():
    # Ten times (1 + 1 + 1 + 3)^2 / (1 + 1 + 1 + 9) is 30 rows, of which a third are right.
    report = score([1] * 4, [1, 1, 0, 0], sample_weight=[1, 1, 1, 3], count=[10] * 4, confidence_level=0.95)
    assert_close(report["per_class"][1]["intervals"]["recall"], wilson(10, 30))
    assert_close(report["overall"]["intervals"]["accuracy"], wilson(10, 30))


@pytest.mark.parametrize("make", POPULATIONS)
def test_with_many_rows_an_interval_is_as_wide_as_the_slopes_of_its_value_say(make):
    """The delta method by finite differences, which knows nothing of any influence."""
    random = np.random.default_rng(0)
    population, count, step = make(random), np.full(40, 10**9), 10**5
    rows = population.draw(len(count), random)

    def values(count):
        report = population.report(rows, count=count, confidence_level=0.95)
        return {path: (value, interval) for path, value, interval in estimates(report)}

    at, moved = values(count), [values(count + step * one) for one in np.eye(len(count), dtype=int)]
    for path, (value, interval) in at.items():
        error = np.sqrt(count @ np.array([(own[path][0] - value) / step for own in moved]) ** 2)
        ratio = (interval["high"] - interval["low"]) / (2 * stats.norm.ppf(0.975) * max(error, 1e-8))
        # Weights never count as more than Kish's effective size, and two means are taken to move together.
        most = 2.5 if "sample_weight" in rows else 1.25 if path.endswith("f1_of_averages") else 1.01
        # The ceiling has a corner at 1, and a row's own 0/0 counts as anything from 0 to 1.
        is_exempt = path.endswith("ceiling") or ("samples." in path and interval["high"] - interval["low"] > 1e-3)
        assert error < 1e-8 or is_exempt or 0.99 < ratio < most, path


@pytest.mark.parametrize("decimals", [1, 9])
def test_auc_and_its_difference_get_delongs_intervals_in_a_large_sample(decimals):
    random = np.random.default_rng(0)
    truth = random.random(20_000) < 0.2
    scores = (random.normal(size=len(truth)) + truth).round(decimals)
    older = (scores + random.normal(size=len(truth)) / 2).round(decimals)
    population = Population({"y_true": truth, "y_score": scores, "y_baseline_score": older}, {"threshold": 0})
    report = population.report(population.columns, confidence_level=0.95)
    for model, expected in ((report, delong(truth, scores)), (report["delta"], delong(truth, scores, older))):
        for row in model["per_class"]:
            assert list(row["intervals"]["roc_auc"].values()) == pytest.approx(expected, abs=2e-4)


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


@pytest.mark.parametrize(
    ("shares", "rows"),
    [([0.9, 0.08, 0.02], 50), ([0.9, 0.08, 0.02], 200), ([1 / 300] * 300, 3000), ([1 / 500] * 500, 500)],
    ids=range(4),
)
@pytest.mark.slow
def test_means_cover_with_small_classes(shares, rows):
    random = np.random.default_rng(0)
    found = coverage_of(confused(random, shares), rows, 300 if len(shares) < 100 else 100, random)
    assert (
        min(own.share for path, own in found.items() if path.startswith(("macro.", "weighted.", "overall.bal"))) >= 0.91
    )


def test_a_large_tally_gets_the_intervals_of_a_small_one(monkeypatch):
    rows = {"y_true": list("aaabc"), "y_pred": list("aabbb"), "y_baseline": list("ababc"), "count": [40, 9, 2, 49, 5]}
    stacked = score(**rows, confidence_level=0.9)
    monkeypatch.setattr("classmetrics.core.metrics.formulas._STACKED_UP_TO", 0)
    assert_close(score(**rows, confidence_level=0.9), stacked)
