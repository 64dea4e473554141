"""Runs `kmem record` on a machine, and asks questions of what it wrote."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator

import pytest

from tests.machine import Job, Kmem, Machine, Result

Row = dict[str, Any]

EVENTFD = "do_eventfd"  # allocates once for each eventfd, and for nothing else
NAMESPACES = ("pidns", "mntns", "netns", "utsns", "ipcns", "userns", "cgroupns")
NOBODY = 65534
AS_NOBODY = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"

# For behaviour that does not depend on the kernel's version.
on_one_guest = pytest.mark.guest(kernels=["host", "6.12"])
# For what would take minutes under emulation, or needs a program that guests lack.
on_the_host = pytest.mark.guest(kernels=["host"])


class Capture:
    """A capture or a perf.data, copied from its machine and read without privileges."""

    def __init__(self, kmem: Kmem, path: Path, *options: str | Path) -> None:
        self.path = path
        self._kmem = kmem
        self._options = options
        self._reports: dict[tuple[str, ...], Any] = {}

    def run(self, subcommand: str, *options: str, check: bool = True) -> Result:
        return self._kmem.run(subcommand, "-i", self.path, *self._options, *options, check=check)

    def report(self, keys: str = "cgroup", *options: str) -> Any:
        if (keys, *options) not in self._reports:
            output = self.run("report", f"--sort={keys}", "--format=json", *options).stdout
            self._reports[keys, *options] = json.loads(output)
        return self._reports[keys, *options]

    @property
    def summary(self) -> Row:
        return dict(self.report()["summary"])

    @property
    def warnings(self) -> str:
        return "\n".join(self.summary["warnings"])

    def rows(self, keys: str = "", **wanted: object) -> list[Row]:
        """Groups by `keys` and those of `wanted`, and returns the rows with the wanted values."""
        report = self.report(",".join(filter(None, [*wanted, keys])))
        return [row for row in report["rows"] if wanted.items() <= row.items()]

    def row(self, keys: str = "", **wanted: object) -> Row:
        rows = self.rows(keys, **wanted)
        assert len(rows) == 1, f"{len(rows)} rows have {wanted}: {rows}\n{self.warnings}"
        return rows[0]

    def eventfds(self, key: str, **wanted: object) -> dict[Any, int]:
        """Returns how many eventfds were opened, for each value of a key."""
        return {row[key]: row["allocs"] for row in self.rows(key, function=EVENTFD, **wanted)}

    def events(self) -> list[dict[str, str]]:
        """Returns the lines of `kmem script`, with the first two words as `time` and `kind`."""
        lines = map(str.split, self.run("script").stdout.splitlines())
        return [dict((pair.split("=", 1) for pair in pairs), time=time, kind=kind)
                for time, kind, *pairs in lines]


@dataclass
class Scene:
    """One run of some workloads, as each source recorded it."""

    recorders: dict[str, Job] = field(default_factory=dict)
    captures: dict[str, Capture] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # what the workloads and the kernel said


def fetch(machine: Machine, kmem: Kmem, name: str = "kmem.data") -> Capture:
    return Capture(kmem, machine.fetch(name))


def await_recording(machine: Machine, job: Job) -> Job:
    machine.wait_until(f"grep -q 'recording with' {job.files}/stderr || [ -s {job.files}/status ]")
    said = machine.read(f"{job.files}/stderr").decode()
    assert "recording with" in said, said
    return job


def start_recorder(machine: Machine, options: str = "") -> Job:
    """Returns once events are being recorded."""
    return await_recording(machine, machine.start(f"kmem record {options}"))


def stop_recorder(job: Job, signal: str = "INT") -> Result:
    result = job.stop(signal)
    assert result.status == 0, result.describe("kmem record")
    return result


def freeze(job: Job) -> None:
    """Returns once every thread has stopped."""
    job.signal("STOP")
    job.machine.wait_until(f"! grep -h ^State /proc/{job.pid}/task/*/status | grep -qv stopped")


@contextmanager
def recording(machine: Machine, kmem: Kmem, sources: list[str],
              options: str = "") -> Iterator[Scene]:
    """Records the body with all the sources at once, each into SOURCE.kmem."""
    scene = Scene()
    for source in sources:
        scene.recorders[source] = start_recorder(
            machine, f"--source={source} -o {source}.kmem {options}")
    yield scene
    for source, job in scene.recorders.items():
        stop_recorder(job)
        scene.captures[source] = capture = fetch(machine, kmem, f"{source}.kmem")
        # Every guest's kernel has fentry. This machine's may refuse it.
        assert not (source == "bpf" and machine.is_guest and "upper bound" in capture.warnings)


@contextmanager
def sysctl(guest: Machine, name: str, value: int) -> Iterator[None]:
    assert guest.is_guest
    before = guest.run(f"sysctl -n {name}; sysctl -qw {name}={value}").stdout.strip()
    try:
        yield
    finally:
        # Some are busy for a moment after their last user has gone.
        guest.wait_until(f"sysctl -qw {name}={before}")


def need_program(machine: Machine, name: str) -> None:
    if machine.run(f"command -v {name}", check=False).status != 0:
        pytest.skip(f"{name} is not installed")


def need_two_cpus(machine: Machine) -> None:
    if machine.run("kmem-workload pin=0 pin=1", check=False).status != 0:
        pytest.skip("needs CPUs 0 and 1")
