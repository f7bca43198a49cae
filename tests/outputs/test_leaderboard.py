"""A comparison of models, in every format but JSON."""

import csv
import io
import json
import math

import numpy as np
import pytest

import classmetrics
from classmetrics.outputs import render
from classmetrics.outputs.html import STYLE_HASH
from classmetrics.schemas.formats import LEADERBOARD_FORMATS
from tests.outputs.test_html import parse
from tests.outputs.test_markdown import inline_tokens

TRUTH = ["cat"] * 60 + ["dog"] * 30 + ["owl"] * 10
MODELS = {
    "poor": ["cat"] * 100,
    "good": ["cat"] * 60 + ["dog"] * 30 + ["dog"] * 2 + ["cat"] * 2 + ["owl"] * 6,
    "close": ["dog"] * 5 + ["cat"] * 55 + ["dog"] * 30 + ["owl"] * 10,
}


@pytest.fixture(scope="module")
def board():
    return classmetrics.compare(TRUTH, MODELS, metric="overall.accuracy")


def cells(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def records(board):
    return [json.loads(line) for line in board.render("jsonl").splitlines()]


def marks(page):
    return page.one(id="picture").one(role="img").all("div", **{"class": "track"})[1:]


def random_board(models, classes, rows):
    random, truth = np.random.default_rng(0), np.arange(rows) % classes
    guesses = np.where(random.random((models, rows)) < 0.6, truth, random.integers(0, classes, (models, rows)))
    return classmetrics.compare(truth, {f"model-{place}": own for place, own in enumerate(guesses)})


def test_text_gives_the_ranking_and_where_the_first_is_behind(board):
    lines, own = cells(str(board)), board["good"].interval
    start = lines.index("rank range name value delta tied_with_best")
    assert lines[start - 2].startswith("rows 100 metric overall.accuracy")
    assert lines[start + 1] == f"1 1-2 good 0.960 [{own.low:.3f}, {own.high:.3f}] best"
    assert lines[start + 2].startswith("2 1-2 close 0.950 [")
    assert "] -0.010 [" in lines[start + 2]
    assert [line.split()[-1] for line in lines[start + 2 : start + 4]] == ["yes", "no"]
    assert lines[start + 4].startswith("A rank range is")
    assert "cat 60 0.984 0.957 0.750" in lines
    assert "owl 10 0.750 1.000 0.000 close 1.000" in lines


def test_runs_and_unanswered_rows_have_a_column_only_if_there_are_any(board):
    runs = [{"name": "a", "y_pred": own} for own in MODELS.values()] + [{"name": "b", "y_pred": [None, *TRUTH[1:]]}]
    other = classmetrics.compare(TRUTH, runs, missing_prediction="wrong")
    assert "rank range name runs value delta tied_with_best unanswered" in cells(str(other))
    for own, has_them in ((board, False), (other, True)):
        headings = {heading.text for heading in parse(own.render("html")).one(id="ranking").all("th", scope="col")}
        assert ("Runs" in headings) == ("Unanswered" in headings) == has_them


def test_a_limit_near_zero_shows_its_side(board):
    document = board.to_dict()
    document["ranking"][2]["delta_interval"]["high"] = -0.00004
    assert b", -0.00004]" in render(document, "text")


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_findings_and_columns_are_given(board, format):
    document = board.to_dict() | {"findings": [{"code": "some_code", "message": "Look at this."}]}
    document["options"]["y_true_column"] = "gold"
    assert b"Look at this." in render(document, format)
    assert b"gold" in render(document, format)


def test_flat_rows_hold_the_ranking_and_each_models_numbers(board):
    rows = records(board)
    found = {tuple(row.values())[:5]: tuple(row.values())[5:] for row in rows}
    close, ranked = board["close"], ("close", "ranking", "overall.accuracy", None)
    assert len(found) == len(rows)
    assert found[*ranked, "rank"] == (2, 1, 2)
    assert found[*ranked, "value"] == (0.95, close.interval.low, close.interval.high)
    assert found[*ranked, "delta"] == (close.delta, close.delta_interval.low, close.delta_interval.high)
    assert found[*ranked, "tied_with_best"][0] == 1
    assert found["good", "measured", "per_class", "owl", "recall"][0] == 0.6
    assert found["good", "measured", "macro", None, "f1"][0] == board["good"].macro.f1
    assert found["poor", "measured", "overall", None, "rows"][0] == 100
    assert found["poor", "measured", "per_class", "owl", "precision"] == (None, None, None)  # it is 0/0
    as_text = [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in rows]
    assert list(csv.DictReader(io.StringIO(board.render("csv")))) == as_text


def test_the_page_draws_ties_and_marks_where_the_first_is_behind(board):
    page = parse(board.render("html"))
    assert STYLE_HASH in page.one("meta", **{"http-equiv": "Content-Security-Policy"}).attributes["content"]
    assert [row.one("bdi").text for row in page.all("div", **{"class": "tied"})] == ["good", "close"]
    dots = [float(mark.one("circle").attributes["cx"].rstrip("%")) for mark in marks(page)]
    assert (dots[0] - dots[1]) / (dots[0] - dots[2]) == pytest.approx((0.96 - 0.95) / (0.96 - 0.6), abs=1e-3)
    assert [row[:3] for row in page.one(id="ranking").rows()] == [
        ["good", "1", "1-2"],
        ["close", "2", "1-2"],
        ["poor", "3", "3"],
    ]
    classes = page.one(id="by-class")
    assert classes.rows()[2] == ["owl", "10", "close", "+0.250", "0.750", "1.000", "0.000"]
    assert [cell.text for cell in classes.all("td", **{"class": "model behind"})] == ["0.750"]
    assert "is no test" in classes.text


def test_a_model_that_is_never_behind_needs_no_columns_for_it():
    page = parse(classmetrics.compare(TRUTH, {"right": TRUTH, "poor": MODELS["poor"]}).render("html"))
    assert page.one(id="by-class").rows()[0] == ["cat", "60", "1.000", "0.750"]


def test_a_notebook_shows_the_page(board):
    assert parse(board._repr_html_()).one("iframe").attributes["srcdoc"] == board.render("html")


@pytest.mark.parametrize(("models", "classes"), [(100, 40), (10, 1200)])
def test_many_models_or_classes_stay_short(models, classes):
    board = random_board(models, classes, 2400)
    assert len(str(board).splitlines()) < models + 40
    assert len(board.render("markdown").splitlines()) < 60
    assert f"The 10 of {classes:,} classes where the first model is furthest behind." in str(board)
    html = board.render("html")
    page = parse(html)
    assert len(html) < 1_000_000
    assert (len(marks(page)), len(page.one(id="ranking").rows())) == (min(models, 30), models)
    leads = [float(row[3] or 0) for row in page.one(id="by-class").rows()]
    assert leads == sorted(leads, reverse=True)
    assert len(leads) == min(classes, 1000)


def test_a_loss_without_an_upper_limit_stays_in_the_picture():
    scores = {"sure": {"y_score": [1e-9, 1e-9, 0.9, 0.1]}, "shy": {"y_score": [0.4, 0.6, 0.6, 0.4]}}
    document = classmetrics.compare([0, 1, 1, 0], scores, metric="overall.log_loss").to_dict()
    document["ranking"][1]["interval"]["high"] = math.inf
    page = parse(render(document, "html").decode())
    assert "lower is better" in page.one(id="picture").text
    assert marks(page)[1].one("line", **{"class": "stroke"}).attributes["x2"] == "100%"
    assert b"Lower is better" in render(document, "text")


@pytest.mark.parametrize("format", LEADERBOARD_FORMATS)
@pytest.mark.parametrize("first", ["good", "poor"])
def test_models_may_lack_a_value(format, first):
    models = {"a": MODELS[first], "b": MODELS["poor"]}
    written = classmetrics.compare(TRUTH, models, metric="per_class[owl].precision", zero_division="nan").render(format)
    assert "None" not in written
    if format == "text":
        assert any(line.endswith(" b - - -") for line in cells(written))


def test_equal_values_can_be_drawn(board):
    document = board.to_dict()
    for model in document["ranking"]:
        model |= {"value": 1.0, "interval": None}
    assert {mark.one("circle").attributes["cx"] for mark in marks(parse(render(document, "html").decode()))} == {
        "100.0%"
    }


def named(text):
    """The text is a model, which is second and the best of a class, and the class that the models are ranked by."""
    truth = [text] * 4 + ["y", "y", "z", "z"]
    models = {"first": [text] * 4 + ["y"] * 4, text: ["y", *truth[1:]]}
    return classmetrics.compare(truth, models, metric=f"per_class[{text}].f1")


@pytest.mark.parametrize("text", ["a|b", "`x`", "**x**", "<img src=x>", "@all", "#1", 'say "hi @all', "x\\"])
def test_a_callers_text_stays_text_in_markdown(text):
    tokens = inline_tokens(named(text).render("markdown"))
    assert {token.type for token in tokens} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert text in [token.content for token in tokens if token.type == "code_inline"]
    assert not [token.content for token in tokens if token.type == "text" and text in token.content]


@pytest.mark.parametrize(
    "text", ["<img src=x onerror=alert(1)>", 'x"><img src=x>', "</svg><img>", "{{ 1 }}", "نموذج 2"]
)
def test_a_callers_text_stays_text_on_the_page(text):
    page = parse(named(text).render("html"))
    assert not page.all("img")
    for part in (page.one(id="picture"), page.one(id="ranking"), page.one(id="by-class").one("thead")):
        assert text in [name.text for name in part.all("bdi")]


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+x", "-x"])
def test_a_spreadsheet_runs_no_name(text):
    board = named(text)
    rows = list(csv.DictReader(io.StringIO(board.render("csv"))))
    assert {row["model"] for row in rows} == {"first", f"'{text}"}
    assert text not in {cell for row in rows for cell in row.values()}
    assert {row["model"] for row in records(board)} == {"first", text}


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
@pytest.mark.parametrize("sign", ["\x1b", "\x9b", "\u202e", "\x07"])
def test_control_characters_are_spelled_out(format, sign):
    assert sign not in named(f"a{sign}b").render(format)
