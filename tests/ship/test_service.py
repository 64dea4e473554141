"""The systemd units' commands work with their capabilities, and need each of them."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from tests.machine import Machine
from tests.ship.unit import (CONTAINER_ID, DEBIAN_DROP_IN, UNIT, WATCH_OPTIONS, WATCH_UNIT,
                             stage_container, watch_abilities)

PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def capabilities(unit: str) -> list[str]:
    return " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M)).split()


def command(granted: list[str], unit: str = UNIT) -> str:
    """The unit's command line as systemd would run it, writing to the current directory."""
    assert "\nUser=" not in unit
    [line] = re.findall(r"^ExecStart=@bindir@/(.*)", unit, re.M)
    bounds = "".join(f",+{name.removeprefix('CAP_').lower()}" for name in granted)
    return (f"/usr/bin/setpriv --no-new-privs --inh-caps=-all --bounding-set=-all{bounds} "
            + line.replace("${KMEM_TEXTFILE}", "kmem.prom").replace("/var/lib/kmem", "captures")
            .replace("$KMEM_OPTIONS", WATCH_OPTIONS))


@pytest.fixture
def host(guest: Machine) -> Iterator[Machine]:
    """A guest with a container, in which a test may set perf_event_paranoid."""
    before = guest.run(f"cat {PARANOID}").stdout.strip()
    directory = stage_container(guest)
    yield guest
    guest.run(f"echo {before} >{PARANOID}; rm -r {directory}")


@pytest.mark.parametrize("paranoid, unit", [(2, UNIT), (3, UNIT + DEBIAN_DROP_IN)],
                         ids=["upstream", "debian"])
def test_the_service_counts_a_new_container_by_name(host: Machine, source: str, paranoid: int,
                                                    unit: str) -> None:
    cgroup = host.cgroup(f"docker-{CONTAINER_ID}.scope", create=False)
    result = host.run(f"""echo {paranoid} >{PARANOID}
        {command(capabilities(unit))} --source={source} -- kmem-workload {cgroup.join} eventfd=500
        cat kmem.prom""")
    [count] = re.findall(
        r'^kmem_slab_allocations_total\{.*container="web".*image="nginx".*\} (\d+)',
        result.stdout, re.M)
    assert int(count) >= 500
    assert "warning" not in result.stderr
    assert host.run("stat -c %a kmem.prom").stdout == "644\n"


@pytest.mark.guest(kernels=["6.12"])
@pytest.mark.parametrize("source", ["bpf"], indirect=True)
def test_the_service_needs_every_capability_that_it_has(host: Machine, source: str) -> None:
    def works(paranoid: int, granted: list[str]) -> bool:
        return host.run(f"echo {paranoid} >{PARANOID}; {command(granted)} --source={source} -d 0.1",
                        check=False).status == 0

    granted = capabilities(UNIT)
    assert works(2, granted)
    for spared in granted:
        assert not works(2, [name for name in granted if name != spared]), spared
    assert not works(3, granted), "Debian's drop-in is no longer needed"


@pytest.mark.guest(kernels=["6.12"])
@pytest.mark.parametrize("source", ["bpf"], indirect=True)
@pytest.mark.parametrize("spared", [None, *capabilities(WATCH_UNIT)])
def test_watch_needs_each_of_its_capabilities_and_no_other(host: Machine, source: str,
                                                           spared: str | None) -> None:
    granted = [name for name in capabilities(WATCH_UNIT) if name != spared]
    if spared == "CAP_SYS_ADMIN":
        granted += ["CAP_BPF", "CAP_PERFMON"]  # its lesser parts, which must not be enough
    host.run(f"echo {2 if spared else 3} >{PARANOID}; ip link set lo up")
    watch = host.start(command(granted, WATCH_UNIT))
    abilities = watch_abilities(host)
    log = watch.stop().stderr
    assert {"scan", "names", "paths"} - abilities == {
        None: set(), "CAP_SYS_ADMIN": {"scan"}, "CAP_SYSLOG": {"paths"}}[spared], log
    assert spared or "warning" not in log


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name, text", [("stat", UNIT + DEBIAN_DROP_IN), ("watch", WATCH_UNIT)],
                         ids=["stat", "watch"])
def test_systemd_accepts_the_unit(build: Path, tmp_path: Path, name: str, text: str) -> None:
    unit = tmp_path / f"kmem-{name}.service"
    unit.write_text(text.replace("@bindir@", str(build)))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True,
                          text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr
