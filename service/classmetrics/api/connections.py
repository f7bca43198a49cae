"""Limits on a connection before the app sees a request, which uvicorn leaves open."""

import asyncio
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from classmetrics.api.problems import problem_response
from classmetrics.errors import ClassmetricsError, unreadable
from classmetrics.settings import Settings

_MOST_HEAD_BYTES = 64 * 1024
_MOST_HEADERS = 200
_MOST_PIPELINED = 16


class GuardedConnection(HttpToolsProtocol):
    def __init__(self, settings: Settings, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._settings = settings
        self._read_timer: asyncio.TimerHandle | None = None
        self._write_timer: asyncio.TimerHandle | None = None
        self._head_bytes = 0  # since the last sign of a request's progress
        self._is_in_head = False
        self._fault: ClassmetricsError | None = None
        self.last_active = self.loop.time()

    @property
    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_progress()
        if len(self.connections) > self._settings.max_connections:
            # Room is made rather than refused, so that idle connections cannot lock the probes out.
            idle = (other for other in self.connections if isinstance(other, GuardedConnection) and other.is_idle)
            oldest = min(idle, key=lambda other: other.last_active)
            self.connections.discard(oldest)
            oldest.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in (self._read_timer, self._write_timer):
            if timer:
                timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self._refuse(_HEAD_TOO_LARGE)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_in_head = True
        self._expect_progress()

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= _MOST_HEADERS:
            self._stop_parsing(_HEAD_TOO_LARGE)
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(value) for _, value in self.headers) >= _MOST_HEAD_BYTES:
            self._stop_parsing(_HEAD_TOO_LARGE)
        if len(self.pipeline) >= _MOST_PIPELINED:
            self._stop_parsing(unreadable("Too many requests were sent ahead of their replies."))
        self._is_in_head, self._head_bytes = False, 0
        if self._read_timer:
            self._read_timer.cancel()  # the app times the body
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self.last_active = self.loop.time()
        if self.cycle.response_complete and self.cycle.more_body:  # refused early; the rest is read and dropped
            self._expect_progress()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._write_timer = self.loop.call_later(self._settings.stall_timeout_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._write_timer:
            self._write_timer.cancel()

    def send_400_response(self, msg: str) -> None:
        self._refuse(
            self._fault or unreadable("This is not valid HTTP. Percent-encode spaces and other text in the address.")
        )

    def _expect_progress(self) -> None:
        if self._read_timer:
            self._read_timer.cancel()
        self._read_timer = self.loop.call_later(self._settings.stall_timeout_seconds, self._on_stall)

    def _on_stall(self) -> None:
        if not self.is_idle:  # an earlier request on this connection is still being answered
            self._expect_progress()
        elif self._is_in_head:
            detail = "The request's head came too slowly. The setting is CLASSMETRICS_STALL_TIMEOUT_SECONDS."
            self._refuse(ClassmetricsError("request_timeout", detail))
        else:
            self.transport.close()

    def _stop_parsing(self, fault: ClassmetricsError) -> None:
        self._fault = fault
        raise ValueError  # the parser stops, and uvicorn calls send_400_response

    def _refuse(self, error: ClassmetricsError) -> None:
        response = problem_response(error)
        status = HTTPStatus(response.status_code)
        headers = dict(response.raw_headers) | {b"connection": b"close"}
        lines = [f"HTTP/1.1 {status.value} {status.phrase}".encode(), *(b"%b: %b" % pair for pair in headers.items())]
        if not self.transport.is_closing():
            self.transport.write(b"\r\n".join([*lines, b"", response.body]))
            self.transport.close()


_HEAD_TOO_LARGE = ClassmetricsError(
    "limit_exceeded",
    "The address and headers are over 64 KiB. Put long options, such as labels, in a JSON body. "
    "No setting raises this limit.",
)
