"""Worker processes, and the queue for them.

Processes, because decoders hold the GIL, and because only a process can be stopped at a memory limit.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from classmetrics.api.http.admission import MID_SIZED, Ticket, overloaded
from classmetrics.api.observe.logs import log
from classmetrics.api.work.jobs import Job, Reply
from classmetrics.api.work.worker import Worker
from classmetrics.errors import ClassmetricsError, unreadable
from classmetrics.formats.kinds import TOO_LARGE
from classmetrics.schemas.limits import Limits, exceeded
from classmetrics.settings import Settings

_WATCH_SECONDS = 0.01


@dataclass(frozen=True)
class Order:
    """A job on its way to a worker."""

    job: Job
    body: bytearray
    ticket: Ticket
    is_abandoned: Callable[[], bool]


class Pool:
    """The workers share one budget of memory, so that a rare very large job can have most of it."""

    def __init__(self, size: int, memory_bytes: int, settings: Settings) -> None:
        self.size, self._memory_bytes, self._settings = size, memory_bytes, settings
        # What an allocator keeps after a job counts against the next ones, so past this a worker is replaced.
        self._memory_to_keep = memory_bytes * 3 // 4 if size == 1 else memory_bytes // (2 * size)
        self._workers: list[Worker] = []
        self._busy: list[Worker] = []
        self._idle: asyncio.Queue[Worker] = asyncio.Queue()
        self.requests = 0  # running and waiting
        self.restarts = 0

    @property
    def waiting(self) -> int:
        return max(self.requests - self.size, 0)

    @property
    def is_busy(self) -> bool:
        return self.requests >= self.size

    async def start(self) -> None:
        self._workers = [Worker() for _ in range(self.size)]
        for worker in self._workers:
            await worker.started()
            self._idle.put_nowait(worker)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    async def run(self, order: Order, limits: Limits) -> Reply:
        if self.requests >= self.size + self._settings.max_queue:
            raise overloaded("Every worker is busy and the queue is full.", "max_queue")
        self.requests += 1
        try:
            worker = await self._next_idle()
            is_reusable = False
            try:
                if order.is_abandoned():
                    is_reusable = True
                    raise unreadable("The caller left before its turn came.")
                head, content = await self._exchange(worker, order, limits)
                # One that was stopped just as it answered may still look alive to the next request.
                is_reusable = not worker.stopped_for and worker.memory < self._memory_to_keep
            finally:
                self._idle.put_nowait(worker if is_reusable else self._replace(worker))
        finally:
            self.requests -= 1
        if isinstance(head, Exception):
            raise head
        assert isinstance(head, Reply)
        return replace(head, content=content)

    async def _next_idle(self) -> Worker:
        try:
            async with asyncio.timeout(self._settings.queue_timeout_seconds):
                worker = await self._idle.get()
        except TimeoutError:
            raise overloaded("No worker came free in time.", "queue_timeout_seconds") from None
        if not worker.is_alive and not (worker := self._replace(worker)).is_alive:
            self._idle.put_nowait(worker)  # the next request tries again
            raise ClassmetricsError("overloaded", "A worker process could not be started. Try again shortly.")
        return worker

    async def _exchange(self, worker: Worker, order: Order, limits: Limits) -> tuple[Any, bytearray]:
        self._busy.append(worker)
        watch = asyncio.create_task(self._watch(worker, order))
        try:
            await worker.started()
            await worker.send((order.job, limits), order.body)
            answer, size = await worker.receive_head()
            if isinstance(answer, Reply):
                if len(order.body) > MID_SIZED:  # a smaller one may yet be needed for the next lane
                    order.body.clear()
                order.ticket.hold(size)
            return answer, await worker.receive(size)
        except OSError:
            raise worker.stopped_for or _death(worker, order.job) from None
        finally:
            watch.cancel()
            self._busy.remove(worker)

    async def _watch(self, worker: Worker, order: Order) -> None:
        """Stops a job that nobody waits for, or that the limits on input have not kept within memory and time."""
        clock, seconds = asyncio.get_running_loop().time, self._settings.work_timeout_seconds
        deadline = clock() + seconds
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            # A cheap job is left to finish, so that callers who leave cannot keep the workers restarting.
            if order.is_abandoned() and worker.job_outweighs_restart:
                return worker.kill(unreadable("The caller left before its report was ready."))
            # The job that started last gives way, and may fit once the others are done.
            if worker is self._busy[-1] and sum(other.memory for other in self._workers) > self._memory_bytes:
                if len(self._busy) > 1:
                    return worker.kill(overloaded("Other requests are using the workers' memory.", "work_memory_bytes"))
                return worker.kill(exceeded("work_memory_bytes", self._memory_bytes, "bytes to hold", TOO_LARGE))
            if clock() > deadline:
                return worker.kill(exceeded("work_timeout_seconds", seconds, "seconds of work to do", TOO_LARGE))

    def _replace(self, worker: Worker) -> Worker:
        """A fresh worker in its place; or the old one, closed, if none can be had."""
        worker.close()
        if worker not in self._workers:  # the pool has closed
            return worker
        try:
            fresh = Worker()
        except OSError:
            log.exception("A worker could not be started")
            return worker
        self._workers[self._workers.index(worker)] = fresh
        self.restarts += 1
        return fresh


def _death(worker: Worker, job: Job) -> ClassmetricsError:
    worker.close()
    if job.may_be_binary and worker.has_crashed:  # a retry would only crash another
        return unreadable("This file is so damaged that it crashed the reader. Write it again.")
    log.error("A worker died")
    return ClassmetricsError("overloaded", "The worker process died while it had this request. Try again.")
