"""What a person does on the upload page."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

CONTENTS = re.compile("/page/contents")
PETS = "y_true,y_pred\ncat,cat\ncat,dog\ndog,dog\ndog,dog\n"
PETS_ROWS = [["cat", "1.000", "0.500", "0.667", "2", "1"], ["dog", "0.667", "1.000", "0.800", "2", "3"]]


def settle(page):
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def choose_all(page, contents, into="#file"):
    buffers = {name: content.encode() if isinstance(content, str) else content for name, content in contents.items()}
    files = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in buffers.items()]
    with page.expect_response(CONTENTS):
        page.set_input_files(into, files)
    settle(page)


def choose(page, content, name="table.csv", into="#file"):
    choose_all(page, {name: content}, into)


def drop(page, text, name, onto="#drop"):
    dragged = page.evaluate_handle(
        "([text, name]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data }",
        [text, name],
    )
    with page.expect_response(CONTENTS):
        page.dispatch_event(onto, "drop", {"dataTransfer": dragged})
    settle(page)


def paste(page, text):
    with page.expect_response(CONTENTS):
        page.get_by_label("Or paste a table").fill(text)
    settle(page)


def set_options(page, **values):
    """By their controls' ids, as a person would: the section is opened, and the field must be there to be seen."""
    for name, value in values.items():
        control = page.locator(f"#{name}")
        for summary in page.locator(f"details:not([open]):has(#{name}) > summary").all():
            summary.click()
        if value is True:
            control.check()
        elif isinstance(value, list):
            for column in value:
                control.get_by_label(column, exact=True).check()
        elif control.evaluate("control => 'options' in control"):
            control.select_option(value)
        else:
            control.fill(value)
            control.blur()
        settle(page)


def chosen(page, name):
    return page.locator(f"#{name} option:checked")


def document_of(page):
    """Evaluates, and gives the report as data."""
    with page.expect_response(re.compile("/v1/(evaluate|compare)")):
        evaluate(page)
    expect(page.locator("progress")).to_be_hidden()
    assert page.get_by_role("alert").all_inner_texts() == []
    return json.loads(download(page, "Download JSON"))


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


def unnamed_html(page, kind="Report", title="Classification report"):
    """The saved report, without the names of its files, which only the page knows."""
    html, names = re.subn(f"(<title>|<h1>){kind} of [^<]+", rf"\1{title}", download(page, "Download HTML"))
    assert names == 2
    return html


def run_copied_command(page, folder, **variables):
    page.get_by_role("button", name="Copy curl command").click()
    expect(page.locator("#copied")).to_have_text("Copied.")
    command = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(["sh", "-c", command], cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    return command, max(folder.glob("*-report.html"), key=os.path.getmtime).read_text()
