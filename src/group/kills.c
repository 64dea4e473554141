/* SPDX-License-Identifier: MIT */
#include "group/kills.h"

#include <inttypes.h>

#include "base/units.h"
#include "group/times.h"

#define USUAL_ROWS 10

static const char *moment_text(const struct report *report, const struct row_set *set,
			       uint64_t time)
{
	const char *clock = times_text(report->document, set, time, times_format(report));

	return document_text(report->document, "%s%s%.1f s in", clock ? clock : "",
			     clock ? ", " : "", catalog_seconds(set->catalog, time));
}

static struct cell key_of(const struct report *report, const struct oom_kill *kill, enum key_id id)
{
	return text_cell(document_text(
		report->document, "%s",
		query_value(report->query, &keys[id], kill->set, &kill->victim).text));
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
	document_say(document, "What was live at %s (%s):",
		     g_str_equal(at, "oom")  ? "the first OOM kill" :
		     g_str_equal(at, "peak") ? "the peak" :
					       "the time given",
		     moment_text(report, set, set->end));
}

/* A capture that is cut or damaged may have lost a kill. */
static bool is_countable(const Document *document)
{
	return document_figure(document, "missing_percent").type != CELL_NULL;
}

void kills_summarize(const struct report *report)
{
	bool watched = report->all_recordings & RECORDING_OOM_KILLS;
	uint64_t count = 0;

	for (unsigned int i = 0; i < report->kills->len; i++)
		count += 1 +
			 ((const struct oom_kill *)report->kills->pdata[i])->note->oom_kill.earlier;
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
	const char *limit =
		document_text(document, "%s%s%s", document_bytes(document, note->oom_kill.limit),
			      kills_hit_own_limit(kill) ? "" : " on ",
			      kills_hit_own_limit(kill) ? "" : note->oom_kill.limited);

	if (g_str_equal(note->oom_kill.limited, "/"))
		return ", as the host ran out of memory";
	if (!note->oom_kill.limit)
		return "";
	if (!note->oom_kill.kernel_bytes)
		return document_text(document, ", at a limit of %s", limit);
	return document_text(document, ", at a limit of %s, of which the kernel held %s", limit,
			     document_bytes(document, note->oom_kill.kernel_bytes));
}

static void announce(const struct report *report, const struct oom_kill *kill)
{
	const struct note *note = kill->note;
	Document *document = report->document;
	unsigned int others = kill->victims - 1;

	document_say(document, "OOM kill in %s (%s): %s%spid %" PRIu64 "%s%s.",
		     key_of(report, kill, BY_CONTAINER).text,
		     moment_text(report, kill->set, note->oom_kill.time), note->oom_kill.comm,
		     *note->oom_kill.comm ? ", " : "", note->oom_kill.pid,
		     others ? document_text(document, ", and %u more task%s", others,
					    others > 1 ? "s" : "") :
			      "",
		     cause_of(document, kill));
}

void kills_announce(const struct report *report)
{
	const struct oom_kill *last = NULL;
	unsigned int shortages = 0;

	for (unsigned int i = 0; i < report->kills->len; i++) {
		const struct oom_kill *kill = report->kills->pdata[i];

		last = kill->victims ? kill : last;
		if (kill->victims && !shortages++)
			announce(report, kill);
	}
	if (shortages > 1)
		announce(report, last);
	if (shortages > 2)
		document_say(
			report->document,
			"Those are the first and the last of %u OOM kills. --view=timeline has the rest.",
			shortages);
}

static struct cell if_known(uint64_t bytes)
{
	return bytes ? NUMBER_CELL(bytes) : NULL_CELL;
}

static void add_row(const struct report *report, struct table *table, const struct oom_kill *kill,
		    const char *format)
{
	const struct note *note = kill->note;

	ADD_CELLS(table_add_row(table),
		  REAL_CELL(catalog_seconds(kill->set->catalog, note->oom_kill.time)),
		  text_cell(times_text(report->document, kill->set, note->oom_kill.time, format)),
		  key_of(report, kill, BY_CONTAINER), nonempty_cell(note->oom_kill.comm),
		  NUMBER_CELL(note->oom_kill.pid), if_known(note->oom_kill.limit),
		  if_known(note->oom_kill.kernel_bytes), if_known(note->oom_kill.anon_bytes),
		  if_known(note->oom_kill.shmem_bytes), key_of(report, kill, BY_CGROUP),
		  nonempty_cell(note->oom_kill.limited), key_of(report, kill, BY_HOST));
}

void kills_add_table(const struct report *report)
{
	struct table *table = document_add_table(report->document, "oom_kills", "OOM kills");
	bool for_people = report->options->audience == FOR_PEOPLE;
	unsigned int limit = for_people ? report_limit(report, USUAL_ROWS) : G_MAXUINT;
	const char *format = for_people ? times_format(report) : "%FT%T.%f%:z";

	ADD_COLUMNS(table, { "time", "AT", UNIT_SECONDS }, { "wall_time", "CLOCK", UNIT_TEXT },
		    { "container", NULL, UNIT_TEXT }, { "comm", "VICTIM", UNIT_TEXT },
		    { "pid", NULL, UNIT_ID }, { "limit", NULL, UNIT_BYTES },
		    { "kernel_bytes", "KERNEL", UNIT_BYTES, .optional = true },
		    { "anon_bytes", "ANONYMOUS", UNIT_BYTES, .optional = true },
		    { "shmem_bytes", "TMPFS", UNIT_BYTES, .optional = true },
		    { "cgroup", NULL, UNIT_TEXT, TO_MACHINES },
		    { "limited_cgroup", NULL, UNIT_TEXT, TO_MACHINES },
		    { "host", NULL, UNIT_TEXT, TO_MACHINES });
	/* Where not all fit, the latest matter most. */
	table->omitted = report->kills->len - MIN(report->kills->len, limit);
	for (unsigned int i = table->omitted; i < report->kills->len; i++)
		add_row(report, table, report->kills->pdata[i], format);
}
