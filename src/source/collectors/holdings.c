/* SPDX-License-Identifier: MIT */
/* What each cgroup pays for, by kind and cache, and with that the limits and the host's lines. */
#include "source/snapshot/collector.h"

static void note(void *state, struct accounts *accounts)
{
	accounts_note_cgroups(accounts);
	accounts_note_host(accounts);
}

const struct collector collector_holdings = { .note = note };
