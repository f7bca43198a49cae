"""The tables about all rows. They show the metrics that the report holds, so a new one needs no change here."""

from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from classmetrics.core.gates import VERDICTS, worst_verdict
from classmetrics.errors import printable, quote_some
from classmetrics.outputs import reading
from classmetrics.outputs.html import words
from classmetrics.outputs.html.tables import Cell, Column, Table, bar, change, name, number, reach_of, worst_first
from classmetrics.outputs.reading import AVERAGES, MAIN_COLUMNS, MAIN_RATIOS, accuracy_name
from classmetrics.schemas.report import Document

_MOST_CLASSES = 2000
_MOST_IN_SIDE_TABLES = 100
_NOT_METRICS = {"label", "intervals", "undefined", "best_threshold"}


def headline(report: Document) -> list[tuple[str, Cell, Cell | None]]:
    """The numbers most often quoted: each one's title, value, and change from the baseline."""
    accuracy = accuracy_name(report)
    chosen = (
        (words.title(accuracy), "overall", accuracy),
        ("Macro precision", "macro", "precision"),
        ("Macro recall", "macro", "recall"),
        ("Macro F1", "macro", "f1"),
    )
    delta = report.get("delta")
    return [
        (title, number(report[scope], metric), number(delta[scope], metric, signed=True) if delta else None)
        for title, scope, metric in chosen
    ]


def gates(report: Document) -> Table | None:
    if "gates" not in report:
        return None
    rows = []
    for position, gate in enumerate(report["gates"]):
        judged = {"value": gate["value"], "intervals": {"value": gate.get("interval")}}
        value = number(judged, "value", signed=gate["gate"].lstrip().startswith("delta"))
        verdicts = [section["gates"][position]["verdict"] for section in (report, *report.get("groups", ()))]
        worst = worst_verdict(verdicts) or ""
        rows.append([name(gate["gate"]), Cell(worst), value, Cell(" ".join(_reasons(report, position)))])
    columns = [Column("Gate", "name"), Column("Verdict", "verdict"), Column("Value"), Column("Notes", "prose")]
    return Table(columns, rows, sortable=False)


def _reasons(report: Document, position: int) -> Iterator[str]:
    gate = report["gates"][position]
    if gate["labels"]:
        yield printable(f"Held back by {quote_some(gate['labels'])}.")
    if gate["note"]:
        yield printable(gate["note"])
    if groups := report.get("groups"):
        verdicts = [group["gates"][position]["verdict"] for group in groups]
        tally = Counter(verdicts)
        counts = (f"{tally[verdict]:,} {verdict or 'not gated'}" for verdict in (*VERDICTS, None) if tally[verdict])
        yield f"All rows: {gate['verdict']}. Groups: {', '.join(counts)}."
        if failed := [group for group, verdict in zip(groups, verdicts, strict=True) if verdict == "fail"]:
            yield f"Fails in {quote_some([words.group_name(group) for group in failed])}."


def classes(report: Document) -> Table:
    rows, note = worst_first(report["per_class"], itemgetter("f1"), _MOST_CLASSES, "classes", "lowest F1")
    if any(row[metric] is not None for row in rows for metric in row["undefined"]):
        note += f" * is 0/0, shown as zero_division ({report['options']['zero_division']})."
    metrics = _metrics(rows[0]) if rows else []
    columns = [Column("Class", "name"), *(_column(metric, words.CLASS_MEANINGS) for metric in metrics)]
    return Table(columns, [[name(row["label"]), *_cells(row, metrics)] for row in rows], note.strip())


def averages(report: Document) -> Table:
    metrics = _metrics(report["weighted"])
    rows = [
        [Cell(words.title(average), below=words.MEANINGS[average]), *_cells(report[average], metrics)]
        for average in AVERAGES
        if average in report
    ]
    columns = [Column("Average", "name"), *(_column(metric, words.MEANINGS) for metric in metrics)]
    return Table(columns, rows, sortable=False)


def overall(report: Document) -> Table:
    compared = "delta" in report
    rows = []
    for scope, metric in (
        *(("overall", metric) for metric in _metrics(report["overall"])),
        ("macro", "f1_of_averages"),
    ):
        row = [Cell(words.title(metric), below=words.MEANINGS.get(metric, "")), number(report[scope], metric)]
        if compared:
            row += [number(report["baseline"][scope], metric), number(report["delta"][scope], metric, signed=True)]
        rows.append(row)
    titles = ("Model", "Baseline", "Change") if compared else ("Value",)
    return Table([Column("Metric", "name"), *map(Column, titles)], rows, sortable=False)


def changes(report: Document) -> list[Table]:
    """The averages and the classes against the baseline, on one scale."""
    if "delta" not in report:
        return []
    delta, baseline = report["delta"], report["baseline"]
    before = {row["label"]: row for row in baseline["per_class"]}
    rows, note = worst_first(
        delta["per_class"], itemgetter("f1"), _MOST_IN_SIDE_TABLES, "classes", "largest loss in F1"
    )
    by_class = [(name(row["label"]), row, before[row["label"]]) for row in rows]
    by_average = [(Cell(words.title(scope)), delta[scope], baseline[scope]) for scope in AVERAGES if scope in delta]
    metrics = [metric for metric in MAIN_RATIOS if metric in delta["macro"]]
    reach = reach_of([part for _, part, _ in (*by_average, *by_class)], metrics)
    columns = [*(Column(f"Δ {words.title(metric)}", "change") for metric in metrics), Column("Baseline F1")]

    def table(title: str, lines: list[tuple[Cell, Document, Document]], note: str, sortable: bool) -> Table:
        cells = [
            [first, *(change(part, metric, reach) for metric in metrics), number(old, "f1")]
            for first, part, old in lines
        ]
        return Table([Column(title, "name"), *columns], cells, note, sortable)

    return [table("Average", by_average, "", sortable=False), table("Class", by_class, note, sortable=True)]


def thresholds(report: Document) -> Table | None:
    if not (found := reading.thresholds(report)):
        return None
    rows, note = worst_first(found, itemgetter("f1"), _MOST_IN_SIDE_TABLES, "classes", "lowest F1")
    metrics = ["precision", "recall", "f1", *(["score_column"] if "score_column" in found[0] else [])]
    columns = [Column("Class", "name"), Column(words.title(reading.score_name(report)))]
    columns += [Column(words.title(metric), "bar" if metric in MAIN_RATIOS else "number") for metric in metrics]
    cells = [[name(row["label"]), Cell(row["rule"], row["threshold"]), *_cells(row, metrics)] for row in rows]
    return Table(columns, cells, note)


def confusions(report: Document) -> Table | None:
    if not (mistakes := report.get("top_confusions")):
        return None
    rows = []
    for mistake in mistakes:
        size = number(mistake, "count")
        size.bar, size.tone = (0, round(100 * (mistake["count"] / mistakes[0]["count"]), 1)), "loss"
        predicted = Cell("(no answer)") if mistake["y_pred"] is None else name(mistake["y_pred"])
        rows.append([name(mistake["y_true"]), predicted, size])
    columns = [Column("True class", "name"), Column("Predicted as", "name"), Column("Count", "bar")]
    return Table(columns, rows, sortable=False)


def _metrics(part: Document) -> list[str]:
    leading = [metric for metric in MAIN_COLUMNS if metric in part]
    return leading + [metric for metric in part if metric not in MAIN_COLUMNS and metric not in _NOT_METRICS]


def _column(metric: str, meanings: dict[str, str]) -> Column:
    meaning, extra = meanings.get(metric, ""), metric not in MAIN_COLUMNS
    return Column(words.title(metric), "bar" if metric in MAIN_RATIOS else "number", meaning, extra)


def _cells(part: Document, metrics: list[str]) -> list[Cell]:
    return [bar(part, metric) if metric in MAIN_RATIOS else number(part, metric) for metric in metrics]
