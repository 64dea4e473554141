"""What `record --sample` costs in time and on disk, beside the least that its hooks can cost."""

import contextlib
import ctypes
import functools
import os
import statistics
import struct
import time
from collections.abc import Callable, Iterator

from tests.bench.ordinary import request_microseconds, under, web_server
from tests.bench.rig import Rig, compare, heading, row, run, spread, tracing
from tests.bench.tracing import ITERATIONS, events_per_iteration, time_loop

# Those of src/source/bpf/events.bpf.c. Its hooks on functions are left out, as not every kernel
# allows them.
TRACEPOINTS = ["kmalloc", "kfree", "kmem_cache_alloc", "kmem_cache_free", "mm_page_alloc",
               "mm_page_free", "percpu_alloc_percpu", "percpu_free_percpu"]
BPF_PROG_TYPE_RAW_TRACEPOINT = 17
RETURN_ZERO = [struct.pack("=BBhi", opcode, 0, 0, 0) for opcode in (0xb7, 0x95)]  # r0 = 0; exit
PAGES = 65_536
PAGE_RUNS = 4
SETTLING_SECONDS = 30
STEADY_SECONDS = 30
TARGET_MIB_AN_HOUR = 10


@contextlib.contextmanager
def empty_programs() -> Iterator[None]:
    """Through libbpf, because bpftrace 0.17 cannot attach to raw tracepoints."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    with contextlib.ExitStack() as descriptors:
        def keep(result: int, action: str) -> int:
            if result < 0:
                raise RuntimeError(f"cannot {action}: {os.strerror(-result)}")
            descriptors.callback(os.close, result)
            return result

        for name in TRACEPOINTS:
            # One for each, as the kernel skips a program that is already running on the CPU.
            program = keep(libbpf.bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, b"empty", b"GPL",
                                                b"".join(RETURN_ZERO),
                                                ctypes.c_size_t(len(RETURN_ZERO)), None),
                           "load an empty program")
            keep(libbpf.bpf_raw_tracepoint_open(name.encode(), program), f"attach to {name}")
        yield


def under_empty_programs(work: Callable[[], float]) -> float:
    with empty_programs():
        return work()


def loop(rig: Rig) -> None:
    events = events_per_iteration(rig) * ITERATIONS
    results = rig.interleave({
        "bare": lambda: time_loop(rig, []),
        "empty": lambda: under_empty_programs(lambda: time_loop(rig, [])),
        "sample": lambda: time_loop(rig, rig.record("--sample")),
        "perf": lambda: time_loop(rig, rig.perf()),
    })
    bare = statistics.median(results["bare"])
    added = {name: [(value - bare) / events for value in values]
             for name, values in results.items()}
    heading("for each slab event of the loop", "time added", "by perf record", "ratio", "target")
    compare("`record --sample`", added["sample"], added["perf"], "ns", 0.14)
    compare("empty programs, the limit", added["empty"], added["perf"], "ns", None)


def fault_nanoseconds(rig: Rig) -> float:
    """For each page, with its free at the exit."""
    seconds = sum(run(rig.workload("pin=0", f"touch-pages={PAGES}")).seconds
                  for _ in range(PAGE_RUNS))
    return seconds * 1e9 / (PAGES * PAGE_RUNS)


def slowdown(rig: Rig, title: str, work: Callable[[], float], unit: str, digits: int) -> None:
    results = rig.interleave({
        "bare": work,
        "empty": functools.partial(under_empty_programs, work),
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
    heading("written by `record --sample`", "MiB an hour", "target")
    row(f"nginx under wrk, after {SETTLING_SECONDS} s", f"{rate:.1f}",
        f"{TARGET_MIB_AN_HOUR}" + ("" if rate <= TARGET_MIB_AN_HOUR else ", missed"))


def cost(rig: Rig) -> None:
    loop(rig)
    heading("workload", "bare", "empty programs", "`record --sample`")
    slowdown(rig, "a page fault", lambda: fault_nanoseconds(rig), "ns", 0)
    with web_server(rig) as url:
        slowdown(rig, "nginx under wrk, a request", lambda: request_microseconds(url), "us", 2)
        file_growth(rig, url)
