"""Scripts, plugins and captures of every earlier release keep working."""

import json
import lzma
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.cli.release import DATA, REPORTS, run
from tests.cli.sample import ALLOCATED, EVENTFDS, REQUESTED
from tests.machine import Kmem

RELEASES = sorted(DATA.glob("release-*"))
STORED = {(release.name, command): report for release in RELEASES for command, report
          in json.loads(lzma.decompress((release / REPORTS).read_bytes())).items()}

# Release 1 named kvmalloc itself as the call site, where the stack gives its caller.
KVMALLOC = re.compile("__kvmalloc_node_noprof|alloc_fdtable")


def without_corrected(report: Any, command: str) -> Any:
    """Leaves out what release 1 got wrong. Other tests hold those to their right values."""
    wrong = set()
    if "--time" in command:
        wrong |= {"records", "older_frees"}
    if "--domain=page" in command:
        wrong.add("all_frees_seen")
    summary = {name: value for name, value in report["summary"].items() if name not in wrong}
    # It dropped a perf.data's user frames without a word.
    summary["warnings"] = [text for text in summary["warnings"] if "of user space" not in text]
    return {**report,
            "summary": summary,
            "rows": [row for row in report["rows"] if not KVMALLOC.search(json.dumps(row))]}


def only_fields_of(stored: Any, found: Any) -> Any:
    """Drops the fields that have been added since, which a script ignores."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return {name: only_fields_of(stored[name], found[name]) for name in stored if name in found}
    if isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        return [only_fields_of(*pair) for pair in zip(stored, found)]
    return found


@pytest.mark.parametrize("release, command", STORED)
def test_every_field_of_a_release_keeps_its_value(build: Path, perf_files: Path, release: str,
                                                  command: str) -> None:
    stored, found = STORED[release, command], run(build / "kmem", command, perf_files)
    if release == "release-1":
        stored, found = without_corrected(stored, command), without_corrected(found, command)
    assert only_fields_of(stored, found) == stored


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
    assert only_fields_of(expected, row) == expected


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
