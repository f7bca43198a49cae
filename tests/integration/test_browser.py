"""The upload page, in real Chromium and Firefox."""

import gzip
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

import classmetrics
from tests.api.web.test_contents import FILES, workbook
from tests.integration.browsing import (
    PETS,
    PETS_ROWS,
    choose,
    chosen,
    class_rows,
    document_of,
    download,
    drop,
    evaluate,
    paste,
    report_in,
    run_copied_command,
    set_options,
    unnamed_html,
)
from tests.serving import EXAMPLES, serving, wait_until

HOSTILE = "<img src=x onerror=alert(1)></script>'$(touch hit)`touch hit`"


@pytest.fixture
def home(page, service):
    page.goto(service.url)
    return page


def test_the_sample_takes_one_key_press_and_its_downloads_and_command_agree(home, tmp_path):
    for _ in range(3):  # past the link and the file button
        home.keyboard.press("Tab")
    home.keyboard.press("Enter")
    report = report_in(home)
    expect(home.locator("#result")).to_be_focused()
    expect(report.locator("#verdict h2")).to_contain_text("Fail")
    assert class_rows(report)[0] == ["eight", "0.909", "0.357", "0.513", "28", "11"]
    height = report.locator("body").evaluate("body => body.offsetHeight")
    expect(home.locator("iframe")).to_have_css("height", f"{height + 1}px")

    home.select_option(
        "#y_baseline", label="Not set"
    )  # the downloads are of the report shown, whatever the form says by now
    gates = ["macro.f1 >= 0.75", "per_class.recall >= 0.7"]
    expected = classmetrics.evaluate_files(
        EXAMPLES / "digits.csv", y_baseline_column="old_model", confidence_level=0.95, gates=gates
    )
    assert json.loads(download(home, "Download JSON")) == expected.to_dict()
    assert unnamed_html(home) == run_copied_command(home, tmp_path)[1]


def test_every_report_is_drawn_not_only_the_first(home):
    frame = home.locator("iframe")

    def is_drawn():
        height = home.frame_locator("iframe").locator("body").evaluate("body => body.offsetHeight")
        if frame.evaluate("frame => frame.clientHeight") != height + 1:
            return False
        frame.evaluate("frame => frame.scrollIntoView()")
        picture = home.screenshot(clip=frame.bounding_box() | {"height": 500})
        return len(picture) > 20_000  # a blank one packs into a few kB

    for button in ("Try the sample", "Try the sample", "Evaluate"):
        with home.expect_event("framenavigated", lambda loaded: loaded.url == "about:srcdoc"):
            home.get_by_role("button", name=button).click()
        wait_until(is_drawn)


@pytest.mark.parametrize("name", FILES)
def test_columns_are_chosen_from_the_files_own_header(home, name):
    choose(home, FILES[name], name)
    expect(home.locator("#y_true option")).to_have_text(["Choose…", "animal", "guess"])
    expect(home.locator("#tables tbody tr")).to_have_text(["catcat", "catdog", "dogdog", "dogdog"])
    home.get_by_label("True label", exact=True).select_option("animal")
    home.get_by_label("Prediction", exact=True).select_option("guess")
    expect(home.locator("#tables th")).to_have_text(["True labelanimal", "Predictionguess"])
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS


def test_a_dropped_file_is_read(home):
    drop(home, PETS, "pets.csv")
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS


@pytest.mark.parametrize("text", [PETS, '{"confusion_matrix": [[1, 1], [0, 2]], "labels": ["cat", "dog"]}'])
def test_pasted_text_is_read(home, text, tmp_path):
    home.get_by_label("Or paste a table").fill(text)
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home)


def test_label_sets_are_not_taken_for_the_header(home):
    choose(home, "labels,predictions\na|b|c,a|b\nc,c\n")
    home.select_option("#task", label="Several (multilabel)")
    evaluate(home)
    assert class_rows(report_in(home))[2] == ["c", "1.000", "0.500", "0.667", "2", "1"]


def pick(label):
    return lambda page: page.locator(":focus").select_option(label=label)


def write(text):
    return lambda page: page.locator(":focus").fill(text)


def tick(page):
    page.get_by_label("Nothing means missing").check()


TALLY = "y_true,y_pred,n\na,a,5\na,b,2\n"


@pytest.mark.parametrize(
    ("table", "typed", "control", "mend", "outcome"),
    [
        (TALLY, {}, "count", pick("n"), "7 rows"),
        (TALLY, {}, "count", pick("None: each row counts once"), "2 rows"),
        ("animal,y_pred\na,a\n", {}, "y_true", pick("animal"), "1 row"),
        ("y_true,y_score\na,0.9\nb,0.2\n", {}, "pos_label", pick("a"), "2 rows"),
        (
            "y_true,y_pred,y_score\na,a,0.9\nb,b,0.2\n",
            {},
            "pos_label",
            lambda p: p.select_option("#y_score", label="None"),
            "2 r",
        ),
        ("y_true,y_score\n1,3\n0,-2\n", {}, "score_type", pick("Logits"), "2 rows"),
        ("y_true,y_pred\nEU,EU\nNA,NA\n", {}, "na_values", tick, "2 classes"),
        ("y_true,y_pred\nCat,cat\n", {}, "label_match", pick("One class"), "1 class"),
        ("y_true,y_pred\na,a\n,a\n", {}, "missing_truth", pick("Drop the row"), "1 dropped"),
        ("y_true,y_pred\na,a\na,\n", {}, "missing_prediction", pick("Count it as wrong"), "1 unanswered"),
        ("y_true,y_pred\né,é\n".encode("cp1252"), {}, "charset", pick("Western (cp1252)"), "1 row"),
        (PETS, {"gates": "macro.f2 >= 1"}, "gates", write("macro.f1 >= 1"), "4 rows"),
        (PETS, {"others": "betta=2"}, "others", write("beta=2"), "4 rows"),
        ("y_true,y_pred,day\na,a,2025-03-01\n", {"window": "1d"}, "timestamp", pick("day"), "1 window"),
        ("y_true,y_pred,timestamp\na,a,2025-03-01\n", {"window": "daily"}, "window", write("1d"), "1 window"),
    ],
)
def test_a_refusal_is_shown_at_the_control_that_settles_it(home, table, typed, control, mend, outcome):
    choose(home, table)
    set_options(home, **typed)
    evaluate(home)
    expect(home.locator(f".fields:has(#{control}) + [role=alert]")).to_be_visible()
    expect(home.locator(f"#{control}")).to_be_focused()
    mend(home)
    evaluate(home)
    expect(report_in(home).locator("header")).to_contain_text(outcome)
    expect(home.get_by_role("alert")).to_have_count(0)


def test_a_broken_file_shows_the_services_message_and_no_stale_report(home, http):
    choose(home, PETS)
    evaluate(home)
    report_in(home)
    broken = PETS + "cat,cat,cat\n"
    choose(home, broken)
    evaluate(home)
    problem = http.post("/v1/evaluate", content=broken, headers={"content-type": "text/csv"}).json()
    expect(home.locator("#source + [role=alert]")).to_contain_text(problem["detail"])
    expect(home.locator("#result")).to_be_hidden()


def test_hostile_names_stay_text_on_the_page_and_in_the_command(home, tmp_path):
    label, name = HOSTILE[:37], "-'$(touch hit)' \"<b>\",;type=a.csv"
    table = f"{HOSTILE},y_score,{HOSTILE}2\n{label},0.9,{HOSTILE}\nz,0.2,{HOSTILE}\n"
    (tmp_path / name).write_text(table)
    choose(home, table, name)
    set_options(home, y_true=HOSTILE, group_by=f"{HOSTILE}2")
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text(label)
    home.select_option("#pos_label", label)
    evaluate(home)
    report = report_in(home)
    assert class_rows(report)[0][0] == label
    assert home.locator("img, #chosen b, #scored b, #tables b").count() + report.locator("img").count() == 0
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home)

    paste(home, table)
    home.get_by_role("button", name="Restore").click()
    evaluate(home)
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home)
    assert not (tmp_path / "hit").exists()


def test_a_slow_upload_shows_its_progress(home):
    choose(home, "y_true,y_pred\n" + "cat,dog\n" * 250_000)
    network = home.context.new_cdp_session(home)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 500_000}
    network.send("Network.emulateNetworkConditions", conditions)
    home.evaluate("""() => {
        const bar = document.querySelector("progress");
        window.shares = [];
        new MutationObserver(() => bar.hidden || shares.push(bar.position)).observe(bar, {attributes: true});
    }""")
    evaluate(home)
    expect(report_in(home).locator("header")).to_contain_text("250,000 rows")
    assert any(0 < share < 1 for share in home.evaluate("shares"))


@contextmanager
def proxy(target, prefix):
    """Serves the target under a prefix, as an ingress does, and nothing outside it."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            url = target + self.path.removeprefix(prefix)
            headers = {"Accept-Encoding": "identity", **self.headers}  # httpx would ask for gzip where curl did not
            with httpx.stream(self.command, url, headers=headers, content=body) as reply:
                content = b"".join(reply.iter_raw())  # still packed, as its headers say
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(content)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()


def test_it_works_with_a_key_and_under_a_prefix(page, tmp_path):
    key = "a-key-for-this-test-only"
    with serving(api_keys=key, root_path="/tools/cm") as service, proxy(service.url, "/tools/cm") as url:
        page.goto(url)
        page.get_by_role("button", name="Try the sample").click()
        expect(page.get_by_role("alert")).to_have_text("This service needs an API key.")
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        expect(report_in(page).locator("header")).to_contain_text("464 rows")
        expect(chosen(page, "y_true")).to_have_text("y_true (found)")
        command, html = run_copied_command(page, tmp_path, CLASSMETRICS_TOKEN=key)
        assert key not in command
        assert html == unnamed_html(page)
        page.get_by_role("link", name="API explorer").click()
        expect(page.locator(".opblock").first).to_be_visible()


def test_nothing_is_wider_than_a_phone(home):
    home.set_viewport_size({"width": 360, "height": 700})
    long = "W" * 300
    choose(
        home,
        f"y_true,y_pred,y_baseline,timestamp,{long}\n{long},b,b,2025-03-01,{long}\nb,b,b,2025-03-09,{long}\n",
        long,
    )
    set_options(home, window="1d", gates="per_class.recall >= 0.5", group_by=long)
    evaluate(home)
    for document in (report_in(home), home):
        assert document.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0


def test_a_fix_is_a_button(home):
    choose(home, "kind,my guess\ncat,cat\ncat,dog\ndog,Dog\ndog,dog\n,dog\n")
    evaluate(home)
    for _ in range(3):  # the columns, the spelling and the row without truth
        fix = home.locator("#problem button").first
        asked = fix.text_content()
        fix.click()
        expect(home.locator("#problem button", has_text=asked)).to_have_count(0)
    assert [row[1:] for row in class_rows(report_in(home))] == [row[1:] for row in PETS_ROWS]


SCORES = "y_true,y_score,region,timestamp\n" + "".join(
    f"{truth},{score},{region},2025-03-0{day}\n"
    for day in range(1, 7)
    for region in ("eu", "us")
    for truth, score in ((0, 0.35), (0, 0.4), (0, 0.45), (1, 0.8), (1, 0.9))
)
LEFTOVERS = {
    "threshold": "0.3",
    "pos_label": "1",
    "window": "1d",
    "gates": "overall.accuracy >= 0.9",
    "others": "beta=2",
}


@pytest.mark.parametrize("give", [choose, paste])
def test_new_data_starts_clean_and_the_earlier_settings_can_be_had_back(home, give):
    give(home, SCORES)
    fresh = document_of(home)
    set_options(home, **LEFTOVERS, confidence_level="")
    with_options = document_of(home)
    assert (fresh["overall"]["accuracy"], with_options["overall"]["accuracy"]) == (1, 0.4)

    set_options(home, task="multilabel")
    give(home, SCORES)
    expect(home.locator("#result")).to_be_hidden()
    assert document_of(home) == fresh

    home.get_by_role("button", name="Restore the earlier ones").click()
    expect(chosen(home, "task")).to_have_text("Several (multilabel)")
    set_options(home, task="")
    assert document_of(home) == with_options


def test_correcting_pasted_text_keeps_the_settings_and_outdates_the_report(home):
    paste(home, PETS)
    set_options(home, gates="overall.accuracy >= 0.1")
    assert document_of(home)["rows"] == 4
    home.locator("#pasted").press("Control+End")
    home.locator("#pasted").press_sequentially("cat,cat")
    expect(home.locator("#stale")).to_be_visible()
    document = document_of(home)
    assert (document["rows"], len(document["gates"])) == (5, 1)


def test_a_report_names_its_file_and_is_marked_while_the_form_says_something_else(home):
    choose(home, gzip.compress(PETS.encode()), "pets.v2.csv.gz")
    evaluate(home)
    expect(home.locator("#result h2")).to_have_text("Report of pets.v2.csv.gz")
    for button, name in (("Download HTML", "pets.v2-report.html"), ("Download JSON", "pets.v2-report.json")):
        with home.expect_download() as started:
            home.get_by_role("button", name=button).click()
        assert started.value.suggested_filename == name
    assert "<h1>Report of pets.v2.csv" in download(home, "Download HTML")
    for name, value in (("gates", "overall.accuracy >= 0.1"), ("group_by", "y_true")):
        expect(home.locator("#stale")).to_be_hidden()
        set_options(home, **{name: value})
        expect(home.locator("#stale")).to_be_visible()
        set_options(home, **{name: ""})
    set_options(home, gates="overall.accuracy >= 0.1")
    home.get_by_role("button", name="Update the report").click()
    expect(home.locator("#stale")).to_be_hidden()
    assert len(json.loads(download(home, "Download JSON"))["gates"]) == 1


def test_a_file_that_changes_spoils_no_download_and_is_not_scored_as_it_was(home, tmp_path):
    path = tmp_path / "pets.csv"
    path.write_text(PETS)
    home.set_input_files("#file", path)
    evaluate(home)
    report_in(home)
    path.write_text(PETS + "cat,cat\n")
    os.utime(path, (0, 1e9))
    assert json.loads(download(home, "Download JSON"))["rows"] == 4
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text('"pets.csv" has changed or moved')
    home.set_input_files("#file", path)
    expect(home.locator("#tables tbody tr")).to_have_count(5)
    assert document_of(home)["rows"] == 5


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("a.csv", "y_true,y_pred\né,é\n".encode("cp1252"), "Text encoding: Western (cp1252)"),
        ("a.csv", "a,b\n0.5,y\n", "Choose the columns of the true labels and of the predictions."),
        ("a.csv", "animal,y_pred\ncat,cat\ndog,dog\n", "Choose the column of the true labels."),
        ("a.csv", "y_true,b\nx,y\n", "Choose the column of the predictions."),
        ("a.csv", "y_true,y_score\nx,0.1\ny,0.9\n", "Positive class: y"),
        ("a.csv", "y_true,y_pred\nx,x\n,x\n", "No true label: Drop the row"),
        ("a.csv", "y_true,y_pred\nx|y,x\ny,x|y\n", "list it under Classes"),
        ("a.csv", "y_true,y_pred\nCat,cat\n", "Doubtful input: Score it, with a finding"),
        ("a.csv", '[{"a": 1}]', "Rename the file to end in .json."),
        ("a.json", "a,b\nx,y\n", "rename the file to end in .csv"),
        ("a.json", '{"y_true": [1], oops', "rename the file to end in .jsonl"),
    ],
)
def test_a_refusal_is_in_the_pages_words(home, name, table, words):
    choose(home, table, name)
    evaluate(home)
    expect(home.locator("progress")).to_be_hidden()
    expect(home.get_by_role("alert")).to_contain_text(words)
    assert not re.search(r"(?i)content.type|charset|_column|\w=|_label", home.get_by_role("alert").inner_text())


def test_a_fix_that_has_no_control_goes_to_the_box_for_others(home):
    choose(home, "y_true,y_pred,timestamp\na,a,1740787200\n")
    set_options(home, window="1d")
    evaluate(home)
    home.locator("#problem button").first.click()
    report_in(home)
    expect(home.locator("#others")).to_have_value("timestamp_unit=s")


def test_another_encoding_keeps_the_chosen_columns_though_their_names_change(home):
    choose(home, "n°,třída,odhad\n1,č,č\n2,ř,č\n".encode("cp1250"))
    home.get_by_role("button", name="If Windows saved it").click()
    set_options(home, y_true="tøída", y_pred="odhad", charset="cp1250")
    expect(chosen(home, "y_true")).to_have_text("třída")
    expect(chosen(home, "y_pred")).to_have_text("odhad")
    assert [row["label"] for row in document_of(home)["per_class"]] == ["č", "ř"]


def test_a_wide_table_has_all_its_names_and_shows_those_in_use_first(home):
    names = [f"a_feature_of_the_model_{number}" for number in range(400)]
    choose(home, ",".join([*names, "actual", "predicted"]) + "\n" + "0.5," * 400 + "cat,dog\n")
    expect(home.locator("#y_true option")).to_have_text(["actual (found)", *names, "actual", "predicted"])
    expect(home.locator("#tables th").first).to_have_text("True labelactual")
    expect(home.locator("figcaption")).to_contain_text("40 of its 402 columns")


def test_the_positive_class_is_a_menu_of_the_chosen_truth(home):
    choose(home, "outcome,risk\n" + "fine,0.1\n" * 500 + "fraud,0.9\n")
    expect(home.locator("#pos_label")).to_be_hidden()
    set_options(home, y_true="outcome", y_score="risk")
    expect(home.locator("#pos_label option")).to_have_text(["Not set", "fine", "fraud"])
    set_options(home, pos_label="fraud")
    assert document_of(home)["overall"]["accuracy"] == 1


def test_of_a_large_text_only_the_start_is_sent_to_be_shown(home):
    note = "x" * 90_000
    choose(home, "y_true,y_score,note\n" + f"a,0.1,{note}\n" * 100 + "b,0.9,\n")
    expect(home.locator("#pos_label option")).to_have_text(["Not set", "a"])
    evaluate(home)
    home.get_by_role("button", name='If it is for "b"').click()
    expect(report_in(home).locator("header")).to_contain_text("101 rows")


def test_a_workbook_names_its_sheet_and_offers_the_columns_of_the_others(home):
    rows = [line.split(",") for line in PETS.split()[1:]]
    choose(home, workbook(Costs=[["item", "price"], ["tea", 2]], Pets=[["animal", "guess"], *rows]), "all.xlsx")
    expect(home.locator("figcaption")).to_contain_text("sheet “Costs”: 2 columns. Not read: “Pets”.")
    set_options(home, y_true="animal")
    expect(home.locator("figcaption")).to_contain_text("sheet “Pets”")
    set_options(home, y_pred="guess")
    assert document_of(home)["overall"]["accuracy"] == 0.75


def test_the_truth_may_be_a_file_of_its_own(home, tmp_path):
    files = {
        "answers.csv": "batch,key,y_pred\n1,d,dog\n1,c,dog\n1,b,dog\n1,a,cat\n".encode("utf-16"),
        "gold.csv": b"key,y_true\na,cat\nb,cat\nc,dog\nd,dog\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    choose(home, files["answers.csv"], "answers.csv")
    set_options(home, gates="overall.accuracy >= 0.1")
    choose(home, files["gold.csv"], "gold.csv", into="#truth-file")
    expect(home.locator("#id option")).to_have_text(["key (found)", "Their order", "batch", "key", "y_pred"])
    set_options(home, id="key")
    document = document_of(home)
    assert (document["overall"]["accuracy"], len(document["gates"])) == (0.75, 1)
    expect(home.locator("#result h2")).to_have_text("Report of answers.csv, against the truth in gold.csv")
    assert run_copied_command(home, tmp_path)[1] == unnamed_html(home)

    choose(home, PETS)
    expect(home.locator("#chosen-truth")).to_be_empty()
    assert document_of(home)["options"].keys().isdisjoint({"id_column", "gates"})


def test_a_truth_in_another_encoding_is_mended_alone(home):
    choose(home, "id,y_pred\n1,café\n2,thé\n", "answers.csv")
    choose(home, "id,y_true\n1,café\n2,thé\n".encode("cp1252"), "gold.csv", into="#truth-file")
    home.get_by_role("button", name="Truth's text encoding: Western (cp1252)").click()
    expect(home.locator("#tables tbody tr")).to_have_text(["café1", "thé2"] * 2)
    document = document_of(home)
    assert [(row["label"], row["f1"]) for row in document["per_class"]] == [("café", 1), ("thé", 1)]
    assert (document["options"]["truth_charset"], "charset" in document["options"]) == ("cp1252", False)


def test_a_truth_does_not_take_on_the_encoding_of_the_predictions(home):
    choose(home, "id,y_pred\n1,café\n2,tea\n".encode("cp1252"), "answers.csv")
    home.get_by_role("button", name="If Windows saved it").click()
    choose(home, "id,y_true\n1,café\n2,tea\n", "gold.csv", into="#truth-file")
    assert document_of(home)["overall"]["accuracy"] == 1


def test_doubtful_input_can_be_scored_as_it_is_and_the_report_says_so(home):
    choose(home, "y_true,y_pred\nCat,cat\ncat,cat\n")
    evaluate(home)
    last = home.locator("#problem button").last
    expect(last).to_contain_text("To score it as it is")
    last.click()
    report = report_in(home)
    expect(chosen(home, "on_doubt")).to_have_text("Score it, with a finding")
    (doubt,) = (found for found in document_of(home)["findings"] if found["code"] == "doubtful_labels")
    expect(report.get_by_text(doubt["message"][:30])).to_be_visible()


def test_ids_may_have_another_name_in_the_truth(home):
    choose(home, "id,y_pred\nb,dog\na,cat\n")
    choose(home, "pet_id,y_true\na,cat\nb,dog\n", "gold.csv", into="#truth-file")
    evaluate(home)
    home.get_by_role("button", name="Truth's id: pet_id").click()
    expect(home.locator("#tables th small")).to_have_text(["Prediction", "Id", "True label", "Id"])
    assert document_of(home)["overall"]["accuracy"] == 1


def test_a_fix_can_set_a_key_of_two_columns(home):
    choose(home, "doc_id,word,y_pred\n1,y,b\n1,x,a\n2,y,a\n2,x,b\n")
    choose(home, "doc_id,word,y_true\n1,x,a\n1,y,b\n2,x,b\n2,y,a\n", "gold.csv", into="#truth-file")
    evaluate(home)
    home.get_by_role("button", name="Match rows by: doc_id, word").click()
    document = document_of(home)
    assert (document["overall"]["accuracy"], document["options"]["id_column"]) == (1, ["doc_id", "word"])


def test_each_cause_of_a_refusal_of_two_tables_is_shown(home):
    choose(home, "key,a.b,c\n1,x,y\n")
    choose(home, "row,d,e\n1,x,y\n", "gold.csv", into="#truth-file")
    evaluate(home)
    expect(home.locator("#problem p").first).to_contain_text(
        "In the truth: Choose the column of the true labels. In the predictions: Choose the column of the predictions. "
        "It is not clear which column the rows match by"
    )


def test_of_two_sheets_that_fit_one_is_chosen_by_a_button(home):
    rows = [line.split(",") for line in PETS.split()[1:]]
    choose(home, workbook(Train=[["y_true", "y_pred"], rows[0]], Test=[["y_true", "y_pred"], *rows]), "all.xlsx")
    expect(home.locator("figcaption")).to_contain_text("Not read: “Test”")
    home.get_by_role("button", name="Evaluate").click()
    home.get_by_role("button", name='To read "Test"').click()
    expect(home.locator("figcaption")).to_contain_text("sheet “Test”")
    expect(report_in(home).locator("header")).to_contain_text("4 rows")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ({"missing_truth": "estimate"}, {"missing_truth": "estimate"}),
        ({"window": "1d", "reference_until": "2025-03-05"}, {"window": "1d", "reference_until": "2025-03-05"}),
        ({"group_by": "region", "gaps": True}, {"group_by": ["region"], "include": ["gaps"]}),
        ({"ordinal": True, "labels": "1\n0"}, {"ordinal": True, "labels": [1, 0]}),
        ({"objective": "precision"}, {"target_precision": 0.9}),
        ({"objective": "fpr", "target_fpr": "0.2"}, {"target_fpr": 0.2}),
        ({"objective": "cost", "cost_fn": "5"}, {"cost_fp": 1, "cost_fn": 5}),
    ],
)
def test_a_field_shows_once_it_applies_and_sets_its_option(home, tmp_path, values, options):
    choose(home, SCORES)
    for name in set(list(values)[1:]) - {"labels"}:
        assert home.locator(f"#{name}").evaluate("control => control.closest('.field').hidden")
    if "objective" in values:
        set_options(home, objective="recall")  # it must leave nothing behind
    set_options(home, **values)
    (tmp_path / "scores.csv").write_text(SCORES)
    expected = classmetrics.evaluate_files(tmp_path / "scores.csv", confidence_level=0.95, **options)
    assert document_of(home) == expected.to_dict()


def test_firefox_gives_a_second_report_starts_a_new_file_clean_and_saves_what_it_showed(firefox, service, tmp_path):
    def saved(name):
        firefox.click("#save-json")
        path = firefox.downloads / f"{name}-report.json"
        return json.loads(wait_until(lambda: path.exists() and path.read_text()))

    def see_report(name, text):
        firefox.wait_for("#scored", name)
        with firefox.frame("iframe"):
            firefox.wait_for("header", text)
            height = firefox.run("return document.body.offsetHeight")
        wait_until(lambda: firefox.run("return document.querySelector('iframe').clientHeight") == height + 1)

    def give(name):
        (tmp_path / name).write_text(SCORES)
        firefox.type("#file", tmp_path / name)
        firefox.wait_for("#chosen", name)
        firefox.wait_for("#tables", name)

    firefox.open(service.url)
    firefox.click("#sample")
    see_report("digits.csv", "464 rows")

    give("first.csv")
    firefox.type("#threshold", "0.3")
    firefox.click("#evaluate")
    see_report("first.csv", "60 rows")
    (tmp_path / "first.csv").write_text(SCORES.replace("0.35", "0.25"))
    assert saved("first")["overall"]["accuracy"] == 0.4
    firefox.type("#gates", "overall.accuracy >= 0.9")
    firefox.wait_for("#stale", "Out of date")
    firefox.click("#evaluate")
    firefox.wait_for("#problem", "has changed")

    give("second.csv")
    firefox.click("#evaluate")
    see_report("second.csv", "60 rows")
    document = saved("second")
    assert (document["overall"]["accuracy"], "gates" in document) == (1, False)
