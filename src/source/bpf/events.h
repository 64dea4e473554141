/* SPDX-License-Identifier: MIT */
/* The BPF source: records the slab's events, and with function tracing its hidden ones too. */
#pragma once

#include "decode/binding.h"
#include "source/drainer.h"
#include "source/intern.h"
#include "source/request.h"

struct bpf_events;

/* Attaches the programs, which stay idle until a reader starts. The slab must be among @bindings.
 */
struct bpf_events *bpf_events_open(const struct source_request *request, const Bindings *bindings,
				   GError **error);
/* Its readers must be freed first. */
void bpf_events_free(struct bpf_events *events);

/* Why bulk and RCU frees are not recorded, or NULL if they are. */
const char *bpf_events_hooks_refused(const struct bpf_events *events);

/* Defines the event types that no decoder has. */
void bpf_events_describe(const struct bpf_events *events, struct sink *sink);

/* Spares the rings a new cgroup, which the programs record until they hear that -G leaves it out.
 */
void bpf_events_reject_cgroup(struct bpf_events *events, uint64_t key);

/* See loader.h. */
void bpf_events_reset_misses(struct bpf_events *events);
uint64_t bpf_events_misses(struct bpf_events *events);

/* A reader for one reader's CPUs. */
struct ring_reader *bpf_events_reader(struct bpf_events *events, struct cpu_range cpus,
				      struct interner *interner, struct sink *sink, GError **error);
