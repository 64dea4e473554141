/* SPDX-License-Identifier: MIT */
#include "views/overview/remarks.h"

#include "group/snapshot.h"

#define NAMED_USES 3
/* A few are always on their way out. */
#define FEWEST_DYING 20

static void describe_host(const struct report *report)
{
	const Grouping *uses = snapshot_group_uses(report, report_keys(report, 0, NULL), true);
	Document *document = report->document;
	uint64_t total = document_figure(document, "mem_total").number;
	uint64_t left = document_figure(document, "kernel_bytes").number;
	g_autoptr(GString) named = g_string_new(NULL);

	g_ptr_array_add(
		document->preamble,
		(char *)document_text(
			document, "The kernel holds %s of %s (%.1f%%), and can reclaim %s:",
			document_human(document, left, UNIT_BYTES),
			document_human(document, total, UNIT_BYTES),
			100 * (double)left / (double)MAX(total, 1),
			document_human(document,
				       snapshot_sum(report, PART_HEADER, "reclaimable_bytes"),
				       UNIT_BYTES)));
	for (unsigned int i = 0; i < MIN(NAMED_USES, uses->groups->len); i++) {
		const struct group *use = uses->groups->pdata[i];

		g_string_append_printf(
			named, "%s %s, ", use->values[0].text,
			document_human(document, snapshot_figure(use, "bytes"), UNIT_BYTES));
		left -= snapshot_figure(use, "bytes");
	}
	g_ptr_array_add(document->preamble,
			(char *)document_text(document, "%sother %s", named->str,
					      document_human(document, left, UNIT_BYTES)));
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
	else if (!report->has_events && dying)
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

static void hint_at_domains(const struct report *report)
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
	else if (!report->document->names_domain)
		document_hint(
			report->document,
			"Slab only: page and percpu memory were not recorded (record -e page,percpu).");
}

void remarks_add(const struct overview *overview)
{
	const struct report *report = overview->report;

	hint_at_the_dying(report);
	if (!report->has_events) {
		describe_host(report);
		return;
	}
	if (!overview->tells_growth)
		hint_at_snapshots(report);
	if (!overview->tells_growth || !report->document->hints->len)
		hint_at_domains(report);
}
