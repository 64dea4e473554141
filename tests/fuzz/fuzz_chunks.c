/* SPDX-License-Identifier: MIT */
/* Wraps each input in valid chunks, and takes it through the analysis, a view and its formats. */
#include <unistd.h>

#include "base/units.h"
#include "chunks.h"
#include "files.h"
#include "fuzz.h"
#include "report.h"

static const struct view *const all_views[N_VIEWS] = {
	&view_rows,	&view_overview, &view_leaks,  &view_frag, &view_timeline,
	&view_info,	&view_profile,	&view_diff,   &view_host, &view_exited,
	&view_dentries, &view_page,	&view_gauges,
};

/* Takes one capture off the front of @rest. */
static GByteArray *wrap(struct cursor *rest)
{
	GByteArray *capture = capture_begin(CAPTURE_VERSION);
	struct cursor input = *rest;

	for (uint32_t serial = 0; cursor_left(&input) > CHUNK_MAGIC_SIZE; serial++) {
		struct chunk_header header = { 0 };
		const uint8_t *next;
		uint8_t tag;
		size_t size;

		cursor_bytes(&input, CHUNK_MAGIC_SIZE);
		tag = cursor_u8(&input);
		next = memmem(input.at, cursor_left(&input), CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
		size = (next ? next : input.end) - input.at;
		serial += (tag & TAG_SKIP_SERIAL) != 0;
		header.type = tag & TAG_TYPE;
		header.flags = (tag & TAG_COMPRESS ? CHUNK_COMPRESSED : 0) |
			       (tag & TAG_COPY ? CHUNK_COPY : 0);
		header.serial = serial;
		header.original = tag & TAG_COPY ? serial - 1 : serial;
		capture_add_chunk(capture, header, cursor_bytes(&input, size), size);
		if (header.type == CHUNK_END)
			break;
	}
	*rest = input;
	return capture;
}

static ReportJob *open_both(const GByteArray *first, const GByteArray *second)
{
	int fds[] = { memory_file(first->data, first->len),
		      memory_file(second->data, second->len) };
	char *paths[] = { path_of(fds[0]), path_of(fds[1]), NULL };
	ReportJob *job =
		report_job_open_stretches(paths, &(struct import_options){ 0 }, NULL, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
		close(fds[i]);
		g_free(paths[i]);
	}
	return job;
}

static const char *key_name(const Query *query, unsigned int choice)
{
	unsigned int count = 0;

	while (keys[count].name)
		count++;
	choice %= count + query->attributes->len;
	return (choice < count ? &keys[choice] :
				 (const struct key *)query->attributes->pdata[choice - count])
		->name;
}

static const char *metric_name(unsigned int choice)
{
	const struct metric *metric = metrics;

	while (choice--)
		metric = metric[1].name ? metric + 1 : metrics;
	return metric->name;
}

static bool ask(ReportJob *job, const struct choices *choices)
{
	Query *query = job->query;
	g_autofree char *sort =
		g_strjoin(",", key_name(query, choices->keys[0]), key_name(query, choices->keys[1]),
			  metric_name(choices->metric), NULL);
	g_autofree char *filter = g_strconcat(key_name(query, choices->keys[1]), "!=*1*", NULL);

	query->depth = choices->query & QUERY_DEPTH ? choices->width % 3 : -1;
	query->irq_to_task = choices->query & QUERY_IRQ;
	query->max_objects = choices->query & QUERY_EVICT ? 3 : 0;
	query->raw_addresses = choices->style & STYLE_RAW;
	if (choices->style & (STYLE_AT_OOM | STYLE_AT_PEAK))
		job->range.at = choices->style & STYLE_AT_OOM ? AT_OOM : AT_PEAK;
	if (choices->query & QUERY_WINDOW) {
		job->range.from = (struct range_end){ END_OFFSET, 104 };
		job->range.to = (struct range_end){ END_OFFSET, SECOND + 104 };
	}
	return (!(choices->query & QUERY_SORT) || query_parse_sort(query, sort, NULL)) &&
	       (!(choices->query & QUERY_FILTER) ||
		query_parse_filters(query, (char *[]){ filter, NULL }, NULL));
}

static void print(const ReportJob *job, const struct view *view, const struct choices *choices,
		  const char *format)
{
	const struct view_options options = {
		.flat = choices->style & STYLE_FLAT,
		.limit = choices->style & STYLE_LIMIT ? 2 : 0,
		.height = choices->width / 4,
		.has_min_age = choices->style & STYLE_MIN_AGE,
		.command = "kmem report",
	};
	const struct style style = { choices->width, choices->style & STYLE_COLOUR,
				     choices->style & STYLE_UTF8 };
	g_autoptr(GString) text = report_print(job, options, format, &style);

	/* Whatever the capture holds, text stays text, and cannot steer a terminal. */
	if (!g_str_equal(format, "pprof")) {
		g_assert(g_utf8_validate(text->str, (gssize)text->len, NULL));
		g_assert((style.colour && g_str_equal(format, "table")) ||
			 !strchr(text->str, '\033'));
	}
}

static const char *const *formats_of(const struct view *view)
{
	static const char *const plain[] = { "table", "json", "csv", NULL };
	static const char *const profiles[] = { "folded", "pprof", NULL };
	static const char *const page[] = { "html", NULL };
	static const char *const gauges[] = { "prometheus", NULL };

	if (view == &view_profile)
		return profiles;
	if (view == &view_page)
		return page;
	return view == &view_gauges ? gauges : plain;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const struct choices *choices = cursor_bytes(&input, sizeof(*choices));
	g_autoptr(GByteArray) capture = wrap(&input);
	g_autoptr(GByteArray) second = cursor_left(&input) > CHUNK_MAGIC_SIZE ? wrap(&input) : NULL;
	g_autoptr(ReportJob) job = NULL;
	const struct view *view;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (!choices)
		return 0;
	view = all_views[choices->view % N_VIEWS];
	if (second && view != &view_diff)
		job = open_both(capture, second);
	else
		job = report_open(capture->data, capture->len,
				  view == &view_diff || (choices->query & QUERY_MERGE) ? 2 : 1,
				  choices->query & QUERY_PAGES ? "page" : NULL, NULL);
	/* These two views take no options. */
	if (!job || (view != &view_info && view != &view_gauges && !ask(job, choices)) ||
	    !report_job_analyse(job, view, NULL))
		return 0;
	for (const char *const *format = formats_of(view); *format; format++)
		print(job, view, choices, *format);
	return 0;
}
