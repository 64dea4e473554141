"""Files that perf wrote, against their workload and against perf's own totals."""

import csv
import json
import re
import struct
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest

from tests.cli.sample import EVENTFDS, SAMPLE, assert_refused, column
from tests.machine import Kmem

SMALL = ["plain", "zstd", "stacks", "pipe"]
# Types of perf's records.
TRACING_DATA = 66
FINISHED_ROUND = 68


def read(kmem: Kmem, files: Path, name: str, *arguments: str) -> Any:
    return kmem.json("report", "-i", files / f"{name}.perf.data", "--kallsyms", files / "kallsyms",
                     *arguments)


def test_rows_equal_those_of_a_separate_parser(kmem: Kmem, perf_files: Path) -> None:
    expected = json.loads((perf_files / "expected.json").read_text())
    found = read(kmem, perf_files, "containers", "--sort=cgroup,function", "--strict")
    assert {name: found["summary"][name] for name in expected["summary"]} == expected["summary"]
    rows = [{name: row[name] for name in expected["rows"][0]} for row in found["rows"]]
    assert sorted(rows, key=repr) == sorted(expected["rows"], key=repr)


def test_totals_equal_those_of_perf_kmem_stat(kmem: Kmem, perf_files: Path) -> None:
    perf = (perf_files / "perf-kmem-stat.txt").read_text()
    summary = read(kmem, perf_files, "containers")["summary"]
    assert f"Total bytes requested: {summary['bytes_req']}\n" in perf
    assert f"Total bytes allocated: {summary['bytes_alloc']}\n" in perf
    assert re.search(rf"Cross CPU allocations: \d+/{summary['allocs']}\n", perf)


def test_each_cgroup_has_its_eventfds(kmem: Kmem, perf_files: Path) -> None:
    rows = read(kmem, perf_files, "containers", EVENTFDS, "--sort=cgroup,utsns,cgroupns")["rows"]
    by_name = {re.sub(r".*/|-[0-9a-f]{64}\.scope", "", row["cgroup"]): row for row in rows}
    assert {name: row["allocs"] for name, row in by_name.items()} == {
        "docker": 900, "cri-containerd": 400, "late": 111, "from": 70, "to": 30, "cross": 200}
    docker = by_name["docker"]
    assert (docker["live"], docker["utsns"], docker["cgroupns"]) == (900, 4026532114, 4026532116)
    assert (by_name["cri-containerd"]["live"], by_name["cross"]["pingpong"]) == (0, 200)


def test_a_container_is_named_by_its_short_id(kmem: Kmem, perf_files: Path) -> None:
    row = read(kmem, perf_files, "containers", EVENTFDS, "--sort=container,cgroup")["rows"][0]
    assert len(row["container"]) == 12 and f"docker-{row['container']}" in row["cgroup"]


def test_objects_freed_out_of_sight_are_marked(kmem: Kmem, perf_files: Path) -> None:
    found = read(kmem, perf_files, "containers", "--sort=function")
    marks = column(found["rows"], "function", "hidden_frees")
    assert [mark for name, mark in marks.items() if "timerfd_create" in name] == [True]
    assert not marks["do_eventfd"] and not found["summary"]["all_frees_seen"]


def test_leaks_as_csv_keep_the_rows_that_cannot_be_verified(kmem: Kmem, perf_files: Path) -> None:
    result = kmem.run("report", "-i", perf_files / "containers.perf.data", "--kallsyms",
                      perf_files / "kallsyms", "--view=leaks", "--min-age=0", "--format=csv",
                      "--filter=function=*timerfd_create*")
    [row] = csv.DictReader(result.stdout.splitlines())
    assert row["allocs"] == "300" and row["hidden_frees"] == "1"


@pytest.mark.parametrize("option", ["--view=overview", "--view=leaks", "--view=frag",
                                    "--view=timeline", "--format=csv", "--format=folded"])
def test_every_view_says_that_live_is_an_upper_bound(kmem: Kmem, perf_files: Path,
                                                     option: str) -> None:
    result = kmem.run("report", "-i", perf_files / "containers.perf.data", option)
    assert "upper bound" in result.stdout + result.stderr


@pytest.mark.parametrize("name", SMALL)
def test_each_kind_of_file_reads(kmem: Kmem, perf_files: Path, name: str) -> None:
    [row] = read(kmem, perf_files, name, EVENTFDS, "--sort=cgroup", "--strict")["rows"]
    assert (row["allocs"], row["live"]) == (290, 40)
    assert row["cgroup"] == ("[unknown]" if name == "plain" else "/small")


@pytest.mark.parametrize("name", SMALL)
def test_an_import_stands_alone_and_is_smaller(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                               name: str) -> None:
    original = perf_files / f"{name}.perf.data"
    kmem.run("import", "-", "--kallsyms", perf_files / "kallsyms", stdin=original.read_bytes())
    query = "--sort=cgroup,comm,stack,callsite"
    assert kmem.json("report", query)["rows"] == read(kmem, perf_files, name, query)["rows"]
    status = (tmp_path / "kmem.data").stat()
    assert status.st_size < original.stat().st_size and status.st_mode & 0o777 == 0o600


def test_import_keeps_the_previous_capture(kmem: Kmem, perf_files: Path, tmp_path: Path) -> None:
    (tmp_path / "kmem.data").write_text("before")
    kmem.run("import", perf_files / "plain.perf.data")
    assert (tmp_path / "kmem.data.old").read_text() == "before"


def test_a_failed_import_touches_no_file(kmem: Kmem, tmp_path: Path) -> None:
    (tmp_path / "kmem.data").write_text("before")
    assert_refused(kmem.run("import", SAMPLE, check=False), 1, "already", "kmem report")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("kmem.data", "before")]


def test_stacks_end_at_the_call_site(kmem: Kmem, perf_files: Path) -> None:
    [row] = read(kmem, perf_files, "stacks", EVENTFDS, "--sort=stack")["rows"]
    assert re.fullmatch(r"load\+0x\w+;entry_SYSCALL_64\w*;.*sys_eventfd2?;do_eventfd", row["stack"])


def test_missing_cgroups_come_with_a_hint(kmem: Kmem, perf_files: Path) -> None:
    assert "--all-cgroups" in " ".join(read(kmem, perf_files, "plain")["summary"]["warnings"])


def test_another_kernels_file_shows_addresses_and_how_to_get_names(kmem: Kmem,
                                                                   perf_files: Path) -> None:
    found = kmem.json("report", "-i", perf_files / "plain.perf.data", "--sort=callsite")
    assert all(row["callsite"].startswith("0x") for row in found["rows"])
    assert "--kallsyms" in " ".join(found["summary"]["warnings"])


@pytest.mark.parametrize("before, after", [
    (b"\n", b"\r\n"), (b"\n", b"\n\n"), (b"\n", b" \n"), (b" ", b"\t"), (b"\nffff", b"\n  FFFF")])
def test_kallsyms_reads_as_editors_leave_it(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                            before: bytes, after: bytes) -> None:
    original = (perf_files / "kallsyms").read_bytes()
    (tmp_path / "symbols").write_bytes(original.replace(before, after))
    found = kmem.json("report", "-i", perf_files / "plain.perf.data", "--kallsyms=symbols",
                      "--sort=callsite")
    assert found["rows"] == read(kmem, perf_files, "plain", "--sort=callsite")["rows"]


def test_a_system_map_is_relocated(kmem: Kmem, perf_files: Path, tmp_path: Path) -> None:
    symbols = [line.split() for line in (perf_files / "kallsyms").read_text().splitlines()
               if line.startswith("ffff") and "[" not in line]
    [slide] = [int(at, 16) - 0xFFFFFFFF81000000 for at, _, name in symbols if name == "_text"]
    assert slide
    (tmp_path / "System.map").write_text(
        "".join(f"{int(at, 16) - slide:016x} {kind} {name}\n" for at, kind, name in symbols))
    found = kmem.json("report", "-i", perf_files / "plain.perf.data", "--kallsyms=System.map",
                      EVENTFDS)
    assert found["summary"]["allocs"] == 290


def write_symbols(perf_files: Path, path: Path, move: Callable[[str], int]) -> None:
    """Writes the recorded kernel's own symbols, each moved by what `move` gives for its name."""
    symbols = [line.split() for line in (perf_files / "kallsyms").read_text().splitlines()
               if line.startswith("ffff") and "[" not in line]
    path.write_text("".join(f"{int(at, 16) + move(name):016x} {kind} {name}\n"
                            for at, kind, name in symbols))


@pytest.mark.parametrize("name", ["plain", "pipe"])
@pytest.mark.parametrize("move", [
    lambda name: 4096 * (name == "_etext"), lambda name: -4096 * (name == "_etext"),
    lambda name: 8192 * (name not in ("_text", "_stext", "_etext")),
], ids=["longer", "shorter", "same-size"])
def test_symbols_of_another_build_are_refused(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                              name: str, move: Callable[[str], int]) -> None:
    write_symbols(perf_files, tmp_path / "other", move)
    result = kmem.run("report", "-i", perf_files / f"{name}.perf.data", "--kallsyms=other",
                      check=False)
    assert_refused(result, 1, "another kernel", "System.map")


@pytest.mark.parametrize("size, edata", [(0x1C46A00, True), (0x1C46A00, False), (0x15C00000, True)],
                         ids=["data", "data-unlisted", "modules"])
def test_perf_may_map_more_than_the_text(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                         size: int, edata: bool) -> None:
    text = 0xFFFFFFFFAA400000
    whole = (perf_files / "plain.perf.data").read_bytes()
    before, after = whole.split(struct.pack("<3Q", text, 0x1000000, text))
    (tmp_path / "wide").write_bytes(before + struct.pack("<3Q", text, size, text) + after)
    (tmp_path / "symbols").write_text(
        (perf_files / "kallsyms").read_text() + edata * f"{text + 0x1C46A00:x} D _edata\n")
    found = kmem.json("report", "-i", "wide", "--kallsyms=symbols", EVENTFDS)
    assert found["summary"]["allocs"] == 290


@pytest.mark.parametrize("contents", ["", "hello\n", "0000000000000000 T _text\n" * 50],
                         ids=["empty", "prose", "hidden"])
def test_a_useless_kallsyms_is_refused(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                       contents: str) -> None:
    (tmp_path / "useless").write_text(contents)
    result = kmem.run("report", "-i", perf_files / "plain.perf.data", "--kallsyms=useless",
                      check=False)
    assert_refused(result, 1, "useless")


def records_of_pipe(stream: bytes) -> Iterator[tuple[int, int]]:
    """Yields the type of each record, and where it ends."""
    end = 16
    while end < len(stream):
        kind, _, size = struct.unpack_from("<IHH", stream, end)
        end += size + (struct.unpack_from("<I", stream, end + 8)[0] if kind == TRACING_DATA else 0)
        yield kind, end


def test_a_pipe_that_ends_between_records_is_incomplete(kmem: Kmem, perf_files: Path) -> None:
    stream = (perf_files / "pipe.perf.data").read_bytes()
    records = list(records_of_pipe(stream))
    rounds = [end for kind, end in records if kind == FINISHED_ROUND]
    for end, cause in (rounds[0], "before perf's command"), (records[-2][1], "cut short"):
        result = kmem.run("report", "-i", "-", "--strict", stdin=stream[:end], check=False)
        assert result.status == 3 and cause in result.stdout + result.stderr


def test_a_big_endian_file_is_refused_by_name(kmem: Kmem, tmp_path: Path) -> None:
    magic = int.from_bytes(b"PERFILE2", "little")
    (tmp_path / "big").write_bytes(struct.pack(">7Q200x", magic, 104, 144, 104, 144, 248, 0))
    assert_refused(kmem.run("report", "-i", "big", check=False), 1, "big-endian")


@pytest.mark.parametrize("name", SMALL)
def test_a_cut_file_is_incomplete_or_refused(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                             name: str) -> None:
    whole = (perf_files / f"{name}.perf.data").read_bytes()
    allocs = read(kmem, perf_files, name)["summary"]["allocs"]
    for size in (8, 15, 103, 1001, *range(len(whole) // 6 | 1, len(whole), len(whole) // 12 * 2)):
        (tmp_path / "cut").write_bytes(whole[:size])
        result = kmem.run("report", "-i", "cut", "--strict", "--format=json", check=False)
        if result.status == 1:
            assert_refused(result, 1, "cannot use cut")
        else:
            # What perf appends after the events can go without any number changing.
            summary = json.loads(result.stdout)["summary"]
            assert (result.status, summary["complete"]) == (3, False) or \
                summary["allocs"] == allocs, size


def test_user_frames_are_kept_as_binary_and_offset(kmem: Kmem, perf_files: Path) -> None:
    for name, has_frames in (("stacks", True), ("plain", False)):
        stacks = kmem.run("report", perf_files / f"{name}.perf.data", "--format=folded").stdout
        assert bool(re.search(r";[\w.-]+\+0x[0-9a-f]+", stacks)) == has_frames
