"""Boots a guest, runs one shell command in its /tmp, and exits with that command's status."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from .errors import GuestError
from .image import LAYOUTS, Options
from .kernel import KERNELS
from .qemu import Guest


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m tests.guest", description=__doc__)
    parser.add_argument("--kernel", choices=KERNELS, default=Options.kernel)
    parser.add_argument("--layout", choices=LAYOUTS, default=Options.layout, help="of the cgroups")
    parser.add_argument("--cpus", type=int, default=Options.cpus)
    parser.add_argument("--offline-cpu", action="store_true", help="leave the last CPU offline")
    parser.add_argument("--engines", action="store_true", help="start Docker and Podman")
    parser.add_argument("--boot", default="", metavar="WORDS", help="for the kernel, as it boots")
    parser.add_argument("--build", type=Path, default="build", metavar="DIR",
                        help="take kmem, its plugins and kmem-workload from here")
    parser.add_argument("--program", action="append", default=[], metavar="NAME",
                        help="add a program of this machine, such as perf")
    parser.add_argument("--put", action="append", default=[], type=Path, metavar="FILE",
                        help="copy a file into the guest's /tmp first")
    parser.add_argument("--fetch", action="append", default=[], metavar="FILE",
                        help="copy a file out afterwards, into the current directory")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS")
    parser.add_argument("command", nargs="+")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    options = Options(
        kernel=arguments.kernel, layout=arguments.layout, cpus=arguments.cpus,
        offline_cpu=arguments.offline_cpu, engines=arguments.engines, build=arguments.build,
        boot=arguments.boot, programs=tuple(arguments.program),
        files=tuple((f"/tmp/{path.name}", path) for path in arguments.put))
    try:
        with closing(Guest(options)) as guest:
            done = guest.run(" ".join(arguments.command), arguments.timeout)
            sys.stdout.buffer.write(done.stdout)
            sys.stdout.buffer.flush()
            sys.stderr.buffer.write(done.stderr)
            sys.stderr.buffer.flush()
            for path in arguments.fetch:
                Path(Path(path).name).write_bytes(guest.read(path))
            return done.returncode
    except (GuestError, OSError) as error:
        print(error, file=sys.stderr)
        return 125


if __name__ == "__main__":
    sys.exit(main())
