"""Collects files, programs and their libraries, and writes them as an initramfs."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path, PurePosixPath
from typing import Iterable

from .errors import GuestError


def find_program(name: str) -> Path:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not found:
        raise GuestError(f"{name} is not installed on this machine")
    return Path(found)


class Initramfs:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, bytes | Path]] = {}

    def add_directory(self, path: str) -> None:
        self._add(path, stat.S_IFDIR | 0o755, b"")

    def add_file(self, path: str, content: bytes | Path, mode: int = 0o644) -> None:
        self._add(path, stat.S_IFREG | mode, content)

    def add_link(self, path: str, target: str) -> None:
        self._add(path, stat.S_IFLNK | 0o777, target.encode())

    def add_program(self, path: str, source: Path, library_path: Iterable[Path] = ()) -> None:
        """Adds a program or a shared object, with the libraries that it needs."""
        self.add_file(path, source, 0o755)
        environment = dict(os.environ, LD_LIBRARY_PATH=":".join(map(str, library_path)))
        # ldd fails on a static program or a script, which need nothing.
        listing = subprocess.run(["ldd", source], env=environment, capture_output=True,
                                 text=True).stdout
        if missing := re.findall(r"(\S+) => not found", listing):
            raise GuestError(f"{source} needs {', '.join(missing)}")
        for name, library in re.findall(r"^\t(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE):
            # The loader is named by its path. It searches /lib for the others.
            self.add_file(os.path.join("/lib", name or library), Path(library), 0o755)

    def write(self, output: Path) -> None:
        """Writes a "newc" cpio archive, uncompressed because emulated inflation is slow."""
        entries = [*self._entries.items(), ("TRAILER!!!", (0, b""))]
        with open(output, "wb") as archive:
            for inode, (path, (mode, content)) in enumerate(entries, 1):
                data = content.read_bytes() if isinstance(content, Path) else content
                name = path.lstrip("/").encode() + b"\0"
                fields = (inode, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name), 0)
                header = b"070701" + b"".join(b"%08x" % field for field in fields)
                for part in (header + name, data):
                    archive.write(part)
                    archive.write(bytes(-len(part) % 4))

    def _add(self, path: str, mode: int, content: bytes | Path) -> None:
        parent = str(PurePosixPath(path).parent)
        if parent != "/" and parent not in self._entries:
            self.add_directory(parent)
        self._entries[path] = (mode, content)
