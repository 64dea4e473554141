/* SPDX-License-Identifier: MIT */
/*
 * What filesystems hold: the dentries and the inodes that no process has claimed. The scan counts
 * each payer's dentries by filesystem, and the walk's claims are taken from those afterwards.
 */
#pragma once

#include "source/holders/walk.h"

/* What one payer has in one filesystem. */
struct cached_files {
	const struct payer *payer;
	uint64_t superblock;
	const char *filesystem;
	double dentries, positive;
	/* These are known after cached_finish(). */
	double dentry_bytes;
	double inodes, inode_bytes;
	uint32_t device;
	char *directory;	  /* one that has some of them, or NULL */
	bool is_kept;		  /* the kernel cannot drop them */
	bool is_in_one_directory; /* which has most */
	/* Private. */
	uint64_t favourite, lead;
	uint64_t inode; /* any */
	const struct slab_cache *dentry_cache, *inode_cache;
};

struct cached {
	Scan *scan;
	GHashTable *all; /* a set of struct cached_files */
	struct cached_files *last;
};

void cached_init(struct cached *cached, Scan *scan);
void cached_clear(struct cached *cached);

void cached_add_dentry(struct cached *cached, const struct slab_object *object);

/* Comes after the walk's last holder. */
void cached_finish(struct cached *cached, const struct walk *walk);
