#!/bin/sh
# Runs in a throwaway guest, for record-capture: records several incidents at once, beside an idle
# holder, and prints the kernel's own figures. tests/cli/test_growth.py repeats the numbers.
set -eu

root=/sys/fs/cgroup

run() {
	name=$1
	shift
	kmem-workload "cgroup=$root/lxc.payload.$name" "comm=$name" "$@" >/dev/null
}

if [ "$1" = --scene ]; then
	run timers leak=3:20 hold &
	run proxy stall=10 hold
	run writer opens=watched/file:4000
	sleep 3
	run queue unshare=ipc messages=100000 || true
	wait
	exit
fi

mkdir watched $root/lxc.payload.queue
: >watched/file
echo 16M >$root/lxc.payload.queue/memory.max
run archive bpf-array=96 hold
run watcher watch=watched hold
TZ=CET-1 kmem record -g -o "$1" -- sh "$0" --scene
for name in proxy archive; do
	echo "$name $(awk '$1 == "kernel" || $1 == "sock" { sum += $2 } END { print sum }' \
		$root/lxc.payload.$name/memory.stat)"
done
echo "victim $(dmesg | sed -n 's/.*Killed process \([0-9]*\).*/\1/p')"
