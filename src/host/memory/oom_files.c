/* SPDX-License-Identifier: MIT */
#include "host/memory/oom_files.h"

#include "base/tables.h"
#include "host/files.h"
#include "host/memory/charges.h"
#include "model/catalog.h"

/* A cgroup is still full while no more than one part in this many of its limit has been freed. */
#define FREED_SHARE 8

struct oom_files {
	const char *mount;
	bool is_v1;
	GHashTable
		*counts; /* by path, how often each had run out at the last look; 0 is left out */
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

/* v1 counts each time that the limit was reached, even if reclaim then made room. */
static bool count_has_risen(struct oom_files *files, const char *path)
{
	g_autofree char *text = files->mount ?
					host_read("%s%s/memory.%s", files->mount, path,
						  files->is_v1 ? "failcnt" : "events.local") :
					NULL;
	uint64_t count = text && files->is_v1 ? g_ascii_strtoull(text, NULL, 10) :
						(uint64_t)host_count(text, "oom");

	if (count <= table_number(files->counts, path))
		return false;
	g_hash_table_insert(files->counts, g_strdup(path), KEY(count));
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

/* Makes the cgroup at @path the one that ran out. False if its figures speak against that. */
static bool blame(const struct oom_files *files, const char *path, struct note *kill)
{
	g_autofree char *directory = g_strconcat(files->mount, path, NULL);
	struct charge charge = { 0 };
	unsigned int told = 0;
	bool is_full = charge_read(directory, files->is_v1, &charge, &told) &&
		       (uint64_t)charge.own.used >= charge.limit - charge.limit / FREED_SHARE;

	if (!charge.limit || (files->is_v1 && !is_full))
		return false;
	kill->oom_kill.limit = charge.limit;
	kill->oom_kill.kernel_bytes =
		is_full && (files->is_v1 || told & 1U << KIND_PAGES) ? charge.total : 0;
	kill->oom_kill.anon_bytes = is_full ? charge.own.anon : 0;
	kill->oom_kill.shmem_bytes = is_full ? charge.own.shmem : 0;
	return true;
}

struct note *oom_files_describe(struct oom_files *files, const struct note *kill)
{
	g_autofree char *path = g_strdup(kill->oom_kill.path);
	struct note described = *kill;

	for (bool more = path && *path; more; more = cgroup_path_go_up(path) && path[1]) {
		if (count_has_risen(files, path) && blame(files, path, &described)) {
			described.oom_kill.limited = path;
			break;
		}
	}
	return note_copy(&described);
}
