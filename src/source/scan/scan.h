/* SPDX-License-Identifier: MIT */
/*
 * The scan reads every struct page of the machine, and the payer of every slab object.
 *
 * It takes no lock, and the kernel goes on meanwhile. Each frame is counted exactly once, as what
 * it was when the scan came by. Every pointer may be stale, so each walk has a bound, and what
 * fails a check counts for nobody. Its tables have bounds too, past which they count into
 * OVERFLOWED.
 */
#pragma once

#include "source/scan/payers.h"

enum page_use {
	USE_RESERVED, /* no part of MemTotal */
	USE_FREE,
	USE_ANON,
	USE_CACHE,
	USE_SHMEM,
	USE_HUGETLB,
	USE_ZSMALLOC,
	USE_BALLOON,
	USE_SLAB,
	USE_LARGE_KMALLOC,
	USE_PAGETABLES,
	USE_PLAIN, /* the kernel's, with no mark that says what for */
	N_PAGE_USES,
};

struct scan_limits {
	unsigned int holdings; /* pairs of a payer and a cache */
	unsigned int entries;  /* in each table of a visitor */
};

#define SCAN_LIMITS ((struct scan_limits){ 50000, 100000 })

typedef struct scan Scan;

/* A block of frames that have one use. */
struct page_run {
	enum page_use use;
	uint64_t first;
	uint64_t bytes;
	/* Of its first struct page: */
	uint64_t charge; /* the address of the memcg or of the obj_cgroup that pays, or 0 */
	uint64_t mapping;
	const struct payer *payer; /* of a page of the kernel's outside the slab; else NULL */
	const Scan *scan;
};

/* A place for an object in a slab. It may be free. */
struct slab_object {
	const struct payer *payer;
	const struct slab_cache *cache;
	uint64_t address;
	const uint8_t *bytes; /* a copy of what lies there */
};

/* The objects in one slab that one payer has. A slab may have several such shares for a payer. */
struct slab_share {
	const struct payer *payer;
	const struct slab_cache *cache;
	uint64_t frame, frames;
	uint32_t count;
	uint32_t in_use, room; /* how many the whole slab has, and has room for */
	const Scan *scan;
};

/* Is shown what the scan comes by. The functions after begin() may be NULL, and get its result. */
struct scan_visitor {
	void *(*begin)(Scan *scan); /* with NULL, it takes no part in this scan */
	void (*visit_run)(void *state, const struct page_run *run);
	/* The objects of a cache are only read if a visitor wants them. */
	bool (*wants_objects)(void *state, const struct slab_cache *cache);
	void (*visit_object)(void *state, const struct slab_object *object);
	/* Comes after the last page, and is the last that may read the kernel's memory. */
	void (*finish)(void *state);
	void (*free)(void *state);
	void (*visit_share)(void *state, const struct slab_share *share);
};

struct scan_visit {
	const struct scan_visitor *visitor;
	void *state;
};

/* It is told how much is done, from 0 to 1, and returns false to end the scan. */
typedef bool scan_progress(double done, void *data);

struct scan_request {
	struct scan_limits limits;
	const struct scan_visitor *const *visitors; /* up to a NULL; or NULL */
	Lineage *lineage; /* with it, a removed cgroup that an earlier scan has met keeps its id */
	bool is_brief;	  /* it is in a hurry, so visitors do only what the holdings need */
	bool details;	  /* visitors may keep the names of files, and the addresses of sockets */
	bool is_repeated; /* so that visitors leave out what is dear, and what nobody would look at
			   */
	bool is_thorough; /* the objects were asked for, so more are sampled, and their referrers
			     sought */
	/* Optional: says whether the objects of a cache are to be sampled, in place of the largest.
	 */
	bool (*wants_cache)(const char *name, const void *data);
	const void *cache_data;
	scan_progress *progress; /* or NULL */
	void *data;
};

/* It owns all that it points to, except the target. */
struct scan {
	const struct scan_target *target;
	struct scan_request request;
	uint64_t bytes[N_PAGE_USES];
	bool marks_large_kmallocs;
	bool has_objects; /* visitors get none without the direct map */
	struct payers *payers;
	struct filesystems *filesystems;
	struct slab_sample *samples;
	struct kept *kept; /* NULL unless a visitor looks for what keeps objects */
	GHashTable *caches;
	struct scan_visit *visits; /* up to one with no visitor */
};

/* One that has found nothing yet. scan_run() fills it. */
Scan *scan_new(const struct scan_target *target, struct scan_request request);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* For the reader of a visitor's finish(), which gets the scan: false once the user has had enough.
 */
bool scan_goes_on(void *scan);

/* NULL if the scan met nothing of theirs. Nobody, whose @cgroup is 0, is always there. */
const struct payer *scan_payer(const Scan *scan, uint64_t cgroup, bool exited);

/* The removed cgroups that @cgroup is now charged for, or NULL. */
const GPtrArray *scan_removed_below(const Scan *scan, uint64_t cgroup);
