"""Each language's leak is put down to its function. The compilers come with `tools/test --all`."""

import re
import subprocess

import pytest

from tests.apps import BUILDS, line_of_the_leak
from tests.live.recorder import on_one_guest, on_the_host
from tests.live.scenes import need
from tests.live.user_stacks import OPENS, find_function, install, opens_by_function, record_apps
from tests.machine import Kmem, Machine

pytestmark = pytest.mark.usefixtures("bpf")
COUNT = 100


@on_the_host
@pytest.mark.parametrize("app, function, has_lines", [
    ("go", "main.loadTemplate", True), ("go-pie", "main.loadTemplate", True),
    ("c++", "shop::Catalog<.*ifstream.*>::load", True),
    ("rust", "leaker::shop::load_template", True),
    ("c", "load_template", True), ("c-frame-pointers", "load_template", False),
    ("c-static", "load_template", False), ("c-no-build-id", "load_template", False)])
def test_the_leaking_function_is_named(machine: Machine, kmem: Kmem, app: str, function: str,
                                       has_lines: bool) -> None:
    need(BUILDS[app][1][0], "go")
    install(machine, app, "app")
    cgroup = machine.cgroup("app")
    # The worst that a busy host can do: kmem reads the binary only when the program has ended.
    capture = record_apps(machine, kmem, f"""trap 'kill -CONT $PPID' EXIT; kill -STOP $PPID
        echo $$ >{cgroup.directory}/cgroup.procs
        ./app {COUNT} 3000 </dev/null""", f"-G {cgroup.path}")
    [(name, opens)] = [item for item in opens_by_function(capture, "app").items()
                       if re.fullmatch(function, item[0] or "")]
    # Go's first os.Open() also sets up its poller.
    assert COUNT <= opens <= COUNT + 3
    profile = capture.path.with_suffix(".pb.gz")
    capture.run("report", "--format=pprof", f"--output={profile}")
    places = subprocess.run(["go", "tool", "pprof", "-raw", profile], capture_output=True,
                            text=True, check=True).stdout
    assert bool(re.search(rf"{re.escape(name)} \S*{BUILDS[app][0]}:{line_of_the_leak(app)}\b",
                          places)) == has_lines


@on_the_host
def test_node_gets_the_names_of_its_perf_map(machine: Machine, kmem: Kmem) -> None:
    need("node")
    machine.write("app.js", f"""
        function loadTemplate() {{ return require("fs").openSync("/dev/null"); }}
        console.log(process.pid);
        let left = {COUNT};
        const timer = setInterval(() => left-- ? loadTemplate() : clearInterval(timer), 20);""")
    capture = record_apps(machine, kmem, "node --perf-basic-prof --no-logfile-per-isolate "
                          "--interpreted-frames-native-stack app.js >pid")
    pid = int(machine.run("rm /tmp/perf-$(cat pid).map; cat pid").stdout)
    assert sum(row["allocs"] for row in capture.rows("user_function", pid=pid, function=OPENS)
               if re.search(r"\bloadTemplate .*app.js:2", row["user_function"] or "")
               ) >= 0.8 * COUNT


@on_one_guest
def test_a_perf_data_keeps_its_user_frames(machine: Machine, kmem: Kmem) -> None:
    need("perf", "nm", "readelf")
    install(machine, "c-static", "app")
    machine.run("perf record -q -a -g --buildid-all --no-buildid-cache -e kmem:kmem_cache_alloc "
                "-o perf.data -- ./app 5 0 </dev/null; cp /proc/kallsyms .")
    code, build_id = find_function(machine.fetch("app"), "__libc_open64")
    rows = kmem.json("report", machine.fetch("perf.data"), "--kallsyms", machine.fetch("kallsyms"),
                     "--sort=stack", "--filter=comm=app")
    assert sum(row["allocs"] for row in rows["rows"] if OPENS in row["stack"] and any(
        int(offset, 16) in code
        for offset in re.findall(rf"app\+0x(\w+)\[{build_id[:8]}];entry", row["stack"]))) >= 5 * 21
