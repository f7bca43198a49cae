"""Renders and validates the manifests, and runs what they would run. No cluster takes part."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest
import yaml

from classmetrics.settings import Settings
from tests.serving import ROOT, free_port, listening, serving


@pytest.fixture(scope="module")
def rendered():
    return subprocess.check_output(["kustomize", "build", ROOT / "deploy/kubernetes"], text=True)


@pytest.fixture(scope="module")
def specs(rendered):
    return {manifest["kind"]: manifest["spec"] for manifest in yaml.safe_load_all(rendered)}


@pytest.fixture(scope="module")
def pods(specs):
    return {"service": specs["Deployment"]["template"], "score": specs["CronJob"]["jobTemplate"]["spec"]["template"]}


@pytest.mark.parametrize("release", ["1.30", "1.36"])
def test_the_manifests_fit_the_schemas(rendered, release, tmp_path):
    (tmp_path / "all.yaml").write_text(rendered)
    validate = Path(sys.executable).with_name("kubernetes-validate")
    check = subprocess.run([validate, "--strict", "-k", release, tmp_path / "all.yaml"], capture_output=True, text=True)
    # An unknown kind is only a warning, so count the passes.
    assert (check.returncode, check.stdout.count(" passed ")) == (0, 5), check.stdout + check.stderr


@pytest.mark.parametrize("name", ["service", "score"])
def test_pods_are_restricted(pods, name):
    pod = pods[name]["spec"]
    [container] = pod["containers"]
    assert container["image"] == f"classmetrics:{version('classmetrics')}"
    assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def test_selectors_pick_the_service_and_not_the_job(specs, pods):
    selectors = [specs[kind]["selector"]["matchLabels"] for kind in ("Deployment", "PodDisruptionBudget")]
    for selector in (*selectors, specs["Service"]["selector"]):
        picked = [name for name, pod in pods.items() if selector.items() <= pod["metadata"]["labels"].items()]
        assert picked == ["service"]


def test_the_service_takes_its_settings_and_answers_its_probes(pods):
    pod = pods["service"]["spec"]
    [container] = pod["containers"]
    given = {item["name"].removeprefix("CLASSMETRICS_").lower(): item["value"] for item in container["env"]}
    settings = Settings(**given)
    assert pod["terminationGracePeriodSeconds"] > settings.shutdown_delay_seconds + settings.shutdown_timeout_seconds
    assert container["ports"] == [{"name": "http", "containerPort": settings.port}]
    with serving(**given) as service:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert httpx.get(service.url + container[probe]["httpGet"]["path"]).status_code == 200


@pytest.fixture
def gateway():
    port = free_port()
    command = ["prometheus-pushgateway", f"--web.listen-address=127.0.0.1:{port}", "--persistence.file="]
    with listening(command, port, "/-/ready") as running:
        yield running


@pytest.fixture
def run_job(pods, gateway, tmp_path):
    """Runs the CronJob's own command. Only the log's folder and the Pushgateway's address differ."""
    [container] = pods["score"]["spec"]["containers"]
    [mount] = container["volumeMounts"]

    def here(argument):
        if argument.startswith("--push-gateway="):
            return f"--push-gateway={gateway.url}"
        return argument.replace(mount["mountPath"], str(tmp_path))

    def run(right, wrong):
        recent, old = (datetime.now(UTC) - timedelta(hours=hours) for hours in (1, 25))
        rows = [f"{recent},eu,a,a"] * right + [f"{recent},eu,a,b"] * wrong
        rows += [f"{recent},eu,b,b"] * right + [f"{old},eu,a,b"] * 500
        (tmp_path / "log.csv").write_text("\n".join(["timestamp,region,y_true,y_pred", *rows]))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = [*container["command"], *map(here, container["args"])]
        return subprocess.run(command, env=os.environ | {"PATH": path}).returncode

    return run


@pytest.mark.parametrize(("verdict", "right", "wrong"), [("pass", 100, 0), ("inconclusive", 80, 20), ("fail", 50, 50)])
def test_the_job_pushes_the_last_day_and_succeeds_whatever_the_verdict(run_job, gateway, verdict, right, wrong):
    assert run_job(right, wrong) == 0
    pushed = httpx.get(f"{gateway.url}/metrics").text
    assert f'classmetrics_verdict{{instance="",job="my-model",scope="all",verdict="{verdict}"}} 1\n' in pushed
    assert f'classmetrics_rows{{instance="",job="my-model",scope="all"}} {2 * right + wrong}\n' in pushed


def test_the_job_fails_when_there_is_nothing_to_score(run_job):
    assert run_job(0, 0) == 2
