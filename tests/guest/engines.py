"""Docker and Podman for a guest, from Debian's packages."""

from pathlib import Path
from typing import Sequence

from . import debian
from .initramfs import Initramfs

IMAGE = "localhost/workload:latest"
MODULES = ("overlay",)

# With the libraries that a minimal Debian system lacks.
_PACKAGES = (
    "docker.io", "containerd", "runc", "podman", "conmon", "crun",
    "golang-github-containers-common", "libassuan0", "libdevmapper1.02.1", "libglib2.0-0",
    "libgpgme11", "libseccomp2", "libsubid4", "libyajl2",
)
CONTAINERD = ("usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr")
_PROGRAMS = (
    *CONTAINERD, "usr/bin/docker", "usr/sbin/dockerd", "usr/bin/podman", "usr/bin/conmon",
    "usr/bin/crun", "usr/sbin/runc",
)
_FILES = ("etc/containers/policy.json", "usr/share/containers/seccomp.json")


def _tree() -> Path:
    return debian.unpack("engines", "bookworm", _PACKAGES)


def add_programs(initramfs: Initramfs, paths: Sequence[str]) -> None:
    tree = _tree()
    libraries = [tree / "lib/x86_64-linux-gnu", tree / "usr/lib/x86_64-linux-gnu"]
    for path in paths:
        initramfs.add_program(f"/{path}", tree / path, libraries)


def add_to(initramfs: Initramfs) -> None:
    add_programs(initramfs, _PROGRAMS)
    for path in _FILES:
        initramfs.add_file(f"/{path}", _tree() / path)
    initramfs.add_file("/etc/start-engines", Path(__file__).with_name("start-engines.sh"), 0o755)
