"""`answer` sees every fix make its refusal go. Here they must also be the right ones, and lead to a report."""

import json
import re

import pandas as pd
import pytest

from classmetrics import ClassmetricsError, evaluate
from classmetrics.errors import AS_SENT, Fix
from classmetrics.formats.kinds import CSV, JSON
from tests.helpers import answer, assert_settled, fixed

PLAIN = "y_true,y_pred\na,a\nb,a\n"
SCORED = "y_true,y_pred,y_score\n0,0,0.2\n1,1,0.9\n"
WORDS = "y_true,y_score\nok,0.2\nfraud,0.9\n"
NO_SCORES = {"y_score_column": ""}
LOOSE, EXACT = {"label_match": "loose"}, {"label_match": "exact"}


def timed(*times):
    return "y_true,y_pred,timestamp\n" + "".join(f"a,a,{time}\n" for time in times)


def patterns(*each):
    return [{"timestamp_format": pattern} for pattern in each]


def refusal(*request, **others):
    with pytest.raises(ClassmetricsError) as caught:
        answer(*request, **others)
    return caught.value


@pytest.mark.parametrize(
    ("body", "query", "expected"),
    [
        ("y_true,y_pred\na,a\n,b\n", "", [{"missing_truth": "drop"}, {"missing_truth": "estimate"}]),
        ("y_true,y_pred\na,a\nb,\n", "", [{"missing_prediction": "wrong"}, {"missing_prediction": "drop"}]),
        ("y_true,y_pred\ncat,Cat\n", "", [LOOSE, EXACT]),
        ("y_true,y_pred\nNA,EU\nEU,EU\n", "missing_truth=drop", [{"na_values": ["NA"]}, {"na_values": []}]),
        ("y_true,y_pred\n0,LABEL_0\n1,LABEL_1\n", "", [{"label_map": {"LABEL_0": 0, "LABEL_1": 1}}]),
        ("y_true,y_pred\nyes,1\nno,1\n", "", [{"label_map": {"1": "yes"}}]),
        (
            "y_true,y_pred\nham,1\nspam,0\n",
            "",
            [{"label_map": {"0": "ham", "1": "spam"}}, {"label_map": {"0": "spam", "1": "ham"}}],
        ),
        ("y_true,y_pred\nc,0\nb,1\na,2\n", "", [{"label_map": {"0": "a", "1": "b", "2": "c"}}]),
        ("y_true,y_pred\nc,1\nb,2\na,3\n", "", []),
        (
            "y_true,y_pred\nnot_spam,not spam\nspam,junk\n",
            "label_map=junk=spam",
            [{"label_map": {"junk": "spam", "not spam": "not_spam"}}],
        ),
        ("y_true,y_pred\n0,0.2\n1,0.9\n", "", [{"y_score_column": "y_pred", "y_pred_column": ""}]),
        ("y_true,y_pred,n\na,a,0.5\n", "count_column=n", [{"sample_weight_column": "n", "count_column": ""}]),
        (WORDS, "", [{"pos_label": "fraud"}, {"pos_label": "ok"}]),
        (WORDS, "pos_label=spam", [{"pos_label": "fraud"}, {"pos_label": "ok"}]),
        (SCORED, "threshold=0.3", [{"y_pred_column": ""}, {"threshold": None}]),
        (
            "y_true,y_pred,p_0,p_1\n0,0,0.8,0.2\n",
            "include=counts&y_score_prefix=p_",
            [NO_SCORES | {"y_score_prefix": None}, {"include": None}],
        ),
        (SCORED + "1,1,\n", "", [NO_SCORES]),
        (
            "y_true,p_1\n0,0.2\n1,0.9\n",
            "y_score_prefix=p_",
            [{"y_score_column": "p_1", "pos_label": "1", "y_score_prefix": None}],
        ),
        ("y_true,y_pred,y_score\n0,0,0.9\n1,1,0.1\n", "", [{"pos_label": 0}, NO_SCORES]),
        (
            "y_true,y_pred,y_score\n0,0,0.95\n0,0,0.6\n1,1,0.85\n1,1,0.7\n",
            "",
            [{"y_confidence_column": "y_score"} | NO_SCORES, NO_SCORES],
        ),
        ("y_true,y_score\n0,-2\n1,3\n", "", [{"score_type": "logits"}]),
        ("y_true,y_score\n0,20\n1,90\n", "", [{"threshold": 50}, {"score_type": "logits"}]),
        ("y_true,p_0,p_1\n0,2,-1\n1,0,3\n", "y_score_prefix=p_", [{"score_type": "logits"}, {"score_type": "raw"}]),
        (
            {"y_true": [0, 1], "y_pred": [0, 1], "y_score": [[0.1, 0.9], [0.8, 0.2]], "score_labels": [0, 1]},
            "",
            [{"score_labels": [1, 0]}],
        ),
        (PLAIN, "include=curves&include=counts", [{"include": ["counts"]}]),
        (PLAIN, "top_k=2&pos_label=a", [{"pos_label": None, "top_k": None}]),
        (PLAIN, "labels=a,b", [{"labels": ["a", "b"]}]),
        (PLAIN, "lables=a&lables=b", [{"labels": ["a", "b"], "lables": None}]),
        (PLAIN, "confidence_levle=0.9", [{"confidence_level": 0.9, "confidence_levle": None}]),
        (PLAIN, "confidence_levle=high", []),
        (PLAIN, "average=macro", [{"average": None}]),
        ("gold,y_pred\na,a\n", "y_true=gold", [{"y_true_column": "gold", "y_true": None}]),
        (timed("03/04/2025"), "window=1d", patterns("%d/%m/%Y", "%m/%d/%Y")),
        (timed("03.04.2025 09:30", "13.04.2025 09:30"), "window=1d", patterns("%d.%m.%Y %H:%M")),
        (timed("3/4/2025 9:30 PM", "3/14/2025 9:30 AM"), "window=1d", patterns("%m/%d/%Y %I:%M %p")),
        (timed("03/04/25"), "window=1d", patterns("%d/%m/%y", "%m/%d/%y", "%y/%m/%d")),
        (timed("20250301"), "window=1d", patterns("%Y%m%d")),
        (timed("20250301103000"), "window=1d", patterns("%Y%m%d%H%M%S")),
        ({"y_true": [None], "y_pred": [1]}, "", []),
        (timed("1740823200"), "window=1d", [{"timestamp_unit": "s"}]),
        (timed("1740823200000"), "window=1d&timestamp_unit=s", [{"timestamp_unit": "ms"}]),
        (timed("2025-03-01"), "window=1d&timestamp_unit=s", [{"timestamp_unit": None}]),
        (timed("2025-03-01"), "window=daily", [{"window": "1d"}]),
        (timed("2025-03-01"), "window=1M", [{"window": "1m"}, {"window": "1mo"}]),
        (timed("2025-03-01"), "window=1d&timezone=Berlin", [{"timezone": "Europe/Berlin"}]),
        (timed("2025-03-01"), "since=2026-01-01&until=2025-01-01", [{"since": "2025-01-01", "until": "2026-01-01"}]),
        ({"y_true": [0, 1], "y_pred": [0, "1"]}, "", [LOOSE]),
        ({"y_true": [0, 1], "y_pred": [0, "no idea"]}, "", [{"unknown_prediction": "wrong"}]),
        (
            {"y_true": [0, "NA", "?"], "y_pred": [0, 1, 1], "na_values": ["?"], "missing_truth": "drop"},
            "",
            [{"na_values": ["?", "NA"]}],
        ),
        ({"y_true": [0], "y_pred": [0], "gates": "macro.f1 >= 0.5"}, "", [{"gates": ["macro.f1 >= 0.5"]}]),
        # An object has no table options.
        ({"y_true": [0, 1], "y_pred": [0.2, 0.9]}, "", []),
        ({"y_true": [0], "y_pred": [0], "y_score": [0.2], "threshold": 0.3}, "", [{"threshold": None}]),
    ],
)
def test_the_fixes_are_these_and_each_gives_a_report(body, query, expected):
    request = (json.dumps(body), JSON, query) if isinstance(body, dict) else (body, CSV, query)
    error = refusal(*request)
    assert [fix.options for fix in error.fixes] == ([*expected, AS_SENT.options] if error.doubt else expected)
    assert not re.search(r"\w=|--\w|/v1/", error.cause)
    for fix in error.fixes:
        assert answer(**fixed(fix, *request))["rows"]


@pytest.mark.parametrize(
    ("body", "multilabel"),
    [({"y_true": [["a", "b"]], "y_pred": [["a"]]}, False), ({"y_true": [1], "y_pred": [1]}, True)],
)
def test_the_other_route_is_a_fix(body, multilabel):
    (fix,) = refusal(json.dumps(body), JSON, multilabel=multilabel).fixes
    assert fix.multilabel is not multilabel
    assert answer(**fixed(fix, json.dumps(body), JSON))["rows"] == 1


def test_label_sets_are_not_offered_an_option_for_single_labels():
    assert not refusal(json.dumps({"y_true": [[2], [3]], "y_pred": [[2], ["x"]]}), JSON, multilabel=True).fixes


@pytest.mark.parametrize(
    ("name", "pointer"),
    [("average", "macro"), ("target_names", "label_map"), ("weights", "sample_weight"), ("colour", "")],
)
def test_a_name_that_misses_widely_gets_a_pointer_or_nothing(name, pointer):
    error = refusal(PLAIN, CSV, f"{name}=1")
    assert pointer in error.cause
    assert "Did you mean" not in error.cause


def test_python_is_told_keywords():
    with pytest.raises(ClassmetricsError, match="set multilabel=True") as caught:
        evaluate([["a", "b"], ["b"]], [["a"], ["b"]])
    assert "/v1/" not in str(caught.value)


def test_a_frame_of_scores_gives_the_order_of_its_classes():
    request = {"y_score": pd.DataFrame({"p_dog": [0.1, 0.8], "p_cat": [0.9, 0.2]}), "score_labels": ["cat", "dog"]}
    with pytest.raises(ClassmetricsError) as caught:
        evaluate(["cat", "dog"], **request)
    assert evaluate(["cat", "dog"], **request | caught.value.fixes[0].options).overall.accuracy == 1


@pytest.mark.parametrize("later", ["The cause.", "top_k cannot apply."])
def test_a_fix_that_does_not_work_is_noticed(later):
    first, second = (ClassmetricsError("invalid_request", cause) for cause in ("The cause.", later))
    with pytest.raises(AssertionError):
        assert_settled(first, Fix("If so", {"top_k": 2}), second)
