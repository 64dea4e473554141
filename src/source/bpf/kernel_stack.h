/* SPDX-License-Identifier: MIT */
/* The recorder's side of kernel_stack.bpf.h. */
#pragma once

#include "model/sink.h"
#include "model/symbols.h"
#include "source/bpf/shared.h"

/* False if the kernel has no such tables, or hides them. */
bool kernel_stack_find_tables(const Symbols *symbols, struct orc_tables *tables);

/* Stores how the stacks were unwound. @problem says why kmem does not do it, or is NULL. */
void kernel_stack_describe(const struct ring_state *states, unsigned int n_cpus,
			   const char *problem, struct sink *sink);
