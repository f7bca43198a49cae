"""The report in two sentences."""

import pytest

from tests.helpers import score

DIGITS = {"y_true": ["eight"] * 3 + ["one"], "y_pred": ["eight", "one", "nine", "one"], "count": [10, 14, 4, 172]}
START = (
    'The model is right in 91.0% of 200 rows, and is weakest on "eight": it finds 35.7% of them and takes 50.0% for '
    '"one".'
)


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({}, ""),
        ({"gates": ["rows >= 5", "micro.f1 >= 0.9"]}, " It passes both gates."),
        ({"gates": ["rows >= 500"]}, ' It fails the gate "rows >= 500": the value is 200.'),
        (
            {"gates": ["per_class[eight].recall <= 0.357"]},
            ' It fails the gate "per_class[eight].recall <= 0.357": the value is 0.3571 for "eight".',
        ),
        (
            {"gates": ["per_class[two].f1 >= 0"]},
            ' The data cannot yet tell whether it passes the gate "per_class[two].f1 >= 0": '
            "the report has no such class.",
        ),
    ],
)
def test_it_names_the_weakest_class_and_the_verdicts_reason(options, ending):
    assert score(**DIGITS, **options)["summary"] == START + ending


def test_the_weakest_class_need_not_be_among_the_largest_mistakes():
    truth = [*range(12), *range(12), 20]
    report = score(truth, [*range(12), *range(1, 12), 0, 7], count=[100] * 12 + [5] * 12 + [1])
    assert "weakest on class 20: it finds none of them and takes 100% for class 7" in report["summary"]


def test_a_share_never_rounds_to_all_and_a_false_alarm_is_named():
    summary = score([0, 0, 1], [0, 1, 1], count=[10**6, 9, 1])["summary"]
    assert "right in 99.999% of" in summary
    assert summary.endswith("it finds all of them, but only 10.0% of what it calls class 1 is that.")


def test_a_group_that_decides_is_named_and_rows_are_gated_as_a_whole():
    rows = {"y_true": [1, 1], "y_pred": [1, 0], "count": [99, 1], "group_values": {"shop": ["a", "b"]}}
    assert 'the value is 0.000 in shop="b".' in score(**rows, gates=["micro.f1 >= 0.9"])["summary"]
    assert score(**rows, gates=["rows >= 100"])["verdict"] == "pass"


@pytest.mark.parametrize("format", ["text", "markdown", "html", "prometheus"])
def test_every_format_has_it(format):
    assert "The model is right in 91.0% of 200 rows" in score(**DIGITS, format=format)
