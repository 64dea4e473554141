/* SPDX-License-Identifier: MIT */
/*
 * A pile is a sample of the live objects that one payer has in one cache, in clusters of like ones.
 *
 * Objects hold keys and messages. Their words are read to tell their shapes, and nothing of them is
 * kept but the symbols that they point at.
 */
#pragma once

#include "model/symbols.h"
#include "source/scan/locate.h"

/* No more of an object is looked at. */
#define PILE_WORDS 512

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_POINTS_AT,
	EVIDENCE_ON_LIST,
	EVIDENCE_HELD_BY,
};

enum word_shape {
	WORD_NULL,
	WORD_DATA,
	WORD_POINTER,
	WORD_TO_ITSELF, /* as in an empty list */
	WORD_SYMBOL,
};

struct shape_of_object {
	unsigned int n_words;
	uint8_t words[PILE_WORDS];
	const struct symbol *symbol; /* the most telling one that it points at, or NULL */
};

/* A symbol, or NULL, and how many of a cluster's members lead to it. */
struct lead {
	const struct symbol *symbol;
	unsigned int members;
};

struct cluster {
	struct shape_of_object shape; /* of its first member */
	GArray *members;	      /* their addresses */
	enum evidence evidence;
	struct lead chosen;
	struct lead list, referrer; /* what else was found */
};

struct pile {
	const struct payer *payer;
	const struct slab_cache *cache;
	uint64_t bytes;	      /* of all of the payer's objects in the cache */
	unsigned int sampled; /* with those that are in no cluster */
	GPtrArray *clusters;
};

/* What all parts of the work need. */
struct inquiry {
	Scan *scan;
	Reader *reader;
	Symbols *symbols; /* or NULL */
	uint64_t text_start, text_end;
};

/* shapes.c */

/* Of the object of @size bytes at @address, whose contents are @bytes. */
void shapes_read(const struct inquiry *inquiry, uint64_t address, const uint8_t *bytes, size_t size,
		 struct shape_of_object *shape);

/* Samples the objects, and sorts them into clusters. */
void shapes_cluster(const struct inquiry *inquiry, struct pile *pile);

/* lists.c: sets the list of a @cluster, if most of its members are on a global one. */
void lists_find(const struct inquiry *inquiry, struct cluster *cluster);

/* referrers.c: reads all slabs, and sets the referrer of each of some @clusters that has one. */
bool referrers_find(const struct inquiry *inquiry, const GPtrArray *clusters);

/* shapes.c: the telling symbol that three quarters of some members have, of which @symbols has one
 * each. */
struct lead shapes_majority(const GPtrArray *symbols);
