"""A tally is a value: merging gives what reading all rows would, and leaves the parts as they were."""

import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from classmetrics import evaluate, merge_counts, pipeline
from classmetrics.intake.python.arguments import read_data, read_options
from classmetrics.request.plan import make_plan
from classmetrics.request.value import Request
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.roles import COLUMN_NAMES
from classmetrics.schemas.tasks import LABEL_SETS, task_for
from classmetrics.tally.counting import count_table
from classmetrics.tally.value import Tally
from classmetrics.values.codes import Coded
from classmetrics.values.vocabulary import vocabulary_of
from tests.helpers import assert_close, refused, score, without
from tests.strategies import of_length, requests, take_rows, with_mass


def tally_of(request):
    options = read_options(without(request, "multilabel", *COLUMN_NAMES))
    table = read_data({name: request.get(name) for name in COLUMN_NAMES}, Request(options, LABEL_SETS, Limits()))
    plan = make_plan(table, Request(options, task_for(request.get("multilabel", False)), Limits()))
    return Tally.merge(list(count_table(table, plan))), plan


@given(st.booleans().flatmap(requests).map(with_mass), st.data())
def test_parts_merge_to_the_whole_in_any_grouping(request, data):
    size = len(request["y_true"])
    part = data.draw(of_length(st.integers(0, 2), size))
    (a, plan), (b, _), (c, _) = (
        tally_of(take_rows(request, [row for row in range(size) if part[row] == own])) for own in range(3)
    )
    before = pickle.dumps(
        [(own.rows and list(own.rows.ids.values()), own.rows and own.rows.number) for own in (a, b, c)]
    )
    expected = without(score(**request), "findings", "top_confusions")
    for merged in (Tally.merge([a, b, c]), Tally.merge([c, Tally.merge([b, a])])):
        report = pipeline.report(pipeline.prepare(merged, plan).prepared)
        assert_close(without(report, "findings", "top_confusions"), expected, 1e-9)
    assert (
        pickle.dumps([(own.rows and list(own.rows.ids.values()), own.rows and own.rows.number) for own in (a, b, c)])
        == before
    )


def test_a_merged_tally_still_knows_where_a_row_was():
    (first, plan), (second, _) = (
        tally_of({"y_true": [1, 1], "y_pred": [1, 1]}),
        tally_of({"y_true": [1, None], "y_pred": [1, 1]}),
    )
    with refused("missing_values", "row 4"):
        pipeline.prepare(Tally.merge([first, second]), plan)


def test_merged_counts_do_not_grow_with_their_batches():
    day = evaluate(
        ["a", "a", "b"], ["a", "a", "a"], sample_weight=[1, 3, 2], group_values={"g": [1, 1, None]}, include=["counts"]
    )
    assert merge_counts([day] * 30) == day.to_dict()["counts"] | {"count": [60, 30]}


def test_merging_counts_keeps_apart_what_only_python_calls_equal():
    parts = [{"y_true": [label], "y_pred": [label], "count": [1]} for label in (1, True, 1)]
    assert repr(merge_counts(parts)) == repr({"y_true": [1, True], "y_pred": [1, True], "count": [2, 1]})


def test_a_few_rows_do_not_keep_the_piece_that_they_were_cut_from():
    piece = np.arange(100_000, dtype=np.int32) % 2
    _, ids = vocabulary_of(Coded([0, 1], piece[:10]), piece[:10], is_text=False)
    assert ids.tolist() == piece[:10].tolist()
    assert not np.shares_memory(ids, piece)
