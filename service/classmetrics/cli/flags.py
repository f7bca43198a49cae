"""The API's options as flags, made from the same model."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from classmetrics.schemas.options import Options, from_text, takes_list

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_OWN_HELP = {
    "format": "The report's format. By default the extension of --output decides, else text.",
    "since": "Keeps the rows at or after this ISO 8601 time, or age: 90m, 12h, 7d, 2w.",
    "until": "Keeps the rows before this ISO 8601 time, or age.",
}


def option_flags() -> list[click.Option]:
    flags = []
    for name, field in Options.model_json_schema()["properties"].items():
        names = [f"--{name.replace('_', '-')}"]
        if takes_list(name) and name.endswith("s"):  # --gate reads better, since each holds one
            names.insert(0, names[0][:-1])
        choices = dict.fromkeys(map(str, field.get("enum") or field.get("items", {}).get("enum", ())))
        choices = dict.fromkeys(("true", "false")) if field.get("type") == "boolean" else choices
        metavar = (
            f"[{'|'.join(choices)}]" if choices else "NUMBER" if field.get("type") in ("number", "integer") else "TEXT"
        )
        help = _OWN_HELP.get(name, field["description"].replace("`", "")) + (
            " Repeat it for each." if takes_list(name) else ""
        )
        help += f"  [default: {field['default']}]" if "default" in field else ""
        flags.append(click.Option([*names, name], multiple=True, metavar=metavar, help=help))
    return flags


def read_flags(flags: Mapping[str, Any]) -> Options:
    now = datetime.now(UTC)
    return from_text(
        (name, _time(text, now) if name in ("since", "until") else text)
        for name in Options.model_fields
        for text in flags[name]
    )


def _time(text: str, now: datetime) -> str:
    age = re.fullmatch(r"([0-9]{1,4})([mhdw])", text)
    return (now - timedelta(**{_UNITS[age[2]]: int(age[1])})).isoformat(timespec="seconds") if age else text
