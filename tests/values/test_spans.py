"""Tags and offsets become spans. seqeval is the oracle."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import scheme as schemes
from seqeval.metrics import classification_report

import classmetrics
from classmetrics.formats.kinds import CSV, PARQUET
from tests.helpers import answer, assert_close, column, finding, parquet, refused, score, without

TRUTH = [["B-PER", "I-PER", "O", "B-LOC"], ["O"], ["B-LOC", "B-LOC", "O"]]
PREDICTED = [["B-PER", "O", "O", "B-LOC"], ["B-PER"], ["B-PER", "B-LOC", "O"]]
TAGS = ["O", "B-PER", "I-PER", "B-LOC"]


def spans(*triples):
    return [dict(zip(("start", "end", "label"), triple, strict=True)) for triple in triples]


def numbers(report):
    return without(report if isinstance(report, dict) else report.to_dict(), "options")


EXPECTED = numbers(score(TRUTH, PREDICTED, spans=True))
OFFSETS = {
    "y_true": [spans((0, 2, "PER"), (3, 4, "LOC")), [], spans((0, 1, "LOC"), (1, 2, "LOC"))],
    "y_pred": [spans((0, 1, "PER"), (3, 4, "LOC")), spans((0, 1, "PER")), spans((0, 1, "PER"), (1, 2, "LOC"))],
}


def tagged(prefixes):
    tag = st.sampled_from(["O", *(f"{prefix}-{name}" for prefix in prefixes for name in ("A", "B-b"))])
    return st.lists(st.lists(st.tuples(tag, tag), max_size=7), min_size=1, max_size=6)


@pytest.mark.parametrize(("scheme", "prefixes"), [(None, "BIES"), ("iob2", "BI"), ("iobes", "BIES"), ("bilou", "BILU")])
@given(st.data())
def test_values_equal_seqevals(scheme, prefixes, data):
    rows = [
        [(f"{prefixes[-1] if len(prefixes) > 2 else 'B'}-A",) * 2],
        *data.draw(tagged(prefixes)),
    ]  # it needs a class
    truth, predicted = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    strictly = {"mode": "strict", "scheme": getattr(schemes, scheme.upper())} if scheme else {}
    expected = classification_report(truth, predicted, output_dict=True, zero_division=0, **strictly)
    report = score(truth, predicted, spans=True, scheme=scheme)
    parts = {row["label"]: row for row in report["per_class"]}
    parts |= {f"{name} avg": report[name] for name in ("micro", "macro", "weighted")}
    assert parts.keys() == expected.keys()
    for name, theirs in expected.items():
        ours = [parts[name][metric] for metric in ("precision", "recall", "f1")]
        assert ours == pytest.approx([theirs["precision"], theirs["recall"], theirs["f1-score"]])
        assert parts[name].get("support", theirs["support"]) == theirs["support"]


def test_u_and_l_are_read_as_s_and_e():
    report = score([["S-A", "B-A", "E-A", "S-A"]], [["U-A", "B-A", "L-A", "U-A"]], spans=True)
    assert (column(report, "tp"), report["micro"]["f1"]) == ([3], 1)


def test_tags_without_a_class_have_one():
    assert column(score([["B", "I", "O", "B"]], [["B", "I", "O", "O"]], spans=True), "recall") == [0.5]


def test_no_metric_needs_true_negatives():
    assert {"tn", "specificity", "accuracy", "prevalence"}.isdisjoint(EXPECTED["per_class"][0])
    assert ("samples" in EXPECTED, list(EXPECTED["overall"])) == (False, ["subset_accuracy"])
    with refused("invalid_request", "true negatives"):
        score(TRUTH, PREDICTED, spans=True, gates=["macro.specificity >= 0.5"])


def test_offsets_are_the_same_spans_in_any_container():
    triples = {name: [[tuple(span.values()) for span in row] for row in rows] for name, rows in OFFSETS.items()}
    extra = {name: [[span | {"text": "x"} for span in row] for row in rows] for name, rows in OFFSETS.items()}
    for columns in (OFFSETS, triples, extra):
        assert numbers(score(**columns, spans=True)) == EXPECTED
        assert numbers(classmetrics.evaluate(pd.DataFrame(columns), spans=True)) == EXPECTED
        assert numbers(answer(pd.DataFrame(columns).to_csv(index=False), CSV, spans=True)) == EXPECTED
    assert numbers(answer(parquet(OFFSETS), PARQUET, spans=True)) == EXPECTED
    assert numbers(classmetrics.evaluate(pl.DataFrame(OFFSETS), spans=True)) == EXPECTED


@pytest.mark.parametrize("spell", [" ".join, str, json.dumps, lambda tags: str(np.array(tags))])
def test_tags_in_a_cell_of_csv(spell):
    text = pd.DataFrame({"y_true": map(spell, TRUTH), "y_pred": map(spell, PREDICTED)}).to_csv(index=False)
    assert numbers(answer(text, CSV, spans=True)) == EXPECTED


def padded(rows, filler):
    """With a mark before the sentence, and a piece after each word, as a tokenizer leaves them."""
    array = np.full((len(rows), 10), filler)
    for row, tags in zip(array, rows, strict=True):
        row[1 : 2 * len(tags) : 2] = list(map(TAGS.index, tags))
    return array


def test_a_training_loops_arrays():
    truth, predicted, names = padded(TRUTH, -100), padded(PREDICTED, 99), dict(enumerate(TAGS))
    assert numbers(classmetrics.evaluate(truth, predicted, spans=True, label_map=names)) == EXPECTED
    total = classmetrics.Accumulator(spans=True, label_map=names)
    total.update(truth[:2], predicted[:2])
    total.update(truth[2:, :7], predicted[2:, :7])
    assert numbers(total.report()) == EXPECTED
    report = score(padded(TRUTH, 255).tolist(), predicted.tolist(), spans=True, label_map=names, na_values=[255])
    assert numbers(report) == EXPECTED


def test_padding_stays_in_step_beside_a_missing_row():
    truth, predicted = [None, *padded(TRUTH, -100).tolist(), [1, -100]], [[1], *padded(PREDICTED, 2).tolist(), None]
    dropping = {"missing_truth": "drop", "missing_prediction": "drop"}
    report = score(truth, predicted, spans=True, label_map=dict(enumerate(TAGS)), **dropping)
    assert (report["per_class"], report["rows_dropped"]) == (EXPECTED["per_class"], 2)


def test_label_map_renames_tags_and_classes_but_neither_twice():
    report = score([[1, 2]], [[1, 0]], spans=True, label_map={"0": "O", "1": "B-2", "2": "B-LOC", "LOC": "place"})
    assert (column(report, "label"), column(report, "recall")) == (["2", "place"], [1, 0])
    assert len(report["options"]["label_map"]) == 4


@pytest.mark.parametrize(
    ("truth", "predicted", "options", "phrase"),
    [
        (["O", "NOUN"], ["O", "O"], {}, 'y_true, row 2 holds "NOUN" as item 2'),
        (["O", "O"], ["B-", "O"], {}, 'y_pred, row 2 holds "B-" as item 1'),
        (["O", None], ["O", "O"], {}, "y_true, row 2 holds null"),
        (["S-A"], ["O"], {"scheme": "iob2"}, "no tag of iob2"),
        ([3], [0], {}, "label_map"),
        (["O"], [-100], {}, "padding, but the truth has a tag"),
        (spans((5, 2, "A")), [], {}, "row 2 holds a span from 5 to 2, which ends before it starts"),
        (spans((2, 2, "A")), [], {}, "is empty"),
        (spans((-1, 2, "A")), [], {}, "offset -1"),
        (spans((0.5, 2, "A")), [], {}, "offset 0.5"),
        (spans((0, 10**30, "A")), [], {}, "whole number"),
        (spans((0, 2, None)), [], {}, "no label"),
        ([{"start": 0, "end": 2, "type": "A"}], [], {}, "but no label"),
        (["B-A"], spans((0, 1, "A")), {}, "y_pred, row 2 holds offsets, but the truth holds tags"),
        (["O"], [[0.1, 0.2, 0.3, 0.4]], {}, "argmax"),
        ([[0, 1]], [], {}, "a list among spans"),
        ("B-A", "B-A", {}, "It should be a list"),
    ],
)
def test_a_refusal_names_its_row(truth, predicted, options, phrase):
    with refused("invalid_request", phrase):
        score([[], truth], [[], predicted], spans=True, **options)


def test_each_token_needs_a_tag_in_both():
    with refused("length_mismatch", "row 2 has 0 tags, but the truth has 1"):
        score([["O"], ["B-A"]], [["O"], []], spans=True)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("columns", [{"y_true": TRUTH, "y_pred": PREDICTED}, OFFSETS])
def test_other_routes_point_to_spans_first(columns, multilabel):
    with pytest.raises(classmetrics.ClassmetricsError) as caught:
        classmetrics.evaluate(**columns, multilabel=multilabel)
    fix = caught.value.fixes[0]
    assert fix.as_query() == "post to /v1/evaluate/spans"
    assert numbers(classmetrics.evaluate(**columns, **{"multilabel": multilabel} | fix.route)) == EXPECTED


@pytest.mark.parametrize("labels", [["B-PER", "O"], ["B-x", "I-x"], ["B", "I", "O"], ["I-LOC", "O", "[PAD]"]])
def test_tags_scored_one_by_one_are_pointed_out(labels):
    for report in (score(labels, labels), score([labels], [labels], flatten=True)):
        assert finding(report, "tags_scored_as_tokens")
        assert "not the entity F1" in report["summary"]


@pytest.mark.parametrize("labels", [["A", "B", "AB", "O"], ["B-", "O", "O-"], ["B-cell", "T-cell"], ["E-mail", "O"]])
def test_classes_that_resemble_tags_are_not(labels):
    assert not finding(score(labels, labels), "tags_scored_as_tokens")


def test_no_span_anywhere():
    report = score([["O"], []], [["O"], []], spans=True, confidence_level=0.95, include=["mistakes", "counts"])
    assert_close(report["span_errors"], {"wrong_label": 0, "wrong_boundary": 0, "missed": 0, "spurious": 0})
    assert (report["per_class"], report["summary"]) == (
        [],
        "The model marks no span in 2 rows, and the truth has none.",
    )


def test_a_row_for_each_token_is_not_read_as_sentences():
    with refused("invalid_request", "a row is a sentence"):
        answer("word,y_true,y_pred\nAda,B-PER,B-PER\nKing,I-PER,O\n", CSV, spans=True)


def test_a_missing_cell_can_be_one_with_no_span():
    columns = {name: [cell or None for cell in cells] for name, cells in OFFSETS.items()}
    with pytest.raises(classmetrics.ClassmetricsError) as caught:
        score(**columns, spans=True)
    assert numbers(score(**columns, **caught.value.fixes[0].options, spans=True)) == EXPECTED
    with refused("invalid_request", "only into O"):
        score(**columns, spans=True, label_map={"": "[]"})


def test_a_truth_in_another_scheme_is_pointed_out():
    assert (
        "in 1 span" in finding(score([["I-A"]], [["I-A"]], spans=True, scheme="iob2"), "truth_breaks_scheme")["message"]
    )
    assert not finding(score([["B-A"]], [["I-A"]], spans=True, scheme="iob2"), "truth_breaks_scheme")


def test_a_pipelines_entities_and_bmes():
    assert score([spans((0, 3, "A"))], [[{"entity_group": "A", "start": 0, "end": 3}]], spans=True)["micro"]["f1"] == 1
    assert score([["B-A", "M-A", "E-A"]], [["B-A", "I-A", "I-A"]], spans=True)["micro"]["f1"] == 1
