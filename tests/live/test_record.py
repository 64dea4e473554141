"""How a recording ends, what it selects, and where it goes."""

import re
import signal

import pytest

from tests.live.recorder import (EVENTFD, NOBODY, Capture, fetch, need_program, need_two_cpus,
                                 on_one_guest, on_the_host, recording, start_recorder,
                                 stop_recorder)
from tests.machine import Kmem, Machine


def facts(capture: Capture) -> str:
    return capture.run("info").stdout


def test_a_command_ends_it_and_its_status_is_passed_on(machine: Machine, kmem: Kmem,
                                                       source: str) -> None:
    cgroup = machine.cgroup("last")
    result = machine.run(f"""umask 0; kmem record --source={source} -- sh -c \\
        'echo spoken; kmem-workload {cgroup.join} eventfd=77; exit 7'""", check=False)
    assert (result.status, result.stdout) == (7, "spoken\n")
    assert result.stderr.endswith("Next: kmem report\n") and "\r" not in result.stderr
    assert machine.run("stat -c '%a %u %n' *").stdout == "600 0 kmem.data\n"
    row = fetch(machine, kmem).row(cgroup=cgroup.path, function=EVENTFD)
    assert (row["allocs"], row["live"]) == (77, 0)


@on_the_host
def test_a_command_that_a_signal_ends_gives_the_shells_status(machine: Machine) -> None:
    assert machine.run("kmem record -- sh -c 'kill -KILL $$'",
                       check=False).status == 128 + signal.SIGKILL


@on_one_guest
@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_ends_it_after_draining_the_rings(machine: Machine, kmem: Kmem, source: str,
                                                   name: str) -> None:
    cgroup = machine.cgroup("last")
    job = start_recorder(machine, f"--source={source} -o 'a capture'")
    machine.run(f"kmem-workload {cgroup.join} eventfd=123; kill -{name} {job.pid}")
    result = job.wait()
    assert (result.status, result.stdout) == (0, "")
    assert result.stderr.endswith("Next: kmem report -i 'a capture'\n")
    capture = fetch(machine, kmem, "a capture")
    assert capture.eventfds("cgroup")[cgroup.path] == 123
    assert capture.summary["complete"] == (capture.summary["missed"] == 0)


@on_one_guest
def test_a_duration_ends_it_and_its_command(machine: Machine, kmem: Kmem, source: str) -> None:
    result = machine.run(f"kmem record --source={source} -d 0.5 -- sh -c "
                         "'echo $$; exec sleep 500'")
    assert fetch(machine, kmem).summary["duration"] >= 0.5 and "still runs" not in result.stderr
    machine.wait_until(f"! grep -qs sleep /proc/{int(result.stdout)}/cmdline", timeout=20)


@on_the_host
def test_a_command_that_outlives_it_is_named(machine: Machine) -> None:
    job = machine.start("kmem record -- sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 500'")
    machine.wait_until("[ -s pid ]")
    pid = int(machine.read("pid"))
    said = stop_recorder(job).stderr
    machine.run(f"kill -KILL {pid}")
    assert f"pid {pid}, still runs" in said


@on_one_guest
def test_the_soft_limit_on_descriptors_binds_only_the_command(machine: Machine,
                                                              source: str) -> None:
    """On a small machine, 8 descriptors are as short as 1,024 are on a large one."""
    hard = machine.run("ulimit -Hn").stdout
    for subcommand in ("record", "stat -o counts"):
        result = machine.run(f"ulimit -Sn 8; kmem {subcommand} --source={source} -- "
                             "sh -c 'ulimit -Sn; ulimit -Hn'")
        assert result.stdout == f"8\n{hard}"


@on_the_host
@pytest.mark.parametrize("command", ["top -n 1 -I 10ms", "check"])
def test_the_soft_limit_on_descriptors_stops_no_tracing(machine: Machine, command: str) -> None:
    assert "Too many open files" not in machine.run(f"ulimit -Sn 8; kmem {command}").stdout


@on_one_guest
def test_max_size_ends_it(machine: Machine, kmem: Kmem, source: str) -> None:
    machine.run(f"kmem record --source={source} --max-size=30K -- kmem-workload churn=500")
    capture = fetch(machine, kmem)
    assert capture.path.stat().st_size >= 30 << 10
    assert re.search("ended by +--max-size", facts(capture))


def test_a_cgroup_selects_its_descendants_and_frees_from_anywhere(machine: Machine, kmem: Kmem,
                                                                  sources: list[str]) -> None:
    web, child, second, lookalike = map(machine.cgroup, ("web", "web/old", "second", "web2"))
    young = machine.cgroup("web/new/deep", create=False)
    with recording(machine, kmem, sources, f"-G {web.path} -G {second.path}") as scene:
        machine.run(f"""
            kmem-workload {child.join} eventfd=10 hold
            kmem-workload {young.join} eventfd=20 {lookalike.join} eventfd=300 close=all
            kmem-workload {second.join} eventfd=40 connections=5""")
    for capture in scene.captures.values():
        assert capture.eventfds("cgroup") == {child.path: 10, young.path: 20, second.path: 40}
        assert {row["cgroup"] for row in capture.rows("cgroup")} == {
            child.path, young.path, second.path}
        assert [capture.row(cgroup=cgroup.path, function=EVENTFD)["live"]
                for cgroup in (child, young)] == [10, 0]
        assert capture.summary["selection"] and "this is a selection" in capture.warnings


@on_the_host
@pytest.mark.parametrize("spelling", ["{path}/", "{relative}", "{directory}", "{directory}/"])
def test_a_cgroup_can_be_spelt_in_several_ways(machine: Machine, kmem: Kmem, spelling: str) -> None:
    web = machine.cgroup("web")
    text = spelling.format(path=web.path, relative=web.path[1:], directory=web.directory)
    machine.run(f"kmem record -G {text} -- kmem-workload eventfd=1 {web.join} eventfd=9")
    assert fetch(machine, kmem).eventfds("cgroup") == {web.path: 9}


def test_cpus_select_allocations_and_frees_come_from_all(machine: Machine, kmem: Kmem,
                                                         sources: list[str]) -> None:
    need_two_cpus(machine)
    cgroup = machine.cgroup("both")
    with recording(machine, kmem, sources, "-C 1") as scene:
        machine.run(f"kmem-workload {cgroup.join} pin=1 eventfd=60 pin=0 eventfd=500 close=all")
    for capture in scene.captures.values():
        row = capture.row(cgroup=cgroup.path, function=EVENTFD)
        assert (row["allocs"], row["live"], row["pingpong"]) == (60, 0, 60)
        assert [row["cpu"] for row in capture.rows("cpu")] == [1]
        assert capture.summary["selection"] and "on CPUs 1" in capture.warnings


@on_the_host
@pytest.mark.parametrize("size", ["2M", "2m", "2MiB", "2048K"])
def test_the_ring_size_is_what_the_kernel_maps(machine: Machine, size: str) -> None:
    job = start_recorder(machine, f"--source=perf -m {size}")
    maps = machine.read(f"/proc/{job.pid}/maps").decode()
    page = int(machine.run("getconf PAGESIZE").stdout)
    stop_recorder(job)
    sizes = [int(end, 16) - int(start, 16) - page
             for start, end in re.findall(r"^(\w+)-(\w+) .*\[perf_event\]", maps, re.MULTILINE)]
    assert sizes.count(2 << 20) >= int(machine.run("getconf _NPROCESSORS_ONLN").stdout)


@on_one_guest
def test_a_capture_goes_through_a_pipe_and_the_command_to_stderr(machine: Machine, kmem: Kmem,
                                                                 source: str) -> None:
    result = machine.run(f"kmem record --source={source} -o - -- "
                         "kmem-workload comm=piped eventfd=33 print-ns | cat >piped")
    assert '"pidns"' in result.stderr
    assert machine.run("ls").stdout == "piped\n"
    capture = fetch(machine, kmem, "piped")
    assert capture.eventfds("comm")["piped"] == 33
    assert capture.summary["complete"] == (capture.summary["missed"] == 0)


@on_the_host
def test_a_terminal_gets_a_progress_line(machine: Machine) -> None:
    need_program(machine, "script")
    machine.write("wait", "until grep -q events/s screen; do sleep 0.05; done")
    machine.run("script -qefc 'kmem record -- sh wait' screen")
    screen = machine.read("screen").decode()
    assert re.search(r"\rkmem: \S+ events, \S+ \w*B, \d+ lost.*, \S+ events/s", screen)
    assert re.search(r"\r\033\[Kkmem: [^\r]* Next: kmem report\r\n", screen)


@on_the_host
def test_a_capture_is_not_written_to_a_terminal(machine: Machine) -> None:
    need_program(machine, "script")
    result = machine.run("script -qec 'kmem record -o - -- true' /dev/null", check=False)
    assert result.status == 2 and "terminal" in result.stdout


@on_one_guest
def test_the_file_belongs_to_the_user_who_ran_sudo(machine: Machine) -> None:
    machine.run(f"SUDO_UID={NOBODY} SUDO_GID=100 kmem record --source=perf -- true")
    assert machine.run("stat -c '%a %u %g' kmem.data").stdout == f"600 {NOBODY} 100\n"


@on_one_guest
def test_an_existing_file_becomes_old(machine: Machine, kmem: Kmem) -> None:
    machine.run("echo precious >kmem.data; echo older >kmem.data.old; chmod 666 kmem.data")
    machine.run("kmem record --source=perf -- true")
    assert machine.read("kmem.data.old") == b"precious\n"
    assert machine.run("stat -c '%a %n' *").stdout == "600 kmem.data\n666 kmem.data.old\n"
    assert fetch(machine, kmem).summary["source"] == "perf"


@on_the_host
@pytest.mark.parametrize("options, status, cause", [
    ("-- no-such-program", 1, "no-such-program"),
    ("-- ./bad-interpreter", 1, "bad-interpreter"),
    ("-G /no/such/cgroup -- true", 1, "/no/such/cgroup"),
    ("-e no:such_event -- true", 1, "no:such_event"),
    ("-C 4000 -- true", 2, "CPU 4000"),
    ("-m lots -- true", 2, "lots"),
])
def test_a_recording_that_never_begins_leaves_the_file_alone(machine: Machine, options: str,
                                                             status: int, cause: str) -> None:
    machine.run("echo precious >kmem.data; echo '#!/none' >bad-interpreter; chmod +x bad-*")
    result = machine.run(f"kmem record {options}", check=False)
    assert result.status == status and cause in result.stderr
    assert machine.run("ls kmem*; cat kmem.data").stdout == "kmem.data\nprecious\n"


@on_one_guest
def test_it_begins_and_ends_with_a_snapshot_unless_told_not_to(machine: Machine,
                                                               kmem: Kmem) -> None:
    machine.run("kmem record -o with.kmem -- true; kmem record --no-snapshot -- true")
    summary = fetch(machine, kmem, "with.kmem").report("kind")["summary"]
    total = re.findall(r"MemTotal: +(\d+)", machine.read("/proc/meminfo").decode())[0]
    assert summary["mem_total"] == int(total) << 10 and summary["held_change"] is not None
    summary = fetch(machine, kmem).report("kind")["summary"]
    assert (summary["held_bytes"], summary["held_change"]) == (None, None)
