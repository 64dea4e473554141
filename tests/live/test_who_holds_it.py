"""After an incident, a snapshot names the thing to fix: the process, the socket or the mount."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.live.incidents import MIB
from tests.live.recorder import Row
from tests.live.scenes import Once, only, record, total
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("scan"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"])]
on_one_kernel = pytest.mark.guest(kernels=["6.12"])

WORKERS = 30
LEAKED = 20000
DELETED = 600
SESSIONS = 5000
ZOMBIES = 300
NETWORKS = 20
WATCHED = 5000
LINK_EVENTS = 4000
RING_MIB = 16
PARTS = 500


@dataclass(frozen=True)
class Scene:
    before: Path
    capture: Path  # with details
    plain: Path
    scratch: str
    printed: dict[str, list[int]]  # by each culprit; its pid comes last

    def rows(self, kmem: Kmem, container: str) -> list[Row]:
        report = kmem.json("report", "-i", self.capture, "--view=holders")
        return [row for row in report["rows"]
                if container in (row["container"], row["holder_container"])]

    def top(self, kmem: Kmem, container: str) -> Row:
        return next(row for row in self.rows(kmem, container) if row["holder"])

    def screen(self, kmem: Kmem, *options: str) -> str:
        return kmem.run("report", "-i", self.capture, *options).stdout


CULPRITS = {
    "workers": f"comm=worker open=/etc/passwd:{LEAKED}",
    "proxy": "idle-connections=150 stall-peer=8",
    "uploads": f"deleted=/dev/shm/uploads:{DELETED}",
    "sessions": f"unshare=mnt exec sh -ec 'mount -t tmpfs none tmp; mkdir tmp/sessions; "
                f"exec kmem-workload files=tmp/sessions:{SESSIONS} \"$0\"'",
    "reaper": f"unshare=pid zombies={ZOMBIES}",
    "opened": f"networks={NETWORKS}",
    "bound": f"unshare=mnt bound-networks=netns:{NETWORKS}",
    "writer": f"files=watched:{WATCHED}",
    "watcher": f"watches=watched:{WATCHED}",
    "listener": "subscribe=64",
    "flapper": f"link-events={LINK_EVENTS}",
    "agent": f"perf-ring={RING_MIB}",
    "tracer": f"bpf-ring={RING_MIB}",
    "builder": f"parts=tree/of:{PARTS}:0",
}


def stage(guest: Machine) -> Scene:
    starts = "\n".join(f"kmem-workload cgroup=$CG/lxc.payload.{name} {steps} hold >{name}"
                       for name, steps in CULPRITS.items())
    guest.run(f"""
        CG={guest.cgroup("").directory.rstrip("/")}
        mkdir -p /dev/shm/uploads tmp netns watched tree/of
        for _ in $(seq {WORKERS - 1}); do
            kmem-workload cgroup=$CG/lxc.payload.workers comm=worker open=/etc/group:900 hold
        done >/dev/null
        kmem snapshot -o before.kmem
        {starts}
        sleep 2.5 # the kernel brings its figures up to date every 2 seconds
        kmem snapshot --details -o details.kmem
        kmem snapshot -o plain.kmem
        rmdir /dev/shm/uploads""", timeout=600)
    return Scene(guest.fetch("before.kmem"), guest.fetch("details.kmem"), guest.fetch("plain.kmem"),
                 guest.scratch,
                 {name: list(map(int, guest.read(name).split())) for name in CULPRITS})


@pytest.fixture
def scene(guest: Machine, once: Once) -> Scene:
    return once(stage, guest)


def test_one_worker_of_thirty_leaks_descriptors(scene: Scene, kmem: Kmem) -> None:
    top, (pid,) = scene.top(kmem, "workers"), scene.printed["workers"]
    assert (top["holder_pid"], top["object"], top["count"]) == (pid, "open file", LEAKED)
    assert top["example"] == "nearly all are /etc/passwd"
    screen = scene.screen(kmem, "--view=holders", "--filter=container=workers")
    assert re.search(rf"{LEAKED} +open file +worker \(pid {pid}\)", screen)
    assert f"{WORKERS - 1} worker processes" in screen and "[unexplained]" in screen


def test_a_diff_shows_whose_descriptors_grew(scene: Scene, kmem: Kmem) -> None:
    change = kmem.json("diff", scene.before, scene.capture, "--filter=container=workers")
    first = change["holders"][0]
    history = kmem.json("report", scene.before, scene.capture, "--view=timeline",
                        "--filter=container=workers")["history"]
    assert history[0]["holder_pid"] == scene.printed["workers"][-1]
    assert (first["holder_pid"], first["held"]) == (scene.printed["workers"][0], LEAKED)


def test_one_connection_of_many_is_stalled(scene: Scene, kmem: Kmem) -> None:
    top, (descriptor, port, pid) = scene.top(kmem, "proxy"), scene.printed["proxy"]
    assert (top["holder_pid"], top["object"], top["count"]) == (pid, "tcp socket", 301)
    assert re.fullmatch(rf"fd {descriptor}, 127.0.0.1:\d+ to 127.0.0.1:{port}, "
                        r"[78]\.\d MiB not sent: the peer is not reading", top["example"])


def test_deleted_files_keep_their_data(scene: Scene, kmem: Kmem) -> None:
    top = scene.top(kmem, "uploads")
    assert (top["holder_pid"], top["object"], top["count"]) == (
        scene.printed["uploads"][0], "deleted file", DELETED)
    assert top["example"].startswith(f"{DELETED * 32 / 1024:.1f} MiB of data kept")
    assert "/dev/shm/uploads/" in top["example"]


def test_tmpfs_files_have_the_containers_own_mount_point(scene: Scene, kmem: Kmem) -> None:
    top, mount = scene.top(kmem, "sessions"), f"{scene.scratch}/tmp"
    assert (top["holder"], top["holder_pid"], top["object"]) == (mount, None, "tmpfs file")
    assert SESSIONS <= top["count"] < SESSIONS + 5
    dentries = kmem.json("report", "-i", scene.capture, "--view=dentries")["rows"]
    assert only(dentries, container="sessions")["top_directory"] == f"{mount}/sessions"


def test_a_subtree_of_small_directories_adds_up(scene: Scene, kmem: Kmem) -> None:
    report = kmem.json("report", "-i", scene.capture, "--view=dentries",
                       "--filter=container=builder")
    first = report["directories"][0]
    assert (first["directory"], first["dentries"]) == (f"{scene.scratch}/tree/of", PARTS * 8)


def test_zombies_count_for_their_parent(scene: Scene, kmem: Kmem) -> None:
    top = scene.top(kmem, "reaper")
    assert (top["holder_pid"], top["holder_inner_pid"], top["object"], top["count"]) == (
        scene.printed["reaper"][0], 1, "zombie", ZOMBIES)


def test_it_says_what_keeps_network_namespaces(scene: Scene, kmem: Kmem) -> None:
    def networks(container: str) -> list[Row]:
        return [row for row in scene.rows(kmem, container) if row["object"] == "network namespace"
                and row["holder_container"] == container]

    opened, bound = networks("opened"), networks("bound")
    assert total(opened, "count") == total(bound, "count") == NETWORKS
    assert opened[0]["holder_pid"] == scene.printed["opened"][0]
    assert "descriptors keep them" in opened[0]["example"]
    assert bound[0]["holder"] == f"{scene.scratch}/netns"
    assert "bind mounts keep them" in bound[0]["example"]


def test_a_watcher_holds_the_inodes_that_another_pays_for(scene: Scene, kmem: Kmem) -> None:
    top = scene.top(kmem, "writer")
    assert (top["holder_container"], top["holder_pid"], top["object"], top["count"]) == (
        "watcher", scene.printed["watcher"][0], "watched inode", WATCHED)
    for name in ("writer", "watcher"):
        selected = kmem.json("report", "-i", scene.capture, "--view=holders", "-G", name)["rows"]
        assert top in selected


def test_a_reader_of_netlink_holds_what_nobody_pays_for(scene: Scene, kmem: Kmem) -> None:
    top = scene.top(kmem, "listener")
    assert (top["container"], top["holder_pid"], top["object"]) == (
        "[uncharged]", scene.printed["listener"][0], "netlink socket")
    assert top["held_bytes"] >= LINK_EVENTS * 2048
    assert "this process is not reading" in top["example"]


def test_rings_have_their_process_and_their_name(scene: Scene, kmem: Kmem) -> None:
    for name, kind in (("agent", "perf event"), ("tracer", "bpf map")):
        top = scene.top(kmem, name)
        assert (top["holder_pid"], top["object"]) == (scene.printed[name][0], kind)
        assert top["held_bytes"] == pytest.approx(RING_MIB * MIB, rel=0.01)
    assert "the map workload" in scene.top(kmem, "tracer")["example"]


def test_the_overview_has_the_top_holder(scene: Scene, kmem: Kmem) -> None:
    row = only(kmem.json("report", "-i", scene.capture)["rows"], container="reaper")
    assert (row["top_holder"], row["top_holder_pid"], row["top_object"]) == (
        "kmem-workload", scene.printed["reaper"][0], "zombie")


def test_a_capture_has_no_file_name_or_address_unless_asked(scene: Scene, kmem: Kmem) -> None:
    def examples(capture: Path) -> str:
        rows = kmem.json("report", "-i", capture, "--view=holders")["rows"]
        return "\n".join(row["example"] or "" for row in rows)

    for private in ("passwd", "127.0.0.1", "file-"):
        assert private in examples(scene.capture) and private not in examples(scene.plain)
    assert "a file in /etc" in examples(scene.plain)


@on_one_kernel
def test_a_recording_gives_the_holder_beside_the_allocator(guest: Machine, kmem: Kmem) -> None:
    scene = record(guest, "", "kmem-workload cgroup=$CG/lxc.payload.shop comm=dispatcher "
                              "idle-connections=300 pass-on=worker sleep=1 hold")
    options = ("report", "-i", scene.capture, "--view=leaks", "--filter=container=shop",
               "--sort=comm,pid", "--min-age=0")
    report = kmem.json(*options)
    assert report["rows"][0]["comm"] == "dispatcher"
    assert (report["holders"][0]["holder"], report["holders"][0]["object"]) == (
        "worker", "tcp socket")
    assert re.search(r"ALLOCATED BY(.*\n)+.*600 tcp sockets, in worker", kmem.run(*options).stdout)


@on_one_kernel
def test_without_the_scan_proc_gives_counts_and_no_made_up_bytes(guest: Machine) -> None:
    cgroup = guest.cgroup("lxc.payload.holder", create=False)
    pid = int(guest.run(f"kmem-workload {cgroup.join} eventfd=700 stall=2 page-tables=500 "
                        "zombies=9 hold; sleep 2.5").stdout)
    report = json.loads(guest.run("/usr/bin/setpriv --bounding-set=-sys_admin "
                                  "kmem snapshot --view=holders --format=json").stdout)
    rows = {row["object"]: row for row in report["rows"] if row["holder_pid"] == pid}
    assert (rows["eventfd"]["count"], rows["eventfd"]["held_bytes"]) == (700, None)
    assert (rows["zombie"]["count"], rows["tcp socket"]["count"]) == (9, 4)
    assert rows["page table"]["held_bytes"] == pytest.approx(500 * 4096, rel=0.1)
    assert rows["tcp socket"]["held_bytes"] > MIB
    assert not report["summary"]["complete"]
