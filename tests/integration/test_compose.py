"""Validates the compose file, which needs no engine. Nothing here starts it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.serving import ROOT

MONITORING = ROOT / "deploy/monitoring"


@pytest.fixture(scope="module")
def services():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    command = [*compose, "--file", ROOT / "deploy/compose/compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command))["services"]
    assert set(services) == {"classmetrics", "pushgateway", "prometheus", "grafana"}
    return services


def outside(service, inside):
    """The file in this repository that a container sees at that path."""
    [mount] = [mount for mount in service["volumes"] if Path(inside).is_relative_to(mount["target"])]
    return Path(mount["source"], Path(inside).relative_to(mount["target"]))


def test_every_container_is_local_and_hardened(services):
    for name, service in services.items():
        assert [port["host_ip"] for port in service["ports"]] == ["127.0.0.1"], name
        assert service["read_only"], name
        assert service["cap_drop"] == ["ALL"], name
        assert service["security_opt"] == ["no-new-privileges:true"], name
        assert int(service["user"].split(":")[0]) > 0, name
        assert all(mount["read_only"] for mount in service.get("volumes", []) if mount["type"] == "bind"), name


def test_the_service_is_built_from_this_repository(services):
    assert Path(services["classmetrics"]["build"]["context"]).samefile(ROOT)


def test_the_service_has_the_size_that_is_tested(services):
    assert int(services["classmetrics"]["mem_limit"]) == 512 * 2**20


def test_prometheus_finds_its_rules_and_targets(services):
    config = yaml.safe_load(outside(services["prometheus"], "/etc/prometheus/prometheus.yml").read_text())
    [rules] = config["rule_files"]
    assert outside(services["prometheus"], f"/etc/prometheus/{rules}").samefile(MONITORING / "alerts.yml")
    targets = [job["static_configs"][0]["targets"][0] for job in config["scrape_configs"]]
    assert targets == [f"{name}:{services[name]['ports'][0]['target']}" for name in ("classmetrics", "pushgateway")]


def test_grafana_finds_prometheus_and_the_dashboard(services):
    grafana = services["grafana"]
    provisioning = outside(grafana, "/etc/grafana/provisioning")
    [source] = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    [provider] = yaml.safe_load((provisioning / "dashboards/classmetrics.yml").read_text())["providers"]
    [dashboard] = outside(grafana, provider["options"]["path"]).iterdir()
    assert outside(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]) == dashboard
