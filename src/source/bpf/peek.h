/* SPDX-License-Identifier: MIT */
/* Reads this kernel's memory, through a BPF program that runs only when kmem calls it. */
#pragma once

#include "source/kernel/kernel_memory.h"
#include "source/kernel/layout.h"

/* Also fills @layout. The caller ends the result with its own free(). */
struct kernel_memory *peek_open(struct layout *layout, GError **error);
