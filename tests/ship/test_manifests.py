"""What `kubectl apply -k` would send to a cluster."""

import subprocess
from typing import Any

import pytest
import yaml

from tests.cli.sample import REPOSITORY
from tests.guest import kubernetes

PACKAGING = REPOSITORY / "packaging"


@pytest.fixture
def objects(conda_forge: None) -> dict[str, Any]:
    """By their kinds."""
    built = subprocess.check_output([kubernetes.program("kubectl"), "kustomize", PACKAGING])
    return {item["kind"]: item for item in yaml.safe_load_all(built)}


def test_one_command_brings_the_rules_and_the_dashboard(objects: dict[str, Any]) -> None:
    rules = yaml.safe_load((PACKAGING / "prometheus/alerts.yml").read_text())
    assert objects["PrometheusRule"]["spec"] == rules
    dashboard = objects["ConfigMap"]
    assert dashboard["data"] == {"kmem.json": (PACKAGING / "grafana/kmem.json").read_text()}
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"
    for kind in ("PodMonitor", "PrometheusRule"):
        assert objects[kind]["metadata"]["labels"]["release"] == "kube-prometheus-stack"
    namespace = objects.pop("Namespace")["metadata"]["name"]
    assert {item["metadata"]["namespace"] for item in objects.values()} == {namespace}
    assert f"kubectl -n {namespace} port-forward" in str(rules)


def test_the_policy_and_the_monitor_select_the_pod_and_its_port(objects: dict[str, Any]) -> None:
    pod = objects["DaemonSet"]["spec"]["template"]
    policy, monitor = objects["NetworkPolicy"]["spec"], objects["PodMonitor"]["spec"]
    for selector in (policy["podSelector"], monitor["selector"]):
        assert selector["matchLabels"].items() <= pod["metadata"]["labels"].items()
    [port] = pod["spec"]["containers"][0]["ports"]
    [rule] = policy["ingress"]
    assert rule["ports"] == [{"port": port["name"]}]
    assert monitor["podMetricsEndpoints"][0]["port"] == port["name"]
    assert rule["from"] == [
        {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}]
