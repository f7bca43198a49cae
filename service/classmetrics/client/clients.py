"""`Client` and `AsyncClient`: `classmetrics.evaluate` and `compare`, over HTTP."""

import asyncio
import time
from typing import Any, Self, TypeVar, Unpack

import httpx

from classmetrics.client.calls import Call
from classmetrics.client.contests import ContestPayload
from classmetrics.client.payloads import Payload
from classmetrics.errors import invalid, quote
from classmetrics.keywords import (
    CompareFileKeywords,
    CompareKeywords,
    Data,
    EvaluateKeywords,
    FileKeywords,
    Models,
    spelled_out,
)
from classmetrics.leaderboard import Leaderboard
from classmetrics.library import read_columns, read_files, read_model_files, read_models
from classmetrics.mixups import Mixups
from classmetrics.pipeline import Read
from classmetrics.report import Report, drawable
from classmetrics.schemas.formats import Document
from classmetrics.sources.files import Paths

_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)
_PROXY_SOURCES = "It comes from ALL_PROXY, HTTPS_PROXY or HTTP_PROXY, unless it was given as an argument."


def http_client(kind: type[_Http], **options: Any) -> _Http:
    """httpx sets up every proxy that the environment names, even one that no request will use."""
    try:
        return kind(**options)
    except ImportError as error:
        if "socksio" not in str(error):
            raise
        cause = "A SOCKS proxy is set, but the package socksio is missing. Install httpx[socks], or unset the proxy."
    except ValueError as error:
        if "proxy URL" not in str(error):
            raise
        cause = "The proxy's address should start with http://, https://, socks5:// or socks5h://."
    raise invalid(f"{cause} {_PROXY_SOURCES}")


def bearer(key: str | None, name: str) -> dict[str, str]:
    """The header that carries the key, if there is one."""
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):  # else httpx would print it in its error
        raise invalid(f"{name} holds a character that no key has.")
    return {"authorization": f"Bearer {key}"} if key else {}


def _http_options(url: str, api_key: str | None, timeout: float, others: dict[str, Any]) -> dict[str, Any]:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise invalid(f"The address {quote(url)} should look like http://127.0.0.1:8000.")
    headers = httpx.Headers(others.get("headers"))
    headers.update(bearer(api_key, "The API key"))
    return others | {"base_url": address, "timeout": timeout, "headers": headers}


def _reduced(read: Read) -> tuple[Payload, Mixups | None]:
    """What is sent and what is kept, so that the rows need not wait for the answer."""
    return Payload.of(read), Mixups.of(read.prepared.evidence)


class Client:
    """Asks a service at `url`. Inputs are reduced to their tally before they are sent.

    A busy or unreachable service is tried `retries` more times, as late as its `Retry-After` asks. `timeout` is
    the seconds that a try may make no progress. Further arguments go to `httpx.Client`.
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 90, retries: int = 3, **httpx_options: Any
    ) -> None:
        self._http = http_client(httpx.Client, **_http_options(url, api_key, timeout, httpx_options))
        self._retries = retries

    @spelled_out
    def evaluate(
        self, y_true: Data | None = None, y_pred: Data | None = None, **options: Unpack[EvaluateKeywords]
    ) -> Report:
        """As `classmetrics.evaluate`."""
        payload, mixups = _reduced(read_columns(y_true, y_pred, **options))
        return drawable(self.send(payload), mixups)

    @spelled_out
    def evaluate_files(
        self,
        paths: Paths | None = None,
        *,
        truth: Paths | None = None,
        baseline: Paths | None = None,
        **options: Unpack[FileKeywords],
    ) -> Report:
        """As `classmetrics.evaluate_files`."""
        payload, mixups = _reduced(read_files(paths, truth, baseline, **options))
        return drawable(self.send(payload), mixups)

    @spelled_out
    def compare(self, y_true: Data, models: Models | None = None, **options: Unpack[CompareKeywords]) -> Leaderboard:
        """As `classmetrics.compare`."""
        return Leaderboard.from_dict(self.send(ContestPayload.of_contest(read_models(y_true, models, **options))))

    @spelled_out
    def compare_files(
        self, paths: Paths | None = None, *, truth: Paths | None = None, **options: Unpack[CompareFileKeywords]
    ) -> Leaderboard:
        """As `classmetrics.compare_files`."""
        return Leaderboard.from_dict(self.send(ContestPayload.of_contest(read_model_files(paths, truth, **options))))

    def send(self, payload: Payload) -> Document:
        if payload.report:
            return payload.report
        call = Call(payload, self._retries)
        while True:
            try:
                outcome = call.outcome(self._http.send(call.request(self._http)))
            except httpx.RequestError as error:
                outcome = call.outcome(error)
            if isinstance(outcome, dict):
                return outcome
            time.sleep(outcome)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client`, for asyncio. Tallying runs in a thread, so the event loop stays free."""

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 90, retries: int = 3, **httpx_options: Any
    ) -> None:
        self._http = http_client(httpx.AsyncClient, **_http_options(url, api_key, timeout, httpx_options))
        self._retries = retries

    @spelled_out
    async def evaluate(
        self, y_true: Data | None = None, y_pred: Data | None = None, **options: Unpack[EvaluateKeywords]
    ) -> Report:
        """As `classmetrics.evaluate`."""
        payload, mixups = await asyncio.to_thread(lambda: _reduced(read_columns(y_true, y_pred, **options)))
        return drawable(await self.send(payload), mixups)

    @spelled_out
    async def evaluate_files(
        self,
        paths: Paths | None = None,
        *,
        truth: Paths | None = None,
        baseline: Paths | None = None,
        **options: Unpack[FileKeywords],
    ) -> Report:
        """As `classmetrics.evaluate_files`."""
        payload, mixups = await asyncio.to_thread(lambda: _reduced(read_files(paths, truth, baseline, **options)))
        return drawable(await self.send(payload), mixups)

    @spelled_out
    async def compare(
        self, y_true: Data, models: Models | None = None, **options: Unpack[CompareKeywords]
    ) -> Leaderboard:
        """As `classmetrics.compare`."""
        payload = await asyncio.to_thread(lambda: ContestPayload.of_contest(read_models(y_true, models, **options)))
        return Leaderboard.from_dict(await self.send(payload))

    @spelled_out
    async def compare_files(
        self, paths: Paths | None = None, *, truth: Paths | None = None, **options: Unpack[CompareFileKeywords]
    ) -> Leaderboard:
        """As `classmetrics.compare_files`."""
        payload = await asyncio.to_thread(lambda: ContestPayload.of_contest(read_model_files(paths, truth, **options)))
        return Leaderboard.from_dict(await self.send(payload))

    async def send(self, payload: Payload) -> Document:
        if payload.report:
            return payload.report
        call = Call(payload, self._retries)
        while True:
            try:
                outcome = call.outcome(await self._http.send(call.request(self._http)))
            except httpx.RequestError as error:
                outcome = call.outcome(error)
            if isinstance(outcome, dict):
                return outcome
            await asyncio.sleep(outcome)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
