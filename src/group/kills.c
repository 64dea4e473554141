/* SPDX-License-Identifier: MIT */
#include "group/kills.h"

#include <inttypes.h>

#include "base/units.h"
#include "group/times.h"
#include "model/wall_clock.h"

#define USUAL_ROWS 10

static const struct oom_kill *kill_at(const struct row_set *set, unsigned int index)
{
	return &g_array_index(set->oom_kills, struct oom_kill, index);
}

static const char *moment_text(const struct report *report, const struct row_set *set,
			       uint64_t time)
{
	const char *clock = times_text(report->document, set, time, times_format(report));

	return document_text(report->document, "%s%s%.1f s in", clock ? clock : "",
			     clock ? ", " : "", catalog_seconds(set->catalog, time));
}

static struct cell key_of(const struct report *report, const struct row_set *set,
			  const struct oom_kill *kill, enum key_id id)
{
	return text_cell(
		document_text(report->document, "%s",
			      query_value(report->query, &keys[id], set, &kill->victim).text));
}

static void summarize_moment(const struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	const char *at = report->options->at;
	Document *document = report->document;

	for (unsigned int i = 1; i < report->sets->len; i++)
		if (!row_set_duration(set) || set->end == set->recording_end)
			set = report_set(report, i);
	document_summarize(document, "at", UNIT_SECONDS,
			   REAL_CELL(catalog_seconds(set->catalog, set->end)));
	g_ptr_array_add(document->preamble,
			(char *)document_text(document, "What was live at %s (%s):",
					      g_str_equal(at, "oom")  ? "the first OOM kill" :
					      g_str_equal(at, "peak") ? "the peak" :
									"the time given",
					      moment_text(report, set, set->end)));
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
		for (unsigned int j = 0; j < set->oom_kills->len; j++)
			count += 1 + kill_at(set, j)->note->oom_kill.earlier;
	}
	document_summarize(report->document, "oom_kills", UNIT_COUNT,
			   (watched && is_countable(report->document)) || count ?
				   NUMBER_CELL(count) :
				   NULL_CELL);
	if (report->options->at)
		summarize_moment(report);
}

bool kills_hit_own_limit(const struct oom_kill *kill)
{
	const char *path = kill->note->oom_kill.limited;
	struct container_path limited;
	bool is_own;

	if (*path != '/' || !path[1] || !kill->victim.cgroup)
		return false;
	container_path_parse(path, &limited);
	is_own = g_str_equal(path, kill->note->oom_kill.path) ||
		 g_strcmp0(limited.name, kill->victim.cgroup->container.name) == 0;
	container_path_clear(&limited);
	return is_own;
}

static const char *cause_of(Document *document, const struct oom_kill *kill)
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

/* The victims of one shortage. With memory.oom.group, those are all the tasks of a container. */
struct shortage {
	const struct row_set *set;
	const struct oom_kill *first;
	uint64_t last_time;
	unsigned int victims;
};

static bool is_part_of(const struct shortage *shortage, const struct oom_kill *kill)
{
	const struct cgroup *cgroup = shortage->first->victim.cgroup;

	if (kill->note->oom_kill.time > shortage->last_time + GROUP_KILL_PAUSE || !cgroup ||
	    !kill->victim.cgroup)
		return false;
	return cgroup == kill->victim.cgroup ||
	       (cgroup->path && kill->victim.cgroup->path &&
		!g_str_equal(cgroup->path, kill->victim.cgroup->path) &&
		g_strcmp0(cgroup->container.name, kill->victim.cgroup->container.name) == 0);
}

static int compare_shortages(const void *left, const void *right)
{
	const struct shortage *a = left;
	const struct shortage *b = right;
	uint64_t a_time = wall_clock_order(a->set->catalog, a->first->note->oom_kill.time);
	uint64_t b_time = wall_clock_order(b->set->catalog, b->first->note->oom_kill.time);

	return (a_time > b_time) - (a_time < b_time);
}

/* The oldest comes first. Unless it @joins_victims, each kill is one. */
static GArray *list_shortages(const struct report *report, bool joins_victims)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct shortage));

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);
		struct shortage *last = NULL;

		for (unsigned int j = 0; j < set->oom_kills->len; j++) {
			const struct oom_kill *kill = kill_at(set, j);

			if (!joins_victims || !last || !is_part_of(last, kill)) {
				g_array_append_vals(all, &(struct shortage){ set, kill }, 1);
				last = &g_array_index(all, struct shortage, all->len - 1);
			}
			last->last_time = kill->note->oom_kill.time;
			last->victims++;
		}
	}
	g_array_sort(all, compare_shortages);
	return all;
}

static void announce(const struct report *report, const struct shortage *shortage)
{
	const struct note *note = shortage->first->note;
	Document *document = report->document;
	unsigned int others = shortage->victims - 1;

	g_ptr_array_add(document->preamble,
			(char *)document_text(
				document, "OOM kill in %s (%s): %s%spid %" PRIu64 "%s%s.",
				key_of(report, shortage->set, shortage->first, BY_CONTAINER).text,
				moment_text(report, shortage->set, note->oom_kill.time),
				note->oom_kill.comm, *note->oom_kill.comm ? ", " : "",
				note->oom_kill.pid,
				others ? document_text(document, ", and %u more task%s", others,
						       others > 1 ? "s" : "") :
					 "",
				cause_of(document, shortage->first)));
}

void kills_announce(const struct report *report)
{
	g_autoptr(GArray) shortages = list_shortages(report, true);
	Document *document = report->document;

	if (shortages->len)
		announce(report, &g_array_index(shortages, struct shortage, 0));
	if (shortages->len > 1)
		announce(report, &g_array_index(shortages, struct shortage, shortages->len - 1));
	if (shortages->len > 2)
		g_ptr_array_add(
			document->preamble,
			(char *)document_text(
				document,
				"Those are the first and the last of %u OOM kills. --view=timeline has the rest.",
				shortages->len));
}

static struct cell if_known(uint64_t bytes)
{
	return bytes ? NUMBER_CELL(bytes) : NULL_CELL;
}

static void add_row(const struct report *report, struct table *table, const struct row_set *set,
		    const struct oom_kill *kill, const char *format)
{
	const struct note *note = kill->note;
	struct table_row *row = table_add_row(table);

	row->source = kill;
	table_row_add(row, REAL_CELL(catalog_seconds(set->catalog, note->oom_kill.time)));
	table_row_add(row,
		      text_cell(times_text(report->document, set, note->oom_kill.time, format)));
	table_row_add(row, key_of(report, set, kill, BY_CONTAINER));
	table_row_add(row, text_cell(*note->oom_kill.comm ? note->oom_kill.comm : NULL));
	table_row_add(row, NUMBER_CELL(note->oom_kill.pid));
	table_row_add(row, if_known(note->oom_kill.limit));
	table_row_add(row, if_known(note->oom_kill.kernel_bytes));
	table_row_add(row, if_known(note->oom_kill.anon_bytes));
	table_row_add(row, if_known(note->oom_kill.shmem_bytes));
	table_row_add(row, key_of(report, set, kill, BY_CGROUP));
	table_row_add(row, text_cell(*note->oom_kill.limited ? note->oom_kill.limited : NULL));
	table_row_add(row, key_of(report, set, kill, BY_HOST));
}

void kills_add_table(const struct report *report)
{
	struct table *table = document_add_table(report->document, "oom_kills", "OOM kills");
	bool for_people = report->options->audience == FOR_PEOPLE;
	unsigned int limit = for_people ? report_limit(report, USUAL_ROWS) : G_MAXUINT;
	const char *format = for_people ? times_format(report) : "%FT%T.%f%:z";
	g_autoptr(GArray) kills = list_shortages(report, false);

	table_add_column(table, "time", "AT", UNIT_SECONDS);
	table_add_column(table, "wall_time", "CLOCK", UNIT_TEXT);
	table_add_column(table, "container", NULL, UNIT_TEXT);
	table_add_column(table, "comm", "VICTIM", UNIT_TEXT);
	table_add_column(table, "pid", NULL, UNIT_ID);
	table_add_column(table, "limit", NULL, UNIT_BYTES);
	table_add_column(table, "kernel_bytes", "KERNEL", UNIT_BYTES)->optional = true;
	table_add_column(table, "anon_bytes", "ANONYMOUS", UNIT_BYTES)->optional = true;
	table_add_column(table, "shmem_bytes", "TMPFS", UNIT_BYTES)->optional = true;
	table_add_column(table, "cgroup", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	table_add_column(table, "limited_cgroup", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	table_add_column(table, "host", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	/* Where not all fit, the latest matter most. */
	table->omitted = kills->len - MIN(kills->len, limit);
	for (unsigned int i = table->omitted; i < kills->len; i++) {
		const struct shortage *kill = &g_array_index(kills, struct shortage, i);

		add_row(report, table, kill->set, kill->first, format);
	}
}
