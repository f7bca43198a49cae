"""The call that services make most, a hundred labels, against PyCM. Each request has other rows than the one before."""

import json
from collections.abc import Callable
from functools import partial
from itertools import cycle, product

import numpy as np
from pycm import ConfusionMatrix

from benchmarks.calls import MOST_CALLS, WITH_INTERVALS, calls_of_small_requests
from benchmarks.tools import Connection, medians, ms, predictions, requests_a_second, row, table
from classmetrics import Accumulator, evaluate

OURS = "/v1/evaluate"
Columns = dict[str, list]


def _batches(text: bool = False, classes: int = 5) -> list[Columns]:
    return [predictions(100, classes, text, seed).to_dict(as_series=False) for seed in range(50)]


def _in_turn(call: Callable, arguments: list) -> Callable[[], object]:
    upcoming = cycle(arguments)
    return lambda: call(next(upcoming))


def _bodies(batches: list[Columns], **options: object) -> list[bytes]:
    return [json.dumps(batch | options).encode() for batch in batches]


def _compare(name: str, ours: float, theirs: float) -> None:
    row(name, ms(ours), ms(theirs), f"{theirs / ours:.2f}x")


def small_requests(ports: dict[str, int]) -> None:
    table("100 rows, of 5 classes unless named", "classmetrics", "PyCM", "Ours is faster by")
    ours, theirs = partial(Connection(ports["ours"]).post, OURS), partial(Connection(ports["pycm"]).post, "/pycm")
    numbers, words = _batches(), _batches(text=True)
    for batch in (*numbers, *words):
        expected = ConfusionMatrix(*batch.values()).F1
        for report in (evaluate(**batch).to_dict(), json.loads(ours(json.dumps(batch).encode()))):
            assert all(abs(line["f1"] - expected[line["label"]]) < 1e-12 for line in report["per_class"])

    cases = (
        ("integers", numbers, {}),
        ("text", words, {}),
        ("2 classes", _batches(classes=2), {}),
        ("20 classes", _batches(classes=20), {}),
        ("with `labels`", numbers, {"labels": list(range(5))}),
        ("with intervals and a gate", numbers, WITH_INTERVALS),
    )
    for name, batches, options in cases:
        tasks = {"ours": _in_turn(ours, _bodies(batches, **options)), "theirs": _in_turn(theirs, _bodies(batches))}
        _compare(f"`http.client`, {name}", *medians(tasks, rounds=9).values())
    targets = (ports["ours"], OURS), (ports["pycm"], "/pycm")
    for (callers, called), (name, batches, _) in product(((1, "1 connection"), (16, "16 connections")), cases[:2]):
        rounds = [[requests_a_second(*target, _bodies(batches), callers) for target in targets] for _ in range(5)]
        rate, their_rate = np.median(rounds, axis=0)
        row(f"Bare sockets, {called}, {name}", f"{rate:,.0f}/s", f"{their_rate:,.0f}/s", f"{rate / their_rate:.2f}x")
    for name, batches, options in cases:
        tasks = {
            "ours": _in_turn(lambda batch, options=options: evaluate(*batch.values(), **options), batches),
            "theirs": _in_turn(lambda batch: ConfusionMatrix(*batch.values()), batches),
        }
        _compare(f"In process, {name}", *medians(tasks, rounds=9).values())

    table("Calls to our own functions, for 100 rows of JSON", "Calls", "At most")
    for name, calls in calls_of_small_requests().items():
        row(name, f"{calls:,}", f"{MOST_CALLS[name]:,}")


def accumulating(ports: dict[str, int]) -> None:
    table("1,000 batches of 32 rows", "`Accumulator`", "Copies and one `evaluate`", "Ratio")
    truth, predicted = predictions(32_000, 10).to_numpy().T.reshape(2, 1000, 32)
    scores = np.random.default_rng(0).dirichlet(np.ones(10), (1000, 32)).astype(np.float32)
    for name, column, batches in (
        ("Labels", "y_pred", predicted),
        ("A score for each of 10 classes", "y_score", scores),
    ):
        pairs = list(zip(truth, batches, strict=True))

        def accumulated(pairs=pairs, column=column):
            seen = Accumulator()
            for true, said in pairs:
                seen.update(true, **{column: said})
            return seen.report()

        def copied(pairs=pairs, column=column):
            true, said = map(np.concatenate, zip(*((true.copy(), said.copy()) for true, said in pairs), strict=True))
            return evaluate(true, **{column: said})

        assert accumulated() == copied()
        ours, least = medians({"ours": accumulated, "least": copied}).values()
        row(name, ms(ours), ms(least), f"{ours / least:.1f}x")
