import json
from typing import Any

from classmetrics.api.spec import build_spec

_WIDTH = 120


def written(value: Any, indent: str = "", start: str = "") -> str:
    """As JSON for people to read and to diff: what fits on a line stays on one."""
    line, inner = f"{indent}{start}{json.dumps(value)}", f"{indent}  "
    if len(line) < _WIDTH or not isinstance(value, dict | list):
        return line
    if isinstance(value, dict):
        ends, parts = "{}", [written(member, inner, f"{json.dumps(key)}: ") for key, member in value.items()]
    else:
        ends, parts = "[]", [written(item, inner) for item in value]
    return "\n".join([f"{indent}{start}{ends[0]}", ",\n".join(parts), f"{indent}{ends[1]}"])


print(written(build_spec()))
