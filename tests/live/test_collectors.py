"""kmem watch's profiles have what continuous profilers rely on.

Neither Debian nor conda-forge has Grafana Alloy, Pyroscope or Parca, so pprof reads the profiles.
"""

import re
import subprocess
import time
from dataclasses import dataclass
from datetime import datetime

from tests.live.recorder import on_the_host
from tests.live.scenes import await_value, need
from tests.live.watcher import Watcher, start_watch
from tests.machine import Machine

TYPES = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]


@dataclass(frozen=True)
class Sample:
    identity: tuple[tuple[str, ...], str]  # for Alloy: the addresses, and the labels
    functions: tuple[str, ...]
    allocs: int


def scrape(watcher: Watcher) -> str:
    watcher.get("/debug/pprof/allocs")
    done = subprocess.run(["go", "tool", "pprof", "-raw", watcher.job.machine.fetch("page")],
                          capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def samples(raw: str, cgroup: str) -> list[Sample]:
    locations = {number: (address, name) for number, address, name in
                 re.findall(r"^ *(\d+): (0x\w+) M=1 (\S+)", raw, re.M)}
    found = []
    for allocs, numbers, labels in re.findall(r"^ +(\d+)[ \d]+: ([ \d]+)\n((?: +[a-z].*\n)*)",
                                              raw, re.M):
        addresses, functions = zip(*(locations[number] for number in numbers.split()))
        if f"cgroup:[{cgroup}]" in labels:
            found.append(Sample((addresses, labels), functions, int(allocs)))
    return found


def eventfds(found: list[Sample]) -> int:
    return sum(sample.allocs for sample in found if "eventfd" in sample.functions[0])


@on_the_host
def test_a_path_keeps_one_identity_from_scrape_to_scrape(machine: Machine, bpf: None) -> None:
    """Else Alloy would add up unrelated paths, or count what it has seen again."""
    need("go")
    watcher = start_watch(machine, "--sample always")
    cgroup = machine.cgroup("leaker")
    scrapes: list[list[Sample]] = []
    for so_far in (15000, 30000):
        machine.run(f"kmem-workload {cgroup.join} eventfd=15000 hold")
        await_value(lambda: eventfds(samples(scrape(watcher), cgroup.path)) > so_far * 0.7)
        scrapes.append(samples(scrape(watcher), cgroup.path))
    before, after = ({sample.identity: sample for sample in each} for each in scrapes)
    assert len(after) == len(scrapes[1]) > 1
    for identity, sample in before.items():
        assert after[identity].functions == sample.functions
        assert after[identity].allocs >= sample.allocs


@on_the_host
def test_a_profile_is_of_this_moment_even_before_any_sample(machine: Machine, bpf: None) -> None:
    need("go")
    watcher = start_watch(machine, "")
    before = time.time()
    raw = scrape(watcher)
    [moment] = re.findall(r"^Time: (\S+ [\d:]+)\S* (\S+)", raw, re.M)
    taken = datetime.strptime(" ".join(moment), "%Y-%m-%d %H:%M:%S %z").timestamp()
    assert int(before) <= taken <= time.time()
    assert "PeriodType: space bytes\n" in raw and "Duration:" not in raw
    assert re.findall(r"(\w+)/(?:count|bytes)", raw) == TYPES
