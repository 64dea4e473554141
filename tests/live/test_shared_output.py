"""Only one kmem at a time writes a path."""

import pytest

from tests.cli.sample import assert_refused
from tests.live.recorder import fetch, on_one_guest, on_the_host, start_recorder, stop_recorder
from tests.live.scenes import await_value
from tests.machine import Kmem, Machine

pytestmark = pytest.mark.waits
LIGHT = "--source=perf -m 1M"


@on_one_guest
def test_a_recorders_file_is_refused_to_all_others(machine: Machine, kmem: Kmem) -> None:
    machine.run(f"kmem record {LIGHT} -o input -- true; echo previous >x")
    first = start_recorder(machine, f"{LIGHT} -o x.old")
    machine.run("ln -s x.old soft; ln x.old hard; ln -s . here")
    before = machine.run("ls -i").stdout
    for command in (f"record {LIGHT} -o x.old -- touch ran", f"record {LIGHT} -o x -- touch ran",
                    f"stat {LIGHT} -o x.old -- touch ran", "import input -o x.old",
                    "import input -o x", "report -i input -o /dev/fd/3 3>>x.old",
                    *(f"report -i input -o {name}"
                      for name in ("x.old", "soft", "hard", "here/x.old"))):
        assert_refused(machine.run(f"kmem {command}", check=False), 1,
                       f"another kmem (pid {first.pid}) is writing", "-o")
    assert machine.run("ls -i").stdout == before
    machine.run("kmem-workload comm=kept eventfd=12")
    stop_recorder(first)
    assert fetch(machine, kmem, "x.old").eventfds("comm")["kept"] == 12


@on_the_host
def test_of_recorders_that_start_together_one_runs(machine: Machine, kmem: Kmem) -> None:
    machine.run("echo previous >kmem.data; : >gate")
    jobs = [machine.start(f"sh -c 'while [ -e gate ]; do sleep 0.01; done; "
                          f"exec kmem record {LIGHT}'") for _ in range(4)]
    machine.run("rm gate")

    def said() -> list[str]:
        return [machine.read(f"{job.files}/stderr").decode() for job in jobs]

    await_value(lambda: all(said()))
    [winner] = [job for job, text in zip(jobs, said()) if "recording with" in text]
    for job in jobs:
        if job != winner:
            assert_refused(job.wait(), 1, "is writing kmem.data", "-o")
    machine.run("kmem-workload comm=kept eventfd=12")
    stop_recorder(winner)
    assert fetch(machine, kmem).eventfds("comm")["kept"] == 12
    assert machine.run("ls; cat *.old").stdout == "kmem.data\nkmem.data.old\nprevious\n"


@on_the_host
@pytest.mark.parametrize("writer", ["stat -o out", "stat -o out -I 10ms --format=prometheus",
                                    "record -o - >out", "record -o fifo"])
def test_an_output_is_taken_in_whichever_way_it_is_written(machine: Machine, writer: str) -> None:
    machine.run("mkfifo fifo")
    machine.start("cat fifo >/dev/null")
    first = machine.start(f"kmem {writer} {LIGHT} -- sh -c ': >begun; exec sleep 500'")
    machine.wait_until("[ -e begun ]")
    path = "fifo" if "fifo" in writer else "out"
    assert_refused(machine.run(f"kmem record {LIGHT} -o {path} -- true", check=False), 1,
                   f"(pid {first.pid}) is writing {path}", "-o")
    assert first.stop().status == 0


@on_the_host
def test_a_killed_writer_leaves_its_path_free(machine: Machine) -> None:
    job = machine.start(f"kmem stat {LIGHT} -o out -- sh -c ': >.begun; exec sleep 500'")
    machine.wait_until("[ -e .begun ]")
    job.stop("KILL")
    assert machine.run(f"kmem record {LIGHT} -o out -- true; ls").stdout == "out\n"


@on_the_host
def test_dev_null_and_a_scripts_own_lock_stop_nobody(machine: Machine) -> None:
    said = machine.run(f"flock out kmem record {LIGHT} -o out -- kmem record {LIGHT} -o /dev/null "
                       f"-- kmem record {LIGHT} -o /dev/null -- true").stderr
    assert said.count(" events, ") == 3
