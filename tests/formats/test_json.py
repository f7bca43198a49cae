import cProfile
import json
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmetrics import ClassmetricsError
from classmetrics.formats.json import decoding
from classmetrics.formats.kinds import JSON, JSON_LINES
from classmetrics.schemas.roles import COLUMN_NAMES
from classmetrics.values.codes import as_list
from tests.helpers import answer, column, finding, refused, score

TEXT = st.text('ab,"\\[]{} NaN', max_size=6)
SCALARS = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([1.0, 0.5]) | TEXT
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2))


@contextmanager
def large_input_path(piece):
    with patch.object(decoding, "PIECE", piece), patch.object(decoding, "_CODED_FROM", 1):
        yield


@given(st.lists(SCALARS) | st.lists(VALUES, max_size=8), st.integers(1, 40), st.sampled_from([None, 1]), st.booleans())
def test_an_array_read_in_pieces_is_the_array(items, piece, indent, repeats):
    with large_input_path(piece):
        pieces = decoding.pieces(memoryview(json.dumps(items, indent=indent).encode()), repeats)
        assert repr([item for piece in pieces for item in as_list(piece)]) == repr(items)


@given(
    st.sampled_from([st.sampled_from(["O", "B-x", "]", "[", "a,b"]), st.integers(-100, 2), VALUES]).flatmap(
        lambda items: st.lists(st.lists(items, max_size=4) | items, max_size=8)
    ),
    st.sampled_from([None, 1]),
)
def test_lists_of_lists_are_read_as_they_are(rows, indent):
    with large_input_path(1000):
        pieces = decoding.pieces(memoryview(json.dumps(rows, indent=indent).encode()), repeats=True)
        assert repr([row for piece in pieces for row in as_list(piece)]) == repr(rows)


def test_flat_lists_are_not_decoded_item_by_item():
    rows = [["O", "B-x"], [], ["O"]] * 1000
    (piece,) = decoding.pieces(memoryview(json.dumps(rows).encode()), repeats=True)
    assert (piece.to_pylist(), len(piece.values.dictionary) < 10) == (rows, True)


@given(
    st.sampled_from([SCALARS, TEXT, st.integers(0, 3), st.none() | st.booleans(), VALUES]).flatmap(
        lambda cells: st.lists(st.tuples(cells, cells), max_size=12)
    ),
    st.integers(1, 40),
)
def test_small_and_large_inputs_get_the_same_answers_and_errors(rows, piece):
    def outcome():
        try:
            return repr(score([row[0] for row in rows], [row[1] for row in rows], missing_truth="drop"))
        except ClassmetricsError as error:
            return error.code

    small = outcome()
    with large_input_path(piece):
        assert outcome() == small


@given(
    st.dictionaries(st.sampled_from([*COLUMN_NAMES, "labels", "window", "threshold", "gates"]), VALUES), st.booleans()
)
def test_any_object_gets_a_report_or_a_refusal(members, multilabel):
    request = {"y_true": [[1]] if multilabel else [1], "y_pred": [[2]] if multilabel else [2]} | members
    try:
        outcome = answer(json.dumps(request), JSON, multilabel=multilabel)["rows"]
    except ClassmetricsError as error:
        outcome = error.detail
    assert outcome


LONG = json.dumps([0, 10, -200, 3000, 40000, 5000000000] * 700)
OBJECTS = [
    '{"y_true": %s, "y_pred":%s}',
    '{"beta": 2, "y_pred": %s, "labels": [10, 0], "y\\u005ftrue": %s, "include": ["counts"]}',
    '{"group_values": {"y_true": %s}, "y_true": %s, "y_pred": %s}',
    '{"gates": ["rows: %s"], "y_true": %s, "y_pred": %s}',
    '{"y_true": %s, "y_pred": %s, "y_true": %s}',
    '{"y_true": %s, "y_pred": %s, "y_pred": null}',
    '{"y_true": %s, "y_pred": %s oops}',
    '{"y_true": %s, "y_pred": %s',
]
ENDS = ["NaN]", "true]", "[0]]", '"]"]', "0,]", ",0]", "00]", "0 0]", "\0000]", "nul]"]


@pytest.mark.parametrize(("body", "last"), [(own, "0]") for own in OBJECTS] + [(OBJECTS[0], own) for own in ENDS])
def test_long_arrays_of_numbers_are_read_as_the_decoder_would(body, last):
    def outcome():
        try:
            return answer(body.replace("%s", LONG.rpartition(" ")[0] + last), JSON, "missing_truth=drop")
        except ClassmetricsError as error:
            return error.code

    with patch.object(decoding, "without_flat_arrays", lambda data: (data, {})):
        plainly = outcome()
    with patch.object(decoding, "PIECE", len(LONG) - 15):  # so that the last comma is a cut
        assert outcome() == plainly


@given(st.lists(st.sampled_from(["NaN", 'a "NaN" \\', float("nan"), 1])))
def test_nan_is_missing_only_outside_text(items):
    assert decoding.decode(json.dumps(items).encode()) == [item if item == item else None for item in items]


@pytest.mark.parametrize(
    ("body", "query", "code", "phrase"),
    [
        ('{"y_true": [1, 2', "", "unreadable_body", "truncated"),
        ("", "", "unreadable_body", "JSON"),
        ("y_true,y_pred\n1,1", "", "unreadable_body", "text/csv"),
        ('{"y_true":1,"y_pred":1}\n{"y_true":1,"y_pred":1}', "", "unreadable_body", "x-ndjson"),
        (b'{"y_true": ["\xff"], "y_pred": ["a"]}', "", "unreadable_body", "UTF-8"),
        ('{"y_true": ["\\ud800"], "y_pred": ["a"]}', "", "unreadable_body", "JSON"),
        ('{"y_true":' + "[" * 200_000, "", "unreadable_body", "nested"),
        ('{"y_true":[1],"y_pred":[1],"y_pred":[0]}', "", "ambiguous_column", "y_pred"),
        ('[{"y_true":1,"y_pred":1,"y_pred":0}]', "", "ambiguous_column", "y_pred"),
        ("7", "", "invalid_request", "object"),
        ("[7]", "", "invalid_request", "Row 1"),
        ("[]", "", "no_rows", "row"),
        ("{}", "", "invalid_request", "y_true"),
        ('{"y_true": [1]}', "", "invalid_request", "y_pred"),
        ('{"y_true": 1, "y_pred": 1}', "", "invalid_request", "list"),
        ('{"ytrue": [1], "y_pred": [1]}', "", "invalid_request", "Did you mean y_true?"),
        ('{"y_true": [1, 2, 3], "y_pred": [1]}', "", "length_mismatch", "y_true has 3 rows, but y_pred has 1"),
        ('{"y_true": [1], "y_pred": [1], "count": [1.5]}', "", "invalid_request", "whole"),
        ('{"y_true": [1], "y_pred": [1], "count": [true]}', "", "invalid_request", "number"),
        ('{"y_true": [1], "y_pred": [1], "count": [0]}', "", "no_rows", "count"),
        ('{"y_true": [1], "y_pred": [1], "sample_weight": [-1]}', "", "invalid_request", "0 or more"),
        ('{"y_true": [1], "y_pred": [1], "sample_weight": [NaN]}', "", "missing_values", "row 1"),
        (
            '{"y_true": [1], "y_pred": [1], "sample_weight": [2], "sample_weight_squared": [1]}',
            "",
            "invalid_request",
            "mean",
        ),
        ('{"y_true": [1], "y_pred": [1], "beta": 2}', "beta=2", "invalid_request", "both"),
        ('{"y_true": [1], "y_pred": [1], "beta": true}', "", "invalid_request", "beta"),
        ('{"y_true": [1], "y_pred": [1], "zero_division": 2}', "", "invalid_request", "nan"),
        ('{"y_true": [1], "y_pred": [1]}', "beta=1&beta=2", "invalid_request", "2 times"),
        ('{"y_true": [1], "y_pred": [1]}', "beta=nan", "invalid_request", "beta"),
        ('{"y_true": [1], "y_pred": [1]}', "lables=1", "invalid_request", "Did you mean labels?"),
        ('{"confusion_matrix": [[1]]}', "", "invalid_request", "labels"),
        ('{"confusion_matrix": [[1]], "y_true": [1]}', "labels=a", "invalid_request", "y_true"),
        ('{"confusion_matrix": [[1, 2], [3]]}', "labels=a&labels=b", "length_mismatch", "Row 2"),
        ('{"confusion_matrix": [[1, 2], [3, -4]]}', "labels=a&labels=b", "invalid_request", "Row 2, column 2"),
    ],
)
def test_refusals(body, query, code, phrase):
    with refused(code, phrase):
        answer(body, JSON, query)


@pytest.mark.parametrize(
    "query",
    [
        "y_true_column=label",
        "group_by=region",
        "pos_label=1",
        "threshold=0.5",
        "top_k=2",
        "target_recall=0.5",
        "include=curves",
        "timezone=UTC",
        "window=1d",
        "min_group_rows=5",
        "label_format=sets",
        "include=counts&format=text",
    ],
)
def test_an_option_that_cannot_apply_is_refused(query):
    with refused("invalid_request", query.partition("=")[0]):
        score([1], [1], query=query)


def test_the_options_of_a_report_can_be_sent_again():
    report = score(["a", "b"], ["a", "a"], zero_division=1, query="beta=2&labels=b&labels=a")
    assert score(["a", "b"], ["a", "a"], **report["options"]) == report


def test_a_key_may_also_name_a_group_or_stand_in_text():
    request = {"y_true": ['"y_true":'], "y_pred": ["y_true"], "group_values": {"y_true": [1]}}
    assert answer(json.dumps(request, indent=4), JSON)["rows"] == 1
    assert answer('{"y_true":1,"y_pred":1,"unused":1,"unused":2}', JSON_LINES)["rows"] == 1


@pytest.mark.parametrize("piece", [4, 1000])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "twice",
    [
        '{"y_true":1,"y_pred":1,"y_pred":0}',
        '{"y_true":1,"y_pred":1,"y\\u005fpred" :0,"x":NaN}',
        '{"y_true":1,"y_pred":1,"y_pred":0,"x":"\\u003a"}',
    ],
)
def test_a_used_key_may_stand_twice_in_no_record(twice, position, piece):
    records = ['{"y_true":1,"y_pred":1,"x":"{:","x":{"y_pred":1,"y_pred":2}}'] * 2
    with patch.object(decoding, "PIECE", piece):
        assert answer("\n".join(records), JSON_LINES)["rows"] == 2
        records.insert(position, twice)
        for body, media_type in (("\n".join(records), JSON_LINES), (f"[{','.join(records)}]", JSON)):
            with refused("ambiguous_column", "y_pred"):
                answer(body, media_type)


def test_joined_json_lines_files_may_each_have_a_bom():
    assert answer('\ufeff{"y_true":1,"y_pred":1}\n' * 3, JSON_LINES)["rows"] == 3


def test_unused_keys_are_not_looked_at_again_for_each_piece():
    lines = "".join(f'{{"y_true":1,"y_pred":1,"k{row}":1}}\n' for row in range(300))
    with patch.object(decoding, "PIECE", 4), cProfile.Profile() as profile:
        assert answer(lines, JSON_LINES)["rows"] == 300
    assert sum(entry.callcount for entry in profile.getstats() if "casefold" in str(entry.code)) < 100 * 300


def test_records_may_lack_keys_and_hold_anything_else():
    lines = '\ufeff{"Y_Pred": "a", "x": [NaN, {}]}\r\n\r\n{"y_true": "a", "Y_Pred": "a", "x": -Infinity}\r\n'
    with patch.object(decoding, "PIECE", 4):
        report = answer(lines, JSON_LINES, "missing_truth=drop")
    assert (column(report, "support"), report["rows_dropped"]) == ([1], 1)


@pytest.mark.parametrize(
    ("lines", "code", "phrase"),
    [
        ('{"y_true":1,"y_pred":1}\n{"y_true":"1","y_pred":1}', "mixed_label_types", '"1"'),
        ('{"y_true":1,"y_pred":1}\n\n{"y_true":1,\n', "unreadable_body", "Line 3"),
        ('{"y_true":1,"y_pred":1,"y_pred":0}', "ambiguous_column", "y_pred"),
        ('{"y_true":1,"y_pred":1}\n{"Y_TRUE":1,"y_pred":1}', "ambiguous_column", "y_true"),
        ('{"kind":1,"y_pred":1}', "column_not_found", '"kind"'),
        ('{"y_true":1,"y_pred":1}\n{"y_true":1,"y_pred":1,"sample_weight":2}', "invalid_request", "sample_weight"),
        ('{"y_true":1,"y_pred":1}\n{"y_true":1,"y_pred":1,"n":2}', "ambiguous_column", "count_column"),
    ],
)
def test_what_turns_up_late_in_json_lines_is_not_missed(lines, code, phrase):
    with patch.object(decoding, "PIECE", 4), refused(code, phrase):
        answer(lines, JSON_LINES)


@pytest.mark.parametrize("piece", [4, 1 << 20])
def test_a_live_logs_unfinished_last_line_is_skipped_and_counted(piece):
    whole, cut = '{"y_true": 1, "y_pred": 1}\n' * 2, '{"y_true": 1, "y_p'
    with patch.object(decoding, "PIECE", piece):
        report = answer(whole + cut, JSON_LINES)
        assert (report["rows"], "unfinished" in finding(report, "lines_skipped")["message"]) == (2, True)
        with refused("unreadable_body", "Line 3"):
            answer(f"{whole}{cut}\n{whole}", JSON_LINES)


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize("nans", range(16))
def test_a_repeated_key_is_found_among_many_keys_and_beside_nan(separators, nans):
    request = {"y_true": [1] + [float("nan")] * nans, "y_pred": [1] * (nans + 1), "missing_truth": "drop", "beta": 2}
    request |= {"zero_division": 1, "label_match": "exact", "on_doubt": "warn"}
    body = json.dumps(request, separators=separators)
    assert answer(body, JSON)["rows"] == 1
    with refused("ambiguous_column", '"beta" stands twice'):
        answer(body.replace("{", '{"beta"' + separators[1] + "1" + separators[0]), JSON)
