/* SPDX-License-Identifier: MIT */
/* A made-up minute on a host, with a snapshot at each end, told one happening at a time. */
#pragma once

#include "recording.h"
#include "report.h"

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
#define GFP_MOVABLE 0x8
/* 2023-11-14 23:59:30.25 in the host's zone, which is an hour ahead of UTC. */
#define STORY_WALL_SECONDS 1700002770
#define STORY_SECONDS 60

enum {
	TYPE_CHARGE = TYPE_PAGE_FREE + 1,
	TYPE_PERCPU_ALLOC,
};

enum {
	CGROUP_JOBS = CGROUP_DB + 1, /* /jobs */
	CGROUP_JOB,		     /* /jobs/one, which is removed after 50 seconds */
	CGROUP_LEAF,		     /* /db/leaf, which has no memory controller */
};

typedef struct story {
	struct draft draft;
	uint64_t objects; /* so far, which gives each its own address */
	GHashTable *sites;
	uint32_t stacks;
} Story;

/* Allocations of one sort. What is left out is a kmalloc of 1 KiB that nobody pays for. */
struct allocation {
	double second;
	uint64_t cgroup;
	const char *function;
	unsigned int count;
	uint64_t bytes, gfp, payer;
	uint16_t type;
	enum context context;
	const char *callers; /* outwards, with commas */
};

/* @flags are those of the recording. */
Story story_begin(uint64_t flags);

/* Returns the number of the first object. */
uint64_t story_allocate(Story *story, struct allocation allocation);
/* An event of @type for each of @count objects from the number @first on. */
void story_touch(Story *story, uint16_t type, double second, uint64_t cgroup, uint64_t first,
		 unsigned int count);

/* From @second on, the clock is @step seconds ahead. That of the kernel's log then shows @log. */
void story_set_clock(const Story *story, double second, int64_t step, uint64_t log);

/* Snapshot 0 is the first, and 1 the last. Each must be ended before the next begins. */
void story_hold(const Story *story, uint64_t snapshot, uint64_t cgroup, enum payer_type payer,
		const char *kind, uint64_t bytes);
void story_end_snapshot(const Story *story, uint64_t snapshot, bool scanned);

/* Each of these ends it. The caller frees the result. */
GByteArray *story_finish(Story *story);
ReportJob *story_open(Story *story, const char *domain);
