"""Input as people type it, and output that no locale changes."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

import pytest

from tests.cli.sample import EVENTFDS, OPENED, SAMPLE, WEB_CGROUP, eventfds_by, report
from tests.machine import Kmem


def without_commands(found: Any) -> Any:
    """The advice repeats the command line as it was typed."""
    return {**found, "advice": [line["text"] for line in found.get("advice", [])]}


@pytest.mark.parametrize("typed, plain", [
    (["--sort=CGroup,COMM,Live_Bytes"], "--sort=cgroup,comm,live_bytes"),
    (["-s", " cgroup , comm, live_bytes "], "--sort=cgroup,comm,live_bytes"),
    (["-s", "cgroup,comm,"], "--sort=cgroup,comm"),
    (["-s", "cgroup", "-s", "comm"], "--sort=cgroup,comm"),
    (["-s", "comm,comm"], "--sort=comm"),
    (["-scomm"], "--sort=comm"),
    (["--filter", "COMM=nginx"], "--filter=comm=nginx"),
    (["--filter", "comm = nginx"], "--filter=comm=nginx"),
    (["--view", "LEAKS"], "--view=leaks"),
    (["--domain", "Page"], "--domain=page"),
    (["--time", "1s, 2000ms"], "--time=1,2"),
    (["--time", "1,2m"], "--time=1,120"),
    (["--time", ".5,"], "--time=0.5,"),
], ids=str)
def test_spellings_give_the_same_report(kmem: Kmem, typed: list[str], plain: str) -> None:
    assert without_commands(report(kmem, *typed)) == without_commands(report(kmem, plain))


@pytest.mark.parametrize("path", [f"{WEB_CGROUP}/", WEB_CGROUP[1:], f"/sys/fs/cgroup{WEB_CGROUP}",
                                  f"/sys/fs/cgroup/unified{WEB_CGROUP}/"],
                         ids=["slash", "relative", "mounted", "hybrid"])
def test_a_cgroup_may_be_pasted_in_any_form(kmem: Kmem, path: str) -> None:
    assert eventfds_by(kmem, "container", f"--filter=cgroup={path}") == {"web": 400}


@pytest.mark.parametrize("option", ["-m 64M", "-m 64m", "-m 64MiB", "--max-size 1.5GB", "-d 10",
                                    "-d 10s", "-d 2m"])
def test_record_accepts_sizes_and_times(kmem: Kmem, option: str) -> None:
    # The command is looked up once the options have passed, and before anything is traced.
    result = kmem.run("record", *option.split(), "--", "no-such-program", check=False)
    assert result.status == 1 and "cannot run 'no-such-program'" in result.stderr


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_capture_reads_through_a_pipe(kmem: Kmem, name: str) -> None:
    piped = kmem.run("report", "-i", name, "--format=json", stdin=SAMPLE.read_bytes())
    assert without_commands(json.loads(piped.stdout)) == without_commands(report(kmem))


def test_a_capture_reads_through_a_fifo(kmem: Kmem, tmp_path: Path) -> None:
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=[SAMPLE.read_bytes()], daemon=True).start()
    assert kmem.json("report", "-i", fifo, EVENTFDS)["summary"]["allocs"] == OPENED


@pytest.mark.parametrize("name", ["with space", "größe", os.fsdecode(b"\xff")], ids=ascii)
def test_a_file_may_have_any_name(kmem: Kmem, tmp_path: Path, name: str) -> None:
    shutil.copy(SAMPLE, tmp_path / name)
    result = kmem.run("report", "-i", name, EVENTFDS, "--format=json", env={"LC_ALL": "C"})
    assert json.loads(result.stdout)["summary"]["allocs"] == OPENED


# Both have a decimal comma. The first is no UTF-8, and in the second I is not the capital of i.
@pytest.mark.parametrize("language, charset", [("de_DE", "ISO-8859-1"), ("tr_TR", "UTF-8")])
def test_output_for_programs_is_the_same_in_every_locale(kmem: Kmem, tmp_path: Path, language: str,
                                                         charset: str) -> None:
    if not Path("/usr/share/i18n/locales", language).exists():
        pytest.skip("the package locales is not installed")
    subprocess.run(["localedef", "-i", language, "-f", charset, tmp_path / language], check=True)
    foreign = {"LOCPATH": str(tmp_path), "LC_ALL": language}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | foreign) == b",\n"

    query = ("report", "--sort=CONTAINER,PID,LIVE", "--time=0.25,")
    for command in (*((*query, f"--format={name}")
                      for name in ("json", "csv", "folded", "pprof", "html")), ("script",)):
        outputs = {kmem.run(*command, "-i", SAMPLE, env=env).stdout
                   for env in (foreign, {"LC_ALL": "C"}, {"LC_ALL": "C.UTF-8"})}
        assert len(outputs) == 1, command
