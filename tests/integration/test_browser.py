"""The pages, in real Chromium. Every test also fails on a console error or a request to anywhere else."""

import gzip
import io
import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

import classmetrics
from tests.serving import EXAMPLES, serving, wait_until

PETS = "y_true,y_pred\ncat,cat\ncat,dog\ndog,dog\ndog,dog\n"
PETS_ROWS = [["cat", "1.000", "0.500", "0.667", "2", "1"], ["dog", "0.667", "1.000", "0.800", "2", "3"]]
RECORDS = [{"animal": true, "guess": guess} for true, guess in (line.split(",") for line in PETS.split()[1:])]
HOSTILE = "<img src=x onerror=alert(1)></script>'$(touch hit)`touch hit`"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, complaints, addresses = context.new_page(), [], []

        def on_console(message):
            # Chromium logs each refusal, and the page asks for one to learn a file's columns.
            is_refusal = "status of 4" in message.text and "/v1/evaluate" in message.location["url"]
            if message.type in ("error", "warning") and not is_refusal:
                complaints.append(message.text)

        page.on("console", on_console)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        context.on("request", lambda request: addresses.append(request.url))
        yield page
        assert complaints == []
        folder = page.url.partition("#")[0].rpartition("/")[0]
        assert [url for url in addresses if not url.startswith((f"{folder}/", "data:", "blob:"))] == []


@pytest.fixture
def home(page, service):
    page.goto(service.url)
    return page


def choose(page, content, name="table.csv"):
    buffer = content.encode() if isinstance(content, str) else content
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": buffer})
    expect(page.locator("progress")).to_be_hidden()


def evaluate(page):
    page.get_by_role("button", name="Evaluate").click()


def report_in(page):
    report = page.frame_locator("iframe")
    expect(report.locator("#classes button").first).to_be_visible()
    return report


def class_rows(report):
    """What can be seen of the per-class table, without the intervals."""
    return report.locator("#classes tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].filter(c => c.checkVisibility()).map(c => c.firstChild.textContent))"
    )


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path().read_text()


def run_copied_command(page, folder, **variables):
    page.get_by_role("button", name="Copy curl command").click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    command = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(["sh", "-c", command], cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    return command, (folder / "report.html").read_text()


def open_saved(page, folder, html):
    (folder / "saved.html").write_text(html)
    page.goto((folder / "saved.html").as_uri())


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

    home.select_option("#y_baseline", "")  # the downloads are of the report shown, whatever the form says by now
    gates = ["macro.f1 >= 0.75", "per_class.recall >= 0.7"]
    expected = classmetrics.evaluate_files(
        EXAMPLES / "digits.csv", y_baseline_column="old_model", confidence_level=0.95, gates=gates
    )
    assert json.loads(download(home, "Download JSON")) == expected.to_dict()
    assert download(home, "Download HTML") == run_copied_command(home, tmp_path)[1]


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


def parquet(records):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), buffer)
    return buffer.getvalue()


OWN_NAMES = PETS.replace("y_true,y_pred", "animal,guess")
FILES = {
    "a.csv": OWN_NAMES,
    "titled.csv": "My export\n\n" + OWN_NAMES.replace(",", ";"),
    "a.tsv.gz": gzip.compress(OWN_NAMES.replace(",", "\t").encode()),
    "utf16.txt": OWN_NAMES.encode("utf-16"),
    "a.json": json.dumps(RECORDS),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "part-0": parquet(RECORDS),
}


@pytest.mark.parametrize("name", FILES)
def test_columns_are_chosen_from_the_files_own_header(home, name):
    choose(home, FILES[name], name)
    expect(home.locator("#y_true option")).to_have_text(["Choose…", "animal", "guess"])
    home.get_by_label("True label", exact=True).select_option("animal")
    home.get_by_label("Prediction", exact=True).select_option("guess")
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS


def test_a_dropped_file_is_read(home):
    dragged = home.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'pets.csv')); return data }", PETS
    )
    home.dispatch_event("#drop", "drop", {"dataTransfer": dragged})
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS


@pytest.mark.parametrize("text", [PETS, '{"confusion_matrix": [[1, 1], [0, 2]], "labels": ["cat", "dog"]}'])
def test_pasted_text_is_read(home, text, tmp_path):
    home.get_by_label("Or paste a table").fill(text)
    evaluate(home)
    assert class_rows(report_in(home)) == PETS_ROWS
    assert run_copied_command(home, tmp_path)[1] == download(home, "Download HTML")


def test_label_sets_are_not_taken_for_the_header(home):
    choose(home, "labels,predictions\na|b|c,a|b\nc,c\n")
    home.select_option("#route", label="Several (multilabel)")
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
    ("table", "typed", "control", "settle", "outcome"),
    [
        (TALLY, {}, "count", pick("n"), "7 rows"),
        (TALLY, {}, "count", pick("None: each row counts once"), "2 rows"),
        ("animal,y_pred\na,a\n", {}, "y_true", pick("animal"), "1 row"),
        ("y_true,y_score\na,0.9\nb,0.2\n", {}, "pos_label", write("a"), "2 rows"),
        (
            "y_true,y_pred,y_score\na,a,0.9\nb,b,0.2\n",
            {},
            "pos_label",
            lambda p: p.select_option("#y_score", ""),
            "2 r",
        ),
        ("y_true,y_score\n1,3\n0,-2\n", {}, "threshold", write("0"), "2 rows"),
        ("y_true,y_pred\nEU,EU\nNA,NA\n", {}, "na_values", tick, "2 classes"),
        ("y_true,y_pred\nCat,cat\n", {}, "label_match", pick("One class (loose)"), "1 class"),
        ("y_true,y_pred\na,a\n,a\n", {}, "missing_truth", pick("Drop the row"), "1 dropped"),
        ("y_true,y_pred\na,a\na,\n", {}, "missing_prediction", pick("Count it as wrong"), "1 unanswered"),
        ("y_true,y_pred\né,é\n".encode("cp1252"), {}, "charset", pick("Western (cp1252)"), "1 row"),
        (PETS, {"gates": "macro.f2 >= 1"}, "gates", write("macro.f1 >= 1"), "4 rows"),
        (PETS, {"others": "betta=2"}, "others", write("beta=2"), "4 rows"),
        ("y_true,y_pred,day\na,a,2025-03-01\n", {"window": "1d"}, "timestamp", pick("day"), "1 group"),
        ("y_true,y_pred,timestamp\na,a,1740787200\n", {"window": "1d"}, "others", write("timestamp_unit=s"), "1 group"),
    ],
)
def test_a_refusal_is_shown_at_the_control_that_settles_it(home, table, typed, control, settle, outcome):
    choose(home, table)
    for name, text in typed.items():
        home.locator(f"#{name}").evaluate("(control, text) => control.value = text", text)
    evaluate(home)
    expect(home.locator(f".field:has(> #{control}) > [role=alert]")).to_be_visible()
    expect(home.locator(f"#{control}")).to_be_focused()
    settle(home)
    evaluate(home)
    expect(report_in(home).locator("header")).to_contain_text(outcome)
    expect(home.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(
    ("code", "detail", "control"),
    [
        ("column_not_found", "The first row looks like data. Name the columns with header=<names>.", "others"),
        ("no_rows", "The only row was taken for names. Set header=<names>.", "others"),
        ("mixed_label_types", "y_true has text and y_pred has numbers. Pair them with label_map.", "others"),
        ("invalid_request", "y_score is not a probability. Set score_type.", "others"),
        ("no_rows", "The table is empty. It needs a header and at least one row.", "choose"),
        ("column_not_found", "The header lacks it. Name the right one with y_true_column=<name>.", "y_true"),
    ],
)
def test_a_refusal_that_names_an_option_with_no_control_goes_to_the_box_for_others(home, code, detail, control):
    choose(home, PETS)
    refusal = {"status": 422, "content_type": "application/problem+json", "json": {"code": code, "detail": detail}}
    home.route("**/v1/evaluate?*format=html*", lambda route: route.fulfill(**refusal))
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text(detail)
    expect(home.locator(f"#{control}")).to_be_focused()


def test_a_broken_file_shows_the_services_message_and_no_stale_report(home, http):
    choose(home, PETS)
    evaluate(home)
    report_in(home)
    broken = PETS + "cat,cat,cat\n"
    choose(home, broken)
    evaluate(home)
    problem = http.post("/v1/evaluate", content=broken, headers={"content-type": "text/csv"}).json()
    expect(home.locator("#source > [role=alert]")).to_contain_text(problem["detail"])
    expect(home.locator("#result")).to_be_hidden()


def test_hostile_names_stay_text_on_the_page_and_in_the_command(home, tmp_path):
    label, name = HOSTILE[:37], "-'$(touch hit)' \"<b>\".csv"
    table = f"{HOSTILE},y_score,{HOSTILE}2\n{label},0.9,{HOSTILE}\nz,0.2,{HOSTILE}\n"
    (tmp_path / name).write_text(table)
    choose(home, table, name)
    home.select_option("#y_true", HOSTILE)
    home.select_option("#group_by", f"{HOSTILE}2")
    evaluate(home)
    expect(home.get_by_role("alert")).to_contain_text(label)
    home.fill("#pos_label", label)
    evaluate(home)
    report = report_in(home)
    assert class_rows(report)[0][0] == label
    expect(report.locator(".legend bdi").first).to_have_text(label)
    assert home.locator("img, #chosen b").count() + report.locator("img").count() == 0
    assert run_copied_command(home, tmp_path)[1] == download(home, "Download HTML")

    home.fill("#pasted", table)
    evaluate(home)
    assert run_copied_command(home, tmp_path)[1] == download(home, "Download HTML")
    assert not (tmp_path / "hit").exists()


def test_a_slow_upload_shows_its_progress(home):
    choose(home, "y_true,y_pred\n" + "cat,dog\n" * 250_000)
    expect(home.locator("#columns")).to_be_visible()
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
            reply = httpx.request(self.command, url, headers=self.headers.items(), content=body)
            self.send_response_only(reply.status_code)
            for header in reply.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(reply.content)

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
        expect(page.get_by_role("alert")).to_contain_text("This service needs an API key.")
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        expect(report_in(page).locator("header")).to_contain_text("464 rows")
        command, html = run_copied_command(page, tmp_path, CLASSMETRICS_TOKEN=key)
        assert key not in command
        assert html == download(page, "Download HTML")
        page.get_by_role("link", name="API explorer").click()
        expect(page.locator(".opblock").first).to_be_visible()


def test_the_api_explorer_can_make_a_request(page, service):
    page.goto(f"{service.url}/docs")
    page.locator('.opblock-summary-path[data-path="/v1/evaluate"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def test_a_saved_report_sorts_by_keyboard_with_undefined_values_last(page, tmp_path):
    report = classmetrics.evaluate([2, 2, 10, 10, 1], [2, 10, 10, 10, 10], zero_division="nan")
    open_saved(page, tmp_path, report.render("html"))
    classes = page.locator("#classes")
    for column, order in (("Precision", "10 2 1"), ("Precision", "2 10 1"), ("Class", "1 2 10"), ("Class", "10 2 1")):
        classes.get_by_role("button", name=column).press("Enter")
        assert [row[0] for row in class_rows(page)] == order.split()
    expect(classes.get_by_role("button", name="Specificity")).to_be_hidden()
    classes.get_by_label("All columns").check()
    expect(classes.get_by_role("button", name="Specificity")).to_be_visible()


def test_nothing_is_wider_than_a_phone(home):
    home.set_viewport_size({"width": 360, "height": 700})
    long = "W" * 300
    choose(home, f"y_true,y_pred,y_baseline,timestamp,{long}\n{long},b,b,2025-03-01,{long}\nb,b,b,2025-03-09,{long}\n")
    home.fill("#window", "1d")
    home.fill("#gates", "per_class.recall >= 0.5")
    home.select_option("#group_by", long)
    evaluate(home)
    for document in (report_in(home), home):
        assert document.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0


def test_dark_mode_is_for_screens_and_print_shows_every_row(page, tmp_path):
    open_saved(page, tmp_path, classmetrics.evaluate(list(range(100)), list(range(100))).render("html"))
    rows_hidden = "box => box.scrollHeight > box.clientHeight"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 22, 29)")
    assert page.locator("#classes .scroll").evaluate(rows_hidden)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert not page.locator("#classes .scroll").evaluate(rows_hidden)


def test_a_notebook_and_the_report_do_not_restyle_each_other(page, tmp_path):
    report = classmetrics.evaluate(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    notebook = "<!doctype html><meta charset=utf-8><style>td { display: none }</style><h1>Notes</h1>"
    open_saved(page, tmp_path, notebook + report._repr_html_())
    assert class_rows(report_in(page)) == PETS_ROWS
    expect(page.locator("h1")).to_have_css("font-size", "32px")


def test_a_fix_is_a_button(home):
    choose(home, "kind,my guess\ncat,cat\ncat,dog\ndog,Dog\ndog,dog\n,dog\n")
    evaluate(home)
    for _ in range(3):  # the columns, the spelling and the row without truth
        fix = home.locator("#problem button").first
        asked = fix.inner_text()
        fix.click()
        expect(home.get_by_role("button", name=asked, exact=True)).to_have_count(0)
    assert [row[1:] for row in class_rows(report_in(home))] == [row[1:] for row in PETS_ROWS]
