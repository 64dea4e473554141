/* SPDX-License-Identifier: MIT */
#include "group/merged_caches.h"

#define MARK "+"

/* Its other names in all of the captures, in order, with @glue between them. */
static const char *aliases_of(const struct report *report, const char *cache, const char *glue)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) all = g_string_new(NULL);
	g_autoptr(GList) sorted = NULL;

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const char *aliases = catalog_aliases(report_set(report, i)->catalog, cache);
		g_autofree char **each = g_strsplit(aliases ? aliases : "", ",", -1);

		for (char **name = each; *name; name++)
			g_hash_table_add(names, *name);
	}
	sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
	for (const GList *item = sorted; item; item = item->next)
		g_string_append_printf(all, "%s%s", item->prev ? glue : "", (char *)item->data);
	return document_text(report->document, "%s", all->str);
}

static bool is_merged(const struct report *report, const char *cache)
{
	for (unsigned int i = 0; i < report->sets->len; i++)
		if (catalog_aliases(report_set(report, i)->catalog, cache))
			return true;
	return false;
}

const char *merged_caches_mark(struct report *report, const char *cache)
{
	if (!is_merged(report, cache))
		return cache;
	if (!g_ptr_array_find_with_equal_func(report->merged_caches, cache, g_str_equal, NULL))
		g_ptr_array_add(report->merged_caches, (char *)cache);
	if (report->options->audience != FOR_PEOPLE)
		return cache;
	return document_text(report->document, "%s" MARK, cache);
}

static void mark_column(struct report *report, const struct table *table, const char *name)
{
	int column = table_find_column(table, name);

	for (unsigned int i = 0; column >= 0 && i < table->rows->len; i++) {
		struct cell *cell = table_row_cell(table->rows->pdata[i], column);

		if (cell->type == CELL_TEXT)
			cell->text = merged_caches_mark(report, cell->text);
	}
}

static void add_table(const struct report *report)
{
	struct table *table = document_add_table(report->document, "merged_caches", NULL);

	ADD_COLUMNS(table, { "cache", NULL, UNIT_TEXT }, { "aliases", NULL, UNIT_TEXT });
	for (unsigned int i = 0; i < report->merged_caches->len; i++) {
		const char *cache = report->merged_caches->pdata[i];

		ADD_ROW(table, text_cell(cache), text_cell(aliases_of(report, cache, ",")));
	}
}

static void add_hints(const struct report *report)
{
	GPtrArray *hints = report->document->hints;

	if (report->is_crowded) {
		g_ptr_array_insert(hints, 0,
				   "A " MARK
				   " marks a merged cache: --sort=cache has its other names.");
		return;
	}
	for (unsigned int i = 0; i < report->merged_caches->len; i++) {
		const char *cache = report->merged_caches->pdata[i];

		g_ptr_array_insert(hints, (int)i,
				   (char *)document_text(report->document,
							 "%s" MARK " is merged with %s.", cache,
							 aliases_of(report, cache, ", ")));
	}
}

void merged_caches_explain(struct report *report)
{
	Document *document = report->document;
	const GPtrArray *merged = report->merged_caches;

	for (unsigned int i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];
		bool is_printed = report->options->audience != FOR_SPREADSHEETS || !i ||
				  table->continues_main;

		if (!is_printed || table_find_column(table, "aliases") >= 0)
			continue;
		mark_column(report, table, "cache");
		mark_column(report, table, "top_cache");
	}
	if (!merged->len)
		return;
	if (report->options->audience == FOR_PEOPLE) {
		add_hints(report);
		return;
	}
	add_table(report);
	g_ptr_array_add(document->footnotes,
			(void *)document_text(
				document,
				"%u of these caches are merged with others, as %s is with %s\n"
				"--format=json lists them all.",
				merged->len, (char *)merged->pdata[0],
				aliases_of(report, merged->pdata[0], ", ")));
}
