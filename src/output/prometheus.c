/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "base/text.h"
#include "output/output.h"

struct family {
	const char *source; /* a column, or a figure of the summary */
	const char *name;
	const char *help;
};

static const struct family by_cgroup[] = {
	{ "allocs", "kmem_slab_allocations_total", "Successful slab allocations." },
	{ "bytes_req", "kmem_slab_requested_bytes_total",
	  "Bytes that slab allocations asked for." },
	{ "bytes_alloc", "kmem_slab_allocated_bytes_total", "Bytes that slab allocations got." },
	{ "failed", "kmem_slab_allocation_failures_total", "Failed slab allocations." },
};

static const struct family host_wide[] = {
	{ "lost", "kmem_lost_events_total",
	  "Allocations that went uncounted because a ring was full." },
	{ "missed", "kmem_missed_events_total",
	  "Allocations that interrupted the counting of another." },
};

static void put_header(FILE *out, const struct family *family)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s counter\n", family->name, family->help, family->name);
}

static void put_labels(FILE *out, const struct table *table, const struct table_row *row)
{
	for (unsigned int i = 0; table_column(table, i)->is_key; i++) {
		g_autoptr(GString) value = g_string_new(table_row_cell(row, i)->text);
		g_autofree char *printable = NULL;

		/* A name that spells out an escape must not pass for the one that needs it. */
		g_string_replace(value, "\\x", "\\x5cx", 0);
		printable = text_printable(value->str);
		g_string_assign(value, printable);
		g_string_replace(value, "\\", "\\\\", 0);
		g_string_replace(value, "\"", "\\\"", 0);
		fprintf(out, "%c%s=\"%s\"", i ? ',' : '{', table_column(table, i)->name,
			value->str);
	}
	fputc('}', out);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	const struct table *table = document->tables->pdata[0];

	for (size_t i = 0; i < G_N_ELEMENTS(by_cgroup); i++) {
		int column = table_find_column(table, by_cgroup[i].source);

		put_header(out, &by_cgroup[i]);
		for (unsigned int j = 0; j < table->rows->len; j++) {
			fputs(by_cgroup[i].name, out);
			put_labels(out, table, table->rows->pdata[j]);
			fprintf(out, " %" PRIu64 "\n",
				table_row_cell(table->rows->pdata[j], column)->number);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(host_wide); i++) {
		put_header(out, &host_wide[i]);
		fprintf(out, "%s %" PRIu64 "\n", host_wide[i].name,
			document_figure(document, host_wide[i].source).number);
	}
}

const struct format format_prometheus = {
	.name = "prometheus",
	.kind = DOCUMENT_TOTALS,
	.audience = FOR_PROGRAMS,
	.write = write_document,
};
