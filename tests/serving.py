"""Starts the real service on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


@dataclass
class Service:
    url: str
    port: int
    process: subprocess.Popen
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, probe="/healthz", **popen):
    """Runs a server until the block ends. It has answered `probe` by the time the block starts."""
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "wb") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, **popen)
        service = Service(f"http://127.0.0.1:{port}", port, process, Path(log.name))
        try:
            wait_until(lambda: _answers(service, probe), seconds=120)
            yield service
        finally:
            process.terminate()
            try:
                process.wait(40)
            finally:
                process.kill()


def serving(**settings):
    """The service, with settings such as max_classes=5."""
    port = free_port()
    variables = {f"CLASSMETRICS_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "classmetrics", "serve", "--port", str(port)]
    return listening(command, port, env=os.environ | variables)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return result


def _answers(service, probe):
    assert service.process.poll() is None, service.log
    try:
        return httpx.get(service.url + probe).is_success
    except httpx.TransportError:
        return False
