/* SPDX-License-Identifier: MIT */
/* Made-up recordings. */
#pragma once

#include "base/units.h"
#include "capture/writer.h"

#define START (100 * SECOND)
#define HEAP UINT64_C(0xffff888000000000)
#define TEXT UINT64_C(0xffffffff81000000)
#define GFP_KERNEL 0xcc0
#define GFP_ACCOUNT 0x400000

enum {
	TYPE_KMALLOC,
	TYPE_KFREE,
	TYPE_CACHE_ALLOC,
	TYPE_CACHE_FREE,
	TYPE_RCU_FREE,
	TYPE_BULK_FREE,
	TYPE_PAGE_ALLOC,
	TYPE_PAGE_FREE,
};

enum {
	CGROUP_ROOT = 1,
	CGROUP_WEB,
	CGROUP_DB
};

/* Defines a recording from START on, the types above, and the cgroups /, /web and /db. */
void recording_define(struct sink *sink, const char *kernel);

/* Hands over a batch of one event. */
void recording_event(struct sink *sink, uint32_t cpu, uint64_t time, uint64_t address,
		     const struct shape *shape);

/* A small recording that has lost nothing, in which tenants call everything @name. */
void recording_sample(struct sink *sink, const char *kernel, const char *name);
/* The types of notes that recording_sample() leaves out, which tell of missing data. */
void recording_faults(struct sink *sink);

/* A snapshot with each type of note, in which tenants call everything @name. */
void recording_snapshot(struct sink *sink, const char *name);

/* A capture that is being written, in memory. */
struct draft {
	int fd;
	CaptureWriter *writer;
	struct sink *sink;
};

struct draft draft_begin(void);
/* The caller frees the result. */
GByteArray *draft_finish(struct draft *draft);

/* recording_sample() as a capture. The caller frees it. */
GByteArray *recording_sample_capture(const char *name);
