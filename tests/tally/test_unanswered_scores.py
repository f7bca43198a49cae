"""A request that got no answer has no scores either."""

import pytest

from classmetrics import merge_counts
from tests.helpers import assert_close, refused, score

WRONG = {"missing_prediction": "wrong"}
TRUTH = [0, 0, 1, 1, 0, 1]
ONE_SCORE = {"y_score": [0.1, 0.2, 0.8, 0.9, None, None]}
LISTS = {"y_score": [[0.9, 0.1], [0.8, 0.2], [0.2, 0.8], [0.1, 0.9], None, None], "score_labels": [0, 1]}
ANSWERS = {"y_pred": [0, 0, 1, 1, None, None]}


@pytest.mark.parametrize("answers", [ANSWERS, {}])
@pytest.mark.parametrize("scores", [ONE_SCORE, LISTS])
def test_it_is_a_miss_with_the_worst_scores_that_the_model_gives(scores, answers):
    report = score(TRUTH, **scores, **answers, **WRONG)
    worst = score(TRUTH, y_score=[0.1, 0.2, 0.8, 0.9, 0.9, 0.1])
    assert (report["rows_unanswered"], report["overall"]["accuracy"]) == (2, pytest.approx(4 / 6))
    assert report["macro"]["roc_auc"] == pytest.approx(worst["macro"]["roc_auc"])
    assert report["overall"]["log_loss"] == pytest.approx(worst["overall"]["log_loss"])


@pytest.mark.parametrize("answers", [ANSWERS, {}])
def test_counts_keep_it(answers):
    report = score(TRUTH, **ONE_SCORE, **answers, **WRONG, include=["counts"])
    assert_close(score(**merge_counts([report]), **WRONG)["per_class"], report["per_class"])


def test_its_score_is_not_taken_for_a_sign_of_how_rows_got_their_truth():
    rows = {"y_true": [0, 1, 0, 1, None, None, None], "y_score": [0.1, 0.9, None, None, 0.1, 0.9, None]}
    report = score(**rows, count=[400, 400, 100, 100, 400, 400, 200], missing_truth="estimate", **WRONG)
    assert report["estimated"]["overall"]["accuracy"] == pytest.approx(0.8)
    assert "truth_missing_unevenly" not in [found["code"] for found in report["findings"]]


def test_a_row_that_has_an_answer_still_needs_its_scores():
    with refused("missing_values", "row 5"):
        score(TRUTH, [0, 0, 1, 1, 0, None], **ONE_SCORE, **WRONG)
