/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Decides which allocations to sample. It is plain C, so that tests can run it outside the kernel.
 *
 * A stratum is a pair of call site and cgroup. Its first 2 * SAMPLES_PER_DOUBLING recent
 * allocations are all taken, and the probability halves each time that their count doubles. Bounds
 * halve it further. The probability is always fixed before the draw, and each sample carries it, so
 * weighted sums are unbiased whatever these rules do, and even if an interrupt upsets a count.
 *
 * A stratum's probability falls by at most one halving for each sample that it gets. So its samples
 * show how low the probability has been, and an error can be worked out from them alone.
 */
#pragma once

#include <linux/types.h>

#include "model/thinning.h"
#include "source/bpf/sample_table.h"

#define SAMPLING_INLINE static inline __attribute__((always_inline))

/* A burst is then known to within about 15%, 95 times in 100. */
#define SAMPLES_PER_DOUBLING 64
/* Counts fade once in this many seconds. A stratum with few allocations in one starts anew. */
#define EPOCH_SECONDS 8
#define FADING_SHARE 8
#define MOST_DOUBLINGS 24
#define MOST_HALVINGS 32

#define STRATA_PER_SET 4
/* A bound may skip this many allocations of a stratum before it has its first sample. */
#define MOST_SKIPPED_AT_FIRST 4

/* Each has its own budget and its own bound on the table, so that none crowds out a slower one. */
enum pace {
	PACE_SLOW,  /* at most SLOW_RATE a second, in a stratum that is older than this second */
	PACE_WHOLE, /* the other allocations that the stratum itself would take whole */
	PACE_THINNED,
	N_PACES,
};

/*
 * Samples a second, for each CPU and pace. A burst may spend BURST_SAMPLES ahead, and beyond that
 * each further BUDGET_STEP halves the probability.
 */
#define SAMPLES_BUDGET 2048
#define BURST_SAMPLES 8192
#define BUDGET_STEP 512

/*
 * The recorder culls the table once it is half full. Should that come too late, each further
 * TABLE_STEP objects past these marks halve the probability.
 */
#define TABLE_MARK (SAMPLED_OBJECTS / 4 * 3)
#define TABLE_MARK_FOR_SLOW (SAMPLED_OBJECTS / 8 * 7)
#define TABLE_STEP 1024

struct stratum {
	__u32 tag;
	__u32 count;		  /* of recent allocations */
	__u16 second;		  /* of the last one */
	__u8 in_second, in_epoch; /* these two stop at 255 */
	__u8 doublings;
	__u8 is_established; /* it has allocated in more than one second */
	__u8 has_sample;
	__u8 most_halvings; /* that bounds may add for its next sample */
};

/* One cache line. */
struct strata_set {
	struct stratum strata[STRATA_PER_SET];
};

/* One CPU's. It is one cache line too. */
struct sampling_state {
	__u64 random;
	__u32 spent[N_PACES];
	__u32 spent_in; /* the second in which they were last paid off */
	/* Written by the reader, as the clock would cost more than all the rest. */
	__u32 second;
	__u32 pressure; /* further halvings, for bounds that only it knows of */
	__u32 crowded;	/* not 0 once a bound has thinned a slow stratum */
	__u32 unused[7];
};

SAMPLING_INLINE __u64 stratum_hash(__u64 site, __u64 cgroup)
{
	return (site ^ cgroup * 0xd6e8feb86659fd93ULL) * 0x9e3779b97f4a7c15ULL;
}

/* @n_sets is a power of two, up to 65,536. */
SAMPLING_INLINE __u32 stratum_set_index(__u64 hash, __u32 n_sets)
{
	return (__u32)(hash >> 48) & (n_sets - 1);
}

/* How much a stratum deserves its place. An established one that is not idle outranks the others.
 */
SAMPLING_INLINE __u32 stratum_rank(const struct stratum *stratum, __u16 second)
{
	__u16 idle = second - stratum->second;

	if (idle > 2 * EPOCH_SECONDS)
		return 0;
	return stratum->is_established ? 0xffffU - idle : stratum->in_second;
}

SAMPLING_INLINE struct stratum *stratum_find(struct strata_set *set, __u64 hash, __u16 second)
{
	struct stratum *weakest = set->strata;
	__u32 tag = (__u32)(hash >> 16);

	for (int i = 0; i < STRATA_PER_SET; i++)
		if (set->strata[i].tag == tag)
			return &set->strata[i];
	for (int i = 1; i < STRATA_PER_SET; i++)
		if (stratum_rank(&set->strata[i], second) < stratum_rank(weakest, second))
			weakest = &set->strata[i];
	*weakest = (struct stratum){ tag, .second = second };
	return weakest;
}

SAMPLING_INLINE void stratum_begin_second(struct stratum *stratum, __u16 second)
{
	__u16 epochs =
		(__u16)(second - stratum->second / EPOCH_SECONDS * EPOCH_SECONDS) / EPOCH_SECONDS;

	stratum->second = second;
	stratum->in_second = 0;
	stratum->is_established = 1;
	if (!epochs)
		return;
	if (epochs > 1 || stratum->in_epoch <= SAMPLES_PER_DOUBLING)
		stratum->count = stratum->doublings = 0;
	stratum->count -= stratum->count / FADING_SHARE;
	if (stratum->doublings && stratum->count >> stratum->doublings < SAMPLES_PER_DOUBLING)
		stratum->doublings--;
	stratum->in_epoch = 0;
}

/* Counts one allocation, and returns how often the stratum's probability has been halved. */
SAMPLING_INLINE __u32 stratum_count(struct stratum *stratum, __u16 second)
{
	if (stratum->second != second)
		stratum_begin_second(stratum, second);
	if (stratum->in_second < 0xff) {
		stratum->in_second++;
		stratum->in_epoch += stratum->in_epoch < 0xff;
	}
	if (++stratum->count >> stratum->doublings >= 2 * SAMPLES_PER_DOUBLING &&
	    stratum->doublings < MOST_DOUBLINGS)
		stratum->doublings++;
	return stratum->doublings;
}

/* Of the allocation that would be the stratum's @nth in this second. */
SAMPLING_INLINE enum pace stratum_pace(const struct stratum *stratum, __u32 nth)
{
	if (stratum->doublings)
		return PACE_THINNED;
	return stratum->is_established && nth <= SLOW_RATE ? PACE_SLOW : PACE_WHOLE;
}

SAMPLING_INLINE __u32 at_most(__u32 value, __u32 most)
{
	return value < most ? value : most;
}

SAMPLING_INLINE __u32 halvings_past(__u32 used, __u32 allowed, __u32 step)
{
	return (used - at_most(used, allowed)) / step;
}

/* The halvings that the bounds ask for. @objects is how many the table has. */
SAMPLING_INLINE __u32 sampling_bounds(const struct sampling_state *state, enum pace pace,
				      __u32 objects)
{
	return state->pressure +
	       halvings_past(objects, pace == PACE_SLOW ? TABLE_MARK_FOR_SLOW : TABLE_MARK,
			     TABLE_STEP) +
	       halvings_past(state->spent[pace], BURST_SAMPLES, BUDGET_STEP);
}

SAMPLING_INLINE void sampling_pay_off(struct sampling_state *state)
{
	__u32 earned = at_most(state->second - state->spent_in, 0xffff) * SAMPLES_BUDGET;

	state->spent_in = state->second;
	for (int pace = 0; pace < N_PACES; pace++)
		state->spent[pace] -= at_most(state->spent[pace], earned);
}

/* True with a probability of one in 2^@halvings. */
SAMPLING_INLINE int sampling_draw(struct sampling_state *state, __u32 halvings)
{
	state->random = state->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return !(state->random >> 1 >> (63 - halvings));
}

/* Applies the bounds to an allocation that its stratum would take. Returns its thinning. */
SAMPLING_INLINE __u32 sampling_apply_bounds(struct sampling_state *state, struct stratum *stratum,
					    __u32 objects)
{
	enum pace pace = stratum_pace(stratum, stratum->in_second);
	__u32 more =
		at_most(sampling_bounds(state, pace, objects), MOST_HALVINGS - stratum->doublings);
	int follows_gap = !stratum->has_sample && (stratum->is_established || stratum->count > 1);

	if (stratum->has_sample || stratum->is_established ||
	    stratum->count > MOST_SKIPPED_AT_FIRST)
		more = at_most(more, stratum->most_halvings);
	state->crowded |= pace == PACE_SLOW ? more : 0;
	if (!sampling_draw(state, more))
		return THINNING_NO_SAMPLE;
	state->spent[pace]++;
	stratum->has_sample = 1;
	stratum->most_halvings = at_most(
		sampling_bounds(state, stratum_pace(stratum, stratum->in_second + 1), objects),
		more + 1);
	if (stratum->doublings + more)
		return stratum->doublings + more;
	return follows_gap || stratum->most_halvings ||
			       stratum->count == 2 * SAMPLES_PER_DOUBLING - 1 ?
		       THINNING_BESIDE_GAP :
		       0;
}

/*
 * Returns the allocation's thinning, which is THINNING_NO_SAMPLE if it is no sample. Nearly all end
 * at the first draw, so the bounds are looked at only after it. @objects is how many the table has.
 */
SAMPLING_INLINE __u32 sampling_decide(struct sampling_state *state, struct strata_set *set,
				      __u64 hash, const __u64 *objects)
{
	struct stratum *stratum = stratum_find(set, hash, state->second);

	if (!sampling_draw(state, stratum_count(stratum, state->second)))
		return THINNING_NO_SAMPLE;
	if (state->spent_in != state->second)
		sampling_pay_off(state);
	return sampling_apply_bounds(state, stratum, (__u32)*objects);
}
