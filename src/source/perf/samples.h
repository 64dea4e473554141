/* SPDX-License-Identifier: MIT */
/* Runs the decoders on perf samples, and collects the events that they give into batches. */
#pragma once

#include "decode/binding.h"
#include "source/intern.h"
#include "source/perf/records.h"

struct sample_rules {
	const GArray *bindings; /* of struct binding */
	uint64_t page_size;
	unsigned int cgroup_hierarchy; /* the hierarchy that samples are tagged in */
	uint32_t own_pid;	       /* whose allocations are left out, or 0 */
	struct interner *interner;
	/* A stack then ends with PERF_CONTEXT_USER, the application's addresses, and the pid. */
	bool keeps_user_addresses;
};

struct samples;

/* For one thread. What @rules points to must outlive it. */
struct samples *samples_new(const struct sample_rules *rules, struct sink *sink);
void samples_free(struct samples *samples);

struct sample_totals {
	uint64_t first_time; /* UINT64_MAX while there were none */
	uint64_t last_time;
	uint64_t malformed;
};

/* False if the sample is malformed. One that no decoder is bound to is skipped. */
bool samples_add(struct samples *samples, const struct record_format *format,
		 const struct cursor *body, uint32_t cpu);

/* Likewise for @run, which is whole samples that name their CPUs. Adds to @totals. */
void samples_add_run(struct samples *samples, const struct record_format *format, struct cursor run,
		     struct sample_totals *totals);

void samples_flush(struct samples *samples);
