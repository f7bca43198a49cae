"""Sends each job down the cheapest lane that can take it, so that large requests never hold up small ones.

Every lane runs the same code. A small body can still be a large job (gzip, a dense matrix), so the first two
lanes have tight limits of their own, and a job that meets one moves on to the next lane.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from classmetrics.api import jobs
from classmetrics.api.admission import MID_SIZED, SMALL, Ticket
from classmetrics.api.jobs import Job, Reply
from classmetrics.api.pool import Pool
from classmetrics.api.worker import warm_up
from classmetrics.errors import ClassmetricsError
from classmetrics.inputs.source import PARQUET
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.settings import Settings

_SMALL = Limits(max_body_bytes=SMALL, max_classes=100, max_groups=30, max_report_rows=100, max_matrix_classes=100)
_MID_SIZED = Limits(
    max_body_bytes=2 * MID_SIZED,
    max_values=2_000_000,
    max_rich_values=500_000,
    max_cells=200_000,
    max_classes=5_000,
    max_groups=500,
    max_report_rows=5_000,
    max_matrix_classes=300,
)
_MID_SIZED_MEMORY = 256 * MIB


class Lanes:
    def __init__(self, settings: Settings) -> None:
        self._small, self._mid_sized, self._large = (_within(lane, settings) for lane in (_SMALL, _MID_SIZED, settings))
        self.pools = {
            "mid_sized": Pool(1, _MID_SIZED_MEMORY, settings),
            "large": Pool(settings.workers, settings.work_memory_bytes, settings),
        }

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            await asyncio.gather(*(pool.start() for pool in self.pools.values()))
            warm_up()
            yield
        finally:
            for pool in self.pools.values():
                pool.close()

    async def run(self, job: Job, body: bytearray, ticket: Ticket) -> Reply:
        # Parquet is parsed by native code that trusts the file's own sizes, so it never runs in the server.
        if len(body) <= SMALL and job.encoding.media_type != PARQUET:
            try:
                reply = jobs.run(job, bytes(body), self._small)
                ticket.hold(len(reply.content))
                return reply
            except ClassmetricsError as error:
                _unless_too_large(error)
        mid_sized, large = self.pools.values()
        if len(body) <= MID_SIZED and (not mid_sized.requests or large.requests >= large.size):
            try:
                return await mid_sized.run(job, body, self._mid_sized, ticket)
            except ClassmetricsError as error:
                _unless_too_large(error)
                if not body:  # it was the reply that was too large, and would be in any lane
                    raise
        return await large.run(job, body, self._large, ticket)


def _unless_too_large(error: ClassmetricsError) -> None:
    if error.code != "limit_exceeded":
        raise error


def _within(lane: Limits, settings: Settings) -> Limits:
    return Limits(**{name: min(getattr(lane, name), getattr(settings, name)) for name in Limits.model_fields})
