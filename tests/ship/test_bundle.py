"""The bundle works where there is only busybox: on x86-64, and on arm64 with pages of 16 KiB."""

import json
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path
from typing import Iterator

import pytest

from tests.cli.sample import REPOSITORY
from tests.guest.image import Options
from tests.guest.kernel import ARM64
from tests.guest.qemu import Guest
from tests.live.recorder import EVENTFD, fetch
from tests.live.scenes import only
from tests.machine import GuestMachine, Kmem, Machine
from tests.ship.bundle import Bundle

ARM_PAGE = 16384


@pytest.mark.guest(kernels=["6.12"], bare=True)
def test_it_records_with_its_decoders_on_a_host_without_libraries(guest: Machine, kmem: Kmem,
                                                                  bundle: Bundle) -> None:
    assert not guest.run("find / -xdev -name '*.so*'").stdout
    bundle.install(guest, "/opt/my tools: 1")
    cgroup = guest.cgroup("web")
    result = guest.run(f"""unset KMEM_PLUGIN_PATH
        kmem record -e slab,page -- kmem-workload {cgroup.join} eventfd=500 pipes=4 hold \\
            exec env""")
    assert "LD_" not in result.stdout
    capture = fetch(guest, kmem)
    assert capture.row(cgroup=cgroup.path, function=EVENTFD)["live"] == 500
    assert only(capture.report("cgroup", "--domain=page")["rows"],
                cgroup=cgroup.path)["live"] >= 4 * 16
    assert "page" in guest.run("env -i /usr/local/bin/kmem list").stdout


def test_it_has_one_top_folder_and_the_licence_of_each_library(bundle: Bundle) -> None:
    with tarfile.open(bundle.archive) as archive:
        [top] = {name.split("/")[0] for name in archive.getnames()}
        names = [name.removeprefix(f"{top}/") for name in archive.getnames()]
    libraries = [Path(name).name for name in names if name.startswith("lib/lib")]
    assert "libglib-2.0.so.0" in libraries and "LICENSE" in names
    for library in libraries:
        owner = subprocess.check_output(
            ["dpkg-query", "--search", f"*/x86_64-linux-gnu/{library}"], text=True)
        assert f"licences/{owner.split(':')[0]}" in names


def test_an_image_is_not_made_from_a_cut_bundle(bundle: Bundle, tmp_path: Path) -> None:
    (tmp_path / "cut").write_bytes(bundle.archive.read_bytes()[:-100000])
    done = subprocess.run([REPOSITORY / "packaging/build-image", "cut", "image"], cwd=tmp_path,
                          capture_output=True, text=True)
    assert done.returncode == 1 and "cut is not a whole bundle" in done.stderr
    assert not (tmp_path / "image").exists()


@pytest.fixture(scope="module")
def arm_guest(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Guest]:
    directory = tmp_path_factory.mktemp("arm64")
    bundle = Bundle.build("arm64", directory)
    with closing(Guest(Options(kernel=ARM64, bare=True))) as guest:
        with closing(GuestMachine(guest, directory)) as machine:
            bundle.install(machine, "/opt/tools")
            assert "KernelPageSize:       16 kB" in machine.run("cat /proc/self/smaps").stdout
        yield guest


@pytest.fixture
def arm(arm_guest: Guest, tmp_path: Path) -> Iterator[Machine]:
    with closing(GuestMachine(arm_guest, tmp_path)) as machine:
        machine.wants_bpf = True
        yield machine


@pytest.mark.parametrize("source", ["bpf", "perf"])
def test_arm64_records_known_counts_and_x86_reports_the_same(arm: Machine, kmem: Kmem,
                                                             source: str) -> None:
    cgroup = arm.cgroup("web")
    arm.run(f"kmem record -g --source={source} -- kmem-workload {cgroup.join} eventfd=700 "
            "close=200 kvmallocs=30 hold")
    capture = fetch(arm, kmem)
    row = capture.row(cgroup=cgroup.path, function=EVENTFD)
    assert (row["allocs"], row["live"]) == (700, 500)
    assert "__arm64_sys_eventfd2" in capture.row("stack", cgroup=cgroup.path,
                                                 function=EVENTFD)["stack"]
    # 20,000 bytes are over two pages of 4 KiB, but here they still have a cache.
    rows = capture.report("cgroup,cache,size")["rows"]
    [large] = [row for row in rows if row["cgroup"] == cgroup.path
               and row["bytes_req"] == 30 * 20000]
    assert (large["cache"], large["bytes_alloc"]) == ("kmalloc-32k", 30 * 2 * ARM_PAGE)
    for options in (["--format=json"], ["--sort=cgroup,cache,stack", "--format=csv"]):
        assert (capture.run("report", *options).stdout
                == arm.run(f"kmem report {' '.join(options)}").stdout)


def test_an_arm64_snapshot_has_known_counts(arm: Machine) -> None:
    cgroup = arm.cgroup("web")
    arm.run(f"kmem-workload {cgroup.join} lookups=.:5000 pipes=4 hold; sleep 2.5")
    report = json.loads(arm.run("kmem snapshot --sort=cgroup,kind,cache --format=json").stdout)
    assert report["summary"]["scanned"]
    assert 5000 <= only(report["rows"], cgroup=cgroup.path, cache="dentry")["held"] < 5020
    stat = dict(map(str.split, arm.read(f"{cgroup.directory}/memory.stat").decode().splitlines()))
    held = sum(row["held_bytes"] for row in report["rows"] if row["cgroup"] == cgroup.path)
    assert held == pytest.approx(int(stat["kernel"]), rel=0.1)
    host = json.loads(arm.run("kmem snapshot --view=host --format=json").stdout)
    kibibytes = int(arm.run("awk '/^MemTotal/ { print $2 }' /proc/meminfo").stdout)
    assert sum(row["bytes"] for row in host["rows"]) == kibibytes * 1024


def test_an_arm64_snapshot_names_the_process_that_leaks_files(arm: Machine) -> None:
    join = arm.cgroup("lxc.payload.api").join
    arm.run(f"kmem-workload {join} comm=rival open=/proc/version:300 hold")
    leaker = arm.run(f"kmem-workload {join} comm=leaker open=/proc/uptime:5000 hold; sleep 2.5")
    report = json.loads(arm.run("kmem snapshot --view=holders -G api --format=json").stdout)
    first = report["rows"][0]
    assert (first["holder"], first["holder_pid"]) == ("leaker", int(leaker.stdout))
    assert first["count"] == 5000 and "/uptime" in first["example"]


def test_arm64_samples_known_counts(arm: Machine, kmem: Kmem) -> None:
    cgroup = arm.cgroup("web")
    arm.run(f"kmem record --sample -- kmem-workload {cgroup.join} grow=3:4 pipes=2 hold")
    capture = fetch(arm, kmem)
    leak = capture.row(cgroup=cgroup.path, function=EVENTFD)
    assert (leak["live"], leak["live_bytes_error"]) == (12, 0)
    pipes = only(capture.report("cgroup,function", "--domain=page")["rows"], cgroup=cgroup.path,
                 function="pipe_write")
    # The holder says through one more pipe that it is ready.
    assert pipes["live_bytes"] - 2 * 65536 in (0, ARM_PAGE)
