"""What kmem does and says where the host, or its own container, withholds something."""

import re

import pytest

from tests.live.recorder import AS_NOBODY, EVENTFD, fetch, on_one_guest, sysctl
from tests.machine import Kmem, Machine, Result

TRACEFS = "/sys/kernel/tracing"
WORK = "kmem-workload comm=worker eventfd=25"


def confined(machine: Machine, capabilities: str, arguments: str) -> Result:
    """Runs kmem as root with only the named capabilities."""
    kept = "".join(f",+{name}" for name in capabilities.split())
    return machine.run(f"setpriv --bounding-set=-all{kept} --inh-caps=-all kmem {arguments}",
                       check=False)


def assert_refusal(result: Result, cause: str, remedy: str) -> None:
    assert (result.status, result.stdout) == (1, ""), result.stderr
    assert re.search(f"^kmem: .*({cause}).*\n +.*({remedy})", result.stderr, re.MULTILINE), (
        result.stderr)


@pytest.mark.every_kernel
def test_auto_takes_bpf_where_it_can_and_else_says_why(machine: Machine, kmem: Kmem,
                                                       sources: list[str]) -> None:
    said = machine.run("kmem record -- true").stderr
    assert fetch(machine, kmem).summary["source"] == sources[0]
    assert f"source {sources[0]}" in said
    assert bool(re.search(r"not BPF: .*(6\.1|without BPF)", said)) == (sources[0] == "perf")


@pytest.mark.guest(kernels=["5.10"])
def test_bpf_is_refused_on_an_old_kernel(guest: Machine) -> None:
    assert_refusal(guest.run("kmem record --source=bpf -- true", check=False),
                   r"6\.1|without BPF", "--source=perf")


@pytest.mark.parametrize("source", ["bpf"], indirect=True)
def test_without_cap_bpf_it_falls_back_to_perf(guest: Machine, kmem: Kmem, source: str) -> None:
    # Above 2, Debian's kernels want CAP_SYS_ADMIN for any perf event.
    with sysctl(guest, "kernel.perf_event_paranoid", 2):
        result = confined(guest, "cap_38 syslog", f"record -- {WORK}")  # 38 is CAP_PERFMON
        forced = confined(guest, "cap_38 syslog", "record --source=bpf -- true")
    assert result.status == 0 and re.search("using perf.*CAP_BPF", result.stderr), result.stderr
    capture = fetch(guest, kmem)
    assert capture.summary["source"] == "perf" and "CAP_BPF" in capture.run("info").stdout
    assert capture.eventfds("comm")["worker"] == 25
    assert_refusal(forced, "CAP_BPF", "--source=perf")


def test_the_documented_capabilities_are_enough(guest: Machine, kmem: Kmem, source: str) -> None:
    with sysctl(guest, "kernel.perf_event_paranoid", 2):
        result = confined(guest, "cap_38 cap_39 syslog ipc_lock",  # CAP_PERFMON and CAP_BPF
                          f"record --source={source} -- {WORK}")
    assert result.status == 0, result.stderr
    assert fetch(guest, kmem).eventfds("comm")["worker"] == 25


@pytest.mark.guest(kernels=["6.1"])
@pytest.mark.usefixtures("bpf")
def test_they_are_enough_for_bpf_without_hooks_or_kfuncs(guest: Machine, kmem: Kmem) -> None:
    with sysctl(guest, "kernel.ftrace_enabled", 0):
        test_the_documented_capabilities_are_enough(guest, kmem, "bpf")


def test_root_without_capabilities_is_told_what_it_lacks(guest: Machine) -> None:
    assert_refusal(confined(guest, "", "record -- true"), "denied|not permitted", "CAP_PERFMON")
    assert guest.run("ls").stdout == ""


def test_a_user_is_told_to_become_root(guest: Machine) -> None:
    guest.run("chmod 777 .")
    assert_refusal(guest.run(f"{AS_NOBODY} kmem record -- true", check=False),
                   "denied|not permitted", "root|sudo")
    assert guest.run("ls").stdout == ""


@pytest.mark.guest(kernels=["6.12"])
def test_tracefs_is_mounted_if_possible_and_else_asked_for(guest: Machine, kmem: Kmem) -> None:
    def without_tracefs(command: str) -> Result:
        return guest.run(f"unshare -m /bin/sh -ec 'umount {TRACEFS}; {command}'", check=False)

    assert_refusal(without_tracefs("setpriv --bounding-set=-sys_admin kmem record -- true"),
                   "tracefs", "mount")
    assert without_tracefs(f"kmem record --source=perf -- {WORK}").status == 0
    assert fetch(guest, kmem).eventfds("comm")["worker"] == 25


def test_hidden_kallsyms_give_addresses_and_the_remedy(guest: Machine, kmem: Kmem,
                                                       source: str) -> None:
    with sysctl(guest, "kernel.kptr_restrict", 2):
        said = guest.run(f"kmem record --source={source} -- {WORK}").stderr
        assert guest.run("sysctl -n kernel.kptr_restrict").stdout == "2\n"
    capture = fetch(guest, kmem)
    assert "kptr_restrict" in said and "kptr_restrict" in capture.warnings
    start, end = (int(address, 16) for address in guest.run(
        f"grep -m1 -A1 ' [tT] {EVENTFD}$' /proc/kallsyms | cut -d' ' -f1").stdout.split())
    assert [row["allocs"] for row in capture.rows("callsite", comm="worker")
            if start < int(row["callsite"], 16) <= end] == [25]


@pytest.mark.every_kernel
def test_check_passes_for_root_and_tells_the_sources(machine: Machine, sources: list[str]) -> None:
    output = machine.run("kmem check").stdout
    assert "kmem can record here" in output and "MISSING" not in output
    verdict = "ok" if "bpf" in sources else "limited"
    assert re.search(f"^{verdict} +the BPF source$", output, re.MULTILINE)
    if machine.is_guest:
        assert re.search(f"^{verdict} +bulk and RCU frees$", output, re.MULTILINE)


def test_check_fails_for_a_user_with_the_remedy(guest: Machine) -> None:
    result = guest.run(f"{AS_NOBODY} kmem check", check=False)
    assert result.status == 1
    assert re.search(r"MISSING +perf events\n.*\n.*CAP_PERFMON", result.stdout)
    assert re.search(r"limited +symbols\n.*\n.*CAP_SYSLOG", result.stdout)


@on_one_guest
@pytest.mark.parametrize("namespace", ["pid", "cgroup", "user"])
def test_in_a_container_it_names_the_host_namespace_it_needs(machine: Machine,
                                                             namespace: str) -> None:
    # With CAP_SYS_ADMIN, it would leave a cgroup namespace.
    limit = "setpriv --bounding-set=-sys_admin" if namespace == "cgroup" else ""
    inside = f"kmem-workload unshare={namespace} exec {limit}"
    assert_refusal(machine.run(f"{inside} kmem record -- true", check=False),
                   f"host's {namespace} namespace", "=host")
    checked = machine.run(f"{inside} kmem check", check=False)
    assert checked.status == 1 and f"host's {namespace} namespace" in checked.stdout


@pytest.mark.guest(kernels=["6.12"])
def test_it_leaves_a_cgroup_namespace_where_it_may(guest: Machine, kmem: Kmem, source: str) -> None:
    own, other = guest.cgroup("recorder"), guest.cgroup("other")
    guest.run(f"kmem-workload {own.join} unshare=cgroup exec "
              f"kmem record --source={source} -- kmem-workload {other.join} eventfd=25")
    assert fetch(guest, kmem).eventfds("cgroup")[other.path] == 25


@pytest.mark.parametrize("command", ["snapshot", "record", "top", "stat", "watch", "check", "list"])
def test_a_rootfs_that_is_no_hosts_root_is_refused(kmem: Kmem, command: str) -> None:
    assert_refusal(kmem.run(command, "--rootfs=absent", check=False), "No such file", "/host")
    assert_refusal(kmem.run(command, "--rootfs=.", check=False), "no host's root", "/host")


def test_in_the_other_namespaces_it_is_right(machine: Machine, kmem: Kmem, source: str) -> None:
    own, other = machine.cgroup("recorder"), machine.cgroup("other")
    machine.run(f"kmem-workload {own.join} unshare=mnt,net,uts,ipc exec "
                f"kmem record --source={source} -- kmem-workload {other.join} eventfd=25")
    assert fetch(machine, kmem).eventfds("cgroup")[other.path] == 25


@pytest.mark.guest(kernels=["6.12"])
def test_without_the_cgroup_tree_it_says_what_to_mount(guest: Machine, kmem: Kmem,
                                                       source: str) -> None:
    cgroup = guest.cgroup("unseen")
    guest.run(f"kmem-workload {cgroup.join} exec unshare -m /bin/sh -ec "
              f"'umount /sys/fs/cgroup; kmem record --source={source} -- {WORK}'")
    capture = fetch(guest, kmem)
    assert capture.eventfds("cgroup", comm="worker") in ({"[unknown]": 25}, {cgroup.path: 25})
    assert "/sys/fs/cgroup" in capture.warnings
