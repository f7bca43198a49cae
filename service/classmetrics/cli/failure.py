"""How a command fails."""

import re
import shlex
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click
from click.core import ParameterSource

from classmetrics.errors import ClassmetricsError, Fix, printable

_USERINFO = re.compile(r"(?<=://)[^/]*@")
_BARE_USERINFO = re.compile(r"^[^/]*@")  # a Pushgateway's address needs no scheme
_SECRET_IN_SQL = re.compile(r"secret|password|session_token|://[^/\s]*@", re.IGNORECASE)


class Refusal(click.ClickException):
    exit_code = 2


@contextmanager
def reported() -> Iterator[None]:
    """Every failure exits with 2, a crash too. Python's usual 1 would read as a failed gate."""
    try:
        yield
    except ClassmetricsError as error:
        context = click.get_current_context()
        commands = (f"\n\n{printable(fix.description)}{_way_out(context, fix)}" for fix in error.fixes)
        raise Refusal(f"{error.cause} ({error.code}){''.join(commands)}") from None
    except OSError as error:
        raise Refusal(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except Exception:
        raise Refusal(f"This is a fault in classmetrics.\n{traceback.format_exc()}") from None


def _way_out(context: click.Context, fix: Fix) -> str:
    if fix.options.keys() <= context.params.keys():
        return f":\n  {_command(context, fix)}"
    return printable(f", {fix.as_query()} in the JSON file.")  # it has a key that is no flag


def _command(context: click.Context, fix: Fix) -> str:
    """The command as it was given, with the fix. Logs keep what is printed, so secrets are left out."""
    changed: dict[str, list[str] | bool] = {
        name: [text for own, text in fix.pairs() if own == name] for name in fix.options
    }
    changed |= fix.route
    parameters = {parameter.name: parameter for parameter in context.command.params}
    changed |= {name: bool(value) for name, value in fix.options.items() if parameters[name].secondary_opts}
    shown = {ParameterSource.COMMANDLINE}
    if any(not value and name in (context.default_map or ()) for name, value in changed.items()):
        # No flag takes away what the config file sets, so the rest of that file is spelled out in its place.
        shown.add(ParameterSource.DEFAULT_MAP)
        changed["config"] = []
    given = {
        name: ["..."] if _is_secret(name, value) else value
        for name, value in context.params.items()
        if context.get_parameter_source(name) in shown and name not in changed
    }
    words = ["classmetrics", context.info_name or ""]
    for name, value in sorted(
        (given | changed).items(), key=lambda item: isinstance(parameters[item[0]], click.Option)
    ):
        flag = [next(own for own in parameters[name].opts if own.startswith("--"))] if name != "paths" else []
        if isinstance(value, bool):
            words += flag if value else parameters[name].secondary_opts * (name in given)
        else:
            texts = map(str, value if isinstance(value, list | tuple) else [value])
            userinfo = _BARE_USERINFO if name == "push_gateway" and "://" not in str(value) else _USERINFO
            words += [word for text in texts for word in (*flag, userinfo.sub("...@", text))]
    return " ".join(map(_quoted, words))


def _is_secret(name: str, value: object) -> bool:
    return name == "api_key" or (name in ("sql", "truth_sql") and bool(_SECRET_IN_SQL.search(str(value))))


def _quoted(word: str) -> str:
    """A column's name can hold what a terminal would obey. Shells read $'...' back as it was."""
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"
