/* SPDX-License-Identifier: MIT */
#include "views/overview/advice.h"

#include "base/units.h"
#include "group/kills.h"
#include "views/overview/fullness.h"
#include "views/overview/next_step.h"
#include "views/overview/words.h"

/* People get this many findings of one type, and hints about this many of the first rows. */
#define MOST_SHOWN 2
#define MOST_STUDIED_KILLS 64
/* The kernel's figures lag by up to about this much. */
#define SMALLEST_GAP (512 << 10)
#define TELLING_SHARE 4

struct adviser {
	const struct overview *overview;
	struct report *report;
	const struct verdict *verdicts;
	struct table *table; /* NULL for people */
};

/* @finding is its type, or NULL for a hint. @subject is the value of the first key. */
static void advise(const struct adviser *adviser, const char *finding, struct cell subject,
		   const char *text, const char *command)
{
	Document *document = adviser->report->document;

	if (adviser->table)
		ADD_ROW(adviser->table, subject, text_cell(finding), text_cell(text),
			text_cell(command));
	else
		g_ptr_array_add(finding ? document->preamble : document->hints,
				(char *)document_text(document, "%s%s%s", text,
						      command ? ": " : ".",
						      command ? command : ""));
}

/* The most that a row had live at any time, if it is under the limit at @path. */
static double peak_under(const struct group *row, const void *path)
{
	const struct cgroup *cgroup = row->first->attribution.cgroup;

	return *(const char *)path && cgroup && cgroup->path &&
			       cgroup_path_within(cgroup->path, path) ?
		       (double)sums_highest(&row->sums) :
		       0;
}

/* The victim has the most user memory, and so need not be the one that filled a shared limit. */
static const char *find_kill(const struct adviser *adviser, const struct oom_kill *kill,
			     GHashTable *found)
{
	const struct report *report = adviser->report;
	const struct note *note = kill->note;
	bool is_shared = !kills_hit_own_limit(kill) && *note->oom_kill.limited;
	const struct group *row = is_shared ? groups_highest(adviser->overview->rows->groups,
							     peak_under, note->oom_kill.limited) :
					      grouping_find_attribution(adviser->overview->rows,
									kill->set, &kill->victim);
	const char *command;

	if (!row ||
	    ((note->oom_kill.kernel_bytes || fullness_at_kill(note).filler) &&
	     note->oom_kill.kernel_bytes < note->oom_kill.limit / TELLING_SHARE) ||
	    !g_hash_table_add(found, (void *)row))
		return NULL;
	command = report->options->at ?
			  NULL :
			  next_step_for_kill(adviser->overview, is_shared ? NULL : row);
	/* People have been told of the kill itself. */
	if (is_shared && (adviser->table || g_hash_table_size(found) <= MOST_SHOWN))
		advise(adviser, "oom kill", row->values[0],
		       document_text(report->document,
				     "Under the limit that ran out, %s had the most live, %s",
				     words_name(report, row),
				     document_bytes(report->document, sums_highest(&row->sums))),
		       adviser->table ? command : NULL);
	else if (adviser->table)
		advise(adviser, "oom kill", row->values[0],
		       document_text(report->document, "%s had an OOM kill",
				     words_name(report, row)),
		       command);
	return command;
}

static const char *find_kills(const struct adviser *adviser)
{
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	const char *first = NULL;

	kills_announce(adviser->report);
	for (unsigned int i = 0; i < MIN(adviser->report->kills->len, MOST_STUDIED_KILLS); i++) {
		const char *command = find_kill(adviser, adviser->report->kills->pdata[i], found);

		first = first ? first : command;
	}
	/* Of several containers' kills, the next step is about the one that the verdict names. */
	if (first && g_hash_table_size(found) > 1 &&
	    g_hash_table_contains(found, adviser->verdicts[0].row))
		return next_step_for_kill(adviser->overview, adviser->verdicts[0].row);
	return first;
}

static int fastest_first(const void *left, const void *right)
{
	double a = study_of(*(const struct group *const *)left)->steady_rate;
	double b = study_of(*(const struct group *const *)right)->steady_rate;

	return COMPARE(b, a);
}

static bool is_verdict(const struct adviser *adviser, const struct group *row)
{
	for (size_t i = 0; i < VERDICTS; i++)
		if (adviser->verdicts[i].trouble == TROUBLE_GROWTH &&
		    adviser->verdicts[i].row == row)
			return true;
	return false;
}

static void find_leaks(const struct adviser *adviser)
{
	const GPtrArray *rows = adviser->overview->rows->groups;
	g_autoptr(GPtrArray) steady = g_ptr_array_new();
	struct report *report = adviser->report;

	for (unsigned int i = 0; i < rows->len; i++)
		if (study_grows_steadily(rows->pdata[i]))
			g_ptr_array_add(steady, rows->pdata[i]);
	g_ptr_array_sort(steady, fastest_first);
	for (unsigned int i = 0; i < steady->len && (adviser->table || i < MOST_SHOWN); i++) {
		const struct group *row = steady->pdata[i];

		if (adviser->table || !is_verdict(adviser, row))
			advise(adviser, "steady growth", row->values[0],
			       words_for_steady_growth(report, row),
			       next_step_for_leak(report, row));
	}
}

static void find_failures(const struct adviser *adviser)
{
	const GPtrArray *rows = adviser->overview->rows->groups;
	const struct report *report = adviser->report;

	for (unsigned int i = 0, shown = 0; i < rows->len && (adviser->table || shown < MOST_SHOWN);
	     i++) {
		const struct group *row = rows->pdata[i];

		if (!row->sums.counters.failed)
			continue;
		advise(adviser, "failed allocations", row->values[0],
		       words_for_failures(report, row),
		       document_text(report->document, "%s%s --sort=container,callsite,failed",
				     report->options->command, next_step_domain(report)));
		shown++;
	}
}

/* NULL where no option would show more of the kind @name than the recording has. */
static const char *options_to_see(const struct catalog *catalog, const char *name)
{
	enum kind kind = kind_from_name(name);

	if (kind == KIND_SLAB)
		return catalog_has(catalog, RECORDING_PAYERS) ? NULL : " --source=bpf";
	/* No decoder sees stacks. */
	if (kind == KIND_STACKS || (name && kind == KIND_UNTOLD) ||
	    catalog_domain_of_kind(catalog, kind == KIND_PERCPU ? KIND_PERCPU : KIND_PAGES))
		return NULL;
	return kind == KIND_PERCPU ? " -e percpu" : name ? " -e page" : " -e page,percpu";
}

static void advise_of_gap(const struct adviser *adviser, const struct group *row)
{
	const struct report *report = adviser->report;
	const struct group *gap = study_of(row)->gap;
	Document *document = report->document;
	double bytes = gap ? study_gap(row, gap) : 0;
	const char *kind, *options, *text;

	if (bytes < MAX(SMALLEST_GAP, (double)row->sums.counters.growth / TELLING_SHARE))
		return;
	kind = report_text(report, gap, BY_KIND);
	options = options_to_see(row->set->catalog, kind);
	text = document_text(document, "Of %s, %s of %s is unexplained", words_name(report, row),
			     document_bytes(document, (uint64_t)study_gap(row, gap)),
			     kind ? kind : "untold kinds");
	if (kind_from_name(kind) == KIND_STACKS)
		advise(adviser, NULL, row->values[0],
		       document_text(document, "%s. For their threads", text),
		       document_text(document, "%s --sort=owner,comm --filter cache=task_struct",
				     report->options->command));
	else
		advise(adviser, NULL, row->values[0], text,
		       options ? document_text(document, "kmem record%s", options) : NULL);
}

/* Where the source cannot see who pays, the kernel's figure for the slab is the check. */
static void warn_of_disagreement(const struct overview *overview)
{
	const struct report *report = overview->report;
	const Grouping *rows = overview->rows;
	const struct group *worst = NULL;
	double widest = SMALLEST_GAP;

	for (unsigned int i = 0; i < rows->groups->len; i++) {
		const struct group *row = rows->groups->pdata[i];
		double kernel = cell_real(study_slab_change(overview, row));
		double traced = (double)row->sums.counters.charged_bytes;

		/* Above the trace, as the frees of older objects can explain a figure below it. */
		if (!catalog_has(row->set->catalog, RECORDING_PAYERS) &&
		    (row->sums.known & KNOWN_CHARGES) && kernel - traced > MAX(widest, traced)) {
			worst = row;
			widest = kernel - traced;
		}
	}
	if (worst)
		document_warn_as(
			report->document, WARN_OF_WRONG_ANSWER,
			"the trace and the kernel disagree: %s pays for %s of slab that it did not "
			"allocate, and this capture cannot tell who did\nRecord with --source=bpf.",
			words_name(report, worst),
			document_bytes(report->document, (uint64_t)widest));
}

static void offer_interrupted(const struct adviser *adviser)
{
	const struct overview *overview = adviser->overview;
	const GPtrArray *rows = overview->rows->groups;

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct group *row = rows->pdata[i];
		double first = cell_real(metric_value(
			overview->rank, &((const struct group *)rows->pdata[0])->sums));
		double own = cell_real(metric_value(overview->rank, &row->sums));

		if (!row->first->attribution.interrupt || own <= 0 || own < first / TELLING_SHARE)
			continue;
		advise(adviser, NULL, row->values[0],
		       "Interrupts have much. To see whom they interrupted, such as a packet's sender",
		       document_text(adviser->report->document, "%s --irq=task",
				     adviser->report->options->command));
		return;
	}
}

const char *advice_give(const struct overview *overview, const struct verdict verdicts[VERDICTS])
{
	struct report *report = overview->report;
	const GPtrArray *rows = overview->rows->groups;
	struct adviser adviser = { overview, report, verdicts };
	const char *command;

	if (report->options->audience == FOR_PROGRAMS) {
		const struct key *key = report->query->keys->pdata[0];

		adviser.table = document_add_table(report->document, "advice", NULL);
		table_add_column(adviser.table, key->name, NULL, key->unit);
		table_add_column(adviser.table, "finding", NULL, UNIT_TEXT);
		table_add_column(adviser.table, "text", NULL, UNIT_TEXT);
		table_add_column(adviser.table, "command", NULL, UNIT_TEXT);
	}
	command = find_kills(&adviser);
	find_leaks(&adviser);
	find_failures(&adviser);
	offer_interrupted(&adviser);
	/* What nobody pays for always wanders a little, so its gap only counts if it leads. */
	for (unsigned int i = 0; i < rows->len && (adviser.table || i < MOST_SHOWN); i++)
		if (!i || ((const struct group *)rows->pdata[i])->first->attribution.cgroup)
			advise_of_gap(&adviser, rows->pdata[i]);
	if (!overview_is_legacy(overview))
		warn_of_disagreement(overview);
	return command;
}
