/* SPDX-License-Identifier: MIT */
#include "cli/report_job.h"

#include <unistd.h>

#include "cli/say.h"
#include "host/allowance.h"
#include "ledger/analysis.h"

static bool choose_domain(ReportJob *job, const char *wanted, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);
	g_autofree char *name = wanted ? g_strstrip(g_strdup(wanted)) : NULL;
	const struct domain *chosen = NULL;

	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const struct catalog *catalog = ((const Input *)job->inputs->pdata[i])->catalog;

		for (size_t id = 0; id < LIMIT_DOMAINS; id++) {
			const struct domain *domain = catalog->domains[id];

			if (!domain)
				continue;
			if (name ? g_ascii_strcasecmp(domain->name, name) == 0 :
				   !chosen || domain_has(domain, DOMAIN_DEFAULT))
				chosen = domain;
			if (!strstr(known->str, domain->name))
				g_string_append_printf(known, "%s%s", known->len ? ", " : "",
						       domain->name);
		}
	}
	if (name && !chosen)
		return fail(
			error,
			"the capture has no domain '%s'\nIt has: %s. Others take -e, when recording or reading a perf.data.",
			name, known->len ? known->str : "none");
	job->query->domain = g_strdup(chosen ? chosen->name : DEFAULT_DOMAIN);
	return true;
}

static ReportJob *job_new(void)
{
	ReportJob *job = g_new(ReportJob, 1);

	job->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free);
	job->analyses = g_ptr_array_new_with_free_func((GDestroyNotify)analysis_free);
	job->sets = g_ptr_array_new();
	job->query = query_new();
	return job;
}

static bool learn_inputs(ReportJob *job, const char *domain, GError **error)
{
	if (!choose_domain(job, domain, error))
		return false;
	job->query->only_snapshots = true;
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const struct catalog *catalog = ((const Input *)job->inputs->pdata[i])->catalog;

		query_add_attributes(job->query, catalog);
		job->query->only_snapshots &= catalog_is_snapshot_only(catalog);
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
	g_ptr_array_unref(job->sets);
	g_ptr_array_unref(job->analyses);
	g_ptr_array_unref(job->inputs);
	query_free(job->query);
	g_free(job);
}

static bool check_fits(const char *refusal, const char *name, uint64_t limit, bool machine_limits,
		       GError **error)
{
	return !refusal || fail(error,
				"the %s in %s pass this report's limit of %" G_GUINT64_FORMAT
				" MiB, which is %s\n"
				"Use fewer keys, a shorter --time%s.",
				refusal, name, limit >> 20,
				machine_limits ? "its share of the memory that kmem may use here" :
						 "more than any real recording of its size needs",
				machine_limits ? ", or a machine with more room" : "");
}

/* Takes over the labels that @earlier inferred, and frees it. */
static struct analysis *analyse(const Query *query, Input *input, uint64_t room,
				struct analysis *earlier, GError **error)
{
	struct analysis *analysis = analysis_new(query, input->catalog, input->name);
	uint64_t plausible = LIMIT_REPORT_FREE_BYTES +
			     LIMIT_REPORT_EXPANSION * capture_reader_size(input->reader);

	analysis_limit_memory(analysis, MIN(room, plausible));
	if (earlier)
		analysis_inherit_labels(analysis, earlier);
	analysis_free(earlier);
	if (input_read(input, analysis_sink(analysis), error)) {
		analysis_finish(analysis);
		if (check_fits(analysis_refusal(analysis), input->name, MIN(room, plausible),
			       room < plausible, error))
			return analysis;
	}
	analysis_free(analysis);
	return NULL;
}

static bool check_view(const ReportJob *job, const struct view *view, GError **error)
{
	bool any_snapshot = false;

	for (unsigned int i = 0; i < job->inputs->len; i++)
		any_snapshot |= ((const Input *)job->inputs->pdata[i])->catalog->snapshot != NULL;
	if (view->needs == NEEDS_SNAPSHOT && !any_snapshot)
		return fail(error,
			    "the view %s is of a snapshot, and this capture has none\n"
			    "Run: sudo kmem snapshot --view=%s",
			    view->name, view->name);
	if (view->needs == NEEDS_EVENTS && job->query->only_snapshots)
		return fail(error,
			    "the view %s is of events, and a snapshot has none\n"
			    "Use kmem record, or compare two snapshots with kmem diff.",
			    view->name);
	return true;
}

bool report_job_analyse(ReportJob *job, const struct view *view, GError **error)
{
	uint64_t room = allowance_bytes() / 4 * 3;
	uint64_t duration = 0;

	if (!check_view(job, view, error))
		return false;
	for (unsigned int i = 0; i < job->inputs->len; i++)
		duration = MAX(duration, ((const Input *)job->inputs->pdata[i])->duration);
	view_prepare(view, job->query, duration);
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		struct analysis *analysis =
			analyse(job->query, job->inputs->pdata[i], room, NULL, error);

		/* Filters and peaks needed the caches' names before the frees gave them away. */
		if (analysis && analysis_infer_labels(analysis) && query_uses(job->query, BY_CACHE))
			analysis =
				analyse(job->query, job->inputs->pdata[i], room, analysis, error);
		if (!analysis)
			return false;
		g_ptr_array_add(job->analyses, analysis);
		g_ptr_array_add(job->sets, (void *)analysis_rows(analysis));
		room -= MIN(room - 1, analysis_bytes(analysis));
	}
	return true;
}

int report_job_print(const ReportJob *job, const struct view *view, struct view_options options,
		     const struct format *format, const char *path, bool strict, GError **error)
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
	options.audience = format->audience;
	document = view_draw(view, job->query, job->sets, &options);
	if ((format->check && !format->check(document, error)) ||
	    !printer_print(outfile, format, document, &style, error) ||
	    !outfile_publish(outfile, false, error))
		return EXIT_FAILED;
	if (!strict || document_figure(document, "complete").number)
		return EXIT_DONE;
	say("the data is incomplete, and --strict was given");
	return EXIT_INCOMPLETE;
}
