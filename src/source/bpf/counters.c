/* SPDX-License-Identifier: MIT */
#include "source/bpf/counters.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/error.h"
#include "source/bpf/loader.h"

/* After shared.h, whose types it uses. */
#include "source/bpf/counters.skel.h"

/* An LRU map hands its entries to the CPUs in batches of half this many. */
#define ANNOUNCEMENTS_PER_CPU 256

/* For interrupts, and for the cgroups that find the map full. */
static const struct count_key fixed_keys[] = { { 0 }, { OVERFLOW_CGROUP } };

/* The key comes first, so that the whole serves as one. */
struct total {
	struct count_key key;
	struct count count;
	bool put_off;
};

struct bpf_counters {
	struct counters_bpf *skeleton;
	struct loader *loader;
	unsigned int max_cgroups;
	unsigned int legacy_hierarchy;
	int n_cpus;
	struct counts *per_cpu;
	GHashTable *totals; /* as of the previous collection */
};

static guint key_hash(const void *data)
{
	const struct count_key *key = data;

	return (guint)(key->cgroup * 31 + key->legacy_cgroup);
}

static gboolean key_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct count_key)) == 0;
}

static bool open_skeleton(const struct bpf_object_open_opts *options, struct bpf_parts *parts,
			  void *data)
{
	struct bpf_counters *counters = data;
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

static bool add_fixed_keys(const struct bpf_counters *counters, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_keys); i++)
		if (bpf_map_update_elem(bpf_map__fd(counters->skeleton->maps.counts),
					&fixed_keys[i], counters->per_cpu, BPF_ANY) < 0)
			return fail_errno(error, NULL, "cannot set up the BPF counters");
	return true;
}

/* One controller of the first v1 hierarchy that has any, as the kernel's enum spells it. */
static char *choose_legacy(struct bpf_counters *counters, const struct hierarchies *hierarchies)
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

struct bpf_counters *bpf_counters_open(const struct hierarchies *hierarchies,
				       const struct gfp_masks *gfp, unsigned int max_cgroups,
				       GError **error)
{
	struct bpf_counters *counters = g_new0(struct bpf_counters, 1);
	g_autofree char *controller = choose_legacy(counters, hierarchies);
	const struct bpf_client client = {
		.config.gfp = *gfp,
		.legacy_controller = controller,
		.open = open_skeleton,
		.data = counters,
	};

	counters->max_cgroups = max_cgroups;
	counters->n_cpus = MAX(libbpf_num_possible_cpus(), 1);
	counters->per_cpu = g_new0(struct counts, counters->n_cpus);
	counters->totals = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	counters->loader = loader_new(&client, error);
	if (counters->loader && add_fixed_keys(counters, error))
		return counters;
	bpf_counters_free(counters);
	return NULL;
}

void bpf_counters_free(struct bpf_counters *counters)
{
	if (!counters)
		return;
	loader_free(counters->loader);
	counters_bpf__destroy(counters->skeleton);
	g_hash_table_unref(counters->totals);
	g_free(counters->per_cpu);
	g_free(counters);
}

static struct count sum_cpus(const struct bpf_counters *counters)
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
static struct cgroup_count growth_since(const struct bpf_counters *counters,
					const struct total *total, struct count now)
{
	struct cgroup_count growth = {
		.put_off = total->put_off,
		.allocs = now.allocs - total->count.allocs,
		.requested = now.requested - total->count.requested,
		.allocated = now.allocated - total->count.allocated,
		.failed = now.failed - total->count.failed,
	};

	if (!total->key.cgroup) {
		growth.kind = COUNT_INTERRUPT;
	} else if (total->key.cgroup == OVERFLOW_CGROUP) {
		growth.kind = COUNT_OVERFLOW;
	} else {
		growth.cgroups[0] = CGROUP_KEY(HIERARCHY_UNIFIED, total->key.cgroup);
		growth.cgroups[1] =
			CGROUP_KEY(counters->legacy_hierarchy, total->key.legacy_cgroup);
	}
	return growth;
}

bool bpf_counters_collect(struct bpf_counters *counters, count_visitor visit, void *data,
			  GError **error)
{
	int fd = bpf_map__fd(counters->skeleton->maps.counts);
	struct count_key key;
	struct total *total;
	GHashTableIter iter;

	for (void *previous = NULL; bpf_map_get_next_key(fd, previous, &key) == 0; previous = &key)
		if (!g_hash_table_contains(counters->totals, &key))
			g_hash_table_add(counters->totals,
					 g_memdup2(&(struct total){ key }, sizeof(*total)));
	g_hash_table_iter_init(&iter, counters->totals);
	while (g_hash_table_iter_next(&iter, (void **)&total, NULL)) {
		struct cgroup_count growth;
		enum count_verdict verdict;
		struct count now;

		if (bpf_map_lookup_elem(fd, &total->key, counters->per_cpu) < 0)
			return fail_errno(error, NULL, "cannot read the BPF counters");
		now = sum_cpus(counters);
		growth = growth_since(counters, total, now);
		verdict = visit(&growth, data);
		total->put_off = verdict == COUNT_LATER;
		if (verdict == COUNT_TAKEN) {
			total->count = now;
		} else if (verdict == COUNT_TAKEN_LAST) {
			bpf_map_delete_elem(fd, &total->key);
			g_hash_table_iter_remove(&iter);
		}
	}
	return true;
}

void bpf_counters_enable(struct bpf_counters *counters, bool on)
{
	if (on)
		loader_reset_misses(counters->loader);
	__atomic_store_n(&counters->skeleton->data->counting, on, __ATOMIC_SEQ_CST);
}

uint64_t bpf_counters_missed(struct bpf_counters *counters)
{
	return loader_misses(counters->loader);
}
