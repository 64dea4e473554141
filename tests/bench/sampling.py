"""What `record --sample` costs in time and on disk, beside the least that its hooks can cost."""

import functools
import os
import statistics
import time
from collections.abc import Callable

from tests.bench import floor
from tests.bench.ordinary import request_microseconds, under, web_server
from tests.bench.pages import fault_nanoseconds
from tests.bench.rig import Rig, compare_added, heading, row, spread, tracing
from tests.bench.tracing import events_per_iteration, for_each_event, time_loop

TRACEPOINTS = floor.SLAB + floor.PAGES + floor.PERCPU
SETTLING_SECONDS = 30
STEADY_SECONDS = 30


def loop(rig: Rig) -> None:
    events = events_per_iteration(rig)
    results = rig.interleave({
        "bare": lambda: time_loop(rig, []),
        "empty": lambda: floor.under(rig, TRACEPOINTS, lambda: time_loop(rig, [])),
        "second": lambda: floor.under(rig, [*TRACEPOINTS, "kmem_cache_free"],
                                      lambda: time_loop(rig, [])),
        "sample": lambda: time_loop(rig, rig.record("--sample")),
        "user": lambda: time_loop(rig, rig.record("--sample", "--user-stacks")),
        "perf": lambda: time_loop(rig, rig.perf()),
    })
    nanoseconds = for_each_event(results, events)
    heading("for each slab event of the loop", "time added", "by perf record", "ratio")
    compare_added("`record --sample`", nanoseconds, "sample", "perf")
    compare_added("`record --sample --user-stacks`", nanoseconds, "user", "perf")
    compare_added("empty programs", nanoseconds, "empty", "perf")
    compare_added("and a second program on `kmem_cache_free`", nanoseconds, "second", "perf")


def slowdown(rig: Rig, title: str, work: Callable[[], float], unit: str, digits: int) -> None:
    results = rig.interleave({
        "bare": work,
        "empty": functools.partial(floor.under, rig, TRACEPOINTS, work),
        "sample": functools.partial(under, rig.record("--sample"), work),
    })
    bare = results.pop("bare")
    row(title, spread(bare, unit, digits),
        *(f"{statistics.median(values) / statistics.median(bare) - 1:+.1%}"
          for values in results.values()))


def serve_for(url: str, seconds: int) -> float:
    """Returns how long it really took."""
    start = time.monotonic()
    request_microseconds(url, seconds)
    return time.monotonic() - start


def file_growth(rig: Rig, url: str) -> None:
    """The start is left out: it has a snapshot, the first stacks, and sites not yet thinned."""
    with tracing(rig.record("--sample")):
        serve_for(url, SETTLING_SECONDS)
        before = os.path.getsize(rig.file("kmem.data"))
        seconds = serve_for(url, STEADY_SECONDS)
        grown = os.path.getsize(rig.file("kmem.data")) - before
    if not grown:
        raise RuntimeError("the sample did not grow under load, so its rate would mean nothing")
    rate = grown / seconds * 3600 / 2**20
    heading("written by `record --sample`", "MiB an hour")
    row(f"nginx under wrk, after {SETTLING_SECONDS} s", f"{rate:.1f}")


def cost(rig: Rig) -> None:
    loop(rig)
    heading("workload", "bare", "empty programs", "`record --sample`")
    slowdown(rig, "a page fault", lambda: fault_nanoseconds(rig), "ns", 0)
    with web_server(rig) as url:
        slowdown(rig, "nginx under wrk, a request", lambda: request_microseconds(url), "us", 2)
        file_growth(rig, url)
