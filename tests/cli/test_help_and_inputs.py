import json
import re

import pytest
from click.testing import CliRunner

from classmetrics.cli import main
from classmetrics.cli.inputs import named_inputs
from tests.serving import EXAMPLES


@pytest.mark.parametrize("command", ["evaluate", "compare"])
def test_each_flag_has_its_section_and_the_everyday_ones_lead(command):
    text = CliRunner().invoke(main, [command, "--help"]).output
    sections = dict(re.findall(r"^(\w.*):\n((?: .*\n)+)", text, re.MULTILINE))
    flags = {title: re.findall(r"^  (-\S+)", body, re.MULTILINE) for title, body in sections.items()}
    assert (next(iter(flags)), flags["Other"]) == ("Everyday", ["-h,"])
    assert "--truth" in flags["Everyday"]
    assert max(map(len, flags.values())) <= 16


def test_reports_for_people_name_their_input(tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    outputs = [tmp_path / f"report.{ending}" for ending in ("txt", "md", "html", "json")]
    arguments = ["predictions.csv.gz", "--truth", "truth.csv.gz", "--missing-truth", "drop"]
    assert CliRunner().invoke(main, ["evaluate", *arguments, *(f"--output={path}" for path in outputs)]).exit_code == 0
    *for_people, data = (path.read_text() for path in outputs)
    assert all("predictions.csv.gz" in text and "truth.csv.gz" in text for text in for_people)
    assert "inputs" not in json.loads(data)


def test_no_secret_is_named():
    paths = ["s3://key:secret@bucket/a?.csv", "https://host/b.csv?X-Signature=secret", "-", "c", "d"]
    assert named_inputs(None, "SELECT 'secret'", input=paths, truth=[], baseline=[]) == {
        "input": "s3://bucket/a?.csv, https://host/b.csv, standard input and 2 more",
        "truth": "a query",
    }
