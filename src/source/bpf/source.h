/* SPDX-License-Identifier: MIT */
/* The sets of BPF programs that can take the slab's tracepoints over from perf. */
#pragma once

#include "decode/binding.h"
#include "model/row.h"
#include "model/symbols.h"
#include "source/drainer.h"
#include "source/intern.h"
#include "source/request.h"
#include "source/user/stack_copies.h"

/* The slab decoder is the first, and so is its domain. */
#define SLAB_DOMAIN 0

/* A loaded set. Each class has a structure of its own that begins with this. */
struct bpf_source {
	const struct bpf_class *class;
	struct loader *loader;
	/* Why the hooks on bulk and RCU operations are not attached, or NULL if they are. */
	const char *hooks_refused;
	uint64_t own_bytes; /* the kernel memory that its rings take */
};

/* A reading of the counters that the programs keep in the kernel. */
struct collection {
	struct catalog *catalog; /* which knows the cgroups */
	void (*take_row)(const struct row *row, void *data);
	void *data;
	bool last; /* the recording has ended, so no more news of cgroups will come */
};

struct bpf_class {
	/* Attaches the programs, which stay idle. The slab must be among @bindings. */
	struct bpf_source *(*open)(const struct source_request *request, const Bindings *bindings,
				   GError **error);
	/* Its readers must be freed first. */
	void (*free)(struct bpf_source *source);
	/* Called as the recording starts and ends. */
	void (*enable)(struct bpf_source *source, bool on);
	/* The events since then that no program has seen. */
	uint64_t (*misses)(struct bpf_source *source);

	/* A class that gives events has these. A reader drains the rings of @cpus. */
	struct ring_reader *(*open_reader)(struct bpf_source *source, struct cpu_range cpus,
					   struct interner *interner, struct sink *sink,
					   GError **error);
	/* Whether the programs record this tracepoint of a plugin, so that perf need not. */
	bool (*takes_over)(const struct bpf_source *source, const struct binding *binding);
	/* Defines the event types that no decoder has. */
	void (*describe)(const struct bpf_source *source, struct sink *sink);
	/* Lets the programs unwind the kernel's stack themselves. @symbols may be NULL. */
	void (*start_unwinder)(struct bpf_source *source, const Symbols *symbols);
	/* Stores how they did, once: at the @last call, or as soon as they have had to stop. */
	void (*describe_unwinder)(struct bpf_source *source, bool last, struct sink *sink);
	/* For a request with user stacks. The result must be freed before the source. */
	struct stack_copies *(*open_copies)(struct bpf_source *source, GError **error);

	/* The programs record a new cgroup until this tells them that -G leaves it out. */
	void (*reject_cgroup)(struct bpf_source *source, uint64_t key);

	/* Detaches the programs, or attaches them again with no object sampled yet. */
	bool (*pause)(struct bpf_source *source, bool paused, GError **error);
	/*
	 * Culls the live samples if they are many, which @sink is told. Also halves every
	 * probability this many times more, until it is called again.
	 */
	void (*thin)(struct bpf_source *source, unsigned int halvings, struct sink *sink);
	/* Whether a bound has ever thinned a slow site. */
	bool (*was_crowded)(const struct bpf_source *source);

	/* A class that gives rows has this. They hold what was counted since the last call. */
	bool (*collect)(struct bpf_source *source, const struct collection *collection,
			GError **error);
};

/* Records slab, page and percpu events, and with function tracing those without a tracepoint. */
extern const struct bpf_class bpf_events;
/* Counts the slab's allocations by cgroup, inside the kernel. */
extern const struct bpf_class bpf_counters;
