"""A Kubernetes node for a guest. Its kubelet runs the pods in PODS, and needs no API server."""

from pathlib import Path

from . import debian, engines
from .errors import run_tool
from .initramfs import Initramfs, find_program

MODULES = ("overlay", "veth")
PODS = "/etc/kubernetes/manifests"
STATUS_URL = "http://127.0.0.1:10255/pods"

_NETWORK_PLUGINS = ("host-local", "loopback", "ptp")


def program(name: str) -> Path:
    """The kubelet or kubectl, from conda-forge. Debian has no kubelet."""
    def fetch(tree: Path) -> None:
        run_tool(find_program("micromamba"), "create", "--yes", "--quiet", "--prefix", tree,
                 "--override-channels", "--channel", "conda-forge", "--no-deps",
                 "kubernetes-node", "kubernetes-client")

    return debian.cached("kubernetes", fetch) / "bin" / name


def add_to(initramfs: Initramfs) -> None:
    engines.add_programs(initramfs, ["usr/sbin/runc"])
    # Before version 2, containerd cannot make a mount read-only all the way down.
    tree = debian.unpack("containerd-2", "forky", ["containerd"])
    for path in engines.CONTAINERD:
        initramfs.add_program(f"/{path}", tree / path)
    initramfs.add_program("/usr/bin/kubelet", program("kubelet"))
    tree = debian.unpack("cni", "bookworm", ["containernetworking-plugins"])
    for name in _NETWORK_PLUGINS:
        initramfs.add_program(f"/opt/cni/bin/{name}", tree / "usr/lib/cni" / name)
    initramfs.add_file("/etc/start-kubelet", Path(__file__).with_name("start-kubelet.sh"), 0o755)
