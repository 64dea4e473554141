"""Runs each option of the subcommands that trace, which matters most under ASan."""

from pathlib import Path
from shlex import quote

import pytest

from tests.cli.test_every_option import spellings
from tests.live.recorder import need_program, on_the_host
from tests.machine import Kmem, Machine

pytestmark = [on_the_host, pytest.mark.waits]
VALUES = {
    "--count": "1", "--cpu": "0", "--domain": "slab", "--duration": "0.1", "--event": "percpu",
    "--for-each-cgroup": ".", "--interval": "50ms", "--limit": "3", "--max-cgroups": "99",
    "--max-objects": "99", "--max-size": "1M", "--output": "written", "--ring-size": "1M",
    "--rootfs": "/", "--sort": "cgroup", "--filter": "function=do_eventfd",
}
NEEDS = {"--no-slab": "--page"}
# A run spends most of its time waiting for the kernel to attach and detach its hooks.
AT_ONCE = 4


@pytest.mark.parametrize("subcommand", ["record", "top", "stat"])
def test_each_option_works(machine: Machine, kmem: Kmem, build: Path, sources: list[str],
                           subcommand: str) -> None:
    values = VALUES | {"--cgroup": machine.cgroup("web").path,
                       "--plugin": str(build / "plugins/percpu.so")}
    quick = "-I 50ms" if subcommand == "top" else ""
    commands = [f"kmem {subcommand} -d 0.1 {quick} {quote(option)} {NEEDS.get(option, '')}"
                for option in spellings(kmem, subcommand, values)
                if option not in ("--source=bpf", "--sample", "--user-stacks") or "bpf" in sources]
    for first in range(0, len(commands), AT_ONCE):
        jobs = {command: machine.start(f'env -C "$(mktemp -d -p .)" {command}')
                for command in commands[first:first + AT_ONCE]}
        for command, job in jobs.items():
            result = job.wait()
            assert result.status == 0, result.describe(command)


def test_page_reads_the_pages_of_a_perf_data(machine: Machine, kmem: Kmem) -> None:
    need_program(machine, "perf")
    machine.run("perf kmem --page record -- kmem-workload touch-pages=3000")
    recording = machine.fetch("perf.data")
    for more in ([], ["-e", "kmem:mm_page_free"]):
        rows = kmem.json("report", "--page", *more, "-i", recording, "--sort=comm")["rows"]
        assert sum(row["allocs"] for row in rows if row["comm"] == "kmem-workload") >= 3000
