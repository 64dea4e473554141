/* SPDX-License-Identifier: MIT */
#include "source/perfdata/mill.h"

#include "base/relay.h"
#include "source/funnel.h"
#include "source/perfdata/file.h"

/* Enough samples for batches that compress well. */
#define JOB_BYTES (1536U << 10)
#define MAX_THREADS 8

G_STATIC_ASSERT(JOB_BYTES >= PERF_FILE_RUN_BYTES);

/* A stretch of a job's samples. */
struct run {
	const struct record_layout *layout;
	size_t size;
	bool ends_round;
	uint64_t last_time; /* in the job, up to this run's end */
};

struct job {
	uint8_t *bytes;
	size_t size;
	GArray *runs;
	GPtrArray *batches;
	struct sample_totals totals;
};

struct workspace {
	struct sink sink;
	struct job *job;
	struct samples *samples;
};

struct mill {
	struct sample_rules rules;
	struct sink *sink;
	struct funnel *definitions; /* of labels and stacks, from any thread */
	struct relay *relay;
	struct job *filling;
	struct sample_totals totals;
	uint64_t round_end; /* the latest time in the previous round */
};

static void keep_batch(struct sink *sink, struct batch *batch)
{
	g_ptr_array_add(((struct workspace *)sink)->job->batches, batch);
}

static void workspace_free(void *data)
{
	samples_free(((struct workspace *)data)->samples);
	g_free(data);
}

static void decode_job(void *item, void **slot, void *data)
{
	struct workspace *workspace = *slot;
	struct job *job = item;
	struct cursor bytes = cursor_over(job->bytes, job->size);

	if (!workspace) {
		*slot = workspace = g_new0(struct workspace, 1);
		workspace->sink.batch = keep_batch;
		workspace->samples = samples_new(&((struct mill *)data)->rules, &workspace->sink);
	}
	workspace->job = job;
	for (unsigned int i = 0; i < job->runs->len; i++) {
		struct run *run = &g_array_index(job->runs, struct run, i);

		samples_add_run(workspace->samples, run->layout, cursor_slice(&bytes, run->size),
				&job->totals);
		run->last_time = job->totals.last_time;
	}
	samples_flush(workspace->samples);
}

/* Rounds can be tiny, so a job holds many of them, and gives one watermark for all. */
static void end_rounds(struct mill *mill, const struct job *job)
{
	uint64_t watermark = 0;

	for (unsigned int i = 0; i < job->runs->len; i++) {
		const struct run *run = &g_array_index(job->runs, struct run, i);

		if (run->ends_round) {
			watermark = mill->round_end;
			mill->round_end = MAX(mill->totals.last_time, run->last_time);
		}
	}
	if (watermark)
		sink_watermark(mill->sink, watermark);
}

static void retire_job(void *item, void *data)
{
	struct job *job = item;
	struct mill *mill = data;

	funnel_pour(mill->definitions, mill->sink, 0);
	for (unsigned int i = 0; i < job->batches->len; i++)
		sink_batch(mill->sink, job->batches->pdata[i]);
	end_rounds(mill, job);
	mill->totals.first_time = MIN(mill->totals.first_time, job->totals.first_time);
	mill->totals.last_time = MAX(mill->totals.last_time, job->totals.last_time);
	mill->totals.malformed += job->totals.malformed;
	g_ptr_array_unref(job->batches);
	g_array_unref(job->runs);
	g_free(job->bytes);
	g_free(job);
}

struct mill *mill_new(const Bindings *bindings, struct sink *sink)
{
	struct mill *mill = g_new0(struct mill, 1);
	unsigned int threads = MIN(g_get_num_processors(), MAX_THREADS);

	mill->sink = sink;
	mill->definitions = funnel_new();
	mill->rules =
		(struct sample_rules){ .bindings = bindings->all,
				       .page_size = bindings->page_size,
				       .interner = interner_new(funnel_notes(mill->definitions)) };
	mill->relay = relay_new(&(struct relay_client){ decode_job, retire_job, workspace_free,
							mill, threads, 3 * threads });
	mill->totals.first_time = UINT64_MAX;
	return mill;
}

static void submit(struct mill *mill)
{
	if (mill->filling)
		relay_submit(mill->relay, g_steal_pointer(&mill->filling));
}

static struct job *job_new(void)
{
	struct job *job = g_new(struct job, 1);

	*job = (struct job){
		.bytes = g_malloc(JOB_BYTES),
		.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
		.batches = g_ptr_array_new(),
		.totals.first_time = UINT64_MAX,
	};
	return job;
}

void mill_add(struct mill *mill, const struct record_layout *layout, struct cursor run)
{
	struct run added = { layout, cursor_left(&run) };

	if (mill->filling && mill->filling->size + added.size > JOB_BYTES)
		submit(mill);
	if (!mill->filling)
		mill->filling = job_new();
	memcpy(mill->filling->bytes + mill->filling->size, run.at, added.size);
	mill->filling->size += added.size;
	g_array_append_val(mill->filling->runs, added);
}

void mill_end_round(struct mill *mill)
{
	const GArray *runs = mill->filling ? mill->filling->runs : NULL;

	if (runs)
		g_array_index(runs, struct run, runs->len - 1).ends_round = true;
}

struct sample_totals mill_finish(struct mill *mill)
{
	submit(mill);
	relay_finish(mill->relay);
	return mill->totals;
}

void mill_free(struct mill *mill)
{
	if (!mill)
		return;
	submit(mill);
	relay_free(mill->relay);
	interner_free(mill->rules.interner);
	funnel_free(mill->definitions);
	g_free(mill);
}
