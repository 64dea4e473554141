"""The overview has the same rows and figures in the table, JSON, CSV and the page."""

import csv
import io
import re
from pathlib import Path

import pytest

from tests.cli.page import Page
from tests.cli.sample import REPOSITORY, Row
from tests.machine import Kmem

CAPTURES = sorted([*REPOSITORY.glob("tests/data/*.kmem"), *REPOSITORY.glob("docs/*.kmem")])
# The terminal's and the page's.
HEADINGS = {"growth": "growth_bytes", "kernel": "held_bytes", "held bytes": "held_bytes",
            "live": "live_bytes", "live bytes": "live_bytes", "rose by": "rise_bytes"}
UNITS = {"B": 0, "KiB": 10, "MiB": 20, "GiB": 30}

pytestmark = pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.name)


def assert_shown(shown: dict[str, list[str]], rows: list[Row]) -> None:
    """`shown` has the texts of some columns, by their headings."""
    compared = {name: heading for heading, name in HEADINGS.items() if heading in shown}
    assert compared and rows
    for name, heading in compared.items():
        assert len(shown[heading]) == len(rows)
        for text, row in zip(shown[heading], rows):
            if row[name] is None:
                assert text == "-"
                continue
            match = re.search(r"([-+\u2212]?[\d.]+) (\w+)", text)
            assert match, (heading, text)
            unit = 1 << UNITS[match[2]]
            number = float(match[1].replace("\u2212", "-")) * unit
            assert number == pytest.approx(row[name], abs=unit / 19), (heading, row["container"])


def test_the_table_has_the_figures_of_json(kmem: Kmem, capture: Path) -> None:
    table = kmem.run("report", capture, "--limit=0").stdout
    block = table[table.index("CONTAINER "):].partition("\n\n")[0].partition("\nNext:")[0]
    heading, *lines = [re.split("  +", line) for line in block.splitlines() if line[0] != " "]
    assert_shown({name.lower(): [line[i] for line in lines] for i, name in enumerate(heading)},
                 kmem.json("report", capture)["rows"])


def test_csv_has_the_fields_of_json(kmem: Kmem, capture: Path) -> None:
    rows = kmem.json("report", capture)["rows"]
    lines = list(csv.DictReader(io.StringIO(kmem.run("report", capture, "--format=csv").stdout)))
    assert list(lines[0]) == list(rows[0])
    for name in HEADINGS.values():
        assert [int(line[name]) if line[name] else None for line in lines] == [
            row[name] for row in rows]


def test_the_page_has_the_figures_of_json(kmem: Kmem, page: Page, capture: Path) -> None:
    page.make(capture)
    assert_shown({name: page.column(name, "#containers") for name in page.texts("#containers th")},
                 kmem.json("report", capture)["rows"])
