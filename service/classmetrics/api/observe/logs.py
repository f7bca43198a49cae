"""JSON logs. Callers' labels and data never reach them, so an exception is logged without its message."""

import logging
import sys
import traceback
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
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["exception"], *line["stack"] = Failure.of(record.exc_info[1]).args
        return msgspec.json.encode(line).decode()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # no line shows them
