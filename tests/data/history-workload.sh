#!/bin/sh
# Runs in a throwaway guest, for record-capture: keeps the capture that kmem watch writes of a leak
# in six steps. docs/diagnosing.md shows this capture.
set -eu

root=/sys/fs/cgroup
kmem-workload cgroup=$root/lxc.payload.web comm=web threads=50 hold >/dev/null
kmem watch -I 2s --dir kept 2>log &
watch=$!
until grep -q serving log; do sleep 0.1; done
sleep 4
step="eventfd=4000 sleep=6"
# shellcheck disable=SC2086 # a list of steps
kmem-workload cgroup=$root/lxc.payload.jobs comm=scheduler $step $step $step $step $step $step \
	sleep=600 >/dev/null &
sleep 42
kill $watch
wait $watch
mv kept/*.kmem "$1"
grep '^kernel ' $root/lxc.payload.*/memory.stat
