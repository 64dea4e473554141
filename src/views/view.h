/* SPDX-License-Identifier: MIT */
/* Views: each answers one question, by turning analyses into a document. */
#pragma once

#include "document/document.h"
#include "views/group.h"

enum audience {
	FOR_PEOPLE,	  /* nested, with the metrics that matter */
	FOR_SPREADSHEETS, /* flat, with the chosen fields or else every metric */
	FOR_PROGRAMS,	  /* flat, with every metric */
};

struct view_options {
	enum audience audience;
	bool flat;
	unsigned int limit;  /* rows at each level; 0 leaves it to the view */
	unsigned int height; /* of the terminal; 0 if there is none */
	bool has_min_age;
	uint64_t min_age;
	const char *command; /* how to run this report again, less its filters, for hints */
};

struct report;

struct view {
	const char *name;
	const char *default_keys;
	const char *details; /* the other keys that it groups by */
	bool series;	     /* it needs query->tick */
	void (*draw)(struct report *report);
};

extern const struct view view_rows, view_overview, view_leaks, view_frag, view_timeline, view_info;
/* What the formats folded, pprof and html are made from. */
extern const struct view view_profile;

/* Completes @query, for @duration nanoseconds of recording. Comes before any analysis. */
void view_prepare(const struct view *view, Query *query, uint64_t duration);

/* The document borrows from @analyses. */
Document *view_draw(const struct view *view, const Query *query, const GPtrArray *analyses,
		    const struct view_options *options);
