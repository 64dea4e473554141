"""Several drainers at once. These tests also run under ThreadSanitizer."""

import pytest

from tests.live.recorder import await_recording, fetch, stop_recorder
from tests.machine import Kmem, Machine

CPUS = 9
pytestmark = pytest.mark.guest(kernels=["6.12"], cpus=CPUS)


def on_each_cpu(machine: Machine) -> str:
    """Keeps 100 eventfds on CPU 0, 101 on CPU 1 and so on, and closes them all on the last."""
    steps = " ".join(f"pin={cpu} eventfd={100 + cpu}" for cpu in range(CPUS))
    return f"kmem-workload {machine.cgroup('spread').join} {steps} close=all"


def test_every_cpu_is_recorded_despite_a_low_descriptor_limit(guest: Machine, kmem: Kmem,
                                                              source: str) -> None:
    job = await_recording(guest, guest.start(
        f"sh -c 'ulimit -Sn 24; exec kmem record -g -m 4M --source={source}'"))
    guest.run(on_each_cpu(guest))
    stop_recorder(job)
    capture = fetch(guest, kmem)
    assert capture.eventfds("cpu") == {cpu: 100 + cpu for cpu in range(CPUS)}
    row = capture.row(function="do_eventfd")
    assert (row["live"], row["pingpong"]) == (0, sum(100 + cpu for cpu in range(CPUS - 1)))


def test_top_takes_events_from_every_drainer(guest: Machine, source: str) -> None:
    job = guest.start(f"kmem top -b -m 4M -l 999 -s function,allocs --source={source}")
    guest.wait_until(f"[ -s {job.files}/stdout ]")
    guest.run(on_each_cpu(guest))
    opened = sum(100 + cpu for cpu in range(CPUS))
    guest.wait_until(f"grep -q '^do_eventfd  *{opened} ' {job.files}/stdout")
    assert job.stop().status == 0
