#!/bin/sh
# Runs in a throwaway guest, for record-capture: records a selection, with pages and percpu memory.
# tests/cli/test_compatibility.py repeats the numbers.
set -eu

# shellcheck disable=SC2016 # the inner shell expands the name
kmem record -g -e page,percpu --filter container=chosen -o "$1" -- sh -c '
	for name in chosen other; do
		kmem-workload cgroup=/sys/fs/cgroup/lxc.payload.$name eventfd=70 touch-pages=300 hold
	done' >/dev/null
echo "chosen and other: 70 eventfds and 300 pages each"
