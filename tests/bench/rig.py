"""Runs and times programs, and prints what they came to."""

import contextlib
import dataclasses
import os
import pathlib
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

ROOT = pathlib.Path(__file__).resolve().parents[2]
SLAB_EVENTS = "kmem:kmalloc,kmem:kfree,kmem:kmem_cache_alloc,kmem:kmem_cache_free"
# A tracer's COMMAND: it says that tracing has begun, and ends when its input is closed.
HANDSHAKE = ["--", "sh", "-c", "echo ready; exec cat"]

Command = Sequence[str]


@dataclasses.dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_bytes: int = 0
    output: str = ""


@dataclasses.dataclass
class Rig:
    build: pathlib.Path
    scratch: pathlib.Path
    rounds: int

    def kmem(self, *arguments: str) -> list[str]:
        return [str(self.build / "kmem"), *arguments]

    def record(self, *arguments: str) -> list[str]:
        return self.kmem("record", "-o", self.file("kmem.data"), *arguments)

    def perf(self, *arguments: str) -> list[str]:
        return ["perf", "record", "-q", "-a", "-m", "64M", "--all-cgroups", "--namespaces",
                "-e", SLAB_EVENTS, "-o", self.file("perf.data"), *arguments]

    def workload(self, *steps: str) -> list[str]:
        return [str(self.build / "tests/helper/kmem-workload"), *steps]

    def file(self, name: str) -> str:
        return str(self.scratch / name)

    def interleave(self, trials: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
        """Runs every trial once a round, so that the machine's moods reach them all alike."""
        results: dict[str, list[float]] = {name: [] for name in trials}
        for _ in range(self.rounds):
            for name, trial in trials.items():
                results[name].append(trial())
        return results


def finish(process: "subprocess.Popen[str]", usage: Usage) -> None:
    assert process.stdout
    usage.output = process.stdout.read()
    _, status, resources = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    usage.cpu_seconds = resources.ru_utime + resources.ru_stime
    usage.peak_bytes = resources.ru_maxrss * 1024
    if process.returncode:
        raise RuntimeError(f"{process.args!r} failed with {process.returncode}")


def run(command: Command) -> Usage:
    usage = Usage()
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True) as process:
        finish(process, usage)
    usage.seconds = time.monotonic() - start
    return usage


@contextlib.contextmanager
def tracing(tracer: Command) -> Iterator[Usage]:
    """Keeps a tracer attached, or none if the command is empty. The usage is the tracer's alone."""
    usage = Usage()
    if not tracer:
        yield usage
        return
    has_command = tracer[0] != "bpftrace"
    with subprocess.Popen([*tracer, *HANDSHAKE] if has_command else tracer, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdin and process.stdout
        try:
            if "ready\n" not in iter(process.stdout.readline, ""):
                raise RuntimeError(f"{tracer!r} did not start")
            yield usage
        finally:
            process.stdin.close()
            if not has_command:
                process.send_signal(signal.SIGINT)
            finish(process, usage)


def spread(values: Sequence[float], unit: str, digits: int = 0) -> str:
    return (f"{statistics.median(values):.{digits}f} {unit} "
            f"({min(values):.{digits}f} to {max(values):.{digits}f})")


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def ratio_row(what: str, ours: str, peers: str, ratio: float) -> None:
    row(what, ours, peers, f"{ratio:.3f}")


def compare(what: str, ours: Sequence[float], peers: Sequence[float], unit: str) -> None:
    ratio_row(what, spread(ours, unit, 2), spread(peers, unit, 2),
              statistics.median(ours) / statistics.median(peers))


def fastest(values: Sequence[float], unit: str, digits: int = 0) -> str:
    return f"{min(values):.{digits}f} {unit} (median {statistics.median(values):.{digits}f})"


def compare_added(what: str, nanoseconds: Mapping[str, Sequence[float]], ours: str,
                  peer: str) -> None:
    """What two trials add to the one named "bare". A busy neighbour can add more than a tracer
    does, and never takes time away, so each counts with its fastest round."""
    ours_added, peer_added = ([value - min(nanoseconds["bare"]) for value in nanoseconds[name]]
                              for name in (ours, peer))
    ratio_row(what, fastest(ours_added, "ns"), fastest(peer_added, "ns"),
              min(ours_added) / min(peer_added))
