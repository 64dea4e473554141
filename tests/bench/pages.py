"""What `record -e page` adds to a loop of page faults."""

import functools
import statistics

from tests.bench import floor
from tests.bench.ordinary import under
from tests.bench.rig import Rig, compare, heading, run, spread
from tests.bench.tracing import check_nothing_lost

PAGES = 65_536
RUNS = 4
PAGE_EVENTS = "kmem:mm_page_alloc,kmem:mm_page_free,kmem:mm_page_alloc_extfrag"


def fault_nanoseconds(rig: Rig) -> float:
    """For each page, with its free at the exit."""
    seconds = sum(run(rig.workload("pin=0", f"touch-pages={PAGES}")).seconds for _ in range(RUNS))
    return seconds * 1e9 / (PAGES * RUNS)


def recorded(rig: Rig, source: str) -> float:
    nanoseconds = under(rig.record(f"--source={source}", "-e", "page"),
                        lambda: fault_nanoseconds(rig))
    check_nothing_lost(rig)
    return nanoseconds


def cost(rig: Rig) -> None:
    work = functools.partial(fault_nanoseconds, rig)
    results = rig.interleave({
        "bare": work,
        "bpf": lambda: recorded(rig, "bpf"),
        "source=perf": lambda: recorded(rig, "perf"),
        "perf": lambda: under(rig.perf("-g", "-e", PAGE_EVENTS), work),
        "floor": lambda: floor.under(floor.SLAB + floor.PAGES, work),
    })
    bare = statistics.median(results["bare"])
    added = {name: [value - bare for value in values] for name, values in results.items()}
    print("\nBare, a page fault and its free take", spread(results["bare"], "ns") + ".")
    heading("time added for each page", "kmem", "peer", "ratio", "target")
    compare("`record -e page`, BPF", added["bpf"], added["perf"], "ns", 0.35)
    compare("`record -e page --source=perf`", added["source=perf"], added["perf"], "ns", None)
    compare("the floor", added["floor"], added["perf"], "ns", None)
