"""How much one request may ask for."""

from pydantic import BaseModel, Field, PositiveInt

from classmetrics.errors import ClassmetricsError, Fix, past_setting

MIB = 2**20
RUNS_OF_A_MODEL = 10  # on average, at the limit on models


class Limits(BaseModel):
    max_body_bytes: PositiveInt = Field(64 * MIB, description="Bytes in a body, once unpacked.")
    max_values: PositiveInt = Field(100_000_000, description="Values in the columns used, list items included.")
    max_rich_values: PositiveInt = Field(
        20_000_000, description="The same in JSON, or with scores or label sets, which are held in memory."
    )
    max_cells: PositiveInt = Field(2_000_000, description="Occupied cells in the tally.")
    max_classes: PositiveInt = Field(100_000, description="Classes.")
    max_groups: PositiveInt = Field(10_000, description="Groups, windows included.")
    max_models: PositiveInt = Field(100, description="Models to compare. Runs may be ten times as many.")
    max_report_memory_bytes: PositiveInt = Field(
        256 * MIB, description="Memory to make and write a report, as estimated beforehand."
    )
    max_matrix_classes: PositiveInt = Field(2_000, description="Classes in a dense matrix.")
    max_label_length: PositiveInt = Field(
        1_000, description="Characters in a label, or in a group's value or column name."
    )
    max_pattern_length: PositiveInt = Field(1_000, description="Characters in answer_pattern.")

    def check(self, name: str, amount: float, what: str, way_out: str = "", *fixes: Fix) -> None:
        """Refuse an `amount` of `what` that is past the limit `name`."""
        if amount > getattr(self, name):
            raise exceeded(name, getattr(self, name), what, way_out, *fixes)

    def check_values(self, values: int, is_rich: bool) -> None:
        way_out = "Send a tally instead: group the rows, and add a count."
        self.check("max_rich_values" if is_rich else "max_values", values, "values in the columns used", way_out)

    def check_models(self, models: int, runs: int) -> None:
        way_out = "The more are compared, the wider their rank ranges get. Compare the best of them."
        self.check("max_models", models, "models", way_out)
        if runs > RUNS_OF_A_MODEL * self.max_models:
            raise exceeded("max_models", RUNS_OF_A_MODEL * self.max_models, "runs of models")

    def check_cells(self, cells: int) -> None:
        self.check("max_cells", cells, "occupied cells in its tally", "Use fewer groups, or leave the baseline out.")


def exceeded(setting: str, limit: float, what: str, way_out: str = "", *fixes: Fix) -> ClassmetricsError:
    cause = past_setting("limit_exceeded", f"The request has over {limit:,} {what}. {way_out}".strip(), setting).cause
    return ClassmetricsError("limit_exceeded", cause, setting=setting, fixes=fixes)
