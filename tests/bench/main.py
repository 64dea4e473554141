"""Chooses the parts of the benchmark, and prints their tables as Markdown."""

import argparse
import os
import pathlib
import platform
import subprocess
import sys
import tempfile

from tests.bench import hooks, ordinary, pages, reports, sampling, snapshots, tracing
from tests.bench.rig import ROOT, Rig, run

PARTS = {
    "snapshot": snapshots.against_kpageflags,
    "cost": tracing.cost,
    "pages": pages.cost,
    "hooks": hooks.cost,
    "start": tracing.start_up,
    "busy": tracing.busy,
    "holders": snapshots.against_lsfd,
    "report": reports.against_perf,
    "scale": reports.scale,
    "ordinary": ordinary.slowdown,
    "sampling": sampling.cost,
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Measures kmem beside perf and bpftrace.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each trial (5)")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if os.geteuid():
        parser.error("tracing takes root")

    subprocess.run([ROOT / "tools/packages", "build", "test", "guests", "bench"], check=True)
    subprocess.run([ROOT / "tools/build", "build"], check=True)
    print(f"Linux {platform.release()}, {os.cpu_count()} CPUs,",
          f"{run(['perf', '--version']).output.strip()},",
          f"{run(['bpftrace', '--version']).output.strip()}.",
          f"{arguments.rounds} rounds: their median and range, or their fastest and median.")
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(ROOT / "build", pathlib.Path(scratch), arguments.rounds)
        try:
            for name in arguments.parts or PARTS:
                PARTS[name](rig)
        except RuntimeError as error:
            print(f"bench: {error}", file=sys.stderr)
            return 1
    return 0
