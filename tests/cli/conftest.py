"""Fixtures for the tests of the command line."""

import lzma
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.cli.sample")

SHARED_CAPTURES = Path(__file__).resolve().parents[3] / "shared/captures/linux-6.12"


@pytest.fixture(scope="session")
def perf_files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory of real perf.data files with known answers, and their kallsyms."""
    if not SHARED_CAPTURES.is_dir():
        pytest.skip("../shared/captures/linux-6.12 is absent")
    directory = tmp_path_factory.mktemp("perf")
    for path in SHARED_CAPTURES.iterdir():
        if path.suffix == ".xz":
            (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        else:
            shutil.copyfile(path, directory / path.name)
    return directory
