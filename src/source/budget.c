/* SPDX-License-Identifier: MIT */
#include "source/budget.h"

#include <glib.h>
#include <unistd.h>

#define LARGEST_RING (16U << 20)
#define LARGEST_SAMPLING_RING (512U << 10)
#define LARGEST_SIDE_BAND (1U << 20)
/* A new Go program fills 8 MiB before a busy host has read its binary. Few copies are of samples.
 */
#define LARGEST_COPIES (64U << 20)
#define LARGEST_SAMPLING_COPIES (8U << 20)
#define LARGEST_PARSER (512U << 20)
#define LARGEST_STRATA (256U << 10)
/* However much memory there is, the rings take no more than this together. */
#define MOST_FOR_RINGS (512U << 20)
/* Below this, a ring would not hold a handful of stacks. */
#define SMALLEST_PART (16U << 10)

/* Each part gets the allowance divided by this. */
enum {
	RINGS_SHARE = 8,
	SIDE_BAND_SHARE = 16,
	STRATA_SHARE = 16,
	QUEUE_SHARE = 16,
	COPIES_SHARE = 64,
	PARSER_SHARE = 16,
};

static size_t part_of(uint64_t total, unsigned int n_cpus, size_t largest)
{
	size_t smallest = MAX(SMALLEST_PART, (size_t)getpagesize());
	size_t bytes = largest;

	while (bytes > smallest && bytes > total / n_cpus)
		bytes /= 2;
	return bytes;
}

static size_t round_up(uint64_t asked)
{
	size_t bytes = getpagesize();

	while (bytes < asked)
		bytes *= 2;
	return bytes;
}

struct budget budget_divide(uint64_t allowance, unsigned int n_cpus, bool sample,
			    uint64_t asked_ring)
{
	size_t ring_bytes = part_of(MIN(allowance / RINGS_SHARE, MOST_FOR_RINGS), n_cpus,
				    sample ? LARGEST_SAMPLING_RING : LARGEST_RING);

	return (struct budget){
		.ring_bytes = asked_ring ? round_up(asked_ring) : ring_bytes,
		.side_band_bytes = part_of(allowance / SIDE_BAND_SHARE, n_cpus, LARGEST_SIDE_BAND),
		.strata_bytes = part_of(allowance / STRATA_SHARE, n_cpus, LARGEST_STRATA),
		.queue_bytes = allowance / QUEUE_SHARE,
		.copies_bytes = part_of(allowance / COPIES_SHARE, 1,
					sample ? LARGEST_SAMPLING_COPIES : LARGEST_COPIES),
		.parser_bytes = MIN(allowance / PARSER_SHARE, LARGEST_PARSER),
	};
}
