"""Events that cannot be recorded are counted, stored and reported."""

import json
import re
from collections import Counter

import pytest

from tests.live.recorder import (EVENTFD, Capture, await_recording, fetch, freeze, need_program,
                                 need_two_cpus, on_the_host, recording, start_recorder,
                                 stop_recorder)
from tests.machine import Job, Kmem, Machine

ONE_PAGE = "-m 1"
# A free of NULL or of the zero-size pointer is no event of kmem's.
REAL_FREES = "-e kmem:kfree --filter 'ptr > 16' -e kmem:kmem_cache_free"
ALL_FREES = "-e kmem:kfree,kmem:kmem_cache_free"
ALLOCATIONS = "-e 'kmem:kmalloc*,kmem:kmem_cache_alloc*'"


def witness(events: str, output: str) -> str:
    return f"perf stat -a -x, -o {output} {events} --"


def witnessed(machine: Machine, output: str) -> int:
    return sum(map(int, re.findall(rb"^(\d+),", machine.read(output), re.MULTILINE)))


def resume_and_end(job: Job) -> str:
    """No event fits after the last that was lost, so the kernel never announces the loss."""
    job.signal("INT")
    return stop_recorder(job, "CONT").stderr


def assert_loss_is_reported(capture: Capture, said: str) -> None:
    lost = capture.summary["lost"]
    assert not capture.summary["complete"] and not capture.summary["all_frees_seen"]
    assert sum(row["count"] for row in capture.report()["loss"] if row["cause"] == "lost") == lost
    assert f"{lost} events were lost" in said and f"{lost} events were lost" in capture.warnings
    assert capture.run("report", "--strict", check=False).status == 3


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
@pytest.mark.every_kernel
def test_recorded_plus_lost_is_exactly_what_happened(guest: Machine, kmem: Kmem,
                                                     stopped: bool) -> None:
    job = start_recorder(guest, f"{ONE_PAGE} --no-slab -e syscalls:sys_enter_eventfd2")
    if stopped:
        freeze(job)
    guest.run("kmem-workload pin=0 eventfd=3000 pin=1 eventfd=2000")
    said = resume_and_end(job)
    capture = fetch(guest, kmem)
    counts = {row["cpu"]: row["events"] for row in capture.rows("cpu")}
    for row in capture.report()["loss"]:
        if row["cause"] == "lost":
            counts[row["cpu"]] = counts.get(row["cpu"], 0) + row["count"]
    assert counts == {0: 3000, 1: 2000}
    if stopped:
        assert_loss_is_reported(capture, said)


def test_slab_events_recorded_plus_lost_lie_between_two_counts_by_perf(
        machine: Machine, kmem: Kmem, source: str) -> None:
    """One count starts before the recording and ends after it. The other lies within it."""
    need_program(machine, "perf")
    outer = await_recording(machine, machine.start(
        f"{witness(f'{ALLOCATIONS} {ALL_FREES}', 'outer')} "
        f"sh -c 'echo $$ >pid; exec kmem record --source={source} {ONE_PAGE}'"))
    job = Job(machine, int(machine.read("pid")), outer.files)
    freeze(job)
    machine.run(f"{witness(f'{ALLOCATIONS} {REAL_FREES}', 'inner')} kmem-workload "
                + "eventfd=1000 close=all " * (40 if machine.is_guest else 200))
    said = resume_and_end(job)
    capture = fetch(machine, kmem)
    total = sum(capture.summary[name] for name in ("records", "lost", "missed"))
    assert witnessed(machine, "inner") <= total <= witnessed(machine, "outer")
    assert_loss_is_reported(capture, said)


def frees_between_the_marks(capture: Capture) -> tuple[int, int]:
    """Counts between the inner two and the outer two of each CPU's four eventfds from `mark`.

    An interrupt can come after one source has seen a mark and before the other has, so only one
    source's inner span is sure to lie within the other's outer span.
    """
    marks: Counter[str] = Counter()
    frees: Counter[int] = Counter()
    for line in capture.run("script").stdout.splitlines():
        _, kind, event, cpu, rest = line.split(" ", 4)
        marks[cpu] += kind == "alloc" and " comm=mark " in rest and f"={EVENTFD}+" in rest
        frees[marks[cpu]] += kind == "free" and event.startswith("event=kmem:")
    assert marks["cpu=0"] == marks["cpu=1"] == 4
    return frees[2], frees[1] + frees[2] + frees[3]


@pytest.mark.parametrize("source", ["bpf"], indirect=True)
@pytest.mark.every_kernel
def test_what_bpf_misses_under_churn_is_counted(machine: Machine, kmem: Kmem, source: str) -> None:
    need_two_cpus(machine)
    rounds = 2 if machine.is_guest else 15
    mark = "kmem-workload comm=mark pin=0 eventfd=2 pin=1 eventfd=2"
    with recording(machine, kmem, ["bpf", "perf"], "-m 64M") as scene:
        machine.run(f"""
            {mark}
            kmem-workload pin=0 {'connections=200 timer-allocs=20 ' * rounds} &
            kmem-workload pin=1 {'forks=10 loop=1000 ' * rounds}
            wait $!
            {mark}""")
    bpf, perf = scene.captures.values()
    assert bpf.summary["lost"] == perf.summary["lost"] == perf.summary["missed"] == 0
    missed = bpf.summary["missed"]
    (bpf_inner, bpf_outer), (perf_inner, perf_outer) = map(frees_between_the_marks, (bpf, perf))
    assert bpf_inner <= perf_outer and perf_inner <= bpf_outer + missed
    said = scene.recorders["bpf"].wait().stderr
    assert (f"{missed} missed" in said) == (missed > 0) == ("were missed" in bpf.warnings)
    assert bpf.summary["complete"] == (missed == 0)


@on_the_host
def test_a_stalled_reader_becomes_loss_and_not_memory(machine: Machine, kmem: Kmem,
                                                      source: str) -> None:
    def peak_after_load() -> int:
        machine.run(f"kmem-workload {cgroup.join} loop={loops}")
        return int(machine.run(f"awk '/VmHWM/ {{print $2}}' /proc/{job.pid}/status").stdout) << 10

    loops = 200_000
    cgroup = machine.cgroup("load")
    machine.run("mkfifo pipe go")
    reader = machine.start("sh -c 'exec <pipe; : <go; exec cat >kmem.data'")
    job = start_recorder(machine, f"--source={source} -m 4M -o pipe")
    first, second = peak_after_load(), peak_after_load()
    machine.run(": >go")
    said = stop_recorder(job).stderr
    reader.wait()
    capture = fetch(machine, kmem)
    print(f"peak {first >> 20} MiB, then {second >> 20} MiB; {capture.summary['lost']} lost")
    assert second - first < 32 << 20
    # Each loop allocates and frees an eventfd, two files and a datagram, at the least.
    assert capture.summary["records"] + capture.summary["lost"] >= 2 * loops * 8
    assert_loss_is_reported(capture, said)


@on_the_host
def test_recording_goes_on_after_a_stop_and_names_are_rescanned(machine: Machine, kmem: Kmem,
                                                                source: str) -> None:
    cgroup = machine.cgroup("unannounced", create=False)
    removed = machine.cgroup("removed")
    machine.run("mkfifo ready go")
    with recording(machine, kmem, [source], "-m 1M") as scene:
        machine.run(f"kmem-workload {removed.join} eventfd=1")
        freeze(scene.recorders[source])
        # The renames overflow the ring of records about tasks, and the loop the ring of events.
        machine.run("kmem-workload pin=0 loop=10000")
        machine.run("taskset 1 sh -c 'for i in $(seq 40000); do printf x >/proc/self/comm; done'")
        machine.run(f"taskset 1 rmdir {removed.directory}")
        job = machine.start(f"taskset 1 kmem-workload {cgroup.join} comm=survivor meet=ready "
                            "meet=go eventfd=15")
        machine.run(": >ready")
        scene.recorders[source].signal("CONT")
        machine.wait_until(f"kmem info -i {source}.kmem 2>&1 | grep -q 'scanned them again'", 60)
        machine.run(": >go")
        job.wait()
    capture = scene.captures[source]
    assert capture.summary["lost"] > 0
    assert capture.eventfds("comm", cgroup=cgroup.path) == {"survivor": 15}
    overview = capture.run("report", f"--filter=cgroup={removed.path}", "--format=json").stdout
    assert [row["exited"] for row in json.loads(overview)["rows"]] == [True]
