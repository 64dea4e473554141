"""What `record -e page` adds to a loop of page faults."""

import functools

from tests.bench import floor
from tests.bench.ordinary import under
from tests.bench.rig import Rig, compare_added, fastest, heading, run
from tests.bench.tracing import check_nothing_lost

PAGES = 16_384
RUNS = 12
PAGE_EVENTS = "kmem:mm_page_alloc,kmem:mm_page_free,kmem:mm_page_alloc_extfrag"


def fault_nanoseconds(rig: Rig) -> float:
    """For each page, with its free at the exit, in the fastest run."""
    seconds = min(run(rig.workload("pin=0", f"touch-pages={PAGES}")).seconds for _ in range(RUNS))
    return seconds * 1e9 / PAGES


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
        "floor": lambda: floor.under(rig, floor.SLAB + floor.PAGES, work),
    })
    print("\nBare, a page fault and its free take", fastest(results["bare"], "ns") + ".")
    heading("time added for each page", "kmem", "peer", "ratio")
    compare_added("`record -e page`, BPF", results, "bpf", "perf")
    compare_added("`record -e page --source=perf`", results, "source=perf", "perf")
    compare_added("empty programs", results, "floor", "perf")
