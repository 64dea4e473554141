"""kmem stat as a source for Prometheus, checked by Prometheus's own programs."""

import json
import re
import socket
import subprocess
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests import servers
from tests.live.recorder import on_the_host
from tests.live.scenes import KVMALLOC_WASTE, RINGS, await_value, parent_of
from tests.machine import Job, Machine

pytestmark = pytest.mark.waits
BYTES = "kmem_slab_allocated_bytes_total"
REQUESTED = "kmem_slab_requested_bytes_total"
FILE = "textfiles/kmem.prom"


def start_exporting(machine: Machine, options: str = "") -> Job:
    machine.run("mkdir textfiles")
    job = machine.start(f"kmem stat {RINGS} -I 200 --format=prometheus -o {FILE} {options}")
    machine.wait_until(f"[ -s {FILE} ]")
    return job


def kvmallocs(machine: Machine, container: str) -> int:
    """Returns how many the container has made, going by the file."""
    totals = dict(re.findall(rf'^(\w+){{.*container="{container}".*}} (\d+)$',
                             machine.read(FILE).decode(), re.MULTILINE))
    return (int(totals.get(BYTES, 0)) - int(totals.get(REQUESTED, 0))) // KVMALLOC_WASTE


def test_promtool_accepts_a_tenants_names(machine: Machine, source: str) -> None:
    servers.put_on_path("prometheus")
    names = ['q"} 1', "back\\slash", "\033[31m", "x\\xff", "grün"]
    steps = " ".join(f"{machine.cgroup(name, create=False).join} eventfd=5" for name in names)
    invalid = f"cgroup={machine.cgroup('x', create=False).directory}$(printf '\\377')"
    machine.run(f"kmem stat --source {source} --format=prometheus -o out.prom -- "
                f"kmem-workload {steps} {invalid} eventfd=5")
    text = machine.read("out.prom").decode()
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True,
                             capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    series = re.findall(rf'^{BYTES}({{cgroup="{parent_of(machine)}/.*}}) \d+$', text, re.MULTILINE)
    assert len(set(series)) == len(series) == len(names) + 1
    assert all(f',{label}="' in labels for labels in series
               for label in ("namespace", "pod", "container", "image"))
    assert "grün" in text and "\033" not in text


def test_totals_run_on_and_outlast_their_cgroup(machine: Machine, source: str) -> None:
    cgroup = machine.cgroup("lxc.payload.runner", create=False)
    job = start_exporting(machine, f"--source {source}")
    for count, so_far in ((300, 300), (200, 500)):
        machine.run(f"kmem-workload {cgroup.join} kvmallocs={count}")
        await_value(lambda: kvmallocs(machine, "runner") >= so_far)
        assert kvmallocs(machine, "runner") < so_far + 5
    machine.run(f"kmem-workload {cgroup.join} kvmallocs=100; rmdir {cgroup.directory}")
    for _ in range(10):
        machine.wait_until(f"ln -f {FILE} earlier")
        machine.wait_until(f"! [ {FILE} -ef earlier ]")
    assert 600 <= kvmallocs(machine, "runner") < 605
    assert job.stop().status == 0


def test_the_file_is_replaced_and_never_rewritten(machine: Machine) -> None:
    job = start_exporting(machine)
    # The kernel refuses a link to a file that is replaced at that very moment.
    machine.wait_until(f"ln {FILE} earlier")
    machine.run("cp earlier copy")
    machine.wait_until(f"! [ {FILE} -ef earlier ]")
    job.stop()
    machine.run("cmp earlier copy")
    assert machine.run(f"ls -A textfiles; stat -c %a {FILE}").stdout == "kmem.prom\n644\n"


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def query(address: str, expression: str) -> Any:
    """Returns the samples, or nothing while the server starts."""
    url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as reply:
        return json.load(reply)["data"]["result"]
    return None


@on_the_host
def test_prometheus_gives_a_containers_count_back(machine: Machine) -> None:
    servers.put_on_path("prometheus")
    servers.put_on_path("prometheus-node-exporter")
    exporter, server = free_address(), free_address()
    job = {"job_name": "node", "scrape_interval": "1s", "static_configs": [{"targets": [exporter]}]}
    machine.write("prometheus.yml", json.dumps({"scrape_configs": [job]}))
    start_exporting(machine)
    machine.start(f"prometheus-node-exporter --web.listen-address={exporter} "
                  "--collector.disable-defaults --collector.textfile "
                  "--collector.textfile.directory=textfiles")
    machine.start(f"prometheus --web.listen-address={server} --config.file=prometheus.yml "
                  "--storage.tsdb.path=tsdb")
    cgroup = machine.cgroup('a "quoted" \\ name/lxc.payload.shop', create=False)
    machine.run(f"kmem-workload {cgroup.join} kvmallocs=400")
    kvmallocs_made = f'floor(({BYTES}{{container="shop"}} - {REQUESTED}) / {KVMALLOC_WASTE})'
    (sample,) = await_value(lambda: query(server, f"{kvmallocs_made} >= 400"))
    assert sample["metric"]["cgroup"] == cgroup.path
    assert int(sample["value"][1]) < 403
    assert query(server, "node_textfile_scrape_error")[0]["value"][1] == "0"
