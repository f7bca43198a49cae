"""Intervals hold on test sets that were not drawn row by row, and cost little more than the textbook's."""

import numpy as np
import pytest
from scipy import special

from benchmarks import designs
from tests.helpers import finding, score

LEVEL = {"confidence_level": 0.95}


def many_classes(classes, rows_a_class=200, right=0.8):
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(classes), rows_a_class)
    ours, theirs = (
        np.where(random.random(len(truth)) < share, truth, random.integers(classes, size=len(truth)))
        for share in (right, right / 2)
    )
    return {"y_true": truth, "y_pred": ours, "y_baseline": theirs}


def users(correlation, size, spread=0):
    """Each cluster has its own rate of mistakes, and 0.15 is their mean."""
    random, cluster = np.random.default_rng(0), designs.runs(100_000, size, spread)
    rate = random.beta(*np.array([0.15, 0.85]) * (1 / correlation - 1), cluster.max() + 1)[cluster]
    truth = random.integers(2, size=len(cluster))
    ours, theirs = (truth ^ (random.random(len(truth)) < rate) for _ in range(2))
    return {"y_true": truth, "y_pred": ours, "y_baseline": theirs}, cluster


def assert_holds(outcomes):
    assert {path: own for path, own in outcomes.items() if own.coverage < 0.9 or own.false_passes > 0.07} == {}


@pytest.mark.slow
@pytest.mark.parametrize("rows_a_class", [3, 10])
def test_means_hold_where_every_class_has_the_same_number_of_rows(rows_a_class):
    ours, bootstrap = designs.study(designs.balanced(many_classes(1000), rows_a_class), 100)
    assert_holds(ours)
    assert ours["macro.f1"].width < 2.5 * bootstrap["macro.f1"].width


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "power"), [(100, 1), (300, 2)])
def test_means_hold_where_rare_classes_are_harder_and_some_have_not_occurred(rows, power):
    ours, bootstrap = designs.study(designs.long_tail(many_classes(30, right=0.97), 30, rows, power, lost=0.9), 300)
    assert_holds(ours)
    assert bootstrap["macro.recall"].false_passes > 0.2


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.001, 0.2])
@pytest.mark.parametrize(("clusters", "size", "spread"), [(30, 20, 0), (300, 4, 1.3)])
def test_with_clusters_intervals_hold_and_are_little_wider_than_the_jackknifes(correlation, clusters, size, spread):
    ours, jackknife = designs.study(designs.in_clusters(*users(correlation, size, spread), clusters), 300)
    assert_holds(ours)
    assert {path for path, theirs in jackknife.items() if ours[path].width > 1.3 * theirs.width} == set()


@pytest.mark.slow
@pytest.mark.parametrize("ranked_last", [0.015, 0.025])
def test_a_nearly_perfect_auc_allows_for_a_few_positives_that_rank_last(ranked_last):
    random, truth = np.random.default_rng(0), np.arange(20_000) % 2
    scores = special.expit(random.normal(size=len(truth)) + 4 * truth - 3) * (random.random(len(truth)) >= ranked_last)
    assert_holds(designs.study(designs.ranked(truth, scores, 100, 900), 300)[0])


def test_a_perfect_auc_rules_out_little_more_than_three_such_positives():
    report = score([0, 1], y_score=[0.1, 0.9], count=[9000, 1000], **LEVEL)
    assert 3 < 1000 * (1 - report["per_class"][1]["intervals"]["roc_auc"]["low"]) < 3.5


def test_a_balanced_set_lowers_the_limit_of_macro_precision_by_the_jackknifes_bias():
    """Each class has ten rows and loses two. Every other class gains four."""
    classes = np.arange(20_000)
    rows = {
        "y_true": [*classes.tolist()] * 2,
        "y_pred": [*classes.tolist(), *((classes // 2 * 2 + 2) % 20_000).tolist()],
    }
    macro = score(**rows, count=[8] * 20_000 + [2] * 20_000, **LEVEL)["macro"]
    below, above = (abs(limit - macro["precision"]) for limit in macro["intervals"]["precision"].values())
    # In the classes that gain: over their own ten rows, and over the others' false positives.
    own_rows = 9 * (0.8 * (70 / 9) / (70 / 9 + 4) + 0.2 * (80 / 9) / (80 / 9 + 4) - 8 / 12)
    others = 4 * (8 / 11 - 8 / 12 - 8 / 12**2)
    assert below - above == pytest.approx((own_rows + others) * 12 / 11 / 2, abs=0.001)


TAIL = {"y_true": list(range(10)), "y_pred": list(range(10)), "count": [5000] * 5 + [2, 1, 1, 1, 1]}


@pytest.mark.parametrize("path", ["macro.recall", "overall.balanced_accuracy"])
def test_classes_that_occur_once_stand_for_others_unless_labels_lists_them_all(path):
    def verdict(**options):
        return score(**TAIL, **LEVEL, **options, gates=[f"{path} >= 0.5"])["verdict"]

    assert (verdict(), verdict(labels=list(range(10)))) == ("inconclusive", "pass")
    assert verdict(labels=list(range(30))) == "inconclusive"


def test_a_finding_says_how_many_classes_are_allowed_for():
    assert "about 8 more" in finding(score(**TAIL, **LEVEL), "unseen_classes")["message"]  # 4 * 4 / (2 * 1)
    assert finding(score(**TAIL), "unseen_classes") is None
    assert finding(score(**TAIL, **LEVEL, labels=list(range(10))), "unseen_classes") is None


def test_a_class_of_one_cluster_has_occurred_once():
    rows = {"y_true": list("aabbccd" * 9), "cluster": [0, 1, 2, 3, 4, 4, 5] * 9}
    assert "about 1 more" in finding(score(**rows, y_pred=rows["y_true"], **LEVEL), "unseen_classes")["message"]


def test_misses_that_come_singly_cost_less_than_misses_that_fill_clusters():
    def low(is_wrong):
        cluster, row = np.divmod(np.arange(3000), 100)
        rows = {"y_true": [1] * 3000, "y_pred": (1 - is_wrong(cluster, row)).tolist(), "cluster": cluster.tolist()}
        return score(**rows, **LEVEL)["overall"]["intervals"]["accuracy"]["low"]

    assert low(lambda cluster, row: row < 10) > 0.88
    assert low(lambda cluster, row: cluster < 3) < 0.75
    assert low(lambda cluster, row: row < 0) < 0.88  # with no miss, nothing shows how they come


def test_stray_answers_are_no_sign_of_unseen_classes():
    rows = {"y_true": [*"abc", *"a" * 8], "y_pred": [*"aaa", *"stuvwxyz"], "count": [1000] * 3 + [1] * 8}
    assert score(**rows, **LEVEL, gates=["macro.f1 >= 0.9"])["verdict"] == "fail"


def test_a_class_whose_weight_is_in_one_row_has_still_occurred_often():
    rows = {"y_true": [*"aabbcc"], "y_pred": [*"aabbcc"], "count": [1, 9] * 3, "sample_weight": [1000, 1] * 3}
    assert finding(score(**rows, **LEVEL), "unseen_classes") is None


def test_a_group_lacks_no_more_classes_than_are_listed():
    truth, group = [*range(10), *range(8)], ["large"] * 10 + ["small"] * 8
    report = score(truth, truth, count=[100] * 10 + [1] * 8, group_values={"g": group}, labels=truth[:10], **LEVEL)
    assert "about 2 more" in finding(report["groups"][1], "unseen_classes")["message"]
