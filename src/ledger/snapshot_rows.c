/* SPDX-License-Identifier: MIT */
#include "ledger/snapshot_rows.h"

/* Where caches are folded, a payer keeps this many, and any other of at least this size. */
#define KEPT_CACHES 3
#define KEPT_BYTES (256 << 10)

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

static struct row row_of(const struct note *note, const struct cgroup *cgroup)
{
	return (struct row){
		.known = KNOWN_OF_SNAPSHOT,
		.exited = note_has_payer(note) &&
			  (note->paid.payer == PAYER_EXITED || (cgroup && cgroup->gone)),
		.attribution = { .note = note, .cgroup = cgroup },
	};
}

static void add_rows(GArray *rows, const GPtrArray *notes, struct catalog *catalog)
{
	for (unsigned int i = 0; i < notes->len; i++) {
		const struct note *note = notes->pdata[i];
		struct row row = row_of(note, note_has_payer(note) ?
						      catalog_cgroup(catalog, note->paid.cgroup) :
						      NULL);

		if (count(note, &row))
			g_array_append_val(rows, row);
	}
}

struct row *snapshot_rows_add(SnapshotRows *snapshot, const struct cgroup *cgroup,
			      enum payer_type payer, enum kind kind)
{
	struct note *note = note_copy(
		NOTE(NOTE_HOLDING, holding, .cgroup = cgroup ? cgroup->key : 0, .payer = payer,
		     .kind = kind_names[kind], .cache = kind == KIND_SLAB ? UNKNOWN : NULL));
	const struct row row = row_of(note, cgroup);

	g_ptr_array_add(snapshot->notes, note);
	g_array_append_val(snapshot->rows, row);
	return &g_array_index(snapshot->rows, struct row, snapshot->rows->len - 1);
}

/* One cgroup's bytes of one kind, in the snapshot without the scan and in the one with it. */
struct division {
	uint64_t whole, own, exited;
};

static void add_to_divisions(GHashTable *divisions, const struct snapshot *snapshot, bool scanned)
{
	for (unsigned int i = 0; i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];
		struct division *division;

		if (note->type != NOTE_HOLDING || !note->paid.cgroup)
			continue;
		division = g_hash_table_lookup(divisions, KEY(note->paid.cgroup));
		if (!division)
			g_hash_table_insert(divisions, KEY(note->paid.cgroup),
					    division = g_new0(struct division, N_KINDS));
		division += kind_from_name(note->holding.kind);
		if (!scanned)
			division->whole += note->holding.bytes;
		else if (note->paid.payer == PAYER_EXITED)
			division->exited += note->holding.bytes;
		else
			division->own += note->holding.bytes;
	}
}

/*
 * Without the scan, what removed cgroups left is among their parent's own. It would seem to have
 * moved between the snapshots, so as much is moved back as leaves the parent's own unchanged.
 */
static void even_out_scans(SnapshotRows *snapshot, struct catalog *catalog)
{
	g_autoptr(GHashTable) divisions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	bool last_is_scanned = snapshot_is_scanned(catalog->snapshot);
	const struct division *all;
	GHashTableIter iter;
	void *key;

	add_to_divisions(divisions, catalog->first_snapshot, !last_is_scanned);
	add_to_divisions(divisions, catalog->snapshot, last_is_scanned);
	g_hash_table_iter_init(&iter, divisions);
	while (g_hash_table_iter_next(&iter, &key, (void **)&all)) {
		const struct cgroup *cgroup = catalog_cgroup(catalog, GPOINTER_TO_SIZE(key));

		for (enum kind kind = 0; kind < N_KINDS; kind++) {
			const struct division *division = &all[kind];
			uint64_t hidden =
				MIN(division->exited,
				    division->whole - MIN(division->own, division->whole));

			if (!hidden)
				continue;
			hidden = last_is_scanned ? hidden : -hidden;
			snapshot_rows_add(snapshot, cgroup, PAYER_CGROUP, kind)
				->counters.held_change = (int64_t)hidden;
			snapshot_rows_add(snapshot, cgroup, PAYER_EXITED, kind)
				->counters.held_change = (int64_t)-hidden;
		}
	}
}

/* Each holding of the last snapshot adds to the change, and each of the first takes from it. */
static void add_change(SnapshotRows *snapshot, struct catalog *catalog)
{
	const GPtrArray *first = catalog->first_snapshot->notes;

	for (unsigned int i = 0; i < snapshot->rows->len; i++) {
		struct counters *counters = &g_array_index(snapshot->rows, struct row, i).counters;

		counters->held_change = (int64_t)counters->held_bytes;
	}
	for (unsigned int i = 0; i < first->len; i++) {
		const struct note *note = first->pdata[i];
		struct row row;

		if (note->type != NOTE_HOLDING)
			continue;
		row = row_of(note, catalog_cgroup(catalog, note->paid.cgroup));
		row.counters.held_change = (int64_t)-note->holding.bytes;
		g_array_append_val(snapshot->rows, row);
	}
	if (snapshot_is_scanned(catalog->first_snapshot) != snapshot_is_scanned(catalog->snapshot))
		even_out_scans(snapshot, catalog);
}

/* The keys of the cgroups whose slab @snapshot gives as one sum, with 0 for nobody. */
static GHashTable *undivided_payers(const struct snapshot *snapshot)
{
	GHashTable *payers = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];

		if (note->type == NOTE_HOLDING && !(note->holding.known & HOLDING_OBJECTS))
			g_hash_table_add(payers, KEY(note->paid.cgroup));
	}
	return payers;
}

/* A cache's change cannot be told where only one of the snapshots divides the slab by cache. */
static void doubt_changes_by_cache(const SnapshotRows *snapshot, const struct catalog *catalog)
{
	g_autoptr(GHashTable) first = undivided_payers(catalog->first_snapshot);
	g_autoptr(GHashTable) last = undivided_payers(catalog->snapshot);

	for (unsigned int i = 0; i < snapshot->rows->len; i++) {
		struct row *row = &g_array_index(snapshot->rows, struct row, i);
		const struct note *note = row->attribution.note;

		if (note->type != NOTE_HOLDING || !note_cache(note))
			continue;
		row->has_no_change_by_cache =
			g_hash_table_contains(first, KEY(note->paid.cgroup)) !=
				g_hash_table_contains(last, KEY(note->paid.cgroup)) ||
			(note->paid.payer == PAYER_EXITED &&
			 snapshot_is_scanned(catalog->first_snapshot) !=
				 snapshot_is_scanned(catalog->snapshot));
	}
}

static bool is_small_cache(const struct note *note)
{
	return note->type == NOTE_HOLDING && note_cache(note) && *note_cache(note) != '[' &&
	       note->holding.bytes < KEPT_BYTES;
}

static int compare_by_payer(const void *left, const void *right)
{
	const struct note *a = *(const struct note *const *)left;
	const struct note *b = *(const struct note *const *)right;

	if (a->paid.cgroup != b->paid.cgroup)
		return a->paid.cgroup < b->paid.cgroup ? -1 : 1;
	if (a->paid.payer != b->paid.payer)
		return a->paid.payer < b->paid.payer ? -1 : 1;
	return (a->holding.bytes < b->holding.bytes) - (a->holding.bytes > b->holding.bytes);
}

/* The notes of the last snapshot, with one in place of each payer's small caches. */
static GPtrArray *fold_small_caches(SnapshotRows *snapshot, const GPtrArray *notes)
{
	g_autoptr(GPtrArray) small = g_ptr_array_new();
	GPtrArray *folded = g_ptr_array_new();
	const struct note *last = NULL;
	struct note *rest = NULL;
	unsigned int place = 0;

	for (unsigned int i = 0; i < notes->len; i++)
		g_ptr_array_add(is_small_cache(notes->pdata[i]) ? small : folded, notes->pdata[i]);
	g_ptr_array_sort(small, compare_by_payer);
	for (unsigned int i = 0; i < small->len; last = small->pdata[i++]) {
		struct note note = *(const struct note *)small->pdata[i];

		place = last && last->paid.cgroup == note.paid.cgroup &&
					last->paid.payer == note.paid.payer ?
				place + 1 :
				0;
		if (place < KEPT_CACHES) {
			g_ptr_array_add(folded, small->pdata[i]);
		} else if (place == KEPT_CACHES) {
			note.holding.cache = OVERFLOWED;
			g_ptr_array_add(folded, rest = note_copy(&note));
			g_ptr_array_add(snapshot->notes, rest);
		} else {
			rest->holding.bytes += note.holding.bytes;
			rest->holding.objects += note.holding.objects;
			rest->holding.reclaimable_bytes += note.holding.reclaimable_bytes;
		}
	}
	return folded;
}

static bool joins(const Query *query, const struct catalog *catalog)
{
	if (query_frames_growth(query) && catalog_tells_change(catalog))
		return true;
	return catalog->snapshot && (query->wants_snapshot || catalog_is_snapshot_only(catalog));
}

SnapshotRows *snapshot_rows_new(const Query *query, struct catalog *catalog)
{
	g_autoptr(GPtrArray) notes = NULL;
	SnapshotRows *snapshot;

	if (!joins(query, catalog))
		return NULL;
	snapshot = g_new(SnapshotRows, 1);
	snapshot->rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	snapshot->notes = g_ptr_array_new_with_free_func(g_free);
	notes = query->folds_small_caches ? fold_small_caches(snapshot, catalog->snapshot->notes) :
					    g_ptr_array_ref(catalog->snapshot->notes);
	add_rows(snapshot->rows, notes, catalog);
	add_rows(snapshot->rows, catalog->memory_stats, catalog);
	if (query->wants_change && catalog_tells_change(catalog)) {
		add_change(snapshot, catalog);
		doubt_changes_by_cache(snapshot, catalog);
	}
	return snapshot;
}

void snapshot_rows_free(SnapshotRows *snapshot)
{
	if (!snapshot)
		return;
	g_array_unref(snapshot->rows);
	g_ptr_array_unref(snapshot->notes);
	g_free(snapshot);
}

/* False if nothing is left of the row. */
static bool keep_change_alone(struct row *row)
{
	row->counters.held_bytes = row->counters.held = row->counters.reclaimable_bytes = 0;
	return row->attribution.note->type == NOTE_HOLDING &&
	       (row->counters.held_change || row->counters.growth);
}

void snapshot_rows_filter(SnapshotRows *snapshot, const Query *query,
			  const struct key_formatter *formatter)
{
	struct row *rows = (struct row *)(void *)snapshot->rows->data;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < snapshot->rows->len; i++) {
		const struct attribution *attribution = &rows[i].attribution;

		if (formatter->catalog->superseded && !keep_change_alone(&rows[i]))
			continue;
		if ((!note_has_payer(attribution->note) ||
		     catalog_selects(formatter->catalog, attribution->cgroup)) &&
		    query_accepts(query, formatter, attribution))
			rows[kept++] = rows[i];
	}
	g_array_set_size(snapshot->rows, kept);
}
