"""A capture that is cut or changed never gives other numbers in silence."""

import json
import random
import struct
import zlib
from pathlib import Path
from typing import Any

import pytest

from tests.cli.sample import EVENTFDS, OPENED, SAMPLE, assert_refused, report
from tests.machine import Kmem

WHOLE = SAMPLE.read_bytes()
FILE_HEADER, CHUNK_HEADER = 16, 32
DEFINITIONS, EVENTS = 1, 3


def chunks() -> list[tuple[int, int, int]]:
    """The type, start and end of each of the sample's chunks."""
    found, start = [], FILE_HEADER
    while start < len(WHOLE):
        kind, _, _, _, size = struct.unpack_from("<HHIII", WHOLE, start + 4)
        found.append((kind, start, start + CHUNK_HEADER + size))
        start = found[-1][2]
    return found


def flipped(offset: int) -> bytes:
    return WHOLE[:offset] + bytes([WHOLE[offset] ^ 0x10]) + WHOLE[offset + 1:]


def checksummed(header: bytes) -> bytes:
    return header + struct.pack("<I", zlib.crc32(header))


def read_damaged(kmem: Kmem, data: bytes) -> Any:
    result = kmem.run("report", "-i", "-", "--strict", "--format=json", "--sort=container",
                      EVENTFDS, stdin=data, check=False)
    assert result.status == 3, result.stderr
    found = json.loads(result.stdout)
    assert found["summary"]["complete"] is False and found["summary"]["warnings"]
    assert found["summary"]["allocs"] <= OPENED
    return found


def test_a_cut_gives_what_came_before_it(kmem: Kmem) -> None:
    ends = random.Random(1).sample([end for _, _, end in chunks()[:-1]], 15)
    sizes = sorted({*ends, *range(len(WHOLE) // 16, len(WHOLE), len(WHOLE) // 16), len(WHOLE) - 1})
    counts = [read_damaged(kmem, WHOLE[:size])["summary"]["allocs"] for size in sizes]
    assert counts == sorted(counts) and counts[0] < counts[-1] == OPENED


@pytest.mark.parametrize("size", [0, 1, 7, 8, 15, 16, 17, 48])
def test_a_cut_at_the_start_is_never_a_success(kmem: Kmem, size: int) -> None:
    result = kmem.run("report", "-i", "-", "--strict", stdin=WHOLE[:size], check=False)
    if result.status != 3:
        assert_refused(result, 1, "standard input")


def test_any_changed_byte_is_noticed(kmem: Kmem) -> None:
    header = chunks()[3][1]
    for offset in (*range(12, FILE_HEADER), *range(header, header + CHUNK_HEADER, 3),
                   *random.Random(2).sample(range(FILE_HEADER, len(WHOLE)), 30), len(WHOLE) - 1):
        warnings = read_damaged(kmem, flipped(offset))["summary"]["warnings"]
        assert "damaged" in " ".join(warnings), offset


def test_a_damaged_definition_is_mended_by_its_copy(kmem: Kmem) -> None:
    rows = report(kmem, "--sort=container", EVENTFDS)["rows"]
    for _, _, end in [chunk for chunk in chunks() if chunk[0] == DEFINITIONS][:8]:
        assert read_damaged(kmem, flipped(end - 1))["rows"] == rows


def test_reading_goes_on_after_a_damaged_chunk(kmem: Kmem) -> None:
    start = next(start for kind, start, _ in chunks() if kind == EVENTS)
    found = read_damaged(kmem, flipped(start))
    assert found["rows"][0]["container"] == "web" and found["rows"][0]["allocs"] == 400
    assert f"1 of {len(chunks())} chunks" in " ".join(found["summary"]["warnings"])


def test_a_capture_appended_to_itself_does_not_count_twice(kmem: Kmem) -> None:
    assert read_damaged(kmem, WHOLE + WHOLE)["summary"]["allocs"] == OPENED


def test_chunks_of_unknown_types_are_skipped_before_and_after_the_end(kmem: Kmem) -> None:
    def chunk(kind: int, serial: int, body: bytes) -> bytes:
        return checksummed(b"\xc5KMC" + struct.pack(
            "<HH5I", kind, 0, serial, serial, len(body), len(body), zlib.crc32(body))) + body

    end_kind, end_start, _ = chunks()[-1]
    serial = len(chunks()) - 1
    data = (WHOLE[:end_start] + chunk(999, serial, b"news") + chunk(end_kind, serial + 1, b"")
            + chunk(998, serial + 2, b"an index"))
    result = kmem.run("report", "-i", "-", "--strict", "--format=json", EVENTFDS, stdin=data)
    assert json.loads(result.stdout)["summary"]["allocs"] == OPENED


@pytest.mark.parametrize("subcommand", ["report", "info", "script"])
def test_a_newer_version_is_refused_by_name(kmem: Kmem, subcommand: str) -> None:
    newer = checksummed(WHOLE[:8] + struct.pack("<I", 77)) + WHOLE[FILE_HEADER:]
    assert_refused(kmem.run(subcommand, "-i", "-", stdin=newer, check=False), 1, "version 77",
                   "newer kmem")


@pytest.mark.parametrize("command", [
    "report", "report -s comm", "report --view=leaks", "report --view=frag",
    "report --view=timeline", "report --format=csv", "report --format=folded",
    "report --format=pprof", "report --format=html", "info", "script"])
def test_every_output_warns_of_a_cut(kmem: Kmem, tmp_path: Path, command: str) -> None:
    (tmp_path / "kmem.data").write_bytes(WHOLE[:-1000])
    result = kmem.run(*command.split())
    assert "cut short" in result.stdout + result.stderr
    if command != "script":
        assert kmem.run(*command.split(), "--strict", check=False).status == 3
