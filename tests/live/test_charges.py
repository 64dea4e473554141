"""charged_bytes follows the memory controller, and is 0 where none applies."""

import pytest

from tests.live.recorder import EVENTFD, Capture, recording
from tests.machine import Kmem, Machine

HELD = 100


def charged(capture: Capture, cgroup: str) -> int:
    assert capture.row(cgroup=cgroup, function=EVENTFD)["live"] == HELD
    return int(capture.row(cgroup=cgroup)["charged_bytes"])


@pytest.mark.guest(kernels=["6.12"], layout="v2-fresh")
def test_nothing_is_charged_without_the_controller(guest: Machine, kmem: Kmem,
                                                   sources: list[str]) -> None:
    cgroup = guest.cgroup("web")
    with recording(guest, kmem, sources) as scene:
        guest.run(f"kmem-workload {cgroup.join} eventfd={HELD} hold")
    assert [charged(capture, cgroup.path) for capture in scene.captures.values()] == [0] * len(
        sources)


@pytest.mark.guest(kernels=["6.1"], layout="hybrid")
def test_the_cgroup_in_the_memory_hierarchy_decides(guest: Machine, kmem: Kmem,
                                                    sources: list[str]) -> None:
    paying = guest.cgroup("paying")
    free = guest.cgroup("free", hierarchies=["unified", "perf_event"])
    with recording(guest, kmem, sources) as scene:
        guest.run(f"kmem-workload {paying.join} eventfd={HELD} hold; "
                  f"kmem-workload {free.join} eventfd={HELD} hold")
    for capture in scene.captures.values():
        assert charged(capture, paying.path) > HELD * 8 and charged(capture, free.path) == 0
