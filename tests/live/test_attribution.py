"""Each allocation goes to its cgroup, namespaces, task and context, with either source."""

import json
from collections import Counter
from typing import Any, Callable

import pytest

from tests.live.recorder import (EVENTFD, NAMESPACES, Capture, Scene, await_recording,
                                 need_two_cpus, recording, start_recorder, stop_recorder)
from tests.machine import Kmem, Machine, does_not_apply

CONNECTIONS = 40
TIMERS = 200


def play(machine: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    need_two_cpus(machine)
    old = {name: machine.cgroup(name) for name in
           ("early", "kept", "cross", "from", "to", "shift", "bystander", "mixed")}
    new = {name: machine.cgroup(name, create=False) for name in ("born", "brief", "many", "a b")}
    machine.run("mkfifo ready go")
    early = machine.start(f"kmem-workload {old['early'].join} comm=early unshare=all print-ns "
                          "meet=ready meet=go eventfd=55")
    machine.run(": >ready")
    with recording(machine, kmem, sources) as scene:
        machine.run(": >go")
        printed = early.wait().stdout + machine.run(f"""
            kmem-workload {old['kept'].join} comm=keeper eventfd=900 close=300 hold >/dev/null
            kmem-workload {old['cross'].join} pin=0 eventfd=250 close=50 pin=1 close=all
            kmem-workload {old['from'].join} eventfd=70 {old['to'].join} eventfd=30
            kmem-workload {new['born'].join} unshare=all comm=tenant print-ns eventfd=400
            kmem-workload {old['shift'].join} print-ns eventfd=21 unshare=uts,ipc print-ns \\
                eventfd=12
            kmem-workload {new['brief'].join} eventfd=111 {old['to'].join} \\
                rmdir={new['brief'].directory}
            kmem-workload cgroups={new['many'].directory}:50:3
            rmdir {new['many'].directory}/*/
            kmem-workload {new['a b'].join} comm=before eventfd=5 comm=after eventfd=6
            kmem-workload {old['bystander'].join} connections={CONNECTIONS} timer-allocs={TIMERS}
            kmem-workload {old['mixed'].join} pin=1 comm=mixed eventfd=20 timerfd=20 close=all \\
                kvmallocs=5 loop=20 lookups=.:20
            """).stdout
    scene.facts = {name: cgroup.path for name, cgroup in (old | new).items()}
    scene.facts["ns"] = dict(zip(("early", "born", "unshifted", "shifted"),
                                 map(json.loads, printed.splitlines())))
    scene.facts["cgid"] = int(machine.run(f"stat -c %i {old['kept'].directory}").stdout)
    return scene


@pytest.fixture
def scene(once: Callable[..., Scene], machine: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    return once(play, machine, kmem, sources)


@pytest.fixture
def capture(source: str, scene: Scene) -> Capture:
    return scene.captures[source]


@pytest.fixture
def facts(scene: Scene) -> dict[str, Any]:
    return scene.facts


@pytest.mark.every_kernel
def test_the_recording_names_its_source_and_loses_nothing(capture: Capture, source: str,
                                                          machine: Machine) -> None:
    wanted = {"source": source, "kernel": machine.release, "lost": 0, "late": 0, "selection": False}
    assert {name: capture.summary[name] for name in wanted} == wanted


@pytest.mark.every_kernel
def test_eventfds_are_counted_exactly_and_those_kept_are_live(capture: Capture,
                                                              facts: dict[str, Any]) -> None:
    row = capture.row("size,cgid,comm", cgroup=facts["kept"], function=EVENTFD)
    assert (row["allocs"], row["frees"], row["unseen_frees"], row["live"]) == (900, 300, 0, 600)
    assert (row["bytes_alloc"], row["live_bytes"], row["peak_bytes"]) == tuple(
        count * row["size"] for count in (900, 600, 900))
    assert (row["cgid"], row["comm"]) == (facts["cgid"], "keeper")


@pytest.mark.every_kernel
def test_frees_on_another_cpu_are_pingpong(capture: Capture, facts: dict[str, Any]) -> None:
    row = capture.row("cpu", cgroup=facts["cross"], function=EVENTFD)
    assert (row["cpu"], row["allocs"], row["live"], row["pingpong"]) == (0, 250, 0, 200)


@pytest.mark.every_kernel
def test_a_task_that_moves_is_split_between_its_cgroups(capture: Capture,
                                                        facts: dict[str, Any]) -> None:
    rows = [capture.row(cgroup=facts[name], function=EVENTFD) for name in ("from", "to")]
    assert [(row["allocs"], row["frees"]) for row in rows] == [(70, 70), (30, 30)]


@pytest.mark.every_kernel
def test_cgroups_that_are_born_and_vanish_keep_their_paths(capture: Capture,
                                                           facts: dict[str, Any]) -> None:
    wanted = {facts["brief"]: 111, facts["a b"]: 11}
    wanted |= {f"{facts['many']}/{number}": 3 for number in range(50)}
    counts = capture.eventfds("cgroup")
    assert {path: counts.get(path) for path in wanted} == wanted


@pytest.mark.parametrize("name, comm, count", [("early", "early", 55), ("born", "tenant", 400)])
@pytest.mark.every_kernel
def test_a_container_has_its_namespaces_whenever_it_started(
        capture: Capture, facts: dict[str, Any], name: str, comm: str, count: int) -> None:
    row = capture.row(",".join([*NAMESPACES, "pid,tid,comm,cgroup_id"]), cgroup=facts[name],
                      function=EVENTFD)
    own = facts["ns"][name]
    assert {key: row[key] for key in own} == own
    assert (row["allocs"], row["comm"], row["tid"]) == (count, comm, own["pid"])
    assert row["cgroup_id"].endswith(f"/{own['cgroupns']:#x}")


@pytest.mark.every_kernel
def test_a_task_that_unshares_is_split_between_its_namespaces(capture: Capture,
                                                              facts: dict[str, Any]) -> None:
    before, after = facts["ns"]["unshifted"], facts["ns"]["shifted"]
    for key in ("utsns", "ipcns"):
        assert capture.eventfds(key, cgroup=facts["shift"]) == {before[key]: 21, after[key]: 12}
    assert capture.eventfds("netns", cgroup=facts["shift"]) == {before["netns"]: 33}


@pytest.mark.every_kernel
def test_a_task_that_is_renamed_has_the_name_of_the_time(capture: Capture,
                                                         facts: dict[str, Any]) -> None:
    assert capture.eventfds("comm", cgroup=facts["a b"]) == {"before": 5, "after": 6}


@pytest.mark.every_kernel
def test_interrupts_are_not_charged_to_the_bystander(capture: Capture,
                                                     facts: dict[str, Any]) -> None:
    rows = capture.rows("cgroup,context")
    assert all((row["cgroup"] == "[interrupt]") == (row["context"] != "task") for row in rows)
    clones = capture.row(cgroup="[interrupt]", context="softirq", function="sk_prot_alloc")
    assert clones["allocs"] >= CONNECTIONS
    # The listener and the clients are the task's own. The accepted sockets are the softirq's.
    own = capture.row(cgroup=facts["bystander"], function="sk_prot_alloc")
    assert own["allocs"] == CONNECTIONS + 1


@pytest.mark.every_kernel
def test_irq_task_gives_interrupts_to_the_running_task(capture: Capture,
                                                       facts: dict[str, Any]) -> None:
    rows = capture.report("cgroup,function", "--irq=task")["rows"]
    assert "[interrupt]" not in {row["cgroup"] for row in rows}
    assert [row["allocs"] for row in rows if row["function"] == "sk_prot_alloc"
            and row["cgroup"] == facts["bystander"]][0] > CONNECTIONS + 1


@pytest.mark.every_kernel
def test_timer_allocations_are_in_hardirq_context(guest: Machine, capture: Capture) -> None:
    rows = capture.rows("function", context="hardirq", cgroup="[interrupt]")
    # A timer that fires inside a BPF program is counted as missed.
    seen = sum(row["allocs"] for row in rows if "sig" in row["function"])
    assert TIMERS - min(capture.summary["missed"], TIMERS // 20) <= seen <= TIMERS


def both_streams(scene: Scene) -> list[list[dict[str, str]]]:
    if "bpf" not in scene.captures:
        does_not_apply("needs both sources")
    return [scene.captures[source].events() for source in ("bpf", "perf")]


@pytest.mark.every_kernel
def test_both_sources_find_the_same_context(scene: Scene) -> None:
    def during_the_interrupts(events: list[dict[str, str]]) -> Counter[tuple[str, ...]]:
        own = [index for index, event in enumerate(events) if event["kind"] == "alloc"
               and event["cgroup"] == scene.facts["bystander"]]
        return Counter((event["callsite"], event["ptr"], event["context"])
                       for event in events[own[0]:own[-1]]
                       if event["kind"] == "alloc" and event["event"].startswith("kmem:")
                       and event["comm"] in ("[interrupt]", "kmem-workload"))

    bpf, perf = map(during_the_interrupts, both_streams(scene))
    assert {"task", "softirq"} <= {context for _, _, context in perf}
    # Either may lack an event at the edges, but they must not disagree about one that both have.
    shared = {key[:2] for key in bpf} & {key[:2] for key in perf}
    assert len(shared) >= 0.9 * len({key[:2] for key in perf})
    assert {key for key in bpf if key[:2] in shared} == {key for key in perf if key[:2] in shared}


@pytest.mark.every_kernel
def test_bpf_emits_what_the_slab_decoder_does(scene: Scene) -> None:
    def of_one_task(events: list[dict[str, str]]) -> list[dict[str, str]]:
        return [event | {"time": ""} for event in events
                if event["comm"] == "mixed" and event["event"].startswith("kmem:")
                and event["cgroup"] == scene.facts["mixed"]]

    bpf, perf = map(of_one_task, both_streams(scene))
    assert {event["event"] for event in perf} >= {
        "kmem:kmalloc", "kmem:kfree", "kmem:kmem_cache_alloc", "kmem:kmem_cache_free"}
    # perf's tag may be stale once the task has begun to exit, so the last lookup is the end.
    end = max(index for index, event in enumerate(perf) if "d_alloc" in event["callsite"])
    for ours, decoded in zip(bpf[:end], perf[:end], strict=True):
        # Only BPF can name the cache where the tracepoint has no field for it.
        assert ours == (decoded | {"cache": ours["cache"]} if decoded["cache"] == "[unknown]"
                        else decoded)


@pytest.mark.every_kernel
def test_the_recorder_leaves_out_its_own_allocations(capture: Capture, scene: Scene,
                                                     source: str) -> None:
    pids = {row["pid"] for row in capture.rows("pid") if row["allocs"]}
    assert scene.facts["ns"]["born"]["pid"] in pids
    assert scene.recorders[source].pid not in pids


def test_descriptors_do_not_grow_with_cgroups(machine: Machine, source: str) -> None:
    def descriptors() -> int:
        """Those that last: a file of /proc or cgroupfs may be open for a moment."""
        listing = machine.run(f"ls -l /proc/{job.pid}/fd", check=False).stdout
        return listing.count("anon_inode:") + listing.count("socket:")

    job = start_recorder(machine, f"--source={source}")
    few = descriptors()
    machine.run(f"kmem-workload cgroups={machine.cgroup('many').directory}:60:1")
    assert descriptors() == few > 0
    stop_recorder(job)
    job = await_recording(machine, machine.start(
        f"sh -c 'ulimit -n {few + 50}; exec kmem record --source={source}'"))
    assert descriptors() == few
    stop_recorder(job)


def reuse_a_pid(guest: Machine, kmem: Kmem, sources: list[str]) -> Scene:
    steps = {"first": "unshare=uts,ipc eventfd=10", "second": "eventfd=20",
             "third": "unshare=ipc eventfd=30"}
    cgroups = {name: guest.cgroup(name) for name in steps}
    with recording(guest, kmem, sources) as scene:
        for name, cgroup in cgroups.items():
            scene.facts[name] = cgroup.path, json.loads(guest.run(f"""
                echo 29999 >/proc/sys/kernel/ns_last_pid
                kmem-workload {cgroup.join} comm={name} {steps[name]} print-ns; true""").stdout)
    return scene


def test_tasks_with_one_pid_are_not_mixed_up(source: str, once: Callable[..., Scene],
                                             guest: Machine, kmem: Kmem,
                                             sources: list[str]) -> None:
    scene = once(reuse_a_pid, guest, kmem, sources)
    assert len({own["pid"] for _, own in scene.facts.values()}) < 3, "no pid was reused"
    for count, (name, (path, own)) in zip((10, 20, 30), scene.facts.items()):
        row = scene.captures[source].row(",".join(["comm", *own]), cgroup=path, function=EVENTFD)
        assert {key: row[key] for key in own} == own
        assert (row["comm"], row["allocs"]) == (name, count)
