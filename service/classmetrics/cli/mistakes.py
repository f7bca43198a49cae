"""`--mistakes FILE`: every wrong row, as CSV. The report itself shows only those that it was asked for."""

from collections.abc import Iterable
from pathlib import Path

import click

from classmetrics.cli.destinations import STDOUT
from classmetrics.errors import invalid, printable
from classmetrics.outputs import csv
from classmetrics.outputs.inspection import span_text
from classmetrics.outputs.numbers import as_text
from classmetrics.schemas.formats import Document
from classmetrics.schemas.options import EVERY_MISTAKE, MISTAKES, Options

_ALWAYS = ("row", "y_true", "y_pred")


def check_destination(path: Path, outputs: Iterable[Path]) -> None:
    if path == STDOUT or path.suffix.lower() not in ("", ".csv"):
        raise invalid(f"--mistakes writes CSV to a file. Name one that ends in .csv, and not {path}.")
    if path.resolve() in map(Path.resolve, outputs):
        raise invalid("--mistakes and --output name the same file.")


def with_every_mistake(options: Options) -> Options:
    include = list(dict.fromkeys([*(options.include or ()), "mistakes"]))
    return options.model_copy(update={"include": include, "max_mistakes": EVERY_MISTAKE})


def write_mistakes(report: Document, path: Path, asked: Options) -> None:
    mistakes, shown = report["mistakes"], asked.show_columns or []
    names = [name for name in (mistakes[0] if mistakes else _ALWAYS) if name != "columns"]

    def cell(value: object) -> str | float | None:
        if isinstance(value, list):
            return (asked.label_separator or "|").join(
                span_text(item) if isinstance(item, dict) else as_text(item) for item in value
            )
        return value if isinstance(value, float) else as_text(value)

    rows = ((*(cell(mistake[name]) for name in names), *mistake.get("columns", {}).values()) for mistake in mistakes)
    path.write_bytes(csv.write([*names, *(f"columns.{name}" if name in names else name for name in shown)], rows))
    click.echo(printable(f"{path} has {len(mistakes):,} wrong {'row' if len(mistakes) == 1 else 'rows'}."), err=True)


def as_asked(report: Document, asked: Options) -> Document:
    of_mistakes, given = {"include", "max_mistakes", "show_columns"}, asked.given()
    options = {name: value for name, value in report["options"].items() if name not in of_mistakes}
    if asked.includes("mistakes"):
        options |= {name: value for name, value in given.items() if name in of_mistakes}
        return report | {"mistakes": report["mistakes"][: asked.max_mistakes or MISTAKES], "options": options}
    options |= {"include": asked.include} if asked.include else {}
    return {name: part for name, part in report.items() if name != "mistakes"} | {"options": options}
