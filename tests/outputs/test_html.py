import base64
import hashlib
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classmetrics
from classmetrics.outputs.html import grid, render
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


def sections(report):
    return [section.attributes["id"] for section in report.all("section")]


def chart(report, title):
    (figure,) = (own for own in report.all("figure") if own.one("figcaption").text == title)
    return figure


def paths(part, kind="stroke"):
    return [path.attributes["d"] for path in part.all("path", **{"class": kind})]


def tips(part):
    return [tip.text for tip in part.all("title")]


def test_the_summary_and_the_verdict_lead_to_the_classes_and_what_was_not_asked_for_is_absent():
    result = classmetrics.evaluate(**SMALL, gates=["per_class.recall >= 0.6"])
    report = parse(result.render("html"))
    assert report.one("main").all(id="summary")[0].text == result.to_dict()["summary"]
    assert report.text.index(report.one(id="summary").text) < report.text.index(report.one(id="verdict").text)
    assert sections(report) == ["verdict", "classes", "findings", "averages", "confusions", "overall"]
    assert report.one(id="verdict").rows() == [["per_class.recall >= 0.6", "Fail", "0.500", "Held back by class 0."]]


def test_no_finding_is_not_passed_off_as_good_news():
    assert "finding" not in page(y_true=[0, 1] * 20, y_pred=[0, 1] * 20).one("main").text.lower()


def test_a_gate_that_fails_only_in_groups_says_where():
    report = page(**SMALL, group_values={"site": list("aabbccc")}, gates=["overall.accuracy >= 0.7"])
    ((_, verdict, value, notes),) = report.one(id="verdict").rows()
    assert (verdict, value) == ("Fail", "0.500")
    assert notes == (
        "The value is that of site: a. All rows together: pass, at 0.714. Groups: 2 fail, 1 pass. "
        "It also fails in site: c."
    )


@pytest.mark.parametrize(
    ("right", "wrong", "gate", "shown"),
    [
        (429, 35, "overall.accuracy >= 0.925", ["Fail", "0.9246"]),
        (429, 35, "overall.accuracy <= 0.92456", ["Fail", "0.925"]),
        (1851, 149, "overall.accuracy >= 0.9255", ["Pass", "0.9255"]),
        (1851, 149, "overall.accuracy <= 0.9255", ["Pass", "0.9255"]),
        (429, 35, "rows >= 400", ["Pass", "464"]),
        (1999.9996, 1, "per_class[1].tp >= 2000", ["Fail", "1,999.9996"]),
    ],
)
def test_a_gates_value_never_contradicts_its_verdict(right, wrong, gate, shown):
    sizes = {"count" if isinstance(right, int) else "sample_weight": [right, wrong]}
    assert page(y_true=[1, 1], y_pred=[1, 0], **sizes, gates=[gate]).one(id="verdict").rows()[0][1:3] == shown


def test_an_inconclusive_gate_is_no_pass_and_says_how_many_rows_it_needs():
    request = {"y_true": [1, 1], "y_pred": [1, 0], "count": [90, 10], "confidence_level": 0.95}
    verdict = page(**request, gates=["overall.accuracy >= 0.88"]).one(id="verdict")
    assert "This is not a pass" in verdict.one("h2").text
    assert re.search(r"About [\d,]+ rows in all would decide it", verdict.text)


def test_bars_and_whiskers_are_drawn_to_scale():
    cell = page(**SMALL, confidence_level=0.95).one(id="classes").all("td")[0]
    assert cell.text == "0.500 0.020 to 0.980"
    drawn = [(shape.attributes["x"], shape.attributes["width"]) for shape in cell.all("rect")]
    assert drawn == [("0%", "50.0%"), ("2.0%", "96.0%")]


def test_a_headline_change_has_its_interval():
    result = classmetrics.evaluate(**SMALL, y_baseline=[0] * 7, confidence_level=0.95)
    limits = result.to_dict()["delta"]["overall"]["intervals"]["accuracy"]
    tile = parse(result.render("html")).one(id="headline").all("dd")[0]
    assert tile.text.endswith("+0.429 vs. baseline {low:+.3f} to {high:+.3f}".format_map(limits))


def test_the_header_names_the_threshold_that_made_the_predictions():
    assert "threshold 0.3" in page(y_true=[0, 1], y_score=[0.2, 0.4], threshold=0.3).one("header").text
    assert "threshold" not in page(y_true=[0, 1], y_pred=[0, 1], y_score=[0.2, 0.9]).one("header").text


def test_a_loss_is_drawn_left_of_the_middle():
    baseline = page(y_true=[0, 0, 1, 1], y_pred=[0, 1, 1, 1], y_baseline=[0, 0, 1, 1]).one(id="baseline")
    assert baseline.rows(1)[0] == ["0", "+0.000", "-0.500", "-0.333", "1.000"]
    recall = baseline.all("tbody")[1].all("td", **{"class": "change loss"})[0].one("rect").attributes
    assert (recall["x"], recall["width"]) == ("0.0%", "50.0%")


@pytest.mark.parametrize(("zero_division", "shown"), [("0", "0.000*"), ("1", "1.000*"), ("nan", "–")])
def test_an_undefined_ratio_is_never_shown_as_a_plain_number(zero_division, shown):
    classes = page(y_true=["a", "b"], y_pred=["a", "a"], zero_division=zero_division).one(id="classes")
    assert classes.rows()[1][1] == shown
    assert ("* is 0/0" in classes.text) == shown.endswith("*")


def test_the_heat_map_has_truth_in_rows_and_accounts_for_unanswered_rows():
    request = {"y_true": list("aaab"), "y_pred": ["a", "b", None, "b"], "missing_prediction": "wrong"}
    heatmap = page(**request, include=["confusion_matrix"]).one(id="confusions").all("table")[0]
    assert [name.text for name in heatmap.all("th", scope="col")] == ["a", "b", "(other or none)"]
    assert heatmap.rows() == [["a", "1", "1", "1"], ["b", "0", "1", "0"]]


def test_a_thousand_classes_are_all_there_worst_first():
    columns = one_row_a_class(1000)
    report = page(**columns, y_baseline=columns["y_true"], include=["confusion_matrix"])
    for rows in (report.one(id="classes").rows(), report.one(id="baseline").rows(1)):
        assert (len(rows), rows[0][0], rows[1][0]) == (1000, "999", "0")
    assert report.one(id="confusions").rows() == [["999", "0", "1"]]
    assert "too large to draw" in report.one(id="confusions").text
    assert sections(report)[:2] == ["findings", "classes"]


def test_a_cut_table_says_so_and_cannot_be_sorted(monkeypatch):
    monkeypatch.setattr(grid, "MOST_ROWS", 40)
    classes = page(**one_row_a_class(50)).one(id="classes")
    assert (len(classes.rows()), classes.rows()[0][0]) == (40, "49")
    assert "Only 40 of 50 classes" in classes.text
    assert "data-sortable" not in classes.one("table").attributes


def test_a_failing_group_leads_a_long_table():
    # The failing group has the best F1 of all.
    columns = {"y_true": [1] * 40, "y_pred": [0] * 39 + [1], "group_values": {"shop": list(range(40))}}
    groups = page(**columns, gates=["overall.accuracy <= 0.5"]).one(id="groups")
    assert (len(groups.rows()), groups.rows()[0][:2]) == (40, ["shop: 39", "Fail"])


def test_a_window_without_truth_is_a_gap():
    days = [f"2025-03-0{day}" for day in (1, 2, 3)]
    report = page(y_true=[1, None, 1], y_pred=[1, 1, 0], timestamp=days, window="1d", missing_truth="drop")
    assert report.one(id="groups").rows()[1][:5] == ["2025-03-02", "0", "1", "–", "–"]
    assert paths(chart(report, "Macro F1")) == ["M0,0h0M100,100h0"]
    assert paths(chart(report, "Share of rows that could be scored")) == ["M0,0 50,100 100,0h0"]


def test_days_without_rows_break_the_lines_and_have_no_traffic():
    days = [f"2025-03-{day:02}" for day in (1, 2, 9, 11)]
    report = page(y_true=[1] * 4, y_pred=[1] * 4, count=[5] * 4, timestamp=days, window="1d")
    assert paths(chart(report, "Accuracy")) == ["M0,0 10,0h0M80,0h0M100,0h0"]
    assert paths(chart(report, "Rows")) == ["M0,0 10,0 20,100 70,100 80,0 90,100 100,0h0"]
    dates = [own.text for own in chart(report, "Rows").all("text") if own.text.startswith("2025")]
    assert (dates[0], dates[-1]) == (days[0], days[-1])
    assert "4 windows" in report.one("header").text


def test_a_day_that_only_one_group_lacks_breaks_only_its_line():
    columns = {"timestamp": [f"2025-03-0{day}" for day in (1, 3, 1, 2, 3)], "group_values": {"g": list("aabbb")}}
    lines = paths(chart(page(y_true=[1] * 5, y_pred=[1] * 5, **columns, window="1d"), "Accuracy").one("div"))
    assert lines == ["M0,0h0M100,0h0", "M0,0 50,0 100,0h0"]


@pytest.mark.parametrize(
    ("window", "times", "runs"),
    [
        ("1mo", ["2025-01-05", "2025-02-05", "2025-03-05", "2025-04-05"], 1),
        ("1mo", ["2025-01-05", "2025-03-05"], 2),
        ("1d", ["2025-10-25", "2025-10-26", "2025-10-27"], 1),  # the second has 25 hours
        ("2h", ["2025-03-30T00:30", "2025-03-30T04:30"], 2),  # the one between has one hour
        ("1m", ["2005-01-01", "2025-01-01"], 2),
    ],
)
def test_the_calendar_decides_which_windows_are_neighbours(window, times, runs):
    ones = [1] * len(times)
    report = page(y_true=ones, y_pred=ones, timestamp=times, window=window, timezone="Europe/Berlin")
    assert paths(chart(report, "Accuracy"))[0].count("M") == runs


def test_of_many_groups_over_time_those_that_are_named_are_drawn_and_then_the_largest():
    def drawn(y_pred, **options):
        columns = {"count": list(range(101, 109)), "timestamp": ["2025-03-01"] * 8}
        report = page(y_true=[1] * 8, y_pred=y_pred, **columns, group_values={"g": list("abcdefgh")}, **options)
        return "".join(entry.text[-1] for entry in chart(report, "Macro F1").all("li"))

    assert drawn([1] * 8, window="1h") == "hgfedc"
    assert drawn([0] + [1] * 7, window="1h") == "ahgfed"
    assert drawn([1] * 8, window="1h", gates=["per_class[1].support >= 102"]) == "ahgfed"


def late_log(days_with_truth):
    """Eight days of 100 rows. On the last, the model gives one answer only."""
    cells = [(1, 1, 40), (0, 1, 10), (1, 0, 10), (0, 0, 40)]
    rows = [
        (true if day <= days_with_truth else None, said if day < 8 else 1, count, f"2025-03-0{day}")
        for day in range(1, 9)
        for true, said, count in cells
    ]
    columns = dict(zip(("y_true", "y_pred", "count", "timestamp"), map(list, zip(*rows, strict=True)), strict=True))
    return columns | {"window": "1d", "missing_truth": "estimate", "reference_until": "2025-03-07"}


def test_estimates_are_marked_and_stand_apart_from_what_was_measured():
    columns = {"y_true": [1, 0, 1, 0, None], "y_pred": [1, 1, 0, 0, 0], "count": [40, 10, 5, 45, 450]}
    report = page(**columns, missing_truth="estimate", gates=["estimated.per_class[1].recall >= 0.4"])
    assert report.one(id="classes").rows()[1][:3] == ["1", "0.800", "0.889"]
    assert report.one(id="estimates").rows()[1] == ["1", "≈0.164", "≈0.800", "≈0.444", "≈0.571", "≈90"]
    assert report.one(id="verdict").rows()[0][2:] == ["≈0.444", "Estimated, not measured."]
    assert all(tile.text.startswith("≈") for tile in report.one(id="estimated-headline").all("strong"))
    for part in ("headline", "classes", "averages", "overall"):
        assert "≈" not in report.one(id=part).text


def test_with_all_its_truth_a_report_has_nothing_estimated():
    assert "≈" not in page(**late_log(8)).one("main").text


def test_a_time_chart_draws_forecasts_with_their_band_and_never_joins_them_to_measurements():
    log = late_log(6)
    # A day with truth before the others, since two days of delay take seven days of track record.
    earlier = {name: log[name][:4] for name in ("y_true", "y_pred", "count")} | {"timestamp": ["2025-02-28"] * 4}
    report = page(**log | {name: own + log[name] for name, own in earlier.items()}, confidence_level=0.95)
    accuracy = chart(report, "Accuracy")
    estimated = accuracy.one("g", **{"class": "estimate"})

    def places(path):
        return [round(float(x)) for x in re.findall(r"([\d.]+),", path)]

    assert places(paths(accuracy)[0]) == [0, 12, 25, 38, 50, 62, 75]
    assert places(paths(estimated)[0]) == [88, 100]
    assert places(paths(estimated, "band")[0]) == [88, 100, 100, 88]
    assert tips(estimated)[0].startswith("2025-03-07 · estimated 0.800 · ")
    assert "estimated, not measured" in accuracy.one("ul").text
    assert report.one(id="estimates").rows(2)[0][:3] == ["2025-03-07", "Forecast", "100"]
    assert report.one(id="groups").rows()[7][:4] == ["2025-03-07", "0", "100", "–"]


@pytest.mark.parametrize(
    ("without_truth", "estimates"), [(2, []), (10, ["estimated 0.762"]), (120, ["estimated 0.500"])]
)
def test_an_estimate_that_would_only_cover_the_measured_value_is_not_drawn(without_truth, estimates):
    columns = {"y_true": [1, 1, 0, None], "y_pred": [1, 0, 0, 0], "count": [80, 20, 20, without_truth]}
    report = page(**columns, timestamp=["2025-03-01"] * 4, window="1d", missing_truth="estimate")
    drawn = [tip.rpartition(" · ")[2] for tip in tips(chart(report, "Recall by class")) if tip.startswith("1 ")]
    assert drawn == ["0.800", *estimates]


def test_a_period_without_truth_shows_its_drift_and_measures_nothing():
    report = page(**late_log(0))
    assert sections(report) == ["findings", "timeline", "drift"]
    assert not report.all(id="headline")
    assert report.one(id="drift").rows() == [["2025-03-07", "No", "0.000"], ["2025-03-08", "▲ Yes", "0.500"]]
    drift = chart(report, "Drift of the predictions")
    assert drift.one("circle", **{"class": "ring"}).attributes["cx"] == "100.0%"
    assert drift.one("rect").attributes["width"] == "85.71%"


def test_gaps_name_the_groups_at_their_ends():
    columns = {"y_true": [1, 0, 0, 1, 1, 0], "y_pred": [1, 1, 0, 1, 0, 0], "count": [50, 20, 30, 30, 20, 50]}
    request = columns | {"group_values": {"g": list("aaabbb")}, "include": ["gaps"]}
    rows = page(**request).one(id="gaps").rows()
    assert ["1", "Recall", "0.400", "g: b 0.600", "g: a 1.000"] in rows
    assert ["1", "False-positive rate", "0.400", "g: b 0.000", "g: a 0.400"] in rows
    assert "No two groups" in page(**request, min_group_rows=500).one(id="gaps").text


SCORED = {"y_true": [0, 1, 0, 1], "y_score": [0.1, 0.4, 0.697, 0.9], "include": ["curves"]}


def test_one_score_a_row_leads_with_the_positive_class():
    report = page(**SCORED)
    assert report.one(id="headline").text.startswith("ROC AUC of class 1 0.750 Average precision of class 1 0.833")
    assert [row[0] for row in report.one(id="classes").rows()] == ["1", "0"]
    assert "ROC AUC" not in report.one(id="averages").one("table").text
    assert [entry.one("bdi").text for entry in chart(report, "ROC").all("li")] == ["1"]


def test_ordered_classes_lead_with_their_own_metrics():
    headline = page(**SMALL, ordinal=True).one(id="headline")
    assert re.match(r"Quadratic kappa 0\.\d{3} Mean absolute error 0\.429", headline.text)


def test_thresholds_name_their_objective_and_read_as_rules():
    scores = page(**SCORED, count=[50] * 4, target_recall=0.9, confidence_level=0.9).one(id="scores")
    assert scores.one("h3").text == "Thresholds with the most precision at a recall of 0.9"
    assert [row[:2] for row in scores.rows()] == [["1", "score ≥ 0.4"], ["0", "score ≤ 0.697"]]
    assert re.fullmatch(r"0\.667 0\.\d{3} to [01]\.\d{3}", scores.rows()[0][2])


def test_a_class_for_which_no_threshold_meets_the_aim_stays_in_the_table():
    rows = page(y_true=[0, 1, 0], y_score=[0.1, 0.4, 0.9], target_precision=0.9).one(id="scores").rows()
    assert rows[0][:2] == ["1", "No threshold meets the aim"]


def test_curves_show_their_thresholds():
    roc = chart(page(**SCORED | {"y_score": [0.1, 0.4, 0.697, 0.99996]}), "ROC")
    assert "1 · score ≥ 0.697 · False-positive rate 0.500 · Recall 0.500" in tips(roc)
    assert [text.text for text in roc.all("text", **{"class": "beside"})] == ["≈ 0.99996", "≈ 0.7"]
    ring = roc.one("circle", **{"class": "ring"}).attributes
    assert (ring["cx"], ring["cy"]) == ("50.0%", "0.0%")


def calibrated(counts, scores=(0.2, 0.2, 0.8, 0.8), **options):
    return page(y_true=[0, 1, 0, 1], y_score=list(scores), count=counts, include=["curves"], **options)


def test_a_reliability_point_shows_its_rows():
    reliability = chart(calibrated([1600, 400, 2, 8]), "Reliability")
    assert [text.text for text in reliability.all("text", **{"class": "beside"})] == ["2k", "10"]
    large, small = (float(dot.attributes["r"]) for dot in reliability.all("circle"))
    assert large > 3 * small


@pytest.mark.parametrize(
    ("counts", "scores", "judgement"),
    [
        ([8000, 2000, 2000, 8000], (0.2, 0.2, 0.8, 0.8), "The calibration is good"),
        ([5000, 5000, 5000, 5000], (0.2, 0.2, 0.8, 0.8), "The calibration is poor"),
        ([8, 2, 2, 8], (0.2, 0.2, 0.8, 0.8), "cannot tell"),
        ([4950, 50, 4950, 50], (0.03,) * 4, "easy when only 1.0% come true"),
    ],
)
def test_the_report_says_whether_an_ece_is_good(counts, scores, judgement):
    report = calibrated(counts, scores, confidence_level=0.95)
    assert judgement in chart(report, "Reliability").text
    assert judgement in report.one(id="overall").text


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


def test_a_report_saved_without_a_summary_still_renders():
    document = classmetrics.evaluate(**SMALL).to_dict()
    del document["summary"]
    assert not parse(render(document).decode()).all(id="summary")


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
        st.tuples(st.sampled_from([0, 1, None]), *[st.sampled_from([0, 1, 2, None])] * 2, st.integers(1, 5)), max_size=6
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
        missing_truth="estimate",
        reference_until="2025-03-03",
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


def test_invisible_characters_are_spelled_out():
    assert page(y_true=["a\u202eb"], y_pred=["a\u202eb"]).one(id="classes").rows()[0][0] == "a\\u202eb"


def test_flags_and_emoji_newer_than_python_are_not_spelled_out_but_text_hidden_in_a_flag_is():
    scotland, pink_heart, hiding = (
        "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "\U0001fa77",
        "\U0001f3f4\U000e0068\U000e007f",
    )
    labels = [scotland, hiding, pink_heart]
    shown = [row[0] for row in page(y_true=labels, y_pred=labels).one(id="classes").rows()]
    assert shown == [scotland, "\U0001f3f4\\U000e0068\\U000e007f", pink_heart]


def test_long_names_are_whole():
    one, two = (f"{'x' * 100} {end}" for end in ("one", "two"))
    gate = f"per_class[{one}].recall >= 0.5"
    columns = {"group_values": {"site": [two] * 2}, "timestamp": ["2025-03-01"] * 2, "window": "1d"}
    report = page(y_true=[one, two], y_pred=[two] * 2, **columns, gates=[gate, "per_class.recall >= 0.5"])
    assert [row[0] for row in report.one(id="classes").rows()] == [one, two]
    assert report.one(id="groups").rows()[0][0] == f"site: {two} 2025-03-01"
    assert report.one(id="verdict").rows()[0][0] == gate
    assert f'Held back by "{one}".' in report.one(id="verdict").text
    assert re.search(r'weakest on "[x.]+ one".* for "[x.]+ two"', report.one(id="summary").text)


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
    assert Chart("", round_axis(""), round_axis(""), [line]).band(line.points) == "M0,60 100,80 100,10 0,40Z"
