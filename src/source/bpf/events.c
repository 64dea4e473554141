/* SPDX-License-Identifier: MIT */
/* Loads the programs of events.bpf.c, and reads their rings. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/files.h"
#include "host/names/selection.h"
#include "host/procs.h"
#include "source/bpf/event_types.h"
#include "source/bpf/kernel_stack.h"
#include "source/bpf/loader.h"
#include "source/bpf/ring.h"
#include "source/bpf/sample_maps.h"
#include "source/bpf/source.h"
#include "source/bpf/user_stack.h"

/* After shared.h, whose types it uses. */
#include "source/bpf/events.skel.h"

#define MAX_REJECTED_CGROUPS 16384
#define FILTER_BYTES (sizeof(__u64) << FILTER_BITS)

struct event_source {
	struct bpf_source source;
	struct source_request request;
	struct events_bpf *skeleton;

	struct slot *slots;
	struct ring_state *states;
	struct sample_maps samples;
	uint32_t ring_slots;
	bool paused;
	struct event_types types;
	const char *unwinder_problem; /* why the kernel unwinds all stacks, or NULL */
	bool unwinder_is_described;
};

struct bpf_reader {
	struct ring_reader reader;
	struct event_source *events;
	struct cpu_range cpus;
	struct sink *sink;
	struct intern_cache *interned;
	struct slot_ring *rings[CPUS_PER_DRAINER];
	int doorbell_fd;
	struct ring_buffer *doorbell;
	bool stopped;
};

static int create_doorbell(void)
{
	return bpf_map_create(BPF_MAP_TYPE_RINGBUF, "kmem_doorbell", 0, 0, getpagesize(), NULL);
}

static uint32_t strata_sets(const struct source_request *request)
{
	return request->budget.strata_bytes / sizeof(struct strata_set);
}

static bool has_stacks(const struct event_source *events)
{
	return events->request.stacks || events->types.taken_over[SLOT_PAGE_ALLOC] ||
	       events->types.taken_over[SLOT_PERCPU_ALLOC];
}

static bool open_skeleton(const struct bpf_object_open_opts *options, struct bpf_parts *parts,
			  void *data)
{
	struct event_source *events = data;
	unsigned int n_cpus = events->request.n_cpus;
	bool sample = events->request.sample;
	bool pages = events->types.taken_over[SLOT_PAGE_ALLOC];
	bool percpu = events->types.taken_over[SLOT_PERCPU_ALLOC];
	struct events_bpf *opened;

	events_bpf__destroy(events->skeleton);
	events->skeleton = opened = events_bpf__open_opts(options);
	if (!opened)
		return false;
	bpf_map__set_max_entries(opened->maps.slots, n_cpus * events->ring_slots);
	bpf_map__set_max_entries(opened->maps.states, n_cpus);
	bpf_map__set_max_entries(opened->maps.doorbells, n_cpus / CPUS_PER_DRAINER + 1);
	if (events->request.selection)
		bpf_map__set_max_entries(opened->maps.rejected_cgroups, MAX_REJECTED_CGROUPS);
	if (sample || events->request.prefilter)
		bpf_map__set_max_entries(opened->maps.filter, 1U << FILTER_BITS);
	if (sample) {
		bpf_map__set_max_entries(opened->maps.strata,
					 n_cpus * strata_sets(&events->request));
		bpf_map__set_max_entries(opened->maps.sampled, SAMPLED_OBJECTS);
	}
	bpf_map__set_max_entries(opened->maps.stack_copies, getpagesize());
	if (events->request.user_stacks) {
		bpf_map__set_max_entries(opened->maps.stack_copies,
					 events->request.budget.copies_bytes);
		bpf_map__set_max_entries(opened->maps.user_rules, MAX_USER_RULES);
		bpf_map__set_max_entries(opened->maps.copiers, n_cpus);
	}
	/* libbpf closes the template once it has used it. */
	bpf_map__set_inner_map_fd(opened->maps.doorbells, create_doorbell());
	*parts = BPF_PARTS(
		opened, { COPIES_OF(opened, on_kmalloc) }, { COPIES_OF(opened, on_cache_alloc) },
		{ COPIES_OF(opened, on_kfree) },
		{ COPIES_OF(opened, on_cache_free), .often_interrupted = true },
		{ COPIES_OF(opened, on_bulk_alloc), event_types_name(SLOT_BULK_ALLOC) },
		{ COPIES_OF(opened, on_bulk_free), event_types_name(SLOT_BULK_FREE) },
		{ COPIES_OF(opened, on_rcu_free), event_types_name(SLOT_RCU_FREE) },
		{ COPIES_OF(opened, on_charge), event_types_name(SLOT_CHARGE), .optional = true },
		{ COPIES_OF(opened, on_page_alloc), .often_interrupted = !sample,
		  .unwanted = !pages },
		{ COPIES_OF(opened, on_percpu_alloc), .unwanted = !percpu },
		{ COPIES_OF(opened, on_page_free), .often_interrupted = !sample,
		  .unwanted = !pages },
		{ COPIES_OF(opened, on_percpu_free), .unwanted = !percpu });
	return true;
}

static size_t slots_bytes(const struct event_source *events)
{
	return events->request.n_cpus * events->request.budget.ring_bytes;
}

static size_t states_bytes(const struct event_source *events)
{
	return events->request.n_cpus * sizeof(struct ring_state);
}

static void *map_array(const struct bpf_map *array, size_t bytes)
{
	void *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(array), 0);

	return map == MAP_FAILED ? NULL : map;
}

static bool map_rings(struct event_source *events, GError **error)
{
	events->slots = map_array(events->skeleton->maps.slots, slots_bytes(events));
	events->states = map_array(events->skeleton->maps.states, states_bytes(events));
	if (events->request.sample)
		events->samples =
			sample_maps_of(bpf_map__fd(events->skeleton->maps.sampled),
				       map_array(events->skeleton->maps.filter, FILTER_BYTES),
				       &events->skeleton->bss->sampled_objects);
	return (events->slots && events->states &&
		(events->samples.filter || !events->request.sample)) ||
	       fail_errno(error, NULL, "cannot map the BPF rings");
}

/* The kernel filters where v2 alone can decide. The report checks the selection in any case. */
static void configure_selection(struct bpf_config *config, const Selection *selection)
{
	if (!selection || selection->cgroups->len > MAX_SELECTED_CGROUPS ||
	    !selection_within(selection, HIERARCHY_UNIFIED))
		return;
	config->n_selected = selection->cgroups->len;
	config->newest_cgroup = CGROUP_KEY_ID(selection->newest[HIERARCHY_UNIFIED]);
	for (unsigned int i = 0; i < selection->cgroups->len; i++) {
		const struct selected_cgroup *cgroup =
			&g_array_index(selection->cgroups, struct selected_cgroup, i);

		config->selected_ids[i] = CGROUP_KEY_ID(cgroup->key);
		for (const char *at = cgroup->path; *at; at++)
			config->selected_levels[i] += at[0] == '/' && at[1];
	}
}

static void free_source(struct bpf_source *source)
{
	struct event_source *events = (struct event_source *)source;

	if (events->slots)
		munmap(events->slots, slots_bytes(events));
	if (events->states)
		munmap(events->states, states_bytes(events));
	if (events->samples.filter)
		munmap(events->samples.filter, FILTER_BYTES);
	loader_free(source->loader);
	events_bpf__destroy(events->skeleton);
	g_free(events);
}

static struct bpf_source *open_source(const struct source_request *request,
				      const Bindings *bindings, GError **error)
{
	struct event_source *events = g_new0(struct event_source, 1);
	struct bpf_client client = {
		.config.gfp = bindings->gfp,
		.config.ring_slots = request->budget.ring_bytes / sizeof(struct slot),
		.config.stacks = request->stacks,
		.config.user_stacks = request->user_stacks,
		.config.sampling = request->sample,
		.config.strata_sets = strata_sets(request),
		.config.namespaces = request->namespaces,
		.config.cpus_per_doorbell = CPUS_PER_DRAINER,
		.open = open_skeleton,
		.data = events,
	};

	events->source.class = &bpf_events;
	events->request = *request;
	events->ring_slots = client.config.ring_slots;
	event_types_choose(&events->types, request, bindings);
	client.config.unwinds = has_stacks(events);
	client.config.checks_every_stack = g_getenv("KMEM_CHECK_STACKS") != NULL;
	configure_selection(&client.config, request->selection);
	if (request->prefilter)
		client.config.prefilter = *request->prefilter;
	if (slots_bytes(events) > UINT32_MAX)
		fail(error, "BPF rings of this size would take over 4 GiB");
	else if (loader_open(&events->source, &client, error) && map_rings(events, error))
		return &events->source;
	free_source(&events->source);
	return NULL;
}

static void describe(const struct bpf_source *source, struct sink *sink)
{
	const struct event_source *events = (const struct event_source *)source;

	event_types_describe(&events->types, !source->hooks_refused, sink);
}

/* A kernel that is built without modules lacks these tracepoints, and needs neither. */
static bool follow_modules(struct events_bpf *skeleton)
{
	skeleton->links.on_module_load = bpf_program__attach(skeleton->progs.on_module_load);
	skeleton->links.on_module_free = bpf_program__attach(skeleton->progs.on_module_free);
	return skeleton->links.on_module_load && skeleton->links.on_module_free;
}

static void start_unwinder(struct bpf_source *source, const Symbols *symbols)
{
	struct event_source *events = (struct event_source *)source;
	struct events_bpf *skeleton = events->skeleton;
	struct orc_tables tables;

	events->unwinder_is_described = !has_stacks(events);
	if (!skeleton->rodata->config.unwinds) {
		events->unwinder_problem = "it has no ORC tables";
	} else if (!symbols || !kernel_stack_find_tables(symbols, &tables)) {
		events->unwinder_problem = "kmem cannot read its symbols";
	} else {
		if (!follow_modules(skeleton))
			tables.modules = 0;
		skeleton->bss->orc_tables = tables;
		skeleton->bss->unwinder_is_on = true;
	}
}

static void describe_unwinder(struct bpf_source *source, bool last, struct sink *sink)
{
	struct event_source *events = (struct event_source *)source;

	if (!events->unwinder_problem &&
	    !__atomic_load_n(&events->skeleton->bss->unwinder_is_on, __ATOMIC_RELAXED))
		events->unwinder_problem = "a check showed kmem's own unwinder to differ";
	if (events->unwinder_is_described || !(last || events->unwinder_problem))
		return;
	events->unwinder_is_described = true;
	kernel_stack_describe(events->states, events->request.n_cpus, events->unwinder_problem,
			      sink);
}

static struct stack_copies *open_copies(struct bpf_source *source, GError **error)
{
	struct events_bpf *skeleton = ((struct event_source *)source)->skeleton;

	return user_stack_open(bpf_map__fd(skeleton->maps.stack_copies),
			       bpf_map__fd(skeleton->maps.user_rules),
			       &skeleton->bss->parent_of_parsers, error);
}

static bool takes_over(const struct bpf_source *source, const struct binding *binding)
{
	return event_types_take_over(&((const struct event_source *)source)->types, binding);
}

static void reject_cgroup(struct bpf_source *source, uint64_t key)
{
	const struct event_source *events = (const struct event_source *)source;
	uint64_t id = CGROUP_KEY_ID(key);

	if (CGROUP_KEY_HIERARCHY(key) == HIERARCHY_UNIFIED)
		bpf_map_update_elem(bpf_map__fd(events->skeleton->maps.rejected_cgroups), &id,
				    &(uint8_t){ 1 }, BPF_ANY);
}

/* Each reader switches the programs on and off for its own CPUs. */
static void enable_source(struct bpf_source *source, bool on)
{
	if (on)
		loader_reset_misses(source->loader);
}

static void enable(const struct event_source *events, struct cpu_range cpus, bool on)
{
	const struct cpu_set *chosen = events->request.cpus;

	for (unsigned int cpu = cpus.first; cpu < cpus.first + cpus.count; cpu++) {
		struct ring_state *state = &events->states[cpu];

		state->sampling.random = (uint64_t)g_random_int() << 32 | g_random_int();
		__atomic_store_n(&state->sampling.second, (uint32_t)(host_now() / SECOND),
				 __ATOMIC_RELAXED);
		__atomic_store_n(&state->frees_on, on, __ATOMIC_RELAXED);
		__atomic_store_n(&state->allocs_on, on && (!chosen || chosen->has[cpu]),
				 __ATOMIC_RELAXED);
	}
}

/* The programs are idle while some are attached and others not, or frees would go unseen. */
static bool pause_source(struct bpf_source *source, bool paused, GError **error)
{
	struct event_source *events = (struct event_source *)source;

	if (!paused)
		sample_maps_clear(&events->samples);
	if (!paused && !loader_reattach(source->loader, error))
		return false;
	events->paused = paused;
	enable(events, (struct cpu_range){ 0, events->request.n_cpus }, !paused);
	if (paused)
		loader_detach(source->loader);
	return true;
}

static void thin(struct bpf_source *source, unsigned int halvings, struct sink *sink)
{
	struct event_source *events = (struct event_source *)source;

	if (!events->paused)
		sample_maps_cull(&events->samples, sink);
	for (unsigned int cpu = 0; cpu < events->request.n_cpus; cpu++)
		__atomic_store_n(&events->states[cpu].sampling.pressure,
				 MIN(halvings, MOST_HALVINGS), __ATOMIC_RELAXED);
}

static bool was_crowded(const struct bpf_source *source)
{
	const struct event_source *events = (const struct event_source *)source;

	for (unsigned int cpu = 0; cpu < events->request.n_cpus; cpu++)
		if (__atomic_load_n(&events->states[cpu].sampling.crowded, __ATOMIC_RELAXED))
			return true;
	return false;
}

static void start(struct ring_reader *base)
{
	const struct bpf_reader *reader = (const struct bpf_reader *)base;

	enable(reader->events, reader->cpus, !reader->events->paused);
}

static void stop(struct ring_reader *base)
{
	struct bpf_reader *reader = (struct bpf_reader *)base;

	reader->stopped = true;
	enable(reader->events, reader->cpus, false);
}

static uint64_t drain(struct ring_reader *base)
{
	struct bpf_reader *reader = (struct bpf_reader *)base;
	uint64_t watermark = UINT64_MAX;

	ring_buffer__consume(reader->doorbell);
	for (unsigned int i = 0; i < reader->cpus.count; i++) {
		uint64_t time = slot_ring_drain(reader->rings[i], reader->stopped);

		watermark = MIN(watermark, time);
		__atomic_store_n(&reader->events->states[reader->cpus.first + i].sampling.second,
				 (uint32_t)(host_now() / SECOND), __ATOMIC_RELAXED);
	}
	return watermark;
}

static void flush(struct ring_reader *base)
{
	struct bpf_reader *reader = (struct bpf_reader *)base;

	for (unsigned int i = 0; i < reader->cpus.count; i++)
		slot_ring_flush(reader->rings[i]);
}

static void release(struct ring_reader *base)
{
	struct bpf_reader *reader = (struct bpf_reader *)base;

	for (unsigned int i = 0; i < reader->cpus.count; i++)
		slot_ring_free(reader->rings[i]);
	ring_buffer__free(reader->doorbell);
	close(reader->doorbell_fd);
	intern_cache_free(reader->interned);
	g_free(reader);
}

static int ignore_ring(void *context, void *data, size_t size)
{
	return 0;
}

static struct ring_reader *open_reader(struct bpf_source *source, struct cpu_range cpus,
				       struct interner *interner, struct sink *sink, GError **error)
{
	struct event_source *events = (struct event_source *)source;
	struct bpf_reader *reader = g_new0(struct bpf_reader, 1);
	int doorbells = bpf_map__fd(events->skeleton->maps.doorbells);
	uint32_t drainer = cpus.first / CPUS_PER_DRAINER;

	reader->events = events;
	reader->cpus = cpus;
	reader->sink = sink;
	reader->interned = intern_cache_new(interner);
	reader->doorbell_fd = create_doorbell();
	reader->doorbell = ring_buffer__new(reader->doorbell_fd, ignore_ring, NULL, NULL);
	if (!reader->doorbell ||
	    bpf_map_update_elem(doorbells, &drainer, &reader->doorbell_fd, BPF_ANY) < 0) {
		fail_errno(error, "Try --source=perf.", "cannot make a BPF ring buffer");
		release(&reader->reader);
		return NULL;
	}
	for (unsigned int i = 0, cpu = cpus.first; i < cpus.count; i++, cpu++)
		reader->rings[i] = slot_ring_new(&(struct slot_ring_setup){
			.cpu = cpu,
			.state = &events->states[cpu],
			.slots = &events->slots[(size_t)cpu * events->ring_slots],
			.n_slots = events->ring_slots,
			.types = &events->types,
			.namespace_device = procs_namespace_device(),
			.memory_hierarchy = events->request.hierarchies->memory_hierarchy,
			.interned = reader->interned,
			.sink = sink,
		});
	reader->reader = (struct ring_reader){
		ring_buffer__epoll_fd(reader->doorbell), start, drain, flush, stop, release
	};
	return &reader->reader;
}

const struct bpf_class bpf_events = {
	.open = open_source,
	.free = free_source,
	.enable = enable_source,
	.misses = loader_misses,
	.open_reader = open_reader,
	.takes_over = takes_over,
	.describe = describe,
	.start_unwinder = start_unwinder,
	.describe_unwinder = describe_unwinder,
	.open_copies = open_copies,

	.reject_cgroup = reject_cgroup,
	.pause = pause_source,
	.thin = thin,
	.was_crowded = was_crowded,
};
