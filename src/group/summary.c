/* SPDX-License-Identifier: MIT */
#include "group/summary.h"

#include <inttypes.h>

#include "base/units.h"

#define MAX_LISTED 8

struct trust {
	Document *document;
	const char *prefix; /* tells captures apart */
	bool complete;
	bool countable; /* all that is missing is a known number of events */
	bool all_frees_seen;
};

#define warn_as(trust, gravity, format, ...) \
	document_warn_as((trust)->document, gravity, "%s" format, (trust)->prefix, ##__VA_ARGS__)
#define warn(trust, ...) warn_as(trust, WARN_OF_LIMITS, __VA_ARGS__)
#define warn_gravely(trust, ...) warn_as(trust, WARN_OF_WRONG_ANSWER, __VA_ARGS__)

/* The programs miss events before they sample, and a full ring loses only samples. */
static double events_seen(const struct row_set *set, enum loss_cause cause)
{
	return (double)MAX(set->counts.records,
			   cause == LOSS_RECURSION ? set->counts.stands_for : 0);
}

static const char *share(const struct trust *trust, const struct row_set *set,
			 enum loss_cause cause)
{
	double missing = (double)set->catalog->loss[cause];

	if (!set->counts.records)
		return "";
	return document_text(trust->document, " (%.3g%%)",
			     100 * missing / (missing + events_seen(set, cause)));
}

static enum gravity gravity_of(uint64_t affected, double all)
{
	return 100 * (double)affected < ALARMING_PERCENT * all ? WARN_OF_TRIFLES :
								 WARN_OF_WRONG_ANSWER;
}

static enum gravity gravity_of_loss(const struct row_set *set, enum loss_cause cause)
{
	return gravity_of(set->catalog->loss[cause], events_seen(set, cause));
}

static void warn_of_full_rings(struct trust *trust, const struct row_set *set)
{
	const struct catalog *catalog = set->catalog;
	g_autofree char *where = catalog_lossy_cpus(catalog);

	warn_as(trust, gravity_of_loss(set, LOSS_RING_FULL),
		"%" PRIu64
		" events were lost to full rings%s, so counts are too low and live may be "
		"too high\nRecord with a larger -m, or select with -G.",
		catalog->loss[LOSS_RING_FULL], where);
}

static void check_loss(struct trust *trust, const struct row_set *set)
{
	const struct catalog *catalog = set->catalog;

	if (catalog->loss[LOSS_RING_FULL])
		warn_of_full_rings(trust, set);
	if (catalog->loss[LOSS_RECURSION])
		warn_as(trust, gravity_of_loss(set, LOSS_RECURSION),
			"%" PRIu64
			" events%s were missed because the BPF program was busy with another%s",
			catalog->loss[LOSS_RECURSION], share(trust, set, LOSS_RECURSION),
			catalog_has(catalog, RECORDING_SAMPLED | RECORDING_USER_STACKS) ?
				"" :
				"\n--source=perf has no such gap.");
	if (catalog->loss[LOSS_SIDE_BAND])
		warn(trust,
		     "%" PRIu64
		     " records about tasks and cgroups were lost; kmem scanned them again, "
		     "but short-lived ones may lack names and namespaces",
		     catalog->loss[LOSS_SIDE_BAND]);
	for (unsigned int i = 0; i < MIN(catalog->gaps->len, MAX_LISTED); i++) {
		const struct note *gap = catalog->gaps->pdata[i];

		warn(trust,
		     "CPU %" PRIu64 " came online and has a gap, from about %.3f s to %.3f s",
		     gap->gap.cpu, catalog_seconds(catalog, gap->gap.start),
		     catalog_seconds(catalog, gap->gap.stop));
	}
	if (set->counts.undefined)
		warn_gravely(
			trust,
			"the capture is damaged: %" PRIu64
			" uses of ids that it does not define are left out or show as " UNKNOWN,
			set->counts.undefined);
	if (set->counts.evicted)
		warn_gravely(trust,
			     "the ledger is full: %" PRIu64
			     " objects were evicted, so live is too low\nRaise --max-objects.",
			     set->counts.evicted);
	trust->countable &= !catalog->loss[LOSS_SIDE_BAND] && !catalog->gaps->len &&
			    !set->counts.undefined && !set->counts.evicted;
	for (unsigned int i = 0; i < catalog->warnings->len; i++) {
		const struct note *note = catalog->warnings->pdata[i];

		warn_as(trust, note->warning.incomplete ? WARN_OF_WRONG_ANSWER : WARN_OF_LIMITS,
			"%s", note->warning.text);
		trust->countable &= !note->warning.incomplete;
	}
	trust->complete &= trust->countable && !g_hash_table_size(catalog->losses);
}

static const char *find_fact(const struct catalog *catalog, const char *name, const char *otherwise)
{
	const char *value = catalog_fact(catalog, name);

	return value ? value : otherwise;
}

static bool is_selection(const struct catalog *catalog)
{
	return catalog->selections->len || catalog_has(catalog, RECORDING_SOME_CPUS);
}

static void warn_of_selection(struct trust *trust, const struct catalog *catalog)
{
	g_autoptr(GString) what = g_string_new(NULL);

	for (unsigned int i = 0; i < MIN(catalog->selections->len, MAX_LISTED); i++) {
		const struct note *note = catalog->selections->pdata[i];

		g_string_append_printf(what, "%s%s", i ? ", " : " in ", note->selection.path);
	}
	if (catalog->selections->len > MAX_LISTED)
		g_string_append_printf(what, " and %u more", catalog->selections->len - MAX_LISTED);
	if (catalog_has(catalog, RECORDING_SOME_CPUS))
		g_string_append_printf(what, " on CPUs %s",
				       find_fact(catalog, FACT_CPUS, "that were chosen"));
	warn_gravely(trust, "this is a selection: only allocations%s were recorded", what->str);
}

/* A capture may have this very warning stored too, and a document gives each only once. */
static void warn_of_filters(struct trust *trust, const struct catalog *catalog)
{
	g_autoptr(GString) filters = g_string_new(NULL);

	for (unsigned int i = 0; i < catalog->facts->len; i++) {
		const struct note *note = catalog->facts->pdata[i];

		if (g_str_equal(note->fact.name, FACT_FILTER))
			g_string_append_printf(filters, " --filter %s", note->fact.value);
	}
	if (filters->len)
		warn_gravely(trust, "this is a selection: only the allocations that pass%s",
			     filters->str);
}

static void check_meaning(struct trust *trust, const struct row_set *set, const Query *query)
{
	const struct catalog *catalog = set->catalog;
	const char *name = query->domain;
	const struct domain *domain = catalog_domain(catalog, name);
	uint64_t flags = catalog->recording->recording.flags;
	bool paired = domain && domain->paired;
	bool hidden = paired && domain_has(domain, DOMAIN_HOOKED_FREES) &&
		      !(flags & RECORDING_FREES_HOOKED);

	/* Of the other allocators, nobody has checked that every free fires a tracepoint. */
	trust->all_frees_seen &= paired && domain_has(domain, DOMAIN_HOOKED_FREES) && !hidden &&
				 !domain_has(domain, DOMAIN_STACKS);
	trust->document->names_domain |= domain && !domain_has(domain, DOMAIN_DEFAULT);
	if (name && !domain && set->counts.records)
		warn_gravely(trust, "the capture has no domain %s, and adds nothing", name);
	if (set->start > MAX(set->recording_end, catalog->recording->recording.start))
		warn_gravely(trust, "--time starts after the recording's end, at %.3f s",
			     catalog_seconds(catalog, set->recording_end));
	if (hidden)
		warn(trust, "live is an upper bound: bulk and RCU frees were not recorded (%s)",
		     find_fact(catalog, FACT_NO_HOOKS, "no reason is stored"));
	if (set->counts.duplicates && !paired && !g_hash_table_size(catalog->symbols))
		warn(trust,
		     "%" PRIu64 " large kmallocs were taken for repeats, and some may be real\n"
		     "Without frees it takes symbols to tell, and those take CAP_SYSLOG.",
		     set->counts.duplicates);
	if (domain && domain == catalog->all && domain_has(domain, DOMAIN_STACKS) &&
	    set->counts.records && !g_hash_table_size(catalog->symbols))
		warn_gravely(
			trust,
			"without symbols, the slab's own pages cannot be told from others, and count twice");
	if (catalog_is_sampled(catalog) && set->counts.records > set->counts.records_outside)
		warn(trust, "this is a sample: a row is an estimate, unless its error is 0");
	else if (catalog_is_sampled(catalog) && domain)
		warn(trust,
		     "nothing was sampled in this time, so only the snapshots can tell who grew");
	if (is_selection(catalog))
		warn_of_selection(trust, catalog);
	warn_of_filters(trust, catalog);
	if (set->counts.untagged)
		warn_as(trust, gravity_of(set->counts.untagged, (double)set->counts.records),
			"%" PRIu64 " allocations carry no cgroup, and show as " UNKNOWN "\n"
			"Use kmem record, or give perf record --all-cgroups --namespaces.",
			set->counts.untagged);
	if (set->counts.pathless)
		warn_as(trust, gravity_of(set->counts.pathless, (double)set->counts.records),
			"%" PRIu64
			" allocations are from cgroups whose paths were not recorded, and show as " UNKNOWN
			"\n"
			"The key cgid tells them apart.",
			set->counts.pathless);
	if (set->counts.late)
		warn_as(trust, gravity_of(set->counts.late, (double)set->counts.records),
			"%" PRIu64
			" events came too late to be put in order, and may be paired wrongly",
			set->counts.late);
}

/* The distinct values of one of the recordings' strings, which lies at @offset in their notes. */
static struct cell joined(Document *document, const GPtrArray *sets, size_t offset)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) all = g_string_new(NULL);

	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = sets->pdata[i];
		char *text = G_STRUCT_MEMBER(char *, set->catalog->recording, offset);

		if (*text && g_hash_table_add(seen, text))
			g_string_append_printf(all, "%s%s", all->len ? "," : "", text);
	}
	return text_cell(all->len ? document_text(document, "%s", all->str) : NULL);
}

static void add_counts(Document *document, const GPtrArray *sets, const char *domain_name)
{
	static const char *const names[] = { "records",	   "lost",    "missed",	    "late",
					     "duplicates", "evicted", "older_frees" };
	uint64_t totals[G_N_ELEMENTS(names)] = { 0 };
	uint64_t duration = 0;
	bool selection = false;
	bool paired = false;
	bool has_records = true;

	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = sets->pdata[i];
		const struct domain *domain = catalog_domain(set->catalog, domain_name);
		/* A free does not say what its page was for. */
		bool is_counted = domain && domain->id != ALL_DOMAIN_ID;
		const uint64_t *loss = set->catalog->loss;
		const uint64_t counts[G_N_ELEMENTS(names)] = {
			set->counts.records - set->counts.records_outside,
			loss[LOSS_RING_FULL],
			loss[LOSS_RECURSION],
			set->counts.late,
			set->counts.duplicates,
			set->counts.evicted,
			is_counted ? set->counts.older_frees[domain->id] : 0,
		};

		for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
			totals[j] += counts[j];
		duration = MAX(duration, row_set_duration(set));
		has_records &= !set->counts.counted_in_kernel;
		selection |= is_selection(set->catalog) || catalog_fact(set->catalog, FACT_FILTER);
		paired |= is_counted && domain->paired;
	}
	document_summarize(document, "duration", UNIT_SECONDS,
			   REAL_CELL((double)duration / SECOND));
	for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
		document_summarize(document, names[j], UNIT_COUNT, NUMBER_CELL(totals[j]));
	if (!has_records)
		document_summarize(document, "records", UNIT_COUNT, NULL_CELL);
	if (!paired)
		document_summarize(document, "older_frees", UNIT_COUNT, NULL_CELL);
	document_summarize(document, "selection", UNIT_FLAG, NUMBER_CELL(selection));
}

/* A loss has no time, so it is set against the whole recording, whatever --time says. */
static double missing_percent(const GPtrArray *sets)
{
	double missing = 0;
	double seen = 0;

	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = sets->pdata[i];

		missing += (double)set->catalog->loss[LOSS_RING_FULL] +
			   (double)set->catalog->loss[LOSS_RECURSION] *
				   MAX(events_seen(set, LOSS_RING_FULL), 1) /
				   MAX(events_seen(set, LOSS_RECURSION), 1);
		seen += (double)set->counts.records;
	}
	return missing > 0 ? 100 * missing / (missing + seen) : 0;
}

static const char *describe_domain(const struct catalog *catalog, const struct domain *domain)
{
	if (domain_has(domain, DOMAIN_EVERY_PAGE) && catalog_is_sampled(catalog))
		return "A sample has no user pages, but it has the slab's own: --domain all leaves those out. It cannot see pages that are allocated in bulk, such as kernel stacks.";
	if (domain_has(domain, DOMAIN_EVERY_PAGE))
		return "The page domain includes user memory, page cache and the slab's own pages: "
		       "--domain all has the kernel's alone. It cannot see pages that are allocated "
		       "in bulk, such as kernel stacks.";
	if (!domain || domain != catalog->all)
		return NULL;
	if (catalog_domain_of_kind(catalog, KIND_PAGES) &&
	    catalog_domain_of_kind(catalog, KIND_PERCPU))
		return "Pages that are allocated in bulk, such as kernel stacks, are not traced.";
	return "This is only what was recorded: all kinds take record -e page,percpu.";
}

static void add_domain(Document *document, const GPtrArray *sets, const char *name)
{
	const struct catalog *catalog = ((const struct row_set *)sets->pdata[0])->catalog;
	const char *note = describe_domain(catalog, catalog_domain(catalog, name));

	document_summarize(document, "domain", UNIT_TEXT, text_cell(name));
	if (!note)
		return;
	document_summarize(document, "domain_note", UNIT_TEXT, text_cell(note));
	document_hint(document, "%s", note);
	g_ptr_array_add(document->footnotes, (void *)note);
}

void summary_add_recordings(Document *document, const GPtrArray *sets, const Query *query)
{
	struct trust trust = { document, "", true, true, true };

	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = sets->pdata[i];

		if (sets->len > 1)
			trust.prefix = document_text(document, "%s: ", set->name);
		check_loss(&trust, set);
		check_meaning(&trust, set, query);
	}
	document_summarize(document, "host", UNIT_TEXT,
			   joined(document, sets, offsetof(struct note, recording.host)));
	document_summarize(document, "kernel", UNIT_TEXT,
			   joined(document, sets, offsetof(struct note, recording.kernel)));
	document_summarize(document, "source", UNIT_TEXT,
			   joined(document, sets, offsetof(struct note, recording.source)));
	add_domain(document, sets, query->domain);
	add_counts(document, sets, query->domain);
	document_summarize(document, "complete", UNIT_FLAG, NUMBER_CELL(trust.complete));
	document_summarize(document, "missing_percent", UNIT_PERCENT,
			   trust.countable ? REAL_CELL(missing_percent(sets)) : NULL_CELL);
	document_summarize(document, "all_frees_seen", UNIT_FLAG,
			   NUMBER_CELL(trust.complete && trust.all_frees_seen));
}

void summary_warn_of_repeats(Document *document, const GPtrArray *sets)
{
	for (unsigned int i = 0; i < sets->len; i++) {
		for (unsigned int j = 0; j < i; j++) {
			const struct row_set *a = sets->pdata[j];
			const struct row_set *b = sets->pdata[i];
			const struct note *first = a->catalog->recording;
			const struct note *second = b->catalog->recording;

			if (!g_str_equal(first->recording.host, second->recording.host))
				continue;
			if (first->recording.start == second->recording.start)
				document_warn(
					document,
					"%s and %s are the same recording, which counts twice",
					a->name, b->name);
			else if (row_set_has_snapshot(a) && row_set_has_snapshot(b) &&
				 !a->catalog->superseded && !b->catalog->superseded)
				document_warn(
					document,
					"%s and %s have snapshots of one host, whose memory counts twice\n"
					"To compare them, use kmem diff.",
					a->name, b->name);
		}
	}
}

void summary_add_totals(Document *document, const struct sums *total)
{
	for (const struct metric *metric = metrics; metric->name; metric++)
		document_summarize(document, metric->name, metric->unit,
				   metric_value(metric, total));
}

static void add_losses(struct table *losses, struct table *gaps, const struct catalog *catalog)
{
	static const char *const causes[N_LOSS_CAUSES] = { "lost", "missed", "side_band" };
	const struct cell host = text_cell(catalog->recording->recording.host);
	g_autoptr(GList) all = catalog_losses(catalog);

	for (const GList *item = all; item; item = item->next) {
		const struct note *note = item->data;

		ADD_ROW(losses, host,
			note->loss.cpu == LOSS_ANY_CPU ? NULL_CELL : NUMBER_CELL(note->loss.cpu),
			text_cell(causes[note->loss.cause]), NUMBER_CELL(note->loss.count));
	}
	for (unsigned int i = 0; i < catalog->gaps->len; i++) {
		const struct note *note = catalog->gaps->pdata[i];

		ADD_ROW(gaps, host, NUMBER_CELL(note->gap.cpu),
			REAL_CELL(catalog_seconds(catalog, note->gap.start)),
			REAL_CELL(catalog_seconds(catalog, note->gap.stop)));
	}
}

void summary_add_loss_tables(Document *document, const GPtrArray *sets)
{
	struct table *losses = document_add_table(document, "loss", "Missing events");
	struct table *gaps = document_add_table(document, "gaps", "Gaps");

	ADD_COLUMNS(losses, { "host", NULL, UNIT_TEXT }, { "cpu", NULL, UNIT_ID },
		    { "cause", NULL, UNIT_TEXT }, { "count", NULL, UNIT_COUNT });
	ADD_COLUMNS(gaps, { "host", NULL, UNIT_TEXT }, { "cpu", NULL, UNIT_ID },
		    { "start", NULL, UNIT_SECONDS }, { "stop", NULL, UNIT_SECONDS });
	for (unsigned int i = 0; i < sets->len; i++)
		add_losses(losses, gaps, ((const struct row_set *)sets->pdata[i])->catalog);
}
