/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdlib.h>
#include <unistd.h>

#include "files.h"

Study *report_open(const void *data, size_t size, unsigned int copies, const char *domain,
		   GError **error)
{
	int fd = memory_file(data, size);
	g_autofree char *path = path_of(fd);
	g_autofree char **paths = g_new0(char *, copies + 1);
	Study *study;

	for (unsigned int i = 0; i < copies; i++)
		paths[i] = path;
	study = study_open(paths, &(struct import_options){ 0 }, domain, error);
	close(fd);
	return study;
}

GString *report_print(const Study *study, const struct view *view, struct view_options options,
		      const char *format_name, const struct style *style)
{
	g_autoptr(Document) document = NULL;
	const struct format *format = NULL;
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!printer_parse_format(NULL, format_name, &format, NULL) || !format)
		abort();
	options.audience = format->audience;
	document = view_draw(view, study->query, study->analyses, &options);
	format->write(out, document, style);
	fclose(out);
	return g_string_new_len(text, (gssize)size);
}

Report *report_of(Study *opened, const struct view *view, const char *sort, GError **error)
{
	g_autoptr(Study) study = opened;
	Report *report;

	if (!study || !query_parse_sort(study->query, sort, error) ||
	    !study_analyse(study, view, error))
		return NULL;
	report = g_new(Report, 1);
	report->document = view_draw(
		view, study->query, study->analyses,
		&(struct view_options){ .audience = FOR_PROGRAMS, .command = "kmem report" });
	report->study = g_steal_pointer(&study);
	return report;
}

Report *report_new(const void *data, size_t size, const char *sort, GError **error)
{
	return report_of(report_open(data, size, 1, NULL, error), &view_rows, sort, error);
}

void report_free(Report *report)
{
	document_free(report->document);
	study_free(report->study);
	g_free(report);
}

char *sheet_text(const struct sheet *sheet, const char *names)
{
	g_auto(GStrv) columns = g_strsplit(names, ",", -1);
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		for (char **name = columns; *name; name++) {
			int column = sheet_find_column(sheet, *name);

			if (column < 0)
				g_error("the sheet has no column %s", *name);
			cell_append(text, *row_cell(sheet->rows->pdata[i], column));
			g_string_append_c(text, name[1] ? ' ' : '\n');
		}
	}
	return g_string_free(text, FALSE);
}
