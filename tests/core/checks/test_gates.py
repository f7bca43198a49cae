import pytest

from tests.helpers import refused, score

MODEL = {"confusion_matrix": [[90, 10, 0], [10, 80, 10], [3, 3, 4]], "labels": ["a", "b", "rare"]}
NEVER_PREDICTED = {"y_true": ["a", "b"], "y_pred": ["b", "b"], "count": [10, 90]}


def judged(gate, request=MODEL, **options):
    (result,) = score(**request, gates=[gate], **options)["gates"]
    return result


@pytest.mark.parametrize(
    ("gate", "on_value", "on_interval"),
    [
        ("overall.accuracy >= 0.7", "pass", "pass"),
        ("overall.accuracy >= 0.82", "pass", "inconclusive"),
        ("overall.accuracy >= 0.84", "fail", "inconclusive"),
        ("overall.accuracy >= 0.9", "fail", "fail"),
        ("overall.accuracy<=.9", "pass", "pass"),
        ("overall.accuracy <= 0.7", "fail", "fail"),
        ("per_class[rare].recall >= 0.4", "pass", "inconclusive"),
        ('per_class["a"].recall >= 0.8', "pass", "pass"),
        ("per_class.recall >= 0.8", "fail", "fail"),
        ("per_class[unseen].recall >= 0", "inconclusive", "inconclusive"),
        ("per_class.support >= 10", "pass", "pass"),
        ("rows >= 1000", "fail", "fail"),
    ],
)
def test_verdicts(gate, on_value, on_interval):
    assert judged(gate)["verdict"] == on_value
    assert judged(gate, confidence_level=0.95)["verdict"] == on_interval


def test_a_result_gives_the_value_the_interval_and_the_classes_to_blame():
    report = score(**MODEL, gates=["per_class.recall >= 0.85", "macro.recall >= 0.85"], confidence_level=0.5)
    every_class, average = report["gates"]
    assert (every_class["value"], every_class["labels"]) == (0.4, ["rare", "b"])
    assert every_class["interval"] == report["per_class"][2]["intervals"]["recall"]
    assert (average["interval"], average["labels"]) == (report["macro"]["intervals"]["recall"], ["rare", "b"])


def test_the_worst_gate_decides():
    gates = ["macro.f1 >= 0", "per_class[unseen].f1 >= 0", "macro.f1 >= 1"]
    assert [score(**MODEL, gates=gates[:n])["verdict"] for n in (1, 2, 3)] == ["pass", "inconclusive", "fail"]


@pytest.mark.parametrize(
    "gate",
    [
        "macro.roc_auc >= 0.99",
        "per_class[1].average_precision >= 0.99",
        "overall.mcc >= 0.99",
        "overall.kappa >= 0.99",
        "macro.f1_of_averages >= 0.99",
        "overall.log_loss <= 0.25",
        "overall.brier <= 0.05",
        "overall.ece <= 0.21",
    ],
)
def test_six_rows_show_nothing(gate):
    rows = {"y_true": [0, 0, 0, 1, 1, 1], "y_score": [0.1, 0.2, 0.3, 0.7, 0.8, 0.9]}
    assert judged(gate, rows)["verdict"] == "pass"
    assert judged(gate, rows, confidence_level=0.95)["verdict"] == "inconclusive"


def test_a_value_without_an_interval_is_not_judged():
    rows = {"y_true": [0, 1], "y_pred": [0, 1], "count": [500, 500], "cluster": ["one", "one"]}
    result = judged("overall.accuracy >= 0.1", rows, confidence_level=0.95)
    assert (result["verdict"], result["value"], result["interval"]) == ("inconclusive", 1, None)
    assert "interval" in result["note"]


@pytest.mark.parametrize("path", ["macro.f1", "weighted.f1", "macro.recall", "overall.accuracy", "overall.mcc"])
def test_a_perfect_average_is_no_surer_than_the_accuracy(path):
    perfect = {"confusion_matrix": [[50, 0], [0, 50]], "labels": [0, 1]}
    assert judged(f"{path} >= 0.97", perfect, confidence_level=0.95)["verdict"] == "inconclusive"


@pytest.mark.parametrize("zero_division", ["0", "1", "nan"])
@pytest.mark.parametrize(
    ("gate", "verdict"),
    [
        ("per_class[a].precision >= 0", "inconclusive"),
        ("macro.precision >= 0.4", "pass"),
        ("macro.precision >= 0.6", "inconclusive"),
        ("macro.precision >= 0.96", "fail"),
        ("macro.f1_of_averages >= 0.6", "inconclusive"),
    ],
)
def test_zero_division_has_no_say(gate, verdict, zero_division):
    assert judged(gate, NEVER_PREDICTED, zero_division=zero_division)["verdict"] == verdict


def test_a_listed_class_with_no_rows_is_inconclusive_even_where_a_ratio_is_defined():
    assert judged("per_class[c].specificity >= 0.5", NEVER_PREDICTED, labels=list("abc"))["verdict"] == "inconclusive"


def test_rounding_does_not_fail_a_value_that_is_on_the_bound():
    assert (
        judged("macro.f1 <= 0.7", {"y_true": [0, 0, 1, 1, 2, 2, 2], "y_pred": [0, 1, 1, 1, 0, 2, 2]})["verdict"]
        == "pass"
    )


@pytest.mark.parametrize(
    ("label", "spelled"), [(7, "7"), (7, '"7"'), (True, "true"), ("7", "7"), ("a] >= 1.b", '"a] >= 1.b"'), ("é", " é ")]
)
def test_a_label_is_read_as_the_columns_type(label, spelled):
    assert judged(f"per_class[{spelled}].f1 >= 1", {"y_true": [label], "y_pred": [label]})["verdict"] == "pass"


@pytest.mark.parametrize(
    ("gate", "phrase"),
    [
        ("macro.precison >= 0.5", "macro.precision"),
        ("accuracy >= 0.5", "overall.accuracy"),
        ("per_class[a].recal >= 0.5", "per_class.recall"),
        ("delta.macro.f1 >= 0", "y_baseline"),
        ("macro.fbeta >= 0", "beta"),
        ("macro.roc_auc >= 0", "y_score"),
        ("macro.f1 > 0.5", ">="),
        ("macro.f1 >= nan", "<number>"),
        ("macro[a].f1 >= 0", "<path>"),
    ],
)
def test_a_wrong_gate_is_refused_with_the_way_out(gate, phrase):
    with refused("invalid_request", phrase):
        judged(gate)


def test_each_group_that_is_large_enough_and_has_the_class_is_gated():
    rows = {
        "y_true": list("abba"),
        "y_pred": list("abbb"),
        "count": [50, 50, 50, 2],
        "group_values": {"g": list("xxyz")},
    }
    report = score(**rows, gates=["per_class[a].recall >= 0.9"])
    assert [group["verdict"] for group in report["groups"]] == ["pass", None, "fail"]
    assert [report["gates"][0][name] for name in ("verdict", "verdict_of_all_rows")] == ["fail", "pass"]
    assert report["verdict"] == "fail"
    decider = report["gates"][0]["decided_by"]
    assert (decider["group"], decider["verdict"], decider["value"]) == ({"key": {"g": "z"}}, "fail", 0)
    assert score(**rows, gates=["per_class[a].recall >= 0.9"], min_group_rows=3)["verdict"] == "pass"


@pytest.mark.parametrize(("fixed", "broken", "verdict"), [(100, 5, "pass"), (5, 100, "fail"), (6, 5, "fail")])
def test_a_small_p_value_passes_only_for_the_better_model(fixed, broken, verdict):
    rows = {"y_true": [1, 1], "y_pred": [1, 0], "y_baseline": [0, 1], "count": [fixed, broken]}
    result = judged("comparison.p_value <= 0.05", rows)
    assert (result["verdict"], "baseline's favour" in (result["note"] or "")) == (verdict, broken > fixed)


def test_a_p_value_from_picked_rows_is_no_verdict():
    rows = {"y_true": [1, 0, None], "y_pred": [1, 0, 0], "y_baseline": [0, 0, 0], "count": [100, 100, 10_000]}
    assert judged("comparison.p_value <= 0.05", rows, missing_truth="drop")["verdict"] == "inconclusive"


def test_a_pass_on_every_class_says_how_many_were_seen_unless_they_are_listed():
    rows = {"y_true": list("abc"), "y_pred": list("abc")}
    assert judged("per_class.recall >= 0.8", rows)["note"] == "This covers the 3 classes seen."
    assert judged("per_class.recall >= 0.8", rows, labels=list("abc"))["note"] is None
    assert judged("per_class[a].recall >= 0.8", rows)["note"] is None
