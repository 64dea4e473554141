#!/bin/sh
# The guest's first process: sets the machine up, then runs the scripts that the host sends.
# The kernel's command line gives $layout.
set -eu
export PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin HOME=/root

# Containers need pivot_root, which refuses the initial root but accepts a bind mount of it.
if [ "${1-}" != rebound ]; then
	mkdir -p /mnt
	mount --bind / /mnt
	cd /mnt
	mount --move . /
	exec chroot . /init rebound
fi

# If this script ended, the kernel's panic would push the cause off the console.
trap 'reboot -f' EXIT

mount_v1() {
	mount -t tmpfs cgroup /sys/fs/cgroup
	for controller; do
		mkdir "/sys/fs/cgroup/$controller"
		# Debian's 6.12 is built without the v1 memory controller.
		if ! mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"; then
			[ "$controller" = memory ]
			rmdir /sys/fs/cgroup/memory
		fi
	done
}

mount_v2() {
	mkdir -p "$1"
	mount -t cgroup2 cgroup2 "$1"
}

mount_cgroups() {
	case $1 in
	v2)
		mount_v2 /sys/fs/cgroup
		echo +cpu +memory +pids >/sys/fs/cgroup/cgroup.subtree_control
		;;
	v2-fresh)
		mount_v2 /sys/fs/cgroup
		;;
	hybrid)
		mount_v1 memory pids perf_event
		mount_v2 /sys/fs/cgroup/unified
		;;
	hybrid-perf-v2)
		mount_v1 memory pids
		mount_v2 /sys/fs/cgroup/unified
		;;
	v1)
		mount_v1 memory pids perf_event
		;;
	esac
}

receive() {
	if [ "$1" -gt 0 ]; then
		dd bs="$1" count=1 iflag=fullblock status=none
	fi >"$2"
}

# A request is "SECONDS SCRIPT_SIZE INPUT_SIZE\n" and those bytes.
# A reply is "STATUS STDOUT_SIZE STDERR_SIZE\n" and those bytes.
serve() {
	echo ready
	while read -r seconds script_size input_size; do
		receive "$script_size" script
		receive "$input_size" input
		status=0
		(cd /tmp && exec timeout -k 2 "$seconds" /bin/sh /run/requests/script) \
			<input >stdout 2>stderr || status=$?
		# A process left in the background may still be writing: send what was measured.
		sizes=$(stat -c %s stdout stderr)
		# shellcheck disable=SC2086
		set -- $sizes
		echo "$status $1 $2"
		[ "$1" -eq 0 ] || dd if=stdout bs="$1" count=1 status=none
		[ "$2" -eq 0 ] || dd if=stderr bs="$2" count=1 status=none
		rm script input stdout stderr
	done
}

mkdir -p /dev /proc /sys /root /run/requests /tmp /var/lib /var/log /var/tmp
chmod 755 /
chmod 1777 /tmp /var/tmp
ln -s /run /var/run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tracefs tracefs /sys/kernel/tracing
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
mount_cgroups "${layout:?}"
for module in /modules/*.ko; do
	insmod "$module"
done
hostname guest
# shellcheck disable=SC3045
ulimit -Hn 1048576
ip link set lo up

until [ -e /dev/vda ] && port=$(ls /dev/vport*p1 2>/dev/null); do
	sleep 0.1
done
mount -t ext4 -o noinit_itable /dev/vda /var/lib
cd /run/requests
serve <>"$port" >&0
