/* SPDX-License-Identifier: MIT */
/* What both sources are asked to record. */
#pragma once

#include "decode/decoders.h"
#include "host/cpus.h"
#include "host/names/selection.h"
#include "model/prefilter.h"
#include "source/budget.h"

/* One thread drains this many CPUs. It spends under a quarter of the time that causes an event. */
#define CPUS_PER_DRAINER 4

struct cpu_range {
	unsigned int first;
	unsigned int count;
};

struct source_request {
	unsigned int n_cpus; /* possible ones */
	struct budget budget;
	bool ring_bytes_given;
	bool stacks, user_stacks;
	bool sample;
	bool namespaces;	  /* BPF is to announce them */
	unsigned int max_cgroups; /* that BPF has room to count by */
	const struct hierarchies *hierarchies;
	const struct cpu_set *cpus;	   /* whose allocations count; NULL is all */
	const Selection *selection;	   /* NULL is all */
	const struct prefilter *prefilter; /* or NULL */
	const struct decoder *slab;	   /* whose tracepoints that is for */
};
