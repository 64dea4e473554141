/* SPDX-License-Identifier: MIT */
/* The options that record, top and stat share, which say what to trace, how, and for how long. */
#pragma once

#include "cli/options.h"
#include "source/live/tracer.h"

#define OPTION_USER_STACKS(flag) \
	OPTION_FLAG("user-stacks", 0, flag, "add the application's frames to the kernel's stack")

struct tracing_options {
	struct decoder_choice decoders;
	char **cgroups, **filters;
	char *cpus, *source, *ring, *duration, *rootfs;
	gboolean stacks, user_stacks, sample, page, no_snapshot, ignored;
};

/*
 * Adds -d, -m, --source, --rootfs, and perf's flags that kmem ignores. With @selection, it also
 * adds the options that choose the events, such as -g, -G and -e.
 */
void tracing_options_add(Options *options, struct tracing_options *o, bool selection);

/* Fills in @settings, except for its decoders. It leaves @duration alone if there is no -d. */
bool tracing_options_parse(const struct tracing_options *tracing, struct tracer_options *settings,
			   uint64_t *duration, GError **error);

/* The caller frees the result. */
Decoders *tracing_options_load_decoders(const struct tracing_options *tracing, GError **error);
