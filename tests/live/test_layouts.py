"""Every cgroup layout gives the container's path, whichever hierarchy the container is in."""

from typing import Callable

import pytest

from tests.live.recorder import Scene, recording
from tests.machine import Kmem, Machine

HYBRIDS = ["hybrid", "hybrid-perf-v2"]
LAYOUTS = ["v2-fresh", "v1", *HYBRIDS]  # the other files cover plain v2


def homes(guest: Machine) -> dict[str, list[str]]:
    """Returns the sets of hierarchies that a container may be in."""
    if guest.layout not in HYBRIDS:
        return {"all": []}
    mounted = guest.run("ls /sys/fs/cgroup").stdout.split()
    return {"all": [], "v2": ["unified"], "v1": [name for name in mounted if name != "unified"]}


def play(guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    """Opens eventfds in a task that is older than the recording, and in ones that come and go."""
    wanted: dict[str, dict[str, int]] = {}
    script, early = "", []
    for home, hierarchies in homes(guest).items():
        old, new, brief, to = (guest.cgroup(f"{home}/{name}", name == "old", hierarchies)
                               for name in ("old", "new", "brief", "to"))
        guest.run(f"mkfifo ready-{home} go-{home}")
        early.append(guest.start(f"kmem-workload {old.join} meet=ready-{home} meet=go-{home} "
                                 "eventfd=40"))
        guest.run(f": >ready-{home}")
        script += f"""
            : >go-{home}
            kmem-workload {new.join} unshare=pid eventfd=50
            kmem-workload {brief.join} eventfd=60 {to.join} eventfd=70
            rmdir {' '.join(brief.directories)}"""
        wanted[home] = {old.path: 40, new.path: 50, brief.path: 60, to.path: 70}
    with recording(guest, kmem, sources) as scene:
        guest.run(script)
        for job in early:
            job.wait()
    scene.facts = wanted
    return scene


def select(guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    chosen = {home: guest.cgroup(f"chosen-{home}", True, hierarchies)
              for home, hierarchies in homes(guest).items()}
    options = " ".join(f"-G {cgroup.path}" for cgroup in chosen.values())
    with recording(guest, kmem, sources, options) as scene:
        for home, hierarchies in homes(guest).items():
            below, other = (guest.cgroup(name, False, hierarchies)
                            for name in (f"chosen-{home}/below", f"other-{home}"))
            guest.run(f"kmem-workload eventfd=1 {below.join} eventfd=20 {other.join} eventfd=300")
            scene.facts[below.path] = 20
    return scene


@pytest.fixture
def scene(once: Callable[..., Scene], guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    return once(play, guest, kmem, sources)


@pytest.mark.parametrize("layout, home", [(layout, "all") for layout in LAYOUTS] + [
    (layout, home) for layout in HYBRIDS for home in ("v1", "v2")])
def test_allocations_have_the_containers_path(source: str, scene: Scene, layout: str,
                                              home: str) -> None:
    counts = scene.captures[source].eventfds("cgroup")
    assert {path: counts.get(path) for path in scene.facts[home]} == scene.facts[home], counts


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_perf_on_a_fresh_mount_warns(source: str, scene: Scene, layout: str) -> None:
    warned = "cgroup.subtree_control" in scene.captures[source].warnings
    assert warned == ((source, layout) == ("perf", "v2-fresh"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_selection_holds_in_any_hierarchy(source: str, once: Callable[..., Scene], guest: Machine,
                                            kmem: Kmem, sources: list[str], layout: str) -> None:
    scene = once(select, guest, kmem, sources)
    assert scene.captures[source].eventfds("cgroup") == scene.facts
