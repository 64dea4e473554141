/* SPDX-License-Identifier: MIT */
#include "base/units.h"
#include "cli/printer.h"
#include "cli/session.h"
#include "cmd/cmd.h"
#include "host/files.h"
#include "views/tally.h"

#define DOCUMENTS (DOCUMENT_ROWS | DOCUMENT_TOTALS)
#define USE_REPORT \
	"It counts by cgroup, live. For what `perf kmem stat` shows, run `kmem record`, and then `kmem report --caller`."
#define DEFAULT_MAX_CGROUPS 16384
/* Dead cgroups make room in the kernel's map when it is read, so that happens even without -I. */
#define LONGEST_COLLECTION (5 * SECOND)

static const char *const summary_counts[] = { "records", "lost", "missed", "late", "duplicates" };

struct stat_options {
	struct tracing_options tracing;
	char *pattern, *interval, *format, *output, *max_cgroups;
};

struct counting {
	Session *session;
	struct analysis *analysis;
	Tally *tally;
	const struct format *format;
	Outfile *outfile;
	uint64_t interval; /* 0 prints once, at the end */
	uint64_t last_print;
	unsigned int printed;
	bool last;
	GHashTable *warned;
	uint64_t counted[G_N_ELEMENTS(summary_counts)]; /* up to the previous interval */
};

static enum count_verdict take_count(const struct cgroup_count *count, void *data)
{
	const struct counting *counting = data;
	const struct counters counters = { .allocs = count->allocs,
					   .bytes_req = count->requested,
					   .bytes_alloc = count->allocated,
					   .failed = count->failed };
	struct attribution attribution = { .interrupt = count->kind == COUNT_INTERRUPT };
	bool dead = false;

	for (size_t i = 0; i < G_N_ELEMENTS(count->cgroups); i++) {
		struct cgroup *cgroup =
			catalog_cgroup(counting->analysis->catalog, count->cgroups[i]);

		/* The news of a cgroup that was just made may still be on its way. */
		if (cgroup && !cgroup->path && !count->put_off && !counting->last)
			return COUNT_LATER;
		/* One that came and went while records were being lost is never said to be gone. */
		if (cgroup && !cgroup->path && !count->allocs && !count->failed)
			cgroup->gone = analysis_end(counting->analysis);
		dead |= cgroup && cgroup->gone;
		attribution.cgroup = cgroup_prefer(attribution.cgroup, cgroup);
	}
	counting->analysis->records += count->allocs + count->failed;
	tally_add(counting->tally, count->kind == COUNT_OVERFLOW ? NULL : &attribution, &counters);
	return dead ? COUNT_TAKEN_LAST : COUNT_TAKEN;
}

static bool collect(struct counting *counting, GError **error)
{
	struct bpf_counters *counters = tracer_counters(counting->session->tracer);

	if (counters && !bpf_counters_collect(counters, take_count, counting, error))
		return false;
	tally_take_buckets(counting->tally);
	return true;
}

/* A daemon's log should hear of each kind of trouble once, and not at each interval. */
static void drop_repeated_warnings(const struct counting *counting, Document *document)
{
	for (unsigned int i = document->warnings->len; i--;)
		if (!g_hash_table_add(counting->warned,
				      g_strdelimit(g_strdup(document->warnings->pdata[i]),
						   "0123456789", ' ')))
			g_ptr_array_remove_index(document->warnings, i);
}

static void summarize_interval(struct counting *counting, Document *document)
{
	for (size_t i = 0; i < G_N_ELEMENTS(summary_counts); i++) {
		uint64_t total = document_figure(document, summary_counts[i]).number;

		document_summarize(document, summary_counts[i], UNIT_COUNT,
				   NUMBER_CELL(total - counting->counted[i]));
		counting->counted[i] = total;
	}
}

static bool print(struct counting *counting, GError **error)
{
	bool running = counting->format->kind == DOCUMENT_TOTALS;
	g_autoptr(Document) document =
		tally_draw(counting->tally, running, counting->format->audience == FOR_PEOPLE);
	uint64_t now = host_now();
	struct style style;
	bool printed;

	/* node_exporter must never see half a file, so each interval gets a new one. */
	if (running && !outfile_renew(counting->outfile, error))
		return false;
	style = printer_style(counting->outfile->stream, NULL);
	style.streaming = counting->interval || counting->format->audience != FOR_SPREADSHEETS;
	style.continued = counting->printed++;
	document_summarize(document, "duration", UNIT_SECONDS,
			   REAL_CELL((double)(now - counting->last_print) / SECOND));
	document_summarize(document, "time", UNIT_SECONDS,
			   REAL_CELL((double)(now - counting->session->start) / SECOND));
	counting->last_print = now;
	if (!running)
		summarize_interval(counting, document);
	if (tracer_counters(counting->session->tracer))
		document_summarize(document, "records", UNIT_COUNT, NULL_CELL);
	if (!counting->format->shows_warnings)
		drop_repeated_warnings(counting, document);
	printed = printer_print(counting->outfile, counting->format, document, &style, error) &&
		  outfile_publish(counting->outfile, false, error);
	tally_next(counting->tally);
	return printed;
}

static void run(struct counting *counting, char **command, GError **error)
{
	Session *session = counting->session;
	bool for_machines =
		counting->outfile->stream == stdout && counting->format->audience != FOR_PEOPLE;
	uint64_t collected;
	uint64_t due;
	bool fine = true;

	if (!session_start(session, analysis_sink(counting->analysis), command, for_machines,
			   error))
		return;
	counting->last_print = collected = session->start;
	due = counting->interval ? session->start + counting->interval : UINT64_MAX;
	while (fine && session_step(session, -1)) {
		uint64_t now = host_now();

		if (now < due && now - collected < LONGEST_COLLECTION)
			continue;
		collected = now;
		fine = collect(counting, error) && (now < due || print(counting, error));
		while (due <= now)
			due += counting->interval;
	}
	tracer_stop(session->tracer);
	analysis_finish(counting->analysis);
	counting->last = true;
	if (fine && collect(counting, error))
		print(counting, error);
}

static bool parse_pattern(const char *text, GRegex **pattern, GError **error)
{
	g_autoptr(GError) failure = NULL;

	*pattern = text ? g_regex_new(text, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &failure) : NULL;
	return !failure ||
	       fail_usage(
		       error,
		       "--for-each-cgroup: %s\nGive a regular expression, such as '^/system.slice/'.",
		       failure->message);
}

static void add_options(Options *options, struct stat_options *o, const char *formats)
{
	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("for-each-cgroup", 0, &o->pattern, "REGEX",
						 "only the cgroups whose paths match"),
				     OPTION_TEXT("interval", 'I', &o->interval, "MS",
						 "print this often, and not only at the end"),
				     OPTION_TEXT("format", 0, &o->format, "FORMAT", formats),
				     OPTION_TEXT("output", 'o', &o->output, "FILE",
						 "write there, not to standard output"),
				     OPTION_TEXT("max-cgroups", 0, &o->max_cgroups, "N",
						 "room in the kernel's map (16384)"),
				     OPTION_REFUSED("caller", 0, USE_REPORT),
				     OPTION_REFUSED("alloc", 0, USE_REPORT),
				     OPTION_REFUSED("page", 0, USE_REPORT),
				     OPTION_REFUSED("slab", 0, USE_REPORT),
				     OPTION_REFUSED("raw-ip", 0, USE_REPORT),
				     OPTION_REFUSED("live", 0, USE_REPORT),
				     OPTION_REFUSED("sort", 's', USE_REPORT),
				     OPTION_REFUSED("input", 'i', USE_REPORT),
				     { NULL },
			     });
	tracing_options_add(options, &o->tracing, false);
}

int cmd_stat(char **argv, GError **error)
{
	static const struct usage usage = {
		"[-- COMMAND...]", "Counts slab allocations by cgroup, without recording them.", 0,
		G_MAXUINT
	};
	struct stat_options o = { 0 };
	g_autofree char *formats = printer_format_names(DOCUMENTS);
	g_autoptr(Options) options = options_new();
	g_autoptr(GHashTable) warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(Query) query = query_new();
	g_autoptr(GRegex) pattern = NULL;
	g_autoptr(Session) session = NULL;
	struct tracer_options settings = { .count_cgroups = DEFAULT_MAX_CGROUPS };
	struct counting counting = { .warned = warned };
	struct catalog *catalog;

	add_options(options, &o, formats);
	if (!options_parse(options, &usage, argv, error) ||
	    !printer_parse_format(o.format, DOCUMENTS, &counting.format, error) ||
	    !parse_pattern(o.pattern, &pattern, error) ||
	    !parse_period("-I", o.interval, MILLISECOND, &counting.interval, error) ||
	    !parse_count("--max-cgroups", o.max_cgroups, 1, &settings.count_cgroups, error))
		return EXIT_DONE;
	counting.session = session = session_new(&o.tracing, settings, options->operands, error);
	if (!session || !session_attach(session, error))
		return EXIT_FAILED;
	counting.outfile = session_open_output(o.output, false, error);
	if (!counting.outfile)
		return EXIT_FAILED;

	query->domain = g_strdup(DEFAULT_DOMAIN);
	keys_append(query->details, KEYS(BY_CGROUP));
	catalog = catalog_new();
	counting.analysis = analysis_new(query, catalog);
	counting.tally = tally_new(counting.analysis, pattern);
	run(&counting, options->operands, error);
	outfile_free(counting.outfile);
	tally_free(counting.tally);
	analysis_free(counting.analysis);
	catalog_free(catalog);
	return session->status;
}
