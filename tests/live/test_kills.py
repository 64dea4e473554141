"""OOM kills of a whole container, with and without the kernel's log."""

from contextlib import nullcontext

import pytest

from tests.live.crashes import LIMIT, TASKS, crash, without_the_log
from tests.live.scenes import await_value
from tests.live.watcher import start_watch
from tests.machine import Kmem, Machine

pytestmark = pytest.mark.guest(kernels=["6.1", "6.12", "newest"])
either_way = pytest.mark.parametrize("has_log", [True, False], ids=["log", "no-log"])


def assert_one_group_kill(kmem: Kmem, guest: Machine, capture: str, has_log: bool) -> None:
    copy = guest.fetch(capture)
    kills = kmem.json("report", copy)["oom_kills"]
    assert [(kill["container"], kill["limit"]) for kill in kills] == [("api", LIMIT)] * TASKS
    assert len({kill["pid"] for kill in kills}) == TASKS
    for kill in kills:
        # Without the log, the figure is read in a race with the victim's exit.
        assert (kill["kernel_bytes"] is None and not has_log
                or 0.75 * LIMIT < kill["kernel_bytes"] <= LIMIT)
    screen = kmem.run("report", copy).stdout
    assert screen.count("OOM kill in api") == 1 and f"and {TASKS - 1} more tasks" in screen


@either_way
def test_a_recording_has_every_victims_container_and_limit(guest: Machine, kmem: Kmem,
                                                           has_log: bool) -> None:
    with nullcontext() if has_log else without_the_log(guest):
        recorder = guest.start("kmem record -o night.kmem")
        guest.wait_until(f"grep -qi recording {recorder.files}/stderr")
    crash(guest, "api")
    assert recorder.stop().status == 0
    assert_one_group_kill(kmem, guest, "night.kmem", has_log)


@either_way
def test_watch_has_them_outside_a_window_of_sampling(guest: Machine, kmem: Kmem,
                                                     has_log: bool) -> None:
    with nullcontext() if has_log else without_the_log(guest):
        watcher = start_watch(guest, "--dir kept")
    crash(guest, "api")
    await_value(lambda: watcher.total("kmem_oom_kills_total", container="api") == TASKS)
    assert watcher.total("kmem_host_oom_kills_total") == TASKS
    assert watcher.total("kmem_sampling_seconds_total") == 0
    watcher.job.stop()
    guest.run("mv kept/*-oom.kmem night.kmem")
    assert_one_group_kill(kmem, guest, "night.kmem", has_log)
