/* SPDX-License-Identifier: MIT */
/* Learns from the kernel's BTF where it keeps what the scan reads. */
#pragma once

#include <bpf/btf.h>
#include <glib.h>

#include "source/kernel/layout.h"

/* Fails if this kernel lacks something that the scan cannot do without. */
bool kernel_layout_read(const struct btf *btf, struct layout *layout, GError **error);
