/* SPDX-License-Identifier: MIT */
/* Records this machine: chooses the sources, runs their threads, and merges what they give. */
#pragma once

#include "decode/decoders.h"
#include "model/sink.h"
#include "source/bpf/source.h"
#include "source/live/snapshotter.h"

enum source_choice {
	SOURCE_AUTO,
	SOURCE_BPF,
	SOURCE_PERF,
};

struct tracer_options {
	const Decoders *decoders;
	const char *rootfs;
	enum source_choice source;
	const struct bpf_class
		*bpf; /* what to load, unless the source is perf; NULL traces no allocations */
	uint64_t ring_bytes; /* 0 chooses */
	bool stacks, user_stacks;
	bool sample;	  /* with the decoders of pages and percpu memory, and no others */
	bool only_stores; /* so samples may reach the sink seconds late */
	bool starts_paused;
	char **cgroups;			   /* -G, or NULL */
	const char *cpus;		   /* -C, or NULL */
	char **filters;			   /* --filter, or NULL */
	const struct prefilter *prefilter; /* or NULL */
	bool memory_stats;		   /* note the caches and the free pages at the end too */
	bool details;			   /* the holders' examples have file names and addresses */
	bool no_tasks;			   /* leave out the tasks' names and namespaces */
	unsigned int max_cgroups;	   /* for bpf_counters */
	enum snapshot_plan snapshots;
	uint64_t snapshot_interval; /* see snapshotter_new() */
	bool (*wants_end)(void);    /* whether the user will not wait for the last scan */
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

/* From here on the recording piles up, to a bound, for tracer_pump() to give to @sink. */
void tracer_start(Tracer *tracer, struct sink *sink);
void tracer_pump(Tracer *tracer);

/* For sampling. While it is paused, no program is attached. It resumes with no object sampled. */
bool tracer_pause(Tracer *tracer, bool paused, GError **error);

/* Gives @sink each task's cgroups, in those hierarchies for which events carry none. */
void tracer_describe_tasks(const Tracer *tracer, struct sink *sink);

/* Gives @take_row what was counted in the kernel since the last call, if anything is. */
bool tracer_collect(Tracer *tracer, struct catalog *catalog,
		    void (*take_row)(const struct row *row, void *data), void *data,
		    GError **error);

/* Ends the recording now, and gives the sink the rest of it. */
void tracer_stop(Tracer *tracer);
