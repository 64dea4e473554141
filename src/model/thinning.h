/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * An event's thinning says how many allocations a sample stands for. It is 0 where nothing is
 * thinned. The values are part of the capture format, and the BPF programs include this too.
 */
#pragma once

/* The low bits are k, for a sample that was taken with a probability of one in 2^k. */
#define THINNING_BITS 0x3f
#define THINNING_MOST 40
/* In place of k: no sample, but the news that a sampled object's address is in use again. */
#define THINNING_NO_SAMPLE THINNING_BITS
/* In place of k: taken whole, but the allocations just before or after it may have been skipped. */
#define THINNING_BESIDE_GAP 0x3e
/* It was freed at once, and so was thinned by this many further halvings, which k includes. */
#define THINNING_PASSING 0x40
#define PASSING_HALVINGS 4
/*
 * Only until the recorder has thinned those. An allocation with it must not be dropped, and a free
 * with it is not known to be of an allocation on the same CPU.
 */
#define THINNING_KEEP 0x80

/* Returns k, which is over THINNING_MOST for what is no sample. */
static inline unsigned int thinning_halvings(unsigned int thinning)
{
	return (thinning & THINNING_BITS) == THINNING_BESIDE_GAP ? 0 : thinning & THINNING_BITS;
}

static inline unsigned long long thinning_weight(unsigned int thinning)
{
	return thinning_halvings(thinning) > THINNING_MOST ? 0 :
							     1ULL << thinning_halvings(thinning);
}

/* For how many live objects one sample like it stands. 0 if none can have been missed. */
static inline unsigned long long thinning_grain(unsigned int thinning)
{
	if (thinning == THINNING_BESIDE_GAP)
		return 2;
	return thinning ? thinning_weight(thinning) >>
				  (thinning & THINNING_PASSING ? PASSING_HALVINGS : 0) :
			  0;
}
