"""How much one request may ask for."""

from pydantic import BaseModel, Field, PositiveInt

from classmetrics.errors import ClassmetricsError, past_setting

MIB = 2**20


class Limits(BaseModel):
    max_body_bytes: PositiveInt = Field(64 * MIB, description="Bytes in a body, after gunzip.")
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
    max_label_length: PositiveInt = Field(1_000, description="Characters in a label or a group value.")

    def check(self, name: str, amount: float, what: str, way_out: str = "") -> None:
        """Refuse an `amount` of `what` that is past the limit `name`."""
        if amount > getattr(self, name):
            raise exceeded(name, getattr(self, name), what, way_out)


def exceeded(setting: str, limit: float, what: str, way_out: str = "") -> ClassmetricsError:
    return past_setting("limit_exceeded", f"The request has over {limit:,} {what}. {way_out}".strip(), setting)
