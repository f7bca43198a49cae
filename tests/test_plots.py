"""`Report.plot`: what is drawn, where, and that it can be read."""

import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from classmetrics import Report, evaluate
from tests.helpers import refused

PETS = {"y_true": ["cat", "cat", "cat", "dog", "dog", "fox"], "y_pred": ["cat", "cat", "dog", "dog", "dog", "cat"]}
LONG = [f"customer support / billing / {kind} / late / card payments / other" for kind in ("refunds", "invoices")]


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    pyplot.close("all")
    yield
    pyplot.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def cells(ax):
    """Each figure, by its true and its predicted class."""
    rows, columns = texts(ax.get_yticklabels()), texts(ax.get_xticklabels())
    return {(rows[text.get_position()[1]], columns[text.get_position()[0]]): text.get_text() for text in ax.texts}


def dots(ax):
    return {line.get_label(): list(line.get_xdata()) for line in ax.lines}


def many(classes):
    """Class 7 is always taken for the last one, and class 3 half of the time."""
    truth = np.repeat(np.arange(classes), 4)
    is_wrong = (truth == 7) | ((truth == 3) & (np.arange(len(truth)) % 2 == 0))
    return evaluate(truth, np.where(is_wrong, classes - 1, truth), confidence_level=0.9)


def test_both_pictures_hold_the_reports_numbers():
    display = evaluate(**PETS).plot()
    classes, matrix = display.axes_
    assert display.figure_ is pyplot.gcf()
    assert texts(classes.get_yticklabels()) == ["cat (3)", "dog (2)", "fox (1)"]
    assert dots(classes) == {
        "Precision": [2 / 3, 2 / 3],
        "Recall": [2 / 3, 1, 0],
        "F1": [2 / 3, 0.8, 0],
        "Undefined": [0],
    }
    assert cells(matrix) == {("cat", "cat"): "2", ("cat", "dog"): "1", ("dog", "dog"): "2", ("fox", "cat"): "1"}
    assert matrix.images[0].get_array().tolist() == [[2 / 3, 1 / 3, 0], [0, 1, 0], [1, 0, 0]]


def test_intervals_are_lines():
    report = evaluate([0, 0, 1, 1], [0, 1, 1, 1], confidence_level=0.9)
    ax = report.plot("classes").ax_
    intervals = [row.intervals[name] for name in ("precision", "recall", "f1") for row in report.per_class]
    assert [own.get_segments()[0][:, 0].tolist() for own in ax.collections] == [[i.low, i.high] for i in intervals]
    assert "90%" in ax.get_xlabel()


def test_it_draws_on_given_axes_and_opens_no_figure():
    report, figure = evaluate(**PETS), Figure()
    one, *two = figure.subplots(1, 3)
    display = report.plot("confusion_matrix", ax=one)
    assert (display.ax_, display.figure_, one.get_title()) == (one, figure, "Confusion matrix")
    assert [ax.get_title() for ax in report.plot(ax=np.array(two)).axes_] == ["Classes", "Confusion matrix"]
    with refused("invalid_request", "should hold 2 axes", 'plot("classes", ax=ax)'):
        report.plot(ax=one)
    assert pyplot.get_fignums() == []


def test_of_many_classes_it_shows_the_worst_and_what_they_are_taken_for():
    classes, matrix = many(1000).plot(max_classes=1).axes_
    assert all("The 1 of 1,000 classes with lowest F1" in ax.get_title() for ax in (classes, matrix))
    assert cells(matrix) == {("7", "999"): "4"}
    assert texts(many(1000).plot("classes").ax_.get_yticklabels())[:3] == ["7 (4)", "999 (4)", "3 (4)"]


def test_stray_predictions_do_not_crowd_out_the_classes():
    ax = evaluate(["a", "a", "a", "b"], ["a", "x", "y", "b"]).plot("classes", max_classes=2).ax_
    assert texts(ax.get_yticklabels()) == ["a (3)", "b (1)"]


def test_weights_and_large_counts():
    ax = evaluate([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=[0.25, 1234, 45_678, 999_999]).plot("confusion_matrix").ax_
    assert (list(cells(ax).values()), ax.get_title()) == (
        ["0.25", "1,234", "45.7k", "1M"],
        "Confusion matrix, weighted",
    )


def test_spans_with_other_ends_have_a_column():
    report = evaluate([["B-PER", "I-PER", "B-LOC"]], [["B-PER", "O", "B-LOC"]], spans=True)
    assert cells(report.plot("confusion_matrix").ax_) == {("LOC", "LOC"): "1", ("PER", "(other ends or none)"): "1"}


def test_label_sets_have_only_classes():
    report = evaluate([["a"], ["a", "b"]], [["a"], ["b"]], multilabel=True)
    assert [ax.get_title() for ax in report.plot().axes_] == ["Classes"]
    with refused("invalid_request", "Label sets have no confusion matrix"):
        report.plot("confusion_matrix")


def test_a_loaded_report_draws_its_matrix_or_says_what_to_ask_for():
    full, bare = (Report.from_dict(evaluate(**PETS, include=part).to_dict()) for part in ("confusion_matrix", None))
    assert cells(full.plot("confusion_matrix").ax_) == cells(evaluate(**PETS).plot("confusion_matrix").ax_)
    assert 'include=["confusion_matrix"]' in bare.plot().figure_.get_supxlabel()
    with refused("invalid_request", 'include=["confusion_matrix"]'):
        bare.plot("confusion_matrix")


def test_labels_stay_text_and_stay_apart():
    labels = ["$5 to $10", r"$\frac{$", "a\nb", *LONG]
    display = evaluate(labels, labels, labels=labels).plot()
    display.figure_.canvas.draw()  # as a formula, the second would raise
    names = texts(display.axes_[1].get_xticklabels())
    assert names[:3] == ["$5 to $10", r"$\frac{$", r"a\nb"]
    assert ("refunds" in names[3], "invoices" in names[4]) == (True, True)


@pytest.mark.parametrize(
    "report",
    [lambda: evaluate([0, 1], [0, 0]), lambda: many(10), lambda: many(1000), lambda: evaluate(LONG, LONG[::-1])],
    ids=["2", "10", "1000", "long"],
)
def test_all_lies_on_the_figure_and_no_figures_overlap(report):
    display = report().plot()
    display.figure_.canvas.draw()
    for ax in display.figure_.axes:
        assert all(display.figure_.bbox.padded(1).contains(*corner) for corner in ax.get_tightbbox().corners())
        for artists in (ax.texts, ax.get_yticklabels()):
            assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(artists, 2))


def test_wrong_arguments_are_refused():
    with refused("invalid_request", '"classes" or "confusion_matrix"'):
        evaluate(**PETS).plot("matrix")
    with refused("invalid_request", "at least 1"):
        evaluate(**PETS).plot(max_classes=0)


WITHOUT = """
import sys, classmetrics
report = classmetrics.evaluate([0, 1], [0, 1])
report._repr_html_(), classmetrics.scorer()
assert {"matplotlib", "sklearn"}.isdisjoint(sys.modules)
sys.modules["matplotlib"] = None
report.plot()
"""


def test_only_a_plot_needs_matplotlib_and_says_how_to_get_it():
    done = subprocess.run([sys.executable, "-c", WITHOUT], capture_output=True, text=True)
    assert 'pip install ".[plot]"' in done.stderr.splitlines()[-1]
