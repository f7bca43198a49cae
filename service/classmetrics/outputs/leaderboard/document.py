"""Turns the models' places into the reply's plain data."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from classmetrics.core.checks.findings import Found
from classmetrics.core.leaderboard.ranks import Place
from classmetrics.core.results import MOST_LABELS
from classmetrics.errors import class_phrase, classes_phrase, quote
from classmetrics.outputs.document import finding_data, metrics_data
from classmetrics.outputs.leaderboard.summary import summary_of
from classmetrics.schemas.formats import Document


def to_document(names: Sequence[str], places: Sequence[Place], findings: list[Found], options: Document) -> Document:
    rows = min(places, key=lambda place: place.model).results.rows
    ranking = [_standing(names[place.model], place) for place in places]
    document = {
        "metric": options["metric"],
        **{name: int(rows.value(name)[0]) for name in ("rows", "rows_dropped", "clusters") if name in rows},
        "ranking": ranking,
        "findings": list(map(finding_data, [*findings, *_never_true(ranking, "labels" in options)])),
        "options": options,
    }
    return {"summary": summary_of(document), **document}


def _standing(name: str, place: Place) -> Document:
    return {
        "name": name,
        "runs": place.runs,
        "value": _number(place.estimate.value),
        "interval": _interval(*place.estimate.interval or (math.nan, math.nan)),
        "rank": place.rank,
        "rank_low": place.rank_low,
        "rank_high": place.rank_high,
        "delta": _number(place.delta),
        "delta_interval": _interval(*place.delta_interval),
        "tied_with_best": place.is_tied_with_best,
        "rows_unanswered": place.results.rows.value("rows_unanswered").item(),
        **metrics_data(place.results),
    }


def _never_true(ranking: list[Document], has_labels: bool) -> Iterator[Found]:
    """It may be a model that names the classes otherwise."""
    strays = [
        (model, row) for model in ranking for row in model["per_class"] if row["predicted"] and not row["support"]
    ]
    if strays:
        strays.sort(key=lambda stray: -stray[1]["predicted"])
        (model, row), labels = strays[0], list(dict.fromkeys(row["label"] for _, row in strays))
        if "span_errors" in model:
            share = f"{row['predicted'] / sum(other['predicted'] for other in model['per_class']):.1%} of its spans"
        else:
            share = f"{row['predicted'] / (row['predicted'] + row['tn']):.1%} of the rows"
        message = (
            f"Predicted but never true: {classes_phrase(labels)}. {quote(model['name'])} answers "
            f"{class_phrase(row['label'])} in {share}. Such an answer is a miss."
        )
        message += "" if has_labels else " The macro averages of all models are over the true classes."
        yield Found("never_true", message, labels[:MOST_LABELS])


def _number(value: Any) -> float | None:
    return None if math.isnan(value) else float(value)


def _interval(low: Any, high: Any) -> Document | None:
    return {"low": float(low), "high": float(high)} if low <= high else None
