"""The image, under Docker and under a kubelet."""

import copy
import ipaddress
import json
import re
from pathlib import Path
from typing import Any

import pytest
import yaml

from tests.cli.sample import REPOSITORY
from tests.guest.engines import IMAGE
from tests.guest.kubernetes import PODS, STATUS_URL
from tests.live.recorder import EVENTFD
from tests.live.scenes import await_value, only
from tests.live.watcher import Watcher
from tests.machine import Kmem, Machine
from tests.ship.bundle import Bundle, manual_line

DAEMON_SET = yaml.safe_load((REPOSITORY / "packaging/kubernetes/daemonset.yaml").read_text())
LOOKUPS = 20000
DENTRY_BYTES = 192
LIMIT = 32 << 20
SECRET = "payroll-of-the-board"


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
    lost = docker.run(f"docker run --rm {remedies} kmem record -d 1", check=False)
    assert lost.status == 1 and "would be lost" in lost.stderr and "-o " in lost.stderr
    mended = docker.run(f"docker run --rm {remedies} -v $PWD:/tmp kmem record -d 1; ls kmem.data")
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


def add_pod(node: Machine, namespace: str, name: str, script: str, **settings: Any) -> None:
    start_pod(node, namespace, name, {"containers": [{
        "name": "api", "image": IMAGE, "imagePullPolicy": "Never", **settings,
        "command": ["sh", "-c", script],
        "readinessProbe": {"exec": {"command": ["ls", "/ready"]}, "timeoutSeconds": 20,
                           "periodSeconds": 3}}]})


def refusing_vmsplice(node: Machine, spec: Any) -> Any:
    """The one difference that matters between CRI-O's default profile and containerd's."""
    node.run("mkdir -p /var/lib/kubelet/seccomp")
    node.write("/var/lib/kubelet/seccomp/cri-o.json", json.dumps({
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": ["vmsplice"], "action": "SCMP_ACT_ERRNO"}]}))
    spec = copy.deepcopy(spec)
    spec["containers"][0]["securityContext"]["seccompProfile"] = {
        "type": "Localhost", "localhostProfile": "cri-o.json"}
    return spec


def pod_watcher(node: Machine, name: str, spec: Any) -> tuple[Watcher, str]:
    """Also returns the id of its container."""
    status = start_pod(node, "kmem", name, spec)
    assert ipaddress.ip_address(status["podIP"]).version == 6
    port = DAEMON_SET["spec"]["template"]["metadata"]["annotations"]["prometheus.io/port"]
    log = node.start(f"tail -n +1 -f /var/log/pods/kmem_{name}-*/*/*")
    return (Watcher(log, f"[{status['podIP']}]:{port}"),
            status["containerStatuses"][0]["containerID"].removeprefix("containerd://"))


def assert_nothing_of_the_host_is_writable(node: Machine, container: str) -> None:
    pid = node.run(f"ctr -n k8s.io task ls | awk '/^{container}/ {{print $2}}'").stdout.strip()
    mounts = [line.split() for line in node.read(f"/proc/{pid}/mountinfo").decode().splitlines()]
    of_host = [fields for fields in mounts if fields[4].startswith("/host/")]
    assert [fields[4] for fields in of_host if "ro" not in fields[5].split(",")] == []
    tenants_root = next(fields[4] for fields in of_host if fields[4].endswith("/rootfs"))
    refused = node.run(f"touch /proc/{pid}/root{tenants_root}/planted", check=False)
    assert "Read-only" in refused.stderr


@pytest.mark.guest(kernels=["6.12"], kubernetes=True, fresh=True)
def test_the_daemon_sets_pod_serves_its_node(conda_forge: None, guest: Machine, kmem: Kmem,
                                             image: Path) -> None:
    guest.write("image.tar", image.read_bytes())
    guest.run("ctr --namespace k8s.io image import image.tar")
    add_pod(guest, "shop", "cart",
            f"mkdir /{SECRET}; kmem-workload lookups=/{SECRET}:{LOOKUPS} exec touch /ready; "
            "kmem-workload grow=2:900")
    add_pod(guest, "shop", "hog",
            "touch /ready; until [ -e /go ]; do sleep 1; done; tail /dev/zero",
            resources={"limits": {"memory": LIMIT}})
    spec = DAEMON_SET["spec"]["template"]["spec"]
    watcher, container = pod_watcher(guest, "kmem", spec)
    cart = {"namespace": "shop", "pod": "cart-guest", "container": "api", "image": IMAGE}
    hog = {**cart, "pod": "hog-guest"}
    assert watcher.total("kmem_held_bytes", **cart, kind="slab",
                         reclaimable="true") >= LOOKUPS * DENTRY_BYTES
    assert watcher.total("kmem_negative_dentries", **cart) >= LOOKUPS
    assert watcher.total("kmem_memory_limit_bytes", **hog) == LIMIT
    assert all(SECRET.encode() not in watcher.get(page) for page in ("/", "/metrics"))
    assert_nothing_of_the_host_is_writable(guest, container)

    guest.run("for root in /run/containerd/*task/*/*/rootfs; do touch $root/go || :; done")
    await_value(lambda: watcher.total("kmem_oom_kills_total", **hog))
    assert watcher.total("kmem_oom_kills_total", **cart) == 0
    assert "warning" not in guest.run("cat /var/log/pods/kmem_*/*/*").stdout

    # Without an API server, ctr stands in for kubectl.
    def run_manual_line(pattern: str) -> str:
        command = manual_line(pattern).split(" -- ")[1].replace("-d 60", "-d 4")
        return guest.run(f"ctr -n k8s.io task exec --exec-id manual {container} {command}").stdout

    assert re.search("OOM kills? in shop/hog-guest/api", run_manual_line("kubectl .* kmem report"))
    run_manual_line("kubectl .*exec .* kmem record")
    report = kmem.json("report", "-i", guest.fetch("node.kmem"), "--sort=container,function")
    assert only(report["rows"], container="shop/cart-guest/api", function=EVENTFD)["live"] >= 6

    strict, _ = pod_watcher(guest, "strict", refusing_vmsplice(guest, spec))
    assert strict.total("kmem_snapshot_scanned") == 1
    assert strict.total("kmem_negative_dentries", **cart) >= LOOKUPS
