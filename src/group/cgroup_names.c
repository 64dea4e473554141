/* SPDX-License-Identifier: MIT */
#include "group/cgroup_names.h"

#include "model/naming.h"

static void learn_names(GHashTable *names, Document *document, const struct catalog *catalog)
{
	g_autoptr(GString) buffer = g_string_new(NULL);
	const struct cgroup *cgroup;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup))
		if (cgroup->path &&
		    (naming_bare_pod(catalog, cgroup) ||
		     (cgroup->container.id && !naming_awaits_engine(catalog, cgroup))))
			g_hash_table_insert(
				names, cgroup->path,
				(char *)document_text(document, "%s",
						      naming_container(catalog, cgroup, buffer)));
}

static void name_cell(struct cell *cell, GHashTable *names, Document *document)
{
	bool exited = g_str_has_suffix(cell->text, EXITED_MARK);
	g_autofree char *path =
		g_strndup(cell->text, strlen(cell->text) - (exited ? strlen(EXITED_MARK) : 0));
	const char *name = g_hash_table_lookup(names, path);

	if (name)
		cell->text =
			document_text(document, "%s (%s%s)", path, name, exited ? ", exited" : "");
}

void cgroup_names_add(const struct report *report)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	Document *document = report->document;

	if (report->options->audience != FOR_PEOPLE)
		return;
	for (unsigned int i = 0; i < report->sets->len; i++)
		learn_names(names, document, report_set(report, i)->catalog);
	for (unsigned int i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];
		int column = table_find_column(table, keys[BY_CGROUP].name);

		if (column < 0 || table_find_column(table, keys[BY_CONTAINER].name) >= 0)
			continue;
		for (unsigned int j = 0; j < table->rows->len; j++)
			if (table_row_cell(table->rows->pdata[j], column)->type == CELL_TEXT)
				name_cell(table_row_cell(table->rows->pdata[j], column), names,
					  document);
	}
}
