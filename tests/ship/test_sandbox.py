"""The unit's hardening leaves kmem what it needs, under a real systemd."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.guest.image import Options
from tests.guest.qemu import Guest
from tests.machine import GuestMachine
from tests.ship.unit import CONTAINER_ID, DEBIAN_DROP_IN, UNIT, stage_container

SYSTEMD = shutil.which("systemd", path="/usr/lib/systemd:/lib/systemd")
TEXTFILE = "/var/lib/prometheus/node-exporter/kmem.prom"


@pytest.mark.skipif(not SYSTEMD, reason="systemd is not installed")
@pytest.mark.guest(kernels=["6.12"])
def test_the_sandboxed_service_exports_a_container(kernel: str, build: Path,
                                                   tmp_path: Path) -> None:
    options = Options(kernel=kernel, build=build, programs=(str(SYSTEMD),))
    with closing(Guest(options)) as booted:
        guest = GuestMachine(booted, tmp_path)
        stage_container(guest)
        guest.run(f"""[ ! -e {Path(TEXTFILE).parent} ]
            mkdir -p units /run/systemd/system /run/user/0
            ln -s /run/user/0/systemd/inaccessible /run/systemd""")
        guest.write("units/basic.target", "[Unit]\nDefaultDependencies=no\n")
        guest.write("units/kmem-stat.service", UNIT.replace("@bindir@", "/usr/local/bin")
                    .replace("-I 15000", "-I 200") + DEBIAN_DROP_IN
                    + f"StandardError=file:{guest.scratch}/log\n")

        # The guest has its own init. Root's user manager applies the same sandbox, given the
        # directories above, which the system's manager would have made.
        manager = guest.start(f"env XDG_RUNTIME_DIR=/run/user/0 SYSTEMD_UNIT_PATH={guest.scratch}"
                              "/units systemd --user --unit=kmem-stat.service --log-target=console")
        guest.wait_until(f"[ -s {TEXTFILE} ] || [ -s log ] || [ -s {manager.files}/status ]")
        assert "Seccomp:\t2" in guest.run("cat log >&2; cat /proc/$(pidof kmem)/status").stdout

        cgroup = guest.cgroup(f"docker-{CONTAINER_ID}.scope", create=False)
        guest.run(f"kmem-workload {cgroup.join} eventfd=500")
        guest.wait_until(f"grep -q 'container=\"web\"' {TEXTFILE}")
        # node_exporter runs as another user.
        assert guest.run(f"cd {Path(TEXTFILE).parent}; stat -c %a .. . kmem.prom").stdout == (
            "755\n755\n644\n")
        assert "kmem: warning" not in guest.run("cat log; kill $(pidof kmem)").stdout
        guest.wait_until(f"[ ! -e {TEXTFILE} ]")
