"""How --user-stacks finds and parses binaries, and what it makes of those that it cannot."""

import re
import subprocess

import pytest

from tests.apps import built
from tests.live.recorder import fetch, on_one_guest, start_recorder, stop_recorder
from tests.live.scenes import await_value
from tests.live.user_stacks import find_function, install, opens_by_function, record_apps
from tests.live.watcher import start_watch
from tests.machine import Kmem, Machine

pytestmark = [pytest.mark.usefixtures("bpf"), on_one_guest]


def test_a_binary_is_found_after_its_process_has_gone(machine: Machine, kmem: Kmem) -> None:
    """kmem is stopped meanwhile. The second's file is then replaced, and the third's deleted."""
    for name in ("gone", "replaced", "deleted"):
        install(machine, "c-static" if name == "replaced" else "c", name)
    machine.run("mkfifo input ready")
    recorder = start_recorder(machine, "--user-stacks --no-snapshot")
    recorder.signal("STOP")
    machine.run("""./gone 3 0 </dev/null; ./replaced 4 0 </dev/null; cp gone replaced
        ./deleted 5 0 <>input >ready & echo $! >pid; read -r _ <ready; rm deleted""")
    recorder.signal("CONT")
    stop_recorder(recorder)
    machine.run("kill $(cat pid)")
    capture = fetch(machine, kmem)
    assert opens_by_function(capture, "gone")["load_template"] == 3
    assert opens_by_function(capture, "deleted")["load_template"] == 5
    # The file that is there now has other functions at those offsets.
    stacks = [row["stack"] for row in capture.rows("stack", comm="replaced")
              if "openat" in row["stack"]]
    assert stacks and all(re.match(r"replaced\+0x\w+\[\w{8}];entry_SYSCALL", stack)
                          for stack in stacks)


def test_a_frame_without_a_name_is_its_binary_and_offset(machine: Machine, kmem: Kmem) -> None:
    install(machine, "c", "app")
    code, build_id = find_function(machine.fetch("app"), "load_template")
    subprocess.run(["strip", stripped := machine.fetch("app")], check=True)
    machine.write("app", stripped.read_bytes())
    capture = record_apps(machine, kmem, "./app 7 0 </dev/null")
    [name] = [name for name, opens in opens_by_function(capture, "app").items() if opens == 7]
    assert int(re.findall(rf"^app\+0x(\w+)\[{build_id[:8]}]$", name)[0], 16) in code
    assert re.search(rf"^binary app +build id {build_id}$", capture.run("info").stdout, re.M)


def test_a_path_is_not_looked_for_outside_the_processs_root(machine: Machine, kmem: Kmem) -> None:
    """Inside its root, the program has a path at which the host has the very same file."""
    install(machine, "c-static", "app")
    recorder = start_recorder(machine, "--user-stacks --no-snapshot")
    recorder.signal("STOP")
    machine.run("mkdir -p root$PWD root/dev; : >root/dev/null; cp app root$PWD; "
                "chroot root $PWD/app 3 0 </dev/null || true")
    recorder.signal("CONT")
    stop_recorder(recorder)
    stacks = [row["stack"] for row in fetch(machine, kmem).rows("stack", comm="app")]
    assert any(stack.startswith("app+0x") for stack in stacks)
    assert not any("load_template" in stack for stack in stacks)


def test_the_parser_has_no_privileges_and_its_death_costs_only_lines(machine: Machine,
                                                                     kmem: Kmem) -> None:
    install(machine, "c", "app")
    recorder = start_recorder(machine, "--user-stacks --no-snapshot")
    machine.run("./app 0 0 </dev/null")
    parser = await_value(lambda: machine.run(f"""
        for pid in $(cat /proc/{recorder.pid}/task/*/children); do
            if grep -q $PWD/app /proc/$pid/maps; then echo $pid; fi
        done""", check=False).stdout.strip())
    status = dict(re.findall(r"^(\w+):\t(\S+)", machine.read(f"/proc/{parser}/status").decode(),
                             re.M))
    assert (status["Uid"], int(status["CapPrm"], 16), status["Seccomp"]) == ("65534", 0, "2")
    assert re.search(r"Max data size +\d+", machine.read(f"/proc/{parser}/limits").decode())
    machine.run(f"kill -KILL {parser}; ./app 6 0 </dev/null")
    stop_recorder(recorder)
    capture = fetch(machine, kmem)
    assert opens_by_function(capture, "app")["load_template"] == 6
    assert not capture.rows(pid=int(parser))


def test_a_damaged_binary_loses_only_its_own_frames(machine: Machine, kmem: Kmem) -> None:
    """The kernel needs nothing of what follows the code and the data, which is most of the file."""
    whole = built("c")
    machine.write("bad", whole[:0x3100] + b"\xff" * (len(whole) - 0x3100))
    install(machine, "c", "good")
    capture = record_apps(machine, kmem, "chmod 755 bad; ./bad 3 0 </dev/null; sleep 1; rm bad; "
                                         "./good 4 0 </dev/null")
    assert opens_by_function(capture, "good")["load_template"] == 4
    assert sum(opens_by_function(capture, "bad").values()) >= 3 * 21
    assert capture.summary["complete"]


def test_top_and_watch_have_the_frames(machine: Machine, kmem: Kmem) -> None:
    install(machine, "c", "app")
    watcher = start_watch(machine, "--sample=always --user-stacks --dir captures")
    app = machine.start("./app 10000 20000")
    top = machine.run("kmem top -b -n 3 --user-stacks --sort=user_function --filter comm=app")
    assert re.search(r"^load_template ", top.stdout, re.M), top.stdout
    await_value(lambda: b"load_template" in watcher.get("/"), watcher.log)
    app.stop()
    watcher.job.stop()
    assert "load_template" in machine.run("kmem report captures --sort=user_function").stdout


def test_it_is_refused_without_bpf(machine: Machine) -> None:
    result = machine.run("kmem record --user-stacks --source=perf -- true", check=False)
    assert result.status == 1 and "--user-stacks needs BPF" in result.stderr
