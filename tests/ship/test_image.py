"""The image, under Docker and under a kubelet."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import pytest
import yaml

from tests.cli.sample import REPOSITORY
from tests.guest.engines import IMAGE
from tests.guest.kubernetes import PODS, STATUS_URL
from tests.live.recorder import EVENTFD
from tests.live.scenes import only
from tests.machine import Kmem, Machine, does_not_apply
from tests.ship.bundle import Bundle, manual_line

DAEMON_SET = yaml.safe_load((REPOSITORY / "packaging/kubernetes/daemonset.yaml").read_text())
LOOKUPS = 20000
DENTRY_BYTES = 192


@pytest.fixture
def docker(guest: Machine, image: Path) -> Machine:
    if guest.run("docker image inspect kmem", check=False).status:
        guest.write("image.tar", image.read_bytes())
        guest.run("docker load -i image.tar")
    return guest


@pytest.mark.guest(engines=True)
def test_the_manuals_docker_lines_name_another_container(docker: Machine, kmem: Kmem) -> None:
    docker.run(f"docker run -d --name probe {IMAGE} sh -c "
               "'kmem-workload eventfd=900 hold; kmem-workload grow=20:600'")
    try:
        result = docker.run(f"{manual_line('docker run .* snapshot')} --format=json")
        row = only(json.loads(result.stdout)["rows"], container="probe")
        assert row["held_bytes"] > 900 * 256 and "warning" not in result.stderr
        docker.run(manual_line("docker run .* record").replace("-d 60", "-d 3"))
    finally:
        docker.run("docker rm -f probe")
    report = kmem.json("report", "-i", docker.fetch("node.kmem"), "--sort=container,function")
    assert only(report["rows"], container="probe", function=EVENTFD)["live"] >= 20


@pytest.mark.guest(engines=True)
def test_a_plain_container_hears_all_that_it_lacks_at_once(docker: Machine) -> None:
    result = docker.run("docker run --rm kmem record -d 1", check=False)
    assert result.status == 1
    assert "hostPID: true in Kubernetes" in result.stderr
    remedies = " ".join(re.findall(r": (.*) in Docker", result.stderr))
    mended = docker.run(f"docker run --rm {remedies} kmem record -d 1")
    assert "warning" not in mended.stderr and "perf" not in mended.stderr


@pytest.mark.guest(engines=True)
def test_the_containerfile_gives_the_same_image(docker: Machine, bundle: Bundle) -> None:
    """The guest has no network, so its build-bundle only copies the bundle that was built here."""
    docker.run("mkdir -p tree/packaging")
    docker.write("tree/packaging/Containerfile",
                 (REPOSITORY / "packaging/Containerfile").read_bytes())
    docker.write(f"tree/{bundle.archive.name}", bundle.archive.read_bytes())
    docker.write("tree/packaging/build-bundle", '#!/bin/sh\nmkdir "$1"; cp /source/*.gz "$1"\n')
    docker.run(f"""cd tree; chmod +x packaging/build-bundle
        {manual_line("docker build").replace("-t kmem", "-t built")} --network=none \\
            --build-arg BASE={IMAGE}""", timeout=400)
    built, assembled = (image["Config"] for image in
                        json.loads(docker.run("docker image inspect built kmem").stdout))
    for setting in ("Entrypoint", "Env", "WorkingDir"):
        assert built[setting] == assembled[setting]
    assert docker.run("docker run --rm built list").stdout == docker.run(
        "docker run --rm kmem list").stdout


def start_pod(node: Machine, namespace: str, name: str, spec: Any) -> Any:
    """Returns its status, once its readiness probe has passed."""
    node.write("pod.json", json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": spec,
                                       "metadata": {"namespace": namespace, "name": name}}))
    status = f"""wget -qO- {STATUS_URL} | jq -e '.items[] | select(.metadata.name == "{name}-guest")
        | .status | select(.containerStatuses[0].ready)'"""
    result = node.run(f"""cp pod.json {PODS}/{name}.json
        for _ in $(seq 150); do {status} | grep . && exit; sleep 1; done
        tail -n 30 /var/log/kubelet.log /var/log/pods/*/*/*; exit 1""", timeout=600)
    return json.loads(result.stdout)


@pytest.fixture
def kubelet() -> None:
    if not shutil.which("micromamba"):
        does_not_apply("the kubelet comes through micromamba, which is not installed")


@pytest.mark.guest(kernels=["6.12"], kubernetes=True, fresh=True)
def test_the_daemon_sets_pod_names_a_leaking_pod(kubelet: None, guest: Machine, kmem: Kmem,
                                                 image: Path) -> None:
    guest.write("image.tar", image.read_bytes())
    guest.run("ctr --namespace k8s.io image import image.tar")
    start_pod(guest, "shop", "cart", {"containers": [{
        "name": "api", "image": IMAGE, "imagePullPolicy": "Never",
        "command": ["sh", "-c", f"kmem-workload lookups=/bin:{LOOKUPS} exec touch /done; "
                    "kmem-workload grow=2:400"],
        "readinessProbe": {"exec": {"command": ["ls", "/done"]}, "timeoutSeconds": 20,
                           "periodSeconds": 3}}]})
    template = DAEMON_SET["spec"]["template"]
    status = start_pod(guest, "monitoring", "kmem", template["spec"])
    port = template["metadata"]["annotations"]["prometheus.io/port"]
    metrics = guest.run(f"wget -qO- http://{status['podIP']}:{port}/metrics").stdout
    [held] = re.findall(
        rf'^kmem_held_bytes{{.*container="shop/cart-guest/api",pod="shop/cart-guest",'
        rf'image="{IMAGE}",kind="slab",reclaimable="true"}} (\d+)', metrics, re.M)
    assert int(held) >= LOOKUPS * DENTRY_BYTES
    assert "\nkmem_snapshot_scanned 1\n" in metrics
    assert "warning" not in guest.run("cat /var/log/pods/monitoring*/*/*").stdout

    # Without an API server, ctr stands in for kubectl.
    container = status["containerStatuses"][0]["containerID"].removeprefix("containerd://")
    command = manual_line("kubectl exec").split(" -- ")[1].replace("-d 60", "-d 4")
    guest.run(f"ctr --namespace k8s.io task exec --exec-id manual {container} {command}")
    report = kmem.json("report", "-i", guest.fetch("node.kmem"), "--sort=container,function")
    assert only(report["rows"], container="shop/cart-guest/api", function=EVENTFD)["live"] >= 6
