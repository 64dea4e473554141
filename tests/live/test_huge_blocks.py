"""The container that fragments a guest is named, with what ending it gains."""

import json
import re

import pytest

from tests.live.incidents import MIB, figures
from tests.live.scenes import only, record
from tests.live.test_first_screen import DROP_CACHES, Screen
from tests.live.watcher import start_watch
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"], fresh=True, boot="mem=640M")]

LARGE_PIPES = 1500


def huge_pages_to_be_had(guest: Machine) -> int:
    """The kernel's compaction gets further with each try."""
    return int(guest.run(f"""for _ in 1 2 3; do
            {DROP_CACHES.replace("sleep 1", ":")}; echo 1 >/proc/sys/vm/compact_memory
            echo 1000 >/proc/sys/vm/nr_hugepages; had=$(cat /proc/sys/vm/nr_hugepages)
            echo 0 >/proc/sys/vm/nr_hugepages
        done; echo $had""").stdout)


def test_the_container_that_fragments_memory_leads(guest: Machine, kmem: Kmem, kernel: str) -> None:
    guest.run(f"""CG={guest.cgroup("").directory}
        kmem-workload cgroup=$CG/lxc.payload.rival threads=100 pipes=100 hold
        kmem-workload cgroup=$CG/lxc.payload.comber comb=40 hold >pid
        kmem-workload cgroup=$CG/lxc.payload.sparse timerfd=32000 keep-every=32 hold""",
              timeout=600)
    with_it = huge_pages_to_be_had(guest)
    guest.run("kmem snapshot -o combed.kmem; cp /proc/meminfo /proc/zoneinfo .")
    capture = guest.fetch("combed.kmem")
    report = kmem.json("report", capture, "--view=frag")
    summary, first = report["summary"], report["blockers"][0]
    print(kmem.run("report", capture, "--view=frag").stdout)
    assert (first["container"], first["top_kind"]) == ("comber", "pages")
    assert summary["block_bytes"] == 2 * MIB
    # MemFree leaves out the free pages that the CPUs keep at hand.
    at_hand = sum(map(int, re.findall(r"count: +(\d+)", guest.read("zoneinfo").decode()))) * 4096
    assert summary["free_bytes"] == pytest.approx(
        figures(guest.read("meminfo").decode())["MemFree"] + at_hand, abs=24 * MIB)
    assert with_it <= summary["free_blocks"] + summary["compactable_blocks"] + 5
    assert only(report["sparse_slabs"], container="sparse", cache="filp")["objects"] > 700

    screen = Screen.of(kmem, capture)
    assert re.match(r"Memory is free, but in pieces: .* mostly because of comber\.", screen.text)
    assert "what ending it would gain" in kmem.run(*screen.next).stdout
    if kernel == "6.12":
        assert_failures_have_their_cause(guest, kmem)
        watcher = start_watch(guest, "")
        assert watcher.total("kmem_host_blocked_huge_blocks") >= first["blocks"]
        watcher.job.stop()
        report = json.loads(guest.run("kmem snapshot --view=frag --format=json").stdout)
        first = report["blockers"][0]
        with_it = huge_pages_to_be_had(guest)

    guest.run("kill $(cat pid); sleep 3")
    gain = huge_pages_to_be_had(guest) - with_it
    print(f"{with_it} with it, {gain} gained, for {first}")
    assert first["gain_low"] <= gain <= first["gain_high"]


def assert_failures_have_their_cause(guest: Machine, kmem: Kmem) -> None:
    scene = record(guest, "-m 1M --filter container=victim",
                   f"kmem-workload cgroup=$CG/lxc.payload.victim large-pipes={LARGE_PIPES} >failed")
    advice = only(kmem.json("report", scene.capture)["advice"], finding="failed allocations")
    assert advice["text"].replace("most in", "in") == (
        f"{int(guest.read('failed'))} of victim's allocations failed, in pipe_resize_ring, "
        "of order 4, because free memory is in pieces")
