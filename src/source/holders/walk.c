/* SPDX-License-Identifier: MIT */
#include "source/holders/walk.h"

#include "base/units.h"
#include "document/human.h"
#include "model/snapshot.h"

/* Past this many rows, the smaller half lose their pids and are added up by name. */
#define MOST_ROWS 20000
/* A smaller row is not worth the reads for an example. */
#define SMALLEST_DESCRIBED 4096
#define UNCHARGED_DISCOUNT 4
#define SMALLEST_OBJECT 8
#define LONGEST_NAME 63

struct open_row {
	struct holder_row row;
	double mapped; /* the count of the things that mappings led to */
	double largest;
	describer *describe;
	struct sighting sighting;
	uint64_t likeness; /* of the favourite */
};

static guint row_hash(const void *data)
{
	const struct holder_row *row = data;

	return g_direct_hash(row->payer) * 31 + g_direct_hash(row->object) +
	       g_direct_hash(row->holder.name) * 7 + (guint)row->holder.cgroup;
}

static gboolean row_equal(const void *left, const void *right)
{
	const struct holder_row *a = left;
	const struct holder_row *b = right;

	return a->payer == b->payer && a->object == b->object && a->holder.name == b->holder.name &&
	       a->holder.cgroup == b->holder.cgroup;
}

struct walk *walk_new(Scan *scan)
{
	struct walk *walk = g_new(struct walk, 1);

	*walk = (struct walk){
		.scan = scan,
		.reader = reader_new(scan->target),
		.rows = g_array_new(FALSE, FALSE, sizeof(struct holder_row)),
		.met = g_hash_table_new(NULL, NULL),
		.types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.occupied = g_hash_table_new(NULL, NULL),
		.bind_mounts = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.strings = g_string_chunk_new(4096),
		.open_rows = g_hash_table_new_full(row_hash, row_equal, g_free, NULL),
	};
	walk->reader->goes_on = scan_goes_on;
	walk->reader->data = scan;
	for (enum object_class class = 0; class < N_CLASSES; class ++)
		walk->has_class[class] = !members_lacking(scan->target->layout.members, class);
	return walk;
}

void walk_finish(struct walk *walk)
{
	g_clear_pointer(&walk->reader, reader_free);
	g_clear_pointer(&walk->met, g_hash_table_unref);
	g_clear_pointer(&walk->types, g_hash_table_unref);
	g_clear_pointer(&walk->occupied, g_hash_table_unref);
	g_clear_pointer(&walk->bind_mounts, g_array_unref);
	g_clear_pointer(&walk->open_rows, g_hash_table_unref);
}

void walk_free(struct walk *walk)
{
	walk_finish(walk);
	g_array_unref(walk->rows);
	g_string_chunk_free(walk->strings);
	g_free(walk);
}

void walk_refill(const struct walk *walk)
{
	walk->reader->steps_left = walk->scan->bytes[USE_SLAB] / SMALLEST_OBJECT;
}

bool walk_meets(const struct walk *walk, uint64_t address, uint64_t through)
{
	void *first;

	if (!is_kernel_address(address))
		return false;
	if (g_hash_table_lookup_extended(walk->met, GSIZE_TO_POINTER(address), NULL, &first))
		return through && GPOINTER_TO_SIZE(first) == through;
	return g_hash_table_insert(walk->met, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(through));
}

bool walk_meets_directory(struct walk *walk, uint64_t dentry)
{
	bool is_new = walk->directories < walk->scan->request.limits.entries &&
		      walk_meets(walk, dentry, 0);

	walk->directories += is_new;
	return is_new;
}

static int largest_first(const void *left, const void *right)
{
	double a = ((const struct holder_row *)left)->bytes;
	double b = ((const struct holder_row *)right)->bytes;

	return COMPARE(b, a);
}

/* Adds up the smaller half of the rows by their holders' names, or else by their cgroups alone. */
static void fold_rows(const struct walk *walk, bool keeps_names)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(row_hash, row_equal);
	struct holder_row *rows = (struct holder_row *)(void *)walk->rows->data;
	unsigned int kept = MOST_ROWS / 2;

	g_array_sort(walk->rows, largest_first);
	for (unsigned int i = kept; i < walk->rows->len; i++) {
		struct holder_row *sum;

		rows[kept] = rows[i];
		rows[kept].holder =
			(struct holder){ rows[i].holder.cgroup,
					 .name = keeps_names ? rows[i].holder.name : OVERFLOWED };
		rows[kept].example = NULL;
		sum = g_hash_table_lookup(sums, &rows[kept]);
		if (sum) {
			sum->bytes += rows[kept].bytes;
			sum->count += rows[kept].count;
		} else {
			g_hash_table_add(sums, &rows[kept++]);
		}
	}
	g_array_set_size(walk->rows, kept);
}

static gboolean close_row(void *key, void *value, void *data)
{
	struct open_row *open = key;
	struct walk *walk = data;
	g_autofree char *example = NULL;

	open->row.count = MAX(open->row.count, (uint64_t)(open->mapped + 0.5));
	open->sighting.count = open->row.count;
	if (open->describe && open->row.count && open->row.bytes >= SMALLEST_DESCRIBED)
		example = open->describe(walk, &open->sighting);
	open->row.example = example ? g_string_chunk_insert_const(walk->strings, example) : NULL;
	if (open->row.bytes >= 1 || open->row.count)
		g_array_append_val(walk->rows, open->row);
	return TRUE;
}

void walk_turn_to(struct walk *walk, struct holder holder)
{
	g_hash_table_foreach_remove(walk->open_rows, close_row, walk);
	if (walk->rows->len > MOST_ROWS) {
		fold_rows(walk, true);
		if (walk->rows->len > MOST_ROWS / 4 * 3)
			fold_rows(walk, false);
		/* What is dropped here is the least, and stays unexplained. */
		g_array_set_size(walk->rows, MIN(walk->rows->len, MOST_ROWS / 4 * 3));
	}
	walk->holder = holder;
	walk->root = 0;
}

static struct open_row *row_for(const struct thing *thing, const struct payer *payer)
{
	const struct open_row wanted = { { thing->walk->holder, payer, thing->object } };
	struct open_row *row = g_hash_table_lookup(thing->walk->open_rows, &wanted);

	if (!row) {
		row = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(thing->walk->open_rows, row);
	}
	return row;
}

void thing_claim_bytes(struct thing *thing, const struct payer *payer, double bytes)
{
	size_t i = 0;

	if (!payer)
		payer = scan_payer(thing->walk->scan, 0, false);
	while (i < THING_PAYERS - 1 && thing->paid[i].row && thing->paid[i].row->row.payer != payer)
		i++;
	if (!thing->paid[i].row || thing->paid[i].row->row.payer != payer) {
		thing->paid[i].row = row_for(thing, payer);
		thing->paid[i].bytes = 0;
	}
	thing->paid[i].bytes += thing->share * bytes;
	thing->paid[i].row->row.bytes += thing->share * bytes;
}

struct located thing_claim_part(struct thing *thing, uint64_t address, double part)
{
	const struct walk *walk = thing->walk;
	const struct located found = locate(walk->scan, walk->reader, address);

	if (found.payer)
		thing_claim_bytes(thing, found.payer, part * (double)found.bytes);
	if (found.cache) {
		*kept_count(walk->scan->kept, found.payer, (uintptr_t)found.cache) +=
			thing->share * part;
		if (found.cache->reclaimable)
			kept_mark(walk->scan->kept, found.start);
	}
	return found;
}

void thing_claim_array(struct thing *thing, uint64_t address, const struct payer *payer,
		       uint64_t bytes)
{
	if (is_kernel_address(address) && !thing_claim(thing, address).payer)
		thing_claim_bytes(thing, payer, (double)bytes);
}

void thing_claim_pages(struct thing *thing, uint64_t pages, uint64_t count)
{
	const struct walk *walk = thing->walk;

	for (uint64_t i = 0; i < count && reader_step(walk->reader); i++) {
		uint64_t page = reader_pointer(walk->reader, pages + i * sizeof(uint64_t));
		const struct located found =
			locate(walk->scan, walk->reader, locate_contents(walk->scan, page));

		if (found.payer && !found.cache)
			thing_claim_bytes(thing, found.payer,
					  (double)walk->scan->target->page_size);
	}
}

/* If most things are alike, one of those is the favourite in the end, with no table of them all. */
static void vote(struct open_row *row, const struct thing *thing)
{
	if (!row->sighting.lead) {
		row->likeness = thing->likeness;
		row->sighting.favourite = thing->address;
	}
	row->sighting.lead += row->likeness == thing->likeness ? 1 : -1;
}

/* A part of many things is charged to nobody, which must not take them out of their cgroup's count.
 */
static double weight_of(const struct thing *thing, size_t payer)
{
	const struct open_row *open = thing->paid[payer].row;

	return thing->paid[payer].bytes /
	       (open && open->row.payer->cgroup ? 1 : UNCHARGED_DISCOUNT);
}

void thing_end(const struct thing *thing)
{
	struct open_row *row;
	size_t most = 0;

	for (size_t i = 1; i < THING_PAYERS; i++)
		if (weight_of(thing, i) > weight_of(thing, most))
			most = i;
	row = thing->paid[most].row;
	if (!row)
		return;
	if (thing->is_mapped)
		row->mapped += thing->share;
	else
		row->row.count += thing->count;
	if (thing->likeness)
		vote(row, thing);
	row->sighting.data_bytes += thing->data_bytes;
	/* Of the ways to one thing, its descriptor is the one that a person can use. */
	if (thing->paid[most].bytes > row->largest && !(thing->is_mapped && row->row.count)) {
		row->largest = thing->paid[most].bytes;
		row->describe = thing->describe;
		row->sighting.address = thing->address;
		row->sighting.descriptor = thing->descriptor;
		row->sighting.amount = thing->amount;
	}
}

const char *walk_bytes_text(const struct walk *walk, uint64_t bytes)
{
	g_autoptr(GString) text = g_string_new(NULL);

	human_cell(text, NUMBER_CELL(bytes), UNIT_BYTES, false);
	return g_string_chunk_insert_const(walk->strings, text->str);
}

const char *walk_name(const struct walk *walk, uint64_t address, size_t size)
{
	char name[LONGEST_NAME + 1] = "";

	for (size_t i = 0; i < MIN(size, LONGEST_NAME) && (!i || name[i - 1]); i++)
		name[i] = (char)reader_number(walk->reader, address + i, 1);
	return g_string_chunk_insert_const(walk->strings, name);
}
