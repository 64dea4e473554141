"""The systemd unit's command works with its capabilities, and needs each of them."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator

import pytest

from tests.machine import Machine
from tests.ship.unit import CONTAINER_ID, DEBIAN_DROP_IN, UNIT, stage_container

PARANOID = "/proc/sys/kernel/perf_event_paranoid"


def capabilities(unit: str) -> list[str]:
    return " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M)).split()


def command(granted: list[str]) -> str:
    """The unit's command line as systemd would run it, writing kmem.prom."""
    assert "\nUser=" not in UNIT
    [line] = re.findall(r"^ExecStart=@bindir@/(.*)", UNIT, re.M)
    bounds = "".join(f",+{name.removeprefix('CAP_').lower()}" for name in granted)
    return (f"/usr/bin/setpriv --no-new-privs --inh-caps=-all --bounding-set=-all{bounds} "
            + line.replace("${KMEM_TEXTFILE}", "kmem.prom"))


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


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit(build: Path, tmp_path: Path) -> None:
    unit = tmp_path / "kmem-stat.service"
    unit.write_text(UNIT.replace("@bindir@", str(build)) + DEBIAN_DROP_IN)
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True,
                          text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr
