"""Truth in a table of its own gives the report of the table that a careful join would make, or a refusal."""

import gzip
import json
from urllib.parse import parse_qsl

import httpx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from classmetrics import ClassmetricsError, Client, evaluate, evaluate_files
from classmetrics.api.work.jobs import Job, run
from classmetrics.cli import main
from classmetrics.errors import AS_SENT
from classmetrics.formats.kinds import MULTIPART, Encoding
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import from_text
from classmetrics.schemas.tasks import SINGLE_LABELS
from tests.helpers import apart_from, assert_close, finding, parquet, refused, without

TRUTH = "id,label\n1,a\n2,b\n3,b\n4,a\n"
PREDICTIONS = "id,label\n3,b\n2,b\n4,b\n1,a\n"
EXPECTED = without(evaluate(list("abba"), list("abbb")).to_dict(), "options")


@pytest.fixture
def joined(tmp_path, monkeypatch):
    """Scores two texts as CSV, or two dicts of files."""
    monkeypatch.chdir(tmp_path)

    def save(files, name):
        files = files if isinstance(files, dict) else {name: files}
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(files)

    def score(truth=TRUTH, predictions=PREDICTIONS, **options):
        return evaluate_files(save(predictions, "p.csv"), truth=save(truth, "t.csv"), **options).to_dict()

    return score


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("truth", "predictions", "options"),
    [
        (TRUTH, PREDICTIONS, {}),
        ("sep=,\n" + TRUTH.replace("label", "y"), "Run 3, March\n\n" + PREDICTIONS.replace("label", "y"), {}),
        (TRUTH, {"p.log": lines(*({"id": n, "y": y} for n, y in enumerate("abbb", 1)))}, {"input_format": "jsonl"}),
        ("Id,Species,Usage\n1,a,Public\n2,b,Private\n3,b,Public\n4,a,Private\n", PREDICTIONS.replace("label", "x"), {}),
        (TRUTH.replace("label", "Prediction"), PREDICTIONS.replace("label", "Prediction"), {}),
        (TRUTH, "id,y_true,label,pred\n3,a,a,b\n2,a,a,b\n4,a,a,b\n1,b,b,a\n", {}),
        ("id,y_pred,label\n1,b,a\n2,a,b\n3,a,b\n4,a,a\n", PREDICTIONS, {}),
        (TRUTH, "label,id\nb,3\nb,2\nb,4\na,1\n", {"id_column": "id"}),
        ("text,id,label\nx,1,a\ny,2,b\nz,3,b\nw,4,a\n", PREDICTIONS, {}),
        ("y,id\na,1\nb,2\nb,3\na,4\n", PREDICTIONS.replace("label", "y"), {}),
        (TRUTH, "id,label\n3.0,b\n 2,b\n4.0,b\n1.0,a\n", {}),
        (TRUTH + "2, b\n", PREDICTIONS, {}),
        (TRUTH.replace("2,b", "2,a") + "2,b\n", PREDICTIONS, {"repeated_truth": "last"}),
        ({"t.parquet": parquet({"id": [1, 2, 3, 4], "y": list("abba")})}, PREDICTIONS, {}),
        ({"t.jsonl": lines(*({"id": str(n), "y": y} for n, y in enumerate("abba", 1)))}, PREDICTIONS, {}),
        (
            TRUTH,
            {"p.jsonl": lines(*({"id": n, "out": {"y": y}} for n, y in enumerate("abbb", 1)))},
            {"y_pred_column": "out.y"},
        ),
        (
            {"t1.csv": "id,label\n1,a\n2,b\n", "t2.csv": "label,id\nb,3\na,4\n"},
            {"p1.csv": "id,label\n3,b\n2,b\n", "p2.parquet": parquet({"id": [4.0, 1.0], "label": list("ba")})},
            {},
        ),
        (",id,y\n0,1,a\n1,2,b\n2,3,b\n3,4,a\n", ",id,y\n0,3,b\n1,2,b\n2,4,b\n3,1,a\n", {}),
        (",y\n0,a\n1,b\n2,b\n3,a\n", ",y\n0,a\n1,b\n2,b\n3,b\n", {}),
        (TRUTH.partition("\n")[2], PREDICTIONS.partition("\n")[2], {"header": False}),
        (TRUTH, "guess\na\nb\nb\nb\n", {}),
        ("label,text\na,x\nb,y\nb,z\na,w\n", {"p.txt": "a\nb\nb\nb\n"}, {}),
        ({"t.txt": "a\nb\nb\na"}, {"p.txt": "a\r\nb\r\nb\r\nb\r\n"}, {}),
        ({"t.txt": "label\na\nb\nb\na\n"}, {"p.txt": "label\na\nb\nb\nb\n"}, {}),
        ({"t.txt": TRUTH.replace(",", "\t")}, {"p.txt": PREDICTIONS}, {}),
        (TRUTH, "key,label\n9,a\n8,b\n7,b\n6,b\n", {"id_column": ""}),
    ],
)
def test_pairs_as_people_save_them(joined, truth, predictions, options):
    assert without(joined(truth, predictions, **options), "options") == EXPECTED


def test_the_options_name_the_columns_and_give_the_report_again(joined):
    tables = "key,species\n1,a\n2,b\n", "key,guess\n2,b\n1,b\n1,a\n"
    report = joined(*tables)
    used = {"id_column": "key", "y_true_column": "species", "y_pred_column": "guess", "cluster_column": "key"}
    assert used.items() <= report["options"].items()
    assert joined(*tables, **report["options"]) == report


@pytest.mark.parametrize("ids", ["dense", "sparse", "text"])
@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "csv"), ("jsonl", "csv"), ("parquet", "jsonl")])
@pytest.mark.parametrize("policy", ["drop", "wrong"])
def test_the_report_is_that_of_an_outer_join(joined, ids, formats, policy):
    random = np.random.default_rng(1)
    names = {"dense": np.arange(900), "sparse": np.arange(900) * 10**9, "text": [f"q{n}" for n in range(900)]}[ids]
    truth = pd.DataFrame({"id": random.permutation(names)[:800], "label": random.integers(0, 3, 800)})
    truth = truth.assign(region=random.choice(["EU", "US"], 800), sample_weight=random.integers(1, 9, 800) / 2)
    predictions = pd.DataFrame({"id": random.choice(names, 2000), "pred": random.integers(0, 3, 2000)})

    def saved(frame, name, format):
        text = frame.to_csv(index=False, sep=";", decimal=",")
        records = frame.to_json(orient="records", lines=True)
        return {f"{name}.{format}": {"csv": text, "jsonl": records, "parquet": frame.to_parquet()}[format]}

    options = {"missing_truth": "drop", "missing_prediction": policy, "group_by": ["region"], "confidence_level": 0.9}
    report = joined(saved(truth, "t", formats[0]), saved(predictions, "p", formats[1]), **options)
    whole = truth.merge(predictions, how="outer").fillna({"sample_weight": 1})
    whole.to_parquet("whole.parquet")
    expected = evaluate_files("whole.parquet", cluster_column="id", **options).to_dict()
    assert finding(report, "repeated_ids")
    assert_close(without(apart_from(report, "repeated_ids"), "options"), without(expected, "options"), 1e-9)


def test_only_predictions_that_share_an_id_are_clusters(joined):
    assert "clusters" not in joined(TRUTH + "1,a\n")
    report = joined(TRUTH, PREDICTIONS + "4,a\n", include=["counts"])
    assert (report["rows"], report["clusters"], set(report["counts"]["cluster"])) == (5, 4, {1, 2, 3, 4})
    assert "clusters" not in joined(TRUTH, PREDICTIONS + "4,a\n", cluster_column="")


def test_many_to_many_gives_a_row_for_each_prediction(joined):
    assert joined("id,y\n" + "1,a\n" * 5000, "id,y\n" + "1,a\n" * 5000)["rows"] == 5000


@pytest.mark.parametrize(
    ("truth", "predictions", "phrase", "fixes"),
    [
        (
            TRUTH + "5,a\n",
            PREDICTIONS,
            "1 of the 5 truths has no prediction, first the id 5 in row 5 of t.csv",
            [{"unmatched_truth": "wrong"}, {"unmatched_truth": "drop"}],
        ),
        (
            TRUTH,
            PREDICTIONS + "001,a\n",
            'the id "001" in row 5 of p.csv',
            [{"missing_truth": "drop"}, {"missing_truth": "estimate"}],
        ),
        (TRUTH, "id,label\n001,a\n002,b\n", 'truth starts with "1", and the predictions with "001"', []),
        (TRUTH, PREDICTIONS + ",a\n", "row 5 of p.csv is missing", []),
        (TRUTH + "1,b\n", PREDICTIONS, '"a" in row 1 of t.csv, and "b" in row 5', [{"repeated_truth": "last"}]),
        (TRUTH, PREDICTIONS.replace("id", "key"), "not clear", [{"id_column": "key", "truth_id_column": "id"}]),
        ("label,text\na,x\nb,y\n", "label,p\nb,1\na,2\n", "not clear", [{"id_column": ""}]),
        ("site,label\nx,a\nx,a\n", "site,label\nx,a\nx,b\n", "no id", [{"id_column": ""}, {"id_column": "site"}]),
        (",y\n7,a\n0,b\n", ",y\n0,a\n1,b\n", "index with no name", [{"id_column": ""}]),
        ("kind,text\na,a\nb,b\n", "pred\na\nb\n", "no column", [{"y_true_column": "kind"}, {"y_true_column": "text"}]),
        (
            "id,target,label\n1,a,a\n",
            "id,x\n1,a\n",
            "In the truth",
            [{"y_true_column": "target"}, {"y_true_column": "label"}],
        ),
        (
            "id,pred\n1,a\n",
            "id,actual\n1,a\n",
            "swapped",
            [{"y_true_column": "pred", "y_pred_column": "actual"}],
        ),
        ("1,a\n2,b\n", "1,b\n2,a\n", "may be rows", [{"header": False}, {"header": True}]),
        ({"t.txt": "0\n1\n1\n"}, {"p.txt": "0\n1\n"}, "truth has 3 rows, but the predictions have 2", []),
        (
            "id,label,sample_weight\n1,a,1\n",
            "id,label,sample_weight\n1,a,2\n",
            "Both tables have the column",
            [],
        ),
        ({"t.csv": TRUTH, "t.jsonl": lines({"id": 5, "label": "a"})}, PREDICTIONS, "several formats", []),
        ("x.jpg,a\ny.jpg,b\n", "x.jpg,a\ny.jpg,b\n", "may be rows", [{"header": False}, {"header": True}]),
        ({"t1.txt": "a\n", "t2.txt": "b\nb\n"}, {"p1.txt": "b\nb\n", "p2.txt": "a\n"}, "in the same order", []),
    ],
)
def test_refusals_say_where_and_their_fixes_work(joined, truth, predictions, phrase, fixes):
    with pytest.raises(ClassmetricsError) as caught:
        joined(truth, predictions)
    assert phrase in caught.value.cause
    assert [fix.options for fix in caught.value.fixes if fix != AS_SENT] == fixes
    for fix in caught.value.fixes:
        assert joined(truth, predictions, **fix.options)["rows"]


def test_an_index_that_was_counted_anew_is_told_to_match_by_position(joined):
    rows = range(2000)  # more than a sample, so the two indexes cannot be compared whole
    truth = ",y\n" + "".join(f"{row * 7 % 4999},{'ab'[row % 2]}\n" for row in rows)
    predictions = ",y\n" + "".join(f"{row},{'ab'[row % 2]}\n" for row in rows)
    with pytest.raises(ClassmetricsError, match="in the same order, set id_column empty"):
        joined(truth, predictions)
    assert joined(truth, predictions, id_column="")["overall"]["accuracy"] == 1


@pytest.mark.parametrize(("truth", "is_doubted"), [("id,label\n7,a\n1,b\n", True), ("id,label\n1,b\n", False)])
def test_rows_left_over_on_both_sides_put_the_ids_in_question(joined, truth, is_doubted):
    with pytest.raises(ClassmetricsError, match="no truth") as caught:
        joined(truth, "id,label\n0,a\n1,b\n")
    assert ("an id means the same row in both" in caught.value.cause) == is_doubted


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [
        ("id,label\n", PREDICTIONS),
        ("id,label,sample_weight\n", PREDICTIONS),
        ("key,kind\n", "key,out\nw,b\nx,b\ny,b\nz,a\n"),
        ("label\n", PREDICTIONS),
        (",label\n", ",label\n0,b\n1,b\n2,b\n3,a\n"),
        ({"t.parquet": parquet({"id": np.array([], int), "label": np.array([], str)})}, PREDICTIONS),
    ],
)
def test_a_truth_with_no_rows_is_a_period_with_no_truth(joined, truth, predictions):
    with refused("no_rows", "no rows in the truth", "missing_truth=estimate"):
        joined(truth, predictions)
    with refused("no_rows", "All 4 rows were dropped"):
        joined(truth, predictions, missing_truth="drop")
    report = joined(truth, predictions, missing_truth="estimate")
    assert (report["rows"], report["rows_dropped"], report["estimated"]) == (0, 4, None)


def test_ids_alone_are_no_labels(joined):
    with refused("column_not_found", 'In the truth: There is no column "y_true"'):
        joined("ID\n1\n2\n", "id,pred\n1,1\n2,0\n")
    with refused("column_not_found", 'In the predictions: There is no column "y_pred"'):
        joined("id,label\n1,1\n2,0\n", "id\n1\n2\n")
    assert joined("class_id\n1\n0\n", "pred\n1\n0\n")["overall"]["accuracy"] == 1


def test_drift_is_measured_before_the_first_truth(joined):
    log = "id,y_pred,timestamp\n1,a,2025-03-01\n2,a,2025-03-01\n3,a,2025-03-02\n4,b,2025-03-02\n"
    report = joined("id,y_true\n", log, missing_truth="estimate", window="1d", reference_until="2025-03-02")
    assert report["groups"][1]["drift"]["predictions"] == 0.5


@pytest.mark.parametrize(
    ("truth", "predictions", "column"),
    [
        ("id,age,survived\n1,9,0\n2,8,1\n", "id,survived\n2,1\n1,0\n", "y_true_column"),
        ("id,target\n1,0\n2,1\n", "id,target\n2,0.9\n1,0.2\n", "y_score_column"),
        ("id,species\n1,a\n2,b\n", "id,a,b\n2,0.3,0.7\n1,0.9,0.1\n", "score_labels"),
        ("id,target\n1,0\n2,1\n", "id,0,1\n2,0.3,0.7\n1,0.9,0.1\n", "score_labels"),
        ("id,kind,size\n1,a,3.5\n2,b,4.5\n", "id,out,ms\n2,b,1.5\n1,a,2.5\n", "y_pred_column"),
    ],
)
def test_the_first_fix_scores_a_competition(joined, truth, predictions, column):
    with pytest.raises(ClassmetricsError) as caught:
        joined(truth, predictions)
    report = joined(truth, predictions, **caught.value.fixes[0].options)
    assert report["overall"]["accuracy"] == 1
    assert column in caught.value.fixes[0].options


def test_a_column_may_be_in_either_table_or_agree_in_both(joined):
    truth, predictions = "id,label,g,h\n1,a,1,x\n2,b,2,x\n", "id,label,f,g\n2,b,u,2.0\n1,a,u,1\n"
    report = joined(truth, predictions, group_by=["h", "g", "f"])
    assert [list(group["key"].values()) for group in report["groups"]] == [["x", 1, "u"], ["x", 2, "u"]]
    with refused("column_not_found", 'Neither table has a column "z"'):
        joined(truth, predictions, group_by=["z"])


def test_rows_outside_the_period_need_no_match(joined):
    log = "id,timestamp,pred\n1,2025-03-01,a\n2,2025-03-01,b\n9,2025-03-05,a\n"
    assert joined("id,y\n1,a\n2,b\n", log, until="2025-03-02")["rows"] == 2
    with refused("missing_values", 'A miss would need a value in the column "timestamp"'):
        joined(TRUTH, log, until="2025-03-02", missing_prediction="wrong")
    report = joined(TRUTH, log, until="2025-03-02", missing_prediction="drop")
    assert report["rows"] == 2
    assert "2 with no match" in finding(report, "lines_skipped")["message"]
    report = joined(log.replace("pred", "label"), PREDICTIONS, until="2025-03-02", missing_truth="drop")
    assert report["rows"] == 2
    assert "2 with no match" in finding(report, "lines_skipped")["message"]


@pytest.mark.parametrize("is_text", [True, False])
def test_an_absent_set_is_missing_and_an_empty_one_is_not(joined, is_text):
    typed = {"t.parquet": parquet({"id": [1, 2, 4], "tags": [["a", "b"], [], ["b"]]})}
    truth = "id,tags\n1,a|b\n2,\n4,b\n" if is_text else typed
    options = {"multilabel": True, "missing_truth": "drop", "missing_prediction": "wrong"}
    report = joined(truth, "id,tags\n2,\n3,a\n1,a\n", **options)
    expected = evaluate([["a", "b"], [], None, ["b"]], [["a"], [], ["a"], None], **options).to_dict()
    assert without(report, "options") == without(expected, "options")


@pytest.mark.parametrize(
    "option", [{"id_column": "id"}, {"id_column": ""}, {"repeated_truth": "last"}, {"unmatched_truth": "drop"}]
)
def test_without_a_truth_table_its_options_are_refused(option):
    with refused("invalid_request", "cannot apply"):
        evaluate_files("examples/digits.csv", **option)


def test_two_files_that_each_lack_a_column_are_told_of_truth(tmp_path):
    (predictions := tmp_path / "p.csv").write_text("id,y_pred\n1,a\n")
    (truth := tmp_path / "t.csv").write_text("id,y_true\n1,a\n")
    with refused("column_not_found", "--truth"):
        evaluate_files([predictions, truth])


def test_the_truth_is_never_scored_against_itself(joined):
    joined()
    with refused("invalid_request", "t.csv is named as both"):
        evaluate_files("*.csv", truth="./t.csv")


def test_the_command_line_takes_every_file_after_the_flag_and_overwrites_none(joined):
    expected = joined({"t1.csv": "id,label\n1,a\n2,b\n", "t2.csv": "id,label\n3,b\n4,a\n"})

    def command(words, **more):
        return CliRunner().invoke(main, ["evaluate", *words.split(), "--format", "json"], **more)

    assert json.loads(command("p.csv --truth t1.csv t2.csv").output) == expected
    assert json.loads(command("- --truth=t1.csv t2.csv", input=PREDICTIONS).output) == expected
    assert "Name the predictions first" in command("--truth t1.csv p.csv").output
    assert "would overwrite t2.csv" in command("p.csv --truth t1.csv t2.csv -o t2.csv").output


def test_a_client_and_an_upload_give_the_same_report(joined, service, http):
    expected = joined(TRUTH, PREDICTIONS + "4,a\n")
    with Client(service.url) as client:
        assert client.evaluate_files("p.csv", truth="t.csv").to_dict() == expected
    truth = ("t", parquet({"id": [1, 2, 3, 4], "label": list("abba")}), "application/vnd.apache.parquet")
    files = {"predictions": ("p.csv.gz", gzip.compress(f"{PREDICTIONS}4,a\n".encode())), "truth": truth}
    assert http.post("/v1/evaluate", files=files).json() == expected
    assert "<html" in http.post("/v1/evaluate", files=files, headers={"accept": "text/html"}).text
    one = {"file": ("rows.jsonl", lines(*({"y_true": a, "y_pred": b} for a, b in zip("abba", "abbb", strict=True))))}
    assert without(http.post("/v1/evaluate", files=one).json(), "options") == EXPECTED


def upload(files, query="", cut=None, boundary="b", **limits):
    headers = {"content-type": f"{MULTIPART}; boundary=b"}
    body = httpx.Request("POST", "http://127.0.0.1", files=files, headers=headers).read()[:cut]
    job = Job(Encoding(MULTIPART, boundary=boundary), from_text(parse_qsl(query)), SINGLE_LABELS, "json")
    return json.loads(run(job, body, Limits(**limits)).content)


def test_an_upload_must_be_whole_and_hold_the_known_parts():
    both = {"truth": TRUTH, "predictions": PREDICTIONS}
    assert upload(both)["rows"] == 4
    for broken in ({"cut": -12}, {"boundary": "c"}, {"boundary": None}):
        with refused("unreadable_body", "boundary"):
            upload(both, **broken)
    for parts in ({"truth": TRUTH}, {"solution": TRUTH, "predictions": PREDICTIONS}, [("file", TRUTH)] * 9):
        with refused("invalid_request", "the parts truth and predictions"):
            upload(parts)
    with refused("invalid_request", "query string"):
        upload(both | {"id_column": "id"})


def test_the_parts_share_the_limits_of_one_body():
    table = gzip.compress(b"id,label\n" + b"1,a\n" * 1000)
    both = {"truth": ("t.csv.gz", table), "predictions": ("p.csv.gz", table)}
    assert upload(both, max_body_bytes=8100, max_rich_values=4000)["rows"] == 1000
    for limit in ({"max_body_bytes": 8000}, {"max_rich_values": 3999}):
        with refused("limit_exceeded"):
            upload(both, **limit)


def test_text_ids_in_parquet_match_across_batches(joined, monkeypatch):
    monkeypatch.setattr("classmetrics.formats.parquet._BATCH_ROWS", 7)
    ids, labels = [f"question {n}" for n in range(50)], [n % 3 for n in range(50)]
    truth, predictions = parquet({"id": ids, "y": labels}), parquet({"id": ids[::-1], "y": labels[::-1]})
    for report in (
        upload({"truth": truth, "predictions": predictions}),
        joined({"t.pq": truth}, {"p.pq": predictions}),
    ):
        assert (report["rows"], report["overall"]["accuracy"]) == (50, 1)


def test_each_side_may_be_a_folder_of_partitions(joined):
    rows = {"id": [1, 2, 3, 4], "label": list("abba"), "site": list("xxyy")}
    pd.DataFrame(rows).to_parquet("truth", partition_cols=["site"])
    pd.DataFrame(rows | {"label": list("abbb")}).to_parquet("log", partition_cols=["label"])
    assert without(evaluate_files("log", truth="truth").to_dict(), "options") == EXPECTED
    groups = evaluate_files("log", truth="truth", group_by=["site"]).groups
    assert [(group.key, group.overall.accuracy) for group in groups] == [({"site": "x"}, 1), ({"site": "y"}, 0.5)]


def test_the_one_name_that_both_tables_have_is_offered_as_the_label(joined):
    tables = "age,job,Churn\n30,x,1\n40,y,0\n", "Churn,p0,p1\n1,.2,.8\n1,.4,.6\n"
    with pytest.raises(ClassmetricsError) as caught:
        joined(*tables)
    assert joined(*tables, **caught.value.fixes[0].options)["overall"]["accuracy"] == 0.5


def test_a_long_table_of_nothing_but_ids_and_scores(joined):
    truth, scores = ("".join(f"{row},{row % 2 * scale}\n" for row in range(2000)) for scale in (1, 0.9))
    assert joined(f"id,label\n{truth}", f"id,p\n{scores}", y_score_column="p")["overall"]["accuracy"] == 1


@pytest.mark.parametrize("table", ["fox\ncat\ndog\n", "ann,fox\nbob,cat\neve,dog\n"])
def test_a_first_row_of_words_is_not_taken_for_names(joined, table):
    with refused("ambiguous_column", "may be rows"):
        joined(table, table)
    assert [joined(table, table, header=header)["rows"] for header in (True, False)] == [2, 3]


def test_lines_of_an_id_and_a_label_are_not_scored_whole(joined):
    lines = [f"img{row}.jpg {'cat' if row < 3 else 'dog'}\n" for row in range(8)]
    tables = {"t.txt": "".join(lines)}, {"p.txt": "".join(reversed(lines))}
    with pytest.raises(ClassmetricsError) as caught:
        joined(*tables)
    assert joined(*tables, **caught.value.fixes[0].options)["overall"]["accuracy"] == 1


def test_a_word_above_numbers_is_a_name(joined):
    assert joined({"t.txt": "Survived\n1\n0\n1\n"}, {"p.txt": "Survived\n0\n0\n1\n"})["rows"] == 3


def test_numbered_parts_are_not_matched_in_the_order_of_their_text(joined):
    truth, parts = {"t.txt": "".join(f"{n}\n" for n in range(11))}, {f"p{n}.txt": f"{n}\n" for n in range(11)}
    assert joined(truth, parts)["overall"]["accuracy"] == 1
    with refused("invalid_request", "10 is before 2"):
        joined(truth, dict(sorted(parts.items())))


def test_a_reordered_index_is_not_offered_a_match_by_position(joined):
    with pytest.raises(ClassmetricsError) as caught:
        joined(",label\n0,a\n1,b\n", ",label\n1,b\n0,a\n")
    assert caught.value.fixes == [AS_SENT]
