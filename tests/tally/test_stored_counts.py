"""Counts of every version open, and those of batches merge whenever their rows would score together."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmetrics import evaluate, evaluate_files, merge_counts
from classmetrics.client.payloads import Payload
from classmetrics.formats.kinds import JSON
from classmetrics.library import read_columns, read_files
from tests.helpers import answer, assert_close, refused, score, without
from tests.tally.stored_rows import CASES

STORED = Path(__file__).parent / "stored"


def concatenated(parts):
    return {
        name: concatenated([part[name] for part in parts])
        if isinstance(cells, dict)
        else [cell for part in parts for cell in part[name]]
        for name, cells in parts[0].items()
    }


def assert_same(actual, expected):
    reports = (own if isinstance(own, dict) else own.to_dict() for own in (actual, expected))
    assert_close(*(numbers_of(report) for report in reports), 1e-9)


def numbers_of(report):
    return without(report, "options", "findings", "counts")


@pytest.mark.parametrize("versions", ["1", "2", "12", "21"])
@pytest.mark.parametrize("name", CASES)
def test_stored_versions_open_alone_and_together(name, versions):
    paths = [path for version in versions for path in STORED.glob(f"{name}.v{version}.json")] or [
        STORED / f"{name}.v2.json"
    ]
    columns, options = CASES[name]
    reports, asked = [json.loads(path.read_text()) for path in paths], {"confidence_level": 0.9}
    expected = score(**concatenated([columns] * len(paths)), **options, **asked)
    assert_same(score(**concatenated([report["counts"] for report in reports]), **options, **asked), expected)
    assert_same(evaluate(**merge_counts(reports), **options, **asked), expected)
    assert_same(evaluate_files(paths, multilabel=name == "sets", **asked), expected)


@pytest.mark.parametrize("version", "12")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("windows", {"window": "1h"}),
        ("windows", {"timezone": "UTC"}),
        ("windows", {"until": "2025-03-30T12:00"}),
        ("period", {"window": "1d"}),
        ("period", {"since": "2025-03-30"}),
    ],
)
def test_a_saved_report_of_either_version_is_not_cut(name, options, version):
    with refused("invalid_request", "would cut"):
        evaluate_files(STORED / f"{name}.v{version}.json", **options)


def merged_each_way(folder, batches, **options):
    """The report of the files together, and then those from their counts."""
    files = [folder / f"{number}.csv" for number in range(len(batches))]
    reports = []
    for file, text in zip(files, batches, strict=True):
        file.write_text(text.replace(" ", "\n") + "\n")
        reports.append(evaluate_files(file, **options, include=["counts"]).to_dict())
        file.with_suffix(".json").write_text(json.dumps(reports[-1]))
        sent = Payload.of(read_files(file, **options, include=["counts"])).content
        remote = answer(sent, JSON, multilabel="multilabel" in options)
        assert json.dumps(remote["counts"], sort_keys=True) == json.dumps(reports[-1]["counts"], sort_keys=True)
    yield evaluate_files(files, **options)
    yield score(**concatenated([report["counts"] for report in reports]), **options)
    yield evaluate(**merge_counts(reports), **options)
    yield evaluate_files([file.with_suffix(".json") for file in files], multilabel="multilabel" in options)


LABELS, GROUPS, SCORES = "y_true,y_pred ", "y_true,y_pred,g ", "y_true,y_score "
LATE, BY_G = {"missing_truth": "drop"}, {"group_by": ["g"]}
FREE = {"unknown_prediction": "wrong"}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("header", "batches", "options"),
    [
        (LABELS, ["1,1 2,1", "other,1 2,other"], {}),
        (LABELS, ["1,1 2,1", "other,other"], {"label_match": "loose"}),
        (LABELS, ["1.0,1.0 2.0,1.0", "other,1.0 2.0,other"], {}),
        (LABELS, ["TRUE,FALSE TRUE,TRUE", "unsure,TRUE FALSE,FALSE"], {}),
        (LABELS, ["t,t f,t", "1,0 0,0"], {}),
        (LABELS, ["1,1 2,1", "1.5,1.5 1,2"], {}),
        (LABELS, ["1,1 2,other", "other,other 1,3"], FREE),
        (LABELS, ["1|2,1 2,2", "other|1,1 2,other"], {"multilabel": True}),
        (GROUPS, ["a,a,1.0 b,a,2.0", "a,a,1.1 b,b,1.0"], BY_G),
        (GROUPS, ["a,a,1.0 b,a,1 b,b,", "a,a,1.1"], BY_G),
        (GROUPS, ["a,a,1 b,a,2", "a,a,1.1 b,b,1.0"], BY_G),
        (GROUPS, ["a,a,1.00 b,a,1.00", "a,a,1.10 b,b,1.00"], BY_G),
        (GROUPS, ["a,a,1.0 b,a,2.0", "a,a,1 b,b,3"], BY_G),
        (GROUPS, ["a,a,True b,a,False", "a,a,unknown b,b,True a,b,False"], BY_G),
        # Days with no truth.
        (LABELS, [",1 ,2", "other,1 2,other"], LATE),
        (LABELS, [",other ,1", "1,1 2,1"], LATE),
        (LABELS, [",a ,junk", "a,a b,junk"], LATE | FREE),
        (SCORES, [",0.2 ,0.9", "-1,0.3 1,0.8 1,0.1"], LATE),
        (SCORES, [",0.2 ,0.9", "false,0.3 true,0.8 true,0.1"], LATE),
        (SCORES, [",0.2 ,0.9", "ham,0.3 spam,0.8 spam,0.1"], LATE | {"pos_label": "spam"}),
    ],
)
def test_batches_of_csv_merge_as_their_files_score(tmp_path, header, batches, options, step):
    expected, *merged = merged_each_way(tmp_path, [header + batch for batch in batches[::step]], **options)
    for report in merged:
        assert_same(report, expected)


def test_estimates_and_drift_are_the_same_from_a_client_and_from_daily_counts():
    days = [
        {
            "y_true": [["ham", "spam"][row * 7 % 20 > 12 - day % 3] if day < 6 else None for row in range(40)],
            "y_score": [(row * 7 + day) % 20 / 20 for row in range(40)],
            "timestamp": [f"2025-03-0{day + 1}T{row % 24:02}:00" for row in range(40)],
        }
        for day in range(8)
    ]
    kept = {"window": "1d", "timezone": "Asia/Tokyo", "pos_label": "spam", "missing_truth": "estimate"}
    asked = kept | {"reference_until": "2025-03-05", "confidence_level": 0.9}
    expected = score(**concatenated(days), **asked)
    assert expected["groups"][-1]["estimated"]
    assert expected["groups"][-1]["drift"]["scores"] is not None
    assert_same(answer(Payload.of(read_columns(**concatenated(days), y_pred=None, **asked)).content, JSON), expected)
    assert_same(score(**merge_counts(score(**day, **kept, include=["counts"]) for day in days), **asked), expected)


def test_counts_of_a_day_with_no_truth_keep_its_answers():
    late = score([None, None], ["a", "b"], **LATE, **FREE, include=["counts"])
    assert (late["rows"], late["counts"]["y_pred"]) == (0, ["a", "b"])


@pytest.mark.parametrize(
    "request_", [{"y_true": [0, 1], "y_pred": ["no", "yes"]}, {"y_true": [0, "a"], "y_pred": ["a", "a"]}]
)
def test_two_types_in_one_row_are_no_batches(request_):
    with refused("mixed_label_types"):
        score(**request_, count=[1, 2])


def test_counts_with_other_columns_are_refused():
    parts = [score([0, 1], [0, 1], include=["counts"], **scores)["counts"] for scores in ({}, {"y_score": [0.2, 0.7]})]
    with refused("invalid_request", "Only some of the counts have y_score"):
        merge_counts(parts)
    with refused("length_mismatch"):
        score(**parts[1] | concatenated(parts))


DAY = "2025-02-01T00:00:00Z/2025-02-02T00:00:00Z"


@pytest.mark.parametrize(
    ("span", "options", "phrase"),
    [
        (DAY, {"window": "1mo", "timezone": "America/New_York"}, "a window of 1mo in America/New_York would cut"),
        (DAY, {"window": "12h"}, "window"),
        (DAY, {"since": "2025-02-01T00:00:01Z"}, "since would cut"),
        (DAY, {"until": "2025-02-01T23:59:59Z"}, "until would cut"),
        (DAY, {"window": "1d", "reference_until": "2025-02-01T12:00"}, "reference_until would cut"),
        ("2025-02-02/2025-02-01", {"window": "1y"}, "cannot end before"),
        ("2025-02-02/P1D", {"window": "1y"}, "no duration"),
    ],
)
def test_a_span_is_never_cut(span, options, phrase):
    with refused("invalid_request", "row 1", phrase):
        score([1], [1], timestamp=[span], **options)
    with refused("invalid_request", "row 1", phrase):
        answer(f"y_true,y_pred,timestamp\n1,1,{span}\n", query="&".join(map("=".join, options.items())))


def test_a_span_that_is_left_out_may_be_of_any_length():
    times = ["2024-01-01/2025-02-01", DAY, "2025-02-02/2026-01-01", "2024-01-01/2026-01-01"]
    period = {"since": "2025-02-01", "until": "2025-02-02"}
    assert score([1] * 4, [1] * 4, count=[1, 2, 4, 0], timestamp=times, window="1d", **period)["rows"] == 2


# Clocks go back: by an hour, by half an hour, from 03:45 into the slot before, and across midnight.
CHANGES = {
    "America/New_York": 1762063200,
    "Australia/Lord_Howe": 1743865200,
    "Pacific/Chatham": 1743861600,
    "America/St_Johns": 1162089060,
}
MINUTES = st.integers(-200, 200)


@given(
    st.sampled_from(sorted(CHANGES)),
    st.sampled_from([None, "15m", "1h", "3h", "1d", "1mo"]),
    st.lists(MINUTES, min_size=1, max_size=6),
    st.fixed_dictionaries({}, optional={"since": st.integers(-200, 0), "until": st.integers(1, 200)}),
)
def test_counts_go_back_in_with_the_options_that_made_them(zone, window, minutes, around_first):
    def spelled(minute):
        return datetime.fromtimestamp(CHANGES[zone] + 60 * minute, UTC).isoformat()

    bounds = {name: minutes[0] + distance for name, distance in around_first.items()}  # so a row lies in the period
    window = window or (None if bounds else "1d")
    options = {name: spelled(minute) for name, minute in bounds.items()} | {"window": window, "timezone": zone}
    report = score(minutes, minutes, timestamp=list(map(spelled, minutes)), include=["counts"], **options)
    counts = report["counts"]
    for minute, span in zip(counts["y_true"], counts["timestamp"], strict=True):
        start, end = (datetime.fromisoformat(own).timestamp() for own in span.split("/"))
        assert start <= CHANGES[zone] + 60 * minute < end
    assert score(**counts, include=["counts"], **options) == report
