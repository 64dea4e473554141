"""Servers that tests need. Debian would start them as services, so they are only unpacked."""

import os

from tests.guest import debian
from tests.guest.errors import run_tool


def put_on_path(package: str) -> None:
    architecture = run_tool("dpkg", "--print-architecture").strip()
    tree = debian.unpack(package, "bookworm", [package], architecture=architecture)
    directories = f"{tree}/usr/bin:{tree}/usr/sbin:"
    if directories not in os.environ["PATH"]:
        os.environ["PATH"] = directories + os.environ["PATH"]
