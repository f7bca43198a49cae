"""What the registry declares of each metric is so."""

import numpy as np
import pytest

from classmetrics.core.metrics.registry import METRICS, metrics_in
from classmetrics.schemas import reply
from tests.helpers import score
from tests.serving import ROOT

MODELS = {
    "per_class": reply.ClassMetrics,
    "macro": reply.MacroAverage,
    "weighted": reply.Average,
    "overall": reply.Overall,
}


@pytest.mark.parametrize("scope", MODELS)
def test_the_schema_has_a_field_for_each_metric(scope):
    assert (
        MODELS[scope].model_fields.keys() - {"label", "intervals", "undefined", "best_threshold"}
        == metrics_in(scope).keys()
    )


def test_the_manual_defines_each_metric():
    manual = (ROOT / "docs/metrics.md").read_text()
    assert [metric.name for metric in METRICS if metric.is_estimate and f"{metric.name}`" not in manual] == []


def reports(chances):
    labels, truth = [0, 1, 2], np.arange(6) % 3
    options = {"y_score": chances[truth].tolist(), "beta": 2}
    yield score(truth.tolist(), score_labels=labels, top_k=1, ordinal=True, **options)
    yield score(np.eye(3)[truth].tolist(), multilabel=True, label_format="indicator", labels=labels, **options)


@pytest.mark.parametrize(
    "metric", [one for one in METRICS if one.is_estimate and not one.is_of_truth], ids=lambda metric: metric.name
)
def test_a_perfect_model_is_at_the_good_end_of_the_range_and_a_wrong_one_is_not(metric):
    def values(chances):
        parts = [report.get(scope, {}) for report in reports(chances) for scope in metric.formula.scopes]
        return [
            part[metric.name]
            for own in parts
            for part in (own if isinstance(own, list) else [own])
            if metric.name in part
        ]

    least, most = metric.range
    perfect, wrong = values(np.eye(3)), values(np.eye(3)[[1, 2, 1]])
    assert perfect
    assert perfect == pytest.approx([least if metric.is_loss else most] * len(perfect), abs=1e-12)
    assert all(least <= value <= most for value in wrong if value is not None)
    assert any(abs(value - perfect[0]) > 0.1 for value in wrong if value is not None)
