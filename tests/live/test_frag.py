"""Fragmentation at three levels: within objects, within slabs, and among pages."""

import re
from dataclasses import dataclass

import pytest

from tests.live.scenes import (EVENTFD, KVMALLOC_WASTE, RINGS, Once, Scene, only, parent_of, record,
                               total, with_source)
from tests.machine import Kmem, Machine

STRIDE = 64
KEPT = 200
DENSE = 4000
LOOKUPS = 20000
KVMALLOCS = 50


@dataclass(frozen=True)
class Fragmented:
    scene: Scene
    caches: set[str]  # of /proc/slabinfo
    merged: bool  # /sys/kernel/slab has aliases
    orders: int  # of /proc/buddyinfo


def fragment(machine: Machine, source: str) -> Fragmented:
    # The dense run comes first, or it would fill the holes that the sparse one leaves.
    scene = record(machine, f"--source {source} -G {parent_of(machine)}", f"""
        kmem-workload cgroup=$CG/dense pin=0 eventfd={DENSE} hold
        kmem-workload cgroup=$CG/sparse pin=0 eventfd={KEPT * STRIDE} keep-every={STRIDE} hold
        kmem-workload cgroup=$CG/rounded kvmallocs={KVMALLOCS} eventfd=20
        kmem-workload cgroup=$CG/probe lookups=.:{LOOKUPS}""")
    caches = machine.run("tail -n +3 /proc/slabinfo | cut -d' ' -f1").stdout.split()
    zone = machine.read("/proc/buddyinfo").splitlines()[0]
    aliases = machine.run("find /sys/kernel/slab -maxdepth 1 -type l").stdout
    return Fragmented(scene, set(caches), bool(aliases), len(zone.split()) - 4)


@pytest.fixture
def fragmented(machine: Machine, source: str, once: Once) -> Fragmented:
    return once(with_source(fragment, source), machine)


@pytest.fixture
def scene(fragmented: Fragmented) -> Scene:
    return fragmented.scene


def test_one_object_in_64_pins_many_times_its_size(scene: Scene, kmem: Kmem) -> None:
    (row,) = scene.rows(kmem, "sparse", "--sort=cgroup", "--filter", EVENTFD)
    assert row["live"] == KEPT
    assert 16 * row["live_bytes"] <= row["pinned_bytes"] <= KEPT * 4096


def test_a_dense_run_pins_little_more_than_its_size(scene: Scene, kmem: Kmem) -> None:
    (row,) = scene.rows(kmem, "dense", "--sort=cgroup", "--filter", EVENTFD)
    assert row["live"] == DENSE
    # The first objects fill holes in slabs that the kernel had already.
    assert row["live_bytes"] <= row["pinned_bytes"] <= 8 * row["live_bytes"]


def test_the_view_tells_the_sparse_holder_from_the_dense(scene: Scene, kmem: Kmem) -> None:
    rows = scene.report(kmem, "*se", "--view=frag", "--filter", EVENTFD)["pinning"]
    density = {row["container"]: row["density"] for row in rows}
    assert density[scene.path("sparse")] < 100 / 16
    assert density.get(scene.path("dense"), 100) > 2 * density[scene.path("sparse")]


def test_rounding_is_ranked_by_bytes_and_gives_the_size_class(scene: Scene, kmem: Kmem) -> None:
    rows = scene.report(kmem, "rounded", "--view=frag")["rounding"]
    assert [rows[0][name] for name in ("request", "size", "allocs", "waste")] == [
        20000, 32768, KVMALLOCS, KVMALLOCS * KVMALLOC_WASTE]
    assert [row["waste"] for row in rows] == sorted((row["waste"] for row in rows), reverse=True)


def test_the_snapshots_hold_every_cache_and_order(fragmented: Fragmented, kmem: Kmem) -> None:
    report = fragmented.scene.report(kmem, "*", "--view=frag")
    assert {row["cache"] for row in report["slabs"]} == fragmented.caches
    assert all(row["used_end"] <= row["total_end"] for row in report["slabs"])
    assert any(row["aliases"] for row in report["slabs"]) == fragmented.merged
    assert [(row["order"], row["block_bytes"]) for row in report["free_pages"]] == [
        (order, 4096 << order) for order in range(fragmented.orders)]
    assert total(report["free_pages"], "start") and total(report["free_pages"], "end")


def test_the_snapshots_show_a_cache_grow(guest: Machine, scene: Scene, kmem: Kmem) -> None:
    dentries = only(scene.report(kmem, "*", "--view=frag")["slabs"], cache="dentry")
    kept = (LOOKUPS + DENSE + KEPT) * 192  # each eventfd has a dentry too
    assert dentries["used_end"] - dentries["used_start"] == pytest.approx(kept, rel=0.15)


def test_with_the_slab_alone_reports_say_what_is_missing(scene: Scene, kmem: Kmem) -> None:
    assert "page and percpu memory were not recorded" in scene.text(kmem, "*")
    assert "-e page" in scene.text(kmem, "*", "--view=frag")


@pytest.mark.guest(fresh=True)
def test_fallbacks_and_failures_are_those_that_perf_counts(guest: Machine, kmem: Kmem) -> None:
    # Huge pages are taken until one fails, which also leaves every free block movable.
    # The recorder is stopped meanwhile, so that it asks for no memory when there is none.
    guest.write("take.sh", """
        printf taker >/proc/self/comm
        recorder=$(pidof kmem)
        kill -STOP $recorder
        echo 100000 >/proc/sys/vm/nr_hugepages
        echo 0 >/proc/sys/vm/nr_hugepages
        kill -CONT $recorder
        kmem-workload comm=taker eventfd=60000""")
    guest.run(f"""kmem record {RINGS} --no-slab -e page -- perf stat -x, -o counts \\
        -e kmem:mm_page_alloc_extfrag --filter 'comm == "taker"' \\
        -e kmem:mm_page_alloc --filter 'comm == "taker" && pfn == 0xffffffffffffffff' \\
        -- sh -e take.sh""", timeout=300)
    fallbacks, failures = map(int, re.findall(rb"^\d+", guest.read("counts"), re.MULTILINE))
    assert fallbacks and failures
    report = kmem.json("report", "-i", guest.fetch("kmem.data"), "--view=frag", "--irq=task",
                       "--filter", "comm=taker")
    assert total(report["fallbacks"], "events") == fallbacks
    assert total(report["failures"], "failed") == failures
    assert report["failures"][0]["order"] == 9 and "huge" in report["failures"][0]["callsite"]
    for row in report["fallbacks"]:
        assert row["migratetype"] != row["fallback_type"]
        assert not re.search("rmqueue|steal|fallback|freelist|alloc_pages", row["callsite"])
