"""A worker process, from both ends: the server's handle on it, and its own loop.

A message is two sizes, a pickled head, and raw bytes. Only the server and its own child ever share the socket.
"""

import asyncio
import gc
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import psutil

from classmetrics.api.observe.logs import Failure
from classmetrics.api.work.jobs import Job, run
from classmetrics.api.work.memory import cap_at, held_by, room_under_cap
from classmetrics.api.work.warming import start_threads, warm_up
from classmetrics.errors import ClassmetricsError
from classmetrics.schemas.limits import MIB, Limits
from classmetrics.settings import PREFIX

_SIZES = struct.Struct("!QQ")
_SOCKET_BUFFER = 1 << 20
_OUT_OF_MEMORY = 3  # an exit status
_BYTES_A_THREAD = 128 * MIB


def _framed(head: object, content_size: int) -> bytes:
    pickled = pickle.dumps(head)
    return _SIZES.pack(len(pickled), content_size) + pickled


class Worker:
    def __init__(self, memory_bytes: int) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            # -P keeps the working directory off the import path.
            command = [sys.executable, "-P", "-m", "classmetrics", "serve", "--worker"]
            # A worker parses what strangers send, so it gets none of the settings, which hold the keys.
            environment = {name: value for name, value in os.environ.items() if not name.upper().startswith(PREFIX)}
            self._process = psutil.Popen(
                [*command, str(theirs.fileno()), str(memory_bytes)],
                env=environment | {"MALLOC_ARENA_MAX": "1"},  # so what one thread frees, the others can use
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._socket = socket.socket(fileno=ours.detach())
        self._socket.setblocking(False)
        self._memory_bytes = memory_bytes
        self.has_started = False
        self._cpu_to_start = self._cpu_before_job = 0.0
        self.was_near_cap = False  # in its latest job
        self.stopped_for: ClassmetricsError | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def has_crashed(self) -> bool:
        """Whether it brought about its own end, unlike one that was killed."""
        return self._process.poll() in (-signal.SIGABRT, -signal.SIGSEGV)

    @property
    def ran_out_of_memory(self) -> bool:
        return bool(self._process.poll() == _OUT_OF_MEMORY)

    @property
    def memory(self) -> int:
        return held_by(self._process)

    @property
    def job_outweighs_restart(self) -> bool:
        """Whether its job has cost more than its start did, in processor time, which load does not stretch."""
        return self.has_started and self._cpu_seconds() - self._cpu_before_job > self._cpu_to_start

    def note_room(self) -> None:
        """Not every library says so when it is refused memory. Some crash, or raise another error."""
        self.was_near_cap |= room_under_cap(self._process) < self._memory_bytes // 4

    def _cpu_seconds(self) -> float:
        try:
            times = self._process.cpu_times()
        except psutil.Error:
            return 0
        return times.user + times.system

    async def started(self) -> None:
        if not self.has_started:
            await self.receive_head()
            self.has_started, self._cpu_to_start = True, self._cpu_seconds()

    async def send(self, head: object, content: bytearray) -> None:
        self._cpu_before_job, self.was_near_cap = self._cpu_seconds(), False
        self.note_room()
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


def _answer(job: Job, limits: Limits, read_body: Callable[[], bytes]) -> tuple[object, bytes | bytearray]:
    try:
        reply = run(job, read_body(), limits)
    except ClassmetricsError as error:
        return error, b""
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)  # even an answer may not fit
    except Exception as error:
        return Failure.of(error), b""
    return replace(reply, content=b""), reply.content


def work(descriptor: int, memory_bytes: int) -> None:
    """The worker's own loop, until the server is gone."""
    # Supervisors signal every process at once. The server decides when its workers may go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_threads(most=max(memory_bytes // _BYTES_A_THREAD, 2))
    warm_up(["json"])  # a caller is waiting, so the other formats load when they are asked for
    cap_at(memory_bytes)
    gc.disable()  # a report is many small objects and no garbage; collecting between jobs is enough
    with suppress(ConnectionError), socket.socket(fileno=descriptor) as connection, connection.makefile("rb") as reader:
        connection.sendall(_framed(None, 0))
        while sizes := reader.read(_SIZES.size):
            head_size, body_size = _SIZES.unpack(sizes)
            job, limits = pickle.loads(reader.read(head_size))
            head, content = _answer(job, limits, partial(reader.read, body_size))
            connection.sendall(_framed(head, len(content)))
            connection.sendall(content)
            del head, content
            gc.collect()
