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

struct live_options {
	const Decoders *decoders;
	enum source_choice source;
	uint64_t ring_bytes; /* 0 chooses */
	bool stacks;
	char **cgroups;	  /* -G, or NULL */
	const char *cpus; /* -C, or NULL */
	bool books;	  /* take snapshots of the kernel's own figures */
	/*
	 * If not 0, only count allocations by cgroup. With BPF that happens in live_counters(), for
	 * up to this many cgroups, and the recording has no events.
	 */
	unsigned int count_cgroups;
};

typedef struct live Live;

/* Does all that can fail. Nothing is recorded yet. What @options points to must outlive it. */
Live *live_open(const struct live_options *options, GError **error);
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

/* "bpf" or "perf". */
const char *live_source(const Live *live);
/* Why it is not BPF, when that was left to choose, or NULL. */
const char *live_fallback_reason(const Live *live);
/* Why bulk and RCU frees are not recorded, or NULL if they are. */
const char *live_hidden_frees_reason(const Live *live);
/* NULL unless the kernel does the counting. */
struct bpf_counters *live_counters(const Live *live);

/* From here on the recording piles up, to a bound, for live_pump() to give to @sink. */
void live_start(Live *live, struct sink *sink);
void live_pump(Live *live);

/* Ends the recording now, and gives the sink the rest of it. */
void live_stop(Live *live);
