"""What people hold in Python gives the report of the plain request that it stands for, or a refusal."""

from enum import Enum, IntEnum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

from classmetrics import ClassmetricsError, evaluate, evaluate_files
from classmetrics.errors import AS_SENT
from tests.helpers import refused, score, without
from tests.serving import EXAMPLES

random = np.random.default_rng(0)
TRUTH = np.arange(30) % 3
PROBA = random.dirichlet([1, 1, 1], 30)
PREDICTED = PROBA.argmax(axis=1)
ONE_HOT = np.eye(3)[TRUTH]
PETS = np.array(["cat", "dog", "fox"])
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def by_class(matrix, names=PETS):
    return dict(zip(np.array(names).tolist(), matrix.T, strict=True))


def plain(*columns, **options):
    listed = {name: own.tolist() if isinstance(own, np.ndarray) else own for name, own in options.items()}
    return score(*(np.asarray(own).tolist() for own in columns), **listed)


def fixes(code, *columns, **options):
    """The options of each fix but on_doubt. All must lead to a report."""
    with pytest.raises(ClassmetricsError) as caught:
        evaluate(*columns, **options)
    assert caught.value.code == code, caught.value
    for fix in caught.value.fixes:
        evaluate(*columns, **options | dict(fix.options))
    return [dict(fix.options) for fix in caught.value.fixes if fix != AS_SENT]


# A whole frame


@pytest.mark.parametrize("frame", [*FRAMES, dict])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"group_by": "Region", "count_column": "n2", "cluster_column": "user", "confidence_level": 0.9},
        {"y_score_prefix": "p_", "y_pred_column": ""},
        {"y_baseline_column": "old.label"},
    ],
)
def test_a_frame_is_read_as_its_file_is(frame, options, tmp_path):
    columns = {"Actual": PETS[TRUTH].tolist(), "prediction": PETS[PREDICTED].tolist(), "region": ["EU", "US"] * 15}
    columns |= {"n2": TRUTH + 1, "user": np.arange(30) // 2, "old": [{"label": "cat"}, {"label": "dog"}] * 15}
    columns |= by_class(PROBA, ["p_cat", "p_dog", "p_fox"])
    pl.DataFrame(columns).write_parquet(file := tmp_path / "rows.parquet")
    assert evaluate(frame(columns), **options).to_dict() == evaluate_files(file, **options).to_dict()


def test_a_frame_is_refused_as_its_file_is():
    frame = pd.read_csv(EXAMPLES / "digits.csv").rename(columns={"y_true": "a", "y_pred": "b"})[["a", "b"]]
    assert {"y_true_column": "a", "y_pred_column": "b"} in fixes("column_not_found", frame.assign(odd=object()))
    assert fixes("ambiguous_column", {"y_true": [0], "y_pred": [0], "count": [5]})[0] == {"count_column": "count"}
    assert fixes("invalid_request", {"y_true": [0], "y_pred": [0]}, id_column="id") == [{"id_column": None}]
    with refused("ambiguous_column", "2 times"):
        evaluate(pd.DataFrame([[0, 0, 1]], columns=["y_true", "y_pred", "y_pred"]))
    with refused("invalid_request", "Collect"):
        evaluate(pl.LazyFrame({"y_true": [0], "y_pred": [0]}))


def test_columns_beside_a_frame_join_it():
    frame = pd.DataFrame({"y_true": TRUTH, "age": np.arange(30), "day": pd.Timestamp("2025-03-01")}).set_index("day")
    report = evaluate(frame, y_score=PROBA, group_values=frame.age > 9, timestamp_column="day", window="1d")
    expected = evaluate(TRUTH, y_score=PROBA, group_values={"age": frame.age > 9}, timestamp=frame.index, window="1d")
    assert without(report.to_dict(), "options") == without(expected.to_dict(), "options")
    frame = frame.reset_index().rename(columns={"y_true": "digit"})
    with refused("invalid_request", "y_true_column"):
        evaluate(frame, PREDICTED)
    with refused("invalid_request", "different orders"):
        evaluate(frame, frame.digit[::-1], y_true_column="digit")
    assert evaluate(frame, frame.digit, y_true_column="digit").overall.accuracy == 1


# Scores


@pytest.mark.parametrize("hold", [np.array, np.ndarray.tolist, list, pd.DataFrame, pl.DataFrame, pl.Series])
def test_predict_proba(hold):
    report = evaluate(TRUTH, y_score=hold(PROBA))
    assert report.to_dict() == plain(TRUTH, y_score=PROBA, score_labels=[0, 1, 2])
    assert report.overall.log_loss == pytest.approx(metrics.log_loss(TRUTH, PROBA))


@pytest.mark.parametrize("truth", [TRUTH == 1, (TRUTH == 1) * 1, (TRUTH == 1) * 1.0])
def test_binary_scores_in_each_shape(truth):
    p = PROBA[:, 1]
    for scores in (p[:, None], p[:, None].tolist(), pd.DataFrame({"p": p}), np.c_[1 - p, p]):
        report = evaluate(truth[:, None], y_score=scores, sample_weight=np.ones((30, 1)))
        assert report[1].roc_auc == pytest.approx(metrics.roc_auc_score(truth, p))
        assert report.overall.accuracy == pytest.approx(metrics.accuracy_score(truth, p >= 0.5))


@pytest.mark.parametrize(
    ("truth", "width", "options", "orders"),
    [
        ([1, 2, 3], 3, {}, [[1, 2, 3]]),
        ([1, 2], 3, {}, [[0, 1, 2], [1, 2, 3]]),
        ([0, 1], 3, {}, [[0, 1, 2]]),
        ([1, -1], 2, {}, [[-1, 1], [1, -1]]),
        (["b", "a"], 2, {}, [["a", "b"], ["b", "a"]]),
        (["b", "a"], 3, {}, []),
        ([0, 1, 2], 3, {"labels": [2, 1, 0]}, [[2, 1, 0], [0, 1, 2]]),
        ([False, True], 2, {"labels": [True, False]}, [[True, False], [False, True]]),
    ],
)
def test_scores_whose_classes_are_in_doubt(truth, width, options, orders):
    scores = np.full((len(truth), width), 1 / width)
    assert fixes("ambiguous_scores", truth, y_score=scores, **options) == [{"score_labels": own} for own in orders]


def test_labels_and_na_values_help_to_tell_the_positions():
    assert evaluate([1, 1], y_score=PROBA[:2], labels=range(3)).options.score_labels == [0, 1, 2]
    padded = np.where(np.arange(30) < 5, -100, TRUTH)
    report = evaluate(padded, y_score=PROBA, na_values=[-100], missing_truth="drop")
    assert (report.rows_dropped, report.macro) == (5, evaluate(TRUTH[5:], y_score=PROBA[5:]).macro)
    named = evaluate(TRUTH, y_score=PROBA, label_map=dict(enumerate(PETS)))
    assert named.per_class == evaluate(PETS[TRUTH], y_score=PROBA, score_labels=PETS).per_class


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("classes", [PETS, np.array([7, 8, 9]), np.array([0, 1, 2]), np.array(["1", "2", "3"])])
def test_a_frame_whose_columns_are_the_classes(frame, classes):
    scores = frame(by_class(PROBA[:, ::-1], classes[::-1].astype(str)))
    expected = plain(classes[TRUTH], y_score=PROBA[:, ::-1], score_labels=classes[::-1])
    assert evaluate(classes[TRUTH], y_score=scores).to_dict() == expected


def test_a_frame_whose_columns_only_partly_match():
    truth = PETS[TRUTH]
    prefixed = pd.DataFrame(PROBA, columns=["p_fox", "p_cat", "p_dog"])
    assert fixes("ambiguous_scores", truth, y_score=prefixed) == [{"score_labels": ["fox", "cat", "dog"]}]
    with refused("ambiguous_scores", 'none is for "fox"'):
        evaluate(truth, y_score=pd.DataFrame(PROBA, columns=["cat", "dog", "other"]))
    scores = pd.DataFrame(PROBA, columns=PETS)
    for options in ({}, {"score_type": "logits"}):
        with refused("ambiguous_scores"):
            evaluate(truth, y_score=scores.assign(id=range(30)), **options)
    with refused("invalid_request", "same order"):
        evaluate(truth, y_score=scores, y_baseline_score=scores[PETS[::-1]])
    with refused("invalid_request", "same names"):
        evaluate(truth, y_score=scores, y_baseline_score=scores.rename(columns={"fox": "owl"}))
    assert evaluate(truth[:2], y_score=scores[:2]).rows == 2  # a class that these rows lack


def test_default_column_names_that_were_moved_are_not_read_by_position():
    moved = pl.DataFrame(PROBA).select("column_0", "column_2", "column_1")
    assert fixes("ambiguous_scores", TRUTH, y_score=moved) == [{"score_labels": [0, 2, 1]}]
    backwards = pd.DataFrame(PROBA).iloc[:, ::-1]
    assert evaluate(TRUTH, y_score=backwards).per_class == evaluate(TRUTH, y_score=PROBA).per_class
    with refused("invalid_request", "same order"):
        evaluate(TRUTH, y_score=PROBA, y_baseline_score=backwards)


def test_near_misses_are_told_the_way():
    assert fixes("invalid_request", TRUTH, y_score=PROBA, threshold=0.3) == [{"threshold": None}]
    with refused("invalid_request", "evaluate_files"):
        evaluate(EXAMPLES / "digits.csv")
    with refused("invalid_request", "group_by"):
        evaluate(TRUTH, TRUTH, group_values="region")
    indicator = {"label_format": "indicator", "labels": [0, 1, 2]}
    assert fixes("ambiguous_labels", PROBA > 0.3, y_score=PROBA, multilabel=True) == [indicator]


def test_the_other_classes_column_is_not_taken_for_the_positive_one():
    scores = pd.DataFrame({"proba_0": [0.9, 0.2]})
    assert fixes("ambiguous_scores", [0, 1], y_score=scores) == [{"pos_label": 0}, {"pos_label": 1}]


def test_probabilities_are_no_predictions():
    with refused("labels_look_like_scores", "y_score"):
        evaluate(TRUTH, PROBA)


# One-hot rows and indicators


@pytest.mark.parametrize("truth", [ONE_HOT, ONE_HOT.astype(bool), ONE_HOT.tolist(), pd.get_dummies(TRUTH)])
def test_one_hot_truth(truth):
    assert evaluate(truth, y_score=PROBA).to_dict() == evaluate(TRUTH, y_score=PROBA).to_dict()
    for predicted in (PREDICTED, np.eye(3)[PREDICTED]):
        assert evaluate(truth, predicted).to_dict() == plain(TRUTH, PREDICTED)


def test_one_hot_positions_get_their_names():
    expected = evaluate(PETS[TRUTH], y_score=PROBA, score_labels=PETS).per_class
    assert evaluate(ONE_HOT, y_score=PROBA, labels=PETS).per_class == expected
    assert evaluate(ONE_HOT, y_score=PROBA, score_labels=PETS).per_class == expected
    dummies = pd.get_dummies(PETS[TRUTH])[PETS[::-1]]
    assert evaluate(dummies, y_score=pd.DataFrame(PROBA, columns=PETS)).per_class == expected
    assert evaluate(dummies, PETS[PREDICTED]).to_dict() == plain(PETS[TRUTH], PETS[PREDICTED])


def test_one_hot_positions_in_doubt():
    assert fixes("ambiguous_labels", ONE_HOT, PREDICTED + 1) == [{"labels": [1, 2, 3]}]
    assert fixes("ambiguous_labels", ONE_HOT, PREDICTED.clip(1)) == [{"labels": [0, 1, 2]}, {"labels": [1, 2, 3]}]
    assert fixes("ambiguous_labels", ONE_HOT, PETS[PREDICTED]) == [{"labels": PETS.tolist()}]
    assert len(fixes("ambiguous_labels", ONE_HOT, PETS[PREDICTED], labels=PETS[::-1])) == 2
    with refused("length_mismatch", "3", "4"):
        evaluate(ONE_HOT, np.eye(4)[PREDICTED])
    with refused("length_mismatch", "3", "2"):
        evaluate(ONE_HOT, y_score=np.full((30, 2), 0.5))
    with refused("invalid_request", "row 2 marks 0 classes"):
        evaluate(np.array([[0, 1], [0, 0]]), [1, 0])


@pytest.mark.parametrize(
    "dummies", [pd.get_dummies(PETS[TRUTH], prefix="pet"), pl.Series("pet", PETS[TRUTH]).to_dummies()]
)
def test_dummies_under_a_prefix_are_not_scored_as_other_classes(dummies):
    for predicted in (PETS[PREDICTED], pd.get_dummies(PETS[PREDICTED])):
        with refused("ambiguous_labels", "pet_cat"):
            evaluate(dummies, predicted)


@pytest.mark.parametrize("frame", [*FRAMES, lambda own: pd.DataFrame(own).convert_dtypes()])
def test_frames_of_indicators(frame):
    marks = (PROBA[::-1] > 0.3) * 1
    truth, scores = frame(by_class(marks)), frame(by_class(PROBA))
    expected = plain(marks, y_score=PROBA, multilabel=True, label_format="indicator", labels=PETS)
    assert evaluate(truth, y_score=scores, multilabel=True).to_dict() == expected
    for names in (["dog", "cat", "fox"], ["cat", "dog", "owl"]):
        with refused("invalid_request", "same order"):
            evaluate(truth, frame(by_class(marks, names)), multilabel=True)


def test_a_frame_of_class_ids_is_told_how_to_be_read_as_sets():
    ids = pd.DataFrame({"first": [1, 2], "second": [4, 5]})
    with refused("invalid_request", "label_format=sets"):
        evaluate(ids, ids, multilabel=True)
    assert [row.label for row in evaluate(ids, ids, multilabel=True, label_format="sets").per_class] == [1, 2, 4, 5]


def test_the_advice_leads_from_a_frame_of_joined_labels_to_all_its_rows():
    frame = pd.DataFrame({"y_true": ["a", "a|b", None], "y_pred": ["a", "a", "b"]})
    with refused("invalid_request", "label_separator=|"):
        evaluate(frame, multilabel=True)
    with refused("missing_values", "fillna('')"):
        evaluate(frame, multilabel=True, label_separator="|")
    assert evaluate(frame.fillna(""), multilabel=True, label_separator="|").rows == 3


def test_a_whole_table_of_0s_and_1s_beside_scores_is_told_to_name_its_truth():
    with refused("invalid_request", "y_true_column"):
        evaluate(pd.DataFrame({"actual": [0, 1], "prediction": [0, 1]}), y_score=[0.1, 0.9])


def test_indicator_rows_beside_the_names_of_their_classes_are_told_of_label_format():
    marks = np.array([[0, 1, 1], [1, 0, 0]])
    with refused("mixed_label_types", "label_format=indicator"):
        evaluate(marks, marks, multilabel=True, labels=PETS)


# Ordered categories

SIZES = ["tiny", "small", "medium", "large", "huge"]


def ordered(values, categories=SIZES):
    return pd.Series(pd.Categorical(values, categories, ordered=True))


def classes(report):
    return [row.label for row in report.per_class]


@pytest.mark.parametrize(
    "hold",
    [
        ordered,
        lambda own: ordered(own).array,
        lambda own: pa.array(ordered(own)),
        lambda own: pl.Series(own, dtype=pl.Enum(SIZES)),
    ],
)
def test_an_order_is_kept_and_changes_no_number(hold):
    truth, predicted = ["large", "small", "small", None], ["other", "small", "tiny", "huge"]
    report, unordered = (evaluate(own, predicted, missing_truth="drop") for own in (hold(truth), truth))
    assert classes(report) == ["tiny", "small", "large", "other"]
    assert (report.macro, report.overall) == (unordered.macro, unordered.overall)


def test_an_order_follows_the_label_rules():
    truth = ordered(["large", "small", "tiny"])
    assert classes(evaluate(truth, truth, label_map={"tiny": "xs"})) == ["xs", "small", "large"]
    assert classes(evaluate(truth, ["LARGE", "small", "tiny"], label_match="loose")) == ["tiny", "small", "large"]
    assert classes(evaluate(truth, ["large", "?", "huge"], unknown_prediction="wrong")) == ["tiny", "small", "large"]
    assert classes(evaluate(truth, truth, labels=["large"])) == ["large"]
    assert classes(evaluate(ordered([1, 3], [3, 2, 1]), [1, 1])) == [3, 1]
    assert evaluate(truth, truth, include="counts").options.labels is None  # a later batch may have more classes


def test_an_order_hides_no_class_from_an_estimate():
    truth, predicted = ["large", "small", None], ["large", "small", "tiny"]
    ours, theirs = (evaluate(own, predicted, missing_truth="estimate") for own in (ordered(truth), truth))
    assert (ours.macro, ours.estimated) == (theirs.macro, theirs.estimated)


def test_ordinal_steps_count_categories_that_never_occur():
    truth, predicted = ordered(["small", "large"]), ["large", "large"]
    report = evaluate(truth, predicted, ordinal=True)
    assert (classes(report), report.overall.mean_absolute_error) == (["small", "medium", "large"], 1)
    with refused("invalid_request", '"other"', "no place"):
        evaluate(truth, ["other", "large"], ordinal=True)
    with refused("invalid_request", "differ"):
        evaluate(truth, ordered(predicted, SIZES[::-1]), ordinal=True)


# Groups and options


def test_unequal_columns_with_no_truth():
    with refused("length_mismatch", "y_pred has 2 rows, but timestamp has 1"):
        evaluate(y_pred=[0, 1], timestamp=["2025-03-01"], window="1d", reference_until="2025-03-02")


@pytest.mark.parametrize("name", ["data", "df"])
def test_a_frame_under_a_name_is_shown_the_right_call(name):
    with refused("invalid_request", "call evaluate(frame)"):
        evaluate(**{name: pd.DataFrame({"y_true": [0], "y_pred": [0]})})


def test_bins_come_in_their_order():
    sizes = pd.Series([100, 7, None, -3.5, 20, -50])
    for right in (True, False):
        bins = pd.cut(sizes, [-np.inf, -10, 5, 10, 99.5, np.inf], right=right)
        keys = [group.key["group"] for group in evaluate([0] * 6, [0] * 6, group_values=bins).groups]
        assert keys == [*map(str, bins.cat.categories), None]


def test_one_column_as_groups():
    ages = pd.Series([5, 15, 15, 99], name="age")
    bins = pd.cut(ages, [0, 10, 20])

    def keys(groups):
        return [(group.key, group.rows) for group in evaluate([0] * 4, [0] * 4, group_values=groups).groups]

    assert keys(bins) == [({"age": "(0, 10]"}, 1), ({"age": "(10, 20]"}, 2), ({"age": None}, 1)]
    assert keys(bins) == keys(bins.to_frame()) == keys({"age": bins.array}) == keys(bins.astype(object))
    assert keys(ages) == keys(pl.Series("age", ages.tolist()))
    assert keys(ages.tolist())[0] == ({"group": 5}, 1)
    assert classes(evaluate(bins[:3], bins[:3])) == ["(0, 10]", "(10, 20]"]
    with refused("invalid_request", "group_values"):
        evaluate([0] * 4, [0] * 4, group_by=ages)


@pytest.mark.parametrize("kind", [Enum("Pet", {"DOG": "dog", "CAT": "cat"}), IntEnum("Pet", {"DOG": 5, "CAT": 2})])
def test_enums_name_classes(kind):
    truth = [kind.CAT, kind.DOG]
    report = evaluate(truth, truth, y_score=[0.9, 0.1], labels=kind, pos_label=kind.CAT)
    assert classes(report) == [kind.DOG.value, kind.CAT.value]
    assert report[kind.CAT].roc_auc == 1
    assert classes(evaluate(truth, truth, label_map={kind.CAT: kind.DOG})) == [kind.DOG.value]


def test_one_value_stands_for_a_list_of_one():
    one = {"gates": "macro.f1 >= 0.5", "include": "counts", "na_values": -100}
    columns = {"y_true": [0, 1, -100], "y_pred": [0, 1, 1], "missing_truth": "drop"}
    assert evaluate(**columns, **one).to_dict() == score(**columns, **{name: [own] for name, own in one.items()})
