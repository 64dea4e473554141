/* SPDX-License-Identifier: MIT */
#include "ledger/analysis.h"

#include "ledger/culling.h"
#include "ledger/pairing.h"
#include "ledger/quirks.h"

#define PAYER_POINTER_BYTES 8
/* In events, for prefetching. */
#define LOOK_AHEAD 6L

/* What was worked out for a shape, so that its next event need not work it out again. */
struct memo {
	struct effect effect;
	uint64_t *doubt;  /* a counter of allocations whose cgroup is not known, or NULL */
	uint32_t version; /* of its task */
	bool valid;
};

static uint64_t add_times(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

uint64_t analysis_start(const struct analysis *analysis)
{
	return add_times(analysis->catalog->recording->recording.start, analysis->span.from);
}

uint64_t analysis_span_end(const struct analysis *analysis)
{
	return add_times(analysis->catalog->recording->recording.start, analysis->span.to);
}

uint64_t analysis_end(const struct analysis *analysis)
{
	return MAX(analysis_start(analysis),
		   MIN(time_merge_time(analysis->merge), analysis_span_end(analysis)));
}

struct gauge analysis_total(const struct analysis *analysis)
{
	const struct gauge *total = buckets_total(&analysis->buckets);

	return total ? *total : (struct gauge){ 0 };
}

void analysis_tick(struct analysis *analysis)
{
	buckets_tick(&analysis->buckets);
}

/* The last tick is left to analysis_finish(), so that it comes after every event. */
static uint64_t next_tick(const struct analysis *analysis)
{
	if (!analysis->plan->tick || analysis->buckets.ticks + 1 >= SERIES_LENGTH)
		return UINT64_MAX;
	return add_times(analysis_start(analysis),
			 (analysis->buckets.ticks + 1) * analysis->plan->tick);
}

/* False once @time is past the span. */
static bool cross_boundary(struct analysis *analysis, uint64_t time)
{
	bool early = !analysis->in_span && time < analysis_start(analysis);

	analysis->set.counts.records_outside += early || time > analysis_span_end(analysis);
	if (time > analysis_span_end(analysis) || analysis->refusal)
		return false;
	if (!analysis->in_span && !early) {
		analysis->in_span = true;
		memset(analysis->ledger.older_frees, 0, sizeof(analysis->ledger.older_frees));
		analysis->ledger.duplicates = 0;
		tasks_invalidate(analysis->tasks);
	}
	while (time > next_tick(analysis))
		analysis_tick(analysis);
	analysis->next_boundary = early ? 0 : MIN(next_tick(analysis), analysis_span_end(analysis));
	return true;
}

uint64_t analysis_bytes(const struct analysis *analysis)
{
	return analysis->buckets.bytes + objects_bytes(&analysis->ledger.objects);
}

static void check_memory(struct analysis *analysis)
{
	if (!analysis->memory_limit)
		return;
	if (analysis->ledger.evicted && !analysis->plan->query.max_objects)
		analysis->refusal = "live objects";
	else if (analysis_bytes(analysis) > analysis->memory_limit)
		analysis->refusal = "rows and call paths";
	if (analysis->refusal)
		analysis->next_boundary = 0;
}

/* User pages are charged later and out of sight, but the kernel's own only if their flags say so.
 */
static bool counts_kernel_pages_alone(const Plan *plan)
{
	return plan->wants_growth || g_strcmp0(plan->query.domain, ALL_DOMAIN) == 0;
}

static void attribute(const struct analysis *analysis, const struct shape *shape, uint32_t cpu,
		      struct attribution *attribution)
{
	const Plan *plan = analysis->plan;
	const struct attribution_rules rules = { analysis->catalog, analysis->tasks,
						 plan->query.irq_to_task };

	attribution_resolve(&rules, shape, cpu, attribution);
	attribution_resolve_payer(&rules, shape, attribution);
	if (attribution->charge == KMEM_CHARGE_UNKNOWN &&
	    domain_has(attribution->domain, DOMAIN_EVERY_PAGE) && counts_kernel_pages_alone(plan))
		attribution->charge = KMEM_CHARGE_NO;
	/* Where the payer is asked for, -G also selects what its cgroups pay for. */
	if (attribution->other_payer && (plan->by_payer || query_uses(&plan->query, BY_OWNER)))
		attribution->excluded &=
			!catalog_selects(analysis->catalog, attribution->other_payer);
	if (plan->by_payer)
		attribution_move_to_payer(attribution);
}

static void find_bucket(struct analysis *analysis, const struct shape *shape, uint64_t address,
			struct memo *memo)
{
	struct attribution attribution;

	attribute(analysis, shape, memo->effect.info.cpu, &attribution);
	attribution.address = address;
	attribution.excluded |= !analysis->in_span;
	memo->effect.bucket = buckets_get(&analysis->buckets, &attribution);
	check_memory(analysis);
	memo->effect.info.charge = attribution.charge;
	bucket_coarsen(memo->effect.bucket, shape->allocated * thinning_grain(shape->thinning));
	if (!analysis->in_span || !memo->effect.bucket->weight)
		memo->doubt = NULL;
	else if (!attribution.interrupt && !attribution.cgroup)
		memo->doubt = &analysis->set.counts.untagged;
	else if (attribution.cgroup && !attribution.cgroup->path)
		memo->doubt = &analysis->set.counts.pathless;
	analysis->set.counts.undefined +=
		(shape->label && !catalog_label(analysis->catalog, shape->label)) ||
		(shape->stack && !catalog_stack(analysis->catalog, shape->stack));
	/* With the key "ptr", each event has a bucket of its own. */
	memo->valid = !analysis->buckets.mask.address;
}

static void charge_late(struct analysis *analysis, const struct shape *shape, uint32_t cpu,
			const struct event *event)
{
	struct objects *objects = &analysis->ledger.objects;
	struct attribution charger, moved;
	const struct bucket *bucket;
	struct object *object;

	attribute(analysis, shape, cpu, &charger);
	object = &objects->pool[*objects_find(objects, charger.domain->id, event->address)];
	bucket = analysis->buckets.by_index->pdata[object->bucket];
	if (!bucket || object->info.charge == KMEM_CHARGE_YES || charger.charge != KMEM_CHARGE_YES)
		return;
	attribution_move_to_payer(&charger);
	memcpy(&moved, &bucket->row.attribution, sizeof(moved));
	moved.charge = KMEM_CHARGE_YES;
	moved.payer = charger.payer;
	moved.other_payer = charger.cgroup;
	if (analysis->plan->by_payer)
		attribution_move_to_payer(&moved);
	ledger_charge_late(&analysis->ledger, object, buckets_get(&analysis->buckets, &moved),
			   event->time);
}

G_GNUC_NO_INLINE static void resolve(struct analysis *analysis, const struct batch *batch,
				     const struct event *event, struct memo *memo)
{
	const struct catalog *catalog = analysis->catalog;
	const struct shape *shape = &batch->shapes[event->shape];
	const struct event_type *type = catalog->types[shape->type];

	*memo = (struct memo){
		.effect.tid = shape->tid,
		.version = tasks_version(analysis->tasks, shape->tid),
		.valid = true,
	};
	if (!type || shape->kind == KMEM_IGNORE) {
		memo->doubt = &analysis->set.counts.undefined;
		return;
	}
	if (quirks_is_first_attempt(catalog, type, shape))
		return;
	if (quirks_is_late_charge(type, shape)) {
		charge_late(analysis, shape, batch->cpu, event);
		memo->valid = false;
		return;
	}
	memo->effect = (struct effect){
		.requested = shape->requested * thinning_weight(shape->thinning),
		.allocated = shape->allocated * thinning_weight(shape->thinning),
		.request = shape->requested,
		.site = shape->site,
		.tid = shape->tid,
		.label = shape->label,
		.info = { MIN(shape->allocated, OBJECT_MAX_BYTES), batch->cpu, type->domain->id,
			  .in_use = 1 },
		.kind = shape->kind,
		.quirk = quirks_of(catalog, type, shape),
		.paired = type->domain->paired,
	};
	analysis->ledger.charge_overhead[type->domain->id] =
		domain_has(type->domain, DOMAIN_PAYER_POINTER) ? PAYER_POINTER_BYTES : 0;
	if (shape->kind != KMEM_FREE)
		find_bucket(analysis, shape, event->address, memo);
}

static void take_events(void *data, const struct pending_batch *pending, const struct event *first,
			const struct event *end)
{
	struct analysis *analysis = data;
	const struct tasks *tasks = analysis->tasks;
	struct ledger *ledger = &analysis->ledger;
	const struct event *batch_end = pending->batch->events + pending->batch->n_events;
	struct memo *memos = pending->memo;

	analysis->set.counts.records += end - first;
	if (G_UNLIKELY(analysis->objects_by_address))
		g_clear_pointer(&analysis->objects_by_address, g_array_unref);
	for (const struct event *event = first; event < end; event++) {
		struct memo *memo = &memos[event->shape];

		if (objects_are_many(&ledger->objects) && batch_end - event > 2 * LOOK_AHEAD)
			objects_prefetch(&ledger->objects, event[LOOK_AHEAD].address,
					 event[2 * LOOK_AHEAD].address);
		if (G_UNLIKELY(event->time >= analysis->next_boundary) &&
		    !cross_boundary(analysis, event->time))
			continue;
		if (G_UNLIKELY(!memo->valid ||
			       memo->version != tasks_version(tasks, memo->effect.tid)))
			resolve(analysis, pending->batch, event, memo);
		if (G_UNLIKELY(memo->doubt))
			++*memo->doubt;
		ledger_apply(ledger, &memo->effect, event->time, event->address);
	}
	/* Among many CPUs, this batch's next turn is far enough away for these to arrive. */
	if (batch_end - end > LOOK_AHEAD) {
		__builtin_prefetch(&memos[end->shape]);
		__builtin_prefetch(&memos[end->shape].version);
		__builtin_prefetch(end + LOOK_AHEAD);
	}
}

static bool is_selected(struct analysis *analysis, const struct attribution *attribution,
			enum kmem_kind kind)
{
	const Query *query = &analysis->plan->query;
	struct objects *objects = &analysis->ledger.objects;
	const struct bucket *bucket;

	if (kind != KMEM_FREE)
		return !attribution->excluded &&
		       query_accepts(query, &analysis->formatter, attribution);
	if (!query->filters->len)
		return true;
	bucket = analysis->buckets.by_index
			 ->pdata[objects->pool[*objects_find(objects, attribution->domain->id,
							     attribution->address)]
					 .bucket];
	return bucket && bucket->selected;
}

static void observe_events(void *data, const struct pending_batch *pending,
			   const struct event *first, const struct event *end)
{
	struct analysis *analysis = data;

	for (const struct event *event = first; event < end; event++) {
		const struct shape *shape = &pending->batch->shapes[event->shape];
		struct attribution attribution;

		attribute(analysis, shape, pending->batch->cpu, &attribution);
		attribution.address = event->address;
		if (attribution.type && is_selected(analysis, &attribution, shape->kind))
			analysis->observer.see(&analysis->formatter, &attribution, shape,
					       event->time, analysis->observer.data);
		/* With no filter every free is shown, so no object need be remembered. */
		if (!attribution.type || analysis->plan->query.filters->len)
			take_events(analysis, pending, event, event + 1);
	}
}

static void change_samples(void *data, const struct note *note)
{
	struct analysis *analysis = data;

	if (note->resumed.time > analysis_span_end(analysis))
		return;
	while (note->resumed.time > next_tick(analysis))
		analysis_tick(analysis);
	g_clear_pointer(&analysis->objects_by_address, g_array_unref);
	if (note->type == NOTE_CULLED) {
		culling_apply(&analysis->ledger, &analysis->buckets, analysis->catalog, note);
		check_memory(analysis);
	} else {
		/* Nobody saw the frees during the pause, so every object is taken as gone. */
		ledger_forget_objects(&analysis->ledger);
	}
}

static struct time_merge *merge_into(struct analysis *analysis, __typeof__(take_events) *take)
{
	return time_merge_new(&(struct time_merge_client){ analysis->catalog, analysis->tasks,
							   sizeof(struct memo), take, analysis,
							   change_samples });
}

struct analysis *analysis_new(const Plan *plan, struct catalog *catalog, const char *name)
{
	struct analysis *analysis = g_new0(struct analysis, 1);

	analysis->plan = plan;
	analysis->catalog = catalog;
	analysis->tasks = tasks_new();
	analysis->merge = merge_into(analysis, take_events);
	analysis->set =
		(struct row_set){ name, catalog, g_hash_table_new(NULL, NULL), g_ptr_array_new() };
	analysis->set.limits = g_hash_table_new(g_str_hash, g_str_equal);
	analysis->formatter = query_formatter(&plan->query, &analysis->set);
	buckets_init(&analysis->buckets, plan, &analysis->formatter);
	objects_init(&analysis->ledger.objects);
	analysis->ledger.buckets = analysis->buckets.by_index;
	analysis->ledger.max_objects = plan->query.max_objects;
	analysis->ledger.defers_holdings = plan->only_the_end;
	analysis_narrow(analysis, WHOLE_SPAN);
	return analysis;
}

void analysis_observe(struct analysis *analysis, struct event_observer observer)
{
	analysis->observer = observer;
	time_merge_free(analysis->merge);
	analysis->merge = merge_into(analysis, observe_events);
}

void analysis_narrow(struct analysis *analysis, struct span span)
{
	analysis->span = span;
	analysis->in_span = !span.from;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	time_merge_free(analysis->merge);
	objects_clear(&analysis->ledger.objects);
	buckets_clear(&analysis->buckets);
	tasks_free(analysis->tasks);
	g_clear_pointer(&analysis->objects_by_address, g_array_unref);
	g_hash_table_unref(analysis->set.inferred_labels);
	g_ptr_array_unref(analysis->set.rows);
	g_hash_table_unref(analysis->set.limits);
	g_clear_pointer(&analysis->set.oom_kills, g_array_unref);
	g_clear_pointer(&analysis->snapshot, g_array_unref);
	g_free(analysis->row_of_bucket);
	g_free(analysis);
}

void analysis_limit_memory(struct analysis *analysis, uint64_t bytes)
{
	analysis->memory_limit = bytes;
	if (!analysis->plan->query.max_objects)
		analysis->ledger.max_objects = objects_that_fit(bytes / 4 * 3);
	time_merge_limit_memory(analysis->merge, bytes / 3);
}

const char *analysis_refusal(const struct analysis *analysis)
{
	return analysis->refusal;
}

struct sink *analysis_sink(struct analysis *analysis)
{
	return time_merge_sink(analysis->merge);
}

void analysis_add_row(struct analysis *analysis, const struct row *row)
{
	counters_add(&buckets_get(&analysis->buckets, &row->attribution)->row.counters,
		     &row->counters);
	analysis->set.counts.records += row->counters.allocs + row->counters.failed;
	analysis->set.counts.counted_in_kernel = true;
}

void analysis_finish(struct analysis *analysis)
{
	time_merge_finish(analysis->merge);
	ledger_count_holdings(&analysis->ledger);
	check_memory(analysis);
	while (analysis->plan->tick && analysis->buckets.ticks < SERIES_LENGTH)
		analysis_tick(analysis);
}

bool analysis_infer_labels(struct analysis *analysis)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	bool any = false;

	for (unsigned int i = 0; analysis->buckets.mask.label && i < buckets->len; i++) {
		const struct bucket *bucket = buckets->pdata[i];

		if (!bucket || bucket->row.attribution.label || !bucket->freed_label)
			continue;
		key_infer_label(analysis->set.inferred_labels, &bucket->row.attribution,
				bucket->freed_label);
		any = true;
	}
	return any;
}

void analysis_inherit_labels(struct analysis *analysis, const struct analysis *earlier)
{
	g_hash_table_unref(analysis->set.inferred_labels);
	analysis->set.inferred_labels = g_hash_table_ref(earlier->set.inferred_labels);
	analysis->formatter = query_formatter(&analysis->plan->query, &analysis->set);
}
