"""Requests generated from the spec: none gets a 5xx, and every reply fits its schema."""

import csv
import io
from collections import Counter

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
OBJECTS = ["/v1/evaluate", "/v1/evaluate/multilabel"]
TABLES = [f"{path}/table" for path in OBJECTS]
UPLOADS = ["/v1/evaluate/join", "/v1/evaluate/multilabel/upload", "/v1/compare/upload", "/v1/compare/join"]
COMPARISONS = ["/v1/compare", "/v1/compare/multilabel"]
# Any value that the schema allows for these goes with any columns.
FREE_OPTIONS = {"zero_division", "beta", "missing_truth", "label_match", "confidence_level", "format"}
CLASSES = st.one_of(
    st.lists(st.integers(), min_size=2, max_size=4, unique=True),
    st.lists(st.text(min_size=1, max_size=5), min_size=2, max_size=4, unique=True),
    st.just([False, True]),
)
WEIGHTS = st.floats(0, 10) | st.floats(0, allow_infinity=False)
SCORES = st.sampled_from([st.floats(0, 1), st.floats(allow_nan=False, allow_infinity=False)])
GATES = ["macro.f1 >= 0.5", "per_class.recall <= 0.9", "weighted.precision >= 0"]
METRICS = ["macro.f1", "micro.recall", "weighted.precision"]


@st.composite
def coherent(draw, case):
    """Keeps a case's free options, and gives it columns and options that go together, which no schema can say.

    The case is a table's, for its query. It may become a JSON object, which every route takes.
    """
    multilabel, classes, size = "multilabel" in case.path, draw(CLASSES), draw(st.integers(1, 12))
    label = st.sampled_from(classes)
    cell = st.lists(label, unique=True) if multilabel else label
    query = {name: value for name, value in (case.query or {}).items() if name in FREE_OPTIONS}

    def column(cells):
        return draw(st.lists(cells, min_size=size, max_size=size))

    def sometimes():
        return draw(st.integers(0, 2)) == 2

    columns = {"y_true": column(cell), "y_pred": column(cell)}
    options = {"label_format": "sets"} if multilabel else {}
    parts = [] if multilabel else ["confusion_matrix"]
    if sometimes():
        columns["y_pred"] = column(cell | st.none())
        options["missing_prediction"] = draw(st.sampled_from(["wrong", "drop"]))
    if sometimes():
        columns["y_baseline"] = column(cell)
    if sometimes():
        columns["sample_weight"] = column(WEIGHTS)
    if sometimes():
        columns["timestamp"] = [time.isoformat() for time in column(st.datetimes())]
        options |= {"window": draw(st.sampled_from(["15m", "1d", "1w", "1mo"])), "timezone": "America/Santiago"}
    if sometimes():
        options["labels"] = draw(st.lists(label, min_size=1, unique=True))
    if sometimes():
        options["gates"] = draw(st.lists(st.sampled_from(GATES), min_size=1, max_size=2))

    if case.media_type in ("text/csv", "text/tab-separated-values"):
        table = io.StringIO()
        writer = csv.writer(table, delimiter="," if case.media_type == "text/csv" else "\t")
        writer.writerows([columns, *zip(*columns.values(), strict=True)])
        case.body, case.query = table.getvalue(), query | options
        return case

    if sometimes():
        columns["count"] = column(st.integers(0, 9) | st.integers(0, 2**49))
    if sometimes():
        columns["group_values"] = {draw(st.text(min_size=1)): column(label | st.none())}
    if sometimes():
        columns["y_score"] = column(st.lists(draw(SCORES), min_size=len(classes), max_size=len(classes)))
        options["score_labels"] = classes
    parts.append("curves" if "y_score" in columns else "counts")
    if query.get("format", "json") == "json":
        options["include"] = draw(st.lists(st.sampled_from(parts), unique=True))
    case.body, case.query, case.media_type = columns | options, query, "application/json"
    return case


@st.composite
def coherent_comparison(draw, case):
    """As `coherent`, for a JSON object with models."""
    multilabel, classes, size = "multilabel" in case.path, draw(CLASSES), draw(st.integers(1, 12))
    cell = st.lists(st.sampled_from(classes), unique=True) if multilabel else st.sampled_from(classes)

    def column(cells):
        return st.lists(cells, min_size=size, max_size=size)

    scores = st.lists(draw(SCORES), min_size=len(classes), max_size=len(classes))
    own = {"y_pred": column(cell | st.none())} | ({"y_score": column(scores)} if draw(st.booleans()) else {})
    names = draw(st.sampled_from(["ab", "abc", "aabb"]))  # a name that repeats has runs
    shared = st.fixed_dictionaries(
        {"y_true": column(cell), "missing_prediction": st.sampled_from(["wrong", "drop"])},
        optional={
            "metric": st.sampled_from(METRICS + ["macro.roc_auc"] * ("y_score" in own)),
            "sample_weight": column(WEIGHTS),
            "count": column(st.integers(0, 9) | st.integers(0, 2**49)),
            "cluster": column(st.integers(0, 4)),
        },
    )
    # The other formats have no schema to break.
    options = {name: value for name, value in case.body.items() if name in FREE_OPTIONS - {"format"}}
    options |= {"label_format": "sets"} if multilabel else {}
    options |= {"score_labels": classes} if "y_score" in own else {}
    case.body = draw(shared) | options | {"models": [draw(st.fixed_dictionaries(own)) | {"name": n} for n in names]}
    return case


@pytest.fixture
def schema(service):
    return schemathesis.openapi.from_url(f"{service.url}/openapi.json")


def fuzz(cases, examples):
    """How often each status came."""
    statuses = Counter()

    @seed(0)
    @settings(max_examples=examples, phases=[Phase.generate])  # shrinking would have no bound in time
    @given(cases)
    def check(case):
        response = case.call(session=session, timeout=60)
        case.validate_response(response, checks=CHECKS)
        statuses[response.status_code] += 1

    with requests.Session() as session:
        check()
    print(statuses)
    return statuses


@pytest.mark.parametrize("mode", GenerationMode)
@pytest.mark.parametrize("path", [*OBJECTS, TABLES[0], *COMPARISONS])
def test_requests_as_generated(schema, path, mode):
    assert fuzz(schema[path]["POST"].as_strategy(generation_mode=mode), 60).total() >= 30


@pytest.mark.parametrize("path", [*TABLES, *UPLOADS])
def test_generated_bodies_with_no_query(schema, path):
    """A random query is refused before the body is read."""

    @schema.hook
    def map_case(context, case):
        case.query = {}
        return case

    assert fuzz(schema[path]["POST"].as_strategy(), 40).total() >= 20


@pytest.mark.parametrize("path", [*TABLES, *COMPARISONS])
def test_requests_shaped_to_reach_a_report(schema, path):
    @schema.hook
    def flatmap_case(context, case):
        return coherent_comparison(case) if path in COMPARISONS else coherent(case)

    statuses = fuzz(schema[path]["POST"].as_strategy(), 250)
    assert statuses[200] >= statuses.total() / 3


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_probes(schema, path):
    assert fuzz(schema[path]["GET"].as_strategy(), 1).keys() == {200}
