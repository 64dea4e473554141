"""What tracing costs the host: on the syscall loop, with every CPU busy, and at start-up."""

import contextlib
import functools
import json
import os
import pathlib
import subprocess
from collections.abc import Iterator

from tests.bench import floor
from tests.bench.rig import (SLAB_EVENTS, Command, Rig, compare, compare_added, fastest, heading,
                             row, run, spread, tracing)

ITERATIONS = 100_000
# Each is timed on its own, and is long enough to wake the recorder.
SLICES = 25
STAND_INS = ["env", "KMEM_BPF_STAND_INS=1"]
BPFTRACE = ["bpftrace", "-e", """
    tracepoint:kmem:kmalloc, tracepoint:kmem:kmem_cache_alloc {
        @bytes[cgroup, args->call_site] = sum(args->bytes_alloc);
    }
    interval:ms:200 /!@said/ { @said = 1; printf("ready\\n"); }
"""]


def events_per_iteration(rig: Rig) -> float:
    run(["perf", "stat", "-a", "-x,", "-o", rig.file("counts"), "-e", SLAB_EVENTS, "--",
         *rig.workload(f"loop={ITERATIONS}")])
    lines = pathlib.Path(rig.file("counts")).read_text().splitlines()
    return sum(int(line.split(",")[0]) for line in lines if ",kmem:" in line) / ITERATIONS


@contextlib.contextmanager
def own_cgroup() -> Iterator[pathlib.Path]:
    mounts = (line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines())
    parent = pathlib.Path(next(m[1] for m in mounts if m[2] == "cgroup2"), f"kmem-{os.getpid()}")
    parent.mkdir()
    try:
        yield parent
    finally:
        for directory, _, _ in os.walk(parent, topdown=False):
            os.rmdir(directory)


def summary(rig: Rig) -> dict[str, int]:
    report = run(rig.kmem("info", "-i", rig.file("kmem.data"), "--format=json"))
    return dict(json.loads(report.output)["summary"])


def check_nothing_lost(rig: Rig) -> None:
    if summary(rig)["lost"]:
        raise RuntimeError("the recording lost events, so its time would mean nothing")


def time_loop(rig: Rig, tracer: Command, cgroups: int = 1) -> float:
    """An iteration's nanoseconds in the fastest slice, after that many cgroups have allocated."""
    with own_cgroup() as parent, tracing(tracer):
        slices = run(rig.workload(f"cgroups={parent}:{cgroups}:1", f"cgroup={parent}/0", "pin=0",
                                  *[f"loop={ITERATIONS // SLICES}"] * SLICES)).output.split()
    if "record" in tracer and tracer[0] != "perf":
        check_nothing_lost(rig)
    return min(map(float, slices)) * SLICES / ITERATIONS


def for_each_event(results: dict[str, list[float]], events: float) -> dict[str, list[float]]:
    return {name: [value / events for value in values] for name, values in results.items()}


def file_size(rig: Rig, tracer: Command, name: str) -> float:
    time_loop(rig, tracer)
    return os.path.getsize(rig.file(name))


def cost(rig: Rig) -> None:
    per_iteration = events_per_iteration(rig)
    events = per_iteration * ITERATIONS
    stat = rig.kmem("stat", "--source=bpf")
    tracers = {
        "bare": [],
        "bpf": rig.record("--source=bpf"),
        "perf": rig.perf(),
        "stand-ins": [*STAND_INS, *rig.record("--source=bpf")],
        "source=perf": rig.record("--source=perf"),
        "bpf -g": rig.record("--source=bpf", "-g"),
        "perf -g": rig.perf("-g"),
        "stat": stat,
        "stat stand-ins": [*STAND_INS, *stat],
        "bpftrace": BPFTRACE,
    }
    trials = {name: functools.partial(time_loop, rig, tracer) for name, tracer in tracers.items()}
    trials["stat 1000"] = functools.partial(time_loop, rig, stat, 1000)
    trials["stat floor"] = functools.partial(floor.under, rig, floor.SLAB_ALLOCATIONS,
                                             trials["bare"])
    ladder = floor.ladder(rig, trials["bare"])
    trials["size"] = functools.partial(file_size, rig, rig.record(), "kmem.data")
    trials["size -z"] = functools.partial(file_size, rig, rig.perf("-z"), "perf.data")
    results = rig.interleave(ladder | trials)
    nanoseconds, sizes = for_each_event(results, per_iteration), for_each_event(results, events)
    print(f"\nThe loop has {per_iteration:.1f} slab events an iteration, and bare it takes",
          fastest(nanoseconds["bare"], "ns"), "for each.")
    heading("added for each event", "kmem", "peer", "ratio")
    for title, ours, peer in (
        *((step, step, "perf") for step in ladder),
        ("`record`", "bpf", "perf"),
        ("`record`, where programs can be preempted", "stand-ins", "perf"),
        ("`record --source=perf`", "source=perf", "perf"),
        ("`record -g`", "bpf -g", "perf -g"),
        ("empty programs on allocations alone", "stat floor", "bpftrace"),
        ("`stat`, 1 cgroup", "stat", "bpftrace"),
        ("`stat`, 1,000 cgroups", "stat 1000", "bpftrace"),
        ("`stat`, where programs can be preempted", "stat stand-ins", "bpftrace"),
    ):
        compare_added(title, nanoseconds, ours, peer)
    compare("file size", sizes["size"], sizes["size -z"], "bytes")


def saturate(rig: Rig, source: str, iterations: int) -> float:
    """The recorder's CPU seconds, with the loop on every CPU."""
    with tracing(rig.record(f"--source={source}")) as usage:
        loops = [subprocess.Popen(rig.workload(f"pin={cpu}", f"loop={iterations}"),
                                  stdout=subprocess.DEVNULL) for cpu in os.sched_getaffinity(0)]
        for loop in loops:
            loop.wait()
    return usage.cpu_seconds


def busy(rig: Rig) -> None:
    heading("the loop on every CPU", "events stored", "lost", "missed", "recorder's CPU for each")
    for source in "bpf", "perf":
        totals = {"records": 0, "lost": 0, "missed": 0}
        costs = []
        for _ in range(rig.rounds):
            idle = saturate(rig, source, 1)
            seconds = saturate(rig, source, 2 * ITERATIONS) - idle
            figures = summary(rig)
            costs.append(seconds * 1e9 / figures["records"])
            totals = {name: total + figures[name] for name, total in totals.items()}
        row(source, *(f"{total:,}" for total in totals.values()), spread(costs, "ns"))


def start_up(rig: Rig) -> None:
    results = rig.interleave({
        "kmem": lambda: run(rig.record("--", "true")).seconds,
        "perf": lambda: run(rig.perf("--", "true")).seconds,
    })
    heading("start to end", "kmem", "peer", "ratio")
    compare("`record -- true`", results["kmem"], results["perf"], "s")
