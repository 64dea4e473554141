/* SPDX-License-Identifier: MIT */
#include "views/overview/verdict.h"

#include "group/huge_blocks.h"
#include "group/snapshot.h"
#include "group/times.h"
#include "views/overview/fullness.h"
#include "views/overview/words.h"

#define SMALLEST_GROWTH (256 << 10)
#define NOBODYS_DISCOUNT 4
/* A container stands out with this much kernel memory, if that is most of its memory ... */
#define SMALLEST_HOLDING (4 << 20)
/* ... or this share of the host's. */
#define CONTAINERS_SHARE 0.01
/* Every host has memory that nobody pays for, so one kind of that takes this share. */
#define NOBODYS_SHARE 0.05
/* Far less is out of the ordinary for the anonymous objects of one cache. */
#define ANONYMOUS_SHARE 0.005

#define SAY(...) document_text(overview->report->document, __VA_ARGS__)
#define SIZE(bytes) document_bytes(overview->report->document, bytes)

/* In rows of another size, much could seem to stand out, or be lost in a sum. */
static bool can_tell_the_usual(const struct report *report)
{
	const Query *query = report->query;

	return query->depth < 0 && query->keys->len == 1 &&
	       (query->keys->pdata[0] == &keys[BY_CONTAINER] ||
		query->keys->pdata[0] == &keys[BY_CGROUP]);
}

static struct verdict judge_kill(const struct overview *overview, const struct oom_kill *kill)
{
	const struct report *report = overview->report;
	const struct row_set *set = kill->set;
	const struct note *note = kill->note;
	const struct filling filling = fullness_at_kill(note);
	const char *words = fullness_words(report->document, filling, true);
	const char *name =
		SAY("%s", query_value(report->query, &keys[BY_CONTAINER], set, &kill->victim).text);
	struct verdict verdict = { .trouble = TROUBLE_KILL,
				   .row = grouping_find_attribution(overview->rows, set,
								    &kill->victim) };

	verdict.is_not_kernels =
		filling.filler > FILLER_KERNEL || (!filling.filler && note->oom_kill.kernel_bytes);
	if (filling.filler == FILLER_KERNEL)
		verdict.text = SAY(
			"%s was OOM-killed because of kernel memory, which took %s of a limit of %s.",
			name, SIZE(filling.bytes), SIZE(note->oom_kill.limit));
	else if (filling.filler)
		verdict.text =
			SAY("%s was OOM-killed, but not because of kernel memory: %s%s.", name,
			    words, fullness_whose(report, set, note->oom_kill.limited, filling));
	else if (verdict.is_not_kernels)
		verdict.text = SAY(
			"%s was OOM-killed, and most of its limit was not kernel memory.", name);
	else
		verdict.text = SAY(
			"%s was OOM-killed. The capture does not say what had filled the memory.",
			name);
	verdict.is_left_over = fullness_is_left_over(set, note->oom_kill.limited, filling);
	return verdict;
}

/* 2 if kernel memory caused the kill, 1 if it may have, and 0 if it did not. */
static int suspicion(const struct oom_kill *kill)
{
	enum filler filler = fullness_at_kill(kill->note).filler;

	return filler == FILLER_KERNEL ? 2 : !filler && !kill->note->oom_kill.kernel_bytes;
}

/* A cgroup's further victims often have no figures, and say nothing new. */
static bool outranks(const struct oom_kill *later, const struct oom_kill *earlier)
{
	if (later->victim.cgroup == earlier->victim.cgroup &&
	    (suspicion(later) == 1 || suspicion(earlier) == 1))
		return suspicion(earlier) == 1;
	return suspicion(later) >= suspicion(earlier);
}

/* The latest of the kills that kernel memory is the most likely to have caused. */
static struct verdict find_kill(const struct overview *overview)
{
	const GPtrArray *kills = overview->report->kills;
	const struct oom_kill *chosen = NULL;

	for (unsigned int i = 0; i < kills->len; i++)
		if (!chosen || outranks(kills->pdata[i], chosen))
			chosen = kills->pdata[i];
	return chosen ? judge_kill(overview, chosen) : (struct verdict){ 0 };
}

static double telling_rise(const struct group *row, const void *overview)
{
	const struct group *rise = ((const struct study *)row->sums.own)->rise;

	return rise_is_telling(rise) ? (double)rise_bytes(rise) : 0;
}

static struct verdict find_rise(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct group *row = groups_highest(overview->rows->groups, telling_rise, overview);
	const struct group *rise = row ? study_of(row)->rise : NULL;

	if (!row)
		return (struct verdict){ 0 };
	return (struct verdict){
		.trouble = TROUBLE_GROWTH,
		.text = SAY("The kernel memory of %s grew from %s to %s, between %s and %s.",
			    words_name(report, row), SIZE(rise_of(rise)->low),
			    SIZE(rise_of(rise)->high),
			    times_of_day(report, rise->set, rise_start(rise)),
			    times_of_day(report, rise->set, rise_end(rise))),
		.row = row
	};
}

static double steady_rate(const struct group *row, const void *overview)
{
	return study_grows_steadily(row) ? study_of(row)->steady_rate : 0;
}

static double telling_growth(const struct group *row, const void *overview)
{
	const struct counters *counters = &row->sums.counters;
	double bytes = ((const struct overview *)overview)->report->plan->wants_growth ?
			       (double)counters->growth :
			       (double)(counters->live_bytes - counters->doubtful_bytes);

	return bytes >= SMALLEST_GROWTH ? bytes : 0;
}

/* What nobody pays for always wanders, so a container that comes near it goes first. */
static double weighed_growth(const struct group *row, const void *overview)
{
	return telling_growth(row, overview) /
	       (row->first->attribution.paid_by == PAYER_NOBODY ? NOBODYS_DISCOUNT : 1);
}

static struct verdict find_growth(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct group *steady = groups_highest(overview->rows->groups, steady_rate, overview);
	const struct group *most = groups_highest(overview->rows->groups, weighed_growth, overview);

	if (overview->has_history)
		return find_rise(overview);
	if (steady)
		return (struct verdict){ .trouble = TROUBLE_GROWTH,
					 .text = SAY("%s.",
						     words_for_steady_growth(report, steady)),
					 .row = steady };
	if (!most || !report->has_frees)
		return (struct verdict){ 0 };
	return (struct verdict){
		.trouble = TROUBLE_GROWTH,
		.text = SAY(
			"%s grew the most%s, by %s%s.", words_name(report, most),
			most == groups_highest(overview->rows->groups, telling_growth, overview) ?
				"" :
				" of the containers",
			report->is_sampled && !overview->tells_growth ? "about " : "",
			SIZE((uint64_t)telling_growth(most, overview))),
		.row = most
	};
}

/* Of the containers under one limit, the first row stands for them. */
static double nearness(const struct group *row, const void *overview)
{
	return fullness_is_near(row) ? limits_fullness(limits_over(row).binding) : 0;
}

static struct verdict find_full(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct group *row = groups_highest(overview->rows->groups, nearness, overview);
	struct limit limit;
	struct filling filling;
	const char *subject, *path;

	if (!row)
		return (struct verdict){ 0 };
	limit = limits_over(row).binding;
	path = limit.row->attribution.cgroup->path;
	filling = fullness_of_limit(limit.row);
	subject = limit.is_shared ?
			  SAY("%s shares the limit of %s, which is %.0f%% full",
			      words_name(report, row), path, 100 * limits_fullness(limit)) :
			  SAY("%s is at %.0f%% of its limit", words_name(report, row),
			      100 * limits_fullness(limit));
	return (struct verdict){
		.trouble = TROUBLE_FULL,
		.text = filling.filler == FILLER_KERNEL ?
				SAY("%s, %s of it kernel memory.", subject,
				    filling.bytes > row_figure(limit.row, "in_use") / 2 ?
					    "most" :
					    "the largest part") :
				SAY("%s, but not with kernel memory: %s%s.", subject,
				    fullness_words(report->document, filling, false),
				    fullness_whose(report, row->set, path, filling)),
		.detail = fullness_division(report->document, limit.row),
		.row = row,
		.is_not_kernels = filling.filler != FILLER_KERNEL,
		.is_left_over = fullness_is_left_over(row->set, path, filling)
	};
}

static uint64_t lasting_bytes(const struct group *group)
{
	return group ? group->sums.counters.held_bytes - group->sums.counters.reclaimable_bytes : 0;
}

static bool is_nobodys(const struct group *row)
{
	return row->largest->attribution.paid_by >= PAYER_NOBODY;
}

/* Of what nobody pays for, the part that is out of the ordinary. */
static uint64_t odd_bytes(const struct study *study, double host)
{
	uint64_t of_process = study->process ? study->process->sums.counters.held_bytes : 0;

	if ((double)lasting_bytes(study->largest) >=
	    (study->evidence ? ANONYMOUS_SHARE : NOBODYS_SHARE) * host)
		return MAX(lasting_bytes(study->largest), of_process);
	return (double)of_process >= CONTAINERS_SHARE * host ? of_process : 0;
}

/* What the kernel could free counts for less than any that it could not. */
static double prominence(const struct group *row, const void *overview)
{
	const struct study *study;
	double host = cell_real(document_figure(
		((const struct overview *)overview)->report->document, "mem_total"));
	uint64_t held = row->sums.counters.held_bytes;

	if (held < SMALLEST_HOLDING)
		return 0;
	study = study_of(row);
	if (is_nobodys(row))
		return (double)odd_bytes(study, host);
	if ((double)held < CONTAINERS_SHARE * host &&
	    (!study->usage || held < snapshot_figure(study->usage, "used") / 2))
		return 0;
	return lasting_bytes(row) >= SMALLEST_HOLDING ? (double)lasting_bytes(row) :
							(double)held / host;
}

static struct verdict find_holding(const struct overview *overview)
{
	const struct group *row = groups_highest(overview->rows->groups, prominence, overview);
	const char *name = row ? words_name(overview->report, row) : NULL;
	struct verdict verdict = { .trouble = TROUBLE_HOLDING, .row = row };
	uint64_t held = row ? row->sums.counters.held_bytes : 0;

	if (!row || !can_tell_the_usual(overview->report))
		return (struct verdict){ 0 };
	if (is_nobodys(row))
		verdict.text = SAY("%s of kernel memory that no container pays for stands out.",
				   SIZE((uint64_t)prominence(row, overview)));
	else if (lasting_bytes(row) < held / 2)
		verdict.text = SAY(
			"%s stands out with %s of kernel memory, but the kernel could free most of it.",
			name, SIZE(held));
	else
		verdict.text = SAY("%s stands out with %s of kernel memory.", name, SIZE(held));
	return verdict;
}

static struct verdict find_pieces(const struct overview *overview)
{
	const struct huge_blocks blocks = huge_blocks_of(overview->report);

	return (struct verdict){ .trouble = TROUBLE_PIECES,
				 .text = huge_blocks_are_scarce(blocks) ?
						 SAY("Memory is free, but in pieces: %s.",
						     huge_blocks_shortage(overview->report,
									  blocks)) :
						 NULL };
}

static const char *words_for_calm(const struct overview *overview)
{
	const struct report *report = overview->report;
	const Document *document = report->document;
	struct cell missing = document_figure(document, "missing_percent");
	const char *scope =
		report->query->filters->len || document_figure(document, "selection").number ?
			" in this selection" :
			"";

	if (!overview->rows->groups->len || !can_tell_the_usual(report) ||
	    (report->has_events && !report->has_frees))
		return NULL;
	if (missing.type == CELL_NULL || missing.real >= ALARMING_PERCENT ||
	    (report->any_snapshot & SNAPSHOT_SOME_CGROUPS))
		scope = " in what kmem could see, but much is missing";
	if (overview->has_history)
		return SAY("Nothing grew much from snapshot to snapshot%s.", scope);
	if (!report->has_events)
		return SAY("Nothing stands out%s.", scope);
	return SAY("Nothing%s grew beyond the usual noise%s.",
		   overview->tells_growth ? "" : " that was traced", scope);
}

void verdict_give(const struct overview *overview, struct verdict verdicts[VERDICTS])
{
	Document *document = overview->report->document;
	bool is_over_time = overview->report->has_events || overview->has_history;
	struct verdict all[TROUBLE_NONE] = {
		[TROUBLE_KILL] = find_kill(overview),
		[TROUBLE_GROWTH] = is_over_time ? find_growth(overview) : (struct verdict){ 0 },
		[TROUBLE_FULL] = find_full(overview),
		[TROUBLE_PIECES] = find_pieces(overview),
		[TROUBLE_HOLDING] = find_holding(overview),
	};
	unsigned int count = 0;
	int line = 0;

	/* None says again of a row what a more urgent one has implied. */
	if (all[TROUBLE_FULL].row == all[TROUBLE_KILL].row)
		all[TROUBLE_FULL].text = NULL;
	if (all[TROUBLE_GROWTH].text || all[TROUBLE_HOLDING].row == all[TROUBLE_FULL].row)
		all[TROUBLE_HOLDING].text = NULL;
	memset(verdicts, 0, VERDICTS * sizeof(*verdicts));
	for (enum trouble trouble = 0; trouble < TROUBLE_NONE && count < VERDICTS; trouble++) {
		/* Over a time, what is merely held comes after the news that nothing grew. */
		if (trouble == TROUBLE_HOLDING && !count && (is_over_time || !all[trouble].text)) {
			verdicts[0] = (struct verdict){ .trouble = TROUBLE_NONE,
							.text = words_for_calm(overview) };
			count += verdicts[0].text != NULL;
		}
		if (all[trouble].text)
			verdicts[count++] = all[trouble];
	}
	for (unsigned int i = 0; i < count; i++) {
		g_ptr_array_insert(document->preamble, line++, (char *)verdicts[i].text);
		if (!i && verdicts[i].detail)
			g_ptr_array_insert(document->preamble, line++, (char *)verdicts[i].detail);
	}
	document_summarize(document, "verdict", UNIT_TEXT, text_cell(verdicts[0].text));
}
