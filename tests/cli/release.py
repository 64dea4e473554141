"""Stores what a release prints as JSON, for test_compatibility.py to hold later ones to.

    python3 -m tests.cli.release KMEM tests/data/release-N
"""

import json
import lzma
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
REPORTS = "reports.json.xz"

QUERIES = ("", "--view=leaks", "--view=leaks --min-age=0", "--view=frag", "--view=timeline",
           "--sort=cgroup,container,pod,image,comm", "--sort=container,function,cache",
           "--sort=cgroup,callsite", "--sort=cgid,cgroup_id,pidns,mntns,netns,utsns,ipcns,userns",
           "--sort=module,size,gfp,node", "--sort=pid,tid,cpu,context,event,host",
           "--sort=stack", "--sort=ptr --limit=40", "--sort=cgroup --depth=1",
           "--sort=container --irq=task", "--sort=function,live_bytes --filter=cache=kmalloc*",
           "--sort=container --time=0.2,1.5")
COMMANDS = (*(f"report -i {source} {query}".strip() for query in QUERIES
              for source in ("v1.kmem", "containers.perf.data --kallsyms=kallsyms")),
            "report -i v1.kmem --domain=page", "report -i v1.kmem --domain=page -s container,order",
            "report -i v1.kmem -i containers.perf.data --kallsyms=kallsyms --sort=host,container",
            "report -i stacks.perf.data --kallsyms=kallsyms --sort=stack",
            "report -i plain.perf.data --kallsyms=kallsyms",
            "report -i plain.perf.data --kallsyms=kallsyms --caller --raw-ip",
            "diff v1.kmem containers.perf.data --kallsyms=kallsyms --sort=cgroup")


def unpack_inputs(directory: Path) -> None:
    """Puts the files that the commands name into `directory`."""
    shutil.copy(DATA / "v1.kmem", directory)
    for path in (DATA / "perf/linux-6.12").iterdir():
        if path.suffix == ".xz":
            (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        else:
            shutil.copy(path, directory)


def run(kmem: Path, command: str, inputs: Path) -> Any:
    return json.loads(subprocess.check_output([kmem, *command.split(), "--format=json"],
                                              cwd=inputs))


def store(kmem: Path, release: Path) -> None:
    with tempfile.TemporaryDirectory() as inputs:
        unpack_inputs(Path(inputs))
        reports = {command: run(kmem, command, Path(inputs)) for command in COMMANDS}
    (release / REPORTS).write_bytes(lzma.compress(json.dumps(reports).encode()))


if __name__ == "__main__":
    store(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
