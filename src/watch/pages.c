/* SPDX-License-Identifier: MIT */
#include "watch/pages.h"

#include <malloc.h>

#include "base/error.h"
#include "base/units.h"
#include "host/files.h"
#include "output/output.h"
#include "watch/conceal.h"

/* This bounds the memory that drawing takes. The page still lists every container. */
#define MOST_ROWS_OF_PAGE 1000

void watch_state_start(struct watch_state *state, struct catalog *catalog)
{
	/* It has no domain, so that it tracks no peaks, and its buckets can be pruned. */
	state->query = query_new();
	keys_append(state->query->keys, KEYS(BY_CGROUP, BY_STACK, BY_KIND));
	state->driver = driver_new(&view_rows, state->query, (struct circumstances){ INPUT_WATCH });
	state->analysis = driver_add(state->driver, catalog, NULL);
}

void watch_state_clear(struct watch_state *state)
{
	driver_free(state->driver);
	query_free(state->query);
}

/* Takes @query, which has the samples if it has a domain. */
static Document *draw(const struct watch_state *state, const struct view *view, Query *query)
{
	Driver *driver =
		driver_new(view, query, (struct circumstances){ INPUT_WATCH, !query->domain });
	Document *document;

	driver_borrow(driver, state->driver);
	document = driver_draw(
		driver, (struct view_options){ FOR_PROGRAMS,
					       .limit = view == &view_page ? MOST_ROWS_OF_PAGE : 0,
					       .wants_labels = view == &view_profile });
	document_keep(document, driver, (GDestroyNotify)driver_free);
	document_keep(document, query, (GDestroyNotify)query_free);
	return document;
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
	g_autofree char *status = host_read("/proc/self/status");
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
		{ "own_cpu_time",
		  REAL_CELL((double)host_clock(CLOCK_PROCESS_CPUTIME_ID) / SECOND) },
		{ "own_bytes", NUMBER_CELL(host_count(status, "VmRSS") << 10) },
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
	g_autoptr(Document) document = NULL;

	if (!snapshot)
		return false;
	document = draw(state, &view_gauges, query_new());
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
			      const enum key_id *ids, enum metric_id shown)
{
	g_autofree char *refusal = why_never_sampled(state);
	Query *query = query_new();
	Document *document;

	if (state->sampling_time || view == &view_profile)
		query->domain = g_strdup(ALL_DOMAIN);
	keys_append(query->keys, ids);
	g_ptr_array_add(query->ranking, (void *)&metrics[shown]);
	document = draw(state, view, query);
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
	g_autoptr(Document) document = NULL;
	g_autofree char *refusal = why_never_sampled(state);

	if (refusal)
		return fail(error, "There is no profile: %s.", refusal);
	document = draw_profile(state, &view_profile, KEYS(BY_CGROUP, BY_KIND), shown);
	/* Collectors file running totals under the time at which they were read. */
	document_summarize(document, "unix_time", UNIT_NANOSECONDS,
			   NUMBER_CELL(g_get_real_time() * MICROSECOND));
	format_pprof.write(out, document,
			   &(struct style){ .streaming = true, .opens_on_weight = true });
	return true;
}

/* It is of the snapshot, with the samples beside it once there are any. */
static bool write_report(FILE *out, const struct watch_state *state, GError **error)
{
	g_autoptr(Document) document = NULL;

	if (!last_snapshot(state, error))
		return false;
	document = draw_profile(state, &view_page, NULL, METRIC_HELD_BYTES);
	document_compact(document);
	malloc_trim(0);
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
	const struct watch_state *state = data;
	g_autoptr(GArray) hidden G_GNUC_UNUSED = conceal_catalog(state->analysis->catalog);

	/* What the last scan has freed is in another thread's arena, and of no use to this one. */
	malloc_trim(0);
	if (page == PAGE_REPORT)
		return write_report(out, state, error);
	if (page == PAGE_METRICS)
		return write_metrics(out, state, error);
	return write_profile(out, state, page == PAGE_HEAP ? METRIC_LIVE_BYTES : METRIC_BYTES_ALLOC,
			     error);
}

const struct http_page watch_pages[N_PAGES + 1] = {
	[PAGE_REPORT] = { "/", "text/html; charset=utf-8", write_page },
	[PAGE_METRICS] = { "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_page },
	[PAGE_ALLOCS] = { "/debug/pprof/allocs", "application/octet-stream", write_page },
	[PAGE_HEAP] = { "/debug/pprof/heap", "application/octet-stream", write_page },
};
