# SPDX-License-Identifier: MIT
"""How the HTML page answers its reader, in a real browser and mostly with made-up data."""

import re
from typing import Any

import pytest

from tests.cli.page import Page, Record
from tests.cli.sample import SAMPLE
from tests.machine import Kmem


def row(container: str | None, live_bytes: int | None, **more: Any) -> Record:
    return {"container": container, "callsite": "alloc+0x1", "frames": "", "allocs": 1,
            "bytes_alloc": 4096, "waste": 0, "live_bytes": live_bytes, **more}


def metric(name: str, unit: str, adds_up: bool = True, counts_live: bool = False) -> Record:
    return {"name": name, "heading": name.upper(), "help": f"about {name}", "unit": unit,
            "adds_up": adds_up, "counts_live": counts_live}


METRICS = [metric("live_bytes", "bytes", counts_live=True), metric("bytes_alloc", "bytes"),
           metric("allocs", "count"), metric("waste", "bytes")]
ROWS = [
    row("db", 1024, frames="sys_eventfd;do_eventfd", allocs=10),
    row("web", 3072, frames="sys_open;__d_alloc", allocs=9, hidden_frees=True),
    row("idle", 0, allocs=81),
    row(None, None, allocs=None),
]
KNOWN_ROWS = ROWS[:3]


def load(page: Page, rows: list[Record], metrics: list[Record] = METRICS, **summary: Any) -> None:
    page.fill({"host": "node7", "duration": 3.0, "complete": True, **summary},
              keys=[{"name": "container"}, {"name": "callsite"}], metrics=metrics, rows=rows,
              paths=rows, timeline=[{**each, "series": [0, None, each["live_bytes"]]}
                                    for each in rows[:10] if each["live_bytes"]])


def test_table_sorts_by_value_with_unknowns_last(page: Page) -> None:
    load(page, ROWS)
    assert page.column("live_bytes") == ["≤ 3.0 KiB", "1.0 KiB", "0 B", "-"]
    page.mouse("click", "#table th button", "allocs")
    assert page.column("allocs") == ["81", "10", "9", "-"]
    page.mouse("click", "#table th button", "allocs")
    assert page.column("allocs") == ["9", "10", "81", "-"]
    page.mouse("click", "#table th button", "container")
    assert page.column("container") == ["db", "idle", "web", "-"]


def test_table_says_that_it_is_capped_and_filters_all_rows(page: Page) -> None:
    load(page, [row(f"job{n:03}", n) for n in range(600)])
    assert len(page.column("container")) == 500
    assert "500 of 600" in page.texts("#table-note")[0]
    page.enter("#table-filter", "ALLOC job007")
    assert page.column("container") == ["job007"]


def test_flame_graph_zooms_and_resets(page: Page) -> None:
    load(page, KNOWN_ROWS)
    whole = ["all: ≤ 4.0 KiB", "web", "db", "sys_open", "sys_eventfd", "__d_alloc", "do_eventfd"]
    assert page.texts(".frame") == whole
    assert page.texts(".frame[style*='width: 25%']") == ["db", "sys_eventfd", "do_eventfd"]
    page.mouse("click", ".frame", "sys_eventfd")
    assert page.texts(".frame") == ["all: ≤ 4.0 KiB", "db", "sys_eventfd", "do_eventfd"]
    assert page.texts(".frame[style*='width: 100%']") == page.texts(".frame")
    page.mouse("click", "#flame-reset")
    assert page.texts(".frame") == whole


def test_flame_graph_follows_the_metric(page: Page) -> None:
    load(page, KNOWN_ROWS)
    page.enter("#flame-metric", "allocs")
    assert page.texts(".frame")[:5] == ["all: 100", "idle", "db", "web", "alloc+0x1"]
    page.mouse("click", ".frame", "idle")
    page.enter("#flame-metric", "live_bytes")
    assert page.texts(".frame.focus") == ["all: ≤ 4.0 KiB"]


def test_a_sum_with_unknown_parts_is_a_lower_bound(page: Page) -> None:
    load(page, ROWS)
    assert page.texts(".frame.root") == ["all: ≥ 4.0 KiB"]


def test_the_data_alone_can_add_a_metric(page: Page) -> None:
    load(page, [row("db", 1, stalled=1500, share=12.5), row("web", 2, stalled=500, share=50)],
         [*METRICS, metric("stalled", "nanoseconds"), metric("share", "percent", False)])
    assert page.column("stalled") == ["500 ns", "1.5 µs"]
    assert page.column("share") == ["50.0%", "12.5%"]
    assert page.texts("#table th[title='SHARE: about share']") == ["share"]
    assert page.weights() == ["live_bytes", "bytes_alloc", "allocs", "waste", "stalled"]
    page.enter("#flame-metric", "stalled")
    assert page.texts(".frame")[:3] == ["all: 2.0 µs", "db", "web"]


def test_a_real_page_has_the_metrics_of_the_other_formats(page: Page, kmem: Kmem) -> None:
    first = kmem.json("report", "-i", SAMPLE, "--sort=container")["rows"][0]
    # It has no snapshot, and is no sample.
    fields = first.keys() - {"held_bytes", "held", "reclaimable_bytes", "held_change",
                             "live_bytes_error"}
    kmem.run("report", "-i", SAMPLE, "--sort=container", "--format=html", "-o", page.path)
    page.browser.open(page.path)
    assert set(page.texts("#table th")) == fields - {"hidden_frees", "live"} | {"live objects"}
    assert fields - set(page.weights()) == {
        "container", "hidden_frees", "frag", "lifetime", "peak_bytes", "pinned_bytes"}


def test_search_counts_each_path_once(page: Page) -> None:
    load(page, ROWS)
    page.enter("#flame-search", "EventFD")
    assert page.texts(".frame.match") == ["sys_eventfd", "do_eventfd"]
    assert "1.0 KiB, 25.0%" in page.texts("#flame-note")[0]


def test_an_unpaired_domain_shows_no_live_figure(page: Page) -> None:
    load(page, [row("web", None)], live_bytes=None)
    assert page.texts("#totals dd")[0] == "-"
    assert page.column("live_bytes") == ["-"]
    assert page.texts("#timeline") == []
    assert page.browser.evaluate("document.querySelector('#flame-metric').value") == "bytes_alloc"
    page.mouse("mousemove", ".frame", "web")
    assert page.texts("#tooltip .entry")[0] == "live_bytes-"


def test_timeline_leaves_a_gap_for_an_unknown_value(page: Page) -> None:
    load(page, ROWS)
    assert page.texts("#legend .name") == ["web", "db"]
    outline = page.browser.evaluate("document.querySelector('#timeline path').getAttribute('d')")
    assert re.findall("[ML]", outline) == ["M", "M"]


def test_loss_and_warnings_show_only_when_present(page: Page) -> None:
    load(page, [])
    assert page.texts("#incomplete, #warnings") == []
    load(page, ROWS, complete=False, lost=1234, warnings=["the file is cut short"])
    assert "1,234 events lost" in page.texts("#incomplete")[0]
    assert page.texts("#warnings li") == ["the file is cut short"]


@pytest.mark.parametrize(
    "name", ["</script><img src=x onerror=console.error(1)>", "__proto__", "constructor", "a;b&lt;"]
)
def test_names_stay_text(page: Page, name: str) -> None:
    load(page, [row(name, 1, callsite=name)], host=name, warnings=[name])
    page.mouse("mousemove", ".frame", name)
    for selector in ("#host", "#warnings li", "#legend .name", "#tooltip b"):
        assert page.texts(selector) == [name]
    assert page.texts(".frame") == ["all: 1 B", name, name]
    assert page.column("container") == [name]
    assert page.browser.evaluate("document.images.length") == 0


def test_policy_blocks_other_files(page: Page) -> None:
    load(page, ROWS)
    page.path.with_name("other.js").write_text("")
    outcome = page.browser.evaluate(
        "new Promise(done => document.head.append(Object.assign(document.createElement('script'),"
        "{src: 'other.js', onload: () => done('loaded'), onerror: () => done('blocked')})))"
    )
    assert outcome == "blocked"
    assert any("Content Security Policy" in error for error in page.browser.errors)
    load(page, ROWS)


def test_a_search_for_a_caller_of_the_zoomed_frame_matches_all_of_it(page: Page) -> None:
    load(page, KNOWN_ROWS)
    page.mouse("click", ".frame", "__d_alloc")
    page.enter("#flame-search", "sys_open")
    assert "Matched 3.0 KiB, 100.0%" in page.texts("#flame-note")[0]


@pytest.mark.parametrize("pasted", ["__d_alloc+0x2b", " ? __d_alloc+0x2b/0x1f0 [fs]"])
def test_a_pasted_frame_finds_its_function(page: Page, pasted: str) -> None:
    load(page, [row("web", 1, frames="__d_alloc", callsite="__d_alloc+0x30"), row("db", 1)])
    page.enter("#flame-search", pasted)
    page.enter("#table-filter", pasted)
    assert (page.texts(".frame.match"), page.column("container")) == (["__d_alloc"], ["web"])


def test_sorting_goes_back_to_the_top(page: Page) -> None:
    load(page, [row(f"job{n}", n) for n in range(200)])
    top = "document.querySelector('#table').parentElement.scrollTop"
    assert page.browser.evaluate(f"{top} = 900; {top}") == 900
    page.mouse("click", "#table th button", "allocs")
    assert page.browser.evaluate(top) == 0


def test_a_frames_value_shows_to_a_finger_and_to_the_keyboard(page: Page) -> None:
    load(page, KNOWN_ROWS)
    page.browser.evaluate("document.querySelector('.frame.root').focus()")
    page.browser.press_tab()
    assert page.texts("#flame-detail") == ["web ≤ 3.0 KiB, 75.0%"]
    page.browser.tap(".frame[style*='width: 25%']")
    assert page.texts("#flame-detail") == ["db 1.0 KiB, 25.0%"]


def test_after_back_the_controls_and_the_graph_agree(page: Page) -> None:
    load(page, KNOWN_ROWS)
    page.browser.type_into("#flame-search", "eventfd")
    page.enter("#flame-metric", "allocs")
    page.browser.leave_and_return()
    search, metric = (page.browser.evaluate(f"document.querySelector('#flame-{name}').value")
                      for name in ("search", "metric"))
    assert bool(page.texts(".frame.match")) == bool(search)
    total = {"allocs": "100", "live_bytes": "≤ 4.0 KiB"}[metric]
    assert page.texts(".frame.root") == [f"all: {total}"]
