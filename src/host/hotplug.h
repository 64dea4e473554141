/* SPDX-License-Identifier: MIT */
/* The kernel's announcements of CPUs that come and go. */
#pragma once

#include <stdbool.h>

/* A descriptor that is readable when there may be one, or -1. The caller closes it. */
int hotplug_open(void);

/* The next announcement. False if there is none now. */
bool hotplug_next(int fd, unsigned int *cpu, bool *online);
