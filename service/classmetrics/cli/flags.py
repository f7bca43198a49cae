"""The API's options as flags, made from the same model."""

from collections.abc import Mapping, Set
from functools import cache
from typing import Any

import click

from classmetrics.request.ages import with_times
from classmetrics.schemas.options import Options, from_text, takes_list

_SWITCHES = ("ordinal", "flatten")  # for these, false is the same as not set
_OWN_HELP = {"format": "The report's format. By default the extension of --output decides, else text."}


@cache
def _schemas() -> dict[str, Any]:
    schemas: dict[str, Any] = Options.model_json_schema()["properties"]
    return schemas


class _Flag(click.Option):
    """It words itself only for --help, because making the schema would slow every start."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        name = str(self.name)
        field = _schemas()[name]
        choices = dict.fromkeys(map(str, field.get("enum") or field.get("items", {}).get("enum", ())))
        choices = dict.fromkeys(("true", "false")) if field.get("type") == "boolean" else choices
        self.metavar = (
            f"[{'|'.join(choices)}]" if choices else "NUMBER" if field.get("type") in ("number", "integer") else "TEXT"
        )
        self.help = _OWN_HELP.get(name, field["description"].replace("`", ""))
        self.help += " Repeat it for each." if takes_list(name) else ""
        self.help += f"  [default: {field['default']}]" if "default" in field else ""
        return super().get_help_record(ctx)


def option_flags(left_out: Set[str]) -> list[click.Option]:
    flags: list[click.Option] = []
    for name in (name for name in Options.model_fields if name not in left_out):
        word = name.replace("_", "-")
        if name in _SWITCHES:
            flags.append(_Flag([f"--{word}/--no-{word}"]))
        else:
            singular = [f"--{word[:-1]}"] * (takes_list(name) and name.endswith("s"))  # each --gate holds one
            flags.append(_Flag([*singular, f"--{word}", name], multiple=True))
    return flags


def read_flags(flags: Mapping[str, Any]) -> Options:
    names = [name for name in Options.model_fields if name in flags]
    texts = {name: ["true"] * flags[name] if name in _SWITCHES else flags[name] for name in names}
    return with_times(from_text((name, text) for name, own in texts.items() for text in own))
