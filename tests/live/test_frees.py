"""No false leaks: frees without a tracepoint, double events, failures and older objects."""

from typing import Callable

import pytest

from tests.live.recorder import EVENTFD, Capture, Scene, recording
from tests.machine import Kmem, Machine, does_not_apply

pytestmark = pytest.mark.every_kernel

TIMERFDS = 300
KVMALLOC_BYTES = 20000
OLDER = 2000
# One bulk free of maple nodes may interrupt the hook on another, and is then missed.
LARGEST_BULK = 32
VIEWS = ([], ["--sort=function"], ["--view=leaks"], ["--view=frag"], ["--view=timeline"])

with_fentry = pytest.mark.guest(kernels=["6.1", "6.12", "newest"])


def active_objects(guest: Machine, cache: str) -> int:
    """Shrinking first empties the CPUs' lists, which slabinfo would count as in use."""
    return int(guest.run(f"echo 1 >/sys/kernel/slab/{cache}/shrink; "
                         f"cut -d' ' -f1 /sys/kernel/slab/{cache}/objects").stdout)


def play(machine: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    cgroups = {name: machine.cgroup(name) for name in
               ("older", "timers", "holder", "forks", "large", "failing", "fallbacks")}
    has_maple_nodes = machine.is_guest and machine.version >= (6, 1)
    machine.run("mkfifo ready go")
    older = machine.start(f"kmem-workload {cgroups['older'].join} eventfd={OLDER} meet=ready "
                          "meet=go close=all")
    machine.run(": >ready")
    with recording(machine, kmem, sources) as scene:
        machine.run(f"""
            kmem-workload {cgroups['holder'].join} eventfd=50 timerfd=7 hold
            kmem-workload {cgroups['forks'].join} forks=10
            kmem-workload {cgroups['large'].join} kvmallocs=25
            kmem-workload {cgroups['timers'].join} timerfd={TIMERFDS} close=all
            : >go""")
        older.wait()
        if machine.is_guest:
            machine.run(f"kmem-workload {cgroups['fallbacks'].join} fallbacks=3; "
                        f"kmem-workload {cgroups['failing'].join} failures=40 grace=10")
    scene.facts = {name: cgroup.path for name, cgroup in cgroups.items()}
    if has_maple_nodes:
        scene.facts["maple nodes"] = active_objects(machine, "maple_node")
    return scene


@pytest.fixture
def scene(once: Callable[..., Scene], machine: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    return once(play, machine, kmem, sources)


@pytest.fixture
def capture(source: str, scene: Scene) -> Capture:
    return scene.captures[source]


@pytest.fixture
def hooked(scene: Scene) -> Capture:
    if "bpf" not in scene.captures:
        does_not_apply("needs the BPF source")
    return scene.captures["bpf"]


def timerfds(capture: Capture, cgroup: str) -> dict[str, int]:
    [row] = [row for row in capture.rows("function", cgroup=cgroup)
             if "timerfd_create" in row["function"]]
    return row


@with_fentry
def test_with_fentry_all_frees_are_seen_unless_some_were_missed(hooked: Capture) -> None:
    assert "upper bound" not in hooked.warnings
    assert hooked.summary["all_frees_seen"] == (hooked.summary["missed"] == 0)
    # A missed free shows when its address is reused, and nothing else may earn a row its mark.
    rows = hooked.rows("function")
    marked = {row["function"] for row in rows if row["hidden_frees"]}
    unmarked = {row["function"] for row in rows if not row["unseen_frees"]}
    assert any("timerfd_create" in function for function in unmarked)
    assert marked.isdisjoint(unmarked)


@with_fentry
def test_with_fentry_only_open_timerfds_are_live(hooked: Capture, scene: Scene) -> None:
    closed = timerfds(hooked, scene.facts["timers"])
    assert (closed["allocs"], closed["frees"], closed["live"]) == (TIMERFDS, TIMERFDS, 0)
    assert timerfds(hooked, scene.facts["holder"])["live"] == 7


@with_fentry
def test_with_fentry_ended_processes_leave_no_maple_nodes(hooked: Capture, scene: Scene) -> None:
    assert hooked.row(cache="maple_node")["live"] <= scene.facts["maple nodes"]
    row = hooked.row(cgroup=scene.facts["forks"], cache="maple_node")
    assert row["allocs"] > 10 * 32
    assert row["live"] + row["unseen_frees"] <= LARGEST_BULK


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: "".join(view) or "overview")
def test_without_hooks_every_view_calls_live_an_upper_bound(scene: Scene, view: list[str]) -> None:
    result = scene.captures["perf"].run("report", *view)
    assert "live is an upper bound: bulk and RCU frees" in result.stdout + result.stderr


def test_timerfds_are_either_freed_or_marked(capture: Capture, scene: Scene) -> None:
    row = timerfds(capture, scene.facts["timers"])
    assert row["allocs"] == TIMERFDS
    if row["frees"] < TIMERFDS:
        assert row["hidden_frees"] and not capture.summary["all_frees_seen"]
        assert "upper bound" in capture.warnings
    assert not capture.row(cgroup=scene.facts["holder"], function=EVENTFD)["hidden_frees"]


def test_marked_rows_lead_an_explicit_sort_but_not_the_overview(scene: Scene) -> None:
    capture = scene.captures["perf"]
    own = scene.facts["timers"].rsplit("/", 1)[0]
    only = [f"--filter=cgroup={own}/[th]*", "--filter=function=*[mt][ef][rd]*"]
    leader = capture.report("function,live_bytes", *only)["rows"][0]
    assert "timerfd_create" in leader["function"] and leader["hidden_frees"]
    holding = capture.run("report", *only).stdout.partition("HOLDING THE MOST")[2]
    assert EVENTFD in holding.partition("timerfd_create")[0]


def test_a_large_kvmalloc_is_one_allocation(capture: Capture, scene: Scene) -> None:
    rows = [row for row in capture.rows("size", cgroup=scene.facts["large"])
            if row["size"] >= KVMALLOC_BYTES]
    assert [(row["allocs"], row["bytes_req"], row["frees"], row["unseen_frees"])
            for row in rows] == [(25, 25 * KVMALLOC_BYTES, 25, 0)]


def test_failures_are_counted_once_and_hold_nothing(guest: Machine, capture: Capture,
                                                    scene: Scene) -> None:
    row = capture.row(cgroup=scene.facts["failing"])
    assert row["failed"] == capture.summary["failed"] == 40
    assert row["bytes_alloc"] < 1 << 20


def test_a_kvmalloc_that_vmalloc_serves_is_no_failure(guest: Machine, capture: Capture,
                                                      scene: Scene) -> None:
    assert capture.row(cgroup=scene.facts["fallbacks"])["failed"] == 0


def test_a_stack_names_the_caller_of_kvmalloc(machine: Machine, kmem: Kmem,
                                              sources: list[str]) -> None:
    cgroup = machine.cgroup("large")
    with recording(machine, kmem, sources[:1], "-g") as scene:
        machine.run(f"kmem-workload {cgroup.join} kvmallocs=25")
    row = scene.captures[sources[0]].row("function", cgroup=cgroup.path, size=32768)
    assert row["allocs"] == 25 and "listxattr" in row["function"]


def test_frees_of_older_objects_are_counted_apart(capture: Capture, scene: Scene) -> None:
    assert capture.summary["older_frees"] >= OLDER
    assert capture.eventfds("cpu", cgroup=scene.facts["older"]) == {}
