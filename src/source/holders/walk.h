/* SPDX-License-Identifier: MIT */
/*
 * The walk from the tasks to what they keep alive. It takes no lock and changes nothing.
 *
 * It meets one holder after another, and for each its *things*: a descriptor, a thread, a mapping.
 * The class of a thing claims the kernel objects that make it up. Each object's size and payer come
 * from its slab or its page, so one thing may add to the rows of several payers. What several
 * holders share is divided by its count of references, and so adds up to itself once.
 */
#pragma once

#include "source/scan/kept.h"

struct holder {
	uint64_t cgroup;    /* the kernel's id for its memory cgroup, or 0 */
	uint32_t pid;	    /* 0 for what is no process */
	uint32_t inner_pid; /* in its own pid namespace */
	const char *name;
};

struct holder_row {
	struct holder holder;
	const struct payer *payer;
	const char *object;
	double bytes;
	uint64_t count;
	const char *example; /* or NULL */
};

/* What the things of a row are like. */
struct sighting {
	uint64_t address; /* of the largest one, as its class gave it */
	int descriptor;	  /* that leads to it, or -1 */
	uint64_t count;
	uint64_t amount; /* of the largest one; its class says of what */
	/* For files: */
	uint64_t favourite; /* a file that is like at least @lead more than half of them */
	uint64_t lead;
	uint64_t data_bytes;
};

struct walk {
	Scan *scan;
	Reader *reader;
	bool has_class[N_CLASSES];
	struct holder holder;
	uint64_t root;	      /* the struct path of the holder's root directory, or 0 */
	GArray *rows;	      /* of struct holder_row, for the holders that are done */
	GHashTable *met;      /* see walk_meets() */
	GHashTable *types;    /* for files.c */
	GHashTable *occupied; /* these two for namespaces.c */
	GArray *bind_mounts;
	GStringChunk *strings;
	/* Private. */
	GHashTable *open_rows;
	unsigned int directories;
};

/* Returns the example for a row, which the caller frees, or NULL. */
typedef char *describer(struct walk *walk, const struct sighting *sighting);

#define THING_PAYERS 4

struct thing {
	struct walk *walk;
	const char *object;  /* a plain singular noun, which must outlive the walk */
	double share;	     /* of it that is this holder's */
	describer *describe; /* or NULL */
	uint64_t address;
	uint64_t amount;
	int descriptor;
	uint64_t count;	   /* of the things that it stands for */
	bool is_mapped;	   /* it was met through a mapping, and may have a descriptor too */
	uint64_t likeness; /* not 0 for a file: what tells it from others */
	uint64_t data_bytes;
	/* Private. */
	struct {
		struct open_row *row;
		double bytes;
	} paid[THING_PAYERS];
};

/* It counts what it claims in the kept objects of @scan, which must exist. */
struct walk *walk_new(Scan *scan);
/* Frees all that only the walking needs. */
void walk_finish(struct walk *walk);
void walk_free(struct walk *walk);

/* Closes the rows of the holder before, and opens those of @holder. */
void walk_turn_to(struct walk *walk, struct holder holder);

/* Gives the reader as many steps as the machine has objects, which no sound list can pass. */
void walk_refill(const struct walk *walk);

/* Whether this is the first time for the object at @address, or it came @through the same then. */
bool walk_meets(const struct walk *walk, uint64_t address, uint64_t through);

/* The same for a directory. False for all new ones once there are too many to remember. */
bool walk_meets_directory(struct walk *walk, uint64_t dentry);

static inline struct thing thing_of(struct walk *walk, const char *object, double share)
{
	return (struct thing){ walk, object, share, .descriptor = -1, .count = 1 };
}

/* Each of these claims the thing's share of something, or of a @part of it. */

/* The object in which @address lies. What it returns has no payer if that is not known. */
struct located thing_claim_part(struct thing *thing, uint64_t address, double part);

static inline struct located thing_claim(struct thing *thing, uint64_t address)
{
	return thing_claim_part(thing, address, 1);
}

/* So many @bytes. A @payer of NULL is nobody. */
void thing_claim_bytes(struct thing *thing, const struct payer *payer, double bytes);

/* An array that may lie in vmalloc's memory, where it has so many @bytes, which @payer pays for. */
void thing_claim_array(struct thing *thing, uint64_t address, const struct payer *payer,
		       uint64_t bytes);

/* The @count pages that the array of pointers at @pages leads to, as far as they are the kernel's.
 */
void thing_claim_pages(struct thing *thing, uint64_t pages, uint64_t count);

/* Counts it, in the row of whoever pays the most for it. */
void thing_end(const struct thing *thing);

/* The part that one of so many references stands for. 0 for an object that is being freed. */
static inline double one_of(uint64_t references)
{
	return references && references < INT32_MAX ? 1 / (double)references : 0;
}

/* For examples. The walk owns the text. */
const char *walk_bytes_text(const struct walk *walk, uint64_t bytes);
/* The same for a name of at most @size bytes that lies at @address. */
const char *walk_name(const struct walk *walk, uint64_t address, size_t size);
