"""The HTML page tells what the terminal does: the verdict, the holders, and what grew."""

import re

import pytest

from tests.browser import Browser
from tests.cli.page import Page
from tests.cli.sample import DATA, REPOSITORY, workloads_figure
from tests.cli.test_html_content import GROWTH, in_bytes
from tests.cli.test_html_page import METRICS
from tests.machine import Kmem

HOLDERS = DATA / "v1-holders.kmem"


def test_a_snapshot_opens_with_the_verdict_and_names_the_process(page: Page) -> None:
    page.make(HOLDERS)
    [verdict] = page.texts("#verdict")
    assert re.match(r"cache is at 8\d% of its limit, but not with kernel memory", verdict)
    first = next(row for row in page.texts("#holders tbody tr") if row.startswith("api"))
    assert f"worker (pid {workloads_figure('v1-holders', 'leaking worker')})" in first
    assert "100,000" in first and "/etc/passwd" in first


def test_a_snapshot_says_how_the_host_adds_up_and_that_cgroups_are_dying(page: Page) -> None:
    page.make(REPOSITORY / "docs/snapshot.kmem")
    [note] = page.texts("#uses-note")
    assert sum(map(in_bytes, page.texts("#uses li > :last-child"))) == pytest.approx(
        in_bytes(note), rel=0.03)
    assert "still dying" in note


def test_the_map_of_blocks_is_coloured_by_who_blocks_them(page: Page) -> None:
    page.make(DATA / "v1-blocks.kmem")
    titles = page.browser.evaluate(
        "[...document.querySelectorAll('#blocks span')].map(block => block.title)")
    assert titles.count("shipper") > len(titles) / 2
    assert page.texts("#blocks-legend .name")[0] == "shipper"


def test_a_history_has_a_line_for_what_grew(page: Page) -> None:
    page.make(DATA / "v1-history.kmem")
    assert page.texts("#history-body .name")[0] == "jobs"
    assert in_bytes(page.texts("#history-body .entry > :last-child")[0]) == pytest.approx(
        workloads_figure("v1-history", "jobs"), rel=0.05)


def test_a_sample_leads_to_the_path_of_its_leak(page: Page) -> None:
    page.make(DATA / "v1-history.kmem")
    assert re.match(r"jobs: .*sys_eventfd2 > do_eventfd", page.texts("#leaks li")[0])


def test_the_timelines_scale_follows_the_data_and_not_an_error_bar(page: Page) -> None:
    rows = [{"container": "leaker", "live_bytes": 8192, "series": [0, 4096, 8192]},
            {"container": "busy", "live_bytes": 0, "live_bytes_error": 1 << 30, "series": [0] * 3}]
    page.fill({"host": "node7", "duration": 3.0, "complete": True, "sampled": True},
              keys=[{"name": "container"}], metrics=METRICS, rows=[], paths=[], timeline=rows)
    ticks = [in_bytes(text) for text in page.texts("#timeline text") if text.endswith("B")]
    assert 8192 <= max(ticks) <= 16384


@pytest.mark.parametrize("option", ["--limit=5", "--time=0,20"])
def test_a_part_of_a_recording_keeps_the_largest_holder(page: Page, option: str) -> None:
    page.make(GROWTH, option)
    assert {"proxy", "archive"} <= set(page.column("container", "#containers"))


def test_with_a_limit_the_flame_graph_does_not_claim_to_be_all(page: Page) -> None:
    page.make(GROWTH)
    assert page.texts("#flame-detail")[0].startswith("all")
    page.make(GROWTH, "--limit=5")
    assert not page.texts("#flame-detail")[0].startswith("all")


def test_the_charts_go_by_who_pays(page: Page) -> None:
    page.make(GROWTH)
    legend = dict(zip(page.texts("#legend .name"), page.texts("#legend .entry > :last-child")))
    assert in_bytes(legend["watcher"]) == 8000 * 64 and in_bytes(legend["writer"]) < 100 << 10


def test_an_oom_kill_leads_to_what_was_live_then(page: Page) -> None:
    page.make(GROWTH)
    assert page.column("container", "#moments")[0] == "queue"
    assert page.column("function", "#moments")[0] == "load_msg"


def test_a_few_missed_events_raise_no_red_banner(page: Page) -> None:
    for share, shown in ((0.0003, False), (5, True)):
        page.fill({"host": "node7", "duration": 3.0, "complete": False, "missed": 12,
                   "missing_percent": share}, keys=[], metrics=METRICS, rows=[], paths=[],
                  timeline=[])
        assert bool(page.texts("#incomplete")) == shown


def test_on_a_phone_a_tap_elsewhere_puts_the_tooltip_away(page: Page, kmem: Kmem) -> None:
    with Browser(390, 800) as phone:
        small = Page(phone, kmem, page.path)
        small.make(GROWTH)
        phone.tap("#timeline")
        assert small.texts("#tooltip")
        phone.tap("h1")
        assert not small.texts("#tooltip")
        cut = phone.evaluate("[...document.querySelectorAll('.scroll')]"
                             ".filter(box => box.scrollHeight > box.clientHeight + 1).length")
        assert cut == 0, "a list is cut off inside a box of its own"
