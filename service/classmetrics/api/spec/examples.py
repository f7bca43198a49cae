"""Example requests, and what the service answers to them. No reply in the spec is written by hand."""

import json
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any

from pydantic import SecretStr

from classmetrics.api.http.admission import stopping
from classmetrics.api.http.auth import Keys
from classmetrics.api.http.connections import head_too_slow
from classmetrics.api.http.problems import internal_error, problem_response
from classmetrics.api.routes import BodyKind, ScoringRoute
from classmetrics.api.spec.portable import Json
from classmetrics.api.work import jobs
from classmetrics.errors import CODES, ClassmetricsError
from classmetrics.formats.kinds import CSV, JSON, JSON_LINES, MULTIPART, TSV, Encoding
from classmetrics.schemas.formats import Format
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, SPANS, Task

REQUEST_ID = "7f3c"
_MOST_SHOWN = 6  # of a route's JSON objects
_BOUNDARY = "example"
_PLAIN_ROUTE = ScoringRoute(SINGLE_LABELS, "object")
_LINES = (JSON_LINES, "application/jsonl")

_PETS = {
    "y_true": ["cat", "cat", "cat", "dog", "dog", "dog"],
    "y_pred": ["cat", "cat", "dog", "dog", "dog", "dog"],
}
_SCORES = {"y_score": [0.1, 0.3, 0.6, 0.55, 0.8, 0.9], "pos_label": "dog"}
_TAGS = {"y_true": [["cat", "dog"], ["dog"], ["cat"]], "y_pred": [["cat"], ["dog"], ["cat", "dog"]]}
_TAG_SCORES = {"y_score": [[0.9, 0.4], [0.2, 0.8], [0.7, 0.6]], "score_labels": ["cat", "dog"]}
_SENTENCES = {"y_true": [["B-PER", "I-PER", "O"], ["B-LOC"]], "y_pred": [["B-PER", "O", "O"], ["B-LOC"]]}

# JSON objects, by their task. The first few are shown. Between them, their replies show every member of a report.
OBJECTS: dict[Task, dict[str, Json]] = {
    SINGLE_LABELS: {
        "Labels": _PETS,
        "Scores and a gate": _PETS | _SCORES | {"gates": ["macro.f1 >= 0.8"], "confidence_level": 0.95, "beta": 2},
        "Scores for each class": {
            "y_true": ["cat", "dog", "fox", "fox"],
            "y_score": [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.1, 0.5, 0.4], [0.1, 0.1, 0.8]],
            "score_labels": ["cat", "dog", "fox"],
            "top_k": 2,
        },
        "Two models": {
            **_PETS,
            "y_baseline": ["dog", "cat", "dog", "cat", "dog", "dog"],
            "cluster": ["a", "a", "b", "b", "c", "c"],
        },
        "Groups": {
            **_PETS,
            "group_values": {"region": ["EU", "US", "US", "EU", "EU", "US"]},
            "gates": ["per_class.recall >= 0.6"],
            "include": ["gaps"],
        },
        "A tally": {
            "y_true": ["cat", "cat", "dog", "dog"],
            "y_pred": ["cat", "dog", "cat", "dog"],
            "count": [40, 2, 5, 53],
            "include": ["confusion_matrix", "counts"],
        },
        "A threshold by costs": _PETS | _SCORES | {"cost_fp": 1, "cost_fn": 5, "include": ["curves"]},
        "Late truth and drift": {
            "timestamp": [f"2025-03-0{day}" for day in range(1, 6) for _ in range(3)],
            "y_true": ["cat", "cat", "dog"] * 4 + [None] * 3,
            "y_score": [0.1, 0.6, 0.9] * 5,
            "count": [40, 5, 55, 44, 4, 52, 38, 7, 55, 41, 6, 53, 20, 10, 70],
            "pos_label": "dog",
            "window": "1d",
            "reference_until": "2025-03-04",
            "missing_truth": "estimate",
        },
        "Ratings": {"y_true": [1, 2, 3, 3, 2, 1], "y_pred": [1, 3, 3, 2, 2, 1], "ordinal": True},
        "A class that is never predicted": {
            "y_true": ["cat", "cat", "fox"],
            "y_pred": ["cat", "cat", "cat"],
            "zero_division": "nan",
            "confidence_level": 0.95,
        },
        "Truth in a table of its own": {
            "truth": [{"id": 1, "label": "cat"}, {"id": 2, "label": "dog"}],
            "predictions": [{"id": 2, "label": "dog"}, {"id": 1, "label": "dog"}],
            "include": ["mistakes"],
        },
        "Mistakes": {
            **_PETS,
            **_SCORES,
            "y_baseline": ["cat", "dog", "cat", "dog", "dog", "dog"],
            "group_values": {"text": ["purrs", "meows", "fetches", "barks", "digs", "wags"]},
            "include": ["mistakes"],
            "show_columns": ["text"],
        },
        "Weak slices": {
            "y_true": ["cat"] * 4,
            "y_pred": ["dog", "cat", "cat", "cat"],
            "count": [30, 30, 30, 30],
            "group_values": {"region": ["EU", "EU", "US", "US"], "age": [0.5, 7.5, 0.5, 7.5]},
            "slice_by": ["region", "age"],
        },
        "Answers to accept unseen": _PETS | _SCORES | {"target_accuracy": 0.99},
        "Answers in free text": {
            "y_true": ["cat", "dog", "dog"],
            "y_pred": ["cat", "dog", "I cannot say"],
            "unknown_prediction": "wrong",
        },
    },
    LABEL_SETS: {
        "Label sets": _TAGS,
        "Scores and a gate": _TAGS | _TAG_SCORES | {"gates": ["micro.f1 >= 0.7"]},
        "A tally": _TAGS | {"count": [40, 2, 5], "include": ["counts"]},
    },
    SPANS: {
        "Tags": _SENTENCES,
        "Offsets": {
            "y_true": [[{"start": 0, "end": 12, "label": "PER"}]],
            "y_pred": [[{"start": 0, "end": 3, "label": "PER"}]],
        },
    },
}
_OLD, _NEW = {"name": "old", "y_pred": ["cat"] * 6}, {"name": "new", "y_pred": _PETS["y_pred"]}
_PET_MODELS = {"y_true": _PETS["y_true"], "models": [_OLD, _NEW]}
_TAG_MODELS = [_OLD | {"y_pred": [["cat"]] * 3}, _NEW | {"y_pred": _TAGS["y_pred"]}]
_SENTENCE_MODELS = [_OLD | {"y_pred": _SENTENCES["y_pred"]}, _NEW | {"y_pred": _SENTENCES["y_true"]}]
COMPARISONS: dict[Task, dict[str, Json]] = {
    SINGLE_LABELS: {
        "Two models": _PET_MODELS,
        "A metric and clusters": _PET_MODELS | {"metric": "overall.accuracy", "cluster": [1, 2, 3, 1, 2, 3]},
    },
    LABEL_SETS: {"Two models": {"y_true": _TAGS["y_true"], "models": _TAG_MODELS}},
    SPANS: {"Two models": {"y_true": _SENTENCES["y_true"], "models": _SENTENCE_MODELS}},
}


def objects_of(route: ScoringRoute) -> dict[str, Json]:
    return (COMPARISONS if route.verb == "compare" else OBJECTS)[route.task]


def bodies(route: ScoringRoute) -> dict[str, dict[str, Any]]:
    """For each media type: examples by their summary. Tables and uploads hold the rows of the first JSON object."""
    objects = objects_of(route)
    if route.body == "object":
        return {JSON: dict(islice(objects.items(), _MOST_SHOWN))}
    columns = next(iter(objects.values()))
    if route.verb == "compare":
        return {MULTIPART: {"A file a model": _model_parts(columns, has_truth_apart=route.body == "join")}}
    if route.task is SPANS:
        return _conll_bodies(route.body, *columns.values())
    records = _records(columns)
    if route.body == "table":
        lines = "".join(json.dumps(record) + "\n" for record in records)
        # Some generators send JSON wherever it is allowed, and others the first type, so those must be the same.
        tables = {JSON: records, CSV: _text(records, ","), TSV: _text(records, "\t")}
        return {name: {"A table": table} for name, table in (tables | dict.fromkeys(_LINES, lines)).items()}
    if route.body == "upload":
        return {MULTIPART: {"One table": {"file": _text(records, ",")}}}
    truth, predictions = map(_with_ids, columns.values())
    return {MULTIPART: {"Two tables": {"truth": truth, "predictions": predictions}}}


def _conll_bodies(kind: BodyKind, truth: list[list[str]], predictions: list[list[str]]) -> dict[str, dict[str, Any]]:
    def conll(*columns: list[list[str]]) -> str:
        sentences = zip([["Ada", "Lovelace", "wrote"], ["London"]], *columns, strict=True)
        return "\n".join("".join(" ".join(token) + "\n" for token in zip(*one, strict=True)) for one in sentences)

    if kind == "join":
        return {MULTIPART: {"Two CoNLL files": {"truth": conll(truth), "predictions": conll(predictions)}}}
    return {MULTIPART: {"One CoNLL file": {"file": conll(truth, predictions)}}}


def _model_parts(comparison: Json, has_truth_apart: bool) -> Json:
    truth, predictions = comparison["y_true"], [model["y_pred"] for model in comparison["models"]]
    if has_truth_apart:
        return {"truth": _with_ids(truth), "predictions": list(map(_with_ids, predictions))}
    return {"predictions": [_text(_records({"y_true": truth, "y_pred": own}), ",") for own in predictions]}


def _records(columns: Json) -> list[Json]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _with_ids(cells: list[Any]) -> str:
    return _text([{"id": str(row), "label": cell} for row, cell in enumerate(cells)], ",")


def _text(records: list[Json], delimiter: str) -> str:
    rows = [list(records[0]), *(record.values() for record in records)]
    return "".join(delimiter.join(own if isinstance(own, str) else "|".join(own) for own in row) + "\n" for row in rows)


def first_reply(route: ScoringRoute, format: Format) -> str:
    """The reply to the route's first example."""
    media_type, named = next(iter(bodies(route).items()))
    return _answer(next(iter(named.values())), media_type, route, format)


def replies(route: ScoringRoute) -> list[Json]:
    """To all its JSON objects, shown or not."""
    return [json.loads(_answer(body, JSON, route)) for body in objects_of(route).values()]


def _answer(body: Any, media_type: str, route: ScoringRoute = _PLAIN_ROUTE, format: Format = "json") -> str:
    if media_type == MULTIPART:
        head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{{}}"\r\n\r\n'
        body = "".join(f"{head.format(name)}{text}\r\n" for name, text in body.items()) + f"--{_BOUNDARY}--\r\n"
    content = body if isinstance(body, str) else json.dumps(body)
    job = jobs.Job(Encoding(media_type, boundary=_BOUNDARY), Options(), route.task, format, route.verb)
    return jobs.run(job, content.encode(), Limits()).content.decode()


# Bodies that are refused, with their media types.
REFUSED: dict[str, tuple[Any, str]] = {
    "Columns of two lengths": ({"y_true": ["cat", "cat", "dog"], "y_pred": ["cat", "dog"]}, JSON),
    "A missing label": ({"y_true": ["cat", None], "y_pred": ["cat", "dog"]}, JSON),
    "Label sets on the route for single labels": (_TAGS, JSON),
    "Sentences on that route": (_SENTENCES, JSON),
    "A table with other column names": ("animal,guess\ncat,cat\n", CSV),
    "JSON that is cut off": ('{"y_true": [', JSON),
    "A very long label": ({"y_true": ["a" * 1001], "y_pred": ["a"]}, JSON),
    "No content type": ("", ""),
}


@cache
def problems() -> dict[int, dict[str, Json]]:
    """For each status: problems by their summary."""
    errors = {summary: _raised(partial(_answer, *request)) for summary, request in REFUSED.items()} | {
        "No API key": _raised(partial(Keys([SecretStr("key")]).check, "")),
        "A request that stalls": head_too_slow(),
        "A fault in the service": internal_error(REQUEST_ID),
        "Shutting down": stopping(),
    }
    by_status: dict[int, dict[str, Json]] = {}
    for summary, error in errors.items():
        by_status.setdefault(CODES[error.code][0], {})[summary] = json.loads(bytes(problem_response(error).body))
    return dict(sorted(by_status.items()))


def _raised(call: Callable[[], object]) -> ClassmetricsError:
    try:
        call()
    except ClassmetricsError as error:
        return error.with_traceback(None)
    raise AssertionError("An example of a refusal was accepted.")
