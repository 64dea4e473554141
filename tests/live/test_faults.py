"""A recording survives its recorder, its disk and its reader, and writes only where it should."""

import re

import pytest

from tests.live.recorder import (NOBODY, fetch, on_one_guest, on_the_host, start_recorder,
                                 stop_recorder)
from tests.machine import Kmem, Machine

ENDLESS = "kmem-workload comm=worker churn=500"


def test_after_kill_9_all_but_the_last_two_seconds_report(machine: Machine, kmem: Kmem,
                                                          source: str) -> None:
    cgroup = machine.cgroup("victim", create=False)
    job = start_recorder(machine, f"--source={source}")
    # The two seconds are the promise under test, and so are not a handshake.
    machine.run(f"kmem-workload {cgroup.join} comm=victim eventfd=321 sleep=2; kill -9 {job.pid}")
    job.wait()
    capture = fetch(machine, kmem)
    assert capture.eventfds("comm", cgroup=cgroup.path) == {"victim": 321}
    assert not capture.summary["complete"] and capture.summary["warnings"]
    assert capture.run("report", "--strict", check=False).status == 3


def test_after_kill_9_nothing_remains(guest: Machine, source: str) -> None:
    attached = ("grep -c 'bpf_prog_.*\\[bpf\\]' /proc/kallsyms; "
                "cat /sys/kernel/tracing/set_event /sys/kernel/tracing/enabled_functions; "
                "ls /sys/kernel/tracing/instances /sys/fs/bpf")
    cgroup = guest.cgroup("recorder")
    guest.wait_until("! grep -q 'bpf_prog_.*\\[bpf\\]' /proc/kallsyms")
    before = guest.run(f"set +e; {attached}").stdout
    job = guest.start(f"kmem-workload {cgroup.join} exec kmem record --source={source} -- "
                      "sh -c ': >begun; exec sleep 500'")
    guest.wait_until("[ -e begun ]")
    # With either source, the snapshots' scan has a program loaded.
    assert guest.run(f"set +e; {attached}").stdout != before
    job.stop("KILL")
    guest.wait_until(f"! grep -q . {cgroup.directory}/cgroup.procs", timeout=30)
    guest.write("before", before)
    guest.wait_until(f"(set +e; {attached}) | cmp -s before", timeout=60)


def test_a_full_disk_ends_it_and_what_was_written_reads(guest: Machine, kmem: Kmem,
                                                        source: str) -> None:
    guest.run("mkdir small; mount -t tmpfs -o size=128k small small")
    try:
        result = guest.run(f"kmem record --source={source} -o small/kmem.data -- {ENDLESS}",
                           check=False)
        capture = fetch(guest, kmem, "small/kmem.data")
        again = guest.run("kmem record --source=perf -o small/kmem.data -- true", check=False)
        assert guest.run("ls small").stdout == "kmem.data\n"
        assert guest.read("small/kmem.data") == capture.path.read_bytes()
    finally:
        guest.run("umount -l small")
    for ended in (result, again):
        assert ended.status == 1 and "No space left on device" in ended.stderr
    assert capture.eventfds("comm")["worker"] > 0 and not capture.summary["complete"]


@on_the_host
def test_a_limit_on_file_size_ends_it_like_a_full_disk(machine: Machine, kmem: Kmem) -> None:
    result = machine.run(f"ulimit -f 400; kmem record -- {ENDLESS}", check=False)
    assert result.status == 1 and "File too large" in result.stderr
    assert not fetch(machine, kmem).summary["complete"]


@on_one_guest
def test_a_closed_pipe_ends_it_and_what_was_written_reads(machine: Machine, kmem: Kmem,
                                                          source: str) -> None:
    result = machine.run(f"""
        (kmem record --source={source} -o - -- {ENDLESS} || echo $? >status) |
            head -c 128K >kmem.data
        cat status""")
    assert result.stdout == "1\n" and "Broken pipe" in result.stderr
    capture = fetch(machine, kmem)
    assert capture.summary["allocs"] > 0 and not capture.summary["complete"]


@on_one_guest
def test_two_recordings_run_at_once(machine: Machine, kmem: Kmem, source: str) -> None:
    cgroup = machine.cgroup("shared")
    first = start_recorder(machine, f"--source={source} -o first")
    machine.run(f"kmem-workload {cgroup.join} eventfd=1")
    second = start_recorder(machine, f"--source={source} -o second")
    machine.run(f"kmem-workload {cgroup.join} eventfd=20")
    stop_recorder(first)
    machine.run(f"kmem-workload {cgroup.join} eventfd=300")
    stop_recorder(second)
    assert [fetch(machine, kmem, name).eventfds("cgroup")[cgroup.path]
            for name in ("first", "second")] == [21, 320]


@on_the_host
@pytest.mark.parametrize("target", ["precious", "absent"])
def test_another_users_symlink_is_not_written_through(machine: Machine, target: str) -> None:
    machine.run(f"echo precious >precious; ln -s {target} kmem.data; chown -h {NOBODY} kmem.data")
    result = machine.run("kmem record -- true", check=False)
    assert result.status == 1 and "symbolic link" in result.stderr
    assert machine.run("ls; cat precious").stdout == "kmem.data\nprecious\nprecious\n"


@on_the_host
def test_another_users_symlink_at_the_old_name_is_not_written_through(machine: Machine) -> None:
    machine.run("echo precious >precious; echo previous >kmem.data; ln -s precious kmem.data.old; "
                f"chown -h {NOBODY} kmem.data.old; kmem record -- true")
    assert machine.run("cat precious kmem.data.old").stdout == "precious\nprevious\n"


@on_the_host
def test_ones_own_symlink_is_followed(machine: Machine, kmem: Kmem) -> None:
    machine.run("mkdir disk; ln -s disk/real kmem.data; kmem record -- true; [ -L kmem.data ]")
    assert fetch(machine, kmem, "disk/real").summary["records"] > 0


@pytest.mark.guest(kernels=["6.12"])
def test_dev_null_works_and_is_not_renamed(guest: Machine) -> None:
    """In a guest, because a fault would cost the machine its /dev/null."""
    describe = "stat -c '%F %a %u %i %n' /dev/null*"
    before = guest.run(describe).stdout
    said = guest.run(f"SUDO_UID={NOBODY} kmem record --source=perf -o /dev/null -- true").stderr
    assert re.search(r"\d+ events", said) and "Next" not in said
    assert guest.run(describe).stdout == before


@on_one_guest
def test_a_fifo_works_and_is_not_renamed(machine: Machine, kmem: Kmem) -> None:
    machine.run("""
        mkfifo -m 644 fifo
        cat fifo >copy &
        kmem record --source=perf -o fifo -- kmem-workload comm=piped eventfd=44
        wait $!""")
    assert machine.run("stat -c '%F %a' fifo*").stdout == "fifo 644\n"
    assert fetch(machine, kmem, "copy").eventfds("comm")["piped"] == 44
