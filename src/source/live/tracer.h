/* SPDX-License-Identifier: MIT */
/* A recording of this machine: chooses the sources, runs their threads, and merges what they give.
 */
#pragma once

#include "decode/decoders.h"
#include "model/sink.h"
#include "source/bpf/counters.h"

enum source_choice {
	SOURCE_AUTO,
	SOURCE_BPF,
	SOURCE_PERF,
};

struct tracer_options {
	const Decoders *decoders;
	enum source_choice source;
	uint64_t ring_bytes; /* 0 chooses */
	bool stacks;
	char **cgroups;	   /* -G, or NULL */
	const char *cpus;  /* -C, or NULL */
	bool memory_stats; /* take snapshots of the kernel's own figures */
	/*
	 * If not 0, only count allocations by cgroup. With BPF that happens in tracer_counters(),
	 * for up to this many cgroups, and the recording has no events.
	 */
	unsigned int count_cgroups;
};

typedef struct tracer Tracer;

/* Does all that can fail. Nothing is recorded yet. What @options points to must outlive it. */
Tracer *tracer_open(const struct tracer_options *options, GError **error);
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* "bpf" or "perf". */
const char *tracer_source(const Tracer *tracer);
/* Why it is not BPF, when that was left to choose, or NULL. */
const char *tracer_fallback_reason(const Tracer *tracer);
/* Why bulk and RCU frees are not recorded, or NULL if they are. */
const char *tracer_no_hooks_reason(const Tracer *tracer);
/* NULL unless the kernel does the counting. */
struct bpf_counters *tracer_counters(const Tracer *tracer);

/* From here on the recording piles up, to a bound, for tracer_pump() to give to @sink. */
void tracer_start(Tracer *tracer, struct sink *sink);
void tracer_pump(Tracer *tracer);

/* Ends the recording now, and gives the sink the rest of it. */
void tracer_stop(Tracer *tracer);
