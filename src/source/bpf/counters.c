/* SPDX-License-Identifier: MIT */
/* Loads the programs of counters.bpf.c, and makes rows of their map. */
#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "host/files.h"
#include "source/bpf/loader.h"
#include "source/bpf/source.h"

/* After shared.h, whose types it uses. */
#include "source/bpf/counters.skel.h"

/* An LRU map hands its entries to the CPUs in batches of half this many. */
#define ANNOUNCEMENTS_PER_CPU 256

/* For interrupts, and for the cgroups that find the map full. */
static const struct count_key fixed_keys[] = { { 0 }, { OVERFLOW_CGROUP } };

/* An entry of the kernel's map, as far as it has been handed over. The key must come first. */
struct total {
	struct count_key key;
	struct count count;
	bool waited; /* its cgroup had no path at the previous collection */
};

struct counter_source {
	struct bpf_source source;
	struct counters_bpf *skeleton;

	unsigned int max_cgroups;
	unsigned int legacy_hierarchy;
	int n_cpus;
	struct counts *per_cpu;
	GHashTable *totals; /* as of the previous collection */
};

static bool open_skeleton(const struct bpf_object_open_opts *options, struct bpf_parts *parts,
			  void *data)
{
	struct counter_source *counters = data;
	struct counters_bpf *opened;

	counters_bpf__destroy(counters->skeleton);
	counters->skeleton = opened = counters_bpf__open_opts(options);
	if (!opened)
		return false;
	bpf_map__set_max_entries(opened->maps.counts,
				 counters->max_cgroups + G_N_ELEMENTS(fixed_keys));
	bpf_map__set_max_entries(opened->maps.announcements,
				 ANNOUNCEMENTS_PER_CPU * counters->n_cpus);
	*parts = BPF_PARTS(opened, { COPIES_OF(opened, on_kmalloc) },
			   { COPIES_OF(opened, on_cache_alloc) },
			   { COPIES_OF(opened, on_bulk_alloc), "kmem_cache_alloc_bulk" });
	return true;
}

static bool add_fixed_keys(const struct counter_source *counters, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_keys); i++)
		if (bpf_map_update_elem(bpf_map__fd(counters->skeleton->maps.counts),
					&fixed_keys[i], counters->per_cpu, BPF_ANY) < 0)
			return fail_errno(error, NULL, "cannot set up the BPF counters");
	return true;
}

/* One controller of the first v1 hierarchy that has any, as the kernel's enum spells it. */
static char *choose_legacy(struct counter_source *counters, const struct hierarchies *hierarchies)
{
	for (unsigned int hierarchy = 1; hierarchy < hierarchies->count; hierarchy++) {
		const char *controllers = hierarchies->all[hierarchy].controllers;

		if (g_str_has_prefix(controllers, "name="))
			continue;
		counters->legacy_hierarchy = hierarchy;
		if (g_str_has_prefix(controllers, "blkio"))
			return g_strdup("io");
		return g_strndup(controllers, strcspn(controllers, ","));
	}
	return NULL;
}

static void free_source(struct bpf_source *source)
{
	struct counter_source *counters = (struct counter_source *)source;

	loader_free(source->loader);
	counters_bpf__destroy(counters->skeleton);
	g_hash_table_unref(counters->totals);
	g_free(counters->per_cpu);
	g_free(counters);
}

static struct bpf_source *open_source(const struct source_request *request,
				      const Bindings *bindings, GError **error)
{
	struct counter_source *counters = g_new0(struct counter_source, 1);
	g_autofree char *controller = choose_legacy(counters, request->hierarchies);
	const struct bpf_client client = {
		.config.gfp = bindings->gfp,
		.legacy_controller = controller,
		.open = open_skeleton,
		.data = counters,
	};

	counters->source.class = &bpf_counters;
	counters->max_cgroups = request->max_cgroups;
	counters->n_cpus = MAX(libbpf_num_possible_cpus(), 1);
	counters->per_cpu = g_new0(struct counts, counters->n_cpus);
	counters->totals = pairs_new(g_free);
	if (loader_open(&counters->source, &client, error) && add_fixed_keys(counters, error))
		return &counters->source;
	free_source(&counters->source);
	return NULL;
}

static struct count sum_cpus(const struct counter_source *counters)
{
	struct count sum = { 0 };

	for (int cpu = 0; cpu < counters->n_cpus; cpu++) {
		for (size_t i = 0; i < G_N_ELEMENTS(counters->per_cpu->by_program); i++) {
			const struct count *count = &counters->per_cpu[cpu].by_program[i];

			sum.allocs += count->allocs;
			sum.requested += count->requested;
			sum.allocated += count->allocated;
			sum.failed += count->failed;
		}
	}
	return sum;
}

/* The kernel's counters are never reset, which would lose what came between a read and a write. */
static struct counters growth(struct count before, struct count now)
{
	return (struct counters){ .allocs = now.allocs - before.allocs,
				  .bytes_req = now.requested - before.requested,
				  .bytes_alloc = now.allocated - before.allocated,
				  .failed = now.failed - before.failed };
}

/* Hands over what @total has grown by. Returns whether its cgroup is dead, so that it can go. */
static bool hand_over(const struct counter_source *counters, struct total *total,
		      const struct collection *collection)
{
	const uint64_t keys[] = { CGROUP_KEY(HIERARCHY_UNIFIED, total->key.cgroup),
				  CGROUP_KEY(counters->legacy_hierarchy,
					     total->key.legacy_cgroup) };
	struct count now = sum_cpus(counters);
	struct row row = { .counters = growth(total->count, now) };
	bool idle = !row.counters.allocs && !row.counters.failed;
	bool dead = false;

	row.attribution.domain = collection->catalog->domains[SLAB_DOMAIN];
	row.attribution.interrupt = !total->key.cgroup;
	row.attribution.overflow = total->key.cgroup == OVERFLOW_CGROUP;
	for (size_t i = 0; !row.attribution.overflow && i < G_N_ELEMENTS(keys); i++) {
		struct cgroup *cgroup = catalog_cgroup(collection->catalog, keys[i]);

		/* The news of a cgroup that was just made may still be on its way. */
		if (cgroup && !cgroup->path && !total->waited && !collection->last) {
			total->waited = true;
			return false;
		}
		/* One that came and went while records were being lost is never said to be gone. */
		if (cgroup && !cgroup->path && idle)
			cgroup->gone = host_now();
		dead |= cgroup && cgroup->gone;
		row.attribution.cgroup = cgroup_prefer(row.attribution.cgroup, cgroup);
	}
	collection->take_row(&row, collection->data);
	total->count = now;
	total->waited = false;
	return dead;
}

static bool collect(struct bpf_source *source, const struct collection *collection, GError **error)
{
	struct counter_source *counters = (struct counter_source *)source;
	int fd = bpf_map__fd(counters->skeleton->maps.counts);
	struct count_key key;
	struct total *total;
	GHashTableIter iter;

	for (void *previous = NULL; bpf_map_get_next_key(fd, previous, &key) == 0; previous = &key)
		pairs_get(counters->totals, &(struct total){ key });
	g_hash_table_iter_init(&iter, counters->totals);
	while (g_hash_table_iter_next(&iter, (void **)&total, NULL)) {
		if (bpf_map_lookup_elem(fd, &total->key, counters->per_cpu) < 0)
			return fail_errno(error, NULL, "cannot read the BPF counters");
		if (hand_over(counters, total, collection)) {
			bpf_map_delete_elem(fd, &total->key);
			g_hash_table_iter_remove(&iter);
		}
	}
	return true;
}

static void enable(struct bpf_source *source, bool on)
{
	struct counter_source *counters = (struct counter_source *)source;

	if (on)
		loader_reset_misses(source->loader);
	__atomic_store_n(&counters->skeleton->data->counting, on, __ATOMIC_SEQ_CST);
}

const struct bpf_class bpf_counters = {
	.open = open_source,
	.free = free_source,
	.enable = enable,
	.misses = loader_misses,
	.collect = collect,
};
