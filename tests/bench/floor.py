"""The least that a tracer on the same tracepoints can cost, and what each further step adds."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Iterator, Sequence

from tests.bench.rig import ROOT, Rig, run

# Those of src/source/bpf/events.bpf.c. Its hooks on functions are left out, as not every kernel
# allows them.
SLAB_ALLOCATIONS = ["kmalloc", "kmem_cache_alloc"]
SLAB = [*SLAB_ALLOCATIONS, "kfree", "kmem_cache_free"]
PAGES = ["mm_page_alloc", "mm_page_free"]
PERCPU = ["percpu_alloc_percpu", "percpu_free_percpu"]
# In the order of ladder.bpf.c.
STEPS = ["empty programs", "and a slot with the task's fields", "and the clock",
         "and a compare-and-swap"]


@functools.cache
def build_ladder(directory: str, steps: int) -> str:
    path = f"{directory}/ladder-{steps}.bpf.o"
    system = run(["cc", "-print-multiarch"]).output.strip()
    run(["clang", "-target", "bpf", "-mcpu=v3", "-O2", "-g", f"-DSTEPS={steps}", f"-I{ROOT}/src",
         "-idirafter", f"/usr/include/{system}", "-c", f"{ROOT}/tests/bench/ladder.bpf.c",
         "-o", path])
    return path


@contextlib.contextmanager
def attached(path: str, tracepoint: str) -> Iterator[None]:
    """Loads the object anew, as the kernel skips a program that is already running on the CPU."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    libbpf.bpf_object__open.restype = ctypes.c_void_p
    libbpf.bpf_object__find_program_by_name.restype = ctypes.c_void_p
    loaded = ctypes.c_void_p(libbpf.bpf_object__open(path.encode()))
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(libbpf.bpf_object__close, loaded)
        if not loaded or libbpf.bpf_object__load(loaded):
            raise RuntimeError(f"cannot load {path}")
        program = ctypes.c_void_p(libbpf.bpf_object__find_program_by_name(loaded, b"on_event"))
        link = libbpf.bpf_raw_tracepoint_open(tracepoint.encode(), libbpf.bpf_program__fd(program))
        if link < 0:
            raise RuntimeError(f"cannot attach to {tracepoint}: {os.strerror(-link)}")
        cleanup.callback(os.close, link)
        yield


def under(rig: Rig, tracepoints: Sequence[str], work: Callable[[], float], steps: int = 0) -> float:
    with contextlib.ExitStack() as programs:
        for tracepoint in tracepoints:
            programs.enter_context(attached(build_ladder(str(rig.scratch), steps), tracepoint))
        cost = work()
    return cost


def ladder(rig: Rig, work: Callable[[], float]) -> dict[str, Callable[[], float]]:
    """Returns a trial for each step. The last is for the frees that interrupt a program."""
    trials: dict[str, Callable[[], float]] = {
        name: functools.partial(under, rig, SLAB, work, steps) for steps, name in enumerate(STEPS)}
    trials["and a second program on `kmem_cache_free`"] = functools.partial(
        under, rig, ["kmem_cache_free"], trials[STEPS[-1]])
    return trials
