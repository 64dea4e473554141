"""The pprof and HTML exports, in the programs that they are made for."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.browser import Browser
from tests.cli.sample import (ALLOCATED, DATA, DB, EVENTFDS, HOSTILE, KEPT, OPENED, SAMPLE, TENANTS,
                              text)
from tests.machine import TIMEOUT, Kmem


@pytest.fixture
def profile(kmem: Kmem, tmp_path: Path) -> Path:
    if not shutil.which("go"):
        pytest.skip("go, which has pprof, is not installed")
    text(kmem, "--format=pprof", "-o", "profile.pb.gz")
    return tmp_path / "profile.pb.gz"


def pprof(profile: Path, *options: str) -> str:
    return subprocess.run(["go", "tool", "pprof", "-symbolize=none", *options, profile], check=True,
                          stdout=subprocess.PIPE, text=True, timeout=TIMEOUT).stdout


@pytest.mark.parametrize("sample, expected", [
    ("alloc_objects", f"{OPENED}"), ("alloc_space", f"{OPENED * ALLOCATED}B"),
    ("inuse_objects", f"{KEPT}"), ("inuse_space", f"{KEPT * ALLOCATED}B")])
def test_pprof_finds_the_eventfds_at_their_function(profile: Path, sample: str,
                                                    expected: str) -> None:
    unit = ["-unit=B"] if expected.endswith("B") else []
    top = pprof(profile, "-top", "-nodefraction=0", f"-sample_index={sample}", *unit)
    assert re.findall(r"^ *(\S+) .* do_eventfd$", top, re.M) == [expected]


def test_pprof_selects_a_container_by_kubernetess_labels(profile: Path) -> None:
    namespace, pod, container = DB.split("/")
    selected = profile.with_name("selected.pb.gz")
    pprof(profile, "-proto", f"-tagfocus=pod=^{pod}$", f"-output={selected}")
    assert f"{namespace}\n" in pprof(selected, "-tags")
    top = pprof(selected, "-top", "-sample_index=inuse_objects",
                f"-tagfocus=container=^{container}$")
    assert re.findall(r"^ *(\S+) .* do_eventfd$", top, re.M) == ["120"]


def test_pprof_has_stacks_with_the_leaf_first(profile: Path) -> None:
    assert re.search(r" do_eventfd\n +__x64_sys_eventfd2\n +do_syscall_64\n",
                     pprof(profile, "-traces"))


def test_pprof_prints_hostile_labels_as_text(profile: Path) -> None:
    tags = pprof(profile, "-tags")
    assert "title" in tags and "\x1b" not in tags


def open_report(browser: Browser, kmem: Kmem, directory: Path, *arguments: str | Path) -> None:
    kmem.run("report", "--format=html", "-o", "report.html", *arguments)
    browser.open(directory / "report.html")
    assert browser.evaluate("document.body.dataset.ready")
    assert (browser.errors, browser.requests) == ([], [])


def table(browser: Browser) -> list[dict[str, str]]:
    header, *rows = browser.evaluate("[...document.querySelectorAll('#table tr')]"
                                     ".map(row => [...row.cells].map(cell => cell.textContent))")
    return [dict(zip(header, row)) for row in rows]


def test_the_page_has_a_table_a_timeline_and_a_flame_graph(browser: Browser, kmem: Kmem,
                                                           tmp_path: Path) -> None:
    open_report(browser, kmem, tmp_path, "-i", SAMPLE, EVENTFDS)
    rows = table(browser)
    assert sorted(int(row["allocs"]) for row in rows) == sorted(t.opened for t in TENANTS)
    assert (rows[0]["container"], rows[0]["live_bytes"]) == ("web", "25.0 KiB")
    for part, word in (("host", "guest"), ("legend", "web"), ("flame", "__x64_sys_eventfd2")):
        assert word in browser.evaluate(f"document.getElementById('{part}').innerText")
    assert browser.evaluate("document.getElementById('incomplete').hidden")


def test_the_page_shows_markup_in_names_as_text(browser: Browser, kmem: Kmem,
                                                tmp_path: Path) -> None:
    open_report(browser, kmem, tmp_path, "-i", SAMPLE, EVENTFDS, "--sort=container,image,comm")
    assert browser.evaluate("document.querySelectorAll('#evil, img').length") == 0
    shown = {(row["container"], row["comm"]) for row in table(browser)}
    assert {(t.container, t.comm) for t in HOSTILE if (t.container + t.comm).isprintable()} <= shown


def test_the_page_of_a_cut_capture_says_so(browser: Browser, kmem: Kmem, tmp_path: Path) -> None:
    (tmp_path / "kmem.data").write_bytes(SAMPLE.read_bytes()[:-1000])
    open_report(browser, kmem, tmp_path)
    assert not browser.evaluate("document.getElementById('incomplete').hidden")
    assert "cut short" in browser.evaluate("document.body.innerText")


def test_a_sampled_profile_has_its_errors(kmem: Kmem, profile: Path) -> None:
    assert "live_bytes_error" not in pprof(profile, "-raw")
    kmem.run("report", DATA / "v1-watch.kmem", "--format=pprof", "-o", profile)
    assert "live_bytes_error is " in pprof(profile, "-comments")
    assert re.search(r"live_bytes_error:\[[1-9]\d* bytes\]", pprof(profile, "-raw"))


def addresses(profile: Path) -> dict[str, str]:
    return {name: address for address, name in
            re.findall(r"^ *\d+: (0x\w+) M=1 (\S+)", pprof(profile, "-raw"), re.M)}


def test_a_function_has_its_own_address_in_any_profile(kmem: Kmem, profile: Path) -> None:
    first = addresses(profile)
    kmem.run("report", DATA / "v1-watch.kmem", "--format=pprof", "-o", profile)
    second = addresses(profile)
    assert len(set(first.values())) == len(first) and first["do_eventfd"] == second["do_eventfd"]
    assert max(int(address, 16) for address in first.values()) < 1 << 48


def test_a_profile_has_the_time_of_its_recording(profile: Path) -> None:
    assert re.search(r"^Time: 20\d\d-.*\nDuration: ", pprof(profile, "-raw"), re.M)
