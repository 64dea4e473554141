"""Filters take values as people type them, and say so when they select nothing."""

import re
from pathlib import Path

import pytest

from tests.cli.sample import (DATA, DB, EVENTFDS, EVIL, OPENED, SAMPLE, WEB_CGROUP, eventfds_by,
                              report, text)
from tests.machine import Kmem

WEB, BOTH = {"web": 400}, {"web": 400, DB: 200}
GROWTH = DATA / "v1-growth.kmem"


def warnings(kmem: Kmem, *arguments: str) -> str:
    return "\n".join(report(kmem, *arguments)["summary"]["warnings"])


@pytest.mark.parametrize("option, expected", [
    (f"--filter=container=web,{DB}", BOTH), ("--filter=container= web , db, ", BOTH),
    (f"--filter=container={'a' * 12}", WEB), (f"--filter=container=docker://{'a' * 64}", WEB),
    (f"--filter=container={'a' * 11}", {}), (f"--filter=owner={'a' * 12}", WEB),
    ("--filter=container=WEB", WEB), ("--filter=container=shop/db-0", {DB: 200}),
    ("--filter=container=job.service (exited)", {"job.service": 50}),
    (f"--filter=container={EVIL}", {EVIL: 16}), ("--filter=pod=db-0", {DB: 200}),
    ("--filter=image=nginx", WEB), ("--filter=workload=db", {DB: 200}),
    (f"--filter=cgroup={WEB_CGROUP} (web, exited)", WEB), ("--filter=comm=nginx,postgres", BOTH),
    ("--container=web", WEB), ("-Gweb", WEB), ("-Gshop/db-0", {DB: 200}),
    ("--cgroup=/sys/fs/cgroup/system.slice/", {**WEB, "job.service": 50, EVIL: 16}),
])
def test_a_container_answers_to_each_of_its_names(kmem: Kmem, option: str,
                                                  expected: dict[str, int]) -> None:
    assert eventfds_by(kmem, "container", option) == expected


def test_a_negated_list_leaves_out_each_of_its_values(kmem: Kmem) -> None:
    assert sum(eventfds_by(kmem, "container", "--filter=container!=web,db").values()) == (
        OPENED - 600)


@pytest.mark.parametrize("typed", [
    "function=do_eventfd()", "function=? do_eventfd+0x34/0x120", "callsite=do_eventfd",
    "stack=do_eventfd", "stack=__x64_sys_eventfd2", "syscall=__x64_sys_eventfd2",
    "syscall=eventfd2(2)"])
def test_code_may_be_pasted_from_a_log(kmem: Kmem, typed: str) -> None:
    rows = report(kmem, f"--filter={typed}", "--sort=function")["rows"]
    assert {row["function"]: row["allocs"] for row in rows}["do_eventfd"] == OPENED


def test_kmallocs_caches_are_told_apart_as_slabtop_does(kmem: Kmem) -> None:
    def functions(cache: str, capture: str = str(SAMPLE)) -> set[str]:
        rows = kmem.json("report", capture, f"--filter=cache={cache}", "--sort=function")["rows"]
        return {row["function"] for row in rows}

    # A table of descriptors is accounted, and an eventfd is not.
    assert "alloc_fdtable" in functions("kmalloc-cg-512") & functions("kmalloc-cg-*")
    assert "do_eventfd" in functions("kmalloc-64") - functions("kmalloc-cg-64")
    assert functions("kmalloc-4096") == functions("kmalloc-4k") != set()
    assert functions("msg_msg-512", str(GROWTH)) == {"load_msg"}
    assert "load_msg" in functions("kmalloc-512", str(GROWTH))


def test_a_merged_cache_answers_to_its_other_names_but_not_to_globs_of_them(kmem: Kmem) -> None:
    whole = report(kmem, "--sort=cache")
    merged = whole["merged_caches"][0]
    alias = merged["aliases"].split(",")[0]
    for typed in (alias, f"{merged['cache']}+"):
        [row] = report(kmem, f"--filter=cache={typed}", "--sort=cache")["rows"]
        assert row["cache"] == merged["cache"]
    assert not report(kmem, f"--filter=cache={alias}*", "--sort=cache")["rows"]


@pytest.mark.parametrize("typed, message", [
    ("container=webb", "the filter container=webb matches nothing. The nearest: 'web', "),
    ("size=63", "The nearest: '64'"),
    ("container=db,wbe",
     "'wbe' in the filter container=db,wbe matches nothing. The nearest: 'web'"),
    ("function=eventfd", "The nearest: 'do_eventfd'"), ("cache=dentyr", "The nearest: 'dentry'"),
])
def test_a_value_that_matches_nothing_is_named_with_the_nearest(kmem: Kmem, typed: str,
                                                                message: str) -> None:
    filters = "--filter=comm=*", f"--filter={typed}"
    assert message in warnings(kmem, *filters) and "comm=*" not in warnings(kmem, *filters)
    assert message in kmem.run("report", SAMPLE, *filters, "--format=csv").stderr
    assert message in " ".join(kmem.run("script", "-i", SAMPLE, *filters).stderr.replace(
        "nothing\n", "nothing.\n").split())
    assert message in kmem.run("diff", SAMPLE, SAMPLE, *filters).stdout


def test_filters_that_exclude_each_other_give_no_all_clear(kmem: Kmem) -> None:
    shown = text(kmem, "--container=web", "--filter=comm=postgres")
    assert "Nothing passes the filters." in shown and "Leave one out" in shown
    assert "matches nothing" not in shown
    assert not warnings(kmem, "--container=web", "--filter=comm=nginx")


def test_script_lists_the_frees_of_what_passes(kmem: Kmem) -> None:
    lines = kmem.run("script", "-i", SAMPLE, EVENTFDS, f"--filter=container={DB}").stdout
    kinds = re.findall(r"^\S+ (\w+)", lines, re.M)
    assert (kinds.count("alloc"), kinds.count("free"), len(kinds)) == (200, 80, 280)


def test_diff_compares_what_passes(kmem: Kmem) -> None:
    [row] = kmem.json("diff", SAMPLE, SAMPLE, EVENTFDS, "--filter=container=web")["rows"]
    assert (row["old_allocs"], row["new_allocs"]) == (400, 400)


def test_a_table_fits_columns_in_a_pipe_and_names_the_container_of_an_id(kmem: Kmem) -> None:
    def lines(columns: str) -> list[str]:
        return kmem.run("report", SAMPLE, "--sort=cgroup,callsite", "--filter=container=web",
                        env={"COLUMNS": columns}).stdout.splitlines()

    assert max(map(len, lines("72"))) <= 72 and any(" (web" in line for line in lines("72"))
    for no_width in ("", "0", "wide"):
        assert any(line.startswith(f"{WEB_CGROUP} (web)") for line in lines(no_width))


@pytest.mark.parametrize("typed", ["function=__kvmalloc_node_noprof", "stack=*;__kvmalloc*noprof"])
def test_kvmalloc_still_selects_what_its_caller_is_named_for(kmem: Kmem, typed: str) -> None:
    # The capture has two tables of descriptors, which alloc_fdtable got from kvmalloc.
    rows = report(kmem, f"--filter={typed}", "--sort=function,cache")["rows"]
    assert [(row["function"], row["cache"], row["allocs"]) for row in rows] == [
        ("alloc_fdtable", "kmalloc-8k", 2)]


@pytest.mark.parametrize("options", [("--container=watcher", "--view=leaks"),
                                     ("-Gwatcher", "--sort=callsite")])
def test_a_container_that_only_pays_is_sent_to_its_owner_key(kmem: Kmem,
                                                             options: tuple[str, ...]) -> None:
    assert "--filter owner=watcher" in kmem.run("report", GROWTH, *options).stdout


@pytest.mark.parametrize("moment", ["oom", "peak"])
def test_a_mistyped_filter_does_not_read_as_no_such_moment(kmem: Kmem, moment: str) -> None:
    done = kmem.run("report", GROWTH, f"--at={moment}", "--container=queu", check=False)
    assert done.status == 1 and "The nearest: 'queue'" in done.stderr


@pytest.mark.parametrize("capture, typed, remedy", [
    (SAMPLE, "stack=do_event*", "Name one of these: 'do_eventfd'"),
    (SAMPLE, "event=kmem:kfree", "Filters select allocations"),
    (DATA / "v1-selection.kmem", "container=other", "The recording had its own: container=chosen")])
def test_the_remedy_for_an_empty_report_can_be_followed(kmem: Kmem, capture: Path, typed: str,
                                                        remedy: str) -> None:
    assert remedy in "".join(
        kmem.json("report", capture, f"--filter={typed}", "--sort=function")["summary"]["warnings"])


def test_system_calls_without_stacks_say_what_is_missing(kmem: Kmem, perf_files: Path) -> None:
    for option in ("--sort=syscall", "--filter=syscall=openat"):
        assert "ecord with -g" in kmem.run("report", perf_files / "plain.perf.data", option).stdout
    assert not warnings(kmem, "--sort=syscall")
