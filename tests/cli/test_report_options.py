"""The options and views of kmem report."""

import csv
import io
import re
import shutil
from pathlib import Path

import pytest

from tests.cli.sample import (ALLOCATED, DB, EVENTFDS, KEPT, OPENED, SAMPLE, TENANTS, column,
                              eventfds_by, report, text)
from tests.machine import Kmem


def test_the_default_input_is_kmem_data(kmem: Kmem, tmp_path: Path) -> None:
    shutil.copy(SAMPLE, tmp_path / "kmem.data")
    assert kmem.json("report", EVENTFDS)["summary"]["allocs"] == OPENED


def test_json_has_the_documented_summary(kmem: Kmem) -> None:
    found = report(kmem, EVENTFDS, "--sort=container", "--strict")
    expected = {"source": "bpf", "lost": 0, "missed": 0, "complete": True, "all_frees_seen": True,
                "warnings": [], "allocs": OPENED, "live_bytes": KEPT * ALLOCATED}
    assert found["schema"] == 1
    assert {name: found["summary"][name] for name in expected} == expected


@pytest.mark.parametrize("filters, expected", [
    (["container=w?b"], {"web": 400}),
    (["container=shop/*"], {DB: 200}),
    (["cgroup=/system.slice/*", "container!=web", "comm!==*"], {"job.service": 50}),
    (["container=nothing"], {}),
])
def test_filters_select_allocations(kmem: Kmem, filters: list[str],
                                    expected: dict[str, int]) -> None:
    assert eventfds_by(kmem, "container", *(f"--filter={each}" for each in filters)) == expected


def test_a_filter_keeps_the_frees_that_it_does_not_match(kmem: Kmem) -> None:
    [job] = report(kmem, EVENTFDS, "--filter=cpu=0", "--filter=comm=job", "-s", "comm")["rows"]
    assert (job["allocs"], job["frees"]) == (50, 50)


def test_depth_rolls_cgroups_up(kmem: Kmem) -> None:
    assert eventfds_by(kmem, "cgroup", "--depth=0") == {"/": OPENED}
    assert eventfds_by(kmem, "cgroup", "--depth=1") == {
        "/system.slice": 466, "/kubepods.slice": 200, "/odd": 65}


def test_time_splits_the_recording(kmem: Kmem) -> None:
    # The workload slept for a second before it opened its last 100 eventfds.
    times = [float(line.split()[0]) for line in kmem.run("script", "-i", SAMPLE).stdout.split("\n")
             if " alloc " in line and " callsite=do_eventfd+" in line]
    asleep = times[-100] - 0.5
    assert eventfds_by(kmem, "container", f"--time={asleep},") == {"web": 100}
    assert eventfds_by(kmem, "container", f"--time=,{asleep}")["web"] == 300


def test_an_interrupts_allocations_go_to_the_task_only_on_request(kmem: Kmem) -> None:
    query = ("--filter=context!=task", "--sort=container")
    assert column(report(kmem, *query)["rows"], "container") == {"[interrupt]": 5}
    bystanders = column(report(kmem, *query, "--irq=task")["rows"], "container")
    assert sum(bystanders.values()) == 5 and "[interrupt]" not in bystanders


def test_a_table_nests_under_its_first_key_with_subtotals(kmem: Kmem) -> None:
    table = text(kmem, EVENTFDS, "--sort=host,comm", "--fields=allocs", "--limit=2")
    assert re.search(rf"^guest +{OPENED}\n\W+nginx +400\n(  .*\n)*\W+postgres +200\n", table, re.M)
    assert "job" not in table and "7 more" in table


def test_a_flat_table_repeats_its_first_key(kmem: Kmem) -> None:
    table = text(kmem, EVENTFDS, "--sort=host,comm", "--fields=allocs", "--flat", "--limit=0")
    assert re.search(r"^guest +nginx +400$", table, re.M)
    assert len(re.findall(r"^guest .* \d+$", table, re.M)) == len(TENANTS)


def test_a_table_uses_human_units(kmem: Kmem) -> None:
    table = text(kmem, EVENTFDS, "--sort=container", "--fields=live_bytes,frag")
    assert re.search(r"^web +25\.0 KiB +25\.0%$", table, re.M)


def test_csv_has_the_chosen_fields_as_plain_numbers(kmem: Kmem) -> None:
    output = text(kmem, EVENTFDS, "-s", "comm", "-F", "live,live_bytes", "-l", "2", "--format=csv")
    assert [row[:3] for row in csv.reader(io.StringIO(output))] == [
        ["comm", "live", "live_bytes"], ["nginx", "400", "25600"], ["postgres", "120", "7680"]]


def test_folded_stacks_begin_with_the_keys_and_weigh_by_the_metric(kmem: Kmem) -> None:
    lines = text(kmem, EVENTFDS, "--sort=container,comm,live", "--format=folded").splitlines()
    assert re.fullmatch(r"web;nginx;entry_SYSCALL_64\w*;.*;do_eventfd 400", lines[0])
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == KEPT


def test_a_limit_keeps_every_path_of_the_rows_that_it_keeps(kmem: Kmem) -> None:
    lines = text(kmem, EVENTFDS, "--sort=function,allocs", "--format=folded", "-l1").splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == OPENED
    lines = text(kmem, EVENTFDS, "--sort=comm,allocs", "--format=folded", "-l2").splitlines()
    assert [line.partition(";")[0] for line in lines] == ["nginx", "postgres"]


def test_programs_get_the_top_holder_in_fields(kmem: Kmem) -> None:
    row = report(kmem, EVENTFDS)["rows"][0]
    assert [row[name] for name in ("container", "top_cache", "top_function", "top_live")] == [
        "web", "kmalloc-64", "do_eventfd", 400]


@pytest.mark.parametrize("perf, own", [
    ("--caller", "--sort=callsite"), ("--alloc", "--sort=ptr"), ("--page", "--domain=page"),
    ("--sort=comm,hit", "--sort=comm,allocs"), ("--sort=comm,bytes", "--sort=comm,bytes_alloc"),
    ("-a --all-cgroups --namespaces --slab -s comm", "--sort=comm"),
])
def test_perfs_spellings_work(kmem: Kmem, perf: str, own: str) -> None:
    assert report(kmem, *perf.split()) == report(kmem, own)


def test_raw_ip_shows_addresses(kmem: Kmem) -> None:
    rows = report(kmem, "--filter=comm=nginx", "--sort=callsite", "--raw-ip")["rows"]
    assert rows and all(re.fullmatch("0xffffffff[0-9a-f]{8}", row["callsite"]) for row in rows)


@pytest.mark.parametrize("name", ["table", "json", "csv", "folded", "html"])
def test_output_goes_to_a_file_instead(kmem: Kmem, tmp_path: Path, name: str) -> None:
    assert text(kmem, "-s", "comm", f"--format={name}", "-o", "out") == ""
    assert (tmp_path / "out").read_text() == text(kmem, "-s", "comm", f"--format={name}")


def test_the_overview_leads_with_the_holders(kmem: Kmem) -> None:
    table = text(kmem)
    assert re.search(rf"^CONTAINER .*\nweb .* nginx:1.27 +dentry.*\n{DB} .* postgres:16 ",
                     table, re.M)
    assert "job.service (exited)" in table
    assert re.search(r"--domain.*page", table)


def test_the_overviews_last_line_is_a_command_that_works(kmem: Kmem, tmp_path: Path) -> None:
    shutil.copy(SAMPLE, tmp_path / "other")
    last = kmem.run("report", "-i", "other").stdout.splitlines()[-1]
    assert last.startswith("Next: kmem ")
    rows = kmem.json(*last.split()[2:])["rows"]
    assert [row["live"] for row in rows if row["callsite"].startswith("do_eventfd+")] == [400]


def test_leaks_ranks_growth_first_and_shows_its_path(kmem: Kmem) -> None:
    rows = report(kmem, "--view=leaks", "--min-age=0")["rows"]
    assert rows[0]["container"] == "web" and "do_eventfd" in rows[0]["stack"]
    assert rows[0]["growth"] > 0
    survival = {row["container"]: row["survival"] for row in rows
                if row["callsite"].startswith("do_eventfd+")}
    assert (survival["web"], survival[DB]) == (100, 60) and "job.service" not in survival


def test_leaks_leaves_out_what_is_younger_than_min_age(kmem: Kmem) -> None:
    # The last 100 of web's came in the final second, after a second's sleep.
    rows = report(kmem, EVENTFDS, "--view=leaks", "--min-age=1.5")["rows"]
    assert column(rows, "container", "aged")["web"] == 300
    assert report(kmem, "--view=leaks", "--min-age=1h")["rows"] == []


def test_frag_ranks_rounding_by_bytes_and_has_the_hosts_figures(kmem: Kmem) -> None:
    found = report(kmem, "--view=frag")
    expected = {"container": "web", "size": 64, "request": 48, "waste": 400 * 16}
    assert {name: found["rounding"][0][name] for name in expected} == expected
    [dentry] = [row for row in found["slabs"] if row["cache"] == "dentry"]
    assert dentry["used_end"] - dentry["used_start"] >= 500 * 192
    assert column(found["free_pages"], "order", "block_bytes") == {
        order: 4096 << order for order in range(11)}


def test_the_timeline_of_a_holder_only_rises(kmem: Kmem) -> None:
    found = report(kmem, EVENTFDS, "--view=timeline")
    series = column(found["rows"], "container", "series")
    assert series["web"] == sorted(series["web"])
    assert {0, 300 * ALLOCATED, 400 * ALLOCATED} <= set(series["web"])
    assert series[DB][-1] == 120 * ALLOCATED


@pytest.mark.parametrize("view", ["overview", "leaks", "frag", "timeline"])
@pytest.mark.parametrize("domain", ["slab", "page"])
def test_a_views_csv_is_one_table(kmem: Kmem, view: str, domain: str) -> None:
    output = text(kmem, f"--view={view}", f"--domain={domain}", "--format=csv")
    header, *rows = csv.reader(io.StringIO(output))
    assert {len(row) for row in rows} == {len(header)}
    assert "web" in [row[header.index("container")] for row in rows]


@pytest.mark.parametrize("view", ["overview", "leaks", "frag", "timeline"])
def test_a_view_of_nothing_has_no_rows(kmem: Kmem, view: str) -> None:
    assert report(kmem, f"--view={view}", "--filter=comm=nobody")["rows"] == []
    assert "web" not in text(kmem, f"--view={view}", "--filter=comm=nobody")


@pytest.mark.parametrize("capture", ["v1.kmem", "v1-growth.kmem", "v1-watch.kmem"])
@pytest.mark.parametrize("span", ["0,", "1,5.5"])
def test_a_table_without_peaks_has_the_holdings_of_one_with_them(kmem: Kmem, capture: str,
                                                                 span: str) -> None:
    """Without a peak, the live objects are added up once, at the end."""
    def rows(more: str) -> list[list[str]]:
        return [line.split() for line in kmem.run(
            "report", SAMPLE.with_name(capture), "--sort=owner,function,live_bytes", "--flat",
            "--limit=0", f"--time={span}", f"--fields=live,live_bytes,charged_bytes,frees{more}"
        ).stdout.splitlines()]

    without, with_peaks = rows(""), rows(",peak_bytes")
    assert len(without) == len(with_peaks) > 20 and without != with_peaks
    assert [row[:len(short)] for row, short in zip(with_peaks, without)] == without
