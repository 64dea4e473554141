"""Small applications that leak in one function, and their builds."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
GO = ("go", "build", "-ldflags=-s -w")

# Each has a source file, and the command that builds it.
BUILDS = {
    "c": ("leaker.c", ("cc", "-O2", "-g", "-fomit-frame-pointer")),
    "c-frame-pointers": ("leaker.c", ("cc", "-O2", "-fno-omit-frame-pointer",
                                      "-fno-asynchronous-unwind-tables")),
    "c-static": ("leaker.c", ("cc", "-O2", "-static", "-fomit-frame-pointer")),
    "c-no-build-id": ("leaker.c", ("cc", "-O2", "-Wl,--build-id=none")),
    "c++": ("leaker.cc", ("clang++", "-O2", "-g", "-fno-optimize-sibling-calls")),
    "rust": ("leaker.rs", ("rustc", "-O", "-g")),
    "go": ("leaker.go", GO),
    "go-pie": ("leaker.go", (*GO, "-buildmode=pie")),
}


@cache
def built(name: str) -> bytes:
    source, command = BUILDS[name]
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([*command, "-o", Path(directory, "app"), HERE / source], check=True)
        return Path(directory, "app").read_bytes()


def line_of_the_leak(name: str) -> int:
    lines = (HERE / BUILDS[name][0]).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if "the leak" in line)
