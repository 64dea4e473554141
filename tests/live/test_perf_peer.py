"""kmem reads what perf records on each kernel, and agrees with `perf kmem stat`."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import pytest

from tests.live.recorder import EVENTFD, NAMESPACES, Capture, need_program, on_one_guest
from tests.machine import Kmem, Machine

# The thread that follows BPF programs takes a second to end.
PERF = "perf record -q --no-bpf-event"
RECORD = f"{PERF} -a -m 16M"
SLAB = "-e 'kmem:kmalloc*,kmem:kmem_cache_alloc*,kmem:kfree,kmem:kmem_cache_free'"
# perf's build-id cache would go to the user's home directory.
NO_CACHE = "--no-buildid-cache"
STYLES = {
    "plain": f"perf kmem record -q -m 16M {NO_CACHE} -o plain",
    "tagged": f"{RECORD} {SLAB} --all-cgroups --namespaces {NO_CACHE} -o tagged",
    "stacks": f"{RECORD} {SLAB} -g -B -o stacks",
    "zstd": f"{RECORD} {SLAB} -z -B -o zstd",
    "pipe": f">pipe {RECORD} {SLAB} -o -",
}
AT_HOME = ["plain", "zstd", "pipe"]  # Only the first has a build id.
KVMALLOCS = 7
KVMALLOC_BYTES = 20000


@dataclass
class PerfFiles:
    paths: dict[str, Path]
    kallsyms: Path
    cgroup: str
    identity: dict[str, int]
    stat: str  # what `perf kmem stat` says of the plain one
    at_home: dict[str, Any]  # kmem's reports on their own machine, without --kallsyms


def record_with_perf(machine: Machine) -> PerfFiles:
    need_program(machine, "perf")
    cgroup = machine.cgroup("web")
    work = (f"kmem-workload {cgroup.join} comm=worker unshare=uts eventfd=290 close=250 "
            f"kvmallocs={KVMALLOCS} print-ns hold")
    printed = {style: machine.run(f"{command} -- sh -c '{work} >&2'").stderr
               for style, command in STYLES.items()}
    return PerfFiles(
        {style: machine.fetch(style) for style in STYLES}, machine.fetch("/proc/kallsyms"),
        cgroup.path, json.loads(re.findall("{.*}", printed["tagged"])[0]),
        machine.run("LC_ALL=C perf kmem -i plain stat").stdout,
        {style: json.loads(machine.run(f"kmem report -i {style} -s function --format=json").stdout)
         for style in AT_HOME})


@pytest.fixture
def files(once: Callable[..., PerfFiles], machine: Machine) -> PerfFiles:
    return once(record_with_perf, machine)


def named(kmem: Kmem, files: PerfFiles, style: str) -> Capture:
    return Capture(kmem, files.paths[style], "--kallsyms", files.kallsyms)


@pytest.mark.every_kernel
def test_totals_equal_those_of_perf_kmem_stat(kmem: Kmem, files: PerfFiles) -> None:
    """perf counts both events of a large kmalloc that is traced twice, and kmem counts one."""
    capture = named(kmem, files, "plain")
    summary = capture.summary
    large = [event for event in capture.events()
             if event["kind"] == "alloc" and int(event["bytes_req"]) == KVMALLOC_BYTES]
    assert summary["duplicates"] >= len(large) - KVMALLOCS >= 0
    theirs = [int(re.findall(pattern, files.stat)[0].replace(",", "")) for pattern in (
        r"Cross CPU allocations: [\d,]+/([\d,]+)", r"Total bytes requested: ([\d,]+)",
        r"Total bytes allocated: ([\d,]+)")]
    print(f"{summary['duplicates']} duplicates; perf says {theirs}")
    assert summary["allocs"] + summary["failed"] + summary["duplicates"] == theirs[0]
    if summary["duplicates"] == len(large) - KVMALLOCS:
        assert [summary["bytes_req"] + summary["duplicates"] * KVMALLOC_BYTES,
                summary["bytes_alloc"] + summary["duplicates"] * int(large[0]["bytes_alloc"])
                ] == theirs[1:]


@pytest.mark.parametrize("style", STYLES)
def test_every_style_of_file_gives_the_workloads_numbers(kmem: Kmem, files: PerfFiles,
                                                         style: str) -> None:
    capture = named(kmem, files, style)
    row = capture.row(comm="worker", function=EVENTFD)
    assert (row["allocs"], row["live"]) == (290, 40)
    assert "perf's" not in capture.warnings and "stream" not in capture.warnings


@pytest.mark.every_kernel
def test_cgroups_and_namespaces_come_from_perfs_tags(kmem: Kmem, files: PerfFiles) -> None:
    row = named(kmem, files, "tagged").row(",".join(["cgroup,pid", *NAMESPACES]), comm="worker",
                                           function=EVENTFD)
    assert {key: row[key] for key in files.identity} == files.identity
    assert row["cgroup"] == files.cgroup


def test_missing_tags_are_unknown_with_a_hint(kmem: Kmem, files: PerfFiles) -> None:
    capture = named(kmem, files, "plain")
    assert capture.eventfds("cgroup", comm="worker") == {"[unknown]": 290}
    assert "--all-cgroups" in capture.warnings


@pytest.mark.every_kernel
def test_stacks_lead_from_the_system_call(kmem: Kmem, files: PerfFiles) -> None:
    row = named(kmem, files, "stacks").row("stack", comm="worker", function=EVENTFD)
    assert re.search(f"sys_eventfd2;{EVENTFD}$", row["stack"])


def test_an_import_reports_what_the_perf_data_does(kmem: Kmem, files: PerfFiles,
                                                   tmp_path: Path) -> None:
    kmem.run("import", files.paths["tagged"], "--kallsyms", files.kallsyms, "-o", "imported")
    direct, imported = named(kmem, files, "tagged"), Capture(kmem, tmp_path / "imported")
    assert imported.report("cgroup,callsite") == direct.report("cgroup,callsite")


@pytest.mark.parametrize("style", AT_HOME)
@pytest.mark.every_kernel
def test_the_running_kernel_names_its_own_file(files: PerfFiles, style: str) -> None:
    counts = {row["function"]: row["allocs"] for row in files.at_home[style]["rows"]}
    assert counts.get(EVENTFD, 0) >= 290, files.at_home[style]["summary"]["warnings"]


@on_one_guest
def test_the_same_release_is_no_proof_of_the_same_kernel(machine: Machine) -> None:
    """The file's processes have their vDSO under another name, so nothing ties it to this boot."""
    need_program(machine, "perf")
    machine.run(f"{RECORD} {SLAB} -B -o here -- true; LC_ALL=C sed 's/vdso]/none]/g' here >there")
    assert "not provably" in machine.run("kmem report -i there --format=json").stdout


@pytest.mark.parametrize("style", ["plain", "pipe"])
def test_another_kernel_does_not_name_it(guest: Machine, kmem: Kmem, files: PerfFiles,
                                         style: str) -> None:
    capture = Capture(kmem, files.paths[style])
    assert all(row["function"].startswith("0x") for row in capture.rows("function"))
    assert "not provably" in capture.warnings and "--kallsyms" in capture.warnings


def test_a_system_map_is_relocated(kmem: Kmem, files: PerfFiles, tmp_path: Path) -> None:
    """A System.map has the addresses from before the kernel chose its place, and no modules."""
    symbols = [line.split() for line in files.kallsyms.read_text().splitlines()]
    (tmp_path / "System.map").write_text("".join(
        f"{int(address, 16) - 0x200000:016x} {kind} {name}\n"
        for address, kind, name, *module in symbols if not module and kind in "tT"))
    capture = Capture(kmem, files.paths["plain"], "--kallsyms", "System.map")
    assert capture.eventfds("comm")["worker"] == 290


@on_one_guest
@pytest.mark.parametrize("options, cause", [
    ("-c 10", "sampled"), ("-F 100", "sampled"), ("--threads", "--threads")])
def test_a_file_that_would_mislead_is_refused(machine: Machine, options: str, cause: str) -> None:
    need_program(machine, "perf")
    machine.run(f"{RECORD} {SLAB} -B {options} -o odd -- kmem-workload eventfd=500")
    for path in machine.run("ls -d odd odd/data 2>/dev/null || true").stdout.split():
        result = machine.run(f"kmem report -i {path}", check=False)
        assert (result.status, result.stdout) == (1, "") and cause in result.stderr


@on_one_guest
def test_samples_of_other_events_and_layouts_may_lie_between(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run(f"{RECORD} -e cpu-clock/period=100000/ -e kmem:kmalloc/call-graph=fp/ "
                "-e kmem:kfree,kmem:kmem_cache_alloc,kmem:kmem_cache_free -B -o mixed -- "
                "kmem-workload comm=worker eventfd=290 close=250 hold")
    capture = Capture(kmem, machine.fetch("mixed"), "--kallsyms", machine.fetch("/proc/kallsyms"))
    row = capture.row(comm="worker", function=EVENTFD)
    assert (row["allocs"], row["live"]) == (290, 40) and "damaged" not in capture.warnings


@on_one_guest
def test_a_file_of_some_cpus_is_incomplete(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run(f"{PERF} -C 0 {SLAB} -B -o one -- kmem-workload pin=0 eventfd=10")
    capture = Capture(kmem, machine.fetch("one"))
    assert "perf recorded 1 of " in capture.warnings and not capture.summary["complete"]


@on_one_guest
def test_an_event_that_is_named_twice_counts_once(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run(f"{RECORD} {SLAB} {SLAB} -B -o twice -- "
                "kmem-workload comm=worker eventfd=290 close=250 hold")
    capture = Capture(kmem, machine.fetch("twice"), "--kallsyms", machine.fetch("/proc/kallsyms"))
    row = capture.row(comm="worker", function=EVENTFD)
    assert (row["allocs"], row["live"]) == (290, 40) and "twice" not in capture.warnings


@on_one_guest
@pytest.mark.parametrize("options", [
    "--overwrite", "--all-user", "--filter 'ptr != 0x5ec2e7'", "--exclude-perf", "-G {cgroup}",
    "-D 1-2,3-4", "--switch-output"])
def test_an_option_that_leaves_events_out_is_named(machine: Machine, kmem: Kmem,
                                                   options: str) -> None:
    need_program(machine, "perf")
    cgroup = machine.cgroup("web").path.lstrip("/")
    # After the last range of -D, perf ends its command and itself with SIGTERM.
    machine.run(f"rm -f part*; {RECORD} {SLAB} {options.format(cgroup=cgroup)} -B -o part -- "
                "sleep 0.1 || [ $? = 143 ]; kmem import -o imported part*")
    capture = Capture(kmem, machine.fetch("imported"))
    assert options.split()[0] in capture.warnings and not capture.summary["complete"]
    assert "5ec2e7" not in capture.run("info").stdout + capture.warnings


@on_one_guest
def test_a_stream_whose_perf_was_killed_is_incomplete(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run(f"{RECORD} {SLAB} -o - -- sh -c 'kmem-workload eventfd=290; kill -KILL $PPID' "
                ">killed", check=False)
    capture = Capture(kmem, machine.fetch("killed"))
    assert "survives a kill" in capture.warnings and not capture.summary["complete"]


@on_one_guest
def test_what_perf_lost_is_reported(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run(f"{PERF} -a -m 1 {SLAB} -B -o lossy -- sh -c "
                "'kill -STOP $PPID; kmem-workload eventfd=1000; kill -CONT $PPID; "
                "kmem-workload churn=0.5'")
    summary = Capture(kmem, machine.fetch("lossy")).summary
    assert summary["lost"] >= 1000 and not summary["complete"]
