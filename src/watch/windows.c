/* SPDX-License-Identifier: MIT */
#include "watch/windows.h"

#include "base/units.h"
#include "model/naming.h"

#define RISE ((1U << 20) / 3)
#define RISES_TO_GROW 3
#define MINUTE (60 * SECOND)
#define SHORTEST_WINDOW MINUTE
#define FIRST_REST (4 * MINUTE)
#define LONGEST_REST (240 * MINUTE)
/* Rises that are further apart than this have nothing to do with each other. */
#define LONGEST_PAUSE (240 * MINUTE)
/* A day earns 96 minutes of sampling. With the 48 that can be saved up, that makes a tenth. */
#define EARNING_SHARE 15
#define MOST_SAVED (48 * MINUTE)
/* A window that waits for a rise leaves this much, so that a sudden leak can still get one. */
#define RESERVE (5 * MINUTE)

/* A container or a cache. */
struct subject {
	uint64_t bytes; /* in the snapshot at hand */
	bool is_present, was_present;
	uint64_t low, high; /* before its first rise, and at its last */
	unsigned int rises;
	uint64_t last_rise;
	uint64_t pauses[2];	/* before its last two rises */
	uint64_t awaited_bytes; /* the window stays open until it holds these; or 0 */
	uint64_t rest, rests_until;
};

struct windows {
	GHashTable *subjects; /* by their descriptions */
	bool was_scanned;
	uint64_t now;
	uint64_t saved;
	uint64_t window_end;
	uint64_t earliest_end; /* of the window, even if it awaits nothing */
};

struct windows *windows_new(void)
{
	struct windows *windows = g_new0(struct windows, 1);

	windows->subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	windows->saved = MOST_SAVED;
	return windows;
}

void windows_free(struct windows *windows)
{
	g_hash_table_unref(windows->subjects);
	g_free(windows);
}

static void add_to_subject(const struct windows *windows, const char *sort, const char *name,
			   uint64_t bytes)
{
	g_autofree char *description = g_strconcat(sort, name, NULL);
	struct subject *subject = g_hash_table_lookup(windows->subjects, description);

	if (!subject)
		g_hash_table_insert(windows->subjects, g_steal_pointer(&description),
				    subject = g_new0(struct subject, 1));
	subject->bytes = subject->is_present ? subject->bytes + bytes : bytes;
	subject->is_present = true;
}

static void add_holding(const struct windows *windows, struct catalog *catalog,
			const struct note *note)
{
	const struct cgroup *cgroup = catalog_cgroup(catalog, note->paid.cgroup);
	g_autoptr(GString) scratch = g_string_new(NULL);
	const char *cache = note->holding.cache;
	const char *name = UNCHARGED;

	if (note->paid.payer == PAYER_EXITED)
		name = EXITED;
	else if (cgroup)
		name = cgroup->path ? naming_container(catalog, cgroup, scratch) : UNKNOWN;
	add_to_subject(windows, "the container ", name, note->holding.bytes);
	if (*cache && *cache != '[')
		add_to_subject(windows, "the cache ", cache, note->holding.bytes);
}

static bool is_growing(const struct subject *subject)
{
	return subject->rises >= RISES_TO_GROW;
}

static bool has_stopped(const struct subject *subject, uint64_t now)
{
	uint64_t patience = is_growing(subject) ?
				    MAX(2 * MAX(subject->pauses[0], subject->pauses[1]), MINUTE) :
				    LONGEST_PAUSE;

	return subject->bytes <= subject->low ||
	       (subject->rises && now - subject->last_rise > patience);
}

static void count_rise(struct subject *subject, uint64_t now, bool is_comparable)
{
	if (is_comparable && subject->bytes >= subject->high + RISE) {
		subject->pauses[subject->rises++ % 2] = now - subject->last_rise;
		subject->last_rise = now;
		subject->high = subject->bytes;
	} else if (!is_comparable || has_stopped(subject, now)) {
		subject->low = subject->high = subject->bytes;
		subject->rises = 0;
	}
}

/* Counts the rises in the snapshot at hand, and forgets the subjects that it does not have. */
static void follow_subjects(const struct windows *windows, bool is_comparable)
{
	struct subject *subject;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, windows->subjects);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&subject)) {
		if (!subject->is_present) {
			g_hash_table_iter_remove(&iter);
			continue;
		}
		count_rise(subject, windows->now, is_comparable && subject->was_present);
		subject->was_present = true;
		subject->is_present = false;
		if (subject->awaited_bytes &&
		    (subject->bytes >= subject->awaited_bytes || !is_growing(subject) ||
		     windows->now >= windows->window_end)) {
			subject->awaited_bytes = 0;
			subject->rests_until =
				MAX(windows->now, windows->earliest_end) + subject->rest;
		}
	}
}

static bool is_due(const struct subject *subject, uint64_t now)
{
	return is_growing(subject) && !subject->awaited_bytes && now >= subject->rests_until;
}

/* Of the subjects that are due for a window, the one that has grown the most. Else NULL. */
static const char *choose_due(const struct windows *windows)
{
	const char *description, *chosen = NULL;
	const struct subject *subject;
	uint64_t most = 0;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, windows->subjects);
	while (g_hash_table_iter_next(&iter, (void **)&description, (void **)&subject)) {
		if (is_due(subject, windows->now) && subject->high - subject->low > most) {
			most = subject->high - subject->low;
			chosen = description;
		}
	}
	return chosen;
}

/* A new window awaits all that are growing. One that is open has seen or awaits those that rest. */
static void await_subject(void *description, void *value, void *data)
{
	const struct windows *windows = data;
	struct subject *subject = value;

	if (is_due(subject, windows->now)) {
		/* Reset the backoff after a quiet period. */
		if (windows->now > subject->rests_until + LONGEST_REST)
			subject->rest = 0;
		subject->rest = CLAMP(2 * subject->rest, FIRST_REST, LONGEST_REST);
	} else if (!is_growing(subject) || windows->now < windows->window_end) {
		return;
	}
	subject->awaited_bytes = subject->bytes + RISE;
}

static gboolean is_awaited(void *description, void *subject, void *unused)
{
	return ((const struct subject *)subject)->awaited_bytes != 0;
}

static void advance_budget(struct windows *windows, uint64_t now)
{
	uint64_t spent = CLAMP(windows->window_end, windows->now, now) - windows->now;

	windows->saved =
		MIN(windows->saved - spent + (now - windows->now) / EARNING_SHARE, MOST_SAVED);
	windows->now = now;
}

const char *windows_observe(struct windows *windows, struct catalog *catalog, uint64_t now)
{
	const struct snapshot *snapshot = catalog->snapshot;
	const char *chosen;

	advance_budget(windows, now);
	for (unsigned int i = 0; i < snapshot->notes->len; i++)
		if (((const struct note *)snapshot->notes->pdata[i])->type == NOTE_HOLDING)
			add_holding(windows, catalog, snapshot->notes->pdata[i]);
	follow_subjects(windows, windows->was_scanned == snapshot_is_scanned(snapshot));
	windows->was_scanned = snapshot_is_scanned(snapshot);
	chosen = windows->saved >= SHORTEST_WINDOW ? choose_due(windows) : NULL;
	if (chosen) {
		g_hash_table_foreach(windows->subjects, await_subject, windows);
		windows->earliest_end = now + SHORTEST_WINDOW;
	}
	if (g_hash_table_find(windows->subjects, is_awaited, NULL))
		windows->window_end = MAX(windows->earliest_end,
					  now + windows->saved - MIN(windows->saved, RESERVE));
	else
		windows->window_end = MIN(windows->window_end, MAX(windows->earliest_end, now));
	return chosen;
}

uint64_t windows_end(const struct windows *windows)
{
	return windows->window_end;
}
