"""Completion, typed into real shells."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.cli.sample import REPOSITORY
from tests.cli.terminal import on_terminal
from tests.machine import Kmem

COMPLETION = REPOSITORY / "packaging/completion"
# Ctrl-T prints the line as it stands, and ends the shell.
STARTUP = {
    "bash": f"""
        source {shlex.quote(f"{COMPLETION}/kmem.bash")}
        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"; exit'
        unset HISTFILE
    """,
    "zsh": f"""
        fpath=({shlex.quote(str(COMPLETION))} $fpath)
        autoload -U compinit && compinit -u -D
        show() {{ print -r "<<$BUFFER>>"; exit }}
        zle -N show
        bindkey -e '^T' show
    """,
}


@pytest.fixture(params=STARTUP)
def shell(request: pytest.FixtureRequest) -> str:
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    return str(request.param)


def complete(shell: str, kmem: Kmem, directory: Path, line: str) -> str:
    startup = directory / ".zshrc"
    startup.write_text(STARTUP[shell])
    command = ["bash", "--rcfile", str(startup)] if shell == "bash" else ["zsh", "-d"]
    output = on_terminal(["setsid", "--ctty", "--wait", *command], 200, f"{line}\t\x14\n".encode(),
                         directory, ZDOTDIR=str(directory), INPUTRC="/dev/null",
                         PATH=f"{directory}:{kmem.path.parent}:{os.environ['PATH']}")
    assert "<<" in output, output
    return str(re.findall("<<(.*)>>", output)[0]).rstrip(" ,")


@pytest.mark.parametrize("typed, added", [
    ("kmem rep", "ort"),
    ("kmem report --stri", "ct"),
    ("kmem report -s contai", "ner"),
    ("kmem report --sort=cgroup,pinn", "ed_bytes"),
    ("kmem top --sort cgroup,calls", "ite"),
    ("kmem report -F allocs,c", "harged_bytes"),
    ("kmem report --filter ima", "ge="),
    ("kmem report --view=le", "aks"),
    ("kmem report --flat --format p", "prof"),
    ("kmem stat --format p", "rometheus"),
    ("kmem record --source b", "pf"),
    ("kmem record -g -e vm", "alloc"),
    ("kmem list dec", "oders"),
    ("kmem report -i mon", "day.data"),
    ("kmem diff monday.data mon", "day.data"),
    ("kmem record -- localede", "f"),
])
def test_a_word_is_completed(shell: str, kmem: Kmem, tmp_path: Path, typed: str,
                             added: str) -> None:
    (tmp_path / "monday.data").touch()
    assert complete(shell, kmem, tmp_path, typed) == typed + added


@pytest.mark.parametrize("typed", ["kmem report -s nov", "kmem report -F nov",
                                   "kmem record -e nov"])
def test_names_come_from_kmem_list(shell: str, kmem: Kmem, tmp_path: Path, typed: str) -> None:
    later_kmem = tmp_path / "kmem"
    later_kmem.write_text(f'#!/bin/sh\n{shlex.quote(str(kmem.path))} "$@"\n'
                          '[ "$1" != list ] || echo "novelty        in a later release"\n')
    later_kmem.chmod(0o755)
    assert complete(shell, kmem, tmp_path, typed) == typed + "elty"
