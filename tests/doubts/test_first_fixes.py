"""Someone who takes the first fix of every refusal gets the right report, or none."""

import numpy as np
import pandas as pd
import pytest

from classmetrics import ClassmetricsError, evaluate_files
from classmetrics.errors import AS_SENT

SIZES = pytest.mark.parametrize("rows", [60, 1000, 12_000])


@pytest.fixture
def followed(tmp_path):
    """The report after the first fixes, or None where they end."""

    def save(table, name):
        (tmp_path / name).write_text(table if isinstance(table, str) else table.to_csv(index=False))
        return tmp_path / name

    def follow(predictions, truth=None, suffix="csv", **options):
        files = {
            "paths": save(predictions, f"p.{suffix}"),
            "truth": None if truth is None else save(truth, f"t.{suffix}"),
        }
        for _ in range(5):
            try:
                return evaluate_files(**files, **options)
            except ClassmetricsError as refusal:
                if refusal.fixes[:1] in ([], [AS_SENT]):
                    return None
                options |= refusal.fixes[0].options
        raise AssertionError("the fixes go round in a circle")

    return follow


def model(rows, classes=("cat", "dog", "fox")):
    random = np.random.default_rng(rows)
    truth = random.choice(classes, rows)
    table = pd.DataFrame(
        {"label": truth, "pred": np.where(random.random(rows) < 0.8, truth, random.choice(classes, rows))}
    )
    return table, pytest.approx((table.label == table.pred).mean())


def shuffled(table):
    return table.sample(frac=1, random_state=1)


@SIZES
@pytest.mark.parametrize("name", ["bert", "model_output"])
def test_a_copy_of_the_truth_among_the_predictions(followed, rows, name):
    table, accuracy = model(rows)
    table.insert(0, "id", range(rows))
    assert followed(shuffled(table).rename(columns={"pred": name}), table[["id", "label"]]).overall.accuracy == accuracy


@SIZES
def test_tokens_in_both_tables(followed, rows):
    table, accuracy = model(rows)
    table["token"] = [f"w{number % 17}" for number in range(rows)]
    truth, predictions = (table[["token", name]].rename(columns={name: "tag"}) for name in ("label", "pred"))
    assert followed(predictions, truth).overall.accuracy == accuracy


@SIZES
@pytest.mark.parametrize("name", ["filename", "image"])
def test_ids_that_are_not_first_in_shuffled_tables(followed, rows, name):
    table, accuracy = model(rows)
    table["filename"] = [f"{number}.png" for number in range(rows)]
    predictions = shuffled(table)[["pred", "filename"]].rename(columns={"filename": name})
    assert followed(predictions, table[["label", "filename"]]).overall.accuracy == accuracy


@SIZES
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("key", [["doc_id", "sent_id"], ["doc_id", "para", "sent"]])
def test_a_key_of_several_columns(followed, rows, key, is_first):
    table, accuracy = model(rows)
    table[key] = np.transpose(np.unravel_index(np.arange(rows), (rows, *[3] * (len(key) - 1))))
    truth, predictions = ([*key, name] if is_first else [name, *key] for name in ("label", "pred"))
    assert followed(shuffled(table)[predictions], table[truth]).overall.accuracy == accuracy


@SIZES
@pytest.mark.parametrize("has_id", [True, False])
def test_a_shuffled_index_is_not_matched_by_position(followed, rows, has_id):
    table, _ = model(rows)
    assert followed(shuffled(table)[["pred"]].to_csv(), table[["label"]].to_csv(index_label="id" * has_id)) is None


@SIZES
@pytest.mark.parametrize("odd_text", ["text 1", None])
def test_a_row_number_beside_texts_that_are_not_quite_distinct(followed, rows, odd_text):
    table, accuracy = model(rows)
    table["text"] = [odd_text, *(f"text {number}" for number in range(1, rows))]

    def numbered(table, name):
        return table[["text", name]].reset_index(drop=True).reset_index()

    assert followed(numbered(shuffled(table), "pred"), numbered(table, "label")) is None
    assert followed(numbered(table, "pred"), numbered(table, "label")).overall.accuracy == accuracy


@SIZES
def test_a_flag_is_neither_the_truth_nor_the_prediction(followed, rows):
    table, accuracy = model(rows, (0, 1))
    flag = np.random.default_rng(0).integers(0, 2, rows)
    scored = pd.DataFrame({"sex": flag, "actual": table.label, "prediction": table.pred * 0.6 + 0.2})
    named = pd.DataFrame({"senior": flag, "actual": np.where(table.label, "Yes", "No"), "predicted": table.pred})
    assert followed(scored).overall.accuracy == followed(named).overall.accuracy == accuracy


def test_a_pivot_tables_subtotals(followed):
    text = "y_true,y_pred,count\na,a,8\na,b,2\na Total,,10\nb,a,1\nb,b,9\nb Total,,10\nGrand Total,,20\n"
    report = followed(text)
    assert (report.rows, report.overall.accuracy) == (20, 0.85)


@pytest.mark.parametrize("name", ["size", "frequency", "count(id)", "Count of id", "proportion"])
@pytest.mark.parametrize("groups", [[], ["region"]])
def test_a_grouped_table(followed, name, groups):
    table, accuracy = model(300)
    table["region"] = ["EU", "US"] * 150
    counts = table.value_counts([*groups, "label", "pred"], normalize=name == "proportion")
    assert followed(counts.rename(name).reset_index()).overall.accuracy == accuracy


def test_a_texts_length_is_no_count(followed):
    table, _ = model(300)
    assert followed(table.assign(len=np.arange(300) + 20)).rows == 300


@pytest.mark.parametrize(
    ("predictions", "truth", "accuracy"),
    [
        ("2,dog\n1,cat\n3,dog\n4,cat\n", "id,label\n1,cat\n2,dog\n3,dog\n4,cat\n", 1),
        ("1\n0\n1\n1\n0\n", "label\n1\n0\n0\n1\n0\n", 0.8),
        ("0\n1\n0\n1\n0\n", "0\n1\n0\n0\n1\n", 0.5),  # as pandas saves a series
    ],
)
def test_a_first_line_that_may_be_a_row(followed, predictions, truth, accuracy):
    assert followed(predictions, truth).overall.accuracy == accuracy


def test_fasttexts_test_file_is_no_list_of_labels(followed):
    predictions = "__label__a\n__label__b\n"
    assert followed(predictions, "__label__a good film\n__label__b bad film\n", "txt") is None
    assert followed(predictions, predictions, "txt").overall.accuracy == 1
