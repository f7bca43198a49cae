"""A page that fails its own checksum is never scored."""

import gzip

import pytest

from classmetrics import evaluate_files
from tests.helpers import answer, damaged_parquet, parquet, refused

PARQUET = "application/vnd.apache.parquet"
DELTA = {"use_dictionary": False, "column_encoding": {"y_pred": "DELTA_LENGTH_BYTE_ARRAY"}}


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False}, {"data_page_version": "2.0", "use_dictionary": False}, DELTA]
)
def test_whatever_the_kind_of_page(options):
    with refused("unreadable_body", "checksum"):
        answer(damaged_parquet(**options), PARQUET)


@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gz", "site=x/a.parquet"])
def test_in_a_folder_and_on_either_side_of_a_join(tmp_path, name):
    path, other = tmp_path / "log" / name, tmp_path / "other.csv"
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.compress(damaged_parquet()) if name.endswith(".gz") else damaged_parquet())
    other.write_text("id,y_pred\n1,cat\n2,dog\n3,fox\n")
    for predictions, truth in ((tmp_path / "log", None), (path, other), (other, path)):
        with refused("unreadable_body", "checksum"):
            evaluate_files(predictions, truth=truth, y_true_column="y_pred" if truth else None)


def test_sound_checksums_pass():
    body = parquet({"y_true": [1, 2], "y_pred": [1, 1]}, write_page_checksum=True)
    assert answer(body, PARQUET)["overall"]["accuracy"] == 0.5
