"""A capture of kmem watch, as watch-workload.sh made it in a guest."""

import re

import pytest

from tests.cli.sample import DATA
from tests.live.scenes import only
from tests.machine import Kmem

WATCHED = DATA / "v1-watch.kmem"
KERNEL_BYTES = dict(re.findall(r"payload\.(\w+)/memory.stat:kernel (\d+)",
                               (DATA / "v1-watch.workload.txt").read_text()))


def test_a_slow_leak_is_exact_and_a_burst_has_its_error(kmem: Kmem) -> None:
    report = kmem.json("report", WATCHED, "--sort=container", "--filter=function=do_eventfd")
    leaker, burst = (only(report["rows"], container=name) for name in ("leaker", "burst"))
    assert (leaker["live"], leaker["live_bytes_error"]) == (15, 0)
    assert burst["live"] == pytest.approx(4000, rel=0.3) and burst["live_bytes_error"] > 0
    assert report["summary"]["sampled"] and burst["peak_bytes"] is burst["pinned_bytes"] is None


def test_what_is_held_is_of_the_last_snapshot_of_the_span(kmem: Kmem) -> None:
    rows = kmem.json("report", WATCHED, "--sort=container,held_bytes")["rows"]
    assert only(rows, container="burst")["held_bytes"] == pytest.approx(
        int(KERNEL_BYTES["burst"]), rel=0.1)
    early = kmem.json("report", WATCHED, "--sort=container,held_bytes", "--time=0,0.01")
    assert "burst" not in [row["container"] for row in early["rows"]]
    assert any("are of the snapshots at" in text for text in early["summary"]["warnings"])


def test_a_file_may_be_named_with_or_without_an_option(kmem: Kmem) -> None:
    assert kmem.json("report", WATCHED) == kmem.json("report", "-i", WATCHED)
    assert "counts twice" in kmem.run("report", WATCHED, "-i", WATCHED).stdout


@pytest.mark.parametrize("command", ["info", "script"])
def test_a_command_that_reads_one_file_takes_it_either_way(kmem: Kmem, command: str) -> None:
    assert kmem.run(command, WATCHED).stdout == kmem.run(command, "-i", WATCHED).stdout != ""
    refusal = kmem.run(command, WATCHED, "-i", WATCHED, check=False)
    assert refusal.status == 2 and "Give one capture" in refusal.stderr


def test_the_errors_of_two_samples_add_up_in_a_diff(kmem: Kmem) -> None:
    [row] = kmem.json("diff", WATCHED, WATCHED, "--sort=container",
                      "--filter=container=burst")["rows"]
    assert row["live_bytes"] == 0 < row["old_live_bytes_error"]
    assert row["live_bytes_error"] == pytest.approx(row["old_live_bytes_error"] * 2 ** 0.5, abs=1)
