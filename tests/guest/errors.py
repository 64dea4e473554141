"""The error that this package raises, and a way to run tools that raises it."""

import subprocess
from pathlib import Path


class GuestError(Exception):
    """A guest could not be prepared, did not boot or stopped answering."""


def run_tool(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs a program on this machine and returns its output."""
    try:
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True)
    except OSError as error:
        raise GuestError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise GuestError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
