#!/bin/sh
# Runs in a throwaway guest, for record-capture: stages containers as their engines would, and
# records known numbers of objects in them. tests/cli/sample.py repeats the names and the numbers.
set -eu

root=/sys/fs/cgroup
web_id=$(printf '%064d' 0 | tr 0 a)
db_id=$(printf '%064d' 0 | tr 0 b)
evil_id=$(printf '%064d' 0 | tr 0 c)
web=$root/system.slice/docker-$web_id.scope
evil=$root/system.slice/docker-$evil_id.scope
pod=$root/kubepods.slice/kubepods-pod12345678_1234_1234_1234_123456789abc.slice
db=$pod/cri-containerd-$db_id.scope

put() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "$2" >"$1"
}

stage() {
	put "/var/lib/docker/containers/$web_id/config.v2.json" \
		'{"Name": "/web", "Config": {"Image": "nginx:1.27"}}'
	put "/var/lib/docker/containers/$evil_id/config.v2.json" \
		'{"Name": "/=1+1;\u001b[31m\"a\",b", "Config": {"Image": "</script><img src=x id=evil>"}}'
	put "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$db_id/config.json" \
		'{"annotations": {"io.kubernetes.cri.container-name": "db",
		"io.kubernetes.cri.image-name": "postgres:16", "io.kubernetes.cri.sandbox-name": "db-0",
		"io.kubernetes.cri.sandbox-namespace": "shop"}}'
	mkdir -p "$web" "$evil" "$db" "$root/odd"
	for parent in "$root/system.slice" "$root/kubepods.slice" "$pod"; do
		echo +memory >"$parent/cgroup.subtree_control"
	done
}

# One process does most of it, because each exec costs the capture several kilobytes.
work() {
	kmem-workload pin=0 \
		"cgroup=$root/odd/$(printf '\033]0;title\007\033[2J')" "comm=$(printf 'a\033[31m\nb')" eventfd=11 \
		"cgroup=$root/odd/$(printf 'bad\377\376utf8')" "comm=$(printf 'x\377\302\233y')" eventfd=12 \
		"cgroup=$root/odd/a;b c,\"d\"\\e" 'comm=@SUM(A1);x 9' eventfd=13 \
		"cgroup=$root/odd/<img src=x id=evil>&amp;" 'comm=</script><!--' eventfd=14 \
		"cgroup=$root/odd/数据库" 'comm=-2+3' eventfd=15 \
		"cgroup=$evil" 'comm==cmd|x' eventfd=16 \
		"cgroup=$root/system.slice/job.service" comm=job eventfd=50 pin=1 close=50 pin=0 \
		timerfd=20 close=20 failures=3 timer-allocs=5 \
		"cgroup=$db" "rmdir=$root/system.slice/job.service" comm=postgres \
		eventfd=200 close=80 touch-pages=64 \
		"cgroup=$web" comm=nginx unshare=uts,ipc print-ns eventfd=300 \
		lookups=/var/lib:500 sleep=1 grow=100:1 hold
}

if [ "${1-}" = work ]; then
	work
else
	stage
	kmem record --source=bpf -g -e page -o "$1" -- sh "$0" work
fi
