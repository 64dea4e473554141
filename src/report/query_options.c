/* SPDX-License-Identifier: MIT */
#include "report/query_options.h"

#include "base/error.h"
#include "cli/printer.h"

#define DOCUMENTS (DOCUMENT_ROWS | DOCUMENT_PROFILE | DOCUMENT_PAGE)

void query_options_add(Options *options, struct query_options *o, const char *view_choices)
{
	g_autofree char *formats = printer_format_names(DOCUMENTS);

	options_add(options,
		    (struct option_entry[]){
			    OPTION_LIST("sort", 's', &o->sorts, "LIST",
					"keys to group by, and metrics to order by"),
			    OPTION_TEXT("fields", 'F', &o->fields, "LIST", "the metrics to show"),
			    OPTION_TEXT("limit", 'l', &o->limit, "N", "show N rows at each level"),
			    OPTION_FLAG("flat", 0, &o->flat, "do not nest under the first key"),
			    OPTION_TEXT("view", 0, &o->view_name, "VIEW", view_choices),
			    OPTION_FILTER(&o->filters),
			    OPTION_LIST("container", 0, &o->containers, "NAME",
					"the same as --filter container=NAME"),
			    OPTION_LIST("cgroup", 'G', &o->cgroups, "CGROUP",
					"only this container, or this cgroup and all below it"),
			    OPTION_TEXT("depth", 0, &o->depth, "N",
					"add up cgroups into their ancestors at this depth"),
			    OPTION_TEXT("format", 0, &o->format_name, "FORMAT",
					g_intern_string(formats)),
			    { NULL },
		    });
}

bool query_options_are_given(const struct query_options *o)
{
	return o->sorts || o->filters || o->containers || o->cgroups || o->fields || o->limit ||
	       o->depth || o->view_name || o->format_name || o->flat;
}

bool query_options_choose(struct query_options *o, bool has_keys, GError **error)
{
	unsigned int index = 0;

	if (!printer_parse_format(o->format_name, DOCUMENTS, &o->format, error) ||
	    !parse_choice("--view", o->view_name, view_names, &index, error) ||
	    !parse_count("--limit", o->limit, 0, &o->view_options.limit, error))
		return false;
	if ((o->format->kind & (DOCUMENT_PROFILE | DOCUMENT_PAGE)) && index)
		return fail_usage(
			error,
			"the format %s has no view %s\nLeave out --view, or use table, json or csv.",
			o->format->name, o->view_name);
	if (o->format->kind == DOCUMENT_PROFILE)
		o->view = &view_profile;
	else if (o->format->kind == DOCUMENT_PAGE)
		o->view = &view_page;
	else
		o->view = !o->view_name && (o->sorts || o->fields || has_keys) ? &view_rows :
										 views[index];
	if (o->limit && !o->view_options.limit)
		o->view_options.limit = G_MAXUINT;
	o->view_options.flat = o->flat;
	return true;
}

static void add_container_filters(Query *query, char **names, bool takes_subtrees)
{
	for (; names && *names; names++) {
		struct filter *filter = filter_new(&keys[BY_CONTAINER], false, *names);

		filter->takes_subtrees = takes_subtrees;
		g_ptr_array_add(query->filters, filter);
	}
}

static bool check_weight(const Query *query, const struct format *format, GError **error)
{
	const struct metric *weight = query->ranking->len ? query->ranking->pdata[0] : NULL;

	if (!format->adds_weights || !weight || weight->adds_up)
		return true;
	return fail_usage(
		error,
		"%s does not add up, so it cannot weigh folded stacks\nOrder by bytes_alloc, live_bytes, waste or allocs.",
		weight->name);
}

bool query_options_parse(const struct query_options *o, Query *query, GError **error)
{
	unsigned int depth = 0;

	for (char **sort = o->sorts; sort && *sort; sort++)
		if (!query_parse_sort(query, *sort, error))
			return false;
	add_container_filters(query, o->containers, false);
	add_container_filters(query, o->cgroups, true);
	if (!query_parse_filters(query, o->filters, error) ||
	    (o->fields && !query_parse_fields(query, o->fields, error)) ||
	    !parse_count("--depth", o->depth, 0, &depth, error))
		return false;
	if (o->view->has_own_columns && (query->fields->len || query->ranking->len))
		return fail_usage(error,
				  "the view %s has columns of its own, and takes no metrics\n"
				  "Name keys only, or use --format=csv and sort that.",
				  o->view->name);
	query->depth = o->depth ? (int)depth : -1;
	return check_weight(query, o->format, error);
}
