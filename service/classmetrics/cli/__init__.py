"""The command line."""

import os
import sys

try:
    from classmetrics.cli.program import main
except KeyboardInterrupt:
    raise SystemExit(130) from None
except BaseException as error:  # Python's usual 1 would read as a failed gate
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(2)

__all__ = ["main"]
