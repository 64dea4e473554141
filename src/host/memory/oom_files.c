/* SPDX-License-Identifier: MIT */
#include "host/memory/oom_files.h"

#include "base/tables.h"
#include "host/files.h"
#include "host/memory/charges.h"
#include "model/catalog.h"

/* A cgroup is still full while no more than one part in this many of its limit has been freed. */
#define FREED_SHARE 8

/* v1 counts each time that the limit was reached, even if reclaim then made room. */
bool oom_files_count_has_risen(const struct oom_files *files, const char *path)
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

struct note *oom_files_describe(const struct oom_files *files, const struct note *kill)
{
	g_autofree char *path = g_strdup(kill->oom_kill.path);
	struct note described = *kill;

	for (bool more = path && *path; more; more = cgroup_path_go_up(path) && path[1]) {
		if (oom_files_count_has_risen(files, path) && blame(files, path, &described)) {
			described.oom_kill.limited = path;
			break;
		}
	}
	return note_copy(&described);
}
