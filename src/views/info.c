/* SPDX-License-Identifier: MIT */
/* Where and how a capture was made. The summary says what it lacks. */
#include "group/report.h"
#include "group/summary.h"
#include "model/user_frame.h"
#include "views/view.h"

static void add_fact(struct table *table, const char *name, const char *value)
{
	ADD_ROW(table, text_cell(name), text_cell(value));
}

static void add_count(Document *document, struct table *table, const char *name, uint64_t count)
{
	add_fact(table, name, document_text(document, "%" G_GUINT64_FORMAT, count));
}

static void add_domains(Document *document, struct table *table, const struct catalog *catalog)
{
	for (size_t id = 0; id < LIMIT_DOMAINS; id++) {
		g_autoptr(GString) types = g_string_new(NULL);

		if (!catalog->domains[id])
			continue;
		for (size_t i = 0; i < LIMIT_TYPES; i++)
			if (catalog->types[i] && catalog->types[i]->domain == catalog->domains[id])
				g_string_append_printf(types, "%s%s", types->len ? " " : "",
						       catalog->types[i]->name);
		add_fact(table, document_text(document, "domain %s", catalog->domains[id]->name),
			 document_text(document, "%s", types->str));
	}
}

/* The names of pods are among them, with no name of a container. */
static unsigned int count_containers(const struct catalog *catalog)
{
	g_autoptr(GList) all = g_hash_table_get_values(catalog->containers);
	unsigned int count = 0;

	for (const GList *item = all; item; item = item->next)
		count += *((const struct note *)item->data)->container.name != '\0';
	return count;
}

static void add_snapshot(struct table *table, const char *name, const struct snapshot *snapshot)
{
	if (snapshot)
		add_fact(table, name,
			 snapshot_is_scanned(snapshot) ? "with the scan" : "without the scan");
}

static int compare_binaries(const void *left, const void *right)
{
	return strcmp(((const struct note *)left)->binary.module,
		      ((const struct note *)right)->binary.module);
}

static void add_binaries(Document *document, struct table *table, const struct catalog *catalog)
{
	g_autoptr(GList) all =
		g_list_sort(g_hash_table_get_values(catalog->binaries), compare_binaries);

	for (const GList *item = all; item; item = item->next) {
		const struct note *note = item->data;

		add_fact(table,
			 *note->binary.module ?
				 document_text(document, "module %s", note->binary.module) :
				 "kernel",
			 document_text(document, "at 0x%" G_GINT64_MODIFIER "x, build id %s",
				       note->binary.address,
				       *note->binary.build_id ? note->binary.build_id : "unknown"));
	}
}

static int compare_texts(const void *left, const void *right, void *unused)
{
	return strcmp(left, right);
}

static void add_applications(Document *document, struct table *table, const struct catalog *catalog)
{
	g_autoptr(GTree) binaries = g_tree_new_full(compare_texts, NULL, g_free, NULL);
	const struct note *note;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->symbols);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&note))
		if (is_user_frame(note->symbol.address) && *note->symbol.build_id)
			g_tree_insert(
				binaries,
				g_strjoin(" ", note->symbol.module, note->symbol.build_id, NULL),
				(void *)note);
	for (GTreeNode *node = g_tree_node_first(binaries); node; node = g_tree_node_next(node)) {
		note = g_tree_node_value(node);
		add_fact(table, document_text(document, "binary %s", note->symbol.module),
			 document_text(document, "build id %s", note->symbol.build_id));
	}
}

static void draw(struct report *report)
{
	const struct catalog *catalog = report_set(report, 0)->catalog;
	const struct note *recording = catalog->recording;
	Document *document = report->document;
	struct table *table = document_add_table(document, "rows", NULL);
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(
		(gint64)MIN(recording->recording.wall_seconds, UINT64_C(1) << 37));
	g_autofree char *when = date ? g_date_time_format_iso8601(date) : NULL;

	ADD_COLUMNS(table, { "name", "FACT", UNIT_TEXT }, { "value", NULL, UNIT_TEXT });
	if (recording->recording.wall_seconds && when)
		add_fact(table, "started", document_text(document, "%s", when));
	for (unsigned int i = 0; i < catalog->facts->len; i++) {
		const struct note *note = catalog->facts->pdata[i];

		add_fact(table, note->fact.name, note->fact.value);
	}
	add_count(document, table, "CPUs", recording->recording.cpus);
	add_count(document, table, "page size", recording->recording.page_size);
	add_domains(document, table, catalog);
	add_snapshot(table, "first snapshot", catalog->first_snapshot);
	add_snapshot(table, "snapshot", catalog->snapshot);
	if (recording->recording.flags & RECORDING_OOM_KILLS)
		add_count(document, table, "OOM kills", catalog->oom_kills->len);
	if (report->has_events) {
		add_fact(table, "stacks",
			 recording->recording.flags & RECORDING_STACKS ? "recorded" :
									 "not recorded (-g)");
		add_count(document, table, "symbols", g_hash_table_size(catalog->symbols));
	}
	add_count(document, table, "cgroups", g_hash_table_size(catalog->cgroups));
	add_count(document, table, "names from engines", count_containers(catalog));
	if (report->has_frees)
		add_count(document, table, "frees of older objects",
			  document_figure(document, "older_frees").number);
	add_binaries(document, table, catalog);
	add_applications(document, table, catalog);
	if (report->options->audience == FOR_PEOPLE)
		summary_add_loss_tables(document, report->sets);
}

const struct view view_info = {
	.name = "info",
	.default_keys = KEYS(BY_HOST),
	.adds_snapshot = true,
	.draw = draw,
};
