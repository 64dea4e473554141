"""Builds kmem in the ways that users get it. Each takes about a minute."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import REPOSITORY
from tests.machine import does_not_apply
from tests.ship.bundle import Bundle


@pytest.fixture(scope="session")
def package(tmp_path_factory: pytest.TempPathFactory) -> Path:
    # Where something is missing, build-deb would install it, which is not for a test to do.
    if not shutil.which("dpkg-checkbuilddeps") or subprocess.run(
            ["dpkg-checkbuilddeps", REPOSITORY / "packaging/debian/control"]).returncode:
        pytest.skip("the Debian package's build dependencies are not installed")
    directory = tmp_path_factory.mktemp("package")
    subprocess.run([REPOSITORY / "packaging/build-deb", "out"], cwd=directory, check=True)
    [built] = (directory / "out").iterdir()
    return built


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """An installation from a copy of the tree. Neither the copy nor its build remains."""
    directory = tmp_path_factory.mktemp("installation")
    copy, installed = directory / "copy", directory / "prefix"
    shutil.copytree(REPOSITORY, copy, ignore=lambda parent, names: [
        name for name in names if Path(parent) == REPOSITORY and name.startswith((".", "build"))])
    for command in (["setup", "build", f"--prefix={installed}", "--buildtype=plain",
                     "-Dtests=disabled"], ["install", "-C", "build"]):
        subprocess.run(["meson", *command], cwd=copy, check=True)
    shutil.rmtree(copy)
    return installed


@pytest.fixture(scope="session")
def bundle(tmp_path_factory: pytest.TempPathFactory) -> Bundle:
    return Bundle.build("amd64", tmp_path_factory.mktemp("bundle"))


@pytest.fixture(scope="session")
def image(bundle: Bundle) -> Path:
    built = bundle.archive.with_name("image.tar")
    subprocess.run([REPOSITORY / "packaging/build-image", bundle.archive, built], check=True)
    return built


@pytest.fixture
def conda_forge() -> None:
    if not shutil.which("micromamba"):
        does_not_apply("Kubernetes comes through micromamba, which is not installed")
