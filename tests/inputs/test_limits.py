"""Each limit lets a request of its own size through, and names its setting for a larger one."""

import gzip
import json

import numpy as np
import pyarrow as pa
import pytest

from classmetrics.inputs.source import CSV, JSON, JSON_LINES, PARQUET
from tests.helpers import answer, parquet, refused

THREE = "y_true,y_pred,g,timestamp\na,a,1,2025-01-01\nb,b,2,2025-01-02\nccc,a,3,2025-01-03\n"
COLUMNS = {"y_true": ["a", "b", "c"], "y_pred": ["a", "b", "a"]}
SETS = {"y_true": [["a", "b"]], "y_pred": [["a"]]}


@pytest.mark.parametrize(
    ("setting", "size", "body", "media_type", "query"),
    [
        ("max_body_bytes", len(THREE), THREE, CSV, ""),
        ("max_values", 6, THREE, CSV, ""),
        ("max_values", 6, parquet(COLUMNS), PARQUET, ""),
        ("max_rich_values", 6, json.dumps(COLUMNS), JSON, ""),
        ("max_rich_values", 3, "y_true,p_a,p_b\na,1,0\n", CSV, "y_score_prefix=p_"),
        ("max_rich_values", 5, json.dumps(SETS), JSON, "label_format=sets"),
        ("max_cells", 3, THREE, CSV, ""),
        ("max_classes", 3, THREE, CSV, ""),
        ("max_groups", 3, THREE, CSV, "group_by=g"),
        ("max_groups", 3, THREE, CSV, "window=1d"),
        ("max_report_rows", 7, THREE, CSV, "group_by=g"),
        ("max_report_rows", 9, THREE, CSV, "y_baseline_column=y_true"),
        ("max_matrix_classes", 3, THREE, CSV, "include=confusion_matrix"),
        ("max_label_length", 3, THREE, CSV, ""),
    ],
)
def test_limit(setting, size, body, media_type, query):
    multilabel = "label_format" in query
    assert answer(body, media_type, query, multilabel=multilabel, **{setting: size})["rows"]
    with refused("limit_exceeded", f"CLASSMETRICS_{setting.upper()}"):
        answer(body, media_type, query, multilabel=multilabel, **{setting: size - 1})


def test_gzip_is_inflated_no_further_than_the_limit():
    # The damage lies past the limit, so reaching it would give another error.
    body = gzip.compress(b"a" * 10**6)[:-8]
    with refused("limit_exceeded", "gunzip"):
        answer(body, gzipped=True, max_body_bytes=10_000)


def test_parquet_is_refused_from_its_footer():
    one_long_list = pa.FixedSizeListArray.from_arrays(np.zeros(10**6, np.int8), 10**6)
    body = parquet({"y_true": one_long_list, "y_pred": one_long_list})
    unreadable_pages = body[:4] + b"\xff" * 20 + body[24:]
    with refused("limit_exceeded", "MAX_RICH_VALUES"):
        answer(unreadable_pages, PARQUET, multilabel=True, max_rich_values=10**6)


def test_an_id_column_is_refused_before_the_rest_is_read():
    rows = "".join(f"id{row},a\n" for row in range(900_000))
    with refused("limit_exceeded", "MAX_CLASSES", "id"):
        answer(f"y_true,y_pred\n{rows}one,too,many\n", max_classes=1000)


@pytest.mark.parametrize(
    ("body", "media_type", "query"),
    [
        ("y_true,p1,p2\n" + "1\n" * 50_000 + "1,2,3,4\n", CSV, "y_score_prefix=p"),
        ('{"y_true":1,"p1":0,"p2":1}\n' + "{}\n" * 50_000 + '{"p1":"x"}', JSON_LINES, "y_score_prefix=p"),
        ("y_true,y_score\n" + "1,\n" * 9 + "1,x\n", CSV, "&".join(f"score_labels={n}" for n in range(200))),
    ],
    ids=["short rows", "absent keys", "absent lists"],
)
def test_cells_that_are_left_out_count_before_they_are_filled_in(body, media_type, query):
    # The last row is bad, so reaching it would give another error.
    with refused("limit_exceeded", "MAX_RICH_VALUES"):
        answer(body, media_type, query, max_rich_values=1000)
