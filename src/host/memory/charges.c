/* SPDX-License-Identifier: MIT */
#include "host/memory/charges.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "host/files.h"
#include "model/catalog.h"

/* cgroup v1 shows the lack of a limit as a number near 2^63. */
#define LARGEST_LIMIT (UINT64_C(1) << 62)
#define LONGEST_FILE_NAME sizeof("/memory.kmem.tcp.usage_in_bytes")

static void charge_free(void *data)
{
	g_free(((struct charge *)data)->path);
	g_free(data);
}

/* "anon" lacks the swap cache that nobody maps. The lists of user pages have it, but they lag. */
static int64_t user_bytes(const char *stat)
{
	int64_t listed = host_count(stat, "active_anon") + host_count(stat, "inactive_anon") +
			 host_count(stat, "active_file") + host_count(stat, "inactive_file") +
			 host_count(stat, "unevictable");

	return MAX(host_count(stat, "anon") + host_count(stat, "file"), listed);
}

static struct charged_bytes divide(uint64_t used, int64_t anon, int64_t file, int64_t shmem)
{
	return (struct charged_bytes){ (int64_t)used, 0, anon, file - shmem, shmem };
}

static bool lacks_tasks(const char *directory)
{
	g_autofree char *tasks = host_read("%s/cgroup.procs", directory);

	return tasks && !*tasks;
}

/* Each file takes time, so those that the parent's figures rule out are not read. */
static bool read_unified(const char *directory, struct charge *charge, unsigned int *told)
{
	static const char *const names[N_KINDS] = {
		[KIND_SLAB] = "slab",
		[KIND_STACKS] = "kernel_stack",
		[KIND_PAGETABLES] = "pagetables",
		[KIND_PERCPU] = "percpu",
		[KIND_VMALLOC] = "vmalloc",
		[KIND_SOCK] = "sock",
	};
	g_autofree char *stat = host_read("%s/memory.stat", directory);
	bool may_have_dying = !charge->parent || charge->parent->dying > 0;
	g_autofree char *counts =
		stat && may_have_dying ? host_read("%s/cgroup.stat", directory) : NULL;
	int64_t kernel = host_figure(stat, "kernel");

	if (!stat)
		return false;
	for (enum kind kind = 0; kind < N_KINDS; kind++) {
		int64_t bytes = names[kind] ? host_figure(stat, names[kind]) : -1;

		*told |= (bytes >= 0) << kind;
		charge->bytes[kind] = MAX(bytes, 0);
	}
	*told |= (kernel >= 0) << KIND_PAGES;
	charge->bytes[KIND_PAGETABLES] += host_count(stat, "sec_pagetables");
	charge->reclaimable = host_count(stat, "slab_reclaimable");
	charge->zswap = host_count(stat, "zswap");
	charge->dying = host_count(counts, "nr_dying_descendants");
	charge->limit = host_read_number(directory, "memory.max");
	charge->own =
		divide(host_read_number(directory, "memory.current"), host_count(stat, "anon"),
		       host_count(stat, "file"), host_count(stat, "shmem"));
	charge->in_use = charge->own.used - host_count(stat, "active_file") -
			 host_count(stat, "inactive_file") - charge->reclaimable;
	charge->has_no_tasks = charge->parent && charge->own.shmem && lacks_tasks(directory);
	/* Before Linux 5.18 there is no such line, and the kernel has what the users have not. */
	charge->total = kernel >= 0 ? kernel + charge->bytes[KIND_SOCK] :
				      charge->own.used - user_bytes(stat);
	return true;
}

/* Sockets count here only under a limit of their own, so they are as good as untold. */
static bool read_legacy(const char *directory, struct charge *charge)
{
	g_autofree char *stat = host_read("%s/memory.stat", directory);
	uint64_t limit = host_read_number(directory, "memory.limit_in_bytes");

	charge->bytes[KIND_SOCK] = host_read_number(directory, "memory.kmem.tcp.usage_in_bytes");
	charge->total = host_read_number(directory, "memory.kmem.usage_in_bytes") +
			charge->bytes[KIND_SOCK];
	charge->limit = limit < LARGEST_LIMIT ? limit : 0;
	charge->own = divide(host_read_number(directory, "memory.usage_in_bytes"),
			     host_count(stat, "total_rss"), host_count(stat, "total_cache"),
			     host_count(stat, "total_shmem"));
	charge->in_use = charge->own.used - host_count(stat, "total_active_file") -
			 host_count(stat, "total_inactive_file");
	return true;
}

bool charge_read(const char *directory, bool legacy, struct charge *charge, unsigned int *told)
{
	return legacy ? read_legacy(directory, charge) : read_unified(directory, charge, told);
}

static void take_from_parent(struct charge *parent, const struct charge *child)
{
	parent->total -= child->total;
	for (enum kind kind = 0; kind < N_KINDS; kind++)
		parent->bytes[kind] -= child->bytes[kind];
	parent->reclaimable -= child->reclaimable;
	parent->zswap -= child->zswap;
	parent->dying -= child->dying;
	parent->own.used -= child->own.used;
	parent->own.anon -= child->own.anon;
	parent->own.cache -= child->own.cache;
	parent->own.shmem -= child->own.shmem;
}

static void read_cgroup(uint64_t key, const char *path, void *data)
{
	Charges *charges = data;
	g_autofree char *directory = g_strconcat(charges->mount, path, NULL);
	g_autofree char *above = g_path_get_dirname(path);
	struct charge *parent = g_hash_table_lookup(charges->by_path, above);
	struct charge found = { key, .parent = parent };
	struct charge *charge;

	if (strlen(directory) + LONGEST_FILE_NAME >= PATH_MAX) {
		charges->too_deep++;
		return;
	}
	/* A cgroup without the controller has no such files. The one above pays for it. */
	if (!charge_read(directory, charges->legacy, &found, &charges->told))
		return;
	found.path = g_strdup(path);
	found.own.kernel = found.total;
	found.with_children = found.own;
	charge = g_memdup2(&found, sizeof(found));
	if (parent)
		take_from_parent(parent, charge);
	/* On v2, only the root can have both tasks and children with the controller. */
	if (parent && parent->parent && !charges->legacy)
		parent->has_no_tasks = true;
	g_ptr_array_add(charges->all, charge);
	g_hash_table_insert(charges->by_path, charge->path, charge);
}

/* v1 tells only how many memory cgroups there are, and the dying ones are among those. */
static void count_legacy_dying(Charges *charges)
{
	g_auto(GStrv) lines = host_read_lines("/proc/cgroups");
	int64_t count;

	for (char **line = lines; *line; line++)
		if (sscanf(*line, "memory %*u %" SCNd64, &count) == 1)
			charges->dying_somewhere = count - charges->all->len;
}

Charges *charges_read(const struct hierarchies *hierarchies)
{
	unsigned int hierarchy = hierarchies->memory_hierarchy;
	Charges *charges = g_new(Charges, 1);

	*charges = (Charges){
		.all = g_ptr_array_new_with_free_func(charge_free),
		.by_path = g_hash_table_new(g_str_hash, g_str_equal),
		.hierarchy = hierarchy,
		.mount = hierarchies->all[hierarchy].mount,
		.legacy = hierarchy != HIERARCHY_UNIFIED,
		.complete = hierarchies->all[hierarchy].is_whole,
	};
	if (charges->mount)
		hierarchies_walk(hierarchies, hierarchy, read_cgroup, charges);
	if (charges->legacy && charges->complete)
		count_legacy_dying(charges);
	return charges;
}

const struct charge *charges_own(const Charges *charges, const struct hierarchies *hierarchies)
{
	g_autofree char *path = g_strdup(hierarchies->all[hierarchies->memory_hierarchy].own_path);

	while (path && !g_hash_table_contains(charges->by_path, path))
		if (!cgroup_path_go_up(path))
			return NULL;
	return path ? g_hash_table_lookup(charges->by_path, path) : NULL;
}

void charges_free(Charges *charges)
{
	if (!charges)
		return;
	g_hash_table_unref(charges->by_path);
	g_ptr_array_unref(charges->all);
	g_free(charges);
}
