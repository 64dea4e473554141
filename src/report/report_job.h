/* SPDX-License-Identifier: MIT */
/* Finds the span of each capture, has the driver analyse them, and prints the document. */
#pragma once

#include "cli/printer.h"
#include "report/driver.h"
#include "report/input.h"
#include "report/time_range.h"

typedef struct report_job {
	GPtrArray *inputs;
	struct circumstances circumstances;
	bool is_of_stretches; /* so inputs that the range has no use for drop out */
	/* The caller sets these, and is_for_people, before the analysis. */
	Query *query;
	struct time_range range;
	char **vmlinux;			/* what --vmlinux gave, or NULL */
	struct event_observer observer; /* optional */

	/* The analysis sets these. */
	const struct view *view;
	uint64_t room; /* the bytes that further analyses may take */
	Driver *driver;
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

/* Plans @view, and reads the events. */
bool report_job_analyse(ReportJob *job, const struct view *view, GError **error);

/* Returns the exit status. @path may be NULL. */
int report_job_print(const ReportJob *job, struct view_options options, const struct format *format,
		     const char *path, bool strict, GError **error);
