/* SPDX-License-Identifier: MIT */
#include "views/overview/remarks.h"

#include "group/snapshot.h"

/* Compressed memory is worth a line from one part in this many of the host. */
#define COMPRESSED_SHARE 100
/* A few are always on their way out. */
#define FEWEST_DYING 20

static void describe_host(const struct report *report)
{
	Document *document = report->document;
	uint64_t total = document_figure(document, "mem_total").number;
	bool is_sure = report->all_snapshots & SNAPSHOT_KNOWS_KEPT;

	document_say(
		document, "The kernel holds %s of the host's %s, and could free %s%s.",
		document_bytes(document, document_figure(document, "kernel_bytes").number),
		document_bytes(document, total), is_sure ? "" : "at most ",
		document_bytes(document, snapshot_sum(report, PART_HEADER, "reclaimable_bytes")));
}

/* It is no kernel memory, but it is missing from every other count that people look at. */
static void describe_compressed(const struct report *report)
{
	const Grouping *uses =
		snapshot_group(report, PART_USES, report_keys(report, 0, NULL), NAMES("use"));
	const struct group *compressed =
		grouping_find(uses, (struct cell[]){ text_cell("zsmalloc") });
	uint64_t bytes = compressed ? snapshot_figure(compressed, "bytes") : 0;
	Document *document = report->document;

	if (bytes > document_figure(document, "mem_total").number / COMPRESSED_SHARE)
		document_say(document, "Compressed swap (zram or zswap) takes another %s.",
			     document_bytes(document, bytes));
}

static uint64_t count_dying(const struct snapshot *snapshot)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];

		count += note->type == NOTE_DYING ? note->dying.count : 0;
	}
	return count;
}

static void hint_at_the_dying(const struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	uint64_t dying = snapshot_sum(report, PART_DYING, "dying");
	Document *document = report->document;

	if (set->tells_growth)
		dying -= MIN(dying, count_dying(set->catalog->first_snapshot));
	if (set->tells_growth && dying >= FEWEST_DYING)
		document_hint(document, "%s more removed cgroups are still dying: %s --view=exited",
			      document_human(document, dying, UNIT_COUNT),
			      report->options->command);
	else if (!report->has_events && dying >= FEWEST_DYING)
		document_hint(document,
			      "Removed cgroups that are still dying: %s. See --view=exited.",
			      document_human(document, dying, UNIT_COUNT));
}

static void hint_at_snapshots(const struct report *report)
{
	const struct catalog *catalog = report_set(report, 0)->catalog;

	if (report->plan->frames_growth)
		document_hint(
			report->document,
			"With %s, growth in page tables, stacks or sockets may be missing here.",
			catalog->snapshot && report->sets->len == 1 ? "one snapshot only" :
								      "no snapshots");
	else if (!report->plan->is_narrowed && catalog_tells_change(catalog) &&
		 (query_uses(report->query, BY_KIND) || query_uses(report->query, BY_CACHE)))
		document_hint(
			report->document,
			"This is the trace alone. For the kernel's figures, add --sort=container,held_change.");
}

static void hint_at_domains(const struct report *report, bool has_room)
{
	const struct catalog *catalog = report_set(report, 0)->catalog;
	g_autoptr(GString) others = g_string_new(NULL);

	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i] &&
		    !g_str_equal(catalog->domains[i]->name, report->query->domain))
			g_string_append_printf(others, "%s%s", others->len ? ", " : "",
					       catalog->domains[i]->name);
	if (others->len)
		document_hint(report->document, "Also in this capture, for --domain: %s.",
			      others->str);
	else if (has_room && !report->document->names_domain)
		document_hint(
			report->document,
			"Slab only: page and percpu memory were not recorded (record -e page,percpu).");
}

void remarks_add(const struct overview *overview)
{
	const struct report *report = overview->report;

	hint_at_the_dying(report);
	if (!report->has_events)
		describe_host(report);
	describe_compressed(report);
	if (!report->has_events || overview->rank == &metric_rise)
		return;
	if (!overview->tells_growth)
		hint_at_snapshots(report);
	hint_at_domains(report, !overview->tells_growth || !report->document->hints->len);
}
