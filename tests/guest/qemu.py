"""Boots a guest and keeps it running. init.sh is the other end of the connection."""

import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from . import engines
from .errors import GuestError, run_tool
from .image import PLUGIN_DIRECTORY, Options, write_initramfs
from .initramfs import find_program
from .kernel import ARM64, NEWEST, Kernel

_BOOT_SECONDS = 300
_REPLY_SECONDS = 30  # beyond a script's own limit
_CONSOLE_LINES = 40
_STATUS_TIMED_OUT = (124, 137)  # from timeout(1), after SIGTERM and after SIGKILL


def _kernel_arguments(options: Options) -> str:
    console = "ttyAMA0" if options.kernel == ARM64 else "ttyS0"
    arguments = [f"console={console}", "quiet", "panic=-1", "oops=panic",
                 "cryptomgr.notests", "no_timer_check", "mitigations=off", options.boot,
                 # QEMU can use a program's translated code again if it stays at one address.
                 "norandmaps",
                 # A guest that is kept waiting would distrust its clock, and take a slow one.
                 "tsc=reliable",
                 # The kernel passes these on to init, as its environment.
                 "G_SLICE=always-malloc",
                 f"layout={options.layout}", f"KMEM_PLUGIN_PATH={PLUGIN_DIRECTORY}"]
    if options.offline_cpu:
        arguments.append(f"maxcpus={options.cpus - 1}")
    return " ".join(arguments)


def _emulator(options: Options) -> list[str | Path]:
    if options.kernel == ARM64:
        return [find_program("qemu-system-aarch64"), "-machine", "virt", "-cpu", "neoverse-n1"]
    # The vector and string instructions of later models are slow to emulate.
    five_level_paging = ",+la57" if options.kernel == NEWEST else ""
    return [find_program("qemu-system-x86_64"), "-cpu", f"qemu64,+rdrand{five_level_paging}"]


def _memory_arguments(options: Options) -> list[str]:
    gibibytes = 4 if options.engines or options.kubernetes else 2
    arguments = ["-m", f"{gibibytes}G"]
    for node in range(2 if options.two_nodes else 0):
        arguments += ["-object", f"memory-backend-ram,id=node{node},size={gibibytes // 2}G",
                      "-numa", f"node,memdev=node{node}"]
    return arguments


def _qemu_command(options: Options, kernel: Kernel, channel: int) -> list[str | Path]:
    return [
        find_program("setpriv"), "--pdeathsig", "KILL", *_emulator(options),
        # With a thread for each CPU, the kernel can panic while tracepoints are patched in.
        "-accel", "tcg,thread=single", "-smp", str(options.cpus), *_memory_arguments(options),
        *(["-icount", "shift=0"] if options.counts_instructions else []),
        "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-serial", "stdio",
        "-kernel", kernel.image, "-initrd", "initramfs", "-append", _kernel_arguments(options),
        "-drive", "file=disk,format=raw,if=virtio,cache=unsafe",
        # Carries 15 MB a second, where an emulated serial port carries 0.2.
        "-chardev", f"socket,id=channel,fd={channel}",
        "-device", "virtio-serial", "-device", "virtserialport,chardev=channel",
    ]


class Guest:
    """A running guest. It ends with close(), or with the thread that started it."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._resources = ExitStack()
        try:
            self._boot_or_close()
        except GuestError as error:
            # Under emulation, a kernel very rarely panics while it patches its own code at boot.
            print(f"Booting again, after: {error}", file=sys.stderr)
            self._boot_or_close()

    def close(self) -> None:
        self._resources.close()

    @property
    def running(self) -> bool:
        return self._qemu.poll() is None

    def run(self, script: str, timeout: float = 120,
            stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs a shell script as root, in /tmp. A script that overruns is ended, and raises."""
        if not self.running:
            raise GuestError("the guest is no longer running")
        code = script.encode(errors="surrogateescape")
        started = time.monotonic()
        with self._exchange(f"running `{script}`", timeout + _REPLY_SECONDS):
            self._channel.sendall(b"%f %d %d\n" % (timeout, len(code), len(stdin)) + code + stdin)
            status, stdout_size, stderr_size = map(int, self._replies.readline().split())
            stdout, stderr = self._receive(stdout_size), self._receive(stderr_size)
        if status in _STATUS_TIMED_OUT and time.monotonic() - started >= timeout:
            output = (stdout + stderr).decode(errors="replace")
            raise self._error(f"`{script}` timed out after {timeout:g} s\n{output}")
        return subprocess.CompletedProcess(script, status, stdout, stderr)

    def read(self, path: str) -> bytes:
        return self._run_checked(f"cat {shlex.quote(path)}")

    def write(self, path: str, data: bytes) -> None:
        self._run_checked(f"cat >{shlex.quote(path)}", stdin=data)

    def console_tail(self) -> str:
        lines = self._console.read_text(errors="replace").splitlines()
        return "\n".join(["--- the guest's console ---", *lines[-_CONSOLE_LINES:]])

    def _boot_or_close(self) -> None:
        try:
            self._boot()
        except BaseException:
            self.close()
            raise

    def _boot(self) -> None:
        kernel = Kernel(self.options.kernel)
        directory = Path(self._resources.enter_context(tempfile.TemporaryDirectory("-kmem-guest")))
        write_initramfs(self.options, kernel, directory / "initramfs")
        run_tool(find_program("mke2fs"), "-q", "-t", "ext4", "-O", "^has_journal",
                 directory / "disk", "2G")
        self._console = directory / "console"
        self._start_qemu(kernel, directory)
        with self._exchange("booting", _BOOT_SECONDS):
            self._receive(len(b"ready\n"))
        # QEMU has them open, and so a run that is killed leaves nothing large behind.
        (directory / "initramfs").unlink()
        (directory / "disk").unlink()
        if self.options.engines:
            self._run_checked(f"/etc/start-engines {engines.IMAGE}", _BOOT_SECONDS)
        if self.options.kubernetes:
            self._run_checked(f"/etc/start-kubelet {engines.IMAGE}", _BOOT_SECONDS)

    def _start_qemu(self, kernel: Kernel, directory: Path) -> None:
        self._channel, theirs = socket.socketpair()
        self._resources.enter_context(self._channel)
        self._replies = self._resources.enter_context(self._channel.makefile("rb"))
        with theirs, open(self._console, "wb") as console:
            self._qemu = subprocess.Popen(
                _qemu_command(self.options, kernel, theirs.fileno()), cwd=directory,
                stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                pass_fds=[theirs.fileno()])
        self._resources.callback(self._stop_qemu)

    def _stop_qemu(self) -> None:
        self._qemu.kill()
        self._qemu.wait()

    @contextmanager
    def _exchange(self, action: str, timeout: float) -> Iterator[None]:
        """Stops the guest if an exchange breaks off, because the two ends are then out of step."""
        self._channel.settimeout(timeout)
        try:
            yield
        except BaseException as error:
            self._stop_qemu()
            if isinstance(error, (OSError, EOFError, ValueError)):
                fault = "hung" if isinstance(error, TimeoutError) else "stopped"
                raise self._error(f"the guest {fault} while {action}") from error
            raise

    def _receive(self, size: int) -> bytes:
        data = self._replies.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def _run_checked(self, script: str, timeout: float = 120, stdin: bytes = b"") -> bytes:
        done = self.run(script, timeout, stdin)
        if done.returncode != 0:
            raise self._error(f"`{script}` failed: {done.stderr.decode(errors='replace')}")
        return done.stdout

    def _error(self, message: str) -> GuestError:
        return GuestError(f"Linux {self.options.kernel}: {message}\n{self.console_tail()}")
