/* SPDX-License-Identifier: MIT */
#include "views/overview/next_step.h"

#include "base/text.h"

#define RECORD "sudo kmem record -g -d 60"
#define NEAR_SHARE 4

const char *next_step_decoder(const char *kind)
{
	switch (kind_from_name(kind)) {
	case KIND_SLAB:
	case KIND_STACKS: /* no decoder sees those, but each comes with a task's objects */
	case KIND_UNTOLD:
		return "";
	case KIND_PERCPU:
		return " -e percpu";
	default:
		return " -e page";
	}
}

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

static const char *step_for_holding(const struct report *report, const struct group *row)
{
	const struct group *largest = study_of(row)->largest;
	const struct attribution *top = &(largest ? largest : row)->first->attribution;
	const struct key *key = report->query->keys->pdata[0];
	const char *command = report->options->command;
	g_autofree char *name = NULL;

	if (!row->alive)
		return document_text(report->document, "%s --view=exited", command);
	if (top->paid_by != PAYER_CGROUP) {
		if (g_strcmp0(top->cache, UNUSED_ROOM) == 0)
			return document_text(report->document, "%s --view=frag", command);
		if (!top->cache || g_str_equal(top->cache, UNKNOWN))
			return document_text(report->document, "%s --view=host", command);
	}
	if (top->paid_by != PAYER_CGROUP || !row->values[0].text ||
	    (key != &keys[BY_CONTAINER] && key != &keys[BY_CGROUP] && key != &keys[BY_POD]))
		return document_text(report->document, RECORD "%s", next_step_decoder(top->kind));
	name = text_quote_for_shell(row->values[0].text);
	return document_text(report->document, RECORD "%s -G %s", next_step_decoder(top->kind),
			     name);
}

static double rank_of(const struct overview *overview, const struct group *row)
{
	return cell_real(metric_value(overview->rank, &row->sums));
}

const char *next_step(const struct overview *overview)
{
	const GPtrArray *rows = overview->rows->groups;
	const struct group *row = rows->len ? rows->pdata[0] : NULL;

	if (!row)
		return NULL;
	/* Every host has memory that nobody pays for, so a container that comes near it goes first.
	 */
	if (rows->len > 1 && row->first->attribution.paid_by == PAYER_NOBODY &&
	    rank_of(overview, rows->pdata[1]) >= rank_of(overview, row) / NEAR_SHARE)
		row = rows->pdata[1];
	return overview->report->has_events ? step_for_growth(overview, row) :
					      step_for_holding(overview->report, row);
}
