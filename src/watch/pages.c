/* SPDX-License-Identifier: MIT */
#include "watch/pages.h"

#include "base/error.h"
#include "base/units.h"
#include "host/files.h"
#include "host/own_cost.h"
#include "model/conceal.h"
#include "output/output.h"
#include "views/view.h"

/* No domain has this name, so a query with it has no events, and its analysis tracks no peaks. */
#define NO_DOMAIN ""

static Query *query_of(const char *domain)
{
	Query *query = query_new();

	query->domain = g_strdup(domain);
	query->hides_addresses = true;
	query->by_payer = true;
	query->folds_small_caches = true;
	return query;
}

Query *watch_pages_query(void)
{
	Query *query = query_of(NO_DOMAIN);

	keys_append(query->keys, KEYS(BY_CGROUP, BY_STACK, BY_KIND));
	return query;
}

static Document *draw(const struct watch_state *state, const struct view *view, const Query *query,
		      Document *overview)
{
	const struct view_options options = { FOR_PROGRAMS, .wants_words = true,
					      .wants_labels = view == &view_profile,
					      .overview = overview };
	g_autoptr(GPtrArray) sets = g_ptr_array_new();

	g_ptr_array_add(sets, (void *)analysis_rows_for(state->analysis, query));
	return view_draw(view, query, sets, &options);
}

static const struct note *last_snapshot(const struct watch_state *state, GError **error)
{
	const struct snapshot *snapshot = state->analysis->catalog->snapshot;

	if (!snapshot || !snapshot->header)
		fail(error,
		     "kmem has no snapshot yet. If this lasts, check that /proc is mounted.");
	return snapshot ? snapshot->header : NULL;
}

static void add_own_figures(Document *document, const struct watch_state *state,
			    const struct note *snapshot)
{
	const struct {
		const char *name;
		struct cell value;
	} figures[] = {
		{ "snapshot_age",
		  REAL_CELL((double)(host_now() - snapshot->snapshot.time) / SECOND) },
		{ "snapshots", NUMBER_CELL(snapshot->snapshot.number + 1) },
		{ "sampling", NUMBER_CELL(state->is_sampling) },
		{ "sampling_time", REAL_CELL((double)state->sampling_time / SECOND) },
		{ "failed_captures", NUMBER_CELL(state->failed_captures) },
		{ "side_band_lost", NUMBER_CELL(state->analysis->catalog->loss[LOSS_SIDE_BAND]) },
		{ "own_cpu_time", REAL_CELL((double)own_cpu_time() / SECOND) },
		{ "own_bytes", NUMBER_CELL(own_resident_bytes()) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		document_summarize(document, figures[i].name, UNIT_COUNT, figures[i].value);
	/* Where kills cannot be seen, a count of 0 would read as an all-clear. */
	if (state->analysis->catalog->recording->recording.flags & RECORDING_OOM_KILLS)
		document_summarize(document, "oom_kills_ever", UNIT_COUNT,
				   NUMBER_CELL(state->oom_kills));
}

static bool write_metrics(FILE *out, const struct watch_state *state, GError **error)
{
	const struct note *snapshot = last_snapshot(state, error);
	const struct catalog *catalog = state->analysis->catalog;
	g_autoptr(Query) query = query_of(NO_DOMAIN);
	g_autoptr(Document) document = NULL;

	if (!snapshot)
		return false;
	view_prepare(&view_gauges, query);
	document = draw(state, &view_gauges, query, NULL);
	document_summarize(document, "lost", UNIT_COUNT,
			   NUMBER_CELL(catalog->loss[LOSS_RING_FULL]));
	document_summarize(document, "missed", UNIT_COUNT,
			   NUMBER_CELL(catalog->loss[LOSS_RECURSION]));
	add_own_figures(document, state, snapshot);
	format_prometheus.write(out, document, &(struct style){ 0 });
	return true;
}

static char *why_never_sampled(const struct watch_state *state)
{
	return state->never_samples ? conceal_in_message(state->never_samples) : NULL;
}

static Document *draw_profile(const struct watch_state *state, const struct view *view,
			      Query *query, Document *overview)
{
	g_autofree char *refusal = why_never_sampled(state);
	Document *document;

	view_prepare(view, query);
	query->wants_change = false;
	/* A profile has the four values that collectors expect, and so none of the snapshot. */
	query->wants_snapshot &= view != &view_profile;
	document = draw(state, view, query, overview);
	if (refusal)
		document_warn(document, "there are no call paths: %s", refusal);
	else if (!state->sampling_time)
		document_warn(document, "there are no call paths yet, as nothing has kept growing");
	else if (!state->is_sampling)
		document_warn(document, "what is live is as it was when the last window ended");
	return document;
}

static bool write_profile(FILE *out, const struct watch_state *state, enum metric_id shown,
			  GError **error)
{
	g_autoptr(Query) query = query_of(ALL_DOMAIN);
	g_autoptr(Document) document = NULL;
	g_autofree char *refusal = why_never_sampled(state);

	if (refusal)
		return fail(error, "There is no profile: %s.", refusal);
	keys_append(query->keys, KEYS(BY_CGROUP, BY_KIND));
	g_ptr_array_add(query->ranking, (void *)&metrics[shown]);
	document = draw_profile(state, &view_profile, query, NULL);
	/* Collectors file running totals under the time at which they were read. */
	document_summarize(document, "unix_time", UNIT_NANOSECONDS,
			   NUMBER_CELL(g_get_real_time() * MICROSECOND));
	format_pprof.write(out, document,
			   &(struct style){ .streaming = true, .opens_on_weight = true });
	return true;
}

static bool write_allocs(FILE *out, const struct watch_state *state, GError **error)
{
	return write_profile(out, state, METRIC_BYTES_ALLOC, error);
}

static bool write_heap(FILE *out, const struct watch_state *state, GError **error)
{
	return write_profile(out, state, METRIC_LIVE_BYTES, error);
}

/* It is of the snapshot, with the samples beside it once there are any. */
static bool write_report(FILE *out, const struct watch_state *state, GError **error)
{
	g_autoptr(Query) query = query_of(state->sampling_time ? ALL_DOMAIN : NO_DOMAIN);
	g_autoptr(Query) holders = query_of(NO_DOMAIN);
	g_autoptr(Document) document = NULL;

	if (!last_snapshot(state, error))
		return false;
	query->only_snapshots = !state->sampling_time;
	g_ptr_array_add(query->ranking, (void *)&metrics[METRIC_HELD_BYTES]);
	holders->only_snapshots = true;
	view_prepare(&view_overview, holders);
	holders->wants_snapshot = true;
	holders->wants_change = false;
	document =
		draw_profile(state, &view_page, query, draw(state, &view_overview, holders, NULL));
	format_html.write(out, document, &(struct style){ 0 });
	return true;
}

enum page {
	PAGE_REPORT,
	PAGE_METRICS,
	PAGE_ALLOCS,
	PAGE_HEAP,
	N_PAGES,
};

/* Anyone who can connect can read a page, so each is drawn with all that is private concealed. */
static bool write_page(FILE *out, unsigned int page, void *data, GError **error)
{
	static bool (*const writers[N_PAGES])(FILE *, const struct watch_state *, GError **) = {
		[PAGE_REPORT] = write_report,
		[PAGE_METRICS] = write_metrics,
		[PAGE_ALLOCS] = write_allocs,
		[PAGE_HEAP] = write_heap,
	};
	const struct watch_state *state = data;
	Concealment *concealment = conceal_catalog(state->analysis->catalog);
	bool written = writers[page](out, state, error);

	concealment_free(concealment);
	return written;
}

const struct http_page watch_pages[N_PAGES + 1] = {
	[PAGE_REPORT] = { "/", "text/html; charset=utf-8", write_page },
	[PAGE_METRICS] = { "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_page },
	[PAGE_ALLOCS] = { "/debug/pprof/allocs", "application/octet-stream", write_page },
	[PAGE_HEAP] = { "/debug/pprof/heap", "application/octet-stream", write_page },
};
