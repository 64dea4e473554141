"""A stored recording with snapshots, payers and an OOM kill: tests/data/growth-workload.sh."""

import re
import shlex
from pathlib import Path
from typing import Any

import pytest

from tests.cli.sample import DATA, SAMPLE, column
from tests.cli.terminal import on_terminal, screen_lines, width
from tests.machine import Kmem

CAPTURE = DATA / "v1-growth.kmem"
KERNELS_OWN = {name: int(number) for name, number in
               map(str.split, (DATA / "v1-growth.workload.txt").read_text().splitlines())}
LIMIT = 16 << 20


def report(kmem: Kmem, *options: str) -> Any:
    return kmem.json("report", "-i", CAPTURE, *options)


def test_held_and_its_change_are_the_kernels_figures(kmem: Kmem) -> None:
    rows = report(kmem, "--sort=container,held_change")["rows"]
    assert rows[0]["container"] == "proxy"
    assert rows[0]["held_change"] == pytest.approx(KERNELS_OWN["proxy"], rel=0.01)
    assert column(rows, "container", "held_change")["archive"] == 0
    assert column(rows, "container", "held_bytes")["archive"] == KERNELS_OWN["archive"]


def test_a_query_that_names_no_snapshot_gets_no_row_of_a_snapshot(kmem: Kmem) -> None:
    for options in (["--sort=container"], ["--view=timeline"], ["--view=leaks"]):
        rows = report(kmem, *options)["rows"]
        assert {"archive", "watcher", "[uncharged]"}.isdisjoint(row["container"] for row in rows)
        assert {row["held_change"] for row in rows} == {None}


def test_a_call_site_has_no_figure_of_a_snapshot(kmem: Kmem) -> None:
    rows = report(kmem, "--filter=container=proxy", "--sort=function,held_bytes")["rows"]
    assert {(row["function"] is None, row["held_bytes"] is None, row["live"] is None)
            for row in rows} == {(True, False, True), (False, True, False)}


def test_the_overview_goes_by_owner_and_container_keeps_its_meaning(kmem: Kmem) -> None:
    assert column(report(kmem)["rows"], "container", "top_live")["watcher"] == 8000
    [row] = report(kmem, "--filter=function=inotify_handle*", "--sort=owner,container")["rows"]
    assert (row["owner"], row["container"], row["live"]) == ("watcher", "writer", 8000)


def test_the_first_screen_has_the_kill_the_leak_and_the_idle_holder(kmem: Kmem) -> None:
    lines = screen_lines(on_terminal([kmem.path, "report", "-i", "v1-growth.kmem"], cwd=DATA))
    assert len(lines) < 24 and max(map(width, lines[:-1])) <= 80
    for pattern in (rf"^OOM kill in queue .* pid {KERNELS_OWN['victim']}, at a limit of 16.0 MiB",
                    r"^CONTAINER .*\nproxy .* socket buffers$", r"^archive +0 B .* 96.1 MiB",
                    r"^timers grows steadily"):
        assert re.search(pattern, "\n".join(lines), re.M), "\n".join(lines)


def test_every_command_that_the_overview_suggests_shows_its_row(kmem: Kmem) -> None:
    for name in ("proxy", "queue", "timers", "watcher", "archive"):
        last = kmem.run("report", "-i", CAPTURE, f"--filter=container={name}").stdout.splitlines()
        assert kmem.json(*shlex.split(last[-1])[2:])["rows"], last[-1]


def test_the_kills_time_in_its_hosts_zone_shows_what_at_oom_does(kmem: Kmem) -> None:
    [kill] = report(kmem)["oom_kills"]
    assert kill["wall_time"].endswith("+01:00")
    clock = kill["wall_time"].partition("T")[2].removesuffix("+01:00")
    for option in ("--at=oom", f"--time=,{clock}"):
        first = report(kmem, option, "--sort=container,function,live_bytes")["rows"][0]
        assert (first["container"], first["function"]) == ("queue", "load_msg")
        assert first["live_bytes"] == pytest.approx(LIMIT, rel=0.05)


def test_a_leak_is_one_row_for_people_unless_they_want_it_flat(kmem: Kmem) -> None:
    def rows(*options: str) -> list[str]:
        table = kmem.run("report", "-i", CAPTURE, "--view=leaks", *options).stdout
        return re.findall(r"^timers +(\S+) .* growing ", table, re.M)

    assert rows() == ["timerfd_create()"]
    assert len(rows("--flat", "--limit=0")) == 4


def test_a_capture_without_snapshots_says_what_it_cannot_know(kmem: Kmem) -> None:
    table = kmem.run("report", "-i", SAMPLE).stdout
    assert "SLAB CHANGE" in table and "With no snapshots, growth in page tables" in table
    assert kmem.json("report", "-i", SAMPLE)["summary"]["oom_kills"] is None
    result = kmem.run("report", "-i", SAMPLE, "--at=oom", check=False)
    assert result.status == 1 and "does not keep OOM kills" in result.stderr


def test_a_filter_that_cuts_through_a_cgroup_gets_no_figure_of_the_kernel(kmem: Kmem) -> None:
    for cut in ("kind=sock", "kind!=sock", "comm=proxy"):
        assert all(row["held_change"] is None and row["growth_bytes"] < 1 << 20
                   for row in report(kmem, f"--filter={cut}")["rows"]), cut
    assert "held_change" in kmem.run("report", "-i", CAPTURE, "--filter=kind=sock").stdout


def test_the_second_of_a_kill_is_the_moment_of_the_kill(kmem: Kmem) -> None:
    second = report(kmem)["oom_kills"][0]["wall_time"][11:19]
    found = report(kmem, f"--time={second}")
    assert found["rows"][0]["live_bytes"] == pytest.approx(LIMIT, rel=0.05)
    assert found["summary"]["at"] == found["oom_kills"][0]["time"]


def test_a_cut_capture_does_not_deny_a_kill(kmem: Kmem, tmp_path: Path) -> None:
    (tmp_path / "kmem.data").write_bytes(CAPTURE.read_bytes()[:60000])
    assert kmem.json("report")["summary"]["oom_kills"] is None
