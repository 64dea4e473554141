"""A bundle, with a kmem-workload that needs no library either, and the manual's lines."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.cli.sample import REPOSITORY
from tests.machine import Machine


@dataclass(frozen=True)
class Bundle:
    archive: Path
    workload: Path

    @classmethod
    def build(cls, architecture: str, directory: Path) -> "Bundle":
        subprocess.run([REPOSITORY / "packaging/build-bundle", "--arch", architecture, "out"],
                       cwd=directory, check=True)
        [archive] = (directory / "out").iterdir()
        compiler = ["cc"]
        if architecture == "arm64":
            cross_file = subprocess.check_output([REPOSITORY / "packaging/cross-file", "arm64"],
                                                 text=True)
            compiler = ["aarch64-linux-gnu-gcc", f"--sysroot={Path(cross_file).parent}"]
        workload = directory / "kmem-workload"
        subprocess.run([*compiler, "-static", "-D_GNU_SOURCE", "-o", workload,
                        *REPOSITORY.glob("tests/helper/*.c")], check=True)
        return cls(archive, workload)

    def install(self, guest: Machine, directory: str) -> None:
        """Unpacks it in a bare guest, and links to it from the path."""
        guest.write("bundle.tar.gz", self.archive.read_bytes())
        guest.run("mkdir -p /usr/local/bin")
        guest.write("/usr/local/bin/kmem-workload", self.workload.read_bytes())
        guest.run(f"""chmod +x /usr/local/bin/kmem-workload
            mkdir -p '{directory}'; tar -C '{directory}' -xzf bundle.tar.gz
            ln -sf '{directory}'/*/bin/kmem /usr/local/bin""")


def manual_line(start: str) -> str:
    """The first command in docs/nodes.md that starts so."""
    return re.findall(rf"^{start}.*", (REPOSITORY / "docs/nodes.md").read_text(), re.M)[0]
