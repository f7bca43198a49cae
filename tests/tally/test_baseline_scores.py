"""The baseline's scores are read as the model's are."""

import pytest

from tests.helpers import answer, assert_close, finding, refused, score

TRUTH = [0, 1, 1, 0, 1, 0]
NEW, OLD = [0.1, 0.9, 0.7, 0.45, 0.4, 0.2], [0.3, 0.6, 0.2, 0.7, 0.8, 0.35]


@pytest.mark.parametrize("options", [{}, {"threshold": 0.33}, {"pos_label": 0}, {"score_type": "logits"}])
def test_the_baseline_is_scored_as_it_would_be_alone(options):
    new, old = ([8 * own - 4 if "score_type" in options else own for own in scores] for scores in (NEW, OLD))
    both, alone = score(TRUTH, y_score=new, y_baseline_score=old, **options), score(TRUTH, y_score=old, **options)
    for scope in ("macro", "overall"):
        assert_close(both["baseline"][scope], alone[scope])
    assert both["delta"]["overall"]["brier"] == pytest.approx(both["overall"]["brier"] - alone["overall"]["brier"])


def test_its_own_predictions_come_before_its_scores():
    report = score(TRUTH, y_score=NEW, y_baseline_score=OLD, y_baseline=TRUTH)
    assert (report["baseline"]["overall"]["accuracy"], report["baseline"]["macro"]["roc_auc"]) == (
        1,
        pytest.approx(5 / 9),
    )


def test_columns_with_a_prefix_are_matched_by_class_and_not_by_place():
    table = "y_true,p_a,p_b,old_b,old_a\na,.9,.1,.2,.8\nb,.2,.8,.7,.3\n"
    report = answer(table, query="y_score_prefix=p_&y_baseline_score_prefix=old_")
    assert report["baseline"]["overall"]["brier"] == pytest.approx((0.2**2 + 0.3**2) / 2)


def test_a_gate_on_a_score_metric_of_the_baseline_says_what_it_needs():
    with refused("invalid_request", "y_baseline_score"):
        score(TRUTH, y_score=NEW, y_baseline=TRUTH, gates=["delta.macro.roc_auc >= 0"])


@pytest.mark.parametrize(
    ("columns", "phrase"),
    [
        ({"y_pred": TRUTH}, "y_score"),
        ({"y_score": [[1 - own, own] for own in NEW], "score_labels": [0, 1]}, "should be a list"),
        ({"y_score": NEW, "y_pred": TRUTH}, "y_baseline"),
    ],
    ids=["no scores of the model", "another shape", "predictions by another rule"],
)
def test_what_cannot_be_compared_fairly_is_refused(columns, phrase):
    with refused("invalid_request", phrase):
        score(TRUTH, y_baseline_score=OLD, **columns)


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}])
def test_scores_on_two_scales_are_not_cut_at_one_threshold(options):
    percent = [100 * own for own in NEW * 2]
    with refused("ambiguous_scores", "one scale"):
        score(TRUTH * 2, y_score=NEW * 2, y_baseline_score=percent, **options)
    predicted = [int(own >= 0.5) for own in NEW * 2]
    report = score(TRUTH * 2, predicted, y_baseline=predicted, y_score=NEW * 2, y_baseline_score=percent)
    assert report["delta"]["macro"]["roc_auc"] == 0
    assert "baseline" in finding(report, "not_probabilities")["message"]


def test_a_baseline_that_scores_the_other_class_is_not_beaten():
    with refused("ambiguous_scores", "different classes"):
        score(TRUTH * 5, y_score=NEW * 5, y_baseline_score=[1 - own for own in NEW * 5])


def test_with_one_score_the_macro_auc_is_no_surer_than_the_auc_that_it_is():
    rows = {"y_score": NEW * 5, "y_baseline_score": OLD * 5, "cluster": [row // 2 for row in range(30)]}
    delta = score(TRUTH * 5, **rows, confidence_level=0.95)["delta"]
    assert_close(delta["macro"]["intervals"]["roc_auc"], delta["per_class"][1]["intervals"]["roc_auc"], 0.01)
