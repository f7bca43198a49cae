"""Mistakes, slices, auto-accept and prevalence, as each format shows them."""

import math

import pytest
from opentelemetry.sdk.resources import Resource
from rich.cells import cell_len

from classmetrics import evaluate, evaluate_files
from classmetrics.cli.otlp_gauges import gauges_of
from tests.outputs.test_html import parse
from tests.outputs.test_markdown import inline_tokens

FOR_PEOPLE = ("text", "markdown", "html")
PETS = {"y_true": ["cat", "cat", "dog", "dog"], "y_pred": ["cat", "dog", "cat", "dog"]}
MISTAKES = PETS | {"include": ["mistakes"]}
SURE = {
    "y_true": ["cat"] * 4,
    "y_pred": ["cat", "dog", "cat", "dog"],
    "y_confidence": [0.87654321012, 0.87654321012, 0.4, 0.4],
    "count": [297, 3, 50, 50],
}
JUDGED = {
    "y_true": ["pass", "pass", "fail", "fail", None, None],
    "y_pred": ["pass", "fail", "pass", "fail", "pass", "fail"],
    "count": [60, 5, 12, 23, 700, 200],
    "missing_truth": "estimate",
    "confidence_level": 0.95,
}


def read(report, format):
    """What a reader sees, on one line."""
    text = report.render(format)
    if format == "html":
        return parse(text).one("main").text
    return " ".join(
        " ".join(own.content for own in inline_tokens(text)).split() if format == "markdown" else text.split()
    )


def section(report, name):
    return parse(report.render("html")).one(id=name)


def with_cell(cell, column="note"):
    """The cell is shown with a mistake, and is the value of a weak slice."""
    columns = {column: ["fine", cell, cell, "fine"]}
    return evaluate(**MISTAKES, count=[90, 20, 10, 80], group_values=columns, show_columns=[column], slice_by=[column])


def test_slices_read_as_conditions():
    columns = {"region": ["EU", "EU", "US", "US"], "age": [0.5, 7.5, 0.5, 7.5]}
    report = evaluate(["a"] * 4, list("baaa"), count=[30] * 4, group_values=columns, slice_by=["region", "age"])
    where = '"region" is "EU" and "age" is 0.5'
    assert section(report, "slices").rows()[0] == [where, "30", "0.000", "1.000", "a"]
    for format in ("text", "markdown"):
        assert f"slices weakest_class rows accuracy rest_accuracy {where} a 30 0.000 1.000" in read(report, format)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_an_empty_list_says_so_and_one_not_asked_for_says_nothing(format):
    report = evaluate([1, 2], [1, 2], group_values={"g": ["x", "y"]}, slice_by=["g"], include=["mistakes"])
    for sentence in ("No slice is clearly worse than the rest.", "No scored row is wrong."):
        assert sentence in read(report, format)
        assert sentence not in read(evaluate([1, 2], [1, 2]), format)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_a_mistake_has_its_place_labels_confidence_and_cells(format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = "key,y_true,y_pred,old,sure,note\n"
    (tmp_path / "a.csv").write_text(f"{header}k1,cat,cat,cat,0.5,purrs\nk2,cat,dog,fox,0.9,digs\n")
    (tmp_path / "b.csv").write_text(f"{header}k3,dog,cat,dog,0.6,naps\n")
    columns = {"id_column": "key", "y_baseline_column": "old", "y_confidence_column": "sure", "show_columns": ["note"]}
    seen = read(evaluate_files(["a.csv", "b.csv"], include=["mistakes"], **columns), format)
    assert "1 b.csv k3 dog cat dog 0.600 naps 2 a.csv k2 cat dog fox 0.900 digs" in seen
    assert "Rows that the baseline got right come first" in seen
    assert "purrs" not in seen


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_the_order_of_mistakes_is_told(format):
    assert "The rows are spread over the commonest confusions." in read(evaluate(**MISTAKES), format)
    assert "often wrong labels" in read(evaluate(**MISTAKES, y_confidence=[0.9, 0.8, 0.7, 0.6]), format)


def test_label_sets_and_missing_answers_read_plainly():
    sets = evaluate([["a", "b"]], [[]], multilabel=True, include=["mistakes"])
    assert section(sets, "mistakes").rows() == [["1", "a, b", "(none)"]]
    unanswered = evaluate(["a", "a"], ["a", None], missing_prediction="wrong", include=["mistakes"])
    assert section(unanswered, "mistakes").rows() == [["2", "a", "(no answer)"]]


def test_a_long_cell_is_cut_visibly_and_keeps_its_end():
    cell = "First line\n" + "word " * 150 + "\nThe answer is B."
    report = evaluate(**MISTAKES, group_values={"reply": ["", cell, "short", ""]}, show_columns=["reply"])
    for format in FOR_PEOPLE:
        seen = read(report, format)
        assert all(
            part in seen for part in ("First line\\nword", "[... 538 characters cut ...]", "\\nThe answer is B.")
        )
    assert max(map(cell_len, report.render("text").splitlines())) <= 100
    assert "\n3    dog     cat\n    reply: short\n" in report.render("text")
    assert section(report, "mistakes").one("details").one("bdi").children == [cell]


def test_markdown_says_how_many_mistakes_it_leaves_out_and_still_tells_their_order():
    report = evaluate(["a"] * 40, ["b"] * 40, include=["mistakes"], max_mistakes=35)
    assert "20 of 35 rows are shown. The rows are spread" in report.render("markdown")
    assert len(section(report, "mistakes").rows()) == 35


@pytest.mark.parametrize("text", ["a|b", "`x`", "**x**", "<img src=x>", "[x](http://x)", "@all", "a\x1b[2J\nb\u202e"])
def test_cells_and_their_columns_stay_text(text):
    report = with_cell(text, column=text)
    assert report.slices
    assert all(report.render(format).replace("\n", "").isprintable() for format in FOR_PEOPLE)
    assert not parse(report.render("html")).all("img")
    tokens = inline_tokens(report.render("markdown"))
    assert {token.type for token in tokens} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not [token for token in tokens if token.type == "text" and text in token.content]


def test_no_cell_reaches_series_or_flat_rows():
    report = with_cell("private")
    assert "private" in report.summary
    gauges = gauges_of(report.to_dict(), Resource({})).to_json()
    for output in (*map(report.render, ("prometheus", "csv", "jsonl")), str(report.to_metrics()), gauges):
        assert "private" not in output
    assert report.render("prometheus").startswith("# Summary: The model is right in 85.0% of 200 rows")


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_auto_accept_has_every_digit_and_is_a_promise_only_with_a_level(format):
    plain, sure, none = (
        read(evaluate(**SURE, **options), format).replace("≥", ">=")
        for options in (
            {"target_accuracy": 0.95},
            {"target_accuracy": 0.95, "confidence_level": 0.9},
            {"target_accuracy": 0.999},
        )
    )
    assert all("confidence >= 0.87654321012 0.990 0.750" in seen for seen in (plain, sure))
    assert ["about half the time" in seen for seen in (plain, sure, none)] == [True, False, False]
    assert ["on new rows, with 90% confidence" in seen for seen in (plain, sure, none)] == [False, True, False]
    assert "No threshold meets the target." in none


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_a_classs_threshold_is_a_promise_only_with_a_target_and_a_level(format):
    def seen(**options):
        return read(evaluate([0, 1, 0, 1], y_score=[0.1, 0.4, 0.6, 0.9], count=[50] * 4, **options), format)

    assert "about half the time" in seen(target_recall=0.8)
    assert "meets the target on new rows, with 90% confidence" in seen(target_recall=0.8, confidence_level=0.9)
    assert "the target" not in seen(confidence_level=0.9)


@pytest.mark.parametrize("options", [{}, {"timestamp": ["2025-03-01", "2025-03-02"] * 2, "window": "1d"}])
def test_auto_accept_is_among_the_numbers(options):
    report = evaluate(**SURE, target_accuracy=0.95, **options)
    for name, value in {"threshold": 0.87654321012, "accuracy": 0.99, "coverage": 0.75}.items():
        assert report.to_metrics()[f"auto_accept.{name}"] == value
        assert report.render("csv").count(f"measured,auto_accept,,{name},{value},") == 1
        assert report.render("prometheus").count(f'classmetrics_auto_accept_{name}{{scope="all"}} {value}\n') == 1


def test_an_auto_accept_that_is_not_met_has_no_values():
    report = evaluate(**SURE, target_accuracy=0.999)
    assert math.isnan(report.to_metrics()["auto_accept.threshold"])
    assert "auto_accept" not in report.render("prometheus")


def test_prevalence_leads_the_estimates_and_widens_no_measured_table():
    report = evaluate(**JUDGED)
    interval = report.estimated.per_class[1].intervals["prevalence"]
    low, high = f"{interval.low:.3f}", f"{interval.high:.3f}"
    assert section(report, "estimates").rows()[1][:2] == ["pass", f"≈0.684 {low} to {high}"]
    for format in ("text", "markdown"):
        assert f"pass 0.684 [{low}, {high}]" in read(report, format)
        assert read(report, format).count("prevalence") == 1
    (heading,) = [own for own in section(report, "classes").all("th") if own.text == "Prevalence"]
    assert "extra" in heading.attributes["class"]
