/* SPDX-License-Identifier: MIT */
/* Collects the signs that a perf.data lacks events, and turns them into losses and warnings. */
#pragma once

#include "model/limits.h"
#include "source/perfdata/metadata.h"

/* It starts out as zeros. */
struct perf_faults {
	uint64_t lost[LIMIT_CPUS];
	uint64_t lost_announced;
	uint64_t lost_in_all; /* newer perf adds the kernel's own count at the end */
	uint64_t malformed;   /* records, which the caller counts */
	bool throttled;
	bool some_tasks;
	bool overwritten;
	bool user_only;
	bool copies_stacks;
	size_t fewest_ids; /* of any decoded event, or 0 */
	/* A pipe has no end mark, so these tell whether perf got to its end. */
	bool has_rounds;
	bool in_round;	      /* the caller sets it at each sample */
	uint32_t command_pid; /* 0 if it is unknown */
	bool command_exited;
};

/* For each event whose samples are decoded. */
void faults_add_attribute(struct perf_faults *faults, const struct perf_attribute *attribute);

/* For each record that is no sample. @attribute is its event. */
void faults_add_record(struct perf_faults *faults, const struct perf_attribute *attribute,
		       const struct record *record);

/* @unread is the number of bytes at the end that make no whole record. */
void faults_report(const struct perf_faults *faults, const struct perf_metadata *metadata,
		   uint64_t unread, struct sink *sink);
