"""The reply to a comparison, as a Python object. It prints as the table, and shows as a page in a notebook."""

from typing import Any

from classmetrics.errors import quote, quote_some
from classmetrics.report import Printable
from classmetrics.schemas.fields import optional, required
from classmetrics.schemas.options import Options
from classmetrics.schemas.reply import Finding, Standing


class Leaderboard(Printable):
    """Models in order, with the ranks that each could truly have."""

    summary: str = required("Who wins, who cannot be told apart, and where the winner loses.")
    metric: str = required("What the models are ranked by.")
    rows: int = required("Rows that every model is scored on.")
    rows_dropped: int = required("Rows left out for all models, for a missing value in any.")
    clusters: int | None = optional("With `cluster`: how many clusters the scored rows are in.")
    ranking: list[Standing] = required("The models, best first.")
    findings: list[Finding] = required("About the input.")
    options: Options = required("The options as applied.")

    def __getitem__(self, name: str) -> Standing:
        for model in self.ranking:
            if model.name == name:
                return model
        names = quote_some([model.name for model in self.ranking], 10)
        raise KeyError(f"{quote(name)} is no model of this comparison. Its models are {names}.")

    def __contains__(self, name: object) -> bool:
        return any(model.name == name for model in self.ranking)

    def to_records(self) -> list[dict[str, Any]]:
        """The ranking as flat rows, which any data frame takes."""
        return [
            {
                **model.model_dump(include={"name", "runs", "value", "rank", "rank_low", "rank_high", "delta"}),
                **{side: model.interval and getattr(model.interval, side) for side in ("low", "high")},
                "delta_low": model.delta_interval and model.delta_interval.low,
                "delta_high": model.delta_interval and model.delta_interval.high,
                "tied_with_best": model.tied_with_best,
            }
            for model in self.ranking
        ]

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_records())

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self.to_records(), infer_schema_length=None)
