"""kmem top, in a terminal and in batch mode."""

import re
from contextlib import closing
from typing import Iterator

import pytest

from tests.live.recorder import on_the_host
from tests.live.scenes import RINGS, await_value, need, parent_of
from tests.live.terminal import Terminal
from tests.machine import Job, Machine, does_not_apply

FIRST_ROW = 3
KEYS = "q quit"


def work(machine: Machine, container: str, steps: str) -> str:
    return f"kmem-workload {machine.cgroup(f'lxc.payload.{container}', create=False).join} {steps}"


def names(lines: list[str]) -> list[str]:
    """Returns the first word of each row on the screen."""
    return [line.split()[0] for line in lines[FIRST_ROW:] if re.match(r"\S.* \d+\.\d%", line)]


@pytest.fixture
def top(machine: Machine) -> Iterator[Terminal]:
    need("tmux")
    command = f"kmem top {RINGS} -g -I 200 -G {parent_of(machine)}"
    with closing(Terminal(machine, command)) as terminal:
        terminal.until_text(KEYS)
        yield terminal


@pytest.fixture
def busy_top(machine: Machine, top: Terminal) -> Terminal:
    """One container holds the most, and another has allocated the most."""
    machine.run(f"{work(machine, 'holder', 'eventfd=2000 hold')}; "
                f"{work(machine, 'churner', 'kvmallocs=1000')}")
    top.until(lambda lines: names(lines) == ["holder", "churner"])
    return top


@on_the_host
def test_a_growing_container_rises_to_the_head(machine: Machine, busy_top: Terminal) -> None:
    machine.start(work(machine, "grower", "grow=1000:15 sleep=100"))
    lines = busy_top.until(lambda lines: names(lines) == ["grower", "holder", "churner"])
    assert re.match(r"CONTAINER +LIVE .*ALLOCS/s", lines[FIRST_ROW - 1])
    assert re.search("▁.*█", lines[FIRST_ROW])


@on_the_host
def test_another_column_orders_the_rows(busy_top: Terminal) -> None:
    while "sorted by bytes_alloc" not in (place := busy_top.lines()[1]):
        busy_top.press(">")
        assert "live_bytes" not in busy_top.until(lambda lines: lines[1] != place)[1]
    busy_top.until(lambda lines: names(lines) == ["churner", "holder"])


@on_the_host
def test_a_container_opens_into_call_sites_and_stacks(busy_top: Terminal) -> None:
    busy_top.press("Down", "Enter")
    sites = "\n".join(busy_top.until_text(r"in churner\nCALLSITE"))
    assert "eventfd" not in sites
    busy_top.press("Left", "Enter")
    busy_top.until_text(r"in holder\nCALLSITE")
    busy_top.press("/", "eventfd", "Enter", "Enter")
    busy_top.until_text(r"in holder > \w*eventfd.*\nSTACK(.*\n)*.*sys_eventfd2")
    busy_top.press("Left", "Left")
    busy_top.until(lambda lines: names(lines) == ["holder", "churner"])


@pytest.mark.guest(kernels=["6.12"], programs=["tmux"])
def test_a_container_opens_into_its_processes(machine: Machine, top: Terminal, bpf: None) -> None:
    pid = int(machine.run(work(machine, "holder", "comm=keeper eventfd=9000 hold")).stdout)
    top.until(lambda lines: names(lines) == ["holder"])
    top.press("o")
    top.until_text(rf"^keeper +{pid} +eventfd .* 9000 ")


@on_the_host
def test_the_screen_fits_80_columns(busy_top: Terminal) -> None:
    busy_top.resize(80, 24)
    lines = busy_top.until(lambda lines: len(lines) == 24 and KEYS in lines[-1])
    assert [line.split()[0] for line in lines[FIRST_ROW:FIRST_ROW + 2]] == ["holder", "churner"]
    assert "LIVE" in lines[FIRST_ROW - 1] and not any("…" in line for line in lines[:FIRST_ROW + 2])


@on_the_host
def test_a_filter_hides_other_rows_until_it_is_cleared(busy_top: Terminal) -> None:
    busy_top.press("/", "churé", "BSpace", "Enter")
    busy_top.until(lambda lines: names(lines) == ["churner"] and lines[1].endswith("chur"))
    busy_top.press("Escape")
    busy_top.until(lambda lines: names(lines) == ["holder", "churner"])


@on_the_host
def test_a_pause_holds_the_screen_and_loses_nothing(machine: Machine, busy_top: Terminal) -> None:
    busy_top.press("p")
    paused = busy_top.until_text("PAUSED")
    machine.run(work(machine, "late", "eventfd=5000 sleep=1 hold"))
    assert busy_top.lines() == paused
    busy_top.press("p")
    busy_top.until(lambda lines: names(lines) == ["late", "holder", "churner"])


@on_the_host
def test_help_comes_and_goes(busy_top: Terminal) -> None:
    busy_top.press("?")
    assert names(busy_top.until_text("this help")) == []
    busy_top.press("x")
    busy_top.until(lambda lines: names(lines) == ["holder", "churner"])


@on_the_host
def test_the_screen_follows_a_resize(busy_top: Terminal) -> None:
    for columns, height in ((60, 12), (10, 6), (160, 50)):
        busy_top.resize(columns, height)
        lines = busy_top.until(lambda lines: len(lines) == height and KEYS in lines[-1])
        assert lines[FIRST_ROW].startswith("holder")


@on_the_host
def test_a_containers_name_cannot_steer_the_terminal(machine: Machine, top: Terminal) -> None:
    machine.run(work(machine, "\033[2Jevil", "eventfd=100 hold"))
    assert KEYS in top.until_text(r"^\\x1b\[2Jevil ")[-1]


@on_the_host
@pytest.mark.parametrize("ending",
                         ["q", "INT", "TERM", "HUP", "QUIT", "USR1", "SEGV", "XCPU", "RTMIN"])
def test_the_terminal_is_restored(top: Terminal, ending: str) -> None:
    if ending == "q":
        top.press("q")
    else:
        top.signal(ending)
    status = top.status()
    top.assert_restored()
    assert status == 0 or ending not in ("q", "INT", "TERM")


@on_the_host
def test_running_out_of_memory_restores_the_terminal_and_says_so(machine: Machine,
                                                                 top: Terminal) -> None:
    pid = int(machine.read("pid"))
    if re.search(rb"lib.san|clang_rt", machine.read(f"/proc/{pid}/maps")):
        does_not_apply("a sanitizer's allocator does not survive a limit on memory")
    machine.run(f"prlimit --pid {pid} --data=1")
    machine.wait_until(f"[ -s status ] || ! {work(machine, 'holder', 'eventfd=10000 hold')}")
    assert top.status() == 1
    top.assert_restored()
    top.until_text("kmem: out of memory")


def start_batch(machine: Machine, options: str) -> Job:
    job = machine.start(f"kmem top {RINGS} -I 200 -l 1000 -G {parent_of(machine)} {options}")
    machine.wait_until(f"[ -s {job.files}/stdout ]")
    return job


def await_table(job: Job, pattern: str, present: bool = True) -> str:
    """Waits until the last whole table has, or lacks, the pattern."""
    def last() -> str:
        output = job.machine.run(f"tail -n 1000 {job.files}/stdout").stdout
        return ["", "", *re.split(r"(?m)^.* Linux .*\n", output)][-2]

    return str(await_value(
        lambda: bool(re.search(pattern, table := last(), re.MULTILINE)) == present and table, last))


@pytest.mark.parametrize("options", ["--batch", ""])
def test_without_a_terminal_it_prints_plain_tables(machine: Machine, options: str) -> None:
    output = machine.run(f"kmem top {options} -n 3 -I 100").stdout
    assert output.count(f"Linux {machine.release}") == 3 and "\033" not in output


@on_the_host
def test_perfs_spelling_works(machine: Machine, source: str) -> None:
    job = start_batch(machine, f"--source {source} --all-cgroups -s cgroup_id,cgroup,pid")
    cgroup = machine.cgroup("web")
    pid = machine.start(f"kmem-workload {cgroup.join} unshare=cgroup eventfd=500 sleep=100").pid
    machine.wait_until(f"[ -e /proc/{pid}/fd/500 ]")
    device, inode = map(int, machine.run(f"stat -Lc '%d %i' /proc/{pid}/ns/cgroup").stdout.split())
    await_table(job, rf"^{device}/{inode:#x} +{cgroup.path} +{pid} ")


@on_the_host
def test_evictions_are_shown(machine: Machine) -> None:
    job = start_batch(machine, "--max-objects 1000")
    machine.run(work(machine, "holder", "eventfd=3000 hold"))
    await_table(job, r" ([2-9]\d{3}|\d{5}) objects were evicted")
    assert "INCOMPLETE" in job.stop().stdout


@on_the_host
def test_a_dead_cgroups_rows_stay_only_while_they_hold_memory(machine: Machine,
                                                              source: str) -> None:
    job = start_batch(machine, f"--source {source} -s container,function")
    elsewhere = machine.cgroup("elsewhere")
    machine.run(f"{work(machine, 'tidy', 'eventfd=50 close=all')}; "
                f"{work(machine, 'messy', f'eventfd=50 {elsewhere.join} hold')}")
    await_table(job, r"^tidy .*eventfd")
    machine.run(f"rmdir {elsewhere.directory}/../lxc.payload.*")
    assert re.search(r"(?m)^messy .*eventfd", await_table(job, r"^tidy .*eventfd", present=False))
