"""What a connection needs that uvicorn leaves open: limits before the app sees a request, and a gentle refusal."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from classmetrics.api.http.problems import problem_response
from classmetrics.api.http.transfer import HAS_ARRIVED, too_slow
from classmetrics.errors import ClassmetricsError, unreadable
from classmetrics.settings import Settings

_MOST_HEAD_BYTES = 64 * 1024
_MOST_HEADERS = 200
_MOST_PIPELINED = 16
_NOT_HTTP = "This is not valid HTTP. Percent-encode spaces and other text in the address."


class _Timer:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._handle: asyncio.TimerHandle | None = None

    def start(self, seconds: float, action: Callable[[], None]) -> None:
        self.stop()
        self._handle = self._loop.call_later(seconds, action)

    def stop(self) -> None:
        if self._handle:
            self._handle.cancel()
            self._handle = None


class GuardedConnection(HttpToolsProtocol):
    def __init__(self, settings: Settings, on_refusal: Callable[[ClassmetricsError], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings, self._on_refusal = settings, on_refusal
        self._reading, self._writing = _Timer(self.loop), _Timer(self.loop)
        self._head_bytes = 0  # since the last sign of a request's progress
        self._has_begun = self._is_in_head = self._has_body = self._keeps_alive = False
        self.last_active = self.loop.time()

    @property
    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_head()
        if len(self.connections) > self._settings.max_connections:
            # Room is made rather than refused, so that idle connections cannot lock the probes out.
            idle = (other for other in self.connections if isinstance(other, GuardedConnection) and other.is_idle)
            oldest = min(idle, key=lambda other: other.last_active)
            self.connections.discard(oldest)
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._reading.stop()
        self._writing.stop()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            fault = error.__context__  # what a callback below raised
            self._refuse(fault if isinstance(fault, ClassmetricsError) else unreadable(_NOT_HTTP))
        if self._head_bytes > _MOST_HEAD_BYTES:
            self._refuse(_head_too_large())
        if self._has_begun and self._is_in_head:  # most heads come whole, and need no timer
            self._expect_head()
        self._has_begun = False

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java and `curl --http2` offer HTTP/2 on each request, and the parser then skips the body.

        So the request is parsed again without the offer.
        """
        headers = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        if len(headers) == len(self.headers):  # CONNECT
            self._refuse(unreadable(_NOT_HTTP))
        else:
            request_line = b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)
            self.parser = httptools.HttpRequestParser(self)
            self.data_received(b"\r\n".join([request_line, *headers, b"", rest]))

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._has_begun, self._is_in_head, self._has_body = True, True, False

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= _MOST_HEADERS:
            raise _head_too_large()
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(name) + len(value) for name, value in self.headers) >= _MOST_HEAD_BYTES:
            raise _head_too_large()
        if len(self.pipeline) >= _MOST_PIPELINED:
            raise unreadable(f"Over {_MOST_PIPELINED} requests were sent ahead of their replies.")
        self._is_in_head, self._head_bytes = False, 0
        self._reading.stop()  # the app times the body
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            # Closing on a body that is still coming would reset the connection, and lose the refusal on its way.
            self._keeps_alive, self.cycle.keep_alive = self.cycle.keep_alive, True

    def on_body(self, body: bytes) -> None:
        self._head_bytes, self._has_body = 0, True
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self.cycle.keep_alive &= self._keeps_alive
        self.cycle.scope[HAS_ARRIVED] = True  # type: ignore[literal-required]
        if self.cycle.response_complete:  # a refused body has now been read and dropped
            self._reading.start(self.timeout_keep_alive * self.cycle.keep_alive, self.transport.close)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self.last_active = self.loop.time()
        if self.cycle.response_complete and self.cycle.more_body:  # refused early
            if self.expect_100_continue and not self._has_body:  # it may never come, and the next request pass for it
                self.transport.close()
            self._reading.start(self._settings.transfer_timeout_seconds, self.transport.abort)
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._writing.start(self._settings.transfer_timeout_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._writing.stop()

    def _expect_head(self) -> None:
        self._reading.start(self._settings.stall_timeout_seconds, self._on_stall)

    def _on_stall(self) -> None:
        if not self.is_idle:  # an earlier request on this connection is still being answered
            self._expect_head()
        elif self._is_in_head:
            self._refuse(head_too_slow())
        else:
            self.transport.close()

    def _refuse(self, error: ClassmetricsError) -> None:
        if self.transport.is_closing():
            return
        if self._is_in_head or self.is_idle:  # else the app has the request, and counts it
            self._on_refusal(error)
        if not self.pipeline:  # else it would pass for the answer to an earlier request
            response = problem_response(error)
            status = HTTPStatus(response.status_code)
            headers = dict(response.raw_headers) | {b"connection": b"close"}
            lines = [
                f"HTTP/1.1 {status.value} {status.phrase}".encode(),
                *(b"%b: %b" % pair for pair in headers.items()),
            ]
            self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.close()


def head_too_slow() -> ClassmetricsError:
    return too_slow("The request's head came too slowly.", "stall_timeout_seconds")


def _head_too_large() -> ClassmetricsError:
    return ClassmetricsError(
        "limit_exceeded",
        f"The address and headers are over 64 KiB, or there are over {_MOST_HEADERS} headers. "
        "Put long options, such as labels, in a JSON body. No setting raises this limit.",
    )
