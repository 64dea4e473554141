"""Runs commands on Debian's kernels, under QEMU."""
