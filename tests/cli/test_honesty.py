"""A report claims no more than the capture shows, and its advice works."""

import json
import shlex

import pytest

from tests.cli.sample import DATA, SAMPLE, assert_refused, column, report, text
from tests.machine import Kmem


def event_times(kmem: Kmem) -> list[float]:
    return [float(line.split()[0]) for line in kmem.run("script", "-i", SAMPLE).stdout.splitlines()]


def test_a_span_of_time_has_its_own_count_of_events(kmem: Kmem) -> None:
    times = event_times(kmem)
    start, stop = (round(times[len(times) * third // 3], 3) for third in (1, 2))
    summary = report(kmem, f"--time={start},{stop}")["summary"]
    assert summary["records"] == sum(start <= time <= stop for time in times) > 0


def test_a_container_that_exits_later_has_not_exited_within_a_span(kmem: Kmem) -> None:
    lines = kmem.run("script", "-i", SAMPLE).stdout.splitlines()
    working = next(line.split()[0] for line in lines if "job.service" in line and "eventfd" in line)

    def has_exited(*options: str) -> bool:
        return bool(column(report(kmem, *options)["rows"], "container", "exited")["job.service"])

    assert has_exited() and not has_exited(f"--time=,{working}")


def test_only_the_slab_is_known_to_show_all_its_frees(kmem: Kmem) -> None:
    assert "all frees seen" in text(kmem, "--domain=slab")
    assert "all frees seen" not in text(kmem, "--domain=page")


def test_folded_stacks_own_up_to_weights_that_are_unknown(kmem: Kmem) -> None:
    folded = ("report", "-i", SAMPLE, "--domain=page", "--format=folded", "--sort=charged_bytes")
    assert "charged_bytes is unknown for" in kmem.run(*folded).stderr
    assert_refused(kmem.run(*folded, "--filter=function=do_anonymous_page",
                            "--filter=cgroup!=/", check=False),
                   1, "cannot tell charged_bytes", "bytes_alloc")


@pytest.mark.parametrize("options", [
    "--sort=cgroup --depth=1 --filter=cgroup!=/", "--sort=cgroup --depth=0",
    "--filter=container=*e*", "--sort=comm",
])
def test_the_next_command_shows_the_first_row(kmem: Kmem, options: str) -> None:
    overview = ("--view=overview", *options.split())
    command = shlex.split(text(kmem, *overview).rpartition("Next: kmem ")[2])
    found = json.loads(kmem.run(*command, "--format=json").stdout)["summary"]["allocs"]
    assert found == report(kmem, *overview)["rows"][0]["allocs"]


@pytest.mark.parametrize("options", ["-s pod", "-s host", "-s cgroup --depth 0"])
@pytest.mark.parametrize("name", ["v1-sample", "v1-watch", "v1-snapshot"])
def test_rows_that_add_containers_up_get_no_verdict_of_the_usual(kmem: Kmem, name: str,
                                                                 options: str) -> None:
    """The first two workloads have a small leak, and the third is calm."""
    screen = kmem.run("report", "-i", DATA / f"{name}.kmem", "--view=overview",
                      *options.split()).stdout
    assert "Nothing" not in screen and "stands out" not in screen
