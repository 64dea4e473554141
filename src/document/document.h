/* SPDX-License-Identifier: MIT */
/* A finished report, as tables of plain values. Views make one, and every format can print any. */
#pragma once

#include "document/cell.h"

/* A smaller share of missing events is a trifle: an alarm at every handful would soon be ignored.
 */
#define ALARMING_PERCENT 0.1

/* Whom a document is made for. */
enum audience {
	FOR_PEOPLE,	  /* nested, with the metrics that matter */
	FOR_SPREADSHEETS, /* flat, with the chosen fields or else every metric */
	FOR_PROGRAMS,	  /* flat, with every metric */
};

/* Which audiences get a column. */
enum shown_to {
	TO_ALL,
	TO_PEOPLE,
	TO_MACHINES, /* spreadsheets and programs */
};

struct column {
	const char *name;    /* for machines */
	const char *heading; /* for people; NULL is the name in capitals */
	enum unit unit;
	enum shown_to shown_to;
	bool is_key;
	bool is_change; /* so that a gain shows its sign */
	bool optional;	/* a narrow terminal may go without it */
	bool is_wordy;	/* its text takes more room to be read than a name does */
};

struct table_row {
	GArray *cells;	    /* one for each column */
	bool nested;	    /* under the last row that is not */
	bool in_doubt;	    /* its live figures may be far too high */
	GPtrArray *paths;   /* lines to show beneath it, or NULL */
	const char *remark; /* likewise one line of plain text, or NULL */
	const void *source; /* for the view's own use */
};

struct table {
	const char *name;  /* of its array in JSON */
	const char *title; /* or NULL */
	GArray *columns;
	GPtrArray *rows;
	unsigned int omitted; /* rows beyond the limit */
	bool tree;	      /* nested rows show their second column in place of their first */
	bool continues_main;  /* it holds rows that are set apart from the main table */
};

/* What a warning means for the answer. */
enum gravity {
	WARN_OF_WRONG_ANSWER, /* much is missing, or it is the answer to another question */
	WARN_OF_LIMITS,	      /* some figures must be read with care */
	WARN_OF_TRIFLES,      /* no figure is likely to show it */
	N_GRAVITIES,
};

typedef struct document {
	struct table *summary;			  /* has one row */
	GPtrArray *tables;			  /* the first is "rows" */
	GPtrArray *warnings;			  /* reasons to doubt the figures */
	unsigned int warnings_up_to[N_GRAVITIES]; /* how many weigh at least that much */
	GPtrArray *preamble;			  /* lines above the tables, for people only */
	GPtrArray *hints;			  /* likewise, below them */
	GPtrArray *footnotes;	  /* what a format with no room for hints must still say */
	const char *next_command; /* or NULL */
	const char *if_empty;	  /* what people read in place of a main table with no rows */
	const char *weight;	  /* the metric that orders the rows */
	bool names_domain;	  /* people must be told the domain, as it is not the default */
	GStringChunk *strings;
	GPtrArray *kept;
} Document;

Document *document_new(void);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* Cells borrow their data. These tie it to the document's life. */
const char *document_text(Document *document, const char *format, ...) G_GNUC_PRINTF(2, 3);
void *document_keep(Document *document, void *data, GDestroyNotify destroy);

/* Copies what its cells borrow, and frees all that it keeps, which is often many times larger. */
void document_compact(Document *document);

/* The cause and the remedy become one line. A warning is given once, after those that weigh more.
 */
void document_warn_as(Document *document, enum gravity gravity, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
#define document_warn(document, ...) document_warn_as(document, WARN_OF_LIMITS, __VA_ARGS__)
#define document_say(document, ...) \
	g_ptr_array_add((document)->preamble, (char *)document_text(document, __VA_ARGS__))
#define document_hint(document, ...) \
	g_ptr_array_add((document)->hints, (char *)document_text(document, __VA_ARGS__))

/* @number as people read it. */
const char *document_human(Document *document, uint64_t number, enum unit unit);

#define document_bytes(document, bytes) document_human(document, bytes, UNIT_BYTES)

/* Adds a figure to the summary, or replaces it. */
void document_summarize(Document *document, const char *name, enum unit unit, struct cell cell);
/* Null if the summary has no such figure. */
struct cell document_figure(const Document *document, const char *name);

struct table *document_add_table(Document *document, const char *name, const char *title);
struct table *document_table(const Document *document, const char *name);
/* Moves a table of @other, which must outlive @document, under a new name. NULL if it has none. */
struct table *document_take_table(Document *document, Document *other, const char *name,
				  const char *new_name);

/* Removes the columns that are not for @audience. */
void document_narrow(Document *document, enum audience audience);

/* The result is valid until the next column is added. */
struct column *table_add_column(struct table *table, const char *name, const char *heading,
				enum unit unit);
struct table_row *table_add_row(struct table *table);

/* These append any number of struct column to a table, and of struct cell to a row. */
#define ADD_ALL(array, type, ...) \
	g_array_append_vals(array, (type[]){ __VA_ARGS__ }, G_N_ELEMENTS(((type[]){ __VA_ARGS__ })))
#define ADD_COLUMNS(table, ...) ADD_ALL((table)->columns, struct column, __VA_ARGS__)
#define ADD_CELLS(row, ...) ADD_ALL((row)->cells, struct cell, __VA_ARGS__)
#define ADD_ROW(table, ...) ADD_CELLS(table_add_row(table), __VA_ARGS__)
/* The column's index, or -1. */
int table_find_column(const struct table *table, const char *name);
void table_row_add(struct table_row *row, struct cell cell);

static inline struct column *table_column(const struct table *table, unsigned int index)
{
	return &g_array_index(table->columns, struct column, index);
}

static inline struct cell *table_row_cell(const struct table_row *row, unsigned int index)
{
	return &g_array_index(row->cells, struct cell, index);
}
