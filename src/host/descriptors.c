/* SPDX-License-Identifier: MIT */
#include "host/descriptors.h"

struct rlimit descriptors_raise_limit(void)
{
	struct rlimit before = { 0 };

	getrlimit(RLIMIT_NOFILE, &before);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ before.rlim_max, before.rlim_max });
	return before;
}
