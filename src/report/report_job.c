/* SPDX-License-Identifier: MIT */
#include "report/report_job.h"

#include <unistd.h>

#include "base/units.h"
#include "cli/say.h"
#include "host/allowance.h"
#include "ledger/oom_kills.h"
#include "model/wall_clock.h"
#include "report/source_lines.h"
#include "report/stretch.h"

/* The lines of one OOM report lie this close to its kill, by the clock of the kernel's log. */
#define LOG_TIME_ERROR (500 * MILLISECOND)

static bool choose_domain(ReportJob *job, const char *wanted, GError **error)
{
	g_autoptr(GPtrArray) seen = g_ptr_array_new();
	g_autoptr(GString) known = g_string_new(NULL);
	g_autofree char *name = wanted ? g_strstrip(g_strdup(wanted)) : NULL;
	const struct domain *chosen = NULL;
	bool all_sampled = true;
	unsigned int n_kinds = 0;

	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const struct catalog *catalog = ((const Input *)job->inputs->pdata[i])->catalog;

		all_sampled &= catalog_is_sampled(catalog);
		if (name && catalog_domain(catalog, name))
			chosen = catalog_domain(catalog, name);
		for (size_t id = 0; id < LIMIT_DOMAINS; id++) {
			const struct domain *domain = catalog->domains[id];

			if (!domain)
				continue;
			if (!name && (!chosen || domain_has(domain, DOMAIN_DEFAULT)))
				chosen = domain;
			if (g_ptr_array_find_with_equal_func(seen, domain->name, g_str_equal, NULL))
				continue;
			g_ptr_array_add(seen, domain->name);
			g_string_append_printf(known, "%s%s", known->len ? ", " : "", domain->name);
			n_kinds += domain->kind != KIND_UNTOLD;
		}
	}
	if (name && !chosen)
		return fail(
			error,
			"the capture has no domain '%s'\nIt has: %s. Others take -e, when recording or reading a perf.data.",
			name, known->len ? known->str : "none");
	/* A sample is of all kinds without being asked to be, and so is its report. */
	job->query->domain = g_strdup(!name && all_sampled ? ALL_DOMAIN :
				      chosen		   ? chosen->name :
							     DEFAULT_DOMAIN);
	job->circumstances.has_more_kinds = !name && !all_sampled && n_kinds > 1;
	return true;
}

static ReportJob *job_new(void)
{
	ReportJob *job = g_new0(ReportJob, 1);

	job->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free);
	job->query = query_new();
	return job;
}

static bool learn_inputs(ReportJob *job, const char *domain, GError **error)
{
	if (!choose_domain(job, domain, error))
		return false;
	job->circumstances.only_snapshots = true;
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const struct catalog *catalog = ((const Input *)job->inputs->pdata[i])->catalog;

		query_add_attributes(job->query, catalog);
		job->circumstances.is_sampled |= catalog_is_sampled(catalog);
		job->circumstances.only_snapshots &= catalog_is_snapshot_only(catalog);
	}
	return true;
}

ReportJob *report_job_open(char **paths, const struct import_options *import, const char *domain,
			   GError **error)
{
	g_autoptr(ReportJob) job = job_new();

	for (char **path = paths ? paths : (char *[]){ DEFAULT_CAPTURE, NULL }; *path; path++) {
		Input *input = input_open(*path, import, error);

		if (!input)
			return NULL;
		g_ptr_array_add(job->inputs, input);
	}
	return learn_inputs(job, domain, error) ? g_steal_pointer(&job) : NULL;
}

ReportJob *report_job_open_one(char *named, char **operands, const struct import_options *import,
			       GError **error)
{
	char *paths[] = { named ? named : *operands, NULL };

	if (named && *operands) {
		fail_usage(error, "both %s and %s are named\nGive one capture.", named, *operands);
		return NULL;
	}
	return report_job_open(*paths ? paths : NULL, import, NULL, error);
}

ReportJob *report_job_open_stretches(char **paths, const struct import_options *import,
				     const char *domain, GError **error)
{
	g_autoptr(ReportJob) job = job_new();

	job->is_of_stretches = true;
	return stretches_open(paths, import, job->inputs, error) &&
			       learn_inputs(job, domain, error) ?
		       g_steal_pointer(&job) :
		       NULL;
}

ReportJob *report_job_of(Input *input)
{
	ReportJob *job = job_new();

	g_ptr_array_add(job->inputs, input);
	learn_inputs(job, NULL, NULL);
	return job;
}

void report_job_free(ReportJob *job)
{
	if (!job)
		return;
	driver_free(job->driver);
	g_ptr_array_unref(job->inputs);
	query_free(job->query);
	g_free(job);
}

static bool read_into(struct analysis *analysis, Input *input, uint64_t room, GError **error)
{
	uint64_t plausible = LIMIT_REPORT_FREE_BYTES +
			     LIMIT_REPORT_EXPANSION * capture_series_size(input->series);
	uint64_t limit = MIN(room, plausible);

	analysis_narrow(analysis, input->span);
	analysis_limit_memory(analysis, limit);
	if (!input_read(input, analysis_sink(analysis), error))
		return false;
	analysis_finish(analysis);
	return !analysis_refusal(analysis) ||
	       fail(error,
		    "the %s in %s pass this report's limit of %" G_GUINT64_FORMAT
		    " MiB, which is %s\nUse fewer keys, a shorter --time%s.",
		    analysis_refusal(analysis), input->name, limit >> 20,
		    room < plausible ? "its share of the memory that kmem may use here" :
				       "more than any real recording of its size needs",
		    room < plausible ? ", or a machine with more room" : "");
}

/* Filters and peaks need the caches' names before the frees give them away, in a second pass. */
static struct analysis *analyse(const Driver *driver, Input *input, uint64_t room,
				struct event_observer observer, GError **error)
{
	bool uses_caches = query_uses(&driver->plan->query, BY_CACHE);
	struct analysis *analysis = driver_add(driver, input->catalog, input->name);

	if (!observer.see || uses_caches) {
		struct analysis *first = analysis;

		if (!read_into(first, input, room, error))
			return NULL;
		if (!(analysis_infer_labels(first) && uses_caches) && !observer.see)
			return first;
		analysis = driver_add(driver, input->catalog, input->name);
		analysis_inherit_labels(analysis, first);
		g_ptr_array_remove(driver->analyses, first);
	}
	if (observer.see)
		analysis_observe(analysis, observer);
	return read_into(analysis, input, room, error) ? analysis : NULL;
}

/* Analyses one input ahead of the report, to find its span. @total gets the gauge of all rows. */
static bool look_ahead(const ReportJob *job, Input *input, struct gauge *total, GError **error)
{
	struct circumstances circumstances = job->circumstances;
	g_autoptr(Driver) driver = NULL;
	const struct analysis *analysis;

	circumstances.is_for_people = false;
	circumstances.duration = input->duration;
	driver = driver_new(job->view, job->query, circumstances);
	analysis = analyse(driver, input, job->room, (struct event_observer){ 0 }, error);
	if (analysis)
		*total = analysis_total(analysis);
	return analysis;
}

/* A mistyped filter must not read as "no such moment". Only an analysis shows what it meets. */
static bool check_filters(const ReportJob *job, GError **error)
{
	g_autoptr(GPtrArray) misses = NULL;

	for (unsigned int i = 0; job->query->filters->len && i < job->inputs->len; i++)
		if (!look_ahead(job, job->inputs->pdata[i], &(struct gauge){ 0 }, error))
			return false;
	misses = query_explain_misses(job->query);
	return !misses->len || fail(error, "%s", (char *)misses->pdata[0]);
}

static bool end_at_first_kill(const ReportJob *job, GError **error)
{
	const Input *chosen = NULL;
	bool watched = false, is_sampled = false;
	uint64_t first = 0;

	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const Input *input = job->inputs->pdata[i];
		g_autoptr(GArray) kills = oom_kills_select(job->query, input->catalog,
							   input_time(input, input->span.from),
							   input_time(input, input->span.to));
		uint64_t time =
			kills->len ? g_array_index(kills, struct oom_kill, 0).note->oom_kill.time :
				     0;

		is_sampled |= catalog_is_sampled(input->catalog);
		watched |= catalog_has(input->catalog, RECORDING_OOM_KILLS);
		if (time && (!chosen || wall_clock_order(input->catalog, time) <
						wall_clock_order(chosen->catalog, first))) {
			chosen = input;
			first = time;
		}
	}
	if (!chosen)
		return check_filters(job, error) &&
		       fail(error, "%s\n%s --time the time of day from a log.",
			    watched ?
				    "no OOM kill is among the selected rows, unless the capture was cut short" :
				    "this capture does not keep OOM kills, so there may have been some",
			    is_sampled ? "Give" : "Try --at peak, or give");
	time_range_end_at(job->inputs, chosen, first);
	return true;
}

/* The peak is only known at the end, so this takes a pass of its own. */
static bool end_at_peak(const ReportJob *job, GError **error)
{
	struct gauge highest = { 0 };
	const Input *chosen = NULL;

	for (unsigned int i = 0; i < job->inputs->len; i++) {
		Input *input = job->inputs->pdata[i];
		struct gauge total;

		if (catalog_is_sampled(input->catalog))
			return fail(
				error,
				"%s is a sample, whose peak cannot be estimated\nFind the moment with --view=timeline, and give it to --time.",
				input->name);
		if (!look_ahead(job, input, &total, error))
			return false;
		if (total.peak > highest.peak) {
			highest = total;
			chosen = input;
		}
	}
	if (!chosen)
		return check_filters(job, error) &&
		       fail(error,
			    "nothing was ever live among the selected rows, so they have no peak\n"
			    "Check --filter and --domain, or leave out --at.");
	time_range_end_at(job->inputs, chosen, highest.peak_time);
	return true;
}

/*
 * A log gives a kill's time only roughly, and a moment later the victim's memory is gone. So a span
 * that ends within @before and @after of a kill ends at the kill.
 */
static void end_at_near_kills(const ReportJob *job, uint64_t before, uint64_t after)
{
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		Input *input = job->inputs->pdata[i];
		uint64_t end = input_time(input, input->span.to);
		g_autoptr(GArray) kills = oom_kills_select(
			job->query, input->catalog, end - MIN(before, input->span.to), end + after);

		if (input->span.to && kills->len)
			input->span.to =
				g_array_index(kills, struct oom_kill, 0).note->oom_kill.time -
				input->start;
	}
}

static bool find_spans(const ReportJob *job, GError **error)
{
	const struct time_range *range = &job->range;

	if (!time_range_place(range, job->inputs, error))
		return false;
	if (range->to.form == END_TIME_OF_DAY && !range->to.time.has_fraction)
		end_at_near_kills(job, 0, SECOND);
	if (range->to.form == END_LOG_TIME)
		end_at_near_kills(job, LOG_TIME_ERROR, LOG_TIME_ERROR);
	if ((range->at == AT_OOM && !end_at_first_kill(job, error)) ||
	    (range->at == AT_PEAK && !end_at_peak(job, error)))
		return false;
	if (job->is_of_stretches)
		stretches_narrow(job->inputs, range);
	return true;
}

/* With snapshots at the ends of its span, an input is as good as a whole one. */
static bool fit_snapshots(ReportJob *job, GError **error)
{
	bool all_fit = true;

	for (unsigned int i = 0; job->circumstances.is_narrowed && i < job->inputs->len; i++) {
		Input *input = job->inputs->pdata[i];

		if (!input_has_many_snapshots(input))
			all_fit = false;
		else if (!input_choose_snapshots(input, error))
			return false;
	}
	job->circumstances.is_narrowed &= !all_fit;
	return true;
}

static uint64_t longest_span(const GPtrArray *inputs)
{
	uint64_t longest = 0;

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];
		uint64_t end = MIN(input->duration, input->span.to);

		longest = MAX(longest, end - MIN(end, input->span.from));
	}
	return longest;
}

static bool check_view(const ReportJob *job, const struct view *view, GError **error)
{
	bool any_snapshot = false;
	bool any_history = false;

	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const struct catalog *catalog = ((const Input *)job->inputs->pdata[i])->catalog;

		any_snapshot |= catalog->snapshot != NULL;
		any_history |= view->shows_history && catalog_has_history(catalog);
	}
	if (view->needs == NEEDS_SNAPSHOT && !any_snapshot)
		return fail(error,
			    "the view %s is of a snapshot, and this capture has none\n"
			    "Run: sudo kmem snapshot --view=%s",
			    view->name, view->name);
	if (view->needs == NEEDS_EVENTS && job->circumstances.only_snapshots && !any_history)
		return fail(error,
			    "the view %s is of events, and a snapshot has none\n"
			    "Use kmem record, or compare two snapshots with kmem diff.",
			    view->name);
	return true;
}

static void prepare_filters(const ReportJob *job)
{
	for (unsigned int i = 0; i < job->inputs->len; i++)
		query_add_recorded_filters(job->query, ((Input *)job->inputs->pdata[i])->catalog);
	for (unsigned int i = 0; i < job->inputs->len; i++)
		query_settle_filters(job->query, ((Input *)job->inputs->pdata[i])->catalog);
}

static bool load_source_lines(const ReportJob *job, GError **error)
{
	g_autoptr(Plan) plan = plan_new(job->view, job->query, job->circumstances);

	return source_lines_load(job->inputs, plan, job->vmlinux, error);
}

static bool analyse_all(ReportJob *job, GError **error)
{
	for (const Driver *driver = job->driver; driver; driver = driver->overview) {
		for (unsigned int i = 0; i < job->inputs->len; i++) {
			const struct analysis *analysis = analyse(driver, job->inputs->pdata[i],
								  job->room, job->observer, error);

			if (!analysis)
				return false;
			job->room -= MIN(job->room - 1, analysis_bytes(analysis));
		}
	}
	return true;
}

bool report_job_analyse(ReportJob *job, const struct view *view, GError **error)
{
	job->view = view;
	job->room = allowance_bytes() / 4 * 3;
	if (!check_view(job, view, error))
		return false;
	prepare_filters(job);
	job->circumstances.is_narrowed = !time_range_is_whole(&job->range);
	if (!load_source_lines(job, error) || !find_spans(job, error) || !fit_snapshots(job, error))
		return false;
	job->circumstances.duration = longest_span(job->inputs);
	job->driver = driver_new(view, job->query, job->circumstances);
	return analyse_all(job, error);
}

int report_job_print(const ReportJob *job, struct view_options options, const struct format *format,
		     const char *path, bool strict, GError **error)
{
	g_autoptr(Outfile) outfile = outfile_open(path, 0666, error);
	g_autoptr(Document) document = NULL;
	struct style style;

	if (!outfile)
		return EXIT_FAILED;
	if (format->binary && isatty(fileno(outfile->stream)))
		return fail_usage(
			error,
			"%s is not for a terminal\nRedirect it to a file, or give kmem report one with -o.",
			format->name);
	style = printer_style(outfile->stream, &options.height);
	options.width = style.width;
	options.audience = format->audience;
	options.is_part_of_time = !time_range_is_whole(&job->range);
	options.wants_lines = format->shows_lines;
	options.wants_labels = format->shows_labels;
	document = driver_draw(job->driver, options);
	if ((format->check && !format->check(document, error)) ||
	    !printer_print(outfile, format, document, &style, error))
		return EXIT_FAILED;
	if (!strict || document_figure(document, "complete").number)
		return EXIT_DONE;
	say("the data is incomplete, and --strict was given");
	return EXIT_INCOMPLETE;
}
