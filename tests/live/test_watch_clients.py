"""kmem watch with its real clients, Prometheus and pprof, and with broken ones."""

import json
import re
import socket
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from shlex import quote
from typing import Any, Iterator
from urllib.parse import urlencode

import pytest

from tests import servers
from tests.cli.sample import REPOSITORY
from tests.guest.image import Options
from tests.guest.qemu import Guest
from tests.live.recorder import on_the_host
from tests.live.scenes import await_value, need
from tests.live.watcher import start_watch
from tests.machine import GuestMachine, Machine

SHIPPED = REPOSITORY / "packaging"
LOOPBACKS = ["127.0.0.1", "[::1]"]


@on_the_host
def test_broken_clients_stall_nothing(machine: Machine) -> None:
    watcher = start_watch(machine, "-I 200ms --sample never")
    host, port = watcher.address.split(":")

    def status(method: str, path: str) -> int:
        connection = HTTPConnection(host, int(port), timeout=5)
        connection.request(method, path)
        return connection.getresponse().status

    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection((host, int(port)), timeout=5))
                   for _ in range(300)]
        for client, words in zip(reversed(clients), (b"GET /met", b"\xff\0\r\n\r\n",
                                                     b"GET / HTTP/1.0\r\n\r\n")):
            client.sendall(words)
        assert status("GET", "/metrics") == status("HEAD", "/") == 200
        assert clients[0].recv(1) == b"", "the oldest idler is still connected"
        assert int(machine.run(f"ls /proc/{watcher.job.pid}/fd | wc -l").stdout) < 150
        watcher.await_snapshots(2)
    assert (status("POST", "/metrics"), status("GET", "/../etc/passwd")) == (405, 404)
    assert status("GET", "/debug/pprof/heap") == 503
    taken = machine.run(f"kmem watch --listen {watcher.address}", check=False)
    assert taken.status == 1 and "another port" in taken.stderr
    servers.put_on_path("prometheus")
    checked = subprocess.run(["promtool", "check", "metrics"], input=watcher.get("/metrics"),
                             capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def answering(guest: Machine) -> list[str]:
    """Returns the loopback addresses on which `--listen :9917` answers."""
    start_watch(guest, "--sample never", ":9917")
    return [address for address in LOOPBACKS if not guest.run(
        f"wget -q -O page http://{address}:9917/metrics", check=False).status]


@pytest.mark.guest(kernels=["6.12"])
def test_all_addresses_are_those_of_both_families(guest: Machine) -> None:
    guest.run("echo 1 >/proc/sys/net/ipv6/bindv6only")
    try:
        assert answering(guest) == LOOPBACKS
    finally:
        guest.run("echo 0 >/proc/sys/net/ipv6/bindv6only")


@pytest.mark.guest(kernels=["6.12"], boot="ipv6.disable=1")
def test_all_addresses_are_those_of_ipv4_where_ipv6_is_off(guest: Machine) -> None:
    assert answering(guest) == ["127.0.0.1"]


@pytest.fixture
def node(kernel: str, build: Path, tmp_path: Path) -> Iterator[Machine]:
    """A guest with Prometheus, whose shipped rules count in seconds in place of minutes."""
    need("go")
    servers.put_on_path("prometheus")
    tools = subprocess.check_output(["go", "env", "GOTOOLDIR"], text=True).strip()
    options = Options(kernel=kernel, build=build, programs=("prometheus", f"{tools}/pprof"))
    with closing(Guest(options)) as booted:
        guest = GuestMachine(booted, tmp_path)
        rules = (SHIPPED / "prometheus/alerts.yml").read_text()
        rules = re.sub(r"for: \w+", "for: 3s", re.sub(r"\[\d+[mh]\]", "[15s]", rules))
        guest.write("alerts.yml", rules)
        guest.write("scrape.yml", re.sub(r"(_interval|_timeout): \w+", r"\1: 2s",
                                         (SHIPPED / "prometheus/scrape.yml").read_text()))
        yield guest


def query(node: Machine, expression: str) -> Any:
    """Returns the samples, or None if the query fails."""
    url = f"http://127.0.0.1:9090/api/v1/query?{urlencode({'query': expression})}"
    result = node.run(f"wget -q -O - {quote(url)}", check=False)
    return None if result.status else json.loads(result.stdout)["data"]["result"]


def leads_to_the_leak(node: Machine, profile: str) -> bool:
    traces = node.run("HOME=$PWD pprof -symbolize=none -traces -tagfocus=container=leaker "
                      + profile)
    assert "Type: inuse_space" in traces.stdout
    return any(re.search(r"[kM]B +do_eventfd\n.*eventfd2.*do_syscall_64", trace, re.S)
               for trace in traces.stdout.split("-+-"))


@pytest.mark.guest(kernels=["6.12"])
def test_a_leak_leads_from_the_alert_to_its_path(node: Machine) -> None:
    leaker, bystander = node.cgroup("lxc.payload.leaker"), node.cgroup("lxc.payload.bystander")
    node.run(f"""echo 1G | tee {leaker.directory}/memory.max >{bystander.directory}/memory.max
        kmem-workload {bystander.join} eventfd=4000 hold""")
    watch = node.start("kmem watch -I 2s --dir kept")
    node.start("prometheus --web.listen-address=127.0.0.1:9090 --config.file=scrape.yml")
    await_value(lambda: query(node, 'kmem_held_bytes{container="bystander"}'))
    firing = 'ALERTS{alertname="KmemContainerNearingLimit",alertstate="firing"}'
    assert query(node, firing) == [] and query(node, "kmem_sampling_seconds_total == 0")

    node.start(f"kmem-workload {leaker.join} grow=1000:300")
    alerts = await_value(lambda: query(node, firing))
    assert [alert["metric"]["container"] for alert in alerts] == ["leaker"]
    await_value(lambda: leads_to_the_leak(node, "http://127.0.0.1:9917/debug/pprof/heap"))

    for panel in json.loads((SHIPPED / "grafana/kmem.json").read_text())["panels"]:
        for target in panel.get("targets", []):
            expression = target["expr"].replace("$__rate_interval", "10s")
            expression = expression.replace("$instance", ".*")
            assert query(node, expression) is not None, expression
            for name in re.findall(r"kmem_\w+", expression):
                node.run(f"wget -q -O - http://127.0.0.1:9917/metrics | grep -q '^# TYPE {name} '")

    assert watch.stop("KILL").status == 137
    node.run("kmem report kept/*.kmem --format=pprof -o kept.pprof")
    assert leads_to_the_leak(node, "kept.pprof")
    overview = json.loads(node.run("kmem report kept/*.kmem --format=json").stdout)
    assert overview["rows"][0]["container"] == "leaker"
