"""The report as a Python object."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from classmetrics.errors import invalid
from classmetrics.outputs.formats import render
from classmetrics.outputs.html import embed_html
from classmetrics.schemas import report as schema
from classmetrics.schemas.options import Format


class Report(schema.Report):
    """Per-class and averaged metrics. It prints as the table, and shows as a page in a notebook."""

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """From the service's JSON reply. Keys that a newer service adds are skipped."""
        return cls.model_validate(document, extra="ignore")

    def to_dict(self) -> schema.Document:
        """The same data as the service's JSON reply."""
        return self.model_dump(exclude_unset=True)

    def to_records(self, groups: bool = False) -> list[dict[str, Any]]:
        """The per-class table as flat rows, which any data frame takes. With `groups`, the rows of every group."""
        document = self.to_dict()
        if groups and "groups" not in document:
            raise invalid("This report has no groups.")
        records = []
        for section in document["groups"] if groups else [document]:
            where = {f"group_{name}": value for name, value in section.get("key", {}).items()}
            where |= {"window_start": section["window_start"]} if "window_start" in section else {}
            records += [where | {"label": row["label"]} | _flat(row) for row in section["per_class"]]
        return records

    def to_pandas(self, groups: bool = False) -> Any:
        import pandas

        return pandas.DataFrame(self.to_records(groups))

    def to_polars(self, groups: bool = False) -> Any:
        import polars

        return polars.DataFrame(self.to_records(groups), infer_schema_length=None)

    def render(self, format: Format) -> str:
        return render(self.to_dict(), format).decode()

    def __str__(self) -> str:
        return self.render("text").rstrip("\n")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return embed_html(self.to_dict())


def _flat(row: schema.Document) -> dict[str, Any]:
    flat = {name: value for name, value in row.items() if name not in ("intervals", "best_threshold")}
    for metric, interval in row.get("intervals", {}).items():
        flat |= {f"{metric}_{side}": interval and interval[side] for side in ("low", "high")}
    if "best_threshold" in row:
        flat["best_threshold"] = row["best_threshold"] and row["best_threshold"]["threshold"]
    return flat


def merge_counts(parts: Iterable[Report | schema.Counts | Mapping[str, Any]]) -> dict[str, Any]:
    """Joins the `counts` of many reports into one request, whose report is that of all their rows.

    Each part is a report made with `include=["counts"]`, or its `counts`, as an object or as parsed JSON.
    """
    tallies = [_counts(part) for part in parts]
    if not tallies:
        raise invalid("There are no counts to merge.")
    if any("sample_weight" in tally for tally in tallies):  # a row without a weight weighs 1
        tallies = [dict.fromkeys(_WEIGHTS, [1.0] * len(tally["count"])) | tally for tally in tallies]
    merged = _joined(tallies)
    if "group_values" in merged:
        merged["group_values"] = _joined([tally["group_values"] for tally in tallies])
    return merged


_WEIGHTS = ("sample_weight", "sample_weight_squared")


def _counts(part: Report | schema.Counts | Mapping[str, Any]) -> dict[str, Any]:
    data = dict(part) if isinstance(part, Mapping) else part.model_dump(exclude_unset=True, include=_COUNTS_KEYS)
    counts: dict[str, Any] = data.get("counts", data)
    if "count" not in counts:
        raise invalid('A report has no counts. Make each one with include=["counts"].')
    return counts


_COUNTS_KEYS = {"counts", *schema.Counts.model_fields}


def _joined(tables: list[dict[str, Any]]) -> dict[str, Any]:
    for table in tables:
        if odd := table.keys() ^ tables[0].keys():
            raise invalid(f"Only some of the counts have {min(odd)}. Make each one with the same columns and options.")
    return {name: [value for table in tables for value in table[name]] for name in tables[0]}
