/* SPDX-License-Identifier: MIT */
/* Takes captures through their analyses to a printed document, for report, diff and info. */
#pragma once

#include "cli/input.h"
#include "cli/printer.h"

typedef struct study {
	GPtrArray *inputs;
	GPtrArray *analyses;
	Query *query;
} Study;

/* Reads the definitions, and chooses the domain: @domain, or else the slab or the first there is.
 */
Study *study_open(char **paths, const struct import_options *import, const char *domain,
		  GError **error);
void study_free(Study *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Study, study_free)

/* Reads the events, once the query says what the user wants. */
bool study_analyse(Study *study, const struct view *view, GError **error);

/* Returns the exit status. @path may be NULL. */
int study_print(const Study *study, const struct view *view, struct view_options options,
		const struct format *format, const char *path, bool strict, GError **error);
