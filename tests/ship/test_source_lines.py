"""Source lines from Debian's debug kernel. Its addr2line and nm give the right answers."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import pytest

from tests.cli.sample import SAMPLE, assert_refused
from tests.cli.test_exports import pprof
from tests.guest.kernel import Kernel
from tests.live.recorder import EVENTFD, Capture, fetch
from tests.machine import Kmem, Machine

# An option gives these tests a guest of their own, as they leave modules in it.
pytestmark = pytest.mark.guest(kernels=["6.12"], boot="quiet")
MODULE = "nf_conntrack"
ALLOCATOR = re.compile(r"include/linux/(slab|gfp|percpu|vmalloc|alloc_tag|fortify-string)\.h")


@dataclass(frozen=True)
class Recorded:
    capture: Capture
    perf_data: Path
    kallsyms: Path
    base: int
    module_base: int


def record(guest: Machine, kmem: Kmem) -> Recorded:
    # The module comes while kmem records.
    guest.write("work", """for module in /spare-modules/nf_conntrack/*; do
            insmod $module $(echo $module | grep -q conntrack && echo enable_hooks=1)
        done
        kmem-workload eventfd=50 forks=2 connections=3 unshare=net hold""")
    guest.run("""kmem record -g -- sh -e work
        perf record -q -a -e kmem:kmalloc -- kmem-workload eventfd=5; cp /proc/kallsyms .""")
    addresses = guest.run(f"""awk '$3 == "_stext" {{ print $1 }}' kallsyms
        awk '$1 == "{MODULE}" {{ print $6 }}' /proc/modules""").stdout.split()
    return Recorded(fetch(guest, kmem), guest.fetch("perf.data"), guest.fetch("kallsyms"),
                    *(int(address, 16) for address in addresses))


@pytest.fixture
def recorded(guest: Machine, kmem: Kmem, once: Callable[..., Any]) -> Recorded:
    result: Recorded = once(record, guest, kmem)
    return result


@pytest.fixture(scope="module")
def vmlinux() -> Path:
    return next(Kernel("6.12").debug_tree().glob("usr/lib/debug/boot/vmlinux-*"))


@pytest.fixture(scope="module")
def module(vmlinux: Path) -> Path:
    return next(vmlinux.parents[1].rglob(f"{MODULE}.ko"))


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def build_id(file: Path) -> str:
    return str(re.findall(r"Build ID: (\w+)", output("readelf", "-n", file))[0])


def addr2line(file: Path, addresses: list[int], *options: str) -> list[list[tuple[str, str]]]:
    """For each return address, its functions and their lines, from the allocator's caller out."""
    text = output("addr2line", "-afie", file, *options, *(hex(each - 1) for each in addresses))
    answers = []
    for answer in re.split(r"^0x\w+\n", text, flags=re.M)[1:]:
        frames = re.findall(r"(.+)\n\S*?cloud-amd64/(\S+)", answer)
        while len(frames) > 1 and ALLOCATOR.search(frames[0][1]):
            frames.pop(0)
        answers.append(frames)
    return answers


def slide(recorded: Recorded, vmlinux: Path) -> int:
    linked = re.findall(r"(\w+) T _stext$", next(vmlinux.parent.glob("System.map*")).read_text(),
                        re.M)
    return recorded.base - int(linked[0], 16)


def test_info_has_the_build_ids_and_the_addresses(recorded: Recorded, vmlinux: Path, module: Path,
                                                  kmem: Kmem) -> None:
    def facts(path: Path) -> dict[str, str]:
        return {row["name"]: row["value"] for row in kmem.json("info", "-i", path)["rows"]}

    own = facts(recorded.capture.path)
    assert own["kernel"] == f"at {recorded.base:#x}, build id {build_id(vmlinux)}"
    assert own[f"module {MODULE}"] == f"at {recorded.module_base:#x}, build id {build_id(module)}"
    assert build_id(vmlinux) in facts(recorded.perf_data)["kernel"]


def test_each_call_site_of_the_kernel_has_addr2lines_line(recorded: Recorded,
                                                          vmlinux: Path) -> None:
    rows = recorded.capture.report("callsite,srcline", "--raw-ip", "--filter=module=[kernel]",
                                   f"--vmlinux={vmlinux}")["rows"]
    moved = slide(recorded, vmlinux)
    expected = addr2line(vmlinux, [int(row["callsite"], 16) - moved for row in rows])
    assert len(rows) > 100
    assert [row["srcline"] for row in rows] == [frames[0][1] for frames in expected]


def test_a_modules_lines_are_found_beside_the_vmlinux(recorded: Recorded, vmlinux: Path,
                                                      module: Path) -> None:
    rows = recorded.capture.report("callsite,srcline", "--raw-ip", f"--filter=module={MODULE}",
                                   f"--vmlinux={vmlinux}")["rows"]
    size = int(re.findall(r"^\.text +(\d+)", output("size", "-A", module), re.M)[0])
    in_text = {int(row["callsite"], 16) - recorded.module_base: row["srcline"] for row in rows
               if 0 < int(row["callsite"], 16) - recorded.module_base < size}
    expected = addr2line(module, list(in_text), "--section=.text")
    assert in_text and list(in_text.values()) == [frames[0][1] for frames in expected]


def test_stacks_gain_inlined_frames_and_pprof_their_lines(recorded: Recorded, vmlinux: Path,
                                                          tmp_path: Path) -> None:
    selection = f"--filter=stack=*;__x64_sys_eventfd2;{EVENTFD}", f"--vmlinux={vmlinux}"
    [raw] = recorded.capture.report("stack", "--raw-ip", "--filter=srcline=eventfd.c",
                                    selection[1])["rows"]
    moved = slide(recorded, vmlinux)
    answers = addr2line(vmlinux, [int(each, 16) - moved for each in raw["stack"].split(";")[1:]])
    expected = [(f"{name} (inlined)" if depth else name, line) for frames in answers
                for depth, (name, line) in enumerate(reversed(frames))]
    [row] = recorded.capture.report("stack", *selection)["rows"]
    assert row["stack"].split(";")[1:] == [name for name, _ in expected]
    assert "(inlined)" in row["stack"]

    recorded.capture.run("report", *selection, "--format=pprof", f"--output={tmp_path}/profile")
    traces = pprof(tmp_path / "profile", "-traces", "-lines")
    for name, line in expected:
        assert f"{name.split()[0]} {line}" in traces


def test_offsets_have_the_sizes_that_faddr2line_checks(recorded: Recorded, vmlinux: Path) -> None:
    symbols = re.findall(r"^(\w+) \w (\S+)", output("nm", "-n", vmlinux), re.M)
    sizes = {(name, int(end, 16) - int(start, 16))
             for (start, name), (end, _) in zip(symbols, symbols[1:])}
    [row] = recorded.capture.report("callsite,stack", "--offsets", "--vmlinux=none",
                                    f"--filter=function={EVENTFD}")["rows"]
    frames = re.findall(r"([\w.]+)\+0x\w+/0x(\w+)", row["stack"])
    assert len(frames) == row["stack"].count(";") + 1 and row["stack"].endswith(row["callsite"])
    assert {(name, int(size, 16)) for name, size in frames[1:]} <= sizes


def test_debug_information_is_found_by_its_build_id(recorded: Recorded, vmlinux: Path, kmem: Kmem,
                                                    tmp_path: Path) -> None:
    query = "report", recorded.capture.path, "-s", "srcline", f"--filter=function={EVENTFD}"
    environment = {"XDG_CACHE_HOME": str(tmp_path)}
    assert_refused(kmem.run(*query, check=False, env=environment), 1, build_id(vmlinux), "-dbg")
    place = tmp_path / "debuginfod_client" / build_id(vmlinux)
    place.mkdir(parents=True)
    (place / "debuginfo").symlink_to(vmlinux)
    assert "fs/eventfd.c:" in kmem.run(*query, env=environment).stdout
    assert "fs/eventfd.c:" in kmem.run(*query, "--vmlinux", vmlinux.parents[4]).stdout
    assert "fs/eventfd.c:" in kmem.run("report", recorded.perf_data, *query[2:], "--kallsyms",
                                       recorded.kallsyms, "--vmlinux", vmlinux).stdout


def test_a_file_of_another_build_or_without_lines_is_refused(recorded: Recorded, vmlinux: Path,
                                                             kmem: Kmem, tmp_path: Path) -> None:
    def refusal(capture: Path, file: Path, cause: str) -> None:
        assert_refused(kmem.run("report", capture, "--vmlinux", file, check=False), 1, cause)

    subprocess.run(["strip", "-g", "-o", tmp_path / "stripped", vmlinux], check=True)
    # This program has lines, and nothing else in common with a kernel.
    program = Path(shutil.copy(kmem.path, tmp_path))
    refusal(recorded.capture.path, program, f"the kernel's was {build_id(vmlinux)}")
    refusal(recorded.capture.path, tmp_path / "stripped", "no debug information")
    refusal(recorded.capture.path, Kernel("6.12").image, "cannot use")
    # Neither has a build id. The first is of Linux 7.3.
    refusal(SAMPLE.with_name("v1-growth.kmem"), vmlinux, "its functions lie elsewhere")
    refusal(SAMPLE, program, "its functions lie elsewhere")
