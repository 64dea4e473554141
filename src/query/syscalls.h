/* SPDX-License-Identifier: MIT */
/* Finds the system call on a kernel stack. */
#pragma once

#include "model/catalog.h"

/* Its name, without a prefix, in @buffer. NULL if the stack has none, or is an interrupt's. */
const char *syscalls_find(const struct catalog *catalog, uint32_t stack_id, GString *buffer);
