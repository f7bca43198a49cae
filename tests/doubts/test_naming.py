"""Classes under other names, free-text answers, and labels that were meant as sets."""

import pandas as pd
import polars as pl
import pytest

from classmetrics import evaluate
from tests.helpers import answer, column, finding, refused, score, without

WRONG = {"unknown_prediction": "wrong"}


@pytest.mark.parametrize(
    ("truth", "answers", "options", "accuracy"),
    [
        ([1, 0, 1, 0], ["I cannot say", "0", "1.0", " 0"], {}, 0.75),
        ([True, False], ["TRUE", "0"], {}, 1),
        ([1, 0], ["true", False], {}, 1),
        (["1", "2", "x"], [1, 2.0, "x"], {}, 1),
        ([1, 0], ["1.", "0"], {"label_match": "loose"}, 1),
        ([1, 0], ["error", "error"], {}, 0),
        (["neg", "pos"], ["LABEL_0", "LABEL_1"], {"na_values": ["LABEL_0", "LABEL_1"]}, 0),
    ],
)
def test_an_answer_is_read_as_the_labels_type(truth, answers, options, accuracy):
    assert score(truth, answers, **WRONG, **options)["overall"]["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "phrase"),
    [
        ([0, 1, 1], ["LABEL_0", "LABEL_1", "LABEL_1"], WRONG, "label_map"),
        ([1, 1], ["yes", "yes"], WRONG, "label_map"),
        (["cat", "dog"], [0, 1], WRONG, "label_map"),
        (["pos", "neg", "neutral"], ["positive", "negative", "neutral"], WRONG, '"negative", "positive"'),
        (["neg", "pos"], ["LABEL_0", "LABEL_1"], {}, "label_map"),
        (["spam", "ham"] * 10, ["junk", "good"] * 10, {}, "label_map"),
        (["spam", "not_spam"], ["spam", "not spam"], {}, "label_map"),
        (["neg", "pos"], ["neg", "pos"], {"y_baseline": ["LABEL_0", "LABEL_1"]}, "y_baseline"),
        ([0, 1, 0, 1, 0], ["ham", "spam", "ham", "spam", "I cannot say"], WRONG, "label_map"),
        (["neg", "neg", "pos"], ["LABEL_0", "LABEL_0", "LABEL_1"], {"label_map": {"LABEL_0": "neg"}}, '"LABEL_1"'),
        ([["toxic"], ["insult"]], [["LABEL_0"], ["LABEL_1"]], {"multilabel": True}, "label_map"),
        ([0, 1, 2], [1, 2, 3], {"label_map": {"1": 0, "2": 1, "3": 2}}, "renames the truth too"),
        ([1, 0], ["1.", "0"], WRONG, "label_match=loose"),
        (["cat", "Cat "], ["cat", "cat"], {"label_map": {"cat": "pet"}}, "in label_map"),
        (["cat|dog", "cat", "dog"], ["cat", None, "dog"], {}, "multilabel"),
        (["cat, dog", "cat"], ["dog", "cat"], {}, "multilabel"),
        (["a|b"], ["b|a"], {}, "multilabel"),
        (["['a', 'b']"], ["['a']"], {}, "multilabel"),
        (["[1, 2]"], ["[1]"], {}, "multilabel"),
        ([["B", "O", "O"], ["O"]], [["B", "I", "O"], ["B"]], {"multilabel": True}, "label_format=sets"),
    ],
)
def test_labels_that_were_probably_meant_otherwise(truth, predicted, options, phrase):
    with refused("ambiguous_labels", phrase):
        score(truth, predicted, **options)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["tench, Tinca tinca", "tench"], {}),
        (["animal|cat", "animal|dog", "animal"], {}),
        (["[0, 10]", "(10, 20]"], {}),
        (["a|b", "a", "b"], {"labels": ["a", "b", "a|b"]}),
        (["a|b", "a", "b"], {"count": [1, 1, 1]}),  # stored counts open whatever their classes are called
        ([["B", "O", "O"]], {"multilabel": True, "label_format": "sets"}),
    ],
)
def test_labels_that_only_look_like_sets(labels, options):
    assert score(labels, labels, **options)["micro"]["f1"] == 1


def test_labels_joined_by_spaces_are_not_taken_for_one():
    text = "y_true,y_pred\nclear primary,clear\nprimary,primary\n"
    with refused("ambiguous_labels", "label_separator=%20"):
        answer(text, multilabel=True)
    assert column(answer(text, query="label_separator=+", multilabel=True), "recall") == [1, 0.5]


def test_the_commonest_unknown_answers_are_shown():
    answers = ["**yes**", "no", "yes", "Hm", "**yes**", None, "dropped"]
    report = score(["yes", "no", *["yes"] * 4, None], answers, missing_truth="drop", **WRONG)
    found = finding(report, "unknown_answers")
    assert found["answers"] == [{"answer": "**yes**", "count": 2}, {"answer": "Hm", "count": 1}]
    assert '"**yes**" (2)' in found["message"]


@pytest.mark.parametrize(
    ("rows", "query", "labels"),
    [
        ("0,LABEL_0\n1.0,LABEL_1", "label_map=LABEL_0=0&label_map=LABEL_1=1", [0, 1]),
        ("cat,dog\ncar,car", "label_map=cat=pet&label_map=dog=pet", ["car", "pet"]),
        ("cat,DOG.\ncar,car", "label_map=cat=pet&label_map=dog=pet&label_match=loose", ["car", "pet"]),
        ("Cat,cat", "label_map=Cat=cat", ["cat"]),
        ("<=50K,0\n>50K,1", "label_map=0=<=50K&label_map=1=>50K", ["<=50K", ">50K"]),
        ("1,2\n3,3\n5,4", "label_map=1=0&label_map=2=0&label_map=3=1&label_map=4=2&label_map=5=2", [0, 1, 2]),
        ("NA,NA\nEU,EU", "label_map=NA=America&labels=America", ["America"]),
        ("?,a\na,a", "label_map=?=&missing_truth=drop", ["a"]),
    ],
)
def test_label_map_comes_before_every_other_rule(rows, query, labels):
    report = answer(f"y_true,y_pred\n{rows}\n", query=query)
    assert (column(report, "label"), report["overall"]["accuracy"]) == (labels, 1)


PETS = {"label_map": {"cat": "pet", "dog": "pet"}}


def test_label_map_reaches_matrices_label_sets_and_counts():
    matrix = score(confusion_matrix=[[1, 2, 0], [3, 4, 0], [0, 5, 6]], labels=["cat", "dog", "car"], **PETS)
    assert (column(matrix, "label"), column(matrix, "tp")) == (["pet", "car"], [10, 6])
    assert column(score([["cat", "dog"]], [["dog", "car"]], multilabel=True, **PETS), "support") == [0, 1]
    report = score(["cat", "car"], ["dog", "cat"], include=["counts"], **PETS)
    assert score(**report["counts"], **report["options"]) == report


def test_merged_classes_probabilities_add():
    merged = score(
        ["cat", "car"], y_score=[[0.25, 0.375, 0.375], [0.125, 0.75, 0.125]], score_labels=["cat", "car", "dog"], **PETS
    )
    plain = score(["pet", "car"], y_score=[[0.625, 0.375], [0.25, 0.75]], score_labels=["pet", "car"])
    assert without(merged, "options") == without(plain, "options")


THREE_SCORES = {"y_score": [[1, 2, 3]] * 2, "score_labels": ["cat", "dog", "car"], "score_type": "raw"}


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"query": "label_map=cat=pet,dog=pet"}, "one old=new at a time"),
        ({"query": "label_map=cat=a&label_map=cat=b"}, "two new names"),
        ({"label_map": {"cat": "dog", "dog": "fox"}, "include": ["counts"]}, "posted back"),
        (PETS | {"y_confidence": [0.6, 0.7]}, "y_confidence"),
        (PETS | {"y_score": [0.6, 0.7], "pos_label": "cat"}, "new name"),
        (PETS | THREE_SCORES, "added up"),
        ({"query": "labels=cat,dog"}, "give each value alone"),
        ({"query": "na_values=cat,?"}, "give each value alone"),
    ],
)
def test_options_that_would_mislead(options, phrase):
    with refused("invalid_request", phrase):
        score(["cat", "dog"], ["cat", "dog"], **options)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("names", [("p_neg", "p_pos"), ("probNegative", "probPositive"), ("neg", "pos")])
def test_a_data_frames_names_must_agree_with_score_labels(frame, names):
    scores = dict(zip(names, ([0.9, 0.2], [0.1, 0.8]), strict=True))
    assert evaluate(["neg", "pos"], y_score=frame(scores), score_labels=["neg", "pos"]).macro.roc_auc == 1
    with refused("invalid_request", "same order"):
        evaluate(["neg", "pos"], y_score=frame(dict(reversed(scores.items()))), score_labels=["neg", "pos"])


@pytest.mark.parametrize(
    ("names", "labels"), [(["p_1", "p_2"], [0, 1]), (["p_spam", "p_not_spam"], ["spam", "not_spam"])]
)
def test_names_that_do_not_contradict_the_labels(names, labels):
    scores = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=names)
    assert evaluate(labels, y_score=scores, score_labels=labels).macro.roc_auc == 1


@pytest.mark.parametrize(("names", "labels"), [(["p_pos", "p_neg"], [0, 1]), (["p_spam", "p_other"], ["ham", "spam"])])
def test_names_that_contradict_the_labels_in_other_words(names, labels):
    with refused("invalid_request", "same order"):
        evaluate(labels, y_score=pd.DataFrame([[0.1, 0.9], [0.8, 0.2]], columns=names), score_labels=labels)


def test_a_fresh_index_is_first_offered_its_positions():
    truth = pd.Series([0, 1, 1], index=[2, 0, 1])
    with refused("invalid_request", "orders. If one was made from an array"):
        evaluate(truth, pd.Series(truth.to_numpy()))


def test_series_with_the_same_keys_in_another_order_are_refused():
    truth = pd.Series([0, 1, 1], index=[7, 8, 9])
    for columns in ({"y_pred": truth[::-1]}, {"y_pred": truth, "group_values": truth[::-1].to_frame("g")}):
        with refused("invalid_request", "reindex"):
            evaluate(truth, **columns)
    assert evaluate(truth, truth[::-1].reindex(truth.index)).overall.accuracy == 1
    assert evaluate(truth, truth.reset_index(drop=True)).overall.accuracy == 1


def test_a_class_that_labels_leaves_out_is_no_other_naming():
    rows = list("ab" + "cd" * 20)
    assert score(rows, rows, labels=["a", "b"], unknown_prediction="wrong")["macro"]["f1"] == 1
