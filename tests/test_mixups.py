"""A Python report draws its confusion matrix unasked, and is otherwise only its reply."""

import asyncio
import copy
import gc
import pickle
import re
import weakref

import numpy as np
import pytest

from classmetrics import Accumulator, AsyncClient, Client, Report, evaluate, evaluate_files
from classmetrics.library import read_columns, report_of
from tests.serving import EXAMPLES

PETS = {"y_true": ["cat", "cat", "dog", "fox", "cat", "dog"], "y_pred": ["cat", "dog", "dog", "cat", "dog", "fox"]}
SPANS = {
    "y_true": [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O"], ["O", "B-PER"]],
    "y_pred": [["B-PER", "O", "O", "B-LOC"], ["B-PER", "O"], ["B-LOC", "O"]],
    "spans": True,
}
CASES = {
    "plain": PETS,
    "weights": PETS | {"sample_weight": [0.5, 300, 1, 0, 2, 7]},
    "groups": PETS | {"group_values": ["a", "a", "a", "b", "b", "b"]},
    "baseline": PETS | {"y_baseline": ["owl", "cat", "dog", "cat", "dog", "dog"]},
    "listed": PETS | {"labels": ["dog", "yak", "cat"]},
    "unanswered": {"y_true": [True, False, True], "y_pred": [True, None, False], "missing_prediction": "wrong"},
    "scores": {"y_true": [0, 1, 1, 0], "y_score": [0.2, 0.9, 0.4, 0.1]},
    "spans": SPANS,
    "spans in groups": SPANS | {"group_values": [1, 2, 1], "sample_weight": [3, 0.5, 1], "y_baseline": SPANS["y_true"]},
}


def heat_map(page):
    return re.findall(r'<table class="heat.*?</table>', page, re.DOTALL)


def drawn(report):
    return heat_map(report.render("html"))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_page_has_the_matrix_that_the_reply_would(case, service):
    expected = drawn(Report.from_dict(evaluate(**case, include="confusion_matrix").to_dict()))
    with Client(service.url) as client:
        for report in (evaluate(**case), client.evaluate(**case)):
            assert drawn(report) == expected != []
            assert "confusion_matrix" not in report.to_dict()
            assert "confusion_matrix" not in report.render("json")


def test_every_way_to_a_report_keeps_it(service):
    async def ask():
        async with AsyncClient(service.url) as client:
            return [await client.evaluate(**PETS), await client.evaluate_files(file)]

    file, seen = EXAMPLES / "digits.csv", Accumulator()
    seen.update(**PETS)
    with Client(service.url) as client:
        reports = [seen.report(), evaluate_files(file), client.evaluate_files(file), *asyncio.run(ask())]
    assert [len(drawn(report)) for report in reports] == [1] * 5


@pytest.mark.parametrize(("classes", "maps"), [(30, 1), (31, 0)])
def test_it_stops_where_the_services_page_does(classes, maps, http):
    rows = {"y_true": list(range(classes)), "y_pred": list(range(classes))}
    theirs = heat_map(http.post("/v1/evaluate?format=html", json=rows).text)
    assert drawn(evaluate(**rows)) == theirs
    assert len(theirs) == maps


def test_copies_are_equal_and_keep_it():
    report = evaluate(**PETS)
    loaded = Report.from_dict(report.to_dict())
    for twin in (pickle.loads(pickle.dumps(report)), copy.copy(report), copy.deepcopy(report), report.model_copy()):
        assert twin == report == loaded
        assert drawn(twin) == drawn(report) != []
    assert (dict(report), report.model_dump_json()) == (dict(loaded), loaded.model_dump_json())
    assert report != evaluate(PETS["y_true"], PETS["y_true"])


def test_only_a_loaded_report_says_what_to_ask_for():
    report, sets = evaluate(**PETS), evaluate([["a"]], [["a", "b"]], multilabel=True)
    reports = [Report.from_dict(report.to_dict()), report, Report.from_dict(sets.to_dict())]
    assert [own._repr_html_().endswith('include=["confusion_matrix"].</p>') for own in reports] == [True, False, False]


def test_no_rows_stay_alive():
    random = np.random.default_rng(0)
    truth, scores, groups = random.integers(2, size=50_000), random.random(50_000), np.arange(50_000) % 20
    prepared = read_columns(truth, y_score=scores, group_values=groups).prepared
    held = weakref.ref(prepared.evidence.scores[0].values)
    report = report_of(prepared)
    del prepared, scores
    gc.collect()
    assert held() is None
    assert len(report._mixups().size) == 4
    assert len(evaluate(SPANS["y_true"] * 100, SPANS["y_pred"] * 100, spans=True)._mixups().size) == 5
