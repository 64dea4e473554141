"""record --sample and top --sample, against workloads whose counts are known."""

import json

import pytest

from tests.live.recorder import EVENTFD, Capture, fetch, on_the_host
from tests.live.scenes import only
from tests.machine import Kmem, Machine, does_not_apply

BURST = 60000


def sample(machine: Machine, kmem: Kmem, script: str, options: str = "") -> Capture:
    machine.write("load.sh", script)
    machine.run(f"kmem record --sample {options} -- sh -e load.sh", timeout=300)
    return fetch(machine, kmem)


@pytest.mark.every_kernel
def test_a_slow_leak_is_exact_and_each_kind_is_covered(machine: Machine, kmem: Kmem,
                                                       bpf: None) -> None:
    leaker, user = machine.cgroup("leaker"), machine.cgroup("user")
    churners = [machine.cgroup(f"churner-{i}") for i in range(2)]
    capture = sample(machine, kmem, "".join(
        [f"kmem-workload {churner.join} churn=10 &\n" for churner in churners]
        + [f"kmem-workload {leaker.join} grow=3:10 hold\n",
           f"kmem-workload {user.join} pipes=4 touch-pages=20000 unshare=net hold\nwait\n"]))
    leak = capture.row(cgroup=leaker.path, function=EVENTFD)
    assert (leak["allocs"], leak["live"], leak["live_bytes_error"]) == (30, 30, 0)
    assert leak["pinned_bytes"] is None and capture.summary["sampled"] is True
    for churner in churners:
        churn = capture.row(cgroup=churner.path, function=EVENTFD)
        assert churn["allocs"] > 1000 and churn["live"] == 0
    stack = capture.row("stack", cgroup=leaker.path, function=EVENTFD)["stack"]
    assert "do_syscall_64" in stack and "eventfd2" in stack
    pages = capture.report("cgroup,function", "--domain=page")["rows"]
    own = [row for row in pages if row["cgroup"] == user.path]
    # The holder says through one more pipe that it is ready.
    assert sum(row["live"] for row in own if "pipe" in row["function"]) - 4 * 16 in (0, 1)
    assert sum(row["bytes_alloc"] for row in own) < 20000 * 4096 / 10, "user pages are among them"
    assert only(capture.report("cgroup", "--domain=percpu")["rows"],
                cgroup=user.path)["live_bytes"] > 0


@on_the_host
def test_a_burst_is_known_to_within_its_error(machine: Machine, kmem: Kmem, bpf: None) -> None:
    # Each has its own recording, as together they would bring the table of samples near its bound.
    # Each holder stays under the usual limit of descriptors.
    rows = [sample(machine, kmem, f"kmem-workload {cgroup.join} eventfd={BURST // 20} hold\n" * 20,
                   "--no-snapshot").row(cgroup=cgroup.path, function=EVENTFD)
            for cgroup in (machine.cgroup(f"burst-{i}") for i in range(10))]
    for row in rows:
        assert row["live"] == pytest.approx(BURST, rel=0.3)
        assert 0 < row["live_bytes_error"] < 0.3 * row["live_bytes"]
    # Fewer than 7 of 10 would happen once in a thousand runs.
    assert sum(abs(row["live_bytes"] * (1 - BURST / row["live"])) <= row["live_bytes_error"]
               for row in rows) >= 7


@on_the_host
def test_a_slow_leak_is_exact_beside_containers_that_fill_the_table(machine: Machine, kmem: Kmem,
                                                                    bpf: None) -> None:
    leaker, crowd = machine.cgroup("leaker"), machine.cgroup("crowd")
    capture = sample(machine, kmem, f"""
        taskset -c 0 kmem-workload {leaker.join} grow=3:15 hold &
        sleep 2
        for each in $(seq 300); do
            kmem-workload cgroup={crowd.directory}/$each eventfd=600 hold
            sleep 0.02
        done
        wait""", "--no-snapshot")
    leak = capture.row(cgroup=leaker.path, function=EVENTFD)
    assert (leak["live"], leak["live_bytes_error"]) == (45, 0)
    kept = capture.report("function", "-G", crowd.path)["rows"]
    assert only(kept, function=EVENTFD)["live"] == pytest.approx(300 * 600, rel=0.1)
    samples = capture.run("script").stdout.count(EVENTFD)
    assert samples > 65536 / 3, "the table never filled"


@on_the_host
def test_every_view_and_format_says_that_it_is_sampled(machine: Machine, kmem: Kmem,
                                                       bpf: None) -> None:
    capture = sample(machine, kmem, "kmem-workload eventfd=3000 hold\n")
    for view in ("overview", "leaks", "frag", "timeline"):
        assert "this is a sample" in capture.run("report", f"--view={view}").stdout
        report = json.loads(capture.run("report", f"--view={view}", "--format=json").stdout)
        assert report["summary"]["sampled"] and report["summary"]["live_bytes_error"] > 0
    for form in ("csv", "folded"):
        assert "this is a sample" in capture.run("report", f"--format={form}").stderr
    assert "live_bytes_error" in capture.run("report", "--format=csv").stdout
    assert "this is a sample" in capture.run("report", "--format=html").stdout
    assert "peak cannot be estimated" in capture.run("report", "--at=peak", check=False).stderr


@on_the_host
def test_top_samples(machine: Machine, bpf: None) -> None:
    cgroup = machine.cgroup("web")
    job = machine.start("kmem top --sample -b -I 500 -s cgroup,function -l 1000")
    machine.wait_until(f"[ -s {job.files}/stdout ]")
    machine.run(f"kmem-workload {cgroup.join} eventfd=50 hold")
    machine.wait_until(f"grep -q {cgroup.path} {job.files}/stdout")
    screens = job.stop().stdout
    assert "sample" in screens and EVENTFD in screens and cgroup.path in screens


@pytest.mark.every_kernel
def test_without_bpf_it_refuses_with_the_reason(machine: Machine, sources: list[str]) -> None:
    if "bpf" in sources:
        does_not_apply("BPF works here")
    result = machine.run("kmem record --sample -d 0.1; ls", check=False)
    assert result.status == 1 and "sampling needs BPF: " in result.stderr
