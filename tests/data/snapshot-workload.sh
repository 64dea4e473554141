#!/bin/sh
# Runs in a throwaway guest, for record-capture: stages a pod and tenants with odd names, takes a
# snapshot, and prints the kernel's own figures. tests/cli/test_snapshot.py repeats the numbers.
set -eu

root=/sys/fs/cgroup
pod=$root/kubepods.slice/kubepods-pod12345678_1234_1234_1234_123456789abc.slice
odd=$root/$(printf '=odd;\033[2J<b>\377')
directory=/var/lib/$(printf 'a;b\033]0;x\007 "c"')

# Prints the cgroup of a new container in the pod.
add_container() {
	id=$(printf '%064d' 0 | tr 0 "$2")
	task=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$id
	mkdir -p "$task" "$pod/cri-containerd-$id.scope"
	echo '{"annotations": {"io.kubernetes.cri.container-name": "'"$1"'",
		"io.kubernetes.cri.image-name": "shop:1", "io.kubernetes.cri.sandbox-namespace": "shop",
		"io.kubernetes.cri.sandbox-name": "web-nginx-frontend-7d9c5b6f8d-x2k4p"}}' >"$task/config.json"
	echo "$pod/cri-containerd-$id.scope"
}

app=$(add_container application a)
sidecar=$(add_container metrics-exporter b)
old=$(add_container restarted c)
mkdir "$directory" /var/lib/old
echo +memory >$root/kubepods.slice/cgroup.subtree_control
echo +memory >"$pod/cgroup.subtree_control"
echo 256M >"$app/memory.max"
echo 1G >"$pod/memory.max"

{
	kmem-workload "cgroup=$app" threads=300 hold
	kmem-workload "cgroup=$sidecar" epoll=2000 hold
	kmem-workload "cgroup=$odd" "lookups=$directory:30000"
	kmem-workload "cgroup=$old" lookups=/var/lib/old:4000
} >/dev/null
rmdir "$old"
sleep 3
kmem snapshot -o "$1"
echo "MemTotal $(awk '/^MemTotal/ { print $2 * 1024 }' /proc/meminfo)"
for name in "application $app" "metrics-exporter $sidecar" "pod $pod"; do
	echo "${name%% *} $(awk '$1 == "kernel" { print $2 }' "${name#* }/memory.stat")"
done
