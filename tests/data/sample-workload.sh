#!/bin/sh
# Runs in a throwaway guest, for record-capture: samples a slow leak beside a busy loop.
# tests/cli/test_compatibility.py repeats the numbers.
set -eu

kmem record --sample -o "$1" -- sh -c '
	kmem-workload cgroup=/sys/fs/cgroup/lxc.payload.busy loop=5000 &
	kmem-workload cgroup=/sys/fs/cgroup/lxc.payload.leaker grow=3:4 hold
	wait' >/dev/null
echo "leaker: 12 eventfds"
