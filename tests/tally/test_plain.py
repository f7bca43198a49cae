"""The one step for the simplest request gives what all the steps give, and leaves the rest to them."""

import json
import random

import numpy as np
import pytest

from benchmarks.calls import MOST_CALLS, calls_of_small_requests
from classmetrics import ClassmetricsError, evaluate, pipeline
from classmetrics.api.work.jobs import Job, run
from classmetrics.formats.kinds import JSON, Encoding
from classmetrics.schemas.formats import FORMATS
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.roles import UNMATCHED
from classmetrics.schemas.tasks import SINGLE_LABELS

NUMBERS = [0, 1, 2, 3, -1, -100, 99, 2**63, 10**30]
WORDS = [
    *("cat", "dog", "not spam", "not_spam", "not-spam", "pos", "positive", "LABEL_0", "label_1", "y_true", "y_pred"),
    *("0", "1", "01", "-1", "1e-3", "true", "t", "f", "NA", "None", "null", "nan", "-", "--", "_", "yes", "no"),
]
ODD = [
    *("Cat", "cat.", " cat", "cat ", "ｃａｔ", "", "é", "e\u0301", "1.0", "0.5", "Total", "cat Total", "all", "mean"),
    *("cat|dog", "dog|cat", "['cat']", "cat\n", "a:b", UNMATCHED, "x" * 1001, None, True, False, 1.0, 0.5, 1, "1", [1]),
]


def batches(count):
    for odd in ODD:  # each beside the label that it is most like
        yield ["cat", "dog", odd], ["cat", "dog", odd]
    pick = random.Random(0)
    for _ in range(count):
        pool = pick.choice([NUMBERS, WORDS])
        classes = pick.sample(pool, pick.randint(1, 5)) + pick.sample(ODD, pick.choice([0, 0, 1, 2]))
        rows, skill = pick.choice([1, 2, 5, 30, 100]), pick.choice([0, 0.8, 1])
        truth = pick.choices(classes, k=rows)
        yield truth, [label if pick.random() < skill else pick.choice(classes) for label in truth]


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except ClassmetricsError as refusal:
        return refusal.code, refusal.cause


def served(body, format="json", limits=None):
    return run(Job(Encoding(JSON), Options(), SINGLE_LABELS, format), body.encode(), limits or Limits())


def as_json(truth, predictions):
    return json.dumps({"y_true": truth, "y_pred": predictions})


@pytest.fixture
def both_ways(monkeypatch):
    """Holds a call to the same outcome without the one step, and says whether it took that."""
    plain_evidence = pipeline.plain_evidence

    def is_plain(call, *arguments):
        found = []
        monkeypatch.setattr(pipeline, "plain_evidence", lambda *given: found.append(plain_evidence(*given)) or found[0])
        short = outcome(call, *arguments)
        monkeypatch.setattr(pipeline, "plain_evidence", lambda *_: None)
        assert repr(short) == repr(outcome(call, *arguments)), arguments
        return any(found)

    return is_plain


@pytest.mark.parametrize(
    "call", [lambda *columns: served(as_json(*columns)), lambda *columns: evaluate(*columns).to_dict()]
)
def test_both_ways_give_the_same_report_or_refusal(both_ways, call):
    taken = [both_ways(call, truth, predictions) for truth, predictions in batches(1500)]
    assert 0.3 < np.mean(taken) < 0.7


@pytest.mark.parametrize("format", FORMATS)
def test_in_every_format(both_ways, format):
    assert both_ways(served, as_json(["a", "b", "b"], ["a", "a", "b"]), format)


@pytest.mark.parametrize(
    ("truth", "predictions", "is_plain"),
    [
        (np.arange(6) % 3, np.arange(6, dtype=np.int8) // 2, True),
        (np.arange(300), np.arange(300), False),
        (np.arange(6) % 2, np.arange(6) < 3, False),
        (np.eye(2, dtype=int), np.eye(2, dtype=int), False),
        (np.ma.masked_equal([0, 1, 1], 0), np.array([0, 1, 1]), False),
        (np.arange(3), np.arange(2), False),
        ([], [], False),
    ],
)
def test_arrays(both_ways, truth, predictions, is_plain):
    assert both_ways(lambda: evaluate(truth, predictions).to_dict()) == is_plain


@pytest.mark.parametrize(
    "body",
    [
        '{"y_true": [0, 1], "y_pred": [0, 1], "y_true": [1, 0]}',
        '{"y_true": [0, 1], "y_true": [0, 1]}',
        '{"y_true": [0, 1], "y_pred": [0, 1], "beta": 2}',
        '{"y_true": [0, 1], "y_pred": [0, 1]} 1',
        '{"y_true": [0, 1], "y_pred": [0]}',
        '{"y_true": [0, NaN], "y_pred": [0, 0]}',
        '{"y_true": ["\\ud800"], "y_pred": ["\\ud800"]}',
    ],
)
def test_other_bodies_take_all_the_steps(both_ways, body):
    assert not both_ways(served, body)


@pytest.mark.parametrize("limit", Limits.model_fields)
def test_each_limit_holds(both_ways, limit):
    body = as_json(["cat", "dog", "fox"], ["cat", "fox", "fox"])
    taken = [both_ways(served, body, "json", Limits(**{limit: most})) for most in (2, 10**6)]
    assert taken[1]


def test_small_requests_make_no_more_calls_than_they_did():
    calls = calls_of_small_requests()
    assert all(0 < calls[name] <= most for name, most in MOST_CALLS.items()), calls
