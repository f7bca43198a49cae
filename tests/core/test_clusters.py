"""Rows that belong together count as one unit."""

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.sampling import estimates
from classmetrics import evaluate, merge_counts
from classmetrics.formats.kinds import PARQUET
from tests.helpers import answer, assert_close, finding, parquet, refused, score, without
from tests.populations import POPULATIONS

LEVEL = {"confidence_level": 0.95}
PROMPTS = {"y_true": list("aabbabab"), "y_pred": list("abbbaaab"), "cluster": [7, 7, 7, 8, 8, 9, 9, 10]}


@pytest.mark.parametrize("make", POPULATIONS)
def test_ten_copies_of_a_row_are_one_row(make):
    random = np.random.default_rng(0)
    population, cluster = make(random), np.repeat(np.arange(3000), 10)
    rows = population.draw(3000, random)
    once = population.report(rows, **LEVEL)
    copied = population.report({name: own[cluster] for name, own in rows.items()}, cluster=cluster, **LEVEL)
    assert (copied["rows"], copied["clusters"]) == (30_000, 3000)
    for (path, value, interval), (_, same_value, other) in zip(estimates(once), estimates(copied), strict=True):
        assert same_value == pytest.approx(value), path
        if "sample_weight" not in rows:  # with weights, rows have a floor under their variance that copies lower
            assert other == pytest.approx(interval, abs=0.02 * (interval["high"] - interval["low"])), path
        assert other["high"] - other["low"] >= 0.7 * (interval["high"] - interval["low"]), path
    assert copied["comparison"]["p_value"] == once["comparison"]["p_value"]


def test_values_do_not_change():
    assert without(score(**PROMPTS), "clusters") == score(**without(PROMPTS, "cluster"))


def test_a_class_that_is_worse_in_one_cluster_has_not_regressed():
    columns = {"y_true": "aabcd", "y_pred": "babcd", "y_baseline": "aabdd", "count": [150, 10, 10, 10, 10]}
    rows = {name: [own[0], *own[1:] * 20] for name, own in columns.items()}
    assert finding(score(**rows), "class_regressed")["labels"] == ["a", "b"]
    assert not finding(score(**rows, cluster=list(range(81))), "class_regressed")


def test_a_cluster_that_spans_groups_is_one_in_each_and_one_in_all():
    report = score(**PROMPTS, group_values={"g": list("xyxyxyxy")})
    assert [part["clusters"] for part in (report, *report["groups"])] == [4, 3, 4]


def test_a_gate_can_ask_for_enough_clusters():
    assert score(**PROMPTS, gates=["clusters >= 5"])["verdict"] == "fail"
    with refused("invalid_request", "the column cluster"):
        score(**without(PROMPTS, "cluster"), gates=["clusters >= 5"])


@pytest.mark.parametrize(
    "ids",
    [
        ["7", "7", " 7", "8", "8", "9", "9", "10"],
        [7, "7", 7.0, 8, 8, 9, 9, 10],
        ["7", "7", "7", "07", "07", "NA", "NA", "é"],
        [-(2**62), -(2**62), -(2**62), 2**62, 2**62, 2**70, 2**70, 2**70 + 1],
        ["7", "7.0", "7", "8.0", "8", "8.5", "8.5", "8.50"],
        [0.5, 0.5, 0.5, 1.5, 1.5, 2, 2, 3],
    ],
)
def test_only_which_ids_are_equal_matters(ids):
    assert_close(score(**PROMPTS | {"cluster": ids}, **LEVEL), score(**PROMPTS, **LEVEL))


@pytest.mark.parametrize("missing", [None, "", "nan", "NULL"])
def test_every_row_needs_a_cluster(missing):
    with refused("missing_values", "cluster"):
        score(**PROMPTS | {"cluster": ["p"] * 7 + [missing]})


def test_na_values_say_which_ids_are_missing():
    assert score(**PROMPTS | {"cluster": ["p"] * 7 + ["None"]}, na_values=[])["clusters"] == 2
    with refused("missing_values", "cluster"):
        score(**PROMPTS | {"cluster": ["p"] * 7 + ["?"]}, na_values=["?"])


@pytest.mark.parametrize("kind", [pa.binary(16), pa.binary()])
def test_ids_may_be_bytes(kind):
    ids = pa.array([bytes([*[200 * (kind == pa.binary())] * 15, own + 2]) for own in PROMPTS["cluster"]], kind)
    assert answer(parquet(PROMPTS | {"cluster": ids}), PARQUET, "cluster_column=cluster")["clusters"] == 4


@pytest.mark.parametrize("path", ["macro.f1", "macro.recall", "weighted.recall", "overall.accuracy"])
def test_one_bad_cluster_could_lower_all_its_classes(path):
    truth, cluster = list(range(10)) * 20, [row // 10 for row in range(200)]
    assert score(truth, truth, cluster=cluster, gates=[f"{path} >= 0.9"], **LEVEL)["verdict"] == "inconclusive"


def test_a_table_gives_its_clusters_only_when_asked():
    expected = without(score(**PROMPTS, **LEVEL), "options")
    lines = "".join(",".join(map(str, row)) + "\n" for row in [PROMPTS, *zip(*PROMPTS.values(), strict=True)])
    for body in ((lines,), (parquet(PROMPTS), PARQUET)):
        assert "clusters" not in answer(*body)
        assert_close(without(answer(*body, query="cluster_column=cluster&confidence_level=0.95"), "options"), expected)


def test_a_cluster_that_is_split_between_batches_is_whole_in_their_counts():
    halves = [{name: own[part] for name, own in PROMPTS.items()} for part in (slice(4), slice(4, None))]
    counts = merge_counts(evaluate(**half, include=["counts"]) for half in halves)
    assert_close(score(**counts, **LEVEL), score(**PROMPTS, **LEVEL))


@pytest.mark.parametrize("ids", [[1, -1, 2], ["1", "-1", "2"]])
def test_na_values_mark_a_missing_id_of_either_type(ids):
    with refused("missing_values", "cluster"):
        evaluate([0, 1, 1], [0, 1, 0], cluster=ids, na_values=[-1])
