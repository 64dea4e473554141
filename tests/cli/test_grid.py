"""How a table's cells are lined up."""

import re

import pytest

from tests.cli.sample import SAMPLE
from tests.cli.terminal import width
from tests.machine import Kmem


@pytest.mark.parametrize("locale, branch, last", [("C.UTF-8", "├─", "└─"), ("C", "|-", "`-")])
def test_nested_rows_hang_on_a_tree_and_numbers_line_up(kmem: Kmem, locale: str, branch: str,
                                                        last: str) -> None:
    output = kmem.run("report", "-i", SAMPLE, "--sort=container,function", "--fields=allocs",
                      "--limit=0", env={"LC_ALL": locale}).stdout
    # Indented lines are call paths.
    heading, *rows = re.findall(r"^\S.*", output.split("\n\n")[1], re.MULTILINE)
    shape = "".join({branch: "b", last: "l"}.get(row[:2], "P") for row in rows)
    assert re.fullmatch("(Pb*l)+", shape) and "b" in shape
    assert {width(row) for row in rows} == {len(heading)}
