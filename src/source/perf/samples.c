/* SPDX-License-Identifier: MIT */
#include "source/perf/samples.h"

#include "model/builder.h"
#include "model/limits.h"

/* Bits of common_flags, the third byte of every tracepoint's record. */
#define FLAG_HARDIRQ 0x08
#define FLAG_SOFTIRQ 0x10
#define FLAG_NMI 0x40
/* Another thread has read the run, so it is not in this one's cache. */
#define PREFETCH_BYTES 1024
#define CACHE_LINE 64

struct samples {
	struct sample_rules rules;
	struct sink *sink;
	struct intern_cache *interned;
	GPtrArray *builders; /* by CPU, made when needed */
	GPtrArray *bindings; /* by tracepoint id, a GSList of them */
	struct shape shape;  /* used again and again, as clearing one takes a tenth of the time */
};

static GPtrArray *index_bindings(const GArray *bindings)
{
	GPtrArray *by_id = g_ptr_array_new_with_free_func((GDestroyNotify)g_slist_free);

	for (unsigned int i = 0; i < bindings->len; i++) {
		struct binding *binding = &g_array_index(bindings, struct binding, i);
		uint16_t id = binding->tracepoint_id;

		g_ptr_array_set_size(by_id, MAX((int)by_id->len, id + 1));
		by_id->pdata[id] = g_slist_append(by_id->pdata[id], binding);
	}
	return by_id;
}

struct samples *samples_new(const struct sample_rules *rules, struct sink *sink)
{
	struct samples *samples = g_new0(struct samples, 1);

	samples->rules = *rules;
	samples->sink = sink;
	samples->interned = intern_cache_new(rules->interner);
	samples->builders = g_ptr_array_new_with_free_func((GDestroyNotify)builder_free);
	samples->bindings = index_bindings(rules->bindings);
	return samples;
}

void samples_free(struct samples *samples)
{
	if (!samples)
		return;
	g_ptr_array_unref(samples->builders);
	g_ptr_array_unref(samples->bindings);
	intern_cache_free(samples->interned);
	g_free(samples);
}

static inline struct builder *builder_for(struct samples *samples, uint32_t cpu)
{
	if (G_UNLIKELY(cpu >= samples->builders->len))
		g_ptr_array_set_size(samples->builders, (int)cpu + 1);
	if (G_UNLIKELY(!samples->builders->pdata[cpu]))
		samples->builders->pdata[cpu] = builder_new(cpu, samples->sink);
	return samples->builders->pdata[cpu];
}

static enum context context_of(uint8_t flags)
{
	if (flags & FLAG_NMI)
		return CONTEXT_NMI;
	if (flags & FLAG_HARDIRQ)
		return CONTEXT_HARDIRQ;
	return flags & FLAG_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

/* A callchain has a marker before the kernel's frames, and another before the user's. */
static uint32_t stack_of(struct samples *samples, const uint8_t *start, const uint8_t *end,
			 uint32_t pid, enum context context)
{
	struct cursor callchain = { start, end };
	uint64_t words[LIMIT_STACK_DEPTH];
	uint64_t marker = 0;
	const void *frames;
	size_t depth = 0;

	if (cursor_u64(&callchain) != (uint64_t)PERF_CONTEXT_KERNEL)
		return 0;
	frames = callchain.at;
	while (cursor_left(&callchain) &&
	       (marker = cursor_u64(&callchain)) < (uint64_t)PERF_CONTEXT_MAX)
		depth++;
	if (!samples->rules.keeps_user_addresses || context != CONTEXT_TASK ||
	    marker != (uint64_t)PERF_CONTEXT_USER || depth + 2 >= LIMIT_STACK_DEPTH)
		return intern_stack(samples->interned, frames, depth);
	depth = MIN(depth + 1 + cursor_left(&callchain) / sizeof(*words), LIMIT_STACK_DEPTH - 1);
	memcpy(words, frames, depth * sizeof(*words));
	words[depth] = pid;
	return intern_stack(samples->interned, words, depth + 1);
}

static inline __attribute__((always_inline)) bool decode(struct samples *samples,
							 const struct binding *binding,
							 const struct sample *sample,
							 enum context context)
{
	struct cursor raw = { sample->raw.at, sample->raw.end };
	struct kmem_event event;
	enum kmem_kind kind = binding_decode(binding, samples->rules.page_size, &raw, &event);
	struct shape *shape = &samples->shape;

	if (kind == KMEM_IGNORE)
		return !raw.failed;
	if (kind != KMEM_FREE && context == CONTEXT_TASK && samples->rules.own_pid &&
	    sample->pid == samples->rules.own_pid)
		return true;
	shape->site = event.call_site;
	shape->cgroup = CGROUP_KEY(samples->rules.cgroup_hierarchy, sample->cgroup);
	shape->gfp = event.gfp_flags;
	shape->requested = event.bytes_requested;
	shape->allocated = event.bytes_allocated;
	shape->pid = sample->pid;
	shape->tid = sample->tid;
	shape->label = intern_label(samples->interned, event.label,
				    event.call_site + event.bytes_allocated);
	shape->stack = kind == KMEM_FREE || !cursor_left(&sample->callchain) ?
			       0 :
			       stack_of(samples, sample->callchain.at, sample->callchain.end,
					sample->pid, context);
	shape->node = event.node;
	shape->type = binding->type;
	shape->kind = kind;
	shape->context = context;
	shape->charge = event.charge;
	for (size_t i = 0; i < KMEM_MAX_ATTRIBUTES; i++)
		shape->attributes[i] = event.attributes[i];
	builder_add(builder_for(samples, sample->cpu), sample->time, event.address, shape);
	return true;
}

static inline __attribute__((always_inline)) bool add(struct samples *samples,
						      const struct sample *sample)
{
	struct cursor common = { sample->raw.at, sample->raw.end };
	uint16_t tracepoint_id = cursor_u16(&common);
	enum context context = context_of(cursor_u8(&common));

	if (common.failed || sample->cpu >= LIMIT_CPUS)
		return false;
	if (tracepoint_id >= samples->bindings->len)
		return true;
	for (const GSList *link = samples->bindings->pdata[tracepoint_id]; link; link = link->next)
		if (!decode(samples, link->data, sample, context))
			return false;
	return true;
}

bool samples_add(struct samples *samples, const struct record_format *format,
		 const struct cursor *body, uint32_t cpu)
{
	struct sample sample;

	if (!record_parse_sample(format, body, &sample))
		return false;
	sample.cpu = cpu;
	return add(samples, &sample);
}

void samples_add_run(struct samples *samples, const struct record_format *format, struct cursor run,
		     struct sample_totals *totals)
{
	struct record record;
	struct sample sample;

	while (record_next(&run, &record)) {
		if (cursor_left(&run) > PREFETCH_BYTES + CACHE_LINE) {
			__builtin_prefetch(run.at + PREFETCH_BYTES);
			__builtin_prefetch(run.at + PREFETCH_BYTES + CACHE_LINE);
		}
		if (!record_parse_sample(format, &record.body, &sample) || !add(samples, &sample)) {
			totals->malformed++;
			continue;
		}
		totals->first_time = MIN(totals->first_time, sample.time);
		totals->last_time = MAX(totals->last_time, sample.time);
	}
}

void samples_flush(struct samples *samples)
{
	for (unsigned int cpu = 0; cpu < samples->builders->len; cpu++)
		if (samples->builders->pdata[cpu])
			builder_flush(samples->builders->pdata[cpu]);
}
