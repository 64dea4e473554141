"""What tests/data/workload.sh did while v1.kmem was recorded, and ways to ask about it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from tests.machine import Kmem, Result

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = REPOSITORY / "tests/data"
SAMPLE = DATA / "v1.kmem"

# An eventfd is one allocation, at do_eventfd.
EVENTFDS = "--filter=function=do_eventfd"
REQUESTED, ALLOCATED = 48, 64

WEB_CGROUP = f"/system.slice/docker-{'a' * 64}.scope"
DB = "shop/db-0/db"
EVIL = '=1+1;\x1b[31m"a",b'
EVIL_IMAGE = "</script><img src=x id=evil>"
# What the workload printed after it entered its new namespaces, in web.
WEB_TASK = json.loads((DATA / "v1.workload.txt").read_text().splitlines()[0])

Row = dict[str, Any]


class Tenant(NamedTuple):
    """Names are as in JSON, where a byte that is no UTF-8 is spelt out."""

    container: str
    comm: str
    opened: int
    kept: int


HOSTILE = (
    Tenant(EVIL, "=cmd|x", 16, 16),
    Tenant("/odd/数据库", "-2+3", 15, 15),
    Tenant("/odd/<img src=x id=evil>&amp;", "</script><!--", 14, 14),
    Tenant('/odd/a;b c,"d"\\e', "@SUM(A1);x 9", 13, 13),
    Tenant("/odd/bad\\xff\\xfeutf8", "x\\xff\x9by", 12, 12),
    Tenant("/odd/\x1b]0;title\x07\x1b[2J", "a\x1b[31m\nb", 11, 11),
)
TENANTS = (Tenant("web", "nginx", 400, 400), Tenant(DB, "postgres", 200, 120),
           Tenant("job.service", "job", 50, 0), *HOSTILE)
OPENED = sum(tenant.opened for tenant in TENANTS)
KEPT = sum(tenant.kept for tenant in TENANTS)


def workloads_figure(capture: str, name: str) -> int:
    """What the workload of a stored capture printed, on the line that has this name."""
    lines = (DATA / f"{capture}.workload.txt").read_text().splitlines()
    return next(int(line.split()[-1]) for line in lines if name in line and line[-1].isdigit())


def report(kmem: Kmem, *arguments: str) -> Any:
    return kmem.json("report", "-i", SAMPLE, *arguments)


def text(kmem: Kmem, *arguments: str) -> str:
    return kmem.run("report", "-i", SAMPLE, *arguments).stdout


def column(rows: list[Row], key: str, metric: str = "allocs") -> dict[Any, Any]:
    values = {row[key]: row[metric] for row in rows}
    assert len(values) == len(rows), f"a {key} has two rows"
    return values


def eventfds_by(kmem: Kmem, key: str, *arguments: str) -> dict[Any, int]:
    return column(report(kmem, EVENTFDS, f"--sort={key}", *arguments)["rows"], key)


def listed(kmem: Kmem, section: str) -> list[str]:
    return [line.split()[0] for line in kmem.run("list", section).stdout.splitlines()]


def assert_refused(result: Result, status: int, cause: str, remedy: str = "") -> None:
    """A refusal is the cause on one line and the remedy below it, with no data."""
    assert (result.status, result.stdout) == (status, ""), result.stderr
    first, _, rest = result.stderr.partition("\n")
    assert first.startswith("kmem: ") and cause in first, result.stderr
    assert rest.strip() and remedy in rest, result.stderr
