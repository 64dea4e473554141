"""Every release reads the captures of all earlier ones, and finds the same numbers."""

import json
from pathlib import Path

import pytest

from tests.cli.sample import DATA
from tests.machine import Kmem

STORED = [(path, query) for path in sorted(DATA.glob("v*.json"))
          for query in json.loads(path.read_text())]


@pytest.mark.parametrize("path, query", STORED, ids=lambda value: getattr(value, "stem", value))
def test_a_released_capture_gives_its_stored_report(kmem: Kmem, path: Path, query: str) -> None:
    stored = json.loads(path.read_text())[query]
    found = kmem.json("report", "-i", path.with_suffix(".kmem"), "--strict", *query.split())

    # Only the stored fields count, so that a release may add others.
    assert {name: found["summary"][name] for name in stored["summary"]} == stored["summary"]
    rows = [{name: row[name] for name in stored["rows"][0]} for row in found["rows"]]
    assert sorted(rows, key=repr) == sorted(stored["rows"], key=repr)
