"""`scorer`, against scikit-learn's own."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, fbeta_score, get_scorer, log_loss, make_scorer, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from classmetrics import scorer
from tests.helpers import refused

X, THREE = make_classification(150, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
PETS, TWO = np.array(["cat", "dog", "fox"])[THREE], (THREE == 1).astype(int)
SET_X, SETS = make_multilabel_classification(150, 8, n_classes=4, allow_unlabeled=False, random_state=0)

OF_LABELS = {
    "macro.f1": "f1_macro",
    "weighted.recall": "recall_weighted",
    "overall.accuracy": "accuracy",
    "overall.mcc": "matthews_corrcoef",
}
OF_TWO = OF_LABELS | {"macro.roc_auc": "roc_auc"}
OF_THREE = OF_LABELS | {"macro.roc_auc": "roc_auc_ovr", "neg_overall.log_loss": "neg_log_loss"}
LOSSES = {"neg_overall.log_loss": "neg_log_loss", "neg_overall.brier": "neg_brier_score"}
OF_SETS = {
    "micro.f1": "f1_micro",
    "samples.recall": "recall_samples",
    "overall.subset_accuracy": "accuracy",
    "macro.roc_auc": "roc_auc",
    "macro.average_precision": "average_precision",
}
FOREST = RandomForestClassifier(10, random_state=0)
CASES = {
    "binary": (LogisticRegression(), X, TWO, OF_TWO | LOSSES | {"per_class[1].average_precision": "average_precision"}),
    "booleans": (GaussianNB(), X, TWO == 1, OF_TWO | {"per_class[true].f1": "f1"}),
    "floats": (GaussianNB(), X, TWO * 1.0, OF_TWO | {"per_class[1].f1": "f1"}),
    "binary words": (GaussianNB(), X, np.array(["spam", "ham"])[TWO], OF_TWO),
    "binary SVC": (SVC(), X, 2 * TWO - 1, OF_TWO),
    "from 1": (LogisticRegression(), X.astype(np.float32), THREE + 1, OF_THREE),
    "pipeline": (make_pipeline(StandardScaler(), LogisticRegression()), X, pd.Series(PETS), OF_THREE),
    "categories": (FOREST, X, pd.Series(PETS, dtype="category"), OF_THREE),
    "SVC": (SVC(), X, PETS, OF_LABELS),
    "sets of a forest": (FOREST, SET_X, SETS, OF_SETS),
    "sets of SVCs": (OneVsRestClassifier(SVC()), SET_X, SETS, OF_SETS),
    "sets in a frame": (OneVsRestClassifier(GaussianNB()), SET_X, pd.DataFrame(SETS, columns=[*"dcba"]), OF_SETS),
}


@pytest.mark.parametrize(("model", "features", "truth", "names"), CASES.values(), ids=CASES)
def test_it_gives_scikit_learns_numbers(model, features, truth, names):
    ours, theirs = (
        cross_validate(model, features, truth, scoring=scoring, cv=3, error_score="raise")
        for scoring in (scorer(*names), names)
    )
    assert ours.keys() == theirs.keys()
    for name in names:
        assert ours[f"test_{name}"] == pytest.approx(theirs[f"test_{name}"], rel=1e-5), name


def test_one_path_gives_a_float_and_a_list_a_dict():
    model = GaussianNB().fit(X, PETS)
    assert scorer()(model, X, PETS) == pytest.approx(get_scorer("f1_macro")(model, X, PETS))
    loss = pytest.approx(-log_loss(PETS, model.predict_proba(X)))
    assert scorer("overall.log_loss")(model, X, PETS) == loss
    assert scorer(["overall.log_loss"])(model, X, PETS) == {"neg_overall.log_loss": loss}
    assert scorer("per_class[cat].fn")(model, X, PETS) == -np.sum(model.predict(X[PETS == "cat"]) != "cat")


def test_a_search_with_weights_chooses_the_same():
    weights = np.random.default_rng(0).random(len(X))
    recall = make_scorer(recall_score, labels=["cat"], average="macro", pos_label=None)
    ours = scorer("per_class[cat].recall")
    alone, in_dict, theirs = (
        GridSearchCV(SVC(), {"C": [0.1, 1, 10]}, scoring=scoring, refit=False, cv=3)
        .fit(X, PETS, sample_weight=weights)
        .cv_results_["mean_test_score"]
        for scoring in (ours, {"score": ours}, recall)
    )
    assert alone == pytest.approx(theirs)
    assert in_dict == pytest.approx(theirs)


def test_it_pickles_with_its_options():
    ours = pickle.loads(pickle.dumps(scorer("macro.fbeta", beta=2)))
    theirs = cross_val_score(GaussianNB(), X, THREE, scoring=make_scorer(fbeta_score, beta=2, average="macro"))
    assert cross_val_score(GaussianNB(), X, THREE, scoring=ours) == pytest.approx(theirs)
    assert repr(ours) == "scorer('macro.fbeta', beta=2.0)"


def test_scores_are_asked_for_only_if_needed():
    class Costly(GaussianNB):
        def predict_proba(self, X):
            raise RuntimeError("asked")

    model = Costly().fit(X, PETS)
    assert scorer("overall.accuracy")(model, X, PETS) == pytest.approx(model.score(X, PETS))
    with pytest.raises(RuntimeError, match="asked"):
        scorer("macro.roc_auc")(model, X, PETS)


def test_a_decision_function_only_ranks():
    model = SVC().fit(X, PETS)
    expected = roc_auc_score(PETS == "dog", model.decision_function(X)[:, 1])
    assert scorer("per_class[dog].roc_auc")(model, X, PETS) == pytest.approx(expected)
    with refused("invalid_request", "SVC has no predict_proba"):
        scorer("overall.log_loss")(model, X, PETS)
    with refused("invalid_request", "each pair of classes"):
        scorer("macro.roc_auc")(make_pipeline(SVC(decision_function_shape="ovo")).fit(X, PETS), X, PETS)


def test_options_for_scores():
    model = LogisticRegression().fit(X, TWO)
    expected = f1_score(TWO == 0, model.predict_proba(X)[:, 0] >= 0.8)
    assert scorer("per_class[0].f1", threshold=0.8, pos_label=0)(model, X, TWO) == pytest.approx(expected)
    model = SVC().fit(X, THREE)
    expected = get_scorer("top_k_accuracy")(model, X, THREE)
    assert scorer("overall.top_k_accuracy", top_k=2)(model, X, THREE) == pytest.approx(expected)


def test_a_frames_columns_name_its_labels():
    truth = pd.DataFrame(SETS, columns=[*"dcba"])
    model = OneVsRestClassifier(GaussianNB()).fit(SET_X, truth)
    expected = f1_score(truth["c"], model.predict(SET_X)[:, 1])
    assert scorer("per_class[c].f1")(model, SET_X, truth) == pytest.approx(expected)
    with refused("invalid_request", "needs one label a row"):
        scorer("overall.accuracy")(model, SET_X, truth)


@pytest.mark.parametrize("is_predicted", [True, False])
def test_a_fold_that_lacks_the_class(is_predicted):
    model = GaussianNB().fit(X, PETS)
    rows = (PETS != "fox") & (is_predicted | (model.predict(X) != "fox"))
    fold = model, X[rows], PETS[rows]
    for path in ("per_class[fox].recall", "per_class[fox].roc_auc"):
        with pytest.warns(UserWarning, match=r"per_class\[fox\].* is undefined, and so NaN"):
            assert math.isnan(scorer(path)(*fold))
    assert scorer("per_class[fox].recall", zero_division=1)(*fold) == 1
    assert scorer()(*fold) == pytest.approx(get_scorer("f1_macro")(*fold))
    with refused("invalid_request", "names no class", '"fox"'):
        scorer("per_class[fax].recall")(*fold)


def test_a_class_that_training_lacked_has_no_chance():
    model = GaussianNB().fit(X[PETS != "fox"], PETS[PETS != "fox"])
    expected = -log_loss(PETS, np.pad(model.predict_proba(X), ((0, 0), (0, 1))))
    values = scorer("per_class[fox].recall", "overall.log_loss")(model, X, PETS)
    assert values == {"per_class[fox].recall": 0, "neg_overall.log_loss": pytest.approx(expected)}


def test_spans():
    class Tagger:
        def predict(self, X):
            return [["B-PER", "O", "B-LOC"]]

    values = scorer("micro.f1", "span_errors.wrong_boundary", spans=True)(Tagger(), None, [["B-PER", "I-PER", "B-LOC"]])
    assert values == {"micro.f1": 0.5, "neg_span_errors.wrong_boundary": -1}


@pytest.mark.parametrize(
    ("metrics", "options", "phrase"),
    [
        (["macro.f2"], {}, "Did you mean macro.f1?"),
        (["accuracy"], {}, "Did you mean overall.accuracy?"),
        (["delta.macro.f1"], {}, "no metric that a scorer can give"),
        (["per_class.recall"], {}, "needs a class"),
        (["per_class[yak].recall"], {"labels": ["cat"]}, "names no class"),
        (["neg_macro.f1"], {}, "is no loss"),
        (["macro.fbeta"], {}, "needs the option beta"),
        (["overall.mcc"], {"multilabel": True}, "needs one label a row"),
        (["overall.mcc", "samples.f1"], {}, "needs multilabel"),
        (["macro.roc_auc"], {"spans": True}, "cannot be given for spans"),
        ([], {"scheme": "iob2"}, "scheme cannot apply"),
        ([], {"pos_label": 1}, "no metric needs scores"),
        ([], {"gates": "macro.f1 >= 0.5"}, "gates cannot apply"),
        ([], {"sample_weight": [1]}, "sample_weight cannot apply"),
        ([], {"zero_divison": 1}, "zero_division"),
        ([[]], {}, "at least one"),
        ([f1_score], {}, "is a path"),
    ],
)
def test_a_mistake_is_refused_at_once(metrics, options, phrase):
    with refused("invalid_request", phrase):
        scorer(*metrics, **options)
