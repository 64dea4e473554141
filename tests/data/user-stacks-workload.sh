#!/bin/sh
# Runs in a throwaway guest, for record-capture: records tests/apps/leaker.c, which is there as
# "shop". docs/diagnosing.md shows this capture.
set -eu

mkdir /sys/fs/cgroup/lxc.payload.shop
mkfifo input ready
# shellcheck disable=SC2016 # the inner shell expands these
kmem record --user-stacks -o "$1" -- sh -c '
	(echo 0 >/sys/fs/cgroup/lxc.payload.shop/cgroup.procs; exec ./shop 600 15000) <>input >ready &
	read -r _ <ready'
echo "shop: files kept by load_template 600"
