"""Rows match by what identifies them, or the join is refused."""

import numpy as np
import pandas as pd
import pytest

from classmetrics import ClassmetricsError, evaluate_files
from tests.helpers import finding, parquet, refused

ROWS = 300


@pytest.fixture
def joined(tmp_path):
    def score(truth, predictions, **options):
        for name, table in (("t.csv", truth), ("p.csv", predictions)):
            (tmp_path / name).write_bytes(table if isinstance(table, bytes) else table.to_csv(index=False).encode())
        return evaluate_files(tmp_path / "p.csv", truth=tmp_path / "t.csv", **options).to_dict()

    return score


def tables(**ids):
    """The model is always right, and its rows are in another order."""
    truth = pd.DataFrame(ids | {"label": np.random.default_rng(0).choice(list("abcd"), ROWS)})
    return truth, truth.sample(frac=1, random_state=0).rename(columns={"label": "pred"})


def fixes_of(joined, *both, **options):
    with pytest.raises(ClassmetricsError) as caught:
        joined(*both, **options)
    return [fix.options for fix in caught.value.fixes]


def test_a_row_number_beside_a_real_id_is_no_id(joined):
    both = tables(id=[f"q{n}" for n in range(ROWS)])
    for table in both:
        table.insert(0, "index", range(ROWS))
    first = fixes_of(joined, *both)[0]
    assert first == {"id_column": "id"}
    assert joined(*both, **first)["overall"]["accuracy"] == 1
    assert joined(*both, id_column="index")["overall"]["accuracy"] < 0.5  # what is asked for is not doubted


def test_half_of_a_key_is_no_id(joined):
    both = tables(patient_id=np.arange(ROWS) // 3, visit=np.arange(ROWS) % 3)
    first = fixes_of(joined, *both)[0]
    assert first == {"id_column": ["patient_id", "visit"]}
    report = joined(*both, **first)
    assert (report["rows"], report["overall"]["accuracy"]) == (ROWS, 1)
    assert not finding(report, "repeated_ids")


def test_the_parts_of_a_key_do_not_run_together(joined):
    truth, predictions = b"a,b,label\n1,11,x\n11,1,y\n", b"a,b,pred\n11,1,y\n1,11,x\n"
    assert joined(truth, predictions, id_column=["a", "b"])["overall"]["accuracy"] == 1


def test_ids_under_two_names_are_offered_and_position_is_not(joined):
    truth, predictions = tables(image=[f"{n}.png" for n in range(ROWS)])
    predictions = predictions.rename(columns={"image": "file"})
    (fix,) = fixes_of(joined, truth, predictions)
    assert fix == {"id_column": "file", "truth_id_column": "image"}
    assert joined(truth, predictions, **fix)["overall"]["accuracy"] == 1


@pytest.mark.parametrize(
    "charsets", [("cp1252", "utf-8"), ("utf-8", "cp1252"), ("cp1252", "cp1252"), ("utf-16", "utf-8")]
)
def test_each_table_has_its_own_charset(joined, charsets):
    both, options = ["id,label\n1,caf\u00e9\n".encode(charset) for charset in charsets], {}
    for _ in (charset for charset in charsets if charset != "utf-8"):
        (fix,) = fixes_of(joined, *both, **options)
        options |= fix
    assert joined(*both, **options)["overall"]["accuracy"] == 1


def test_a_charset_that_no_file_needs_is_not_looked_up(joined):
    truth, predictions = "id,label\n1,caf\u00e9\n".encode(), parquet({"id": [1], "label": ["caf\u00e9"]})
    assert joined(truth, predictions, charset="klingon", truth_charset="utf-8")["overall"]["accuracy"] == 1


def test_only_the_truth_may_lack_a_header(joined):
    report = joined(b"1,a\n2,b\n", b"id,pred\n2,b\n1,a\n", truth_header=False, truth_id_column="1", id_column="id")
    assert (report["rows"], report["overall"]["accuracy"]) == (2, 1)


def test_truth_and_predictions_may_be_on_sheets_of_their_own(tmp_path):
    for name, sheets in (("t", {"old": "ba", "new": "ab"}), ("p", {"run 1": "aa", "run 2": "ab"})):
        with pd.ExcelWriter(tmp_path / f"{name}.xlsx") as book:
            for title, labels in sheets.items():
                pd.DataFrame({"id": [1, 2], "label": list(labels)}).to_excel(book, sheet_name=title, index=False)
    files = {"paths": tmp_path / "p.xlsx", "truth": tmp_path / "t.xlsx"}
    assert evaluate_files(**files, sheet="run 2", truth_sheet="new").overall.accuracy == 1
    with refused("invalid_request", '"run 1", "run 2"'):
        evaluate_files(**files, sheet="run 3", truth_sheet="new")


def test_kaggles_ignored_rows_are_skipped_and_counted(joined):
    truth = b"id,label,Usage\n1,a,Public\n2,b,Private\n3,-1,Ignored\n"
    for predictions in (b"id,label\n1,a\n2,b\n3,a\n", b"id,label\n1,a\n2,b\n"):
        report = joined(truth, predictions)
        assert (report["rows"], report["overall"]["accuracy"]) == (2, 1)
        assert "Ignored" in finding(report, "lines_skipped")["message"]


def test_a_total_under_both_tables_is_no_row(joined):
    report = joined(b"id,label\n1,a\n2,b\nTotal,2\n", b"id,pred\n1,a\n2,a\nTotal,2\n")
    assert (report["rows"], report["overall"]["accuracy"]) == (2, 0.5)
    assert "total" in finding(report, "lines_skipped")["message"]
