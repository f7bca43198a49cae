"""What Parquet and Arrow IPC share: their columns come with Arrow's types."""

from collections.abc import Mapping

import pyarrow as pa

from classmetrics.errors import invalid, quote
from classmetrics.readers.nested import Steps
from classmetrics.schemas.roles import TIMESTAMP, Key


def types_at(schema: pa.Schema, steps: Mapping[Key, Steps], names: Mapping[Key, str]) -> dict[Key, pa.DataType]:
    """The type of each used column, once it is known that its values can be read."""
    types = {}
    for key, own in steps.items():
        kind = schema.field(own[0]).type
        for step in own[1:]:
            if pa.types.is_struct(kind):
                kind = kind.field(step).type
            else:
                kind = kind.item_type if pa.types.is_map(kind) else kind.value_type
        if key != TIMESTAMP:
            _check_zones(kind, names[key])
        types[key] = kind
    return types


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
