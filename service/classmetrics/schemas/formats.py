"""The formats that a report comes in. Each is written by `render` in the module of its name in `outputs`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

Document = dict[str, Any]  # a report as plain data, which every format is written from


@dataclass(frozen=True)
class OutputFormat:
    name: str
    media_type: str
    extension: str  # of a file that gets it unasked
    shows: tuple[str, ...]  # which of the parts that `include` adds

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset=utf-8" if self.media_type.startswith("text/") else self.media_type


FORMATS = {
    format.name: format
    for format in (
        OutputFormat("json", "application/json", ".json", ("counts", "confusion_matrix", "curves", "gaps", "mistakes")),
        OutputFormat("text", "text/plain", ".txt", ("confusion_matrix", "gaps", "mistakes")),
        OutputFormat("html", "text/html", ".html", ("confusion_matrix", "curves", "gaps", "mistakes")),
        OutputFormat("markdown", "text/markdown", ".md", ("gaps", "mistakes")),
        OutputFormat("prometheus", "text/plain; version=0.0.4", ".prom", ("gaps",)),
        OutputFormat("csv", "text/csv", ".csv", ("gaps",)),
        OutputFormat("jsonl", "application/x-ndjson", ".jsonl", ("gaps",)),
    )
}
LEADERBOARD_FORMATS = tuple(name for name in FORMATS if name != "prometheus")

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*FORMATS]
