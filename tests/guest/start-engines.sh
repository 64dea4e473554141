#!/bin/sh
# Starts Docker, and gives it and Podman the image $1, which holds busybox and kmem-workload.
set -eu
image=$1

# As systemd has it. Docker mounts the root into a container only if it is shared.
mount --make-rshared /
mkdir -p /etc/containers /etc/cni/net.d
cat >/etc/containers/containers.conf <<EOF
[containers]
netns = "none"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_backend = "cni"
EOF
cat >/etc/containers/storage.conf <<EOF
[storage]
driver = "overlay"
graphroot = "/var/lib/containers/storage"
runroot = "/run/containers/storage"
EOF

setsid dockerd --iptables=false --ip6tables=false --bridge=none >/var/log/dockerd.log 2>&1 &
daemon=$!

tar -C / -cf /run/image.tar bin lib/libc.so.6 lib64 usr/local/bin/kmem-workload
podman import --quiet /run/image.tar "$image"
until [ -S /run/docker.sock ] && docker version >/dev/null 2>&1; do
	if ! kill -0 "$daemon"; then
		cat /var/log/dockerd.log >&2
		exit 1
	fi
	sleep 0.5
done
docker import /run/image.tar "$image"
rm /run/image.tar
