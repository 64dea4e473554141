"""Each key and each metric, against what the sample's workload did."""

import re
from pathlib import Path
from typing import Any

import pytest

from tests.cli.sample import (ALLOCATED, DATA, DB, EVENTFDS, EVIL_IMAGE, OPENED, REQUESTED, SAMPLE,
                              TENANTS, WEB_CGROUP, WEB_TASK, column, eventfds_by, listed, report)
from tests.machine import Kmem

WEB = "--filter=container=web"
OF_WEB = {
    "container": "web", "pod": None, "image": "nginx:1.27", "cgroup": WEB_CGROUP,
    "function": "do_eventfd", "cache": "kmalloc-64", "size": ALLOCATED, "gfp": "GFP_KERNEL",
    "node": -1, "comm": "nginx", "tid": WEB_TASK["pid"], "cpu": 0, "context": "task",
    "event": "kmem:kmalloc", "host": "guest", "kind": "slab", "owner": "web",
    "syscall": "eventfd2", "workload": "nginx", **WEB_TASK,
}
SPELLINGS_OF_WEB = {
    "cgid": r"[1-9]\d*",
    "cgroup_id": rf"\d+/{WEB_TASK['cgroupns']:#x}",
    "callsite": r"do_eventfd\+0x[0-9a-f]+",
    "module": r"\[?(kernel|vmlinux)\]?",
    "stack": "entry_SYSCALL_64_after_hwframe;do_syscall_64;__x64_sys_eventfd2;do_eventfd",
}
# live/test_who_holds_it.py has their tests.
OF_HOLDERS = ("holder", "holder_pid", "holder_container", "object")
# It opened 200 eventfds, and then closed 80 on the same CPU.
OF_DB = {
    "allocs": 200, "bytes_req": 200 * REQUESTED, "bytes_alloc": 200 * ALLOCATED, "failed": 0,
    "events": 0, "waste": 200 * (ALLOCATED - REQUESTED), "frag": 25, "frees": 80,
    "unseen_frees": 0, "live": 120, "live_bytes": 120 * ALLOCATED, "peak_bytes": 200 * ALLOCATED,
    "charged_bytes": 0, "pingpong": 0, "held_bytes": None, "held": None, "reclaimable_bytes": None,
    "held_change": None, "live_bytes_error": 0,
}


def plain_keys(kmem: Kmem) -> list[str]:
    """srcline needs debug information, and has its tests in ship/test_source_lines.py."""
    return [key for key in listed(kmem, "keys") if key != "srcline"]


def test_the_list_has_the_keys_and_metrics_that_are_tested_here(kmem: Kmem) -> None:
    elsewhere = {"ptr", "srcline", "user_function", *OF_HOLDERS}
    assert set(listed(kmem, "keys")) == {*OF_WEB, *SPELLINGS_OF_WEB, *elsewhere}
    assert set(listed(kmem, "metrics")) == {*OF_DB, "pinned_bytes", "lifetime"}


@pytest.mark.parametrize("key, value", OF_WEB.items())
def test_a_key_has_the_workloads_value(kmem: Kmem, key: str, value: Any) -> None:
    assert eventfds_by(kmem, key, WEB) == {value: 400}


@pytest.mark.parametrize("key, pattern", SPELLINGS_OF_WEB.items())
def test_a_key_has_its_documented_spelling(kmem: Kmem, key: str, pattern: str) -> None:
    [(value, count)] = eventfds_by(kmem, key, WEB).items()
    assert re.fullmatch(pattern, str(value)) and count == 400


def test_every_key_splits_the_same_total(kmem: Kmem) -> None:
    for key in plain_keys(kmem):
        assert sum(eventfds_by(kmem, key).values()) == OPENED, key


def test_every_key_filters_by_the_value_that_it_shows(kmem: Kmem) -> None:
    for key in plain_keys(kmem):
        rows = eventfds_by(kmem, key, WEB)
        value, count = next(iter(rows.items()))
        if value is not None:
            assert eventfds_by(kmem, key, WEB, f"--filter={key}={value}") == {value: count}, key


def test_objects_that_are_held_together_have_distinct_addresses(kmem: Kmem) -> None:
    addresses = eventfds_by(kmem, "ptr", WEB)
    assert len(addresses) == 400
    assert all(int(address, 16) % ALLOCATED == 0 for address in addresses)


def test_names_come_from_the_engines_files(kmem: Kmem) -> None:
    assert eventfds_by(kmem, "pod") == {"shop/db-0": 200, None: OPENED - 200}
    assert eventfds_by(kmem, "image") == {"nginx:1.27": 400, "postgres:16": 200, EVIL_IMAGE: 16,
                                          None: OPENED - 616}


@pytest.mark.parametrize("key", ["utsns", "ipcns"])
def test_a_namespace_is_the_one_at_the_time_of_the_event(kmem: Kmem, key: str) -> None:
    counts = eventfds_by(kmem, key)
    assert counts.pop(WEB_TASK[key]) == 400
    assert list(counts.values()) == [OPENED - 400]


def test_metrics_follow_from_what_was_opened_and_closed(kmem: Kmem) -> None:
    rows = report(kmem, EVENTFDS, "--sort=container")["rows"]
    [db] = [row for row in rows if row["container"] == DB]
    assert {name: db[name] for name in OF_DB} == OF_DB
    assert column(rows, "container", "live") == {t.container: t.kept for t in TENANTS}
    assert column(rows, "container", "pingpong")["job.service"] == 50


def test_lifetime_is_null_where_nothing_was_freed(kmem: Kmem) -> None:
    found = report(kmem, EVENTFDS, "--sort=container")
    lifetimes = column(found["rows"], "container", "lifetime")
    assert lifetimes["web"] is None
    assert 0 < lifetimes[DB] < found["summary"]["duration"] * 1e9


def test_pinned_bytes_are_the_distinct_pages_of_the_live_objects(kmem: Kmem) -> None:
    pages = {int(address, 16) // 4096 for address in eventfds_by(kmem, "ptr", WEB)}
    [web] = report(kmem, EVENTFDS, WEB, "--sort=container")["rows"]
    assert web["pinned_bytes"] == len(pages) * 4096


def test_a_charged_object_costs_eight_bytes_more(kmem: Kmem) -> None:
    of_eventfds = "--filter=stack=*do_eventfd*;alloc_empty_file"
    [files] = report(kmem, of_eventfds, WEB, "--sort=size")["rows"]
    assert files["charged_bytes"] == 400 * (files["size"] + 8)


def test_failures_are_counted_in_their_container(kmem: Kmem) -> None:
    failed = column(report(kmem, "--sort=container")["rows"], "container", "failed")
    assert {name: count for name, count in failed.items() if count} == {"job.service": 3}


def test_objects_freed_through_rcu_are_not_live(kmem: Kmem) -> None:
    [row] = report(kmem, "--filter=function=*timerfd_create", "--sort=container")["rows"]
    assert (row["container"], row["allocs"], row["live"]) == ("job.service", 20, 0)


def test_a_peak_lies_between_what_is_live_and_what_was_allocated(kmem: Kmem) -> None:
    for row in report(kmem, "--sort=container,callsite")["rows"]:
        assert row["live_bytes"] <= row["peak_bytes"] <= row["bytes_alloc"], row


def test_every_metric_orders_rows_with_the_largest_first(kmem: Kmem, perf_files: Path) -> None:
    """No one capture has them all, so each metric needs one that gives it several values."""
    queries = [(DATA / "v1-growth.kmem", "--sort=container,cache"),
               (DATA / "v1-sample.kmem", "--sort=function"),
               (SAMPLE, "--sort=function"),
               (perf_files / "containers.perf.data", "--sort=function")]
    # No stored capture has a decoder's other events. tests/live/test_frag.py makes some.
    for metric in set(listed(kmem, "metrics")) - {"events"}:
        for query in queries:
            rows = kmem.json("report", *query, f"--sort={metric}")["rows"]
            values = [row[metric] for row in rows if row[metric] is not None]
            assert values == sorted(values, reverse=True), metric
            if len(set(values)) > 1:
                break
        else:
            pytest.fail(f"no capture tells rows apart by {metric}")


def test_a_decoders_attribute_is_a_key_of_its_domain(kmem: Kmem) -> None:
    rows = report(kmem, "--domain=page", f"--filter=container={DB}",
                  "--filter=stack=*do_anonymous_page*", "--sort=order")["rows"]
    pages = column(rows, "order", "live_bytes")
    # The 64 that it touched, and a few of its own stack and heap.
    assert 64 * 4096 <= pages[0] <= 72 * 4096
