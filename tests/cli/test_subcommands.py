"""info, script, list, diff, and several captures at once."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.cli.sample import (ALLOCATED, EVENTFDS, REPOSITORY, SAMPLE, TENANTS, WEB_CGROUP,
                              assert_refused, column, listed)
from tests.machine import Kmem


@pytest.fixture
def imported(kmem: Kmem, perf_files: Path) -> str:
    """A capture of another boot, with 290 eventfds of which 40 were kept."""
    kmem.run("import", perf_files / "stacks.perf.data", "--kallsyms", perf_files / "kallsyms",
             "-o", "imported")
    return "imported"


def test_the_version_is_the_projects(kmem: Kmem) -> None:
    [version] = re.findall(r"^  version: '(.*)'", (REPOSITORY / "meson.build").read_text(), re.M)
    assert kmem.run("--version").stdout == f"kmem {version}\n"


def test_info_says_where_and_how(kmem: Kmem) -> None:
    table = kmem.run("info", "-i", SAMPLE, "--strict").stdout
    for fact in ("guest", "Linux 6.12", "source bpf", "0 lost", "x86_64", "kmem:mm_page_alloc"):
        assert fact in table
    facts = column(kmem.json("info", "-i", SAMPLE)["rows"], "name", "value")
    assert (facts["CPUs"], facts["cgroup layout"], facts["stacks"]) == ("2", "v2", "recorded")


def test_script_prints_each_event_once_and_in_order(kmem: Kmem) -> None:
    lines = kmem.run("script", "-i", SAMPLE).stdout.splitlines()
    times = [float(line.split()[0]) for line in lines]
    assert times == sorted(times)
    opened = [line for line in lines if " alloc " in line and " callsite=do_eventfd+" in line]
    by_cgroup = Counter(re.findall(r" cgroup=(.*) callsite=", line)[0] for line in opened)
    assert sorted(by_cgroup.values()) == sorted(tenant.opened for tenant in TENANTS)
    assert by_cgroup[WEB_CGROUP] == 400
    assert all("bytes_req=48 bytes_alloc=64" in line for line in opened)


def test_list_has_the_shipped_decoders(kmem: Kmem) -> None:
    assert listed(kmem, "decoders") == ["slab", "page", "percpu", "vmalloc"]


def test_list_alone_has_every_section(kmem: Kmem) -> None:
    whole = kmem.run("list").stdout
    for section in ("keys", "metrics", "decoders"):
        assert kmem.run("list", section).stdout in whole


def test_check_without_privileges_names_a_remedy(kmem: Kmem) -> None:
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this machine lets anyone trace")
    result = kmem.run("check", check=False)
    assert result.status == 1 and "MISSING" in result.stdout and "CAP_PERFMON" in result.stdout


def test_a_capture_does_not_differ_from_itself(kmem: Kmem) -> None:
    found = kmem.json("diff", SAMPLE, SAMPLE)
    assert found["summary"]["old_allocs"] == found["summary"]["new_allocs"] > 0
    assert not any(row["allocs"] or row["live_bytes"] for row in found["rows"])


def test_diff_subtracts_what_a_cut_capture_lacks(kmem: Kmem, tmp_path: Path) -> None:
    whole = SAMPLE.read_bytes()
    (tmp_path / "cut").write_bytes(whole[:len(whole) // 2])
    part = kmem.json("report", "-i", "cut", "--filter=container=web", EVENTFDS)["summary"]["live"]
    result = kmem.run("diff", "cut", SAMPLE, "--strict", "--format=json", check=False)
    found = json.loads(result.stdout)
    [row] = [row for row in found["rows"]
             if (row["container"], row["function"]) == ("web", "do_eventfd")]
    assert part < 400 and row["live"] == 400 - part
    assert (result.status, found["summary"]["complete"]) == (3, False)


def test_diff_matches_names_across_boots(kmem: Kmem, imported: str) -> None:
    kept = sum(tenant.kept for tenant in TENANTS)
    for old, new, sign in ((imported, SAMPLE, 1), (SAMPLE, imported, -1)):
        rows = kmem.json("diff", old, new, "-s", "function,live_bytes")["rows"]
        change = column(rows, "function", "live_bytes")["do_eventfd"]
        assert change == sign * (kept - 40) * ALLOCATED
        changes = [abs(row["live_bytes"]) for row in rows]
        assert changes == sorted(changes, reverse=True)


def test_a_decrease_is_a_negative_number_in_a_table_and_in_csv(kmem: Kmem, imported: str) -> None:
    arguments = ("diff", SAMPLE, imported, "-s", "container")
    assert re.search(r"^web .*-\d+\.\d KiB", kmem.run(*arguments).stdout, re.M)
    assert re.search(r"^web,-\d+,", kmem.run(*arguments, "--format=csv").stdout, re.M)


def test_diff_does_not_take_a_missing_domain_for_zero(kmem: Kmem, imported: str) -> None:
    for pair in ((SAMPLE, imported), (imported, SAMPLE)):
        assert_refused(kmem.run("diff", *pair, "--domain=page", check=False), 1,
                       f"{imported} has no domain 'page'")


def test_diff_refuses_addresses(kmem: Kmem) -> None:
    assert_refused(kmem.run("diff", SAMPLE, SAMPLE, "-s", "ptr", check=False), 2, "address",
                   "callsite")


def test_diff_refuses_a_file_without_symbols(kmem: Kmem, perf_files: Path) -> None:
    result = kmem.run("diff", SAMPLE, perf_files / "plain.perf.data", check=False)
    assert_refused(result, 1, "no symbols", "--kallsyms")


def test_captures_add_up_by_name_with_a_ledger_each(kmem: Kmem, tmp_path: Path) -> None:
    shutil.copy(SAMPLE, tmp_path / "twin")
    rows = kmem.json("report", "-i", SAMPLE, "-i", "twin", EVENTFDS, "-s", "container")["rows"]
    assert column(rows, "container", "live") == {t.container: 2 * t.kept for t in TENANTS}
    for row in rows:
        assert (row["unseen_frees"], row["peak_bytes"], row["pinned_bytes"]) == (0, None, None)


def test_host_tells_captures_apart(kmem: Kmem, imported: str) -> None:
    found = kmem.json("report", "-i", SAMPLE, "-i", imported, EVENTFDS, "-s", "host")
    counts = column(found["rows"], "host")
    assert counts.pop("guest") == sum(tenant.opened for tenant in TENANTS)
    assert list(counts.values()) == [290]
    assert found["summary"]["all_frees_seen"] is False
