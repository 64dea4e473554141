/* SPDX-License-Identifier: MIT */
#include "ledger/snapshot_rows.h"

#include "base/units.h"
#include "ledger/unexplained.h"

/* Where caches are folded, a payer keeps this many, and any other of at least this size. */
#define KEPT_CACHES 3
#define KEPT_BYTES (256 << 10)

static struct row *last_row(GArray *rows)
{
	return &g_array_index(rows, struct row, rows->len - 1);
}

static struct row *add_row(GArray *rows, enum part_id part, const struct cgroup *cgroup,
			   enum payer_type paid_by)
{
	static const unsigned int known[N_PARTS] = {
		[PART_HOLDINGS] = KNOWN_OF_SNAPSHOT,
		[PART_HOLDERS] = KNOWN_HELD_BYTES | KNOWN_HELD,
		[PART_OBJECTS] = KNOWN_HELD_BYTES,
		[PART_SPARSE] = KNOWN_HELD_BYTES,
	};
	const struct row row = {
		.known = known[part],
		.exited = paid_by == PAYER_EXITED || (cgroup && cgroup->gone),
		.attribution = { .cgroup = cgroup,
				 .kind = snapshot_parts[part].kind,
				 .cache = snapshot_parts[part].cache,
				 .part = part,
				 .paid_by = MIN(paid_by, PAYER_UNKNOWN) },
	};

	return last_row(g_array_append_val(rows, row));
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static struct row *add_note(GArray *rows, const struct note *note, struct catalog *catalog)
{
	enum part_id part = part_of_note(note->type);
	struct row *row = part_has_payer(part) ?
				  add_row(rows, part, catalog_cgroup(catalog, note->paid.cgroup),
					  note->paid.payer) :
				  add_row(rows, part, NULL, PAYER_CGROUP);
	const union note_field *value = &note->fields[1];
	uint64_t *figure = row->counters.figures;
	uint64_t *id = row->attribution.ids;
	const char **text = row->attribution.texts;

	for (const struct part_field *field = snapshot_parts[part].fields; field->role;
	     field++, value++) {
		switch (field->role) {
		case FIELD_HOLDER_CGROUP:
			row->attribution.holder_cgroup = catalog_cgroup(catalog, value->number);
			break;
		case FIELD_HELD_BYTES:
			row->counters.held_bytes = value->number;
			break;
		case FIELD_HELD:
			row->counters.held = value->number;
			break;
		case FIELD_RECLAIMABLE:
			row->counters.reclaimable_bytes = value->number;
			break;
		case FIELD_KNOWN:
			row->known &=
				~((value->number & HOLDING_OBJECTS ? 0 : KNOWN_HELD) |
				  (value->number & HOLDING_RECLAIMABLE ? 0 : KNOWN_RECLAIMABLE) |
				  (value->number & HOLDING_NO_BYTES ? KNOWN_HELD_BYTES : 0));
			break;
		case FIELD_FIGURE:
			*figure++ = value->number;
			break;
		case FIELD_ID:
			*id++ = value->number;
			break;
		case FIELD_TEXT:
			*text++ = value->text;
			break;
		case FIELD_KIND:
			row->attribution.kind = unless_empty(value->text);
			break;
		case FIELD_CACHE:
			row->attribution.cache = unless_empty(value->text);
			break;
		default:
			break;
		}
	}
	return row;
}

struct row *snapshot_rows_add(GArray *rows, const struct cgroup *cgroup, enum payer_type paid_by,
			      enum kind kind)
{
	struct row *row = add_row(rows, PART_HOLDINGS, cgroup, paid_by);

	row->attribution.kind = unless_empty(kind_names[kind]);
	row->attribution.cache = kind == KIND_SLAB ? UNKNOWN : NULL;
	return row;
}

/* One cgroup's bytes of one kind, in the snapshot without the scan and in the one with it. */
struct division {
	uint64_t cgroup, kind;
	uint64_t whole, own, exited;
};

static void add_to_divisions(GHashTable *divisions, const struct snapshot *snapshot, bool scanned)
{
	for (unsigned int i = 0; i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];
		struct division *division;

		if (note->type != NOTE_HOLDING || !note->paid.cgroup)
			continue;
		division = pairs_get(divisions,
				     (&(struct division){ note->paid.cgroup,
							  kind_from_name(note->holding.kind) }));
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
static void even_out_scans(GArray *rows, struct catalog *catalog)
{
	g_autoptr(GHashTable) divisions = pairs_new(g_free);
	bool last_is_scanned = snapshot_is_scanned(catalog->snapshot);
	const struct division *division;
	GHashTableIter iter;

	add_to_divisions(divisions, catalog->first_snapshot, !last_is_scanned);
	add_to_divisions(divisions, catalog->snapshot, last_is_scanned);
	g_hash_table_iter_init(&iter, divisions);
	while (g_hash_table_iter_next(&iter, (void **)&division, NULL)) {
		const struct cgroup *cgroup = catalog_cgroup(catalog, division->cgroup);
		uint64_t hidden = MIN(division->exited,
				      division->whole - MIN(division->own, division->whole));

		if (!hidden)
			continue;
		hidden = last_is_scanned ? hidden : -hidden;
		snapshot_rows_add(rows, cgroup, PAYER_CGROUP, division->kind)
			->counters.held_change = (int64_t)hidden;
		snapshot_rows_add(rows, cgroup, PAYER_EXITED, division->kind)
			->counters.held_change = (int64_t)-hidden;
	}
}

/* Each holding of the last snapshot adds to the change, and each of the first takes from it. */
static void add_change(GArray *rows, struct catalog *catalog)
{
	const GPtrArray *first = catalog->first_snapshot->notes;

	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);

		if (row->known & KNOWN_CHANGE)
			row->counters.held_change = (int64_t)row->counters.held_bytes;
	}
	for (unsigned int i = 0; i < first->len; i++) {
		const struct note *note = first->pdata[i];
		struct row *row = note->type == NOTE_HOLDING ? add_note(rows, note, catalog) : NULL;

		if (row) {
			row->known = KNOWN_OF_SNAPSHOT;
			row->counters =
				(struct counters){ .held_change =
							   (int64_t)-row->counters.held_bytes };
		}
	}
	if (snapshot_is_scanned(catalog->first_snapshot) != snapshot_is_scanned(catalog->snapshot))
		even_out_scans(rows, catalog);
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
static void doubt_changes_by_cache(GArray *rows, const struct catalog *catalog)
{
	g_autoptr(GHashTable) first = undivided_payers(catalog->first_snapshot);
	g_autoptr(GHashTable) last = undivided_payers(catalog->snapshot);

	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);
		const struct attribution *holding = &row->attribution;
		void *key = KEY(holding->cgroup ? holding->cgroup->key : 0);

		if (holding->cache &&
		    (g_hash_table_contains(first, key) != g_hash_table_contains(last, key) ||
		     (holding->paid_by == PAYER_EXITED &&
		      snapshot_is_scanned(catalog->first_snapshot) !=
			      snapshot_is_scanned(catalog->snapshot))))
			row->known &= ~KNOWN_CHANGE_BY_CACHE;
	}
}

static bool is_small_cache(const struct note *note)
{
	return note->type == NOTE_HOLDING && *note->holding.cache && *note->holding.cache != '[' &&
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
	return COMPARE(b->holding.bytes, a->holding.bytes);
}

/* Adds the rows of the holdings @small, with one in place of all but each payer's largest. */
static void fold_small_caches(GArray *rows, GPtrArray *small, struct catalog *catalog)
{
	const struct note *last = NULL;
	unsigned int place = 0;

	g_ptr_array_sort(small, compare_by_payer);
	for (unsigned int i = 0; i < small->len; last = small->pdata[i++]) {
		const struct note *note = small->pdata[i];
		bool has_same_payer = last && last->paid.cgroup == note->paid.cgroup &&
				      last->paid.payer == note->paid.payer;
		struct row *row = add_note(rows, note, catalog);

		place = has_same_payer ? place + 1 : 0;
		if (place == KEPT_CACHES)
			row->attribution.cache = OVERFLOWED;
		if (place > KEPT_CACHES) {
			counters_add(&row[-1].counters, &row->counters);
			g_array_set_size(rows, rows->len - 1);
		}
	}
}

static void add_cache(void *name, void *listed, void *rows)
{
	const struct note *note = ((const struct listed_cache *)listed)->at[PHASE_END];
	struct row *row = note ? add_row(rows, PART_CACHES, NULL, PAYER_CGROUP) : NULL;

	if (!row)
		return;
	row->attribution.cache = name;
	row->counters.figures[0] = note->slab_cache.total_bytes;
	row->counters.figures[1] =
		note->slab_cache.used_bytes / MAX(note->slab_cache.object_size, 1);
}

/* The latest comes first. */
static void add_kills(GArray *rows, const GArray *kills)
{
	for (unsigned int i = kills->len; i--;) {
		const struct oom_kill *kill = &g_array_index(kills, struct oom_kill, i);

		add_row(rows, PART_KILLS, kill->victim.cgroup, PAYER_CGROUP)->counters.figures[0] =
			1 + kill->note->oom_kill.earlier;
	}
}

static void add_slab_changes(GArray *rows, struct catalog *catalog)
{
	for (unsigned int i = 0; i < catalog->slab_changes->len; i++) {
		const struct note *note = catalog->slab_changes->pdata[i];

		add_row(rows, PART_SLAB_CHANGES, catalog_cgroup(catalog, note->slab_change.cgroup),
			PAYER_CGROUP)
			->counters.held_change = note->slab_change.bytes;
	}
}

static void free_series(void *row)
{
	g_free(((struct row *)row)->series);
}

static void add_track(GArray *rows, struct catalog *catalog, const struct history_track *track)
{
	static const struct note none = { .holder = { .name = "", .object = "", .example = "" } };
	const struct note *note = track->peak_holder ? track->peak_holder : &none;
	struct row *row =
		add_row(rows, PART_HISTORY, catalog_cgroup(catalog, track->cgroup), track->paid_by);
	struct attribution *attribution = &row->attribution;

	row->series = g_new(uint64_t, SERIES_LENGTH);
	history_series(catalog->history, track, row->series, SERIES_LENGTH);
	row->counters.figures[0] = note->holder.bytes;
	row->counters.figures[1] = note->holder.count;
	attribution->ids[0] = note->holder.pid;
	attribution->ids[1] = note->holder.inner_pid;
	attribution->texts[0] = note->holder.name;
	attribution->texts[1] = note->holder.object;
	attribution->texts[2] = note->holder.example;
}

static void add_history(GArray *rows, struct catalog *catalog)
{
	g_autoptr(GList) tracks = g_hash_table_get_keys(catalog->history->tracks);

	for (const GList *item = tracks; item; item = item->next)
		add_track(rows, catalog, item->data);
}

bool snapshot_rows_join(const Plan *plan, const struct catalog *catalog)
{
	if (plan->frames_growth && catalog_tells_change(catalog))
		return true;
	if (plan->adds_holders && snapshot_has(catalog->snapshot, SNAPSHOT_HOLDERS))
		return true;
	return catalog->snapshot &&
	       (plan->wants_snapshot || plan->adds_snapshot || catalog_is_snapshot_only(catalog));
}

GArray *snapshot_rows_new(const Plan *plan, struct catalog *catalog, const GArray *kills)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	g_autoptr(GPtrArray) small = g_ptr_array_new();

	g_array_set_clear_func(rows, free_series);
	if (plan->wants_history && catalog_has_history(catalog))
		add_history(rows, catalog);
	if (!snapshot_rows_join(plan, catalog)) {
		if (plan->frames_growth && !catalog_has(catalog, RECORDING_SOME_CPUS))
			add_slab_changes(rows, catalog);
		return rows;
	}
	for (unsigned int i = 0; i < catalog->snapshot->notes->len; i++) {
		struct note *note = catalog->snapshot->notes->pdata[i];

		if (plan->folds_small_caches && is_small_cache(note))
			g_ptr_array_add(small, note);
		else if (plan->wants_holders || part_of_note(note->type) != PART_HOLDERS)
			add_note(rows, note, catalog);
	}
	fold_small_caches(rows, small, catalog);
	if (plan->wants_holders)
		unexplained_add(rows);
	if (plan->wants_change && catalog_tells_change(catalog)) {
		add_change(rows, catalog);
		doubt_changes_by_cache(rows, catalog);
	}
	g_hash_table_foreach(catalog->caches, add_cache, rows);
	add_kills(rows, kills);
	return rows;
}

/* False if nothing is left of the row. */
static bool keep_change_alone(struct row *row)
{
	row->counters.held_bytes = row->counters.held = row->counters.reclaimable_bytes = 0;
	return row->counters.held_change || row->counters.growth || row->series;
}

void snapshot_rows_select(GArray *rows, const Query *query, struct row_set *set)
{
	const struct key_formatter formatter = query_formatter(query, set);

	g_hash_table_remove_all(set->limits);
	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);
		const struct attribution *attribution = &row->attribution;

		row->set = set;
		if (set->catalog->superseded && !keep_change_alone(row))
			continue;
		if (attribution->part == PART_LIMITS && attribution->cgroup &&
		    attribution->cgroup->path)
			g_hash_table_insert(set->limits, attribution->cgroup->path, row);
		if ((snapshot_parts[attribution->part].extent < OF_CGROUPS ||
		     catalog_selects(set->catalog, attribution->cgroup) ||
		     catalog_selects(set->catalog, attribution->holder_cgroup)) &&
		    query_accepts(query, &formatter, attribution))
			g_ptr_array_add(set->rows, row);
	}
}
