/* SPDX-License-Identifier: MIT */
#include "host/memory/oom_files.h"

#include "base/tables.h"
#include "host/files.h"

/* A cgroup is still full while no more than one part in this many of its limit has been freed. */
#define FREED_SHARE 8

struct oom_files {
	const char *mount;
	bool is_v1;
	GHashTable
		*counts; /* by path, how often each had run out at the last look; 0 is left out */
};

struct usage {
	uint64_t limit, total, kernel, anon, shmem;
};

struct oom_files *oom_files_new(const struct hierarchies *hierarchies)
{
	struct oom_files *files = g_new(struct oom_files, 1);

	*files = (struct oom_files){
		hierarchies->all[hierarchies->memory_hierarchy].mount,
		hierarchies->memory_hierarchy != HIERARCHY_UNIFIED,
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return files;
}

void oom_files_free(struct oom_files *files)
{
	if (!files)
		return;
	g_hash_table_unref(files->counts);
	g_free(files);
}

static char *read_file(const struct oom_files *files, const char *path, const char *name)
{
	return files->mount ? host_read("%s%s/memory.%s", files->mount, path, name) : NULL;
}

static uint64_t read_number(const struct oom_files *files, const char *path, const char *name)
{
	g_autofree char *text = read_file(files, path, name);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

/* v1 counts each time that the limit was reached, even if reclaim then made room. */
static bool count_has_risen(struct oom_files *files, const char *path)
{
	g_autofree char *events = files->is_v1 ? NULL : read_file(files, path, "events.local");
	uint64_t count = files->is_v1 ? read_number(files, path, "failcnt") :
					(uint64_t)host_count(events, "oom");

	if (count <= table_number(files->counts, path))
		return false;
	g_hash_table_insert(files->counts, g_strdup(path), GSIZE_TO_POINTER(count));
	return true;
}

void oom_files_baseline(struct oom_files *files, const char *path)
{
	count_has_risen(files, path);
}

void oom_files_forget(struct oom_files *files, const char *path)
{
	g_hash_table_remove(files->counts, path);
}

/* The total is read last, so that it vouches for the kernel's part. */
static struct usage read_usage(const struct oom_files *files, const char *path)
{
	g_autofree char *stat = read_file(files, path, "stat");
	struct usage usage = { .anon = host_count(stat, files->is_v1 ? "total_rss" : "anon"),
			       .shmem = host_count(stat, files->is_v1 ? "total_shmem" : "shmem") };

	if (files->is_v1)
		usage.kernel = read_number(files, path, "kmem.usage_in_bytes");
	else if (host_count(stat, "kernel"))
		usage.kernel = host_count(stat, "kernel") + host_count(stat, "sock");
	usage.total = read_number(files, path, files->is_v1 ? "usage_in_bytes" : "current");
	usage.limit = read_number(files, path, files->is_v1 ? "limit_in_bytes" : "max");
	return usage;
}

/* Makes the cgroup at @path the one that ran out. False if its figures speak against that. */
static bool blame(const struct oom_files *files, const char *path, struct note *kill)
{
	const struct usage usage = read_usage(files, path);
	bool is_full = usage.total >= usage.limit - usage.limit / FREED_SHARE;

	if (!usage.limit || (files->is_v1 && !is_full))
		return false;
	kill->oom_kill.limit = usage.limit;
	kill->oom_kill.kernel_bytes = is_full ? usage.kernel : 0;
	kill->oom_kill.anon_bytes = is_full ? usage.anon : 0;
	kill->oom_kill.shmem_bytes = is_full ? usage.shmem : 0;
	return true;
}

struct note *oom_files_describe(struct oom_files *files, const struct note *kill)
{
	g_autofree char *path = g_strdup(kill->oom_kill.path);
	g_autofree char *limited = NULL;
	struct note described = *kill;

	for (char *end = path ? strchr(path, '\0') : NULL; !limited && end && end > path;
	     end = strrchr(path, '/')) {
		*end = '\0';
		if (count_has_risen(files, path) && blame(files, path, &described))
			described.oom_kill.limited = limited = g_strdup(path);
	}
	return note_copy(&described);
}
