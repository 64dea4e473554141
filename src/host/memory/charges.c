/* SPDX-License-Identifier: MIT */
#include "host/memory/charges.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "host/files.h"

/* cgroup v1 shows the lack of a limit as a number near 2^63. */
#define LARGEST_LIMIT (UINT64_C(1) << 62)
#define LONGEST_FILE_NAME sizeof("/memory.kmem.tcp.usage_in_bytes")

struct reading {
	Charges *charges;
	const char *mount;
};

static void charge_free(void *data)
{
	g_free(((struct charge *)data)->path);
	g_free(data);
}

/* 0 for a file that is missing, or that says "max". */
static uint64_t read_number(const char *directory, const char *file)
{
	g_autofree char *text = host_read("%s/%s", directory, file);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static int64_t figure(const char *text, const char *name)
{
	int64_t value = host_figure(text, name);

	return MAX(value, 0);
}

/* "anon" lacks the swap cache that nobody maps. The lists of user pages have it, but they lag. */
static int64_t user_bytes(const char *stat)
{
	int64_t listed = figure(stat, "active_anon") + figure(stat, "inactive_anon") +
			 figure(stat, "active_file") + figure(stat, "inactive_file") +
			 figure(stat, "unevictable");

	return MAX(figure(stat, "anon") + figure(stat, "file"), listed);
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
	charge->bytes[KIND_PAGETABLES] += figure(stat, "sec_pagetables");
	charge->reclaimable = figure(stat, "slab_reclaimable");
	charge->zswap = figure(stat, "zswap");
	charge->dying = figure(counts, "nr_dying_descendants");
	charge->limit = read_number(directory, "memory.max");
	charge->own = divide(read_number(directory, "memory.current"), figure(stat, "anon"),
			     figure(stat, "file"), figure(stat, "shmem"));
	charge->in_use = charge->own.used - figure(stat, "active_file") -
			 figure(stat, "inactive_file") - charge->reclaimable;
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
	uint64_t limit = read_number(directory, "memory.limit_in_bytes");

	charge->bytes[KIND_SOCK] = read_number(directory, "memory.kmem.tcp.usage_in_bytes");
	charge->total =
		read_number(directory, "memory.kmem.usage_in_bytes") + charge->bytes[KIND_SOCK];
	charge->limit = limit < LARGEST_LIMIT ? limit : 0;
	charge->own =
		divide(read_number(directory, "memory.usage_in_bytes"), figure(stat, "total_rss"),
		       figure(stat, "total_cache"), figure(stat, "total_shmem"));
	charge->in_use = charge->own.used - figure(stat, "total_active_file") -
			 figure(stat, "total_inactive_file");
	return true;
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
	const struct reading *reading = data;
	Charges *charges = reading->charges;
	g_autofree char *directory = g_strconcat(reading->mount, path, NULL);
	g_autofree char *above = g_path_get_dirname(path);
	struct charge *parent = g_hash_table_lookup(charges->by_path, above);
	struct charge found = { key, .parent = parent };
	struct charge *charge;

	if (strlen(directory) + LONGEST_FILE_NAME >= PATH_MAX) {
		charges->too_deep++;
		return;
	}
	/* A cgroup without the controller has no such files. The one above pays for it. */
	if (!(charges->legacy ? read_legacy(directory, &found) :
				read_unified(directory, &found, &charges->told)))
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
	struct reading reading = { charges, hierarchies->all[hierarchy].mount };

	*charges = (Charges){
		.all = g_ptr_array_new_with_free_func(charge_free),
		.by_path = g_hash_table_new(g_str_hash, g_str_equal),
		.hierarchy = hierarchy,
		.mount = reading.mount,
		.legacy = hierarchy != HIERARCHY_UNIFIED,
		.complete = hierarchies->all[hierarchy].is_whole,
	};
	if (reading.mount)
		hierarchies_walk(hierarchies, hierarchy, read_cgroup, &reading);
	if (charges->legacy && charges->complete)
		count_legacy_dying(charges);
	return charges;
}

const struct charge *charges_own(const Charges *charges, const struct hierarchies *hierarchies)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/cgroup");
	const struct charge *charge = NULL;
	char *path = NULL;

	for (char **line = lines; *line; line++)
		if (g_ascii_strtoull(*line, NULL, 10) ==
		    hierarchies->all[hierarchies->memory_hierarchy].id)
			path = strchr(*line, '/');
	for (char *end = path ? strchr(path, '\0') : NULL; !charge && end;
	     end = strrchr(path, '/')) {
		*end = '\0';
		charge = g_hash_table_lookup(charges->by_path, path);
	}
	return charge;
}

void charges_free(Charges *charges)
{
	if (!charges)
		return;
	g_hash_table_unref(charges->by_path);
	g_ptr_array_unref(charges->all);
	g_free(charges);
}
