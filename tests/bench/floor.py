"""Empty BPF programs: the least that a tracer on the same tracepoints can cost."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Callable, Iterator, Sequence

# Those of src/source/bpf/events.bpf.c. Its hooks on functions are left out, as not every kernel
# allows them.
SLAB_ALLOCATIONS = ["kmalloc", "kmem_cache_alloc"]
SLAB = [*SLAB_ALLOCATIONS, "kfree", "kmem_cache_free"]
PAGES = ["mm_page_alloc", "mm_page_free"]
PERCPU = ["percpu_alloc_percpu", "percpu_free_percpu"]
BPF_PROG_TYPE_RAW_TRACEPOINT = 17
RETURN_ZERO = [struct.pack("=BBhi", opcode, 0, 0, 0) for opcode in (0xb7, 0x95)]  # r0 = 0; exit


@contextlib.contextmanager
def empty_programs(tracepoints: Sequence[str]) -> Iterator[None]:
    """Through libbpf, because bpftrace 0.17 cannot attach to raw tracepoints."""
    libbpf = ctypes.CDLL("libbpf.so.1")
    with contextlib.ExitStack() as descriptors:
        def keep(result: int, action: str) -> int:
            if result < 0:
                raise RuntimeError(f"cannot {action}: {os.strerror(-result)}")
            descriptors.callback(os.close, result)
            return result

        for name in tracepoints:
            # One for each, as the kernel skips a program that is already running on the CPU.
            program = keep(libbpf.bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, b"empty", b"GPL",
                                                b"".join(RETURN_ZERO),
                                                ctypes.c_size_t(len(RETURN_ZERO)), None),
                           "load an empty program")
            keep(libbpf.bpf_raw_tracepoint_open(name.encode(), program), f"attach to {name}")
        yield


def under(tracepoints: Sequence[str], work: Callable[[], float]) -> float:
    with empty_programs(tracepoints):
        return work()
