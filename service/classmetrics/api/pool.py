"""Worker processes, and the queue for them.

Processes, because decoders hold the GIL, and because only a process can be stopped at a memory limit.
"""

import asyncio
import pickle
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil

from classmetrics.api.admission import Ticket, overloaded
from classmetrics.api.jobs import Job, Reply
from classmetrics.api.logs import log
from classmetrics.api.worker import SIZES, framed
from classmetrics.errors import ClassmetricsError
from classmetrics.schemas.limits import Limits, exceeded
from classmetrics.settings import Settings

_WATCH_SECONDS = 0.01
_SOCKET_BUFFER = 1 << 20


class Worker:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            for end in (self._socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            # -P keeps the working directory off the import path.
            command = [sys.executable, "-P", "-m", "classmetrics.api.worker", str(theirs.fileno())]
            self._process = psutil.Popen(
                command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, start_new_session=True
            )
        self._socket.setblocking(False)
        self._has_started = False
        self.stopped_for: ClassmetricsError | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        try:
            return int(self._process.memory_info().rss)
        except psutil.Error:
            return 0

    async def started(self) -> None:
        if not self._has_started:
            await self.receive_head()
            self._has_started = True

    async def send(self, head: object, content: bytearray) -> None:
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(self._socket, framed(head, len(content)))
        await loop.sock_sendall(self._socket, content)

    async def receive_head(self) -> tuple[Any, int]:
        head_size, content_size = SIZES.unpack(await self.receive(SIZES.size))
        return pickle.loads(await self.receive(head_size)), content_size

    async def receive(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = await asyncio.get_running_loop().sock_recv_into(self._socket, rest)
            if not count:
                raise ConnectionResetError
            rest = rest[count:]
        return data

    def kill(self, reason: ClassmetricsError | None = None) -> None:
        self.stopped_for = reason
        with suppress(psutil.Error):
            self._process.kill()

    def close(self) -> None:
        self.kill()
        self._socket.close()
        self._process.wait()


class Pool:
    """The workers share one budget of memory, so that a rare very large job can have most of it."""

    def __init__(self, size: int, memory_bytes: int, settings: Settings) -> None:
        self.size, self._memory_bytes, self._settings = size, memory_bytes, settings
        self._workers: list[Worker] = []
        self._busy: list[Worker] = []
        self._idle: asyncio.Queue[Worker] = asyncio.Queue()
        self.requests = 0  # running and waiting
        self.restarts = 0

    @property
    def waiting(self) -> int:
        return max(self.requests - self.size, 0)

    async def start(self) -> None:
        self._workers = [Worker() for _ in range(self.size)]
        for worker in self._workers:
            await worker.started()
            self._idle.put_nowait(worker)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    async def run(self, job: Job, body: bytearray, limits: Limits, ticket: Ticket) -> Reply:
        if self.requests >= self.size + self._settings.max_queue:
            raise overloaded("Every worker is busy and the queue is full.", "max_queue")
        self.requests += 1
        try:
            worker = await self._next_idle()
            is_reusable = False
            try:
                head, content = await self._exchange(worker, (job, limits), body, ticket)
                # Memory that the allocator keeps would count against the next request.
                is_reusable = worker.memory < self._memory_bytes * (0.75 if self.size == 1 else 0.5 / self.size)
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
        return worker if worker.is_alive else self._replace(worker)

    async def _exchange(self, worker: Worker, head: object, body: bytearray, ticket: Ticket) -> tuple[Any, bytearray]:
        self._busy.append(worker)
        watch = asyncio.create_task(self._watch(worker))
        try:
            await worker.started()
            await worker.send(head, body)
            answer, size = await worker.receive_head()
            if isinstance(answer, Reply):
                body.clear()
                ticket.hold(size)
            return answer, await worker.receive(size)
        except OSError:
            if worker.stopped_for:
                raise worker.stopped_for from None
            log.error("A worker died")
            detail = "The worker process died while it had this request, and has been replaced. Try again."
            raise ClassmetricsError("overloaded", detail) from None
        finally:
            watch.cancel()
            self._busy.remove(worker)

    async def _watch(self, worker: Worker) -> None:
        """The limits on input should keep every job inside these two. This is what makes sure of it."""
        clock, seconds = asyncio.get_running_loop().time, self._settings.work_timeout_seconds
        deadline = clock() + seconds
        way_out = "Send a tally, or score the file with the command line."
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            # The job that started last gives way, and may fit once the others are done.
            if worker is self._busy[-1] and sum(other.memory for other in self._workers) > self._memory_bytes:
                if len(self._busy) > 1:
                    return worker.kill(overloaded("Other requests are using the workers' memory.", "work_memory_bytes"))
                return worker.kill(exceeded("work_memory_bytes", self._memory_bytes, "bytes of work to hold", way_out))
            if clock() > deadline:
                return worker.kill(exceeded("work_timeout_seconds", seconds, "seconds of work to do", way_out))

    def _replace(self, worker: Worker) -> Worker:
        worker.close()
        if worker not in self._workers:  # the pool has closed
            return worker
        self.restarts += 1
        self._workers[self._workers.index(worker)] = fresh = Worker()
        return fresh
