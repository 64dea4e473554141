"""Fixtures for the tests of the command line."""

import lzma
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.cli.sample")

PERF_FILES = Path(__file__).resolve().parents[1] / "data/perf/linux-6.12"


@pytest.fixture(scope="session")
def perf_files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory of real perf.data files with known answers, and their kallsyms."""
    directory = tmp_path_factory.mktemp("perf")
    for path in PERF_FILES.iterdir():
        if path.suffix == ".xz":
            (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        else:
            shutil.copyfile(path, directory / path.name)
    return directory
