"""A pod's labels, in what kmem watch and kmem stat give Prometheus and pprof."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests import servers
from tests.live.scenes import await_value, need
from tests.live.watcher import start_watch
from tests.machine import Machine

ID = "a1" * 32
POD = "kubepods/pod0a1b2c3d-0000-4000-8000-00000000abcd"
NAMES = 'namespace="shop",pod="cart",container="api"'
# As the two exporters label their series.
CADVISOR = f'container_memory_working_set_bytes{{{NAMES},id="/{POD}/{ID}",name="{ID}"}}'
KUBE_STATE = f'kube_pod_container_resource_limits{{{NAMES},resource="memory",unit="byte"}}'


def assert_joins(exposition: str, metric: str, directory: Path) -> None:
    """Has promtool evaluate a join of `metric` with the series of each of the two."""
    series = [*re.findall(rf"^({metric}{{.*}}) (\d+)$", exposition, re.M),
              (CADVISOR, "7"), (KUBE_STATE, "9")]
    on = "(namespace, pod, container)"
    (directory / "join.yml").write_text(json.dumps({"tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": value} for name, value in series],
        "promql_expr_test": [{
            "expr": f"(sum by {on} ({metric}) > bool 0) * on {on} {other.partition('{')[0]}",
            "eval_time": "0m",
            "exp_samples": [{"labels": f"{{{NAMES}}}", "value": value}],
        } for other, value in ((CADVISOR, 7), (KUBE_STATE, 9))]}]}))
    done = subprocess.run(["promtool", "test", "rules", directory / "join.yml"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.guest(kernels=["6.12"])
def test_a_pods_series_join_with_those_of_other_exporters(guest: Machine, tmp_path: Path) -> None:
    need("go")
    servers.put_on_path("prometheus")
    api = guest.cgroup(f"{POD}/{ID}")
    guest.run(f"""cd {api.directory}/../..; echo +memory >cgroup.subtree_control
        echo +memory >{api.directory}/../cgroup.subtree_control; cd -
        mkdir -p host/var/log/containers; touch host/var/log/containers/cart_shop_api-{ID}.log""")
    watcher = start_watch(guest, "-I 1s --sample always --rootfs host")
    guest.run(f"""kmem stat --rootfs host --format=prometheus -o stat.prom -- \
        kmem-workload {api.join} eventfd=3000 hold""")
    await_value(lambda: watcher.total("kmem_held_bytes", cgroup=api.path))
    assert_joins(watcher.get("/metrics").decode(), "kmem_held_bytes", tmp_path)
    assert_joins(guest.read("stat.prom").decode(), "kmem_slab_allocations_total", tmp_path)

    (tmp_path / "heap").write_bytes(watcher.get("/debug/pprof/heap"))
    samples = subprocess.check_output(["go", "tool", "pprof", "-raw", tmp_path / "heap"], text=True)
    assert re.search(r"container:\[api\] .*namespace:\[shop\] pod:\[cart\]", samples)
