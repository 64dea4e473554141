"""A leak in a real container is named by its function, and the capture needs nothing else."""

import re

import pytest

from tests.live.recorder import fetch
from tests.live.test_containers import removing, run_container
from tests.live.user_stacks import install
from tests.machine import Kmem, Machine

LEAKS = {"go": "main.loadTemplate", "c": "load_template"}


@pytest.mark.guest(engines=True)
def test_a_stripped_go_service_and_c_without_frame_pointers(guest: Machine, kmem: Kmem) -> None:
    """Each runs from a copy that is in its container alone."""
    engines = {"go": "docker", "c": "podman"}
    with removing(guest, engines):
        for name, engine in engines.items():
            install(guest, name, f"{name}.bin")
            guest.run(f"mkfifo {name}.go {name}.ready {name}.input\n" + run_container(
                engine, name, "-d", f"mv /data/{name}.bin /service; read -r _ </data/{name}.go; "
                f"exec /service 150 30000 <>/data/{name}.input >/data/{name}.ready"))
        guest.run("kmem record --user-stacks -m 64M -- sh -c "
                  "'echo >go.go; echo >c.go; head -qn 1 go.ready & head -qn 1 c.ready; wait'",
                  timeout=300)
    screen = fetch(guest, kmem).run("report", "--view=leaks").stdout
    for name, function in LEAKS.items():
        first = re.findall(rf"^{name} .*", screen, re.M)[0]
        assert f"openat() from {function} " in first, screen
