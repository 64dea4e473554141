/* SPDX-License-Identifier: MIT */
#include "source/bpf/counters.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "model/error.h"
#include "source/bpf/loader.h"

/* Built in by tools/embed. */
extern const char counters_bpf_o[];
extern const size_t counters_bpf_o_size;

/* For interrupts, and for the cgroups that find the map full. */
static const struct count_key fixed_keys[] = { { 0 }, { OVERFLOW_CGROUP } };

/* The key comes first, so that the whole serves as one. */
struct total {
	struct count_key key;
	struct count count;
	bool put_off;
};

struct bpf_counters {
	struct loaded_bpf *loaded;
	unsigned int max_cgroups;
	unsigned int legacy_slot;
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

static void size_maps(struct bpf_object *object, void *data)
{
	const struct bpf_counters *counters = data;

	bpf_map__set_max_entries(loader_map(object, "counts"),
				 counters->max_cgroups + G_N_ELEMENTS(fixed_keys));
}

static int fill_maps(struct bpf_object *object, void *data)
{
	const struct bpf_counters *counters = data;
	int result = 0;

	for (size_t i = 0; !result && i < G_N_ELEMENTS(fixed_keys); i++)
		result = bpf_map_update_elem(bpf_map__fd(loader_map(object, "counts")),
					     &fixed_keys[i], counters->per_cpu, BPF_ANY);
	return result;
}

/* One controller of the first v1 hierarchy that has any, as the kernel's enum spells it. */
static char *choose_legacy(struct bpf_counters *counters, const struct hierarchies *hierarchies)
{
	for (unsigned int slot = 1; slot < hierarchies->count; slot++) {
		const char *controllers = hierarchies->slots[slot].controllers;

		if (g_str_has_prefix(controllers, "name="))
			continue;
		counters->legacy_slot = slot;
		if (g_str_has_prefix(controllers, "blkio"))
			return g_strdup("io");
		return g_strndup(controllers, strcspn(controllers, ","));
	}
	return NULL;
}

struct bpf_counters *bpf_counters_open(const struct hierarchies *hierarchies,
				       unsigned int max_cgroups, GError **error)
{
	struct bpf_counters *counters = g_new0(struct bpf_counters, 1);
	g_autofree char *controller = choose_legacy(counters, hierarchies);
	struct bpf_image image = {
		.bytes = counters_bpf_o,
		.size = counters_bpf_o_size,
		.legacy_controller = controller,
		.size_maps = size_maps,
		.fill_maps = fill_maps,
		.data = counters,
	};

	counters->max_cgroups = max_cgroups;
	counters->n_cpus = MAX(libbpf_num_possible_cpus(), 1);
	counters->per_cpu = g_new0(struct counts, counters->n_cpus);
	counters->totals = g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
	counters->loaded = loader_load(&image, error);
	if (counters->loaded)
		return counters;
	bpf_counters_free(counters);
	return NULL;
}

void bpf_counters_free(struct bpf_counters *counters)
{
	if (!counters)
		return;
	loader_free(counters->loaded);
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
		growth.cgroups[0] = CGROUP_KEY(SLOT_UNIFIED, total->key.cgroup);
		growth.cgroups[1] = CGROUP_KEY(counters->legacy_slot, total->key.legacy_cgroup);
	}
	return growth;
}

bool bpf_counters_collect(struct bpf_counters *counters, count_visitor visit, void *data,
			  GError **error)
{
	int fd = bpf_map__fd(loader_map(counters->loaded->object, "counts"));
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

uint64_t bpf_counters_missed(const struct bpf_counters *counters)
{
	return loader_misses(counters->loaded);
}
