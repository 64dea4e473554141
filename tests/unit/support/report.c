/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

#include "files.h"

ReportJob *report_open(const void *data, size_t size, unsigned int copies, const char *domain,
		       GError **error)
{
	int fd = memory_file(data, size);
	g_autofree char *path = path_of(fd);
	g_autofree char **paths = g_new0(char *, copies + 1);
	ReportJob *job;

	for (unsigned int i = 0; i < copies; i++)
		paths[i] = path;
	job = report_job_open(paths, &(struct import_options){ 0 }, domain, error);
	close(fd);
	return job;
}

GString *report_print(const ReportJob *job, struct view_options options, const char *format_name,
		      const struct style *style)
{
	g_autoptr(Document) document = NULL;
	const struct format *format = NULL;
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!printer_parse_format(format_name, UINT_MAX, &format, NULL) || !format)
		abort();
	options.audience = format->audience;
	document = driver_draw(job->driver, options);
	format->write(out, document, style);
	fclose(out);
	return g_string_new_len(text, (gssize)size);
}

Report *report_of(ReportJob *opened, const struct view *view, const char *sort, GError **error)
{
	g_autoptr(ReportJob) job = opened;
	Report *report;

	if (!job || !query_parse_sort(job->query, sort, error) ||
	    !report_job_analyse(job, view, error))
		return NULL;
	report = g_new(Report, 1);
	report->document =
		driver_draw(job->driver, (struct view_options){ .audience = FOR_PROGRAMS,
								.command = "kmem report" });
	report->job = g_steal_pointer(&job);
	return report;
}

Report *report_new(const void *data, size_t size, const char *sort, GError **error)
{
	return report_of(report_open(data, size, 1, NULL, error), &view_rows, sort, error);
}

void report_free(Report *report)
{
	document_free(report->document);
	report_job_free(report->job);
	g_free(report);
}

char *table_text(const struct table *table, const char *names)
{
	g_auto(GStrv) columns = g_strsplit(names, ",", -1);
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < table->rows->len; i++) {
		for (char **name = columns; *name; name++) {
			int column = table_find_column(table, *name);

			if (column < 0)
				g_error("the table has no column %s", *name);
			cell_append(text, *table_row_cell(table->rows->pdata[i], column));
			g_string_append_c(text, name[1] ? ' ' : '\n');
		}
	}
	return g_string_free(text, FALSE);
}
