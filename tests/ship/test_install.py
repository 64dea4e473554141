"""The Debian package and `meson install` work outside the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import REPOSITORY
from tests.machine import Machine

PAGES = [path.stem for path in (REPOSITORY / "man").glob("*.scd")]


def output(*command: str | Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "KMEM_PLUGIN_PATH"}
    return subprocess.check_output(command, text=True, env=environment, cwd="/")


def assert_does_the_main_job(guest: Machine, kmem: str) -> None:
    cgroup = guest.cgroup("web")
    report = guest.run(f"""
        unset KMEM_PLUGIN_PATH
        {kmem} record -e page,percpu -- kmem-workload {cgroup.join} eventfd=123
        {kmem} report --sort=cgroup,callsite --fields=allocs --format=csv
        {kmem} report --domain=page --sort=cgroup,order --format=csv""")
    assert re.search(rf"^{cgroup.path},do_eventfd\+\w+,123\b", report.stdout, re.M)
    assert re.search(rf"^{cgroup.path},0,[1-9]", report.stdout, re.M)


@pytest.mark.guest(kernels=["6.12"], fresh=True)
def test_the_package_does_the_main_job(guest: Machine, package: Path) -> None:
    guest.write("package.tar", subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package]))
    guest.run("tar -xf package.tar -C / && rm -r /usr/local/bin/kmem /usr/local/lib/kmem")
    assert_does_the_main_job(guest, "/usr/bin/kmem")
    guest.run("/usr/bin/kmem stat --source=bpf -d 0.1")


def test_the_package_has_its_files_where_debian_looks(package: Path) -> None:
    files = {line.split()[5][1:] for line in output("dpkg-deb", "-c", package).splitlines()}
    assert files >= {
        "/usr/bin/kmem", "/usr/include/kmem/plugin.h", "/usr/share/kmem/example-plugin.c",
        "/usr/share/bash-completion/completions/kmem", "/usr/share/zsh/vendor-completions/_kmem",
        "/usr/share/kmem/prometheus/scrape.yml", "/usr/share/kmem/prometheus/alerts.yml",
        "/usr/share/kmem/grafana/kmem.json",
        "/usr/share/doc/kmem/copyright", *(f"/usr/share/man/man1/{page}.gz" for page in PAGES)}
    for unit in ("kmem-stat", "kmem-watch"):
        assert any(name.endswith(f"/lib/systemd/system/{unit}.service") for name in files)
    assert "libbpf" in output("dpkg-deb", "-f", package, "Depends")
    assert output("dpkg-deb", "-f", package, "Version").strip() == re.findall(
        r"^  version: '(.*)'", (REPOSITORY / "meson.build").read_text(), re.M)[0]


def test_the_package_neither_enables_nor_starts_the_service(package: Path) -> None:
    script = output("dpkg-deb", "--info", package, "postinst")
    # debhelper enables at a first installation by testing was-enabled without debian-installed.
    assert "debian-installed 'kmem-stat.service'" in script
    assert "debian-installed 'kmem-watch.service'" in script
    assert not re.search(r"(invoke |_dh_action=)(re)?start\b", script)


@pytest.mark.guest(kernels=["6.12"])
def test_an_installation_does_the_main_job_even_if_moved(guest: Machine, prefix: Path) -> None:
    guest.write("prefix.tar", subprocess.check_output(["tar", "-c", "-C", prefix, "."]))
    guest.run("mkdir moved && tar -xf prefix.tar -C moved")
    assert_does_the_main_job(guest, "moved/bin/kmem")


def test_an_installation_finds_its_plugins_even_through_a_link(prefix: Path,
                                                               tmp_path: Path) -> None:
    (tmp_path / "kmem").symlink_to(prefix / "bin/kmem")
    for kmem in (prefix / "bin/kmem", tmp_path / "kmem"):
        assert re.findall(r"^\w+", output(kmem, "list", "decoders"), re.M) == [
            "slab", "page", "percpu", "vmalloc"]


def test_an_installation_has_the_manual_completion_and_a_unit_for_its_prefix(prefix: Path) -> None:
    for subcommand in ("stat", "watch"):
        unit = (prefix / f"lib/systemd/system/kmem-{subcommand}.service").read_text()
        assert f"\nExecStart={prefix}/bin/kmem {subcommand} " in unit
    assert (prefix / "share/bash-completion/completions/kmem").exists()
    assert (prefix / "share/zsh/site-functions/_kmem").exists()
    if shutil.which("scdoc"):
        assert sorted(os.listdir(prefix / "share/man/man1")) == sorted(PAGES)


def test_the_example_plugin_builds_against_the_installed_header(prefix: Path,
                                                                tmp_path: Path) -> None:
    [description] = prefix.rglob("kmem.pc")
    output("cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", tmp_path / "mmap.so",
           *output("pkg-config", "--cflags", description).split(),
           prefix / "share/kmem/example-plugin.c")
    assert "\nmmap " in output(prefix / "bin/kmem", "list", "--plugin", tmp_path / "mmap.so")
