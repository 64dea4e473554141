"""What the HTML page says of real captures, to someone who has nothing but the file."""

import re
from pathlib import Path

import pytest

from tests.browser import Browser
from tests.cli.page import Page
from tests.cli.sample import DATA, DB, EVENTFDS, REPOSITORY, SAMPLE, TENANTS
from tests.machine import Kmem

GROWTH = DATA / "v1-growth.kmem"
LARGE = REPOSITORY / "docs/containers.kmem"
UNITS = {"B": 0, "KiB": 10, "MiB": 20, "GiB": 30}


def in_bytes(text: str) -> float:
    number, unit = re.findall(r"([\d.]+) (\w+)", text)[0]
    return float(number) * (1 << UNITS[unit])


def test_a_whole_capture_claims_no_selection(page: Page) -> None:
    page.make(SAMPLE, "--domain=slab")
    assert page.texts("#scope, #warnings, #unready, #kills") == []


def test_it_names_its_filters_its_time_and_its_captures(page: Page) -> None:
    page.make(LARGE, "--time=20,30", "--filter=container=probe")
    assert page.texts("#scope li") == ["Only what passes the filter container=probe",
                                       "Only the time from 20.0 s to 30.0 s of the recording"]
    ticks = [text for text in page.texts("#timeline text") if text.endswith(" s")]
    assert (ticks[0], ticks[-1]) == ("20 s", "30 s")
    page.make(SAMPLE, SAMPLE, "--domain=slab")
    assert page.texts("#scope li") == [f"Added together {SAMPLE}, of guest"] * 2
    assert "counts twice" in page.texts("#warnings")[0]


def test_a_limit_keeps_the_largest_holders_and_says_what_it_left_out(page: Page) -> None:
    # The job allocates more than any hostile tenant does, but it holds nothing.
    page.make(SAMPLE, EVENTFDS, "--sort=container", "--limit=3")
    assert page.column("live objects") == ["400", "120", "16"]
    assert f"3 of {len(TENANTS)} rows" in page.texts("#table-note")[0]
    assert f"3 of {len(TENANTS)}, by live_bytes" in page.texts("#scope")[0]
    page.make(SAMPLE, EVENTFDS, "--sort=container,allocs", "--limit=3")
    assert page.column("allocs") == ["400", "200", "50"]
    assert page.texts("#table th[aria-sort]") == ["allocs"]


def test_merged_captures_keep_a_container_that_is_in_both(page: Page, kmem: Kmem) -> None:
    page.make(SAMPLE, SAMPLE, LARGE, LARGE, GROWTH)
    names = page.texts("#legend .name")
    figures = [in_bytes(text) for text in page.texts("#legend .entry > :last-child")]
    assert names[0] == "probe" and figures == sorted(figures, reverse=True)
    rows = kmem.json("report", SAMPLE, SAMPLE, LARGE, EVENTFDS, "--view=timeline")["rows"]
    assert [row["container"] for row in rows].index("web") < [
        row["container"] for row in rows].index(DB) < 5


def test_the_containers_are_those_of_the_terminal(page: Page) -> None:
    page.make(GROWTH)
    rows = dict(zip(page.column("container", "#containers"),
                    page.column("held bytes", "#containers")))
    kernels = dict(map(str.split, (DATA / "v1-growth.workload.txt").read_text().splitlines()))
    for name in ("proxy", "archive"):
        assert in_bytes(rows[name]) == pytest.approx(int(kernels[name]), rel=0.01)
    assert next(iter(rows)) == "proxy"
    holders = dict(zip(page.column("container", "#containers"),
                       page.column("most of it", "#containers")))
    assert holders["proxy"] == "socket buffers" and holders["archive"] == "vmalloc"
    assert page.column("pid", "#kills") == [kernels["victim"]]
    assert page.column("limit", "#kills") == ["16.0 MiB"]
    assert page.texts("#timeline text.kill") == ["OOM"]

    page.make(SAMPLE, EVENTFDS)
    assert page.column("image", "#containers")[0] == "nginx:1.27"
    assert page.column("most of it", "#containers")[0] == "kmalloc-64 x400 do_eventfd"
    assert "job.service (exited)" in page.column("container", "#containers")
    page.make(SAMPLE)
    assert "slab change" in page.texts("#containers th")


def test_a_sample_has_error_bars_and_perf_has_upper_bounds(page: Page, perf_files: Path) -> None:
    page.make(DATA / "v1-watch.kmem")
    for part in ("#totals", "#legend", "#flame-detail", "#table tbody"):
        assert "±" in page.texts(part)[0], part
    assert len({re.findall(r"± [\d.]+", page.texts(part)[0])[0]
                for part in ("#totals", "#flame-detail")}) == 1
    assert page.browser.evaluate("document.querySelectorAll('#timeline .error').length")
    page.make(perf_files / "containers.perf.data", "--kallsyms", perf_files / "kallsyms",
              "--filter=function=mas_alloc_nodes,*timerfd_create")
    for part in ("#totals", "#containers tbody", "#flame-detail", "#table tbody"):
        assert "≤" in page.texts(part)[0], part


@pytest.mark.parametrize("kept", [0.3, 0.99])
def test_a_cut_file_says_so_and_shows_no_panel(page: Page, kept: float) -> None:
    page.make(SAMPLE)
    whole = page.path.read_bytes()
    page.path.write_bytes(whole[:int(len(whole) * kept)])
    page.browser.open(page.path)
    assert "cut short" in page.texts("#unready")[0] and page.texts("section") == []


def test_on_a_phone_every_figure_is_on_the_screen(page: Page, kmem: Kmem) -> None:
    with Browser(390, 800) as phone:
        Page(phone, kmem, page.path).make(GROWTH, SAMPLE)
        edges = phone.evaluate("[...document.querySelectorAll('td:not(.key), dd, #legend li')]"
                               ".map(cell => cell.getBoundingClientRect().right).filter(Boolean)")
        assert len(edges) > 100 and max(edges) <= 390
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_page_of_the_manuals_capture_fits_into_a_mail(page: Page) -> None:
    page.make(LARGE)
    assert page.path.stat().st_size < 500_000


def test_a_frame_without_a_symbol_gives_no_address_away(kmem: Kmem, perf_files: Path) -> None:
    arguments = ["report", perf_files / "stacks.perf.data", "--sort=callsite"]
    assert "0xffffffff" in kmem.run(*arguments, "--format=folded").stdout
    assert "ffffffff" not in kmem.run(*arguments, "--format=html").stdout
