#!/bin/sh
# Runs in a throwaway guest, for record-capture: one container leaves a page of its pipes in nearly
# every huge block. docs/diagnosing.md shows this capture.
set -eu

root=/sys/fs/cgroup
kmem-workload cgroup=$root/lxc.payload.shipper comm=shipper comb=100 hold >/dev/null
kmem-workload cgroup=$root/lxc.payload.web comm=web threads=100 hold >/dev/null
sleep 3
kmem snapshot -o "$1"
grep '^kernel ' $root/lxc.payload.*/memory.stat
