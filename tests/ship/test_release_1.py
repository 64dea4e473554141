"""Release 1 knows no weights, so it must refuse a sample, and not report too little."""

import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import DATA, REPOSITORY

RELEASE_1 = "641712aeb072f52b4381ea57a188a0dcdeafb9a6"


def test_release_1_refuses_a_sampled_capture(tmp_path: Path) -> None:
    tree = subprocess.run(["git", "archive", RELEASE_1], cwd=REPOSITORY, capture_output=True)
    if tree.returncode:
        pytest.skip("this copy lacks the project's history")
    subprocess.run(["tar", "x"], input=tree.stdout, cwd=tmp_path, check=True)
    for command in (["meson", "setup", "build", "--buildtype=plain", "-Dtests=disabled",
                     "-Dbpf=disabled"], ["ninja", "-C", "build", "kmem"]):
        subprocess.run(command, cwd=tmp_path, check=True)

    def report(name: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([tmp_path / "build/kmem", "report", "-i", DATA / name],
                              capture_output=True, text=True)

    assert report("v1-growth.kmem").returncode == 0
    refused = report("v1-watch.kmem")
    assert (refused.returncode, refused.stdout) == (1, "") and "newer kmem" in refused.stderr
