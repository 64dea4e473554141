/* SPDX-License-Identifier: MIT */
/* Whether this process may trace. */
#pragma once

#include <glib.h>
#include <linux/capability.h>
#include <stdbool.h>

/* What to do when the kernel refuses a perf event. A constant. */
const char *access_perf_remedy(void);

/* CAP_SYS_ADMIN stands in for CAP_PERFMON and CAP_BPF, as it does in the kernel. */
bool access_has_capability(int capability);

/* Whether lockdown forbids reading the kernel's memory, and so all tracing. */
bool access_is_locked_down(void);

/* Fails if function tracing is switched off. Hooks would then attach, and never fire. */
bool access_check_function_tracing(GError **error);

/* How much memory perf rings may take. */
size_t access_lockable_bytes_per_cpu(void);

/*
 * The sentence that says how to get @capabilities, such as "CAP_SYSLOG". It tells nobody to become
 * root who is root already. The result lasts for good.
 */
const char *access_remedy(const char *capabilities);
