/* SPDX-License-Identifier: MIT */
/* Each page of the machine in one line, and what stands behind the largest of the kernel's. */
#include "group/snapshot.h"

#define USUAL_DETAILS 5

NOTE_KEY(by_caller, "caller", host_detail.name);
NOTE_KEY(by_map, "map", host_detail.name);

static const struct {
	const char *use, *meaning;
} meanings[] = {
	{ "anon", "processes' own memory" },
	{ "cache", "the contents of files" },
	{ "shmem", "tmpfs and shared memory" },
	{ "hugetlb", "the pool of huge pages, used or not" },
	{ "zsmalloc", "compressed memory of zram and zswap" },
	{ "balloon", "given back to the hypervisor" },
	{ "slab", "kernel objects, large kmallocs too" },
	{ "stacks", "a kernel stack for each thread" },
	{ "vmalloc", "without the stacks" },
	{ "sock", "network buffers that cgroups pay for" },
	{ "kmem", "kmem's own rings" },
	{ "pages", "other pages that cgroups pay for, as a pipe's" },
	{ "driver", "pages that nobody pays for" },
	{ "unknown", "in none of the kernel's counts" },
};

static const char *meaning_of(const char *use)
{
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++)
		if (g_str_equal(meanings[i].use, use))
			return meanings[i].meaning;
	return "";
}

static void add_line(const struct report *report, struct table *table, const struct group *host,
		     const struct group *use, const GPtrArray *fields)
{
	struct table_row *row = report_add_row(table, use, fields);

	if (report->options->audience != FOR_PEOPLE)
		return;
	table_row_add(row, REAL_CELL(100 * (double)use->sums.counters.held_bytes /
				     (double)MAX(host->sums.counters.held_bytes, 1)));
	table_row_add(row, text_cell(meaning_of(use->values[host->n_values].text)));
}

/* All of them whatever --limit says, or they would not add up. */
static void add_lines(struct report *report, const GPtrArray *list)
{
	Grouping *hosts = snapshot_group(report, NOTE_HOST_USE, list);
	const Grouping *uses = snapshot_group_uses(report, list, false);
	GPtrArray *fields = report_metrics(report, NULL);
	Document *document = report->document;
	struct table *table;

	g_ptr_array_add(fields, (void *)snapshot_bytes(report, "bytes"));
	table = report_table(report, "rows", NULL, uses->keys, fields);
	if (report->options->audience == FOR_PEOPLE) {
		table_add_column(table, "share", NULL, UNIT_PERCENT);
		table_add_column(table, "meaning", "", UNIT_TEXT)->optional = true;
	}
	grouping_nest(hosts, uses);
	for (unsigned int i = 0; i < hosts->groups->len; i++) {
		const struct group *host = hosts->groups->pdata[i];

		for (unsigned int j = 0; host->children && j < host->children->len; j++)
			add_line(report, table, host, host->children->pdata[j], fields);
	}
	g_ptr_array_add(
		document->preamble,
		(char *)document_text(document, "The lines add up to MemTotal, %s.",
				      document_human(document,
						     document_figure(document, "mem_total").number,
						     UNIT_BYTES)));
}

static bool is_of_sort(const struct row_set *set, const struct row *row, const void *sort)
{
	return row->attribution.note->host_detail.sort == *(const enum host_detail *)sort;
}

static const Grouping *group_details(struct report *report, const GPtrArray *list,
				     const struct key *key, enum host_detail sort)
{
	g_autoptr(GPtrArray) with_name = g_ptr_array_copy((GPtrArray *)list, NULL, NULL);
	const struct grouping_request usual = report->request;
	const Grouping *details;

	g_ptr_array_add(with_name, (void *)key);
	report->request.accept = is_of_sort;
	report->request.data = &sort;
	details = snapshot_group(report, NOTE_HOST_DETAIL, with_name);
	report->request = usual;
	return details;
}

static void draw(struct report *report)
{
	bool by_host = g_ptr_array_find(report->query->keys, &keys[BY_HOST], NULL);
	const GPtrArray *list = report_keys(report, 0, by_host ? KEYS(BY_HOST) : NULL);
	/* A map's id means nothing on another host. */
	const GPtrArray *map_list =
		report_keys(report, 0, by_host || report->sets->len > 1 ? KEYS(BY_HOST) : NULL);
	const struct metric *bytes = snapshot_bytes(report, "bytes");
	const Grouping *callers = group_details(report, list, &by_caller, DETAIL_VMALLOC_CALLER);

	add_lines(report, list);
	snapshot_add_caches(report, list, USUAL_DETAILS);
	snapshot_table(report, "vmalloc", "The largest callers of vmalloc, stacks among them",
		       callers, FIELDS(bytes, snapshot_count(report, "areas")), USUAL_DETAILS);
	snapshot_table(report, "bpf_maps", "The largest BPF maps",
		       group_details(report, map_list, &by_map, DETAIL_BPF_MAP), FIELDS(bytes),
		       USUAL_DETAILS);
	if (!callers->groups->len && !report->query->filters->len)
		document_hint(report->document,
			      "For the caches, vmalloc's callers and the BPF maps, run as root.");
	if (report->query->keys->len > by_host ||
	    report->query->filters->len > (unsigned int)query_uses(report->query, BY_HOST))
		document_hint(
			report->document,
			"This view is of whole hosts: only the key host sorts and filters it.");
}

const struct view view_host = {
	.name = "host",
	.needs = NEEDS_SNAPSHOT,
	.has_own_columns = true,
	.draw = draw,
};
