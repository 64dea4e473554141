"""Each class of holders puts its bytes on the right process, beside idle ones and a rival."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.live.incidents import MIB, figures
from tests.live.recorder import Row
from tests.live.scenes import Once, only, total
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("scan"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"])]

RIGHT_SHARE = 0.85
WRONG_SHARE = 0.02
RIVAL_PART = 8


@dataclass(frozen=True)
class Plant:
    steps: str  # with {} for the amount. $D is a directory of its own, which has `files` files.
    amount: int
    objects: tuple[str, ...]
    count: int | None = None  # of the first of those
    files: int = 0
    uncharged: int = 0  # bytes that the workload asks for, and that nobody pays for


PLANTS = {
    "files": Plant("open=/etc/passwd:{}", 16000, ("open file",), 16000),
    "proc": Plant("open=/proc/uptime:{}", 8000, ("open file",), 8000),
    "deleted": Plant("deleted=$D:{}", 1600, ("deleted file",), 1600),
    "eventfds": Plant("eventfd={}", 8000, ("eventfd",), 8000),
    "timerfds": Plant("timerfd={}", 8000, ("timerfd",), 8000),
    "epoll": Plant("epoll={}", 8000, ("eventfd", "epoll set"), 8000),
    "pipes": Plant("pipes={}", 64, ("pipe",)),
    "connections": Plant("idle-connections={}", 400, ("tcp socket",), 800),
    "stalled": Plant("stall={}", 8, ("tcp socket",), 16),
    "udp": Plant("udp-queue={}", 8, ("udp socket",), 1),
    "unix": Plant("unix-queue={}", 8, ("unix socket",), 2),
    "flying": Plant("eventfd={} in-flight", 8000, ("descriptor in flight", "unix socket"), 8000),
    "packets": Plant("packet-ring={}", 8, ("packet socket",), 1, uncharged=8 * MIB),
    "events": Plant("watch=$D opens=$D/file-1:{} eventfd=20", 8000, ("inotify queue",), 1, 1),
    "inotify": Plant("watches=$D:{}", 8000, ("file watch", "watched inode"), files=8000),
    "fanotify": Plant("fanotify=$D:{}", 8000, ("file watch", "watched inode"), files=8000),
    "io_uring": Plant("io-uring={}", 16384, ("io_uring",), 1),
    "array": Plant("bpf-array={}", 8, ("bpf map",), 1),
    "hash": Plant("bpf-hash={}", 8000, ("bpf map",), 1),
    "percpu": Plant("bpf-percpu={}", 4000, ("bpf map",), 1),
    "ring": Plant("bpf-ring={}", 8, ("bpf map",), 1),
    "perf": Plant("perf-ring={}", 8, ("perf event",), 1, uncharged=8 * MIB),
    "threads": Plant("threads={}", 200, ("thread", "mapping", "page table"), 201),
    "zombies": Plant("zombies={}", 320, ("zombie",), 320),
    "mappings": Plant("mappings={}", 16000, ("mapping",)),
    "mapped": Plant("mapped=$D:{}", 2000, ("mapping",)),
    "tables": Plant("page-tables={}", 1000, ("page table",)),
    "timers": Plant("posix-timers={}", 3200, ("posix timer",)),
    "filters": Plant("filters={}", 400, ("seccomp filter",), 400),
    "mounts": Plant("unshare=mnt mounts=$D:{}", 4000, ("mount",), files=4000),
    "messages": Plant("unshare=ipc messages={}", 8000, ("message queue",)),
    "semaphores": Plant("unshare=ipc semaphores={}", 800, ("semaphore set",), 800),
    "queues": Plant("unshare=ipc posix-queues={}", 80, ("posix message queue",), 80),
}


@dataclass(frozen=True)
class Planted:
    capture: Path
    pids: dict[str, int]  # of the culprits
    before: dict[str, int]  # what each container paid without its culprit
    after: dict[str, int]


def start(name: str, role: str, amount: int) -> str:
    plant = PLANTS[name]
    files = plant.files and max(plant.files * amount // plant.amount, 1)
    return (f"D={name}-{role}; mkdir $D; kmem-workload files=$D:{files}\n"
            f"kmem-workload cgroup=$CG/lxc.payload.{name} comm={role} "
            f"{plant.steps.format(amount)} hold >{name}.{role}\n")


def plant_all(guest: Machine) -> Planted:
    def charges(moment: str) -> dict[str, int]:
        stats = {name: figures(guest.read(f"{name}.{moment}").decode()) for name in PLANTS}
        return {name: stat["kernel"] + stat["sock"] for name, stat in stats.items()}

    guest.run(f"""
        CG={guest.cgroup("").directory.rstrip("/")}
        measure() {{
            sleep 2.5 # the kernel brings its figures up to date every 2 seconds
            for name in {" ".join(PLANTS)}; do cp $CG/lxc.payload.$name/memory.stat $name.$1; done
        }}
        echo 100000 >/proc/sys/fs/inotify/max_user_watches
        ulimit -l unlimited
        {"".join(start(name, "rival", each.amount // RIVAL_PART) for name, each in PLANTS.items())}
        for name in {" ".join(PLANTS)}; do
            kmem-workload cgroup=$CG/lxc.payload.$name comm=idle hold >/dev/null
        done
        measure before
        {"".join(start(name, "culprit", each.amount) for name, each in PLANTS.items())}
        measure after
        kmem snapshot -o planted.kmem""", timeout=900)
    return Planted(guest.fetch("planted.kmem"),
                   {name: int(guest.read(f"{name}.culprit")) for name in PLANTS},
                   charges("before"), charges("after"))


@pytest.fixture
def planted(guest: Machine, once: Once) -> Planted:
    return once(plant_all, guest)


def holders(kmem: Kmem, capture: Path, *options: str) -> list[Row]:
    return list(kmem.json("report", "-i", capture, "--view=holders", *options)["rows"])


def test_each_class_puts_its_bytes_on_the_right_process(planted: Planted, kmem: Kmem) -> None:
    rows = holders(kmem, planted.capture)
    faults = []
    for name, plant in PLANTS.items():
        grown = planted.after[name] - planted.before[name] + plant.uncharged
        its_own = [row for row in rows if row["holder_pid"] == planted.pids[name]
                   and (row["container"] == name or plant.uncharged)]
        right = total([row for row in its_own if row["object"] in plant.objects], "held_bytes")
        others = total([row for row in rows if row["container"] == name and row["holder"]
                        and row["holder_pid"] != planted.pids[name]], "held_bytes")
        wrong = max(others - planted.before[name], 0)
        print(f"{name}: {grown} planted, {right / grown:.1%} right, {wrong / grown:.1%} wrong")
        if not RIGHT_SHARE <= right / grown <= 1 + WRONG_SHARE or wrong / grown > WRONG_SHARE:
            faults.append(name)
    assert not faults


def test_the_counts_are_exact(planted: Planted, kmem: Kmem) -> None:
    rows = holders(kmem, planted.capture)
    counts = {name: total([row for row in rows if row["holder_pid"] == planted.pids[name]
                           and row["object"] == plant.objects[0]], "count")
              for name, plant in PLANTS.items() if plant.count}
    assert counts == {name: PLANTS[name].count for name in counts}


def test_each_containers_rows_add_up_to_what_it_pays(planted: Planted, kmem: Kmem) -> None:
    rows = holders(kmem, planted.capture)
    overview = kmem.json("report", "-i", planted.capture)["rows"]
    for name in PLANTS:
        own = [row for row in rows if row["container"] == name]
        only(own, object="[unexplained]")
        assert total(own, "held_bytes") == only(overview, container=name)["held_bytes"]
        assert total(own, "held_bytes") == pytest.approx(planted.after[name], abs=256 << 10)
