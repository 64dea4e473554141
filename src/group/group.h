/* SPDX-License-Identifier: MIT */
/* Adds rows up into groups, by the words that their keys give, across any number of recordings. */
#pragma once

#include "query/plan.h"

struct group {
	struct sums sums;
	struct grouping *grouping;
	GPtrArray *children; /* after grouping_nest(), or NULL */
	GPtrArray *members;  /* for group_members() */
	unsigned int rank;   /* its place among the groups */
	/* Its first row, for what they all share, and the set that this is from. */
	const struct row *first;
	const struct row_set *set;
	const struct row *largest; /* the one with the most held bytes */
	unsigned int sources; /* KNOWN_OF_TRACE, KNOWN_OF_SNAPSHOT or both, as its sets have them */
	bool alive;	      /* one of its cgroups still exists */
	bool merged;	      /* its rows are from several sets */
	unsigned int n_values;
	struct cell values[];
};

/* How a view adds up sums of its own. Each group gets @size zeroed bytes as sums.own. */
struct own_sums {
	size_t size;
	/* Either may be NULL. They get the request's data. */
	void (*add_row)(void *own, const struct row *row, const void *data);
	void (*add_object)(void *own, const struct live_object *object, const void *data);
};

struct grouping_request {
	const Query *query;
	const GPtrArray *sets; /* of struct row_set */
	const char *domain;    /* of the events' rows; NULL leaves those out */
	enum part_id part;     /* whose rows it takes from a snapshot */
	const GPtrArray *keys;
	const GPtrArray *ranking; /* for grouping_sort(); NULL keeps the order of the rows */
	bool pinned;		  /* compute pinned_bytes, which takes a sort of the live objects */
	/* Optional: leaves out the rows that it rejects. */
	bool (*accept)(const struct row *row, const void *data);
	const struct own_sums *own; /* or NULL */
	const void *data;
	bool with_history;	    /* whoever held something earlier gets a group too */
	const struct row_set *only; /* optional: the one of the sets to take rows from */
	/* Optional: takes only the members of this group. It rules out sums over live objects. */
	const struct group *within;
};

typedef struct grouping {
	const Query *query;
	const GPtrArray *sets;
	const struct group *within;
	GPtrArray *keys;
	GPtrArray *groups;
	GHashTable *by_values;
	GStringChunk *strings;
	bool knows_members;
} Grouping;

/* With no keys there is always exactly one group. */
Grouping *grouping_new(struct grouping_request wanted);
void grouping_free(Grouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grouping, grouping_free)

/* Descending by each of @ranking's metrics and a part's own figures, then ascending by the keys. */
void grouping_sort(Grouping *grouping, const GPtrArray *ranking);

/* The group whose values are the first of @values, or NULL. */
struct group *grouping_find(const Grouping *grouping, const struct cell *values);

/* The group that an allocation from @attribution would fall into, or NULL. */
struct group *grouping_find_attribution(const Grouping *grouping, const struct row_set *set,
					const struct attribution *attribution);

/* Hangs each group of @finer, whose keys begin with those of @grouping, under its parent. */
void grouping_nest(Grouping *grouping, const Grouping *finer);

/*
 * All rows that have the values of @group, of whatever part or domain. By these, a view can look
 * closer at the few groups that it shows, and spend nothing on the others.
 */
const GPtrArray *group_members(const struct group *group);

typedef double group_measure(const struct group *group, const void *data);

/* The first of @groups for which @measure is highest, or NULL if it is above 0 for none. */
const struct group *groups_highest(const GPtrArray *groups, group_measure *measure,
				   const void *data);

/* The first of @groups, or NULL. */
static inline const struct group *groups_first(const GPtrArray *groups)
{
	return groups->len ? groups->pdata[0] : NULL;
}
