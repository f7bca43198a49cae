"""Sends each job down the cheapest lane that can take it, so that large requests never hold up small ones.

Every lane runs the same code. A small body can still be a large job (gzip, a dense matrix), so the first two
lanes have tight limits of their own, and a job that meets one moves on to the next lane.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from starlette.requests import Request

from classmetrics.api.http.admission import MID_SIZED, SMALL, Ticket
from classmetrics.api.work import jobs
from classmetrics.api.work.jobs import Job, Reply
from classmetrics.api.work.pool import Order, Pool
from classmetrics.api.work.warming import warm_up
from classmetrics.errors import ClassmetricsError
from classmetrics.schemas.formats import FORMATS
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.settings import Settings

_SMALL = Limits(
    max_body_bytes=SMALL,
    max_values=SMALL,
    max_rich_values=SMALL,
    max_classes=100,
    max_groups=30,
    max_models=4,
    max_report_memory_bytes=MIB,
    max_matrix_classes=100,
    max_pattern_length=1,  # a large pattern takes long even on a short text
)
_MID_SIZED = {  # with all of its memory
    "max_body_bytes": 2 * MID_SIZED,
    "max_values": 2_000_000,
    "max_rich_values": 500_000,
    "max_cells": 200_000,
    "max_classes": 5_000,
    "max_groups": 500,
    "max_report_memory_bytes": 48 * MIB,
    "max_matrix_classes": 300,
}


class Lanes:
    def __init__(self, settings: Settings) -> None:
        self._small_limits = _within(_SMALL, settings)
        mid_sized = Limits(**{name: max(settings.shrunk(limit), 1) for name, limit in _MID_SIZED.items()})
        self._mid_sized_limits = _within(mid_sized, settings)
        self._limits = _within(settings, settings)  # the limits alone, so that no key is sent to a worker
        self._mid_sized = Pool(1, settings.mid_sized_memory_bytes, settings)
        self._large = Pool(settings.workers, settings.work_memory_bytes, settings)
        self.pools = {"mid_sized": self._mid_sized, "large": self._large}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            warm_up(FORMATS)
            yield
        finally:
            for pool in self.pools.values():
                pool.close()

    async def run(self, job: Job, body: bytearray, ticket: Ticket, request: Request) -> Reply:
        # Binary formats are parsed by code that trusts the file's own sizes, so they never run in the server.
        if len(body) + len(request.scope["query_string"]) <= SMALL and not job.may_be_binary:
            with _unless_too_large():
                reply = jobs.run(job, bytes(body), self._small_limits)
                ticket.hold(len(reply.content))
                return reply
        departure = asyncio.ensure_future(request.receive())  # after the body, the only message is a disconnect
        order = Order(job, body, ticket, is_abandoned=departure.done)
        try:
            if len(body) <= MID_SIZED and (self._large.is_busy or not self._mid_sized.is_busy):
                with _unless_too_large():
                    return await self._mid_sized.run(order, self._mid_sized_limits)
            return await self._large.run(order, self._limits)
        finally:
            departure.cancel()
            # A lane's refusal and its traceback would keep the body, uncounted, until the next garbage collection.
            order.drop_body()


@contextmanager
def _unless_too_large() -> Iterator[None]:
    """Lets a job go on to the next lane, if that has more of what it lacked."""
    try:
        yield
    except ClassmetricsError as error:
        if error.code != "limit_exceeded" or error.setting not in (*Limits.model_fields, "work_memory_bytes"):
            raise


def _within(lane: Limits, settings: Settings) -> Limits:
    return Limits(**{name: min(getattr(lane, name), getattr(settings, name)) for name in Limits.model_fields})
