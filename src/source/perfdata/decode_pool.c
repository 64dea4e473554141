/* SPDX-License-Identifier: MIT */
#include "source/perfdata/decode_pool.h"

#include "base/thread_pool.h"
#include "source/merge_queue.h"

/* Enough samples for batches that compress well. */
#define JOB_BYTES (1536U << 10)
#define MAX_THREADS 8

/* A stretch of a job's samples. */
struct run {
	const struct record_format *format;
	struct cursor samples;
	bool ends_round;
	uint64_t last_time; /* in the job, up to this run's end */
};

struct job {
	GPtrArray *buffers; /* the GBytes that its runs lie in */
	size_t size;	    /* of those */
	GArray *runs;
	GPtrArray *batches;
	struct sample_totals totals;
};

struct workspace {
	struct sink sink;
	struct job *job;
	struct samples *samples;
};

struct decode_pool {
	struct sample_rules rules;
	struct sink *sink;
	struct merge_queue *definitions; /* of labels and stacks, from any thread */
	struct thread_pool *threads;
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

static void decode_job(void *item, void **kept, void *data)
{
	struct workspace *workspace = *kept;
	struct job *job = item;

	if (!workspace) {
		*kept = workspace = g_new0(struct workspace, 1);
		workspace->sink.batch = keep_batch;
		workspace->samples =
			samples_new(&((struct decode_pool *)data)->rules, &workspace->sink);
	}
	workspace->job = job;
	for (unsigned int i = 0; i < job->runs->len; i++) {
		struct run *run = &g_array_index(job->runs, struct run, i);

		samples_add_run(workspace->samples, run->format, run->samples, &job->totals);
		run->last_time = job->totals.last_time;
	}
	samples_flush(workspace->samples);
}

/* Rounds can be tiny, so a job holds many of them, and gives one watermark for all. */
static void end_rounds(struct decode_pool *pool, const struct job *job)
{
	uint64_t watermark = 0;

	for (unsigned int i = 0; i < job->runs->len; i++) {
		const struct run *run = &g_array_index(job->runs, struct run, i);

		if (run->ends_round) {
			watermark = pool->round_end;
			pool->round_end = MAX(pool->totals.last_time, run->last_time);
		}
	}
	if (watermark)
		sink_watermark(pool->sink, watermark);
}

static void retire_job(void *item, void *data)
{
	struct job *job = item;
	struct decode_pool *pool = data;

	merge_queue_deliver(pool->definitions, pool->sink, 0);
	for (unsigned int i = 0; i < job->batches->len; i++)
		sink_batch(pool->sink, job->batches->pdata[i]);
	end_rounds(pool, job);
	pool->totals.first_time = MIN(pool->totals.first_time, job->totals.first_time);
	pool->totals.last_time = MAX(pool->totals.last_time, job->totals.last_time);
	pool->totals.malformed += job->totals.malformed;
	g_ptr_array_unref(job->batches);
	g_array_unref(job->runs);
	g_ptr_array_unref(job->buffers);
	g_free(job);
}

struct decode_pool *decode_pool_new(const Bindings *bindings, struct sink *sink)
{
	struct decode_pool *pool = g_new0(struct decode_pool, 1);
	unsigned int threads = MIN(g_get_num_processors(), MAX_THREADS);

	pool->sink = sink;
	pool->definitions = merge_queue_new();
	pool->rules = (struct sample_rules){ .bindings = bindings->all,
					     .page_size = bindings->page_size,
					     .keeps_user_addresses = true,
					     .interner = interner_new(
						     merge_queue_notes(pool->definitions)) };
	pool->threads = thread_pool_new(&(struct thread_pool_client){
		decode_job, retire_job, workspace_free, pool, threads, 3 * threads });
	pool->totals.first_time = UINT64_MAX;
	return pool;
}

static void submit(struct decode_pool *pool)
{
	if (pool->filling)
		thread_pool_submit(pool->threads, g_steal_pointer(&pool->filling));
}

static struct job *job_new(void)
{
	struct job *job = g_new(struct job, 1);

	*job = (struct job){
		.buffers = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.runs = g_array_new(FALSE, FALSE, sizeof(struct run)),
		.batches = g_ptr_array_new(),
		.totals.first_time = UINT64_MAX,
	};
	return job;
}

static bool holds(const struct job *job, const GBytes *bytes)
{
	return job && job->buffers->pdata[job->buffers->len - 1] == bytes;
}

void decode_pool_add(struct decode_pool *pool, const struct record_format *format, GBytes *bytes,
		     struct cursor run)
{
	struct run added = { format, run };

	if (!holds(pool->filling, bytes)) {
		if (pool->filling && pool->filling->size >= JOB_BYTES)
			submit(pool);
		if (!pool->filling)
			pool->filling = job_new();
		g_ptr_array_add(pool->filling->buffers, g_bytes_ref(bytes));
		pool->filling->size += g_bytes_get_size(bytes);
	}
	g_array_append_val(pool->filling->runs, added);
}

void decode_pool_end_round(struct decode_pool *pool)
{
	const GArray *runs = pool->filling ? pool->filling->runs : NULL;

	if (runs)
		g_array_index(runs, struct run, runs->len - 1).ends_round = true;
}

struct sample_totals decode_pool_finish(struct decode_pool *pool)
{
	submit(pool);
	thread_pool_finish(pool->threads);
	return pool->totals;
}

void decode_pool_free(struct decode_pool *pool)
{
	if (!pool)
		return;
	submit(pool);
	thread_pool_free(pool->threads);
	interner_free(pool->rules.interner);
	merge_queue_free(pool->definitions);
	g_free(pool);
}
