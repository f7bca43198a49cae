"""Ways to get at a report's numbers, and the keywords that ask for them."""

import inspect
import math
from typing import Literal, get_args, get_origin

import pytest

from classmetrics import Accumulator, AsyncClient, Client, compare, compare_files, evaluate, evaluate_files
from classmetrics.keywords import CompareKeywords, EvaluateKeywords, FileKeywords
from classmetrics.schemas.options import COMPARE_ONLY, EVALUATE_ONLY, JOIN_OPTIONS, Options
from classmetrics.schemas.request import ROW_COLUMNS
from classmetrics.schemas.roles import COLUMN_NAMES
from tests.helpers import refused

TRUTH, PREDICTED = ["cat", "cat", "a]b", "a]b", "cat"], ["cat", "a]b", "a]b", "a]b", '"q"']


def test_a_class_by_its_label():
    report = evaluate(TRUTH, PREDICTED)
    assert (report["cat"].support, "cat" in report, "dog" in report) == (3, True, False)
    assert evaluate([5, 7], [5, 5])[7].recall == 0  # a label, not a position
    with pytest.raises(KeyError, match=r'"accuracy" is no class.*"cat"'):
        report["accuracy"]


@pytest.mark.parametrize("labels", [(TRUTH, PREDICTED), ([True, False] * 2 + [True], [True] * 5)])
def test_each_flat_name_is_the_gate_for_its_number(labels):
    request = {"y_true": labels[0], "y_pred": labels[1], "y_baseline": labels[0], "zero_division": "nan"}
    flat = evaluate(**request).to_metrics()
    assert {"rows", "macro.f1", "delta.macro.f1", "comparison.p_value"} <= flat.keys()
    names = [name for name in flat if name != "baseline.rows_unanswered"]  # the one count that no gate takes
    for start in range(0, len(names), 100):
        some = names[start : start + 100]
        gates = evaluate(**request, gates=[f"{name} >= 0" for name in some]).gates
        assert [gate.value for gate in gates] == [None if math.isnan(flat[name]) else flat[name] for name in some]


def test_flat_intervals_groups_and_separators():
    report = evaluate(TRUTH, PREDICTED, confidence_level=0.9, group_values={"g": ["x", "x", "null", None, "a,b"]})
    flat = report.to_metrics(groups=True)
    assert flat["per_class[cat].recall.low"] == report["cat"].intervals["recall"].low
    assert [name for name in flat if name.endswith("].rows")] == [
        f"groups[g={value}].rows" for value in ('"a,b"', '"null"', "x", "null")
    ]
    assert not any(name.startswith(("groups", "options")) for name in report.to_metrics())
    assert report.to_metrics(separator="/")["per_class/cat/recall"] == 1 / 3
    with refused("invalid_request", "no groups"):
        evaluate([0], [0]).to_metrics(groups=True)


def test_estimates_never_stand_under_a_measured_name():
    rows = {"y_true": ["a", "b", "b", None, None], "y_pred": ["a", "a", "b", "b", "b"]}
    flat = evaluate(**rows, missing_truth="estimate").to_metrics()
    assert flat["estimated.overall.accuracy"] == pytest.approx(4 / 5)
    measured = {name: flat[name] for name in flat if not name.startswith("estimated.")}
    assert measured == evaluate(**rows, missing_truth="drop").to_metrics()


def test_flat_gaps_and_drift():
    gaps = evaluate([1, 1, 1, 1], [1, 1, 1, 0], group_values=["x", "x", "y", "y"], include="gaps")
    assert gaps.to_metrics()["gaps.per_class[1].recall"] == 0.5
    days = {"timestamp": ["2025-03-01"] * 2 + ["2025-03-02"] * 2, "window": "1d", "reference_until": "2025-03-02"}
    flat = evaluate([1, 1, 1, 1], [1, 1, 1, 0], **days).to_metrics(groups=True)
    assert flat["groups[2025-03-02T00:00:00+00:00].drift.predictions"] == 0.5


def keywords(function):
    return set(inspect.signature(function).parameters) - {"self"}


def test_the_keywords_are_the_options_and_the_columns():
    every, of_files = (
        {*Options.model_fields, "multilabel", "spans"},
        {"paths", "truth", "input_format", "sql", "truth_sql"},
    )
    options = every - COMPARE_ONLY
    assert keywords(evaluate_files) == options | of_files | {"baseline"}
    assert keywords(compare_files) == every - EVALUATE_ONLY | of_files
    assert keywords(compare) == keywords(Accumulator) - EVALUATE_ONLY | {*COMPARE_ONLY, *ROW_COLUMNS, "models"}
    assert keywords(Accumulator) == options - {"header", "charset", "sheet", "records_path", *JOIN_OPTIONS} | {
        "id_column"
    }
    assert keywords(Accumulator.update) == set(COLUMN_NAMES)
    assert keywords(evaluate) == keywords(Accumulator) | set(COLUMN_NAMES)
    for client in (Client, AsyncClient):
        assert keywords(client.evaluate) == keywords(evaluate)
        assert keywords(client.evaluate_files) == keywords(evaluate_files)
        assert keywords(client.compare) == keywords(compare)
        assert keywords(client.compare_files) == keywords(compare_files)


def choices(annotation):
    inner = get_args(annotation)
    return set(inner) if get_origin(annotation) is Literal else set().union(*map(choices, inner))


def test_the_keywords_have_the_options_choices():
    typed = EvaluateKeywords.__annotations__ | FileKeywords.__annotations__ | CompareKeywords.__annotations__
    for name in Options.model_fields.keys() - {"format"}:
        assert choices(typed[name]) == choices(Options.model_fields[name].annotation), name
