/* SPDX-License-Identifier: MIT */
/* Tracing takes several descriptors for each CPU, so the usual limit of 1,024 is too low. */
#pragma once

#include <sys/resource.h>

/* Raises this process's soft limit to the hard one. Returns the limits as they were. */
struct rlimit descriptors_raise_limit(void);
