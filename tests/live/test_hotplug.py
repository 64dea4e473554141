"""A CPU that comes online during a recording is recorded, and any gap is reported."""

from typing import Callable

import pytest

from tests.live.recorder import Scene, recording
from tests.machine import Kmem, Machine

pytestmark = pytest.mark.guest(cpus=3, offline_cpu=True)

# CPU 2 has never been online. CPU 1 goes and returns, and leaves a hole in the list meanwhile.
ARRIVALS = {"new": 2, "back": 1}


def switch(cpu: int, state: int) -> str:
    return f"echo {state} >/sys/devices/system/cpu/cpu{cpu}/online"


def play(guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    def arrive(name: str, gaps: int) -> None:
        cpu = ARRIVALS[name]
        guest.run(f"{switch(cpu, 1)}; kmem-workload pin={cpu} {at_once[name].join} eventfd=300")
        guest.wait_until("[ $(kmem report -i perf.kmem -s cpu --format=json 2>/dev/null | "
                         f"grep -c '\"stop\"') -ge {gaps} ]", timeout=60)
        guest.run(f"kmem-workload pin={cpu} comm={name}-later unshare=uts "
                  f"{guest.cgroup(name, create=False).join} eventfd=500")

    # A task's name comes from perf, which has a gap. Its cgroup is in each event.
    at_once = {name: guest.cgroup(f"{name}-at-once") for name in ARRIVALS}
    with recording(guest, kmem, sources) as scene:
        arrive("new", 1)
        guest.run(f"kmem-workload pin=1 comm=leaving eventfd=100; {switch(1, 0)}")
        guest.run("kmem-workload pin=2 comm=meanwhile eventfd=200")
        arrive("back", 2)
    scene.facts = {name: guest.cgroup(name).path for name in ARRIVALS}
    return scene


@pytest.fixture
def scene(once: Callable[..., Scene], guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    return once(play, guest, kmem, sources)


@pytest.mark.parametrize("name", ARRIVALS)
def test_a_cpu_that_comes_online_is_recorded(source: str, scene: Scene, name: str) -> None:
    assert scene.captures[source].eventfds(
        "cpu", cgroup=scene.facts[name], comm=f"{name}-later") == {ARRIVALS[name]: 500}


def test_nothing_is_lost_when_a_cpu_leaves(source: str, scene: Scene) -> None:
    counts = scene.captures[source].eventfds("comm")
    assert (counts["leaving"], counts["meanwhile"]) == (100, 200)


@pytest.mark.parametrize("source", ["bpf"], indirect=True)
def test_bpf_has_every_event_from_the_first_moment(source: str, scene: Scene) -> None:
    for name, cpu in ARRIVALS.items():
        cgroup = f"{scene.facts[name]}-at-once"
        assert scene.captures[source].eventfds("cpu", cgroup=cgroup) == {cpu: 300}


def test_perf_stores_and_reports_its_gaps(scene: Scene) -> None:
    capture = scene.captures["perf"]
    gaps = capture.report()["gaps"]
    assert [gap["cpu"] for gap in gaps] == [2, 1]
    assert all(0 <= gap["start"] < gap["stop"] <= capture.summary["duration"] for gap in gaps)
    assert not capture.summary["complete"]
    assert "CPU 2 came online" in capture.warnings and "CPU 1 came online" in capture.warnings
    assert capture.run("report", "--strict", check=False).status == 3


def test_recording_starts_with_a_hole_in_the_cpus(source: str, scene: Scene, guest: Machine,
                                                  kmem: Kmem) -> None:
    guest.run(switch(1, 0))
    try:
        with recording(guest, kmem, [source]) as holed:
            guest.run("kmem-workload comm=holed pin=0 eventfd=10 pin=2 eventfd=20")
    finally:
        guest.run(switch(1, 1))
    assert holed.captures[source].eventfds("cpu", comm="holed") == {0: 10, 2: 20}
