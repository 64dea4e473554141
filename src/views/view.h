/* SPDX-License-Identifier: MIT */
/* Views: each answers one question, by turning rows into a document. */
#pragma once

#include "group/report.h"

/* What a view has nothing to show without. */
enum view_needs {
	NEEDS_ANY,
	NEEDS_EVENTS, /* or a history, if it shows that */
	NEEDS_SNAPSHOT,
};

struct view {
	const char *name;
	enum view_needs needs;
	const enum key_id *default_keys;
	const enum key_id *snapshot_keys; /* in their place where there are no events, or NULL */
	const enum key_id *details;	  /* the other keys that it groups by */
	const char *const *attributes;	  /* likewise, of decoders' attributes */
	bool series;			  /* it needs plan->tick */
	bool takes_min_age;
	bool includes_overview;
	bool hides_addresses; /* it is made to be passed on */
	bool shows_growth;    /* and so goes by the payer */
	bool shows_holders;
	bool adds_snapshot;   /* beside its events, where there is one */
	bool shows_history;   /* of the snapshots, where there are several */
	bool adds_holders;    /* beside its events, where the last snapshot has them */
	bool has_own_columns; /* so that no metric can be chosen */
	bool streams;	      /* it is printed again and again, so it has its main table only */
	void (*draw)(struct report *report);
};

/* The table of views that --view offers. The file views/NAME.c defines view_NAME. */
#define EACH_VIEW(X) \
	X(overview) X(leaks) X(frag) X(timeline) X(holders) X(objects) X(host) X(exited) X(dentries)

#define DECLARE_VIEW(name) extern const struct view view_##name;
EACH_VIEW(DECLARE_VIEW)

/* What --sort gives, and the views of kmem info, top, stat, watch and diff. The last takes OLD,
 * then NEW. */
extern const struct view view_rows, view_info, view_top, view_counts, view_gauges, view_diff;
/* What the formats folded and pprof are made from, and html. */
extern const struct view view_profile, view_page;
/* The overview, with all else that the page shows of the snapshots. */
extern const struct view view_page_overview;

/* Those of the table up to a NULL, and their names with '|' between them. The first is the default.
 */
extern const struct view *const views[];
extern const char *const view_names;

/* The document borrows from @sets, which holds a struct row_set for each recording. */
Document *view_draw(const struct view *view, const Plan *plan, const GPtrArray *sets,
		    const struct view_options *options);
