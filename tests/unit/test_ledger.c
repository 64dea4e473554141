/* SPDX-License-Identifier: MIT */
/* Random recordings, reported on and compared with the simplest totals that could be kept. */
#include "expect.h"
#include "model/builder.h"
#include "recording.h"

#define N_CPUS 5
#define N_SIZES 3
#define PAGE 4096
/* Objects never overlap, but lie at uneven offsets: they share pages, and straddle them. */
#define SPACING 1504
#define ANY (-1)

static const uint64_t sizes[N_SIZES] = { 32, 192, 1500 };
/* The root, two tenants, and what ran in an interrupt. */
static const char *const owners[] = { "/", "/web", "/db", "[interrupt]" };
#define OWNER_INTERRUPT 3

struct step {
	enum kmem_kind kind;
	uint64_t time;
	uint64_t requested;
	uint32_t place;
	uint32_t cpu;
	int owner;
	int size;
	bool accounted;
};

struct totals {
	uint64_t allocs, bytes_req, bytes_alloc, failed, frees, unseen_frees, live, live_bytes,
		peak_bytes, charged_bytes, pinned_bytes, pingpong, lifetimes;
};

struct life {
	struct step steps[8000];
	uint32_t n_places;
};

static void invent(struct life *history, GRand *random)
{
	uint64_t time = START;

	history->n_places = 4 << below(random, 12);
	for (size_t i = 0; i < G_N_ELEMENTS(history->steps); i++) {
		struct step *step = &history->steps[i];
		uint32_t dice = below(random, 100);

		step->kind = dice < 2 ? KMEM_FAILURE : dice < 52 ? KMEM_ALLOC : KMEM_FREE;
		step->time = time += 1 + below(random, 5000);
		step->place = below(random, history->n_places);
		step->cpu = below(random, N_CPUS);
		step->owner = (int)below(random, G_N_ELEMENTS(owners));
		step->size = (int)below(random, N_SIZES);
		step->requested = sizes[step->size] - below(random, 20);
		step->accounted = below(random, 2);
	}
}

static GByteArray *record(const struct life *history)
{
	struct draft draft = draft_begin();
	struct builder *builders[N_CPUS];

	recording_define(draft.sink, "6.12.0");
	for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
		builders[cpu] = builder_new(cpu, draft.sink);
	for (size_t i = 0; i < G_N_ELEMENTS(history->steps); i++) {
		const struct step *step = &history->steps[i];
		bool interrupt = step->owner == OWNER_INTERRUPT;

		builder_add(builders[step->cpu], step->time,
			    step->kind == KMEM_FAILURE ? 0 : HEAP + step->place * SPACING,
			    &(struct shape){
				    .site = TEXT + i % 3,
				    .cgroup = interrupt ? CGROUP_WEB : CGROUP_ROOT + step->owner,
				    .gfp = GFP_KERNEL | (step->accounted ? GFP_ACCOUNT : 0),
				    .requested = step->requested,
				    .allocated = sizes[step->size],
				    .type = step->kind == KMEM_FREE ? TYPE_KFREE : TYPE_KMALLOC,
				    .kind = step->kind,
				    .context = interrupt ? CONTEXT_SOFTIRQ : CONTEXT_TASK,
				    .charge = KMEM_CHARGE_BY_GFP });
		if ((i + 1) % 1000)
			continue;
		for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
			builder_flush(builders[cpu]);
		sink_watermark(draft.sink, step->time - 50000);
	}
	for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
		builder_free(builders[cpu]);
	return draft_finish(&draft);
}

static void count_what_is_left(struct totals *totals, const struct step *const *held,
			       uint32_t n_places)
{
	g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);

	for (uint32_t place = 0; place < n_places; place++) {
		const struct step *object = held[place];

		if (!object)
			continue;
		totals->live++;
		if (object->accounted && object->owner && object->owner != OWNER_INTERRUPT)
			totals->charged_bytes += sizes[object->size] + 8;
		g_hash_table_add(pages, GSIZE_TO_POINTER(place * SPACING / PAGE));
		g_hash_table_add(
			pages,
			GSIZE_TO_POINTER((place * SPACING + sizes[object->size] - 1) / PAGE));
	}
	totals->pinned_bytes = (uint64_t)g_hash_table_size(pages) * PAGE;
}

/* Goes through the whole history for one row. */
static struct totals count_by_hand(const struct life *history, int owner, int size)
{
	g_autofree const struct step **held = g_new0(const struct step *, history->n_places);
	struct totals totals = { 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(history->steps); i++) {
		const struct step *step = &history->steps[i];
		const struct step *old = held[step->place];
		bool mine = (owner == ANY || step->owner == owner) &&
			    (size == ANY || step->size == size);

		if (step->kind == KMEM_FAILURE) {
			totals.failed += mine;
			continue;
		}
		if (old && step->kind == KMEM_FREE) {
			totals.frees++;
			totals.pingpong += old->cpu != step->cpu;
			totals.lifetimes += step->time - old->time;
		}
		totals.unseen_frees += old && step->kind == KMEM_ALLOC;
		totals.live_bytes -= old ? sizes[old->size] : 0;
		held[step->place] = mine && step->kind == KMEM_ALLOC ? step : NULL;
		if (held[step->place]) {
			totals.allocs++;
			totals.bytes_req += step->requested;
			totals.bytes_alloc += sizes[step->size];
			totals.live_bytes += sizes[step->size];
			totals.peak_bytes = MAX(totals.peak_bytes, totals.live_bytes);
		}
	}
	count_what_is_left(&totals, held, history->n_places);
	return totals;
}

static struct cell cell_of(const struct table *table, const struct table_row *row, const char *name)
{
	ck_assert_msg(table_find_column(table, name) >= 0, "no column %s", name);
	return *table_row_cell(row, table_find_column(table, name));
}

#define assert_metric(name) ck_assert_uint_eq(cell_of(table, row, #name).number, totals.name)

static void assert_row(const struct table *table, const struct table_row *row, struct totals totals)
{
	assert_metric(allocs);
	assert_metric(bytes_req);
	assert_metric(bytes_alloc);
	assert_metric(failed);
	assert_metric(frees);
	assert_metric(unseen_frees);
	assert_metric(live);
	assert_metric(live_bytes);
	assert_metric(peak_bytes);
	assert_metric(charged_bytes);
	assert_metric(pinned_bytes);
	assert_metric(pingpong);
	ck_assert_uint_eq(cell_of(table, row, "waste").number,
			  totals.bytes_alloc - totals.bytes_req);
	ck_assert_double_eq_tol(cell_real(cell_of(table, row, "lifetime")),
				(double)totals.lifetimes / (double)totals.frees, 1);
}

static void assert_table_matches(const struct table *table, const struct life *history,
				 bool subtotals)
{
	ck_assert_uint_eq(table->rows->len, G_N_ELEMENTS(owners) * (N_SIZES + subtotals));
	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct table_row *row = table->rows->pdata[i];
		int owner = 0;
		int size = subtotals && !row->nested ? ANY : 0;

		while (owner < OWNER_INTERRUPT &&
		       !g_str_equal(owners[owner], cell_of(table, row, "cgroup").text))
			owner++;
		while (size != ANY && size < N_SIZES - 1 &&
		       sizes[size] != cell_of(table, row, "size").number)
			size++;
		assert_row(table, row, count_by_hand(history, owner, size));
	}
}

START_TEST(rows_subtotals_and_totals_equal_a_naive_model)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autofree struct life *history = g_new(struct life, 1);
	g_autoptr(GByteArray) capture = NULL;
	g_autoptr(Report) report = NULL;
	g_autoptr(ReportJob) job = NULL;
	g_autoptr(Document) nested = NULL;
	const struct table *summary;

	invent(history, random);
	capture = record(history);
	report = report_new(capture->data, capture->len, "cgroup,size", NULL);
	summary = report->document->summary;
	assert_row(summary, summary->rows->pdata[0], count_by_hand(history, ANY, ANY));
	assert_table_matches(document_table(report->document, "rows"), history, false);

	job = report_open(capture->data, capture->len, 1, NULL, NULL);
	for (const struct metric *metric = metrics; metric->name; metric++)
		g_ptr_array_add(job->query->fields, (void *)metric);
	ck_assert(query_parse_sort(job->query, "cgroup,size", NULL) &&
		  report_job_analyse(job, &view_rows, NULL));
	nested = driver_draw(job->driver, (struct view_options){ .audience = FOR_PEOPLE });
	assert_table_matches(document_table(nested, "rows"), history, true);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("ledger");
	TCase *cases = tcase_create("model");

	tcase_add_loop_test(cases, rows_subtotals_and_totals_equal_a_naive_model, 0, 30);
	suite_add_tcase(suite, cases);
	return suite;
}
