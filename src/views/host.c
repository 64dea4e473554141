/* SPDX-License-Identifier: MIT */
/* Each page of the machine in one line, and what stands behind the largest of the kernel's. */
#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_DETAILS 5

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

static void add_host(const struct report *report, struct table *table, const struct group *host,
		     const GPtrArray *fields)
{
	const GPtrArray *uses = snapshot_split(report, host, PART_USES, NULL, NAMES("use"));

	for (unsigned int i = 0; i < uses->len; i++) {
		const struct group *use = uses->pdata[i];

		ADD_CELLS(report_add_row(table, use, fields),
			  REAL_CELL(100 * (double)snapshot_figure(use, "bytes") /
				    (double)MAX(snapshot_figure(host, "bytes"), 1)),
			  text_cell(meaning_of(row_text(use->first, "use"))));
	}
}

/* All of them whatever --limit says, or they would not add up. */
static void add_lines(struct report *report, const GPtrArray *list)
{
	const GPtrArray *hosts = snapshot_group(report, PART_USES, list, NULL)->groups;
	GPtrArray *fields = snapshot_metrics(report, PART_USES, NAMES("bytes"));
	Document *document = report->document;
	struct table *table =
		report_table(report, "rows", NULL,
			     snapshot_request(report, PART_USES, list, NAMES("use")).keys, fields);

	ADD_COLUMNS(table, { "share", NULL, UNIT_PERCENT, TO_PEOPLE },
		    { "meaning", "", UNIT_TEXT, TO_PEOPLE, .optional = true });
	for (unsigned int i = 0; i < hosts->len; i++)
		add_host(report, table, hosts->pdata[i], fields);
	document_say(document, "The lines add up to MemTotal, %s.",
		     document_bytes(document, document_figure(document, "mem_total").number));
}

static bool is_of_sort(const struct row *row, const void *sort)
{
	return row_id(row, "sort") == *(const enum host_detail *)sort;
}

/* The table's last key is called @key, and its count @count, unless that is NULL. */
static const struct table *add_details(const struct report *report, const char *name,
				       const char *title, const GPtrArray *list,
				       enum host_detail sort, const char *key, const char *count)
{
	struct grouping_request request =
		snapshot_request(report, PART_DETAILS, list, NAMES("name"));
	struct table *table;

	request.accept = is_of_sort;
	request.data = &sort;
	table = snapshot_table(
		report, name, title, report_group_as(report, request),
		snapshot_metrics(report, PART_DETAILS, NAMES("bytes", count ? "count" : NULL)),
		USUAL_DETAILS);
	table_column(table, list->len)->name = key;
	if (count)
		table_column(table, table->columns->len - 1)->name = count;
	return table;
}

static void draw(struct report *report)
{
	bool by_host = g_ptr_array_find(report->query->keys, &keys[BY_HOST], NULL);
	const GPtrArray *list = report_keys(report, 0, by_host ? KEYS(BY_HOST) : NULL);
	/* A map's id means nothing on another host. */
	const GPtrArray *map_list =
		report_keys(report, 0, by_host || report->sets->len > 1 ? KEYS(BY_HOST) : NULL);
	const struct table *callers;

	add_lines(report, list);
	snapshot_add_caches(report, list, USUAL_DETAILS);
	callers =
		add_details(report, "vmalloc", "The largest callers of vmalloc, stacks among them",
			    list, DETAIL_VMALLOC_CALLER, "caller", "areas");
	add_details(report, "bpf_maps", "The largest BPF maps", map_list, DETAIL_BPF_MAP, "map",
		    NULL);
	if (!callers->rows->len && !report->query->filters->len)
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
