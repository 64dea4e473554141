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
SNAPSHOT_QUERIES = ("", "--view=host", "--view=exited", "--view=dentries", "--view=frag",
                    "--sort=container,kind,cache")
GROWTH_QUERIES = ("", "--view=leaks", "--view=timeline", "--at=oom", "--at=peak",
                  "--sort=owner,container,syscall", "--sort=container,kind,held_change",
                  "--sort=callsite --offsets")
LASTING_QUERIES = ("", "--view=leaks", "--domain=all --sort=container,kind,function")
COMMANDS = (*(f"report -i {source} {query}".strip() for query in QUERIES
              for source in ("v1.kmem", "containers.perf.data --kallsyms=kallsyms")),
            "report -i v1.kmem --domain=page", "report -i v1.kmem --domain=page -s container,order",
            "report -i v1.kmem -i containers.perf.data --kallsyms=kallsyms --sort=host,container",
            "report -i stacks.perf.data --kallsyms=kallsyms --sort=stack",
            "report -i plain.perf.data --kallsyms=kallsyms",
            "report -i plain.perf.data --kallsyms=kallsyms --caller --raw-ip",
            "diff v1.kmem containers.perf.data --kallsyms=kallsyms --sort=cgroup",
            *(f"report v1-snapshot.kmem {query}".strip() for query in SNAPSHOT_QUERIES),
            *(f"report v1-growth.kmem {query}".strip() for query in GROWTH_QUERIES),
            *(f"report v1-{kind}.kmem {query}".strip() for query in LASTING_QUERIES
              for kind in ("sample", "selection", "watch")),
            "diff v1-growth.kmem v1-sample.kmem --domain=slab --rate --sort=workload",
            "diff v1-snapshot.kmem v1-snapshot.kmem")


def unpack_inputs(directory: Path) -> None:
    """Puts the files that the commands name into `directory`."""
    for capture in DATA.glob("*.kmem"):
        shutil.copy(capture, directory)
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
