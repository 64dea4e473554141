"""Plugins from outside the tree: those that load, and those that are refused."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.cli.sample import REPOSITORY, assert_refused, column
from tests.machine import Kmem

# Counts kmallocs. It is spelt without KMEM_PLUGIN(), so that -D can make any part of it wrong.
SOURCE = """
#include <kmem/plugin.h>

static enum kmem_kind decode(const struct kmem_record *record, struct kmem_event *event)
{
    event->call_site = kmem_number(record, 0);
    event->bytes_requested = event->bytes_allocated = kmem_number(record, 1);
    event->attributes[0] = kmem_has(record, 2);
    return KMEM_ALLOC;
}

static const char *const fields[] = { "call_site", FIELD, "?nowhere", 0 };
static const char *const attributes[] = { "has_nowhere", 0 };
static const struct { struct kmem_tracepoint now; char later[GROWTH]; } tracepoints[] = {
    { { "kmem:nothing_optional", fields, decode, KMEM_TRACEPOINT_OPTIONAL } },
    { { TRACEPOINT, fields, DECODE } },
    { { 0 } },
};
const struct { struct kmem_plugin now; char later[GROWTH]; } SYMBOL = { {
    ABI, SIZE, sizeof(tracepoints[0]), EVENT_SIZE, NAME, "a test", DOMAIN, 0,
    &tracepoints[0].now, attributes,
} };
"""
SOUND = {"FIELD": '"bytes_req"', "TRACEPOINT": '"kmem:kmalloc"', "DECODE": "decode", "GROWTH": "0",
         "SYMBOL": "kmem_plugin", "ABI": "KMEM_PLUGIN_ABI", "SIZE": "sizeof(SYMBOL)",
         "EVENT_SIZE": "sizeof(struct kmem_event)", "NAME": '"mine"', "DOMAIN": "0"}


def compile_plugin(directory: Path, **changes: str) -> Path:
    plugin = directory / "plugins/mine.so"
    plugin.parent.mkdir(0o755)
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{REPOSITORY}/include", "-o", plugin, "-xc", "-",
                    *(f"-D{name}={value}" for name, value in (SOUND | changes).items())],
                   input=SOURCE.encode(), check=True)
    plugin.chmod(0o755)
    return plugin


def assert_untouched_by(kmem: Kmem, directory: Path, command: list[str | Path], cause: str) -> None:
    (directory / "kmem.data").write_text("before")
    assert_refused(kmem.run(*command, check=False), 1, cause)
    assert sorted(os.listdir(directory)) == ["kmem.data", "plugins"]
    assert (directory / "kmem.data").read_text() == "before"


@pytest.mark.parametrize("changes, cause", [
    ({"ABI": "99"}, "ABI 99"),
    ({"SYMBOL": "other"}, "symbol kmem_plugin"),
    ({"SIZE": "16"}, "too small"),
    ({"EVENT_SIZE": "4096"}, "newer kmem"),
    ({"NAME": '"slab"'}, "duplicate decoder name 'slab'"),
    ({"NAME": '"page"'}, "duplicate decoder name 'page'"),
    ({"DOMAIN": '"slab"'}, "duplicate domain 'slab'"),
    ({"NAME": '"My Plugin"'}, "malformed"),
    ({"NAME": "0"}, "malformed"),
    ({"DECODE": "0"}, "kmem:kmalloc"),
], ids=str)
def test_a_wrong_plugin_is_refused_before_any_file_is_touched(
        kmem: Kmem, tmp_path: Path, changes: dict[str, str], cause: str) -> None:
    plugin = compile_plugin(tmp_path, **changes)
    assert_untouched_by(kmem, tmp_path, ["record", "--plugin", plugin, "--", "touch", "ran"], cause)


@pytest.mark.parametrize("name", ["plugins/absent.so", "kmem.data"])
def test_what_is_no_shared_object_is_refused(kmem: Kmem, tmp_path: Path, name: str) -> None:
    (tmp_path / "plugins").mkdir()
    assert_untouched_by(kmem, tmp_path, ["record", "--plugin", name, "-d", "1"], name)


@pytest.mark.skipif(os.geteuid() != 0, reason="the rule is for root")
@pytest.mark.parametrize("opened", ["plugins/mine.so", "plugins"])
def test_root_refuses_code_that_anyone_can_replace(kmem: Kmem, tmp_path: Path, opened: str) -> None:
    plugin = compile_plugin(tmp_path)
    (tmp_path / opened).chmod(0o777)
    assert_untouched_by(kmem, tmp_path, ["record", "--plugin", plugin, "-d", "1"], "world-writable")


@pytest.mark.parametrize("changes, cause", [({"TRACEPOINT": '"kmem:absent"'}, "kmem:absent"),
                                            ({"FIELD": '"absent"'}, "absent")], ids=str)
def test_a_missing_tracepoint_or_field_is_refused(kmem: Kmem, perf_files: Path, tmp_path: Path,
                                                  changes: dict[str, str], cause: str) -> None:
    plugin = compile_plugin(tmp_path, **changes)
    command: list[str | Path] = ["import", perf_files / "plain.perf.data", "--plugin", plugin]
    assert_untouched_by(kmem, tmp_path, command, cause)


@pytest.mark.parametrize("growth", ["0", "64"])
def test_a_plugin_of_this_or_a_later_header_is_listed(kmem: Kmem, tmp_path: Path,
                                                      growth: str) -> None:
    plugin = compile_plugin(tmp_path, GROWTH=growth)
    by_option = kmem.run("list", "decoders", "--plugin", plugin).stdout
    by_path = kmem.run("list", "decoders", env={"KMEM_PLUGIN_PATH": f":absent:{plugin.parent}"})
    assert "a test; keys has_nowhere" in by_option and by_path.stdout == by_option


def test_a_broken_plugin_on_the_path_is_a_warning_until_it_is_asked_for(kmem: Kmem,
                                                                        tmp_path: Path) -> None:
    path = {"KMEM_PLUGIN_PATH": str(compile_plugin(tmp_path, ABI="99").parent)}
    assert "ABI 99" in kmem.run("list", "decoders", env=path).stderr
    assert_refused(kmem.run("record", "-e", "mine", env=path, check=False), 1, "ABI 99")


@pytest.mark.parametrize("growth", ["0", "64"])
def test_a_plugin_decodes_a_perf_data_into_a_capture_that_needs_no_plugin(
        kmem: Kmem, perf_files: Path, tmp_path: Path, growth: str) -> None:
    plugin = compile_plugin(tmp_path, GROWTH=growth)
    kmem.run("import", perf_files / "zstd.perf.data", "--kallsyms", perf_files / "kallsyms",
             "--plugin", plugin)
    plugin.unlink()
    [row] = kmem.json("report", "--domain=mine", "--filter=function=do_eventfd",
                      "--sort=cgroup,has_nowhere")["rows"]
    assert (row["cgroup"], row["has_nowhere"], row["bytes_alloc"]) == ("/small", 0, 290 * 48)
    assert row["live"] is row["live_bytes"] is row["frees"] is None


def test_a_tracepoint_without_a_decoder_is_counted(kmem: Kmem, perf_files: Path) -> None:
    rows = kmem.json("report", "-i", perf_files / "zstd.perf.data", "--kallsyms",
                     perf_files / "kallsyms", "-e", "kmem:kmalloc", "--domain=kmem:kmalloc",
                     "--sort=function")["rows"]
    assert column(rows, "function", "events")["do_eventfd"] == 290
