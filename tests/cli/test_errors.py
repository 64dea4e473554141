"""Each refusal has its cause, its remedy and its exit status."""

import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import SAMPLE, assert_refused
from tests.machine import Kmem, Result


@pytest.fixture(autouse=True)
def default_capture(tmp_path: Path) -> None:
    shutil.copy(SAMPLE, tmp_path / "kmem.data")


@pytest.mark.parametrize("command, cause, remedy", [
    ("reprot", "'reprot'", "report"),
    ("report --colour", "--colour", "--help"),
    ("report --lim 3", "--lim", "--help"),
    ("report --sort", "--sort", "--help"),
    ("script one.data other.data", "'other.data'", "--help"),
    ("record --sample --source=perf", "sampling needs BPF", "--source=perf"),
    ("record --sample -e vmalloc", "slab, pages and percpu", "-e"),
    ("watch --listen nowhere", "'nowhere'", "127.0.0.1:9917"),
    ("watch --listen 127.0.0.1:99999", "'127.0.0.1:99999'", "127.0.0.1:9917"),
    ("watch --sample sometimes", "'sometimes'", "always"),
    ("watch --keep 1G", "--keep", "--dir"),
    ("watch --dir kept --keep 10", "no room", "64K"),
    ("watch -I 0", "zero", "-I"),
    ("report -s cgrop", "'cgrop'", "cgroup"),
    ("report -s comm,live_byte", "'live_byte'", "live_bytes"),
    ("report -s order", "'order'", ""),
    ("report -F alocs", "'alocs'", "allocs"),
    ("report --filter contaner=web", "'contaner'", "container"),
    ("report --filter web", "web", "="),
    ("report --filter live=3", "live", ""),
    ("report --view leak", "'leak'", "leaks"),
    ("report --format jsn", "'jsn'", "json"),
    ("report --format folded --view frag", "frag", "--view"),
    ("report --format folded -s comm,frag", "frag", "live_bytes"),
    ("report --min-age 3", "--min-age", "--view=leaks"),
    ("report --irq both", "'both'", "separate"),
    ("report --limit -1", "'-1'", "whole number"),
    ("report --depth two", "'two'", "whole number"),
    ("report --time 5", "'5'", "START,STOP"),
    ("report --time 2,1", "'2,1'", "START,STOP"),
    ("report --time 0,5,1,5", "'0,5,1,5'", "START,STOP"),
    ("report --time 1x,", "'1x'", "250ms"),
    ("report -o kmem.data", "own input", "-o"),
    ("diff kmem.data", "missing", "OLD NEW"),
    ("import", "missing", "PERF_DATA"),
    ("list key", "'key'", "keys"),
    ("record -d 0", "zero", "-d"),
    ("record -d 1,5", "'1,5'", "0.5s"),
    ("record -m 64Q", "'64Q'", "64M"),
    ("record -m 2G", "too large", "1G"),
    ("record --max-size -1", "'-1'", "64M"),
    ("record --source ebpf", "'ebpf'", "bpf"),
    ("record -e pages", "'pages'", "page"),
    ("record --no-slab", "nothing to record", "-e"),
    ("stat --caller", "--caller", "kmem report"),
    ("stat --for-each-cgroup (", "--for-each-cgroup", "regular expression"),
    ("top -n 0", "'0'", "whole number"),
    ("top -s cgrop", "'cgrop'", "cgroup"),
])
def test_wrong_usage_exits_with_2(kmem: Kmem, tmp_path: Path, command: str, cause: str,
                                  remedy: str) -> None:
    assert_refused(kmem.run(*command.split(), check=False), 2, cause, remedy)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAMPLE.read_bytes()]


def test_no_subcommand_prints_the_help_as_an_error(kmem: Kmem) -> None:
    result = kmem.run(check=False)
    assert (result.status, result.stdout, result.stderr) == (2, "", kmem.run("--help").stdout)


@pytest.mark.parametrize("command", ["report -i", "info -i", "script -i", "import",
                                     "diff kmem.data"])
@pytest.mark.parametrize("name, cause, remedy", [
    ("absent", "No such file", "kmem record"),
    ("empty", "empty", "kmem record"),
    ("packed", "not a kmem capture", "unpacked"),
    ("folder", "directory", "perf inject"),
    ("closed", "Permission denied", "user"),
])
def test_an_unusable_input_exits_with_1(kmem: Kmem, tmp_path: Path, command: str, name: str,
                                        cause: str, remedy: str) -> None:
    (tmp_path / "empty").touch()
    (tmp_path / "closed").touch(0)
    (tmp_path / "packed").write_bytes(lzma.compress(SAMPLE.read_bytes()[:100], preset=0))
    (tmp_path / "folder").mkdir()
    result = kmem.run(*command.split(), name, check=False)
    assert_refused(result, 1, cause, remedy)
    assert name in result.stderr


def test_an_absent_domain_names_those_that_are_there(kmem: Kmem) -> None:
    result = kmem.run("report", "--domain=percpu", check=False)
    assert result.status in (1, 2)
    assert "percpu" in result.stderr and "page" in result.stderr


@pytest.mark.parametrize("path, cause", [("absent/out", "No such file"), ("/dev/full", "No space")])
def test_an_unwritable_output_exits_with_1(kmem: Kmem, path: str, cause: str) -> None:
    assert_refused(kmem.run("report", "-o", path, check=False), 1, cause, "-o")


@pytest.mark.parametrize("command, cause, remedy", [
    ("report -i perf.data -o out", "perf.data in TMPDIR (scratch)", "Set TMPDIR"),
    ("diff kmem.data perf.data", "perf.data in TMPDIR (scratch)", "Set TMPDIR"),
    ("report -i -", "standard input in TMPDIR (scratch)", "Set TMPDIR"),
    ("import perf.data -o out", "cannot write out", "-o"),
])
def test_a_lack_of_room_names_the_place_that_lacks_it(kmem: Kmem, tmp_path: Path, perf_files: Path,
                                                      command: str, cause: str,
                                                      remedy: str) -> None:
    """A limit on the size of files stands in for a full disk."""
    (tmp_path / "scratch").mkdir()
    shutil.copy(perf_files / "plain.perf.data", tmp_path / "perf.data")
    result = Result.of(subprocess.run(
        ["prlimit", "--fsize=1000", str(kmem.path), *command.split()], input=SAMPLE.read_bytes(),
        cwd=tmp_path, env=os.environ | {"TMPDIR": "scratch"}, capture_output=True))
    assert_refused(result, 1, cause, remedy)
    assert "is readable" not in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["kmem.data", "perf.data", "scratch"]


@pytest.mark.parametrize("subcommand", ["report", "script", "list"])
def test_a_full_standard_output_exits_with_1(kmem: Kmem, tmp_path: Path, subcommand: str) -> None:
    with open("/dev/full", "w") as full:
        done = subprocess.run([kmem.path, subcommand, *(["keys"] if subcommand == "list" else [])],
                              cwd=tmp_path, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "standard output" in done.stderr


@pytest.mark.parametrize("command", ["record -d 0.1", "stat -d 0.1", "top -n 1"])
def test_tracing_without_privileges_says_what_it_takes(kmem: Kmem, tmp_path: Path,
                                                       command: str) -> None:
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 1:
        pytest.skip("this machine lets anyone trace")
    result = kmem.run(*command.split(), check=False)
    assert_refused(result, 1, "")
    assert "CAP_PERFMON" in result.stderr or "host" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAMPLE.read_bytes()]
