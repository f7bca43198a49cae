"""Changes to the input that must not change any number in the report."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmetrics import merge_counts
from classmetrics.core.metrics.registry import METRICS
from tests.helpers import assert_close, column, leaves, score, without
from tests.strategies import ROW_COLUMNS, of_length, requests, take_rows, with_mass

pytestmark = pytest.mark.slow

RANGES = {metric.name: metric.range for metric in METRICS}


@st.composite
def full_requests(draw):
    """With every count-based number turned on."""
    request = with_mass(draw(requests(multilabel=draw(st.booleans()))))
    baseline = draw(st.permutations(request["y_true"] + request["y_pred"]))[: len(request["y_true"])]
    if draw(st.booleans()):
        request["cluster"] = draw(of_length(st.sampled_from("pqrstuv"), len(baseline)))
    return request | {"y_baseline": baseline, "beta": 2, "confidence_level": 0.9}


def numbers(report):
    """Rounding may reorder ties among the mistakes and in the findings."""
    return without(report, "options", "counts", "top_confusions", "findings", "summary", "key")


def same(left, right):
    assert_close(numbers(left), numbers(right), 1e-9)


@given(full_requests(), st.randoms())
def test_row_order(request, random):
    rows = list(range(len(request["y_true"])))
    random.shuffle(rows)
    same(score(**take_rows(request, rows)), score(**request))


@given(full_requests())
def test_renaming_the_classes(request):
    def renamed(value):
        if isinstance(value, list):
            return [renamed(item) for item in value]
        return "".join(chr(ord(sign) + 0x4E00) for sign in reversed(str(value)))

    before = score(**request)
    names = ("y_true", "y_pred", "y_baseline", "labels")
    after = score(**request | {name: renamed(request[name]) for name in names if name in request})
    for old, new in ((before, after), *((before[part], after[part]) for part in ("baseline", "delta"))):
        rows = {row["label"]: without(row, "label") for row in new["per_class"]}
        assert_close(rows, {renamed(row["label"]): without(row, "label") for row in old["per_class"]}, 1e-9)
        averages = ("macro", "micro", "weighted", "overall")
        assert_close([new[name] for name in averages], [old[name] for name in averages], 1e-9)


@given(full_requests(), st.data())
def test_a_count_of_n_equals_n_rows(request, data):
    count = data.draw(of_length(st.integers(0, 4), len(request["y_true"])).filter(any))
    repeated = take_rows(request, np.repeat(range(len(count)), count))
    same(score(**request, count=count), score(**repeated))


@given(full_requests(), st.data())
def test_merged_counts_equal_the_whole(request, data):
    size = len(request["y_true"])
    batch = data.draw(of_length(st.integers(0, 2), size))
    parts = [take_rows(request, [row for row in range(size) if batch[row] == number]) for number in set(batch)]
    counts = merge_counts(score(**part, include=["counts"]) for part in parts)
    same(score(**counts, **without(request, *ROW_COLUMNS)), score(**request))


@given(full_requests(), st.data())
def test_a_group_holds_the_report_of_its_rows(request, data):
    request = without(request, "labels")
    size = len(request["y_true"])
    region = data.draw(of_length(st.sampled_from(["x", "y", None]), size))
    report = score(**request, group_values={"region": region})
    same(without(report, "groups"), score(**request))
    assert [group["key"]["region"] for group in report["groups"]] == [r for r in ("x", "y", None) if r in region]
    for group in report["groups"]:
        rows = [row for row in range(size) if region[row] == group["key"]["region"]]
        same(score(**take_rows(request, rows)), group)


@given(full_requests())
def test_a_baseline_changes_nothing_and_is_scored_like_the_model(request):
    report = score(**request)
    alone = score(**without(request, "y_baseline"))
    same(without(report, "baseline", "delta", "comparison"), alone)
    if labels := column(report, "label"):
        report = score(**request | {"labels": labels})  # a list of classes also tells the intervals that none is unseen
        swapped = score(**without(request, "y_baseline") | {"y_pred": request["y_baseline"], "labels": labels})
        parts = [name for name in report["baseline"] if name != "overall" or not request.get("multilabel")]
        assert_close([report["baseline"][name] for name in parts], [swapped[name] for name in parts], 1e-9)


@given(requests())
def test_micro_f1_equals_accuracy(request):
    report = score(**without(request, "labels"), confidence_level=0.95)
    assert report["micro"]["f1"] == pytest.approx(report["overall"]["accuracy"], abs=1e-12)
    assert_close(report["micro"]["intervals"]["f1"], report["overall"]["intervals"]["accuracy"], 1e-9)


@given(full_requests(), st.sampled_from([1e-250, 1e-30, 1e30, 1e250]))
def test_only_the_ratios_of_weights_matter(request, scale):
    weight = request.get("sample_weight") or [1.0] * len(request["y_true"])
    plain, scaled = (score(**request | {"sample_weight": [w * factor for w in weight]}) for factor in (1, scale))
    counts = ("support", "predicted", "tp", "fp", "fn", "tn", "fixed", "broken")
    ratios = [{k: v for k, v in leaves(numbers(r)).items() if not k.endswith(counts)} for r in (plain, scaled)]
    assert_close(*ratios, 1e-9)


@given(full_requests())
def test_an_interval_holds_its_estimate_and_stays_in_range(request):
    report = score(**request)
    for model in (report, report["baseline"], report["delta"]):
        scopes = [model[name] for name in ("macro", "micro", "weighted", "samples", "overall") if name in model]
        for part in (*model["per_class"], *scopes):
            for name, interval in part["intervals"].items():
                least, most = RANGES[name]
                if model is report["delta"]:
                    least, most = least - most, most - least
                if interval:
                    assert least <= interval["low"] < interval["high"] <= most
                    assert part[name] is None or interval["low"] <= part[name] <= interval["high"]
