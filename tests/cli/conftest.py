"""Fixtures for the tests of the command line."""

from pathlib import Path

import pytest

from tests.cli.release import unpack_inputs

pytest.register_assert_rewrite("tests.cli.sample")


@pytest.fixture(scope="session")
def perf_files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A directory of real perf.data files with known answers, their kallsyms, and v1.kmem."""
    directory = tmp_path_factory.mktemp("perf")
    unpack_inputs(directory)
    return directory
