"""Moves a body in and a reply out, within limits of size and time."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from classmetrics.api.http.admission import SMALL, Ticket
from classmetrics.api.web.pages import REPORT_POLICY
from classmetrics.api.work.jobs import Reply
from classmetrics.errors import ClassmetricsError, past_setting, unreadable
from classmetrics.formats.kinds import TOO_LARGE
from classmetrics.schemas.formats import FORMATS
from classmetrics.settings import Settings

HAS_ARRIVED = "has_arrived"  # in the scope, once the server holds the rest of the body
_CHUNK = 256 * 1024
_HEADERS = {
    name: [(b"vary", b"Accept, Accept-Encoding"), (b"content-type", format.content_type.encode())]
    for name, format in FORMATS.items()
}
_HEADERS["html"].append((b"content-security-policy", REPORT_POLICY.encode()))


def too_slow(cause: str, setting: str) -> ClassmetricsError:
    return past_setting("request_timeout", cause, setting)


async def read_body(request: Request, announced: int, ticket: Ticket, settings: Settings) -> bytearray:
    settings.check("max_body_bytes", announced, "bytes", TOO_LARGE)
    ticket.check(announced)
    body = bytearray()

    async def read_more() -> bool:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise unreadable("The connection closed before the body was whole.")
        size = len(body) + len(message["body"])
        settings.check("max_body_bytes", size, "bytes", TOO_LARGE)
        ticket.hold(size)
        body.extend(message["body"])
        return bool(message.get("more_body"))

    try:
        if HAS_ARRIVED in request.scope and not await read_more():  # a small body, as a rule, which needs no timer
            return body
        clock = asyncio.get_running_loop().time
        deadline = clock() + settings.transfer_timeout_seconds
        async with asyncio.timeout(None) as timeout:
            while True:
                timeout.reschedule(min(deadline, clock() + settings.stall_timeout_seconds))
                if not await read_more():
                    return body
    except TimeoutError:
        setting = "transfer_timeout_seconds" if (timeout.when() or 0) >= deadline else "stall_timeout_seconds"
        raise too_slow(f"The body stopped, or came too slowly, after {len(body):,} bytes.", setting) from None
    except ClassmetricsError:
        body.clear()  # the traceback would keep it past its ticket
        raise


class ReportResponse(Response):
    """Keeps the ticket until the reply has left, so that a slow reader's bytes stay counted."""

    def __init__(self, reply: Reply, packed: bytearray | None, ticket: Ticket, settings: Settings) -> None:
        self.status_code, self.background, self.body = 200, None, packed or reply.content  # type: ignore[assignment]
        self.raw_headers = [*_HEADERS[reply.format], (b"content-length", b"%d" % len(self.body))]
        if packed:
            self.raw_headers.append((b"content-encoding", b"gzip"))
        self._ticket, self._timeout = ticket, settings.transfer_timeout_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            head = {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
            if len(self.body) <= SMALL:  # the connection's own timer is enough for so few bytes
                await send(head)
                return await send({"type": "http.response.body", "body": bytes(self.body)})
            async with asyncio.timeout(self._timeout) as timeout:

                def cut_off() -> None:
                    if not timeout.expired():
                        timeout.reschedule(0)

                await send(head)
                for start in range(0, len(self.body), _CHUNK):
                    chunk, more = bytes(memoryview(self.body)[start : start + _CHUNK]), start + _CHUNK < len(self.body)
                    self._ticket.await_reader(cut_off)
                    await send({"type": "http.response.body", "body": chunk, "more_body": more})
        except TimeoutError:
            pass  # the server closes a connection whose reply is left unfinished
        finally:
            self._ticket.close()
