/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Decides which allocations to sample. It is plain C, so that tests can run it outside the kernel.
 *
 * A stratum is a pair of call site and cgroup. Its first 2 * SAMPLES_PER_DOUBLING recent
 * allocations are all taken, and the probability halves each time that their count doubles. Budgets
 * halve it further. The probability is always fixed before the draw, and each sample carries it, so
 * weighted sums are unbiased whatever these rules do, and even if an interrupt upsets a count.
 */
#pragma once

#include <linux/types.h>

#include "model/thinning.h"

#define SAMPLING_INLINE static inline __attribute__((always_inline))

/* A burst is then known to within about 15%, 95 times in 100. */
#define SAMPLES_PER_DOUBLING 64
/* Counts fade once in this many seconds. A stratum with few allocations in one starts anew. */
#define EPOCH_SECONDS 8
#define FADING_SHARE 8
#define MOST_DOUBLINGS 24
#define MOST_HALVINGS 32

#define STRATA_PER_SET 4
#define STRATA_SET_BITS 12

/*
 * Samples a second on each CPU. A burst may spend BURST_SAMPLES ahead of either budget, and beyond
 * that each further BUDGET_STEP halves the probability.
 */
#define WHOLE_BUDGET 4096
#define THINNED_BUDGET 2048
#define BURST_SAMPLES 8192
#define BUDGET_STEP 512

/* From half of these on, each further TABLE_STEP objects halve it too. */
#define SAMPLED_OBJECTS 131072
#define TABLE_STEP 2048

struct stratum {
	__u32 tag;
	__u32 count; /* of recent allocations */
	__u32 in_epoch;
	__u16 epoch;
	__u16 doublings;
};

/* One cache line. */
struct strata_set {
	struct stratum strata[STRATA_PER_SET];
};

/* One CPU's. It is one cache line too. */
struct sampling_state {
	__u64 random;
	__u32 spent_whole, spent_thinned;
	__u32 spent_in; /* the second in which they were last paid off */
	/* Written by the reader, as the clock would cost more than all the rest. */
	__u32 second;
	__u32 pressure; /* further halvings, for bounds that only it knows of */
	__u32 crowded;	/* not 0 once a bound has thinned a stratum that was to be whole */
	__u32 unused[8];
};

SAMPLING_INLINE __u64 stratum_hash(__u64 site, __u64 cgroup)
{
	return (site ^ cgroup * 0xd6e8feb86659fd93ULL) * 0x9e3779b97f4a7c15ULL;
}

SAMPLING_INLINE __u32 stratum_set_index(__u64 hash)
{
	return hash >> (64 - STRATA_SET_BITS);
}

/* A new stratum takes the place of one from an earlier epoch, or else of the least busy. */
SAMPLING_INLINE struct stratum *stratum_find(struct strata_set *set, __u64 hash, __u16 epoch)
{
	struct stratum *weakest = set->strata;
	__u32 tag = (__u32)(hash >> 20);

	for (int i = 0; i < STRATA_PER_SET; i++)
		if (set->strata[i].tag == tag)
			return &set->strata[i];
	for (int i = 1; i < STRATA_PER_SET; i++)
		if ((__u16)(epoch - set->strata[i].epoch) > 1 ||
		    set->strata[i].count < weakest->count)
			weakest = &set->strata[i];
	*weakest = (struct stratum){ tag, .epoch = epoch };
	return weakest;
}

/* Counts one allocation, and returns how often the stratum's probability has been halved. */
SAMPLING_INLINE __u32 stratum_count(struct stratum *stratum, __u16 epoch)
{
	if (stratum->epoch != epoch) {
		if ((__u16)(epoch - stratum->epoch) > 1 ||
		    stratum->in_epoch <= SAMPLES_PER_DOUBLING)
			stratum->count = stratum->doublings = 0;
		stratum->count -= stratum->count / FADING_SHARE;
		if (stratum->doublings &&
		    stratum->count >> stratum->doublings < SAMPLES_PER_DOUBLING)
			stratum->doublings--;
		stratum->epoch = epoch;
		stratum->in_epoch = 0;
	}
	stratum->in_epoch++;
	if (++stratum->count >> stratum->doublings >= 2 * SAMPLES_PER_DOUBLING &&
	    stratum->doublings < MOST_DOUBLINGS)
		stratum->doublings++;
	return stratum->doublings;
}

SAMPLING_INLINE __u32 halvings_past(__u32 used, __u32 allowed, __u32 step)
{
	return used > allowed ? (used - allowed) / step : 0;
}

SAMPLING_INLINE __u32 pay_off(__u32 spent, __u64 earned)
{
	return spent > earned ? spent - (__u32)earned : 0;
}

/* True with a probability of one in 2^@halvings. */
SAMPLING_INLINE int sampling_draw(struct sampling_state *state, __u32 halvings)
{
	state->random = state->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return !(state->random >> 1 >> (63 - halvings));
}

/*
 * Returns the allocation's thinning, which is THINNING_GHOST if it is no sample. Nearly all end at
 * the first draw, so the bounds are looked at only after it. @objects is how many the table has.
 */
SAMPLING_INLINE __u32 sampling_decide(struct sampling_state *state, struct strata_set *set,
				      __u64 hash, const __u64 *objects)
{
	__u16 epoch = state->second / EPOCH_SECONDS;
	__u32 doublings = stratum_count(stratum_find(set, hash, epoch), epoch);
	__u32 more;

	if (!sampling_draw(state, doublings))
		return THINNING_GHOST;
	if (state->spent_in != state->second) {
		__u32 seconds = state->second - state->spent_in;

		state->spent_in = state->second;
		state->spent_whole = pay_off(state->spent_whole, (__u64)seconds * WHOLE_BUDGET);
		state->spent_thinned =
			pay_off(state->spent_thinned, (__u64)seconds * THINNED_BUDGET);
	}
	more = state->pressure + halvings_past((__u32)*objects, SAMPLED_OBJECTS / 2, TABLE_STEP) +
	       halvings_past(doublings ? state->spent_thinned : state->spent_whole, BURST_SAMPLES,
			     BUDGET_STEP);
	if (more > MOST_HALVINGS - doublings)
		more = MOST_HALVINGS - doublings;
	state->crowded |= doublings ? 0 : more;
	if (!sampling_draw(state, more))
		return THINNING_GHOST;
	state->spent_thinned += doublings != 0;
	state->spent_whole += doublings == 0;
	return doublings + more;
}
