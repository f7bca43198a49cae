"""Spans against seqeval in process, by each way in. Answers are checked first.

python -m benchmarks.spans. It fails if a million tags over HTTP are not 20 times as fast as seqeval's report.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from seqeval.metrics import classification_report, f1_score

from benchmarks.tools import Connection, medians, ms, row, table
from classmetrics import evaluate
from classmetrics.formats.kinds import CONLL
from tests.serving import serving

LEAST, JUDGED_AT = 20, 10**6
CLASSES = ("PER", "LOC", "ORG", "MISC")


def tagged(tokens: int, seed: int = 0) -> tuple[list[list[str]], list[list[str]]]:
    """Sentences of about 15 tokens, a sixth of them in names. The model changes 3% of the tags."""
    random = np.random.default_rng(seed)
    tags = np.array(["O", *(f"{prefix}-{name}" for prefix in "BI" for name in CLASSES)])
    truth = np.where(random.random(tokens) < 0.12, random.integers(1, 5, tokens), 0)
    goes_on = (truth[:-1] > 0) & (random.random(tokens - 1) < 0.45)
    truth[1:][goes_on] = truth[:-1][goes_on] + len(CLASSES)
    predicted = np.where(random.random(tokens) < 0.03, random.integers(0, len(tags), tokens), truth)
    ends = np.cumsum(random.integers(2, 29, tokens))
    true, said = ([one.tolist() for one in np.split(tags[codes], ends[ends < tokens])] for codes in (truth, predicted))
    return true, said


def ways_in(truth: list[list[str]], predicted: list[list[str]], file: Path, port: int) -> dict[str, Callable[[], Any]]:
    sentences = (
        "".join(f"word {one} {other}\n" for one, other in zip(*pair, strict=True))
        for pair in zip(truth, predicted, strict=True)
    )
    file.write_text("\n".join(sentences))
    body = json.dumps({"y_true": truth, "y_pred": predicted})
    command = [sys.executable, "-m", "classmetrics", "evaluate", file, "--spans", "--format=json"]

    def over_http(*arguments: Any) -> bytes:
        return Connection(port).post("/v1/evaluate/spans", *arguments)  # an idle one would be closed while seqeval runs

    return {
        "HTTP, JSON": partial(over_http, body.encode()),
        "HTTP, CoNLL": partial(over_http, file.read_bytes(), CONLL),
        "Python": partial(evaluate, truth, predicted, spans=True),
        "Command line": partial(subprocess.check_output, command),
    }


def main() -> None:
    missed = []
    with tempfile.TemporaryDirectory() as folder, serving() as service:
        for tokens in (300, 50_000, JUDGED_AT):
            truth, predicted = tagged(tokens)
            ways = ways_in(truth, predicted, Path(folder) / "tagged.conll", service.port)
            if tokens == 300:
                table("Tags", "seqeval's report", "Its F1 alone", *ways)
            expected = f1_score(truth, predicted)
            for way, task in ways.items():
                report = task().to_dict() if way == "Python" else json.loads(task())
                assert abs(report["micro"]["f1"] - expected) < 1e-12
            peers = {"report": partial(classification_report, zero_division=0), "f1": f1_score}
            times = medians({name: partial(peer, truth, predicted) for name, peer in peers.items()} | ways, rounds=3)
            report, f1 = times.pop("report"), times.pop("f1")
            row(f"{tokens:,}", ms(report), ms(f1), *(f"{ms(took)} ({report / took:.3g}x)" for took in times.values()))
            if tokens == JUDGED_AT:
                missed += [way for way, took in times.items() if way.startswith("HTTP") and report < LEAST * took]
    if missed:
        sys.exit(f"\nMissed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
