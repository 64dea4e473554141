"""How long a report takes, and in how much memory."""

import functools
import json

from tests.bench.rig import Command, Rig, compare, heading, row, run, spread
from tests.bench.tracing import events_per_iteration

EVENTS = 6_000_000
MIB = 1 << 20


def timed(command: Command, peaks: list[float]) -> float:
    usage = run(command)
    peaks.append(usage.peak_bytes / MIB)
    return usage.seconds


def report(rig: Rig, name: str, *more: str) -> list[str]:
    return rig.kmem("report", "-i", rig.file(name), "--sort=cgroup,callsite", *more)


def against_perf(rig: Rig) -> None:
    loop = rig.workload(f"loop={round(EVENTS / events_per_iteration(rig))}")
    run(rig.record("--", *loop))
    run(rig.perf("--", *loop))
    commands = {
        "capture": report(rig, "kmem.data"),
        "perf.data": report(rig, "perf.data"),
        "perf": ["perf", "kmem", "-i", rig.file("perf.data"), "stat", "--caller"],
    }
    peaks: dict[str, list[float]] = {name: [] for name in commands}
    results = rig.interleave({name: functools.partial(timed, command, peaks[name])
                              for name, command in commands.items()})
    heading("6 million events", "kmem", "peer", "ratio")
    compare("`report` on a capture", results["capture"], results["perf"], "s")
    compare("`report` on the perf.data", results["perf.data"], results["perf"], "s")
    compare("memory for the capture", peaks["capture"], peaks["perf"], "MiB")


def scale(rig: Rig) -> None:
    heading("generated capture", "time", "memory")
    for title, events, live, cpus in (
        ("6 million events", EVENTS, 10_000, 2),
        ("60 million events", 10 * EVENTS, 10_000, 2),
        ("6 million events on 256 CPUs", EVENTS, 10_000, 256),
        ("10 million live objects", 12_000_000, 10_000_000, 2),
    ):
        expected = json.loads(run([
            str(rig.build / "tests/generate/kmem-generate"), f"--events={events}", f"--live={live}",
            f"--cpus={cpus}", "-o", rig.file("generated")]).output)["summary"]
        found = json.loads(run(report(rig, "generated", "--format=json")).output)["summary"]
        if any(found[name] != expected[name] for name in ("allocs", "bytes_alloc", "live_bytes")):
            raise RuntimeError(f"the report says {found}, and the generator {expected}")
        peaks: list[float] = []
        seconds = [timed(report(rig, "generated"), peaks) for _ in range(rig.rounds)]
        each = f", {max(peaks) * MIB / live:.0f} bytes each" if live > EVENTS else ""
        row(title, spread(seconds, "s", 2), spread(peaks, "MiB") + each)
