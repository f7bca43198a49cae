"""The upload page: comparisons, spans, mistakes and slices."""

import pytest
from playwright.sync_api import expect

import classmetrics
from tests.integration.browsing import (
    choose,
    choose_all,
    chosen,
    document_of,
    drop,
    evaluate,
    paste,
    report_in,
    run_copied_command,
    set_options,
    unnamed_html,
)
from tests.serving import EXAMPLES

SOLUTION = "id,label\n1,a\n2,a\n3,b\n4,b\n"
SUBMISSIONS = {"old.csv": "id,label\n1,b\n2,b\n3,b\n4,b\n", "new.csv": "id,label\n4,a\n3,b\n2,a\n1,a\n"}
CONLL = "Ada B-PER B-PER\nwrote O O\n\nOslo B-LOC I-LOC\n\nBo B-PER O\n"
TAGS = "y_true,y_pred\nB-PER O,B-PER O\nB-LOC,I-LOC\nB-PER,O\n"


@pytest.fixture
def home(page, service):
    page.goto(service.url)
    return page


def ranking(page):
    return [(model["name"], model["value"]) for model in document_of(page)["ranking"]]


def test_files_that_hold_their_own_truth_are_compared(home):
    choose(home, "id,y_true,guess\n1,a,b\n2,b,b\n", "old.csv")
    expect(home.locator("#metric")).to_be_hidden()
    drop(home, "id,y_true,guess\n2,b,b\n1,a,a\n", "new.csv", onto="#rivals")
    expect(chosen(home, "id")).to_have_text("id (found)")
    expect(chosen(home, "y_pred")).to_have_text("guess (found)")
    expect(home.locator("#gates")).to_be_hidden()
    set_options(home, metric="overall.accuracy")
    assert ranking(home) == [("new", 1), ("old", 0.5)]

    home.get_by_role("button", name="Remove: new.csv").click()
    expect(home.locator("#stale")).to_be_visible()
    set_options(home, y_pred="guess")
    assert document_of(home)["overall"]["accuracy"] == 0.5


def test_files_are_compared_against_one_truth_that_came_with_them(home, tmp_path):
    files = SUBMISSIONS | {"solution.csv": SOLUTION}
    choose_all(home, files)
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text("press It is the truth")
    home.get_by_role("button", name="It is the truth: solution.csv").click()
    home.get_by_label("Rank by").select_option(label="Recall of b")
    assert ranking(home) == [("old", 1), ("new", 0.5)]
    expect(home.locator("#scored")).to_have_text("Comparison of old.csv, new.csv, against the truth in solution.csv")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home, "Comparison", "Model comparison")


def test_columns_of_one_table_are_compared(home):
    choose(home, (EXAMPLES / "digits.csv").read_bytes())
    set_options(home, model_columns=["y_pred"])
    evaluate(home)
    expect(home.locator(".fields:has(#model_columns) + [role=alert]")).to_contain_text("Tick another")
    set_options(home, model_columns=["old_model"])
    expect(home.locator("#tables th small")).to_have_text(["True label", "Model", "Model"])
    expect(home.locator("#y_pred")).to_be_hidden()
    expected = classmetrics.compare_files([EXAMPLES / "digits.csv"], model_columns=["y_pred", "old_model"])
    assert ranking(home) == [(model.name, model.value) for model in expected.ranking]


def test_every_metric_on_offer_ranks(home, http):
    table = "y_true,y_score\n" + "a]b,0.9\nc,0.2\n" * 3
    choose_all(home, {"one.csv": table, "two.csv": table})
    paths = home.locator("#metric option").evaluate_all("all => all.map(choice => choice.value).filter(Boolean)")
    assert 'per_class["a]b"].f1' in paths
    files = [("predictions", (name, table)) for name in ("one.csv", "two.csv")]
    for path in paths:
        reply = http.post("/v1/compare", files=files, params={"metric": path, "pos_label": "c"})
        assert reply.status_code == 200, reply.text


def test_the_settings_of_a_report_can_be_dropped_for_a_comparison(home):
    home.get_by_role("button", name="Try the sample").click()
    report_in(home)
    choose(home, (EXAMPLES / "digits.csv").read_bytes(), "again.csv", into="#added-file")
    evaluate(home)
    home.get_by_role("button", name="To do without").click()
    expect(home.locator("#scored")).to_have_text("Comparison of digits.csv, again.csv")


@pytest.mark.parametrize("name", ["test.conll", "test.txt"])
def test_a_conll_file_gives_a_report_of_spans_unasked(home, name):
    drop(home, CONLL, name)
    expect(home.locator("#tables tbody tr").first).to_have_text("B-PER OB-PER OAda wrote")
    expect(chosen(home, "y_true")).to_have_text("2 (found)")
    assert document_of(home)["span_errors"]["missed"] == 1
    set_options(home, scheme="iob2", mistakes=True, show_columns=["1"])
    document = document_of(home)
    assert (document["span_errors"]["missed"], len(document["mistakes"])) == (2, 2)
    expect(home.frame_locator("iframe").get_by_text("Oslo")).to_be_visible()


@pytest.mark.parametrize("text", [CONLL, TAGS, TAGS.replace(",", "\t")])
def test_pasted_text_may_be_conll_or_a_table_of_tags(home, text, tmp_path):
    paste(home, text)
    set_options(home, task="spans")
    document = document_of(home)
    assert (document["rows"], document["micro"]["precision"]) == (3, 1)
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home)


def test_taggers_are_compared_against_a_conll_truth(home):
    choose_all(home, {"lazy.conll": "Ada O\n\nOslo B-LOC\n", "keen.conll": "Ada B-PER\n\nOslo B-LOC\n"})
    choose(home, "Ada B-PER\n\nOslo B-LOC\n", "gold.conll", into="#truth-file")
    expect(chosen(home, "metric")).to_have_text("Micro F1")
    assert ranking(home) == [("keen", 1), ("lazy", pytest.approx(2 / 3))]


def test_a_fix_leads_to_spans_and_another_away_from_them(home):
    choose(home, '{"y_true": [["B-PER", "I-PER", "O", "O"]], "y_pred": [["B-PER", "O", "O", "O"]]}', "tags.json")
    evaluate(home)
    home.get_by_role("button", name="Labels in each row: Spans").click()
    report_in(home)
    assert document_of(home)["span_errors"]["wrong_boundary"] == 1

    choose(home, '{"y_true": [1, 0], "y_pred": [1, 0]}', "labels.json")
    set_options(home, task="spans")
    evaluate(home)
    home.get_by_role("button", name="Labels in each row: One").click()
    report_in(home)
    assert document_of(home)["overall"]["accuracy"] == 1


def test_mistakes_and_slices_are_ticked(home):
    choose(home, "y_true,y_pred,region,note\n" + "a,a,eu,x\nb,b,eu,x\n" * 40 + "a,b,us,late\n" * 15)
    set_options(home, slice_by=["region"])
    expect(home.locator("#show_columns")).to_be_hidden()
    set_options(home, mistakes=True, show_columns=["note"])
    document = document_of(home)
    assert (document["mistakes"][0]["columns"], document["slices"][0]["rows"]) == ({"note": "late"}, 15)

    choose(home, "y_true,y_pred,region,note\na,b,eu,early\n")
    home.get_by_role("button", name="Restore the earlier ones").click()
    assert document_of(home)["mistakes"][0]["columns"] == {"note": "early"}
    expect(home.locator("#others")).to_have_value("")
    home.locator("#mistakes").uncheck()
    assert "mistakes" not in document_of(home)
