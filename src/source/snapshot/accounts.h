/* SPDX-License-Identifier: MIT */
/*
 * Turns what was read into a snapshot's holdings. The kernel's own figures are the frame: each
 * cgroup's holdings add up to what its files say, and the scan only divides that further. What the
 * host has beyond all cgroups is nobody's.
 */
#pragma once

#include "host/memory/charges.h"
#include "host/memory/meminfo.h"
#include "source/scan/scan.h"
#include "source/snapshot/own_memory.h"

struct accounts {
	uint64_t snapshot;
	struct sink *sink;
	const struct meminfo *meminfo;
	const Charges *charges;
	const Charges *earlier;		 /* from before the scan, to tell churn from disagreement */
	const Scan *scan;		 /* or NULL */
	bool few_holders;		 /* only the largest are worth their room */
	bool scan_is_early;		 /* so the host's lines come from the files */
	const struct charge *own_cgroup; /* kmem's, or NULL */
	struct own_memory own;
	uint64_t page_size;
	unsigned int n_cpus, n_possible_cpus;

	/* The sums of the holdings so far. */
	int64_t held[N_KINDS];
	uint64_t flags; /* for the snapshot's header */
	int64_t reclaimable;
	int64_t large_kmallocs;
	/* The part of KIND_PAGES that cgroups are charged for, and do not use yet. */
	int64_t prepaid;
	int64_t own_charged;   /* the maps of kmem that its cgroup pays for, which are in no holding
				*/
	GHashTable *trusted;   /* by id, the charges on which the scan and the files agree */
	struct places *places; /* once a collector has needed them */
};

/* Notes the holdings, the limit and the dying children of each cgroup. */
void accounts_note_cgroups(struct accounts *accounts);

/* Notes what each page of the host is used for, and what no cgroup pays for. Comes second. */
void accounts_note_host(struct accounts *accounts);

/* The cgroup with the kernel's @id. NULL if the files lack it, or disagree with the scan. */
const struct charge *accounts_trusted(const struct accounts *accounts, uint64_t id);

G_GNUC_PRINTF(2, 3)
void accounts_warn(const struct accounts *accounts, const char *format, ...);

/* How a note names @payer. False if what the scan found of it is not to be trusted. */
bool accounts_identify(const struct accounts *accounts, const struct payer *payer, uint64_t *key,
		       enum payer_type *paid_by);

/* Whether the scan's sums are near enough to meminfo's to trust it at all. */
bool accounts_check_scan(const Scan *scan, const struct meminfo *before,
			 const struct meminfo *after, GError **error);

/* For those two. A holding of no bytes is left out. */
struct holding {
	enum kind kind;
	int64_t bytes;
	const char *cache;
	uint64_t objects;
	int64_t reclaimable;
	unsigned int unknown; /* HOLDING_OBJECTS and HOLDING_RECLAIMABLE */
	int64_t kept;	      /* bytes that the kernel's files call reclaimable, and that are not */
};

void accounts_hold(struct accounts *accounts, uint64_t cgroup, enum payer_type paid_by,
		   struct holding holding);

/*
 * Notes @payer's objects by cache, and returns their sum. Up to @paid_for bytes of its kmallocs and
 * packet buffers are in others' holdings already, and are left out.
 */
struct holding accounts_hold_objects(struct accounts *accounts, uint64_t cgroup,
				     enum payer_type paid_by, const struct payer *payer,
				     int64_t paid_for);

/* Of all @payer's objects, or of those in the caches that @accepts, unless that is NULL. */
int64_t accounts_object_bytes(const struct payer *payer,
			      bool (*accepts)(const struct slab_cache *));

/*
 * Notes @payer's large kmallocs, and returns their bytes. Where the kernel does not mark them, they
 * are as much of its compound pages as the slab's figure has @room for.
 */
int64_t accounts_hold_large(struct accounts *accounts, uint64_t cgroup, enum payer_type paid_by,
			    const struct payer *payer, int64_t room);
