/* SPDX-License-Identifier: MIT */
#include "ledger/bucket.h"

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

void bucket_tick(struct bucket *bucket, unsigned int length)
{
	const struct counters *now = &bucket->counters;

	bucket->recent_allocs = now->allocs - MIN(bucket->allocs_at_tick, now->allocs);
	bucket->recent_bytes = now->bytes_alloc - MIN(bucket->bytes_at_tick, now->bytes_alloc);
	bucket->allocs_at_tick = now->allocs;
	bucket->bytes_at_tick = now->bytes_alloc;
	if (!bucket->series && now->live_bytes)
		bucket->series = g_new0(uint64_t, SERIES_LENGTH);
	if (!bucket->series)
		return;
	if (length == SERIES_LENGTH)
		memmove(bucket->series, bucket->series + 1, --length * sizeof(uint64_t));
	bucket->series[length] = now->live_bytes;
}
