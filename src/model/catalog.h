/* SPDX-License-Identifier: MIT */
/* All that a recording's notes have defined so far. It owns whatever its lookups return. */
#pragma once

#include "base/tables.h"
#include "base/units.h"
#include "model/container.h"
#include "model/domain.h"
#include "model/event.h"
#include "model/gfp_masks.h"
#include "model/history.h"
#include "model/limits.h"
#include "model/sink.h"
#include "model/snapshot.h"

/* The victims of one shortage follow each other within this time. */
#define GROUP_KILL_PAUSE SECOND

/* What tells one running total of loss from another. */
static inline void *loss_key(const struct note *note)
{
	return KEY(note->loss.cpu * N_LOSS_CAUSES + note->loss.cause);
}

struct event_type {
	const struct domain *domain;
	char *name;
};

struct cgroup {
	uint64_t key;
	char *path; /* NULL until it is defined */
	struct container_path container;
	uint64_t born;	       /* 0 if it is older than the recording */
	uint64_t gone;	       /* 0 while it exists */
	uint64_t wanted_until; /* the number of the last snapshot that may still name it */
};

/* What /proc/slabinfo said of a cache. Either note may be NULL. */
struct listed_cache {
	struct note *at[N_PHASES];
	const struct note *last; /* the later one of those */
};

/* A place in the source of the kernel, or of an application. */
struct source_line {
	const char *function;
	const char *file;
	unsigned int line;
};

/* Whether the host charges kernel memory to cgroups at all. */
enum charging {
	CHARGING_UNTOLD,
	CHARGING_ON,
	CHARGING_OFF,
	CHARGING_UNKNOWN, /* it changed during the recording, say */
};

struct catalog {
	struct sink sink;	/* for notes alone, which it applies */
	struct note *recording; /* never NULL */
	struct domain *domains[LIMIT_DOMAINS];
	struct domain *all; /* NULL until one of them has a kind */
	struct event_type *types[LIMIT_TYPES];
	struct gfp_masks gfp;
	enum charging charging;
	unsigned int memory_hierarchy; /* the hierarchy of the memory controller */
	uint64_t loss[N_LOSS_CAUSES];
	/* These hold notes, in the order of their arrival. */
	GPtrArray *facts, *warnings, *gfp_flags, *selections, *gaps, *oom_kills;
	GPtrArray *slab_changes;
	GPtrArray *clocks; /* one note for each setting, in order of time */
	/* These hold notes too, except that cgroups holds struct cgroup. */
	GHashTable *labels, *stacks, *symbols, *containers, *losses, *cgroups;
	GHashTable *pod_uids;	    /* by the id of a container in the pod */
	GHashTable *pod_names;	    /* by uid */
	GHashTable *selected_paths; /* a set, of the paths in the selections */
	GHashTable *unused_stacks;  /* by id, the time from which no event has it */
	GHashTable *unused_frames;  /* a set, of applications' frames that no new stack has */
	GHashTable *caches;	    /* struct listed_cache, by name */
	bool has_merged_caches;
	struct note *free_pages[N_PHASES]; /* either may be NULL */
	GHashTable *binaries;		   /* their notes, by module */
	/*
	 * From debug information, or for an application from its symbols' notes. For a code
	 * address, it has a GArray of struct source_line, with the innermost inlined function first
	 * and the symbol's own last.
	 */
	GHashTable *source_lines;
	struct snapshot *snapshot;	 /* the last one, or NULL */
	struct snapshot *first_snapshot; /* NULL unless there are several */
	struct history *history;	 /* of them all */
	bool superseded; /* a later capture in the report says what this host holds */
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);

/* Takes in a definition. Changes to tasks are not its business. */
void catalog_apply(struct catalog *catalog, const struct note *note);

/* Each returns NULL for what is not defined. */
const struct domain *catalog_domain(const struct catalog *catalog, const char *name);
const char *catalog_fact(const struct catalog *catalog, const char *name);
const struct note *catalog_cache(const struct catalog *catalog, const char *name);
const char *catalog_label(const struct catalog *catalog, uint32_t id);
const struct note *catalog_stack(const struct catalog *catalog, uint32_t id);
const struct note *catalog_symbol(const struct catalog *catalog, uint64_t address);
const GArray *catalog_source_lines(const struct catalog *catalog, uint64_t address);

/* The domain that is all of one @kind of memory. */
const struct domain *catalog_domain_of_kind(const struct catalog *catalog, enum kind kind);

/* The other names of a slab cache that the kernel has merged, with commas. Else NULL. */
const char *catalog_aliases(const struct catalog *catalog, const char *cache);

/* @flag is one such as RECORDING_STACKS. */
static inline bool catalog_has(const struct catalog *catalog, uint64_t flag)
{
	return catalog->recording->recording.flags & flag;
}

static inline bool catalog_is_sampled(const struct catalog *catalog)
{
	return catalog_has(catalog, RECORDING_SAMPLED);
}

/* From the start of the recording to @time. */
static inline double catalog_seconds(const struct catalog *catalog, uint64_t time)
{
	return (double)(time - MIN(time, catalog->recording->recording.start)) / SECOND;
}

/* Whether both have one boot id. */
bool catalog_is_of_same_boot(const struct catalog *catalog, const struct catalog *other);

/* Whether it has two whole snapshots to compare. */
bool catalog_tells_change(const struct catalog *catalog);

/* Whether the capture has a snapshot, and nothing was traced. */
bool catalog_is_snapshot_only(const struct catalog *catalog);

/* Whether it has several snapshots, other than the two at the ends of a recording. */
bool catalog_has_history(const struct catalog *catalog);

/* NULL for the key 0 only: a cgroup that is not defined yet gets an entry without a path. */
struct cgroup *catalog_cgroup(struct catalog *catalog, uint64_t key);

/*
 * Forgets the cgroups that were gone before @time, with their names, unless they are in the set
 * @in_use, or a recent snapshot or an OOM kill is about them.
 */
void catalog_forget_cgroups(struct catalog *catalog, uint64_t time, GHashTable *in_use);

/*
 * Forgets the stacks that were given up before @time and whose ids are not in the set @in_use, and
 * the applications' frames that were given up and are in no stack that is left.
 */
void catalog_forget_stacks(struct catalog *catalog, uint64_t time, GHashTable *in_use);

/* The notes of loss, by CPU. The caller frees the list alone. */
GList *catalog_losses(const struct catalog *catalog);
/* Where rings were full, as " (CPU 0: 12, CPU 3: 400)", or "". The caller frees it. */
char *catalog_lossy_cpus(const struct catalog *catalog);

/* CHARGING_UNTOLD is left for a recording that holds no hint at all, such as a perf.data. */
enum charging catalog_charging(const struct catalog *catalog);

/* Whether -G, if it was given, covers @cgroup. */
bool catalog_selects(const struct catalog *catalog, const struct cgroup *cgroup);

/* Of a task's cgroups in two hierarchies, the one that says more. @first wins a tie. */
const struct cgroup *cgroup_prefer(const struct cgroup *first, const struct cgroup *second);

/* Whether @path is @ancestor or lies below it. */
bool cgroup_path_within(const char *path, const char *ancestor);

/* Cuts @path down to that of its parent. False for the root, which has none. */
bool cgroup_path_go_up(char *path);
