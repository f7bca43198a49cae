"""The report in a few plain sentences, for someone who reads nothing else."""

import json
from collections.abc import Iterator

from classmetrics.core.checks.findings import group_phrase
from classmetrics.core.evidence import GroupId
from classmetrics.core.metrics.confusions import Weakness
from classmetrics.errors import class_phrase, quote
from classmetrics.outputs.gate_notes import WITHOUT_VALUE
from classmetrics.outputs.latest import histories, start_of
from classmetrics.outputs.tables import GateEntry, accuracy_name, gate_entries, has_finding, positive_class
from classmetrics.schemas.formats import Document


def summary_of(report: Document, weakness: Weakness | None) -> str:
    verdict = _verdict(report)
    of_groups = (_weak_group(report), _drift(report, is_gated=bool(verdict))) if "groups" in report else ()
    rest = (verdict, *of_groups) if verdict or any(of_groups) else (_of_scores(report),)
    return " ".join(filter(None, (_how_good(report, weakness), *_caveats(report), *rest)))


def _caveats(report: Document) -> Iterator[str]:
    """What the first sentence does not cover."""
    for finding in report["findings"]:
        if finding["code"] == "tags_scored_as_tokens":
            yield "That is by token, and not the entity F1: for that, score the tags as spans."
        elif finding["code"] == "unlisted_class":
            yield f"Classes that are not in labels, such as {class_phrase(finding['labels'][0])}, are not judged."


def _on_spans(report: Document) -> str:
    micro, rows = report["micro"], report["rows"]
    true, predicted = (sum(row[name] for row in report["per_class"]) for name in ("support", "predicted"))
    where = f"{rows:,} {'row' if rows == 1 else 'rows'}" + " that could be scored" * bool(report["rows_dropped"])
    if not (true and predicted):
        marked = "some spans" if predicted else "no span"
        return f"The model marks {marked} in {where}, and the truth has {'some' if true else 'none'}"
    asides = ["by weight"] * isinstance(true, float)
    if "baseline" in report and (theirs := report["baseline"]["micro"]["f1"]) is not None:
        asides.append(f"the baseline {theirs:.3f}")
    aside = f" ({'; '.join(asides)})" * bool(asides)
    return (
        f"The model has a micro F1 of {micro['f1']:.3f}{aside} on the spans of {where}: "
        f"it finds {_share(micro['recall'])} of them, and {_share(micro['precision'])} of those it marks are right"
    )


def _how_good(report: Document, weakness: Weakness | None) -> str:
    rows, name = report["rows"], accuracy_name(report)
    if not rows:
        return f"None of the {report['rows_dropped']:,} rows can be scored yet, so nothing is measured."
    if "span_errors" in report:
        weakest = f" It is weakest on {_weakest(report['per_class'], weakness)}." if weakness else ""
        return f"{_on_spans(report)}.{weakest}"
    accuracy = report["overall"][name]
    is_weighted = bool(report["per_class"]) and isinstance(report["per_class"][0]["support"], float)
    sentence = (
        f"The model {'is right' if name == 'accuracy' else 'gets every label right'} in "
        f"{'all' if accuracy == 1 else _percent(accuracy) + ' of'} {rows:,} {'row' if rows == 1 else 'rows'}"
    )
    sentence += " that could be scored" * bool(report["rows_dropped"])
    asides = ["by weight"] * is_weighted
    if "baseline" in report:
        asides.append(f"the baseline in {_percent(report['baseline']['overall'][name])}")
    if report["rows_dropped"] and has_finding(report, "truth_missing_unevenly"):
        asides.append("these are not typical of the rest")
    if report["rows_dropped"] and (estimated := report.get("estimated")):
        share = _percent(estimated["overall"][name])
        asides.append(f"for {estimated['rows']:,} rows with or without truth, the estimate is {share}")
    sentence += f" ({'; '.join(asides)})" * bool(asides)
    return f"{sentence}, and is weakest on {_weakest(report['per_class'], weakness)}." if weakness else f"{sentence}."


def _weakest(per_class: list[Document], weakness: Weakness) -> str:
    row = per_class[weakness.position]
    label, recall, precision = class_phrase(row["label"]), row["recall"], row["precision"]
    parts = [f"finds {_share(recall)} of them"]
    if weakness.size:
        share, other = _percent(weakness.size / row["support"]), weakness.taken_for
        if weakness.error == "wrong_boundary":
            parts.append(f"has the wrong ends for {share}")
        elif other is None:
            parts.append(f"{'marks nothing' if weakness.error else 'has no answer'} for {share}")
        else:
            parts.append(f"takes {share} for {class_phrase(other)}")
    if row["predicted"] and precision < recall:
        return f"{label}: it {' and '.join(parts)}, but only {_percent(precision)} of what it calls {label} is that"
    return f"{label}: it {' and '.join(parts)}"


def weakest_slice(slices: list[Document]) -> str | None:
    if not slices:
        return None
    first, where = slices[0], " and ".join(map(condition_phrase, slices[0]["conditions"]))
    return (
        f"It is clearly worse where {where}: right in {_percent(first['accuracy'])} of those {first['rows']:,} rows, "
        f"against {_percent(first['rest_accuracy'])} elsewhere."
    )


def condition_phrase(condition: Document) -> str:
    column = quote(condition["column"])
    if "value" not in condition and condition["low"] == condition["high"]:
        return f"{column} is {condition['low']}"
    if "value" not in condition:
        return f"{column} is from {condition['low']} to {condition['high']}"
    return f"{column} is {'missing' if condition['value'] is None else quote(condition['value'])}"


def _verdict(report: Document) -> str | None:
    if not (verdict := report.get("verdict")):
        return None
    entries = gate_entries(report, as_decided=True)
    deciding = [entry for entry in entries if entry.verdict == verdict]
    gate = json.dumps(deciding[0].gate, ensure_ascii=False)
    if verdict == "pass":
        which = {1: f"the gate {gate}", 2: "both gates"}.get(len(entries), f"all {len(entries)} gates")
        return f"It passes {which}{_where_latest(report)}{_but_stopped(report)}."
    others = f" and {len(deciding) - 1} more" * (len(deciding) > 1)
    start = "It fails" if verdict == "fail" else "The data cannot yet tell whether it passes"
    return f"{start} the gate {gate}{others}: {_reason(deciding[0])}."


def _where_latest(report: Document) -> str:
    """The latest window that could be judged may be long past."""
    if report["options"].get("gate_on") != "latest":
        return ""
    current = [history for history in histories(report["groups"], report["options"]) if not history.is_stopped]
    judged = [(history.judged(place), place) for history in current for place in range(len(report["gates"]))]
    oldest = min((window for window, place in judged if window["gates"][place]["verdict"]), key=start_of, default=None)
    if not oldest or start_of(oldest) == max(map(start_of, report["groups"])):
        return " in the latest windows"
    return f" in the latest windows that can be judged, back to {group_phrase(GroupId({}, oldest['window_start']))}"


def _but_stopped(report: Document) -> str:
    """A pass must not read as if all were well."""
    for finding in report["findings"]:
        if finding["code"] == "group_stopped":
            return f", but {_group({'key': finding['groups'][0]['key']})} has stopped"
    return ""


def _reason(entry: GateEntry) -> str:
    value, interval, form = entry.figure.value, entry.figure.interval, f"z,.{entry.figure.digits}f"
    where = f" for {class_phrase(entry.labels[0])}" if entry.labels and "per_class" in entry.gate else ""
    where += f" in {_group(entry.group)}" if entry.group else ""
    notes = [note[0].lower() + note[1:].rstrip(".").replace(". T", ", and t") for note in entry.notes]
    if value is None or (notes and entry.notes[0] in WITHOUT_VALUE):
        return f"{notes[0] if notes else 'there is no value'}{where}"
    kind = "estimate" if entry.is_estimated else "value"
    reason = f"the {kind} is {value:{',.0f' if entry.figure.is_count and value % 1 == 0 else form}}{where}"
    if entry.verdict == "fail":
        return reason
    if interval and interval[0] <= entry.bound <= interval[1]:
        needed = [note for note in notes if note.startswith("about")]
        return "; ".join(
            [f"{reason}, but could be anything from {interval[0]:{form}} to {interval[1]:{form}}", *needed]
        )
    return f"{reason}, but {notes[0]}" if notes else reason


def _weak_group(report: Document) -> str | None:
    """The finding has the numbers."""
    found = {finding["code"]: finding for finding in report["findings"]}
    if weak := found.get("weak_class_in_group"):
        return f"Its recall of {class_phrase(weak['labels'][0])} is clearly lower in {_group(weak['groups'][0])}."
    if weak := found.get("weak_group"):
        return f"It is clearly worse in {_group(weak['groups'][0])}."
    return None


def _drift(report: Document, is_gated: bool) -> str | None:
    """Beside a verdict, only bad news is worth a sentence."""
    for finding in report["findings"]:
        if finding["code"] == "drift":
            return f"Its predictions or scores have drifted, most in {_group(finding['groups'][0])}."
    detected = {group["drift"]["detected"] for group in report["groups"] if "drift" in group}
    if False in detected and not is_gated:
        which = " that could be tested" if None in detected else ""
        return f"No window{which} has clearly drifted from the reference."
    return None


def _of_scores(report: Document) -> str | None:
    if (positive := positive_class(report)) is None or has_finding(report, "truth_missing_unevenly"):
        return None
    for row in report["per_class"]:
        if row["label"] == positive and row["roc_auc"] is not None:
            return (
                f"Its scores for {class_phrase(positive)} have an AUC of {row['roc_auc']:.3f} and an average "
                f"precision of {row['average_precision']:.3f}."
            )
    return None


def _group(group: Document) -> str:
    return group_phrase(GroupId(group["key"], group.get("window_start")))


def _share(share: float) -> str:
    return "all" if share == 1 else _percent(share) if share else "none"


def _percent(share: float) -> str:
    """It never rounds to all or to none."""
    if 0.001 <= share <= 0.999:
        return f"{round(share, 3):.1%}"
    digits = next((digits for digits in range(1, 9) if 0 < round(100 * share, digits) < 100), 0)
    return f"{round(share, digits + 2):.{digits}%}"  # as the tables round
