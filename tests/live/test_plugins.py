"""A plugin from outside the tree, built as its author would: against the installed header."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.live.recorder import Row
from tests.live.scenes import EVENTFD, Once, Scene, need, parent_of, record, total
from tests.machine import Kmem, Machine

MAPPINGS = 70
LENGTH = 123456
WORKLOAD = f"mmaps={MAPPINGS}:{LENGTH} eventfd=33"
OURS = ("--domain=mmap", "--sort=cgroup,prot", "--filter", f"size={LENGTH}")


@dataclass(frozen=True)
class Installation:
    root: Path

    def find(self, name: str) -> Path:
        (path,) = self.root.rglob(name)
        return path

    def pkg_config(self, option: str, **environment: str) -> str:
        environment["PKG_CONFIG_LIBDIR"] = str(self.find("kmem.pc").parent)
        return subprocess.check_output(["pkg-config", option, "kmem"], text=True,
                                       env=os.environ | environment).strip()

    def compile_example(self, output: Path, old: str = "", new: str = "") -> Path:
        source = self.find("example-plugin.c").read_text()
        assert old in source
        flags = self.pkg_config("--cflags", PKG_CONFIG_SYSROOT_DIR=str(self.root)).split()
        subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", *flags, "-o", output, "-xc",
                        "-"], input=source.replace(old, new), text=True, check=True)
        return output


@pytest.fixture(scope="module")
def installation(build: Path, tmp_path_factory: pytest.TempPathFactory) -> Installation:
    need("meson", "pkg-config", "cc")
    root = tmp_path_factory.mktemp("installation")
    subprocess.run(["meson", "install", "--quiet", "--no-rebuild", "-C", build, "--destdir", root],
                   check=True)
    return Installation(root)


@pytest.fixture(scope="module")
def example(installation: Installation) -> Path:
    return installation.compile_example(installation.root / "mmap.so")


def assert_exact(rows: list[Row], cgroup: str) -> None:
    assert [(row["cgroup"], row["prot"], row["allocs"], row["bytes_req"]) for row in rows] == [
        (cgroup, 0, MAPPINGS, MAPPINGS * LENGTH)]
    assert all(rows[0][metric] is None for metric in ("frees", "live", "live_bytes", "peak_bytes"))


def test_the_example_counts_exactly_beside_the_slab(machine: Machine, source: str, example: Path,
                                                    kmem: Kmem) -> None:
    machine.write("mmap.so", example.read_bytes())
    scene = record(machine, f"--source {source} -G {parent_of(machine)} --plugin mmap.so",
                   f"kmem-workload cgroup=$CG/web {WORKLOAD}")
    assert_exact(scene.rows(kmem, "web", *OURS), scene.path("web"))
    assert total(scene.rows(kmem, "web", "--filter", EVENTFD), "allocs") == 33


def record_with_perf(machine: Machine) -> Scene:
    machine.run("perf record --all-cgroups --synth=cgroup -B -N --no-bpf-event "
                f"-e syscalls:sys_enter_mmap -- kmem-workload {machine.cgroup('web').join} "
                f"{WORKLOAD}")
    return Scene(machine.fetch("perf.data"), parent_of(machine))


@pytest.mark.parametrize("route", ["--plugin", "-e", "import"])
def test_the_example_reads_a_perf_data(machine: Machine, example: Path, kmem: Kmem,
                                       once: Once, route: str) -> None:
    scene = once(record_with_perf, machine)
    options: Any = ("-i", scene.capture, "--plugin", example)
    if route == "-e":
        options = ("-i", scene.capture, "-e", "mmap")
    elif route == "import":
        kmem.run("import", scene.capture, "--plugin", example, "-o", "imported.kmem")
        options = ("-i", "imported.kmem")
    result = kmem.run("report", *options, *OURS, "--format=json",
                      env={"KMEM_PLUGIN_PATH": str(example.parent) if route == "-e" else ""})
    assert_exact(json.loads(result.stdout)["rows"], scene.path("web"))


@pytest.mark.parametrize("old, new, mode, named", [
    ("sys_enter_mmap", "sys_enter_nothing", "644", "syscalls:sys_enter_nothing"),
    ('"len"', '"no_such_field"', "644", "no_such_field"),
    ("", "", "666", "world-writable"),
], ids=["tracepoint", "field", "world-writable"])
def test_an_unusable_plugin_is_refused_before_any_file_is_touched(
        machine: Machine, installation: Installation, tmp_path: Path, old: str, new: str,
        mode: str, named: str) -> None:
    machine.write("bad.so", installation.compile_example(tmp_path / "x.so", old, new).read_bytes())
    machine.write("kmem.data", "precious")
    result = machine.run(f"chmod {mode} bad.so; kmem record --plugin bad.so -- touch ran",
                         check=False)
    assert result.status == 1 and named in result.stderr
    assert machine.run("ls; cat kmem.data").stdout == "bad.so\nkmem.data\nprecious"


def test_a_binary_with_file_capabilities_loads_installed_plugins_only(
        guest: Machine, installation: Installation, example: Path, kmem: Kmem) -> None:
    setcap = shutil.which("setcap", path=f"{os.environ['PATH']}:/usr/sbin")
    if not setcap:
        pytest.skip("needs setcap")
    installed = installation.pkg_config("--variable=plugindir")
    guest.run("mkdir -p plugins mine out; chown nobody out; cp $(command -v kmem) kmem")
    guest.write("setcap", Path(setcap).read_bytes())
    guest.write("plugins/percpu.so", installation.find("percpu.so").read_bytes())
    guest.write("mine/page.so", installation.find("page.so").read_bytes())
    as_nobody = "KMEM_PLUGIN_PATH=$PWD/mine setpriv --reuid=65534 --regid=65534 --clear-groups"

    def decoders() -> set[str]:
        listing = guest.run(f"{as_nobody} ./kmem list decoders").stdout
        return set(re.findall(r"^(?:mmap|page|percpu)\b", listing, re.MULTILINE))

    try:
        guest.run(f"mkdir -p {installed}")
        guest.write(f"{installed}/mmap.so", example.read_bytes())
        assert decoders() >= {"page", "percpu"}
        # Debian's kernels want CAP_SYS_ADMIN for perf events.
        guest.run("chmod +x setcap; ./setcap "
                  "cap_sys_admin,cap_syslog,cap_ipc_lock,cap_dac_read_search+ep kmem")
        assert decoders() == {"mmap"}
        refused = guest.run(f"{as_nobody} ./kmem record -o out/a --plugin mine/page.so -- true",
                            check=False)
        assert refused.status == 1 and "installed plugins only" in refused.stderr
        guest.run(f"{as_nobody} ./kmem record -o out/b -e mmap -- kmem-workload {WORKLOAD}")
    finally:
        guest.run(f"rm -f {installed}/mmap.so")
    assert_exact(kmem.json("report", "-i", guest.fetch("out/b"), *OURS)["rows"], "/")
