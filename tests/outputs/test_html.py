import base64
import hashlib
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classmetrics
from classmetrics.outputs.html import render
from classmetrics.outputs.html.charts import Chart, Line, Point, round_axis
from tests.serving import EXAMPLES

SMALL = {"y_true": [0, 0, 1, 1, 2, 2, 2], "y_pred": [0, 1, 1, 1, 0, 2, 2]}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def all(self, tag=None, **attributes):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and attributes.items() <= child.attributes.items():
                    found.append(child)
                found += child.all(tag, **attributes)
        return found

    def one(self, tag=None, **attributes):
        (element,) = self.all(tag, **attributes)
        return element

    @property
    def text(self):
        return " ".join(" ".join(child if isinstance(child, str) else child.text for child in self.children).split())

    def rows(self, table=0):
        body = self.all("tbody")[table]
        return [[cell.text for cell in row.children if isinstance(cell, Element)] for row in body.all("tr")]


class Tree(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self.open[-1].children.append(element)
        if tag not in ("meta", "link", "input"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    tree = Tree()
    tree.feed(html)
    (document,) = tree.open
    return document


def page(**request):
    return parse(classmetrics.evaluate(**request).render("html"))


def one_row_a_class(classes):
    """Every class is right, but for the last, which is taken for the first."""
    return {"y_true": list(range(classes)), "y_pred": [*range(classes - 1), 0]}


def test_the_tables_hold_the_reports_numbers():
    report = page(**SMALL)
    assert [row[:6] for row in report.one(id="classes").rows()] == [
        ["0", "0.500", "0.500", "0.500", "2", "2"],
        ["1", "0.667", "1.000", "0.800", "2", "3"],
        ["2", "1.000", "0.667", "0.800", "3", "2"],
    ]
    assert report.one(id="averages").rows()[0][:4] == ["Macro Every class counts the same.", "0.722", "0.722", "0.700"]
    assert ["MCC Matthews correlation.", "0.594"] in report.one(id="overall").rows()


def test_the_verdict_and_findings_come_first_and_what_was_not_asked_for_is_absent():
    report = page(**SMALL, gates=["per_class.recall >= 0.6"])
    sections = [section.attributes["id"] for section in report.all("section")]
    assert sections == ["verdict", "findings", "classes", "averages", "confusions", "overall"]
    assert report.one(id="verdict").rows() == [["per_class.recall >= 0.6", "Fail", "0.500", "Held back by 0."]]


def test_a_gate_that_fails_only_in_a_group_says_where():
    report = page(**SMALL, group_values={"site": list("aabbccc")}, gates=["overall.accuracy >= 0.6"])
    ((_, verdict, value, notes),) = report.one(id="verdict").rows()
    assert (verdict, value) == ("Fail", "0.500")
    assert notes == "The value is that of site: a. All rows: pass, at 0.714. Groups: 1 fail, 2 pass."


def test_bars_and_whiskers_are_drawn_to_scale():
    cell = page(**SMALL, confidence_level=0.95).one(id="classes").all("td")[0]
    assert cell.text == "0.500 0.020 to 0.980"
    drawn = [(shape.attributes["x"], shape.attributes["width"]) for shape in cell.all("rect")]
    assert drawn == [("0%", "50.0%"), ("2.0%", "96.0%")]


def test_a_loss_is_drawn_left_of_the_middle():
    baseline = page(y_true=[0, 0, 1, 1], y_pred=[0, 1, 1, 1], y_baseline=[0, 0, 1, 1]).one(id="baseline")
    assert baseline.rows(1)[0] == ["0", "+0.000", "-0.500", "-0.333", "1.000"]
    recall = baseline.all("tbody")[1].all("rect")[1].attributes
    assert (recall["x"], recall["width"], recall["class"]) == ("0.0%", "50.0%", "fill loss")


@pytest.mark.parametrize(("zero_division", "shown"), [("0", "0.000*"), ("1", "1.000*"), ("nan", "–")])
def test_an_undefined_ratio_is_never_shown_as_a_plain_number(zero_division, shown):
    classes = page(y_true=["a", "b"], y_pred=["a", "a"], zero_division=zero_division).one(id="classes")
    assert classes.rows()[1][1] == shown
    assert ("* is 0/0" in classes.text) == shown.endswith("*")


def test_the_heat_map_has_truth_in_rows_and_accounts_for_unanswered_rows():
    request = {"y_true": list("aaab"), "y_pred": ["a", "b", None, "b"], "missing_prediction": "wrong"}
    heatmap = page(**request, include=["confusion_matrix"]).one(id="confusions").all("table")[0]
    assert [name.text for name in heatmap.all("th", scope="col")] == ["a", "b", "(other or none)"]
    assert heatmap.rows() == [["True class", "a", "1", "1", "1"], ["b", "0", "1", "0"]]


def test_a_thousand_classes_are_all_there_worst_first():
    report = page(**one_row_a_class(1000), include=["confusion_matrix"])
    rows = report.one(id="classes").rows()
    assert (len(rows), rows[0][0], rows[1][0]) == (1000, "999", "0")
    assert report.one(id="confusions").rows() == [["999", "0", "1"]]
    assert "too large to draw" in report.one(id="confusions").text


def test_a_cut_table_says_so():
    classes = page(**one_row_a_class(2500)).one(id="classes")
    assert (len(classes.rows()), classes.rows()[0][0]) == (2000, "2499")
    assert "2,000 of 2,500 classes" in classes.text


def test_a_failing_group_is_not_cut_from_a_long_table():
    # The failing group has the best F1 of all.
    columns = {"y_true": [1] * 300, "y_pred": [0] * 299 + [1], "group_values": {"shop": list(range(300))}}
    groups = page(**columns, gates=["overall.accuracy <= 0.5"]).one(id="groups")
    assert (len(groups.rows()), groups.rows()[0][:2]) == (200, ["shop: 299", "Fail"])
    assert "200 of 300 groups" in groups.text


def test_a_window_without_rows_is_a_gap():
    days = [f"2025-03-0{day}" for day in (1, 2, 3)]
    report = page(y_true=[1, None, 1], y_pred=[1, 1, 0], timestamp=days, window="1d", missing_truth="drop")
    assert report.one(id="groups").rows()[1][:4] == ["2025-03-02", "0", "–", "–"]
    macro_f1 = report.one(id="timeline").all("figure")[0]
    assert macro_f1.one("path", **{"class": "stroke"}).attributes["d"] == "M0,0h0M100,100h0"


def test_of_many_groups_over_time_the_largest_are_drawn():
    columns = {"y_true": [1] * 8, "y_pred": [1] * 8, "count": list(range(1, 9)), "timestamp": ["2025-03-01"] * 8}
    chart = page(**columns, group_values={"g": list("abcdefgh")}, window="1h").one(id="timeline").all("figure")[0]
    assert [entry.text for entry in chart.all("li")] == [f"g: {name}" for name in "hgfedc"]
    assert "The 6 of 8 groups with the most rows." in chart.text


def test_curves_pass_through_their_points():
    scores = page(y_true=[0, 1, 0, 1], y_score=[0.1, 0.4, 0.6, 0.9], labels=[1], include=["curves"]).one(id="scores")
    roc, precision_recall, _ = (figure.all("path", **{"class": "stroke"})[0] for figure in scores.all("figure"))
    assert roc.attributes["d"] == "M0,100 0,50 50,50 50,0 100,0h0"
    assert precision_recall.attributes["d"].startswith("M0,0 50,0 50,50 50,50 50,33.33 100,33.33")
    assert "AUC 0.750" in scores.text


def test_multilabel_has_its_own_averages_and_no_confusions():
    report = page(y_true=[["a", "b"], ["a"]], y_pred=[["a"], ["a"]], multilabel=True)
    assert report.one(id="headline").text.startswith("Subset accuracy 0.500")
    assert report.one(id="averages").rows()[-1][0].startswith("Samples")
    assert not report.all(id="confusions")


def test_a_new_metric_shows_by_itself():
    document = classmetrics.evaluate(**SMALL).to_dict()
    for part in (*document["per_class"], document["weighted"], document["overall"]):
        part["miss_rate"] = 0.123
    report = parse(render(document).decode())
    for section in ("classes", "averages", "overall"):
        assert "Miss rate" in report.one(id=section).text
        assert "0.123" in report.one(id=section).text


@settings(max_examples=30)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from([0, 1, None]), *[st.sampled_from([0, 1, 2, None])] * 2, st.integers(1, 3)), max_size=6
    ),
    weight=st.sampled_from([1e-200, 0.5, 1e200]),
    score=st.sampled_from([0.5, 7]),
    labels=st.sampled_from([None, [1], [1, 9]]),
    zero_division=st.sampled_from(["0", "nan"]),
    by_group=st.booleans(),
)
def test_sparse_reports_render_without_leaking_python_values(rows, weight, score, labels, zero_division, by_group):
    y_true, y_pred, y_baseline, days = map(list, zip((1, 1, 1, 1), *rows, strict=True))
    report = page(
        y_true=y_true,
        y_pred=y_pred,
        y_baseline=y_baseline,
        y_score=[score] * len(days),
        pos_label=1,
        sample_weight=[weight] * len(days),
        timestamp=[f"2025-03-0{day}" for day in days],
        window="1d",
        group_values={"g": y_pred} if by_group else None,
        labels=labels,
        zero_division=zero_division,
        missing_truth="drop",
        missing_prediction="wrong",
        confidence_level=0.9,
        gates=["per_class[0].recall >= 0.5", "delta.macro.f1 >= 0"],
        include=["confusion_matrix", "curves"],
    )
    drawn = [value or "" for shape in report.one("main").all() for value in shape.attributes.values()]
    assert not re.search(r"\b(None|nan|inf)\b", " ".join([*(table.text for table in report.all("table")), *drawn]))


def test_a_callers_text_stays_text():
    def everywhere(text):
        return page(
            y_true=[text, "b"],
            y_pred=["b", text],
            y_baseline=[text, text],
            y_score=[0.2, 0.9],
            pos_label=text,
            group_values={text: [text, text]},
            timestamp=["2025-03-01"] * 2,
            window="1d",
            gates=["per_class.f1 >= 0.5"],
            include=["confusion_matrix", "curves"],
        )

    def markup(report):
        return [(element.tag, list(element.attributes)) for element in report.all()]

    hostile = "\"'></svg><i x={{1}}>&lt;"
    report = everywhere(hostile)
    assert markup(report) == markup(everywhere("a" * len(hostile)))
    assert report.one(id="classes").rows()[0][0] == hostile


def test_invisible_and_long_labels_are_tamed():
    labels = ["a\u202eb", "x" * 500]
    names = page(y_true=labels, y_pred=labels).one(id="classes").all("bdi")
    assert [name.text for name in names] == ["a\\u202eb", "x" * 59 + "…"]
    assert names[1].attributes["title"] == labels[1]


def test_the_policy_allows_the_pages_own_style_and_script_and_nothing_else(http):
    reply = http.post("/v1/evaluate", json=SMALL, headers={"accept": "text/html"})
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    report = parse(reply.text)
    script, style = (
        base64.b64encode(hashlib.sha256(report.one(tag).children[0].encode()).digest()).decode()
        for tag in ("script", "style")
    )
    saved = report.one("meta", **{"http-equiv": "Content-Security-Policy"}).attributes["content"]
    assert saved == (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    assert reply.headers["content-security-policy"] == f"{saved}; frame-ancestors 'none'"


def test_the_upload_page_has_a_strict_policy_and_the_real_sample(http):
    policy = http.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    assert http.get("/assets/digits.csv").content == (EXAMPLES / "digits.csv").read_bytes()


def test_a_notebook_gets_the_page_in_a_sandbox():
    report = classmetrics.evaluate(**SMALL)
    (frame,) = parse(report._repr_html_()).all()
    assert (frame.tag, frame.attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert frame.attributes["srcdoc"] == report.render("html")


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [(0, 1, "0 0.2 0.4 0.6 0.8 1"), (0.83, 0.97, "0.8 0.85 0.9 0.95 1"), (0, 2600, "0 1k 2k 3k")],
)
def test_axes_have_round_ticks(low, high, ticks):
    assert [text for _, text in round_axis("", low, high).ticks] == ticks.split()


def test_a_band_runs_out_along_the_low_limits_and_back_along_the_high():
    line = Line("", [Point(0, 0.5, interval=(0.4, 0.6)), Point(1, 0.5, interval=(0.2, 0.9))])
    assert Chart("", round_axis(""), round_axis(""), [line]).band(line) == "M0,60 100,80 100,10 0,40Z"
