"""Memory limits: the room that they leave to others, and kmem's life under its own."""

import re

import pytest

from tests.live.incidents import MIB
from tests.live.watcher import start_watch
from tests.machine import Machine

POD_LIMIT = 256 * MIB
CONTAINERS = 700


@pytest.mark.guest(kernels=["6.1"])
@pytest.mark.parametrize("layout", ["v2", "v1"])
def test_the_room_counts_user_memory_and_neighbours_but_no_cache(guest: Machine,
                                                                 layout: str) -> None:
    hierarchies = ["memory"] if layout == "v1" else []
    limit = "memory.limit_in_bytes" if layout == "v1" else "memory.max"
    pod, small, large = (guest.cgroup(name, hierarchies=hierarchies)
                         for name in ("pod", "pod/small", "pod/large"))
    guest.run(f"""[ {layout} = v1 ] || echo +memory >{pod.directory}/cgroup.subtree_control
        echo {100 * MIB} >{pod.directory}/{limit}; echo {80 * MIB} >{small.directory}/{limit}
        kmem-workload {small.join} eventfd=100 hold
        kmem-workload {large.join} touch-pages={40 * MIB // 4096} hold
        kmem-workload {large.join} exec dd if=/dev/zero of=cached bs=1M count=20
        sync; sleep 2.5""")
    watcher = start_watch(guest, "--sample never")
    assert watcher.total("kmem_memory_limit_bytes", cgroup=small.path) == 80 * MIB
    assert watcher.total("kmem_memory_room_bytes", cgroup=small.path) == pytest.approx(
        60 * MIB, abs=3 * MIB)


@pytest.mark.guest(kernels=["6.1"], fresh=True, boot="possible_cpus=240")
def test_a_recording_fits_beside_watch_in_a_pod_on_a_large_host(guest: Machine, bpf: None) -> None:
    assert guest.read("/sys/devices/system/cpu/possible") == b"0-239\n"
    pod = guest.cgroup("pod")
    guest.run(f"echo {POD_LIMIT} >{pod.directory}/memory.max")
    inside = f"kmem-workload {pod.join} exec kmem"
    watch = guest.start(f"{inside} watch --listen 127.0.0.1:0 --sample always")
    guest.wait_until(f"grep -q serving {watch.files}/stderr")
    guest.run(f"{inside} record -g -d 1 -o full; {inside} record --sample -d 1 -o sample")
    assert watch.stop().status == 0
    assert re.search(r"^oom 0$", guest.read(f"{pod.directory}/memory.events").decode(), re.M)


@pytest.mark.guest(kernels=["6.12"], fresh=True)
def test_watch_draws_its_page_for_many_containers_in_64_mib(guest: Machine, bpf: None) -> None:
    watcher = start_watch(guest, "-I 3s --sample always")
    guest.run(f"""cd {guest.cgroup('node').directory}; echo +memory >cgroup.subtree_control
        for i in $(seq {CONTAINERS}); do
            kmem-workload cgroup=$PWD/lxc.payload.c$i eventfd=120 hold
        done""", timeout=900)
    watcher.await_snapshots(2)
    page = watcher.get("/")
    assert len(set(re.findall(rb'"c\d+"', page))) == CONTAINERS
    status = guest.read(f"/proc/{watcher.job.pid}/status").decode()
    print(len(page), status)
    assert int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) < 64 << 10
