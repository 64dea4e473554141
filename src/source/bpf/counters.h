/* SPDX-License-Identifier: MIT */
/* Counts slab allocations by cgroup inside the kernel. */
#pragma once

#include "host/cgroups.h"
#include "model/gfp_masks.h"

struct cgroup_count {
	enum {
		COUNT_CGROUP,
		COUNT_INTERRUPT,
		COUNT_OVERFLOW
	} kind;
	bool put_off;	     /* by COUNT_LATER, the last time */
	uint64_t cgroups[2]; /* the keys in v2 and in one v1 hierarchy, or 0 */
	uint64_t allocs;
	uint64_t requested;
	uint64_t allocated;
	uint64_t failed;
};

enum count_verdict {
	COUNT_TAKEN,
	COUNT_TAKEN_LAST, /* the cgroup is dead, and its counters can go */
	COUNT_LATER,	  /* offer these counts again, with the next ones */
};

typedef enum count_verdict (*count_visitor)(const struct cgroup_count *count, void *data);

struct bpf_counters;

struct bpf_counters *bpf_counters_open(const struct hierarchies *hierarchies,
				       const struct gfp_masks *gfp, unsigned int max_cgroups,
				       GError **error);
void bpf_counters_free(struct bpf_counters *counters);

/* They are off at first. */
void bpf_counters_enable(struct bpf_counters *counters, bool on);

/* Visits each cgroup with what it has allocated since the previous call. */
bool bpf_counters_collect(struct bpf_counters *counters, count_visitor visit, void *data,
			  GError **error);

/* Allocations that went uncounted because they interrupted the counting of another. */
uint64_t bpf_counters_missed(struct bpf_counters *counters);
