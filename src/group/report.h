/* SPDX-License-Identifier: MIT */
/* A report while a view draws it: groupings, and tables of them. The document owns them all. */
#pragma once

#include "document/document.h"
#include "group/group.h"

#define EXITED_MARK " (exited)"

struct view_options {
	enum audience audience;
	bool flat;
	unsigned int limit;  /* rows at each level; 0 leaves it to the view */
	unsigned int height; /* of the terminal; 0 if there is none */
	unsigned int width;
	bool has_min_age;
	uint64_t min_age;
	const char *at;	       /* where the span was made to end: "oom", "peak", "time" or NULL */
	bool is_part_of_time;  /* by --time or --at */
	bool per_second;       /* for the diff */
	bool wants_lines;      /* in a profile */
	bool wants_labels;     /* those of group/labels.h, in a profile and in kmem stat's counts */
	Document *overview;    /* for a view that includes it, whose document takes it */
	const char *command;   /* how to run this report again, less its filters, for hints */
	struct top_state *top; /* what the user has done to the screen of kmem top */
};

struct report {
	Document *document;
	const Plan *plan;
	const Query *query;    /* the plan's */
	const GPtrArray *sets; /* of struct row_set */
	const struct view_options *options;
	const struct sums *total;
	GPtrArray *kills;	  /* of struct oom_kill: those of all sets, with the oldest first */
	const GPtrArray *by_size; /* the ranking of a snapshot's groups */
	bool has_events;
	bool has_frees; /* and so figures of what is live */
	bool has_snapshot;
	bool is_sampled;
	bool has_history; /* of enough snapshots to say when something grew */
	/* The flags that any and that all of the recordings have, and likewise their snapshots. */
	uint64_t any_recording, all_recordings, any_snapshot, all_snapshots;
	GPtrArray *merged_caches; /* the names of those that it shows */
	bool is_crowded;	  /* it has no room to list their other names */
};

static inline const struct row_set *report_set(const struct report *report, unsigned int index)
{
	return report->sets->pdata[index];
}

/* Starts a document, with its summary. */
void report_init(struct report *report, const Plan *plan, const GPtrArray *sets,
		 const struct view_options *options);

/* The first @count of the query's keys, and then @more. */
GPtrArray *report_keys(const struct report *report, unsigned int count, const enum key_id *more);

/* Those of the query's keys that a whole cgroup has, or else the key @otherwise. */
GPtrArray *report_cgroup_keys(const struct report *report, enum key_id otherwise);

GPtrArray *report_metrics(const struct report *report, const enum metric_id *ids);

/* The metrics to sort by: the user's, or else @preferred, and then what was allocated. */
GPtrArray *report_ranking(const struct report *report, const struct metric *preferred);

/* Every metric whose name no attribute of a decoder has taken. */
GPtrArray *report_all_metrics(const struct report *report);

/* Returns @fields, in which the live bytes of a sample are followed by their error. */
GPtrArray *report_add_error(const struct report *report, GPtrArray *fields);

/* The main table's metrics: for people @usual, unless they chose, and for programs all. */
GPtrArray *report_fields(const struct report *report, const enum metric_id *usual);

/* For people, has the snapshot's figures make way for the trace's, unless they rank the rows. */
void report_drop_snapshot_fields(const struct report *report, GPtrArray *fields);

/* Asks for the events of the query's domain and a snapshot's holdings, by the keys of @list. */
struct grouping_request report_request(const struct report *report, const GPtrArray *list,
				       const GPtrArray *ranking);

Grouping *report_group_as(const struct report *report, struct grouping_request request);

/* Those two in one. */
Grouping *report_group(const struct report *report, const GPtrArray *list,
		       const GPtrArray *ranking);

/* Groups the events of @group by its keys and the keys @more. */
const GPtrArray *report_split(const struct report *report, const struct group *group,
			      const enum key_id *more, const GPtrArray *ranking);

/* A copy of @list, with the keys @more at its end even if it has them already. */
GPtrArray *report_finer_keys(const struct report *report, const GPtrArray *list,
			     const enum key_id *more);

/* The value of a key for the first row of @group, which may be NULL. The document owns it. */
const char *report_text(const struct report *report, const struct group *group, enum key_id id);

/* Whether people who have not asked for @metric would learn anything from it. */
bool report_is_worth_showing(const struct report *report, const struct metric *metric);

/* Adds a column for each of @list's keys and @fields' metrics. Here and below, @fields may be NULL.
 */
void report_add_columns(const struct report *report, struct table *table, const GPtrArray *list,
			const GPtrArray *fields);

/* A new table with those. */
struct table *report_table(const struct report *report, const char *name, const char *title,
			   const GPtrArray *list, const GPtrArray *fields);

/* The row's source is @group. */
struct table_row *report_add_row(struct table *table, const struct group *group,
				 const GPtrArray *fields);

/* Adds the first @limit of @groups, or all if that is 0. */
void report_add_rows(struct table *table, const GPtrArray *groups, const GPtrArray *fields,
		     unsigned int limit);

/* Adds "(exited)" to each row whose first key names containers or cgroups that are all gone. */
void report_mark_exited(const struct report *report, const struct table *table);

/* The user's limit, or else @usual for people and none for programs. */
unsigned int report_limit(const struct report *report, unsigned int usual);

/* Whether the captures have the source of @metric: events, one snapshot, or two. */
bool report_has(const struct report *report, const struct metric *metric);

/* What a group holds, or 0 if no cgroup pays for it. */
group_measure report_paid_bytes;

/* Moves @group up to @place in @groups, if it is below that. */
void report_keep_in_sight(GPtrArray *groups, const struct group *group, unsigned int place);

bool report_has_stacks(const struct report *report);
