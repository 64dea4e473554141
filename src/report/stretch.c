/* SPDX-License-Identifier: MIT */
#include "report/stretch.h"

#include "base/error.h"
#include "base/units.h"
#include "host/descriptors.h"
#include "model/wall_clock.h"
#include "report/capture_list.h"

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
		input->start,
		input->start + input->duration,
		g_steal_pointer(&input->series),
	};
	return link;
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = *(const struct link *const *)left;
	const struct link *b = *(const struct link *const *)right;
	int order = strcmp(a->boot, b->boot);

	return order ? order : COMPARE(a->start, b->start);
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
	if (input && breaks && !catalog_is_snapshot_only(input->catalog))
		sink_warn(
			&input->catalog->sink, true,
			"the captures leave out %.1f s (breaks: %u), and what was freed then may look live",
			(double)unrecorded / SECOND, breaks);
	return input;
}

/* Many machines are called localhost, so a name alone counts only for kmem watch's directories. */
static bool are_of_one_host(const struct catalog *a, const struct catalog *b)
{
	return catalog_is_of_same_boot(a, b) ||
	       (catalog_fact(a, FACT_RUN) && catalog_fact(b, FACT_RUN) &&
		g_str_equal(a->recording->recording.host, b->recording->recording.host));
}

static bool supersedes(const Input *later, const Input *earlier)
{
	if (!later->catalog->snapshot || !are_of_one_host(later->catalog, earlier->catalog))
		return false;
	if (catalog_is_of_same_boot(later->catalog, earlier->catalog))
		return later->start > earlier->start + earlier->duration;
	return wall_clock_order(later->catalog, later->start) >
	       wall_clock_order(earlier->catalog, earlier->start + earlier->duration);
}

/* Returns whether its host has rebooted since. */
static bool mark_if_superseded(const Input *input, const GPtrArray *inputs)
{
	bool has_rebooted = false;

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *later = inputs->pdata[i];

		if (!supersedes(later, input))
			continue;
		input->catalog->superseded = true;
		has_rebooted |= !catalog_is_of_same_boot(input->catalog, later->catalog);
	}
	return has_rebooted;
}

/* Warnings are kept in a catalog, so those about no input go to the first. */
static void warn_of_all(const GPtrArray *inputs, const GPtrArray *texts, bool incomplete)
{
	for (unsigned int i = 0; i < texts->len; i++)
		sink_warn(&((const Input *)inputs->pdata[0])->catalog->sink, incomplete, "%s",
			  (char *)texts->pdata[i]);
}

static void leave_out(GPtrArray *inputs, unsigned int index, const char *cause, GPtrArray *warnings)
{
	g_ptr_array_add(warnings,
			g_strdup_printf("%s is left out, because %s",
					((const Input *)inputs->pdata[index])->name, cause));
	g_ptr_array_remove_index(inputs, index);
}

void stretches_narrow(GPtrArray *inputs, const struct time_range *range)
{
	g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = inputs->len; time_range_is_dated(range) && inputs->len > 1 && i--;) {
		const Input *input = inputs->pdata[i];

		if (!input->span.to)
			leave_out(inputs, i, "it begins after that time", left_out);
		else if (input->span.from > input->duration)
			leave_out(inputs, i, "it ends before that time", left_out);
	}
	for (unsigned int i = inputs->len; i--;) {
		const Input *input = inputs->pdata[i];

		if (!mark_if_superseded(input, inputs))
			continue;
		if (time_range_moment(range) && range->from.form == END_OPEN)
			leave_out(inputs, i, "its host had rebooted by that time", left_out);
		else if (!catalog_is_snapshot_only(input->catalog))
			sink_warn(
				&input->catalog->sink, false,
				"the host has rebooted since, so what shows as live from here is no longer held");
	}
	warn_of_all(inputs, left_out, false);
}

static bool open_links(const GPtrArray *files, const struct import_options *import,
		       GPtrArray *inputs, GPtrArray *links, GPtrArray *left_out, GError **error)
{
	g_autoptr(GError) first_failure = NULL;

	for (unsigned int i = 0; i < files->len; i++) {
		const struct listed_capture *file = files->pdata[i];
		g_autoptr(GError) failure = NULL;
		g_autoptr(Input) input = input_open(file->path, import, &failure);
		g_autofree char *cause = failure ? error_cause(failure) : NULL;

		if (input && files->len > 1 && may_join(input->catalog)) {
			g_ptr_array_add(links, link_of(input));
		} else if (input) {
			g_ptr_array_add(inputs, g_steal_pointer(&input));
		} else if (file->may_be_left_out) {
			g_ptr_array_add(left_out, g_strconcat("a file is left out: ", cause, NULL));
			if (!first_failure)
				first_failure = g_steal_pointer(&failure);
		} else {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
	}
	if (inputs->len || links->len)
		return true;
	g_propagate_error(error, g_steal_pointer(&first_failure));
	return false;
}

bool stretches_open(char **paths, const struct import_options *import, GPtrArray *inputs,
		    GError **error)
{
	g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(link_free);
	g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) files = capture_list(paths, error);

	descriptors_raise_limit();
	if (!files || !open_links(files, import, inputs, links, left_out, error))
		return false;
	g_ptr_array_sort(links, compare_links);
	for (unsigned int first = 0, end; first < links->len; first = end) {
		Input *input;

		end = end_of_stretch(links, first);
		input = join((struct link **)links->pdata + first, end - first, error);
		if (!input)
			return false;
		g_ptr_array_add(inputs, input);
	}
	warn_of_all(inputs, left_out, true);
	return true;
}
