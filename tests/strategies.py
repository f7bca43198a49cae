"""Small random requests."""

from hypothesis import strategies as st

CLASS_SETS = st.sampled_from([[0, 1, 2, 3, 4], [-7, 10, 2, 10**12], ["a", "b", "猫", "10", "2"], [False, True]])
WEIGHTS = st.sampled_from([0, 1, 0.1, 0.3, 2.5]) | st.floats(0.01, 100)
ZERO_DIVISION = st.sampled_from(["0", "1", "nan"])


def of_length(items, size):
    return st.lists(items, min_size=size, max_size=size)


@st.composite
def weights(draw, size):
    return draw(st.none() | of_length(WEIGHTS, size).filter(any))


@st.composite
def requests(draw, multilabel=False):
    classes = draw(CLASS_SETS)
    size = draw(st.integers(1, 25))
    label = st.sampled_from(classes)
    cell = st.lists(label, max_size=4) if multilabel else label
    request = {
        "y_true": draw(of_length(cell, size)),
        "y_pred": draw(of_length(cell, size)),
        "sample_weight": draw(weights(size)),
        "labels": draw(st.none() | st.lists(label, min_size=1, unique=True)),
        "zero_division": draw(ZERO_DIVISION),
    }
    request |= {"multilabel": True, "label_format": "sets"} if multilabel else {}
    return {name: value for name, value in request.items() if value is not None}


ROW_COLUMNS = ("y_true", "y_pred", "y_baseline", "y_score", "sample_weight", "count", "cluster")


def take_rows(request, rows):
    return request | {name: [request[name][row] for row in rows] for name in ROW_COLUMNS if name in request}


def with_mass(request):
    """Without the rows of weight 0, which scikit-learn would count as showing a class."""
    weight = request.get("sample_weight") or [1] * len(request["y_true"])
    return take_rows(request, [row for row, value in enumerate(weight) if value])
