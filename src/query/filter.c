/* SPDX-License-Identifier: MIT */
#include "query/filter.h"

#include <fnmatch.h>

#include "base/nearest.h"
#include "model/naming.h"
#include "query/spellings.h"

#define N_NEAREST 3
#define LONGEST_SUGGESTION 256
#define PAYER_REMEDY "It pays for what others allocated. --filter owner=%s shows that."

struct term {
	char *text;
	char *word; /* the text without its stars */
	bool is_literal;
	bool has_met;
	bool has_paid; /* it names the container that pays for what another allocated */
	struct {
		char *value; /* or NULL */
		size_t distance;
	} nearest[N_NEAREST];
};

static struct term *term_at(const struct filter *filter, unsigned int index)
{
	return &g_array_index(filter->terms, struct term, index);
}

static void term_clear(void *data)
{
	struct term *term = data;

	g_free(term->text);
	g_free(term->word);
	for (size_t i = 0; i < N_NEAREST; i++)
		g_free(term->nearest[i].value);
}

static void add_term(const struct filter *filter, const char *typed)
{
	struct term term = { spellings_tidy(filter->key, typed) };
	GString *word = g_string_new(term.text);

	g_string_replace(word, "*", "", 0);
	term.word = g_string_free(word, FALSE);
	g_array_append_val(filter->terms, term);
}

struct filter *filter_new(const struct key *key, bool negated, const char *glob)
{
	struct filter *filter = g_new(struct filter, 1);
	/* A comma between parentheses was pasted from a table, as in "(web, exited)". */
	g_auto(GStrv) parts = g_regex_split_simple(",(?![^(]*\\))", glob, G_REGEX_RAW, 0);

	*filter = (struct filter){
		.key = key,
		.negated = negated,
		.glob = key == &keys[BY_CGROUP] ? spellings_tidy_path(glob) : g_strdup(glob),
		.terms = g_array_new(FALSE, FALSE, sizeof(struct term)),
	};
	g_array_set_clear_func(filter->terms, term_clear);
	for (char **part = parts; *part; part++)
		if (*g_strstrip(*part))
			add_term(filter, *part);
	if (!filter->terms->len)
		add_term(filter, glob);
	return filter;
}

void filter_free(struct filter *filter)
{
	g_free(filter->glob);
	g_clear_pointer(&filter->regex, g_regex_unref);
	g_array_unref(filter->terms);
	g_free(filter);
}

char *filter_text(const struct filter *filter)
{
	return g_strconcat(filter->key->name, filter->negated ? "!=" : "=", filter->glob, NULL);
}

static bool glob_matches(const char *glob, const char *value, int flags)
{
	/* Equality comes first, because "[interrupt]" is also a character class. */
	return g_str_equal(glob, value) || fnmatch(glob, value, flags) == 0;
}

/* A filter sees the same text, whatever the options that choose how rows are shown. */
static char *plain_value(const struct key *key, const struct key_formatter *formatter,
			 const struct attribution *attribution)
{
	struct key_formatter plain = *formatter;
	GString *value = g_string_new(NULL);

	plain.depth = -1;
	plain.offsets = false;
	plain.hides_inlined = true;
	cell_append(value, key_value(key, &plain, attribution));
	return g_string_free(value, FALSE);
}

static void settle_on(struct filter *filter, const struct key_formatter *formatter,
		      const struct attribution *attribution)
{
	g_autofree char *value = plain_value(filter->key, formatter, attribution);

	/* A pod's own cgroup has the pod's name, by which people mean its containers too. */
	if (attribution->cgroup && naming_bare_pod(formatter->catalog, attribution->cgroup) &&
	    (filter->key == &keys[BY_CONTAINER] || filter->key == &keys[BY_OWNER]))
		return;
	filter->is_literal |= glob_matches(filter->glob, value, 0);
	for (unsigned int i = 0; i < filter->terms->len; i++)
		term_at(filter, i)->is_literal |= glob_matches(term_at(filter, i)->text, value, 0);
}

void filter_settle(struct filter *filter, const struct key_formatter *formatter)
{
	const struct catalog *catalog = formatter->catalog;
	bool by_cgroup = key_is_about_cgroup(filter->key);
	bool by_label = filter->key == &keys[BY_CACHE];
	bool by_site = filter->key == &keys[BY_FUNCTION] || filter->key == &keys[BY_CALLSITE];
	GHashTableIter iter;
	void *id, *entry;

	if (!(by_cgroup || by_label || by_site))
		return;
	g_hash_table_iter_init(&iter, by_cgroup ? catalog->cgroups :
				      by_label	? catalog->labels :
						  catalog->symbols);
	while (g_hash_table_iter_next(&iter, &id, &entry))
		settle_on(filter, formatter,
			  &(struct attribution){ .cgroup = by_cgroup ? entry : NULL,
						 .label = by_label ? GPOINTER_TO_UINT(id) : 0,
						 .site = by_site ? GPOINTER_TO_SIZE(id) : 0 });
}

/* Of a number, the nearest are numbers. Of a word, they are the values that contain it. */
static size_t distance_between(const char *word, const char *value)
{
	guint64 a, b;

	if (g_ascii_string_to_unsigned(word, 10, 0, UINT32_MAX, &a, NULL) &&
	    g_ascii_string_to_unsigned(value, 10, 0, UINT32_MAX, &b, NULL))
		return MAX(a, b) - MIN(a, b);
	return (size_t)UINT32_MAX + nearest_distance(word, value) +
	       (strcasestr(value, word) ? 0 : LONGEST_SUGGESTION);
}

static void consider(struct term *term, const char *value)
{
	size_t place = N_NEAREST;
	size_t distance;

	if (!*value || strlen(value) > LONGEST_SUGGESTION ||
	    strlen(term->word) > LONGEST_SUGGESTION)
		return;
	distance = distance_between(term->word, value);
	for (size_t i = N_NEAREST; i--;) {
		if (g_strcmp0(term->nearest[i].value, value) == 0)
			return;
		if (!term->nearest[i].value || distance < term->nearest[i].distance)
			place = i;
	}
	if (place == N_NEAREST)
		return;
	g_free(term->nearest[N_NEAREST - 1].value);
	memmove(&term->nearest[place + 1], &term->nearest[place],
		(N_NEAREST - 1 - place) * sizeof(term->nearest[0]));
	term->nearest[place].value = g_strdup(value);
	term->nearest[place].distance = distance;
}

static bool is_spelt(struct term *term, const GPtrArray *names, bool exactly)
{
	for (unsigned int i = 0; i < names->len; i++) {
		if (exactly ? g_ascii_strcasecmp(term->text, names->pdata[i]) == 0 :
			      glob_matches(term->text, names->pdata[i], FNM_CASEFOLD))
			return true;
		if (!term->has_met)
			consider(term, names->pdata[i]);
	}
	return false;
}

static bool names_id(const struct filter *filter, const struct term *term,
		     const struct attribution *attribution)
{
	bool by_payer = filter->key == &keys[BY_OWNER];
	const struct cgroup *cgroup = by_payer && attribution->other_payer ?
					      attribution->other_payer :
					      attribution->cgroup;

	if (!cgroup || !cgroup->path)
		return false;
	if (filter->key == &keys[BY_POD])
		return g_strcmp0(cgroup->container.pod_uid, term->text) == 0;
	return (by_payer || filter->key == &keys[BY_CONTAINER]) && naming_is_id(cgroup, term->text);
}

static bool names_ancestor(const struct term *term, const struct cgroup *cgroup)
{
	g_autofree char *path = spellings_tidy_path(term->text);

	return cgroup && cgroup->path && *path && cgroup_path_within(cgroup->path, path);
}

static bool meets(const struct filter *filter, struct term *term, const char *value,
		  const struct spellings *spellings, const struct attribution *attribution)
{
	if (glob_matches(filter->glob, value, 0) ||
	    (!filter->is_literal && glob_matches(term->text, value, 0)) ||
	    (attribution && filter->takes_subtrees && names_ancestor(term, attribution->cgroup)))
		return true;
	if (!filter->is_literal && !term->is_literal)
		return is_spelt(term, spellings->names, false) ||
		       is_spelt(term, spellings->exact_names, true) ||
		       (attribution && names_id(filter, term, attribution));
	if (!term->has_met && strcasestr(value, term->word))
		consider(term, value);
	return false;
}

/* The terms that meet @value remember it: with @as_payer, only to explain a miss. */
static bool match(const struct filter *filter, const char *value,
		  const struct key_formatter *formatter, const struct attribution *attribution,
		  bool as_payer)
{
	struct spellings spellings;
	bool matched = false;

	if (filter->regex)
		return g_regex_match(filter->regex, value, 0, NULL);
	spellings = spellings_find(filter->key, value, formatter, attribution);
	g_ptr_array_insert(spellings.names, 0, g_strdup(value));
	for (unsigned int i = 0; i < filter->terms->len; i++) {
		struct term *term = term_at(filter, i);

		if (!meets(filter, term, value, &spellings, attribution))
			continue;
		*(as_payer ? &term->has_paid : &term->has_met) = true;
		matched = true;
	}
	spellings_clear(&spellings);
	return matched;
}

static bool match_attribution(const struct filter *filter, const struct key_formatter *formatter,
			      const struct attribution *attribution, bool as_payer)
{
	g_autofree char *value = plain_value(filter->key, formatter, attribution);

	return match(filter, value, formatter, attribution, as_payer);
}

bool filter_matches(const struct filter *filter, const struct key_formatter *formatter,
		    const struct attribution *attribution)
{
	struct attribution other = *attribution;

	if (match_attribution(filter, formatter, attribution, false))
		return true;
	if (attribution->other_payer && filter->key == &keys[BY_CONTAINER]) {
		attribution_move_to_payer(&other);
		match_attribution(filter, formatter, &other, true);
		return false;
	}
	/* What kvmalloc allocates answers to that name too, and not only to its caller's. */
	other.site = attribution->wrapper;
	return other.site && key_is_about_code(filter->key) &&
	       match_attribution(filter, formatter, &other, false);
}

bool filter_matches_value(const struct filter *filter, const char *value)
{
	return match(filter, value, NULL, NULL, false);
}

static void append_nearest(GString *message, const char *label, const struct term *term)
{
	for (size_t i = 0; i < N_NEAREST && term->nearest[i].value; i++)
		g_string_append_printf(message, "%s'%s'", i ? ", " : label, term->nearest[i].value);
	if (term->nearest[0].value)
		g_string_append_c(message, '.');
}

static void append_remedy(GString *message, const struct filter *filter, const struct term *term)
{
	const char *nearest = term->nearest[0].value;

	if (term->has_paid) {
		g_string_append_printf(message, PAYER_REMEDY, term->text);
	} else if (filter->is_literal || term->is_literal) {
		g_string_append(message, "It exists, but has no figures in this report.");
		append_nearest(message, " These have: ", term);
	} else if (!nearest && filter->recorded_in) {
		g_string_append(message, "Nothing of the sort was allocated during the recording.");
	} else if (!nearest) {
		g_string_append_printf(message, "Nothing here has a %s.%s", filter->key->name,
				       filter->key == &keys[BY_SYSCALL] ? " Record with -g." : "");
	} else if (glob_matches(term->text, nearest, FNM_CASEFOLD)) {
		append_nearest(message, "A glob is for the whole value. Name one of these: ", term);
	} else {
		append_nearest(message, "The nearest: ", term);
	}
	if (filter->key == &keys[BY_EVENT])
		g_string_append(message, " Filters select allocations, and their frees follow.");
}

char *filter_explain_payer(const struct filter *filter)
{
	for (unsigned int i = 0; !filter->negated && i < filter->terms->len; i++)
		if (term_at(filter, i)->has_paid)
			return g_strdup_printf(PAYER_REMEDY, term_at(filter, i)->text);
	return NULL;
}

void filter_explain_misses(const struct filter *filter, GPtrArray *messages)
{
	g_autofree char *text = filter_text(filter);

	for (unsigned int i = 0; !filter->regex && i < filter->terms->len; i++) {
		const struct term *term = term_at(filter, i);
		GString *message;

		if (term->has_met)
			continue;
		message = g_string_new(NULL);
		if (filter->terms->len > 1)
			g_string_printf(message, "'%s' in ", term->text);
		g_string_append_printf(message, "the filter %s matches nothing\n", text);
		append_remedy(message, filter, term);
		g_ptr_array_add(messages, g_string_free(message, FALSE));
	}
}

void filter_mark(const struct filter *filter, struct attribution *mask)
{
	key_mark(filter->key, mask);
	spellings_mark(filter->key, mask);
	if (filter->key == &keys[BY_CONTAINER])
		key_mark(&keys[BY_OWNER], mask);
	if (key_is_about_code(filter->key))
		mask->wrapper = UINT64_MAX;
}
