/* SPDX-License-Identifier: MIT */
/* Views: each answers one question, by turning rows into a document. */
#pragma once

#include "document/document.h"
#include "group/group.h"

struct view_options {
	enum audience audience;
	bool flat;
	unsigned int limit;  /* rows at each level; 0 leaves it to the view */
	unsigned int height; /* of the terminal; 0 if there is none */
	bool has_min_age;
	uint64_t min_age;
	const char *at;	      /* where the span was made to end: "oom", "peak", "time" or NULL */
	bool is_part_of_time; /* by --time or --at */
	bool per_second;      /* for the diff */
	bool wants_lines;     /* in a profile */
	bool wants_labels;    /* those of group/labels.h, in a profile and in kmem stat's counts */
	bool wants_words;     /* an overview for programs also describes each top holder */
	Document *overview;   /* for a view that includes it, whose document takes it */
	const char *command;  /* how to run this report again, less its filters, for hints */
};

struct report;

/* What a view has nothing to show without. */
enum view_needs {
	NEEDS_ANY,
	NEEDS_EVENTS,
	NEEDS_SNAPSHOT,
};

struct view {
	const char *name;
	enum view_needs needs;
	const enum key_id *default_keys;
	const enum key_id *snapshot_keys; /* in their place where there are no events, or NULL */
	const enum key_id *details;	  /* the other keys that it groups by */
	const char *const *attributes;	  /* likewise, of decoders' attributes */
	bool series;			  /* it needs query->tick */
	bool takes_min_age;
	bool includes_overview;
	bool hides_addresses; /* it is made to be passed on */
	bool shows_growth;    /* and so goes by the payer */
	bool has_own_columns; /* so that no metric can be chosen */
	bool streams;	      /* it is printed again and again, so it has its main table only */
	void (*draw)(struct report *report);
};

/* The table of views that --view offers. The file views/NAME.c defines view_NAME. */
#define EACH_VIEW(X) X(overview) X(leaks) X(frag) X(timeline) X(host) X(exited) X(dentries)

#define DECLARE_VIEW(name) extern const struct view view_##name;
EACH_VIEW(DECLARE_VIEW)

/* What --sort gives, and the views of kmem info, stat, watch and diff. The last takes OLD, then
 * NEW. */
extern const struct view view_rows, view_info, view_counts, view_gauges, view_diff;
/* What the formats folded and pprof are made from, and html. */
extern const struct view view_profile, view_page;

/* Those of the table up to a NULL, and their names with '|' between them. The first is the default.
 */
extern const struct view *const views[];
extern const char *const view_names;

/* Completes @query, but for its tick. Comes before any row is made. */
void view_prepare(const struct view *view, Query *query);

/* The document borrows from @sets, which holds a struct row_set for each recording. */
Document *view_draw(const struct view *view, const Query *query, const GPtrArray *sets,
		    const struct view_options *options);
