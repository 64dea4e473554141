"""Runs each option of the subcommands that read a file, which matters most under ASan."""

import re
from pathlib import Path

import pytest

from tests.cli.sample import DATA, SAMPLE
from tests.machine import Kmem

VALUES = {
    "--depth": "1", "--domain": "slab", "--event": "slab", "--fields": "allocs",
    "--filter": "function=*event*", "--limit": "3", "--min-age": "0", "--output": "written",
    "--sort": "cgroup", "--time": "0,100", "--container": "web", "--cgroup": "/",
    "--vmlinux": "none",
}
INPUTS = {"--view=host": "v1-snapshot.kmem", "--view=exited": "v1-snapshot.kmem",
          "--view=dentries": "v1-snapshot.kmem", "--view=holders": "v1-holders.kmem",
          "--view=objects": "v1-holders.kmem", "--at=oom": "v1-growth.kmem"}
COMPANIONS = {"--min-age": ["--view=leaks"], "--format=pprof": ["--output=written"]}


def spellings(kmem: Kmem, subcommand: str, values: dict[str, str]) -> list[str]:
    """Returns each option of the help, once for each of its choices."""
    usage = kmem.run(subcommand, "--help").stdout
    found = []
    for line in usage.splitlines():
        if not (option := re.match(r" +(?:-\w, )?(--[a-z-]+)(=?)", line)):
            continue
        choices = re.search(r"[a-z]+(\|[a-z]+)+", line)
        if not option[2]:
            found.append(option[1])
        elif choices:
            found += [f"{option[1]}={choice}" for choice in choices[0].split("|")]
        else:
            found.append(f"{option[1]}={values[option[1]]}")
    return found


@pytest.mark.parametrize("subcommand", ["report", "info", "script", "diff", "import"])
def test_each_option_works(kmem: Kmem, build: Path, perf_files: Path, subcommand: str) -> None:
    recording, kallsyms = str(perf_files / "plain.perf.data"), str(perf_files / "kallsyms")
    values = VALUES | {"--input": recording, "--kallsyms": kallsyms,
                       "--plugin": str(build / "plugins/page.so")}
    operands = {"diff": [str(SAMPLE)] * 2, "import": [recording]}.get(subcommand, ["-i", recording])
    for option in spellings(kmem, subcommand, values):
        more = COMPANIONS.get(option) or COMPANIONS.get(option.partition("=")[0], [])
        inputs = ["-i", str(DATA / INPUTS[option])] if option in INPUTS else operands
        result = kmem.run(subcommand, *inputs, option, *more, check=False)
        # The file has no page events, which is for kmem to find out and to say.
        lacks_pages = "mm_page_alloc" in result.stderr and "which this file lacks" in result.stderr
        assert result.status == (1 if lacks_pages else 0), result.describe(option)
        assert lacks_pages or option != "--page"
