/* SPDX-License-Identifier: MIT */
#include "cli/stretch.h"

#include "base/units.h"
#include "host/descriptors.h"

/* What is kept of a capture that may join others. Its catalog would be too much, for thousands. */
struct link {
	char *name;
	char *boot;
	char *run;   /* NULL for a snapshot */
	char *types; /* the names of its event types, in order */
	uint64_t start, end;
	CaptureSeries *series;
};

static void link_free(void *data)
{
	struct link *link = data;

	g_free(link->name);
	g_free(link->boot);
	g_free(link->run);
	g_free(link->types);
	capture_series_free(link->series);
	g_free(link);
}

/* Recordings stay apart, because a report on several has always added them up. */
static bool may_join(const struct catalog *catalog)
{
	return catalog_fact(catalog, FACT_BOOT) &&
	       (catalog_fact(catalog, FACT_RUN) || catalog_is_snapshot_only(catalog));
}

static struct link *link_of(Input *input)
{
	const struct catalog *catalog = input->catalog;
	struct link *link = g_new(struct link, 1);
	GString *types = g_string_new(NULL);

	for (size_t id = 0; id < LIMIT_TYPES; id++)
		if (catalog->types[id])
			g_string_append_printf(types, "%zu %s,", id, catalog->types[id]->name);
	*link = (struct link){
		g_strdup(input->name),
		g_strdup(catalog_fact(catalog, FACT_BOOT)),
		g_strdup(catalog_fact(catalog, FACT_RUN)),
		g_string_free(types, FALSE),
		catalog->recording->recording.start,
		catalog->recording->recording.start + input->duration,
		g_steal_pointer(&input->series),
	};
	return link;
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = *(const struct link *const *)left;
	const struct link *b = *(const struct link *const *)right;
	int order = strcmp(a->boot, b->boot);

	return order ? order : (a->start > b->start) - (a->start < b->start);
}

/* Returns the index after the last of @links that carries on from @first. */
static unsigned int end_of_stretch(const GPtrArray *links, unsigned int first)
{
	struct link **all = (struct link **)links->pdata;
	const char *types = all[first]->types;
	unsigned int end = first + 1;

	for (; end < links->len; end++) {
		if (!g_str_equal(all[end]->boot, all[first]->boot) ||
		    all[end]->start < MAX(all[end - 1]->end, all[end - 1]->start + 1) ||
		    (*types && *all[end]->types && !g_str_equal(types, all[end]->types)))
			break;
		types = *types ? types : all[end]->types;
	}
	return end;
}

static void warn_of_breaks(const Input *input, unsigned int breaks, uint64_t unrecorded)
{
	g_autofree char *text = g_strdup_printf(
		"the captures leave out %.1f s (breaks: %u), and what was freed then may look live",
		(double)unrecorded / SECOND, breaks);

	if (breaks && !catalog_is_snapshot_only(input->catalog))
		catalog_apply(input->catalog, NOTE(NOTE_WARNING, warning, true, text));
}

static Input *join(struct link **links, unsigned int count, GError **error)
{
	g_autofree char *name =
		count > 1 ? g_strdup_printf("%s and %u more", links[0]->name, count - 1) :
			    g_strdup(links[0]->name);
	CaptureSeries *series = g_steal_pointer(&links[0]->series);
	unsigned int breaks = 0;
	uint64_t unrecorded = 0;
	Input *input;

	for (unsigned int i = 1; i < count; i++) {
		capture_series_append(series, g_steal_pointer(&links[i]->series),
				      links[i]->run &&
					      g_strcmp0(links[i]->run, links[i - 1]->run) == 0);
		breaks += links[i]->start > links[i - 1]->end;
		unrecorded += links[i]->start - links[i - 1]->end;
	}
	input = input_of_series(series, name, error);
	if (input)
		warn_of_breaks(input, breaks, unrecorded);
	return input;
}

static uint64_t wall_end(const Input *input)
{
	const struct note *note = input->catalog->recording;

	return note->recording.wall_seconds * SECOND + note->recording.wall_nanoseconds +
	       input->duration;
}

/* Many machines are called localhost, so a name alone counts only for kmem watch's directories. */
static bool are_of_one_host(const struct catalog *a, const struct catalog *b)
{
	const char *boot = catalog_fact(a, FACT_BOOT);

	return (boot && g_strcmp0(boot, catalog_fact(b, FACT_BOOT)) == 0) ||
	       (catalog_fact(a, FACT_RUN) && catalog_fact(b, FACT_RUN) &&
		g_str_equal(a->recording->recording.host, b->recording->recording.host));
}

static bool supersedes(const Input *later, const Input *earlier)
{
	if (!later->catalog->snapshot || !are_of_one_host(later->catalog, earlier->catalog))
		return false;
	return wall_end(later) - later->duration > wall_end(earlier);
}

static void mark_if_superseded(const Input *input, const GPtrArray *inputs)
{
	struct catalog *catalog = input->catalog;
	bool has_rebooted = false;

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *later = inputs->pdata[i];

		if (!supersedes(later, input))
			continue;
		catalog->superseded = true;
		has_rebooted |= g_strcmp0(catalog_fact(catalog, FACT_BOOT),
					  catalog_fact(later->catalog, FACT_BOOT)) != 0;
	}
	if (has_rebooted && !catalog_is_snapshot_only(catalog))
		catalog_apply(
			catalog,
			NOTE(NOTE_WARNING, warning, false,
			     "the host has rebooted since, so what shows as live from here is no longer held"));
}

bool stretches_open(char **paths, const struct import_options *import, GPtrArray *inputs,
		    GError **error)
{
	g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(link_free);

	descriptors_raise_limit();
	for (char **path = paths; *path; path++) {
		g_autoptr(Input) input = input_open(*path, import, error);

		if (!input)
			return false;
		if (paths[1] && may_join(input->catalog))
			g_ptr_array_add(links, link_of(input));
		else
			g_ptr_array_add(inputs, g_steal_pointer(&input));
	}
	g_ptr_array_sort(links, compare_links);
	for (unsigned int first = 0, end; first < links->len; first = end) {
		Input *input;

		end = end_of_stretch(links, first);
		input = join((struct link **)links->pdata + first, end - first, error);
		if (!input)
			return false;
		g_ptr_array_add(inputs, input);
	}
	for (unsigned int i = 0; i < inputs->len; i++)
		mark_if_superseded(inputs->pdata[i], inputs);
	return true;
}
