"""The callable that scikit-learn is given."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from classmetrics.errors import invalid, quote, quote_some
from classmetrics.intake.python.arguments import read_options
from classmetrics.keywords import ScorerKeywords, spelled_out
from classmetrics.library import evaluate
from classmetrics.outputs.numbers import as_text
from classmetrics.report import Report
from classmetrics.schemas.reply import ClassMetrics
from classmetrics.schemas.roles import COLUMN_NAMES
from classmetrics.schemas.tasks import LABEL_SETS, SINGLE_LABELS, TASK_FLAGS, take_task
from classmetrics.scoring.estimators import class_scores, classes_of, has_indicators, indicator_labels, label_set_scores
from classmetrics.scoring.paths import MetricPath, check_task


@spelled_out
def scorer(*metrics: str | Iterable[str], **options: Unpack[ScorerKeywords]) -> "Scorer":
    """For scikit-learn's `scoring=`. Metrics are gate paths, such as "per_class[cat].recall"; "macro.f1" by default.

    One path gives a float. Several, or a list, give a dict. Greater is better, so a loss is negated, and its key
    starts with `neg_`. A number that a fold does not define is NaN, with a warning.
    """
    texts = [text for own in metrics or ["macro.f1"] for text in (own if _is_list(own) else [own])]
    if not texts:
        raise invalid("A scorer needs at least one metric.")
    return Scorer(texts, dict(options), gives_dict=len(metrics) > 1 or any(map(_is_list, metrics)))


def _is_list(metrics: object) -> bool:
    return isinstance(metrics, Iterable) and not isinstance(metrics, str)


class Scorer:
    """Called as `(estimator, X, y)`. Made by `scorer`."""

    def __init__(self, metrics: list[Any], keywords: dict[str, Any], gives_dict: bool) -> None:
        self._flags = {flag: True for flag in TASK_FLAGS if keywords.get(flag)}
        task = take_task(keywords)
        if foreign := keywords.keys() - ScorerKeywords.__annotations__.keys():
            read_options({name: keywords[name] for name in foreign - {*COLUMN_NAMES}})  # it knows misspelt names
            raise invalid(f"{min(foreign)} cannot apply to a scorer.")
        self._options = read_options(keywords)
        self._paths = [MetricPath.parse(text, self._options) for text in metrics]
        self._gives_dict = gives_dict
        self._needs_scores = self._options.threshold is not None or any(path.needs_scores for path in self._paths)
        # Unless it was declared, only a fold shows whether the rows have label sets.
        check_task(self._paths, self._options, [task] if self._flags else [SINGLE_LABELS, LABEL_SETS])
        self._check_options()

    def _check_options(self) -> None:
        if not self._needs_scores and (idle := self._options.model_fields_set & {"pos_label", "top_k"}):
            raise invalid(f"{min(idle)} cannot apply: no metric needs scores. One class's F1 is per_class[rare].f1.")
        if labels := self._options.labels:
            for path in self._paths:
                if path.label is not None:
                    _class_named(path, labels)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """A float, or a dict of them."""
        keywords = self._keywords(estimator, X, y) | {"sample_weight": sample_weight}
        report = evaluate(**keywords)
        values = {}
        for path in self._paths:
            if path.scope == "per_class":
                value = self._of_class(path, report, keywords, estimator)
            else:
                value = _number(path, getattr(report, path.scope))
            values[path.key] = -value if path.is_loss else value
        return values if self._gives_dict else values[self._paths[0].key]

    def _keywords(self, estimator: Any, features: Any, truth: Any) -> dict[str, Any]:
        options, predictions = self._options, estimator.predict(features)
        keywords: dict[str, Any] = {"y_true": truth, **options.given(), **self._flags}
        keywords["on_doubt"] = "warn"  # the columns are known to be what they seem, however bad the model
        keywords["y_pred"] = predictions if options.threshold is None else None
        if has_indicators(predictions) and "spans" not in keywords:
            labels = options.labels or indicator_labels(truth, predictions)
            keywords |= {"multilabel": True, "label_format": "indicator", "labels": labels}
        if not self._flags:
            check_task(self._paths, options, [LABEL_SETS if "multilabel" in keywords else SINGLE_LABELS])
        if not self._needs_scores:
            return keywords
        if "multilabel" in keywords:
            return keywords | label_set_scores(estimator, features, self._paths)
        return keywords | class_scores(estimator, features, truth, self._paths, options)

    def _of_class(self, path: MetricPath, report: Report, keywords: Mapping[str, Any], estimator: Any) -> float:
        labels = [row.label for row in report.per_class]
        if not keywords.get("labels"):  # else the report has them all
            labels += _expected_classes(estimator, keywords)
        label = _class_named(path, labels)
        row: ClassMetrics = (report if label in report else evaluate(**{**keywords, "labels": [label]}))[label]
        if not row.support and path.name in row.undefined and "zero_division" not in keywords:
            # A 0 would pass for the model's fault.
            return _undefined(path, f"has no row of the class {quote(label)}. Stratify the folds, or set zero_division")
        return _number(path, row)

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each scorer in a dict, before it passes weights on."""
        return True

    def __repr__(self) -> str:
        options = (f"{name}={value!r}" for name, value in (self._flags | self._options.given()).items())
        return f"scorer({', '.join([*(repr(path.text) for path in self._paths), *options])})"


def _expected_classes(estimator: Any, keywords: Mapping[str, Any]) -> list[Any]:
    """Those that the estimator was trained on, under the names that a report would give them."""
    classes = classes_of(estimator)
    if "spans" in keywords:  # they are tags, such as B-PER
        classes = [str(tag).partition("-")[2] for tag in classes if "-" in str(tag)]
    renamed = keywords.get("label_map", {})
    return [renamed.get(str(label), label) for label in classes]


def _class_named(path: MetricPath, labels: list[Any]) -> Any:
    for label in labels:
        if path.label in (as_text(label), str(label)):
            return label
    raise invalid(f"{quote(path.text)} names no class. The classes are {quote_some(list(dict.fromkeys(labels)), 10)}.")


def _number(path: MetricPath, part: object) -> float:
    value = getattr(part, path.name, None)
    return _undefined(path, "may lack a class") if value is None else float(value)


def _undefined(path: MetricPath, cause: str) -> float:
    warnings.warn(f"{path.text} is undefined, and so NaN, in a fold that {cause}.", stacklevel=2)
    return math.nan
