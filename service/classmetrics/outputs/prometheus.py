"""The series as Prometheus text, ready for a Pushgateway."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from prometheus_client.utils import floatToGoString

from classmetrics.errors import printable
from classmetrics.outputs.series import Labels, series_of
from classmetrics.outputs.summary import weakest_slice
from classmetrics.schemas.formats import Document

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})
_go_float: Callable[[float], str] = floatToGoString


def render(report: Document) -> bytes:
    """Each series is written as it comes. The client library's objects would take ten times the room of the text."""
    gauges: dict[str, bytearray] = {}  # the format wants the series of one gauge together
    for where, series in series_of(report):
        for labels, alike in groupby(series, itemgetter(2)):
            selector = _selector(labels | where)
            for name, help, _, value in alike:
                if value is not None:
                    if name not in gauges:
                        gauges[name] = bytearray(_heading(name, help).encode())
                    gauges[name] += f"classmetrics_{name}{selector} {_go_float(value)}\n".encode()
    return b"".join([f"# Summary: {_summary(report)}\n".encode(), *gauges.values()])


def _summary(report: Document) -> str:
    """Without its slice, whose values are cells of rows and do not belong in a monitoring system."""
    of_slice = weakest_slice(report.get("slices", [])) or ""
    return printable(report.get("summary", "").removesuffix(of_slice).rstrip())


def _heading(name: str, help: str) -> str:
    return f"# HELP classmetrics_{name} {help.replace('`', '')}\n# TYPE classmetrics_{name} gauge\n"


def _selector(labels: Labels) -> str:
    return "{" + ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in sorted(labels.items())) + "}"
