"""The systemd unit's text, and a container for it to find."""

from tests.cli.sample import REPOSITORY
from tests.machine import Machine

UNIT = (REPOSITORY / "packaging/kmem-stat.service.in").read_text()
DEBIAN_DROP_IN = (REPOSITORY / "packaging/debian/perf-event-paranoid.conf").read_text()
CONTAINER_ID = "5e" * 32


def stage_container(guest: Machine) -> str:
    """Writes the file, closed to all but root, that Docker keeps. Returns its directory."""
    directory = f"/var/lib/docker/containers/{CONTAINER_ID}"
    guest.run(f"""umask 077; mkdir -p {directory}
        echo '{{"Name": "/web", "Config": {{"Image": "nginx"}}}}' >{directory}/config.v2.json""")
    return directory
