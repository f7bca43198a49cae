"""The route by which the page asks what a table holds."""

import gzip
import io
import json

import httpx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.serving import serving

ROWS = [["cat", "cat"], ["cat", "dog"], ["dog", "dog"], ["dog", "dog"]]
RECORDS = [{"animal": true, "guess": guess} for true, guess in ROWS]
TEXT = "".join(f"{true},{guess}\n" for true, guess in [["animal", "guess"], *ROWS])


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def written(records, writer=pq.ParquetWriter):
    table, buffer = records if isinstance(records, pa.Table) else pa.Table.from_pylist(records), io.BytesIO()
    with writer(buffer, table.schema) as file:
        file.write_table(table, 100)
    return buffer.getvalue()


FILES = {
    "a.csv": TEXT,
    "titled.csv": "My export\n\n" + TEXT.replace(",", ";"),
    "spaced.txt": TEXT.replace(",", "  "),
    "a.tsv.gz": gzip.compress(TEXT.replace(",", "\t").encode()),
    "a.csv.zst": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "a.json": json.dumps(RECORDS),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "part-0": written(RECORDS),
    "a.feather": written(RECORDS, pa.ipc.new_file),
    "a.arrows": written(RECORDS, pa.ipc.new_stream),
    "a.xlsx": workbook(Notes=[["Read me"]], Pets=[["animal", "guess"], *ROWS]),
}


def contents(http, content, name="a.csv", **options):
    reply = http.post("/page/contents", files={"file": (name, content)}, params=options)
    assert reply.status_code == 200, reply.text
    (table,) = reply.json()
    return table


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_its_names_and_first_rows_and_the_classes_once_the_truth_is_known(http, name):
    table = contents(http, FILES[name], name)
    assert table["first_rows"] == {"animal": ["cat", "cat", "dog", "dog"], "guess": ["cat", "dog", "dog", "dog"]}
    assert (table["columns"], table["found"], table["classes"]) == (["animal", "guess"], {}, [])
    table = contents(http, FILES[name], name, y_true_column="animal")
    assert (table["found"], table["classes"]) == ({"y_true": ["animal"]}, ["cat", "dog"])


def test_the_columns_found_are_those_that_scoring_uses(http):
    text = "Actual,Predicted,Sample Weight,p_a,p_b,region\na,a,2,0.9,0.1,eu\nb,a,1,0.6,0.4,us\n"
    found = contents(http, text, y_score_prefix="p_", group_by="region")["found"]
    assert (found.pop("y_score"), found.pop("group_values")) == (["p_a", "p_b"], ["region"])
    used = http.post("/v1/evaluate", files={"file": text}).json()["options"]
    assert {f"{role}_column": name for role, (name,) in found.items()} == {
        option: name for option, name in used.items() if option.endswith("_column")
    }


def test_of_two_candidates_neither_is_found(http):
    assert contents(http, "actual,gold,pred\na,a,a\n")["found"] == {"y_pred": ["pred"]}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Label, true\tLabel, model\ncat\tdog\n", ["Label, true", "Label, model"]),
        ("Label, true\tLabel, model\ncat, big\tdog, small\n", ["Label, true", "Label, model"]),
        ("actual,\tpredicted\ncat,\tdog\n", ["actual", "predicted"]),
        ("actual,predicted,a\tnote\ncat,dog,\n", ["actual", "predicted", "a\tnote"]),
        ("[Actual],[Predicted]\ncat,dog\n", ["[Actual]", "[Predicted]"]),
    ],
)
def test_pasted_names_may_hold_commas_tabs_and_brackets(http, text, columns):
    assert contents(http, text, "Pasted text")["columns"] == columns


def test_a_wide_table_gives_every_name(http):
    names = [f"a_feature_of_the_model_{number}" for number in range(2000)]
    assert contents(http, ",".join(names) + "\n" + ",".join("1" * 2000))["columns"] == names


def test_nested_fields_and_late_keys_are_columns(http):
    records = [{"y_true": True, "reply": {"label": "a" * 600}}] * 4000 + [{"y_true": False, "late": 1}]
    table = contents(http, "\n".join(map(json.dumps, records)), "a.jsonl")
    assert table["columns"] == ["y_true", "reply", "reply.label", "late"]
    assert (table["first_rows"]["reply.label"], table["classes"]) == (["a" * 100] * 5, ["false", "true"])


def test_a_json_object_has_no_columns_to_choose(http):
    table = contents(http, json.dumps({"y_true": [1, None, 0], "y_score": [0.9, 0.5, 0.2]}), "a.json")
    assert (table["has_header"], table["classes"]) == (False, ["0", "1"])
    assert table["first_rows"] == {"y_true": ["1", "", "0"], "y_score": ["0.9", "0.5", "0.2"]}


@pytest.mark.parametrize("kind", ["csv", "xlsx", "arrows", "parquet"])
@pytest.mark.parametrize("rare", [0, 499])
def test_a_rare_class_is_listed_wherever_it_stands(http, kind, rare):
    labels = ["fraud" if row == rare else "fine" for row in range(500)]
    content = {
        "csv": lambda: "\n".join(["y_true", *labels]),
        "xlsx": lambda: workbook(Data=[[label] for label in ["y_true", *labels]]),
        "arrows": lambda: written(pa.table({"y_true": labels}), pa.ipc.new_stream),
        "parquet": lambda: written(pa.table({"y_true": labels})),
    }[kind]()
    assert contents(http, content, f"a.{kind}")["classes"] == ["fine", "fraud"]


def test_classes_go_by_their_new_names_and_too_many_are_left_out(http):
    assert contents(http, "y_true,y_pred\na,a\nb,a\n", label_map="a=z")["classes"] == ["b", "z"]
    assert contents(http, "y_true,y_pred\n" + "".join(f"{row},1\n" for row in range(101)))["classes"] == []


def test_a_column_or_a_row_that_cannot_be_scored_does_not_hide_the_rest(http):
    odd = pa.table({"digest": pa.array([b"x" * 64], pa.binary(64)), "animal": ["cat"]})
    assert contents(http, written(odd))["columns"] == ["digest", "animal"]
    assert contents(http, "y_true,y_pred\na,a\na,a,a\n")["columns"] == ["y_true", "y_pred"]


def test_a_workbook_gives_the_sheet_that_has_most_of_the_columns_first(http):
    book = workbook(Costs=[["item", "price"], ["tea", 2]], Pets=[["animal", "guess"], *ROWS])
    sheets = [["Costs", ["item", "price"]], ["Pets", ["animal", "guess"]]]
    assert contents(http, book)["sheets"] == sheets
    assert contents(http, book, y_true_column="animal")["sheets"] == sheets[::-1]


def test_each_side_of_a_join_is_read_as_the_join_reads_it(http):
    files = {"predictions": ("p.csv", "id,answer\n1,a\n2,a\n"), "truth": ("t.txt", "a\nb\n")}
    predictions, truth = http.post("/page/contents", files=files).json()
    assert predictions["found"] == {"y_pred": ["answer"]}  # the rows match by position
    by_id = http.post("/page/contents", files=files | {"truth": ("t.csv", "id,kind\n2,a\n1,b\n")}).json()
    assert [side["found"]["id"] for side in by_id] == [["id"], ["id"]]
    assert (truth["found"], truth["classes"]) == ({"y_true": ["1"]}, ["a", "b"])
    refused = http.post("/page/contents", files=files | {"truth": ("t.pdf", "%PDF-1.7")})
    assert refused.json()["detail"].startswith("In the truth: This is a PDF")


def test_a_truth_lists_its_sheets_though_it_lacks_that_of_the_predictions(http):
    files = {
        "predictions": ("p.xlsx", workbook(New=[["id", "y_pred"], [1, "a"]])),
        "truth": ("t.xlsx", workbook(Gold=[["key", "y_true"], [1, "a"]])),
    }
    predictions, truth = http.post("/page/contents", files=files, params={"sheet": "New", "id_column": "id"}).json()
    assert truth["sheets"] == [["Gold", ["key", "y_true"]]]
    assert (predictions["found"]["id"], truth["found"].get("id")) == (["id"], None)


def test_a_model_with_a_rival_is_read_as_a_comparison_reads_it(http):
    table = ("a.csv", "id,y_true,mine\n1,a,a\n2,b,a\n")
    (first,) = http.post("/page/contents", files={"predictions": table, "baseline": table}).json()
    assert first["found"] == {"id": ["id"], "y_true": ["y_true"], "y_pred": ["mine"]}


def test_with_spans_text_is_conll_and_a_row_is_a_sentence(http):
    (table,) = http.post("/page/contents/spans", files={"file": ("a.txt", "Ada B-PER O\nwrote O O\n")}).json()
    assert table["first_rows"] == {"1": ["Ada wrote"], "2": ["B-PER O"], "3": ["O O"]}
    assert (table["found"], table["classes"]) == ({"y_true": ["2"], "y_pred": ["3"]}, [])


@pytest.mark.parametrize("content", ["", "[]", "[{}]", '{"y_true": [], "y_pred": [1]}', "{}", "\0\1\2"])
@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_what_holds_no_table_is_refused(http, name, content):
    assert http.post("/page/contents", files={"file": (name, content)}).status_code in (400, 422)


def test_it_has_the_keys_and_limits_of_scoring_and_is_not_in_the_spec():
    key = "a-key-for-this-test-only"
    with serving(api_keys=key, max_body_bytes=2000, workers=1) as service, httpx.Client(base_url=service.url) as http:
        assert http.post("/page/contents", files={"file": TEXT}).status_code == 401
        http.headers["authorization"] = f"Bearer {key}"
        assert contents(http, TEXT)["columns"] == ["animal", "guess"]
        assert http.post("/page/contents", files={"file": gzip.compress(TEXT.encode() * 100)}).status_code == 413
        assert "/page" not in "".join(http.get("/openapi.json").json()["paths"])


def test_checking_a_usual_name_takes_no_rows_from_an_arrow_stream(http):
    table = pa.table({"id": range(500), "actual": ["a", "b"] * 250, "predicted": ["a", "b"] * 250})
    assert http.post("/v1/evaluate", files={"file": written(table, pa.ipc.new_stream)}).json()["rows"] == 500


def test_row_numbers_are_not_offered_as_the_labels_that_a_file_of_truth_lacks(http):
    text = "id,clf_target\n" + "".join(f"{row},{row % 2}\n" for row in range(50))
    problem = http.post("/v1/evaluate", files={"file": text}).json()
    assert (problem["code"], problem.get("fixes")) == ("column_not_found", None)
