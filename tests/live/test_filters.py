"""--filter in record and top: the counts stay exact, and the kernel drops the rest."""

import pytest

from tests.live.recorder import EVENTFD, fetch, on_one_guest
from tests.machine import Kmem, Machine

# Each lookup makes at least two events that no filter below lets pass.
NOISE = 4000
WORK = f"eventfd=300 close=100 lookups=.:{NOISE} large-pairs=7 kvmallocs=5 hold"


@pytest.mark.every_kernel
@pytest.mark.parametrize("filters", [
    f"function={EVENTFD}", "cache=kmalloc-64", "size=64",
    f"size=32,64 --filter callsite={EVENTFD}"])
def test_the_kernel_records_little_beyond_the_selection(machine: Machine, kmem: Kmem, source: str,
                                                        filters: str) -> None:
    cgroup = machine.cgroup("web")
    machine.run(f"kmem record -g --no-snapshot --source={source} --filter {filters} -- "
                f"kmem-workload {cgroup.join} {WORK}")
    capture = fetch(machine, kmem)
    row = capture.row(cgroup=cgroup.path, function=EVENTFD)
    assert (row["allocs"], row["live"]) == (300, 200)
    assert {row["size"] for row in capture.rows("size")} == {64}
    assert capture.summary["selection"] and "this is a selection" in capture.warnings
    # perf cannot tell which frees are of the selection.
    assert capture.summary["records"] - (
        capture.summary["older_frees"] if source == "perf" else 0) < NOISE


@pytest.mark.guest(kernels=["6.12"])
def test_a_named_cache_a_large_kmalloc_and_a_caller_of_kvmalloc_pass(guest: Machine, kmem: Kmem,
                                                                     bpf: None) -> None:
    cgroup = guest.cgroup("web")

    def record(filters: str) -> list[dict[str, int]]:
        guest.run(f"kmem record -g --no-snapshot --filter {filters} -- kmem-workload {cgroup.join} "
                  "eventfd=300 large-pairs=7 unshare=ipc messages=30 hold")
        return fetch(guest, kmem).rows("cache,function", cgroup=cgroup.path)

    [files] = record("cache=filp")
    assert 300 <= files["live"] < 310
    assert sum(row["allocs"] for row in record("cache=kmalloc-large")) == 14
    assert [row["live"] for row in record("cache=msg_msg-512")] == [30]
    assert {row["function"] for row in record("function=alloc_fdtable")} == {"alloc_fdtable"}


@on_one_guest
def test_a_service_is_selected_without_its_suffix(machine: Machine, kmem: Kmem) -> None:
    service, other = machine.cgroup("kmem-test-web.service"), machine.cgroup("other.service")
    work = f"kmem-workload {service.join} eventfd=3 {other.join} eventfd=4"
    machine.run(f"kmem record -G kmem-test-web -- {work}")
    assert fetch(machine, kmem).eventfds("cgroup") == {service.path: 3}
    machine.run(f"kmem record -- {work}")
    rows = fetch(machine, kmem).report("cgroup", "-G", "kmem-test-web")["rows"]
    assert [row["cgroup"] for row in rows] == [service.path]


@on_one_guest
def test_other_keys_apply_when_the_capture_is_read(machine: Machine, kmem: Kmem) -> None:
    machine.run("kmem record --filter comm=kept,other -- kmem-workload comm=kept eventfd=3 "
                "comm=other eventfd=4 comm=dropped eventfd=5")
    capture = fetch(machine, kmem)
    assert capture.eventfds("comm") == {"kept": 3, "other": 4}
    assert {event["comm"] for event in capture.events() if event["kind"] == "alloc"} == {
        "kept", "other"}
    # A filter of the report narrows the recording's, and cannot widen it.
    rows = capture.report("comm", "--filter=comm=kept,dropped")["rows"]
    assert [row["comm"] for row in rows] == ["kept"]


@on_one_guest
@pytest.mark.usefixtures("bpf")
def test_a_sample_takes_a_filter(machine: Machine, kmem: Kmem) -> None:
    cgroup = machine.cgroup("web")
    machine.run(f"kmem record --sample --filter function={EVENTFD} -- kmem-workload {cgroup.join} "
                "grow=3:2 hold")
    assert [(row["function"], row["live"]) for row in fetch(machine, kmem).rows(
        "function", cgroup=cgroup.path)] == [(EVENTFD, 6)]


@on_one_guest
def test_top_shows_the_selection_alone(machine: Machine) -> None:
    job = machine.start("kmem-workload grow=20:60")
    shown = machine.run(f"kmem top -b -n 2 -s function --filter function={EVENTFD}").stdout
    job.stop("TERM")
    assert f"\n{EVENTFD} " in shown and "alloc_empty_file" not in shown
    assert "this is a selection" in shown


@on_one_guest
@pytest.mark.parametrize("typed, status, remedy", [
    ("cache=dentyr", 1, "'dentry'"), ("function=do_evenfd", 1, f"'{EVENTFD}'"),
    ("size=63", 1, "'64'"), ("srcline=x", 2, "kmem report"), ("colour=red", 2, "kmem list")])
def test_what_cannot_match_is_refused_at_once(machine: Machine, typed: str, status: int,
                                              remedy: str) -> None:
    result = machine.run(f"kmem record --filter {typed} -- touch started", check=False)
    assert result.status == status and remedy in result.stderr
    machine.run("! ls started kmem.data 2>/dev/null | grep .")


@on_one_guest
def test_a_filter_on_the_system_call_brings_the_stacks_that_it_needs(machine: Machine,
                                                                     kmem: Kmem) -> None:
    cgroup = machine.cgroup("web")
    machine.run("kmem record --no-snapshot --filter syscall=eventfd2 -- "
                f"kmem-workload {cgroup.join} eventfd=300")
    assert fetch(machine, kmem).eventfds("syscall", cgroup=cgroup.path) == {"eventfd2": 300}
