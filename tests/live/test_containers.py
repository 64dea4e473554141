"""From a container's name to the guilty call path, with real Docker and Podman containers."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

import pytest

from tests.guest.engines import IMAGE
from tests.live.scenes import EVENTFD, RINGS, Once, only, record
from tests.machine import Kmem, Machine

LOOKUPS = 20000
EVENTFDS = 5000
JOB_LOOKUPS = 1000
ENGINES = {"probe": "docker", "holder": "podman", "churner": "podman", "job1": "docker"}
HOLDERS = ("probe", "holder")

with_engines = pytest.mark.guest(engines=True)


def run_container(engine: str, name: str, options: str, script: str) -> str:
    """Returns the command for a container that has the scratch directory, on ext4, as /data."""
    return (f"{engine} run {options} --name {name} --network none -v $PWD:/data {IMAGE} "
            f"sh -ec '{script}'")


@contextmanager
def removing(guest: Machine, engines: dict[str, str]) -> Iterator[None]:
    try:
        yield
    finally:
        for name, engine in engines.items():
            guest.run(f"{engine} kill {name} || true; {engine} rm -f {name}", check=False)


@dataclass(frozen=True)
class Diagnosis:
    capture: Path
    snapshot: Path  # from after the recording
    slab: dict[str, int]  # of memory.stat at the end, for containers born during the recording


def diagnose(guest: Machine) -> Diagnosis:
    def start(name: str, steps: str, then: str = "sleep 1000") -> str:
        return run_container(ENGINES[name], name, "-d",
                             f"kmem-workload {steps}; echo >/data/{name}.done; exec {then}")

    with removing(guest, ENGINES):
        scene = record(guest, "-g", f"""
            mkfifo probe.done holder.done churner.done
            {run_container(ENGINES["job1"], "job1", "--rm",
                           f"kmem-workload lookups=/data:{JOB_LOOKUPS}")}
            {start("churner", "loop=10000")} >churner.id
            read -r _ <churner.done
            {start("holder", f"eventfd={EVENTFDS} hold")} >holder.id
            read -r _ <holder.done
            {start("probe", f"lookups=/data:{LOOKUPS}")} >probe.id
            read -r _ <probe.done
            sleep 6 # older than --view=leaks asks by default
            for name in {" ".join(HOLDERS)}; do
                cat $(find /sys/fs/cgroup -type d -name "*$(cat $name.id)" |
                      grep -v conmon)/memory.stat >$name.stat
            done""", "containers.kmem")
        guest.run("kmem snapshot -o snapshot.kmem")
    return Diagnosis(scene.capture, guest.fetch("snapshot.kmem"), {
        name: int(re.findall(rb"^slab (\d+)", guest.read(f"{name}.stat"), re.MULTILINE)[0])
        for name in HOLDERS})


@pytest.fixture
def diagnosis(guest: Machine, once: Once) -> Diagnosis:
    return once(diagnose, guest)


@with_engines
def test_the_overview_names_every_container(diagnosis: Diagnosis, kmem: Kmem) -> None:
    screen = kmem.run("report", "-i", diagnosis.capture).stdout
    for name in ("probe", "holder", "churner", "job1 (exited)"):
        assert re.search(rf"^{re.escape(name)}  ", screen, re.MULTILINE), screen
    assert not re.search("[0-9a-f]{64}", screen), screen


@with_engines
def test_containers_have_their_image_and_state(diagnosis: Diagnosis, kmem: Kmem) -> None:
    rows = kmem.json("report", "-i", diagnosis.capture)["rows"]
    for name in ENGINES:
        row = only(rows, container=name)
        assert (row["image"], row["exited"]) == (IMAGE, name == "job1")


@with_engines
def test_a_snapshot_has_the_containers_names_and_images(diagnosis: Diagnosis, kmem: Kmem) -> None:
    rows = kmem.json("report", "-i", diagnosis.snapshot)["rows"]
    for name, objects in (("probe", LOOKUPS), ("holder", EVENTFDS)):
        row = only(rows, container=name)
        assert row["image"] == IMAGE and row["top_held"] >= objects
    assert only(rows, container="[exited]")["top_held"] >= JOB_LOOKUPS


@with_engines
def test_the_two_holders_rank_first(diagnosis: Diagnosis, kmem: Kmem) -> None:
    screen = kmem.run("report", "-i", diagnosis.capture).stdout
    rows = screen[screen.index("\nCONTAINER") + 1:]
    assert set(re.findall(r"^\S+", rows, re.M)[1:3]) == set(HOLDERS), screen


@with_engines
@pytest.mark.parametrize("name", HOLDERS)
def test_a_holders_charge_matches_memory_stat(diagnosis: Diagnosis, kmem: Kmem, name: str) -> None:
    row = only(kmem.json("report", "-i", diagnosis.capture)["rows"], container=name)
    assert row["charged_bytes"] == pytest.approx(diagnosis.slab[name], rel=0.05)
    assert row["memory_stat"] == pytest.approx(diagnosis.slab[name], rel=0.02)


@with_engines
def test_each_container_holds_what_it_kept(diagnosis: Diagnosis, kmem: Kmem) -> None:
    rows = kmem.json("report", "-i", diagnosis.capture, "--sort=container,function")["rows"]
    assert only(rows, container="holder", function="do_eventfd")["live"] >= EVENTFDS
    assert only(rows, container="probe", function="__d_alloc")["live"] >= LOOKUPS
    assert only(rows, container="job1", function="__d_alloc")["live"] >= JOB_LOOKUPS
    churned = only(rows, container="churner", function="do_eventfd")
    assert churned["allocs"] >= 10000 and churned["live"] < 10


@with_engines
def test_leaks_lead_from_the_system_call_to_the_dentry(diagnosis: Diagnosis, kmem: Kmem) -> None:
    leaks = ("report", "-i", diagnosis.capture, "--view=leaks")
    first = next(row for row in kmem.json(*leaks)["rows"] if row["container"] == "probe")
    assert re.search(r"do_syscall_64;.*faccessat.*;__d_alloc$", first["stack"])
    assert LOOKUPS <= first["aged"] < LOOKUPS + 10  # the dynamic loader looks for files too
    screen = kmem.run(*leaks).stdout
    assert re.search(r"\nprobe +faccessat\(\).*\n\s.*faccessat.*\n(\s.*\n)*?\s.*> __d_alloc\n",
                     screen), screen


@with_engines
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_is_selected_by_its_name(guest: Machine, kmem: Kmem, engine: str) -> None:
    wait_and_open = "read -r _ </data/go; kmem-workload eventfd=321; echo >/data/done; sleep 1000"
    with removing(guest, {"chosen": engine}):
        guest.run(f"mkfifo go done; {run_container(engine, 'chosen', '-d', wait_and_open)}")
        guest.run(f"kmem record {RINGS} -G chosen -- "
                  "sh -c 'echo >go; kmem-workload eventfd=100; read -r _ <done'")
    rows = kmem.json("report", "-i", guest.fetch("kmem.data"), "--sort=container",
                     "--filter", EVENTFD)["rows"]
    assert [(row["container"], row["allocs"]) for row in rows] == [("chosen", 321)]


@pytest.mark.guest(kernels=["5.10", "6.1"], layout="v1")
def test_cgroup_v1_has_its_own_figure(guest: Machine, kmem: Kmem) -> None:
    cgroup = guest.cgroup("web")
    usage = f"/sys/fs/cgroup/memory{cgroup.path}/memory.kmem.usage_in_bytes"
    guest.run(f"kmem-workload {cgroup.join} eventfd=2000 hold")
    before = int(guest.read(usage))
    guest.run(f"kmem record {RINGS} -- kmem-workload {cgroup.join} eventfd={EVENTFDS} hold")
    change = int(guest.read(usage)) - before
    capture = guest.fetch("kmem.data")
    report = kmem.json("report", "-i", capture)
    assert report["summary"]["memory_stat_source"] == "memory.kmem.usage_in_bytes"
    assert only(report["rows"], container=cgroup.path)["memory_stat"] == pytest.approx(
        change, rel=0.1)


@pytest.mark.guest(kernels=["6.1", "6.12"])
def test_memory_stat_starts_where_a_cgroup_stood(guest: Machine, kmem: Kmem, source: str) -> None:
    def slab(name: str) -> int:
        stat = guest.read(f"{guest.cgroup(name, create=False).directory}/memory.stat")
        return int(re.findall(rb"^slab (\d+)", stat, re.MULTILINE)[0])

    guest.run(f"kmem-workload {guest.cgroup('old').join} lookups=.:6000; sleep 2.5")
    before = slab("old")
    # The kernel gathers these figures from its CPUs every two seconds.
    scene = record(guest, f"--source {source}", """
        kmem-workload cgroup=$CG/old lookups=.:6000 cgroup=$CG/new lookups=.:6000 sleep=2.5""")
    rows = kmem.json("report", "-i", scene.capture)["rows"]
    for name, change in (("old", slab("old") - before), ("new", slab("new"))):
        row = only(rows, container=scene.path(name))
        assert row["memory_stat"] == pytest.approx(change, rel=0.02)
        assert row["charged_bytes"] == pytest.approx(change, rel=0.05)
