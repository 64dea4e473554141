"""How long a snapshot takes, in how much memory, and how that grows with what the kernel holds."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator

from tests.bench.reports import timed
from tests.bench.rig import Rig, compare, heading, row, run, spread
from tests.guest.image import Options
from tests.guest.qemu import Guest

CGROUPS = (10, 500, 1000)
MILLION = 1_000_000
DESCRIPTORS = 300_000
DESCRIPTORS_IN_A_PROCESS = 15_000
# Calls that the scheduler cut into are left out, as those did not hold the CPU.
LONGEST_CALL = """
tracepoint:syscalls:sys_enter_bpf /pid == cpid && args->cmd == 10/ { @since[tid] = nsecs; }
tracepoint:sched:sched_switch { delete(@since[args->prev_pid]); }
tracepoint:syscalls:sys_exit_bpf /@since[tid]/ { @longest = max(nsecs - @since[tid]); }
END { clear(@since); }"""


def measure(rig: Rig, title: str) -> None:
    peaks: list[float] = []
    peer = ["sh", "-c", "exec cat /proc/kpageflags >/dev/null"]
    results = rig.interleave({"kmem": lambda: timed(rig.kmem("snapshot"), peaks),
                              "peer": lambda: run(peer).seconds})
    compare(f"{title}; {max(peaks):.0f} MiB", results["kmem"], results["peer"], "s")


def longest_call(rig: Rig) -> float:
    output = run(["bpftrace", "-e", LONGEST_CALL, "-c", " ".join(rig.kmem("snapshot"))]).output
    return int(re.findall(r"@longest: (\d+)", output)[0]) / 1000


@contextlib.contextmanager
def running(rig: Rig, *steps: str) -> Iterator[None]:
    """Keeps what the steps make."""
    command = rig.workload(*steps, "print-ns", "sleep=3600")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            if not process.stdout.readline():
                raise RuntimeError(f"{command!r} failed")
            yield
        finally:
            os.kill(process.pid, signal.SIGTERM)


def plant_dentries(rig: Rig, directory: str, more: int, total: int) -> None:
    run(rig.workload(f"lookups={directory}:{more}"))
    found = json.loads(run(rig.kmem("snapshot", "--view=dentries", "--format=json")).output)
    counted = sum(entry["negative"] for entry in found["directories"]
                  if entry["directory"] == directory)
    if counted != total:
        raise RuntimeError(f"the snapshot has {counted} of {total} dentries in {directory}")


def many_cgroups(rig: Rig) -> None:
    """Runs in a guest, which has the memory controller to itself. Each cgroup has a process."""
    peaks: list[float] = []

    def in_guest(command: str) -> float:
        done = guest.run(f"/usr/bin/time -f '%e %M' {command} >/dev/null")
        seconds, kibibytes = done.stderr.split()[-2:]
        peaks.append(int(kibibytes) / 1024)
        return float(seconds)

    with contextlib.closing(Guest(Options(build=rig.build, programs=("time",)))) as guest:
        for made, wanted in zip((0, *CGROUPS), CGROUPS):
            guest.run(f"""cd /var/lib; for number in $(seq {made + 1} {wanted}); do
                kmem-workload cgroup=/sys/fs/cgroup/$number lookups=.:20 eventfd=20 hold; done""",
                      timeout=900).check_returncode()
            results = rig.interleave({"kmem": lambda: in_guest("kmem snapshot"),
                                      "peer": lambda: in_guest("cat /proc/kpageflags")})
            compare(f"{wanted:,} cgroups, emulated with 2 GiB; {max(peaks):.0f} MiB",
                    results["kmem"], results["peer"], "s")


@contextlib.contextmanager
def descriptors(rig: Rig, count: int) -> Iterator[None]:
    """Keeps processes that have a third each of eventfds, open files and sockets."""
    third = DESCRIPTORS_IN_A_PROCESS // 3
    with contextlib.ExitStack() as processes:
        for _ in range(count // DESCRIPTORS_IN_A_PROCESS):
            processes.enter_context(running(rig, f"eventfd={third}", f"open=/etc/passwd:{third}",
                                            f"socket-pairs={third // 2}"))
        yield


def against_lsfd(rig: Rig) -> None:
    peaks: list[float] = []
    holders = rig.kmem("snapshot", "--view=holders")
    heading("`snapshot --view=holders`, and its memory", "kmem", "peer", "ratio")
    with descriptors(rig, DESCRIPTORS):
        few = rig.interleave({"kmem": lambda: timed(holders, peaks),
                              "peer": lambda: run(["sh", "-c", "exec lsfd >/dev/null"]).seconds})
        compare(f"{DESCRIPTORS:,} descriptors, beside `lsfd`; {max(peaks):.0f} MiB", few["kmem"],
                few["peer"], "s")
        with descriptors(rig, 9 * DESCRIPTORS):
            many = rig.interleave({"kmem": lambda: timed(holders, peaks)})
    compare(f"ten times as many, beside those; {max(peaks):.0f} MiB",
            many["kmem"], few["kmem"], "s")


def against_kpageflags(rig: Rig) -> None:
    half_of_memory = os.sysconf("SC_PHYS_PAGES") // 2
    heading("`snapshot`, and its memory", "kmem", "peer", "ratio")
    measure(rig, "an idle machine")
    with running(rig, f"touch-pages={half_of_memory}"):
        measure(rig, "half of its memory in small pages")
    # Removing the directory frees its dentries. Only a disk keeps negative ones.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        plant_dentries(rig, directory, MILLION, MILLION)
        measure(rig, "1 million dentries")
        plant_dentries(rig, directory, 9 * MILLION, 10 * MILLION)
        measure(rig, "10 million dentries")
        calls = [longest_call(rig) for _ in range(rig.rounds)]
    row("the longest call into BPF, with those", spread(calls, "us"), "", "")
    many_cgroups(rig)
