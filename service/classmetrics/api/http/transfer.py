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

_CHUNK = 256 * 1024


def too_slow(cause: str, setting: str) -> ClassmetricsError:
    return past_setting("request_timeout", cause, setting)


async def read_body(request: Request, ticket: Ticket, settings: Settings) -> bytearray:
    announced = int(request.headers.get("content-length", 0))
    settings.check("max_body_bytes", announced, "bytes", TOO_LARGE)
    ticket.check(announced)
    body = bytearray()
    clock = asyncio.get_running_loop().time
    deadline = clock() + settings.transfer_timeout_seconds
    try:
        async with asyncio.timeout(None) as timeout:
            while True:
                timeout.reschedule(min(deadline, clock() + settings.stall_timeout_seconds))
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise unreadable("The connection closed before the body was whole.")
                size = len(body) + len(message["body"])
                settings.check("max_body_bytes", size, "bytes", TOO_LARGE)
                ticket.hold(size)
                body += message["body"]
                if not message.get("more_body"):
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
        headers = {"vary": "Accept, Accept-Encoding"}
        if packed:
            headers["content-encoding"] = "gzip"
        if reply.format == "html":
            headers["content-security-policy"] = REPORT_POLICY
        content = memoryview(packed or reply.content)
        super().__init__(content, headers=headers, media_type=FORMATS[reply.format].content_type)
        self._ticket, self._timeout = ticket, settings.transfer_timeout_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if len(self.body) <= SMALL:  # the connection's own timer is enough for so few bytes
                return await super().__call__(scope, receive, send)
            async with asyncio.timeout(self._timeout) as timeout:

                def cut_off() -> None:
                    if not timeout.expired():
                        timeout.reschedule(0)

                await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                for start in range(0, len(self.body), _CHUNK):
                    chunk, more = bytes(self.body[start : start + _CHUNK]), start + _CHUNK < len(self.body)
                    self._ticket.await_reader(cut_off)
                    await send({"type": "http.response.body", "body": chunk, "more_body": more})
        except TimeoutError:
            pass  # the server closes a connection whose reply is left unfinished
        finally:
            self._ticket.close()
