/* SPDX-License-Identifier: MIT */
/*
 * Follows a cluster's members back along their lists, to a head among the kernel's or a module's
 * global variables. The second word of a list_head or an hlist_node points at the word that points
 * at it, so every step is checked.
 */
#include "model/catalog.h"
#include "source/objects/pile.h"

/* A head may lie within a structure or a table of buckets. */
#define LARGEST_VARIABLE (1 << 20)
#define MOST_LISTS 3

/* NULL if @address is not within a global variable. The newest kernels list those as code. */
static const struct symbol *variable_around(const struct inquiry *inquiry, uint64_t address)
{
	const struct symbol *symbol = symbols_before(inquiry->symbols, address);

	if (!symbol || address - symbol->address >= LARGEST_VARIABLE)
		return NULL;
	if (*symbol->module)
		return symbol->code ? NULL : symbol;
	return symbol->address >= inquiry->text_start && symbol->address < inquiry->text_end ?
		       NULL :
		       symbol;
}

/* 0 unless @link is on a list with others. */
static uint64_t link_before(Reader *reader, uint64_t link)
{
	uint64_t before = reader_pointer(reader, link + sizeof(uint64_t));

	return before != link && reader_pointer(reader, before) == link ? before : 0;
}

/* @heads has what is known of each member's link: itself while that is nothing, or else its head.
 */
static const struct symbol *follow(const struct inquiry *inquiry, GHashTable *heads, uint64_t start)
{
	g_autoptr(GPtrArray) passed = g_ptr_array_new();
	struct chain chain = { start, start };
	const struct symbol *head = NULL;
	void *known;

	g_ptr_array_add(passed, KEY(start));
	while (!head &&
	       chain_advance(inquiry->reader, &chain, link_before(inquiry->reader, chain.link))) {
		bool is_member = g_hash_table_lookup_extended(heads, KEY(chain.link), NULL, &known);

		if (is_member && known != KEY(chain.link)) {
			head = known;
			break;
		}
		if (is_member)
			g_ptr_array_add(passed, KEY(chain.link));
		head = variable_around(inquiry, chain.link);
	}
	for (unsigned int i = 0; i < passed->len; i++)
		g_hash_table_insert(heads, passed->pdata[i], (void *)head);
	return head;
}

static struct lead head_of_most(const struct inquiry *inquiry, const struct cluster *cluster,
				size_t offset)
{
	g_autoptr(GHashTable) heads = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	const uint64_t *members = (const uint64_t *)(void *)cluster->members->data;

	for (unsigned int i = 0; i < cluster->members->len; i++)
		g_hash_table_add(heads, KEY(members[i] + offset));
	for (unsigned int i = 0; i < cluster->members->len; i++) {
		void *head = g_hash_table_lookup(heads, KEY(members[i] + offset));

		if (head == KEY(members[i] + offset))
			head = (void *)follow(inquiry, heads, members[i] + offset);
		g_ptr_array_add(found, head);
	}
	return shapes_majority(found);
}

void lists_find(const struct inquiry *inquiry, struct cluster *cluster)
{
	uint64_t first = g_array_index(cluster->members, uint64_t, 0);

	for (unsigned int i = 0, tried = 0; inquiry->symbols && !cluster->list.symbol &&
					    tried < MOST_LISTS && i + 1 < cluster->shape.n_words;
	     i++) {
		size_t offset = i * sizeof(uint64_t);

		if (cluster->shape.words[i + 1] < WORD_POINTER ||
		    !link_before(inquiry->reader, first + offset))
			continue;
		cluster->list = head_of_most(inquiry, cluster, offset);
		tried++;
	}
}
