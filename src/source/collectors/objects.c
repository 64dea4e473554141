/* SPDX-License-Identifier: MIT */
/* What the objects that no holder explains point at, from a sample of the largest piles of them. */
#include "host/symbols/kallsyms.h"
#include "source/objects/pile.h"
#include "source/scan/kept.h"
#include "source/snapshot/collector.h"

/* Unasked, only piles that are out of the ordinary are sampled: the symbols take time to read. */
#define USUAL_PILES 4
#define USUAL_SMALLEST (4 << 20)
#define USUAL_SHARE_OF_HOST 500
#define USUAL_STEPS 50000
#define THOROUGH_PILES 24
#define THOROUGH_SMALLEST (64 << 10)
#define THOROUGH_STEPS 20000000

struct objects {
	struct inquiry inquiry;
	GArray *piles;
	GError *no_symbols;
	bool is_cut_short;
};

static void pile_clear(void *pile)
{
	g_clear_pointer(&((struct pile *)pile)->clusters, g_ptr_array_unref);
}

static void *begin(Scan *scan)
{
	struct objects *objects;

	if (scan->request.is_brief || scan->request.is_repeated || !scan->has_objects)
		return NULL;
	objects = g_new(struct objects, 1);
	*objects = (struct objects){ { scan }, g_array_new(FALSE, FALSE, sizeof(struct pile)) };
	g_array_set_clear_func(objects->piles, pile_clear);
	return objects;
}

static void objects_free(void *state)
{
	struct objects *objects = state;

	g_array_unref(objects->piles);
	symbols_free(objects->inquiry.symbols);
	g_clear_error(&objects->no_symbols);
	g_free(objects);
}

static uint64_t smallest_pile(const Scan *scan)
{
	if (scan->request.wants_cache)
		return 1;
	return scan->request.is_thorough ?
		       THOROUGH_SMALLEST :
		       MAX(USUAL_SMALLEST, scan_target_frames(scan->target) *
						   scan->target->page_size / USUAL_SHARE_OF_HOST);
}

/* The bytes by which a pile is chosen. Whoever asks for the objects also gets explained kmallocs.
 */
static uint64_t weight_of(const Scan *scan, const struct pile *pile)
{
	const struct scan_request *request = &scan->request;
	double explained = kept_in_cache(scan->kept, pile->payer, pile->cache) *
			   (double)payer_object_bytes(pile->payer, pile->cache);

	if (request->wants_cache)
		return request->wants_cache(pile->cache->name, request->cache_data) ? pile->bytes :
										      0;
	if (pile->cache->reclaimable)
		return 0;
	/* These are the files of cgroups and of sysfs, which a large host has many of. */
	if (!request->is_thorough && g_str_equal(pile->cache->name, "kernfs_node_cache"))
		return 0;
	if (request->is_thorough && strstr(pile->cache->name, "kmalloc-"))
		return pile->bytes;
	return pile->bytes - MIN(pile->bytes, (uint64_t)explained);
}

static void consider_payer(void *key, void *payer, void *data)
{
	const struct objects *objects = data;
	const Scan *scan = objects->inquiry.scan;
	struct pile pile = { payer };
	GHashTableIter iter;
	void *count;

	g_hash_table_iter_init(&iter, pile.payer->objects);
	while (g_hash_table_iter_next(&iter, (void **)&pile.cache, &count)) {
		pile.bytes = GPOINTER_TO_SIZE(count) * payer_object_bytes(payer, pile.cache);
		if (weight_of(scan, &pile) >= smallest_pile(scan))
			g_array_append_val(objects->piles, pile);
	}
}

static int heaviest_first(const void *left, const void *right, void *scan)
{
	return (weight_of(scan, left) < weight_of(scan, right)) -
	       (weight_of(scan, left) > weight_of(scan, right));
}

/* Of one module, or with the same first word, as in "neigh_timer_handler" and "neigh_tables". */
static bool are_related(const struct symbol *a, const struct symbol *b)
{
	if (!a || !b)
		return false;
	if (*a->module || *b->module)
		return g_str_equal(a->module, b->module);
	return strncmp(a->name, b->name, strcspn(a->name, "_") + 1) == 0;
}

/* Where memory is not cleared as it is handed out, a pointer may be that of a previous occupant. */
static void choose_evidence(struct cluster *cluster, bool is_cleared)
{
	const struct symbol *own = cluster->shape.symbol;

	if (own && (is_cleared || are_related(own, cluster->list.symbol) ||
		    are_related(own, cluster->referrer.symbol))) {
		cluster->evidence = EVIDENCE_POINTS_AT;
		cluster->chosen = (struct lead){ own, cluster->members->len };
	} else if (cluster->list.symbol) {
		cluster->evidence = EVIDENCE_ON_LIST;
		cluster->chosen = cluster->list;
	} else if (cluster->referrer.symbol) {
		cluster->evidence = EVIDENCE_HELD_BY;
		cluster->chosen = cluster->referrer;
	}
}

static void load_symbols(struct objects *objects)
{
	struct inquiry *inquiry = &objects->inquiry;

	inquiry->symbols = kallsyms_load(KALLSYMS_PATH, &objects->no_symbols);
	if (!inquiry->symbols)
		return;
	inquiry->text_start = symbols_address_of(inquiry->symbols, "_stext");
	inquiry->text_end = symbols_address_of(inquiry->symbols, "_etext");
}

/* That is a static key, which begins with the count of those who have turned it on. */
static bool clears_on_allocation(const struct inquiry *inquiry)
{
	return inquiry->symbols &&
	       (int32_t)reader_number(inquiry->reader,
				      symbols_address_of(inquiry->symbols, "init_on_alloc"),
				      sizeof(int32_t)) > 0;
}

static void study_piles(struct objects *objects)
{
	const struct inquiry *inquiry = &objects->inquiry;
	g_autoptr(GPtrArray) doubtful = g_ptr_array_new();
	bool is_thorough = inquiry->scan->request.is_thorough;
	bool is_cleared = clears_on_allocation(inquiry);

	for (unsigned int i = 0; i < objects->piles->len; i++) {
		struct pile *pile = &g_array_index(objects->piles, struct pile, i);

		shapes_cluster(inquiry, pile);
		inquiry->reader->steps_left = is_thorough ? THOROUGH_STEPS : USUAL_STEPS;
		for (unsigned int j = 0; j < pile->clusters->len; j++) {
			struct cluster *cluster = pile->clusters->pdata[j];

			if (!cluster->shape.symbol || !is_cleared)
				lists_find(inquiry, cluster);
			choose_evidence(cluster, is_cleared);
			if (!cluster->evidence && cluster->members->len > 1)
				g_ptr_array_add(doubtful, cluster);
		}
	}
	objects->is_cut_short =
		inquiry->reader->is_stopped || (is_thorough && inquiry->symbols && doubtful->len &&
						!referrers_find(inquiry, doubtful));
	for (unsigned int i = 0; i < doubtful->len; i++)
		choose_evidence(doubtful->pdata[i], is_cleared);
}

static void finish(void *state)
{
	struct objects *objects = state;
	Scan *scan = objects->inquiry.scan;
	g_autoptr(Reader) reader = NULL;

	payers_each(scan->payers, consider_payer, objects);
	g_array_sort_with_data(objects->piles, heaviest_first, scan);
	g_array_set_size(
		objects->piles,
		MIN(objects->piles->len, scan->request.is_thorough ? THOROUGH_PILES : USUAL_PILES));
	if (!objects->piles->len)
		return;
	objects->inquiry.reader = reader = reader_new(scan->target);
	reader->goes_on = scan_goes_on;
	reader->data = scan;
	load_symbols(objects);
	study_piles(objects);
}

static void note_objects(const struct accounts *accounts, const struct pile *pile,
			 enum evidence evidence, struct lead lead)
{
	static const char *const words[] = { "", "points at", "on list", "held by" };
	enum payer_type paid_by;
	uint64_t key;

	if (lead.members && accounts_identify(accounts, pile->payer, &key, &paid_by))
		sink_note(accounts->sink,
			  PART_NOTE(PART_OBJECTS, { accounts->snapshot }, { key }, { paid_by },
				    { pile->bytes * lead.members / pile->sampled },
				    { lead.members }, { .text = pile->cache->name },
				    { .text = words[evidence] },
				    { .text = lead.symbol ? lead.symbol->name : "" },
				    { .text = lead.symbol ? lead.symbol->module : "" }));
}

static void note_pile(const struct pile *pile, const struct accounts *accounts)
{
	struct lead rest = { 0 };

	for (unsigned int i = 0; i < pile->clusters->len; i++) {
		const struct cluster *cluster = pile->clusters->pdata[i];

		note_objects(accounts, pile, cluster->evidence, cluster->chosen);
		rest.members += cluster->members->len - cluster->chosen.members;
	}
	note_objects(accounts, pile, EVIDENCE_NONE, rest);
}

static void note(void *state, struct accounts *accounts)
{
	const struct objects *objects = state;

	for (unsigned int i = 0; i < objects->piles->len; i++)
		note_pile(&g_array_index(objects->piles, struct pile, i), accounts);
	if (objects->inquiry.scan->request.is_thorough)
		accounts->flags |= SNAPSHOT_THOROUGH;
	if (objects->no_symbols)
		accounts_warn(accounts, "no objects have evidence: %s",
			      objects->no_symbols->message);
	if (objects->is_cut_short)
		accounts_warn(
			accounts,
			"the search for evidence was interrupted, so some objects lack theirs");
}

const struct collector collector_objects = { { begin, .finish = finish, .free = objects_free },
					     note };
