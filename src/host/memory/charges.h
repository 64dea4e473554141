/* SPDX-License-Identifier: MIT */
/* What each memory cgroup pays for, by its own files. */
#pragma once

#include "host/cgroups.h"
#include "model/snapshot.h"

/* All of a cgroup's memory, and its main parts. */
struct charged_bytes {
	int64_t used, kernel, anon, cache, shmem;
};

/* The figures are without those of its children. What removed children left is still in them. */
struct charge {
	uint64_t key;
	char *path;
	int64_t total; /* of all kinds */
	int64_t bytes[N_KINDS];
	int64_t reclaimable;
	int64_t zswap;	/* the part of KIND_PAGES that holds compressed user memory */
	int64_t dying;	/* cgroups that were removed from below it, and are not yet freed */
	uint64_t limit; /* on all its memory, with its children's; 0 is none */
	/* What counts against that limit, less the page cache and slab that the kernel can drop. */
	int64_t in_use;
	struct charged_bytes own, with_children;
	struct charge *parent; /* or NULL */
	bool has_no_tasks;     /* so what is its own was left by tasks or cgroups that are gone */
};

typedef struct charges {
	GPtrArray *all;	     /* of struct charge, parents first */
	GHashTable *by_path; /* the same */
	unsigned int hierarchy;
	const char *mount;	 /* of their hierarchy, or NULL */
	int64_t dying_somewhere; /* cgroups whose parents the files do not tell */
	unsigned int too_deep;	 /* cgroups whose paths are too long to be read */
	unsigned int told;	 /* a bit for each kind that the files tell apart */
	bool legacy;		 /* the memory controller is on cgroup v1 */
	bool complete;		 /* the whole of the host's tree is in sight */
} Charges;

Charges *charges_read(const struct hierarchies *hierarchies);
void charges_free(Charges *charges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Charges, charges_free)

/*
 * Reads one cgroup, with all below it, and adds to @told. False if it lacks the controller. The
 * bytes in use are read after their parts, so a cgroup that is still full vouches for those.
 */
bool charge_read(const char *directory, bool legacy, struct charge *charge, unsigned int *told);

/* The one that pays for this process, or NULL. */
const struct charge *charges_own(const Charges *charges, const struct hierarchies *hierarchies);

static inline bool charges_tell(const Charges *charges, enum kind kind)
{
	return charges->told & 1U << kind;
}
