"""Each limit lets a request of its own size through, and names its setting for a larger one."""

import gzip
import json
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pytest

from classmetrics.formats.kinds import CSV, JSON, JSON_LINES, PARQUET
from tests.helpers import answer, parquet, refused

THREE = "y_true,y_pred,g,timestamp\na,a,1,2025-01-01\nb,b,2,2025-01-02\nccc,a,3,2025-01-03\n"
COLUMNS = {"y_true": ["a", "b", "c"], "y_pred": ["a", "b", "a"]}
POOLS = []  # Arrow crashes if a pool goes before its buffers do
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
    with refused("limit_exceeded", "once unpacked"):
        answer(body, gzipped=True, max_body_bytes=10_000)


def test_parquet_is_refused_from_its_footer():
    one_long_list = pa.FixedSizeListArray.from_arrays(np.zeros(10**6, np.int8), 10**6)
    body = parquet({"y_true": one_long_list, "y_pred": one_long_list})
    unreadable_pages = body[:4] + b"\xff" * 20 + body[24:]
    with refused("limit_exceeded", "MAX_RICH_VALUES"):
        answer(unreadable_pages, PARQUET, multilabel=True, max_rich_values=10**6)


@contextmanager
def memory_under(size):
    """The peaks of Python's and Arrow's allocations together."""
    usual = pa.default_memory_pool()
    POOLS.append(pa.proxy_memory_pool(usual))
    pa.set_memory_pool(POOLS[-1])
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] + POOLS[-1].max_memory() < size
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


def repeated(value, rows=20_000):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])


@pytest.mark.parametrize("in_lists", [False, True])
def test_a_long_parquet_time_is_not_copied_for_each_row(in_lists):
    times = repeated("x" * 8000)
    times = pa.ListArray.from_arrays(np.arange(len(times) + 1), times) if in_lists else times
    body = parquet({"y_true": repeated("a"), "y_pred": repeated("a"), "timestamp": times})
    with memory_under(30e6), refused("invalid_request", "timestamp", "row 1"):
        answer(body, PARQUET, "window=1d")


def test_wide_parquet_binary_is_refused_unread():
    body = parquet({"y_true": pa.array([b"x" * 33], pa.binary(33)), "y_pred": [1]})
    with refused("invalid_request", "y_true", "33 bytes"):
        answer(body, PARQUET)


def test_delta_encoded_text_is_counted_as_it_unpacks():
    columns = {"y_true": ["x" * 1000] * 50_000, "y_pred": repeated("a", 50_000)}
    body = parquet(columns, use_dictionary=["y_pred"], column_encoding={"y_true": "DELTA_BYTE_ARRAY"})
    with memory_under(30e6), refused("limit_exceeded", "unpacked"):
        answer(body, PARQUET, max_body_bytes=500_000)


def test_an_id_column_is_refused_before_the_rest_is_read():
    rows = "".join(f"id{row},a\n" for row in range(900_000))
    with refused("limit_exceeded", "MAX_CLASSES", "id"):
        answer(f"y_true,y_pred\n{rows}one,too,many\n", max_classes=1000)


@pytest.mark.parametrize(
    ("body", "media_type", "query"),
    [
        ('{"y_true":1,"p1":0,"p2":1}\n' + "{}\n" * 50_000 + '{"p1":"x"}', JSON_LINES, "y_score_prefix=p"),
        ("y_true,y_score\n" + "1,\n" * 9 + "1,x\n", CSV, "&".join(f"score_labels={n}" for n in range(200))),
    ],
    ids=["absent keys", "absent lists"],
)
def test_cells_that_are_left_out_count_before_they_are_filled_in(body, media_type, query):
    # The last row is bad, so reaching it would give another error.
    with refused("limit_exceeded", "MAX_RICH_VALUES"):
        answer(body, media_type, query, max_rich_values=1000)


def test_a_group_column_s_name_is_as_limited_as_a_label():
    with refused("limit_exceeded", "CLASSMETRICS_MAX_LABEL_LENGTH"):
        answer(f"y_true,y_pred,{'g' * 11}\na,a,x\n", query=f"group_by={'g' * 11}", max_label_length=10)
