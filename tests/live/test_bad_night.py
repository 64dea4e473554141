"""All that can go wrong while kmem watch is left alone, in one night."""

import json
import re
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Callable

import pytest

from tests.live.crashes import LIMIT, crash, without_the_log
from tests.live.watcher import Watcher, start_watch
from tests.machine import Kmem, Machine

STEPS = 7
TIMERS_IN_A_STEP = 2500
MOST_CRASHES = 200
HOUR = 3600


def now(guest: Machine) -> int:
    return int(guest.run("date +%s").stdout)


def step_clock(guest: Machine, seconds: int) -> None:
    guest.run(f"date -s @{now(guest) + seconds}")


def crash_until_a_kill_is_forgotten(guest: Machine, watcher: Watcher) -> int:
    """Returns the number of crashes. How large their captures are depends on the guest's speed."""
    seen: set[str] = set()
    for crashes in range(1, MOST_CRASHES):
        crash(guest, "api")
        watcher.await_snapshots(2)
        kept = {name for name in guest.run("ls small").stdout.split() if "-oom" in name}
        if seen - kept:
            return crashes
        seen |= kept
    pytest.fail("the disk was never full")


def leak_in_steps(guest: Machine, watcher: Watcher) -> None:
    leaker = guest.cgroup("lxc.payload.leaker")
    guest.run(f"kmem-workload {leaker.join} hold")
    for _ in range(STEPS):
        watcher.await_snapshots(3)
        guest.run(f"kmem-workload {leaker.join} timerfd={TIMERS_IN_A_STEP} hold")
    watcher.await_snapshots(2)


@pytest.mark.guest(kernels=["6.12"], fresh=True)
def test_the_morning_after_has_the_leak_and_the_last_kill(
        guest: Machine, reboot: Callable[[], Machine], kmem: Kmem, tmp_path: Path) -> None:
    guest.run("mkdir small; mount -t tmpfs -o size=2400k small small")
    with without_the_log(guest):
        watcher = start_watch(guest, "-I 500ms --dir small")
    step_clock(guest, 48 * HOUR)
    crashes = crash_until_a_kill_is_forgotten(guest, watcher)
    step_clock(guest, -50 * HOUR)
    leak_in_steps(guest, watcher)
    step_clock(guest, HOUR)
    before = now(guest)
    crash(guest, "last")
    after = now(guest)
    watcher.await_snapshots(2)
    assert watcher.total("kmem_capture_failures_total") == 0
    assert watcher.total("kmem_oom_kills_total", container="api") > crashes
    watcher.job.stop("KILL")
    guest.run("tar -cf night.tar small")
    night = guest.read("night.tar")

    morning = reboot()
    morning.write("night.tar", night)
    morning.run("tar -xf night.tar")
    start_watch(morning, "--dir small").job.stop()
    morning.run("tar -cf all.tar small")
    subprocess.run(["tar", "-xmf", morning.fetch("all.tar")], cwd=tmp_path, check=True)

    screen = kmem.run("report", "small").stdout
    print(screen)
    assert re.search(r"^leaker .*timerfd_create", screen, re.M)
    kills = kmem.json("report", "small")["oom_kills"]
    last = datetime.fromisoformat(kills[-1]["wall_time"])
    assert before <= last.timestamp() <= after + 1
    assert (kills[-1]["container"], kills[-1]["limit"]) == ("last", LIMIT)
    assert re.search(r"^OOM kill in last \(.*\).*at a limit of 16.0 MiB", screen, re.M)
    at_the_kill = kmem.json("report", "small", f"--time={kills[-1]['wall_time']}", "-G", "leaker",
                            "--sort=stack,live_bytes")["rows"]
    assert re.search(r"do_syscall_64;.*sys_timerfd_create$", at_the_kill[0]["stack"])


@pytest.mark.guest(kernels=["6.12"])
def test_the_holder_is_still_known_after_its_kill(guest: Machine, bpf: None) -> None:
    join = guest.cgroup("lxc.payload.victim").join
    watcher = start_watch(guest, "-I 500ms --sample never --dir night")
    guest.run(f"kmem-workload {join} comm=bystander eventfd=50 hold")
    watcher.await_snapshots(2)
    pid = int(guest.run(f"kmem-workload {join} comm=leaker timerfd=20000 hold").stdout)
    watcher.await_snapshots(3)
    guest.run(f"kill -KILL {pid}")
    watcher.await_snapshots(6)
    watcher.job.stop()
    rows = json.loads(guest.run("kmem report night --format=json").stdout)["rows"]
    [victim] = [row for row in rows if row["container"] == "victim"]
    assert f"20,000 timerfds, in leaker (pid {pid})" in victim["description"]
    holders = json.loads(guest.run("kmem report night --view=holders --format=json").stdout)["rows"]
    assert holders and "kmem" not in [row["holder"] for row in holders]
