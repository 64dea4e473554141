/* SPDX-License-Identifier: MIT */
#include "base/units.h"
#include "cli/printer.h"
#include "cmd/cmd.h"
#include "host/files.h"
#include "ledger/prune.h"
#include "report/driver.h"
#include "session/session.h"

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
	Driver *driver;
	struct catalog *catalog;
	struct analysis *analysis;
	const struct format *format;
	Outfile *outfile;
	uint64_t interval; /* 0 prints once, at the end */
	uint64_t last_print;
	unsigned int printed;
	uint64_t counted[G_N_ELEMENTS(summary_counts)]; /* up to the previous interval */
};

static void take_row(const struct row *row, void *analysis)
{
	analysis_add_row(analysis, row);
}

static bool collect(const struct counting *counting, GError **error)
{
	if (!tracer_collect(counting->session->tracer, counting->catalog, take_row,
			    counting->analysis, error))
		return false;
	prune_to_cgroup_paths(counting->analysis);
	return true;
}

static void summarize_interval(struct counting *counting, Document *document)
{
	for (size_t i = 0; i < G_N_ELEMENTS(summary_counts); i++) {
		struct cell total = document_figure(document, summary_counts[i]);

		if (total.type == CELL_NULL)
			continue;
		document_summarize(document, summary_counts[i], UNIT_COUNT,
				   NUMBER_CELL(total.number - counting->counted[i]));
		counting->counted[i] = total.number;
	}
}

static bool print(struct counting *counting, GError **error)
{
	bool running = counting->format->kind == DOCUMENT_TOTALS;
	g_autoptr(Document) document = driver_draw(
		counting->driver,
		(struct view_options){ counting->format->audience,
				       .wants_labels = counting->format->shows_labels });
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
	for (unsigned int i = document->warnings->len; !counting->format->shows_warnings && i--;)
		if (!say_is_news(document->warnings->pdata[i]))
			g_ptr_array_remove_index(document->warnings, i);
	printed = printer_print(counting->outfile, counting->format, document, &style, error);
	/* Running totals outlast their cgroup, until its last counts have been read. */
	if (running)
		prune_exited(counting->analysis);
	else
		prune_all(counting->analysis);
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
	if (fine && collect(counting, error))
		print(counting, error);
}

static bool parse_pattern(const char *text, Query *query, GError **error)
{
	g_autoptr(GError) failure = NULL;
	g_autoptr(GRegex) pattern = NULL;

	if (!text)
		return true;
	pattern = g_regex_new(text, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, &failure);
	if (!pattern)
		return fail_usage(
			error,
			"--for-each-cgroup: %s\nGive a regular expression, such as '^/system.slice/'.",
			failure->message);
	query_add_regex(query, BY_CGROUP, pattern);
	return true;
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
						 "write to FILE instead of standard output"),
				     OPTION_TEXT("max-cgroups", 0, &o->max_cgroups, "N",
						 "how many cgroups to count at a time (16384)"),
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
	struct stat_options o = { .tracing.decoders.no_frees = true };
	g_autofree char *formats = printer_format_names(DOCUMENTS);
	g_autoptr(Options) options = options_new();
	g_autoptr(Query) query = query_new();
	g_autoptr(Session) session = NULL;
	struct tracer_options settings = { .bpf = &bpf_counters,
					   .no_tasks = true,
					   .max_cgroups = DEFAULT_MAX_CGROUPS };
	struct counting counting = { 0 };

	add_options(options, &o, formats);
	if (!options_parse(options, &usage, argv, error) ||
	    !printer_parse_format(o.format, DOCUMENTS, &counting.format, error) ||
	    !parse_pattern(o.pattern, query, error) ||
	    !parse_period("-I", o.interval, MILLISECOND, &counting.interval, error) ||
	    !parse_count("--max-cgroups", o.max_cgroups, 1, &settings.max_cgroups, error))
		return EXIT_DONE;
	counting.session = session = session_new(&o.tracing, settings, options->operands, error);
	if (!session || !session_attach(session, error))
		return EXIT_FAILED;
	counting.outfile = session_open_output(o.output, false, error);
	if (!counting.outfile)
		return EXIT_FAILED;

	query->domain = g_strdup(DEFAULT_DOMAIN);
	counting.driver = driver_new(&view_counts, query, (struct circumstances){ INPUT_LIVE });
	counting.catalog = catalog_new();
	counting.analysis = driver_add(counting.driver, counting.catalog, NULL);
	run(&counting, options->operands, error);
	outfile_free(counting.outfile);
	driver_free(counting.driver);
	catalog_free(counting.catalog);
	return session->status;
}
