"""Tables on a terminal."""

import shutil
from pathlib import Path

import pytest

from tests.cli.sample import SAMPLE, text
from tests.cli.terminal import COLOUR, on_terminal, screen_lines, width
from tests.machine import Kmem


@pytest.fixture(autouse=True)
def default_capture(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copy(SAMPLE, tmp_path / "kmem.data")
    monkeypatch.chdir(tmp_path)


def test_the_overview_fits_80_by_24_with_the_prompt(kmem: Kmem) -> None:
    lines = screen_lines(on_terminal([kmem.path, "report"]))
    assert len(lines) <= 23 and max(map(width, lines)) <= 80
    assert any(line.startswith("web ") for line in lines) and lines[-1].startswith("Next: ")


@pytest.mark.parametrize("columns", [60, 80, 132])
@pytest.mark.parametrize("command", [
    "report", "report -s cgroup,callsite", "report -s cgroup,comm,gfp --flat", "report -s stack",
    "report --view=leaks", "report --view=frag", "report --view=timeline", "info",
    "diff kmem.data kmem.data"])
def test_a_table_fits_the_terminal(kmem: Kmem, command: str, columns: int) -> None:
    lines = screen_lines(on_terminal([kmem.path, *command.split()], columns))
    assert lines[0].startswith("guest")
    # A command to copy is left whole.
    assert [line for line in lines if width(line) > columns and not line.startswith("Next:")] == []


def test_a_narrow_terminal_cuts_names_and_never_numbers(kmem: Kmem) -> None:
    lines = screen_lines(on_terminal([kmem.path, "report", "--filter=function=do_eventfd",
                                      "--sort=cgroup", "--fields=bytes_alloc,allocs"], 40))
    assert any(line.split()[-3:] == ["25.0", "KiB", "400"] for line in lines)


def test_columns_line_up_around_wide_characters(kmem: Kmem) -> None:
    lines = screen_lines(on_terminal([kmem.path, "report", "--filter=cgroup=/odd/*",
                                      "--sort=cgroup", "--fields=allocs"]))
    rows = [line for line in lines if line.startswith("/odd/")]
    assert len(rows) == 5 and len(set(map(width, rows))) == 1


@pytest.mark.parametrize("variables, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
    ids=str)
def test_colour_follows_the_environment(kmem: Kmem, variables: dict[str, str],
                                        coloured: bool) -> None:
    output = on_terminal([kmem.path, "report"], 80, b"", None, **variables)
    assert "dentry" in output and bool(COLOUR.search(output)) == coloured


def test_a_pipe_gets_no_colour_and_whole_names(kmem: Kmem) -> None:
    table = text(kmem, "--sort=cgroup")
    assert "\x1b" not in table and f"docker-{'a' * 64}.scope" in table


@pytest.mark.parametrize("option", ["--sort=container,comm", "--view=timeline"])
def test_an_ascii_terminal_gets_ascii(kmem: Kmem, option: str) -> None:
    output = on_terminal([kmem.path, "report", option], 50, LC_ALL="C")
    assert "web" in output and output.isascii()


@pytest.mark.parametrize("command", ["report --format=pprof", "report -i -",
                                     "import kmem.data -o -"])
def test_binary_data_is_kept_off_a_terminal(kmem: Kmem, command: str) -> None:
    output = on_terminal([kmem.path, *command.split()])
    assert output.startswith("kmem: ") and "terminal" in output and output.isascii()
