"""A snapshot that is taken after the damage names the container, and the kind of memory."""

import re
from typing import Any

import pytest

from tests.cli.terminal import on_terminal, screen_lines, width
from tests.live import incidents
from tests.live.incidents import MIB, STEPS, Aftermath
from tests.live.scenes import Once, only, total
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"])]

STAT_NAMES = {"slab": "slab", "stacks": "kernel_stack", "pagetables": "pagetables",
              "percpu": "percpu", "vmalloc": "vmalloc", "sock": "sock"}
# The kind that leads, and the least that the workload has made of it.
LEADERS = {
    "probe": ("slab", incidents.PROBES * 192),
    "stalled": ("sock", 20 * MIB),
    "database": ("pagetables", incidents.PAGE_TABLES * 4096),
    "threads": ("stacks", incidents.THREADS * 16384),
    "array": ("vmalloc", incidents.ARRAY_MIB * MIB),
    "hash": ("slab", incidents.HASH_VALUES * 400),
    "watcher": ("slab", incidents.OPENS * 2 * 64),
    "server": ("slab", MIB),
    "pipes": ("pages", incidents.PIPES * 65536 * 0.95),
}


@pytest.fixture
def scene(guest: Machine, once: Once) -> Aftermath:
    return once(incidents.stage, guest)


def near(value: float) -> Any:
    return pytest.approx(value, rel=0.01, abs=256 << 10)


def test_each_container_leads_with_its_kind(scene: Aftermath, kmem: Kmem) -> None:
    report = scene.report(kmem)
    assert (report["summary"]["scanned"], report["summary"]["warnings"]) == (True, [])
    for name, (kind, least) in LEADERS.items():
        assert only(report["rows"], container=name)["top_kind"] == kind
        assert only(scene.rows(kmem, name, "kind"), kind=kind)["held_bytes"] >= least, name


def test_each_container_holds_what_its_memory_stat_says(scene: Aftermath, kmem: Kmem) -> None:
    for name in STEPS:
        rows, stat = scene.rows(kmem, name, "kind"), scene.stats[name]
        assert total(rows, "held_bytes") == near(stat["kernel"] + stat["sock"]), name
        # The kernel's figure also has what is open. test_first_screen.py drops the caches.
        reclaimable = total(rows, "reclaimable_bytes")
        shrinkable = stat["slab_reclaimable"]
        assert reclaimable < shrinkable or reclaimable == near(shrinkable)
        for kind, line in STAT_NAMES.items():
            found = total([row for row in rows if row["kind"] == kind], "held_bytes")
            assert found == near(stat[line]), (name, kind)


def test_the_scan_explains_each_containers_slab(scene: Aftermath, kmem: Kmem) -> None:
    for name in STEPS:
        named = [row for row in scene.rows(kmem, name, "cache")
                 if row["cache"] not in (None, "[unknown]")]
        assert total(named, "held_bytes") == near(scene.stats[name]["slab"]), name


def test_the_payer_holds_what_another_allocated(scene: Aftermath, kmem: Kmem) -> None:
    assert scene.rows(kmem, "watcher", "cache")[0]["held"] >= 2 * incidents.OPENS
    assert total(scene.rows(kmem, "opener", "kind"), "held_bytes") < MIB / 2
    assert scene.rows(kmem, "hash", "cache")[0]["held"] >= incidents.HASH_VALUES
    sockets = only(scene.rows(kmem, "server", "cache"), cache="sock_inode_cache")
    assert incidents.CONNECTIONS <= sockets["held"] <= incidents.CONNECTIONS + 2


def test_planted_dentries_are_counted_exactly(scene: Aftermath, kmem: Kmem) -> None:
    directories = scene.report(kmem, "--view=dentries")["directories"]
    for container, name, count in (("probe", "probed", incidents.PROBES),
                                   ("[exited]", "job", incidents.JOB_PROBES)):
        row = only(directories, container=container, directory=f"{scene.scratch}/{name}")
        assert (row["dentries"], row["negative"], row["filesystem"]) == (count, count, "ext4")
    probe = only(scene.report(kmem)["rows"], container="probe")
    assert (probe["top_cache"], probe["top_directory"], probe["limit"]) == (
        "dentry", f"{scene.scratch}/probed", incidents.LIMIT)
    assert incidents.PROBES <= probe["top_held"] < incidents.PROBES + 20


def test_no_file_is_named(scene: Aftermath, kmem: Kmem) -> None:
    text = kmem.run("report", "-i", scene.capture, "--view=dentries", "--format=json").stdout
    assert "/probed" in text and not re.search(r"missing-|left-\d|watched/file", text)


def test_an_exited_job_is_not_its_parents_own(scene: Aftermath, kmem: Kmem) -> None:
    rows = scene.report(kmem, "--sort=cgroup,cache")["rows"]
    left = only(rows, cgroup=f"{scene.parent}/batch/[exited]", cache="dentry")
    assert incidents.JOB_PROBES <= left["held"] < incidents.JOB_PROBES + 20
    own = [row for row in rows if row["cgroup"] == f"{scene.parent}/batch"]
    assert total(own, "held_bytes") < 256 << 10
    first = scene.report(kmem, "--view=exited", f"--filter=cgroup={scene.parent}/*")["rows"][0]
    assert (first["cgroup"], first["cache"]) == (left["cgroup"], "dentry")


def test_dying_cgroups_are_counted_with_what_pins_them(scene: Aftermath, guest: Machine,
                                                       kmem: Kmem) -> None:
    report = scene.report(kmem, "--view=exited", f"--filter=cgroup={scene.parent}/cron/*")
    pins = [(row["filesystem"], row["cgroups"], row["bytes"]) for row in report["pins"]]
    assert report["summary"]["dying"] == scene.dying
    # Later kernels move a removed cgroup's pages to its parent.
    if guest.version < (7, 0):
        assert scene.dying == incidents.DYING
        assert pins == [("tmpfs", incidents.DYING, incidents.DYING * 4096)]
    else:
        assert (scene.dying, pins) == (0, [])


def test_depth_counts_no_child_twice(scene: Aftermath, kmem: Kmem) -> None:
    row = only(scene.report(kmem, "--sort=cgroup", "--depth=1")["rows"], cgroup=scene.parent)
    assert row["held_bytes"] == near(scene.stats[""]["kernel"] + scene.stats[""]["sock"])


def uses(kmem: Kmem, capture: object) -> dict[str, int]:
    rows = kmem.json("report", "-i", str(capture), "--view=host")["rows"]
    return {row["use"]: row["bytes"] for row in rows}


def test_the_hosts_lines_add_up_and_agree_with_meminfo(scene: Aftermath, kmem: Kmem) -> None:
    lines, meminfo = uses(kmem, scene.capture), scene.meminfo
    assert sum(lines.values()) == meminfo["MemTotal"]
    assert lines.get("unknown", 0) < MIB
    for use, expected in (("slab", meminfo["Slab"]), ("pagetables", meminfo["PageTables"]),
                          ("shmem", meminfo["Shmem"]), ("stacks", meminfo["KernelStack"]),
                          ("cache", meminfo["Cached"] + meminfo["Buffers"] - meminfo["Shmem"])):
        assert lines[use] == pytest.approx(expected, abs=2 * MIB), use


def test_missing_memory_is_a_drivers(scene: Aftermath, kmem: Kmem) -> None:
    # The stalled readers' buffers are plain pages too, but a container pays for those.
    grown = uses(kmem, scene.capture)["driver"] - uses(kmem, scene.before)["driver"]
    assert grown == pytest.approx(incidents.RING_MIB * MIB, rel=0.04)
    first = scene.report(kmem)["rows"][0]
    assert (first["container"], first["top_kind"]) == ("[uncharged]", "pages")


def test_the_largest_map_and_its_caller_are_named(scene: Aftermath, kmem: Kmem) -> None:
    report = scene.report(kmem, "--view=host")
    assert report["bpf_maps"][0]["map"].startswith("workload (id ")
    assert re.search("map", report["vmalloc"][0]["caller"])
    for row in (report["bpf_maps"][0], report["vmalloc"][0]):
        assert row["bytes"] == pytest.approx(incidents.ARRAY_MIB * MIB, rel=0.03)


def test_a_diff_shows_who_grew(scene: Aftermath, kmem: Kmem) -> None:
    rows = kmem.json("diff", scene.before, scene.capture)["rows"]
    assert {(row["container"], row["kind"]) for row in rows[:2]} == {
        ("array", "vmalloc"), ("[uncharged]", "pages")}
    grown = only(rows, container="threads", kind="stacks")
    assert (grown["old_held_bytes"], grown["held_bytes"]) == (
        0, near(scene.stats["threads"]["kernel_stack"]))


def test_the_first_screen_fits_and_says_where_to_look(scene: Aftermath, kmem: Kmem) -> None:
    for more in ([], ["--filter=container=probe"]):
        lines = screen_lines(on_terminal([kmem.path, "report", "-i", scene.capture, *more]))
        assert len(lines) < 24 and max(map(width, lines[:-1])) <= 80, "\n".join(lines)
        assert "stands out" in lines[1] and lines[-1].startswith("Next: ")
    assert re.search(rf"probe .*/ 512 MiB 50,0\d\d cached dentries, .* 99% negative .* in "
                     rf"{scene.scratch}/probed .*Next: .*container=probe --view=dentries$",
                     " ".join(" ".join(lines).split()))
