"""After a plain recording of an incident, the first finding or row names its container."""

import re
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Callable

import pytest

from tests.cli.terminal import on_terminal, screen_lines, width
from tests.live import incidents
from tests.live.incidents import MIB, figures
from tests.live.recorder import Row
from tests.live.scenes import Once, only, total
from tests.machine import Kmem, Machine

pytestmark = pytest.mark.guest(kernels=["6.12", "newest"])

LIMIT = 16 * MIB
FLOWS = 5000
LEAK_RATE, LEAK_SECONDS = 3, 12
PAGES = "-e page,percpu"

# `in NAME STEP...` runs the workload in a container. The guilty one has the incident's name.
SCRIPTS = {
    "probe": f"mkdir probed; in probe lookups=probed:{incidents.PROBES}",
    "job": f"mkdir job; in job lookups=job:{incidents.JOB_PROBES}; rmdir $CG/lxc.payload.job",
    "stalled": "in stalled stall=20 hold",
    "database": f"in database page-tables={incidents.PAGE_TABLES} hold",
    "threads": f"in threads threads={incidents.THREADS} hold",
    "array": f"in array bpf-array={incidents.ARRAY_MIB} hold",
    "hash": f"in hash bpf-hash={incidents.HASH_VALUES} hold",
    "watcher": f"""mkdir watched; : >watched/file; in watcher watch=watched hold
                   in opener opens=watched/file:{incidents.OPENS}""",
    "server": f"in server serve={incidents.CONNECTIONS}:$CG/lxc.payload.client hold",
    "flows": f"in flows flows={FLOWS}",
    "victim": f"""mkdir $CG/lxc.payload.victim; echo {LIMIT} >$CG/lxc.payload.victim/memory.max
                  sh -c 'echo $$ >victim.pid; exec "$@"' - kmem-workload \\
                      cgroup=$CG/lxc.payload.victim unshare=ipc messages=100000 || sleep 1
                  rmdir $CG/lxc.payload.victim""",
    "leaker": f"""in churner churn={LEAK_SECONDS} &
                  in leaker leak={LEAK_RATE}:{LEAK_SECONDS} hold""",
    "ring": f"in ring packet-ring={incidents.RING_MIB} hold",
}
TOP_KINDS = {"probe": "slab", "job": "slab", "stalled": "sock", "database": "pagetables",
             "threads": "stacks", "array": "vmalloc", "hash": "slab", "watcher": "slab",
             "flows": "slab"}
WITH_CONNTRACK = """
    for module in /spare-modules/nf_conntrack/*; do
        case $module in
        *conntrack*) insmod $module enable_hooks=1 ;;
        *) insmod $module 2>/dev/null || true ;;
        esac
    done
    trap 'rmmod nf_conntrack' EXIT"""


@dataclass(frozen=True)
class Incident:
    capture: Path
    stat: dict[str, int]  # of the guilty container, afterwards
    victim: int

    def report(self, kmem: Kmem, *options: str) -> Any:
        return kmem.json("report", "-i", self.capture, *options)

    def rows(self, kmem: Kmem, *options: str) -> list[Row]:
        return list(self.report(kmem, *options)["rows"])

    def screen(self, kmem: Kmem, *options: str) -> str:
        lines = screen_lines(on_terminal([kmem.path, "report", "-i", self.capture, *options]))
        assert max(map(width, lines[:-1])) <= 80 and len(lines) < 24, "\n".join(lines)
        return "\n".join(lines)


def first_finding(report: Any) -> tuple[str, str]:
    return report["advice"][0]["container"], report["advice"][0]["finding"]


def stage(guest: Machine, name: str, options: str) -> Incident:
    parent = guest.cgroup("").directory.rstrip("/")
    script = re.sub(r"\bin (\w+)", r"kmem-workload cgroup=$CG/lxc.payload.\1",
                    f"in bystander eventfd=2000 hold\n{SCRIPTS[name]}")
    guest.write("incident.sh", f"CG={parent}\n{script}")
    guest.run(f"""{WITH_CONNTRACK if name == "flows" else ""}
        echo 0 >victim.pid
        kmem record {options} -- sh -e incident.sh
        cp {parent}/lxc.payload.{name}/memory.stat . || : >memory.stat""", timeout=600)
    return Incident(guest.fetch("kmem.data"), figures(guest.read("memory.stat").decode()),
                    int(guest.read("victim.pid")))


@cache
def staging(name: str, options: str) -> Callable[[Machine], Incident]:
    return partial(stage, name=name, options=options)


Staged = Callable[..., Incident]


@pytest.fixture
def staged(guest: Machine, once: Once) -> Staged:
    """Stages each incident once. A test asks for one only, as they share its cgroups."""
    return lambda name, options="": once(staging(name, options), guest)


@pytest.mark.parametrize("name, kind", TOP_KINDS.items())
def test_the_first_row_is_the_guilty_container(staged: Staged, kmem: Kmem, name: str,
                                               kind: str) -> None:
    incident = staged(name)
    rows = incident.rows(kmem)
    assert (rows[0]["container"], rows[0]["top_kind"]) == (name, kind), incident.screen(kmem)
    assert only(rows, container="bystander")["growth_bytes"] == pytest.approx(MIB, rel=0.2)
    assert re.search(rf"^CONTAINER .*\n{name} ", incident.screen(kmem), re.M)
    if incident.stat:
        held = incident.stat["kernel"] + incident.stat["sock"]
        assert rows[0]["held_change"] == pytest.approx(held, rel=0.01, abs=512 << 10)


def test_an_exited_job_keeps_its_name_and_does_not_count_twice(staged: Staged, kmem: Kmem) -> None:
    rows = staged("job").rows(kmem)
    assert rows[0]["exited"]
    assert rows[0]["growth_bytes"] == pytest.approx(incidents.JOB_PROBES * 200, rel=0.02)
    assert only(rows, container="[exited]")["growth_bytes"] < MIB / 4


def test_what_nobody_pays_for_counts_for_its_sender(staged: Staged, kmem: Kmem) -> None:
    first = staged("flows").rows(kmem)[0]
    assert (first["top_function"], first["top_live"]) == ("__nf_conntrack_alloc", FLOWS)
    assert first["held_change"] < MIB / 4 < first["growth_bytes"]


@pytest.mark.parametrize("name, kind", [("stalled", "sock"), ("database", "pagetables")])
def test_what_the_trace_lacks_is_said_with_the_option_that_sees_it(staged: Staged, kmem: Kmem,
                                                                   name: str, kind: str) -> None:
    incident = staged(name)
    first = incident.rows(kmem)[0]
    assert first["explained_bytes"] < first["growth_bytes"] / 10
    assert first["growth_bytes"] == pytest.approx(first["held_change"], rel=0.02)
    assert re.search(rf"MiB of {kind} is unexplained: kmem record -e page$", incident.screen(kmem),
                     re.M)


@pytest.mark.parametrize("name, kind", [("stalled", "sock"), ("database", "pagetables")])
def test_all_domains_add_up_to_the_kernels_figure(staged: Staged, kmem: Kmem, name: str,
                                                  kind: str) -> None:
    incident = staged(name, PAGES)
    rows = incident.rows(kmem, "--domain=all", f"--filter=owner={name}", "--sort=kind,live_bytes")
    held = incident.stat["kernel"] + incident.stat["sock"]
    assert rows[0]["kind"] == kind
    assert total(rows, "live_bytes") == pytest.approx(held, rel=0.1)
    assert total(rows, "held_change") == pytest.approx(held, rel=0.02)
    overview = incident.report(kmem)
    assert overview["rows"][0]["explained_bytes"] == pytest.approx(held, rel=0.1)
    assert re.match("skb_page_frag_refill|pte_alloc_one", overview["holding"][0]["callsite"])


@pytest.mark.usefixtures("bpf")
@pytest.mark.parametrize("name, allocator, site, count", [
    ("watcher", "opener", "inotify_handle_inode_event", 2 * incidents.OPENS),
    ("hash", "[interrupt]", "alloc_bulk", incidents.HASH_VALUES),
    ("server", "[interrupt]", "sk_prot_alloc", incidents.CONNECTIONS)])
def test_the_owner_pays_for_what_another_allocated(staged: Staged, kmem: Kmem, name: str,
                                                   allocator: str, site: str, count: int) -> None:
    incident = staged(name)
    rows = incident.rows(kmem, "--sort=owner,container,function")
    row = only(rows, owner=name, container=allocator, function=site)
    assert row["live"] == pytest.approx(count, rel=0.01)
    owned = total([row for row in rows if row["owner"] == name], "charged_bytes")
    assert owned == pytest.approx(incident.stat["slab"], rel=0.03, abs=256 << 10)


def test_both_ends_of_the_connections_lead(staged: Staged, kmem: Kmem) -> None:
    assert {row["container"] for row in staged("server").rows(kmem)[:2]} == {"server", "client"}


def test_perf_cannot_know_the_owner_and_the_report_says_so(staged: Staged, kmem: Kmem) -> None:
    report = staged("watcher", "--source=perf").report(kmem)
    assert report["rows"][0]["container"] == "watcher"
    assert "the trace and the kernel disagree: watcher" in "".join(report["summary"]["warnings"])


def test_memory_that_no_container_pays_for_leads_when_it_is_large(staged: Staged,
                                                                  kmem: Kmem) -> None:
    first = staged("ring").rows(kmem)[0]
    assert (first["container"], first["top_kind"]) == ("[uncharged]", "pages")
    assert first["growth_bytes"] == pytest.approx(incidents.RING_MIB * MIB, rel=0.03)


@pytest.mark.parametrize("options", ["", "--source=perf"])
def test_an_oom_kill_is_kept_with_what_the_victim_held(staged: Staged, kmem: Kmem,
                                                       options: str) -> None:
    incident = staged("victim", options)
    report = incident.report(kmem)
    [kill] = report["oom_kills"]
    assert (kill["container"], kill["pid"], kill["comm"], kill["limit"]) == (
        "victim", incident.victim, "kmem-workload", LIMIT)
    assert kill["limited_cgroup"] == kill["cgroup"] and kill["cgroup"].endswith(".victim")
    assert first_finding(report) == ("victim", "oom kill")
    assert re.search(r"^OOM kill in victim (.*\n)*Next: .* --at oom$", incident.screen(kmem), re.M)
    assert "OOM kills" in incident.screen(kmem, "--view=timeline")
    for moment in ("--at=oom", "--at=peak", f"--time={kill['wall_time']}"):
        first = incident.rows(kmem, moment)[0]
        assert (first["container"], first["top_function"]) == ("victim", "load_msg")
        assert first["live_bytes"] == pytest.approx(LIMIT, rel=0.05)


def test_a_slow_leak_comes_first_and_is_one_finding(staged: Staged, kmem: Kmem) -> None:
    incident = staged("leaker", "-g")
    report = incident.report(kmem)
    assert first_finding(report) == ("leaker", "steady growth")
    assert report["advice"][0]["command"].endswith("--view=leaks")
    findings = incident.report(kmem, "--view=leaks", "--min-age=0")["findings"]
    finding = only(findings, container="leaker", trend="growing")
    assert finding is findings[0] and finding["syscall"] == "timerfd_create"
    assert finding["live"] == finding["paths"] * LEAK_RATE * LEAK_SECONDS and finding["paths"] >= 3


@pytest.mark.guest(kernels=["6.12"])
def test_the_recorder_neither_grows_nor_holds_its_rings(guest: Machine, kmem: Kmem) -> None:
    cgroup = guest.cgroup("lxc.payload.recorder")
    guest.run(f"kmem-workload {cgroup.join} exec kmem record -m 64M -- true")
    row = only(kmem.json("report", "-i", guest.fetch("kmem.data"))["rows"], container="recorder")
    assert abs(row["held_change"]) < MIB and row["held_bytes"] < 16 * MIB


@pytest.mark.guest(kernels=["6.12"])
def test_a_selection_has_what_it_pays_for_and_no_other_holder(guest: Machine, kmem: Kmem) -> None:
    watcher, opener = guest.cgroup("lxc.payload.watcher"), guest.cgroup("lxc.payload.opener")
    guest.run(f"""mkdir watched; : >watched/file
                  kmem-workload {watcher.join} watch=watched hold
                  kmem record -G watcher -- kmem-workload {opener.join} opens=watched/file:500""")
    capture = guest.fetch("kmem.data")
    [row] = kmem.json("report", "-i", capture)["rows"]
    assert (row["container"], row["top_live"]) == ("watcher", 1000)
    assert kmem.json("report", "-i", capture, "--sort=container")["rows"] == []


@pytest.mark.guest(kernels=["6.12"])
def test_top_shows_an_idle_holder_unless_it_takes_no_snapshots(guest: Machine) -> None:
    guest.run(f"kmem-workload {guest.cgroup('lxc.payload.idle').join} bpf-array=64 hold")
    assert re.search(r"^idle .* 64\.\d MiB", guest.run("kmem top -b -n 1 -l 3").stdout, re.M)
    assert "idle" not in guest.run("kmem top -b -n 1 --no-snapshot").stdout


@pytest.mark.guest(kernels=["5.10", "6.1"])
def test_older_kernels_give_growth_and_kills_too(staged: Staged, kmem: Kmem) -> None:
    incident = staged("victim")
    report = incident.report(kmem)
    [kill] = report["oom_kills"]
    assert (kill["container"], kill["pid"], kill["comm"], kill["limit"]) == (
        "victim", incident.victim, "kmem-workload", LIMIT)
    assert first_finding(report) == ("victim", "oom kill")
    bystander = only(report["rows"], container="bystander")
    assert bystander["growth_bytes"] == pytest.approx(MIB, rel=0.5)
