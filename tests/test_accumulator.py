"""No cut into batches, and no way of merging them, changes the report or the refusal."""

import pickle
from copy import deepcopy
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from classmetrics import Accumulator, ClassmetricsError, evaluate, pipeline
from tests.helpers import assert_close, refused

random = np.random.default_rng(0)
ROWS = 60
TRUTH = np.sort(random.integers(3, size=ROWS))  # so that each batch lacks classes
PROBA = random.dirichlet([1, 1, 1], ROWS)
PETS = np.array(["cat", "dog", "fox"])
LABELS = {"y_true": TRUTH, "y_pred": PROBA.argmax(axis=1)}
DAYS = np.datetime64("2025-03-01") + random.integers(3, size=ROWS)
CASES = {
    "labels": (LABELS, {"confidence_level": 0.9, "gates": "macro.f1 >= 0.2", "include": "counts"}),
    "weights": (LABELS | {"sample_weight": np.geomspace(1, 1e4, ROWS), "count": TRUTH + 1}, {}),
    "groups": (LABELS | {"group_values": pd.Series(PETS[TRUTH[::-1]]), "timestamp": DAYS}, {"window": "1d"}),
    "late truth": (
        LABELS | {"y_true": np.where(DAYS.max() == DAYS, np.nan, TRUTH), "timestamp": DAYS},
        {"window": "1d", "missing_truth": "estimate", "reference_until": "2025-03-02"},
    ),
    "a period": (LABELS | {"timestamp": np.sort(DAYS)}, {"since": "2025-03-03"}),
    "clusters": (LABELS | {"cluster": np.arange(ROWS) % 7}, {"confidence_level": 0.9}),
    "probabilities": ({"y_true": TRUTH, "y_score": PROBA}, {"top_k": 2}),
    "logits": ({"y_true": np.eye(3)[TRUTH], "y_score": np.log(PROBA).astype("f2")}, {"score_type": "logits"}),
    "named scores": ({"y_true": PETS[TRUTH], "y_score": pd.DataFrame(PROBA, columns=PETS)}, {}),
    "padding": (
        {"y_true": TRUTH % 2 - 101 * (TRUTH == 0), "y_score": PROBA[:, :1]},
        {"na_values": -101, "missing_truth": "drop"},
    ),
    "an order": ({"y_true": pd.Categorical(PETS[TRUTH], PETS[::-1], ordered=True), "y_pred": PETS[TRUTH[::-1]]}, {}),
    "free text": ({"y_true": PETS[TRUTH], "y_pred": PETS[TRUTH[::-1]]}, {"unknown_prediction": "wrong"}),
    "sets": (
        {"y_true": PROBA > 0.3, "y_pred": PROBA[::-1] > 0.3},
        {"multilabel": True, "label_format": "indicator", "labels": PETS},
    ),
    "a frame": ({"y_true": pd.DataFrame({"actual": TRUTH, "pred": TRUTH[::-1], "g": TRUTH % 2})}, {"group_by": "g"}),
}


def batches(columns, edges=(0, 1, 1, 8, 30, 31, ROWS)):
    return [{name: own[start:stop] for name, own in columns.items()} for start, stop in pairwise(edges)]


def fed(parts, **options):
    accumulator = Accumulator(**options)
    for part in parts:
        accumulator.update(**part)
    return accumulator


@pytest.mark.parametrize("case", CASES)
def test_batches_and_merges_give_the_report_of_one_call(case):
    columns, options = CASES[case]
    expected = evaluate(**columns, **options).to_dict()
    assert_close(fed(batches(columns), **options).report().to_dict(), expected)
    shards = [pickle.loads(pickle.dumps(fed([part], **options))) for part in batches(columns)]
    assert_close(reduce(Accumulator.merge, shards, Accumulator(**options)).report().to_dict(), expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"y_true": TRUTH + 1, "y_score": PROBA},
        {"y_true": [0] * 59 + ["0"], "y_pred": TRUTH},
        {"y_true": [0] * 40 + [None] * 20, "y_pred": TRUTH},
        {"y_true": ["cat"] * 30 + ["Cat"] * 30, "y_pred": PETS[TRUTH]},
    ],
)
def test_a_refusal_is_that_of_one_call(columns):
    with pytest.raises(ClassmetricsError) as expected:
        evaluate(**columns)
    with pytest.raises(ClassmetricsError) as caught:
        fed(batches(columns)).report()
    assert (caught.value.code, caught.value.cause) == (expected.value.code, expected.value.cause)
    assert caught.value.fixes[: len(expected.value.fixes)] == expected.value.fixes  # with no rows, it cannot try them


@pytest.mark.parametrize("hold", [np.asarray, pa.array, lambda own: pd.Series(own, copy=False)])
def test_buffers_may_be_used_again(hold):
    columns = {"y_true": TRUTH.copy(), "count": TRUTH + 1.0, "cluster": np.arange(ROWS) % 7}
    scores = PROBA.copy()
    expected = evaluate(**columns, y_score=scores, confidence_level=0.9).to_dict()
    accumulator = fed([{name: hold(own) for name, own in columns.items()} | {"y_score": scores}], confidence_level=0.9)
    for buffer in (*columns.values(), scores):
        buffer[:] = 1
    assert accumulator.report().to_dict() == expected


@pytest.mark.parametrize("most_values", [50, 10**6])
@pytest.mark.parametrize("case", ["labels", "probabilities", "padding", "words"])
def test_like_batches_wait_and_are_counted_together(case, most_values, monkeypatch):
    columns, options = CASES.get(case) or ({name: PETS[own].tolist() for name, own in LABELS.items()}, {})
    monkeypatch.setattr("classmetrics.intake.python.backlog._MOST_VALUES", most_values)
    expected, counted, count = evaluate(**columns, **options).to_dict(), [], pipeline.count
    monkeypatch.setattr(pipeline, "count", lambda *given: counted.append(1) or count(*given))
    accumulator = Accumulator(**options)
    for part in deepcopy(batches(columns, range(0, ROWS + 1, 3))):
        accumulator.update(**part)
        for buffer in part.values():
            buffer[:] = buffer[::-1][:1] * 3 if isinstance(buffer, list) else 1
    assert repr(accumulator) == "<Accumulator of 60 rows>"
    assert_close(Accumulator(**options).merge(accumulator).report().to_dict(), expected)
    assert_close(accumulator.report().to_dict(), expected)
    assert len(counted) == 2 if most_values > 50 else 2 < len(counted) < 20


@pytest.mark.parametrize(
    ("batch", "code"),
    [
        ({"y_true": TRUTH, "y_score": np.where(PROBA > 0.9, np.inf, PROBA)}, "invalid_request"),
        ({"y_true": TRUTH, "y_score": PROBA[:, :2]}, "invalid_request"),
        ({"y_true": TRUTH[1:], "y_score": PROBA}, "length_mismatch"),
        ({"y_true": TRUTH, "y_pred": TRUTH}, "invalid_request"),
    ],
)
def test_a_bad_batch_is_refused_at_once_while_others_wait(batch, code):
    accumulator = fed([{"y_true": TRUTH, "y_score": PROBA}] * 3)
    with refused(code):
        accumulator.update(**batch)
    assert accumulator.report().rows == 3 * ROWS


def test_labels_take_no_more_room_as_rows_are_added():
    few, many = (len(pickle.dumps(fed([LABELS] * times))) for times in (200, 5000))
    assert many < 1.2 * few


def test_a_refused_batch_adds_nothing():
    scores = pd.DataFrame(PROBA, columns=PETS)
    accumulator = fed([{"y_true": PETS[TRUTH], "y_score": scores}])
    before = accumulator.report()
    for batch, code, phrase in (
        ({"y_score": scores[1:]}, "length_mismatch", "59"),
        ({"y_score": scores[PETS[::-1]]}, "invalid_request", "same order"),
        ({"y_score": scores, "sample_weight": TRUTH}, "invalid_request", "sample_weight"),
        ({"y_score": scores, "top_k": 2}, "invalid_request", "is an option"),
        ({"y_scores": scores}, "invalid_request", "Did you mean y_score?"),
    ):
        with refused(code, phrase):
            accumulator.update(PETS[TRUTH], **batch)
    assert accumulator.report() == before


def test_frames_whose_score_columns_change_places_are_refused():
    frame = pd.DataFrame(PROBA, columns=["p0", "p1", "p2"]).assign(y_true=TRUTH)
    with refused("invalid_request", "same order"):
        fed([{"y_true": frame}, {"y_true": frame[frame.columns[::-1]]}], y_score_prefix="p")


def test_a_merge_leaves_the_other_as_it_is_and_needs_its_options():
    ours, theirs = fed([LABELS]), fed([LABELS])
    ours.merge(theirs).update(**LABELS)
    assert (ours.report().rows, theirs.report().rows, repr(ours)) == (180, 60, "<Accumulator of 180 rows>")
    with refused("invalid_request", "differ in beta"):
        ours.merge(Accumulator(beta=2))
    with refused("invalid_request", "merges with another"):
        ours.merge(theirs.report())


def test_mistakes_in_the_options_show_before_any_row():
    with refused("invalid_request", "Did you mean gates?"):
        Accumulator(gate="macro.f1 >= 0.5")
    with refused("invalid_request", "is a column"):
        Accumulator(y_score=[0.5])
    with refused("no_rows"):
        Accumulator().report()
