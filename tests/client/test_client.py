"""`Client` and `AsyncClient`, and the report that they return."""

import asyncio
import gzip
import json
import pickle
import socket
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import classmetrics
from classmetrics import (
    AsyncClient,
    Client,
    ServiceError,
    ServiceUnavailable,
    evaluate,
    evaluate_files,
    merge_counts,
)
from classmetrics.client import clients
from tests.helpers import apart_from, assert_close, refused
from tests.serving import EXAMPLES, serving

MOCKED = "http://service.test"
random = np.random.default_rng(0)
ROWS = 120


def draw(*values):
    return [values[position] for position in random.integers(len(values), size=ROWS)]


PETS = {"y_true": draw("cat", "dog", "émeu"), "y_pred": draw("cat", "dog", "fox")}
SETS = {name: draw([], ["a"], ["a", "b"], ["c", "b"]) for name in ("y_true", "y_pred")}
BINARY = {"y_true": draw(0, 1), "y_score": draw(0.1, 0.4, 0.5, 0.9)}
WEIGHTS = {"sample_weight": draw(0, 0.25, 1, 7.5)}
REGIONS = {"group_values": {"region": draw("EU", "US", None), "paid": draw(True, False)}}
TIMES = {"timestamp": draw("2025-03-29T23:30:00Z", "2025-03-30T22:30:00Z", "2025-03-31 09:00", "2025-02-01")}
ANSWERS = {"y_true": PETS["y_true"], "y_pred": draw("cat", "dog", "It is a cat, I think.", None, 7, "x" * 2000)}
FREE_TEXT = {"unknown_prediction": "wrong"}
CASES = {
    "labels": PETS | {"labels": ["dog", "yak", "cat"], "zero_division": "nan", "beta": 2},
    "booleans": {"y_true": draw(True, False), "y_pred": draw(True, False), "gates": ["per_class[true].f1 >= 0.1"]},
    "loose": {"y_true": draw("Cat", "cat.", "dog"), "y_pred": draw("CAT", " dog"), "label_match": "loose"},
    "not missing": {"y_true": draw("1", "NA"), "y_pred": draw("1", "NA"), "label_match": "loose", "na_values": []},
    "matrix": {"confusion_matrix": [[4, 1], [0, 3]], "labels": ["b", "a"], "include": ["confusion_matrix"]},
    "weights": PETS | WEIGHTS | {"count": draw(0, 1, 5), "include": ["counts"]},
    "groups": PETS | REGIONS | {"gates": ["macro.f1 >= 0.1"], "min_group_rows": 20},
    "windows": PETS | TIMES | {"window": "1d", "timezone": "Europe/Berlin", "since": "2025-03-30T00:15"},
    "period": PETS | {"timestamp": draw(1.7e9, 1.8e9), "timestamp_unit": "s", "until": "2025-01-01"},
    "baseline": PETS | WEIGHTS | {"y_baseline": draw("cat", "owl")},
    "clusters": PETS | REGIONS | {"cluster": draw(*"pqrstuvwxyz"), "confidence_level": 0.9},
    "clusters with scores": BINARY | WEIGHTS | {"cluster": draw(*range(30)), "confidence_level": 0.9},
    "clusters with sets": SETS | {"multilabel": True, "cluster": draw(*range(30)), "confidence_level": 0.9},
    "baseline scores": BINARY | {"y_baseline_score": draw(0.2, 0.45, 0.7), "confidence_level": 0.9},
    "scores": BINARY | {"threshold": 0.45, "include": ["curves"]},
    "distinct scores": BINARY | {"y_score": random.random(ROWS), "sample_weight": random.random(ROWS)},
    "scores with all else": BINARY | WEIGHTS | REGIONS | TIMES | {"window": "1mo", "y_baseline": draw(0, 1)},
    "missing scores": BINARY | {"y_score": draw(0.2, 0.8, None), "missing_prediction": "drop"},
    "scores by class": {
        "y_true": draw("a", "b", "c"),
        "y_score": draw([0.5, 0.5, 0, 0], [0.1, 0.2, 0.6, 0.1], [0, 0.9, 0.1, 0]),
        "score_labels": ["c", "a", "b", "unseen"],
        "top_k": 2,
    },
    "confidence": ANSWERS | FREE_TEXT | {"y_confidence": draw(0.3, 0.9)},
    "multilabel": SETS | WEIGHTS | REGIONS | {"multilabel": True},
    "spans": {name: draw([1, 2, 0, -100], [0, 1, 1, -100]) for name in ("y_true", "y_pred")}
    | {"spans": True, "label_map": {0: "O", 1: "B-a", 2: "I-a"}, "confidence_level": 0.9, "include": ["mistakes"]},
    "sets of 0 and 1": {"y_true": [[0, 0], [1]], "y_pred": [[0], [0]], "multilabel": True},
    "multilabel scores": {
        "y_true": SETS["y_true"],
        "y_score": draw([0.9, 0.1, 0.3], [0.2, 0.6, 0.7]),
        "score_labels": ["a", "b", "c"],
        "threshold": [0.5, 0.5, 0.2],
        "multilabel": True,
    },
    "indicators": {name: random.integers(2, size=(ROWS, 3)) for name in ("y_true", "y_pred")}
    | {"label_format": "indicator", "labels": ["z", "x", "y"], "multilabel": True},
    "renamed": {"y_true": draw(1, 2, 3), "y_pred": draw("LABEL_0", "LABEL_1", 3)}
    | {"label_map": {1: 0, 2: 1, 3: 2, "LABEL_0": 0, "LABEL_1": 1}},
    "merged logits": {"y_true": draw("a", "b", "c"), "y_score": random.normal(size=(ROWS, 3)), "score_type": "logits"}
    | {"score_labels": ["c", "a", "b"], "label_map": {"a": "x", "c": "x"}},
    "float32": BINARY | {"y_score": np.array(draw(0.1, 0.7, 0.9), np.float32), "threshold": 0.7},
    "hard scores": BINARY | {"y_score": draw(0, 1)},
    "free text": ANSWERS | FREE_TEXT,
    "free text, counted": ANSWERS | FREE_TEXT | {"include": ["counts"]},
    "free text, silence dropped": ANSWERS | FREE_TEXT | {"missing_prediction": "drop", "labels": ["cat", "dog"]},
    "missing": {"y_true": draw("a", "b", None, "?"), "y_pred": draw("a", "b", "", float("nan"))}
    | {"na_values": ["?"], "missing_truth": "drop", "missing_prediction": "wrong"},
    "a whole frame": {"y_true": pl.DataFrame({"actual": PETS["y_true"], "pred": PETS["y_pred"], "g": draw(1, 2)})}
    | {"group_by": "g"},
    "an order": PETS | {"y_true": pd.Categorical(PETS["y_true"], ["émeu", "yak", "dog", "cat"], ordered=True)},
    "one-hot": {"y_true": np.eye(3)[draw(0, 1, 2)], "y_score": random.dirichlet([1, 1, 1], ROWS)},
    "data frames": {"y_true": pd.Series(PETS["y_true"], dtype="category"), "y_pred": pl.Series(PETS["y_pred"])},
}


@pytest.fixture(params=[Client, AsyncClient])
def ask(request):
    """Makes a client of each kind, and one call with it."""

    def ask(url, *arguments, call="evaluate", client=None, **options):
        made = request.param(url, **{"verify": False} | (client or {}))  # loading certificates is slow

        async def ask_async():
            async with made:
                return await getattr(made, call)(*arguments, **options)

        if request.param is AsyncClient:
            return asyncio.run(ask_async())
        with made:
            return getattr(made, call)(*arguments, **options)

    return ask


@pytest.fixture
def waits(monkeypatch):
    """The sleeps that a client would have taken."""
    seconds = []

    async def sleep(wait):
        seconds.append(wait)

    monkeypatch.setattr(clients, "time", SimpleNamespace(sleep=seconds.append))
    monkeypatch.setattr(clients, "asyncio", SimpleNamespace(sleep=sleep, to_thread=asyncio.to_thread))
    return seconds


class Mock(httpx.MockTransport):
    """Gives these answers in turn, and then reports."""

    def __init__(self, *answers):
        self.answers, self.requests = list(answers), []

    def handler(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if self.answers else httpx.Response(200, json=evaluate([1], [1]).to_dict())
        if isinstance(answer, Exception):
            raise answer
        return answer

    @property
    def sent(self):
        (request,) = self.requests
        gzipped = request.headers.get("content-encoding") == "gzip"
        return json.loads(gzip.decompress(request.content) if gzipped else request.content)


def busy(retry_after=None):
    headers = {} if retry_after is None else {"retry-after": retry_after}
    return httpx.Response(503, json={"code": "overloaded", "detail": "Busy."}, headers=headers)


@pytest.mark.parametrize("case", CASES)
def test_the_report_equals_the_one_made_in_process(ask, service, case):
    arguments = CASES[case] | {"confidence_level": 0.9}
    assert_close(ask(service.url, **arguments).to_dict(), evaluate(**arguments).to_dict())


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("digits.csv", {"y_baseline_column": "old_model"}),
        ("digits.csv", {"group_by": ["old_model"]}),
        ("tumours.csv", {"pos_label": "malignant", "target_recall": 0.9}),
        ("digit_t*.csv", {"multilabel": True}),
    ],
)
def test_files(ask, service, file, options):
    report = ask(service.url, EXAMPLES / file, call="evaluate_files", **options)
    assert_close(report.to_dict(), evaluate_files(EXAMPLES / file, **options).to_dict())


def test_only_the_tally_is_sent(ask):
    ask(MOCKED, ["a", "a", "b"] * 10_000, ["a", "b", "b"] * 10_000, client={"transport": (mock := Mock())})
    assert (mock.sent["y_true"], mock.sent["y_pred"], mock.sent["count"]) == (list("aab"), list("abb"), [10_000] * 3)


def test_free_text_answers_stay_at_home(ask):
    ask(MOCKED, ["a", "a"], ["a", "my secret"], **FREE_TEXT, client={"transport": (mock := Mock())})
    assert "secret" not in str(mock.sent)


def test_rows_with_equal_scores_travel_as_one(ask):
    ask(MOCKED, [0, 1, 1] * 1000, y_score=[0.2, 0.2, 0.9] * 1000, client={"transport": (mock := Mock())})
    assert (mock.sent["y_score"], mock.sent["count"]) == ([0.2, 0.2, 0.9], [1000] * 3)


def test_distinct_scores_travel_exactly_and_gzipped(ask, service):
    scores = np.random.default_rng(1).random(5000)
    ask(MOCKED, scores > 0.3, y_score=scores, client={"transport": (mock := Mock())})
    assert mock.requests[0].headers["content-encoding"] == "gzip"
    assert mock.sent["y_score"] == sorted(scores)
    assert "count" not in mock.sent
    assert ask(service.url, scores > 0.3, y_score=scores) == evaluate(scores > 0.3, y_score=scores)


def test_bad_input_is_refused_by_its_row_before_anything_is_sent(ask):
    with refused("missing_values", "row 3"):
        ask(MOCKED, [1, 1, None], [1, 1, 1], client={"transport": (mock := Mock())})
    assert not mock.requests


@pytest.fixture(scope="module")
def guarded():
    with serving(api_keys="sesame", max_classes=2, workers=1) as running:
        yield running


def test_api_key(ask, guarded):
    assert ask(guarded.url, [1], [1], client={"api_key": "sesame\n"}).rows == 1
    for key in (None, "barley"):
        with refused("unauthorized"):
            ask(guarded.url, [1], [1], client={"api_key": key})


def test_a_refusal_is_typed_and_not_retried(ask, guarded, waits):
    with pytest.raises(ServiceError) as caught:
        ask(guarded.url, [1, 2, 3], [1, 2, 3], client={"api_key": "sesame", "headers": {"x-request-id": "mine"}})
    error = pickle.loads(pickle.dumps(caught.value))  # as it comes back from a process pool
    assert (type(error), error.code, error.status, error.request_id) == (ServiceError, "limit_exceeded", 413, "mine")
    assert "CLASSMETRICS_MAX_CLASSES" in error.detail
    assert not waits


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_bad_settings_are_refused(kind):
    for url in ("127.0.0.1:8000", "", "http://"):
        with refused("invalid_request", "should look like"):
            kind(url)
    with pytest.raises(classmetrics.ClassmetricsError) as caught:
        kind(MOCKED, api_key="ses\name")
    assert "ses" not in str(caught.value)


def test_a_path_prefix_is_kept(ask):
    ask(f"{MOCKED}/behind/proxy", [1], [1], client={"transport": (mock := Mock())})
    assert mock.requests[0].url.path == "/behind/proxy/v1/evaluate"


@pytest.mark.parametrize(("status", "text"), [(200, "<html>"), (404, '{"code": 5}'), (301, "")])
def test_another_server_is_told_apart(ask, status, text):
    with refused("unexpected_reply", f"status {status}"):
        ask(MOCKED, [1], [1], client={"transport": Mock(httpx.Response(status, text=text))})


def test_a_proxy_that_refuses_the_size_is_named(ask, waits):
    with refused("limit_exceeded", "too large for a proxy"):
        ask(MOCKED, [1], [1], client={"transport": Mock(httpx.Response(413, text="<h1>Request Entity Too Large"))})
    assert waits == []


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize(("scheme", "phrase"), [("socks5", "socksio is missing"), ("socks4", "should start with")])
def test_a_proxy_that_cannot_be_set_up_is_named(kind, scheme, phrase, monkeypatch):
    monkeypatch.setitem(sys.modules, "socksio", None)
    with refused("invalid_request", phrase):
        kind(MOCKED, proxy=f"{scheme}://proxy.test", verify=False)


def test_a_silent_server_times_out(ask):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ServiceUnavailable) as caught:
        ask(f"http://me:secret@127.0.0.1:{silent.getsockname()[1]}", [1], [1], client={"timeout": 0.05, "retries": 0})
    assert caught.value.detail.endswith(("timed out", "Timeout"))
    assert "secret" not in caught.value.detail


def test_passing_failures_are_retried(ask, waits):
    mock = Mock(httpx.ConnectError("refused"), httpx.Response(502, text="Bad gateway"), busy())
    assert ask(MOCKED, [1], [1], client={"transport": mock}).rows == 1
    assert len(mock.requests) == 4
    assert len({request.content for request in mock.requests}) == 1
    assert 0 < waits[0] <= waits[1] <= waits[2] <= 2


@pytest.mark.parametrize("retries", [0, 2, 20])
def test_retries_and_waits_are_bounded(ask, waits, retries):
    mock = Mock(*(busy() for _ in range(30)))
    with pytest.raises(ServiceUnavailable, match="overloaded"):
        ask(MOCKED, [1], [1], client={"transport": mock, "retries": retries})
    assert (len(mock.requests), len(waits)) == (retries + 1, retries)
    assert all(wait <= 30 for wait in waits)


def test_retry_after_is_honoured(ask, waits, monkeypatch):
    now = datetime(2025, 3, 1, tzinfo=UTC)
    monkeypatch.setattr("classmetrics.client.calls.datetime", SimpleNamespace(now=lambda _: now))
    mock = Mock(busy("7"), busy(format_datetime(now + timedelta(seconds=20), usegmt=True)), busy("soon"))
    ask(MOCKED, [1], [1], client={"transport": mock})
    assert (int(waits[0]), int(waits[1])) == (7, 20)
    assert waits[2] <= 2


def test_a_long_retry_after_is_neither_waited_for_nor_cut_short(ask, waits):
    with pytest.raises(ServiceUnavailable):
        ask(MOCKED, [1], [1], client={"transport": Mock(busy("3600"))})
    assert not waits


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (PETS | WEIGHTS | {"y_baseline": draw("cat", "dog")}, {}),
        (PETS | TIMES, {"window": "1d"}),
        (SETS, {"multilabel": True}),
        (ANSWERS, FREE_TEXT),
        (PETS | {"y_true": draw("cat", None)}, {"missing_truth": "drop"}),
    ],
)
def test_merged_counts_have_the_report_of_all_rows(columns, options):
    options = options | {"confidence_level": 0.95}
    columns = columns | {"region": REGIONS["group_values"]["region"]}

    def report(rows, **more):
        batch = {name: column[rows] for name, column in columns.items()}
        return evaluate(group_values={"region": batch.pop("region")}, **batch, **options, **more)

    a, b, c, d = (report(slice(start, None, 4), include=["counts"]) for start in range(4))
    merged = merge_counts([a, b.counts, c.to_dict(), json.loads(d.render("json"))["counts"]])
    reports = evaluate(**merged, **options), report(slice(None))
    assert_close(*(apart_from(each.to_dict(), "unknown_answers") for each in reports))  # counts keep few answers


def test_in_a_merge_a_row_without_a_weight_weighs_1():
    parts = evaluate([1], [1], include=["counts"]), evaluate([1], [0], sample_weight=[3], include=["counts"])
    assert evaluate(**merge_counts(parts)).overall.accuracy == 0.25


def test_counts_that_do_not_fit_together_are_refused():
    plain, compared = (evaluate([1], [1], y_baseline=column, include=["counts"]) for column in (None, [0]))
    for parts, phrase in (([], "no counts"), ([evaluate([1], [1])], "include="), ([plain, compared], "y_baseline")):
        with refused("invalid_request", phrase):
            merge_counts(parts)


def test_a_report_prints_as_the_table(http):
    assert f"{evaluate(**PETS)}\n" == http.post("/v1/evaluate?format=text", json=PETS).text


@pytest.mark.parametrize("convert", ["to_pandas", "to_polars"])
def test_data_frames(convert):
    report = evaluate(["a", "a", "b"], ["a", "b", "b"], group_values={"site": ["x", "x", "y"]}, confidence_level=0.9)
    frame, by_group = getattr(report, convert)(), getattr(report, convert)(groups=True)
    assert (list(frame["label"]), list(frame["recall"])) == (["a", "b"], [0.5, 1])
    assert list(frame["f1_low"]) == [row.intervals["f1"].low for row in report.per_class]
    assert (list(by_group["group_site"]), list(by_group["label"])) == (["x", "x", "y"], ["a", "b", "b"])
    with refused("invalid_request", "no groups"):
        getattr(evaluate([1], [1]), convert)(groups=True)
