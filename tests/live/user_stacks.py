"""Records the applications of tests/apps with their frames."""

import re
import subprocess
from pathlib import Path
from typing import Any

from tests.apps import built
from tests.live.recorder import Capture, fetch
from tests.machine import Kmem, Machine

OPENS = "alloc_empty_file"  # allocates once for each file that is opened


def install(machine: Machine, build: str, path: str) -> None:
    machine.write(path, built(build))
    machine.run(f"chmod 755 {path}")


def find_function(binary: Path, name: str) -> tuple[range, str]:
    """Returns the offsets of a function in the file, and the file's build id."""
    listing = subprocess.check_output(["readelf", "-Wsln", binary], text=True)
    address, size = re.findall(rf"(\w+) +(\d+) FUNC .* {name}$", listing, re.M)[0]
    start = int(address, 16) - int(re.findall(r"LOAD +0x0+ (\w+)", listing)[0], 16)
    return range(start, start + int(size)), re.findall(r"Build ID: (\w+)", listing)[0]


def record_apps(machine: Machine, kmem: Kmem, script: str, options: str = "") -> Capture:
    machine.write("apps.sh", script)
    machine.run(f"kmem record -m 64M --no-snapshot --user-stacks {options} -- sh -e apps.sh",
                timeout=300)
    return fetch(machine, kmem)


def opens_by_function(capture: Capture, comm: str) -> dict[Any, int]:
    opens: dict[Any, int] = {}
    for row in capture.rows("function,user_function", comm=comm):
        if OPENS in row["function"] or row["function"] == "__alloc_file":
            opens[row["user_function"]] = opens.get(row["user_function"], 0) + row["allocs"]
    return opens
