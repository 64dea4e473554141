"""Container names on a host with many containers, many homes, or a file system that hangs.

The containers are cgroups and state files that look like Docker's. Each script runs in a mount
namespace of a guest, where the engine's directory and /home are its own.
"""

import json
import re
from shlex import quote

import pytest

from tests.live.recorder import AS_NOBODY, fetch
from tests.machine import Kmem, Machine, Result

pytestmark = pytest.mark.guest(kernels=["6.12"])

DOCKER = "/var/lib/docker/containers"
ROOTLESS = ".local/share/docker/containers"
RECORD = "kmem record --source=perf -m 1M"


def container_id(number: int) -> str:
    return f"{number:012x}".ljust(64, "f")


def on_private_host(guest: Machine, script: str) -> Result:
    """Runs a script that may call these shell functions.

    `cgroup N` makes container N's cgroup, `state N STORE` gives it the name "boxN" there, and
    `work N` opens an eventfd in it. `occupy N` leaves a process there. `hang DIRECTORY` mounts a
    FUSE file system that has no server, where a caller waits as it does for a dead NFS server.
    """
    parent = guest.cgroup("containers").directory
    guest.write("functions", f"""
        id_of() {{ printf '%012x{"f" * 52}' "$1"; }}
        cgroup() {{ mkdir {parent}/docker-$(id_of $1).scope; }}
        work() {{ kmem-workload cgroup={parent}/docker-$(id_of $1).scope eventfd=1; }}
        occupy() {{ kmem-workload cgroup={parent}/docker-$(id_of $1).scope hold; }}
        state() {{
            mkdir -p $2/$(id_of $1)
            echo '{{"Name": "/box'$1'"}}' >$2/$(id_of $1)/config.v2.json
        }}
        hang() {{
            mkdir -p $1
            exec 7<>/dev/fuse
            mount -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0,allow_other dead $1
        }}""")
    return guest.run("unshare -m /bin/sh -ec " + quote(f"""
        . ./functions
        mkdir -p /home /var/lib/docker
        mount -t tmpfs homes /home
        mount -t tmpfs docker /var/lib/docker
        {script}"""))


def make_cgroups(guest: Machine, numbers: range) -> list[str]:
    """Makes many containers' cgroups with one command, and returns their directories."""
    parent = guest.cgroup("containers").directory
    directories = [f"{parent}/docker-{container_id(number)}.scope" for number in numbers]
    guest.run(f"mkdir {' '.join(directories)}")
    return directories


def containers_at_work(guest: Machine, kmem: Kmem) -> set[str]:
    return set(fetch(guest, kmem).eventfds("container"))


def test_unknown_containers_share_each_look_at_a_home(guest: Machine) -> None:
    containers, homes = 100, 100
    make_cgroups(guest, range(containers))
    on_private_host(guest, f"""
        (cd /home; mkdir $(seq {homes}))
        perf stat -x, -o opens -e syscalls:sys_enter_openat -- {RECORD} -- true""")
    opens = int(guest.read("opens").splitlines()[-1].split(b",")[0])
    assert homes < opens < containers * homes


def test_a_brief_recording_names_hundreds_of_containers(guest: Machine, kmem: Kmem) -> None:
    numbers = range(200)
    steps = " ".join(f"cgroup={path} eventfd=1" for path in make_cgroups(guest, numbers))
    stores = {n: f"{f'/home/user{n}/{ROOTLESS}' if n % 10 == 0 else DOCKER}/{container_id(n)}"
              for n in numbers}
    files = "\n".join(f"echo {quote(json.dumps({'Name': f'/box{n}'}))} >{store}/config.v2.json"
                      for n, store in stores.items())
    on_private_host(guest, f"""
        mkdir -p {" ".join(stores.values())}
        {files}
        {RECORD} -- kmem-workload {steps}""")
    assert containers_at_work(guest, kmem) == {f"box{number}" for number in numbers}


def test_a_stuck_home_delays_neither_the_end_nor_other_names(guest: Machine, kmem: Kmem) -> None:
    # Container 1 has no name anywhere, so that the homes are read. 2 and 3 start after that, and
    # the files of 2 are gone before the end. Ann's home is between stuck ones in any listing.
    on_private_host(guest, f"""
        hang /home/first; mkdir /home/ann; hang /home/last
        cgroup 1
        timeout -s KILL 30 {RECORD} -- /bin/sh -ec '. ./functions
            work 1; sleep 0.5
            state 2 {DOCKER}; cgroup 2; work 2; sleep 2; rm -r {DOCKER}
            cgroup 3; work 3; state 3 /home/ann/{ROOTLESS}'""")
    assert containers_at_work(guest, kmem) == {container_id(1)[:12], "box2", "box3"}


def test_a_stuck_engine_does_not_delay_the_end(guest: Machine, kmem: Kmem) -> None:
    on_private_host(guest, f"""
        hang {DOCKER}
        cgroup 1
        timeout -s KILL 30 {RECORD} -- /bin/sh -ec '. ./functions; work 1'""")
    assert containers_at_work(guest, kmem) == {container_id(1)[:12]}


def verdicts_on_names(result: Result) -> list[str]:
    """Returns the lines about names from each run of `kmem check`."""
    return re.findall(r"^\w+ +container names\n(?: .*\n)*", result.stdout, re.MULTILINE)


def test_check_counts_the_running_containers_that_have_no_name(guest: Machine) -> None:
    named, unnamed, stuck = verdicts_on_names(on_private_host(guest, f"""
        cgroup 1; occupy 1; state 1 {DOCKER}; cgroup 2
        {AS_NOBODY} kmem check || true
        cgroup 3; occupy 3
        kmem check
        hang /home/ann
        timeout -s KILL 30 {AS_NOBODY} kmem check || true"""))
    assert named.startswith("ok")
    assert re.match(f"limited.*\n.* 1 of 2 .*{container_id(3)[:12]}\n.*--rootfs", unnamed)
    assert re.match("limited.*\n.*/home/ann\\b.*\n.*unmount", stuck)


def test_check_tells_of_a_store_that_is_closed_to_the_user(guest: Machine) -> None:
    podman = "/run/containers/storage"
    private_home, directory, file = verdicts_on_names(on_private_host(guest, f"""
        mkdir -m 700 /home/ann
        {AS_NOBODY} kmem check || true
        mkdir -m 700 {DOCKER}
        {AS_NOBODY} kmem check || true
        rmdir {DOCKER}
        mount -t tmpfs run /run
        mkdir -p {podman}/overlay-containers
        (umask 77; echo [] >{podman}/overlay-containers/containers.json)
        {AS_NOBODY} kmem check || true"""))
    assert private_home.startswith("ok")
    assert re.match(f"limited.*\n.*{DOCKER}: Permission denied\n.*root", directory)
    assert re.match(f"limited.*\n.*{podman}: Permission denied\n.*root", file)
