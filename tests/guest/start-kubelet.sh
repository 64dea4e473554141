#!/bin/sh
# Starts containerd and a kubelet, with the image $1, which holds busybox and kmem-workload.
set -eu
image=$1

make_image() (
	mkdir /run/image
	cd /run/image
	tar -C / -cf layer.tar bin lib/libc.so.6 lib64 usr/local/bin/kmem-workload
	cat >config.json <<-EOF
		{"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/bin/sleep", "1d"]},
		 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -c -64)"]}}
	EOF
	cat >manifest.json <<-EOF
		[{"Config": "config.json", "RepoTags": ["$image"], "Layers": ["layer.tar"]}]
	EOF
	tar -cf /run/image.tar ./*
)

mkdir -p /etc/containerd /etc/cni/net.d /etc/kubernetes/manifests
cat >/etc/containerd/config.toml <<EOF
version = 3
[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = "$image"
EOF
# The pods have IPv6 addresses only.
cat >/etc/cni/net.d/pods.conf <<EOF
{"cniVersion": "1.0.0", "name": "pods", "type": "ptp",
 "ipam": {"type": "host-local", "subnet": "fd00:88::/64"}}
EOF
cat >/etc/kubernetes/kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
cgroupDriver: cgroupfs
enableServer: false
address: 127.0.0.1
readOnlyPort: 10255
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
resolvConf: ""
registerNode: false
failSwapOn: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 1Mi}
EOF
# Nothing listens there. A kubelet that has no API server at all ignores what the runtime can do.
cat >/etc/kubernetes/kubeconfig <<EOF
apiVersion: v1
kind: Config
clusters: [{name: none, cluster: {server: "http://127.0.0.1:1"}}]
contexts: [{name: none, context: {cluster: none}}]
current-context: none
EOF

mount --make-rshared /
setsid containerd >/var/log/containerd.log 2>&1 &
make_image
until [ -S /run/containerd/containerd.sock ]; do
	sleep 0.2
done
ctr --namespace k8s.io image import /run/image.tar
setsid kubelet --config /etc/kubernetes/kubelet.yaml --kubeconfig /etc/kubernetes/kubeconfig \
	>/var/log/kubelet.log 2>&1 &
