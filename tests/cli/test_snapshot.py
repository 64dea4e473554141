"""Reports on a saved snapshot, of what tests/data/snapshot-workload.sh staged."""

import csv
import io
import re
import shutil
from pathlib import Path
from typing import Any

import pytest

from tests.browser import CHROMIUM, Browser
from tests.cli.sample import DATA, REPOSITORY, SAMPLE, assert_refused, column
from tests.cli.terminal import on_terminal, screen_lines, width
from tests.cli.test_exports import open_report, pprof, table
from tests.machine import Kmem

SNAPSHOT = DATA / "v1-snapshot.kmem"
# The kernel's own figures, in bytes: MemTotal, and `kernel` of three cgroups' memory.stat.
KERNEL = {name: int(number) for name, number in
          map(str.split, (DATA / "v1-snapshot.workload.txt").read_text().splitlines())}
POD = "shop/web-nginx-frontend-7d9c5b6f8d-x2k4p"
APP, SIDECAR = f"{POD}/application", f"{POD}/metrics-exporter"
ODD = "/=odd;\x1b[2J<b>\\xff"
ODD_DIRECTORY = '/var/lib/a;b\x1b]0;x\x07 "c"'
ODD_LOOKUPS, OLD_LOOKUPS, THREADS = 30000, 4000, 300
LAG = 64 << 10


def report(kmem: Kmem, *options: str | Path) -> Any:
    return kmem.json("report", "-i", SNAPSHOT, *options)


def text(kmem: Kmem, *options: str) -> str:
    return kmem.run("report", "-i", SNAPSHOT, *options).stdout


def test_containers_have_their_bytes_limits_and_images(kmem: Kmem) -> None:
    rows = {row["container"]: row for row in report(kmem)["rows"]}
    assert rows[APP]["held_bytes"] == pytest.approx(KERNEL["application"], abs=LAG)
    assert rows[SIDECAR]["held_bytes"] == pytest.approx(KERNEL["metrics-exporter"], abs=LAG)
    assert [(rows[name]["limit"], rows[name]["image"], rows[name]["exited"])
            for name in (APP, SIDECAR, "[exited]", "[uncharged]")] == [
        (256 << 20, "shop:1", False), (None, "shop:1", False), (None, None, True),
        (None, None, False)]
    assert (rows[APP]["top_kind"], rows[ODD]["top_directory"]) == ("stacks", ODD_DIRECTORY)


def test_a_pod_has_its_containers_and_what_an_exited_one_left(kmem: Kmem) -> None:
    by_pod = report(kmem, "--view=overview", "--sort=pod")["rows"]
    assert {row["pod"] for row in by_pod} == {POD, None}
    assert column(by_pod, "pod", "held_bytes")[POD] == pytest.approx(KERNEL["pod"], abs=LAG)
    assert column(by_pod, "pod", "limit")[POD] == 1 << 30


def test_what_was_not_traced_is_null_and_says_so(kmem: Kmem) -> None:
    found = report(kmem, "--sort=callsite,pid,live_bytes")
    assert [(row["callsite"], row["pid"], row["allocs"], row["live_bytes"])
            for row in found["rows"]] == [(None,) * 4]
    assert [found["summary"][name] for name in ("records", "lost", "duration")] == [None] * 3
    assert re.findall(r"a snapshot has no (\w+)", " ".join(found["summary"]["warnings"])) == [
        "callsite", "pid", "live_bytes"]


def test_a_recording_without_a_snapshot_cannot_tell_what_is_held(kmem: Kmem) -> None:
    found = kmem.json("report", "-i", SAMPLE, "--sort=kind,held_bytes")
    assert [(row["kind"], row["held_bytes"]) for row in found["rows"]] == [("slab", None)]
    assert "has no snapshot" in found["summary"]["warnings"][0]


def test_the_first_screen_keeps_the_end_of_a_kubernetes_name(kmem: Kmem) -> None:
    lines = screen_lines(on_terminal([kmem.path, "report", "-i", SNAPSHOT.name], cwd=DATA))
    assert len(lines) < 24 and max(map(width, lines[:-1])) <= 80, "\n".join(lines)
    names = [line.split()[0].rpartition("/")[2] for line in lines if line.startswith("shop/")]
    # The last row is the pod's own cgroup.
    assert names[:2] == ["application", "metrics-exporter"] and names[2].endswith("-x2k4p")
    assert any(re.search(r"100% of its dentries are in /var/lib/a;b\\x1b", line) for line in lines)


@pytest.mark.parametrize("options", [
    "", "--view=dentries", "--view=exited", "--view=host", "--sort=cgroup,cache",
    "--format=csv", "--format=csv --view=dentries", "--format=folded"])
def test_tenants_names_stay_text(kmem: Kmem, options: str) -> None:
    output = text(kmem, *options.split())
    assert len(output) > 100 and not re.search("[\x00-\x09\x0b-\x1f\udc80-\udcff]", output)


def test_several_hosts_merge(kmem: Kmem) -> None:
    twice = report(kmem, "-i", SNAPSHOT)
    row = next(row for row in twice["rows"] if row["container"] == APP)
    assert row["held_bytes"] == pytest.approx(2 * KERNEL["application"], abs=2 * LAG)
    assert row["limit"] is None
    lines = report(kmem, "-i", SNAPSHOT, "--view=host")["rows"]
    assert sum(line["bytes"] for line in lines) == 2 * KERNEL["MemTotal"]


def test_a_snapshot_merges_with_a_recording(kmem: Kmem) -> None:
    found = report(kmem, "-i", SAMPLE)
    rows = {row["container"]: row for row in found["rows"]}
    assert rows["web"]["live"] > 400 and rows["web"]["held_bytes"] is None
    assert rows[APP]["held_bytes"] > THREADS * 16384 and rows[APP]["live"] is None
    assert "are mixed" in " ".join(found["summary"]["warnings"])
    folded = kmem.run("report", "-i", SNAPSHOT, "-i", SAMPLE, "--format=folded")
    assert "which are left out" in folded.stderr


def test_two_snapshots_of_one_host_are_not_added_in_silence(kmem: Kmem) -> None:
    other = REPOSITORY / "docs/snapshot.kmem"
    assert "snapshots of one host" in kmem.run("report", "-i", SNAPSHOT, "-i", other).stdout


def test_the_headline_agrees_with_the_rows(kmem: Kmem) -> None:
    reclaimable = sum(row["reclaimable_bytes"] for row in report(kmem)["rows"])
    assert f"could free at most {reclaimable / 2**20:.1f} MiB" in text(kmem)


def test_the_hosts_lines_add_up_whatever_is_filtered(kmem: Kmem) -> None:
    lines = report(kmem, "--view=host", "--limit=1", f"--filter=container={APP}")["rows"]
    assert sum(line["bytes"] for line in lines) == KERNEL["MemTotal"]
    assert [set(line) for line in lines] == [{"use", "bytes"}] * len(lines)


def test_dentries_by_directory_and_filesystem(kmem: Kmem) -> None:
    found = report(kmem, "--view=dentries")
    assert [(row["container"], row["directory"], row["negative"])
            for row in found["directories"][:2]] == [
        (ODD, ODD_DIRECTORY, ODD_LOOKUPS), ("[exited]", "/var/lib/old", OLD_LOOKUPS)]
    first = found["filesystems"][0]
    assert (first["container"], first["filesystem"], first["negative"]) == (
        ODD, "ext4", ODD_LOOKUPS)


def test_a_spreadsheet_leaves_empty_what_a_snapshot_cannot_tell(kmem: Kmem) -> None:
    rows = csv.DictReader(io.StringIO(text(kmem, "--sort=container,kind", "--format=csv")))
    [row] = [row for row in rows if (row["container"], row["kind"]) == (APP, "stacks")]
    assert (row["held_bytes"], row["allocs"]) == (str((THREADS + 1) * 16384), "")


def test_folded_stacks_are_container_kind_and_cache(kmem: Kmem) -> None:
    weights = dict(line.rsplit(" ", 1) for line in text(kmem, "--format=folded").splitlines())
    assert int(weights[f"{APP};stacks"]) == (THREADS + 1) * 16384
    assert int(weights["[exited];slab;dentry"]) == pytest.approx(OLD_LOOKUPS * 200, rel=0.01)


@pytest.mark.skipif(not shutil.which("go"), reason="go, which has pprof, is not installed")
def test_pprof_has_what_is_held(kmem: Kmem, tmp_path: Path) -> None:
    text(kmem, "--format=pprof", "-o", "profile.pb.gz")
    top = pprof(tmp_path / "profile.pb.gz", "-top", "-unit=B", "-tagfocus=container=application$")
    assert "Type: held_space" in top
    assert re.findall(r"^ *(\S+) .* stacks$", top, re.M) == [f"{(THREADS + 1) * 16384}B"]


@pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
def test_the_page_shows_holders_and_merged_caches(kmem: Kmem, tmp_path: Path) -> None:
    with Browser() as browser:
        open_report(browser, kmem, tmp_path, "-i", SNAPSHOT, f"--filter=pod={POD}")
        assert table(browser)[0]["kind"] == "stacks"
        shown = browser.evaluate("document.body.innerText")
    assert "eventpoll_epi" in shown and "Live bytes over time" not in shown


def test_a_snapshot_differs_from_itself_in_nothing(kmem: Kmem) -> None:
    rows = kmem.json("diff", SNAPSHOT, SNAPSHOT)["rows"]
    assert len(rows) > 50 and {row["held_bytes"] for row in rows} == {0}


@pytest.mark.parametrize("arguments, status, cause, remedy", [
    (("report", "-i", SAMPLE, "--view=host"), 1, "is of a snapshot", "kmem snapshot --view=host"),
    (("report", "-i", SNAPSHOT, "--view=leaks"), 1, "is of events", "kmem record"),
    (("script", "-i", SNAPSHOT), 1, "is a snapshot", "kmem report"),
    (("diff", SNAPSHOT, SAMPLE), 1, "is a snapshot", "two snapshots"),
    (("snapshot", "--view=leaks"), 2, "is of events", "kmem record"),
    (("snapshot", "--view=dentries", "-F", "held"), 2, "columns of its own", "keys only"),
    (("snapshot", "--sort=contaner"), 2, "unknown key", "container"),
    (("snapshot", "-o", "page.html", "--format=html"), 2, "as a capture", "redirect"),
    (("snapshot", "-o", "nowhere/file"), 1, "nowhere", ""),
])
def test_a_wrong_request_is_refused_with_the_remedy(kmem: Kmem, arguments: tuple[str, ...],
                                                    status: int, cause: str, remedy: str) -> None:
    assert_refused(kmem.run(*arguments, check=False), status, cause, remedy)
