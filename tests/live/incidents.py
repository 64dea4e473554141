"""Stages incidents in a guest, and only then takes a snapshot."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.live.recorder import Row
from tests.live.scenes import parent_of
from tests.machine import Kmem, Machine

MIB = 1 << 20
PROBES = 50000
JOB_PROBES = 20000
THREADS = 1000
PAGE_TABLES = 5000
ARRAY_MIB = 128
HASH_VALUES = 20000
OPENS = 8000
CONNECTIONS = 900
PIPES = 100
DYING = 200
RING_MIB = 128
LIMIT = 512 * MIB

# What each container does, in this order. Then it stays idle.
STEPS = {
    "probe": f"lookups=$PWD/probed:{PROBES}",
    "stalled": "stall=20",
    "database": f"page-tables={PAGE_TABLES}",
    "threads": f"threads={THREADS}",
    "array": f"bpf-array={ARRAY_MIB}",
    "bystander": "eventfd=2000",
    "hash": f"bpf-hash={HASH_VALUES}",
    "watcher": "watch=watched",
    "opener": f"opens=watched/file:{OPENS}",
    "server": f"serve={CONNECTIONS}:$CG/lxc.payload.client",
    "pipes": f"pipes={PIPES}",
}


def figures(text: str) -> dict[str, int]:
    """Reads memory.stat, cgroup.stat or /proc/meminfo."""
    return {name: int(number) * (1024 if unit else 1)
            for name, number, unit in re.findall(r"^(\S+?):? +(\d+)( kB)?$", text, re.MULTILINE)}


@dataclass(frozen=True)
class Aftermath:
    before: Path  # a snapshot from before the damage
    capture: Path
    parent: str
    scratch: str
    stats: dict[str, dict[str, int]]  # memory.stat, by container; "" is their parent's
    meminfo: dict[str, int]
    dying: int  # by cgroup.stat

    def report(self, kmem: Kmem, *options: str) -> Any:
        return kmem.json("report", "-i", self.capture, *options)

    def rows(self, kmem: Kmem, container: str, keys: str) -> list[Row]:
        """Returns the container's rows, with the largest first."""
        return list(self.report(kmem, f"--filter=container={container}", f"--sort={keys}")["rows"])


def stage(guest: Machine) -> Aftermath:
    cgroup = guest.cgroup("").directory.rstrip("/")
    starts = "\n".join(f"kmem-workload cgroup=$CG/lxc.payload.{name} {steps} hold"
                       for name, steps in STEPS.items())
    guest.run(f"""
        CG={cgroup}
        kmem snapshot -o before.kmem
        mkdir probed job watched /dev/shm/left $CG/batch $CG/cron
        : >watched/file
        echo +memory | tee $CG/batch/cgroup.subtree_control >$CG/cron/cgroup.subtree_control
        {starts}
        echo {LIMIT} >$CG/lxc.payload.probe/memory.max
        kmem-workload cgroup=$CG/batch/job lookups=job:{JOB_PROBES}
        rmdir $CG/batch/job
        kmem-workload jobs=$CG/cron:{DYING}:/dev/shm/left packet-ring={RING_MIB} hold
        sleep 3 # the kernel brings its figures up to date every 2 seconds
        kmem snapshot -o after.kmem
        cp /proc/meminfo $CG/memory.stat $CG/cron/cgroup.stat .
        for name in {" ".join(STEPS)}; do cp $CG/lxc.payload.$name/memory.stat $name.stat; done
        rm -r /dev/shm/left""", timeout=600)

    def read(name: str) -> dict[str, int]:
        return figures(guest.read(name).decode())

    return Aftermath(guest.fetch("before.kmem"), guest.fetch("after.kmem"), parent_of(guest),
                     guest.scratch,
                     {"": read("memory.stat"), **{name: read(f"{name}.stat") for name in STEPS}},
                     read("meminfo"), read("cgroup.stat")["nr_dying_descendants"])
