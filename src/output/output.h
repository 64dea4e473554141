/* SPDX-License-Identifier: MIT */
/* The formats. Each prints a document, and leaves errors on the stream for the caller to find. */
#pragma once

#include <stdio.h>

#include "document/document.h"

struct style {
	unsigned int width; /* COLUMNS, or that of the terminal; 0 is no limit */
	bool colour;
	bool utf8;
	bool wraps;	      /* a wordy last column may go on in a second line */
	bool streaming;	      /* one of a series of documents */
	bool continued;	      /* and not the first */
	bool opens_on_weight; /* a viewer should first show the metric that orders the rows */
};

/* The kinds of document that a format can need. A subcommand offers the formats of its kinds. */
enum document_kind {
	DOCUMENT_ANY = 0x1,
	DOCUMENT_ROWS = 0x2,	/* its main table makes sense alone */
	DOCUMENT_TOTALS = 0x4,	/* running totals, which each document replaces */
	DOCUMENT_PROFILE = 0x8, /* it has the tables "keys" and "paths" */
	DOCUMENT_PAGE = 0x10,	/* a profile with all else that the HTML page shows */
};

struct format {
	const char *name;
	enum document_kind kind;
	enum audience audience;
	bool shows_warnings; /* or else they go to stderr */
	bool binary;
	bool shows_lines;  /* so a profile needs the column "lines" */
	bool shows_labels; /* so a pod's names are spelled as Kubernetes does */
	bool adds_weights; /* so the metric that sorts the rows must add up */
	/* Optional: refuses a document that it cannot express, or adds a warning to it. */
	bool (*check)(Document *document, GError **error);
	void (*write)(FILE *out, const Document *document, const struct style *style);
};

/* The table of formats. The file output/NAME.c defines format_NAME. The first is the default. */
#define EACH_FORMAT(X) X(table) X(json) X(csv) X(prometheus) X(folded) X(pprof) X(html)

#define DECLARE_FORMAT(name) extern const struct format format_##name;
EACH_FORMAT(DECLARE_FORMAT)
