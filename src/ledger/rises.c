/* SPDX-License-Identifier: MIT */
#include "ledger/rises.h"

#include "base/units.h"
#include "model/naming.h"

#define RISES_IN_A_ROW 3
#define SMALLEST_RISE (1U << 20)
#define MINUTE (60 * SECOND)
#define WINDOW MINUTE
#define FIRST_REST (4 * MINUTE)
#define LONGEST_REST (240 * MINUTE)
/* A day earns 120 minutes of sampling. With 23 saved up and one under way, that makes a tenth. */
#define EARNING_SHARE 12
#define MOST_SAVED (23 * MINUTE)

struct holder {
	uint64_t bytes; /* in the snapshot at hand */
	uint64_t before;
	uint64_t risen; /* over its rises in a row */
	unsigned int rises;
	bool is_present, was_present;
	uint64_t rest, rests_until;
};

struct rises {
	GHashTable *holders; /* by their descriptions */
	bool was_scanned;
	uint64_t saved, saved_at;
	uint64_t window_end;
};

struct rises *rises_new(void)
{
	struct rises *rises = g_new0(struct rises, 1);

	rises->holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	rises->saved = MOST_SAVED;
	return rises;
}

void rises_free(struct rises *rises)
{
	g_hash_table_unref(rises->holders);
	g_free(rises);
}

static void add_to_holder(const struct rises *rises, const char *sort, const char *name,
			  uint64_t bytes)
{
	g_autofree char *description = g_strconcat(sort, name, NULL);
	struct holder *holder = g_hash_table_lookup(rises->holders, description);

	if (!holder)
		g_hash_table_insert(rises->holders, g_steal_pointer(&description),
				    holder = g_new0(struct holder, 1));
	holder->is_present = true;
	holder->bytes += bytes;
}

static void add_holding(const struct rises *rises, struct catalog *catalog, const struct note *note)
{
	const struct cgroup *cgroup = catalog_cgroup(catalog, note->paid.cgroup);
	g_autoptr(GString) scratch = g_string_new(NULL);
	const char *cache = note_cache(note);
	const char *name = UNCHARGED;

	if (note->paid.payer == PAYER_EXITED)
		name = EXITED;
	else if (cgroup)
		name = cgroup->path ? naming_container(catalog, cgroup, scratch) : UNKNOWN;
	add_to_holder(rises, "the container ", name, note->holding.bytes);
	if (cache && *cache != '[')
		add_to_holder(rises, "the cache ", cache, note->holding.bytes);
}

/* Returns whether the holder is gone. */
static gboolean compare_with_before(void *description, void *value, void *comparable)
{
	struct holder *holder = value;
	bool rose = *(bool *)comparable && holder->was_present && holder->bytes > holder->before;
	bool is_gone = !holder->is_present;

	holder->risen = rose ? holder->risen + holder->bytes - holder->before : 0;
	holder->rises = rose ? holder->rises + 1 : 0;
	holder->before = holder->bytes;
	holder->bytes = 0;
	holder->was_present = true;
	holder->is_present = false;
	return is_gone;
}

static bool is_suspect(const struct holder *holder, uint64_t now)
{
	return holder->rises >= RISES_IN_A_ROW && holder->risen >= SMALLEST_RISE &&
	       now >= holder->rests_until;
}

/* One window serves all who are suspects. Returns the one who has risen the most, or NULL. */
static const char *serve_suspects(const struct rises *rises, uint64_t now)
{
	const char *description, *chosen = NULL;
	struct holder *holder;
	uint64_t most = 0;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, rises->holders);
	while (g_hash_table_iter_next(&iter, (void **)&description, (void **)&holder)) {
		if (!is_suspect(holder, now))
			continue;
		/* After a long peace, a new rise is news again. */
		if (now > holder->rests_until + LONGEST_REST)
			holder->rest = 0;
		holder->rest = CLAMP(2 * holder->rest, FIRST_REST, LONGEST_REST);
		holder->rests_until = now + WINDOW + holder->rest;
		if (holder->risen > most) {
			most = holder->risen;
			chosen = description;
		}
	}
	return chosen;
}

const char *rises_observe(struct rises *rises, struct catalog *catalog, uint64_t now)
{
	const struct snapshot *snapshot = catalog->snapshot;
	bool comparable = rises->was_scanned == snapshot_is_scanned(snapshot);
	uint64_t cost = now + WINDOW - MAX(now, rises->window_end);
	const char *suspect;

	for (unsigned int i = 0; i < snapshot->notes->len; i++)
		if (((const struct note *)snapshot->notes->pdata[i])->type == NOTE_HOLDING)
			add_holding(rises, catalog, snapshot->notes->pdata[i]);
	g_hash_table_foreach_remove(rises->holders, compare_with_before, &comparable);
	rises->was_scanned = snapshot_is_scanned(snapshot);
	rises->saved = MIN(rises->saved + (now - rises->saved_at) / EARNING_SHARE, MOST_SAVED);
	rises->saved_at = now;
	suspect = rises->saved >= cost ? serve_suspects(rises, now) : NULL;
	if (suspect) {
		rises->saved -= cost;
		rises->window_end = now + WINDOW;
	}
	return suspect;
}

uint64_t rises_window_end(const struct rises *rises)
{
	return rises->window_end;
}
