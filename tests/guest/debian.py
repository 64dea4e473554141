"""Fetches Debian packages and unpacks them into a cache. Nothing is installed."""

import fcntl
import os
import re
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from .errors import GuestError, run_tool


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kmem"


def _sources(suite: str) -> str:
    """Returns a sources.list for the suite, on the mirrors that this machine uses."""
    targets = run_tool("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)",
                       "Identifier: Packages", "Origin: Debian")
    mirrors = dict(line.split() for line in targets.splitlines())
    lines = [f"deb {uri} {codename} main\n" for codename, uri in mirrors.items()
             if codename in (suite, f"{suite}-security")]
    if not lines:
        # Another release. Its security archive may be gone, and the main one is enough.
        lines = [f"deb {uri} {suite} main\n" for codename, uri in mirrors.items()
                 if "-" not in codename][:1]
    if not lines:
        raise GuestError("apt knows no Debian mirror: run `apt-get update`")
    return "".join(lines)


def _private_apt(suite: str, architecture: str, directory: Path) -> list[str]:
    """Fetches the suite's index into the directory, and returns the options that select it."""
    for name in ("lists/partial", "cache/archives/partial", "empty"):
        (directory / name).mkdir(parents=True)
    (directory / "sources.list").write_text(_sources(suite))
    (directory / "status").touch()
    # The machine's hooks would update its own databases. Its proxy settings still apply.
    (directory / "apt.conf").write_text(f"""
        Dir::Etc::SourceList "{directory}/sources.list";
        Dir::Etc::SourceParts "{directory}/empty";
        Dir::State::Lists "{directory}/lists";
        Dir::State::Status "{directory}/status";
        Dir::Cache "{directory}/cache";
        #clear APT::Architectures;
        APT::Architecture "{architecture}";
        APT::Architectures {{ "{architecture}"; }};
        Acquire::Languages "none";
        Acquire::Retries "3";
        #clear APT::Update::Pre-Invoke;
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
    """)
    options = ["-c", str(directory / "apt.conf")]
    run_tool("apt-get", *options, "--error-on=any", "update")
    return options


def _dependencies(apt: list[str], packages: Sequence[str], prefix: str) -> list[str]:
    listing = run_tool("env", "LC_ALL=C", "apt-cache", *apt, "depends", *packages)
    return re.findall(rf"^ +Depends: ({prefix}\S+)", listing, re.MULTILINE)


def cached(name: str, fetch: Callable[[Path], object]) -> Path:
    """Returns the cached tree of that name. If it is missing, `fetch` makes it at a given path."""
    cache = cache_directory()
    cache.mkdir(parents=True, exist_ok=True)
    tree = cache / name
    with open(cache / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not tree.exists():
            with tempfile.TemporaryDirectory(dir=cache) as temporary:
                fetch(Path(temporary) / "tree")
                (Path(temporary) / "tree").rename(tree)
    return tree


def unpack(name: str, suite: str, packages: Sequence[str], *, meta: bool = False,
           architecture: str = "amd64") -> Path:
    """Returns a tree of the packages' files.

    With `meta`, the package names a kernel, whose image and modules are fetched in its place.
    """
    def fetch(tree: Path) -> None:
        apt = _private_apt(suite, architecture, tree.parent / "apt")
        wanted = packages
        if meta:
            # From Linux 7.0 the image's package is empty too, and depends on the real ones.
            image = _dependencies(apt, packages, "linux-image-")
            wanted = image + _dependencies(apt, image, "linux-(?:binary|modules)-")
        run_tool("apt-get", *apt, "download", *wanted, cwd=tree.parent)
        for archive in tree.parent.glob("*.deb"):
            run_tool("dpkg-deb", "-x", archive, tree)

    return cached(name, fetch)
