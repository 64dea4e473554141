/* SPDX-License-Identifier: MIT */
#include "query/query.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/tables.h"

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
		.filters = g_ptr_array_new_with_free_func((GDestroyNotify)filter_free),
		.attributes = g_ptr_array_new_with_free_func(attribute_free),
		.foreign = g_ptr_array_new_with_free_func(attribute_free),
		.depth = -1,
		.scratch = g_string_new(NULL),
	};
	return query;
}

void query_free(Query *query)
{
	if (!query)
		return;
	g_ptr_array_unref(query->keys);
	g_ptr_array_unref(query->ranking);
	g_ptr_array_unref(query->fields);
	g_ptr_array_unref(query->filters);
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
		list_add_once(key ? into_keys : into_metrics, key ? (const void *)key : metric);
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

		list_add_once(list, key ? key : find_among(query->foreign, *names));
	}
}

/* A recording's own filter may be on an attribute of any of its domains. */
static bool parse_filter(Query *query, const char *text, const struct catalog *recorded_in,
			 GError **error)
{
	const char *equals = strchr(text, '=');
	g_autofree char *name = NULL;
	const struct key *key;
	struct filter *filter;
	bool negated;

	if (!equals || equals == text)
		return fail_usage(error,
				  "'%s' is no filter\nWrite KEY=GLOB, such as container='web*'.",
				  text);
	negated = equals[-1] == '!';
	name = g_strstrip(g_strndup(text, equals - text - negated));
	key = query_find_key(query, name);
	if (!key && recorded_in)
		key = find_among(query->foreign, name);
	if (!key)
		return fail_unknown(query, name, false, error);
	filter = filter_new(key, negated, equals + 1 + strspn(equals + 1, " "));
	filter->recorded_in = recorded_in;
	g_ptr_array_add(query->filters, filter);
	return true;
}

bool query_parse_filters(Query *query, char *const *texts, GError **error)
{
	for (; texts && *texts; texts++)
		if (!parse_filter(query, *texts, NULL, error))
			return false;
	return true;
}

void query_add_recorded_filters(Query *query, struct catalog *catalog)
{
	unsigned int count = 0;
	bool all_known = true;

	for (unsigned int i = 0; i < catalog->facts->len; i++) {
		const struct note *note = catalog->facts->pdata[i];

		if (g_str_equal(note->fact.name, FACT_FILTER))
			all_known &= count++ < LIMIT_RECORDED_FILTERS &&
				     parse_filter(query, note->fact.value, catalog, NULL);
	}
	if (!all_known)
		catalog_apply(
			catalog,
			NOTE(NOTE_WARNING, warning, true,
			     "a filter of the recording takes a newer kmem, and is not applied"));
}

void query_add_regex(Query *query, enum key_id id, GRegex *regex)
{
	struct filter *filter = filter_new(&keys[id], false, g_regex_get_pattern(regex));

	filter->regex = g_regex_ref(regex);
	g_ptr_array_add(query->filters, filter);
}

void query_settle_filters(Query *query, const struct catalog *catalog)
{
	const struct key_formatter formatter =
		query_formatter(query, &(struct row_set){ .catalog = catalog });

	for (unsigned int i = 0; i < query->filters->len; i++) {
		struct filter *filter = query_filter(query, i);

		if (!filter->recorded_in || filter->recorded_in == catalog)
			filter_settle(filter, &formatter);
	}
}

GPtrArray *query_explain_misses(const Query *query)
{
	GPtrArray *messages = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < query->filters->len; i++)
		if (!query_filter(query, i)->negated)
			filter_explain_misses(query_filter(query, i), messages);
	return messages;
}

char *query_explain_emptiness(const Query *query, bool has_other_domains)
{
	const struct filter *last = query_filter(query, query->filters->len - 1);
	const char *nothing = has_other_domains ? "nothing in this domain" : "nothing";
	g_autofree char *text = filter_text(last);

	for (unsigned int i = 0; i < query->filters->len; i++) {
		g_autofree char *remedy = filter_explain_payer(query_filter(query, i));

		if (remedy)
			return g_strdup_printf("the container allocated nothing that passes\n%s",
					       remedy);
	}
	if (query->filters->len == 1)
		return g_strdup_printf("%s passes the filter %s%s", nothing, text,
				       has_other_domains ? "\nTry another --domain." : "");
	if (last->recorded_in)
		return g_strdup_printf("%s passes all the filters at once\n"
				       "The recording had its own: %s.",
				       nothing, text);
	return g_strdup_printf("%s passes all the filters at once\nLeave one out%s.", nothing,
			       has_other_domains ? ", or try another --domain" : "");
}

/* A filter leaves alone the rows that are about something larger than its key tells apart. */
static bool applies(const struct filter *filter, const struct attribution *attribution)
{
	enum part_extent extent =
		attribution->part ? snapshot_parts[attribution->part].extent : OF_OBJECTS;

	/* The overflow may hide cgroups that would pass. */
	if (attribution->overflow)
		return !key_is_about_cgroup(filter->key);
	if (extent == OF_CGROUPS && attribution->paid_by != PAYER_UNKNOWN)
		return key_is_about_cgroup(filter->key);
	return extent == OF_OBJECTS || filter->key == &keys[BY_HOST] ||
	       (extent == OF_CACHES && filter->key == &keys[BY_CACHE]);
}

/* -G selects a container as the payer, and as the holder too. */
static bool matches(const struct filter *filter, const struct key_formatter *formatter,
		    const struct attribution *attribution)
{
	return filter_matches(filter, formatter, attribution) ||
	       (filter->takes_subtrees && attribution->holder_cgroup &&
		filter_matches(filter, formatter,
			       &(struct attribution){ .cgroup = attribution->holder_cgroup,
						      .part = PART_HOLDERS }));
}

static bool are_alternatives(const struct filter *a, const struct filter *b)
{
	return a == b ||
	       (a->key == b->key && a->recorded_in == b->recorded_in && !a->negated && !b->negated);
}

bool query_accepts(const Query *query, const struct key_formatter *formatter,
		   const struct attribution *attribution)
{
	unsigned int count = query->filters->len;
	g_autofree bool *holds = g_new(bool, count);
	bool accepted = true;

	/* Every filter is asked, so that each knows whether it has met a value. */
	for (unsigned int i = 0; i < count; i++) {
		const struct filter *filter = query_filter(query, i);

		holds[i] = (filter->recorded_in && filter->recorded_in != formatter->catalog) ||
			   !applies(filter, attribution) ||
			   matches(filter, formatter, attribution) != filter->negated;
	}
	for (unsigned int i = 0; accepted && i < count; i++) {
		accepted = false;
		for (unsigned int j = 0; j < count; j++)
			accepted |= holds[j] && are_alternatives(query_filter(query, i),
								 query_filter(query, j));
	}
	return accepted;
}

bool query_names_metric(const Query *query, enum metric_id id)
{
	return g_ptr_array_find(query->ranking, &metrics[id], NULL) ||
	       g_ptr_array_find(query->fields, &metrics[id], NULL);
}

bool query_names_holders(const Query *query)
{
	for (enum key_id id = 0; id < N_KEYS; id++)
		if (keys[id].scope == OF_HOLDERS && query_uses(query, id))
			return true;
	return false;
}

bool query_names_snapshot(const Query *query)
{
	for (enum metric_id id = 0; id < N_METRICS; id++)
		if (metric_is_of_snapshot(&metrics[id]) && query_names_metric(query, id))
			return true;
	return query_names_holders(query) || g_ptr_array_find(query->keys, &keys[BY_KIND], NULL);
}

bool query_uses(const Query *query, enum key_id id)
{
	const struct key *key = &keys[id];

	for (unsigned int i = 0; i < query->filters->len; i++)
		if (query_filter(query, i)->key == key)
			return true;
	return g_ptr_array_find(query->keys, key, NULL);
}

bool query_is_about_cgroups(const Query *query)
{
	for (unsigned int i = 0; i < query->keys->len; i++)
		if (!key_is_about_cgroup(query->keys->pdata[i]))
			return false;
	return query_filters_only_cgroups(query);
}

bool query_filters_only_cgroups(const Query *query)
{
	for (unsigned int i = 0; i < query->filters->len; i++)
		if (!key_is_about_cgroup(query_filter(query, i)->key))
			return false;
	return true;
}

struct key_formatter query_formatter(const Query *query, const struct row_set *set)
{
	return (struct key_formatter){ set->catalog,	     set->inferred_labels,   query->depth,
				       query->raw_addresses, query->hides_addresses, query->scratch,
				       query->offsets };
}

struct cell query_value(const Query *query, const struct key *key, const struct row_set *set,
			const struct attribution *attribution)
{
	const struct key_formatter formatter = query_formatter(query, set);

	return key_value(key, &formatter, attribution);
}
