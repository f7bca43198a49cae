"""Where a report goes, and in which formats."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import cast

import click

from classmetrics.errors import Fix, invalid, quote
from classmetrics.outputs import render
from classmetrics.request.fixes import not_including
from classmetrics.schemas.formats import FORMATS, Document, Format
from classmetrics.schemas.options import Options
from classmetrics.sources.sides import LocalSource
from classmetrics.sources.source import Source

STDOUT = Path("-")
_EXTENSIONS = {format.extension: name for name, format in FORMATS.items()}


def formats_of(outputs: Sequence[Path], format: Format | None, is_typed: bool) -> dict[Path, Format]:
    """`format` is for the outputs whose extension says nothing. Typed beside a single output, it overrules that."""
    outputs = list(dict.fromkeys(outputs)) or [STDOUT]
    if format and is_typed and len(outputs) == 1:
        return {outputs[0]: format}
    if format and is_typed and all(path.suffix.lower() in _EXTENSIONS for path in outputs):
        cause = "format cannot apply: each of several outputs is written as its extension says."
        raise invalid(cause, Fix("To do without", {"format": None}))
    formats = {}
    for path in outputs:
        if path.suffix and path.suffix.lower() not in _EXTENSIONS and not format:
            raise invalid(
                f"{path} ends in {quote(path.suffix)}, which is no format of ours: {', '.join(_EXTENSIONS)}.",
                Fix("To write plain text to it", {"format": "text"}),
            )
        formats[path] = _EXTENSIONS.get(path.suffix.lower(), format or "text")
    return formats


def check_writable(outputs: Collection[Path], inputs: Sequence[Source | None], flag: str = "--output") -> None:
    """Said now, not after the work."""
    for path in (path for path in outputs if path != STDOUT):
        if any(cast(LocalSource, source).includes(path) for source in inputs if source):
            raise invalid(f"{flag} would overwrite {path}, which is being scored.")
        if not path.parent.is_dir():
            raise invalid(f"{flag} names the folder {path.parent}, which does not exist.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise invalid(f"{flag} names {path}, which may not be written.")


def fullest(formats: Collection[Format], options: Options) -> Format:
    """The request is checked for this one, so a part is refused only if no output can show it."""
    format = max(formats, key=lambda format: len(FORMATS[format].shows))
    for part in options.include or ():
        if len(set(formats)) > 1 and part not in FORMATS[format].shows:  # where another format would be no fix
            cause = f"None of the outputs can show {part}. One in JSON would."
            raise invalid(cause, Fix(f"To do without {part}", not_including(part, options)))
    return format


def write(report: Document, formats: Mapping[Path, Format], inputs: Mapping[str, str]) -> None:
    """The formats for people name the `inputs`. JSON stays what the service would answer."""
    # A format may still refuse, and then no file should be left from this run beside one from the last.
    contents = {
        format: _content(report if format == "json" else report | {"inputs": inputs}, format)
        for format in set(formats.values())
    }
    for path, format in formats.items():
        if path == STDOUT:
            _print(contents[format])
        else:
            path.write_bytes(contents[format])


def _content(report: Document, format: Format) -> bytes:
    if format != "html":
        report = _without(report, {*FORMATS["html"].shows} - {*report["options"].get("include", ())})
    return render(report, format) + b"\n" * (format == "json")


def _without(section: Document, parts: Collection[str]) -> Document:
    return {
        name: [_without(group, parts) for group in value] if name == "groups" else value
        for name, value in section.items()
        if name not in parts
    }


def _print(content: bytes) -> None:
    try:
        click.echo(content, nl=False)
    except BrokenPipeError:
        # As in `| head`. The verdict still stands, but Python's last flush would turn the exit status into 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
