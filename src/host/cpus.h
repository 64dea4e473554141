/* SPDX-License-Identifier: MIT */
/* Sets of CPUs, and which ones this machine has. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/limits.h"

struct cpu_set {
	bool has[LIMIT_CPUS];
	unsigned int count;
	unsigned int end; /* one past the highest */
};

/* From a list such as "0-3,8". */
bool cpu_set_parse(const char *list, struct cpu_set *set, GError **error);

/* @which is "online" or "possible". */
bool cpu_set_read(const char *which, struct cpu_set *set, GError **error);
