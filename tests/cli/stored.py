"""Prints the reports that are kept beside a capture in tests/data, a row a line."""

import json
import subprocess
import sys

QUERIES = ("--sort=cgroup,container,pod,image,comm", "--sort=container,function,cache",
           "--sort=container,order --domain=page")
# The wording of warnings may change from one release to the next. The numbers may not.
SUMMARY = ("source", "records", "lost", "missed", "complete", "all_frees_seen", "allocs",
           "bytes_req", "bytes_alloc", "live_bytes")


def describe(kmem: str, capture: str, query: str) -> str:
    report = json.loads(subprocess.check_output(
        [kmem, "report", "-i", capture, "--format=json", *query.split()]))
    summary = json.dumps({name: report["summary"][name] for name in SUMMARY})
    rows = ",\n".join(map(json.dumps, report["rows"]))
    return f'"{query}": {{"summary": {summary}, "rows": [\n{rows}]}}'


if __name__ == "__main__":
    print("{" + ",\n".join(describe(sys.argv[1], sys.argv[2], query) for query in QUERIES) + "}")
