"""The man pages keep up with --help, and the manual shows what kmem prints."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import DATA, REPOSITORY
from tests.machine import Kmem

PAGES = {path.name.removesuffix(".1.scd"): path.read_text()
         for path in sorted((REPOSITORY / "man").glob("*.scd"))}
SUBCOMMANDS = [name.removeprefix("kmem-") for name in PAGES if name != "kmem"]


def test_every_subcommand_has_an_installed_page_that_kmem_1_names(kmem: Kmem) -> None:
    assert sorted(re.findall(r"^  (\w+) ", kmem.run("--help").stdout, re.M)) == SUBCOMMANDS
    for name in SUBCOMMANDS:
        assert f"*kmem-{name}*(1)" in PAGES["kmem"]
        assert f"'kmem-{name}'" in (REPOSITORY / "man/meson.build").read_text()


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_option_and_choice_is_in_its_page(kmem: Kmem, name: str) -> None:
    usage = kmem.run(name, "--help").stdout
    options = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)", usage, re.M)
    choices = "|".join(re.findall(r"[a-z]+(?:\|[a-z]+)+", usage)).split("|")
    assert options or name == "check"
    page = " ".join(PAGES[f"kmem-{name}"].split())
    options = [option for option in options if option[1] != "--help"]  # it is in kmem(1)
    wanted = [f"*{short}*, *{long}*" if short else f"*{long}*" for short, long in options]
    wanted += [f"*{choice}*" for choice in choices if choice]
    assert [each for each in wanted if each not in page] == []


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_a_page_describes_no_option_that_is_gone(kmem: Kmem, name: str) -> None:
    terms = " ".join(re.findall(r"^\*-.*(?=\n\t)", PAGES[f"kmem-{name}"], re.M))
    usage = kmem.run(name, "--help").stdout
    assert [option for option in re.findall(r"--[a-z-]+", terms) if option not in usage] == []


@pytest.mark.skipif(not shutil.which("scdoc"), reason="scdoc is not installed")
@pytest.mark.parametrize("name", PAGES)
def test_a_page_compiles(name: str) -> None:
    roff = subprocess.check_output(["scdoc"], input=PAGES[name], text=True)
    assert f'.TH "{name}" "1"' in roff


SESSIONS = [(path.name, command, output)
            for path in (REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")))
            for command, output in re.findall(r"^```console\n\$ (.*?)\n(.*?)^```", path.read_text(),
                                              re.M | re.S)]


@pytest.mark.parametrize("page, command, output", SESSIONS, ids=[each[1] for each in SESSIONS])
def test_output_in_the_manual_is_that_of_a_stored_capture(kmem: Kmem, tmp_path: Path, page: str,
                                                          command: str, output: str) -> None:
    """A page may leave out lines, and names a live snapshot where the test reads a saved one."""
    live = command == "sudo kmem snapshot"
    shutil.copy(REPOSITORY / "docs/snapshot.kmem" if live else DATA / "v1-growth.kmem",
                tmp_path / "kmem.data")
    arguments = ["report"] if live else shlex.split(command)[1:]
    printed = kmem.run(*arguments, env={"COLUMNS": "100"}).stdout.split()
    for line in output.splitlines():
        assert line.startswith("... and") or " ".join(line.split()) in " ".join(printed), page
