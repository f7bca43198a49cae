import numpy as np
import pytest

from classmetrics import evaluate
from tests.helpers import finding, score

IMBALANCED = {"confusion_matrix": [[900, 20, 60], [10, 80, 10], [8, 8, 4]], "labels": ["common", "medium", "rare"]}


def test_a_sound_model_has_no_findings():
    assert score(confusion_matrix=[[95, 5], [4, 96]], labels=["a", "b"])["findings"] == []


@pytest.mark.parametrize(
    ("request_", "code", "labels", "numbers"),
    [
        ({"y_true": list("aaabc"), "y_pred": list("bbbbc")}, "never_predicted", ["a"], ["0.417", "0.750", "0.625"]),
        ({"y_true": list("aabb"), "y_pred": list("acbb")}, "never_true", ["c"], ["0.556", "0.833"]),
        ({"y_true": list("ab"), "y_pred": list("ab"), "labels": list("abc")}, "absent_class", ["c"], ["0.667"]),
        (IMBALANCED, "weak_class", ["rare"], ["0.085"]),
        ({"confusion_matrix": [[400, 1], [18, 10]], "labels": ["a", "b"]}, "weak_class", ["b"], ["recall 0.357"]),
        ({"confusion_matrix": [[400, 18], [1, 10]], "labels": ["a", "b"]}, "weak_class", ["b"], ["precision 0.357"]),
        (IMBALANCED, "over_predicted", ["rare"], ["74", "20", "0.270"]),
        (IMBALANCED, "averages_disagree", [], ["0.895", "0.601"]),
        ({"y_true": list("aaab"), "y_pred": list("aabb")}, "no_better_than_majority", ["a"], ["0.750"]),
        ({"y_true": list("abc"), "y_pred": list("abc"), "count": [10, 9, 2]}, "small_support", ["c", "b"], ["2"]),
        ({"y_true": ["a"], "y_pred": ["a"], "sample_weight": [500]}, "small_support", ["a"], ["has 1"]),
        ({"y_true": ["a", None], "y_pred": list("ab"), "missing_truth": "drop"}, "rows_left_out", [], ["50.0%"]),
        ({"y_true": [["a"], []], "y_pred": [["a"], []], "multilabel": True}, "rows_without_labels", [], ["0.500"]),
    ],
)
def test_each_finding_names_its_classes_and_numbers(request_, code, labels, numbers):
    found = finding(score(**request_), code)
    assert found["labels"] == labels
    assert all(number in found["message"] for number in numbers), found["message"]


def test_true_classes_that_labels_leaves_out_are_named_worst_first_and_in_the_summary():
    report = score(list("aabbcc"), list("aababa"), labels=["a"], gates=["per_class.recall >= 0.8"])
    found = finding(report, "unlisted_class")
    assert found["labels"] == ["c", "b"]
    assert '"c" has recall 0.000' in found["message"]
    assert 'not in labels, such as "c", are not judged. It passes' in report["summary"]


def test_each_group_names_its_own_unlisted_classes():
    report = score(list("abacaa"), list("abacaa"), labels=["a"], group_values={"site": list("xxyyzz")})
    found = [finding(group, "unlisted_class") for group in report["groups"]]
    assert [one and one["labels"] for one in found] == [["b"], ["c"], None]


@pytest.mark.parametrize("y_pred", [["a", "b"], ["a", "stray"], ["a", None]])
def test_labels_that_hold_every_true_class_leave_none_unlisted(y_pred):
    report = score(["a", "b"], y_pred, labels=["a", "b", "c"], missing_prediction="wrong")
    assert not finding(report, "unlisted_class")


def test_one_class_is_not_a_majority():
    assert not finding(score(["a"], ["a"]), "no_better_than_majority")


def test_a_finding_lists_at_most_twenty_labels_worst_first():
    report = score(list(range(1, 31)), [0] * 30, count=list(range(1, 31)))
    assert finding(report, "never_predicted")["labels"] == list(range(30, 10, -1))


def comparison(rare_broken, common_fixed):
    return score(
        ["rare", "rare", "b", "b", "c", "c"],
        ["rare", "b", "b", "b", "c", "c"],
        y_baseline=["rare", "rare", "b", "c", "c", "b"],
        count=[100 - rare_broken, rare_broken, 1000 - common_fixed, common_fixed, 1000 - common_fixed, common_fixed],
    )


def test_a_class_that_regressed_behind_a_better_average_is_named():
    assert finding(comparison(40, 200), "class_regressed")["labels"] == ["rare"]
    assert not finding(comparison(2, 200), "class_regressed"), "not clearly worse"
    assert not finding(comparison(40, 0), "class_regressed"), "the average shows it already"


def test_equal_models_seldom_have_a_regressed_class():
    random = np.random.default_rng(0)
    fired = 0
    for _ in range(100):
        truth = random.integers(0, 50, 2000)
        ours, theirs = (np.where(random.random(2000) < 0.8, truth, random.integers(0, 50, 2000)) for _ in range(2))
        fired += any(found.code == "class_regressed" for found in evaluate(truth, ours, y_baseline=theirs).findings)
    assert fired <= 5


def test_a_weak_group_is_named_only_if_its_rows_show_it():
    def report(bad_rows):
        count = [950, 50, 950, 50, bad_rows, bad_rows]
        return score([1] * 6, [1, 0] * 3, count=count, group_values={"region": ["a", "a", "b", "b", "c", "c"]})

    assert finding(report(20), "weak_group")["groups"] == [{"key": {"region": "c"}}]
    assert not finding(report(1), "weak_group")
