"""The upload page: how each file is read, and what must not get lost on the way to a report."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.api.web.test_contents import workbook
from tests.integration.browsing import (
    PETS,
    choose,
    chosen,
    document_of,
    download,
    evaluate,
    paste,
    report_in,
    set_options,
)

ANSWERS = [["guess_id", "y_pred"], ["b", "dog"], ["a", "cat"]]
GOLD = [["pet", "y_true"], ["a", "cat"], ["b", "dog"]]
SWAPPED = [["pet", "y_true"], ["a", "dog"], ["b", "cat"]]


@pytest.fixture
def home(page, service):
    page.goto(service.url)
    return page


def test_a_plain_file_shows_no_field_that_cannot_apply(home):
    choose(home, PETS)
    shown = home.locator("form :is(select, input, textarea, .picks):visible").evaluate_all("all => all.map(c => c.id)")
    assert shown == ["y_true", "y_pred", "y_score", "y_baseline", "task", "confidence_level", "gates"]
    expect(home.get_by_text("Compare several columns")).to_be_hidden()


def test_each_file_has_its_own_menus_of_sheets_and_ids(home):
    choose(home, workbook(Old=[ANSWERS[0], ["a", "dog"]], New=ANSWERS), "answers.xlsx")
    choose(home, workbook(Draft=SWAPPED, Final=GOLD), "gold.xlsx", into="#truth-file")
    expect(home.locator("#sheet option")).to_have_text(["Old (found)", "New", "Old"])
    set_options(home, sheet="New")
    expect(home.locator("#truth_sheet option")).to_have_text(["Choose…", "Draft", "Final"])
    set_options(home, truth_sheet="Final", id="guess_id", truth_id="pet")
    expect(home.locator("figcaption")).to_contain_text(["sheet “New”", "sheet “Final”"])
    document = document_of(home)
    assert (document["rows"], document["overall"]["accuracy"]) == (2, 1)
    expect(home.locator("#others")).to_have_value("")


def test_a_truth_with_one_sheet_need_not_have_that_of_the_predictions(home):
    choose(home, workbook(Old=[ANSWERS[0], ["a", "dog"]], New=ANSWERS), "answers.xlsx")
    set_options(home, sheet="New")
    choose(home, workbook(Gold=GOLD), "gold.xlsx", into="#truth-file")
    set_options(home, id="guess_id", truth_id="pet")
    assert document_of(home)["overall"]["accuracy"] == 1


@pytest.mark.parametrize(("encoding", "values"), [("utf-8", {}), ("cp1250", {"truth_charset": "cp1250"})])
def test_each_file_has_its_own_menu_of_encodings(home, encoding, values):
    choose(home, "id,y_pred\n1,café\n2,süß\n".encode("cp1252"))
    choose(home, "id,y_true\n1,café\n2,süß\n".encode(encoding), "gold.csv", into="#truth-file")
    set_options(home, charset="cp1252", **values)
    assert [(row["label"], row["f1"]) for row in document_of(home)["per_class"]] == [("café", 1), ("süß", 1)]


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 600)])
def test_a_file_that_cannot_be_read_says_why_in_view_and_has_no_empty_menus(home, width, height):
    home.set_viewport_size({"width": width, "height": height})
    choose(home, "y_true,y_pred\né,é\n".encode("cp1252"))
    expect(home.get_by_role("alert")).to_be_in_viewport(ratio=0.99)
    expect(home.locator("#charset")).to_be_in_viewport()
    expect(home.locator("#y_true")).to_be_hidden()
    home.get_by_role("button", name="If Windows saved it").click()
    expect(chosen(home, "y_true")).to_have_text("y_true (found)")


def test_typing_in_the_paste_box_discards_no_file_until_that_is_asked_for(home):
    choose(home, "id,y_pred\n1,a\n2,b\n", "answers.csv")
    choose(home, "id,y_true\n1,a\n2,a\n", "gold.csv", into="#truth-file")
    document = document_of(home)
    home.locator("#pasted").press_sequentially("y_true,y_pred\na,a")
    expect(home.get_by_text("This text is not in use")).to_be_visible()
    expect(home.locator("#result")).to_be_visible()
    assert document_of(home) == document
    home.get_by_role("button", name="Use it instead").click()
    assert document_of(home)["rows"] == 1


def test_typing_over_pasted_text_keeps_the_file_of_truth(home):
    paste(home, "id,y_pred\n1,b\n")
    choose(home, "id,y_true\n1,a\n", "gold.csv", into="#truth-file")
    home.locator("#pasted").press("Control+A")
    home.locator("#pasted").press_sequentially("id,y_pred\n1,a")
    assert document_of(home)["overall"]["accuracy"] == 1


def test_a_download_does_not_cancel_an_evaluation(home):
    choose(home, PETS)
    evaluate(home)
    report_in(home)
    held = []
    home.route(re.compile("format=html"), lambda route: held.append(route))
    set_options(home, gates="overall.accuracy >= 0.1")
    with home.expect_request(re.compile("format=html")):
        evaluate(home)
    assert "gates" not in json.loads(download(home, "Download JSON"))
    expect(home.locator("progress")).to_be_visible()
    held[0].continue_()
    expect(report_in(home).locator("#verdict h2")).to_contain_text("Pass")


@pytest.mark.parametrize("header", ["id,label", "id,y_true", "PassengerId,Survived", "id,target"])
def test_a_solution_file_alone_is_pointed_to_the_truth_and_can_stay_as_that(home, header):
    choose(home, f"{header}\n1,0\n2,1\n3,1\n", "solution.csv")
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text("Choose the truth")
    home.get_by_role("button", name="Keep this file as the truth").click()
    expect(home.get_by_text("Now give the predictions")).to_be_visible()
    choose(home, f"{header}\n3,1\n2,1\n1,0\n".replace("y_true", "y_pred"), "submission.csv")
    assert document_of(home)["overall"]["accuracy"] == 1


def test_a_lost_connection_is_said_in_plain_words(browser, service):
    with browser.new_context() as context:  # the usual tab would fail on the browser's own complaints
        page = context.new_page()
        page.goto(service.url)
        choose(page, PETS)
        evaluate(page)
        report_in(page)
        context.set_offline(True)
        page.get_by_role("button", name="Download JSON").click()
        expect(page.locator("#result")).to_contain_text("The download failed. No answer came.")
        for button in ("Try the sample", "Evaluate"):
            page.get_by_role("button", name=button).click()
            expect(page.get_by_role("alert")).to_contain_text("No answer came. Check your connection")
        context.set_offline(False)
        assert document_of(page)["rows"] == 4


def test_a_gate_without_its_scope_has_a_fix(home):
    choose(home, PETS)
    set_options(home, gates="macro.f1 >= 0.1\naccuracy >= 0.9")
    evaluate(home)
    home.get_by_role("button", name="overall.accuracy >= 0.9").click()
    expect(report_in(home).locator("#verdict")).to_be_visible()
    expect(home.locator("#gates")).to_have_value("macro.f1 >= 0.1\noverall.accuracy >= 0.9")


@pytest.mark.parametrize(
    ("table", "effect", "window"),
    [("y_true,y_pred,day\na,a,2025-03-01\n", "Time: day", "1d"), (PETS, "Time window: Not set", None)],
)
def test_a_missing_time_column_has_a_fix(home, table, effect, window):
    choose(home, table)
    set_options(home, window="1d")
    evaluate(home)
    home.get_by_role("button", name=effect).click()
    report_in(home)
    assert document_of(home)["options"].get("window") == window
