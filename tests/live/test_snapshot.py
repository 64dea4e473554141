"""kmem snapshot gives something on every host, says what it lacks, and copes with any memory."""

import json
import re
from shlex import quote
from typing import Any

import pytest

from tests.cli.sample import assert_refused
from tests.cli.test_every_option import VALUES, spellings
from tests.live.incidents import MIB, figures
from tests.live.recorder import AS_NOBODY, on_one_guest, on_the_host
from tests.live.scenes import only, record, total
from tests.machine import Kmem, Machine

THREADS = 200
LOOKUPS = 5000
HUGE_PAGES = 16
POWERLESS = "/usr/bin/setpriv --bounding-set=-sys_admin"


def snapshot(machine: Machine, options: str = "", prefix: str = "") -> Any:
    return json.loads(machine.run(f"{prefix} kmem snapshot --format=json {options}").stdout)


def host_lines(machine: Machine, prefix: str = "") -> dict[str, int]:
    lines = {row["use"]: row["bytes"] for row in snapshot(machine, "--view=host", prefix)["rows"]}
    assert sum(lines.values()) == figures(machine.read("/proc/meminfo").decode())["MemTotal"]
    return lines


def warnings(report: Any) -> str:
    return "\n".join(report["summary"]["warnings"])


def start_holder(guest: Machine, steps: str) -> str:
    """Returns its cgroup's directory, in the hierarchy of the memory controller."""
    cgroup = guest.cgroup("lxc.payload.holder", create=False)
    guest.run(f"kmem-workload {cgroup.join} {steps} hold; sleep 2.5")
    return next((path for path in cgroup.directories if "/memory/" in path), cgroup.directory)


@pytest.mark.every_kernel
def test_it_scans_where_it_can_and_check_says_so(machine: Machine, scans: bool) -> None:
    report = snapshot(machine)
    check = machine.run("kmem check", check=False).stdout
    assert report["summary"]["scanned"] == scans
    assert ("the scan failed" in warnings(report)) == (not scans)
    assert re.search(r"^(\w+) +the snapshot's scan$", check, re.M)[1] == (
        "ok" if scans else "limited")
    assert ("driver" in host_lines(machine)) == scans


@pytest.mark.every_kernel
@pytest.mark.usefixtures("scan")
def test_it_scans_where_seccomp_refuses_vmsplice(machine: Machine) -> None:
    report = snapshot(machine, "--view=dentries", "kmem-workload no-vmsplice exec")
    assert report["summary"]["scanned"], warnings(report)
    assert report["directories"]


@pytest.mark.guest(kernels=["5.10", "6.12"])
def test_without_the_scan_the_files_give_the_kinds(guest: Machine) -> None:
    stat = figures(guest.read(f"{start_holder(guest, f'threads={THREADS}')}/memory.stat").decode())
    report = snapshot(guest, "--sort=kind,cache --filter=container=holder", AS_NOBODY)
    assert "CAP_SYS_ADMIN. Run as root" in warnings(report)
    assert only(report["rows"], kind="stacks")["held_bytes"] == stat["kernel_stack"]
    assert stat["kernel_stack"] > THREADS * 16384 * 0.9
    slab = only(report["rows"], kind="slab")
    assert (slab["cache"], slab["held"], slab["held_bytes"]) == ("[unknown]", None, stat["slab"])
    assert "unknown" in host_lines(guest, AS_NOBODY)


@pytest.mark.guest(kernels=["5.10"])
def test_an_old_kernel_gives_what_it_has_no_kind_for_and_the_caches(guest: Machine) -> None:
    start_holder(guest, f"page-tables=2000 lookups=.:{LOOKUPS}")
    report = snapshot(guest, "--sort=kind --filter=container=holder", POWERLESS)
    assert only(report["rows"], kind=None)["held_bytes"] == pytest.approx(2000 * 4096, rel=0.1)
    assert only(snapshot(guest, "--view=host")["caches"], cache="dentry")["objects"] > LOOKUPS
    assert "The largest slab caches" in guest.run(f"{POWERLESS} kmem snapshot").stdout


@pytest.mark.guest(kernels=["5.10"])
@pytest.mark.usefixtures("scan")
def test_an_old_kernels_scan_finds_page_tables_and_needs_locked_memory(guest: Machine) -> None:
    start_holder(guest, "page-tables=2000")
    rows = snapshot(guest, "--sort=kind --filter=container=holder")["rows"]
    assert 2000 <= only(rows, kind="pagetables")["held_bytes"] / 4096 < 2050
    limited = snapshot(guest, prefix="ulimit -l 64; /usr/bin/setpriv --bounding-set=-sys_resource")
    assert "CAP_SYS_RESOURCE" in warnings(limited)


@pytest.mark.guest(kernels=["5.10", "6.1"])
@pytest.mark.parametrize("layout", ["v1", "hybrid"])
def test_cgroup_v1_gives_a_sum_that_the_scan_divides(guest: Machine, scans: bool,
                                                     layout: str) -> None:
    directory = start_holder(guest, f"lookups=.:{LOOKUPS} threads={THREADS}")
    guest.run(f"echo 300M >{directory}/memory.limit_in_bytes")
    usage = int(guest.read(f"{directory}/memory.kmem.usage_in_bytes"))
    report = snapshot(guest, "--sort=kind,cache --filter=container=holder")
    rows = report["rows"]
    assert "cgroup v1" in warnings(report)
    assert total(rows, "held_bytes") == pytest.approx(usage, abs=256 << 10)
    assert only(snapshot(guest)["rows"], container="holder")["limit"] == 300 * MIB
    if scans:
        assert LOOKUPS <= only(rows, cache="dentry")["held"] < LOOKUPS + 20
        assert only(rows, kind=None)["held_bytes"] >= THREADS * 16384
    else:
        assert [(row["kind"], row["held"], row["reclaimable_bytes"]) for row in rows] == [
            (None, None, None)]
    host_lines(guest)
    job = guest.cgroup("jobs", hierarchies=["memory"])
    guest.run(f"kmem-workload jobs={job.directory}:3:.")
    dying = snapshot(guest, f"--view=exited --filter='cgroup={job.path}/*'")["dying"]
    assert only(dying, cgroup="[unknown]")["dying"] >= 3


@pytest.mark.guest(kernels=["6.12"], layout="v2-fresh")
def test_without_the_controller_it_says_that_nobody_pays(guest: Machine) -> None:
    report = snapshot(guest)
    assert [row["container"] for row in report["rows"]] == ["[uncharged]"]
    assert "no cgroup pays" in warnings(report)


@pytest.mark.guest(kernels=["6.12"])
def test_a_cgroup_namespace_that_it_may_not_leave_hides_the_rest(guest: Machine) -> None:
    inside = f"kmem-workload {guest.cgroup('inside', create=False).join} unshare=cgroup exec"
    assert "[uncharged]" in [row["container"] for row in snapshot(guest, prefix=inside)["rows"]]
    # The host's tree is enough while it is mounted. A container has only its own part there.
    rows = snapshot(guest, prefix=f"{inside} {POWERLESS}")["rows"]
    assert any(row["container"].endswith("/inside") for row in rows)
    inside += (" unshare -m sh -c 'umount /sys/fs/cgroup; mount -t cgroup2 own /sys/fs/cgroup; "
               f"exec {POWERLESS} \"$@\"' sh")
    report = snapshot(guest, prefix=inside)
    assert "--cgroupns=host" in warnings(report)
    assert [row["container"] for row in report["rows"]] == ["[unknown]", "/"]
    assert snapshot(guest, "--view=exited", inside)["summary"]["dying"] is None


@on_one_guest
@pytest.mark.usefixtures("scan")
def test_a_signal_ends_the_scan_and_leaves_what_the_files_tell(machine: Machine) -> None:
    pending = "env --block-signal=TERM sh -c 'kill $$; exec \"$@\"' sh"
    report = snapshot(machine, prefix=pending)
    assert "it was interrupted" in warnings(report)
    assert not report["summary"]["scanned"] and report["summary"]["held_bytes"] > MIB


@pytest.mark.guest(kernels=["5.10", "6.1", "newest"])
@pytest.mark.usefixtures("scan")
def test_counts_stay_exact_while_slabs_come_and_go(guest: Machine) -> None:
    guest.run("mkdir quiet")
    start_holder(guest, f"lookups=quiet:{LOOKUPS}")
    churn = f"{guest.cgroup('churner', create=False).join} eventfd=3000 close=all forks=2"
    guest.start(f"sh -c {quote(f'while kmem-workload {churn}; do :; done')}")
    for _ in range(4):
        report = snapshot(guest, "--view=dentries")
        row = only(report["directories"], directory=f"{guest.scratch}/quiet")
        assert (row["container"], row["negative"]) == ("holder", LOOKUPS), report["summary"]


# A kernel at a random address may lie in the one block of memory that can go offline.
@pytest.mark.guest(kernels=["6.1", "newest"], fresh=True, two_nodes=True,
                   boot=f"nokaslr movablecore=512M memmap=200M$256M hugepages={HUGE_PAGES}")
@pytest.mark.usefixtures("scan")
def test_holes_nodes_huge_pages_and_offline_memory(guest: Machine) -> None:
    before = host_lines(guest)
    guest.run("""
        for block in /sys/devices/system/node/node1/memory[0-9]*; do
            grep -q Movable $block/valid_zones && echo offline >$block/state && exit
        done
        exit 1""")
    start_holder(guest, f"lookups=.:{LOOKUPS}")
    lines = host_lines(guest)
    assert sum(before.values()) - sum(lines.values()) == 128 * MIB
    assert before["hugetlb"] == HUGE_PAGES * 2 * MIB
    assert lines["driver"] < 32 * MIB and lines.get("unknown", 0) < MIB
    row = only(snapshot(guest, "--view=dentries")["directories"], container="holder",
               directory=guest.scratch)
    assert row["negative"] == LOOKUPS


@pytest.mark.guest(kernels=["6.1", "6.12", "newest"])
@pytest.mark.usefixtures("scan")
def test_large_kmallocs_belong_to_the_slab(guest: Machine) -> None:
    stat = figures(guest.read(f"{start_holder(guest, 'pipe-rings=100')}/memory.stat").decode())
    rows = snapshot(guest, "--sort=kind,cache --filter=container=holder")["rows"]
    large = only(rows, cache="kmalloc-large")
    assert large["kind"] == "slab" and large["held"] == pytest.approx(100, abs=2)
    assert large["held_bytes"] == pytest.approx(100 * 16384, rel=0.03)
    assert total([row for row in rows if row["kind"] == "slab"], "held_bytes") == pytest.approx(
        stat["slab"], abs=64 << 10)


@pytest.mark.guest(kernels=["6.12"])
@pytest.mark.usefixtures("scan")
def test_a_merged_cache_says_so_in_snapshots_recordings_and_top(guest: Machine, kmem: Kmem) -> None:
    links = guest.run("cd /sys/kernel/slab; for name in *; do "
                      '[ "$name" -ef eventpoll_epi ] && [ -L "$name" ] && echo "$name"; done; :')
    names = set(links.stdout.split())
    scene = record(guest, "", "kmem-workload cgroup=$CG/lxc.payload.poller epoll=3000 hold\n"
                              "kmem snapshot -o now.kmem")
    for capture, metric in ((guest.fetch("now.kmem"), "held"), (scene.capture, "live")):
        options = ("report", "-i", capture, "--filter=container=poller", "--sort=cache",
                   "--filter=cache=eventpoll_epi")
        report = kmem.json(*options)
        (row,), (merged,) = report["rows"], report["merged_caches"]
        assert row[metric] >= 3000 and merged["cache"] == row["cache"] != "eventpoll_epi"
        assert {row["cache"], *merged["aliases"].split(",")} == names
        assert re.search(rf"^{row['cache']}\+  (.*\n)+{row['cache']}\+ is merged with .*eventpoll",
                         kmem.run(*options).stdout, re.M)
        assert "eventpoll_epi" in kmem.run(*options, "--format=csv").stderr
    top = guest.start("kmem top -b -I 300 --sort=cache --limit=500")
    guest.wait_until(f"kmem-workload epoll=1; grep -q 'merged with.*eventpoll' {top.files}/stdout")
    top.stop()


@on_one_guest
def test_a_saved_snapshot_is_private_and_keeps_the_one_before(machine: Machine) -> None:
    said = machine.run("kmem snapshot -o saved; cp saved first; kmem snapshot -o saved").stderr
    assert "Next: kmem report -i saved" in said
    assert machine.run("cmp first saved.old; stat -c %a saved").stdout == "600\n"
    assert "The kernel holds" in machine.run("kmem snapshot -o - | kmem report -i -").stdout


@on_one_guest
@pytest.mark.usefixtures("scan")
def test_the_lack_of_the_scan_is_no_growth_and_no_all_clear(machine: Machine, kmem: Kmem) -> None:
    machine.run("kmem snapshot -o whole; setpriv --bounding-set=-sys_admin kmem snapshot -o less")
    whole, less = machine.fetch("whole"), machine.fetch("less")
    assert {"container", "cache"} & set(kmem.json("diff", less, whole)["rows"][0]) == {"container"}
    assert_refused(kmem.run("diff", less, whole, "--sort=cache", check=False), 1, "lacks the scan")
    assert kmem.run("report", "-i", less, "--view=dentries", "--strict", check=False).status == 3
    caches = kmem.json("report", "-i", less, "--sort=cache", "--filter=cache=dentry")["caches"]
    assert [row["cache"] for row in caches] == ["dentry"]


@on_the_host
def test_each_option_works(machine: Machine, kmem: Kmem) -> None:
    for option in spellings(kmem, "snapshot", VALUES | {"--rootfs": "/"}):
        machine.run(f"kmem snapshot {quote(option)} >output")


@on_one_guest
def test_check_never_tells_root_to_run_as_root(machine: Machine, scans: bool) -> None:
    said = machine.run("/usr/bin/setpriv --bounding-set=-all kmem check", check=False).stdout
    assert ("CAP_SYS_ADMIN" if scans else "CAP_PERFMON") in said and "as root" not in said
