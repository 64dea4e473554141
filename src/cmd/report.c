/* SPDX-License-Identifier: MIT */
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/report_job.h"
#include "cmd/cmd.h"

#define DOCUMENTS (DOCUMENT_ROWS | DOCUMENT_PROFILE)

struct report_options {
	char **inputs, **sorts, **filters;
	char *fields, *limit, *domain, *view, *time, *depth, *min_age, *irq, *format, *output;
	gboolean flat, strict, caller, alloc, page, raw_ip, ignored;
	struct import_options import;
};

static void add_options(Options *options, struct report_options *o, const char *formats)
{
	options_add(
		options,
		(struct option_entry[]){
			OPTION_LIST("input", 'i', &o->inputs, "FILE",
				    "a capture or a perf.data; several merge (" DEFAULT_CAPTURE
				    ")"),
			OPTION_LIST("sort", 's', &o->sorts, "LIST",
				    "keys to group by, and metrics to order by"),
			OPTION_TEXT("fields", 'F', &o->fields, "LIST", "the metrics to show"),
			OPTION_TEXT("limit", 'l', &o->limit, "N", "show N rows at each level"),
			OPTION_FLAG("flat", 0, &o->flat, "do not nest under the first key"),
			OPTION_TEXT("domain", 0, &o->domain, "NAME",
				    "slab, page, or another decoder's"),
			OPTION_TEXT("view", 0, &o->view, "VIEW", view_names),
			OPTION_LIST("filter", 0, &o->filters, "KEY=GLOB",
				    "only allocations that match; != negates"),
			OPTION_TEXT("time", 0, &o->time, "START,STOP",
				    "only this span, in seconds from the start"),
			OPTION_TEXT("depth", 0, &o->depth, "N", "roll cgroups up to this depth"),
			OPTION_TEXT("min-age", 0, &o->min_age, "SECONDS",
				    "leaks: how old an object must be"),
			OPTION_TEXT("irq", 0, &o->irq, "separate|task",
				    "who gets an interrupt's allocations"),
			OPTION_FLAG("strict", 0, &o->strict, "exit with 3 if data is missing"),
			OPTION_TEXT("format", 0, &o->format, "FORMAT", formats),
			OPTION_TEXT("output", 'o', &o->output, "FILE",
				    "write there, not to standard output"),
			OPTION_FLAG("caller", 0, &o->caller, "as in perf: -s callsite"),
			OPTION_FLAG("alloc", 0, &o->alloc, "as in perf: -s ptr"),
			OPTION_FLAG("page", 0, &o->page, "as in perf: --domain page"),
			OPTION_FLAG("raw-ip", 0, &o->raw_ip, "show addresses, not names"),
			OPTION_FLAG("slab", 0, &o->ignored, NULL),
			OPTION_FLAG("all-cpus", 'a', &o->ignored, NULL),
			OPTION_FLAG("all-cgroups", 0, &o->ignored, NULL),
			OPTION_FLAG("namespaces", 0, &o->ignored, NULL),
			{ NULL },
		});
	import_options_add(options, &o->import);
}

static bool parse_span(const char *text, Query *query, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text ? text : ",", ",", -1);

	if (g_strv_length(ends) != 2)
		return fail_usage(
			error,
			"--time: '%s' is no span\nWrite START,STOP in seconds. Either may be left out.",
			text);
	if (!parse_time("--time", *g_strstrip(ends[0]) ? ends[0] : NULL, SECOND, &query->from,
			error) ||
	    !parse_time("--time", *g_strstrip(ends[1]) ? ends[1] : NULL, SECOND, &query->to, error))
		return false;
	return query->from < query->to ||
	       fail_usage(error, "--time: '%s' stops before it starts\nWrite START,STOP.", text);
}

/* People paste a cgroup with its mount point, with a final slash, or without the first. */
static void tidy_cgroup_filter(struct filter *filter)
{
	g_autoptr(GRegex) mount = g_regex_new(
		"^(/sys/fs/cgroup(/(unified|memory|perf_event)(?=/|$))?(?=/|$)/?|(?=\\w))",
		G_REGEX_RAW, 0, NULL);
	char *path = g_regex_replace_literal(mount, filter->glob, -1, 0, "/", 0, NULL);

	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
		path[length - 1] = '\0';
	g_free(filter->glob);
	filter->glob = path;
}

static bool parse_query(const struct report_options *o, Query *query, GError **error)
{
	unsigned int depth = 0;
	unsigned int irq = 0;

	keys_append(query->keys, o->caller ? KEYS(BY_CALLSITE) : NULL);
	keys_append(query->keys, o->alloc ? KEYS(BY_PTR) : NULL);
	for (char **sort = o->sorts; sort && *sort; sort++)
		if (!query_parse_sort(query, *sort, error))
			return false;
	for (char **text = o->filters; text && *text; text++) {
		struct filter *filter;

		if (!query_parse_filter(query, *text, error))
			return false;
		filter = &g_array_index(query->filters, struct filter, query->filters->len - 1);
		if (filter->key == &keys[BY_CGROUP])
			tidy_cgroup_filter(filter);
	}
	if ((o->fields && !query_parse_fields(query, o->fields, error)) ||
	    !parse_span(o->time, query, error) ||
	    !parse_count("--depth", o->depth, 0, &depth, error) ||
	    !parse_choice("--irq", o->irq, "separate|task", &irq, error))
		return false;
	query->depth = o->depth ? (int)depth : -1;
	query->irq_to_task = irq;
	query->raw_addresses = o->raw_ip;
	return true;
}

static bool choose_view(const struct report_options *o, const struct format *format,
			const struct view **view, GError **error)
{
	unsigned int index = 0;

	if (!parse_choice("--view", o->view, view_names, &index, error))
		return false;
	if (format->kind == DOCUMENT_PROFILE && index)
		return fail_usage(
			error,
			"the format %s has no view %s\nLeave out --view, or use table, json or csv.",
			format->name, o->view);
	if (o->min_age && !views[index]->takes_min_age)
		return fail_usage(error,
				  "--min-age belongs to the view of leaks\nAdd --view=leaks.");
	if (format->kind == DOCUMENT_PROFILE)
		*view = &view_profile;
	else
		*view = !o->view && (o->sorts || o->fields || o->caller || o->alloc) ? &view_rows :
										       views[index];
	return true;
}

static bool check_weight(const ReportJob *job, const struct format *format, GError **error)
{
	const struct metric *weight =
		job->query->ranking->len ? job->query->ranking->pdata[0] : NULL;

	if (!format->adds_weights || !weight || weight->adds_up)
		return true;
	return fail_usage(
		error,
		"%s does not add up, so it cannot weigh folded stacks\nOrder by bytes_alloc, live_bytes, waste or allocs.",
		weight->name);
}

static bool check_output(const struct report_options *o, GError **error)
{
	struct stat output, input;

	for (char **path = o->inputs ? o->inputs : (char *[]){ DEFAULT_CAPTURE, NULL };
	     o->output && *path; path++)
		if (stat(o->output, &output) == 0 && stat(*path, &input) == 0 &&
		    S_ISREG(input.st_mode) && output.st_dev == input.st_dev &&
		    output.st_ino == input.st_ino)
			return fail_usage(
				error,
				"the report would replace its own input, %s\nGive -o another name.",
				*path);
	return true;
}

static void append_option(GString *command, const char *option, char *const *values)
{
	for (; values && *values; values++) {
		g_autofree char *quoted = text_quote_for_shell(*values);

		g_string_append_printf(command, " %s %s", option, quoted);
	}
}

static char *repeat_command(const struct report_options *o)
{
	GString *command = g_string_new(o->page ? "kmem report --page" : "kmem report");

	append_option(command, "-i", o->inputs);
	append_option(command, "--kallsyms", (char *[]){ o->import.kallsyms, NULL });
	append_option(command, "-e", o->import.decoders.names);
	append_option(command, "--plugin", o->import.decoders.files);
	append_option(command, "--time", (char *[]){ o->time, NULL });
	append_option(command, "--irq", (char *[]){ o->irq, NULL });
	append_option(command, "--domain", (char *[]){ o->domain, NULL });
	if (o->raw_ip)
		g_string_append(command, " --raw-ip");
	return g_string_free(command, FALSE);
}

static ReportJob *open_inputs(const struct report_options *o, GError **error)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_auto(GStrv) decoders = NULL;
	struct import_options import = o->import;
	g_autoptr(Query) bare = query_new();
	g_autoptr(GError) failure = NULL;
	ReportJob *job;

	if (o->page) {
		g_strv_builder_add(names, "page");
		for (char **name = import.decoders.names; name && *name; name++)
			g_strv_builder_add(names, *name);
		import.decoders.names = decoders = g_strv_builder_end(names);
	}
	job = report_job_open(o->inputs, &import, o->page ? "page" : o->domain, &failure);
	/*
	 * Keys are checked late, as a capture may bring its own. But wrong usage is the first thing
	 * to say.
	 */
	if (!job && (o->domain || o->page || parse_query(o, bare, error)))
		g_propagate_error(error, g_steal_pointer(&failure));
	return job;
}

static void warn_of_repeats(const GPtrArray *inputs)
{
	for (unsigned int i = 0; i < inputs->len; i++) {
		for (unsigned int j = 0; j < i; j++) {
			const Input *a = inputs->pdata[j];
			const Input *b = inputs->pdata[i];

			if (a->catalog->recording->recording.start ==
				    b->catalog->recording->recording.start &&
			    g_str_equal(a->catalog->recording->recording.host,
					b->catalog->recording->recording.host))
				say("warning: %s and %s are the same recording, which counts twice",
				    a->name, b->name);
		}
	}
}

int cmd_report(char **argv, GError **error)
{
	static const struct usage usage = {
		"",
		"Shows who allocated, wasted and still holds kernel memory. `kmem list` has the keys and metrics."
	};
	struct report_options o = { 0 };
	g_autofree char *formats = printer_format_names(DOCUMENTS);
	g_autoptr(Options) options = options_new();
	g_autoptr(ReportJob) job = NULL;
	g_autofree char *command = NULL;
	struct view_options view_options = { 0 };
	const struct format *format = NULL;
	const struct view *view = NULL;

	add_options(options, &o, formats);
	if (!options_parse(options, &usage, argv, error) ||
	    !printer_parse_format(o.format, DOCUMENTS, &format, error) ||
	    !choose_view(&o, format, &view, error) || !check_output(&o, error) ||
	    !parse_count("--limit", o.limit, 0, &view_options.limit, error) ||
	    !parse_time("--min-age", o.min_age, SECOND, &view_options.min_age, error))
		return EXIT_DONE;
	job = open_inputs(&o, error);
	if (!job || !parse_query(&o, job->query, error) || !check_weight(job, format, error) ||
	    !report_job_analyse(job, view, error))
		return EXIT_FAILED;
	warn_of_repeats(job->inputs);
	if (o.limit && !view_options.limit)
		view_options.limit = G_MAXUINT;
	view_options.flat = o.flat;
	view_options.has_min_age = o.min_age;
	view_options.command = command = repeat_command(&o);
	return report_job_print(job, view, view_options, format, o.output, o.strict, error);
}
