/* SPDX-License-Identifier: MIT */
/* Stands for the BPF source in a build without it: opening fails, so nothing else is reached. */
#include "base/error.h"
#include "source/bpf/counters.h"
#include "source/bpf/events.h"

static void *refuse(GError **error)
{
	fail(error, "this kmem was built without BPF");
	return NULL;
}

struct bpf_events *bpf_events_open(const struct source_request *request, const Bindings *bindings,
				   GError **error)
{
	return refuse(error);
}

void bpf_events_free(struct bpf_events *events)
{
}

const char *bpf_events_hooks_refused(const struct bpf_events *events)
{
	g_assert_not_reached();
}

void bpf_events_describe(const struct bpf_events *events, struct sink *sink)
{
	g_assert_not_reached();
}

struct ring_reader *bpf_events_reader(struct bpf_events *events, struct cpu_range cpus,
				      struct interner *interner, struct sink *sink, GError **error)
{
	return refuse(error);
}

struct bpf_counters *bpf_counters_open(const struct hierarchies *hierarchies,
				       const struct gfp_masks *gfp, unsigned int max_cgroups,
				       GError **error)
{
	return refuse(error);
}

void bpf_counters_free(struct bpf_counters *counters)
{
}

bool bpf_counters_collect(struct bpf_counters *counters, count_visitor visit, void *data,
			  GError **error)
{
	return refuse(error);
}

void bpf_events_reject_cgroup(struct bpf_events *events, uint64_t key)
{
	g_assert_not_reached();
}

void bpf_events_reset_misses(struct bpf_events *events)
{
	g_assert_not_reached();
}

uint64_t bpf_events_misses(struct bpf_events *events)
{
	g_assert_not_reached();
}

void bpf_counters_enable(struct bpf_counters *counters, bool on)
{
	g_assert_not_reached();
}

uint64_t bpf_counters_missed(struct bpf_counters *counters)
{
	g_assert_not_reached();
}
