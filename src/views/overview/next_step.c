/* SPDX-License-Identifier: MIT */
#include "views/overview/next_step.h"

#include "base/text.h"

#define NEAR_SHARE 4

const char *next_step_domain(const struct report *report)
{
	return report->plan->widens_domain ? " --domain all" : "";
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

/* This report's command, with filters for @row alone. */
static const char *narrowed_to(const struct report *report, const struct group *row)
{
	const struct key *key = report->query->keys->pdata[0];
	g_autoptr(GString) command = g_string_new(report->options->command);
	g_autoptr(GString) value = g_string_new(NULL);

	/* Filters on one key are alternatives, so the user's would widen the new one. */
	for (unsigned int i = 0; i < report->query->filters->len; i++) {
		const struct filter *filter = query_filter(report->query, i);

		if (!filter->recorded_in && (filter->key != key || filter->negated))
			append_filter(command, filter->key, filter->negated, filter->glob);
	}
	cell_append(value, row->values[0]);
	if (key == &keys[BY_CONTAINER] && study_of(row)->pays_for_others)
		key = &keys[BY_OWNER];
	append_filter(command, key, false, value->str);
	if (is_rolled_up(report->query, key, value->str)) {
		g_string_replace(value, "\\", "\\\\", 0);
		append_filter(command, key, false,
			      g_string_append(value, value->len > 1 ? "/*" : "*")->str);
	}
	return document_text(report->document, "%s", command->str);
}

const char *next_step_for_kill(const struct overview *overview, const struct group *row)
{
	const struct report *report = overview->report;

	return document_text(report->document, "%s --at oom",
			     row ? narrowed_to(report, row) : report->options->command);
}

static const char *step_for_growth(const struct overview *overview, const struct group *row)
{
	const struct report *report = overview->report;
	const struct study *study = study_of(row);

	if (overview->tells_growth && study->steady_rate <= 0 &&
	    row->sums.counters.explained <= row->sums.counters.growth / NEAR_SHARE)
		return document_text(report->document, "%s --sort=kind%s,held_change",
				     narrowed_to(report, row), study->grown ? ",cache" : "");
	return document_text(report->document, "%s%s --sort=%s%s", narrowed_to(report, row),
			     next_step_domain(report),
			     row->first->attribution.site ? "callsite" : "comm",
			     report->has_frees ? ",live_bytes" : "");
}

const char *next_step_for_leak(const struct report *report, const struct group *row)
{
	return document_text(report->document, "%s --view=leaks%s%s", report->options->command,
			     next_step_domain(report),
			     study_of(row)->pays_for_others ? " --sort=owner,callsite" : "");
}

static const char *in_view(const struct report *report, const struct group *row, const char *view)
{
	return document_text(report->document, "%s --view=%s", narrowed_to(report, row), view);
}

/* Nothing but a recording can say which code makes anonymous objects. */
static const char *step_for_cache(const struct report *report, const struct group *row)
{
	g_autoptr(GString) command = g_string_new("sudo kmem record -g -d 60");
	const struct group *largest = study_of(row)->largest;

	if (largest)
		append_filter(command, &keys[BY_CACHE], false, largest->first->attribution.cache);
	return document_text(report->document, "%s", command->str);
}

/* Old memory does not show in a recording, so this names the view that explains it. */
static const char *step_for_holding(const struct report *report, const struct group *row)
{
	const struct study *study = study_of(row);
	const struct attribution *top =
		&(study->largest ? study->largest : row)->first->attribution;
	const char *command = report->options->command;

	if (study->evidence && !study->holder)
		return step_for_cache(report, row);
	if (!row->alive && !(study->holder && row_id(study->holder->first, "pid")))
		return document_text(report->document, "%s --view=exited", command);
	if (study->dentries && !(study->holder && row_id(study->holder->first, "pid")))
		return in_view(report, row, "dentries");
	if (study->holder || top->paid_by == PAYER_CGROUP)
		return snapshot_has(row->set->catalog->snapshot, SNAPSHOT_HOLDERS) ?
			       in_view(report, row, "holders") :
			       document_text(report->document, "%s --sort=kind,cache",
					     narrowed_to(report, row));
	return document_text(report->document, "%s --view=%s", command,
			     g_strcmp0(top->cache, UNUSED_ROOM) == 0 ? "frag" : "host");
}

static const char *step_for_calm(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct group *first = overview->rows->groups->pdata[0];

	if (!report->has_events)
		return study_of(first)->evidence && !study_of(first)->holder ?
			       step_for_cache(report, first) :
			       NULL;
	/* The holders are known only for the end of the recording. */
	if (report->options->is_part_of_time)
		return NULL;
	if (report->any_snapshot & SNAPSHOT_HOLDERS)
		return document_text(report->document, "%s --view=holders",
				     report->options->command);
	return "sudo kmem snapshot --view=holders";
}

static const char *step_for_verdict(const struct overview *overview, const struct verdict *verdict)
{
	const struct report *report = overview->report;
	const struct group *row = verdict->row;

	if (verdict->is_left_over || verdict->trouble == TROUBLE_PIECES)
		return document_text(report->document, "%s --view=%s", report->options->command,
				     verdict->is_left_over ? "exited" : "frag");
	if (!row || verdict->is_not_kernels)
		return NULL;
	if (verdict->trouble > TROUBLE_GROWTH)
		return step_for_holding(report, row);
	if (overview->has_history)
		return in_view(report, row, "leaks");
	return verdict->trouble == TROUBLE_GROWTH && study_grows_steadily(row) ?
		       next_step_for_leak(report, row) :
		       step_for_growth(overview, row);
}

const char *next_step(const struct overview *overview, const struct verdict verdicts[VERDICTS])
{
	const GPtrArray *rows = overview->rows->groups;

	for (size_t i = 0; i < VERDICTS; i++) {
		const char *step = step_for_verdict(overview, &verdicts[i]);

		if (step)
			return step;
	}
	if (!verdicts[0].text)
		return rows->len && overview->report->has_events ?
			       step_for_growth(overview, rows->pdata[0]) :
			       NULL;
	return verdicts[0].trouble == TROUBLE_NONE ? step_for_calm(overview) : NULL;
}
