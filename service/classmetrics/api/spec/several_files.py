"""An example report of several files. No request over HTTP has them, but the command line writes the same report."""

from collections.abc import Iterator, Sequence
from functools import partial

from classmetrics import pipeline
from classmetrics.api.spec.portable import Json
from classmetrics.formats.kinds import CSV, Encoding
from classmetrics.formats.opening import open_bytes
from classmetrics.formats.raw import Reading
from classmetrics.intake.pairs import tables_to_score
from classmetrics.request.value import Request
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options
from classmetrics.schemas.tasks import SINGLE_LABELS
from classmetrics.sources.source import OpenFile, Sides

FILES = {"monday.csv": "y_true,y_pred\ncat,cat\n", "tuesday.csv": "y_true,y_pred\ncat,dog\n"}


class _Files:
    names: Sequence[str] = tuple(FILES)

    def open(self, reading: Reading) -> Iterator[OpenFile]:
        for name, text in FILES.items():
            yield OpenFile(name, open_bytes(text.encode(), Encoding(CSV), reading))


def report() -> Json:
    request = Request(Options.model_validate({"include": ["mistakes"]}), SINGLE_LABELS, Limits())
    return pipeline.report(pipeline.read(partial(tables_to_score, Sides(_Files())), request).prepared)
