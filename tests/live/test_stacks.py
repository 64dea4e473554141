"""kmem's own unwinders, of the kernel's stack and of the application's.

These tests run once for each compiler of the BPF programs.
"""

import os
import re

import pytest

from tests.live.recorder import Capture, fetch, sysctl
from tests.live.scenes import need
from tests.live.user_stacks import install, opens_by_function, record_apps
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"), pytest.mark.guest(kernels=["6.1", "6.12", "newest"])]

# For a longer run, give their number.
STACKS = int(os.environ.get("KMEM_TEST_STACKS", 30000))
MODULES = "/spare-modules"


def unwinding(capture: Capture) -> str:
    return str(re.findall(r"^kernel stacks +(.*)", capture.run("info").stdout, re.M)[0])


def test_kernel_stacks_equal_the_helpers(guest: Machine, kmem: Kmem) -> None:
    """Two modules take turns, so that each can be loaded where the other was."""
    need("ip", "tc")
    guest.write("mixed.sh", f"""
        TC=/usr/bin/tc
        rmmod dummy sch_drr 2>/dev/null || true
        for round in $(seq {STACKS // 30000}); do
            kmem-workload loop=1500 touch-pages=2000 timer-allocs=300 connections=200 forks=5 \\
                threads=20 vmallocs=50 bpf-percpu=50 >/dev/null
            for turn in 1 2; do
                # kmem needs a moment to read a module's symbols.
                pause=$((round * turn == 1 ? 3 : 0))
                insmod {MODULES}/dummy/*.ko numdummies=3; sleep $pause; rmmod dummy
                insmod {MODULES}/sch_drr/*.ko; $TC qdisc add dev lo root handle 1: drr
                $TC class add dev lo classid 1:1 drr; sleep $pause
                $TC qdisc del dev lo root; rmmod sch_drr
            done
        done""")
    guest.run("KMEM_CHECK_STACKS=1 kmem record --source=bpf -m 64M -g -e page,percpu --no-snapshot "
              "-- sh -e mixed.sh", timeout=3000)
    capture = fetch(guest, kmem)
    print(unwinding(capture))
    own, checked, helped = map(int, re.findall(r"\d+", unwinding(capture)))
    assert own == checked >= STACKS and helped < own / 5, unwinding(capture)
    stacks = "\n".join(row["stack"] for row in capture.report("stack", "--domain=all")["rows"])
    for frame in ("asm_exc_page_fault", "asm_sysvec_apic_timer_interrupt", "drr_change_class",
                  "dummy_init_module", "ret_from_fork"):
        assert frame in stacks


def test_a_difference_switches_the_unwinder_off(guest: Machine, kmem: Kmem) -> None:
    """The kernel's helper then cuts deep stacks short, and kmem's unwinder does not."""
    with sysctl(guest, "kernel.perf_event_max_stack", 13):
        guest.run("kmem record --source=bpf -g --no-snapshot -- "
                  "kmem-workload eventfd=300 connections=300 eventfd=200")
    capture = fetch(guest, kmem)
    assert "a check showed kmem's own unwinder to differ" in unwinding(capture)
    assert sum(capture.eventfds("comm").values()) == 500


def test_a_leak_is_named_by_the_applications_function(guest: Machine, kmem: Kmem) -> None:
    install(guest, "c", "app")
    # Stacks lack user frames while the unwinder is behind, and an emulated one takes seconds to
    # read its first binaries. So it meets them all before the run that is counted.
    capture = record_apps(guest, kmem, """
        mkfifo input ready; ln -sf app rehearsal
        ./rehearsal 1 0 </dev/null; kmem-workload timer-allocs=1; sleep 5
        ./app 200 10000 <>input >ready & echo $! >pid
        kmem-workload timer-allocs=20; read -r _ <ready""")
    guest.run("kill $(cat pid)")
    opens = opens_by_function(capture, "app")
    assert opens["load_template"] == 200 and 2000 < opens["serve_request"] <= 4000
    assert "openat() from load_template" in capture.run("report", "--view=leaks").stdout
    report = capture.report("context,stack")
    assert 50 < report["summary"]["user_stack_percent"] < 100
    assert any(re.match(r"_start;.*;main;load_template;\w*open\w*;entry_SYSCALL_64", row["stack"])
               for row in report["rows"])
    in_interrupts = [row for row in capture.rows("context,user_function,stack")
                     if row["context"] != "task"]
    assert in_interrupts and not any(row["user_function"] or "libc" in row["stack"]
                                     for row in in_interrupts)
