"""The HTML report in real browsers: on a desktop, on a phone and on paper."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

import classmetrics
from tests.serving import EXAMPLES

PHONE = {"width": 390, "height": 800}
LONG = "Customer support / billing / refunds and chargebacks / escalated / tier"


@pytest.fixture
def saved(tmp_path):
    def address(report):
        path = tmp_path / "saved.html"
        path.write_text(report if isinstance(report, str) else report.render("html"))
        return path.as_uri()

    return address


class Chromium:
    """With the methods of `Firefox`, for what must hold in both."""

    def __init__(self, page):
        self.open, self.click, self.type, self.text = page.goto, page.click, page.fill, page.inner_text
        self._page = page

    def run(self, script):
        return self._page.evaluate(f"() => {{ {script} }}")

    def pdf(self):
        return self._page.pdf(format="A4", margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))


@pytest.fixture(params=["chromium", "firefox"])
def either(request):
    is_firefox = request.param == "firefox"
    return request.getfixturevalue("firefox") if is_firefox else Chromium(request.getfixturevalue("page"))


def printed_pages(browser):
    """The text that lies on each page."""
    assert shutil.which("pdftotext"), "these tests need pdftotext, from Poppler, on the PATH"
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=browser.pdf(), check=True, capture_output=True).stdout
    return text.decode().split("\f")[:-1]


def names(browser, section):
    rows = f"[...[...document.querySelectorAll('#{section} tbody')].at(-1).rows]"
    return browser.run(f"return {rows}.filter(row => row.checkVisibility()).map(row => row.cells[0].textContent)")


def sort_button(section, column):
    return f"#{section} [aria-label='Sort by {column}']"


def crowded():
    labels = ["上下", "👍👎", *(f"{LONG} {end}" for end in range(12))]
    return classmetrics.evaluate(labels, labels, include=["confusion_matrix"])


def test_a_saved_report_sorts_by_keyboard_with_undefined_values_last(page, saved):
    page.goto(saved(classmetrics.evaluate([2, 2, 10, 10, 1], [2, 10, 10, 10, 10], zero_division="nan")))
    for column, order in (("Precision", "10 2 1"), ("Precision", "2 10 1"), ("Class", "1 2 10"), ("Class", "10 2 1")):
        page.press(sort_button("classes", column), "Enter")
        assert names(Chromium(page), "classes") == order.split()
    expect(page.locator(sort_button("classes", "Specificity"))).to_be_hidden()
    page.locator("#classes").get_by_label("All columns").check()
    expect(page.locator(sort_button("classes", "Specificity"))).to_be_visible()


def test_negative_labels_and_groups_sort_as_numbers(either, saved):
    labels = [-1, 0, -10, 3, -2]
    either.open(saved(classmetrics.evaluate(labels, labels, group_values={"g": labels})))
    either.click(sort_button("classes", "Class"))
    assert names(either, "classes") == ["-10", "-2", "-1", "0", "3"]
    either.click(sort_button("groups", "Group"))
    assert names(either, "groups") == ["g: -10", "g: -2", "g: -1", "g: 0", "g: 3"]


def test_a_long_comparison_is_sorted_and_filtered_over_every_class(either, saved):
    labels = list(range(150))
    either.open(saved(classmetrics.evaluate(labels, [1, *labels[1:]], y_baseline=[*labels[:-1], 148])))
    assert either.text("#baseline .tools .note") == "All 150 classes. Largest loss in F1 first."
    for _ in range(2):
        either.click(sort_button("baseline", "Δ F1"))
    assert names(either, "baseline")[:2] == ["149", "148"]
    assert either.text("#baseline .order") == "Sorted by Δ F1, descending."
    either.type("#baseline [type=search]", "49")
    assert names(either, "baseline") == ["49", "149"]  # the exact match leads
    assert either.text("#baseline output") == "Only the 2 with “49” shown."
    assert len(names(either, "classes")) == 150


def test_a_cleared_filter_gives_the_order_back(page, saved):
    page.goto(saved(classmetrics.evaluate(list(range(200)), [*range(1, 8), 7, *range(8, 200)])))
    first, before = page.locator("#classes tbody tr:visible th").first, page.inner_text("#classes tbody")
    page.fill("#classes [type=search]", "19")
    expect(first).to_have_text("19")
    page.fill("#classes [type=search]", "")
    assert page.inner_text("#classes tbody") == before


def test_upright_headings_are_not_upside_down_and_long_ones_are_whole(either, saved):
    either.open(saved(crowded()))
    headings = either.run("""
        return [...document.querySelectorAll(".heatmap th[scope=col] bdi")].map(name => {
            const [text, range, cell] = [name.firstChild, new Range(), name.parentElement.getBoundingClientRect()];
            const box = (start, end) => {
                range.setStart(text, start);
                range.setEnd(text, end);
                return range.getBoundingClientRect();
            };
            const [all, half] = [box(0, text.length), text.length >> 1];
            const fits = all.left >= cell.left - 2 && all.right <= cell.right + 2 && all.bottom <= cell.bottom + 2;
            return [text.data, {fits, readsDown: box(0, half).top < box(half, text.length).top}];
        })""")
    assert [own["readsDown"] for name, own in headings if name in ("上下", "👍👎")] == [True, True]
    assert [own["fits"] for name, own in headings if name.startswith(LONG)] == [True] * 12


def test_the_classes_start_on_the_first_screen(page, saved):
    gates = ["macro.f1 >= 0.75", "per_class.recall >= 0.7"]
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(saved(classmetrics.evaluate_files(EXAMPLES / "digits.csv", confidence_level=0.95, gates=gates)))
    expect(page.locator("#classes tbody tr").first).to_be_in_viewport(ratio=0.9)


def test_nothing_is_wider_than_a_phone(page, saved):
    long = "W" * 300
    columns = {"y_baseline": ["b"] * 2, "y_score": [0.2, 0.1], "group_values": {long: [long] * 2}}
    options = {"window": "1d", "gates": [f"per_class[{long}].recall >= 0.5"], "include": ["confusion_matrix", "curves"]}
    days = ["2025-03-01", "2025-03-09"]
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(
        saved(classmetrics.evaluate([long, "b"], ["b"] * 2, timestamp=days, pos_label=long, **columns, **options))
    )
    assert page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0


def test_on_a_phone_the_heat_map_breaks_no_word(page, saved):
    labels = ["benign", "adenocarcinoma"]
    page.set_viewport_size(PHONE)
    page.goto(saved(classmetrics.evaluate(labels, labels, include=["confusion_matrix"])))
    long, short = (name.bounding_box() for name in page.locator(".heatmap th[scope=col] bdi").all())
    assert long["height"] == short["height"]


def test_on_a_phone_a_table_says_that_it_scrolls_and_keeps_its_row_labels(page, saved):
    page.goto(saved(crowded()))
    sign = page.locator("#classes").get_by_text("Scroll sideways")
    expect(sign).to_be_hidden()
    page.set_viewport_size(PHONE)
    expect(sign).to_be_visible()
    heatmap = page.get_by_role("group", name="Confusion matrix")
    expect(page.locator("#confusions").get_by_text("Scroll sideways").first).to_be_visible()
    assert heatmap.evaluate("box => { box.scrollLeft = box.scrollWidth; return box.scrollLeft }") > 100
    assert 0 < heatmap.locator("th[scope=row]").first.bounding_box()["x"] < 20


def test_dark_mode_is_for_screens_and_print_shows_every_row(page, saved):
    page.goto(saved(classmetrics.evaluate(list(range(100)), list(range(100)))))
    rows_hidden = "box => box.scrollHeight > box.clientHeight"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 22, 29)")
    assert page.locator("#classes .scroll").evaluate(rows_hidden)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert not page.locator("#classes .scroll").evaluate(rows_hidden)


def test_a_printed_table_has_its_headings_on_every_page(either, saved):
    labels = [f"kind{number:03}" for number in range(130)]
    either.open(saved(classmetrics.evaluate(labels, labels)))
    pages = [text for text in printed_pages(either) if re.search(r"kind\d+ 1\.000", text)]
    assert len(pages) >= 3
    assert all("Class Precision Recall F1 Support Predicted" in text for text in pages)


def test_all_columns_fit_on_paper(either, saved):
    columns = {"y_score": [0.9, 0.4, 0.6, 0.1], "count": [111_111, 222_222, 333_333, 444_444], "pos_label": LONG}
    report = classmetrics.evaluate([LONG, LONG, "b", "b"], **columns, beta=2, confidence_level=0.95)
    either.open(saved(report))
    either.click("#classes .more input")
    assert "111,111 333,333 222,222 444,444" in " ".join(printed_pages(either)[0].split())  # the last four columns


@pytest.mark.parametrize("media", ["screen", "print"])
def test_nothing_sticks_out_of_its_chart_or_of_the_paper(page, saved, media):
    labels, days = [f"{LONG} {end}" for end in range(4)], [f"2025-03-0{day}" for day in range(1, 5)]
    page.goto(saved(classmetrics.evaluate(labels, labels, timestamp=days, window="1d", confidence_level=0.95)))
    for box in page.get_by_label("All columns").all():
        box.check()
    page.emulate_media(media=media)
    page.set_viewport_size(PHONE if media == "screen" else {"width": 718, "height": 1000})  # A4, less its margins
    overhangs = page.locator(".plot text").evaluate_all(
        "all => all.map(t => t.getBoundingClientRect().right - t.closest('figure').getBoundingClientRect().right)"
    )
    assert max(overhangs) <= 0
    assert page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0


def test_a_notebook_and_the_report_do_not_restyle_each_other(page, saved):
    report = classmetrics.evaluate(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    notebook = "<!doctype html><meta charset=utf-8><style>td { display: none }</style><h1>Notes</h1>"
    page.goto(saved(notebook + report._repr_html_()))
    precision = page.frame_locator("iframe").locator("#classes td").first
    expect(precision).to_be_visible()
    expect(precision).to_have_text("1.000")
    expect(page.locator("h1")).to_have_css("font-size", "32px")


def test_long_cells_of_mistakes_fit_a_phone_and_open_and_filter(page, saved):
    cells = {"reply": [f"{LONG * 10} middle{row} {'x' * 200}" for row in range(40)]}
    options = {"include": ["mistakes"], "max_mistakes": 40, "show_columns": ["reply"]}
    page.set_viewport_size(PHONE)
    page.goto(saved(classmetrics.evaluate(["a"] * 40, ["b"] * 40, group_values=cells, **options)))
    page.fill("#mistakes [type=search]", "middle17")
    row = page.locator("#mistakes tbody tr:visible")
    expect(row).to_have_count(1)
    row.locator("summary").click()
    expect(row.locator("details bdi")).to_be_visible()
    assert page.locator("#mistakes .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
