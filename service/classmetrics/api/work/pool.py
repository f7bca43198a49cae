"""Worker processes, and the queue for them.

Processes, because decoders hold the GIL, and because only a process can be stopped at a memory limit.
Each is started when a job needs it, and stopped once it has been idle for a while, so a quiet service is one process.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from classmetrics.api.http.admission import MID_SIZED, Ticket, overloaded, past_memory
from classmetrics.api.observe.logs import Failure, log
from classmetrics.api.work.jobs import Job, Reply
from classmetrics.api.work.memory import release_freed_blocks
from classmetrics.api.work.worker import Worker
from classmetrics.errors import ClassmetricsError, unreadable
from classmetrics.formats.kinds import TOO_LARGE
from classmetrics.schemas.limits import Limits, exceeded
from classmetrics.settings import Settings

_WATCH_SECONDS = 0.01
_NEED_LESS = (
    "If it has many rows, send a tally instead (y_true, y_pred and count). If its report is large, ask for fewer "
    "classes or groups, or no intervals. The command line has no such limit."
)


@dataclass(frozen=True)
class Order:
    """A job on its way to a worker."""

    job: Job
    body: bytearray
    ticket: Ticket
    is_abandoned: Callable[[], bool]

    def drop_body(self) -> None:
        with suppress(BufferError):  # a send that was cut short may still have it
            self.body.clear()


class Pool:
    """The workers share one budget of memory, so that a rare very large job can have most of it."""

    def __init__(self, size: int, memory_bytes: int, settings: Settings) -> None:
        self.size, self._memory_bytes, self._settings = size, memory_bytes, settings
        # What an allocator keeps after a job counts against the next ones, so past this a worker is replaced.
        self._memory_to_keep = memory_bytes * 3 // 4 if size == 1 else memory_bytes // (2 * size)
        self._turns = asyncio.Semaphore(size)
        self._busy: list[Worker] = []
        self._idle: dict[Worker, asyncio.TimerHandle] = {}  # each with the timer that will stop it
        self.requests = 0  # running and waiting
        self.restarts = 0

    @property
    def waiting(self) -> int:
        return max(self.requests - self.size, 0)

    @property
    def is_busy(self) -> bool:
        return self.requests >= self.size

    def close(self) -> None:
        for worker in (*self._busy, *self._idle):
            worker.close()

    async def run(self, order: Order, limits: Limits) -> Reply:
        async with self._turn():
            if order.is_abandoned():
                raise unreadable("The caller left before its turn came.")
            head, content = await self._outcome(order, limits)
        if isinstance(head, Exception):
            raise head
        assert isinstance(head, Reply)
        return replace(head, content=content)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        if self.requests >= self.size + self._settings.max_queue:
            raise overloaded("Every worker is busy and the queue is full.", "max_queue")
        self.requests += 1
        try:
            try:
                async with asyncio.timeout(self._settings.queue_timeout_seconds):
                    await self._turns.acquire()
            except TimeoutError:
                raise overloaded("No worker came free in time.", "queue_timeout_seconds") from None
            try:
                yield
            finally:
                self._turns.release()
        finally:
            self.requests -= 1

    async def _outcome(self, order: Order, limits: Limits) -> tuple[Any, bytearray]:
        while True:
            worker, is_reusable = self._take(), False
            is_fresh = not worker.has_started
            try:
                outcome = await self._exchange(worker, order, limits)
                # One that was stopped just as it answered may still look alive to the next request.
                is_reusable = not worker.stopped_for and worker.memory < self._memory_to_keep
                return outcome
            except ClassmetricsError as error:
                # What earlier jobs left behind may have been in the way, and a 413 says that a retry is no use.
                is_too_large = (error.code, error.setting) == ("limit_exceeded", "work_memory_bytes")
                if is_fresh or not is_too_large or not order.body:
                    raise
            finally:
                if is_reusable:
                    self._rest(worker)
                else:
                    self._discard(worker)

    def _take(self) -> Worker:
        """The worker that was used last, so that one that is not needed stays idle and is stopped."""
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
            self._discard(worker)
        try:
            return Worker(self._memory_bytes)
        except OSError:
            log.exception("A worker could not be started")
            raise ClassmetricsError("overloaded", "A worker process could not be started. Try again shortly.") from None

    def _rest(self, worker: Worker) -> None:
        seconds = self._settings.worker_idle_seconds
        self._idle[worker] = asyncio.get_running_loop().call_later(seconds, self._retire, worker)

    def _retire(self, worker: Worker) -> None:
        del self._idle[worker]
        worker.close()
        release_freed_blocks()  # what the server has kept of the bodies and replies

    def _discard(self, worker: Worker) -> None:
        worker.close()
        self.restarts += 1
        release_freed_blocks()

    async def _exchange(self, worker: Worker, order: Order, limits: Limits) -> tuple[Any, bytearray]:
        self._busy.append(worker)
        watch = asyncio.create_task(self._watch(worker, order))
        try:
            await worker.started()
            await worker.send((order.job, limits), order.body)
            answer, size = await worker.receive_head()
            if isinstance(answer, Failure) and worker.was_near_cap:
                log.warning("A job failed with its memory nearly used up", exc_info=answer)
                raise self._too_large()
            if isinstance(answer, Reply):
                if len(order.body) > MID_SIZED:  # a smaller one may yet be needed for the next lane
                    order.drop_body()
                order.ticket.hold(size)
            return answer, await worker.receive(size)
        except OSError:
            raise worker.stopped_for or self._death(worker, order.job) from None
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
            worker.note_room()
            # The job that started last gives way, and may fit once the others are done.
            held = sum(other.memory for other in (*self._busy, *self._idle))
            if worker is self._busy[-1] and held > self._memory_bytes:
                if len(self._busy) > 1:
                    cause = "Other requests are using the workers' memory. Try again shortly."
                    return worker.kill(past_memory("overloaded", cause, "work_memory_bytes"))
                return worker.kill(self._too_large())
            if clock() > deadline:
                return worker.kill(exceeded("work_timeout_seconds", seconds, "seconds of work to do", TOO_LARGE))

    def _too_large(self) -> ClassmetricsError:
        cause = f"The request needs over {self._memory_bytes:,} bytes of memory. {_NEED_LESS}"
        return past_memory("limit_exceeded", cause, "work_memory_bytes")

    def _death(self, worker: Worker, job: Job) -> ClassmetricsError:
        worker.close()
        if worker.ran_out_of_memory or (worker.has_crashed and worker.was_near_cap):
            return self._too_large()
        if job.may_be_binary and worker.has_crashed:  # a retry would only crash another
            return unreadable("This file is so damaged that it crashed the reader. Write it again.")
        log.error("A worker died")
        return ClassmetricsError("overloaded", "The worker process died while it had this request. Try again.")
