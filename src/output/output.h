/* SPDX-License-Identifier: MIT */
/* The formats. Each prints a document, and leaves errors on the stream for the caller to find. */
#pragma once

#include <stdio.h>

#include "document/document.h"

struct style {
	unsigned int width; /* of the terminal; 0 if there is none */
	bool colour;
	bool utf8;
	bool streaming; /* one of a series of documents */
	bool continued; /* and not the first */
};

typedef void output_writer(FILE *out, const Document *document, const struct style *style);

output_writer table_write, json_write, csv_write, prometheus_write;
/* These need the tables of view_profile. */
output_writer folded_write, pprof_write, html_write;
