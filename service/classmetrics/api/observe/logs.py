"""JSON logs. Callers' labels and data never reach them, so an exception is logged without its message."""

import logging
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

log = logging.getLogger("classmetrics")


class Failure(Exception):
    """An unexpected exception, reduced to its type and where it was raised."""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, Failure):
            return error
        frames = traceback.extract_tb(error.__traceback__)
        return cls(type(error).__name__, *(f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = dict(getattr(record, "fields", {}))
        if record.exc_info and record.exc_info[1]:
            fields["exception"], *fields["stack"] = Failure.of(record.exc_info[1]).args
        return _line(record.levelname.lower(), record.getMessage().strip(), fields)


def log_request(fields: Mapping[str, object]) -> None:
    """At the level info. It goes past `logging`, whose record would add a tenth to a small request."""
    if log.isEnabledFor(logging.INFO):
        with suppress(OSError):  # as in `logging`, a full disk fails no request
            sys.stderr.write(_line("info", "request", fields) + "\n")


def _line(level: str, message: str, fields: Mapping[str, object]) -> str:
    return msgspec.json.encode({"time": datetime.now(UTC), "level": level, "message": message, **fields}).decode()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # no line shows them
