import csv
import gzip
import io
import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmetrics import ClassmetricsError
from classmetrics.formats.csv import text as decoded
from classmetrics.formats.csv.table import open_csv
from classmetrics.formats.raw import Reading, Selection
from classmetrics.schemas.limits import Limits
from tests.helpers import answer, apart_from, column, refused, without

CLEAN = "y_true,y_pred\ncat,cat\ncat,dog\ndog,dog\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("y_pred\n", "y_pred\n------,------\n"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ", " ; ")),
        'Report, "March\n\nsep=;\n' + CLEAN.replace(",", ";"),
        ",,\nScores of y_true,,\n" + CLEAN,
        CLEAN.replace("y_true,y_pred", " Y_True , Y_PRED "),
        '"y_true", "y_pred"\n"cat", "cat" \n"cat",  "dog"\n"dog", "dog"\n',
        CLEAN.replace("cat\ncat", "cat\n\n  \n,\ncat") + ",\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",,\n").replace("y_pred,,", "y_pred"),
        "\ty_true\ty_pred\n0\tcat\tcat\n1\tcat\tdog\n2\tdog\tdog\n",
        'item,y_true,y_pred\n5" disk,cat,cat\n5" disk,cat,dog\n"Fine" film,dog,dog\n',
        '"the\ntext",y_true,y_pred\n"one,\n""two""",cat,cat\n"\r\n",cat,dog\n,dog,dog\n',
        "y_true,y_pred,note,note\ncat,cat\ncat,dog,x\ndog,dog,y,\0\n",
        "y_true,y_pred\ncat,cat\n\ufeffy_true,y_pred\ncat,dog\ny_true,y_pred\ndog,dog\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_report(text):
    assert without(apart_from(answer(text), "lines_skipped"), "options") == without(answer(CLEAN), "options")


@pytest.mark.parametrize(
    ("text", "query", "code", "phrase"),
    [
        ("text,y_true,y_pred\nok,a,a\n\nhello, world,b,b\n", "", "unreadable_body", "Row 2"),
        ("text,y_true,y_pred,\nok,a,a,\nhello, world,b,b\n", "", "unreadable_body", "Row 2"),
        ('text,y_true,y_pred\nok,a,a\n"open, and on,a,a\nnext,b,b\n', "", "unreadable_body", "Row 2"),
        ('text,y_true,y_pred\n"open,a,a\nnext,b\n"x",c,c\n', "", "unreadable_body", "Row 2"),
        ("y_true,y_pred\na,b\ny_pred,y_true\na,b\n", "", "ambiguous_column", "second header"),
        ("id,y_true,y_pred\n1,a,a\n2,,\n", "", "missing_values", "row 2"),
        ("y_true,y_pred\na,a\na\n", "", "unreadable_body", "only 1 of its 2 fields"),
        ("Title\nfirst;second\na;a\n", "", "column_not_found", '"first", "second"'),
        ("tags,guess\na|b|c,a|b\n", "", "column_not_found", '"tags", "guess"'),
        ("y_true,y_pred\na,a\n", "sample_weight_column=w", "column_not_found", "sample_weight_column"),
        ("y_true,y_pred\na,a\n", "group_by=region", "column_not_found", "group_by"),
        ("y_true,y_pred,Y_PRED\na,a,b\n", "", "ambiguous_column", "2 times"),
        ("y_true,y_pred,COUNT(*)\na,a,5\n", "", "ambiguous_column", "count_column=COUNT(*)"),
        ("y_true,y_pred\na,a\n", "y_true_column=y_pred", "invalid_request", "both"),
        ("y_true;y_pred;n\na;a;1.000\n", "count_column=n", "invalid_request", "thousands"),
        ('y_true,y_pred,n\na,a,"1,000"\n', "count_column=n", "invalid_request", "thousands"),
        ("y_true,y_pred,n\na,a,1\na,a,\n", "count_column=n", "missing_values", "row 2"),
        ("y_true,y_pred,n\na,a,9007199254740993\n", "count_column=n", "limit_exceeded", "2^53"),
        ("y_true;y_pred;sample_weight\na;a;1,5\na;a;1.000\n", "", "invalid_request", "row 2"),
        ("y_true,y_pred,sample_weight\na,a,5%\n", "", "invalid_request", '"5%"'),
        ("y_true,y_pred,sample_weight\na,a,inf\n", "", "invalid_request", "finite"),
        ("y_true\ty_pred\tsample_weight\na\ta\t1,000\na\tb\t500\n", "", "invalid_request", "thousands"),
        ("y_true;y_pred;sample_weight\na;a;500\na;b;1.200\n", "", "invalid_request", "thousands"),
        ('{"y_true": [1], "y_pred": [1]}', "", "unreadable_body", "JSON"),
        ("y_true,y_pred\n", "", "no_rows", "no rows"),
        ("", "", "no_rows", "empty"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, query, code, phrase):
    with refused(code, phrase):
        answer(text, query=query)


def test_numbers_as_spreadsheets_and_r_write_them():
    report = answer("y_true;y_pred;n;sample_weight\na;a;1e+05; 1,5\nb;a;100000.0;0,5\n", query="count_column=n")
    assert (report["rows"], report["overall"]["accuracy"]) == (200_000, 0.75)


def test_na_values_also_mark_missing_scores():
    text = "y_true,y_score\n1,-999\n1,?\n0,0\n1,.9\n"
    report = answer(text, query="na_values=-999&na_values=?&missing_prediction=drop")
    assert (report["rows_dropped"], report["macro"]["roc_auc"]) == (2, 1)


def test_columns_can_be_named_and_turned_off():
    text = "Label,guess,n,sample_weight\na,a,5,9\nb,a,5,1\n"
    report = answer(text, query="y_true_column=label&y_pred_column=guess&count_column=&sample_weight_column=")
    assert (report["rows"], report["overall"]["accuracy"], report["options"]["y_true_column"]) == (2, 0.5, "Label")


def test_score_columns_bind_by_their_names():
    report = answer("y_true,P_10,p_2\n10,0.8,0.2\n2,0.3,0.7\n", query="y_score_prefix=p_")
    assert (column(report, "label"), column(report, "roc_auc")) == ([2, 10], [1, 1])
    assert without(
        answer('y_true,y_score\n10,"[0.8, 0.2]"\n2,[0.3 0.7]\n', query="score_labels=10&score_labels=2"), "options"
    ) == without(report, "options")


@pytest.mark.parametrize("charset", ["gbk", "utf-16", "utf-8-sig"])
def test_a_declared_charset(charset):
    assert column(answer("y_true,y_pred\n猫,狗\n".encode(charset), charset=charset), "label") == ["狗", "猫"]


@pytest.mark.parametrize("charset", ["cp1252", "utf-16", "utf-16-le"])
def test_an_undeclared_charset_is_never_guessed(charset):
    with refused("unreadable_body", "charset"):
        answer("y_true,y_pred\ncafé,thé\n".encode(charset))


@pytest.mark.parametrize("charset", ["klingon", "zlib", "utf-7", "unicode_escape", "\0"])
def test_an_unknown_charset(charset):
    with refused("unsupported_media_type", "charset"):
        answer(CLEAN, charset=charset)


def test_gzip():
    packed = gzip.compress(CLEAN.encode())
    assert answer(packed, gzipped=True) == answer(CLEAN)
    for body, gzipped in ((packed[:-9], True), (CLEAN, True), (packed, False)):
        with refused("unreadable_body", "gzip"):
            answer(body, gzipped=gzipped)


def cells_read(text, block):
    with patch.object(decoded, "BLOCK", block):
        table = open_csv(io.BytesIO(text.encode()), b"", "utf-8", Reading(Limits(), asked_names={"ytrue", "ypred"}))
        batches = (batch.columns.values() for batch in table.read(Selection(["y_true", "y_pred"], {"y_true"})))
        return [pair for columns in batches for pair in zip(*(cells.to_pylist() for cells in columns), strict=True)]


BLOCKS = st.integers(40, 90)
AWKWARD = 'ab ,;"\n\ré'


@given(
    st.lists(st.tuples(*[st.text(AWKWARD, max_size=5)] * 3), max_size=20),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    BLOCKS,
)
def test_whatever_python_writes_is_read_back(rows, separator, line_end, quoting, block):
    def line(row):
        file = io.StringIO()
        csv.writer(file, delimiter=separator, quoting=quoting).writerow(row)
        return file.getvalue().removesuffix("\r\n") + line_end

    text = "".join(map(line, [("y_true", "unused", "y_pred"), *rows]))
    expected = [(truth, predicted) for truth, unused, predicted in rows if (truth + unused + predicted).strip(" ")]
    assert cells_read(text, block) == cells_read(text, 10**6) == expected


@given(st.lists(st.sampled_from([*AWKWARD, "a,b,c\n", 'a,"b",c\n', "a,b,c\n"]), max_size=40).map("".join), BLOCKS)
def test_any_text_is_read_as_python_reads_it_or_refused(body, block):
    def outcome(block):
        try:
            return cells_read("y_true,unused,y_pred\n" + body, block)
        except ClassmetricsError as error:
            return error.detail

    read = outcome(10**6)
    # Of two faults, the size of a block may decide which is found first.
    assert isinstance(outcome(block), str) if isinstance(read, str) else outcome(block) == read
    rows = [row + [""] * 3 for row in csv.reader(io.StringIO(body, newline=""), skipinitialspace=True)]
    if isinstance(read, list):
        expected = [(row[0].strip(), row[2].strip()) for row in rows if "".join(row).strip()]
        lines = [line.split(",") for line in re.split("[\r\n]", body) if line.strip()]
        each_line = [(line[0].strip(), line[2].strip()) for line in lines if len(line) == 3]
        assert [(truth.strip(), predicted.strip()) for truth, predicted in read] in (expected, each_line)
    else:
        assert "a quote" in read or "has only" in read or any("".join(row[3:]).strip() for row in rows)


def test_an_odd_row_deep_in_a_large_file_is_read_and_numbered():
    text = "text,y_true,y_pred\n" + '"one,\ntwo",a,b\n' * 400_000 + '5" disk,b,b\n'
    counts = answer(text, query="include=counts")["counts"]
    assert counts == {"y_true": ["a", "b"], "y_pred": ["b", "b"], "count": [400_000, 1]}
    with refused("unreadable_body", "Row 400,002"):
        answer(text + "one,too,many,cells\n")


def test_a_quoted_line_break_is_whole_wherever_it_falls():
    start = "y_true,y_pred\r\n" + '"x\r\ny","x\r\ny"\r\n' * 80_000
    for shift in range(15):  # a row's length, so that one of these cuts a CRLF at each place
        assert column(answer(start.replace("\n", "\n" * (1 + shift), 1)), "label") == ["x\r\ny"]


def test_a_cell_may_be_longer_than_the_csv_module_allows():
    assert answer('text,y_true,y_pred\n5" disk,a,a\n"' + "x" * 200_000 + '",a,b\n')["rows"] == 2
