"""Stacks, leaks, the timeline and diff, on workloads whose history is known."""

import re

import pytest

from tests.live.scenes import EVENTFD, Once, Scene, only, parent_of, record, total, with_source
from tests.machine import Kmem, Machine

CACHED = 3000
RATE = 100
SECONDS = 3
LEAKED = RATE * SECONDS
BURST = 2000
LOOKUPS = 300
TRACER = re.compile(r"^(bpf_prog_[0-9a-f]{16}|_*bpf_(trace|get_stack)|perf_(trace|tp|swevent)|"
                    r"_*traceiter|trace_|ftrace|bpf_trampoline|0x|\[unknown\])")


def live_through(machine: Machine, source: str) -> Scene:
    return record(machine, f"--source {source} -g -G {parent_of(machine)}", f"""
        kmem-workload cgroup=$CG/cache eventfd={CACHED} hold
        kmem-workload cgroup=$CG/probe lookups=.:{LOOKUPS}
        kmem-workload cgroup=$CG/timers timerfd=300 close=all
        kmem-workload cgroup=$CG/burst eventfd={BURST} close=all
        kmem-workload cgroup=$CG/leak grow={RATE}:{SECONDS} hold""")


@pytest.fixture
def scene(machine: Machine, source: str, once: Once) -> Scene:
    return once(with_source(live_through, source), machine)


@pytest.mark.every_kernel
def test_a_stack_runs_from_the_system_call_to_the_call_site(scene: Scene, kmem: Kmem) -> None:
    top = scene.rows(kmem, "probe", "--sort=stack", "--filter", "function=__d_alloc")[0]
    assert top["allocs"] == LOOKUPS
    assert re.match(r"entry_SYSCALL_64.*;do_faccessat;.*;d_alloc_parallel;(.*;)?__d_alloc$",
                    top["stack"])


@pytest.mark.every_kernel
def test_stacks_hold_no_frames_of_the_tracer(scene: Scene, kmem: Kmem) -> None:
    rows = scene.rows(kmem, "*", "--sort=function,stack")
    assert total(rows, "allocs") > CACHED + BURST + LEAKED
    frames = {frame for row in rows for frame in row["stack"].split(";")}
    assert sorted(filter(TRACER.match, frames)) == []
    assert [row for row in rows if row["stack"].split(";")[-1] != row["function"]] == []


def test_a_table_shows_the_heaviest_path_under_a_row(scene: Scene, kmem: Kmem) -> None:
    assert "do_faccessat" in scene.text(kmem, "probe", "--sort=callsite,live_bytes")


def test_the_leaks_are_what_was_kept(scene: Scene, kmem: Kmem) -> None:
    """Trends depend on the pace of the machine, so unit/test_trends.c tests those."""
    rows = scene.rows(kmem, "*", "--view=leaks", "--min-age=0", "--filter", EVENTFD)
    assert {row["container"]: (row["aged"], row["survival"]) for row in rows} == {
        scene.path("leak"): (LEAKED, 100), scene.path("cache"): (CACHED, 100)}
    assert scene.rows(kmem, "*", "--view=leaks", "--min-age=100000") == []


@pytest.mark.every_kernel
def test_objects_freed_through_rcu_are_not_called_leaks(scene: Scene, kmem: Kmem) -> None:
    report = scene.report(kmem, "timers", "--view=leaks", "--min-age=0",
                          "--filter", "function=*timerfd_create")
    assert report["rows"] == []
    if report["summary"]["source"] == "perf":
        assert total(report["unverifiable"], "allocs") == 300


def test_the_timeline_follows_each_history(scene: Scene, kmem: Kmem) -> None:
    rows = scene.rows(kmem, "*", "--view=timeline", "--filter", EVENTFD)
    cache, burst, leak = (only(rows, container=scene.path(name))["series"]
                          for name in ("cache", "burst", "leak"))
    size = cache[-1] // CACHED
    assert size in (64, 96, 128)
    assert cache == sorted(cache) and cache[-1] == CACHED * size
    assert (only(rows, container=scene.path("burst"))["peak_bytes"], burst[-1]) == (BURST * size, 0)
    assert leak == sorted(leak) and leak[-1] == LEAKED * size


def test_the_timeline_is_sparklines_for_people(scene: Scene, kmem: Kmem) -> None:
    screen = scene.text(kmem, "leak", "--view=timeline", "--filter", EVENTFD)
    (line,) = re.findall("[▁-█]{5,}", screen)
    assert list(line) == sorted(line) and line[0] < line[-1] == "█"


def record_twice(machine: Machine) -> tuple[Scene, Scene]:
    """The same containers twice, in cgroups with other paths and ids."""
    def run(name: str, **held: int) -> Scene:
        return record(machine, f"-G {parent_of(machine)}", "\n".join(
            f"kmem-workload cgroup=$CG/{name}/lxc.payload.{container} eventfd={count} hold"
            for container, count in held.items()), f"{name}.kmem")

    return run("old", web=100, db=900, same=500, gone=50), run("new", web=400, db=200, same=500)


def test_diff_is_by_name_and_largest_first(machine: Machine, kmem: Kmem, once: Once) -> None:
    old, new = once(record_twice, machine)
    rows = [row for row in kmem.json("diff", old.capture, new.capture)["rows"]
            if "eventfd" in row["function"]]
    assert [(row["container"], row["old_live"], row["new_live"], row["live"]) for row in rows] == [
        ("db", 900, 200, -700), ("web", 100, 400, 300), ("gone", 50, 0, -50), ("same", 500, 500, 0)]


def test_several_captures_add_up_by_name(machine: Machine, kmem: Kmem, once: Once) -> None:
    old, new = once(record_twice, machine)
    rows = kmem.json("report", "-i", old.capture, "-i", new.capture, "--sort=container",
                     "--filter", EVENTFD)["rows"]
    assert {row["container"]: row["live"] for row in rows} == {
        "db": 1100, "same": 1000, "web": 500, "gone": 50}
