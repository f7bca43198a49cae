"""Reads a request's head into a job."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from urllib.parse import parse_qsl

from starlette.types import Scope

from classmetrics.api.work.jobs import Job, Verb
from classmetrics.errors import ClassmetricsError, invalid, quote
from classmetrics.formats.compression import Compression
from classmetrics.formats.kinds import Encoding, parse_media_type
from classmetrics.schemas.formats import FORMATS, Format
from classmetrics.schemas.options import NO_OPTIONS, Options, from_text
from classmetrics.schemas.tasks import Task

_COMPRESSIONS: dict[str, Compression | None] = {
    "": None,
    "identity": None,
    "gzip": "gzip",
    "x-gzip": "gzip",
    "zstd": "zstd",
}
_BY_MEDIA_TYPE = {"*/*": "json"} | {format.media_type: name for name, format in FORMATS.items()}
# What Java's HttpURLConnection sends when its caller has set nothing. The wildcards after it vary with the version.
_JAVA_DEFAULT = "text/html, image/gif, image/jpeg, *"


def headers_of(scope: Scope) -> dict[bytes, bytes]:
    """Of a header that is repeated, the first."""
    return dict(scope["headers"][::-1])


def job_of(headers: Mapping[bytes, bytes], query: bytes, task: Task, verb: Verb) -> Job:
    content_type, content_encoding = headers.get(b"content-type", b""), headers.get(b"content-encoding", b"")
    return _job(content_type, content_encoding, headers.get(b"accept", b""), query, task, verb)


@lru_cache(maxsize=32)  # a caller sends the same head each time
def _job(content_type: bytes, content_encoding: bytes, accept: bytes, query: bytes, task: Task, verb: Verb) -> Job:
    encoding = _encoding(content_type.decode("latin-1"), content_encoding.decode("latin-1"))
    return Job(encoding, _options(query), task, _accepted(accept.decode("latin-1")), verb)


def _options(query: bytes) -> Options:
    if not query:
        return NO_OPTIONS
    try:
        return from_text(parse_qsl(query.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeError:
        raise invalid("The query string is not UTF-8. Percent-encode its text as UTF-8.") from None


def _encoding(content_type: str, content_encoding: str) -> Encoding:
    if content_encoding.lower() not in _COMPRESSIONS:
        detail = f"The Content-Encoding {quote(content_encoding)} is not supported. Use gzip, zstd, or none."
        raise ClassmetricsError("unsupported_media_type", detail)
    media_type, parameters = parse_media_type(content_type)
    encoding = Encoding(media_type, parameters.get("charset"), _COMPRESSIONS[content_encoding.lower()])
    return replace(encoding, boundary=parameters.get("boundary"))


@lru_cache(maxsize=32)
def accepts_gzip(accept_encoding: str) -> bool:
    likings = {name: _liking(parameters) for name, parameters in _choices(accept_encoding)}
    return likings.get("gzip", likings.get("*", 0)) > 0


def _accepted(accept: str) -> Format:
    """The caller's favourite among our formats; of equals, the first named."""
    if accept.startswith(_JAVA_DEFAULT):
        return "json"
    best: tuple[float, bool] = (0, True)
    chosen: Format = "json"
    for media_type, parameters in _choices(accept):
        liking = _liking(parameters), media_type != "*/*"
        versioned = f"{media_type}; version={parameters.get('version')}"
        if (format := _BY_MEDIA_TYPE.get(versioned) or _BY_MEDIA_TYPE.get(media_type)) and liking > best:
            best, chosen = liking, format
    return chosen


def _choices(header: str) -> Iterator[tuple[str, dict[str, str]]]:
    return map(parse_media_type, header.split(",")[:20])


def _liking(parameters: dict[str, str]) -> float:
    try:
        return float(parameters.get("q", 1))
    except ValueError:
        return 0
