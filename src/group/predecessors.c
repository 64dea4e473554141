/* SPDX-License-Identifier: MIT */
#include "group/predecessors.h"

struct predecessors {
	struct key key;
	GHashTable *cgroups;
};

static struct cell is_predecessor(const struct key *key, const struct key_formatter *formatter,
				  const struct attribution *attribution)
{
	return NUMBER_CELL(g_hash_table_contains(((const struct predecessors *)key)->cgroups,
						 attribution->cgroup));
}

/* The kernel numbers cgroups as they are made, so a predecessor is older than all that run. */
static void find_in_set(const struct report *report, const struct row_set *set, GHashTable *found)
{
	g_autoptr(GHashTable) oldest_running =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (int are_gone = 0; are_gone <= 1; are_gone++) {
		for (unsigned int i = 0; i < set->rows->len; i++) {
			const struct attribution *holding =
				&((const struct row *)set->rows->pdata[i])->attribution;
			const struct cgroup *oldest;
			const char *name;

			if (!holding->cgroup || !!holding->cgroup->gone != are_gone)
				continue;
			name = query_value(report->query, &keys[BY_CONTAINER], set, holding).text;
			oldest = g_hash_table_lookup(oldest_running, name);
			if (oldest && oldest->key <= holding->cgroup->key)
				continue;
			if (are_gone)
				g_hash_table_add(found, (void *)holding->cgroup);
			else
				g_hash_table_insert(oldest_running, g_strdup(name),
						    (void *)holding->cgroup);
		}
	}
}

const struct key *predecessors_key(const struct report *report)
{
	struct predecessors *predecessors =
		document_keep(report->document, g_new(struct predecessors, 1), g_free);

	*predecessors = (struct predecessors){
		{ "exited", .unit = UNIT_FLAG, .scope = OF_SNAPSHOTS_TOO, .value = is_predecessor },
		document_keep(report->document, g_hash_table_new(NULL, NULL),
			      (GDestroyNotify)g_hash_table_unref),
	};
	for (unsigned int i = 0; i < report->sets->len; i++)
		find_in_set(report, report_set(report, i), predecessors->cgroups);
	return &predecessors->key;
}
