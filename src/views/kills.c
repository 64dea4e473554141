/* SPDX-License-Identifier: MIT */
#include "views/kills.h"

#include <inttypes.h>

#include "base/units.h"
#include "model/wall_clock.h"

#define MOST_ANNOUNCED 2
#define USUAL_ROWS 10

static const struct attribution *kill_at(const struct row_set *set, unsigned int index)
{
	return &g_array_index(set->oom_kills, struct attribution, index);
}

static double seconds_into(const struct row_set *set, uint64_t time)
{
	return (double)(time - MIN(time, set->catalog->recording->recording.start)) / SECOND;
}

static const char *clock_text(Document *document, const struct row_set *set, uint64_t time,
			      const char *format)
{
	g_autoptr(GDateTime) moment = wall_clock_at(set->catalog, time);
	g_autofree char *text = moment ? g_date_time_format(moment, format) : NULL;

	return text ? document_text(document, "%s", text) : NULL;
}

static const char *moment_text(Document *document, const struct row_set *set, uint64_t time)
{
	const char *clock = clock_text(document, set, time, "%T, ");

	return document_text(document, "%s%.1f s in", clock ? clock : "", seconds_into(set, time));
}

static struct cell key_of(const struct report *report, const struct row_set *set,
			  const struct attribution *kill, enum key_id id)
{
	return text_cell(document_text(report->document, "%s",
				       query_value(report->query, &keys[id], set, kill).text));
}

static void summarize_moment(const struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	const char *at = report->options->at;
	Document *document = report->document;

	for (unsigned int i = 1; i < report->sets->len; i++)
		if (!row_set_duration(set) || set->end == set->recording_end)
			set = report_set(report, i);
	document_summarize(document, "at", UNIT_SECONDS, REAL_CELL(seconds_into(set, set->end)));
	g_ptr_array_add(document->preamble,
			(char *)document_text(document, "What was live at %s (%s):",
					      g_str_equal(at, "oom")  ? "the first OOM kill" :
					      g_str_equal(at, "peak") ? "the peak" :
									"the time given",
					      moment_text(document, set, set->end)));
}

/* A capture that is cut or damaged may have lost a kill. */
static bool is_countable(const Document *document)
{
	return document_figure(document, "missing_percent").type != CELL_NULL;
}

void kills_summarize(const struct report *report)
{
	bool watched = true;
	uint64_t count = 0;

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		watched &= (set->catalog->recording->recording.flags & RECORDING_OOM_KILLS) != 0;
		count += set->oom_kills->len;
	}
	document_summarize(report->document, "oom_kills", UNIT_COUNT,
			   (watched && is_countable(report->document)) || count ?
				   NUMBER_CELL(count) :
				   NULL_CELL);
	if (report->options->at)
		summarize_moment(report);
}

bool kills_hit_own_limit(const struct attribution *kill)
{
	const char *path = kill->note->oom_kill.limited;
	struct container_path limited;
	bool is_own;

	if (*path != '/' || !path[1] || !kill->cgroup)
		return false;
	container_path_parse(path, &limited);
	is_own = g_str_equal(path, kill->note->oom_kill.path) ||
		 g_strcmp0(limited.name, kill->cgroup->container.name) == 0;
	container_path_clear(&limited);
	return is_own;
}

static const char *cause_of(Document *document, const struct attribution *kill)
{
	const struct note *note = kill->note;
	const char *limit = document_text(
		document, "%s%s%s", document_human(document, note->oom_kill.limit, UNIT_BYTES),
		kills_hit_own_limit(kill) ? "" : " on ",
		kills_hit_own_limit(kill) ? "" : note->oom_kill.limited);

	if (g_str_equal(note->oom_kill.limited, "/"))
		return ", as the host ran out of memory";
	if (!note->oom_kill.limit)
		return "";
	if (!note->oom_kill.kernel_bytes)
		return document_text(document, ", at a limit of %s", limit);
	return document_text(document, ", at a limit of %s, of which the kernel held %s", limit,
			     document_human(document, note->oom_kill.kernel_bytes, UNIT_BYTES));
}

void kills_announce(const struct report *report)
{
	Document *document = report->document;
	unsigned int count = 0;

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		for (unsigned int j = 0; j < set->oom_kills->len; j++) {
			const struct note *note = kill_at(set, j)->note;

			if (count++ >= MOST_ANNOUNCED)
				continue;
			g_ptr_array_add(
				document->preamble,
				(char *)document_text(
					document, "OOM kill in %s (%s): %s%spid %" PRIu64 "%s.",
					key_of(report, set, kill_at(set, j), BY_CONTAINER).text,
					moment_text(document, set, note->oom_kill.time),
					note->oom_kill.comm, *note->oom_kill.comm ? ", " : "",
					note->oom_kill.pid, cause_of(document, kill_at(set, j))));
		}
	}
	if (count > MOST_ANNOUNCED)
		g_ptr_array_add(document->preamble,
				(char *)document_text(
					document,
					"Of %u OOM kills in all, --view=timeline has the rest.",
					count));
}

static struct cell if_known(uint64_t bytes)
{
	return bytes ? NUMBER_CELL(bytes) : NULL_CELL;
}

static void add_row(const struct report *report, struct table *table, const struct row_set *set,
		    const struct attribution *kill)
{
	bool for_people = report->options->audience == FOR_PEOPLE;
	const struct note *note = kill->note;
	struct table_row *row = table_add_row(table);

	table_row_add(row, REAL_CELL(seconds_into(set, note->oom_kill.time)));
	table_row_add(row, text_cell(clock_text(report->document, set, note->oom_kill.time,
						for_people ? "%T" : "%FT%T.%f%:z")));
	table_row_add(row, key_of(report, set, kill, BY_CONTAINER));
	table_row_add(row, text_cell(*note->oom_kill.comm ? note->oom_kill.comm : NULL));
	table_row_add(row, NUMBER_CELL(note->oom_kill.pid));
	table_row_add(row, if_known(note->oom_kill.limit));
	table_row_add(row, if_known(note->oom_kill.kernel_bytes));
	if (for_people)
		return;
	table_row_add(row, key_of(report, set, kill, BY_CGROUP));
	table_row_add(row, text_cell(*note->oom_kill.limited ? note->oom_kill.limited : NULL));
	table_row_add(row, key_of(report, set, kill, BY_HOST));
}

void kills_add_table(const struct report *report)
{
	struct table *table = document_add_table(report->document, "oom_kills", "OOM kills");
	unsigned int limit = report->options->audience == FOR_PEOPLE ?
				     report_limit(report, USUAL_ROWS) :
				     G_MAXUINT;

	table_add_column(table, "time", "AT", UNIT_SECONDS);
	table_add_column(table, "wall_time", "CLOCK", UNIT_TEXT);
	table_add_column(table, "container", NULL, UNIT_TEXT);
	table_add_column(table, "comm", "VICTIM", UNIT_TEXT);
	table_add_column(table, "pid", NULL, UNIT_ID);
	table_add_column(table, "limit", NULL, UNIT_BYTES);
	table_add_column(table, "kernel_bytes", "KERNEL", UNIT_BYTES)->optional = true;
	if (report->options->audience != FOR_PEOPLE) {
		table_add_column(table, "cgroup", NULL, UNIT_TEXT);
		table_add_column(table, "limited_cgroup", NULL, UNIT_TEXT);
		table_add_column(table, "host", NULL, UNIT_TEXT);
	}
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		for (unsigned int j = 0; j < set->oom_kills->len; j++) {
			if (table->rows->len < limit)
				add_row(report, table, set, kill_at(set, j));
			else
				table->omitted++;
		}
	}
}
