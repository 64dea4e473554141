/* SPDX-License-Identifier: MIT */
#include "cli/outfile.h"
#include "cmd/cmd.h"
#include "report/report_job.h"
#include "report/source_lines.h"
#include "views/listing.h"

static void print_event(const struct key_formatter *formatter,
			const struct attribution *attribution, const struct shape *shape,
			uint64_t time, void *lines)
{
	listing_write(stdout, formatter, attribution, shape, time);
	++*(uint64_t *)lines;
}

static void warn_of_faults(const struct row_set *set)
{
	const struct catalog *catalog = set->catalog;
	uint64_t missing = catalog->loss[LOSS_RING_FULL] + catalog->loss[LOSS_RECURSION] +
			   set->counts.undefined;

	if (catalog_is_sampled(catalog))
		say("warning: this is a sample, in which each allocation stands for as many as its weight");
	if (missing || catalog->gaps->len)
		say("warning: %" G_GUINT64_FORMAT
		    " events were lost or missed, and %u gaps hide more\n`kmem info` says where.",
		    missing, catalog->gaps->len);
	for (unsigned int i = 0; i < catalog->warnings->len; i++)
		say("warning: %s",
		    ((const struct note *)catalog->warnings->pdata[i])->warning.text);
}

static void warn_of_filters(const Query *query, uint64_t lines)
{
	g_autoptr(GPtrArray) misses = query_explain_misses(query);

	for (unsigned int i = 0; i < misses->len; i++)
		say("warning: %s", (char *)misses->pdata[i]);
	if (query->filters->len && !lines && !misses->len) {
		g_autofree char *reason = query_explain_emptiness(query, false);

		say("warning: %s", reason);
	}
}

/* The lines are of every domain, so a filter may be on the attributes of any. */
static void add_all_attributes(Query *query)
{
	for (unsigned int i = 0; i < query->foreign->len; i++)
		query_add_attribute(query, ((const struct key *)query->foreign->pdata[i])->name);
}

int cmd_script(char **argv, GError **error)
{
	static const struct usage usage = { "[FILE]",
					    "Prints every event, a line each, in order of time.", 0,
					    1 };
	struct import_options import = { 0 };
	char *path = NULL, **filters = NULL, **vmlinux = NULL;
	gboolean offsets = FALSE;
	uint64_t lines = 0;
	g_autoptr(Options) options = options_new();
	g_autoptr(ReportJob) job = NULL;

	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("input", 'i', &path, "FILE",
						 "a capture or a perf.data (" DEFAULT_CAPTURE ")"),
				     OPTION_FILTER(&filters),
				     OPTION_OFFSETS(&offsets),
				     OPTION_VMLINUX(&vmlinux),
				     { NULL },
			     });
	import_options_add(options, &import);
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	job = report_job_open_one(path, options->operands, &import, error);
	if (!job)
		return EXIT_FAILED;
	if (job->circumstances.only_snapshots)
		return fail(error,
			    "%s is a snapshot, which has no events\nRead it with kmem report.",
			    ((const Input *)job->inputs->pdata[0])->name);
	job->vmlinux = vmlinux;
	job->query->offsets = offsets;
	job->observer = (struct event_observer){ print_event, &lines };
	add_all_attributes(job->query);
	if (!query_parse_filters(job->query, filters, error) ||
	    !report_job_analyse(job, &view_listing, error))
		return EXIT_FAILED;
	warn_of_faults(analysis_rows(job->driver->analyses->pdata[0], job->driver->plan));
	warn_of_filters(job->query, lines);
	return EXIT_DONE;
}
