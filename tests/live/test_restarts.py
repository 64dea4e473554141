"""-G follows a path, a container and a pod across restarts, from the first allocation on."""

import re
import json
from typing import Iterator

import pytest

from tests.live.recorder import fetch, on_one_guest, recording, start_recorder, stop_recorder
from tests.machine import Cgroup, Kmem, Machine

TASKS = "/run/containerd/io.containerd.runtime.v2.task/k8s.io"
in_one_guest = pytest.mark.guest(kernels=["6.12"])


def live_and_die(machine: Machine, cgroup: Cgroup, eventfds: int) -> None:
    machine.run(f"kmem-workload {cgroup.join} eventfd={eventfds}; rmdir {cgroup.directory}")


@on_one_guest
def test_a_path_is_followed_when_its_cgroup_is_made_again(machine: Machine, kmem: Kmem,
                                                          sources: list[str]) -> None:
    service = machine.cgroup("web.service")
    with recording(machine, kmem, sources, f"-G {service.path}") as scene:
        live_and_die(machine, service, 1000)
        live_and_die(machine, machine.cgroup("bystander", create=False), 500)
        live_and_die(machine, service, 2000)
    for capture in scene.captures.values():
        assert capture.eventfds("cgroup") == {service.path: 3000}


@pytest.fixture
def node(guest: Machine) -> Iterator[Machine]:
    yield guest
    guest.run("rm -rf /run/containerd")


def container(node: Machine, digit: str, pod: str, name: str, create: bool = False) -> Cgroup:
    """Writes the file that containerd keeps for a container, and returns its cgroup."""
    notes = {"sandbox-namespace": "shop", "sandbox-name": pod, "container-name": name}
    node.run(f"mkdir -p {TASKS}/{digit * 64}")
    node.write(f"{TASKS}/{digit * 64}/config.json", json.dumps(
        {"annotations": {f"io.kubernetes.cri.{key}": value for key, value in notes.items()}}))
    return node.cgroup(f"cri-containerd-{digit * 64}.scope", create=create)


def crash_loop(node: Machine, first: Cgroup) -> None:
    live_and_die(node, first, 100)
    live_and_die(node, container(node, "2", "web-0", "api"), 200)
    live_and_die(node, container(node, "3", "web-0", "proxy"), 40)
    live_and_die(node, container(node, "4", "db-0", "api"), 7)


@in_one_guest
@pytest.mark.parametrize("name, expected", [
    ("shop/web-0/api", {"shop/web-0/api": 300}),
    ("shop/web-0", {"shop/web-0/api": 300, "shop/web-0/proxy": 40}),
])
def test_a_name_is_followed_to_a_new_id(node: Machine, kmem: Kmem, sources: list[str], name: str,
                                        expected: dict[str, int]) -> None:
    first = container(node, "1", "web-0", "api", create=True)
    with recording(node, kmem, sources, f"-G {name}") as scene:
        crash_loop(node, first)
    for capture in scene.captures.values():
        assert capture.eventfds("container") == expected


@in_one_guest
def test_top_follows_a_name_too(node: Machine, source: str) -> None:
    first = container(node, "1", "web-0", "api", create=True)
    job = node.start("kmem top -b -l 999 -s function,cgroup,allocs -G shop/web-0/api "
                     f"--source={source}")
    node.wait_until(f"[ -s {job.files}/stdout ]")
    crash_loop(node, first)
    last = container(node, "5", "web-0", "api")
    live_and_die(node, last, 1000)
    node.wait_until(f"grep -Eq '^do_eventfd +[^ ]+ +([(].*[)] +)?1000 ' {job.files}/stdout")
    # A dead cgroup's row leaves the screen once it is idle, so each is read where it last stands.
    rows = [re.sub(r"\((shop/web-0/api|exited|, )+\)", "", line).split()
            for line in job.stop().stdout.splitlines() if line.startswith("do_eventfd")]
    assert {row[1]: int(row[2]) for row in rows} == {
        first.path: 100, container(node, "2", "web-0", "api").path: 200, last.path: 1000}


@in_one_guest
def test_a_new_container_without_a_name_is_owned_up_to(node: Machine, kmem: Kmem) -> None:
    container(node, "1", "web-0", "api", create=True)
    job = start_recorder(node, "-G shop/web-0/api")
    live_and_die(node, node.cgroup(f"docker-{'f' * 64}.scope", create=False), 10)
    stop_recorder(job)
    assert f"whether the new container {'f' * 12} is a restart" in fetch(node, kmem).warnings
