import numpy as np
import pyarrow as pa
import pytest

from classmetrics import pipeline
from classmetrics.library import read_columns
from tests.helpers import answer, column, refused, score, without


def sets(truth, predicted, **options):
    return score(truth, predicted, multilabel=True, **options)


def read(cell, query=""):
    text = 'y_true,y_pred\n"{0}","{0}"\n'.format(cell.replace('"', '""'))
    return column(answer(text, query=query, multilabel=True), "label")


@pytest.mark.parametrize(
    "cell",
    [
        "a|b c",
        " b c | a |a|",
        "['a', 'b c']",
        '["a","b c"]',
        "['a' 'b c']",
        "[a, b c]",
        '{a,"b c"}',
        "('a', 'b c')",
        "[np.str_('a'), np.str_('b c')]",
    ],
)
def test_cells_as_programs_write_them(cell):
    assert read(cell) == ["a", "b c"]


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("[3, 10]", [3, 10]),
        ("[ 3 10]", [3, 10]),
        ("[3. 10.]", [3, 10]),
        ("10|3.0", [3, 10]),
        ("[]", []),
        ("set()", []),
        ("(none)", ["(none)"]),
        ("[a]|[b]", ["[a]", "[b]"]),
        ("""["it's", 'x, y', "\\u732b"]""", ["it's", "x, y", "猫"]),
    ],
)
def test_other_cells(cell, labels):
    assert read(cell) == labels


def test_another_separator_is_taken_when_named_and_never_guessed():
    text = "y_true,y_pred\na;b,a\n"
    assert column(answer(text, query="label_separator=;", multilabel=True), "recall") == [1, 0]
    with refused("ambiguous_labels", "label_separator"):
        answer(text, multilabel=True)


@pytest.mark.parametrize("times", [1, 2000])
def test_a_line_of_bare_separators_is_a_row_and_a_blank_line_is_not(times):
    assert answer("y_true,y_pred\n" + "a,a\n,\n\n" * times, multilabel=True)["rows"] == 2 * times


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ('"a,b","a,c"', "ambiguous_labels"),
        ("1|0|1,\n1|1|0,0|1|1", "ambiguous_labels"),
        ("1|0|1,0|2", "ambiguous_labels"),
        ("\"['a', 'b'\",a", "invalid_request"),
        ('"c(""a"")",a', "invalid_request"),
    ],
)
def test_cells_that_were_meant_otherwise(rows, code):
    with refused(code):
        answer(f"y_true,y_pred\n{rows}\n", multilabel=True)


def test_a_footer_is_not_a_row_with_no_prediction():
    with refused("unreadable_body", "Row 2"):
        answer("y_true,y_pred\na,a\nExported on Monday\n", multilabel=True)


def test_a_repeated_label_counts_once():
    assert sets([["a", "a", "a "]], [["a"]]) == sets([["a"]], [["a"]])


def test_indicator_rows_equal_sets_and_are_never_taken_for_them():
    options = {"labels": list("abc"), "missing_truth": "drop"}
    rows = [[1, 0, True], None, [0, 1, 0]], [[1, 0, 0], [0, 0, 0], [0, 1.0, 1]]
    expected = without(sets([["a", "c"], None, ["b"]], [["a"], [], ["b", "c"]], **options), "options")
    report = sets(*rows, label_format="indicator", include=["counts"], **options)
    assert without(report, "options", "counts") == expected
    assert without(score(**report["counts"], multilabel=True, **report["options"]), "options", "counts") == expected
    text = "y_true,y_pred\n[1 0 1],1|0|0\nNA,0|0|0\n0|1|0,0|1|1\n"
    query = "labels=a&labels=b&labels=c&missing_truth=drop&label_format=indicator"
    assert without(answer(text, query=query, multilabel=True), "options") == expected
    with refused("ambiguous_labels", "label_format"):
        sets(*rows, missing_truth="drop")


def test_no_answer_is_not_the_empty_set():
    report = sets([[], ["a"]], [None, ["a"]], missing_prediction="wrong")
    assert (report["rows_unanswered"], report["overall"]["subset_accuracy"]) == (1, 0.5)


def test_rows_that_are_all_empty():
    report = sets([[]], [[]], confidence_level=0.9, gates=["macro.f1 >= 0"])
    assert (report["per_class"], report["macro"]["f1"], report["verdict"]) == ([], None, "inconclusive")


@pytest.mark.parametrize(
    ("truth", "options", "code", "phrase"),
    [
        (["a"], {}, "invalid_request", "row 1"),
        ([[["a"]]], {}, "invalid_request", "row 1"),
        ([None], {}, "missing_values", "1 value is missing"),
        ([[1, 0]], {"label_format": "indicator"}, "invalid_request", "labels"),
        ([[1, 0]], {"label_format": "indicator", "labels": ["a"]}, "length_mismatch", "row 1"),
        ([[2]], {"label_format": "indicator", "labels": ["a"]}, "invalid_request", "0 or 1"),
        ([["a"]], {"include": ["confusion_matrix"]}, "invalid_request", "confusion_matrix"),
        ([["a"]], {"unknown_prediction": "wrong"}, "invalid_request", "one label a row"),
        ([["a"]], {"y_score": [[0.5]]}, "invalid_request", "score_labels"),
    ],
)
def test_refusals(truth, options, code, phrase):
    with refused(code, phrase):
        sets(truth, truth, **options)


def test_fifty_thousand_labels():
    rows, classes = 100_000, 50_000
    truth = pa.FixedSizeListArray.from_arrays(np.arange(3 * rows) % classes, 3)
    report = pipeline.report(read_columns(truth, truth, multilabel=True).prepared)
    assert (len(report["per_class"]), report["samples"]["f1"]) == (classes, 1)


def test_only_a_number_loses_its_final_period_in_a_list():
    report = answer('y_true,y_pred\n[misc.],"[misc., news]"\n[news],[news]\n', multilabel=True)
    assert column(report, "label") == ["misc.", "news"]
