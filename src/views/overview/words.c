/* SPDX-License-Identifier: MIT */
#include "views/overview/words.h"

#include "group/evidence.h"
#include "group/holders.h"
#include "group/huge_blocks.h"
#include "group/merged_caches.h"
#include "group/snapshot.h"
#include "group/things.h"
#include "views/dentries.h"
#include "views/overview/fullness.h"

/* A part of a row is too small to describe it below one part in this many. */
#define TELLING_SHARE 8
#define MIXED_SHARE 5
#define TELLING_BYTES (256 << 10)
#define TELLING_PERCENT 5

static unsigned int percent(uint64_t part, uint64_t whole)
{
	return (unsigned int)MIN(100 * (double)part / (double)MAX(whole, 1), 100);
}

static const char *words_for_kind(const char *kind)
{
	static const char *const words[N_KINDS] = {
		[KIND_STACKS] = "kernel stacks",
		[KIND_PAGETABLES] = "page tables",
		[KIND_SOCK] = "socket buffers",
	};

	if (!kind)
		return "kind unknown";
	return words[kind_from_name(kind)] ? words[kind_from_name(kind)] : kind;
}

static const char *words_for_holding(struct report *report, const struct group *holding)
{
	const struct attribution *what = &holding->first->attribution;

	if (kind_from_name(what->kind) == KIND_PAGES && what->paid_by == PAYER_NOBODY &&
	    snapshot_is_scanned(holding->set->catalog->snapshot))
		return "drivers' pages";
	if (!what->cache || g_str_equal(what->cache, UNKNOWN))
		return words_for_kind(what->kind);
	if (g_str_equal(what->cache, UNUSED_ROOM))
		return "unused room in slabs";
	return things_of_cache(report, holding);
}

static const char *words_for_negative(const struct report *report, const struct study *study)
{
	unsigned int negative = study->dentries ?
					percent(snapshot_figure(study->dentries, "negative"),
						snapshot_figure(study->dentries, "dentries")) :
					0;

	return negative < TELLING_PERCENT ?
		       "" :
		       document_text(report->document, ", %u%% negative", negative);
}

static const char *words_for_site(struct report *report, const struct group *site)
{
	const char *kind = report_text(report, site, BY_KIND);
	const char *what = report_text(report, site, BY_CACHE);

	if (kind && kind_from_name(kind) != KIND_SLAB &&
	    g_str_equal(report->query->domain, ALL_DOMAIN))
		what = words_for_kind(kind);
	else
		what = g_str_equal(what, UNKNOWN) ? "objects" : merged_caches_mark(report, what);
	return document_text(report->document, "%s x%" G_GUINT64_FORMAT " %s", what,
			     site->sums.counters.live, report_text(report, site, BY_FUNCTION));
}

/* Whether it has gained so little that what it holds says more about it. */
static bool is_idle(const struct group *row)
{
	const struct counters *counters = &row->sums.counters;

	return study_of(row)->largest && study_of(row)->steady_rate <= 0 &&
	       counters->growth < TELLING_BYTES &&
	       MAX(counters->growth, counters->explained) <=
		       (int64_t)(counters->held_bytes / TELLING_SHARE);
}

static bool site_tells(const struct report *report, const struct study *study)
{
	return study->site &&
	       study->site->sums.counters.growth >=
		       study->kind->sums.counters.held_change / TELLING_SHARE &&
	       g_strcmp0(report_text(report, study->site, BY_KIND),
			 report_text(report, study->kind, BY_KIND)) == 0;
}

/* The holders are of all that it holds, which says little of a small growth. */
static bool holder_tells(const struct group *row)
{
	const struct counters *counters = &row->sums.counters;

	return study_of(row)->holder &&
	       (is_idle(row) || (counters->held_change > (int64_t)(counters->held_bytes / 2) &&
				 counters->held_change > counters->growth / MIXED_SHARE));
}

/* Under the heading "most of it", a small part must say that it is only the largest. */
static const char *if_mixed(const struct group *row, const struct group *part)
{
	return study_likely_bytes(part) < row->sums.counters.held_bytes / MIXED_SHARE ?
		       "mixed, led by " :
		       "";
}

static bool is_full_of_user_memory(const struct group *row)
{
	const struct limit limit = limits_over(row).binding;

	return fullness_is_near(row) && !limit.is_shared && is_idle(row) &&
	       fullness_of_limit(limit.row).filler != FILLER_KERNEL;
}

const char *words_for_row(struct report *report, const struct group *row)
{
	const struct study *study = study_of(row);

	if (rise_is_telling(study->rise) && rise_holder(report, study->rise))
		return document_text(report->document, "%s%s",
				     row->sums.counters.held_bytes <
						     rise_of(study->rise)->high / 2 ?
					     "at its peak, " :
					     "",
				     rise_holder(report, study->rise));
	if (is_full_of_user_memory(row))
		return document_text(report->document, "not kernel memory: %s",
				     fullness_words(report->document,
						    fullness_of_limit(limits_over(row).binding.row),
						    false));
	if (holder_tells(row))
		return document_text(report->document, "%s%s%s", if_mixed(row, study->holder),
				     holders_sentence(report, study->holder),
				     row_id(study->holder->first, "pid") ?
					     "" :
					     words_for_negative(report, study));
	if (is_idle(row))
		return document_text(report->document, "%s%s%s", if_mixed(row, study->largest),
				     words_for_holding(report, study->largest),
				     words_for_negative(report, study));
	if (study->grown && study->steady_rate <= 0 && !site_tells(report, study))
		return words_for_holding(report, study->grown);
	return study->site && study->site->sums.counters.live ?
		       words_for_site(report, study->site) :
		       NULL;
}

const char *words_remark(const struct report *report, const struct group *row)
{
	const struct study *study = study_of(row);
	const struct group *directory =
		study->dentries && is_idle(row) ? dentries_top(report, study->dentries) : NULL;
	unsigned int share = directory ? percent(snapshot_figure(directory, "dentries"),
						 snapshot_figure(study->dentries, "dentries")) :
					 0;

	if (is_full_of_user_memory(row))
		return NULL;
	if (study->evidence && is_idle(row) && !study->holder)
		return evidence_sentence(report, study->evidence, study->largest);
	if (row->alive &&
	    study->exited_bytes > MAX(TELLING_BYTES, row->sums.counters.held_bytes / TELLING_SHARE))
		return document_text(report->document,
				     "%s of it was left by cgroups that have exited",
				     document_bytes(report->document, study->exited_bytes));
	if (share < TELLING_PERCENT || (holder_tells(row) && row_id(study->holder->first, "pid")))
		return holder_tells(row) ? holders_example(study->holder) : NULL;
	return document_text(report->document, "%u%% of its dentries are in %s", share,
			     dentries_directory(directory));
}

const char *words_name(const struct report *report, const struct group *row)
{
	g_autoptr(GString) name = g_string_new(NULL);

	if (row->values[0].type == CELL_NULL)
		g_string_printf(name, "[no %s]",
				((const struct key *)row->grouping->keys->pdata[0])->name);
	cell_append(name, row->values[0]);
	return document_text(report->document, "%s", name->str);
}

const char *words_for_steady_growth(const struct report *report, const struct group *row)
{
	const struct study *study = study_of(row);

	return document_text(
		report->document, "%s grows steadily, by %s, in %s", words_name(report, row),
		document_human(report->document, (uint64_t)study->steady_rate, UNIT_BYTE_RATE),
		report_text(report, study->steady_site, BY_FUNCTION));
}

const char *words_path(const struct report *report, const struct group *row)
{
	GPtrArray *ranking = report_metrics(report, NULL);
	const struct group *path;

	if (!report->is_sampled || !report->plan->tick || !rise_is_telling(study_of(row)->rise))
		return NULL;
	g_ptr_array_add(ranking, (void *)&metric_highest);
	path = groups_first(report_split(report, row, KEYS(BY_STACK), ranking));
	if (!path || !sums_highest(&path->sums))
		return NULL;
	return document_text(report->document, "sampled: %s", report_text(report, path, BY_STACK));
}

const char *words_for_failures(const struct report *report, const struct group *row)
{
	const struct group *site =
		groups_first(report_split(report, row, KEYS(BY_FUNCTION, BY_SIZE),
					  report_metrics(report, METRICS(METRIC_FAILED))));
	uint64_t pages = site->first->attribution.size /
			 MAX(site->set->catalog->recording->recording.page_size, 1);
	const struct huge_blocks blocks = huge_blocks_of(report);
	Document *document = report->document;
	const char *text =
		document_text(document, "%s of %s's allocations failed, %sin %s",
			      document_human(document, row->sums.counters.failed, UNIT_COUNT),
			      words_name(report, row),
			      site->sums.counters.failed < row->sums.counters.failed ? "most " : "",
			      report_text(report, site, BY_FUNCTION));

	if (pages < 2)
		return text;
	text = document_text(document, "%s, of order %u", text, g_bit_storage(pages - 1));
	return huge_blocks_are_scarce(blocks) ?
		       document_text(document, "%s, because free memory is in pieces", text) :
		       text;
}
