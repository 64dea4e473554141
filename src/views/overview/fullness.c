/* SPDX-License-Identifier: MIT */
#include "views/overview/fullness.h"

static struct filling largest(uint64_t kernel, uint64_t anon, uint64_t shmem)
{
	uint64_t most = MAX(kernel, MAX(anon, shmem));

	if (most == kernel)
		return (struct filling){ most ? FILLER_KERNEL : FILLER_UNKNOWN, most };
	return (struct filling){ most == anon ? FILLER_ANON : FILLER_SHMEM, most };
}

/* Kernel memory that can be dropped does not fill a limit. */
struct filling fullness_of_limit(const struct row *limit)
{
	uint64_t anon = row_figure(limit, "anon"), shmem = row_figure(limit, "shmem");
	uint64_t in_use = row_figure(limit, "in_use");
	uint64_t rest = in_use - MIN(anon + shmem, in_use);
	uint64_t kernel = MIN(row_figure(limit, "kernel"), rest);
	struct filling filling = largest(kernel, anon, shmem);

	return filling.bytes >= rest - kernel ? filling :
						(struct filling){ FILLER_UNKNOWN, rest - kernel };
}

/* Older captures have only the kernel's part, and kernels before 5.18 all but that. */
struct filling fullness_at_kill(const struct note *note)
{
	struct filling filling = largest(note->oom_kill.kernel_bytes, note->oom_kill.anon_bytes,
					 note->oom_kill.shmem_bytes);
	uint64_t told = note->oom_kill.kernel_bytes + note->oom_kill.anon_bytes +
			note->oom_kill.shmem_bytes;

	return filling.bytes > note->oom_kill.limit - MIN(told, note->oom_kill.limit) ?
		       filling :
		       (struct filling){ 0 };
}

const char *fullness_words(Document *document, struct filling filling, bool past)
{
	static const char *const words[N_FILLERS] = { "other memory, such as locked files",
						      "kernel memory", "anonymous memory",
						      "tmpfs and shared memory" };

	return document_text(document, "%s %s %s", document_bytes(document, filling.bytes),
			     past ? "was" : "is", words[filling.filler]);
}

static const struct cgroup *cgroup_of(const struct catalog *catalog, const struct note *note)
{
	return g_hash_table_lookup(catalog->cgroups, KEY(note->paid.cgroup));
}

/* The victim may be gone from the last snapshot, and the culprit may be missing from the first. */
static const struct note *find_user(const struct catalog *catalog, const char *path,
				    struct filling filling)
{
	const struct snapshot *const snapshots[] = { catalog->snapshot, catalog->first_snapshot };

	for (size_t i = 0;
	     filling.filler >= FILLER_ANON && i < G_N_ELEMENTS(snapshots) && snapshots[i]; i++) {
		for (unsigned int j = 0; j < snapshots[i]->notes->len; j++) {
			const struct note *note = snapshots[i]->notes->pdata[j];
			const struct cgroup *cgroup =
				note->type == NOTE_USAGE ? cgroup_of(catalog, note) : NULL;

			if (cgroup && cgroup->path && cgroup_path_within(cgroup->path, path) &&
			    (filling.filler == FILLER_ANON ? note->usage.anon : note->usage.shmem) >
				    filling.bytes / 2)
				return note;
		}
	}
	return NULL;
}

bool fullness_is_left_over(const struct row_set *set, const char *path, struct filling filling)
{
	const struct note *note = find_user(set->catalog, path, filling);

	return note && note->paid.payer == PAYER_EXITED;
}

const char *fullness_whose(const struct report *report, const struct row_set *set, const char *path,
			   struct filling filling)
{
	const struct note *note = find_user(set->catalog, path, filling);
	struct attribution user = { .part = PART_USAGE };

	if (!note)
		return "";
	user.cgroup = cgroup_of(set->catalog, note);
	if (note->paid.payer == PAYER_EXITED)
		return document_text(report->document, " that exited containers left in %s",
				     user.cgroup->path);
	return g_str_equal(user.cgroup->path, path) ?
		       "" :
		       document_text(
			       report->document, ", in %s",
			       query_value(report->query, &keys[BY_CONTAINER], set, &user).text);
}

const char *fullness_division(Document *document, const struct row *limit)
{
	uint64_t anon = row_figure(limit, "anon"), shmem = row_figure(limit, "shmem");
	uint64_t kernel = row_figure(limit, "kernel"), used = row_figure(limit, "used");

	return document_text(document, "In use: %s kernel, %s anonymous, %s tmpfs, %s page cache.",
			     document_bytes(document, kernel), document_bytes(document, anon),
			     document_bytes(document, shmem),
			     document_bytes(document, used - MIN(kernel + anon + shmem, used)));
}
