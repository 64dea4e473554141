"""Builds piles.c for a guest's kernel, with the layout of one of that kernel's own modules."""

import re
import tempfile
from pathlib import Path

from .errors import run_tool
from .kernel import Kernel

_FLAGS = ("-c", "-O2", "-ffreestanding", "-fno-pic", "-mcmodel=kernel", "-mno-red-zone",
          "-mgeneral-regs-only", "-fno-stack-protector", "-fcf-protection=branch",
          "-fno-asynchronous-unwind-tables")
_SECTION = r"\.gnu\.linkonce\.this_module"


def build_piles(version: str) -> bytes:
    """The kernel loads it although it has no checksums of symbols, and marks itself as tainted."""
    with tempfile.TemporaryDirectory() as directory:
        model, module = Path(directory, "dummy.ko"), Path(directory, "piles.ko")
        model.write_bytes(Kernel(version).modules(["dummy"])["dummy"])
        listing = run_tool("readelf", "--wide", "--sections", "--relocs", model)
        size = re.findall(rf" {_SECTION} +PROGBITS +\w+ \w+ (\w+)", listing)[0]
        init = re.findall(r"^(\w+) .*R_X86_64_64 .* init_module \+ 0$", listing, re.M)[-1]
        kmalloc = "__kmalloc" if version in ("5.10", "6.1") else "__kmalloc_noprof"
        run_tool("cc", *_FLAGS, f"-DKMALLOC={kmalloc}", f"-DMODULE_BYTES=0x{size}",
                 f"-DINIT_OFFSET=0x{init}", Path(__file__).with_name("piles.c"), "-o", module)
        return module.read_bytes()
