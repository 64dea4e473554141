"""Debian's cloud kernels and their modules."""

import lzma
import re
from pathlib import Path
from typing import Iterable

from . import debian

NEWEST = "newest"
# version: the suite, and the package that names its latest build
KERNELS = {
    "5.10": ("bullseye", "linux-image-cloud-amd64"),
    "6.1": ("bookworm", "linux-image-cloud-amd64"),
    "6.12": ("bookworm", "linux-image-6.12-cloud-amd64"),
    NEWEST: ("trixie-backports", "linux-image-cloud-amd64"),
}
# With pages of 16 KiB. This machine's programs cannot run there, so its guest is always bare.
ARM64 = "arm64"
_ARM64_KERNEL = ("trixie", "linux-image-arm64-16k")


class Kernel:
    def __init__(self, version: str) -> None:
        self._version = version
        suite, package = _ARM64_KERNEL if version == ARM64 else KERNELS[version]
        self._tree = debian.unpack(f"linux-{version}", suite, [package], meta=True,
                                   architecture="arm64" if version == ARM64 else "amd64")
        self.image = next(self._tree.rglob("vmlinuz*"))

    def debug_tree(self) -> Path:
        """Returns the files of Debian's package of debug information for this very build."""
        assert self._version != ARM64
        release = self.image.name.removeprefix("vmlinuz-")
        return debian.unpack(f"debug-{release}", KERNELS[self._version][0],
                             [f"linux-image-{release}-dbg"])

    def modules(self, names: Iterable[str]) -> dict[str, bytes]:
        """Returns the modules and what they need, in loading order, less those built in."""
        paths = {path.name.split(".")[0].replace("-", "_"): path
                 for path in self._tree.rglob("*.ko*")}
        ordered: dict[str, bytes] = {}

        def visit(name: str) -> None:
            if name in ordered or name not in paths:
                return
            code = paths[name].read_bytes()
            if paths[name].suffix == ".xz":
                code = lzma.decompress(code)
            for needs in re.findall(rb"\0depends=([\w,-]+)\0", code):
                for need in needs.decode().replace("-", "_").split(","):
                    visit(need)
            ordered[name] = code

        for name in names:
            visit(name)
        return ordered
