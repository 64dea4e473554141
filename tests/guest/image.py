"""What a guest is made of: its options, and the root file system that follows from them."""

from dataclasses import dataclass
from pathlib import Path

from . import debian, engines, kubernetes
from .errors import run_tool
from .initramfs import Initramfs, find_program
from .kernel import ARM64, Kernel

LAYOUTS = ("v2", "v2-fresh", "hybrid", "hybrid-perf-v2", "v1")
PLUGIN_DIRECTORY = "/usr/local/lib/kmem"

_MODULES = ("virtio_pci", "virtio_console", "virtio_blk", "crc32c_generic", "ext4", "af_packet")
# A test loads these itself, with what they need: /spare-modules/NAME/*
_SPARE_MODULES = ("nf_conntrack", "zram", "lzo_rle", "lz4", "dummy", "nf_tables", "sch_drr")
_TERMINAL_FILES = ("/usr/lib/locale/C.utf8/LC_CTYPE", "/lib/terminfo/t/tmux-256color")
_USERS = b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
_GROUPS = b"root:x:0:\nnogroup:x:65534:\n"


@dataclass(frozen=True)
class Options:
    kernel: str = "6.12"
    layout: str = "v2"
    cpus: int = 2
    offline_cpu: bool = False  # the last CPU has never been online
    two_nodes: bool = False  # NUMA, with half of the memory on each
    counts_instructions: bool = False  # its clock advances by a nanosecond for each
    engines: bool = False
    kubernetes: bool = False  # a kubelet and containerd
    bare: bool = False  # busybox, and no library
    boot: str = ""  # more for the kernel's command line
    build: Path | None = None  # gives kmem, its plugins and kmem-workload, where they exist
    programs: tuple[str, ...] = ()  # of this machine, by name or path; put in /usr/bin
    files: tuple[tuple[str, Path], ...] = ()  # the path in the guest, and the source


def _add_build(initramfs: Initramfs, build: Path) -> None:
    for program in (build / "kmem", build / "tests/helper/kmem-workload"):
        if program.exists():
            initramfs.add_program(f"/usr/local/bin/{program.name}", program)
    initramfs.add_directory(PLUGIN_DIRECTORY)
    for plugin in build.glob("plugins/*.so"):
        initramfs.add_program(f"{PLUGIN_DIRECTORY}/{plugin.name}", plugin)


def _add_busybox(initramfs: Initramfs, options: Options) -> None:
    busybox = find_program("busybox")
    for applet in run_tool(busybox, "--list").split():
        initramfs.add_link(f"/bin/{applet}", "busybox")
    if options.kernel == ARM64:
        tree = debian.unpack("busybox-arm64", "bookworm", ["busybox-static"], architecture="arm64")
        busybox = tree / "bin/busybox"
    initramfs.add_file("/bin/busybox", busybox, 0o755)


def _add_programs(initramfs: Initramfs, options: Options) -> None:
    # Busybox's shell prefers its applets to PATH, its timeout spares a command's children, and
    # its env cannot reset signals.
    initramfs.add_program("/bin/sh", find_program("dash"))
    for program in map(find_program, ("env", "timeout", *options.programs)):
        initramfs.add_program(f"/usr/bin/{program.name}", program)
    for path in _TERMINAL_FILES if "tmux" in options.programs else ():
        initramfs.add_file(path, Path(path))
    if options.engines:
        engines.add_to(initramfs)
    if options.kubernetes:
        kubernetes.add_to(initramfs)
    if options.build:
        _add_build(initramfs, options.build)


def write_initramfs(options: Options, kernel: Kernel, output: Path) -> None:
    initramfs = Initramfs()
    _add_busybox(initramfs, options)
    if not options.bare:
        _add_programs(initramfs, options)

    initramfs.add_file("/init", Path(__file__).with_name("init.sh"), 0o755)
    initramfs.add_file("/etc/passwd", _USERS)
    initramfs.add_file("/etc/group", _GROUPS)
    initramfs.add_file("/etc/hosts", b"127.0.0.1 localhost guest\n")
    initramfs.add_file("/etc/resolv.conf", b"")

    modules = kernel.modules(_MODULES + (engines.MODULES if options.engines else ())
                             + (kubernetes.MODULES if options.kubernetes else ()))
    for position, (name, code) in enumerate(modules.items()):
        initramfs.add_file(f"/modules/{position:02}-{name}.ko", code)
    for spare in _SPARE_MODULES:
        for position, (name, code) in enumerate(kernel.modules([spare]).items()):
            initramfs.add_file(f"/spare-modules/{spare}/{position:02}-{name}.ko", code)
    for path, source in options.files:
        initramfs.add_file(path, source, source.stat().st_mode & 0o777)
    initramfs.write(output)
