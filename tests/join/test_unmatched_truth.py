"""A truth whose id is not among the predictions is one thing, and a prediction that is there and empty another."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from classmetrics import ClassmetricsError, evaluate, evaluate_files, merge_counts
from classmetrics.cli import main
from tests.helpers import apart_from, finding, refused, without

POLICIES = ["error", "wrong", "drop"]
# The truth, the predictions, and the options that read them. Id 3 has an empty prediction, and 4 and 5 have none.
KINDS = {
    "words": (list("abbaa"), ["a", "b", None], {}),
    "numbers": ([0, 1, 1, 0, 0], [0, 1, None], {}),
    "sets": ([["a"], ["a", "b"], ["b"], [], ["a"]], [["a"], ["a", "b"], None], {"multilabel": True}),
    "indicators": (
        [[1, 0], [1, 1], [0, 1], [0, 0], [1, 0]],
        [[1, 0], [1, 1], None],
        {"multilabel": True, "label_format": "indicator", "labels": ["a", "b"]},
    ),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, **columns):
    rows = enumerate(zip(*columns.values(), strict=True), 1)
    records = ({"id": number, **dict(zip(columns, row, strict=True))} for number, row in rows)
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def joined(**options):
    return evaluate_files("p.jsonl", truth="t.jsonl", **options).to_dict()


def sizes(report):
    return report["rows"], report["rows_unanswered"], report["rows_dropped"]


def measured(report):
    return without(apart_from(report, "lines_skipped"), "options", "counts")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("missing", "unmatched", "expected"),
    [
        ("wrong", "wrong", (5, 3, 0)),
        ("wrong", "drop", (3, 1, 0)),
        ("drop", "wrong", (4, 2, 1)),
        ("drop", "drop", (2, 0, 3)),
    ],
)
def test_each_option_decides_its_own_rows_and_the_counts_remember(kind, missing, unmatched, expected):
    truth, predictions, reading = KINDS[kind]
    save("t.jsonl", y_true=truth)
    save("p.jsonl", y_pred=predictions, y_baseline=predictions)
    report = joined(missing_prediction=missing, unmatched_truth=unmatched, include=["counts"], **reading)
    assert sizes(report) == expected
    assert report["baseline"]["macro"] == report["macro"]

    Path("saved.json").write_text(json.dumps(report))
    reopened = evaluate_files("saved.json", multilabel="multilabel" in reading)
    assert measured(reopened.to_dict()) == measured(report)
    twice = evaluate(**merge_counts([report["counts"]] * 2), missing_prediction=missing, **reading)
    assert sizes(twice.to_dict()) == tuple(2 * size for size in expected)


@pytest.mark.parametrize("unmatched", ["wrong", "drop"])
def test_an_empty_prediction_is_still_refused(unmatched):
    save("t.jsonl", y_true=list("abbaa"))
    save("p.jsonl", y_pred=["a", "b", None])
    with refused("missing_values", "1 value is missing, first in row 3 of p.jsonl"):
        joined(unmatched_truth=unmatched)
    save("p.jsonl", y_pred=list("abb"))
    assert sizes(joined(unmatched_truth=unmatched)) == {"wrong": (5, 2, 0), "drop": (3, 0, 0)}[unmatched]


@pytest.mark.parametrize("missing", POLICIES)
def test_within_the_period_an_unmatched_truth_is_refused_with_the_narrow_fixes(missing):
    save("t.jsonl", y_true=list("abba"), timestamp=["2025-03-02", "2025-03-03", "2025-01-01", "2025-03-04"])
    save("p.jsonl", y_pred=list("ab"))
    options = {"missing_prediction": missing, "unmatched_truth": "error", "since": "2025-03-01", "window": "1d"}
    assert joined(**options, until="2025-03-04")["rows"] == 2
    with pytest.raises(ClassmetricsError, match="1 of the 4 truths has no prediction, first the id 4") as caught:
        joined(**options)
    wrong, drop = (fix.options for fix in caught.value.fixes)
    assert (wrong, drop) == ({"unmatched_truth": "wrong"}, {"unmatched_truth": "drop"})
    assert [group["rows_unanswered"] for group in joined(**options | wrong)["groups"]] == [0, 0, 1]
    assert joined(**options | drop)["rows"] == 2


def test_a_bad_time_of_an_unmatched_truth_is_placed():
    save("t.jsonl", y_true=list("ab"), timestamp=["2025-03-02", "soon"])
    save("p.jsonl", y_pred=["a"])
    with refused("invalid_request", "row 2 of t.jsonl"):
        joined(since="2025-03-01", unmatched_truth="drop")


def test_truths_that_are_left_out_are_reported():
    save("t.jsonl", y_true=list("abba"))
    save("p.jsonl", y_pred=["a", None])
    found = finding(joined(missing_prediction="wrong", unmatched_truth="drop"), "lines_skipped")
    assert "2 with an id that is not among the predictions" in found["message"]


def test_it_cannot_apply_to_a_match_by_position():
    save("t.jsonl", y_true=list("ab"))
    save("p.jsonl", y_pred=list("ab"))
    with refused("invalid_request", "unmatched_truth cannot apply"):
        joined(id_column="", unmatched_truth="drop")


@pytest.mark.parametrize("missing", POLICIES)
@pytest.mark.parametrize("unmatched", ["wrong", "drop"])
def test_every_interface_gives_the_same_report(service, http, missing, unmatched):
    save("t.jsonl", y_true=[0, 1, 1, 0, 0])
    save("p.jsonl", y_pred=[0, 1, 0 if missing == "error" else None])
    options = {"missing_prediction": missing, "unmatched_truth": unmatched}
    expected = joined(**options)
    command = ["evaluate", "p.jsonl", "--truth=t.jsonl", "--format=json"]
    command += [f"--missing-prediction={missing}", f"--unmatched-truth={unmatched}"]
    for more in ([], ["--url", service.url]):
        assert json.loads(CliRunner().invoke(main, [*command, *more]).stdout) == expected
    files = {part: (name, Path(name).read_bytes()) for part, name in (("truth", "t.jsonl"), ("predictions", "p.jsonl"))}
    assert http.post("/v1/evaluate", files=files, params=options).json() == expected
