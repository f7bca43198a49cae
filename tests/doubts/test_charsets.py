"""One `charset` is for all files, so a file in UTF-8 among them must not be scored garbled."""

import pytest

from classmetrics import compare_files, evaluate_files
from tests.helpers import finding, refused

WORDS = [("cp1252", "café"), ("cp1252", "voilà"), ("cp1250", "žába"), ("cp1251", "кот")]
JOBS = {
    "truth": lambda one, two, last, **options: evaluate_files(one, truth=last, **options),
    "baseline": lambda one, two, last, **options: evaluate_files(one, truth=two, baseline=last, **options),
    "models": lambda one, two, last, **options: compare_files([one, last], truth=two, **options),
}


def saved(folder, text, charset, charset_of_last):
    files = {folder / "one.csv": charset, folder / "two.csv": charset, folder / "last.csv": charset_of_last}
    for file, own in files.items():
        file.write_text(text, encoding=own)
    return list(files)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(("charset", "word"), WORDS)
def test_files_are_scored_only_if_all_are_in_the_charset(tmp_path, job, charset, word):
    text = f"id,label\n1,{word}\n2,b\n"
    assert JOBS[job](*saved(tmp_path, text, charset, charset), charset=charset).rows == 2
    with refused("ambiguous_labels", f'is "{word}" in UTF-8', "Save them all as UTF-8"):
        JOBS[job](*saved(tmp_path, text, charset, "utf-8"), charset=charset)


def test_a_group_is_not_split_in_two_without_a_word(tmp_path):
    files = saved(tmp_path, "y_true,y_pred,place\na,a,Zürich\nb,b,Bern\n", "cp1252", "utf-8")
    report = evaluate_files(files, charset="cp1252", group_by=["place"], on_doubt="warn").to_dict()
    assert '"Zürich" in UTF-8' in finding(report, "doubtful_labels")["message"]


def test_a_listed_label_is_not_doubted(tmp_path):
    files = saved(tmp_path, "y_true,y_pred\ncafé,café\n", "cp1252", "utf-8")
    assert evaluate_files(files, charset="cp1252", labels=["café", "cafÃ©"]).rows == 3
