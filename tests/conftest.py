"""Options and fixtures for all tests.

A live test takes `machine`, and runs on each kernel of --kernels, or `guest`, and runs on those
that are guests. `@pytest.mark.guest(...)` chooses the guest: `layout`, `cpus`, `offline_cpu`,
`two_nodes`, `boot`, `engines`, `kubernetes` and `bare` as in guest.image.Options, more `programs`,
`kernels` to run on only some, and `fresh=True` for a boot that no other test shares. A test may
also be parametrized over `layout`.

With --home, a test runs on one kernel only, unless it depends on the kernel: it has the mark
`every_kernel`, or its `kernels` names several guests.
"""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any, Callable, Generator, Iterator

import pytest

from tests.guest.image import Options
from tests.guest.kernel import KERNELS, NEWEST
from tests.guest.qemu import Guest
from tests.machine import (DOES_NOT_APPLY, GuestMachine, HostMachine, Kmem, Machine,
                           does_not_apply, kernel_version)

HOST = "host"
USUAL_GUEST = "6.12"
GUEST_PROGRAMS = ("perf", "setpriv", "jq", "ip", "tc", "nft")


class LiveRequirement:
    """Fails a live test that is skipped, unless it does not apply to its kernel or its build."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.skipped and "kernel" in _parameters(item):
            reason = report.longrepr[2]
            if DOES_NOT_APPLY not in reason:
                report.outcome, report.longrepr = "failed", f"--require-live: {reason}"


class GuestPool:
    """Keeps the last guest running for the next test that wants the same one."""

    def __init__(self) -> None:
        self._guest: Guest | None = None

    def get(self, options: Options) -> Guest:
        if not (self._guest and self._guest.running and self._guest.options == options):
            self.close()
            self._guest = Guest(options)
        return self._guest

    def close(self) -> None:
        if self._guest:
            self._guest.close()
        self._guest = None


def _kernels(config: pytest.Config) -> list[str]:
    return [name.strip() for name in config.getoption("kernels").split(",")]


def _parameters(item: pytest.Item) -> dict[str, Any]:
    return dict(item.callspec.params) if hasattr(item, "callspec") else {}


def _wishes(item: pytest.Item) -> dict[str, Any]:
    """Merges a test's `guest` marks, of which the nearest wins."""
    wishes: dict[str, Any] = {}
    for mark in item.iter_markers("guest"):
        wishes = {**mark.kwargs, **wishes}
    if "layout" in _parameters(item):
        wishes["layout"] = _parameters(item)["layout"]
    return wishes


def _guest_options(item: pytest.Item) -> Options:
    wishes = {key: value for key, value in _wishes(item).items() if key not in ("fresh", "kernels")}
    programs = (*GUEST_PROGRAMS, *wishes.pop("programs", ()))
    return Options(kernel=_parameters(item)["kernel"],
                   build=Path(item.config.getoption("build")).resolve(),
                   programs=tuple(filter(shutil.which, programs)), **wishes)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--build", default="build", metavar="DIR", help="the build to test")
    parser.addoption("--kernels", default=HOST, metavar="LIST",
                     help=f"where live tests run: any of {','.join([HOST, *KERNELS])}")
    parser.addoption("--home", choices=[HOST, USUAL_GUEST],
                     help="run a test that does not depend on the kernel only there, if it can")
    parser.addoption("--require-live", action="store_true",
                     help="fail a live test that applies and cannot run")


def pytest_configure(config: pytest.Config) -> None:
    # Python's readline exports this, and kmem would fit its tables to it.
    os.environ.pop("COLUMNS", None)
    os.unsetenv("COLUMNS")
    for name in _kernels(config):
        if name != HOST and name not in KERNELS:
            raise pytest.UsageError(f"--kernels: '{name}' is none of {HOST}, {', '.join(KERNELS)}")
    if config.getoption("require_live"):
        config.pluginmanager.register(LiveRequirement())


def _confine(suitable: list[str], metafunc: pytest.Metafunc) -> list[str]:
    home = metafunc.config.getoption("home")
    named = set(_wishes(metafunc.definition).get("kernels", [])) - {HOST}
    if not home or len(named) > 1 or metafunc.definition.get_closest_marker("every_kernel"):
        return suitable
    return [next((name for name in (home, USUAL_GUEST) if name in suitable), suitable[0])]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "kernel" not in metafunc.fixturenames:
        return
    wishes = _wishes(metafunc.definition)
    suitable = [*KERNELS] if "guest" in metafunc.fixturenames else [HOST, *KERNELS]
    suitable = [USUAL_GUEST] if wishes.get("engines") else wishes.get("kernels", suitable)
    suitable = _confine(suitable, metafunc)
    skip = pytest.mark.skip(reason=f"{DOES_NOT_APPLY}: it is for {', '.join(suitable)}")
    chosen: list[object] = [name for name in _kernels(metafunc.config) if name in suitable]
    metafunc.parametrize("kernel", chosen or [pytest.param(suitable[-1], marks=skip)])


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Puts the tests of one guest together, so that it boots once."""
    def boot(item: pytest.Item) -> tuple[str, bool]:
        if _parameters(item).get("kernel", HOST) == HOST:
            return "", False
        return repr(_guest_options(item)), _wishes(item).get("fresh", False)

    items.sort(key=boot)


@pytest.fixture(scope="session")
def build(pytestconfig: pytest.Config) -> Path:
    return Path(pytestconfig.getoption("build")).resolve()


@pytest.fixture(scope="session")
def guest_pool() -> Iterator[GuestPool]:
    with closing(GuestPool()) as pool:
        yield pool


@pytest.fixture
def machine(request: pytest.FixtureRequest, kernel: str, build: Path, guest_pool: GuestPool,
            tmp_path: Path) -> Iterator[Machine]:
    wants_bpf = not _bpf_obstacle(kernel, build)
    if kernel == HOST:
        if obstacle := HostMachine.obstacle():
            pytest.skip(obstacle)
        with closing(HostMachine(build, tmp_path)) as host:
            host.wants_bpf = wants_bpf
            yield host
        return
    if _wishes(request.node).get("fresh"):
        guest_pool.close()
        request.addfinalizer(guest_pool.close)
    with closing(GuestMachine(guest_pool.get(_guest_options(request.node)), tmp_path)) as guest:
        guest.wants_bpf = wants_bpf
        yield guest


@pytest.fixture
def guest(machine: Machine) -> Machine:
    assert machine.is_guest
    return machine


@pytest.fixture
def reboot(request: pytest.FixtureRequest, guest_pool: GuestPool,
           tmp_path: Path) -> Callable[[], Machine]:
    """Ends the test's guest and boots a new one, with an empty disk. Mark the test as fresh."""
    def boot() -> Machine:
        guest_pool.close()
        return GuestMachine(guest_pool.get(_guest_options(request.node)), tmp_path)

    return boot


def _bpf_is_disabled(build: Path) -> bool:
    listing = build / "meson-info/intro-buildoptions.json"
    options = json.loads(listing.read_text()) if listing.exists() else []
    return any(option["name"] == "bpf" and option["value"] == "disabled" for option in options)


def _bpf_obstacle(kernel: str, build: Path) -> str | None:
    release = os.uname().release if kernel == HOST else kernel
    if kernel != NEWEST and kernel_version(release) < (6, 1):
        return "the BPF source needs Linux 6.1"
    return "built with -Dbpf=disabled" if _bpf_is_disabled(build) else None


@pytest.fixture(params=["bpf", "perf"])
def source(request: pytest.FixtureRequest, kernel: str, build: Path) -> str:
    if request.param == "bpf" and (obstacle := _bpf_obstacle(kernel, build)):
        does_not_apply(obstacle)
    return str(request.param)


@pytest.fixture
def bpf(kernel: str, build: Path) -> None:
    if obstacle := _bpf_obstacle(kernel, build):
        does_not_apply(obstacle)


@pytest.fixture
def scans(build: Path) -> bool:
    """Whether a snapshot has its scan, which every supported kernel allows."""
    return not _bpf_is_disabled(build)


@pytest.fixture
def scan(scans: bool) -> None:
    if not scans:
        does_not_apply("built with -Dbpf=disabled")


@pytest.fixture
def sources(kernel: str, build: Path) -> list[str]:
    """The sources that this kernel and this build support, the preferred one first."""
    return ["perf"] if _bpf_obstacle(kernel, build) else ["bpf", "perf"]


@pytest.fixture(scope="session")
def outcomes() -> dict[object, Any]:
    return {}


@pytest.fixture
def once(request: pytest.FixtureRequest, outcomes: dict[object, Any]) -> Callable[..., Any]:
    """Calls a function once for each kernel and layout, so that tests can share a recording."""
    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        key = function, _parameters(request.node)["kernel"], _wishes(request.node).get("layout")
        if key not in outcomes:
            try:
                outcomes[key] = function(*arguments)
            except Exception as error:
                outcomes[key] = error
        if isinstance(outcomes[key], Exception):
            raise outcomes[key]
        return outcomes[key]

    return call


@pytest.fixture
def kmem(build: Path, tmp_path: Path) -> Kmem:
    return Kmem(build, tmp_path)
