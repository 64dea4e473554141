/* SPDX-License-Identifier: MIT */
#include "query/query.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/nearest.h"

static void filter_clear(void *data)
{
	struct filter *filter = data;

	g_free(filter->glob);
	g_clear_pointer(&filter->regex, g_regex_unref);
}

static void attribute_free(void *data)
{
	struct key *key = data;

	g_free((char *)key->name);
	g_free(key);
}

Query *query_new(void)
{
	Query *query = g_new(Query, 1);

	*query = (Query){
		.keys = g_ptr_array_new(),
		.ranking = g_ptr_array_new(),
		.fields = g_ptr_array_new(),
		.details = g_ptr_array_new(),
		.filters = g_array_new(FALSE, FALSE, sizeof(struct filter)),
		.attributes = g_ptr_array_new_with_free_func(attribute_free),
		.foreign = g_ptr_array_new_with_free_func(attribute_free),
		.depth = -1,
		.scratch = g_string_new(NULL),
	};
	g_array_set_clear_func(query->filters, filter_clear);
	return query;
}

void query_free(Query *query)
{
	if (!query)
		return;
	g_ptr_array_unref(query->keys);
	g_ptr_array_unref(query->ranking);
	g_ptr_array_unref(query->fields);
	g_ptr_array_unref(query->details);
	g_array_unref(query->filters);
	g_ptr_array_unref(query->attributes);
	g_ptr_array_unref(query->foreign);
	g_string_free(query->scratch, TRUE);
	g_free(query->domain);
	g_free(query);
}

static const struct key *find_among(const GPtrArray *attributes, const char *name)
{
	for (unsigned int i = 0; i < attributes->len; i++) {
		const struct key *key = attributes->pdata[i];

		if (g_ascii_strcasecmp(key->name, name) == 0)
			return key;
	}
	return NULL;
}

const struct key *query_find_key(const Query *query, const char *name)
{
	const struct key *attribute = find_among(query->attributes, name);

	return attribute ? attribute : key_find(name);
}

void query_add_attribute(Query *query, const char *name)
{
	const struct metric *metric = metric_find(name);

	if (!find_among(query->attributes, name) && (!metric || metric_is_of_snapshot(metric)))
		g_ptr_array_add(query->attributes, key_for_attribute(g_strdup(name)));
}

void query_add_attributes(Query *query, const struct catalog *catalog)
{
	for (size_t id = 0; id < LIMIT_DOMAINS; id++) {
		const struct domain *domain = catalog->domains[id];

		for (char **name = domain ? domain->attributes : NULL; name && *name; name++)
			if (domain == catalog_domain(catalog, query->domain))
				query_add_attribute(query, *name);
			else
				g_ptr_array_add(query->foreign, key_for_attribute(g_strdup(*name)));
	}
}

static bool fail_unknown(const Query *query, const char *name, bool metrics_too, GError **error)
{
	struct nearest nearest = { .word = name };
	g_autofree char *guess = NULL;

	if (find_among(query->foreign, name))
		return fail_usage(
			error,
			"the key '%s' belongs to another domain than %s\nChoose that with --domain.",
			name, query->domain);
	for (const struct key *key = keys; key->name; key++)
		nearest_consider(&nearest, key->name);
	for (unsigned int i = 0; i < query->attributes->len; i++)
		nearest_consider(&nearest, ((const struct key *)query->attributes->pdata[i])->name);
	for (const struct metric *metric = metrics; metrics_too && metric->name; metric++)
		nearest_consider(&nearest, metric->name);
	guess = nearest_suggestion(&nearest);
	return fail_usage(error, "unknown key%s '%s'\n%s`kmem list` shows them all.",
			  metrics_too ? " or metric" : "", name, guess);
}

static void add_once(GPtrArray *list, const void *item)
{
	if (item && !g_ptr_array_find(list, item, NULL))
		g_ptr_array_add(list, (void *)item);
}

static bool parse_list(const Query *query, const char *list, GPtrArray *into_keys,
		       GPtrArray *into_metrics, GError **error)
{
	g_auto(GStrv) names = g_strsplit_set(list, ", \t\r\n", -1);
	bool any = false;

	for (char **name = names; *name; name++) {
		const struct key *key = query_find_key(query, *name);
		const struct metric *metric = metric_find(*name);

		if (**name && !key && !metric)
			return fail_unknown(query, *name, true, error);
		any |= key || metric;
		add_once(key ? into_keys : into_metrics, key ? (const void *)key : metric);
	}
	return any ||
	       fail_usage(error,
			  "the list of keys and metrics is empty\n`kmem list` shows them all.");
}

bool query_parse_sort(Query *query, const char *list, GError **error)
{
	return parse_list(query, list, query->keys, query->ranking, error);
}

/* A key among the fields groups the rows further. */
bool query_parse_fields(Query *query, const char *list, GError **error)
{
	return parse_list(query, list, query->keys, query->fields, error);
}

void query_append_attributes(const Query *query, GPtrArray *list, const char *const *names)
{
	for (; names && *names; names++) {
		const struct key *key = find_among(query->attributes, *names);

		add_once(list, key ? key : find_among(query->foreign, *names));
	}
}

bool query_parse_filter(Query *query, const char *text, GError **error)
{
	const char *equals = strchr(text, '=');
	g_autofree char *name = NULL;
	struct filter filter = { NULL };

	if (!equals || equals == text)
		return fail_usage(error,
				  "'%s' is no filter\nWrite KEY=GLOB, such as container='web*'.",
				  text);
	filter.negated = equals[-1] == '!';
	name = g_strstrip(g_strndup(text, equals - text - filter.negated));
	filter.key = query_find_key(query, name);
	if (!filter.key)
		return fail_unknown(query, name, false, error);
	filter.glob = g_strdup(equals + 1 + strspn(equals + 1, " "));
	g_array_append_val(query->filters, filter);
	return true;
}

void query_add_regex(Query *query, enum key_id id, GRegex *regex)
{
	const struct filter filter = { &keys[id], .regex = g_regex_ref(regex) };

	g_array_append_val(query->filters, filter);
}

static bool matches_text(const struct filter *filter, const char *text)
{
	if (filter->regex)
		return g_regex_match(filter->regex, text, 0, NULL);
	/* Equality comes first, because "[interrupt]" is also a character class. */
	return g_str_equal(filter->glob, text) || fnmatch(filter->glob, text, 0) == 0;
}

/* A merged cache answers to each of its names. A glob that met them would take in too much. */
static bool is_alias(const struct filter *filter, const struct catalog *catalog, const char *cache)
{
	const char *aliases = catalog_aliases(catalog, cache);
	g_auto(GStrv) names = g_strsplit(aliases ? aliases : "", ",", -1);

	return filter->glob && g_strv_contains((const char *const *)names, filter->glob);
}

static bool matches(const struct filter *filter, const struct key_formatter *formatter,
		    const struct attribution *attribution)
{
	g_autoptr(GString) value = g_string_new(NULL);
	struct key_formatter whole_paths = *formatter;

	whole_paths.depth = -1;
	cell_append(value, key_value(filter->key, &whole_paths, attribution));
	return matches_text(filter, value->str) ||
	       (filter->key == &keys[BY_CACHE] && is_alias(filter, formatter->catalog, value->str));
}

static bool applies(const struct filter *filter, const struct attribution *attribution)
{
	const struct note *note = attribution->note;

	/* The overflow may hide cgroups that would pass. */
	if (attribution->overflow)
		return !key_is_about_cgroup(filter->key);
	if (!note || note->type == NOTE_HOLDING || note->type == NOTE_DENTRIES)
		return true;
	/* The rest of a snapshot is about whole cgroups, whole caches, or the whole host. */
	if (note->type == NOTE_OOM_KILL ||
	    (note_has_payer(note) && note->paid.payer != PAYER_UNKNOWN))
		return key_is_about_cgroup(filter->key);
	return filter->key == &keys[BY_HOST] ||
	       (filter->key == &keys[BY_CACHE] && note->type == NOTE_SLAB_CACHE);
}

bool query_accepts(const Query *query, const struct key_formatter *formatter,
		   const struct attribution *attribution)
{
	const struct filter *filters = (const void *)query->filters->data;

	for (unsigned int i = 0; i < query->filters->len; i++) {
		bool holds = filters[i].negated && !matches(&filters[i], formatter, attribution);

		if (!applies(&filters[i], attribution))
			continue;
		for (unsigned int j = 0; !filters[i].negated && !holds && j < query->filters->len;
		     j++)
			holds = filters[j].key == filters[i].key && !filters[j].negated &&
				matches(&filters[j], formatter, attribution);
		if (!holds)
			return false;
	}
	return true;
}

static bool any_of_snapshot(const GPtrArray *list)
{
	for (unsigned int i = 0; i < list->len; i++)
		if (metric_is_of_snapshot(list->pdata[i]))
			return true;
	return false;
}

bool query_names_snapshot(const Query *query)
{
	return any_of_snapshot(query->ranking) || any_of_snapshot(query->fields) ||
	       g_ptr_array_find(query->keys, &keys[BY_KIND], NULL);
}

bool query_uses(const Query *query, enum key_id id)
{
	const struct key *key = &keys[id];

	for (unsigned int i = 0; i < query->filters->len; i++)
		if (g_array_index(query->filters, struct filter, i).key == key)
			return true;
	return g_ptr_array_find(query->keys, key, NULL);
}

bool query_is_about_cgroups(const Query *query)
{
	for (unsigned int i = 0; i < query->keys->len; i++)
		if (!key_is_about_cgroup(query->keys->pdata[i]))
			return false;
	for (unsigned int i = 0; i < query->filters->len; i++)
		if (!key_is_about_cgroup(g_array_index(query->filters, struct filter, i).key))
			return false;
	return true;
}

bool query_frames_growth(const Query *query)
{
	return query->wants_growth && !query->is_narrowed && query_is_about_cgroups(query);
}

struct key_formatter query_formatter(const Query *query, const struct row_set *set)
{
	return (struct key_formatter){
		set->catalog,	      set->inferred_labels,   query->depth,
		query->raw_addresses, query->hides_addresses, query->scratch
	};
}

struct cell query_value(const Query *query, const struct key *key, const struct row_set *set,
			const struct attribution *attribution)
{
	const struct key_formatter formatter = query_formatter(query, set);

	return key_value(key, &formatter, attribution);
}
