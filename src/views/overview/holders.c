/* SPDX-License-Identifier: MIT */
#include "views/overview/holders.h"

#include "base/text.h"
#include "group/limits.h"
#include "group/merged_caches.h"
#include "group/predecessors.h"
#include "group/room.h"
#include "group/snapshot.h"
#include "views/dentries.h"

#define LARGEST_HEIGHT 40
/* The gap above the table, its heading, and the count of further rows. */
#define TABLE_LINES 3
#define FEWEST_ROWS 3
#define MOST_REMARKS 2
#define TELLING_PERCENT 5
#define NEAR_SHARE 4
#define NAMED_USES 3
#define CACHES_WITHOUT_SCAN 3
#define RECORD "sudo kmem record -g -d 60"

/* What a group holds most of. */
struct top {
	const struct group *holder;
	const char *kind;  /* NULL where the kernel does not tell */
	const char *cache; /* the largest of that kind, or NULL */
	struct cell objects;
	const struct group *dentries; /* if the cache is theirs, and they were read */
};

struct holders {
	struct report *report;
	const Grouping *groups; /* whose children are their kinds, and theirs the caches */
	const Grouping *dentries;
};

static const struct group *first_child(const struct group *group)
{
	return group->children->pdata[0];
}

static struct top top_of(const struct holders *holders, const struct group *holder)
{
	const struct group *largest = first_child(first_child(holder));
	const struct note *note = largest->first->attribution.note;
	struct top top = { holder, note_kind(note), note_cache(note),
			   metric_value(&metrics[METRIC_HELD], &largest->sums) };

	if (g_strcmp0(top.cache, CACHE_DENTRY) == 0)
		top.dentries = grouping_find(holders->dentries, holder->values);
	return top;
}

static enum payer_type payer_of(const struct group *holder)
{
	return holder->first->attribution.note->paid.payer;
}

static unsigned int percent(uint64_t part, uint64_t whole)
{
	return (unsigned int)MIN(100 * (double)part / (double)MAX(whole, 1), 100);
}

const char *holders_kind_words(const char *kind)
{
	static const char *const words[N_KINDS] = {
		[KIND_STACKS] = "kernel stacks",
		[KIND_PAGETABLES] = "page tables",
		[KIND_SOCK] = "socket buffers",
	};

	if (!kind)
		return "kind unknown";
	return words[kind_from_name(kind)] ? words[kind_from_name(kind)] : kind;
}

const char *holders_describe(struct report *report, const struct group *holding)
{
	const struct note *note = holding->first->attribution.note;
	const char *cache = note_cache(note);

	if (kind_from_name(note_kind(note)) == KIND_PAGES && note->paid.payer == PAYER_NOBODY &&
	    snapshot_is_scanned(holding->set->catalog->snapshot))
		return "drivers' pages";
	if (!cache || g_str_equal(cache, UNKNOWN))
		return holders_kind_words(note_kind(note));
	if (g_str_equal(cache, UNUSED_ROOM))
		return "unused room in slabs";
	return document_text(
		report->document, "%s x%s", merged_caches_mark(report, cache),
		document_human(report->document, holding->sums.counters.held, UNIT_COUNT));
}

static const char *top_text(struct report *report, const struct top *top)
{
	const char *text = holders_describe(report, first_child(first_child(top->holder)));
	Document *document = report->document;
	unsigned int negative = 0;

	if (top->dentries)
		negative = percent(dentries_negative(top->dentries),
				   top->dentries->sums.counters.held);
	return negative < TELLING_PERCENT ?
		       text :
		       document_text(document, "%s, %u%% negative", text, negative);
}

static const char *remark_on(struct report *report, const struct top *top)
{
	const struct group *directory = top->dentries ? dentries_top(top->dentries) : NULL;
	unsigned int share = directory ? percent(directory->sums.counters.held,
						 top->dentries->sums.counters.held) :
					 0;

	if (share < TELLING_PERCENT)
		return NULL;
	return document_text(report->document, "%u%% of its dentries are in %s", share,
			     dentries_directory(directory));
}

/* The lines of the screen that nothing else has taken. */
static int room_for_rows(const struct report *report)
{
	const Document *document = report->document;
	const struct table *caches = document_table(document, "caches");
	int taken = TABLE_LINES + room_taken(document) + (caches ? caches->rows->len + 4 : 0);

	return CLAMP((int)report->options->height, ROOM_SMALLEST_HEIGHT, LARGEST_HEIGHT) - taken;
}

static void add_rows_for_people(const struct holders *holders, struct table *table,
				const GPtrArray *fields)
{
	struct report *report = holders->report;
	const GPtrArray *groups = holders->groups->groups;
	unsigned int limit = report->options->limit;
	unsigned int remarks = 0;
	int room = room_for_rows(report);

	table_add_column(table, "limit", NULL, UNIT_BYTES);
	table_add_column(table, "top_holder", "TOP HOLDER", UNIT_TEXT);
	for (unsigned int i = 0; i < groups->len; i++) {
		const struct top top = top_of(holders, groups->pdata[i]);
		const char *remark = remarks < MOST_REMARKS ? remark_on(report, &top) : NULL;
		struct table_row *row;

		remarks += remark != NULL;
		room -= 1 + (remark != NULL);
		if (top.cache && !g_ptr_array_find_with_equal_func(report->merged_caches, top.cache,
								   g_str_equal, NULL))
			room -= room_lines(merged_caches_hint(report, top.cache));
		if (limit ? i == limit : room < 0 && i >= FEWEST_ROWS)
			break;
		row = report_add_row(table, top.holder, fields);
		row->remark = remark;
		table_row_add(row, limits_of(top.holder));
		table_row_add(row, text_cell(top_text(report, &top)));
	}
	table->omitted = groups->len - table->rows->len;
	report_mark_exited(report, table);
}

static struct cell image_of(const struct report *report, const struct group *group)
{
	return query_value(report->query, &keys[BY_IMAGE], group->set, &group->first->attribution);
}

static bool is_by_container(const struct report *report)
{
	return report->query->keys->len == 1 &&
	       report->query->keys->pdata[0] == &keys[BY_CONTAINER];
}

static void add_rows_for_programs(const struct holders *holders, struct table *table,
				  const GPtrArray *fields)
{
	struct report *report = holders->report;
	bool by_container = is_by_container(report);

	report_add_rows(table, holders->groups->groups, fields, report->options->limit);
	table_add_column(table, "limit", NULL, UNIT_BYTES);
	table_add_column(table, "top_kind", NULL, UNIT_TEXT);
	table_add_column(table, "top_cache", NULL, UNIT_TEXT);
	table_add_column(table, "top_held", NULL, UNIT_COUNT);
	table_add_column(table, "top_directory", NULL, UNIT_TEXT);
	if (report->options->wants_words)
		table_add_column(table, "top_holder", NULL, UNIT_TEXT);
	if (by_container) {
		table_add_column(table, "exited", NULL, UNIT_FLAG);
		table_add_column(table, "image", NULL, UNIT_TEXT);
	}
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct top top = top_of(holders, row->source);

		table_row_add(row, limits_of(top.holder));
		table_row_add(row, text_cell(top.kind));
		table_row_add(row, text_cell(top.cache));
		table_row_add(row, top.cache ? top.objects : NULL_CELL);
		table_row_add(row, text_cell(top.dentries ? dentries_directory(
								    dentries_top(top.dentries)) :
							    NULL));
		if (report->options->wants_words)
			table_row_add(row, text_cell(top_text(report, &top)));
		if (by_container) {
			table_row_add(row, NUMBER_CELL(!top.holder->alive));
			table_row_add(row, image_of(report, top.holder));
		}
	}
}

static void describe_host(struct report *report)
{
	const Grouping *uses = snapshot_group_uses(report, report_keys(report, 0, NULL), true);
	Document *document = report->document;
	uint64_t total = document_figure(document, "mem_total").number;
	uint64_t left = document_figure(document, "kernel_bytes").number;
	g_autoptr(GString) parts = g_string_new(NULL);

	g_ptr_array_add(
		document->preamble,
		(char *)document_text(
			document, "The kernel holds %s of %s (%.1f%%), and can reclaim %s:",
			document_human(document, left, UNIT_BYTES),
			document_human(document, total, UNIT_BYTES),
			100 * (double)left / (double)MAX(total, 1),
			document_human(document,
				       snapshot_sum(report, NOTE_SNAPSHOT).reclaimable_bytes,
				       UNIT_BYTES)));
	for (unsigned int i = 0; i < MIN(NAMED_USES, uses->groups->len); i++) {
		const struct group *use = uses->groups->pdata[i];

		g_string_append_printf(
			parts, "%s %s, ", use->values[0].text,
			document_human(document, use->sums.counters.held_bytes, UNIT_BYTES));
		left -= use->sums.counters.held_bytes;
	}
	g_ptr_array_add(document->preamble,
			(char *)document_text(document, "%sother %s", parts->str,
					      document_human(document, left, UNIT_BYTES)));
}

const char *holders_decoder_for(const char *kind)
{
	switch (kind_from_name(kind)) {
	case KIND_SLAB:
	case KIND_STACKS: /* no decoder sees those, but each comes with a task's objects */
	case KIND_UNTOLD:
		return "";
	case KIND_PERCPU:
		return " -e percpu";
	default:
		return " -e page";
	}
}

static const char *next_step(const struct report *report, const struct top *top)
{
	const struct group *holder = top->holder;
	const struct key *key = report->query->keys->pdata[0];
	const char *command = report->options->command;
	g_autofree char *name = NULL;

	if (!holder->alive)
		return document_text(report->document, "%s --view=exited", command);
	if (payer_of(holder) != PAYER_CGROUP) {
		if (g_strcmp0(top->cache, UNUSED_ROOM) == 0)
			return document_text(report->document, "%s --view=frag", command);
		if (!top->cache || g_str_equal(top->cache, UNKNOWN))
			return document_text(report->document, "%s --view=host", command);
	}
	if (payer_of(holder) != PAYER_CGROUP || !holder->values[0].text ||
	    (key != &keys[BY_CONTAINER] && key != &keys[BY_CGROUP] && key != &keys[BY_POD]))
		return document_text(report->document, RECORD "%s", holders_decoder_for(top->kind));
	name = text_quote_for_shell(holder->values[0].text);
	return document_text(report->document, RECORD "%s -G %s", holders_decoder_for(top->kind),
			     name);
}

/* Every host has memory that nobody pays for, so a container that comes near it is the suspect. */
static const struct group *choose_suspect(const GPtrArray *groups)
{
	const struct group *first = groups->pdata[0];
	const struct group *second = groups->len > 1 ? groups->pdata[1] : NULL;

	if (second && payer_of(first) == PAYER_NOBODY &&
	    second->sums.counters.held_bytes >= first->sums.counters.held_bytes / NEAR_SHARE)
		return second;
	return first;
}

static void suggest_next_steps(const struct holders *holders)
{
	struct report *report = holders->report;
	uint64_t dying = snapshot_sum(report, NOTE_DYING).held;

	if (holders->groups->groups->len) {
		const struct top top = top_of(holders, choose_suspect(holders->groups->groups));

		report->document->next_command = next_step(report, &top);
	}
	if (dying)
		document_hint(report->document,
			      "Removed cgroups that are still dying: %s. See --view=exited.",
			      document_human(report->document, dying, UNIT_COUNT));
}

void holders_draw(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	bool for_people = report->options->audience == FOR_PEOPLE;
	GPtrArray *ranking = report_ranking(report, NULL);
	GPtrArray *fields = report_fields(report, NULL);
	GPtrArray *finer = report_keys(report, G_MAXUINT, NULL);
	struct holders holders = { report };
	Grouping *groups, *kinds;
	struct table *table;

	if (is_by_container(report))
		g_ptr_array_add(finer, (void *)predecessors_key(report));
	holders.groups = groups = limits_group_holdings(report, finer, ranking);
	holders.dentries = dentries_group(report, finer);
	g_ptr_array_add(finer, (void *)&keys[BY_KIND]);
	kinds = snapshot_group(report, NOTE_HOLDING, finer);
	g_ptr_array_add(finer, (void *)&keys[BY_CACHE]);
	grouping_nest(kinds, snapshot_group(report, NOTE_HOLDING, finer));
	grouping_nest(groups, kinds);
	if (for_people && !report->query->fields->len && !report->query->ranking->len)
		fields = report_metrics(report,
					METRICS(METRIC_HELD_BYTES, METRIC_RECLAIMABLE_BYTES));
	table = report_table(report, "rows", NULL, list, fields);
	if (!for_people) {
		add_rows_for_programs(&holders, table, fields);
		return;
	}
	/* The top holder is worth more of a narrow screen. */
	table_column(table, table->columns->len - 1)->optional =
		!report->query->fields->len && fields->len > 1;
	describe_host(report);
	suggest_next_steps(&holders);
	if (!document_figure(report->document, "scanned").number) {
		report->is_crowded = true;
		snapshot_add_caches(report, report_keys(report, 0, NULL), CACHES_WITHOUT_SCAN);
	}
	add_rows_for_people(&holders, table, fields);
}
