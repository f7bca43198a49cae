"""A worker process: takes jobs from a socket, one at a time, until the server closes it.

A message is two sizes, a pickled head, and raw bytes. Only the server is ever at the other end.
"""

import gc
import pickle
import signal
import socket
import struct
import sys
from dataclasses import replace

from classmetrics.api.jobs import Job, run
from classmetrics.api.logs import Failure
from classmetrics.errors import ClassmetricsError
from classmetrics.inputs.source import CSV, Encoding
from classmetrics.schemas.limits import Limits
from classmetrics.schemas.options import Options

SIZES = struct.Struct("!QQ")


def framed(head: object, content_size: int) -> bytes:
    pickled = pickle.dumps(head)
    return SIZES.pack(len(pickled), content_size) + pickled


def _answer(job: Job, limits: Limits, body: bytes) -> tuple[object, bytes | bytearray]:
    try:
        reply = run(job, body, limits)
    except ClassmetricsError as error:
        return ClassmetricsError(error.code, error.detail, error.columns), b""
    except Exception as error:
        return Failure.of(error), b""
    return replace(reply, content=b""), reply.content


def warm_up() -> None:
    """The first job pays for lazy imports, so it should be no caller's."""
    run(Job(Encoding(CSV), Options(), False, "json"), b"y_true,y_pred\n" + b"0,1\n" * 2000, Limits())
    gc.freeze()  # what is loaded by now stays, and need not be scanned again


def main() -> None:
    # Supervisors signal every process at once. The server decides when its workers may go.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warm_up()
    gc.disable()  # a report is many small objects and no garbage; collecting between jobs is enough
    with socket.socket(fileno=int(sys.argv[1])) as connection, connection.makefile("rb") as reader:
        connection.sendall(framed(None, 0))
        while sizes := reader.read(SIZES.size):
            head_size, body_size = SIZES.unpack(sizes)
            job, limits = pickle.loads(reader.read(head_size))
            head, content = _answer(job, limits, reader.read(body_size))
            connection.sendall(framed(head, len(content)))
            connection.sendall(content)
            del content
            gc.collect()


if __name__ == "__main__":
    try:
        main()
    except ConnectionError:  # the server is gone
        sys.exit(1)
