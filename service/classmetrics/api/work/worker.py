"""A worker process, from both ends: the server's handle on it, and its own loop.

A message is two sizes, a pickled head, and raw bytes. Only the server and its own child ever share the socket.
"""

import asyncio
import gc
import pickle
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil

from classmetrics.api.observe.logs import Failure
from classmetrics.api.work.jobs import Job, run, warm_up
from classmetrics.errors import ClassmetricsError
from classmetrics.schemas.limits import Limits

_SIZES = struct.Struct("!QQ")
_SOCKET_BUFFER = 1 << 20


def _framed(head: object, content_size: int) -> bytes:
    pickled = pickle.dumps(head)
    return _SIZES.pack(len(pickled), content_size) + pickled


class Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            # -P keeps the working directory off the import path.
            command = [sys.executable, "-P", "-m", "classmetrics.api.work.worker", str(theirs.fileno())]
            self._process = psutil.Popen(
                command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, start_new_session=True
            )
            self._socket = socket.socket(fileno=ours.detach())
        self._socket.setblocking(False)
        self._has_started = False
        self._cpu_to_start = self._cpu_before_job = 0.0
        self.stopped_for: ClassmetricsError | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def has_crashed(self) -> bool:
        """Whether it brought about its own end, unlike one that was killed."""
        return self._process.poll() in (-signal.SIGABRT, -signal.SIGSEGV)

    @property
    def memory(self) -> int:
        try:
            return int(self._process.memory_info().rss)
        except psutil.Error:
            return 0

    @property
    def job_outweighs_restart(self) -> bool:
        """Whether its job has cost more than its start did, in processor time, which load does not stretch."""
        return self._has_started and self._cpu_seconds() - self._cpu_before_job > self._cpu_to_start

    def _cpu_seconds(self) -> float:
        try:
            times = self._process.cpu_times()
        except psutil.Error:
            return 0
        return times.user + times.system

    async def started(self) -> None:
        if not self._has_started:
            await self.receive_head()
            self._has_started, self._cpu_to_start = True, self._cpu_seconds()

    async def send(self, head: object, content: bytearray) -> None:
        self._cpu_before_job = self._cpu_seconds()
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(self._socket, _framed(head, len(content)))
        await loop.sock_sendall(self._socket, content)

    async def receive_head(self) -> tuple[Any, int]:
        head_size, content_size = _SIZES.unpack(await self.receive(_SIZES.size))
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


def _answer(job: Job, limits: Limits, body: bytes) -> tuple[object, bytes | bytearray]:
    try:
        reply = run(job, body, limits)
    except ClassmetricsError as error:
        return error, b""
    except Exception as error:
        return Failure.of(error), b""
    return replace(reply, content=b""), reply.content


def main() -> None:
    # Supervisors signal every process at once. The server decides when its workers may go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warm_up()
    gc.disable()  # a report is many small objects and no garbage; collecting between jobs is enough
    with socket.socket(fileno=int(sys.argv[1])) as connection, connection.makefile("rb") as reader:
        connection.sendall(_framed(None, 0))
        while sizes := reader.read(_SIZES.size):
            head_size, body_size = _SIZES.unpack(sizes)
            job, limits = pickle.loads(reader.read(head_size))
            head, content = _answer(job, limits, reader.read(body_size))
            connection.sendall(_framed(head, len(content)))
            connection.sendall(content)
            del head, content
            gc.collect()


if __name__ == "__main__":
    try:
        main()
    except ConnectionError:  # the server is gone
        sys.exit(1)
