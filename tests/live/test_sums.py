"""The figures of a snapshot agree with each other and with the kernel, and leave kmem's own out."""

import json
from typing import Any

import pytest

from tests.live.incidents import MIB, figures
from tests.live.scenes import only, record, total
from tests.live.watcher import start_watch
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.guest(kernels=["6.1", "6.12", "newest"]), pytest.mark.usefixtures("bpf")]
FORKS = 100
LOOKUPS = 20000


def lines_that_agree_with_the_rows(guest: Machine, kmem: Kmem) -> dict[str, int]:
    guest.run("sleep 2.5; kmem snapshot -o now.kmem")
    capture = guest.fetch("now.kmem")
    host = kmem.json("report", capture, "--view=host")
    lines = {row["use"]: row["bytes"] for row in host["rows"]}
    kinds = kmem.json("report", capture, "--sort=kind")["rows"]
    assert total(kinds, "held_bytes") == pytest.approx(host["summary"]["kernel_bytes"], abs=4096)
    for row in kinds:
        assert row["held_bytes"] == pytest.approx(
            lines[row["kind"]] + (lines["driver"] if row["kind"] == "pages" else 0), abs=4096)
    return lines


@pytest.mark.guest(fresh=True)
def test_the_hosts_lines_are_the_sums_of_the_rows(guest: Machine, kmem: Kmem) -> None:
    driver = lines_that_agree_with_the_rows(guest, kmem)["driver"]
    many = guest.cgroup("many")
    guest.run(f"""echo +memory >{many.directory}/cgroup.subtree_control
        kmem-workload cgroups={many.directory}:2000:5 lookups=.:150000""", timeout=300)
    assert lines_that_agree_with_the_rows(guest, kmem)["driver"] == pytest.approx(driver, abs=MIB)
    stalled = guest.cgroup("stalled")
    guest.run(f"kmem-workload {stalled.join} stall=20 hold")
    lines = lines_that_agree_with_the_rows(guest, kmem)
    assert lines["sock"] == figures(guest.read(f"{stalled.directory}/memory.stat").decode())["sock"]
    assert lines["sock"] > 20 * MIB and lines["driver"] < driver + 2 * MIB


def test_a_recording_leaves_out_its_own_rings(guest: Machine, kmem: Kmem, source: str) -> None:
    def pages(report: Any) -> Any:
        return only(report["rows"], container="[uncharged]", kind="pages")

    query = "--sort=container,kind,held_bytes"
    before = pages(json.loads(guest.run(f"kmem snapshot {query} --format=json").stdout))
    scene = record(guest, f"--source={source}", f"kmem-workload forks={FORKS}")
    during = pages(kmem.json("report", scene.capture, query))
    assert during["held_bytes"] == pytest.approx(before["held_bytes"], abs=3 * MIB)
    assert abs(during["held_change"]) < 3 * MIB


def test_a_fork_allocates_nothing_for_kmem_and_messages_have_a_payer(guest: Machine, kmem: Kmem,
                                                                     source: str) -> None:
    scene = record(guest, f"--source={source} -g", f"""
        kmem-workload cgroup=$CG/forker forks={FORKS}
        kmem-workload cgroup=$CG/sender unshare=ipc messages=30 hold""")
    stacks = scene.rows(kmem, "forker", "--sort=stack")
    assert total([row for row in stacks if "copy_process" in row["stack"]], "allocs") > FORKS
    assert not [row for row in stacks if "perf_event_namespaces" in row["stack"]]
    messages = only(scene.rows(kmem, "sender", "--sort=function"), function="load_msg")
    assert messages["charged_bytes"] >= messages["live_bytes"] >= 30 * 400


@pytest.mark.guest(kernels=["6.12"])
def test_what_a_predecessor_left_stands_apart_from_the_limit(guest: Machine, kmem: Kmem) -> None:
    watcher = start_watch(guest, "-I 500ms --sample never --dir kept")
    service = guest.cgroup("web.service")
    guest.run(f"kmem-workload {service.join} lookups=.:{LOOKUPS}")
    watcher.await_snapshots(2)
    guest.run(f"""rmdir {service.directory}; kmem-workload {service.join} eventfd=100 hold
        echo 2M >{service.directory}/memory.max""")
    watcher.await_snapshots(3)
    assert watcher.total("kmem_held_bytes", container="web.service", exited="") < 2 * MIB
    watcher.job.stop()
    rows = json.loads(guest.run("kmem report kept -G web --format=json").stdout)["rows"]
    left, running = only(rows, exited=True), only(rows, exited=False)
    assert left["container"] == running["container"] == "web.service"
    assert left["held_bytes"] > LOOKUPS * 192 and left["limit"] is None
    assert running["held_bytes"] < running["limit"] == 2 * MIB
    assert "web.service (exited)" in guest.run("kmem report kept").stdout
