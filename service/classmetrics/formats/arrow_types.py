"""What Parquet and Arrow IPC share: Arrow reads them, so they come with its types and its errors."""

import struct
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager

import pyarrow as pa

from classmetrics.errors import ClassmetricsError, invalid, quote, unreadable
from classmetrics.formats.nested import Steps


@contextmanager
def refusing_damage(format_name: str) -> Iterator[None]:
    try:
        yield
    except (ClassmetricsError, MemoryError):
        raise
    except (pa.ArrowException, OSError, EOFError, ValueError, LookupError, OverflowError, struct.error) as error:
        reason = (str(error) + " ").splitlines()[0][:200]
        raise unreadable(f"This is not a whole {format_name} file: {reason}") from None


def zoned_instants(schema: pa.Schema, steps_of: Mapping[str, Steps], instants: Set[str]) -> set[str]:
    """Which of the `instants` columns have a time zone.

    Those are read in UTC, so their zone need not be a known one. An unknown zone in any other column is refused.
    """
    zoned = set()
    for name, (root, *steps) in steps_of.items():
        kind = schema.field(root).type
        for step in steps:
            if pa.types.is_struct(kind):
                kind = kind.field(step).type
            else:
                kind = kind.item_type if pa.types.is_map(kind) else kind.value_type
        if name not in instants:
            _check_zones(kind, name)
        elif getattr(kind, "tz", None):
            zoned.add(name)
    return zoned


def in_utc(column: pa.Array) -> pa.Array:
    return column.cast(pa.timestamp(column.type.unit, "UTC")) if pa.types.is_timestamp(column.type) else column


def _check_zones(kind: pa.DataType, name: str) -> None:
    if pa.types.is_timestamp(kind):
        try:
            pa.scalar(0, kind).as_py()
        except (KeyError, OSError, ValueError):  # which one depends on Arrow's version
            raise invalid(f"The column {quote(name)} has the time zone {quote(kind.tz)}, which is not known.") from None
    for position in range(kind.num_fields):
        _check_zones(kind.field(position).type, name)
