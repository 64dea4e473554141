"""Fixtures for the tests of the command line."""

import lzma
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.cli.sample")

from tests.browser import CHROMIUM, Browser  # noqa: E402
from tests.cli.page import Page  # noqa: E402
from tests.cli.sample import DATA  # noqa: E402
from tests.machine import Kmem  # noqa: E402


@pytest.fixture(scope="session")
def perf_files(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Real perf.data files with known answers, their kallsyms, and the captures."""
    directory = tmp_path_factory.mktemp("perf")
    for path in (*DATA.glob("*.kmem"), *(DATA / "perf/linux-6.12").iterdir()):
        if path.suffix == ".xz":
            (directory / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        else:
            shutil.copy(path, directory)
    return directory


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    if CHROMIUM is None:
        pytest.skip("chromium is not installed")
    with Browser() as instance:
        yield instance


@pytest.fixture
def page(browser: Browser, kmem: Kmem, tmp_path: Path) -> Iterator[Page]:
    """Also holds every test to a page that logs no error and fetches nothing."""
    yield Page(browser, kmem, tmp_path / "report.html")
    assert browser.errors == []
    assert browser.requests == []
