"""Our own words need only ASCII, so that any output can encode them. A pipe on Windows is cp1252."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import classmetrics
from classmetrics import evaluate
from classmetrics.cli import main

PACKAGE = Path(classmetrics.__file__).parent
# These look for such characters in the input, and print none of them.
READ_ONLY = {"values/spellings.py"}
LONG = "a name so long that a table has no room for it, and must leave out its middle"
SCORES = {"y_score_column": "p", "pos_label": "b"}
REQUESTS = {
    "thresholds": SCORES | {"y_baseline_column": "old", "y_baseline_score_column": "q", "target_recall": 0.9},
    "logits and costs": SCORES | {"score_type": "logits", "cost_fp": 1, "cost_fn": 5},
    "groups": {"group_by": ["region"], "include": ["gaps", "confusion_matrix"], "sample_weight_column": "q"},
    "order and clusters": {"ordinal": True, "labels": [LONG, "b"], "cluster_column": "user", "beta": 2},
    "monitoring": SCORES | {"missing_truth": "estimate", "window": "1d", "reference_until": "2025-03-08"},
    "label sets": {"multilabel": True, "label_separator": "|", "y_baseline_column": "old"},
}


@pytest.fixture(scope="module")
def log():
    random, rows = np.random.default_rng(0), 1200
    p, q = random.random((2, rows))
    labels = np.array([LONG, "b"], object)
    day = np.arange(rows) // 100
    columns = {
        "y_true": np.where(day < 10, labels[(random.random(rows) < p).astype(int)], None),
        "y_pred": labels[(p >= 0.5).astype(int)],
        "old": labels[(q >= 0.5).astype(int)],
        "region": random.choice(labels, rows),
        "user": random.integers(0, 50, rows),
        "timestamp": pd.Timestamp("2025-03-01") + pd.to_timedelta(day, "D"),
    }
    return pd.DataFrame(columns | {"p": p, "q": q})


@pytest.mark.parametrize("name", REQUESTS)
def test_reports(log, name):
    common = {
        "missing_truth": "drop",
        "confidence_level": 0.95,
        "gates": ["per_class.recall >= 0.75", "macro.f1 <= 0.1"],
    }
    report = evaluate(log, **common | REQUESTS[name])
    for format in ("text", "markdown"):
        assert {sign for sign in report.render(format) if not sign.isascii()} == set()


def test_every_text_in_the_source():
    """This reaches the findings, notes, refusals and fixes that no example does."""
    found = []
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        if name not in READ_ONLY and not name.startswith(("outputs/html/", "plots/")):  # these are drawn
            nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
            # What cannot be printed, such as a byte order mark, is there to be looked for.
            found += [(name, sign) for sign in "".join(texts) if sign.isprintable() and not sign.isascii()]
    assert found == []


@pytest.mark.parametrize("command", [[], ["evaluate"], ["serve"]])
def test_help(command):
    done = CliRunner().invoke(main, [*command, "--help"])
    assert (done.exit_code, done.output.isascii()) == (0, True)


def test_a_report_prints_in_cp1252_with_the_users_text_as_it_is():
    code = "import classmetrics; print(classmetrics.evaluate(['caf\\xe9', 'b'], y_score=[0.2, 0.9], pos_label='b'))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert "café" in done.stdout.decode("cp1252")
