"""What scores are taken to mean: their class, their scale and their precision."""

import html
import re
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from classmetrics import ClassmetricsError, evaluate
from tests.helpers import answer, assert_close, column, finding, parquet, refused, score

random = np.random.default_rng(0)
TRUTH = random.integers(0, 4, 400)
LOGITS = random.normal(size=(400, 4)) + 2 * np.eye(4)[TRUTH] + 5 * random.normal(size=(400, 1))
CHANCES = special.softmax(LOGITS, axis=1)
TOP, CLASSES = CHANCES.argmax(axis=1), [0, 1, 2, 3]
CHANCE = CHANCES[:, 0]
BINARY = {"y_true": TRUTH == 0, "y_pred": CHANCE >= 0.5}
FOUR = {"y_true": TRUTH, "y_pred": TOP}
SETS = {"y_true": np.eye(4)[TRUTH], "multilabel": True, "label_format": "indicator", "labels": CLASSES}


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (BINARY | {"y_score": 1 - CHANCE}, "pos_label=false"),
        (BINARY | {"y_score": np.maximum(CHANCE, 1 - CHANCE)}, "y_confidence"),
        (FOUR | {"y_score": CHANCES.max(axis=1), "pos_label": 1}, "y_confidence"),
        (FOUR | {"y_score": CHANCES, "score_labels": [0, 1, 3, 2]}, "3, 2"),
        (BINARY | {"y_score": np.c_[CHANCE, 1 - CHANCE], "score_labels": [False, True]}, "score_labels"),
        (SETS | {"y_pred": CHANCES >= 0.5, "y_score": 1 - CHANCES}, "negate"),
        (FOUR | {"y_score": LOGITS, "score_labels": CLASSES}, "score_type=logits"),
        (FOUR | {"y_score": CHANCES / 2, "score_labels": CLASSES}, "do not sum to 1"),
        (FOUR | {"y_score": CHANCES, "score_labels": CLASSES, "score_type": "logits"}, "leave score_type out"),
    ],
)
def test_scores_that_plainly_mean_something_else(arguments, phrase):
    with refused("ambiguous_scores", phrase):
        evaluate(**arguments)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (BINARY | {"y_score": CHANCE}, None),
        (BINARY | {"y_score": 0.6 + CHANCE / 4}, None),
        (
            BINARY | {"y_pred": CHANCE >= 0.05, "y_score": np.c_[1 - CHANCE, CHANCE], "score_labels": [False, True]},
            None,
        ),
        (FOUR | {"y_score": CHANCE, "pos_label": 0}, None),
        (FOUR | {"y_score": CHANCES, "score_labels": CLASSES}, None),
        (SETS | {"y_pred": np.greater(CHANCES, [0.2, 0.5, 0.6, 0.9]), "y_score": CHANCES}, None),
        (BINARY | {"y_score": CHANCES[:, 1]}, "No threshold"),
        (BINARY | {"y_score": BINARY["y_pred"] * 1.0}, "0 or 1"),
        (BINARY | {"y_score": CHANCE, "score_type": "logits"}, "remove score_type"),
        (SETS | {"y_score": CHANCES, "score_type": "logits"}, "remove score_type"),
        (BINARY | {"y_pred": None, "y_score": np.maximum(CHANCE, 1 - CHANCE)}, "y_confidence"),
        (FOUR | {"y_pred": (CHANCES * [9, 1, 1, 1]).argmax(1), "y_score": CHANCES, "score_labels": CLASSES}, "highest"),
        (SETS | {"y_pred": CHANCES >= 0.5, "y_score": CHANCES[:, [0, 1, 3, 2]]}, "No threshold"),
    ],
)
def test_weaker_disagreement_is_a_finding_and_a_threshold_is_none(arguments, phrase):
    found = finding(evaluate(**arguments).to_dict(), "doubtful_scores")
    assert phrase in found["message"] if phrase else not found


@pytest.mark.parametrize(
    ("arguments", "logits", "chances"),
    [
        ({"y_true": TRUTH, "score_labels": CLASSES, "top_k": 2}, LOGITS, CHANCES),
        ({"y_true": TRUTH, "score_labels": CLASSES, "label_map": {"3": 2}}, LOGITS, CHANCES),
        ({"y_true": TRUTH == 0}, special.logit(CHANCE), CHANCE),
        (SETS, special.logit(CHANCES), CHANCES),
    ],
)
def test_logits_give_the_report_of_their_probabilities(arguments, logits, chances):
    ours, plain = evaluate(**arguments, y_score=logits, score_type="logits"), evaluate(**arguments, y_score=chances)
    for part in ("macro", "weighted", "overall"):
        assert_close(ours.to_dict()[part], plain.to_dict()[part], 1e-9)
    best = (report.per_class[1].best_threshold.threshold for report in (ours, plain))
    assert special.expit(next(best)) == pytest.approx(next(best))


def test_logits_rank_and_lose_exactly_where_probabilities_would_round():
    lists = score(
        [0, 1, 2], y_score=[[900, 0, 0], [800, 1, 0], [800, 0, 1]], score_labels=[0, 1, 2], score_type="logits"
    )
    assert column(lists, "roc_auc") == [1, 1, 1]
    one = score([0, 1], y_score=[40, 50], score_type="logits")
    assert (one["macro"]["roc_auc"], one["overall"]["log_loss"]) == (1, 20)


@pytest.mark.parametrize("kind", [np.array, list, pa.array, lambda scores: pa.array(scores).dictionary_encode()])
def test_a_float32_score_meets_the_threshold_that_it_stands_for(kind):
    scores = np.array([np.nextafter(np.float32(0.7), 0), 0.7], np.float32)
    assert evaluate([0, 1], y_score=kind(scores), threshold=0.7).overall.accuracy == 1
    assert evaluate([0, 0], y_score=scores.astype(float), threshold=0.7).overall.accuracy == 1


def printed_rules(report):
    text = re.findall(r" ([≤≥]) (\S+)", report.render("text").replace(">=", "≥").replace("<=", "≤"))
    page = re.findall(r" ([≤≥]) ([^\s<]+)", html.unescape(report.render("html")))
    assert text == page[: len(text)]
    return [(sign, float(number)) for sign, number in text]


@given(st.integers(0, 10**6), st.sampled_from([np.float32, np.float64]), st.sampled_from([1, 30]))
def test_every_printed_threshold_round_trips(seed, dtype, spread):
    random = np.random.default_rng(seed)
    truth = np.r_[np.eye(3, dtype=int), random.integers(0, 2, (20, 3))]
    scores = special.expit(spread * (truth + random.normal(size=truth.shape))).astype(dtype)
    sets = {"y_true": [list(np.array(["c", "a", "b"])[row == 1]) for row in truth], "multilabel": True}
    sets |= {"y_score": scores, "score_labels": ["c", "a", "b"]}
    report = evaluate(**sets)
    again = evaluate(**sets, threshold=[number for _, number in printed_rules(report)])
    for row, best in zip(again.per_class, (row.best_threshold for row in report.per_class), strict=True):
        assert (row.precision, row.recall) == (best.precision, best.recall)

    report = evaluate(truth[:, 0], y_score=scores[:, 0])
    (_, at_least), (_, at_most) = printed_rules(report)
    negative, positive = (row.best_threshold.recall for row in report.per_class)
    assert evaluate(truth[:, 0], y_score=scores[:, 0], threshold=at_least).per_class[1].recall == positive
    assert (scores[truth[:, 0] == 0, 0] <= at_most).mean() == negative


def test_the_other_class_s_threshold_is_not_taken_for_the_positive_one_s():
    rows = {"y_true": [0, 1], "y_score": [0.3, 0.8]}
    with refused("invalid_request", "minus the score"):
        score(**rows, threshold=score(**rows)["per_class"][0]["best_threshold"]["threshold"])


LONG = pa.DictionaryArray.from_arrays(np.zeros(40_000, np.int8), ["x|" * 4000])
LISTS = pa.ListArray.from_arrays(np.arange(0, 40_001, 2), LONG)


@pytest.mark.parametrize(
    ("columns", "query", "multilabel"),
    [
        ({"y_score": LONG}, "", False),
        ({"y_pred": LISTS}, "", False),
        ({"y_score": LISTS}, "score_labels=0&score_labels=1", False),
        ({"y_score": LONG}, "score_labels=0&score_labels=1", False),
        ({"y_true": LONG, "y_pred": LONG}, "", True),
        ({"y_true": LONG, "y_pred": LONG}, "label_separator=|", True),
    ],
)
def test_a_long_text_that_repeats_is_refused_without_being_copied(columns, query, multilabel):
    rows = len(next(iter(columns.values())))
    body = parquet({"y_true": np.zeros(rows, int)} | columns)
    tracemalloc.start()
    try:
        with pytest.raises(ClassmetricsError):
            answer(body, "application/vnd.apache.parquet", query, multilabel=multilabel)
        assert tracemalloc.get_traced_memory()[1] < 40_000 * 8000 / 10  # a tenth of one copy a row
    finally:
        tracemalloc.stop()
