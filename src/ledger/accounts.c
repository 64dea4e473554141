/* SPDX-License-Identifier: MIT */
#include "ledger/accounts.h"

/* Measured: an account, its gauges, the groups that it falls into, and its row of the report. */
#define BYTES_PER_ACCOUNT 2048
/* A key's text stands in a gauge's name, in a group, and in the output. */
#define COPIES_OF_TEXT 4

#define ORIGIN_WORDS (sizeof(struct origin) / sizeof(uint64_t))

static uint64_t word_of(const struct origin *origin, size_t i)
{
	uint64_t word;

	memcpy(&word, (const char *)origin + i * sizeof(word), sizeof(word));
	return word;
}

static guint origin_hash(const void *origin)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < ORIGIN_WORDS; i++)
		hash = (hash << 7 | hash >> 57) + word_of(origin, i);
	return (guint)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean origin_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct origin)) == 0;
}

static void account_free(void *data)
{
	g_free(((struct account *)data)->series);
	g_free(data);
}

static void gauge_free(void *data)
{
	g_free(((struct gauge *)data)->name);
	g_free(data);
}

static void mark_keys(const GPtrArray *list, struct origin *mask)
{
	for (unsigned int i = 0; i < list->len; i++)
		key_mark(list->pdata[i], mask);
}

void accounts_init(struct accounts *accounts, const Query *query, const struct lexicon *lexicon)
{
	struct origin *mask = &accounts->mask;

	memset(accounts, 0, sizeof(*accounts));
	accounts->by_index = g_ptr_array_new();
	accounts->by_origin = g_hash_table_new_full(origin_hash, origin_equal, NULL, account_free);
	accounts->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, gauge_free);
	accounts->holes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	accounts->query = query;
	accounts->lexicon = lexicon;
	g_ptr_array_add(accounts->by_index, NULL);

	memset(&mask->type, 0xff, sizeof(mask->type));
	mask->site = UINT64_MAX;
	mask->interrupt = true;
	mask->excluded = true;
	mark_keys(query->keys, mask);
	mark_keys(query->details, mask);
	for (unsigned int i = 0; i < query->filters->len; i++)
		key_mark(g_array_index(query->filters, struct filter, i).key, mask);
}

void accounts_clear(struct accounts *accounts)
{
	g_ptr_array_unref(accounts->by_index);
	g_hash_table_unref(accounts->by_origin);
	g_hash_table_unref(accounts->gauges);
	g_array_unref(accounts->holes);
}

static struct gauge *share_gauge(struct accounts *accounts, const char *name)
{
	struct gauge *gauge = g_hash_table_lookup(accounts->gauges, name);

	if (!gauge) {
		gauge = g_new0(struct gauge, 1);
		gauge->name = g_strdup(name);
		g_hash_table_insert(accounts->gauges, gauge->name, gauge);
	}
	gauge->users++;
	return gauge;
}

/* Accounts that will fall into one row get one gauge, which is named after that row. */
static void attach_gauges(struct accounts *accounts, struct account *account)
{
	const GPtrArray *list = accounts->query->keys;
	const unsigned int n_keys[N_GAUGES] = { 0, MIN(1, list->len), list->len };
	g_autoptr(GString) name = g_string_new("0");
	unsigned int named = 0;

	for (size_t level = 0; level < N_GAUGES; level++) {
		for (; named < n_keys[level]; named++) {
			const struct key *key = list->pdata[named];
			size_t start = name->len;

			cell_append(name, key->value(key, accounts->lexicon, &account->origin));
			g_string_append_printf(name, "/%zu;", name->len - start);
		}
		name->str[0] = (char)('0' + level);
		account->gauges[level] = share_gauge(accounts, name->str);
	}
	accounts->bytes += COPIES_OF_TEXT * name->len;
}

static size_t stack_text_bytes(const struct catalog *catalog, uint32_t id)
{
	const struct note *stack = catalog_stack(catalog, id);
	size_t bytes = 0;

	for (size_t i = 0; stack && i < stack->stack.depth; i++) {
		const struct note *symbol = catalog_symbol(catalog, stack->stack.frames[i]);

		bytes += symbol ? strlen(symbol->symbol.name) + 1 : sizeof("0xffffffffffffffff");
	}
	return bytes;
}

static struct account *open_account(struct accounts *accounts, const struct origin *origin)
{
	struct account *account = g_new0(struct account, 1);
	GArray *holes = accounts->holes;

	memcpy(&account->origin, origin, sizeof(*origin));
	accounts->bytes +=
		BYTES_PER_ACCOUNT +
		COPIES_OF_TEXT * stack_text_bytes(accounts->lexicon->catalog, origin->stack);
	account->selected =
		!origin->excluded && query_accepts(accounts->query, accounts->lexicon, origin);
	for (size_t level = 0; level < N_GAUGES; level++)
		account->gauges[level] = &accounts->unwatched;
	if (account->selected &&
	    g_ascii_strcasecmp(origin->type->domain->name, accounts->query->domain) == 0)
		attach_gauges(accounts, account);

	if (holes->len) {
		account->index = g_array_index(holes, uint32_t, holes->len - 1);
		g_array_set_size(holes, holes->len - 1);
		accounts->by_index->pdata[account->index] = account;
	} else {
		account->index = accounts->by_index->len;
		g_ptr_array_add(accounts->by_index, account);
	}
	g_hash_table_insert(accounts->by_origin, &account->origin, account);
	return account;
}

struct account *accounts_get(struct accounts *accounts, const struct origin *origin)
{
	union {
		struct origin origin;
		uint64_t words[ORIGIN_WORDS];
	} masked;
	struct account *account;

	for (size_t i = 0; i < ORIGIN_WORDS; i++)
		masked.words[i] = word_of(origin, i) & word_of(&accounts->mask, i);
	account = g_hash_table_lookup(accounts->by_origin, &masked.origin);
	return account ? account : open_account(accounts, &masked.origin);
}

void accounts_close(struct accounts *accounts, struct account *account)
{
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = account->gauges[level];

		if (gauge != &accounts->unwatched && !--gauge->users)
			g_hash_table_remove(accounts->gauges, gauge->name);
	}
	accounts->by_index->pdata[account->index] = NULL;
	g_array_append_val(accounts->holes, account->index);
	g_hash_table_remove(accounts->by_origin, &account->origin);
}
