"""One call to a service, without the waiting: what both clients send, retry and raise."""

import random
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from classmetrics.client.payloads import Payload
from classmetrics.errors import ClassmetricsError, Fix, worded
from classmetrics.schemas.formats import Document
from classmetrics.schemas.tasks import TASK_FLAGS

_RETRIED = (408, 429, 502, 503, 504)  # the service keeps no state, so any request may be sent again
_LONGEST_WAIT = 30.0


class ServiceError(ClassmetricsError):
    """The service refused the request. `code` and `detail` are its own."""

    def __init__(
        self,
        code: str,
        detail: str,
        status: int | None = None,
        request_id: str | None = None,
        fixes: Sequence[Fix] = (),
    ) -> None:
        super().__init__(code, detail.removesuffix(worded(fixes, Fix.as_query)), fixes=fixes)
        self.status, self.request_id = status, request_id


class ServiceUnavailable(ServiceError):
    """No answer came, or the service stayed too busy, through every retry."""


class Retries:
    def __init__(self, most: int) -> None:
        self._most, self._failures = most, 0

    def wait_after(self, failure: httpx.Response | httpx.RequestError) -> float | None:
        """The seconds until the next try, or None if it is time to give up."""
        asked = _retry_after(failure) if isinstance(failure, httpx.Response) else None
        self._failures += 1
        if self._failures > self._most or (asked or 0) > _LONGEST_WAIT:
            return None
        # Jitter keeps callers that were refused together from coming back together.
        backoff = min(0.25 * 2.0 ** min(self._failures, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)
        return backoff if asked is None else asked + backoff / 2


class Call:
    def __init__(self, payload: Payload, retries: int) -> None:
        self._payload, self._retries = payload, Retries(retries)

    def request(self, client: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        payload = self._payload
        headers = {"content-type": "application/json", "accept": "application/json"}
        headers |= {"content-encoding": "gzip"} if payload.gzipped else {}
        path = "/".join(("/v1", payload.verb, *payload.task.route))
        return client.build_request("POST", path, content=payload.content, headers=headers)

    def outcome(self, answer: httpx.Response | httpx.RequestError) -> Document | float:
        """The report, or the seconds to wait before the next try."""
        if isinstance(answer, httpx.RequestError):
            error = _no_answer(answer)
        else:
            body = _json_object(answer)
            if answer.status_code == 200 and not body.keys().isdisjoint(("per_class", "ranking")):
                return self._payload.completed(body)
            error = _refusal(answer, body)
        if not isinstance(error, ServiceUnavailable) or (wait := self._retries.wait_after(answer)) is None:
            raise error
        return wait


def _no_answer(error: httpx.RequestError) -> ServiceError:
    place = error.request.url.copy_with(userinfo=b"", query=None)
    return ServiceUnavailable("unavailable", f"No answer from {place}: {str(error) or type(error).__name__}")


def _refusal(response: httpx.Response, body: dict[str, Any]) -> ServiceError:
    status = response.status_code
    if "code" in body and "detail" in body:
        code, detail = str(body["code"]), str(body["detail"])
    elif status == 413:
        code = "limit_exceeded"
        detail = (
            f"The request, of {len(response.request.content):,} bytes, is too large for a proxy in front of the "
            "service. Raise the proxy's limit on bodies, round the scores, or work in process."
        )
    else:
        doubt = "Is the service up behind its proxy?" if status in _RETRIED else "Is the address right?"
        code, detail = "unexpected_reply", f"The answer, of status {status}, is not from classmetrics. {doubt}"
    kind = ServiceUnavailable if status in _RETRIED else ServiceError
    fixes = [Fix(own["description"], own["options"], *map(own.get, TASK_FLAGS)) for own in body.get("fixes", ())]
    return kind(code, detail, status, response.headers.get("x-request-id"), fixes)


def _json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        return msgspec.json.decode(response.content, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError):
        return {}


def _retry_after(response: httpx.Response) -> float | None:
    text = response.headers.get("retry-after", "")
    if text.isdecimal():
        return float(text)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds(), 0)
    return None
