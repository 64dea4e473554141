"""Piles of anonymous objects get their own subsystem as evidence, or none."""

import json
import re
from dataclasses import dataclass
from typing import Any

import pytest

from tests.guest.module import build_piles
from tests.live.recorder import Row
from tests.live.scenes import load_modules, need, only
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("scan"),
              pytest.mark.guest(kernels=["6.1", "6.12", "newest"], fresh=True)]

IN_THE_MODULE = 8000
MARKER = "kmem-must-never-show-this"
NOTICEABLE = 256 << 10


@dataclass(frozen=True)
class Pile:
    script: str
    count: int
    subsystem: str  # a pattern for "symbol [module]"
    must_be_found: bool = True


def batch(program: str, count: int, line: str) -> str:
    """The line is for awk's printf, which gets a number, and then its high and its low byte."""
    return (f"awk 'BEGIN {{ for (i = 1; i <= {count}; i++) "
            f'printf "{line}\\n", i, i / 256, i % 256 }}\' | /usr/bin/{program} -')


PILES = {
    "neighbours": Pile(batch("ip -batch", 4000, "neigh add lladdr 2:0:0:0:0:%.0s1 10.9.%d.%d "
                                                "dev dummy0 nud permanent"), 4000, "arp_|neigh_"),
    "qdiscs": Pile("/usr/bin/tc qdisc add dev dummy0 root handle ffff: drr\n"
                   + batch("tc -batch", 1500, "class add dev dummy0 classid ffff:%x drr"),
                   1500, "fifo_|qdisc_|drr"),
    "devices": Pile(batch("ip -batch", 150, "link add pile%d type dummy"), 150, r"\[dummy]"),
    "rules": Pile("/usr/bin/nft 'add table t; add chain t c'\n"
                  + batch("nft -f", 4000, "add rule t c tcp dport %d ip saddr 10.8.%d.%d accept"),
                  4000, r"\[nf_tables]"),
    "elements": Pile("/usr/bin/nft 'add set t s { type ipv4_addr; }'\n"
                     + batch("nft -f", 12000, "add element t s { 10.%.0s7.%d.%d }"),
                     12000, r"\[nf_tables]", False),
    "routes": Pile(batch("ip -batch", 8000, "route add 10.%.0s6.%d.%d dev dummy0"), 8000, "fib",
                   False),
    "uptimes": Pile("$WORK open=/proc/uptime:12000 hold", 12000, "uptime_proc_show"),
    "eventfds": Pile("$WORK eventfd=8000 hold", 8000, "eventfd", False),
    "timerfds": Pile("$WORK timerfd=4000 hold", 4000, "timerfd"),
    "operations": Pile("insmod piles.ko", IN_THE_MODULE, r"piles_ops \[piles]"),
    "list": Pile("", IN_THE_MODULE, r"piles_list \[piles]"),
}
# What the piles bring along: the devices' directories in sysfs and their tables of settings.
COMPANIONS = r"net|ipv[46]|addrconf|mld_|dev|sysctl|kernfs|sysfs|kobj"


def sample(guest: Machine, options: str = "") -> Any:
    return json.loads(guest.run(f"kmem snapshot --view=objects --format=json {options}").stdout)


def words(row: Row) -> str:
    return f"{row['symbol']} [{row['module']}]"


def count_in(rows: list[Row], cache: str, size: int) -> float:
    """A cgroup pays for 8 bytes more than an object has."""
    return float(sum(row["held_bytes"] / (size + 8 * (row["container"] != "[uncharged]"))
                     for row in rows if row["cache"] == cache))


def test_each_pile_gets_its_subsystem_or_nothing(guest: Machine, kernel: str, kmem: Kmem) -> None:
    need("ip", "tc", "nft")
    load_modules(guest, "dummy", "nf_tables", "sch_drr")
    guest.write("piles.ko", build_piles(kernel))
    before = {words(row) for row in sample(guest)["rows"]}
    guest.run(f"WORK='kmem-workload {guest.cgroup('piles', create=False).join}'\n"
              "/usr/bin/ip link set dummy0 up\n"
              + "\n".join(pile.script for pile in PILES.values()), timeout=600)
    rows = sample(guest)["rows"]
    print(*(f"{row['container']} {row['cache']} {row['share']:.0f}% {row['held_bytes']} "
            f"{row['evidence']} {words(row)}" for row in rows if row["held_bytes"] > 1e5), sep="\n")
    caches = {name: (int(count), int(size)) for name, count, size in re.findall(
        r"^(\S+) +(\d+) +\d+ +(\d+)", guest.read("/proc/slabinfo").decode(), re.M)}
    for name, pile in PILES.items():
        found = [row for row in rows if row["evidence"] and re.search(pile.subsystem, words(row))]
        if pile.must_be_found:
            assert any(abs(count_in(found, cache, size) - pile.count) <= count / 10 < pile.count
                       for cache, (count, size) in caches.items()), name
    known = "|".join([COMPANIONS, *(pile.subsystem for pile in PILES.values())])
    assert not [row for row in rows if row["evidence"] and row["held_bytes"] >= NOTICEABLE
                and words(row) not in before and not re.search(known, words(row))]
    on_the_list = only(rows, symbol="piles_list", module="piles", evidence="on list")
    assert on_the_list["cache"] == "kmalloc-128"
    plain = only(rows, container="[uncharged]", cache="kmalloc-256", evidence=None)
    assert plain["held_bytes"] >= 0.85 * IN_THE_MODULE * 256

    screen = guest.run("kmem snapshot --filter='container=[uncharged]' --filter=cache=kmalloc-1k")
    assert re.search(r"about \d\d% point at piles_ops \[piles]\n(.*\n)*"
                     r"Next: sudo kmem record -g .*--filter cache=kmalloc-1k$", screen.stdout)
    outputs = guest.run("""kmem snapshot --details -o saved
        for format in table json csv html; do
            kmem snapshot --view=$([ $format = html ] && echo overview || echo objects) \\
                --filter=cache=kmalloc-1k,kmalloc-128 --format=$format
        done""").stdout
    assert "piles_ops" in outputs and MARKER not in outputs and "leak" not in screen.stdout
    assert "piles_ops" in kmem.run("report", guest.fetch("saved"), "--view=objects").stdout


@pytest.mark.guest(boot="init_on_alloc=0")
def test_a_previous_occupants_pointer_is_no_evidence(guest: Machine, kernel: str) -> None:
    guest.write("piles.ko", build_piles(kernel))
    guest.run(f"kmem-workload timerfd={IN_THE_MODULE + IN_THE_MODULE // 15} keep-every=16 grace=3 "
              "sleep=6 hold; insmod piles.ko")
    rows = sample(guest, "--filter=cache=kmalloc-256,kmalloc-128")["rows"]
    print(*rows, sep="\n")
    plain = only(rows, container="[uncharged]", cache="kmalloc-256", evidence=None)
    assert plain["held_bytes"] >= 0.85 * IN_THE_MODULE * 256
    assert only(rows, symbol="piles_list")["held_bytes"] == pytest.approx(
        IN_THE_MODULE * 128, rel=0.15)
