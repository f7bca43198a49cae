"""No column is compared with itself."""

import io

import pandas as pd
import pytest

from classmetrics import evaluate, evaluate_files
from classmetrics.formats.kinds import CSV, JSON
from tests.helpers import answer, refused

TABLE = "id,y_true,y_pred,old,p,0,1\n1,0,0,1,0.2,0.8,0.2\n2,1,1,1,0.9,0.1,0.9\n3,1,0,0,0.4,0.6,0.4\n"
FRAME = pd.read_csv(io.StringIO(TABLE))
OF_TWO_MODELS = [
    ({"y_baseline_column": "y_pred"}, "y_pred and y_baseline"),
    ({"y_pred_column": "old", "y_baseline_column": " OLD"}, "y_pred and y_baseline"),
    ({"y_score_column": "p", "y_baseline_score_column": "p"}, "y_score and y_baseline_score"),
    ({"y_score_column": "old", "y_baseline_column": "old"}, "y_baseline and y_score"),
    ({"y_score_column": "p", "y_baseline_score_column": "y_pred"}, "y_pred and y_baseline_score"),
]
WITH_THE_TRUTH = [
    ({"y_pred_column": "y_true"}, "y_true and y_pred"),
    ({"y_baseline_column": "y_true"}, "y_true and y_baseline"),
    ({"y_score_column": "y_true"}, "y_true and y_score"),
    ({"y_confidence_column": "y_true"}, "y_true and y_confidence"),
    ({"y_score_column": "p", "y_baseline_score_column": "y_true"}, "y_true and y_baseline_score"),
]


@pytest.mark.parametrize(("options", "roles"), OF_TWO_MODELS + WITH_THE_TRUTH)
def test_in_one_table(options, roles):
    query = "&".join(f"{name}={value}" for name, value in options.items())
    for body, media_type in ((TABLE, CSV), (FRAME.to_json(orient="records"), JSON)):
        with refused("invalid_request", f"would be both {roles},"):
            answer(body, media_type, query)
    with refused("invalid_request", f"would be both {roles},"):
        evaluate(FRAME, **options)


@pytest.mark.parametrize(("options", "roles"), OF_TWO_MODELS)
def test_a_baseline_is_not_in_the_truths_file(tmp_path, options, roles):
    for name in ("new.csv", "old.csv"):
        (tmp_path / name).write_text(TABLE)
    with refused("invalid_request", f"would be both {roles},", "give that file as baseline"):
        evaluate_files(tmp_path / "new.csv", truth=tmp_path / "old.csv", **options)


def test_among_the_columns_of_the_classes():
    with refused("invalid_request", "would be both y_true and y_score"):
        evaluate(FRAME, y_true_column="1", score_labels=[0, 1])


def test_a_column_may_serve_one_model_twice_and_be_a_group():
    report = evaluate(FRAME, y_score_column="y_pred", y_baseline_column="old", group_by=["y_true", "old"])
    assert (report.macro.roc_auc, len(report.groups)) == (0.75, 3)


def test_two_tables_may_use_one_name(tmp_path):
    (tmp_path / "t.csv").write_text("id,label\n1,a\n2,b\n")
    (tmp_path / "p.csv").write_text("id,label,new\n1,a,a\n2,a,b\n")
    options = {"y_true_column": "label", "y_pred_column": "new", "y_baseline_column": "label"}
    assert evaluate_files(tmp_path / "p.csv", truth=tmp_path / "t.csv", **options).delta.overall.accuracy == 0.5
