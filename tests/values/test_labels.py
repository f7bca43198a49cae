import pytest

from tests.helpers import answer, apart_from, column, finding, refused, score, without


def typed(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "labels"),
    [
        ([2, 10], [2.0, 10.0], {}, [2, 10]),
        (["7", "cat"], ["7", "cat"], {}, ["7", "cat"]),
        ([True, False], [True, False], {}, [False, True]),
        ([True, False], [1, 0], {}, [0, 1]),
        ([2**70, -1], [2**70, -1], {}, [-1, 2**70]),
        (["caf\u00e9", "x"], ["cafe\u0301", " x "], {}, ["caf\u00e9", "x"]),
        (["A", "a"], ["A", "a"], {"labels": ["a", "A"]}, ["a", "A"]),
        (["A", "a", " a"], ["A", "a", " a"], {"label_match": "exact"}, [" a", "A", "a"]),
        (["Cat", "ＤＯＧ"], ["cat.", "dog"], {"label_match": "loose"}, ["cat", "dog"]),
        (["cat", "dog"], ["CAT", "dog."], {"label_match": "loose", "labels": ["Dog", "Cat"]}, ["Dog", "Cat"]),
        ([1, 2], ["1", "2."], {"label_match": "loose"}, [1, 2]),
        (["m2", "m²", ".", "NA"], ["m2", "m²", ".", "NA"], {}, [".", "NA", "m2", "m²"]),
        (["1", "1.0"], ["1", "1.0"], {}, ["1", "1.0"]),
        ([1, 2], [1, 2], {"query": "labels=2&labels=1"}, [2, 1]),
        (["1", "2"], ["1", "2"], {"query": "labels=2"}, ["2"]),
        ([True], [True], {"query": "labels=1&labels=false"}, [True, False]),
    ],
)
def test_labels_that_are_the_same_class(truth, predicted, options, labels):
    report = score(truth, predicted, **options)
    assert typed(column(report, "label")) == typed(labels)
    assert report["overall"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "code", "phrase"),
    [
        ([0, 1], [0.2, 1], {}, "labels_look_like_scores", "0.2"),
        ([1, 2], ["1", "2"], {}, "mixed_label_types", "label_match=loose"),
        (["1", "2"], [1, "two"], {"label_match": "loose"}, "mixed_label_types", '"two"'),
        ([1, True, 2], [1, 1, 2], {}, "mixed_label_types", "true"),
        ([0, 1], [0, 1], {"labels": ["0", "1"]}, "mixed_label_types", "labels"),
        ([0, 1], [0, 1], {"query": "labels=cat"}, "mixed_label_types", "cat"),
        ([0, 1], [0, 1], {"y_baseline": ["a", "b"]}, "mixed_label_types", "y_baseline"),
        (["cat"], ["Cat"], {}, "ambiguous_labels", '"Cat" in y_pred'),
        (["cat"], ["cat\0"], {}, "ambiguous_labels", "label_match=loose"),
        (["cat"], ["cat."], {}, "ambiguous_labels", "label_match=loose"),
        (["cat"], ["ｃａｔ"], {}, "ambiguous_labels", "ｃａｔ"),
        (["cat"], ["cat"], {"labels": ["Cat"]}, "ambiguous_labels", "labels"),
        (["cat"], ["Cat"], {"unknown_prediction": "wrong"}, "ambiguous_labels", "Cat"),
        (["a", "", None, " "], list("abcd"), {}, "missing_values", "3 values are missing, first in row 2"),
        ([1, 2], [1, float("nan")], {}, "missing_values", "missing_prediction"),
        ([1, -1], [1, 1], {"na_values": ["-1"]}, "missing_values", "missing_truth"),
        ([1], [1], {"y_baseline": [None], "missing_prediction": "drop"}, "missing_values", "y_baseline"),
        ([None], [1], {"missing_truth": "drop"}, "no_rows", "dropped"),
        (["a"], ["a"], {"labels": ["a", "a "]}, "invalid_request", "twice"),
        (["a"], ["a"], {"labels": [""]}, "invalid_request", "missing value"),
        (["a", ["b"]], ["a", "b"], {}, "invalid_request", "row 2"),
        (["a"], ["x" * 1001], {}, "limit_exceeded", "CLASSMETRICS_MAX_LABEL_LENGTH"),
    ],
)
def test_labels_that_are_refused(truth, predicted, options, code, phrase):
    with refused(code, phrase):
        score(truth, predicted, **options)


@pytest.mark.parametrize(
    ("rows", "query", "labels"),
    [
        ("1,1.0\n+2,2e+00\n100000,1e+05", "", [1, 2, 100000]),
        ("TRUE,true\nfalse,False", "", [False, True]),
        ("1,True\n0,False", "", [0, 1]),
        ("01,01\n1,1", "", ["01", "1"]),
        ("1.10,1.10\n1.1,1.1", "", ["1.1", "1.10"]),
        ("2E10,2E10\n1,1", "", ["1", "2E10"]),
        ("None,None\nMild,Mild", "", ["Mild", "None"]),
        ("NA,NA\nEU,EU", "na_values=", ["EU", "NA"]),
        ("NA,NA\nEU,EU", "labels=NA&labels=EU", ["NA", "EU"]),
        ("NA,EU\nEU,EU", "na_values=NA&missing_truth=drop", ["EU"]),
        ("\\N,1\nNone,1\n1,1", "missing_truth=drop", [1]),
        ("-1.0,1\n1,1", "na_values=-1&missing_truth=drop", [1]),
    ],
)
def test_csv_cells_get_their_type_from_all_rows(rows, query, labels):
    report = answer(f"y_true,y_pred\n{rows}\n", query=query)
    assert typed(column(report, "label")) == typed(labels)
    assert report["overall"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ("cat,0\ndog,1", "mixed_label_types"),
        ("true,yes\nfalse,no", "mixed_label_types"),
        ("0,0.2\n1,1", "labels_look_like_scores"),
        ("1,0.7\n0,0\n1,err", "labels_look_like_scores"),
        ("0.7,1\n0.2,0", "labels_look_like_scores"),
        ("\n".join(f"{n}.25,{n}.31" for n in range(1, 30)), "labels_look_like_scores"),
        ('1,"0,7"\n0,"0,2"', "labels_look_like_scores"),
        ("NA,NA\nEU,EU", "ambiguous_labels"),
        ("1,1\nNA,0", "missing_values"),
        ("1.0,1\n0.0,unsure", "ambiguous_labels"),
    ],
)
def test_csv_cells_that_are_refused(rows, code):
    with refused(code):
        answer(f"y_true,y_pred\n{rows}\n")


def test_a_regression_that_hits_one_value_is_scored_as_codes_with_a_finding():
    rows = "".join(f"{n}.25,{n}.31\n" for n in range(1, 30))
    assert "looks like a score" in finding(answer(f"y_true,y_pred\n{rows}1.25,1.25\n"), "doubtful_labels")["message"]


def test_a_word_far_down_a_csv_file_keeps_every_label_text():
    report = answer("y_true,y_pred\n" + "1,1\n" * 1_200_000 + "other,other\n")
    assert column(report, "label") == ["1", "other"]


def test_dropped_rows_add_no_class_and_need_no_prediction():
    report = score(["a", None, None], ["a", "b", None], missing_truth="drop")
    assert (column(report, "label"), report["rows"], report["rows_dropped"]) == (["a"], 1, 2)


def test_unknown_predictions_are_misses_whatever_they_are():
    answers = [0, "I cannot say", "i cannot say.", 0.5, "x" * 5000, 7, None]
    report = score([0] * 7, answers, unknown_prediction="wrong")
    assert (column(report, "label"), report["rows_unanswered"], report["micro"]["precision"]) == ([0], 6, 1)
    assert (
        answer("y_true,y_pred\n1,1.0\n0,N/A really\n", query="unknown_prediction=wrong")["overall"]["accuracy"] == 0.5
    )


def test_counts_of_free_text_answers_merge_to_the_whole():
    # "b" is no true class in the first batch, but is in the whole.
    options = {"unknown_prediction": "wrong", "include": ["counts"]}
    first, second = score(["a", "a"], ["b", 7], **options)["counts"], score(["b"], ["b"], **options)["counts"]
    merged = score(**{name: first[name] + second[name] for name in first}, **options)
    assert merged == apart_from(score(["a", "a", "b"], ["b", 7, "b"], **options), "unknown_answers")


def test_counts_keep_dropped_and_unanswered_rows():
    options = {"missing_truth": "drop", "missing_prediction": "wrong"}
    report = score(["a", "a", None, "a"], ["a", None, "a", "a"], include=["counts"], **options)
    assert report["counts"] == {"y_true": ["a", "a", None], "y_pred": ["a", None, "a"], "count": [2, 1, 1]}
    assert without(score(**report["counts"], **options), "options") == without(report, "options", "counts")


def test_counts_that_a_user_stored_still_open():
    stored = {
        "y_true": ["a", "a", None],
        "y_pred": ["a", None, "b"],
        "y_baseline": ["b", "a", "a"],
        "count": [3, 1, 2],
        "sample_weight": [2.0, 1.0, 1.0],
        "sample_weight_squared": [5.0, 1.0, 1.0],
        "group_values": {"region": ["EU", None, "EU"]},
        "timestamp": ["2025-03-01T00:00:00+00:00"] * 3,
    }
    report = score(**stored, missing_truth="drop", missing_prediction="wrong", window="1d")
    assert (report["rows"], report["overall"]["accuracy"], len(report["groups"])) == (4, 6 / 7, 2)
