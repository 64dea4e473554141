"""Runs `kmem watch` on a machine, and reads its pages."""

import re
from dataclasses import dataclass
from typing import Any

from tests.live.scenes import await_value
from tests.machine import Job, Machine

Labels = dict[str, str]


@dataclass(frozen=True)
class Watcher:
    job: Job
    address: str

    def get(self, path: str) -> bytes:
        self.job.machine.run(f"busybox wget -q -Y off -O page http://{self.address}{path}")
        return self.job.machine.read("page")

    def series(self, name: str) -> list[tuple[Labels, float]]:
        lines = re.findall(rf"^{name}(?:{{(.*)}})? (\S+)$", self.get("/metrics").decode(), re.M)
        return [(dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
                for labels, value in lines]

    def total(self, name: str, **wanted: Any) -> float:
        return sum(value for labels, value in self.series(name) if wanted.items() <= labels.items())

    def await_snapshots(self, count: int) -> None:
        last = self.total("kmem_snapshots_total") + count
        await_value(lambda: self.total("kmem_snapshots_total") >= last)

    @property
    def log(self) -> str:
        return self.job.machine.read(f"{self.job.files}/stderr").decode()


def start_watch(machine: Machine, options: str, listen: str = "127.0.0.1:0") -> Watcher:
    """Returns once it serves."""
    job = machine.start(f"kmem watch --listen {listen} {options}")
    machine.wait_until(f"grep -q serving {job.files}/stderr || [ -s {job.files}/status ]")
    said = machine.read(f"{job.files}/stderr").decode()
    found = re.search(r"serving http://(\S+)/", said)
    assert found, said
    return Watcher(job, found[1])
