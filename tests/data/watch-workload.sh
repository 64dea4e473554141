#!/bin/sh
# Runs in a throwaway guest, for record-capture: keeps the capture that kmem watch writes of a slow
# leak and a burst. tests/cli/test_sampled.py repeats the numbers.
set -eu

root=/sys/fs/cgroup

kmem watch -I 2s --sample always --dir kept 2>log &
watch=$!
until grep -q serving log; do sleep 0.1; done
kmem-workload cgroup=$root/lxc.payload.burst eventfd=4000 hold >/dev/null
kmem-workload cgroup=$root/lxc.payload.leaker grow=3:5 hold >/dev/null
sleep 5
kill $watch
wait $watch
mv kept/*.kmem "$1"
echo "leaker: 15 eventfds; burst: 4000 eventfds"
grep '^kernel ' $root/lxc.payload.*/memory.stat
