"""The shipped decoders, and counted tracepoints, beside either source."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.live.scenes import (EVENTFD, RINGS, Once, Scene, need, only, parent_of, record,
                               total, with_source)
from tests.machine import Kmem, Machine, does_not_apply

pytestmark = pytest.mark.every_kernel

PAGE_SIZE = 4096
PAGES = 3000
# What the workload's own stack and heap may add, or a CPU's batch of pages may hold back.
STRAY_PAGES = 64
CGROUPS = 37
AREAS = 40
EVENTFDS = 250
COUNTED = "syscalls:sys_enter_eventfd2"
ALLOCATOR = re.compile(r"alloc_pages|alloc_frozen|folio_alloc|vma_alloc|free_pages|get_zeroed|"
                       r"pcpu_alloc|alloc_percpu|vmalloc|vm_area|vmap|trace|\[unknown\]|^0x")


def traces_vmalloc(machine: Machine) -> bool:
    event = "/sys/kernel/tracing/events/vmalloc/alloc_vmap_area"
    return machine.run(f"[ -d {event} ]", check=False).status == 0


def record_all(machine: Machine, source: str) -> Scene:
    decoders = f"page,percpu,{COUNTED}" + (",vmalloc" if traces_vmalloc(machine) else "")
    return record(machine, f"--source {source} -G {parent_of(machine)} -e {decoders}", f"""
        kmem-workload cgroup=$CG/kept touch-pages={PAGES} hold
        kmem-workload cgroup=$CG/released touch-pages={PAGES}
        kmem-workload cgroup=$CG/percpu cgroups=$CG/percpu:{CGROUPS}:0
        kmem-workload cgroup=$CG/vmalloc vmallocs={AREAS}
        kmem-workload cgroup=$CG/counted comm=first eventfd={EVENTFDS} comm=second eventfd=7""")


@pytest.fixture
def scene(machine: Machine, source: str, once: Once) -> Scene:
    return once(with_source(record_all, source), machine)


def test_touched_pages_are_counted_and_held(scene: Scene, kmem: Kmem) -> None:
    top = scene.rows(kmem, "kept", "--domain=page", "--sort=function,order,cache")[0]
    assert (top["order"], top["cache"]) == (0, "movable")
    assert PAGES <= top["allocs"] <= PAGES + STRAY_PAGES
    assert PAGES <= top["live"] <= top["allocs"]
    assert top["bytes_alloc"] == top["allocs"] * PAGE_SIZE
    assert re.search("anon|fault|pte_missing|folio_prealloc", top["function"])


def test_the_pages_of_a_process_that_ended_are_freed(scene: Scene, kmem: Kmem) -> None:
    top = scene.rows(kmem, "released", "--domain=page", "--sort=function")[0]
    assert top["frees"] >= PAGES - STRAY_PAGES and top["unseen_frees"] == 0


def test_each_new_cgroup_takes_percpu_memory(scene: Scene, kmem: Kmem) -> None:
    rows = scene.rows(kmem, "percpu*", "--domain=percpu", "--sort=callsite,size_per_cpu",
                      "--filter", "function=*rstat_init")
    assert rows
    for row in rows:
        assert (row["allocs"], row["live"]) == (CGROUPS, CGROUPS)
        assert row["bytes_alloc"] >= CGROUPS * row["size_per_cpu"] > 0


def test_vmalloc_areas_are_counted_and_paired(machine: Machine, scene: Scene, kmem: Kmem) -> None:
    if not traces_vmalloc(machine):
        does_not_apply("this kernel has no vmalloc tracepoints")
    row = only(scene.rows(kmem, "vmalloc", "--domain=vmalloc", "--sort=function"), allocs=AREAS)
    assert re.search("bpf_prog_alloc|get_filter", row["function"])
    assert (row["frees"], row["bytes_alloc"]) == (AREAS, AREAS * 2 * PAGE_SIZE)  # with its guard


@pytest.mark.parametrize("domain", ["page", "percpu", "vmalloc"])
def test_call_sites_lie_outside_the_allocator(machine: Machine, scene: Scene, kmem: Kmem,
                                              domain: str) -> None:
    if domain == "vmalloc" and not traces_vmalloc(machine):
        does_not_apply("this kernel has no vmalloc tracepoints")
    rows = scene.rows(kmem, "*", f"--domain={domain}", "--sort=function")
    functions = [row["function"] for row in rows if row["allocs"]]
    # These two take pages on vmalloc's behalf, and so are callers of the page allocator.
    callers = ("__vmalloc", "vm_area_alloc_pages", "vmap_", "__vmap") if domain == "page" else ()
    assert functions
    assert [name for name in functions
            if ALLOCATOR.search(name) and not name.startswith(callers)] == []


def test_a_tracepoint_without_a_decoder_is_counted(scene: Scene, kmem: Kmem) -> None:
    rows = scene.rows(kmem, "counted", f"--domain={COUNTED}", "--sort=comm")
    assert [(row["comm"], row["events"]) for row in rows] == [("first", EVENTFDS), ("second", 7)]
    assert rows[0]["allocs"] == 0 and rows[0]["live_bytes"] is None


def test_the_table_of_a_counted_tracepoint_shows_its_hits(scene: Scene, kmem: Kmem) -> None:
    assert re.search(rf"\b{EVENTFDS + 7}\b", scene.text(kmem, "counted", f"--domain={COUNTED}"))


def test_other_domains_stay_out_of_the_slab(scene: Scene, kmem: Kmem) -> None:
    assert total(scene.rows(kmem, "counted", "--filter", EVENTFD), "allocs") == EVENTFDS + 7
    assert scene.report(kmem, "kept")["summary"]["bytes_alloc"] < PAGES * PAGE_SIZE / 10


def test_the_overview_names_the_other_domains(scene: Scene, kmem: Kmem) -> None:
    (hint,) = re.findall(".*for --domain.*", scene.text(kmem, "*"))
    assert all(name in hint for name in ("page", "percpu", COUNTED))


def test_the_slab_can_be_left_out(machine: Machine, kmem: Kmem) -> None:
    scene = record(machine, f"--no-slab -e {COUNTED}", "kmem-workload cgroup=$CG/a eventfd=12")
    report = scene.report(kmem, "a", "--sort=cgroup")
    assert report["summary"]["domain"] == COUNTED
    assert total(report["rows"], "events") == 12


def test_the_list_says_what_this_kernel_can_serve(machine: Machine) -> None:
    listing = machine.run("kmem list decoders").stdout
    usable = {name: "[available]" in re.findall(rf"^{name} .*", listing, re.MULTILINE)[0]
              for name in ("slab", "page", "percpu", "vmalloc")}
    assert usable == {"slab": True, "page": True, "percpu": True,
                      "vmalloc": traces_vmalloc(machine)}, listing


def test_a_missing_tracepoint_is_refused_before_any_file_is_touched(machine: Machine) -> None:
    machine.write("kmem.data", "precious")
    result = machine.run(f"kmem record {RINGS} -e kmem:no_such_event -- touch ran", check=False)
    assert result.status in (1, 2) and "kmem:no_such_event" in result.stderr
    assert machine.run("ls; cat kmem.data").stdout == "kmem.data\nprecious"


TWIN_KEYS = {"page": "order,migratetype", "percpu": "size_per_cpu"}


def record_with_twins(machine: Machine) -> Scene:
    """A user's copy of a shipped decoder always runs on perf's records, beside the original."""
    need("cc")
    root = Path(__file__).parents[2]
    with tempfile.NamedTemporaryFile() as plugin:
        for name in TWIN_KEYS:
            code = (root / f"plugins/{name}.c").read_text()
            subprocess.run(["cc", "-shared", "-fPIC", f"-I{root}/include", "-o", plugin.name, "-xc",
                            "-"], input=code.replace(f'.name = "{name}"', f'.name = "{name}_twin"'),
                           text=True, check=True)
            machine.write(f"{name}_twin.so", Path(plugin.name).read_bytes())
    twins = " ".join(f"--plugin {name}_twin.so" for name in TWIN_KEYS)
    return record(machine, f"--source bpf -e page,percpu {twins}", f"""
        kmem-workload cgroup=$CG/twins touch-pages={PAGES} pipes=4 pipe-rings=5 \\
            cgroups=$CG/twins:{CGROUPS}:0""")


@pytest.mark.parametrize("domain, least", [("page", PAGES), ("percpu", CGROUPS)])
def test_bpf_gives_what_the_plugin_would(machine: Machine, source: str, once: Once, kmem: Kmem,
                                         domain: str, least: int) -> None:
    if source != "bpf":
        does_not_apply("the plugins themselves decode for perf")
    scene = once(record_with_twins, machine)
    keys = f"--sort=cgroup,tid,cpu,ptr,callsite,stack,cache,size,gfp,{TWIN_KEYS[domain]}"
    ours, twins = (scene.rows(kmem, "twins*", f"--domain={name}", keys, "--limit=0")
                   for name in (domain, f"{domain}_twin"))
    compared = [*keys.removeprefix("--sort=").split(","), "allocs", "frees", "bytes_req"]
    assert re.search("through BPF +slab, page, percpu", kmem.run("info", scene.capture).stdout)
    assert total(ours, "allocs") >= least
    assert (sorted(repr([row[name] for name in compared]) for row in ours)
            == sorted(repr([row[name] for name in compared]) for row in twins))
