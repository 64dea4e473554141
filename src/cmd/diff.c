/* SPDX-License-Identifier: MIT */
#include "cmd/cmd.h"
#include "report/report_job.h"
#include "report/source_lines.h"

#define DOCUMENTS DOCUMENT_ROWS

/* Addresses mean nothing from one boot to the next. */
static bool check_names(const ReportJob *job, GError **error)
{
	static const enum key_id code_keys[] = { BY_CALLSITE, BY_FUNCTION, BY_STACK };

	if (query_uses(job->query, BY_PTR))
		return fail_usage(
			error,
			"kmem diff compares by name, never by address\nUse callsite or cache in place of ptr.");
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const Input *input = job->inputs->pdata[i];

		for (size_t j = 0; j < G_N_ELEMENTS(code_keys); j++)
			if (query_uses(&job->driver->plan->query, code_keys[j]) &&
			    !g_hash_table_size(input->catalog->symbols) &&
			    !catalog_is_snapshot_only(input->catalog) &&
			    analysis_rows(job->driver->analyses->pdata[i], job->driver->plan)
				    ->rows->len)
				return fail(
					error,
					"%s has no symbols, and kmem diff never compares addresses\n"
					"Run `kmem import --kallsyms` on a perf.data first, or use -s container.",
					input->name);
	}
	return true;
}

/* What was not recorded is not zero. */
static bool check_domain(const ReportJob *job, GError **error)
{
	for (unsigned int i = 0; !job->circumstances.only_snapshots && i < job->inputs->len; i++) {
		const Input *input = job->inputs->pdata[i];

		if (catalog_is_snapshot_only(input->catalog))
			return fail(error,
				    "%s is a snapshot, and the other is a recording\n"
				    "Compare two snapshots, or two recordings.",
				    input->name);
		if (!catalog_domain(input->catalog, job->query->domain))
			return fail(
				error,
				"%s has no domain '%s', so there is nothing to compare with\n"
				"Record both with the same -e, or choose a --domain that both have.",
				input->name, job->query->domain);
	}
	return true;
}

/* Without the scan a container's slab has no caches, so each would seem to have come or gone. */
static bool check_scans(const ReportJob *job, GError **error)
{
	const Input *old = job->inputs->pdata[0];
	const Input *new = job->inputs->pdata[1];
	const char *lacking;

	if (!job->circumstances.only_snapshots ||
	    snapshot_is_scanned(old->catalog->snapshot) ==
		    snapshot_is_scanned(new->catalog->snapshot))
		return true;
	lacking = snapshot_is_scanned(old->catalog->snapshot) ? new->name : old->name;
	if (query_uses(job->query, BY_CACHE))
		return fail(error,
			    "%s lacks the scan, so it has no caches to compare\nUse -s container.",
			    lacking);
	if (!job->query->keys->len)
		keys_append(job->query->keys, KEYS(BY_CONTAINER));
	say("warning: %s lacks the scan, so what " EXITED " holds is its parents' there", lacking);
	return true;
}

static bool check_lengths(const ReportJob *job, GError **error)
{
	for (unsigned int i = 0; i < job->inputs->len; i++) {
		const Input *input = job->inputs->pdata[i];

		if (catalog_is_snapshot_only(input->catalog) || !input->duration)
			return fail(error,
				    "%s is of one moment, so it has no rates\nLeave out --rate.",
				    input->name);
	}
	return true;
}

int cmd_diff(char **argv, GError **error)
{
	static const struct usage usage = {
		"OLD NEW", "Compares two captures by name, with the largest change first.", 2, 2
	};
	char *sort = NULL, *domain = NULL, *format_name = NULL, *limit = NULL;
	char **filters = NULL, **vmlinux = NULL;
	gboolean strict = FALSE, rate = FALSE;
	struct import_options import = { 0 };
	g_autofree char *formats = printer_format_names(DOCUMENTS);
	g_autoptr(Options) options = options_new();
	g_autoptr(ReportJob) job = NULL;
	struct view_options view_options = { 0 };
	const struct format *format = NULL;

	options_add(
		options,
		(struct option_entry[]){
			OPTION_TEXT(
				"sort", 's', &sort, "LIST",
				"keys to compare by, and metrics (container,function,live_bytes)"),
			OPTION_TEXT("domain", 0, &domain, "NAME",
				    "slab, page, all, or another decoder's"),
			OPTION_FILTER(&filters),
			OPTION_FLAG("rate", 0, &rate,
				    "compare per second, for recordings of different lengths"),
			OPTION_VMLINUX(&vmlinux),
			OPTION_TEXT("limit", 'l', &limit, "N", "show N rows"),
			OPTION_FLAG("strict", 0, &strict, "exit with 3 if data is missing"),
			OPTION_TEXT("format", 0, &format_name, "FORMAT", formats),
			{ NULL },
		});
	import_options_add(options, &import);
	if (!options_parse(options, &usage, argv, error) ||
	    !printer_parse_format(format_name, DOCUMENTS, &format, error) ||
	    !parse_count("--limit", limit, 1, &view_options.limit, error))
		return EXIT_DONE;
	job = report_job_open(options->operands, &import, domain, error);
	if (!job)
		return EXIT_FAILED;
	job->vmlinux = vmlinux;
	view_options.per_second = rate;
	if ((sort && !query_parse_sort(job->query, sort, error)) ||
	    !query_parse_filters(job->query, filters, error) ||
	    (rate && !check_lengths(job, error)) || !check_domain(job, error) ||
	    !check_scans(job, error) || !report_job_analyse(job, &view_diff, error) ||
	    !check_names(job, error))
		return EXIT_FAILED;
	return report_job_print(job, view_options, format, NULL, strict, error);
}
