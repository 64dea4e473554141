"""The machines and kmem-workload do what other tests rely on. perf is the witness, not kmem."""

import json
import os
import signal

import pytest

from tests.guest.engines import IMAGE
from tests.guest.errors import GuestError
from tests.machine import Machine, Result

NAMESPACES = ("pidns", "mntns", "netns", "utsns", "ipcns", "userns", "cgroupns")
HARDIRQ = "common_flags & 8"


def count(machine: Machine, steps: str, event: str, condition: str, scope: str = "") -> int:
    """Returns how many of a tracepoint's events meet the condition while the steps run."""
    machine.run(f"perf stat {scope} -x, -o counts -e {event} --filter '{condition}' "
                f"-- kmem-workload {steps}")
    return int(machine.read("counts").splitlines()[-1].split(b",")[0])


def called_from(machine: Machine, function: str) -> str:
    """Returns the condition that an event's call site lies in the function."""
    start, end = machine.run(
        f"grep -m1 -A1 ' [tT] {function}$' /proc/kallsyms | cut -d' ' -f1").stdout.split()
    return f"call_site > 0x{start} && call_site <= 0x{end}"


def test_a_script_gives_its_status_and_both_streams(machine: Machine) -> None:
    assert machine.run("echo out; echo err >&2; exit 3", check=False) == Result(3, "out\n", "err\n")
    with pytest.raises(AssertionError, match="status 1"):
        machine.run("false; true")


def test_a_script_that_overruns_is_ended(machine: Machine) -> None:
    with pytest.raises((TimeoutError, GuestError), match="timed out"):
        machine.run("sleep 100", timeout=0.5)
    machine.run("true")


def test_files_pass_both_ways_unchanged(machine: Machine) -> None:
    data = os.urandom(4 << 20)
    machine.write("a file", data)
    assert machine.fetch("a file").read_bytes() == data


def test_a_background_command_takes_sigint(machine: Machine) -> None:
    job = machine.start("kmem-workload print-ns sleep=100")
    machine.wait_until(f"[ -s {job.files}/stdout ]")
    result = job.stop("INT")
    assert result.status == 128 + signal.SIGINT
    assert json.loads(result.stdout)["pid"] == job.pid


@pytest.mark.parametrize("unshare", ["", "unshare=all"])
def test_a_holder_keeps_its_descriptors_until_sigterm(machine: Machine, unshare: str) -> None:
    cgroup = machine.cgroup("a/b", create=False)
    pid = int(machine.run(
        f"kmem-workload {cgroup.join} eventfd=2100 {unshare} close=100 keep-every=4 hold").stdout)
    assert machine.run(f"ls -l /proc/{pid}/fd").stdout.count("[eventfd]") == 500
    assert f"0::{cgroup.path}\n".encode() in machine.read(f"/proc/{pid}/cgroup")
    machine.run(f"kill {pid}")
    machine.wait_until(f"! grep -q . {cgroup.directory}/cgroup.procs", timeout=10)


def test_unshare_changes_the_named_namespaces_only(machine: Machine) -> None:
    output = machine.run("kmem-workload print-ns unshare=uts,net print-ns unshare=all print-ns")
    first, second, third = map(json.loads, output.stdout.splitlines())
    assert {name for name in NAMESPACES if first[name] != second[name]} == {"utsns", "netns"}
    assert all(second[name] != third[name] for name in NAMESPACES)


@pytest.mark.parametrize("steps", ["eventfd=300", "grow=600:0.5", "loop=300", "cgroups={}:30:10"])
def test_eventfds_are_exact(machine: Machine, steps: str) -> None:
    steps = steps.format(machine.cgroup("many").directory)
    assert count(machine, steps, "kmem:kmalloc", called_from(machine, "do_eventfd")) == 300


def test_mappings_are_exact(machine: Machine) -> None:
    assert count(machine, "mmaps=70:123456", "syscalls:sys_enter_mmap", "len == 123456") == 70


def test_timers_allocate_in_a_hard_interrupt(guest: Machine) -> None:
    assert count(guest, "timer-allocs=200", "kmem:kmem_cache_alloc", HARDIRQ, "-a") == 200


def test_failed_allocations_are_exact(guest: Machine) -> None:
    # On 6.12 a large kmalloc is traced a second time, from inside the allocator.
    failed = f"ptr == 0 && {called_from(guest, 'pipe_resize_ring')}"
    assert count(guest, "failures=40", "kmem:kmalloc", failed) == 40


@pytest.mark.guest(kernels=["6.12"])
def test_vmalloc_areas_are_exact(guest: Machine) -> None:
    assert count(guest, "vmallocs=40", "vmalloc:alloc_vmap_area", "failed == 0") == 40


def test_the_other_steps_run(machine: Machine) -> None:
    machine.run("kmem-workload comm=other pin=0 timerfd=5 close=all connections=5 forks=2 "
                "lookups=.:5 touch-pages=5 kvmallocs=5 vmallocs=5 churn=0.05 sleep=0.01")


@pytest.mark.guest(kernels=["6.1"])
@pytest.mark.parametrize("layout, hierarchies", [
    ("hybrid", {"", "memory", "pids", "perf_event"}),
    ("hybrid-perf-v2", {"", "memory", "pids"}),
    ("v1", {"memory", "pids", "perf_event"}),
    ("v2-fresh", {""}),
])
def test_a_cgroup_spans_the_layout(guest: Machine, layout: str, hierarchies: set[str]) -> None:
    cgroup = guest.cgroup("web")
    lines = guest.run(f"cat /proc/$(kmem-workload {cgroup.join} hold)/cgroup").stdout.split()
    assert {line.split(":")[1] for line in lines if line.endswith(cgroup.path)} == hierarchies


@pytest.mark.guest(cpus=3, offline_cpu=True, fresh=True)
def test_the_offline_cpu_can_come_online(guest: Machine) -> None:
    assert guest.read("/sys/devices/system/cpu/online") == b"0-1\n"
    guest.run("echo 1 >/sys/devices/system/cpu/cpu2/online; kmem-workload pin=2")


@pytest.mark.guest(engines=True)
@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_an_engine_runs_the_workload(guest: Machine, engine: str) -> None:
    output = guest.run(f"{engine} run --rm --network none {IMAGE} "
                       "sh -c 'kmem-workload eventfd=5000 lookups=/:10 print-ns'")
    outside = guest.run("kmem-workload print-ns")
    assert json.loads(output.stdout)["pidns"] != json.loads(outside.stdout)["pidns"]
