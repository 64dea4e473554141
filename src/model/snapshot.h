/* SPDX-License-Identifier: MIT */
/* A snapshot: the notes that say who held the kernel's memory at one moment. */
#pragma once

#include "model/schema.h"

/* These stand where a name would. */
#define UNKNOWN "[unknown]"
#define OVERFLOWED "[overflow]"
#define EXITED "[exited]"
#define UNCHARGED "[uncharged]"
#define UNEXPLAINED "[unexplained]"
#define HOST_HOLDER "[host]"   /* the kernel's threads, and the host's own namespaces */
#define UNUSED_ROOM "[unused]" /* the part of the slab's pages that holds no object */

#define CACHE_LARGE_KMALLOC "kmalloc-large"

/* A snapshot may name a removed cgroup only if one of this many before it has. */
#define SNAPSHOTS_REMEMBERED 3

enum kind {
	KIND_SLAB,
	KIND_STACKS,
	KIND_PAGETABLES,
	KIND_PERCPU,
	KIND_VMALLOC,
	KIND_SOCK,
	KIND_PAGES,
	KIND_UNTOLD, /* the kernel gives the sum of several kinds only */
	N_KINDS,
};

/* As they stand in a capture. That of KIND_UNTOLD is "". */
extern const char *const kind_names[N_KINDS];

/* KIND_UNTOLD also for NULL, and for a name that only a later kmem knows. */
enum kind kind_from_name(const char *name);

/* What a stretch of physical memory mostly is. The letters from 'A' on are the largest blockers. */
enum block_mark {
	BLOCK_ABSENT = ' ',
	BLOCK_FREE = '.',
	BLOCK_MOVABLE = 'm',
	BLOCK_HUGETLB = 'h',
	BLOCK_UNCHARGED = 'u',
	BLOCK_OTHERS = 'o',
};

struct snapshot {
	uint64_t number;
	const struct note *header; /* its NOTE_SNAPSHOT; NULL if damage has cost that */
	GPtrArray *notes;
};

struct snapshot *snapshot_new(uint64_t number);
void snapshot_free(struct snapshot *snapshot);

/* Keeps a copy of @note. */
void snapshot_add(struct snapshot *snapshot, const struct note *note);

/* @snapshot may be NULL, here and below. */
static inline uint64_t snapshot_flags(const struct snapshot *snapshot)
{
	return snapshot && snapshot->header ? snapshot->header->snapshot.flags : 0;
}

static inline bool snapshot_has(const struct snapshot *snapshot, uint64_t flag)
{
	return snapshot_flags(snapshot) & flag;
}

/* Whether it has what only the scan can tell, such as the caches of each container. */
static inline bool snapshot_is_scanned(const struct snapshot *snapshot)
{
	return snapshot_has(snapshot, SNAPSHOT_SCANNED);
}

static inline bool note_is_of_snapshot(const struct note *note)
{
	return part_of_note(note->type) != NO_PART;
}

/* Whether note->paid is valid. */
static inline bool note_has_payer(const struct note *note)
{
	return part_has_payer(part_of_note(note->type));
}
