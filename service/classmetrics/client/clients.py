"""`Client` and `AsyncClient`: `classmetrics.evaluate`, over HTTP."""

import asyncio
import time
from typing import Any, Self

import httpx

from classmetrics.client.calls import Call
from classmetrics.client.payloads import Payload
from classmetrics.errors import invalid, quote
from classmetrics.library import read_columns, read_files
from classmetrics.readers.files import Paths
from classmetrics.report import Report
from classmetrics.schemas.reply import Document


def _http_options(url: str, api_key: str | None, timeout: float, others: dict[str, Any]) -> dict[str, Any]:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise invalid(f"The address {quote(url)} should look like http://127.0.0.1:8000.")
    headers = httpx.Headers(others.get("headers"))
    if api_key:
        if not (api_key.strip().isascii() and api_key.strip().isprintable()):  # else httpx would print it in its error
            raise invalid("The API key holds a character that no key has.")
        headers["authorization"] = f"Bearer {api_key.strip()}"
    return others | {"base_url": address, "timeout": timeout, "headers": headers}


class Client:
    """Asks a service at `url`. Inputs are reduced to their tally before they are sent.

    A busy or unreachable service is tried `retries` more times, as late as its `Retry-After` asks. `timeout` is
    the seconds that a try may make no progress. Further arguments go to `httpx.Client`.
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout: float = 90, retries: int = 3, **httpx_options: Any
    ) -> None:
        self._http = httpx.Client(**_http_options(url, api_key, timeout, httpx_options))
        self._retries = retries

    def evaluate(self, y_true: Any = None, y_pred: Any = None, **options: Any) -> Report:
        """As `classmetrics.evaluate`."""
        return Report.from_dict(self.send(Payload.of(read_columns(y_true, y_pred, **options))))

    def evaluate_files(self, paths: Paths, *, truth: Paths | None = None, **options: Any) -> Report:
        """As `classmetrics.evaluate_files`."""
        return Report.from_dict(self.send(Payload.of(read_files(paths, truth=truth, **options))))

    def send(self, payload: Payload) -> Document:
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
        self._http = httpx.AsyncClient(**_http_options(url, api_key, timeout, httpx_options))
        self._retries = retries

    async def evaluate(self, y_true: Any = None, y_pred: Any = None, **options: Any) -> Report:
        """As `classmetrics.evaluate`."""
        payload = await asyncio.to_thread(lambda: Payload.of(read_columns(y_true, y_pred, **options)))
        return Report.from_dict(await self.send(payload))

    async def evaluate_files(self, paths: Paths, *, truth: Paths | None = None, **options: Any) -> Report:
        """As `classmetrics.evaluate_files`."""
        payload = await asyncio.to_thread(lambda: Payload.of(read_files(paths, truth=truth, **options)))
        return Report.from_dict(await self.send(payload))

    async def send(self, payload: Payload) -> Document:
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
