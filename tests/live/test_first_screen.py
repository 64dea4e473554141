"""The first 24 lines give the right answer, and their last line leads to something new."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.cli.terminal import on_terminal, screen_lines, width
from tests.live.incidents import MIB, figures
from tests.live.scenes import load_modules, only, record
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.guest(kernels=["6.12"])]
on_three_kernels = pytest.mark.guest(kernels=["6.1", "6.12", "newest"])

# The kernel brings its figures up to date every 2 seconds.
SETTLE = "sleep 2.5"
DROP_CACHES = "sync; echo 3 >/proc/sys/vm/drop_caches; sleep 1; echo 3 >/proc/sys/vm/drop_caches"
FILES = 4000


@dataclass(frozen=True)
class Screen:
    text: str  # with single spaces in place of all blanks
    next: list[str]  # the arguments of kmem that it suggests

    @classmethod
    def of(cls, kmem: Kmem, capture: Path) -> "Screen":
        lines = screen_lines(on_terminal([kmem.path, "report", "-i", capture]))
        print("\n".join(lines))
        has_next = lines[-1].startswith("Next: ")
        assert len(lines) < 24 and max(map(width, lines[:-1] if has_next else lines)) <= 80
        return cls(" ".join(" ".join(lines[1:]).split()),
                   shlex.split(lines[-1])[2:] if has_next else [])


def stage(guest: Machine, script: str) -> Path:
    """Has idle processes and a small rival beside what the script makes."""
    guest.run(f"""
        CG={guest.cgroup("").directory.rstrip("/")}
        kmem-workload cgroup=$CG/lxc.payload.rival eventfd=2000 hold
        kmem-workload cgroup=$CG/lxc.payload.idle hold
        {script}
        {SETTLE}
        kmem snapshot --details -o now.kmem""", timeout=600)
    return guest.fetch("now.kmem")


def limited(name: str, limit: str) -> str:
    return f"mkdir $CG/{name}; echo {limit} >$CG/{name}/memory.max"


def test_a_quiet_host_has_no_finding_and_no_next_step(guest: Machine, kmem: Kmem) -> None:
    screen = Screen.of(kmem, stage(guest, DROP_CACHES))
    assert screen.text.startswith("Nothing stands out.") and not screen.next


def test_a_container_that_is_full_of_user_memory(guest: Machine, kmem: Kmem) -> None:
    capture = stage(guest, f"""{DROP_CACHES}; {limited("lxc.payload.cache", "128M")}
        kmem-workload cgroup=$CG/lxc.payload.cache anonymous=113 hold
        {SETTLE}; cp $CG/lxc.payload.cache/memory.current $CG/lxc.payload.cache/memory.stat .""")
    screen = Screen.of(kmem, capture)
    assert re.match(r"cache is at 89% of its limit, but not with kernel memory: 113.\d MiB is "
                    r"anonymous", screen.text)
    assert re.search("11[34] / 128 MiB", screen.text) and not screen.next
    row = only(kmem.json("report", "-i", capture)["rows"], container="cache")
    stat = figures(guest.read("memory.stat").decode())
    assert row["used_bytes"] == pytest.approx(int(guest.read("memory.current")), abs=MIB / 2)
    assert (row["anon_bytes"], row["shmem_bytes"], row["cache_bytes"]) == (
        stat["anon"], stat["shmem"], stat["file"] - stat["shmem"])


def test_a_leak_of_files_leads_to_the_process_and_the_file(guest: Machine, kmem: Kmem) -> None:
    screen = Screen.of(kmem, stage(guest, f"""{limited("lxc.payload.api", "14M")}
        kmem-workload cgroup=$CG/lxc.payload.api comm=api open=/etc/passwd:60000 hold >pid"""))
    assert re.match(r"api is at \d\d% of its limit, most of it kernel memory.", screen.text)
    assert f"60,000 open files, in api (pid {int(guest.read('pid'))})" in screen.text
    assert "nearly all are /etc/passwd" in screen.text and "Acpi" not in screen.text
    assert re.search(r"descriptor table|page table", kmem.run(*screen.next).stdout)


def test_open_files_pin_their_slabs(guest: Machine, kmem: Kmem) -> None:
    capture = stage(guest, f"""mkdir parts; kmem-workload parts=parts:1500:0; {DROP_CACHES}
        kmem-workload cgroup=$CG/lxc.payload.db parts=parts:1500:2 hold; {DROP_CACHES}""")
    screen = Screen.of(kmem, capture)
    number, unit = re.findall(r"could free ([\d.]+) (\w+)", screen.text)[0]
    assert float(number) < 2 or unit != "MiB"
    assert "3,000 open files" in screen.text
    assert f"{guest.scratch}/parts/part-" in kmem.run(*screen.next).stdout


# The host gets back only whole slabs, and what earlier tests have left would keep some of those.
@on_three_kernels
@pytest.mark.guest(fresh=True)
def test_reclaimable_is_what_dropping_the_caches_frees(guest: Machine, kmem: Kmem) -> None:
    steps = {
        "cached": f"files=cached:{FILES}",
        "open": f"parts=open:{FILES // 8}:7",
        "watched": f"files=watched:{FILES} watches=watched:{FILES}",
        "tmpfs": f"files=tmp:{FILES * 3}",
        "filled": f"parts=tmp:{FILES // 8}:0 "
                  f"exec sh -c 'for f in tmp/part-*/*; do printf %5000s x >$f; done' sh",
    }
    starts = "\n".join(f"kmem-workload cgroup=$CG/lxc.payload.{name} {each} hold"
                       for name, each in steps.items())
    capture = stage(guest, f"""mkdir cached open watched tmp; mount -t tmpfs none tmp
        {DROP_CACHES}
        {starts}
        sync""")
    guest.run(f"""CG={guest.cgroup("").directory}
        keep() {{
            for name in {" ".join(steps)}; do cp $CG/lxc.payload.$name/memory.stat $name.$1; done
            cp /proc/meminfo host.$1
        }}
        keep before; {DROP_CACHES}; {SETTLE}
        # The allocator keeps some freed objects at hand, and with them their slabs.
        for cache in dentry ext4_inode_cache buffer_head radix_tree_node inode_cache; do
            echo 1 >/sys/kernel/slab/$cache/shrink
        done
        keep after; umount tmp""")

    def freed(name: str, line: str) -> object:
        before, after = (figures(guest.read(f"{name}.{moment}").decode())[line]
                         for moment in ("before", "after"))
        return pytest.approx(before - after, rel=0.15, abs=MIB)

    report = kmem.json("report", "-i", capture)
    assert {name: only(report["rows"], container=name)["reclaimable_bytes"] for name in steps} == {
        name: freed(name, "slab") for name in steps}
    assert only(report["rows"], container="cached")["reclaimable_bytes"] > 4 * MIB
    assert report["summary"]["reclaimable_bytes"] == freed("host", "SReclaimable")


@on_three_kernels
def test_a_tmpfs_outlives_its_container_and_kills_the_next(guest: Machine, kmem: Kmem) -> None:
    pod = guest.cgroup("pod")
    guest.run(f"""cd {pod.directory}; echo 64M >memory.max; echo +memory >cgroup.subtree_control
        kmem-workload cgroup=first fill=/dev/shm/left:60; rmdir first""")
    scene = record(guest, "", "kmem-workload cgroup=$CG/pod/lxc.payload.second anonymous=8 || true")
    guest.run("rm /dev/shm/left")
    screen = Screen.of(kmem, scene.capture)
    assert ("second was OOM-killed, but not because of kernel memory: 60.0 MiB was tmpfs and "
            f"shared memory that exited containers left in {pod.path}.") in screen.text


def test_compressed_swap_is_on_the_screen(guest: Machine, kmem: Kmem) -> None:
    load_modules(guest, "lzo_rle", "lz4", "zram")
    guest.run("echo 256M >/sys/block/zram0/disksize; mkswap /dev/zram0; swapon /dev/zram0")
    capture = stage(guest, f"""{limited("lxc.payload.swapper", "32M")}
        kmem-workload cgroup=$CG/lxc.payload.swapper anonymous=120 hold >pid""")
    used = int(guest.read("/sys/block/zram0/mm_stat").split()[2])
    guest.run("kill $(cat pid); sleep 1; swapoff /dev/zram0; echo 1 >/sys/block/zram0/reset")
    shown = re.findall(r"Compressed swap .*? ([\d.]+) MiB", Screen.of(kmem, capture).text)
    assert float(shown[0]) * MIB == pytest.approx(used, rel=0.05)


def test_a_recording_in_which_nothing_grew_points_at_the_holders(guest: Machine,
                                                                 kmem: Kmem) -> None:
    stage(guest, "kmem-workload cgroup=$CG/lxc.payload.old timerfd=20000 hold")
    screen = Screen.of(kmem, record(guest, "-G old", "sleep 1").capture)
    assert "Nothing grew" in screen.text
    assert re.search(r"20000 +timerfd", kmem.run(*screen.next).stdout)


def test_a_path_that_is_too_long_has_a_true_remedy(guest: Machine) -> None:
    name = "x" * 250
    said = guest.run(f"""cd {guest.cgroup("").directory}
        (for _ in $(seq 20); do
            echo +memory >cgroup.subtree_control; mkdir {name}; cd -P {name} 2>/dev/null
        done; kmem-workload cgroup=. eventfd=9000 hold >{guest.scratch}/pid)
        {SETTLE}; kmem snapshot --format=json
        kill $(cat {guest.scratch}/pid); sleep 1
        remove() {{ [ ! -d {name} ] || {{ (cd -P {name} 2>/dev/null; remove); rmdir {name}; }}; }}
        remove""").stdout
    warnings = "\n".join(json.loads(said)["summary"]["warnings"])
    assert "too long" in warnings and "try again" not in warnings


@pytest.mark.guest(kernels=["6.1"], boot="cgroup.memory=nokmem", fresh=True)
def test_without_kernel_charges_the_remedy_is_the_boot_option(guest: Machine) -> None:
    said = guest.run("kmem snapshot").stdout
    assert "cgroup.memory=nokmem" in said and "Enable the memory controller" not in said
