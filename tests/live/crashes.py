"""OOM kills as Kubernetes has them."""

from contextlib import contextmanager
from typing import Iterator

from tests.live.incidents import MIB
from tests.machine import Machine

LIMIT = 16 * MIB
TASKS = 4


def crash(guest: Machine, name: str) -> None:
    """Fills a container of TASKS tasks with pipes until all are killed, and removes it at once."""
    cgroup = guest.cgroup(f"lxc.payload.{name}")
    guest.run(f"""echo {LIMIT} >{cgroup.directory}/memory.max
        echo 1 >{cgroup.directory}/memory.oom.group
        for _ in $(seq {TASKS - 1}); do kmem-workload {cgroup.join} hold; done
        kmem-workload {cgroup.join} pipes=1000 || [ $? = 137 ]
        until rmdir {cgroup.directory}; do sleep 0.05; done""")


@contextmanager
def without_the_log(guest: Machine) -> Iterator[None]:
    """A container has no /dev/kmsg."""
    guest.run("mv /dev/kmsg /dev/hidden-kmsg")
    try:
        yield
    finally:
        guest.run("mv /dev/hidden-kmsg /dev/kmsg")
