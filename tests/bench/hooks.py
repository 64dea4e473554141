"""What the hooks on functions add to `record`. Not every host allows them, so this uses a guest."""

import contextlib

from tests.bench.rig import Rig, heading, row
from tests.guest.image import Options
from tests.guest.qemu import Guest

WORKLOADS = {"the loop": "loop=50000", "500 forks": "forks=500"}


def instructions(guest: Guest, tracer: str, steps: str) -> float:
    """Returns millions of them, with those of the recorder."""
    done = guest.run(f"{tracer} /usr/bin/time -f %e -o seconds kmem-workload {steps}", timeout=900)
    done.check_returncode()
    return float(guest.read("/tmp/seconds")) * 1000


def recorded(guest: Guest, steps: str, hooked: bool) -> float:
    """Without function tracing, kmem records from the tracepoints alone."""
    guest.run(f"sysctl kernel.ftrace_enabled={hooked:d}").check_returncode()
    count = instructions(guest, "kmem record --source=bpf --no-snapshot --", steps)
    if (b"upper bound" in guest.run("kmem info").stdout) == hooked:
        raise RuntimeError("kernel.ftrace_enabled did not switch the hooks")
    return count


def cost(rig: Rig) -> None:
    heading("millions of instructions", "bare", "added by `record`", "of that, by the hooks")
    options = Options(build=rig.build, cpus=1, counts_instructions=True, programs=("time",))
    with contextlib.closing(Guest(options)) as guest:
        for title, steps in WORKLOADS.items():
            bare = instructions(guest, "", steps)
            without, hooked = (recorded(guest, steps, hooked) for hooked in (False, True))
            row(title, f"{bare:.0f}", f"{hooked - bare:.0f}", f"{hooked - without:.0f}")
