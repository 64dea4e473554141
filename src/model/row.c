/* SPDX-License-Identifier: MIT */
#include "model/row.h"

void counters_add(struct counters *sum, const struct counters *more)
{
	sum->allocs += more->allocs;
	sum->bytes_req += more->bytes_req;
	sum->bytes_alloc += more->bytes_alloc;
	sum->failed += more->failed;
	sum->events += more->events;
	sum->frees += more->frees;
	sum->unseen_frees += more->unseen_frees;
	sum->live += more->live;
	sum->live_bytes += more->live_bytes;
	sum->charged_bytes += more->charged_bytes;
	sum->pingpong += more->pingpong;
	sum->lifetimes += more->lifetimes;
	sum->doubtful_bytes += more->doubtful_bytes;
	sum->live_variance += more->live_variance;
	sum->grain = MAX(sum->grain, more->grain);
	sum->growth = change_add(sum->growth, more->growth);
	sum->explained = change_add(sum->explained, more->explained);
	sum->held_change = change_add(sum->held_change, more->held_change);
	sum->held_bytes += more->held_bytes;
	sum->held += more->held;
	sum->reclaimable_bytes += more->reclaimable_bytes;
	for (size_t i = 0; i < PART_FIGURES; i++)
		sum->figures[i] += more->figures[i];
}
