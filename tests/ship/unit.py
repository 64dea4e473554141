"""The systemd units' text, and a container for them to find."""

import gzip

from tests.cli.sample import REPOSITORY
from tests.machine import Machine

UNIT = (REPOSITORY / "packaging/kmem-stat.service.in").read_text()
WATCH_UNIT = (REPOSITORY / "packaging/kmem-watch.service.in").read_text()
WATCH_OPTIONS = "-I 1 --sample always"
WATCH_URL = "http://127.0.0.1:9917"
DEBIAN_DROP_IN = (REPOSITORY / "packaging/debian/perf-event-paranoid.conf").read_text()
CONTAINER_ID = "5e" * 32


def stage_container(guest: Machine) -> str:
    """Writes the file, closed to all but root, that Docker keeps. Returns its directory."""
    directory = f"/var/lib/docker/containers/{CONTAINER_ID}"
    guest.run(f"""umask 077; mkdir -p {directory}
        echo '{{"Name": "/web", "Config": {{"Image": "nginx"}}}}' >{directory}/config.v2.json""")
    return directory


def watch_abilities(guest: Machine) -> set[str]:
    """Leaks in the staged container, and returns what the running kmem watch tells of that."""
    def wait_for_snapshots() -> None:
        count = f"wget -qO- {WATCH_URL}/metrics | sed -n 's/^kmem_snapshots_total //p'"
        guest.wait_until(f'[ -n "$({count})" ]')
        guest.wait_until(f'[ "$({count})" -ge {int(guest.run(count).stdout) + 2} ]')

    wait_for_snapshots()
    cgroup = guest.cgroup(f"docker-{CONTAINER_ID}.scope", create=False)
    guest.run(f"kmem-workload {cgroup.join} eventfd=500 hold >/dev/null")
    wait_for_snapshots()
    metrics = guest.run(f"wget -qO- {WATCH_URL}/metrics").stdout
    guest.run(f"wget -qO allocs {WATCH_URL}/debug/pprof/allocs")
    profile = gzip.decompress(guest.read("allocs"))
    found = {"scan": "\nkmem_snapshot_scanned 1\n" in metrics,
             "names": 'container="web"' in metrics,
             "paths": b"do_eventfd" in profile}
    return {ability for ability, is_there in found.items() if is_there}
