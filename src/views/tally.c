/* SPDX-License-Identifier: MIT */
#include "views/tally.h"

#include "views/summary.h"

#define OVERFLOW "[overflow]"

enum {
	CGROUP,
	CONTAINER,
	POD,
	IMAGE,
	N_LABELS
};
static const char *const label_keys[N_LABELS] = { "cgroup", "container", "pod", "image" };

/* By path: a service that restarts gets a new cgroup, and carries on its series. */
struct line {
	char *labels[N_LABELS];
	uint64_t cgroup; /* the key of the latest one with this path, or 0 */
	struct counters interval;
	struct counters total;
};

struct tally {
	struct analysis *analysis;
	GRegex *pattern;
	GHashTable *lines;
};

static void line_free(void *data)
{
	struct line *line = data;

	for (size_t i = 0; i < N_LABELS; i++)
		g_free(line->labels[i]);
	g_free(line);
}

Tally *tally_new(struct analysis *analysis, GRegex *pattern)
{
	Tally *tally = g_new(Tally, 1);

	*tally = (Tally){ analysis, pattern,
			  g_hash_table_new_full(g_str_hash, g_str_equal, NULL, line_free) };
	return tally;
}

void tally_free(Tally *tally)
{
	if (!tally)
		return;
	g_hash_table_unref(tally->lines);
	g_free(tally);
}

static const char *label_of(const Tally *tally, size_t label, const struct attribution *attribution)
{
	const struct key *key = key_find(label_keys[label]);

	if (!attribution)
		return label <= CONTAINER ? OVERFLOW : NULL;
	return key->value(key, &tally->analysis->formatter, attribution).text;
}

/* A container's name may be found after its first allocations. */
static void name_line(const Tally *tally, struct line *line, const struct attribution *attribution)
{
	for (size_t label = CONTAINER; label < N_LABELS; label++) {
		g_free(line->labels[label]);
		line->labels[label] = g_strdup(label_of(tally, label, attribution));
	}
}

static bool is_empty(const struct counters *counters)
{
	return !counters->allocs && !counters->failed;
}

void tally_add(Tally *tally, const struct attribution *attribution, const struct counters *counters)
{
	const char *path = label_of(tally, CGROUP, attribution);
	struct line *line = g_hash_table_lookup(tally->lines, path);

	if (!line) {
		/* The overflow may hide cgroups that match. */
		if (is_empty(counters) || (attribution && tally->pattern &&
					   !g_regex_match(tally->pattern, path, 0, NULL)))
			return;
		line = g_new0(struct line, 1);
		line->labels[CGROUP] = g_strdup(path);
		g_hash_table_insert(tally->lines, line->labels[CGROUP], line);
	}
	if (!line->cgroup || !attribution->cgroup->gone)
		line->cgroup = attribution && attribution->cgroup && attribution->cgroup->path ?
				       attribution->cgroup->key :
				       0;
	name_line(tally, line, attribution);
	counters_add(&line->interval, counters);
	counters_add(&line->total, counters);
}

static bool take_bucket(const struct analysis *analysis, const struct bucket *bucket, void *tally)
{
	tally_add(tally, &bucket->attribution, &bucket->counters);
	return true;
}

void tally_take_buckets(Tally *tally)
{
	analysis_prune(tally->analysis, take_bucket, tally);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;
	int result = cell_compare(NUMBER_CELL(b->interval.bytes_alloc),
				  NUMBER_CELL(a->interval.bytes_alloc));

	return result ? result : strcmp(a->labels[CGROUP], b->labels[CGROUP]);
}

static bool shows(const struct metric *metric, bool for_people)
{
	return !for_people || (!metric->needs_pairing && metric != &metrics[METRIC_EVENTS] &&
			       metric != &metrics[METRIC_WASTE]);
}

Document *tally_draw(const Tally *tally, bool running, bool for_people)
{
	g_autoptr(GList) lines = g_list_sort(g_hash_table_get_values(tally->lines), compare_lines);
	g_autoptr(GPtrArray) analyses = g_ptr_array_new();
	Document *document = document_new();
	struct table *table = document_add_table(document, "rows", NULL);
	size_t n_labels = for_people ? CONTAINER + 1 : N_LABELS;
	struct sums total = { 0 };

	for (size_t label = 0; label < n_labels; label++)
		table_add_column(table, label_keys[label], NULL, UNIT_TEXT)->is_key = true;
	for (const struct metric *metric = metrics; metric->name; metric++)
		if (shows(metric, for_people))
			table_add_column(table, metric->name, metric->heading, metric->unit);
	for (const GList *item = lines; item; item = item->next) {
		const struct line *line = item->data;
		const struct sums sums = { running ? line->total : line->interval };
		struct table_row *row = is_empty(&sums.counters) ? NULL : table_add_row(table);

		for (size_t label = 0; row && label < n_labels; label++)
			table_row_add(row,
				      text_cell(for_people && label &&
								g_str_equal(line->labels[label],
									    line->labels[CGROUP]) ?
							NULL :
							line->labels[label]));
		for (const struct metric *metric = metrics; row && metric->name; metric++)
			if (shows(metric, for_people))
				table_row_add(row, metric_value(metric, &sums));
		counters_add(&total.counters, &sums.counters);
		if (row && g_str_equal(line->labels[CGROUP], OVERFLOW))
			document_warn(
				document,
				"the kernel's map of cgroups was full, so some are counted together as " OVERFLOW
				"\nRaise --max-cgroups.");
	}
	g_ptr_array_add(analyses, tally->analysis);
	summary_add_recordings(document, analyses, "slab");
	summary_add_totals(document, &total);
	return document;
}

static gboolean end_interval(void *path, void *value, void *data)
{
	const struct analysis *analysis = data;
	struct line *line = value;
	const struct cgroup *cgroup =
		g_hash_table_lookup(analysis->catalog->cgroups, KEY(line->cgroup));

	line->interval = (struct counters){ 0 };
	return line->cgroup &&
	       (!cgroup || (cgroup->gone && cgroup->gone < time_merge_time(analysis->merge)));
}

void tally_next(Tally *tally)
{
	g_hash_table_foreach_remove(tally->lines, end_interval, tally->analysis);
}
