/* SPDX-License-Identifier: MIT */
#include "base/text.h"
#include "source/objects/pile.h"
#include "source/scan/slab_sample.h"

#define SAMPLED_OBJECTS 400

static const char *const commonplace[] = { "_*",
					   ".*",
					   "init_*",
					   "root_*",
					   "single_*",
					   "noop_*",
					   "empty_*",
					   "no_*",
					   "*_wake_function",
					   "delayed_work_timer_fn",
					   "kmalloc_caches",
					   "kmem_cache*",
					   "blackhole_*",
					   "*_rcu_free*",
					   NULL };

/* False for symbols that objects of all kinds lead to, such as init_net. */
static bool is_telling(const struct symbol *symbol)
{
	return symbol && !text_matches_any(symbol->name, commonplace);
}

/* The nearest symbol may be of code that was freed after the boot, so only an exact one counts. */
static const struct symbol *symbol_at(const struct inquiry *inquiry, uint64_t word)
{
	const struct symbol *symbol =
		inquiry->symbols ? symbols_before(inquiry->symbols, word) : NULL;

	return symbol && symbol->address == word ? symbol : NULL;
}

/* The first telling symbol counts, but a module's comes before the kernel's, which it also uses. */
void shapes_read(const struct inquiry *inquiry, uint64_t address, const uint8_t *bytes, size_t size,
		 struct shape_of_object *shape)
{
	shape->n_words = MIN(size / sizeof(uint64_t), PILE_WORDS);
	shape->symbol = NULL;
	for (unsigned int i = 0; i < shape->n_words; i++) {
		uint64_t word = load_u64(bytes + i * sizeof(uint64_t));
		const struct symbol *symbol;

		/* Small negative numbers also begin as addresses do. */
		if (!is_kernel_address(word) || word > (uint64_t) - (INT64_C(1) << 20)) {
			shape->words[i] = word ? WORD_DATA : WORD_NULL;
			continue;
		}
		symbol = symbol_at(inquiry, word);
		shape->words[i] = word - address < size ? WORD_TO_ITSELF :
				  symbol		? WORD_SYMBOL :
							  WORD_POINTER;
		if (is_telling(symbol) &&
		    (!shape->symbol || (*symbol->module && !*shape->symbol->module)))
			shape->symbol = symbol;
	}
}

/*
 * Two objects are alike if they have the same symbol, if neither has a pointer where the other has
 * data, and if they share at least half of their pointers' places.
 */
static bool are_alike(const struct shape_of_object *a, const struct shape_of_object *b)
{
	unsigned int both = 0, either = 0;

	for (unsigned int i = 0; i < MIN(a->n_words, b->n_words); i++) {
		bool in_a = a->words[i] >= WORD_POINTER;
		bool in_b = b->words[i] >= WORD_POINTER;

		if (in_a != in_b && a->words[i] && b->words[i])
			return false;
		both += in_a && in_b;
		either += in_a || in_b;
	}
	return a->symbol == b->symbol && 2 * both >= either;
}

/* A slab's vector of payers is a kmalloc object itself, with nothing but such pointers. */
static bool is_vector_of_payers(const struct inquiry *inquiry, const uint8_t *bytes,
				const struct shape_of_object *shape)
{
	const struct layout *layout = &inquiry->scan->target->layout;
	uint64_t checked = 0;

	for (unsigned int i = 0; i < shape->n_words; i++) {
		uint64_t word = load_u64(bytes + i * sizeof(uint64_t));

		if (!word || word == checked)
			continue;
		if (shape->words[i] != WORD_POINTER ||
		    !payers_cgroup_id(inquiry->scan->payers,
				      reader_pointer(inquiry->reader, word + layout->objcg.memcg)))
			return false;
		checked = word;
	}
	return checked;
}

static void add_to_cluster(const struct pile *pile, uint64_t address,
			   const struct shape_of_object *shape)
{
	struct cluster *cluster = NULL;

	for (unsigned int i = 0; !cluster && i < pile->clusters->len; i++)
		if (are_alike(&((struct cluster *)pile->clusters->pdata[i])->shape, shape))
			cluster = pile->clusters->pdata[i];
	if (!cluster) {
		cluster = g_new(struct cluster, 1);
		*cluster = (struct cluster){ *shape, g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
		g_ptr_array_add(pile->clusters, cluster);
	}
	g_array_append_val(cluster->members, address);
}

static void cluster_free(void *cluster)
{
	g_array_unref(((struct cluster *)cluster)->members);
	g_free(cluster);
}

struct candidates {
	const struct payer *payer;
	GArray *addresses;
};

static void add_candidate(const struct payer *payer, uint64_t address, void *data)
{
	const struct candidates *candidates = data;

	if (payer == candidates->payer)
		g_array_append_val(candidates->addresses, address);
}

void shapes_cluster(const struct inquiry *inquiry, struct pile *pile)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GRand) random = g_rand_new_with_seed(0);
	uint8_t bytes[PILE_WORDS * sizeof(uint64_t)];
	size_t size = MIN(pile->cache->size - pile->cache->left_pad, sizeof(bytes));
	struct shape_of_object shape;

	pile->clusters = g_ptr_array_new_with_free_func(cluster_free);
	slab_sample_visit(inquiry->scan, inquiry->reader, pile->cache, add_candidate,
			  &(struct candidates){ pile->payer, all });
	for (; all->len && pile->sampled < SAMPLED_OBJECTS; pile->sampled++) {
		unsigned int index = g_rand_int_range(random, 0, (int)all->len);
		uint64_t address = g_array_index(all, uint64_t, index);

		g_array_remove_index_fast(all, index);
		if (!reader_copy(inquiry->reader, address, bytes, size))
			continue;
		shapes_read(inquiry, address, bytes, size, &shape);
		if (pile->payer->cgroup || !is_vector_of_payers(inquiry, bytes, &shape))
			add_to_cluster(pile, address, &shape);
	}
}

struct lead shapes_majority(const GPtrArray *symbols)
{
	/* A majority that large is sure to have one of the first quarter. */
	for (unsigned int i = 0; i < symbols->len && i <= symbols->len / 4; i++) {
		struct lead lead = { symbols->pdata[i] };

		for (unsigned int j = 0; j < symbols->len; j++)
			lead.members += symbols->pdata[j] == lead.symbol;
		if (lead.members >= 2 && 4 * lead.members >= 3 * symbols->len &&
		    is_telling(lead.symbol))
			return lead;
	}
	return (struct lead){ 0 };
}
