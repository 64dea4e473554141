"""One interface to the kernel under test, be it this machine's or a guest's."""

import json
import os
import re
import secrets
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any, NoReturn, Sequence

import pytest

from tests.guest.qemu import Guest

TIMEOUT = 120
DOES_NOT_APPLY = "does not apply"

# Ends what a test left running: the members of its cgroups, and holders in its directory.
_CLEAN_UP = """
workload=$(command -v kmem-workload) || true
for process in /proc/[0-9]*; do
    if [ "$process/cwd" -ef . ] && [ "$process/exe" -ef "$workload" ]; then
        kill -KILL "${process#/proc/}" || true
    fi
done
for parent; do
    while [ -d "$parent" ]; do
        for pid in $(find "$parent" -name cgroup.procs -exec cat {} +); do
            kill -KILL "$pid" || true
        done
        find "$parent" -depth -type d -exec rmdir {} + || sleep 0.1
    done
done
"""


def does_not_apply(reason: str) -> NoReturn:
    """Skips a test for what this kernel or this build is. --require-live allows no other skip."""
    pytest.skip(f"{DOES_NOT_APPLY}: {reason}")


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str

    @classmethod
    def of(cls, done: subprocess.CompletedProcess[bytes]) -> "Result":
        status = done.returncode if done.returncode >= 0 else 128 - done.returncode
        return cls(status, done.stdout.decode(errors="surrogateescape"),
                   done.stderr.decode(errors="surrogateescape"))

    def describe(self, command: str) -> str:
        return (f"`{command}` ended with status {self.status}\n"
                f"--- stdout ---\n{self.stdout[-4000:]}\n--- stderr ---\n{self.stderr[-4000:]}")


@dataclass(frozen=True)
class Cgroup:
    path: str  # from the hierarchy's root, as kmem shows it
    directories: tuple[str, ...]  # one in each hierarchy, the v2 one first

    @property
    def directory(self) -> str:
        return self.directories[0]

    @property
    def join(self) -> str:
        """The steps that move kmem-workload into it."""
        return " ".join(f"cgroup={quote(directory)}" for directory in self.directories)


@dataclass(frozen=True)
class Job:
    """A command in the background."""

    machine: "Machine"
    pid: int
    files: str  # the directory of its stdout, stderr and status

    def signal(self, name: str) -> None:
        self.machine.run(f"[ -s {self.files}/status ] || kill -{name} {self.pid}")

    def wait(self, timeout: float = TIMEOUT) -> Result:
        self.machine.wait_until(f"[ -s {self.files}/status ]", timeout)
        return self.machine.run(f"cd {self.files}; cat stdout; cat stderr >&2; exit $(cat status)",
                                check=False)

    def stop(self, name: str = "TERM") -> Result:
        self.signal(name)
        return self.wait()


def kernel_version(release: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", release)[:2])


def build_environment(build: Path) -> dict[str, str]:
    """Returns this process's environment, with the build's programs and plugins in reach."""
    return dict(os.environ, PATH=f"{build}:{build}/tests/helper:{os.environ['PATH']}",
                KMEM_PLUGIN_PATH=str(build / "plugins"))


class Machine(ABC):
    """A machine as one test sees it. Relative paths start in the test's scratch directory."""

    is_guest: bool
    wants_bpf = False  # a kmem that falls back to perf fails the test

    def __init__(self, disk: str, downloads: Path) -> None:
        self._name = f"kmem-test-{secrets.token_hex(4)}"
        self._downloads = downloads
        self._jobs: list[Job] = []
        self._cgroup_parents: set[str] = set()
        self.scratch = f"{disk}/{self._name}"
        made = Result.of(self._execute(f"mkdir -m 755 {self.scratch} && uname -r", TIMEOUT, b""))
        assert made.status == 0, made.describe("mkdir")
        self.release = made.stdout.strip()
        self.version = kernel_version(self.release)

    def run(self, script: str, timeout: float = TIMEOUT, check: bool = True) -> Result:
        """Runs a script under `sh -e`. With `check`, a status other than 0 fails the test."""
        result = Result.of(self._run(script, timeout))
        fell_back = re.search("not BPF: (?!BPF takes CAP_BPF)", result.stderr)
        if (check and result.status != 0) or (self.wants_bpf and fell_back):
            raise AssertionError(f"{result.describe(script)}\n{self._diagnostics()}")
        return result

    def start(self, command: str) -> Job:
        """Starts one simple command, with every signal at its default and in its own session."""
        files = f"{self.scratch}/.job-{len(self._jobs)}"
        # The shell makes a background command ignore SIGINT, and env undoes that.
        started = self.run(f"""
            mkdir {files}
            mkfifo {files}/pid
            (
                set +e
                setsid /usr/bin/env --default-signal /bin/sh -c {quote(f"exec {command}")} \\
                    >{files}/stdout 2>{files}/stderr &
                echo $! >{files}/pid
                wait $!
                echo $? >{files}/status
            ) >/dev/null 2>&1 &
            cat {files}/pid""")
        self._jobs.append(Job(self, int(started.stdout), files))
        return self._jobs[-1]

    def wait_until(self, condition: str, timeout: float = TIMEOUT) -> None:
        self.run(f"until {condition}; do sleep 0.05; done", timeout)

    def read(self, path: str) -> bytes:
        return self._transfer(f"cat {quote(path)}")

    def write(self, path: str, data: bytes | str) -> None:
        self._transfer(f"cat >{quote(path)}", data.encode() if isinstance(data, str) else data)

    def fetch(self, path: str) -> Path:
        """Copies a file to the test's `tmp_path`, where the `kmem` fixture runs."""
        copy = self._downloads / Path(path).name
        copy.write_bytes(self.read(path))
        return copy

    def cgroup(self, name: str, create: bool = True, hierarchies: Sequence[str] = ()) -> Cgroup:
        """Returns a cgroup under the test's own parent, in every hierarchy or in those named."""
        mounts = self._hierarchies()
        parents = [f"{mounts[hierarchy]}/{self._name}" for hierarchy in hierarchies or mounts]
        for parent in set(parents) - self._cgroup_parents:
            self._cgroup_parents.add(parent)
            self._make_cgroup_parent(parent)
        cgroup = Cgroup(f"/{self._name}/{name}", tuple(f"{parent}/{name}" for parent in parents))
        if create:
            self.run(f"mkdir -p {' '.join(map(quote, cgroup.directories))}")
        return cgroup

    def close(self) -> None:
        for job in self._jobs:
            self.run(f"[ -s {job.files}/status ] || kill -KILL -{job.pid}", check=False)
            job.wait()
        self.run(f"set -- {' '.join(self._cgroup_parents)}\n{_CLEAN_UP}\nrm -rf {self.scratch}")

    def _run(self, script: str, timeout: float,
             stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return self._execute(f"set -e; cd {self.scratch}; {script}", timeout, stdin)

    def _transfer(self, script: str, stdin: bytes = b"") -> bytes:
        done = self._run(script, TIMEOUT, stdin)
        assert done.returncode == 0, Result.of(done).describe(script)
        return done.stdout

    def _make_cgroup_parent(self, directory: str) -> None:
        self.run(f"mkdir {directory}")

    def _diagnostics(self) -> str:
        return ""

    @abstractmethod
    def _execute(self, script: str, timeout: float,
                 stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        """Runs a script. Raises if it overruns, and does not wait for what it leaves running."""

    @abstractmethod
    def _hierarchies(self) -> dict[str, str]:
        """Returns the mount points of the cgroup hierarchies that tests may use, by name."""


class HostMachine(Machine):
    """This machine. Tests only observe it, and make cgroups in the v2 hierarchy alone."""

    is_guest = False

    def __init__(self, build: Path, downloads: Path) -> None:
        self._build = build
        super().__init__("/var/tmp", downloads)

    @staticmethod
    def obstacle() -> str | None:
        """Returns the reason why live tests cannot run here, if there is one."""
        cap_sys_admin = 1 << 21
        effective = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[0]
        if os.geteuid() != 0:
            return "tracing needs root"
        if not int(effective, 16) & cap_sys_admin:
            return "root lacks CAP_SYS_ADMIN here"
        if not Path("/sys/bus/event_source/devices/tracepoint").exists():
            return "this kernel has no tracepoint events"
        if os.stat("/proc/self/ns/pid").st_ino != 0xEFFFFFFC:  # PROC_PID_INIT_INO
            return "tracing needs the host's pid namespace"
        return None

    def _execute(self, script: str, timeout: float,
                 stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        # Files, because a process left in the background would keep a pipe open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            shell = subprocess.Popen(["/bin/sh", "-c", script], env=build_environment(self._build),
                                     stdin=subprocess.PIPE, stdout=stdout, stderr=stderr,
                                     start_new_session=True)
            try:
                with suppress(subprocess.TimeoutExpired):
                    shell.communicate(stdin, timeout)
            finally:
                overran = shell.poll() is None
                if overran:
                    os.killpg(shell.pid, signal.SIGKILL)
            stdout.seek(0)
            stderr.seek(0)
            done = subprocess.CompletedProcess(script, shell.wait(), stdout.read(), stderr.read())
        if overran:
            raise TimeoutError(f"timed out after {timeout:g} s: {Result.of(done).describe(script)}")
        return done

    def _hierarchies(self) -> dict[str, str]:
        mounts = re.findall(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
        assert mounts, "this machine has no cgroup v2 hierarchy: use a guest"
        return {"unified": mounts[0]}


class GuestMachine(Machine):
    """A guest, which later tests go on using. A test may change anything that it puts back."""

    is_guest = True

    def __init__(self, guest: Guest, downloads: Path) -> None:
        self._guest = guest
        self.layout = guest.options.layout
        super().__init__("/var/lib", downloads)

    def close(self) -> None:
        if self._guest.running:
            super().close()

    def _execute(self, script: str, timeout: float,
                 stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        return self._guest.run(script, timeout, stdin)

    def _hierarchies(self) -> dict[str, str]:
        if self.layout.startswith("v2"):
            return {"unified": "/sys/fs/cgroup"}
        names = sorted(self.run("ls /sys/fs/cgroup").stdout.split(), key="unified".__ne__)
        return {name: f"/sys/fs/cgroup/{name}" for name in names}

    def _make_cgroup_parent(self, directory: str) -> None:
        super()._make_cgroup_parent(directory)
        if self.layout == "v2":
            self.run(f"echo +memory +pids >{directory}/cgroup.subtree_control")

    def _diagnostics(self) -> str:
        return self._guest.console_tail()


class Kmem:
    """The built kmem on this machine, without capabilities, as the reader of a capture has it."""

    def __init__(self, build: Path, directory: Path) -> None:
        self.path = build / "kmem"
        self._directory = directory
        self._environment = build_environment(build)

    def run(self, *arguments: str | Path, check: bool = True, stdin: bytes = b"",
            env: dict[str, str] | None = None) -> Result:
        drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
        command = [str(word) for word in (self.path, *arguments)]
        result = Result.of(subprocess.run(
            drop + command, cwd=self._directory, env=self._environment | (env or {}), input=stdin,
            capture_output=True, timeout=TIMEOUT))
        assert not check or result.status == 0, result.describe(" ".join(command))
        return result

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(self.run(*arguments, "--format=json").stdout)
