"""Spans take the steps of label sets, so all that a report can do works for them."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import classmetrics
from benchmarks.entities import population
from benchmarks.sampling import coverage_of
from benchmarks.spans import tagged
from classmetrics.formats.kinds import JSON
from classmetrics.schemas.formats import FORMATS
from tests.helpers import answer, apart_from, assert_close, column, refused, score, without

TRUTH, PREDICTED = tagged(3000)
BASELINE = [["O" if tag.endswith("ORG") else tag for tag in tags] for tags in PREDICTED]
COLUMNS = {"y_true": TRUTH, "y_pred": PREDICTED, "y_baseline": BASELINE}
_SPAN = st.builds(
    lambda start, size, label: (start, start + size, label), st.integers(0, 5), st.integers(1, 3), st.sampled_from("AB")
)


def errors_by_hand(true, predicted):
    true, predicted = true - predicted, predicted - true
    same_ends = {span[:2] for span in true} & {span[:2] for span in predicted}
    left, other = ([span for span in side if span[:2] not in same_ends] for side in (true, predicted))

    def overlapping(ours, theirs):
        return sum(any(one[0] < two[1] and two[0] < one[1] for two in theirs) for one in ours)

    boundary = overlapping(left, other)
    return [len(true) - len(left), boundary, len(left) - boundary, len(other) - overlapping(other, left)]


@given(st.lists(st.tuples(*[st.lists(_SPAN, max_size=4)] * 3), min_size=1, max_size=5))
def test_nested_and_repeated_spans_are_counted_as_sets(rows):
    truth, *models = map(list, zip(*rows, strict=True))
    report = score(truth, models[0], y_baseline=models[1], spans=True, labels=["A", "B"], include=["confusion_matrix"])
    for part, model in zip((report, report["baseline"]), models, strict=True):
        pairs = [(set(true), set(said)) for true, said in zip(truth, model, strict=True)]
        assert list(part["span_errors"].values()) == np.sum([errors_by_hand(*pair) for pair in pairs], axis=0).tolist()
        assert sum(column(part, "tp")) == sum(len(true & said) for true, said in pairs)
        assert sum(column(part, "predicted")) == sum(len(said) for _, said in pairs)
    matrix = np.array(report["confusion_matrix"])
    assert matrix.diagonal().tolist() == column(report, "tp")
    assert matrix.sum() - matrix.trace() == report["span_errors"]["wrong_label"]


def test_each_miss_says_what_it_was():
    truth = [[[0, 5, "PER"], [10, 15, "ORG"], [20, 28, "LOC"], [40, 44, "PER"]]]
    predicted = [[[0, 5, "PER"], [10, 15, "LOC"], [20, 24, "LOC"], [50, 55, "ORG"]]]
    report = score(truth, predicted, spans=True, include=["mistakes"])
    assert {(one["y_true"], one["y_pred"], one["error"]) for one in report["top_confusions"]} == {
        ("ORG", "LOC", "wrong_label"),
        ("LOC", "LOC", "wrong_boundary"),
        ("PER", None, "missed"),
        (None, "ORG", "spurious"),
    }
    (mistake,) = report["mistakes"]
    assert [span.get("error") for span in mistake["y_true"]] == [None, "wrong_label", "wrong_boundary", "missed"]
    assert mistake["y_pred"][3] == {"start": 50, "end": 55, "label": "ORG", "error": "spurious"}
    assert "has the wrong ends for" in report["summary"]


def test_a_group_has_the_report_of_its_rows():
    side = [row % 2 for row in range(len(TRUTH))]
    grouped = score(**COLUMNS, spans=True, confidence_level=0.95, group_values={"side": side}, include=["gaps"])
    alone = score(**{name: cells[1::2] for name, cells in COLUMNS.items()}, spans=True, confidence_level=0.95)
    assert_close(without(grouped["groups"][1], "key"), without(alone, "summary", "options"), 1e-9)
    assert list(grouped["gaps"]["per_class"][0]["groups"]) == ["recall", "precision"]


def test_a_sentence_is_the_unit():
    """Ten copies of its spans tell no more than the sentence did, and ten copies of the sentence do."""

    def width(truth, predicted, **others):
        (row, *_) = score(truth, predicted, spans=True, confidence_level=0.95, **others)["per_class"]
        return row["intervals"]["recall"]["high"] - row["intervals"]["recall"]["low"]

    once, repeated = width(TRUTH, PREDICTED), ([[*tags, "O"] * 10 for tags in side] for side in (TRUTH, PREDICTED))
    assert 0.95 * once < width(*repeated) < 1.3 * once
    assert width(TRUTH * 10, PREDICTED * 10) < 0.4 * once
    assert width(TRUTH * 10, PREDICTED * 10, cluster=list(range(len(TRUTH))) * 10) > 0.95 * once


def test_counts_give_the_report_again(tmp_path):
    weights = np.random.default_rng(0).choice([0.5, 2], len(TRUTH)).tolist()
    options = {"confidence_level": 0.95, "scheme": "iob2", "include": ["counts"]}
    columns = {name: cells * 2 for name, cells in (COLUMNS | {"sample_weight": weights}).items()}
    whole = apart_from(score(**columns, **options, spans=True), "truth_breaks_scheme")
    assert max(whole["counts"]["count"]) > 1
    assert_close(without(score(**whole["counts"], **options, spans=True), "counts"), without(whole, "counts"), 1e-9)
    (saved := tmp_path / "report.json").write_text(json.dumps(whole))
    assert_close(column(classmetrics.evaluate_files(saved, spans=True).to_dict(), "f1"), column(whole, "f1"))
    with refused("invalid_request", "report of spans", "/v1/evaluate/spans"):
        classmetrics.evaluate_files(saved)


def test_accumulators_merge():
    first, second = (classmetrics.Accumulator(spans=True) for _ in range(2))
    first.update(TRUTH[:50], PREDICTED[:50])
    second.update(TRUTH[50:], PREDICTED[50:])
    assert first.merge(pickle.loads(pickle.dumps(second))).report().to_dict() == score(TRUTH, PREDICTED, spans=True)


def test_a_truth_without_its_prediction_is_missed_also_in_counts():
    for cell in (["B-A"], [{"start": 0, "end": 1, "label": "A"}]):
        tables = {
            "truth": [{"id": 1, "label": cell}, {"id": 2, "label": cell}],
            "predictions": [{"id": 2, "label": cell}],
        }
        report = answer(json.dumps(tables), JSON, "unmatched_truth=wrong&include=counts", spans=True)
        assert (report["span_errors"]["missed"], report["rows_unanswered"]) == (1, 1)
        assert score(**report["counts"], spans=True)["per_class"] == report["per_class"]


def test_models_are_ranked_by_micro_f1_with_a_paired_interval():
    board = classmetrics.compare(TRUTH, {"old": BASELINE, "new": PREDICTED}, spans=True)
    delta = score(TRUTH, BASELINE, y_baseline=PREDICTED, spans=True, confidence_level=0.95)["delta"]["micro"]
    last = board.ranking[1]
    assert (board.metric, last.name, last.tied_with_best) == ("micro.f1", "old", False)
    (low, high), paired = dict(last.delta_interval).values(), delta["intervals"]["f1"]
    assert low <= paired["low"] < paired["high"] <= high < low + 1.3 * (paired["high"] - paired["low"])


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_shows_the_kinds_of_mistake(format):
    days = [f"2025-03-0{1 + row % 5}" for row in range(len(TRUTH))]
    truth = [None if row % 5 == 4 else tags for row, tags in enumerate(TRUTH)]
    options = {"window": "1d", "reference_until": "2025-03-04", "missing_truth": "drop", "confidence_level": 0.95}
    gates = ["micro.f1 >= 0.5", "span_errors.missed <= 100"]
    reply = score(**COLUMNS | {"y_true": truth}, timestamp=days, gates=gates, format=format, spans=True, **options)
    assert "wrong_boundary" in str(reply).lower().replace(" ", "_")


def test_rows_without_truth_are_not_estimated():
    with refused("invalid_request", "cannot be estimate", "missing_truth=drop"):
        score([["B-A"], None], [["B-A"], ["O"]], spans=True, missing_truth="estimate")


@pytest.mark.parametrize(
    ("design", "size"), [("sentences", 200), pytest.param("documents", 30, marks=pytest.mark.slow)]
)
def test_intervals_cover(design, size):
    found = coverage_of(population(TRUTH, PREDICTED, BASELINE, design), size, 150, np.random.default_rng(0))
    assert len(found) > 50
    assert min(one.share for one in found.values()) > 0.87  # 150 samples leave 3 points of chance
