"""kmem stat counts by cgroup, for as many cgroups as come and go."""

import csv
import io
import json
import re
from dataclasses import dataclass
from shlex import quote
from typing import Any

import pytest

from tests.live.recorder import Row, freeze, on_one_guest
from tests.live.scenes import (KVMALLOC_WASTE, RINGS, Once, Scene, only, parent_of, total,
                               with_source)
from tests.machine import Job, Kmem, Machine

CGROUPS = 1000
EVENTFDS = 10
COUNTS = ("allocs", "bytes_req", "bytes_alloc", "failed")


def stat(machine: Machine, options: str, steps: str) -> Any:
    return json.loads(machine.run(
        f"kmem stat {RINGS} --format=json {options} -- kmem-workload {steps}", timeout=600).stdout)


def start_intervals(machine: Machine, options: str) -> Job:
    job = machine.start(f"kmem stat {RINGS} -I 200 {options}")
    machine.wait_until(f"[ -s {job.files}/stdout ]")
    return job


def await_lines(job: Job, count: int) -> None:
    """Waits for that many more lines of output."""
    lines = f"$(wc -l <{job.files}/stdout)"
    goal = int(job.machine.run(f"echo {lines}").stdout) + count
    job.machine.wait_until(f"[ {lines} -ge {goal} ]")


@dataclass(frozen=True)
class Crowd:
    recording: Scene
    report: Any


def count_a_crowd(machine: Machine, source: str) -> Crowd:
    many = machine.cgroup("many")
    result = machine.run(f"""
        ulimit -n 256
        kmem record {RINGS} --source perf -G {many.path} -- \\
            kmem stat {RINGS} --source {source} --format=json -- \\
            kmem-workload cgroups={many.directory}:{CGROUPS}:{EVENTFDS}""", timeout=900)
    return Crowd(Scene(machine.fetch("kmem.data"), many.path), json.loads(result.stdout))


@pytest.fixture
def crowd(machine: Machine, source: str, once: Once) -> Crowd:
    return once(with_source(count_a_crowd, source), machine)


def test_each_of_1000_new_cgroups_has_its_row(crowd: Crowd, source: str) -> None:
    allocs = {row["cgroup"]: row["allocs"] for row in crowd.report["rows"]}
    assert [number for number in range(CGROUPS)
            if allocs.get(crowd.recording.path(str(number)), 0) < EVENTFDS] == []
    assert crowd.report["summary"]["source"] == source and "[unknown]" not in allocs


def test_stat_agrees_with_record(crowd: Crowd, kmem: Kmem) -> None:
    def figures(rows: list[Row]) -> dict[str, list[int]]:
        return {row["cgroup"]: [row[name] for name in COUNTS] for row in rows
                if row["cgroup"].startswith(crowd.recording.path(""))}

    recorded = figures(crowd.recording.rows(kmem, "*", "--sort=cgroup"))
    assert len(recorded) == CGROUPS and figures(crowd.report["rows"]) == recorded


def test_stat_claims_nothing_about_frees(crowd: Crowd) -> None:
    assert all(crowd.report["rows"][0][name] is None for name in ("frees", "live", "live_bytes"))
    assert crowd.report["summary"]["older_frees"] is None
    assert not any("live" in warning for warning in crowd.report["summary"]["warnings"])


def test_counters_in_the_kernel_have_no_number_of_records(crowd: Crowd, source: str) -> None:
    assert (crowd.report["summary"]["records"] is None) == (source == "bpf")


@pytest.mark.every_kernel
def test_failures_are_counted(guest: Machine, source: str) -> None:
    cgroup = guest.cgroup("failing")
    report = stat(guest, f"--source {source}", f"{cgroup.join} failures=40")
    assert only(report["rows"], cgroup=cgroup.path)["failed"] == 40


@pytest.mark.every_kernel
def test_a_large_kvmalloc_counts_once(machine: Machine, source: str) -> None:
    cgroup = machine.cgroup("large")
    report = stat(machine, f"--source {source}", f"{cgroup.join} kvmallocs=500")
    assert only(report["rows"], cgroup=cgroup.path)["waste"] // KVMALLOC_WASTE in range(500, 503)


@pytest.mark.every_kernel
def test_a_kvmalloc_that_vmalloc_serves_is_no_failure(guest: Machine, source: str) -> None:
    cgroup = guest.cgroup("fallbacks")
    report = stat(guest, f"--source {source}", f"{cgroup.join} fallbacks=3")
    assert only(report["rows"], cgroup=cgroup.path)["failed"] == 0


def test_large_kmallocs_at_a_reused_address_each_count(machine: Machine, source: str) -> None:
    cgroup = machine.cgroup("pairs")
    report = stat(machine, f"--source {source}", f"{cgroup.join} large-pairs=200")
    assert only(report["rows"], cgroup=cgroup.path)["waste"] // (16384 - 10240) in range(400, 403)


@on_one_guest
def test_cgroups_that_are_made_while_it_ends_are_named_or_not_counted(machine: Machine,
                                                                      source: str) -> None:
    many = machine.cgroup("many")
    machine.start(f"kmem-workload cgroups={many.directory}:1500:1000")
    for _ in range(3):
        report = json.loads(machine.run(f"kmem stat --source {source} -d 0.1 --format=json").stdout)
        assert "[unknown]" not in {row["cgroup"] for row in report["rows"]}


@pytest.mark.guest(kernels=["6.12"])
@pytest.mark.usefixtures("bpf")
def test_cgroups_whose_records_were_lost_make_room_in_the_map(guest: Machine) -> None:
    job = start_intervals(guest, "--source bpf --max-cgroups 16 --format=json")
    # Long paths fill the side band's ring while kmem is frozen.
    deep = guest.cgroup("/".join(["x" * 200] * 4)).directory
    unseen, late = guest.cgroup("unseen").directory, guest.cgroup("late")
    freeze(job)
    guest.run(f"cd {deep}; seq 700 | xargs kmem-workload pin=0 exec mkdir; "
              "seq 700 | xargs kmem-workload pin=0 exec rmdir; "
              f"kmem-workload pin=0 cgroups={unseen}:20:5 exec true; "
              f"kmem-workload pin=0 exec sh -c 'rmdir {unseen}/[0-9]*'")
    job.signal("CONT")
    await_lines(job, 10)
    guest.run(f"kmem-workload {late.join} eventfd=5")
    reports = [json.loads(line) for line in job.stop().stdout.splitlines()]
    assert any("about tasks and cgroups" in text for text in reports[-1]["summary"]["warnings"])
    assert late.path in {row["cgroup"] for report in reports for row in report["rows"]}


def test_a_pattern_selects_by_path(machine: Machine, source: str) -> None:
    many = machine.cgroup("many")
    report = stat(machine, f"--source {source} --for-each-cgroup '^{many.path}/1.$'",
                  f"cgroups={many.directory}:30:5")
    assert {row["cgroup"] for row in report["rows"]} == {f"{many.path}/{n}" for n in range(10, 20)}


def test_intervals_give_their_own_counts_up_to_a_cgroups_death(machine: Machine,
                                                               source: str) -> None:
    cgroup = machine.cgroup("lxc.payload.web", create=False)
    job = start_intervals(machine, f"--source {source} --format=json")
    machine.run(f"kmem-workload {cgroup.join} kvmallocs=300")
    machine.wait_until(f"grep -q {cgroup.path} {job.files}/stdout")
    await_lines(job, 2)
    machine.run(f"kmem-workload {cgroup.join} kvmallocs=200; rmdir {cgroup.directory}")
    await_lines(job, 5)
    intervals = [[row for row in json.loads(line)["rows"] if row["cgroup"] == cgroup.path]
                 for line in job.stop("INT").stdout.splitlines()]
    rows = sum(intervals, [])
    assert len(rows) >= 2 and {row["container"] for row in rows} == {"web"}
    assert total(rows, "waste") // KVMALLOC_WASTE in range(500, 505)
    assert intervals[0] == intervals[-1] == []


def test_csv_intervals_share_one_heading(machine: Machine) -> None:
    cgroup = machine.cgroup("web")
    output = machine.run(f"kmem stat {RINGS} -I 100 --format=csv -- "
                         f"kmem-workload {cgroup.join} kvmallocs=100 sleep=1 kvmallocs=100").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    ours = [row for row in rows if row["cgroup"] == cgroup.path]
    assert sum(int(row["waste"]) for row in ours) // KVMALLOC_WASTE in range(200, 203)
    times = [float(row["time"]) for row in rows]
    assert times == sorted(times)


@pytest.mark.usefixtures("bpf")
def test_a_full_map_counts_into_an_overflow_row(machine: Machine) -> None:
    many = machine.cgroup("many")
    report = stat(machine, "--source bpf --max-cgroups 16", f"cgroups={many.directory}:60:100")
    ours = [row for row in report["rows"] if row["cgroup"].startswith(many.path + "/")]
    assert 0 < len(ours) <= 16
    assert only(report["rows"], cgroup="[overflow]")["allocs"] >= (60 - len(ours)) * 100
    assert any("--max-cgroups" in warning for warning in report["summary"]["warnings"])


@pytest.mark.usefixtures("bpf")
def test_dead_cgroups_make_room_in_the_map(guest: Machine) -> None:
    job = start_intervals(guest, "--source bpf --max-cgroups 16 --format=json")
    for batch in "abc":
        directory = guest.cgroup(batch).directory
        guest.run(f"kmem-workload cgroups={directory}:10:5; rmdir {directory}/[0-9]")
        await_lines(job, 8)
    paths = {row["cgroup"] for line in job.stop().stdout.splitlines()
             for row in json.loads(line)["rows"]}
    assert "[overflow]" not in paths
    assert paths >= {f"{parent_of(guest)}/{batch}/{n}" for batch in "abc" for n in range(10)}


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_a_tenants_names_stay_text(machine: Machine, form: str) -> None:
    names = ["lxc.payload.=1+1", 'lxc.payload.a,"b', "lxc.payload.\033[31mred"]
    steps = " ".join(f"{machine.cgroup(name, create=False).join} eventfd=5" for name in names)
    invalid = f"cgroup={quote(machine.cgroup('bad', create=False).directory)}$(printf '\\377')"
    output = machine.run(f"kmem stat --format={form} --for-each-cgroup {parent_of(machine)}/ -- "
                         f"kmem-workload {steps} {invalid} eventfd=5").stdout
    assert not re.search("[\033\udc80-\udcff]", output) and "31mred" in output
    if form == "json":
        assert {row["container"] for row in json.loads(output)["rows"]} > {
            name.removeprefix("lxc.payload.") for name in names}
    if form == "csv":
        containers = [row["container"] for row in csv.DictReader(io.StringIO(output))]
        assert len(containers) == 4 and 'a,"b' in containers and "=1+1" not in containers


def test_stat_passes_on_the_commands_status(machine: Machine) -> None:
    result = machine.run("kmem stat -- sh -c 'exit 7'", check=False)
    assert result.status == 7 and result.stdout.count("CGROUP") == 1


def test_perf_kmem_stat_is_pointed_to_report(kmem: Kmem) -> None:
    result = kmem.run("stat", "--caller", check=False)
    assert result.status == 2 and "kmem report" in result.stderr
