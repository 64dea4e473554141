/* SPDX-License-Identifier: MIT */
/* The builds of the running kernel and of its modules, and where they are loaded. */
#pragma once

#include "model/sink.h"

/* The kernel's, in hex, or NULL. The caller frees it. */
char *binaries_kernel_id(void);

void binaries_note(uint64_t kernel_address, struct sink *sink);
