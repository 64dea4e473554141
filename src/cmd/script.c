/* SPDX-License-Identifier: MIT */
#include "cli/outfile.h"
#include "cmd/cmd.h"
#include "ledger/time_merge.h"
#include "report/report_job.h"
#include "report/source_lines.h"
#include "views/listing.h"

struct script {
	const Query *query;
	struct attribution_rules rules;
	struct key_formatter formatter;
	GHashTable *listed; /* the addresses of the allocations that passed the filters */
	uint64_t undefined, lines;
};

/* A free goes with its allocation, as it does in a report. */
static bool passes(const struct script *script, const struct attribution *attribution,
		   enum kmem_kind kind)
{
	bool was_listed;

	if (!script->query->filters->len)
		return !attribution->excluded || kind == KMEM_FREE;
	was_listed = kind != KMEM_OTHER &&
		     g_hash_table_remove(script->listed, KEY(attribution->address));
	if (kind == KMEM_FREE)
		return was_listed;
	if (attribution->excluded || !query_accepts(script->query, &script->formatter, attribution))
		return false;
	if (kind == KMEM_ALLOC)
		g_hash_table_add(script->listed, KEY(attribution->address));
	return true;
}

static void print_events(void *data, const struct pending_batch *pending, const struct event *first,
			 const struct event *end)
{
	struct script *script = data;

	for (const struct event *event = first; event < end; event++) {
		const struct shape *shape = &pending->batch->shapes[event->shape];
		struct attribution attribution;

		attribution_resolve(&script->rules, shape, pending->batch->cpu, &attribution);
		attribution.address = event->address;
		if (!attribution.type) {
			script->undefined++;
			continue;
		}
		attribution_resolve_payer(&script->rules, shape, &attribution);
		if (!passes(script, &attribution, shape->kind))
			continue;
		listing_write(stdout, &script->formatter, &attribution, shape, event->time);
		script->lines++;
	}
}

static void warn_of_faults(const struct catalog *catalog, uint64_t undefined)
{
	uint64_t missing =
		catalog->loss[LOSS_RING_FULL] + catalog->loss[LOSS_RECURSION] + undefined;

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

static void warn_of_filters(const struct script *script)
{
	g_autoptr(GPtrArray) misses = query_explain_misses(script->query);

	for (unsigned int i = 0; i < misses->len; i++)
		say("warning: %s", (char *)misses->pdata[i]);
	if (script->query->filters->len && !script->lines && !misses->len) {
		g_autofree char *reason = query_explain_emptiness(script->query, false);

		say("warning: %s", reason);
	}
}

/* Where allocations name no cache, a report on them learns the names from their frees. */
static bool prepare(ReportJob *job, GError **error)
{
	keys_append(job->query->details, KEYS(BY_STACK));
	return query_uses(job->query, BY_CACHE) ? report_job_analyse(job, &view_info, error) :
						  report_job_prepare(job, &view_info, error);
}

static void list_events(const ReportJob *job, GError **error)
{
	const Input *input = job->inputs->pdata[0];
	const struct row_set bare = { .catalog = input->catalog };
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
	struct tasks *tasks = tasks_new();
	struct script script = { job->query,
				 { input->catalog, tasks },
				 query_formatter(job->query,
						 job->sets->len ? job->sets->pdata[0] : &bare),
				 listed };
	struct time_merge *merge = time_merge_new(
		&(struct time_merge_client){ input->catalog, tasks, 1, print_events, &script });

	if (capture_series_events(input->series, time_merge_sink(merge), error)) {
		time_merge_finish(merge);
		warn_of_faults(input->catalog, script.undefined);
		warn_of_filters(&script);
	}
	time_merge_free(merge);
	tasks_free(tasks);
}

int cmd_script(char **argv, GError **error)
{
	static const struct usage usage = { "[FILE]",
					    "Prints every event, a line each, in order of time.", 0,
					    1 };
	struct import_options import = { 0 };
	char *path = NULL, **filters = NULL, **vmlinux = NULL;
	gboolean offsets = FALSE;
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
	if (job->query->only_snapshots)
		return fail(error,
			    "%s is a snapshot, which has no events\nRead it with kmem report.",
			    ((const Input *)job->inputs->pdata[0])->name);
	job->vmlinux = vmlinux;
	job->query->offsets = offsets;
	job->query->of_every_domain = true;
	if (query_parse_filters(job->query, filters, error) && prepare(job, error))
		list_events(job, error);
	return EXIT_DONE;
}
