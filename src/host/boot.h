/* SPDX-License-Identifier: MIT */
/* How this kernel was built and booted. */
#pragma once

#include <stdbool.h>

/* The last value of @name on the kernel's command line, which the caller frees, or NULL. */
char *boot_parameter(const char *name);

/* Whether a task can be preempted while it runs kernel code. True where that cannot be told. */
bool boot_kernel_preempts(void);

/* Whether cgroup.memory=nokmem was given. */
bool boot_turns_off_kernel_charges(void);
