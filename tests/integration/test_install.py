"""The package works where there is no checkout: installed from a wheel, and from a git URL."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from classmetrics import evaluate_files
from classmetrics.api.app import create_app
from classmetrics.api.http.admission import MID_SIZED
from classmetrics.settings import Settings
from tests.receiver import receiving
from tests.serving import EXAMPLES, ROOT, free_port, listening

UV = Path(sys.executable).with_name("uv")
SAMPLE = EXAMPLES / "digits.csv"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_", "VIRTUAL_"))}


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def home(request, tmp_path_factory):
    """A folder whose venv holds the package and its declared dependencies, and nothing else."""
    source, home = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp(request.param)
    clutter = shutil.ignore_patterns(".git", ".venv", ".*_cache", "node_modules", "dist")
    shutil.copytree(ROOT, source, ignore=clutter, dirs_exist_ok=True)
    if request.param == "wheel":
        run(source, UV, "build", "--python", sys.executable, "--out-dir", home)
        (package,) = home.glob("*.whl")
    else:
        run(source, "git", "init")
        run(source, "git", "add", ".")
        run(source, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Snapshot")
        package = f"git+{source.as_uri()}"
    run(home, UV, "venv", "--python", sys.executable, "venv")
    run(home, UV, "pip", "install", "--python", "venv", "--constraint", ROOT / "requirements/runtime.txt", package)
    shutil.rmtree(source)
    return home


@pytest.fixture(scope="module")
def installed(home):
    port = free_port()
    command = [home / "venv/bin/classmetrics", "serve", "--port", str(port)]
    with (
        listening(command, port, cwd=home, env=ENVIRONMENT) as service,
        httpx.Client(base_url=service.url, timeout=120) as client,
    ):
        yield client


def test_it_stands_alone_and_is_typed(home):
    package = Path(run(home, "venv/bin/python", "-c", "import classmetrics; print(*classmetrics.__path__)").strip())
    assert package.is_relative_to(home)
    assert (package / "py.typed").exists()


def test_it_scores_a_file(home):
    report = json.loads(run(home, "venv/bin/classmetrics", "evaluate", SAMPLE, "--format", "json"))
    assert report == evaluate_files(SAMPLE).to_dict()


def test_a_push_over_otlp_asks_for_its_extra(home):
    command = [home / "venv/bin/classmetrics", "evaluate", SAMPLE, "--push-otlp", "--job=digits"]
    with receiving() as receiver:
        environment = ENVIRONMENT | {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": receiver.url}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, receiver.requests) == (2, [])
    assert 'pip install ".[otlp]"' in done.stderr


def test_a_plot_asks_for_its_extra(home):
    command = [home / "venv/bin/python", "-c", "import classmetrics; classmetrics.evaluate([0], [0]).plot()"]
    done = subprocess.run(command, cwd=home, env=ENVIRONMENT, capture_output=True, text=True)
    assert 'pip install ".[plot]"' in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("format", ["json", "text", "html", "prometheus"])
def test_it_serves_what_the_checkout_serves(installed, http, format):
    request = {"content": SAMPLE.read_bytes(), "headers": {"content-type": "text/csv"}, "params": {"format": format}}
    reply = installed.post("/v1/evaluate", **request)
    assert reply.status_code == 200
    assert reply.text == http.post("/v1/evaluate", **request).text


def test_its_workers_start(installed):
    body = b"y_true,y_pred\n" + b"a,a\na,b\n" * MID_SIZED
    report = installed.post("/v1/evaluate", content=body, headers={"content-type": "text/csv"}).json()
    assert (report["rows"], report["overall"]["accuracy"]) == (2 * MID_SIZED, 0.5)


@pytest.mark.parametrize("path", sorted({"/", "/docs"} & {route.path for route in create_app(Settings()).routes}))
def test_its_pages_have_their_assets(installed, path):
    page = installed.get(path).raise_for_status()
    assets = re.findall(r'(?:src|href)="(assets/[^"]+)"', page.text)
    assert assets
    for asset in (*assets, "openapi.json"):
        assert installed.get(asset).raise_for_status().content
