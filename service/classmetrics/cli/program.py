"""`classmetrics`: how the process starts. Loading the libraries takes longer than scoring a small file."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any, NoReturn

import click

from classmetrics.cli.loading import without_collecting
from classmetrics.version import VERSION

_COMMANDS = ["evaluate", "compare", "serve"]


class Finished(SystemExit):
    """Ends a run whose report has been written and pushed. Nothing else may exit with the status of a gate."""


class _WithoutPandas:
    """Arrow loads pandas wherever it is installed, only to ask whether a value is from it. Here none is."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command line does without pandas.", name=name)


class _Program(click.Group):
    """Loads a command once it is asked for."""

    _owns_process = False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._owns_process = True
        try:
            sys.meta_path.insert(0, _WithoutPandas())
            return super().__call__(*args, **kwargs)
        except Finished:
            raise
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        except BaseException as error:
            if isinstance(error, SystemExit) and error.code in (None, 0, 130):
                raise
            _fail(error)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with _loading() if self._owns_process else nullcontext():
            command: click.Command = getattr(import_module(f"{__package__}.{cmd_name}"), cmd_name)
        return command


def _fail(error: BaseException) -> NoReturn:
    """Exits with 2. Python, click and other libraries would exit with 1, which reads as a failed gate."""
    try:
        has_said_why = isinstance(error, SystemExit) and isinstance(error.code, int)
        if not has_said_why:
            sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(2)  # if an output is broken, Python's last flush would change the status


@contextmanager
def _loading() -> Iterator[None]:
    # There is nothing to tidy yet, and compiled modules would turn a KeyboardInterrupt into an ImportError.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    try:
        with without_collecting():
            yield
    finally:
        signal.signal(signal.SIGINT, handler)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION)
def main() -> None:
    """Per-class and averaged classification metrics."""
