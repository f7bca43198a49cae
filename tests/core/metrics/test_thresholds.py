"""The objectives of `best_threshold`, against a search of every threshold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import choices
from tests.helpers import finding, refused, score
from tests.populations import one_label

ROWS = st.lists(st.tuples(st.integers(0, 1), st.integers(1, 9), st.integers(1, 5)), min_size=2, max_size=25)


def searched(rows, **options):
    """The positive class's best threshold; and the tp, fp, fn and tn of every threshold."""
    truth, scores, weight = np.array([*rows, (0, 1, 1), (1, 5, 1)]).T
    report = score(truth.tolist(), y_score=(scores / 10).tolist(), sample_weight=weight.tolist(), **options)
    counts = [
        [weight[(truth == true) & ((scores >= cut) == said)].sum() for true, said in ((1, 1), (0, 1), (1, 0), (0, 0))]
        for cut in range(1, 11)
    ]
    return report, report["per_class"][1]["best_threshold"], np.array(counts).T


@given(ROWS, st.sampled_from([0, 0.1, 0.5]))
def test_the_most_recall_within_a_budget(rows, budget):
    report, best, (tp, fp, fn, tn) = searched(rows, target_fpr=budget)
    most = (tp / (tp + fn))[fp / (fp + tn) <= budget].max()
    assert (best["recall"] if best else 0) == pytest.approx(most)
    assert (
        (best["fpr"] <= budget and best["objective"] == "target_fpr")
        if best
        else 1 in finding(report, "target_not_met")["labels"]
    )


@given(ROWS, st.sampled_from([0.2, 1, 7]))
def test_the_least_cost(rows, cost_fn):
    report, best, (_, fp, fn, _) = searched(rows, cost_fp=1, cost_fn=cost_fn)
    costs = fp + cost_fn * fn
    assert (best["cost"] if best else costs[-1]) == pytest.approx(costs.min())
    if other := report["per_class"][0]["best_threshold"]:  # its mistakes cost what they do for the positive class
        assert other["cost"] == pytest.approx(costs.min())


@given(ROWS, st.sampled_from([0.5, 2]))
def test_the_best_fbeta(rows, beta):
    _, best, (tp, fp, fn, _) = searched(rows, beta=beta)
    hits = (1 + beta**2) * tp
    assert (best["objective"], best["fbeta"]) == ("fbeta", pytest.approx((hits / (hits + fp + beta**2 * fn)).max()))


@pytest.mark.parametrize(
    ("objective", "rows"), [({}, 200), ({"target_precision": 0.5}, 2000), ({"target_fpr": 0.05}, 200)]
)
def test_its_intervals_hold_on_new_rows(objective, rows):
    population = choices.one_class(one_label(np.random.default_rng(0)), 2)
    assert choices.threshold_coverage(population, rows, 120, **objective) >= 0.9


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_people_read_the_objective_the_rule_and_what_no_threshold_meets(format):
    report = score([0, 1, 1, 0], y_score=[0.1, 0.6, 0.7, 0.9], target_precision=0.95, format=format)
    rule = "score ≤ 0.1" if format == "html" else "score <= 0.1"
    for phrase in ("a precision of 0.95", rule, "No threshold reaches"):
        assert phrase in report


def test_the_positive_class_leads_and_the_other_does_not_flatter_it():
    report = score([0] * 9 + [1], y_score=[0.1] * 8 + [0.9, 0.8], format="text")
    header, first, _, _, macro = report.partition("\nlabel")[2].splitlines()[:5]
    assert (header.split()[-1], first.split()[0], first.split()[-1], len(macro.split())) == (
        "average_precision",
        "1",
        "0.500",
        4,
    )


@pytest.mark.parametrize(
    "options", [{"cost_fp": 1}, {"cost_fp": 1, "cost_fn": 2, "target_fpr": 0}, {"target_recall": 1, "target_fpr": 0.1}]
)
def test_one_objective_at_a_time(options):
    with refused("invalid_request", next(iter(options))):
        score([0, 1], y_score=[0.1, 0.9], **options)
