/* SPDX-License-Identifier: MIT */
#include <glob.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/cmd.h"
#include "report/capture_list.h"
#include "report/query_options.h"
#include "report/report_job.h"
#include "report/source_lines.h"

struct report_options {
	struct query_options query;
	char **inputs; /* those of -i, and then the operands */
	char **vmlinux;
	char *domain, *time, *at, *min_age, *irq, *output;
	gboolean strict, caller, alloc, page, raw_ip, offsets, ignored;
	struct import_options import;
};

static void add_options(Options *options, struct report_options *o)
{
	options_add(
		options,
		(struct option_entry[]){
			OPTION_LIST(
				"input", 'i', &o->inputs, "FILE",
				"a capture, a directory of them, or a perf.data (" DEFAULT_CAPTURE
				")"),
			{ NULL },
		});
	query_options_add(options, &o->query, view_names);
	options_add(options,
		    (struct option_entry[]){
			    OPTION_TEXT("domain", 0, &o->domain, "NAME",
					"slab, page, all, or another decoder's"),
			    OPTION_TEXT("time", 0, &o->time, "START,STOP",
					"only this span, in seconds or times of day"),
			    OPTION_TEXT("at", 0, &o->at, "oom|peak",
					"end at the first OOM kill, or at the peak"),
			    OPTION_TEXT("min-age", 0, &o->min_age, "SECONDS",
					"how old an object must be, for --view=leaks"),
			    OPTION_TEXT("irq", 0, &o->irq, "separate|task",
					"show interrupts apart, or under the interrupted task"),
			    OPTION_FLAG("strict", 0, &o->strict, "exit with 3 if data is missing"),
			    OPTION_TEXT("output", 'o', &o->output, "FILE",
					"write to FILE instead of standard output"),
			    OPTION_FLAG("caller", 0, &o->caller, "as in perf: -s callsite"),
			    OPTION_FLAG("alloc", 0, &o->alloc, "as in perf: -s ptr"),
			    OPTION_FLAG("page", 0, &o->page, "as in perf: --domain page"),
			    OPTION_FLAG("raw-ip", 0, &o->raw_ip, "show addresses, not names"),
			    OPTION_OFFSETS(&o->offsets),
			    OPTION_VMLINUX(&o->vmlinux),
			    OPTION_FLAG("slab", 0, &o->ignored, NULL),
			    OPTION_FLAG("all-cpus", 'a', &o->ignored, NULL),
			    OPTION_FLAG("all-cgroups", 0, &o->ignored, NULL),
			    OPTION_FLAG("namespaces", 0, &o->ignored, NULL),
			    { NULL },
		    });
	import_options_add(options, &o->import);
}

static bool parse_query(const struct report_options *o, Query *query, GError **error)
{
	unsigned int irq = 0;

	keys_append(query->keys, o->caller ? KEYS(BY_CALLSITE) : NULL);
	keys_append(query->keys, o->alloc ? KEYS(BY_PTR) : NULL);
	if (!query_options_parse(&o->query, query, error) ||
	    !parse_choice("--irq", o->irq, "separate|task", &irq, error))
		return false;
	query->irq_to_task = irq;
	query->raw_addresses = o->raw_ip;
	query->offsets = o->offsets;
	return true;
}

static bool choose_view(struct report_options *o, GError **error)
{
	if (!query_options_choose(&o->query, o->caller || o->alloc, error))
		return false;
	return !o->min_age || o->query.view->takes_min_age ||
	       fail_usage(error, "--min-age belongs to the view of leaks\nAdd --view=leaks.");
}

static bool check_output(const struct report_options *o, GError **error)
{
	g_autoptr(GPtrArray) files = NULL;
	struct stat output, input;

	if (!o->output || stat(o->output, &output) < 0)
		return true;
	files = capture_list(o->inputs, NULL);
	for (unsigned int i = 0; files && i < files->len; i++) {
		const char *path = ((const struct listed_capture *)files->pdata[i])->path;

		if (stat(path, &input) == 0 && S_ISREG(input.st_mode) &&
		    output.st_dev == input.st_dev && output.st_ino == input.st_ino)
			return fail_usage(
				error,
				"the report would replace its own input, %s\nGive -o another name.",
				path);
	}
	return true;
}

static void append_option(GString *command, const char *option, char *const *values)
{
	for (; values && *values; values++) {
		g_autofree char *quoted = text_quote_for_shell(*values);

		g_string_append_printf(command, " %s %s", option, quoted);
	}
}

/* A directory of kmem watch has hundreds of captures, which its own name stands for. */
static void append_inputs(GString *command, char **inputs)
{
	unsigned int count = inputs ? g_strv_length(inputs) : 0;
	g_autofree char *directory = count > 2 ? g_path_get_dirname(inputs[0]) : NULL;
	g_autofree char *pattern = directory ? g_build_filename(directory, "*.kmem", NULL) : NULL;
	g_autofree char *quoted = directory ? text_quote_for_shell(directory) : NULL;
	glob_t found = { 0 };

	if (pattern && glob(pattern, 0, NULL, &found) == 0 &&
	    g_strv_equal((const char **)found.gl_pathv, (const char **)inputs))
		g_string_append_printf(command, " -i %s", quoted);
	else
		append_option(command, "-i", inputs);
	globfree(&found);
}

static char *repeat_command(const struct report_options *o)
{
	GString *command = g_string_new(o->page ? "kmem report --page" : "kmem report");

	append_inputs(command, o->inputs);
	append_option(command, "--kallsyms", (char *[]){ o->import.kallsyms, NULL });
	append_option(command, "-e", o->import.decoders.names);
	append_option(command, "--plugin", o->import.decoders.files);
	append_option(command, "--vmlinux", o->vmlinux);
	append_option(command, "--time", (char *[]){ o->time, NULL });
	append_option(command, "--at", (char *[]){ o->at, NULL });
	append_option(command, "--irq", (char *[]){ o->irq, NULL });
	append_option(command, "--domain", (char *[]){ o->domain, NULL });
	if (o->raw_ip)
		g_string_append(command, " --raw-ip");
	if (o->offsets)
		g_string_append(command, " --offsets");
	return g_string_free(command, FALSE);
}

static ReportJob *open_inputs(const struct report_options *o, GError **error)
{
	g_autoptr(Query) bare = query_new();
	g_autoptr(GError) failure = NULL;
	ReportJob *job = report_job_open_stretches(o->inputs, &o->import,
						   o->page ? "page" : o->domain, &failure);

	/*
	 * Keys are checked late, as a capture may bring its own. But wrong usage is the first thing
	 * to say.
	 */
	if (!job && (o->domain || o->page || parse_query(o, bare, error)))
		g_propagate_error(error, g_steal_pointer(&failure));
	return job;
}

int cmd_report(char **argv, GError **error)
{
	static const struct usage usage = {
		"[FILE|DIR]...",
		"Shows who allocated, wasted and still holds kernel memory. `kmem list` has the keys and metrics.",
		0, G_MAXINT
	};
	struct report_options o = { 0 };
	struct view_options *view_options = &o.query.view_options;
	g_autoptr(Options) options = options_new();
	g_autoptr(ReportJob) job = NULL;
	g_autofree char *command = NULL;
	struct time_range range;

	add_options(options, &o);
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	for (char **operand = options->operands; *operand; operand++)
		options_append(&o.inputs, *operand);
	/* The command repeats what was typed, so it comes before what that implies. */
	view_options->command = command = repeat_command(&o);
	if (!o.inputs)
		options_append(&o.inputs, DEFAULT_CAPTURE);
	if (o.page)
		options_append(&o.import.decoders.names, "page");
	if (!choose_view(&o, error) || !check_output(&o, error) ||
	    !time_range_parse(&range, o.time, o.at, error) ||
	    !parse_time("--min-age", o.min_age, SECOND, &view_options->min_age, error))
		return EXIT_DONE;
	job = open_inputs(&o, error);
	if (!job)
		return EXIT_FAILED;
	job->range = range;
	job->vmlinux = o.vmlinux;
	if (!parse_query(&o, job->query, error))
		return EXIT_FAILED;
	job->circumstances.is_for_people = o.query.format->audience == FOR_PEOPLE;
	if (!report_job_analyse(job, o.query.view, error))
		return EXIT_FAILED;
	view_options->at = time_range_moment(&range);
	view_options->has_min_age = o.min_age;
	return report_job_print(job, *view_options, o.query.format, o.output, o.strict, error);
}
