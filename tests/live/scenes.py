"""Recordings that several tests read, and ways to pick their rows."""

import shutil
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Callable

import pytest

from tests.live.recorder import Row
from tests.machine import Kmem, Machine

Once = Callable[..., Any]

# Large enough that a recorder which is starved of CPU time loses nothing.
RINGS = "-m 64M"
PATIENCE = 60
# What each of the workload's kvmallocs wastes. That dwarfs the waste of all else it does.
KVMALLOC_WASTE = 32768 - 20000
# Some kernels inline do_eventfd into the system call.
EVENTFD = "function=*eventfd*"


@cache
def with_source(make: Callable[..., Any], source: str) -> Callable[..., Any]:
    """Returns one function for each source, which `once` can then tell apart."""
    return partial(make, source=source)


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def await_value(read: Callable[[], Any], describe: Callable[[], str] = str) -> Any:
    """Returns the first value that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (value := read()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(0.1)
    return value


@dataclass(frozen=True)
class Scene:
    """A capture whose workloads ran in cgroups under one parent."""

    capture: Path
    parent: str

    def path(self, name: str) -> str:
        return f"{self.parent}/{name}"

    def report(self, kmem: Kmem, name: str, *options: str) -> Any:
        """Returns the JSON report on the cgroups that match the name."""
        return kmem.json("report", "-i", self.capture, "--filter", f"cgroup={self.path(name)}",
                         *options)

    def rows(self, kmem: Kmem, name: str, *options: str) -> list[Row]:
        return list(self.report(kmem, name, *options)["rows"])

    def text(self, kmem: Kmem, name: str, *options: str) -> str:
        return kmem.run("report", "-i", self.capture, "--filter", f"cgroup={self.path(name)}",
                        *options, env={"LC_ALL": "C.UTF-8"}).stdout


def parent_of(machine: Machine) -> str:
    """Returns the path of the cgroup that holds all of this test's."""
    return machine.cgroup("", create=False).path.rstrip("/")


def record(machine: Machine, options: str, script: str, name: str = "scene.kmem") -> Scene:
    """Records a script, which finds the parent cgroup's directory in $CG."""
    machine.write("scene.sh", f"CG={machine.cgroup('').directory.rstrip('/')}\n{script}")
    machine.run(f"kmem record {RINGS} {options} -o {name} -- sh -e scene.sh", timeout=900)
    return Scene(machine.fetch(name), parent_of(machine))


def load_modules(guest: Machine, *names: str) -> None:
    """Loads some of the guest's spare modules, unless they are loaded or built in."""
    guest.run(f"""for name in {" ".join(names)}; do for module in /spare-modules/$name/*.ko; do
        insmod $module 2>/dev/null || true; done; done""")


def only(rows: list[Row], **values: object) -> Row:
    """Returns the one row that has these values."""
    found = [row for row in rows if all(row[key] == value for key, value in values.items())]
    assert len(found) == 1, f"{len(found)} rows have {values}, among {rows[:20]}"
    return found[0]


def total(rows: list[Row], metric: str) -> int:
    return sum(row[metric] for row in rows)
