"""How much tracing slows work that people really run: a compile, and a web server under load."""

import contextlib
import functools
import os
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from tests import servers
from tests.bench import floor
from tests.bench.rig import ROOT, Command, Rig, heading, row, run, spread, tracing

NGINX = """
daemon off; master_process off; pid {0}/nginx.pid; error_log /dev/null;
events {{}}
http {{
    access_log off;
    client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0};
    uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{ listen 127.0.0.1:{1}; root {0}; }}
}}
"""


def compile_seconds(rig: Rig) -> float:
    flags = run(["pkg-config", "--cflags", "glib-2.0"]).output.split()
    return sum(run(["cc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", *flags,
                    "-c", str(source), "-o", rig.file("object.o")]).seconds
               for source in sorted(ROOT.glob("src/model/*.c")))


def on_cpu(index: int) -> list[str]:
    """Where the scheduler puts a server and its client matters more than any tracer."""
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[index])]


@contextlib.contextmanager
def web_server(rig: Rig) -> Iterator[str]:
    servers.put_on_path("nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (rig.scratch / "page").write_bytes(bytes(4096))
    (rig.scratch / "nginx.conf").write_text(NGINX.format(rig.scratch, port))
    with subprocess.Popen([*on_cpu(0), "nginx", "-e", "/dev/null", "-c",
                           rig.file("nginx.conf")]) as server:
        try:
            while server.poll() is None and not (rig.scratch / "nginx.pid").exists():
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/page"
        finally:
            server.terminate()


def request_microseconds(url: str, seconds: int = 3) -> float:
    output = run([*on_cpu(-1), "wrk", "-t1", "-c16", f"-d{seconds}", url]).output
    rate = re.search(r"Requests/sec:\s+([\d.]+)", output)
    if not rate or "Non-2xx" in output:
        raise RuntimeError(f"the web server did not serve: {output}")
    return 1e6 / float(rate[1])


def under(tracer: Command, work: Callable[[], float]) -> float:
    with tracing(tracer):
        return work()


def measure(rig: Rig, title: str, work: Callable[[], float], unit: str) -> None:
    tracers = {"bare": [], "record": rig.record(), "stat": rig.kmem("stat"), "perf": rig.perf()}
    trials = {name: functools.partial(under, tracer, work) for name, tracer in tracers.items()}
    trials["floor"] = functools.partial(floor.under, rig, floor.SLAB, work)
    results = rig.interleave(trials)
    bare = results.pop("bare")
    row(title, spread(bare, unit, 2),
        *(f"{statistics.median(values) / statistics.median(bare) - 1:+.1%}"
          for values in results.values()))


def slowdown(rig: Rig) -> None:
    heading("workload", "bare", "`record`", "`stat`", "perf record", "empty programs")
    measure(rig, "gcc on src/model", lambda: compile_seconds(rig), "s")
    with web_server(rig) as url:
        measure(rig, "nginx under wrk, a request", lambda: request_microseconds(url), "us")
