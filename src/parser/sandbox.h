/* SPDX-License-Identifier: MIT */
/* Takes away from this process all that a parser does not need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Afterwards it has no capabilities, can open no file, and can take @memory_bytes more, besides
 * mapping @fd. If this returns false, nothing may be parsed.
 */
bool sandbox_enter(int fd, uint64_t memory_bytes);
