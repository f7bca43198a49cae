"""Per-class and averaged classification metrics, in process or over HTTP."""

from classmetrics.client import AsyncClient, Client, ServiceError, ServiceUnavailable
from classmetrics.errors import ClassmetricsError, Fix
from classmetrics.library import evaluate, evaluate_files
from classmetrics.report import Report, merge_counts

__all__ = [
    "AsyncClient",
    "ClassmetricsError",
    "Client",
    "Fix",
    "Report",
    "ServiceError",
    "ServiceUnavailable",
    "evaluate",
    "evaluate_files",
    "merge_counts",
]
