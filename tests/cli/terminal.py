"""Runs a program on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Sequence

from tests.machine import TIMEOUT

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(command: Sequence[str | Path], columns: int = 80, typed: bytes = b"",
                cwd: Path | None = None, **variables: str) -> str:
    """Returns what the program wrote to a terminal of 24 lines."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("NO_COLOR", "COLUMNS", "LINES")}
    environment |= {"TERM": "xterm", "LC_ALL": "C.UTF-8", **variables}
    output = b""
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment,
                          cwd=cwd, start_new_session=True) as process:
        os.close(theirs)
        os.write(ours, typed)
        # Reading fails once the program has closed its side.
        with suppress(OSError):
            while select.select([ours], [], [], TIMEOUT)[0]:
                output += os.read(ours, 65536)
            process.kill()
    os.close(ours)
    assert process.returncode >= 0, output
    return output.decode(errors="surrogateescape").replace("\r\n", "\n")


def screen_lines(output: str) -> list[str]:
    """The lines that stay on the screen: no colour, and no progress that was written over."""
    return [line.rpartition("\r")[2].replace("\x1b[K", "")
            for line in COLOUR.sub("", output).rstrip("\n").split("\n")]


def width(line: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)
