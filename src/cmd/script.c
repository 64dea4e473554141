/* SPDX-License-Identifier: MIT */
#include "cli/input.h"
#include "cli/outfile.h"
#include "cmd/cmd.h"
#include "ledger/order.h"
#include "views/listing.h"

struct script {
	struct origin_rules rules;
	struct lexicon lexicon;
	uint64_t undefined;
};

static void print_events(void *data, const struct run *run, const struct event *first,
			 const struct event *end)
{
	struct script *script = data;

	for (const struct event *event = first; event < end; event++) {
		const struct shape *shape = &run->batch->shapes[event->shape];
		struct origin origin;

		origin_resolve(&script->rules, shape, run->batch->cpu, &origin);
		origin.address = event->address;
		if (!origin.type)
			script->undefined++;
		else if (!origin.excluded || shape->kind == KMEM_FREE)
			listing_write(stdout, &script->lexicon, &origin, shape, event->time);
	}
}

static void warn_of_faults(const struct catalog *catalog, uint64_t undefined)
{
	uint64_t missing =
		catalog->loss[LOSS_RING_FULL] + catalog->loss[LOSS_RECURSION] + undefined;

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
	struct order *order;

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
	tasks = tasks_new();
	script = (struct script){ { input->catalog, tasks },
				  { input->catalog, .depth = -1, .scratch = scratch } };
	order = order_new(
		&(struct order_client){ input->catalog, tasks, 1, print_events, &script });
	if (capture_reader_events(input->reader, order_sink(order), error)) {
		order_finish(order);
		warn_of_faults(input->catalog, script.undefined);
	}
	order_free(order);
	tasks_free(tasks);
	return EXIT_DONE;
}
