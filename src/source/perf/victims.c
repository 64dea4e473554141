/* SPDX-License-Identifier: MIT */
#include "source/perf/victims.h"

#include "host/memory/oom_files.h"
#include "host/procs.h"
#include "model/catalog.h"

#define COMM_SIZE 16
#define RECENTLY_DYING 1024

struct signal {
	uint32_t killer, pid;
	char comm[COMM_SIZE];
};

struct victim {
	struct signal signal;
	uint64_t time;
	uint64_t cgroup, memory_cgroup; /* keys, in v2 and in the memory controller's hierarchy */
};

struct victims {
	const struct hierarchies *hierarchies;
	struct oom_files files;
	bool has_baseline;
	struct signal *last_signals; /* by CPU */
	GArray *waiting;	     /* of struct victim */
	unsigned int n_looked_up;    /* of those */
	struct {
		uint32_t pid;
		uint64_t cgroup;
	} dying[RECENTLY_DYING];
};

struct victims *victims_new(const struct hierarchies *hierarchies, unsigned int n_cpus)
{
	struct victims *victims = g_new0(struct victims, 1);

	victims->hierarchies = hierarchies;
	victims->files =
		(struct oom_files){ hierarchies->all[hierarchies->memory_hierarchy].mount,
				    hierarchies->memory_hierarchy != HIERARCHY_UNIFIED,
				    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	victims->last_signals = g_new0(struct signal, n_cpus);
	victims->waiting = g_array_new(FALSE, FALSE, sizeof(struct victim));
	return victims;
}

void victims_free(struct victims *victims)
{
	if (!victims)
		return;
	g_hash_table_unref(victims->files.counts);
	g_free(victims->last_signals);
	g_array_unref(victims->waiting);
	g_free(victims);
}

void victims_signalled(struct victims *victims, unsigned int cpu, uint32_t killer, uint32_t pid,
		       const char *comm)
{
	struct signal *signal = &victims->last_signals[cpu];

	*signal = (struct signal){ killer, pid };
	g_strlcpy(signal->comm, comm ? comm : "", sizeof(signal->comm));
}

/* The killer holds the victim's task lock from the signal to the mark, and so stays on its CPU. */
void victims_marked(struct victims *victims, unsigned int cpu, uint32_t killer, uint32_t pid,
		    uint64_t time)
{
	const struct victim victim = { victims->last_signals[cpu], time };

	if (victim.signal.killer == killer && victim.signal.pid == pid)
		g_array_append_val(victims->waiting, victim);
	victims->last_signals[cpu].pid = 0;
}

void victims_dying(struct victims *victims, uint32_t pid, uint64_t id)
{
	victims->dying[pid % RECENTLY_DYING].pid = pid;
	victims->dying[pid % RECENTLY_DYING].cgroup =
		id > ROOT_CGROUP_ID ? CGROUP_KEY(victims->hierarchies->perf_hierarchy, id) : 0;
}

void victims_forget_cgroup(struct victims *victims, uint64_t key, const char *path)
{
	if (CGROUP_KEY_HIERARCHY(key) == victims->hierarchies->memory_hierarchy)
		g_hash_table_remove(victims->files.counts, path);
}

bool victims_look_up(struct victims *victims)
{
	const struct hierarchies *hierarchies = victims->hierarchies;
	bool any = victims->n_looked_up < victims->waiting->len;

	while (victims->n_looked_up < victims->waiting->len) {
		struct victim *victim =
			&g_array_index(victims->waiting, struct victim, victims->n_looked_up++);

		victim->memory_cgroup = procs_cgroup(hierarchies, hierarchies->memory_hierarchy,
						     victim->signal.pid);
		victim->cgroup =
			hierarchies->memory_hierarchy == HIERARCHY_UNIFIED ?
				victim->memory_cgroup :
				procs_cgroup(hierarchies, HIERARCHY_UNIFIED, victim->signal.pid);
	}
	return any;
}

/* /proc puts a task that is exiting into the root of each v1 hierarchy, so a root says little. */
static uint64_t key_or_tag(const struct victims *victims, uint64_t key, uint32_t pid)
{
	uint64_t tag = victims->dying[pid % RECENTLY_DYING].pid == pid ?
			       victims->dying[pid % RECENTLY_DYING].cgroup :
			       0;

	return CGROUP_KEY_ID(key) > ROOT_CGROUP_ID || !tag ? key : tag;
}

static void add_to_baseline(void *key, void *path, void *data)
{
	const struct victims *victims = data;

	if (CGROUP_KEY_HIERARCHY(GPOINTER_TO_SIZE(key)) == victims->hierarchies->memory_hierarchy)
		oom_files_count_has_risen(&victims->files, path);
}

void victims_flush(struct victims *victims, GHashTable *paths, struct sink *sink)
{
	for (unsigned int i = 0; i < victims->waiting->len; i++) {
		const struct victim *victim = &g_array_index(victims->waiting, struct victim, i);
		uint32_t pid = victim->signal.pid;
		uint64_t memory_cgroup = key_or_tag(victims, victim->memory_cgroup, pid);
		g_autofree struct note *kill = oom_files_describe(
			&victims->files,
			NOTE(NOTE_OOM_KILL, oom_kill, victim->time, pid,
			     key_or_tag(victims, victim->cgroup, pid), .comm = victim->signal.comm,
			     .path = g_hash_table_lookup(paths, KEY(memory_cgroup))));

		sink_note(sink, kill);
	}
	g_array_set_size(victims->waiting, 0);
	victims->n_looked_up = 0;
	/* This reads a file of each cgroup, which must not delay the start of a recording. */
	if (!victims->has_baseline)
		g_hash_table_foreach(paths, add_to_baseline, victims);
	victims->has_baseline = true;
}
