"""The HTML report in Chromium."""

import json
import re
from pathlib import Path
from typing import Any

from tests.browser import Browser
from tests.cli.sample import SAMPLE
from tests.machine import Kmem

Record = dict[str, Any]


def _pack(rows: list[Record]) -> Record:
    names = {name for row in rows for name in row}
    columns = [{"name": name, "values": [row.get(name) for row in rows]} for name in names]
    return {"length": len(rows), "columns": columns}


class Page:
    """Loads a report, and acts on it as a reader would."""

    def __init__(self, browser: Browser, kmem: Kmem, path: Path) -> None:
        self.browser = browser
        self.path = path
        self._kmem = kmem

    def _open(self) -> None:
        self.browser.open(self.path)
        assert self.browser.evaluate("document.body.dataset.ready"), self.browser.errors

    def make(self, *arguments: str | Path) -> None:
        """Of real captures."""
        self._kmem.run("report", *arguments, "--format=html", "-o", self.path)
        self._open()

    def fill(self, summary: Record, **tables: list[Record]) -> None:
        """Puts made-up data into a real page."""
        self._kmem.run("report", SAMPLE, "--filter=comm=job", "--format=html", "-o", self.path)
        data = {"summary": summary, **{name: _pack(rows) for name, rows in tables.items()}}
        self.path.write_text(re.sub('(?<=id="data">).*?(?=</script>)',
                                    lambda _: json.dumps(data).replace("<", "\\u003c"),
                                    self.path.read_text(), count=1, flags=re.S))
        self._open()

    def texts(self, selector: str) -> list[str]:
        """The text of each visible match."""
        return list(self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(node => node.getClientRects().length).map(node => node.textContent)"
        ))

    def column(self, name: str, table: str = "#table") -> list[str]:
        return self.texts(f"{table} td:nth-child({self.texts(f'{table} th').index(name) + 1})")

    def weights(self) -> list[str]:
        """The metrics that the flame graph can be drawn by."""
        return list(self.browser.evaluate(
            "[...document.querySelector('#flame-metric').options].map(option => option.value)"
        ))

    def mouse(self, event: str, selector: str, text: str | None = None) -> None:
        self.browser.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find(node => [null, node.textContent].includes({json.dumps(text)}))"
            f".dispatchEvent(new MouseEvent('{event}', {{bubbles: true}}))"
        )

    def enter(self, selector: str, value: str) -> None:
        self.browser.evaluate(
            f"{{ const field = document.querySelector('{selector}');"
            f"field.value = {json.dumps(value)};"
            "['input', 'change'].forEach(type => field.dispatchEvent(new Event(type))); }"
        )
