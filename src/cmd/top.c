/* SPDX-License-Identifier: MIT */
#include "views/top.h"

#include <unistd.h>

#include "base/units.h"
#include "cli/printer.h"
#include "cli/screen.h"
#include "cmd/cmd.h"
#include "host/files.h"
#include "ledger/prune.h"
#include "report/driver.h"
#include "session/live_filters.h"
#include "session/session.h"

#define DEFAULT_MAX_OBJECTS 4000000
#define SNAPSHOT_INTERVAL (2 * SECOND)
#define BATCH_ROWS 20
#define SCREEN_ROWS 1000

struct top_options {
	struct tracing_options tracing;
	char *sort, *domain, *interval, *count, *limit, *max_objects;
	gboolean batch;
};

struct top {
	Session *session;
	Driver *driver;
	struct analysis *analysis;
	struct top_state state;
	Screen *screen;	    /* NULL in batch mode */
	Document *document; /* on the screen */
	uint64_t interval;
	uint64_t due;
	uint64_t last_tick; /* in the events' time, which lags the clock */
	unsigned int count;
	unsigned int limit;
	unsigned int shown;
};

static void rebuild(struct top *top)
{
	document_free(top->document);
	analysis_infer_labels(top->analysis);
	top->document =
		driver_draw(top->driver, (struct view_options){ FOR_PEOPLE, .limit = top->limit,
								.top = &top->state });
}

static bool tick(struct top *top, GError **error)
{
	uint64_t now = analysis_end(top->analysis);
	struct style style = printer_style(stdout, NULL);
	g_autoptr(Outfile) out = outfile_open(NULL, 0, NULL);

	top->state.interval =
		(double)(now - MAX(top->last_tick, analysis_start(top->analysis))) / SECOND;
	top->last_tick = now;
	top->due = host_now() + top->interval;
	analysis_tick(top->analysis);
	prune_idle(top->analysis);
	if (top->screen && screen_is_paused(top->screen))
		return true;
	rebuild(top);
	style.continued = top->shown++;
	if (!top->screen)
		return printer_print(out, &format_table, top->document, &style, error);
	screen_draw(top->screen, top->document);
	return true;
}

/* Handles a resize, and the keys that were typed. Returns false if the user quits. */
static bool handle_input(struct top *top)
{
	enum screen_action action;

	if (top->session->resized) {
		top->session->resized = false;
		screen_resize(top->screen);
		screen_draw(top->screen, top->document);
	}
	while ((action = screen_read_key(top->screen, top->document)) != SCREEN_NOTHING) {
		if (action == SCREEN_QUIT)
			return false;
		if (action == SCREEN_REBUILD)
			rebuild(top);
		screen_draw(top->screen, top->document);
	}
	return true;
}

static void run(struct top *top, bool batch, GError **error)
{
	if (!session_start(top->session, analysis_sink(top->analysis), (char *[]){ NULL }, false,
			   error))
		return;
	say_progress(NULL);
	if (!batch && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		top->screen = screen_open(&top->state, printer_style(stdout, NULL).utf8);
	if (!top->limit)
		top->limit = top->screen ? SCREEN_ROWS : BATCH_ROWS;
	if (top->screen) {
		tracer_pump(top->session->tracer);
		rebuild(top);
		screen_draw(top->screen, top->document);
	}
	top->due = host_now() + top->interval;
	while (top->shown < top->count &&
	       session_step(top->session, top->screen ? STDIN_FILENO : -1))
		if ((top->screen && !handle_input(top)) ||
		    (host_now() >= top->due && !tick(top, error)))
			break;
	session_end(top->session, "a key, -n or an error");
	screen_close(top->screen);
	tracer_stop(top->session->tracer);
}

/* The decoders say which domains and attributes there will be. */
static bool make_query(const struct top_options *o, const Decoders *decoders, Query *query,
		       GError **error)
{
	const char *usual = o->tracing.page ? "page" : o->tracing.sample ? ALL_DOMAIN : NULL;
	const char *wanted = o->domain ? o->domain : usual;

	for (unsigned int i = 0; !query->domain && i < decoders->all->len; i++) {
		const struct decoder *decoder = decoders->all->pdata[i];

		if (!decoder->enabled ||
		    (wanted && g_ascii_strcasecmp(wanted, decoder->plugin.domain) != 0))
			continue;
		query->domain = g_strdup(decoder->plugin.domain);
		for (const char *const *name = decoder->plugin.attributes; name && *name; name++)
			query_add_attribute(query, *name);
	}
	if (!query->domain && wanted && g_ascii_strcasecmp(wanted, ALL_DOMAIN) == 0)
		query->domain = g_strdup(ALL_DOMAIN);
	if (!query->domain)
		return fail_usage(error,
				  "the domain '%s' is not being traced\nAdd its decoder with -e.",
				  o->domain);
	return (!o->sort || query_parse_sort(query, o->sort, error)) &&
	       query_parse_filters(query, o->tracing.filters, error) &&
	       live_filters_check_keys(query, error);
}

int cmd_top(char **argv, GError **error)
{
	static const struct usage usage = { "",
					    "Shows who allocates and holds kernel memory, live." };
	struct top_options o = { 0 };
	g_autoptr(Options) options = options_new();
	g_autoptr(Query) query = query_new();
	g_autoptr(Session) session = NULL;
	struct top top = { .interval = SECOND, .count = G_MAXUINT };
	struct catalog *catalog;

	options_add(
		options,
		(struct option_entry[]){
			OPTION_TEXT("sort", 's', &o.sort, "LIST",
				    "keys to group by, and metrics to order by (container)"),
			OPTION_TEXT("domain", 0, &o.domain, "NAME",
				    "slab, all, or that of a decoder from -e"),
			OPTION_TEXT("interval", 'I', &o.interval, "MS",
				    "the time between updates (1000)"),
			OPTION_FLAG("batch", 'b', &o.batch, "print plain tables"),
			OPTION_TEXT("count", 'n', &o.count, "COUNT", "end after this many updates"),
			OPTION_TEXT("limit", 'l', &o.limit, "N", "show N rows"),
			OPTION_TEXT("max-objects", 0, &o.max_objects, "N",
				    "live objects to keep track of (4000000)"),
			{ NULL },
		});
	tracing_options_add(options, &o.tracing, true);
	query->max_objects = DEFAULT_MAX_OBJECTS;
	if (!options_parse(options, &usage, argv, error) ||
	    !parse_period("-I", o.interval, MILLISECOND, &top.interval, error) ||
	    !parse_count("-n", o.count, 1, &top.count, error) ||
	    !parse_count("--limit", o.limit, 1, &top.limit, error) ||
	    !parse_count("--max-objects", o.max_objects, 1, &query->max_objects, error))
		return EXIT_DONE;
	if (!o.batch)
		say_progress("kmem: loading...");
	top.session = session =
		session_new(&o.tracing,
			    (struct tracer_options){ .bpf = &bpf_events,
						     .details = true,
						     .snapshots = SNAPSHOTS_OFTEN,
						     .snapshot_interval = SNAPSHOT_INTERVAL },
			    options->operands, error);
	if (!session || !make_query(&o, session->decoders, query, error) ||
	    !session_attach(session, error))
		return EXIT_FAILED;

	catalog = catalog_new();
	top.driver = driver_new(
		&view_top, query,
		(struct circumstances){ INPUT_LIVE, .takes_snapshots = !o.tracing.no_snapshot });
	top.analysis = driver_add(top.driver, catalog, NULL);
	top_state_init(&top.state, query);
	run(&top, o.batch, error);
	document_free(top.document);
	top_state_clear(&top.state);
	driver_free(top.driver);
	catalog_free(catalog);
	return EXIT_DONE;
}
