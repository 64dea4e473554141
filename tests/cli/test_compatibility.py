"""What every earlier release wrote still opens, and what its manual names still exists."""

import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.cli.sample import (ALLOCATED, DATA, EVENTFDS, KEPT, OPENED, REQUESTED, column,
                              workloads_figure)
from tests.machine import Kmem

RELEASES = sorted(DATA.glob("release-*"))


@pytest.mark.parametrize("capture", sorted(DATA.glob("*.kmem")), ids=lambda path: path.name)
def test_a_stored_capture_opens_whole(kmem: Kmem, capture: Path) -> None:
    assert kmem.json("report", capture, "--strict")["summary"]["complete"]


def test_the_first_recording_has_its_eventfds(kmem: Kmem) -> None:
    summary = kmem.json("report", DATA / "v1.kmem", EVENTFDS)["summary"]
    assert (summary["allocs"], summary["live"]) == (OPENED, KEPT)


def test_the_first_recording_has_the_kernels_figure_beside_the_trace(kmem: Kmem) -> None:
    changes = column(kmem.json("report", DATA / "v1.kmem")["rows"], "container", "memory_stat")
    # At the least, each of its 400 eventfds has a file and a dentry, of 192 bytes each.
    assert changes["web"] > 400 * 2 * 192 and changes["/"] is None


@pytest.mark.parametrize("capture, container", [
    ("v1-snapshot", "application"), ("v1-snapshot", "metrics-exporter"),
    ("v1-growth", "archive"), ("v1-watch", "burst"), ("v1-holders", "api"),
    ("v1-history", "jobs"), ("v1-blocks", "shipper")])
def test_a_stored_snapshot_has_the_kernels_figure(kmem: Kmem, capture: str, container: str) -> None:
    [row] = kmem.json("report", DATA / f"{capture}.kmem", "--sort=container,held_bytes",
                      f"--filter=container=*{container}")["rows"]
    assert row["held_bytes"] == pytest.approx(workloads_figure(capture, container), rel=0.01)


def documented(release: Path) -> list[tuple[str, str, list[str]]]:
    """A line of names.txt is a command, an array of its JSON, and that array's fields."""
    lines = (release / "names.txt").read_text().splitlines()
    parts = (line.split(" | ") for line in lines if not line.startswith("#"))
    return [(command, array, names.split()) for command, array, names in parts]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_names_in_a_releases_manual_exist(kmem: Kmem, release: Path) -> None:
    for command, array, names in documented(release):
        words = [DATA / word if word.endswith(".kmem") else word for word in command.split()]
        found: Any = kmem.json(*words)[array]
        assert set(names) <= set(found if array == "summary" else found[0]), (command, array)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_plugin_that_is_built_against_a_releases_header_works(
        kmem: Kmem, perf_files: Path, tmp_path: Path, release: Path) -> None:
    plugin = tmp_path / "old.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", plugin, release / "plugin.c"], check=True)
    [row] = kmem.json("report", "-i", perf_files / "zstd.perf.data", "--kallsyms",
                      perf_files / "kallsyms", "--plugin", plugin, "--domain=objects", EVENTFDS,
                      "--sort=cgroup,cache,node,page_size,has_nowhere")["rows"]
    expected = {"cgroup": "/small", "cache": "from-kmalloc", "node": -1, "page_size": 4096,
                "has_nowhere": 0, "allocs": 290, "bytes_req": 290 * REQUESTED, "live": 40,
                "live_bytes": 40 * ALLOCATED, "charged_bytes": 0, "pinned_bytes": None}
    assert {name: row[name] for name in expected} == expected


def test_a_stored_sample_has_its_slow_leak_whole(kmem: Kmem) -> None:
    [row] = kmem.json("report", DATA / "v1-sample.kmem", EVENTFDS, "--container=leaker",
                      "--sort=container")["rows"]
    assert (row["live"], row["live_bytes_error"]) == (12, 0)


def test_a_stored_selection_has_the_chosen_container_alone(kmem: Kmem) -> None:
    capture = DATA / "v1-selection.kmem"
    [eventfds] = kmem.json("report", capture, EVENTFDS, "--sort=container")["rows"]
    [pages] = kmem.json("report", capture, "--domain=page", "--sort=container")["rows"]
    assert (eventfds["container"], eventfds["live"]) == ("chosen", 70)
    assert pages["container"] == "chosen" and pages["allocs"] >= 300


def test_a_stored_history_leads_with_what_grew_and_who_held_it(kmem: Kmem) -> None:
    capture = DATA / "v1-history.kmem"
    first = kmem.json("report", capture)["rows"][0]
    assert first["container"] == "jobs" and "24,000 eventfds" in first["description"]
    assert first["rise_bytes"] == pytest.approx(workloads_figure("v1-history", "jobs"), rel=0.05)
    for view in ("overview", "leaks", "timeline"):
        assert re.search(r"^jobs .*▁.*█", kmem.run("report", capture, f"--view={view}",
                                                   env={"LC_ALL": "C.UTF-8"}).stdout, re.M)


def test_stored_user_stacks_name_the_function_that_leaks(kmem: Kmem) -> None:
    [row] = kmem.json("report", DATA / "v1-user-stacks.kmem", "--sort=user_function",
                      "--filter=user_function=load_template",
                      "--filter=function=alloc_empty_file")["rows"]
    assert row["live"] == workloads_figure("v1-user-stacks", "load_template")
