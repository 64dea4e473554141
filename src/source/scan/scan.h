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

#include "source/kernel/target.h"
#include "source/scan/lineage.h"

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

struct slab_cache {
	char *name;
	uint32_t size;	   /* from one object to the next */
	uint32_t left_pad; /* before the first */
	bool reclaimable;
};

struct tally {
	uint64_t bytes;
	uint64_t count;
};

/* What one cgroup holds, or all the nameless ones that were removed from below it, or nobody. */
struct payer {
	uint64_t cgroup; /* the kernel's id; 0 for nobody */
	bool exited;
	uint64_t charged_to;   /* if the cgroup has been removed, the id of the one that pays now */
	GHashTable *objects;   /* from struct slab_cache to a count */
	struct tally overflow; /* the objects that found no room there */
	uint64_t overflow_reclaimable;
	uint64_t pagetable_bytes;
	uint64_t plain_bytes; /* of pages that are not compound */
	/* Where the kernel marks no large kmallocs, these are all the plain compound pages. */
	struct tally large;
};

/* The dentries that one payer has in one directory. */
struct dentry_group {
	const struct payer *payer;
	const char *filesystem;
	uint32_t device;
	char *directory; /* from the filesystem's root; OVERFLOWED; or NULL for all the others */
	uint64_t count, negative, bytes;
};

/* User pages of one filesystem that keep removed cgroups from being freed. */
struct pin {
	uint64_t parent; /* the id of the cgroup that they were removed from */
	const char *filesystem;
	uint64_t bytes;
	GHashTable *cgroups; /* a set */
};

struct scan_limits {
	unsigned int holdings;	  /* pairs of a payer and a cache */
	unsigned int directories; /* pairs of a payer and a directory */
};

#define SCAN_LIMITS ((struct scan_limits){ 50000, 100000 })

/* It owns all that it points to. */
typedef struct scan {
	uint64_t bytes[N_PAGE_USES];
	bool marks_large_kmallocs;
	struct payers *payers;
	struct filesystems *filesystems;
	GHashTable *caches;
	GPtrArray *dentries; /* of struct dentry_group; NULL without the direct map */
	GHashTable *pins;    /* a set of struct pin */
} Scan;

/* It is told how much is done, from 0 to 1, and returns false to end the scan. */
typedef bool scan_progress(double done, void *data);

/* With @lineage, which may be NULL, a removed cgroup that an earlier scan has met keeps its id. */
Scan *scan_run(const struct scan_target *target, struct scan_limits limits, Lineage *lineage,
	       scan_progress *progress, void *data, GError **error);
void scan_free(Scan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scan, scan_free)

/* NULL if the scan met nothing of theirs. Nobody, whose @cgroup is 0, is always there. */
const struct payer *scan_payer(const Scan *scan, uint64_t cgroup, bool exited);

/* The removed cgroups that @cgroup is now charged for, or NULL. */
const GPtrArray *scan_removed_below(const Scan *scan, uint64_t cgroup);

/* What one object of @cache costs @payer. A cgroup also pays for the pointer to it. */
static inline uint64_t payer_object_bytes(const struct payer *payer, const struct slab_cache *cache)
{
	return cache->size + (payer->cgroup ? sizeof(uint64_t) : 0);
}
