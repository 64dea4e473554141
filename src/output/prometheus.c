/* SPDX-License-Identifier: MIT */
#include "base/text.h"
#include "output/output.h"

/* A document gets the families that it has the tables and the figures for. */
static const struct family {
	const char *table;  /* NULL is the summary */
	const char *source; /* a column of it */
	const char *name;   /* a counter's ends in _total */
	const char *help;
} families[] = {
	{ "rows", "allocs", "kmem_slab_allocations_total", "Successful slab allocations." },
	{ "rows", "bytes_req", "kmem_slab_requested_bytes_total",
	  "Bytes that slab allocations asked for." },
	{ "rows", "bytes_alloc", "kmem_slab_allocated_bytes_total",
	  "Bytes that slab allocations got." },
	{ "rows", "failed", "kmem_slab_allocation_failures_total", "Failed slab allocations." },
	{ "held", "value", "kmem_held_bytes", "Kernel memory that a cgroup holds." },
	{ "limits", "value", "kmem_memory_limit_bytes",
	  "The lowest memory limit of a cgroup and of those above it." },
	{ "rooms", "value", "kmem_memory_room_bytes",
	  "How much more a cgroup can take before it, or one above it, runs out of memory." },
	{ "caches", "value", "kmem_cache_held_bytes",
	  "What a cgroup holds in its largest slab caches." },
	{ "negative_dentries", "value", "kmem_negative_dentries",
	  "Cached lookups of names that do not exist." },
	{ "dying", "value", "kmem_dying_cgroups",
	  "Cgroups that were removed from below one, and are not yet freed." },
	{ "victims", "value", "kmem_oom_kills_total", "OOM kills, by the victim's cgroup." },
	{ "host", "value", "kmem_host_bytes", "The host's memory by use. It adds up to MemTotal." },
	{ NULL, "dying", "kmem_host_dying_cgroups",
	  "All cgroups that are removed and not yet freed." },
	{ NULL, "free_blocks", "kmem_host_free_huge_blocks",
	  "Blocks of a huge page's size that are free." },
	{ NULL, "compactable_blocks", "kmem_host_compactable_huge_blocks",
	  "How many more of those compaction could make." },
	{ NULL, "blocked_blocks", "kmem_host_blocked_huge_blocks",
	  "Such blocks that have unmovable pages of the kernel's." },
	{ NULL, "oom_kills_ever", "kmem_host_oom_kills_total", "All OOM kills." },
	{ NULL, "snapshots", "kmem_snapshots_total", "Snapshots taken." },
	{ NULL, "snapshot_age", "kmem_snapshot_age_seconds", "How old the gauges are." },
	{ NULL, "scanned", "kmem_snapshot_scanned",
	  "1 if the snapshot has caches, dentries and exited containers, which take its scan." },
	{ NULL, "sampling", "kmem_sampling", "1 while allocations are sampled." },
	{ NULL, "sampling_time", "kmem_sampling_seconds_total", "Time spent sampling." },
	{ NULL, "failed_captures", "kmem_capture_failures_total",
	  "Captures that could not be written, or not to their end." },
	{ NULL, "own_cpu_time", "kmem_cpu_seconds_total", "CPU time of kmem's own process." },
	{ NULL, "own_bytes", "kmem_resident_bytes", "Resident memory of kmem's own process." },
	{ NULL, "side_band_lost", "kmem_lost_cgroup_records_total",
	  "Records about cgroups and kills that were lost because a ring was full." },
	{ NULL, "lost", "kmem_lost_events_total",
	  "Allocations that went uncounted because a ring was full." },
	{ NULL, "missed", "kmem_missed_events_total",
	  "Allocations that interrupted the counting of another." },
};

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

static void put_family(FILE *out, const struct family *family, const struct table *table,
		       int column)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
		g_str_has_suffix(family->name, "_total") ? "counter" : "gauge");
	for (unsigned int i = 0; i < table->rows->len; i++) {
		g_autoptr(GString) value = g_string_new(NULL);

		fputs(family->name, out);
		if (family->table)
			put_labels(out, table, table->rows->pdata[i]);
		cell_append(value, *table_row_cell(table->rows->pdata[i], column));
		fprintf(out, " %s\n", value->len ? value->str : "0");
	}
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		const struct table *table = families[i].table ?
						    document_table(document, families[i].table) :
						    document->summary;
		int column = table ? table_find_column(table, families[i].source) : -1;

		if (column >= 0)
			put_family(out, &families[i], table, column);
	}
}

const struct format format_prometheus = {
	.name = "prometheus",
	.kind = DOCUMENT_TOTALS,
	.audience = FOR_PROGRAMS,
	.shows_labels = true,
	.write = write_document,
};
