"""`compare`: values, ranks and intervals, from arrays."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from classmetrics import Leaderboard, compare, evaluate
from classmetrics.core.metrics.registry import metrics_in
from classmetrics.core.results import SCOPES
from tests.helpers import assert_close, refused

ROWS = 1500
PATHS = {f"{scope}.{name}": metric for scope in SCOPES for name, metric in metrics_in(scope).items()}


def guesses(truth, accuracy, random):
    return np.where(random.random(len(truth)) < accuracy, truth, (truth + random.integers(1, 3, len(truth))) % 3)


def three_models():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=ROWS)
    return truth, {name: guesses(truth, share, random) for name, share in (("c", 0.6), ("a", 0.9), ("b", 0.895))}


def two_scored_models(has_sets):
    """They err on the same rows more often than by chance, so a pairing that is lost shows."""
    random = np.random.default_rng(1)
    truth = random.random((ROWS, 3)) < [0.5, 0.3, 0.2] if has_sets else random.choice(3, ROWS, p=[0.5, 0.3, 0.2])
    shared = 1.5 * (2 * truth - 1 if has_sets else np.eye(3)[truth]) + random.normal(size=(ROWS, 3))
    scores = [shared + random.normal(0, noise, (ROWS, 3)) for noise in (0.3, 0.6)]
    options = {"score_type": "logits", "labels": [0, 1, 2], "beta": 2}
    options |= {"multilabel": True, "label_format": "indicator"} if has_sets else {"top_k": 2, "ordinal": True}
    return truth, scores, options


def part_at(model, path):
    scope, name = path.split(".")
    return (model["per_class"][1] if scope == "per_class" else model[scope]), name


DESIGNS = {
    "rows": {},
    "weights": {"sample_weight": np.random.default_rng(2).exponential(size=ROWS)},
    "counts": {"count": np.random.default_rng(2).integers(1, 4, ROWS)},
    "clusters": {"cluster": np.arange(ROWS) // 3},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("has_sets", [False, True])
def test_two_models_have_the_values_and_the_paired_interval_of_a_report_with_a_baseline(has_sets, design):
    truth, (ours, theirs), options = two_scored_models(has_sets)
    options |= DESIGNS[design]
    report = evaluate(truth, y_score=ours, y_baseline_score=theirs, confidence_level=0.95, **options).to_dict()
    tried = 0
    for path in (path for path, metric in PATHS.items() if metric.is_estimate and path.split(".")[0] in report):
        part, name = part_at(report, path)
        if name not in part or PATHS[path].is_of_truth:
            continue
        metric = path.replace("per_class", "per_class[1]")
        board = compare(truth, {"ours": {"y_score": ours}, "theirs": {"y_score": theirs}}, metric=metric, **options)
        assert board["ours"].value == pytest.approx(part[name])
        assert board["ours"].interval.model_dump() == pytest.approx(part["intervals"][name], abs=2e-3), path
        paired, second = part_at(report["delta"], path)[0]["intervals"][name], board.ranking[1]
        low, high = (paired["low"], paired["high"]) if second.name == "ours" else (-paired["high"], -paired["low"])
        width = (second.delta_interval.high - second.delta_interval.low) / (high - low)
        assert 0.97 < width < (1.4 if design == "clusters" or name == "precision_ceiling" else 1.1), path
        assert second.delta_interval.low + second.delta_interval.high == pytest.approx(low + high, abs=1e-9), path
        assert (second.delta >= 0) == PATHS[path].is_loss or second.delta == 0
        tried += 1
    assert tried > 35


def test_one_score_a_row_is_paired_row_by_row():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=ROWS)
    ours = 1 / (1 + np.exp(0.5 - truth - random.normal(size=ROWS)))
    theirs = (ours + random.normal(0, 0.1, ROWS)).clip(0, 1)
    board = compare(truth, {"ours": {"y_score": ours}, "theirs": {"y_score": theirs}}, metric="per_class[1].roc_auc")
    paired = evaluate(truth, y_score=theirs, y_baseline_score=ours, confidence_level=0.95).delta.per_class[1]
    assert board["theirs"].delta_interval.low == pytest.approx(paired.intervals["roc_auc"].low, abs=1e-4)


def test_each_model_has_its_own_report():
    truth, models = three_models()
    board = compare(truth, models)
    assert [(model.name, model.rank_low, model.rank_high) for model in board.ranking][2] == ("c", 3, 3)
    assert [model.tied_with_best for model in board.ranking] == [True, True, False]
    for name, predictions in models.items():
        report, model = (
            evaluate(truth, predictions, confidence_level=0.95).to_dict(),
            board[name].model_dump(exclude_unset=True),
        )
        parts = ("per_class", "macro", "micro", "weighted", "overall")
        assert_close([model[part] for part in parts], [report[part] for part in parts])


def test_a_stray_answer_is_one_miss_and_no_further_class():
    truth = ["cat", "dog"] * 100
    models = {"poor": ["dog"] * 80 + truth[80:], "good": ["unsure", *truth[1:]]}
    board = compare(truth, models)
    assert board.ranking[0].name == "good"
    assert board["good"].value == evaluate(truth, models["good"], labels=["cat", "dog"]).macro.f1
    assert board["good"].micro.f1 == 0.995
    assert [(found.code, found.labels) for found in board.findings] == [("never_true", ["unsure"])]


def test_many_classes_are_paired_as_few_are():
    random = np.random.default_rng(0)
    truth = random.integers(400, size=2000)
    ours = np.where(random.random(2000) < 0.8, truth, random.integers(400, size=2000))
    theirs = np.where(random.random(2000) < 0.9, ours, 0)
    board = compare(truth, {"ours": ours, "theirs": theirs}, metric="overall.accuracy")
    paired = evaluate(truth, theirs, y_baseline=ours, confidence_level=0.95).delta.overall.intervals["accuracy"]
    assert board["theirs"].delta_interval.low == pytest.approx(paired.low, abs=1e-5)


def test_one_row_of_each_class_does_not_make_a_difference_certain():
    random, truth = np.random.default_rng(0), np.arange(300)
    models = {
        name: np.where(random.random(300) < share, truth, truth - 1) % 300 for name, share in (("a", 0.7), ("b", 0.68))
    }
    board = compare(truth, models, metric="macro.recall", labels=truth)
    assert board.ranking[1].delta < -0.01
    assert board.ranking[1].tied_with_best


def test_the_bar_rises_with_the_pairs_that_are_open():
    truth = np.zeros(400, int)

    def wrong_in(start, stop):
        return (np.arange(400) >= start) * (np.arange(400) < stop) * 1

    pair = {"a": wrong_in(0, 20), "b": wrong_in(20, 60)}
    assert stats.binomtest(20, 60).pvalue == pytest.approx(0.013, abs=0.001)

    def is_tied(others):
        return compare(truth, pair | others, metric="overall.accuracy", on_doubt="warn")["b"].tied_with_best

    assert not is_tied({})
    assert is_tied({f"like {n}": wrong_in(60 + 30 * n, 90 + 30 * n) for n in range(4)})
    assert not is_tied({f"poor {n}": wrong_in(0, 150 + 50 * n) for n in range(4)})


def test_runs_give_their_mean_and_widen_the_intervals():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=20_000)

    def board(shares):
        runs = [{"name": "a", "y_pred": guesses(truth, share, random)} for share in shares]
        return runs, compare(
            truth, [*runs, {"name": "b", "y_pred": guesses(truth, 0.77, random)}], metric="overall.accuracy"
        )

    (runs, unsteady), (_, steady) = board([0.75, 0.8, 0.85]), board([0.8, 0.8, 0.8])
    reports = [evaluate(truth, run["y_pred"]) for run in runs]
    model, values = unsteady["a"], [report.overall.accuracy for report in reports]
    assert (model.runs, model.value) == (3, pytest.approx(np.mean(values)))
    assert model.per_class[2].f1 == pytest.approx(np.mean([report[2].f1 for report in reports]))
    assert model.per_class[2].support == reports[0][2].support
    low, _ = stats.ttest_1samp(values, 0).confidence_interval()
    assert low - 0.01 < model.interval.low < low
    assert unsteady["b"].tied_with_best
    assert not steady["b"].tied_with_best


def test_equal_values_share_a_rank_and_an_undefined_one_could_be_anywhere():
    truth, models = three_models()
    board = compare(
        truth, {"none": 0 * truth, "a": models["a"], "same": models["a"], "c": models["c"]}, metric="overall.mcc"
    )
    places = [(model.name, model.rank, model.rank_low, model.rank_high) for model in board.ranking]
    assert places == [("a", 1, 1, 3), ("same", 1, 1, 3), ("c", 3, 3, 4), ("none", 4, 1, 4)]
    assert (board["none"].value, board["none"].delta_interval, board["a"].delta_interval) == (None, None, None)
    assert not board["none"].tied_with_best
    assert 'from "same". The other is clearly worse. "none" has no value.' in board.summary


def test_a_row_that_one_model_lacks_is_dropped_for_all():
    models = {"a": ["x", None, "y", "y"], "b": ["x", "y", None, "x"]}
    with refused("missing_values", 'The model "a"', "missing_prediction=drop"):
        compare(list("xxyy"), models)
    dropped = compare(list("xxyy"), models, metric="overall.accuracy", missing_prediction="drop")
    assert (dropped.rows, dropped.rows_dropped, dropped["a"].value, dropped["b"].value) == (2, 2, 1, 0.5)
    missed = compare(list("xxyy"), models, metric="overall.accuracy", missing_prediction="wrong")
    assert (missed.rows, missed["a"].value, missed["b"].value, missed["b"].rows_unanswered) == (4, 0.75, 0.25, 1)


def test_the_summary_says_who_wins_and_where_it_loses():
    truth = ["cat"] * 300 + ["dog"] * 300 + ["fox"] * 20
    broad, narrow = ["cat"] * 300 + ["dog"] * 310 + ["fox"] * 10, ["cat"] * 150 + ["dog"] * 450 + ["fox"] * 20
    assert compare(truth, {"narrow": narrow, "broad": broad}, metric="overall.accuracy").summary == (
        '"broad" is the best of 2 models by overall.accuracy on 620 rows (0.984). It is clearly ahead of the next, '
        '"narrow" (0.758). In these rows "broad" is behind on "fox": its F1 is 0.667, and that of "narrow" is 1.000.'
    )
    assert 'cannot tell it from "narrow"' in compare(truth, {"narrow": narrow, "broad": broad}).summary


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_every_way_to_name_the_models_gives_one_ranking(frame):
    truth, models = three_models()
    expected = compare(truth, models).to_records()
    assert compare(iter(truth.tolist()), frame(models)).to_records() == expected
    assert compare(truth, [{"name": name, "y_pred": own} for name, own in models.items()]).to_records() == expected
    assert compare(frame({"gold": truth, **models}), model_columns=list(models)).to_records() == expected
    assert compare(truth, models).to_pandas()["name"].tolist() == [record["name"] for record in expected]


def test_columns_hold_scores_if_the_metric_needs_them():
    frame = {"y_true": [0, 1] * 20, "vague": [0.4, 0.6] * 20, "sharp": [0.1, 0.9] * 20}
    board = compare(frame, model_columns=["vague", "sharp"], metric="overall.log_loss")
    assert [model.value for model in board.ranking] == pytest.approx([-np.log(0.9), -np.log(0.6)])


def test_options_for_scores_are_for_the_models_that_have_them():
    models = {"scored": {"y_score": [0.2, 0.6, 0.9]}, "plain": ["a", "a", "b"]}
    board = compare(["a", "b", "b"], models, pos_label="b", metric="overall.accuracy")
    assert (board["scored"].value, board["plain"].value) == (1, pytest.approx(2 / 3))
    with refused("invalid_request", '"plain"', "needs the column y_score"):
        compare(["a", "b", "b"], models, pos_label="b", metric="macro.roc_auc")


PAIR = {"a": [0, 1], "b": [1, 1]}


@pytest.mark.parametrize(
    ("models", "options", "phrase"),
    [
        ({"a": [0, 1]}, {}, 'only "a"'),
        ([[0, 1], [1, 1]], {}, "give each model a name"),
        ([{"y_pred": [0, 1]}], {}, "name of models[0]"),
        ({"a": {"y_prob": [0, 1]}, "b": [0, 1]}, {}, '"y_prob"'),
        (PAIR, {"metric": "accuracy"}, "metric=overall.accuracy"),
        (PAIR, {"metric": "per_class.f1"}, "Name one"),
        (PAIR, {"metric": "per_class[7].f1"}, "names no class"),
        (PAIR, {"metric": "per_class[1].fn"}, "is a count"),
        (PAIR, {"metric": "per_class[1].prevalence"}, "same for all models"),
        (PAIR, {"metric": "macro.fbeta"}, "needs beta"),
        (PAIR, {"gates": ["macro.f1 >= 0"]}, "It is for evaluate"),
        (PAIR, {"y_pred": [0, 1]}, "in each of the models"),
        (PAIR, {"missing_truth": "estimate"}, "missing_truth=drop"),
    ],
)
def test_what_cannot_be_ranked_is_refused(models, options, phrase):
    with refused("invalid_request", phrase):
        compare([0, 1], models, **options)


def test_evaluate_refuses_the_options_of_compare():
    with refused("invalid_request", "It is for compare"):
        evaluate([0, 1], [0, 1], metric="macro.f1")


def test_a_hundred_models_are_the_limit():
    models = {f"m{number}": [0, 1, number % 2] for number in range(101)}
    with refused("limit_exceeded", "over 100 models", "CLASSMETRICS_MAX_MODELS"):
        compare([0, 1, 1], models)
    del models["m0"]
    assert len(compare([0, 1, 1], models).ranking) == 100


def test_the_service_gives_what_python_does(http):
    truth, models = three_models()
    listed = [{"name": name, "y_pred": predictions.tolist()} for name, predictions in models.items()]
    reply = http.post("/v1/compare", json={"y_true": truth.tolist(), "models": listed})
    assert_close(reply.json(), compare(truth, models).to_dict())
    assert Leaderboard.model_validate_json(reply.content, strict=True).to_dict() == reply.json()


@pytest.mark.parametrize(
    "models",
    ["null", "{}", "[]", "[1, 2]", '[{"name": 1}]', '[{"name": "a"}, {"name": "b"}]', '[{"name": "a", "y_pred": 1}]'],
)
def test_a_list_of_models_that_is_none_is_refused(http, models):
    body = f'{{"y_true": [0, 1], "models": {models}}}'
    assert http.post("/v1/compare", content=body, headers={"content-type": "application/json"}).status_code == 422


def test_label_sets_are_sent_to_the_route_of_compare(http):
    request = {
        "y_true": [["a", "b"], ["b"]],
        "models": [{"name": name, "y_pred": [[name], ["a", "b"]]} for name in "ab"],
    }
    assert "post to /v1/compare/multilabel" in http.post("/v1/compare", json=request).json()["detail"]
    assert http.post("/v1/compare/multilabel", json=request).json()["ranking"][0]["name"] == "a"
