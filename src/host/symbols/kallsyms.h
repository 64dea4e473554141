/* SPDX-License-Identifier: MIT */
/* Loads symbols, and tells which kernel and modules the running ones belong to. */
#pragma once

#include "model/symbols.h"

#define KALLSYMS_PATH "/proc/kallsyms"

Symbols *kallsyms_load(const char *path, GError **error);

/* Text that changes whenever a module is loaded or removed. The caller frees it. */
char *kallsyms_module_state(void);

/* Whether the running kernel has mapped its vDSO at @address in the process @pid. */
bool kallsyms_vdso_is_at(uint32_t pid, uint64_t address);
