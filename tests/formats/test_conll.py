import pytest

import classmetrics
from classmetrics.formats.csv import text
from classmetrics.formats.kinds import CONLL, TSV
from tests.helpers import answer, column, refused, score, without

TRUTH = [["B-PER", "O", "O"], ["B-LOC", "I-LOC"], ["O", "B-LOC"]]
PREDICTED = [["B-PER", "O", "O"], ["B-LOC", "O"], ["B-PER", "B-LOC"]]
EXPECTED = without(score(TRUTH, PREDICTED, spans=True), "options")
CLEAN = 'Ada B-PER B-PER\n" O O\n, O O\n\n#New B-LOC B-LOC\nYork I-LOC O\n\n# O B-PER\nOslo B-LOC B-LOC\n'


def read(content, query="", **others):
    return without(answer(content, CONLL, query, spans=True, **others), "options")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("\n", " \n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n\n", "\n\t\n\n\n"),
        f"\ufeff-DOCSTART- -X- O\n\n{CLEAN}-DOCSTART- O O\n",
        "# sent_id = 1\n# text = Ada said O\n" + CLEAN.replace("\n\n", "\n\n# id 7f3c\tdomain=en\n"),
        CLEAN.replace("Ada", "Ada King").replace("Oslo", " "),
        CLEAN.replace("Ada", "\u00a0").replace("York", "a\u2028b"),
    ],
)
@pytest.mark.parametrize("block", [3, 1 << 22])
def test_files_as_people_save_them(content, block, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", block)
    assert read(content) == EXPECTED


def write(path, *columns):
    lines = (
        "".join(f"w NN {' '.join(tags)}\n" for tags in zip(*row, strict=True)) for row in zip(*columns, strict=True)
    )
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv", "eng.testb"])
def test_two_files_match_by_position_whatever_they_are_called(tmp_path, name):
    truth, predicted = write(tmp_path / f"gold-{name}", TRUTH), write(tmp_path / name, TRUTH, PREDICTED)
    for others in ({"truth": truth}, {}):
        assert without(classmetrics.evaluate_files(predicted, spans=True, **others).to_dict(), "options") == EXPECTED


def test_files_are_ranked_with_their_own_truth_or_one_apart(tmp_path):
    files = [write(tmp_path / "weak.conll", TRUTH, PREDICTED), write(tmp_path / "right.conll", TRUTH, TRUTH)]
    for others in ({"truth": write(tmp_path / "gold.conll", TRUTH)}, {}):
        board = classmetrics.compare_files(files, spans=True, **others)
        assert [(model.name, model.value) for model in board.ranking] == [
            ("right", 1),
            ("weak", EXPECTED["micro"]["f1"]),
        ]


def test_columns_go_by_number():
    assert column(read(CLEAN, "y_true_column=3&y_pred_column=2"), "precision") == column(EXPECTED, "recall")
    first = read(CLEAN, "include=mistakes&show_columns=1")["mistakes"][0]
    assert (first["row"], first["columns"]) == (2, {"1": '["#New", "York"]'})


def test_a_line_that_lacks_a_tag_is_not_read_with_its_word_as_one():
    with refused("unreadable_body", 'Line 5 is "I O"'):
        read(CLEAN.replace("#New B-LOC B-LOC", "I O"))


def test_a_lost_sentence_break_is_refused(tmp_path):
    merged = [[*PREDICTED[0], *PREDICTED[1]], PREDICTED[2], ["O"]]
    with refused("length_mismatch", "row 1", "5 tags"):
        classmetrics.evaluate_files(write(tmp_path / "a", merged), truth=write(tmp_path / "b", TRUTH), spans=True)


def test_another_charset_is_named():
    content = CLEAN.replace("Oslo", "Málaga").encode("cp1252")
    with refused("unreadable_body", "charset=cp1252"):
        read(content)
    assert read(content, "charset=cp1252") == EXPECTED


def test_a_file_without_sentences_meets_the_limit():
    with refused("limit_exceeded", "no blank one"):
        read("w O O\n" * 50, max_rich_values=20)


@pytest.mark.parametrize("predicted", [PREDICTED, [[*tags, "O"][:3] for tags in PREDICTED]])
def test_a_sentence_a_line(tmp_path, predicted):
    truth = [[*tags, "O"][: len(other)] for tags, other in zip(TRUTH, predicted, strict=True)]
    (file := tmp_path / "predictions.txt").write_text("".join(" ".join(tags) + " \n" for tags in predicted))
    report = classmetrics.evaluate_files(file, truth=write(tmp_path / "gold.txt", truth), spans=True)
    assert report.to_dict()["per_class"] == EXPECTED["per_class"]


def test_a_second_column_of_the_same_classes_is_not_passed_over(tmp_path):
    predicted, nested = write(tmp_path / "a", PREDICTED), write(tmp_path / "b", TRUTH, PREDICTED)
    with refused("ambiguous_column", "The columns 3 and 4", "y_true_column=3"):
        classmetrics.evaluate_files(predicted, truth=nested, spans=True)
    chunked = write(tmp_path / "c", [["B-NP"] * len(tags) for tags in TRUTH], TRUTH)
    assert without(classmetrics.evaluate_files(predicted, truth=chunked, spans=True).to_dict(), "options") == EXPECTED


def test_tsv_with_a_header_is_a_table():
    table = "y_true\ty_pred\nB-PER O\tB-PER O\n"
    with refused("unreadable_body", "header=true"):
        answer(table, TSV, spans=True)
    assert answer(table, TSV, "header=true", spans=True)["micro"]["f1"] == 1
