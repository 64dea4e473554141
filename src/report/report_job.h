/* SPDX-License-Identifier: MIT */
/* Takes captures through their analyses to a printed document, for report, diff and info. */
#pragma once

#include "cli/printer.h"
#include "report/input.h"
#include "report/time_range.h"
#include "views/view.h"

typedef struct report_job {
	GPtrArray *inputs;
	GPtrArray *analyses;
	GPtrArray *sets; /* their rows */
	Query *query;
	struct time_range range;
	bool is_of_stretches;	     /* so inputs that the range has no use for drop out */
	char **vmlinux;		     /* what --vmlinux gave, or NULL */
	struct report_job *overview; /* of the same inputs, for a view that includes it; or NULL */
} ReportJob;

/* Reads the definitions, and chooses @domain, or else the default or the first there is. */
ReportJob *report_job_open(char **paths, const struct import_options *import, const char *domain,
			   GError **error);
/* The same for the one capture that -i has @named, or else the first of @operands. */
ReportJob *report_job_open_one(char *named, char **operands, const struct import_options *import,
			       GError **error);
/* The same, but a host's successive captures are one input. */
ReportJob *report_job_open_stretches(char **paths, const struct import_options *import,
				     const char *domain, GError **error);
/* The same for one @input, which it takes. */
ReportJob *report_job_of(Input *input);
void report_job_free(ReportJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportJob, report_job_free)

/* Completes the query, once that says what the user wants, and loads what it needs. */
bool report_job_prepare(const ReportJob *job, const struct view *view, GError **error);

/* Does that, and then reads the events. */
bool report_job_analyse(ReportJob *job, const struct view *view, GError **error);

/* Returns the exit status. @path may be NULL. */
int report_job_print(const ReportJob *job, const struct view *view, struct view_options options,
		     const struct format *format, const char *path, bool strict, GError **error);
