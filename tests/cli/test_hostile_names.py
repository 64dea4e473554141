"""Tenants choose their names, which stay text in every format."""

import csv
import io
import json
import re

import pytest

from tests.cli.sample import EVENTFDS, HOSTILE, SAMPLE, TENANTS, text
from tests.machine import Kmem

# C0 and C1 controls but the newline, and bytes that were no UTF-8.
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]")
NAMES = "--sort=container,cgroup,image,comm"


@pytest.mark.parametrize("command", [
    "report", f"report {NAMES} -l 0", f"report {NAMES} --flat -l 0", "report --view=leaks -l 0",
    "report --view=frag -l 0", "report --view=timeline -l 0", "report --filter=cgroup=/odd/*title*",
    f"report {NAMES} --format=csv", f"report {NAMES} --format=folded", "script"])
def test_no_control_character_reaches_the_reader(kmem: Kmem, command: str) -> None:
    result = kmem.run(*command.split(), "-i", SAMPLE, env={"LC_ALL": "C.UTF-8"})
    assert "title" in result.stdout
    assert UNSAFE.findall(result.stdout + result.stderr) == []


def test_json_is_valid_utf8_and_keeps_the_names(kmem: Kmem) -> None:
    rows = json.loads(text(kmem, EVENTFDS, NAMES, "--format=json").encode())["rows"]
    assert [(row["container"], row["comm"], row["allocs"], row["live"]) for row in rows] == \
        list(TENANTS)


def test_csv_has_one_row_a_name_and_no_formula(kmem: Kmem) -> None:
    rows = list(csv.DictReader(io.StringIO(text(kmem, EVENTFDS, NAMES, "--format=csv"))))
    assert [int(row["allocs"]) for row in rows] == [tenant.opened for tenant in TENANTS]
    assert [cell for row in rows for cell in row.values() if re.match("[=+@-]", cell)] == []
    assert '/odd/a;b c,"d"\\e' in [row["cgroup"] for row in rows]


def test_folded_stacks_get_no_extra_frames_or_lines(kmem: Kmem) -> None:
    lines = text(kmem, EVENTFDS, "--sort=container,comm,allocs", "--format=folded").splitlines()
    assert [int(line.rpartition(" ")[2]) for line in lines] == [t.opened for t in TENANTS]
    assert all(line.split(";")[2].startswith("entry_SYSCALL_64") for line in lines)


def test_script_has_one_line_an_event(kmem: Kmem) -> None:
    for line in kmem.run("script", "-i", SAMPLE).stdout.splitlines():
        assert re.match(r"\d+\.\d{9} ", line), line


@pytest.mark.parametrize("comm", [tenant.comm for tenant in HOSTILE if tenant.comm.isprintable()])
def test_a_hostile_name_can_be_filtered_by(kmem: Kmem, comm: str) -> None:
    rows = json.loads(text(kmem, EVENTFDS, f"--filter=comm={comm}", "-s", "comm", "--format=json"))
    assert [row["comm"] for row in rows["rows"]] == [comm]


def test_an_error_does_not_echo_a_terminal_escape(kmem: Kmem) -> None:
    result = kmem.run("report", "-i", "\x1b[2Jabsent", check=False)
    assert "absent" in result.stderr and not UNSAFE.search(result.stderr)
