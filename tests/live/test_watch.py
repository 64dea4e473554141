"""What kmem watch serves and keeps, against the kernel's own figures."""

import json
import re
from typing import Any

import pytest

from tests.cli.sample import DATA
from tests.live.crashes import TASKS, crash
from tests.live.incidents import MIB, figures
from tests.live.recorder import EVENTFD, need_two_cpus, on_one_guest, on_the_host
from tests.live.scenes import await_value, only
from tests.live.watcher import Watcher, start_watch
from tests.machine import Machine

HELD = "kmem_held_bytes"
LOOKUPS = 20000


def report(machine: Machine, arguments: str) -> Any:
    return json.loads(machine.run(f"kmem report --format=json {arguments}").stdout)


def captures(machine: Machine, directory: str = "kept") -> list[str]:
    return machine.run(f"ls {directory}").stdout.split()


def attached(watcher: Watcher) -> int:
    """The hooks on allocations. Those that tell the unwinder of modules always stay."""
    links = watcher.job.machine.run(f"cat /proc/{watcher.job.pid}/fdinfo/*", check=False).stdout
    return links.count("link_type:") - links.count("tp_name:\tmodule_")


@pytest.mark.guest(kernels=["6.12", "newest"])
def test_a_container_keeps_its_name_after_it_exits(guest: Machine) -> None:
    watcher = start_watch(guest, "-I 1s --sample never")
    job = guest.cgroup("lxc.payload.job")
    guest.run(f"""echo 64M >{job.directory}/memory.max; mkdir names
        kmem-workload {job.join} lookups=names:{LOOKUPS}""")
    watcher.await_snapshots(2)
    stat = figures(guest.run(f"cat {job.directory}/memory.stat").stdout)
    assert watcher.total(HELD, container="job") == pytest.approx(stat["kernel"], rel=0.02)
    assert watcher.total(HELD, container="job", kind="slab", reclaimable="true") == pytest.approx(
        stat["slab_reclaimable"], rel=0.02)
    assert watcher.total("kmem_memory_limit_bytes", container="job") == 64 * MIB
    assert watcher.total("kmem_cache_held_bytes", container="job", cache="dentry") >= LOOKUPS * 192
    assert watcher.total("kmem_host_bytes") == 1024 * int(
        guest.run("grep MemTotal /proc/meminfo").stdout.split()[1])
    guest.run(f"rmdir {job.directory}")
    watcher.await_snapshots(4)
    assert watcher.total(HELD, container="job", exited="true") == pytest.approx(stat["slab"],
                                                                                rel=0.05)
    assert LOOKUPS <= watcher.total("kmem_negative_dentries", container="job") < LOOKUPS + 50
    assert watcher.total("kmem_memory_limit_bytes", container="job") == 0
    assert attached(watcher) == 0
    assert watcher.job.stop().status == 0


@pytest.mark.every_kernel
def test_a_rise_starts_sampling_where_there_is_bpf(machine: Machine, sources: list[str]) -> None:
    watcher = start_watch(machine, "-I 1s --dir kept")
    assert attached(watcher) == 0 and watcher.total(HELD) > 0
    if "bpf" not in sources:
        assert "there will be no call paths: " in watcher.log
        return
    cgroup = machine.cgroup("leaker")
    machine.start(f"kmem-workload {cgroup.join} probe=4000:300")
    await_value(lambda: watcher.total("kmem_sampling"), lambda: watcher.log)
    assert attached(watcher) > 0
    watcher.await_snapshots(3)
    assert watcher.job.stop().status == 0
    rows = report(machine, "kept/*.kmem -s cgroup,function,live_bytes")["rows"]
    assert only(rows, cgroup=cgroup.path, function="__d_alloc")["live"] > 500


@pytest.mark.guest(kernels=["6.12"])
def test_a_kill_is_counted_and_its_capture_outlasts_others(guest: Machine) -> None:
    watcher = start_watch(guest, "-I 200ms --sample never --dir kept --keep 64K")
    victim = guest.cgroup("lxc.payload.victim")
    guest.run(f"echo 4M >{victim.directory}/memory.max; echo mine >kept/notes.kmem")
    assert guest.run(f"kmem-workload {victim.join} touch-pages=9000", check=False).status == 137
    await_value(lambda: watcher.total("kmem_oom_kills_total", container="victim") == 1)
    assert watcher.total("kmem_host_oom_kills_total") == 1
    later = await_value(lambda: [name for name in captures(guest) if name[0] == "2"
                                 and "-oom" not in name])[-1]
    guest.wait_until(f"[ ! -e kept/{later} ]")
    watcher.job.stop()
    assert guest.run("cat kept/notes.kmem; rm kept/notes.kmem").stdout == "mine\n"
    assert int(guest.run("cat kept/* | wc -c").stdout) <= 64 << 10
    assert captures(guest)[0].endswith("-oom.kmem")
    assert only(report(guest, "kept/*.kmem --at oom")["oom_kills"], container="victim")


@pytest.mark.guest(kernels=["6.12"])
def test_it_outlives_a_full_disk(guest: Machine) -> None:
    guest.run("mkdir small; mount -t tmpfs -o size=1m small small")
    watcher = start_watch(guest, "-I 200ms --sample never --dir small/kept")
    try:
        guest.run("cat /dev/zero >small/filler", check=False)
        await_value(lambda: watcher.total("kmem_capture_failures_total") >= 2)
        guest.run("rm small/filler")
        await_value(lambda: "again" in watcher.log.rsplit("tries again", 1)[-1])
        assert watcher.log.count("No space left") == 1
        assert report(guest, "small/kept/*.kmem")["summary"]["held_bytes"] > 0
    finally:
        watcher.job.stop()
        guest.run("umount small")


@pytest.mark.guest(kernels=["6.12"], fresh=True)
def test_it_serves_snapshots_and_kills_under_lockdown(guest: Machine) -> None:
    guest.run("""mount -t securityfs securityfs /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown""")
    watcher = start_watch(guest, "-I 500ms")
    assert "lockdown" in watcher.log
    guest.run(f"kmem-workload {guest.cgroup('lxc.payload.late').join} pipes=100 hold")
    await_value(lambda: watcher.total(HELD, container="late") > 100 * 65536)
    crash(guest, "api")
    await_value(lambda: watcher.total("kmem_host_oom_kills_total") == TASKS)


@on_the_host
def test_a_directory_reads_whole_while_it_is_written_and_after_any_stop(machine: Machine,
                                                                        bpf: None) -> None:
    # With no pause between the scans, every stop falls into one.
    watcher = start_watch(machine, "-I 1ms --sample never --dir kept")
    watcher.await_snapshots(1)
    assert report(machine, "kept")["summary"]["complete"]
    watcher.job.stop()
    assert report(machine, "kept")["summary"]["scanned"]


@on_one_guest
@pytest.mark.parametrize("removal", ["rm kept/*", "rm -r kept"])
def test_it_starts_a_new_capture_when_its_own_is_removed(machine: Machine, removal: str) -> None:
    watcher = start_watch(machine, "-I 200ms --sample never --dir kept")
    machine.run(removal)
    machine.wait_until("ls kept/*.kmem")
    watcher.job.stop()
    assert report(machine, "kept/*.kmem")["summary"]["held_bytes"] > 0


@on_one_guest
def test_captures_without_a_sample_say_so_and_show_the_holders(machine: Machine, bpf: None) -> None:
    watcher = start_watch(machine, "--dir first")
    watcher.job.stop()
    assert any(row["held_bytes"] for row in report(machine, "first/*.kmem")["rows"])
    watcher = start_watch(machine, "-I 200ms --dir later")
    watcher.await_snapshots(1)
    watcher.job.stop()
    assert "nothing was sampled" in machine.run(
        "kmem report later/*.kmem --view=leaks --time=0,0.3").stdout


@pytest.mark.guest(kernels=["6.12"])
def test_what_was_live_before_a_reboot_is_not_called_held(guest: Machine) -> None:
    start_watch(guest, "--sample never --dir kept").job.stop()
    guest.write("kept/older.kmem", (DATA / "v1-watch.kmem").read_bytes())
    assert "older.kmem: the host has rebooted" in guest.run("kmem report kept/*.kmem").stdout


@on_the_host
def test_captures_stand_alone_and_read_as_one_across_restarts(machine: Machine, bpf: None) -> None:
    cgroup = machine.cgroup("leaker")
    for run, ending in enumerate(("KILL", "TERM")):
        watcher = start_watch(machine, "-I 300ms --sample always --dir kept --keep 4M")
        second = machine.run("kmem watch --listen 127.0.0.1:0 --dir kept", check=False)
        assert second.status == 1 and "another kmem watch writes to kept" in second.stderr
        machine.run(f"kmem-workload {cgroup.join} grow=5:2 hold")
        count = len(captures(machine))
        machine.start(f"kmem-workload {machine.cgroup(f'noise-{run}').join} forks=300")
        await_value(lambda: len(captures(machine)) > count)
        watcher.await_snapshots(8)
        watcher.job.stop(ending)
    alone = [report(machine, f"kept/{name} -s cgroup,stack") for name in captures(machine)]
    for each in alone:
        assert not [text for text in each["summary"]["warnings"] if re.search("damag|path", text)]
    whole = report(machine, "kept/*.kmem -s cgroup,stack")
    [leak] = [row for row in whole["rows"]
              if row["cgroup"] == cgroup.path and row["stack"].endswith(EVENTFD)]
    assert (leak["allocs"], leak["live"]) == (20, 20)
    assert whole["summary"]["records"] == sum(each["summary"]["records"] for each in alone)
    assert whole["summary"]["duration"] > sum(each["summary"]["duration"] for each in alone)
    assert "breaks: 1" in " ".join(whole["summary"]["warnings"])
    held = [report(machine, f"{files} -s kind")["summary"]["held_bytes"]
            for files in ("kept/*.kmem", f"kept/{captures(machine)[-1]}", "$(ls -r kept/*)")]
    assert held[0] == held[1] == held[2] > 0


@on_the_host
@pytest.mark.soak
def test_its_memory_stays_flat(machine: Machine, bpf: None) -> None:
    need_two_cpus(machine)
    watcher = start_watch(machine, "-I 2s --sample always --dir kept --keep 256M")
    parent = machine.cgroup("passing").directory
    sizes = []
    for part in range(4):
        # Each CPU has a budget of samples, and a stack that is not sampled would prove nothing.
        machine.run("".join(f"kmem-workload pin={cpu} unshare=net passing={parent}/{part}-{cpu}"
                            ":2500:25000 hold &\n" for cpu in (0, 1)) + "wait")
        watcher.await_snapshots(2)
        for page in ("/", "/debug/pprof/heap"):
            assert not re.search(rb"ffff[0-9a-f]{12}", watcher.get(page))
        assert watcher.get("/metrics").count(b"\n") < 8000
        watcher.await_snapshots(2)
        sizes.append(watcher.total("kmem_resident_bytes"))
    status = machine.read(f"/proc/{watcher.job.pid}/status").decode()
    watcher.job.stop()
    summary = report(machine, "kept/*.kmem -s cgroup")
    assert len([row for row in summary["rows"] if "/passing/" in row["cgroup"]]) > 10000
    stacks = machine.run("kmem report kept/*.kmem -s stack --raw-ip --format=csv | wc -l").stdout
    print(sizes, re.findall(r"VmHWM.*", status), stacks)
    assert int(stacks) > 4 * 4000, "it keeps 4,000 rows, so it must have had to drop most"
    assert int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) < 64 << 10
    assert sizes[-1] < sizes[1] + 4 * MIB
