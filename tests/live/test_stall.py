"""Every way to end kmem works when nobody reads its output."""

from contextlib import closing

import pytest

from tests.live.recorder import fetch, on_the_host
from tests.live.scenes import need, parent_of
from tests.live.terminal import Terminal
from tests.machine import Job, Kmem, Machine

pytestmark = pytest.mark.waits
LIGHT = "--source=perf -m 256K"
STALLED = "the output has stalled"
# Takes a page a second until the file `hurry` appears, and then the rest.
SLOW_READER = "until [ -e hurry ]; do dd bs=4096 count=1 status=none; sleep 1; done; exec cat"


def make_full_fifo(machine: Machine, name: str) -> None:
    """Its reader never reads."""
    machine.run(f"mkfifo {name}")
    machine.start(f"sleep 500 <>{name}")
    machine.run(f": >{name}; dd if=/dev/zero of={name} bs=4096 oflag=nonblock || true")


def await_write(job: Job) -> Job:
    job.machine.wait_until(f"grep -q pipe_write /proc/{job.pid}/wchan")
    return job


@on_the_host
def test_a_stalled_output_keeps_nothing_from_ending_it(machine: Machine, kmem: Kmem) -> None:
    """The cases run side by side, because each waits out kmem's 20 seconds of patience."""
    need("tmux")
    for name in ("full", "full2", "full3"):  # a recorder shares its FIFO with no other kmem
        make_full_fifo(machine, name)
    machine.run("mkfifo unopened slow")
    machine.write("reader", SLOW_READER)
    idle = f"-G {parent_of(machine)} {LIGHT}"
    busy = machine.cgroup("busy")

    # A slow reader has not stalled. It has more than 40 seconds of work.
    reader = machine.start("sh reader <slow >slow.kmem")
    slow = machine.start(f"kmem record --source=perf -G {busy.path} -o slow -- "
                         f"kmem-workload {busy.join} loop=20000")
    await_write(slow)

    jobs = {command: machine.start(f"kmem {command}") for command in (
        f"record {idle} -d 0.1 -o unopened",
        f"record {idle} -d 0.1 -o full2",
        f"stat {LIGHT} -I 10ms -d 2 -o full",
        f"stat {LIGHT} -I 10ms -o full -- sleep 2",
        f"top {idle} -I 10ms -d 2 >full")}
    jobs["stubborn"] = machine.start(f"kmem stat {LIGHT} -d 1 -o full -- "
                                     "sh -c 'trap \"\" TERM; echo $$ >stubborn; exec sleep 100'")
    mute = machine.start(f"kmem stat {LIGHT} -d 0.1 >full 2>&1")

    for name, command in (("HUP", f"record {idle} -o full3"),
                          ("QUIT", f"stat {LIGHT} -I 10ms >full"),
                          ("TERM", f"top {idle} -I 10ms >full")):
        jobs[name] = await_write(machine.start(f"kmem {command}"))
        jobs[name].signal(name)
    # This one reads its signal, and stalls only then, as it prints its table.
    jobs["INT"] = machine.start(f"kmem stat {LIGHT} -o full -- "
                                "sh -c 'kill -INT $PPID; exec sleep 100'")

    with closing(Terminal(machine, f"kmem top {idle} -I 100")) as terminal:
        terminal.until_text("q quit")
        terminal.press("C-s")
        machine.wait_until("grep -q wait_woken /proc/$(cat pid)/wchan")
        terminal.signal("TERM")

        results = {name: job.wait(timeout=60) for name, job in jobs.items()}
        stubborn = int(machine.read("stubborn"))
        machine.run(f"kill -KILL {stubborn}")
        assert {name: result for name, result in results.items()
                if result.status != 1 or STALLED not in result.stderr} == {}
        assert f"pid {stubborn}, still runs" in results["stubborn"].stderr
        assert mute.wait().status == 1
        assert terminal.status() == 1
        terminal.assert_modes_restored()

    machine.run(f"[ ! -e {slow.files}/status ]; : >hurry")
    assert (slow.wait().status, reader.wait().status) == (0, 0)
    assert fetch(machine, kmem, "slow.kmem").summary["allocs"] > 0


@on_the_host
def test_a_script_can_interrupt_the_wait_for_a_fifos_reader(machine: Machine) -> None:
    assert machine.run(f"""
        mkfifo fifo
        kmem record {LIGHT} -o fifo &
        until grep -q -e wait_for_partner -e fifo_open /proc/$!/wchan; do sleep 0.05; done
        kill -INT $!
        wait $! || echo $?""", timeout=30).stdout == "130\n"
