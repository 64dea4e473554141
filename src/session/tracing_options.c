/* SPDX-License-Identifier: MIT */
#include "session/tracing_options.h"

#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/confinement.h"

#define LARGEST_RING (1U << 30)

void tracing_options_add(Options *options, struct tracing_options *o, bool selection)
{
	if (selection)
		options_add(
			options,
			(struct option_entry[]){
				OPTION_FLAG("stacks", 'g', &o->stacks,
					    "record each allocation's kernel stack"),
				OPTION_USER_STACKS(&o->user_stacks),
				OPTION_FLAG("sample", 0, &o->sample,
					    "record only a sample, which is cheap enough for days"),
				OPTION_LIST("cgroup", 'G', &o->cgroups, "CGROUP",
					    "only allocations in this cgroup or container"),
				OPTION_FILTER(&o->filters),
				OPTION_TEXT("cpu", 'C', &o->cpus, "CPUS",
					    "only allocations on these CPUs, such as 0-3,8"),
				OPTION_LIST("event", 'e', &o->decoders.names, "DECODER",
					    "add a decoder, or count the tracepoint SYS:EVENT"),
				OPTION_FLAG("no-slab", 0, &o->decoders.no_slab,
					    "do not record slab allocations"),
				OPTION_FLAG("no-snapshot", 0, &o->no_snapshot,
					    "take no snapshots of who holds what"),
				OPTION_LIST("plugin", 0, &o->decoders.files, "FILE",
					    "add this plugin's decoder"),
				OPTION_FLAG("page", 0, &o->page, "as in perf: -e page"),
				OPTION_FLAG("slab", 0, &o->ignored, NULL),
				{ NULL },
			});
	options_add(options,
		    (struct option_entry[]){
			    OPTION_TEXT("duration", 'd', &o->duration, "SECONDS",
					"end after this long"),
			    OPTION_TEXT("source", 0, &o->source, "auto|bpf|perf",
					"how to trace (auto: with BPF if possible)"),
			    OPTION_TEXT("ring-size", 'm', &o->ring, "SIZE",
					"the size of each CPU's event buffer, such as 64M"),
			    OPTION_ROOTFS(&o->rootfs),
			    OPTION_FLAG("all-cpus", 'a', &o->ignored, NULL),
			    OPTION_FLAG("all-cgroups", 0, &o->ignored, NULL),
			    OPTION_FLAG("namespaces", 0, &o->ignored, NULL),
			    { NULL },
		    });
}

static bool parse_ring(const char *text, uint64_t *bytes, GError **error)
{
	if (!parse_size("-m", text, bytes, error))
		return false;
	/* As in perf, a number without a suffix counts pages, if it is below the page size. */
	if (text && *bytes < (uint64_t)getpagesize() && !text[strspn(text, "0123456789")])
		*bytes *= getpagesize();
	return *bytes <= LARGEST_RING ||
	       fail_usage(error, "-m: a ring of %s is too large\nThe limit is 1G for each CPU.",
			  text);
}

bool tracing_options_parse(const struct tracing_options *tracing, struct tracer_options *settings,
			   uint64_t *duration, GError **error)
{
	unsigned int source = SOURCE_AUTO;

	if (!parse_choice("--source", tracing->source, "auto|bpf|perf", &source, error) ||
	    !parse_ring(tracing->ring, &settings->ring_bytes, error) ||
	    !parse_period("-d", tracing->duration, SECOND, duration, error))
		return false;
	settings->source = source;
	if (tracing->sample && source == SOURCE_PERF)
		return fail_usage(
			error,
			"sampling needs BPF, as perf would hand over every event\nLeave out --source=perf.");
	if (tracing->no_snapshot)
		settings->snapshots = SNAPSHOTS_NONE;
	settings->sample = tracing->sample;
	settings->user_stacks = tracing->user_stacks;
	settings->stacks = tracing->stacks || tracing->user_stacks || tracing->sample;
	settings->cgroups = tracing->cgroups;
	settings->filters = tracing->filters;
	settings->cpus = tracing->cpus;
	settings->rootfs = confinement_leave(tracing->rootfs, error);
	return settings->rootfs;
}

static bool are_sampled(const struct decoder_choice *choice)
{
	for (char **list = choice->names; list && *list; list++)
		if (!g_regex_match_simple("^(slab|page|percpu|[, ])*$", *list,
					  G_REGEX_CASELESS | G_REGEX_RAW, 0))
			return false;
	return !choice->files && !choice->no_slab;
}

Decoders *tracing_options_load_decoders(const struct tracing_options *tracing, GError **error)
{
	struct decoder_choice choice = tracing->decoders;
	g_auto(GStrv) names = g_strdupv(choice.names);

	if (tracing->sample && !are_sampled(&choice)) {
		fail_usage(
			error,
			"a sample is always of the slab, pages and percpu memory\nLeave out -e, --plugin and --no-slab, or --sample.");
		return NULL;
	}
	if (tracing->page)
		options_append(&names, "page");
	choice.names = tracing->sample ? (char *[]){ "page", "percpu", NULL } : names;
	return decoders_load(&choice, false, error);
}
