"""The units' hardening leaves kmem what it needs, under a real systemd."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Iterator

import pytest

from tests.guest.image import Options
from tests.guest.qemu import Guest
from tests.machine import GuestMachine
from tests.ship.unit import (CONTAINER_ID, DEBIAN_DROP_IN, UNIT, WATCH_OPTIONS, WATCH_UNIT,
                             stage_container, watch_abilities)

SYSTEMD = shutil.which("systemd", path="/usr/lib/systemd:/lib/systemd")
TEXTFILE = "/var/lib/prometheus/node-exporter/kmem.prom"

pytestmark = [pytest.mark.skipif(not SYSTEMD, reason="systemd is not installed"),
              pytest.mark.guest(kernels=["6.12"])]


@pytest.fixture
def guest(kernel: str, build: Path, tmp_path: Path) -> Iterator[GuestMachine]:
    """A guest of its own, with systemd and a container."""
    with closing(Guest(Options(kernel=kernel, build=build, programs=(str(SYSTEMD),)))) as booted:
        machine = GuestMachine(booted, tmp_path)
        stage_container(machine)
        yield machine


def start_unit(guest: GuestMachine, unit: str, ready: str) -> None:
    """Its standard error goes to the file log."""
    guest.run("""mkdir -p units /run/systemd/system /run/user/0
        ln -s /run/user/0/systemd/inaccessible /run/systemd""")
    guest.write("units/basic.target", "[Unit]\nDefaultDependencies=no\n")
    guest.write("units/kmem.service", unit.replace("@bindir@", "/usr/local/bin")
                + f"[Service]\nStandardError=file:{guest.scratch}/log\n")

    # The guest has its own init. Root's user manager applies the same sandbox, given the
    # directories above, which the system's manager would have made. Its StateDirectory= is below
    # XDG_STATE_HOME, or before systemd 254 below XDG_CONFIG_HOME.
    manager = guest.start(
        "env XDG_RUNTIME_DIR=/run/user/0 XDG_STATE_HOME=/var/lib XDG_CONFIG_HOME=/var/lib "
        f"SYSTEMD_UNIT_PATH={guest.scratch}/units systemd --user --unit=kmem.service "
        "--log-target=console")
    guest.wait_until(f"{ready} || [ -s log ] || [ -s {manager.files}/status ]")
    assert "Seccomp:\t2" in guest.run("cat log >&2; cat /proc/$(pidof kmem)/status").stdout


def test_the_sandboxed_service_exports_a_container(guest: GuestMachine) -> None:
    guest.run(f"[ ! -e {Path(TEXTFILE).parent} ]")
    start_unit(guest, UNIT.replace("-I 15000", "-I 200") + DEBIAN_DROP_IN, f"[ -s {TEXTFILE} ]")

    cgroup = guest.cgroup(f"docker-{CONTAINER_ID}.scope", create=False)
    guest.run(f"kmem-workload {cgroup.join} eventfd=500")
    guest.wait_until(f"grep -q 'container=\"web\"' {TEXTFILE}")
    # node_exporter runs as another user.
    assert guest.run(f"cd {Path(TEXTFILE).parent}; stat -c %a .. . kmem.prom").stdout == (
        "755\n755\n644\n")
    assert "kmem: warning" not in guest.run("cat log; kill $(pidof kmem)").stdout
    guest.wait_until(f"[ ! -e {TEXTFILE} ]")


@pytest.mark.parametrize("source", ["bpf"], indirect=True)
def test_the_sandboxed_watch_scans_samples_and_records(guest: GuestMachine, source: str) -> None:
    guest.run("ip link set lo up")
    start_unit(guest, WATCH_UNIT + f'[Service]\nEnvironment="KMEM_OPTIONS={WATCH_OPTIONS}"\n',
               "grep -q serving log")
    assert watch_abilities(guest) == {"scan", "names", "paths"}
    assert "/dev/kmsg" in guest.run("ls -l /proc/$(pidof kmem)/fd").stdout
    assert "kmem: warning" not in guest.run("cat log; kill $(pidof kmem)").stdout
    guest.wait_until("! pidof kmem")
    assert "do_eventfd" in guest.run(
        "kmem report /var/lib/kmem/*.kmem --filter container=web --sort=function -l 0").stdout
