"""The BPF source keeps its hooks, stacks and exact counts on every kernel, under preemption too.

These tests run once for each compiler of the BPF programs.
"""

import json

import pytest

from tests.live.incidents import figures
from tests.live.recorder import (EVENTFD, Row, on_one_guest, recording, start_recorder,
                                 stop_recorder, sysctl)
from tests.live.scenes import only
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"])]
fully_preemptible = pytest.mark.guest(kernels=["6.12", "newest"], boot="preempt=full")

TRACEPOINTS, HOOKS = 4, 4


def test_closed_timerfds_leave_nothing_live_and_have_their_stacks(guest: Machine,
                                                                  kmem: Kmem) -> None:
    cgroup = guest.cgroup("timers")
    with recording(guest, kmem, ["bpf"], "-g") as scene:
        guest.run(f"kmem-workload {cgroup.join} timerfd=400 close=all")
    rows = [row for row in scene.captures["bpf"].rows("function,stack", cgroup=cgroup.path)
            if "timerfd_create" in row["function"]]
    assert [(row["allocs"], row["live"]) for row in rows] == [(400, 0)]
    assert rows[0]["stack"].startswith("entry_SYSCALL_64")


def test_the_scan_counts_dentries_exactly(guest: Machine) -> None:
    cgroup = guest.cgroup("probe")
    report = guest.run(f"kmem-workload {cgroup.join} lookups=.:1000; "
                       "kmem snapshot --view=dentries --sort=cgroup --format=json").stdout
    row = only(json.loads(report)["directories"], cgroup=cgroup.path, directory=guest.scratch)
    assert row["negative"] == 1000


def compete(machine: Machine, tasks: int, steps: str) -> str:
    """A script in which tasks share CPU 0, each in its cgroup, and all begin at once."""
    joins = [machine.cgroup(f"busy/{task}").join for task in range(tasks)]
    return "\n".join([*(f"mkfifo go{task}; kmem-workload pin=0 {join} meet=go{task} {steps} &"
                        for task, join in enumerate(joins)),
                      *(f": >go{task}" for task in range(tasks)), "wait"])


def record_competitors(guest: Machine, kmem: Kmem, tasks: int) -> tuple[Row, Row, Row]:
    """Returns the summary, and the one row each of the eventfds and of the timerfds."""
    with recording(guest, kmem, ["bpf"], "-g -m 64M") as scene:
        guest.run(compete(guest, tasks, "eventfd=6000 timerfd=1000 close=all"), timeout=600)
    rows = scene.captures["bpf"].rows("function,stack")
    [timerfds] = [row for row in rows if "timerfd_create" in row["function"]]
    return scene.captures["bpf"].summary, only(rows, function=EVENTFD), timerfds


@fully_preemptible
def test_two_tasks_that_preempt_each_other_are_recorded_exactly(guest: Machine,
                                                                kmem: Kmem) -> None:
    _, eventfds, timerfds = record_competitors(guest, kmem, 2)
    assert (eventfds["allocs"], timerfds["allocs"], timerfds["live"]) == (12000, 2000, 0)


@fully_preemptible
def test_three_such_tasks_miss_few_events_and_each_is_counted(guest: Machine, kmem: Kmem) -> None:
    """Three tasks can keep all three copies of a program busy for a moment."""
    summary, eventfds, timerfds = record_competitors(guest, kmem, 3)
    absent = [18000 - eventfds["allocs"], 3000 - timerfds["allocs"], timerfds["live"]]
    # Without stand-ins, 0.2% of the events or more are missed.
    assert min(absent) >= 0 and sum(absent) <= min(summary["missed"], 10)


@fully_preemptible
def test_stat_counts_tasks_that_preempt_each_other_exactly(guest: Machine) -> None:
    guest.write("busy.sh", compete(guest, 2, "eventfd=6000 kvmallocs=500"))
    guest.run("kmem stat --source=perf -m 64M --format=json -o perf.json -- "
              "kmem stat --source=bpf --format=json -o bpf.json -- sh -e busy.sh", timeout=600)
    reports = {source: json.loads(guest.read(f"{source}.json")) for source in ("bpf", "perf")}
    for task in range(2):
        counts = {source: only(report["rows"], cgroup=guest.cgroup(f"busy/{task}").path)
                  for source, report in reports.items()}
        assert counts["bpf"]["allocs"] > 6000
        # Only perf cannot see bulk allocations, which have no waste.
        assert counts["bpf"]["waste"] == counts["perf"]["waste"]


def attached_programs(machine: Machine) -> int:
    job = start_recorder(machine, "--source=bpf")
    links = machine.run(f"grep -l ^link_type /proc/{job.pid}/fdinfo/* | wc -l").stdout
    stop_recorder(job)
    return int(links)


@pytest.mark.guest(kernels=["6.12"])
def test_a_kernel_that_does_not_preempt_has_one_stand_in(guest: Machine) -> None:
    assert attached_programs(guest) == TRACEPOINTS + HOOKS + 1


@pytest.mark.guest(kernels=["6.12"], boot="preempt=full")
def test_a_kernel_that_preempts_only_hooks_has_stand_ins_for_those(guest: Machine) -> None:
    assert attached_programs(guest) == TRACEPOINTS + 1 + 3 * HOOKS


@pytest.mark.guest(kernels=["6.12"])
def test_without_fentry_the_reason_is_plain_and_bpf_goes_on(guest: Machine) -> None:
    with sysctl(guest, "kernel.ftrace_enabled", 0):
        said = guest.run("kmem check").stdout
    assert "ok      the BPF source" in said and "fentry is switched off" in said


@on_one_guest
def test_learning_namespaces_adds_nothing_to_a_fork(machine: Machine, kmem: Kmem) -> None:
    def caused_by_kmem(source: str) -> int:
        cgroup = machine.cgroup(source)
        with recording(machine, kmem, [source], "-g") as scene:
            machine.run(f"kmem-workload {cgroup.join} forks=20")
        rows = scene.captures[source].rows("stack", cgroup=cgroup.path)
        assert sum(row["allocs"] for row in rows if "copy_process" in row["stack"]) >= 20
        return sum(row["allocs"] for row in rows if "perf_event_namespaces" in row["stack"])

    assert caused_by_kmem("perf") == caused_by_kmem("bpf") == 0


def test_the_payer_is_read_in_a_task_and_in_an_interrupt(guest: Machine, kmem: Kmem) -> None:
    watcher, opener, mapper = map(guest.cgroup, ("watcher", "opener", "mapper"))
    guest.run(f"""mkdir watched; : >watched/file
                  kmem-workload {watcher.join} watch=watched hold
                  kmem record -- sh -c 'kmem-workload {opener.join} opens=watched/file:300
                                        kmem-workload {mapper.join} bpf-hash=2000 hold'""")
    rows = kmem.json("report", "-i", guest.fetch("kmem.data"),
                     "--sort=owner,container,function")["rows"]
    live = {(row["owner"], row["container"], row["function"]): row["live"] for row in rows}
    assert live[watcher.path, opener.path, "inotify_handle_inode_event"] == 600
    assert live[mapper.path, "[interrupt]", "alloc_bulk"] == pytest.approx(2000, abs=200)


def test_percpu_memory_has_its_payer_too(guest: Machine, kmem: Kmem) -> None:
    mapper = guest.cgroup("mapper")
    guest.run(f"kmem record -e percpu -- kmem-workload {mapper.join} bpf-percpu=2000 hold")
    charged = figures(guest.read(f"{mapper.directory}/memory.stat").decode())["percpu"]
    rows = kmem.json("report", "-i", guest.fetch("kmem.data"), "--domain=percpu",
                     "--sort=owner,container")["rows"]
    row = only(rows, owner=mapper.path, container="[interrupt]")
    assert row["live"] == pytest.approx(2000, abs=200)
    assert row["charged_bytes"] == pytest.approx(charged, rel=0.05)
