/* SPDX-License-Identifier: MIT */
/* The slab decoder is linked into kmem, and shares its vocabulary with the BPF source. */
#pragma once

#include <kmem/plugin.h>

extern const struct kmem_plugin slab_plugin;

/* The label of a kmalloc of this many allocated bytes, such as "kmalloc-64". A constant. */
const char *slab_size_class(uint64_t bytes, uint64_t page_size);
