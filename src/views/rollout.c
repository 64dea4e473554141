/* SPDX-License-Identifier: MIT */
#include "views/rollout.h"

/* Whether each side of the diff has a value of @key in @workload that the other lacks. */
static bool is_renamed(const struct report *report, const struct group *workload,
		       const struct key *key)
{
	GPtrArray *list = report_keys(report, 0, KEYS(BY_WORKLOAD));
	struct grouping_request request = report_request(report, list, NULL);
	g_autoptr(Grouping) names = NULL;
	bool has_own[2] = { false };

	g_ptr_array_add(list, (void *)key);
	request.within = workload;
	names = grouping_new(request);
	for (unsigned int i = 0; i < names->groups->len; i++) {
		const struct group *name = names->groups->pdata[i];

		has_own[name->set != report_set(report, 0)] |= !name->merged;
	}
	return has_own[0] && has_own[1];
}

void rollout_suggest(const struct report *report)
{
	const GPtrArray *list = report->query->keys;
	g_autoptr(GString) sort = g_string_new(keys[BY_WORKLOAD].name);
	const GPtrArray *workloads =
		report_group(report, report_keys(report, 0, KEYS(BY_WORKLOAD)), NULL)->groups;
	const char *renamed = NULL, *hint;

	for (unsigned int i = 0; i < list->len; i++) {
		const struct key *key = list->pdata[i];

		if (!key_is_about_cgroup(key))
			g_string_append_printf(sort, ",%s", key->name);
		for (unsigned int j = 0; key_is_about_cgroup(key) && key != &keys[BY_HOST] &&
					 !renamed && j < workloads->len;
		     j++)
			if (is_renamed(report, workloads->pdata[j], key))
				renamed = report_text(report, workloads->pdata[j], BY_WORKLOAD);
	}
	if (!renamed)
		return;
	hint = document_text(
		report->document,
		"%s has other names in NEW than in OLD, so its rows stand twice. Use --sort=%s.",
		renamed, sort->str);
	document_hint(report->document, "%s", hint);
	g_ptr_array_add(report->document->footnotes, (void *)hint);
	document_summarize(report->document, "suggested_sort", UNIT_TEXT,
			   text_cell(document_text(report->document, "%s", sort->str)));
}
