/* SPDX-License-Identifier: MIT */
#include "views/rollout.h"

/* Groups one side by the workload, and then by @key. */
static Grouping *group_side(const struct report *report, unsigned int side, const struct key *key)
{
	GPtrArray *list = report_keys(report, 0, KEYS(BY_WORKLOAD));
	struct grouping_request request = report_request(report, list, NULL);

	g_ptr_array_add(list, (void *)key);
	request.only = report_set(report, side);
	request.pinned = false;
	return grouping_new(request);
}

/* The first workload that has lost one value of @key and gained another, or NULL. */
static const char *find_renamed(const struct report *report, const struct key *key)
{
	g_autoptr(Grouping) old = group_side(report, 0, key);
	g_autoptr(Grouping) new = group_side(report, 1, key);
	g_autoptr(GHashTable) lost_a_name = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; i < old->groups->len; i++) {
		const struct group *group = old->groups->pdata[i];

		if (!grouping_find(new, group->values) && group->values[0].text)
			g_hash_table_add(lost_a_name, (char *)group->values[0].text);
	}
	for (unsigned int i = 0; i < new->groups->len; i++) {
		const struct group *group = new->groups->pdata[i];
		const char *workload = group->values[0].text;

		if (!grouping_find(old, group->values) && workload &&
		    g_hash_table_contains(lost_a_name, workload))
			return document_text(report->document, "%s", workload);
	}
	return NULL;
}

void rollout_suggest(const struct report *report)
{
	const GPtrArray *list = report->query->keys;
	g_autoptr(GString) sort = g_string_new(keys[BY_WORKLOAD].name);
	const char *renamed = NULL;

	for (unsigned int i = 0; i < list->len; i++) {
		const struct key *key = list->pdata[i];

		if (!key_is_about_cgroup(key))
			g_string_append_printf(sort, ",%s", key->name);
		else if (!renamed && key != &keys[BY_HOST])
			renamed = find_renamed(report, key);
	}
	if (!renamed)
		return;
	report->document->footnote = document_text(
		report->document,
		"%s has other names in NEW than in OLD, so its rows stand twice. Use --sort=%s.",
		renamed, sort->str);
	document_hint(report->document, "%s", report->document->footnote);
	document_summarize(report->document, "suggested_sort", UNIT_TEXT,
			   text_cell(document_text(report->document, "%s", sort->str)));
}
