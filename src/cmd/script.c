/* SPDX-License-Identifier: MIT */
#include "cli/input.h"
#include "cli/outfile.h"
#include "cmd/cmd.h"
#include "ledger/time_merge.h"
#include "views/listing.h"

struct script {
	struct attribution_rules rules;
	struct key_formatter formatter;
	uint64_t undefined;
};

static void print_events(void *data, const struct run *run, const struct event *first,
			 const struct event *end)
{
	struct script *script = data;

	for (const struct event *event = first; event < end; event++) {
		const struct shape *shape = &run->batch->shapes[event->shape];
		struct attribution attribution;

		attribution_resolve(&script->rules, shape, run->batch->cpu, &attribution);
		attribution.address = event->address;
		if (!attribution.type)
			script->undefined++;
		else if (!attribution.excluded || shape->kind == KMEM_FREE)
			listing_write(stdout, &script->formatter, &attribution, shape, event->time);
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

int cmd_script(char **argv, GError **error)
{
	static const struct usage usage = { "",
					    "Prints every event, a line each, in order of time." };
	struct import_options import = { 0 };
	char *path = NULL;
	g_autoptr(Options) options = options_new();
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autoptr(Input) input = NULL;
	struct script script;
	struct tasks *tasks;
	struct time_merge *merge;

	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("input", 'i', &path, "FILE",
						 "a capture or a perf.data (" DEFAULT_CAPTURE ")"),
				     { NULL },
			     });
	import_options_add(options, &import);
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	input = input_open(path ? path : DEFAULT_CAPTURE, &import, error);
	if (!input)
		return EXIT_FAILED;
	if (catalog_is_snapshot_only(input->catalog))
		return fail(error,
			    "%s is a snapshot, which has no events\nRead it with kmem report.",
			    input->name);
	tasks = tasks_new();
	script = (struct script){ { input->catalog, tasks },
				  { input->catalog, .depth = -1, .scratch = scratch } };
	merge = time_merge_new(
		&(struct time_merge_client){ input->catalog, tasks, 1, print_events, &script });
	if (capture_series_events(input->series, time_merge_sink(merge), error)) {
		time_merge_finish(merge);
		warn_of_faults(input->catalog, script.undefined);
	}
	time_merge_free(merge);
	tasks_free(tasks);
	return EXIT_DONE;
}
