"""How a command fails."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

from classmetrics.errors import ClassmetricsError


class Refusal(click.ClickException):
    exit_code = 2


@contextmanager
def reported() -> Iterator[None]:
    """Every failure exits with 2, a crash too. Python's usual 1 would read as a failed gate."""
    try:
        yield
    except ClassmetricsError as error:
        raise Refusal(f"{error.detail} ({error.code})") from None
    except OSError as error:
        raise Refusal(str(error)) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except Exception:
        raise Refusal(f"This is a fault in classmetrics.\n{traceback.format_exc()}") from None
