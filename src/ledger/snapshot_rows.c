/* SPDX-License-Identifier: MIT */
#include "ledger/snapshot_rows.h"

static struct counters held(uint64_t bytes, uint64_t count)
{
	return (struct counters){ .held_bytes = bytes, .held = count };
}

/* False for a note that makes no row. */
static bool count(const struct note *note, struct row *row)
{
	switch (note->type) {
	case NOTE_HOLDING:
		row->counters = held(note->holding.bytes, note->holding.objects);
		row->counters.reclaimable_bytes = note->holding.reclaimable_bytes;
		if (!(note->holding.known & HOLDING_OBJECTS))
			row->known &= ~KNOWN_HELD;
		if (!(note->holding.known & HOLDING_RECLAIMABLE))
			row->known &= ~KNOWN_RECLAIMABLE;
		return true;
	case NOTE_LIMIT:
		row->counters = held(note->limit.bytes, 0);
		return true;
	case NOTE_DENTRIES:
		row->counters = held(note->dentries.bytes, note->dentries.count);
		return true;
	case NOTE_DYING:
		row->counters = held(0, note->dying.count);
		return true;
	case NOTE_PIN:
		row->counters = held(note->pin.bytes, note->pin.cgroups);
		return true;
	case NOTE_SNAPSHOT:
		row->counters.reclaimable_bytes = note->snapshot.reclaimable_bytes;
		return true;
	case NOTE_HOST_USE:
		row->counters = held(note->host_use.bytes, 0);
		return true;
	case NOTE_HOST_DETAIL:
		row->counters = held(note->host_detail.bytes, note->host_detail.count);
		return true;
	case NOTE_SLAB_CACHE:
		row->counters =
			held(note->slab_cache.total_bytes,
			     note->slab_cache.used_bytes / MAX(note->slab_cache.object_size, 1));
		return note->slab_cache.phase == PHASE_END;
	default:
		return false;
	}
}

static void add_rows(GArray *rows, const GPtrArray *notes, const Query *query,
		     struct catalog *catalog, const struct key_formatter *formatter)
{
	for (unsigned int i = 0; i < notes->len; i++) {
		const struct note *note = notes->pdata[i];
		struct row row = { .known = KNOWN_OF_SNAPSHOT, .attribution.note = note };

		if (note_has_payer(note)) {
			row.attribution.cgroup = catalog_cgroup(catalog, note->paid.cgroup);
			row.exited = note->paid.payer == PAYER_EXITED;
		}
		if (count(note, &row) && query_accepts(query, formatter, &row.attribution))
			g_array_append_val(rows, row);
	}
}

GArray *snapshot_rows_new(const Query *query, struct catalog *catalog,
			  const struct key_formatter *formatter)
{
	const struct snapshot *snapshot = catalog->snapshot;
	GArray *rows;

	if (!snapshot || !(query->wants_snapshot || catalog_is_snapshot_only(catalog)))
		return NULL;
	rows = g_array_sized_new(FALSE, FALSE, sizeof(struct row),
				 snapshot->notes->len + catalog->memory_stats->len);
	add_rows(rows, snapshot->notes, query, catalog, formatter);
	add_rows(rows, catalog->memory_stats, query, catalog, formatter);
	return rows;
}
