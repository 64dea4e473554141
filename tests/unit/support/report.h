/* SPDX-License-Identifier: MIT */
/* Runs a report on bytes in memory, as kmem report would on a file. */
#pragma once

#include "report/report_job.h"

/* Opens @copies of a capture or a perf.data. The caller frees the job. */
ReportJob *report_open(const void *data, size_t size, unsigned int copies, const char *domain,
		       GError **error);

/* The caller frees the result. */
GString *report_print(const ReportJob *job, struct view_options options, const char *format_name,
		      const struct style *style);

/* A document for programs, with what it borrows from. */
typedef struct test_report {
	ReportJob *job;
	Document *document;
} Report;

/* Takes @opened, which may be NULL. */
Report *report_of(ReportJob *opened, const struct view *view, const char *sort, GError **error);
/* The plain rows, by @sort. NULL if the file is refused. */
Report *report_new(const void *data, size_t size, const char *sort, GError **error);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/*
 * A line a row, with the cells of the columns that @names lists with commas. The caller frees it.
 */
char *table_text(const struct table *table, const char *names);
