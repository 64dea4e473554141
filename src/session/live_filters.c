/* SPDX-License-Identifier: MIT */
#include "session/live_filters.h"

#include <unistd.h>

#include "base/error.h"
#include "cli/say.h"
#include "host/memory/memory_stats.h"
#include "host/symbols/kallsyms.h"
#include "query/spellings.h"

/* A large kmalloc takes a block of pages, from 4 to at most this many. */
#define MOST_PAGES 8192
#define LONGEST_FILTER 1024

/* Whether one of the filters on @id accepts @value or @attribution, or there are none. */
static bool passes(const Query *query, enum key_id id, const char *value,
		   const struct key_formatter *formatter, const struct attribution *attribution)
{
	bool any = false, matched = false;

	for (unsigned int i = 0; i < query->filters->len; i++) {
		const struct filter *filter = query_filter(query, i);

		if (filter->key != &keys[id] || filter->negated)
			continue;
		any = true;
		matched |= value ? filter_matches_value(filter, value) :
				   filter_matches(filter, formatter, attribution);
	}
	return matched || !any;
}

static bool selects_by(const Query *query, enum key_id id)
{
	for (unsigned int i = 0; i < query->filters->len; i++)
		if (query_filter(query, i)->key == &keys[id] && !query_filter(query, i)->negated)
			return true;
	return false;
}

static bool check_misses(const Query *query, enum key_id id, GError **error)
{
	g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < query->filters->len; i++)
		if (query_filter(query, i)->key == &keys[id] && !query_filter(query, i)->negated)
			filter_explain_misses(query_filter(query, i), messages);
	return !messages->len || fail(error, "on this kernel, %s", (char *)messages->pdata[0]);
}

/* Returns how many of @entries the kernel gets. */
static uint32_t hand_over(GArray *entries, void *room, const char *what)
{
	if (entries->len > PREFILTER_ENTRIES) {
		say("warning: the filters match over %d %s, so the kernel records them all\n"
		    "That costs more, and the report is the same.",
		    PREFILTER_ENTRIES, what);
		return 0;
	}
	if (entries->len)
		memcpy(room, entries->data,
		       (size_t)entries->len * g_array_get_element_size(entries));
	return entries->len;
}

static void add_cache(GArray *entries, const struct note *cache, bool by_name)
{
	const char *name = cache->slab_cache.name;
	g_autofree char *size_class = spellings_size_class(name);
	struct prefilter_cache entry = { cache->slab_cache.object_size,
					 .serves_kmalloc = size_class != NULL };
	size_t length = by_name ? MIN(strlen(name) + 1, sizeof(entry.name)) : 0;

	memcpy(&entry.name, name, length);
	memset(&entry.name_mask, 0xff, length);
	for (unsigned int i = 0; i < entries->len; i++)
		if (memcmp(&g_array_index(entries, struct prefilter_cache, i), &entry,
			   sizeof(entry)) == 0)
			return;
	g_array_append_val(entries, entry);
}

static void consider_cache(const Query *query, const struct catalog *catalog,
			   const struct note *cache, GArray *entries)
{
	const struct key_formatter formatter =
		query_formatter(query, &(struct row_set){ .catalog = catalog });
	const struct attribution named = { .cache = cache->slab_cache.name, .part = PART_CACHES };
	g_autofree char *size =
		g_strdup_printf("%" G_GUINT64_FORMAT, cache->slab_cache.object_size);
	bool has_size = passes(query, BY_SIZE, size, NULL, NULL);

	if (passes(query, BY_CACHE, NULL, &formatter, &named) && has_size)
		add_cache(entries, cache, selects_by(query, BY_CACHE));
}

/* The other decoders have labels and sizes of their own, which only @is_slab_alone rules out. */
static bool choose_caches(const Query *query, bool is_slab_alone, struct prefilter *prefilter,
			  GError **error)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct prefilter_cache));
	struct catalog *catalog = catalog_new();
	g_autoptr(GList) caches = NULL;

	memory_stats_note_host(PHASE_START, &catalog->sink);
	caches = g_hash_table_get_values(catalog->caches);
	for (const GList *item = caches; item; item = item->next)
		consider_cache(query, catalog, ((const struct listed_cache *)item->data)->last,
			       entries);
	for (uint64_t pages = 4; caches && pages <= MOST_PAGES; pages *= 2)
		consider_cache(query, catalog,
			       NOTE(NOTE_SLAB_CACHE, slab_cache,
				    .object_size = pages * getpagesize(),
				    .name = CACHE_LARGE_KMALLOC),
			       entries);
	catalog_free(catalog);
	prefilter->n_caches = hand_over(entries, prefilter->caches, "caches");
	if (!caches)
		say("warning: /proc/slabinfo lists no caches, so the kernel records them all\n"
		    "That costs more, and the report is the same. As root, it has the list.");
	return !caches || !is_slab_alone ||
	       (check_misses(query, BY_CACHE, error) && check_misses(query, BY_SIZE, error));
}

/* Filters on the functions that @query's call sites can be in. A glob may be meant for an offset.
 */
static Query *functions_of(const Query *query)
{
	enum key_id id = selects_by(query, BY_FUNCTION) ? BY_FUNCTION : BY_CALLSITE;
	g_autoptr(Query) functions = query_new();

	for (unsigned int i = 0; i < query->filters->len; i++) {
		const struct filter *filter = query_filter(query, i);

		if (filter->key != &keys[id] || filter->negated)
			continue;
		if (id == BY_CALLSITE && strpbrk(filter->glob, "*?["))
			return NULL;
		g_ptr_array_add(functions->filters,
				filter_new(&keys[BY_FUNCTION], false, filter->glob));
	}
	return functions->filters->len ? g_steal_pointer(&functions) : NULL;
}

static bool choose_sites(const Query *query, bool stacks, struct prefilter *prefilter,
			 GError **error)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct prefilter_site));
	g_autoptr(Query) functions = functions_of(query);
	g_autoptr(Symbols) symbols = NULL;
	const struct symbol *all;
	size_t count;

	if (!functions)
		return true;
	symbols = kallsyms_load(KALLSYMS_PATH, error);
	if (!symbols)
		return false;
	all = symbols_all(symbols, &count);
	for (const struct symbol *symbol = all; symbol < all + count; symbol++) {
		/* A call site is a return address, so it can lie just past its function. */
		struct prefilter_site site = { symbol->address + 1, 0 };

		if (!symbol->code || !(passes(functions, BY_FUNCTION, symbol->name, NULL, NULL) ||
				       (stacks && attribution_is_wrapper(symbol->name))))
			continue;
		site.last = symbols_end(symbols, symbol);
		g_array_append_val(entries, site);
	}
	prefilter->n_sites = hand_over(entries, prefilter->sites, "functions");
	return check_misses(functions, BY_FUNCTION, error);
}

bool live_filters_check_keys(const Query *query, GError **error)
{
	return !query_uses(query, BY_SRCLINE) ||
	       fail_usage(error,
			  "the key srcline is for reports on a capture\n"
			  "Use callsite here, or record and then give srcline to kmem report.");
}

static bool check_limits(char **filters, GError **error)
{
	for (size_t i = 0; filters[i]; i++)
		if (i >= LIMIT_RECORDED_FILTERS || strlen(filters[i]) > LONGEST_FILTER)
			return fail_usage(error,
					  "a recording takes at most %d filters, of %d bytes each\n"
					  "Use globs, or leave the rest to kmem report.",
					  LIMIT_RECORDED_FILTERS, LONGEST_FILTER);
	return true;
}

bool live_filters_prepare(struct tracer_options *options, struct prefilter *room, GError **error)
{
	g_autoptr(Query) query = query_new();
	bool is_slab_alone = true;

	if (!options->filters)
		return true;
	for (unsigned int i = 0; i < options->decoders->all->len; i++) {
		const struct decoder *decoder = options->decoders->all->pdata[i];
		const char *const *name = decoder->enabled ? decoder->plugin.attributes : NULL;

		is_slab_alone &= !i || !decoder->enabled;
		for (; name && *name; name++)
			query_add_attribute(query, *name);
	}
	if (!check_limits(options->filters, error) ||
	    !query_parse_filters(query, options->filters, error) ||
	    !live_filters_check_keys(query, error))
		return false;
	options->user_stacks |= query_uses(query, BY_USER_FUNCTION);
	options->stacks |= options->user_stacks || query_uses(query, BY_STACK) ||
			   query_uses(query, BY_SYSCALL);
	if (((selects_by(query, BY_CACHE) || selects_by(query, BY_SIZE)) &&
	     !choose_caches(query, is_slab_alone, room, error)) ||
	    !choose_sites(query, options->stacks, room, error))
		return false;
	options->prefilter = room->n_caches || room->n_sites ? room : NULL;
	return true;
}
