#!/bin/sh
# Runs in a throwaway guest, for record-capture: stages four troubles, takes a snapshot, and prints
# the kernel's own figures. The README and docs/diagnosing.md show this capture.
set -eu

root=/sys/fs/cgroup
limit() {
	mkdir "$root/lxc.payload.$1"
	echo "$2" >"$root/lxc.payload.$1/memory.max"
}
start() {
	container=$1
	shift
	kmem-workload "cgroup=$root/lxc.payload.$container" "$@" hold
}

limit api 32M
limit edge 256M
limit cache 128M
for _ in 1 2 3 4; do
	start api comm=worker open=/etc/hosts:20 >/dev/null
done
echo "leaking worker $(start api comm=worker open=/etc/passwd:100000)"
start edge comm=proxy idle-connections=150 stall-peer=8 >/dev/null
start cache comm=redis anonymous=110 >/dev/null
insmod /spare-modules/dummy/*.ko
/usr/bin/ip link set dummy0 up
awk 'BEGIN { for (i = 1; i <= 30000; i++)
	printf "neigh add lladdr 2:0:0:0:0:1 10.9.%d.%d dev dummy0 nud permanent\n", i / 256, i % 256 }' |
	/usr/bin/ip -batch -
sleep 3
kmem snapshot --details -o "$1"
grep '^kernel ' $root/lxc.payload.*/memory.stat
