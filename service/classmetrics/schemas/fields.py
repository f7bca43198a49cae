"""Building blocks that the schemas share."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, GetPydanticSchema, PlainSerializer, WithJsonSchema
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypeAliasType

from classmetrics.core.arrays import Label


class Spelling(str):
    """Text from a place that has no types: a CSV cell, a query string, a flag. It may spell a number."""

    __slots__ = ()


def _any_scalar(*_: object) -> CoreSchema:
    """Values pass untouched: the label rules run later, once, on these and the columns together."""
    kinds = core_schema.bool_schema, core_schema.int_schema, core_schema.float_schema, core_schema.str_schema
    in_json = core_schema.union_schema([kind(strict=True) for kind in kinds])
    scalar = core_schema.json_or_python_schema(in_json, core_schema.is_instance_schema((str, int, float)))
    return core_schema.custom_error_schema(
        scalar, "label_type", custom_error_message="should be text, an integer or a boolean"
    )


if TYPE_CHECKING:
    LabelField = Label
else:
    _LABEL_SCHEMA = {
        "type": ["string", "integer", "boolean"],
        "description": "A class. The labels of one request are all text, all integers or all booleans.",
        "examples": ["cat"],
    }
    LabelField = TypeAliasType(
        "Label",
        Annotated[
            Any, GetPydanticSchema(_any_scalar), PlainSerializer(lambda label: label), WithJsonSchema(_LABEL_SCHEMA)
        ],
    )


def required(description: str, example: object = None, **rules: Any) -> Any:
    """Only what is sent needs an example. The spec takes those of a reply from real ones."""
    return Field(description=description, examples=_examples(example), **rules)


def optional(description: str, example: object = None, default: object = None, **rules: Any) -> Any:
    """None in Python, and left out of the JSON."""
    return Field(default, description=description, examples=_examples(example), json_schema_extra=_never_null, **rules)


def optional_or_null(description: str) -> Any:
    """Left out unless it was asked for, and then null where it is undefined."""
    return Field(None, description=description, json_schema_extra=_no_default)


def _examples(example: object) -> list[object] | None:
    return None if example is None else [example]


def _no_default(schema: dict[str, Any]) -> None:
    if schema.get("default") is None:
        schema.pop("default", None)


def _never_null(schema: dict[str, Any]) -> None:
    _no_default(schema)
    if members := [member for member in schema.pop("anyOf", ()) if member != {"type": "null"}]:
        schema.update(members[0] if len(members) == 1 else {"anyOf": members})
