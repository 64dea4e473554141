/* SPDX-License-Identifier: MIT */
#include "views/overview/advice.h"

#include "base/text.h"
#include "views/overview/cgroup_change.h"
#include "views/overview/holders.h"

/* People are advised about this many of the first rows, and about the first leak. */
#define LEADING_ROWS 2
/* The kernel's figures lag by up to about this much. */
#define SMALLEST_GAP (512 << 10)
#define TELLING_SHARE 4
/* A few are always on their way out. */
#define FEWEST_DYING 20

struct adviser {
	const struct report *report;
	struct table *table; /* NULL for people */
};

static const char *name_of(const struct report *report, const struct group *row)
{
	g_autoptr(GString) name = g_string_new(NULL);

	cell_append(name, row->values[0]);
	return document_text(report->document, "%s", name->str);
}

static void advise(const struct adviser *adviser, const struct group *row, const char *text,
		   const char *command)
{
	Document *document = adviser->report->document;
	struct table_row *line;

	if (!adviser->table) {
		document_hint(document, "%s%s%s", text, command ? ": " : ".",
			      command ? command : "");
		return;
	}
	line = table_add_row(adviser->table);
	table_row_add(line, row->values[0]);
	table_row_add(line, text_cell(text));
	table_row_add(line, text_cell(command));
}

static bool knows_payers(const struct catalog *catalog)
{
	return catalog->recording->recording.flags & RECORDING_PAYERS;
}

/* NULL where no option would show more of @kind than the recording has. */
static const char *options_to_see(const struct catalog *catalog, const char *kind)
{
	const char *decoder = holders_decoder_for(kind);
	enum kind traced = kind_from_name(kind) == KIND_PERCPU ? KIND_PERCPU : KIND_PAGES;

	if (*decoder || !kind)
		return catalog_domain_of_kind(catalog, traced) ? NULL :
		       *decoder				       ? decoder :
								 " -e page,percpu";
	return kind_from_name(kind) == KIND_SLAB && !knows_payers(catalog) ? " --source=bpf" : NULL;
}

static void advise_of_gap(const struct adviser *adviser, const struct group *row)
{
	const struct report *report = adviser->report;
	const struct group *gap = suspect_of(row)->gap;
	Document *document = report->document;
	double bytes =
		gap ? MIN(suspects_gap(row, gap), suspect_of(row)->weight * TELLING_SHARE) : 0;
	const char *kind, *options, *text;

	if (bytes < MAX(SMALLEST_GAP, (double)row->sums.counters.growth / TELLING_SHARE))
		return;
	kind = suspects_text(report, gap, BY_KIND);
	options = options_to_see(row->set->catalog, kind);
	text = document_text(document, "Of %s, %s of %s is unexplained", name_of(report, row),
			     document_human(document, (uint64_t)suspects_gap(row, gap), UNIT_BYTES),
			     kind ? kind : "untold kinds");
	if (kind_from_name(kind) == KIND_STACKS)
		advise(adviser, row, document_text(document, "%s. For their threads", text),
		       document_text(document, "%s --sort=owner,comm --filter cache=task_struct",
				     report->options->command));
	else
		advise(adviser, row, text,
		       options ? document_text(document, "kmem record%s", options) : NULL);
}

static void advise_of_row(const struct adviser *adviser, const struct group *row)
{
	const struct report *report = adviser->report;
	const struct suspect *suspect = suspect_of(row);
	const char *command = report->options->command;
	Document *document = report->document;

	if (!row->rank && row->first->attribution.interrupt && suspect->weight > 0)
		advise(adviser, row,
		       "Interrupts lead. To see whom they interrupted, such as a packet's sender",
		       document_text(document, "%s --irq=task", command));
	if (suspect->steady_rate > 0)
		advise(adviser, row,
		       document_text(document, "%s grows steadily, by %s", name_of(report, row),
				     document_human(document, (uint64_t)suspect->steady_rate,
						    UNIT_BYTE_RATE)),
		       document_text(document, "%s --view=leaks%s", command,
				     suspect->pays_for_others ? " --sort=owner,callsite" : ""));
	advise_of_gap(adviser, row);
}

/* Where the source cannot see who pays, the kernel's figure for the slab is the check. */
static void warn_of_disagreement(const struct report *report, const Grouping *rows)
{
	g_autofree struct cgroup_change *changes = cgroup_changes_by_group(report->sets, rows);
	const struct group *worst = NULL;
	double widest = SMALLEST_GAP;

	for (unsigned int i = 0; i < rows->groups->len; i++) {
		const struct group *row = rows->groups->pdata[i];
		double kernel = MAX((double)changes[i].change, 0);
		double traced = (double)row->sums.counters.charged_bytes;

		/* Above the trace, as the frees of older objects can explain a figure below it. */
		if (changes[i].known && !changes[i].legacy && !knows_payers(row->set->catalog) &&
		    (row->sums.known & KNOWN_CHARGES) && kernel - traced > MAX(widest, traced)) {
			worst = row;
			widest = kernel - traced;
		}
	}
	if (worst)
		document_warn(
			report->document,
			"the trace and the kernel disagree: %s pays for %s of slab that it did not "
			"allocate, and this capture cannot tell who did\nRecord with --source=bpf.",
			name_of(report, worst),
			document_human(report->document, (uint64_t)widest, UNIT_BYTES));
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
	uint64_t before, after;

	if (!set->tells_growth)
		return;
	before = count_dying(set->catalog->first_snapshot);
	after = count_dying(set->catalog->snapshot);
	if (after - MIN(before, after) >= FEWEST_DYING)
		document_hint(report->document,
			      "%s more removed cgroups are still dying: %s --view=exited",
			      document_human(report->document, after - before, UNIT_COUNT),
			      report->options->command);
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

static void append_filter(GString *command, const struct key *key, bool negated, const char *glob)
{
	g_autofree char *filter = g_strconcat(key->name, negated ? "!=" : "=", glob, NULL);
	g_autofree char *quoted = text_quote_for_shell(filter);

	g_string_append_printf(command, " --filter %s", quoted);
}

/* Filters see whole paths, so a row that --depth has rolled up also takes one for all below it. */
static bool is_rolled_up(const Query *query, const struct key *key, const char *value)
{
	int depth = 0;

	for (const char *at = value; *at; at++)
		depth += at[0] == '/' && at[1];
	return (key == &keys[BY_CGROUP] || key == &keys[BY_CONTAINER] || key == &keys[BY_OWNER]) &&
	       *value == '/' && depth == query->depth;
}

/* The last words of the command that says most about @row. */
static const char *closer_look(const struct report *report, const struct suspects *suspects,
			       const struct group *row)
{
	const struct suspect *suspect = suspect_of(row);
	const struct group *site = suspect->site;
	const struct counters *counters = &row->sums.counters;
	bool is_slab = !site || domain_has(site->first->attribution.domain, DOMAIN_DEFAULT);

	if (suspect->hit_own_limit && !report->options->at)
		return "--at oom";
	if (suspects->tells_growth && suspect->steady_rate <= 0 &&
	    counters->explained <= counters->growth / TELLING_SHARE)
		return suspect->grown ? "--sort=kind,cache,held_change" : "--sort=kind,held_change";
	return document_text(report->document, "%s--sort=%s%s",
			     is_slab || report->document->names_domain ? "" : "--domain all ",
			     row->first->attribution.site ? "callsite" : "comm",
			     report->has_frees ? ",live_bytes" : "");
}

static void hint_at_next_step(const struct report *report, const struct suspects *suspects)
{
	const Grouping *rows = suspects->rows;
	const struct group *first = rows->groups->len ? rows->groups->pdata[0] : NULL;
	const struct key *key = rows->keys->pdata[0];
	g_autoptr(GString) command = g_string_new(report->options->command);
	g_autoptr(GString) value = g_string_new(NULL);

	if (!first)
		return;
	/* Under a limit that several share, any of them may have filled it. */
	if (!report->options->at && !suspect_of(first)->hit_own_limit &&
	    (suspect_of(first)->kill || suspect_of(first)->shares_a_kill)) {
		report->document->next_command =
			document_text(report->document, "%s --at oom", command->str);
		return;
	}
	/* Filters on one key are alternatives, so the user's would widen the new one. */
	for (unsigned int i = 0; i < report->query->filters->len; i++) {
		const struct filter *filter = query_filter(report->query, i);

		if (!filter->recorded_in && (filter->key != key || filter->negated))
			append_filter(command, filter->key, filter->negated, filter->glob);
	}
	cell_append(value, first->values[0]);
	if (key == &keys[BY_CONTAINER] && suspect_of(first)->pays_for_others)
		key = &keys[BY_OWNER];
	append_filter(command, key, false, value->str);
	if (is_rolled_up(report->query, key, value->str)) {
		g_string_replace(value, "\\", "\\\\", 0);
		append_filter(command, key, false,
			      g_string_append(value, value->len > 1 ? "/*" : "*")->str);
	}
	report->document->next_command = document_text(report->document, "%s %s", command->str,
						       closer_look(report, suspects, first));
}

void advice_give(const struct report *report, const struct suspects *suspects)
{
	const GPtrArray *rows = suspects->rows->groups;
	struct adviser adviser = { report };
	unsigned int hints = report->document->hints->len;
	bool told_of_leak = false;

	if (report->options->audience == FOR_PROGRAMS) {
		const struct key *key = report->query->keys->pdata[0];

		adviser.table = document_add_table(report->document, "advice", NULL);
		table_add_column(adviser.table, key->name, NULL, key->unit);
		table_add_column(adviser.table, "text", NULL, UNIT_TEXT);
		table_add_column(adviser.table, "command", NULL, UNIT_TEXT);
	}
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct group *row = rows->pdata[i];

		if (adviser.table || i < LEADING_ROWS || (!told_of_leak && suspects_is_leak(row)))
			advise_of_row(&adviser, row);
		told_of_leak |= suspects_is_leak(row);
	}
	hint_at_the_dying(report);
	if (report->query->wants_growth)
		warn_of_disagreement(report, suspects->rows);
	if (!suspects->tells_growth || hints == report->document->hints->len)
		hint_at_domains(report);
	hint_at_next_step(report, suspects);
}
