"""Ways into the product that skip HTTP, and ways to compare what comes out."""

import io
import json
import math
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classmetrics import ClassmetricsError
from classmetrics.api.work.jobs import Job, run
from classmetrics.formats.kinds import CSV, JSON, Encoding
from classmetrics.report import Report
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import from_text
from classmetrics.schemas.roles import COLUMN_NAMES
from classmetrics.schemas.tasks import task_for


def answer(body, media_type=CSV, query="", **others):
    """The service's reply to a body. If that is a refusal, each of its fixes is tried, and must make it go."""
    try:
        return _answer(body, media_type, query, **others)
    except ClassmetricsError as refusal:
        for fix in refusal.fixes:
            try:
                _answer(**fixed(fix, body, media_type, query, **others))
            except ClassmetricsError as later:
                assert_settled(refusal, fix, later)
        raise


def fixed(fix, body, media_type=CSV, query="", **others):
    """The arguments of `answer` with a fix: as data in a JSON object, and else as text in the query string."""
    pairs = [(name, text) for name, text in parse_qsl(query, keep_blank_values=True) if name not in fix.options]
    try:
        request = json.loads(body) if media_type == JSON else None
    except ValueError:
        request = None
    if isinstance(request, dict) and any(isinstance(request.get(name), list) for name in COLUMN_NAMES):
        options = json.loads(json.dumps(fix.to_dict()))["options"]
        request = without(request, *options) | {name: value for name, value in options.items() if value is not None}
        body = json.dumps(request)
    else:
        pairs += fix.pairs()
    return {"body": body, "media_type": media_type, "query": urlencode(pairs)} | others | fix.route


def assert_settled(refusal, fix, later):
    """A later refusal may be about something else. It may not be the same one, or turn the fix's own option down."""
    assert later.cause != refusal.cause, f"{fix} leaves the refusal: {later}"
    for name in (name for name, value in fix.options.items() if value is not None):
        is_turned_down = re.match(rf'"?{re.escape(name)}\b', later.cause) and later.code == "invalid_request"
        assert not is_turned_down, f"{fix} is refused: {later}"


def _answer(body, media_type, query, *, multilabel=False, spans=False, charset=None, gzipped=False, **limits):
    """A JSON reply is held to its schema on the way."""
    options = from_text(parse_qsl(query, keep_blank_values=True))
    job = Job(Encoding(media_type, charset, "gzip" if gzipped else None), options, task_for(multilabel, spans), "json")
    reply = run(job, body.encode() if isinstance(body, str) else body, Limits(**limits))
    if reply.format != "json":
        return reply.content.decode()
    report = json.loads(reply.content)
    assert Report.model_validate_json(reply.content, strict=True).model_dump(exclude_unset=True) == report
    return report


def score(y_true=None, y_pred=None, *, multilabel=False, spans=False, query="", **others):
    request = {"y_true": y_true, "y_pred": y_pred, **others}
    return answer(json.dumps(request), JSON, query, multilabel=multilabel, spans=spans)


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def damaged_parquet(**options):
    """One label has changed since its page's checksum was taken. The page still decodes."""
    columns = {"id": [1, 2, 3], "y_true": ["cat", "dog", "fox"], "y_pred": ["cat", "dog", "emu"]}
    whole = parquet(columns, write_page_checksum=True, compression="none", write_statistics=False, **options)
    assert whole.count(b"emu") == 1
    return whole.replace(b"emu", b"fox")


@contextmanager
def refused(code, *phrases):
    with pytest.raises(ClassmetricsError) as caught:
        yield
    assert caught.value.code == code, caught.value
    for phrase in phrases:
        assert phrase in caught.value.detail


def column(report, name):
    return [row[name] for row in report["per_class"]]


def finding(report, code):
    return next((found for found in report["findings"] if found["code"] == code), None)


def without(report, *names):
    return {name: value for name, value in report.items() if name not in names}


def apart_from(report, code):
    return report | {"findings": [found for found in report["findings"] if found["code"] != code]}


def leaves(value, path=""):
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in leaves(item, f"{path}/{name}").items()}
    return {path: value}


def assert_close(actual, expected, tolerance=1e-12):
    """Equal, with a tolerance on fractions. An expected NaN stands for None."""
    actual, expected = leaves(actual), leaves(expected)
    assert actual.keys() == expected.keys()
    for path, wanted in expected.items():
        if isinstance(wanted, float) and actual[path] is not None:
            assert math.isclose(actual[path], wanted, rel_tol=tolerance, abs_tol=tolerance), path
        else:
            assert actual[path] == (None if wanted != wanted else wanted), path
