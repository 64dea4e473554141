/* SPDX-License-Identifier: MIT */
#include "views/findings.h"

/* What the rows of one finding share, or NULL for a row that stays alone. */
static char *identify(const struct report *report, const Grouping *rows, const struct group *row,
		      const char *trend)
{
	const char *function = report_text(report, row, BY_USER_FUNCTION);
	const char *syscall = report_text(report, row, BY_SYSCALL);
	GString *identity;

	if (!syscall)
		return NULL;
	identity = g_string_new(syscall);
	g_string_append_printf(identity, ";%s;%s", trend, function ? function : "");
	for (unsigned int i = 0; i < rows->keys->len; i++) {
		if (key_is_about_code(rows->keys->pdata[i]))
			continue;
		g_string_append_printf(identity, ";%zu;", identity->len);
		cell_append(identity, row->values[i]);
	}
	return g_string_free(identity, FALSE);
}

static void absorb(struct group *finding, struct group *row, const struct finding_rules *rules)
{
	struct sums *sums = &finding->sums;

	g_ptr_array_add(finding->children, row);
	finding->alive |= row->alive;
	counters_add(&sums->counters, &row->sums.counters);
	sums->known &= row->sums.known & ~(KNOWN_PEAK | KNOWN_PAGES);
	rules->add_own(sums->own, row->sums.own);
	for (unsigned int i = 0; row->sums.series && i < SERIES_LENGTH; i++)
		sums->series[i] += row->sums.series[i];
}

static struct group *begin_finding(const struct group *row, const struct finding_rules *rules)
{
	struct group *finding = g_memdup2(row, sizeof(*row) + row->n_values * sizeof(struct cell));

	finding->sums.own = g_memdup2(row->sums.own, rules->own_size);
	finding->sums.series = g_new0(uint64_t, SERIES_LENGTH);
	if (row->sums.series)
		memcpy(finding->sums.series, row->sums.series, SERIES_LENGTH * sizeof(uint64_t));
	finding->members = NULL;
	finding->children = g_ptr_array_new();
	g_ptr_array_add(finding->children, (void *)row);
	return finding;
}

/* A site whose frees go unseen is vouched for by a sure one that holds about as many objects. */
static bool is_vouched_for(const struct group *finding, const struct group *row)
{
	for (unsigned int i = 0; i < finding->children->len; i++) {
		const struct sums *other =
			&((const struct group *)finding->children->pdata[i])->sums;

		if (!sums_in_doubt(other) &&
		    row->sums.counters.live <= other->counters.live + other->counters.live / 10)
			return true;
	}
	return false;
}

static void add_row(Grouping *findings, GHashTable *by_identity, char *identity, struct group *row,
		    const struct finding_rules *rules)
{
	struct group *finding = identity ? g_hash_table_lookup(by_identity, identity) : NULL;
	bool in_doubt = sums_in_doubt(&row->sums);

	if (finding && (!in_doubt || is_vouched_for(finding, row))) {
		absorb(finding, row, rules);
		finding->sums.counters.doubtful_bytes -=
			in_doubt ? row->sums.counters.doubtful_bytes : 0;
		return;
	}
	finding = begin_finding(row, rules);
	g_ptr_array_add(findings->groups, finding);
	if (identity && !in_doubt)
		g_hash_table_insert(by_identity, g_strdup(identity), finding);
}

Grouping *findings_new(const struct report *report, const Grouping *rows,
		       const struct finding_rules *rules)
{
	g_autoptr(GHashTable) by_identity =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	Grouping *findings = grouping_new(
		(struct grouping_request){ report->query, report->sets, .keys = rows->keys });

	for (int in_doubt = false; in_doubt <= true; in_doubt++) {
		for (unsigned int i = 0; i < rows->groups->len; i++) {
			struct group *row = rows->groups->pdata[i];
			const char *trend = rules->trend(row);
			g_autofree char *identity = NULL;

			if (!trend || sums_in_doubt(&row->sums) != in_doubt)
				continue;
			identity = identify(report, rows, row, trend);
			add_row(findings, by_identity, identity, row, rules);
		}
	}
	return document_keep(report->document, findings, (GDestroyNotify)grouping_free);
}

static const char *functions_of(const struct report *report, const struct group *finding,
				const char *glue)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) all = g_string_new(NULL);

	for (unsigned int i = 0; i < finding->children->len; i++) {
		const char *function =
			report_text(report, finding->children->pdata[i], BY_FUNCTION);

		if (g_hash_table_add(seen, g_strdup(function)))
			g_string_append_printf(all, "%s%s", all->len ? glue : "", function);
	}
	return document_text(report->document, "%s", all->str);
}

/* "openat()" for several paths, and "openat() from load_template" where the application is known.
 */
static struct cell name_finding(const struct report *report, const struct group *finding,
				struct cell site)
{
	const char *function = report_text(report, finding, BY_USER_FUNCTION);
	const char *syscall = report_text(report, finding, BY_SYSCALL);

	if (function)
		return text_cell(document_text(report->document, "%s%s from %s",
					       syscall ? syscall : site.text, syscall ? "()" : "",
					       function));
	return finding->children->len > 1 ?
		       text_cell(document_text(report->document, "%s()", syscall)) :
		       site;
}

void findings_label_for_people(const struct report *report, const struct table *table)
{
	int column =
		MAX(table_find_column(table, "callsite"), table_find_column(table, "function"));

	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct group *finding = row->source;

		if (column >= 0)
			*table_row_cell(row, column) =
				name_finding(report, finding, *table_row_cell(row, column));
		if (finding->children->len > 1)
			row->remark = document_text(report->document, "%u paths, to %s",
						    finding->children->len,
						    functions_of(report, finding, ", "));
	}
}

static void add_key(const struct report *report, struct table *table, enum key_id id)
{
	if (table_find_column(table, keys[id].name) >= 0)
		return;
	table_add_column(table, keys[id].name, NULL, UNIT_TEXT);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];

		table_row_add(row, text_cell(report_text(report, row->source, id)));
	}
}

void findings_label_for_programs(const struct report *report, struct table *table)
{
	add_key(report, table, BY_SYSCALL);
	add_key(report, table, BY_USER_FUNCTION);
	ADD_COLUMNS(table, { "paths", NULL, UNIT_COUNT }, { "functions", NULL, UNIT_TEXT });
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct group *finding = row->source;

		ADD_CELLS(row, NUMBER_CELL(finding->children->len),
			  text_cell(functions_of(report, finding, ",")));
	}
}
