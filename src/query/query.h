/* SPDX-License-Identifier: MIT */
/* What a report is asked for: its keys, its ranking and its filters. */
#pragma once

#include "query/filter.h"
#include "query/metrics.h"

typedef struct query {
	GPtrArray *keys;    /* that group the rows */
	GPtrArray *ranking; /* metrics to sort by; may be empty */
	GPtrArray *fields;  /* metrics to show; may be empty */
	GPtrArray *filters;
	GPtrArray *attributes; /* the keys of the decoders' attributes */
	GPtrArray *foreign;    /* those of the other domains, which only views can use */
	char *domain;	       /* NULL leaves out all events */
	int depth;	       /* of cgroup paths; -1 is all */
	bool irq_to_task;
	bool raw_addresses;
	bool offsets;	      /* see struct key_formatter */
	bool hides_addresses; /* code without a symbol is UNKNOWN */
	uint32_t max_objects; /* past this, objects are evicted; 0 is no limit */
	GString *scratch;     /* holds the text of the last value of a key */
} Query;

Query *query_new(void);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

/* Makes a key of a decoder's attribute. It hides a key of that name, or a snapshot's metric, so new
 * ones break nothing. */
void query_add_attribute(Query *query, const char *name);
/* Does so for query->domain, and takes note of the other domains' attributes. */
void query_add_attributes(Query *query, const struct catalog *catalog);
const struct key *query_find_key(const Query *query, const char *name);

/* Each takes a list with commas, in any case and with any spaces. */
bool query_parse_sort(Query *query, const char *list, GError **error);
bool query_parse_fields(Query *query, const char *list, GError **error);

/* For views: adds to @list the keys of those of the decoders' attributes @names that exist. */
void query_append_attributes(const Query *query, GPtrArray *list, const char *const *names);

/* Each of @texts, which may be NULL, is KEY=GLOB or KEY!=GLOB. */
bool query_parse_filters(Query *query, char *const *texts, GError **error);

/* Adds the filters that @catalog was recorded with, for it alone. Comes after the user's own. */
void query_add_recorded_filters(Query *query, struct catalog *catalog);

/* Calls filter_settle() for each filter. Comes before the first row. */
void query_settle_filters(Query *query, const struct catalog *catalog);

/* A message for each value in the user's filters that has selected nothing. The caller frees it. */
GPtrArray *query_explain_misses(const Query *query);

/* Why nothing passes, although each filter has met a value. The caller frees it. */
char *query_explain_emptiness(const Query *query, bool has_other_domains);

static inline struct filter *query_filter(const Query *query, unsigned int index)
{
	return query->filters->pdata[index];
}

/* Accepts the values of a key in which @regex is found. */
void query_add_regex(Query *query, enum key_id id, GRegex *regex);

/* Filters on one key are alternatives. Those on different keys, or negated, must all hold. */
bool query_accepts(const Query *query, const struct key_formatter *formatter,
		   const struct attribution *attribution);

/* Whether the rows are to be ordered by a metric, or to show it. */
bool query_names_metric(const Query *query, enum metric_id id);
/* Whether the keys or the metrics name something that only a snapshot has. */
bool query_names_snapshot(const Query *query);

/* Whether a key or a filter is about the holders. */
bool query_names_holders(const Query *query);

/* Whether the rows or the filters depend on a key. */
bool query_uses(const Query *query, enum key_id id);

/* Whether each of the keys and the filters depends on the cgroup or the host alone. */
bool query_is_about_cgroups(const Query *query);
/* The same of its filters alone. */
bool query_filters_only_cgroups(const Query *query);

/* For putting the attributions of @set into words, as the query asks. */
struct key_formatter query_formatter(const Query *query, const struct row_set *set);

/* The value of @key for an attribution in @set. Its text is valid until the next value. */
struct cell query_value(const Query *query, const struct key *key, const struct row_set *set,
			const struct attribution *attribution);
