/* SPDX-License-Identifier: MIT */
#include "ledger/account.h"

void counters_add(struct counters *sum, const struct counters *more)
{
	sum->allocs += more->allocs;
	sum->bytes_req += more->bytes_req;
	sum->bytes_alloc += more->bytes_alloc;
	sum->failed += more->failed;
	sum->events += more->events;
	sum->frees += more->frees;
	sum->unseen_frees += more->unseen_frees;
	sum->live_bytes += more->live_bytes;
	sum->charged_bytes += more->charged_bytes;
	sum->charge_unknown += more->charge_unknown;
	sum->pingpong += more->pingpong;
	sum->lifetimes += more->lifetimes;
}

void account_tick(struct account *account, unsigned int length)
{
	const struct counters *now = &account->counters;

	account->recent_allocs = now->allocs - MIN(account->allocs_at_tick, now->allocs);
	account->recent_bytes = now->bytes_alloc - MIN(account->bytes_at_tick, now->bytes_alloc);
	account->allocs_at_tick = now->allocs;
	account->bytes_at_tick = now->bytes_alloc;
	if (!account->series && now->live_bytes)
		account->series = g_new0(uint64_t, SERIES_LENGTH);
	if (!account->series)
		return;
	if (length == SERIES_LENGTH)
		memmove(account->series, account->series + 1, --length * sizeof(uint64_t));
	account->series[length] = now->live_bytes;
}
