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


MANUAL = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
EXAMPLE = r"^(?:<!-- (\S+) -->\n)?```console\n\$ (.*?)\n(.*?)^```"
EXAMPLES = [example for path in MANUAL
            for example in re.findall(EXAMPLE, path.read_text(), re.M | re.S)]


@pytest.mark.parametrize("capture, command, output", EXAMPLES, ids=[each[1] for each in EXAMPLES])
def test_output_in_the_manual_is_that_of_a_stored_capture(kmem: Kmem, tmp_path: Path, capture: str,
                                                          command: str, output: str) -> None:
    """A page may leave out lines, and names a live host where the test reads a saved capture."""
    shutil.copy(DATA / capture, tmp_path / "kmem.data")
    start = re.match(r"(sudo )?kmem (snapshot|report)( /var/lib/kmem)?", command)
    assert start and output
    printed = kmem.run("report", *shlex.split(command[start.end():]),
                       env={"COLUMNS": "100", "LC_ALL": "C.UTF-8"}).stdout
    printed = " ".join(printed.replace("kmem report", start[0]).split())
    for line in output.splitlines():
        assert line.startswith("... and") or " ".join(line.split()) in printed


@pytest.mark.parametrize("page", MANUAL, ids=lambda path: path.name)
def test_every_link_leads_somewhere(page: Path) -> None:
    for name, anchor in re.findall(r"]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                                        for heading in headings]
