"""How much one request may ask for."""

import msgspec
from pydantic import BaseModel, Field, PositiveInt

from classmetrics.errors import ClassmetricsError, Fix, past_setting

MIB = 2**20
_NAME_BYTES_AN_ENTRY = 200
_SPARE_NAME_BYTES = 2 * MIB


class Limits(BaseModel):
    max_body_bytes: PositiveInt = Field(64 * MIB, description="Bytes in a body, once unpacked.")
    max_values: PositiveInt = Field(100_000_000, description="Values in the columns used, list items included.")
    max_rich_values: PositiveInt = Field(
        20_000_000, description="The same in JSON, or with scores or label sets, which are held in memory."
    )
    max_cells: PositiveInt = Field(2_000_000, description="Occupied cells in the tally.")
    max_classes: PositiveInt = Field(100_000, description="Classes.")
    max_groups: PositiveInt = Field(10_000, description="Groups, windows included.")
    max_report_rows: PositiveInt = Field(
        100_000, description="Per-class rows in a report, with those of groups, baseline and delta."
    )
    max_matrix_classes: PositiveInt = Field(2_000, description="Classes in a dense matrix, or with curves.")
    max_label_length: PositiveInt = Field(
        1_000, description="Characters in a label, or in a group's value or column name."
    )

    def check(self, name: str, amount: float, what: str, way_out: str = "", *fixes: Fix) -> None:
        """Refuse an `amount` of `what` that is past the limit `name`."""
        if amount > getattr(self, name):
            raise exceeded(name, getattr(self, name), what, way_out, *fixes)

    def check_values(self, values: int, is_rich: bool) -> None:
        way_out = "Send a tally instead: group the rows, and add a count."
        self.check("max_rich_values" if is_rich else "max_values", values, "values in the columns used", way_out)

    def check_cells(self, cells: int) -> None:
        self.check("max_cells", cells, "occupied cells in its tally", "Use fewer groups, or leave the baseline out.")


def written_size(names: object) -> int:
    """Bytes as JSON, where a control character takes six."""
    return len(msgspec.json.encode(names))


def check_repeated_names(size: float, entries: int) -> None:
    """A long name is sent once, and may be written out in every entry of a report: a row, a gate result, a series."""
    if size > (allowed := _SPARE_NAME_BYTES + _NAME_BYTES_AN_ENTRY * entries):
        raise ClassmetricsError(
            "limit_exceeded",
            f"The report would repeat over {allowed:,} bytes of names. Shorten the labels, the gates, or the names "
            "and values of the group columns. No setting raises this limit.",
        )


def exceeded(setting: str, limit: float, what: str, way_out: str = "", *fixes: Fix) -> ClassmetricsError:
    cause = past_setting("limit_exceeded", f"The request has over {limit:,} {what}. {way_out}".strip(), setting).cause
    return ClassmetricsError("limit_exceeded", cause, setting=setting, fixes=fixes)
