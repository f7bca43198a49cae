"""Simulated callers whose input is valid. Each sends one shape with fixed options, and a fresh batch every day."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

KINDS = ("perfect", "good", "good", "chance", "stuck", "worse")  # of model
Columns = dict[str, list]
Step = Callable[[Columns, list, Generator], None]  # changes a batch's columns, given the caller's classes


@dataclass
class Batch:
    columns: Columns
    truth: Columns | None  # the second file
    rows: int
    accuracy: float


@dataclass
class Caller:
    name: str
    form: str
    classes: Sequence
    steps: Sequence[Step] = ()
    options: dict = field(default_factory=dict)
    names: dict = field(default_factory=dict)  # what it calls a column. None keeps the column back
    shares: Sequence[float] | None = None  # of the classes in the truth. Without them, they vary by the day
    truth: Sequence[str] = ()  # the columns of a second file
    two_meanings: str = ""  # why a refusal is fair

    def batch(self, day: int) -> Batch:
        # Seeded by name, so that adding a caller changes no other's batches.
        random, classes = np.random.default_rng([zlib.crc32(self.name.encode()), day]), list(self.classes)
        shares = self.shares or random.dirichlet(np.full(len(classes), pick((0.3, 2, 100), random)))
        true = random.choice(len(classes), int(1001 ** random.random()), p=np.divide(shares, np.sum(shares)))
        predicted = model(true, len(classes), random)
        columns = {"y_true": [classes[at] for at in true], "y_pred": [classes[at] for at in predicted]}
        for step in self.steps:
            step(columns, classes, random)

        known = [row for row, label in enumerate(columns["y_true"]) if label is not None]
        counts, weights = (np.take(columns.get(name, [1] * len(true)), known) for name in ("count", "sample_weight"))
        right = [columns["y_true"][row] == columns["y_pred"][row] for row in known]  # sets are in the classes' order
        order, truth = random.permutation(known).tolist(), None
        if self.truth:
            truth = self._named({name: [columns[name][row] for row in order] for name in self.truth})
            del columns["y_true"]
        rows, accuracy = int(counts[weights > 0].sum()), float(np.average(right, weights=counts * weights))
        return Batch(self._named(columns), truth, rows, accuracy)

    def _named(self, columns: Columns) -> Columns:
        return {sent: cells for name, cells in columns.items() if (sent := self.names.get(name, name))}


def pick(choices: Sequence, random: Generator):
    return choices[random.integers(len(choices))]


def model(true: np.ndarray, classes: int, random: Generator, kinds: Sequence[str] = KINDS) -> np.ndarray:
    """The day's answers. The promise holds for any quality of model, so most of these are bad."""
    kind, rows = pick(kinds, random), len(true)
    if kind == "stuck":
        return np.full(rows, random.integers(classes))
    right = {"perfect": 1, "good": random.uniform(0.7, 0.98), "chance": 1 / classes, "worse": 0.2 / classes}[kind]
    # Mistakes are scattered, or each class is always taken for the same other one.
    wrong = (true + random.integers(1, classes, pick((rows, rows, 1), random))) % classes
    return np.where(random.random(rows) < right, true, wrong)


def places(labels: list, classes: list) -> np.ndarray:
    place = {label: position for position, label in enumerate(classes)}
    return np.array([place[label] for label in labels])


def scores(shape: str, decimals: int = 6, decide: Callable | None = None, of: str = "y_pred", logits=False) -> Step:
    """Scores whose highest, before rounding, is the model's answer. `decide` answers anew from the rounded ones."""

    def step(columns: Columns, classes: list, random: Generator) -> None:
        answers, name = places(columns[of], classes), "y_score" if of == "y_pred" else "y_baseline_score"
        drawn, rows = random.normal(0, pick((0.2, 1, 4), random), (len(answers), len(classes))), range(len(answers))
        top = drawn.argmax(axis=1)
        drawn[rows, answers], drawn[rows, top] = drawn[rows, top], drawn[rows, answers]
        if not logits:
            drawn = np.exp(drawn) / np.exp(drawn).sum(axis=1, keepdims=True)
        last = drawn[:, -1] - drawn[:, 0] if logits else drawn[:, -1]
        sent = {"one": last, "confidence": drawn.max(axis=1)}.get(shape, drawn).round(decimals)
        if decide:
            columns[of] = [classes[int(position)] for position in decide(sent)]
        if shape == "columns":
            columns.update({f"p_{label}": own for label, own in zip(classes, sent.T.tolist(), strict=True)})
        else:
            columns["y_confidence" if shape == "confidence" else name] = sent.tolist()

    return step


def over(threshold: float) -> Callable:
    return lambda sent: sent >= threshold


def highest(*costs: float) -> Callable:
    return lambda sent: (sent * (costs or 1)).argmax(axis=1)


def baseline(columns: Columns, classes: list, random: Generator, kinds: Sequence[str] = KINDS) -> None:
    answers = model(places(columns["y_true"], classes), len(classes), random, kinds)
    columns["y_baseline"] = [classes[answer] for answer in answers]


def replaced(name: str, values: Sequence, spared: int = 0) -> Step:
    """On some days no cell, and on others most. One truth must be spared, or there would be nothing to score."""

    def step(columns: Columns, classes: list, random: Generator) -> None:
        for row in np.flatnonzero(random.random(len(columns[name])) < pick((0, 0.05, 0.3, 0.9), random))[spared:]:
            columns[name][row] = pick(values, random)

    return step


def counted(columns: Columns, classes: list, random: Generator) -> None:
    counts = Counter(zip(columns["y_true"], columns["y_pred"], strict=True))
    columns.update(
        y_true=[true for true, _ in counts], y_pred=[pred for _, pred in counts], count=list(counts.values())
    )


def sets(indicator: bool = False) -> Step:
    """The row's label, and on some days more tags or none. Rows that were right stay right."""

    def step(columns: Columns, classes: list, random: Generator) -> None:
        rows = len(columns["y_true"])
        more = random.random((rows, len(classes))) < pick((0, 0.1, 0.4), random)
        kept = random.random((rows, 1)) >= pick((0, 0.1, 0.5), random)
        for name in ("y_true", "y_pred"):
            cells = (more ^ (np.eye(len(classes), dtype=bool)[places(columns[name], classes)] & kept)).tolist()
            tags = ([label for label, held in zip(classes, cell, strict=True) if held] for cell in cells)
            columns[name] = np.array(cells, int).tolist() if indicator else list(tags)

    return step


def beside(first: bool = False, **more: Sequence | Callable) -> Step:
    """More columns, each drawn from a list of values or made by a function."""

    def step(columns: Columns, classes: list, random: Generator) -> None:
        old, rows = list(columns), len(columns["y_true"])
        for name, cells in more.items():
            columns[name] = (
                cells(columns, random) if callable(cells) else [cells[at] for at in random.choice(len(cells), rows)]
            )
        for name in old if first else ():
            columns[name] = columns.pop(name)

    return step


def row_numbers(columns: Columns, random: Generator) -> list:
    return list(range(1, len(columns["y_true"]) + 1))


def ids(spell: Callable = int) -> Callable:
    return lambda columns, random: list(map(spell, random.choice(10**6, len(columns["y_true"]), False).tolist()))


def copy(columns: Columns, random: Generator) -> list:
    return list(columns["y_pred"])


BINARY, MAIL, PETS, RECEIPT = (0, 1), ("ham", "spam"), ("cat", "dog", "fox"), ("total", "subtotal", "tax", "date")
TOPICS = ("art", "cars", "food", "health", "law", "money", "music", "science", "sport", "travel")
PROSE = ("Fine.", "Late, cold, and dear", 'He said "no"', '"Wow", she said', 'a 5" disk', "Dear all,\n\nthanks", "")
PROSE += ("Seen today:\ncat, dog, fox\nand no more", "one, two, three\nfour, five, six", "Total", "- milk\n- eggs")
TOKENS = ("Total", "TOTAL", "Sum", "...", "---", "```", "#", ",", '"', "the", "2", "3", "12.50", "(3 rows)", "NA")
ANSWERS = ("I cannot tell", "It depends, really", "Both", "Sorry, I can't help.\nAsk again", "42", "0.5", "A or B", "")
REGION, SPAM, SETS = ("EU", "US", "APAC"), {"pos_label": "spam"}, {"multilabel": True}
DROP, FREE, PREFIX = {"missing_truth": "drop"}, {"unknown_prediction": "wrong"}, {"y_score_prefix": "p_"}
LOGITS, ALONE, ID = {"score_type": "logits"}, {"y_pred": None}, ("id", "y_true")
ACTUAL, LATE = {"y_true": "actual", "y_pred": "predicted"}, replaced("y_true", [None], spared=1)
TWO_SCORES = scores("one", 2), scores("one", 2, of="y_baseline")

# Names that could pass for numbers, booleans, totals or rules go in forms that have no types.
AWKWARD = (
    ("csv", ("1", "2", "3+")),
    ("lists", ("background", *(f"class_{number}" for number in range(1, 10)))),
    ("jsonl", ("LABEL_0", "LABEL_1")),
    ("numpy", ("car", "carpet", "cart")),
    ("lists", ("pos", "positive-ish", "neg", "negative")),
    ("json", ("yes", "no", "maybe")),
    ("csv", ("None", "Mild", "Severe")),
    ("csv", RECEIPT),
    ("tsv", ("average", "good", "bad")),
    ("semicolons", ("all", "some", "none")),
    ("csv", (-1, 0, 1)),
    ("csv", ("t", "f", "n")),
    ("csv", ("250.0", "250.00", "486", "V45")),
    ("csv", ("tench, Tinca tinca", "goldfish, Carassius auratus", "hen", "crane", "crane, bird")),
    ("records", ("animal|cat", "animal|dog", "animal", "plant|tree")),
    ("lists", ("[0, 10)", "[10, 20)", "[20, 30]")),
    ("json", ("<=50K", ">50K")),
    ("csv", ("---", "+", "++")),
    ("tsv", ("猫", "犬", "고양이", "👍", "👍🏽", "❤️")),
)


def awkward() -> Iterator[Caller]:
    for form, classes in AWKWARD:
        name, exact = " / ".join(map(str, classes[:3])), {"label_match": "exact"} if "V45" in classes else {}
        yield Caller(name, form, classes, options=exact)
        yield Caller(f"{name}, declared", form, classes, options=exact | {"labels": list(classes)})


# fmt: off
CALLERS = (
    Caller("booleans, one rare", "numpy", (False, True), shares=(50, 1)),
    Caller("10 numbered classes", "json", range(10)),
    Caller("1,000 numbered classes", "numpy", range(1000)),
    Caller("1,000 named classes, a long tail", "arrow", [f"n{1440764 + 37 * n:08}" for n in range(1000)],
           shares=[1 / rank for rank in range(1, 1001)]),
    Caller("classes that only the model predicts", "lists", (*PETS, "other", "unsure"), shares=(5, 3, 1, 0, 0)),
    Caller("a workbook", "xlsx", PETS, [beside(True, row=row_numbers)], names=ACTUAL),

    Caller("one score, 1 decimal", "csv", BINARY, [scores("one", 1)]),
    Caller("one score, threshold 0.1", "json", MAIL, [scores("one", 2, over(0.1))], SPAM),
    Caller("one score, threshold 0.9", "numpy", BINARY, [scores("one", 3, over(0.9))]),
    Caller("one logit alone", "lists", BINARY, [scores("one", 3, over(0), logits=True)], LOGITS, ALONE),
    Caller("a rare pos_label of 3", "lists", PETS, [scores("one", 2)], {"pos_label": "fox"}, shares=(20, 10, 1)),
    Caller("a rare pos_label of 3, declared", "jsonl", PETS, [scores("one", 2)], {"pos_label": "fox", "labels": PETS},
           shares=(20, 10, 1)),
    Caller("3 scores alone, 2 decimals", "parquet", PETS, [scores("columns", 2, highest())], PREFIX, ALONE),
    Caller("3 scores, weighed by cost", "json", PETS, [scores("lists", 3, highest(1, 3, 10))], {"score_labels": PETS}),
    Caller("10 scores, 1 decimal", "csv", TOPICS, [scores("columns", 1)], PREFIX),
    Caller("10 logits", "numpy", range(10), [scores("lists", logits=True)], LOGITS | {"score_labels": range(10)}),
    Caller("y_confidence", "records", PETS, [scores("confidence", 2)]),
    Caller("a baseline's answers", "pandas", TOPICS, [baseline]),
    Caller("a baseline's scores", "lists", BINARY, [partial(baseline, kinds=KINDS[:-1]), *TWO_SCORES],
           names={"y_baseline": None}),
    Caller("a baseline's answers and scores", "json", MAIL,
           [baseline, scores("one", 2), scores("one", 1, over(0.9), "y_baseline")], SPAM),

    Caller("free text", "jsonl", ("yes", "no"), [replaced("y_pred", ANSWERS)], FREE),
    Caller("free text, declared", "csv", "ABCD", [replaced("y_pred", ANSWERS)], FREE | {"labels": list("ABCD")}),
    Caller("missing truth", "csv", PETS, [LATE], DROP),
    Caller("weights and groups", "semicolons", MAIL, [beside(sample_weight=(0.25, 1, 1.5, 40), region=REGION)],
           {"group_by": "region"}),
    Caller("counts", "csv", PETS, [counted], {"count_column": "n"}, {"count": "n"}),
    Caller("counts of receipts' fields, declared", "csv", RECEIPT, [counted],
           {"count_column": "count", "labels": RECEIPT}),

    Caller("sets of words", "csv", TOPICS[:5], [sets()], SETS),
    Caller("sets of numbers", "jsonl", range(2, 12), [sets()], SETS),
    Caller("sets with tags 0 and 1 among others", "lists", range(5), [sets()], SETS),
    Caller("sets with tags 0 and 1, declared", "json", range(5), [sets()], SETS | {"labels": range(5)}),
    Caller("indicator rows", "numpy", PETS, [sets(True)], SETS | {"label_format": "indicator", "labels": PETS}),

    Caller("ids and prose", "csv", PETS, [beside(True, id=ids("r-{}".format)), beside(text=PROSE)], names=ACTUAL),
    Caller("prose first", "tsv", BINARY, [beside(True, text=PROSE)], names={"y_true": "label", "y_pred": "prediction"}),
    Caller("tokens and their line", "csv", ("O", "ITEM", "PRICE"), [beside(True, token=TOKENS, line=range(1, 9))]),
    Caller("a file and its size", "csv", PETS, [beside(True, file=ids("{}.jpg".format)), beside(size=range(1, 5000))]),
    Caller("a copy of the prediction", "records", TOPICS, [beside(raw=copy)],
           names={"y_true": "target", "y_pred": "prediction"}),
    Caller("a label of something else", "csv", PETS, [beside(label=("batch A", "batch B"))], names=ACTUAL),
    Caller("a target of something else", "jsonl", BINARY, [beside(target=("staging", "live"))]),

    Caller("truth by numbered id", "csv", BINARY, [beside(True, id=row_numbers)], truth=ID,
           names={"y_true": "survived", "y_pred": "survived"}),
    Caller("truth by text id, a shared column", "jsonl", PETS, [beside(True, id=ids("u{:x}".format), region=REGION)],
           truth=(*ID, "region")),
    Caller("late truth", "csv", TOPICS, [beside(True, id=ids()), LATE], DROP, truth=ID),
    *awkward(),

    Caller("NA among countries", "csv", ("NA", "ZA", "BW"), two_meanings="NA may be Namibia, or missing"),
    Caller("sets of only tags 0 and 1", "json", BINARY, [sets()], SETS, two_meanings="[0, 1] may be an indicator row"),
    Caller("a size and nothing else", "csv", PETS, [beside(size=range(1, 5000))],
           two_meanings="a few rows are just like pandas' count of each pair"),
    Caller("counts of receipts' fields", "csv", RECEIPT, [counted], {"count_column": "count"},
           two_meanings="on some days the class total has as many rows as all others"),
    Caller("an inverted baseline's scores", "lists", BINARY, [partial(baseline, kinds=["worse"]), *TWO_SCORES],
           names={"y_baseline": None}, two_meanings="they are a good baseline's scores for the other class"),
)
# fmt: on
