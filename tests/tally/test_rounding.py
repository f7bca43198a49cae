"""Counts hold at most 20,000 different scores, and still give AUC and log loss to 0.0001."""

import gzip
import json

import numpy as np
import pytest

from classmetrics import evaluate, evaluate_files, merge_counts
from classmetrics.client.payloads import Payload
from classmetrics.library import read_columns, read_files
from classmetrics.tally import summing
from classmetrics.tally.rounding import MOST_SCORES
from tests.helpers import column, parquet, refused, score

SIZE = 50_000
COUNTS = {"include": ["counts"]}
_random = np.random.default_rng(0)
# The share of positives drifts, so that ties which broke between batches would show.
TRUTH = (_random.random(SIZE) < np.linspace(0.1, 0.6, SIZE)).astype(int)
MARGIN = _random.normal(1.5 * TRUTH - 0.7)
IS_ODD = _random.random(SIZE) < 0.3


def sigmoid(log_odds):
    return 1 / (1 + np.exp(-log_odds))


SHAPES = {
    "near 0": (sigmoid(MARGIN - 25), {}),
    "near 1": (sigmoid(MARGIN + 20), {}),
    "both ends, with 0 and 1": (sigmoid(20 * MARGIN).round(18), {}),
    "crowded among others": (np.where(IS_ODD, _random.random(SIZE), 0.3 + 1e-9 * MARGIN), {"threshold": 0.3}),
    "a score that many share": (np.where(IS_ODD, 0.29837, sigmoid(MARGIN)), {}),
    "logits": (np.r_[1e6, 15 * MARGIN[1:]], {"score_type": "logits"}),
    "raw": (1e9 + MARGIN, {"score_type": "raw", "threshold": 1e9 + 0.123}),
    "float32": (sigmoid(MARGIN).astype(np.float32), {"threshold": 0.7}),
}


def assert_near(actual, exact):
    actual, exact = actual.to_dict(), exact.to_dict()
    for name in ("tp", "fp"):
        assert column(actual, name) == pytest.approx(column(exact, name), rel=1e-12)
    assert column(actual, "roc_auc") == pytest.approx(column(exact, "roc_auc"), abs=1e-4)
    assert actual["overall"]["log_loss"] == pytest.approx(exact["overall"]["log_loss"], abs=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_merged_counts_give_the_exact_numbers_to_four_places(shape):
    scores, options = SHAPES[shape]
    parts = [evaluate(TRUTH[rows], y_score=scores[rows], **options, **COUNTS) for rows in np.s_[:42_000, 42_000:]]
    assert len(set(parts[0].counts.y_score)) <= MOST_SCORES < len(set(scores[:42_000]))
    assert_near(evaluate(**merge_counts(parts), **options), evaluate(TRUTH, y_score=scores, **options))


def test_a_few_rows_with_truth_or_of_one_class_are_not_lost_among_the_others():
    truth = np.where(MARGIN > 2.5, 0, None)
    truth[np.argsort(MARGIN)[[-40, -300]]] = 1
    request = {"y_true": truth, "y_score": sigmoid(MARGIN), "missing_truth": "drop"}
    assert evaluate(**request, **COUNTS).macro.roc_auc == pytest.approx(evaluate(**request).macro.roc_auc, abs=1e-12)


def test_weights_a_baseline_and_missing_scores():
    request = {
        "y_true": TRUTH,
        "y_score": np.where(np.arange(SIZE) % 50, sigmoid(MARGIN), np.nan),
        "y_baseline_score": sigmoid(MARGIN + _random.normal(size=SIZE)),
        "sample_weight": _random.lognormal(0, 3, SIZE),
    }
    options = {"missing_prediction": "drop"}
    merged = evaluate(**merge_counts([evaluate(**request, **options, **COUNTS)]), **options)
    exact = evaluate(**request, **options)
    assert_near(merged, exact)
    assert merged.rows_dropped == SIZE // 50
    assert merged.baseline.overall.accuracy == pytest.approx(exact.baseline.overall.accuracy, abs=1e-12)
    assert merged.delta.macro.roc_auc == pytest.approx(exact.delta.macro.roc_auc, abs=1e-4)


def test_confidence():
    request = {"y_true": TRUTH, "y_pred": (MARGIN > 0).astype(int), "y_confidence": sigmoid(abs(MARGIN))}
    counts = merge_counts([evaluate(**request, **COUNTS)])
    assert len(set(counts["y_confidence"])) <= MOST_SCORES
    assert evaluate(**counts).overall.ece == pytest.approx(evaluate(**request).overall.ece, abs=1e-4)


def test_a_client_rounds_only_for_counts():
    def sent(**options):
        content = Payload.of(read_columns(TRUTH, None, y_score=sigmoid(MARGIN), **options)).content
        return len(set(json.loads(gzip.decompress(content))["y_score"]))

    assert sent(**COUNTS) <= MOST_SCORES < sent() == SIZE


@pytest.mark.parametrize("order", [np.arange(SIZE), MARGIN.argsort()])
def test_scores_are_rounded_as_they_stream_by(order, monkeypatch, tmp_path):
    monkeypatch.setattr(summing, "_ROUNDED_FROM", 1000)
    for number, rows in enumerate(np.split(order, 10)):
        (tmp_path / f"{number}.parquet").write_bytes(parquet({"y_true": TRUTH[rows], "y_score": sigmoid(MARGIN[rows])}))
    assert len(read_files(tmp_path, **COUNTS).resolved.rows) < 0.7 * SIZE
    assert_near(evaluate_files(tmp_path, **COUNTS), evaluate_files(tmp_path))


def test_what_cannot_be_promised_is_refused():
    with refused("invalid_request", "could move log loss"):
        score(TRUTH.tolist(), y_score=(1e4 * MARGIN).tolist(), score_type="logits", **COUNTS)
    with refused("invalid_request", "a score for each class"):
        score([0, 1], y_score=[[0.8, 0.2], [0.3, 0.7]], score_labels=[0, 1], **COUNTS)
