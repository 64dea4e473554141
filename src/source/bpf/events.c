/* SPDX-License-Identifier: MIT */
#include "source/bpf/events.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/selection.h"

#include "model/error.h"
#include "slab.h"
#include "source/bpf/loader.h"
#include "source/bpf/ring.h"

/* Built in by tools/embed. */
extern const char events_bpf_o[];
extern const size_t events_bpf_o_size;

/* The slab decoder is the first, and so is its domain. */
#define SLAB_DOMAIN 0
#define RESCUE_WAIT_US 200

static const char *const type_names[N_EVENT_SLOTS] = {
	[SLOT_KMALLOC] = "kmem:kmalloc",
	[SLOT_CACHE_ALLOC] = "kmem:kmem_cache_alloc",
	[SLOT_KFREE] = "kmem:kfree",
	[SLOT_CACHE_FREE] = "kmem:kmem_cache_free",
	[SLOT_BULK_ALLOC] = "kmem_cache_alloc_bulk",
	[SLOT_BULK_FREE] = "kmem_cache_free_bulk",
	[SLOT_RCU_FREE] = "kvfree_call_rcu",
};

struct bpf_events {
	struct source_request request;
	struct loaded_bpf *loaded;

	struct slot *slots;
	struct ring_state *states;
	uint32_t ring_slots;
	uint16_t types[N_EVENT_SLOTS];
};

struct bpf_tap {
	struct tap tap;
	struct bpf_events *events;
	struct cpu_range cpus;
	struct sink *sink;
	struct intern_cache *interned;
	struct slot_ring *rings[CPUS_PER_READER];
	int doorbell_fd;
	struct ring_buffer *doorbell;
	uint64_t misses_at_start;
	uint64_t misses_reported;
	bool stopped;
};

static int create_doorbell(void)
{
	return bpf_map_create(BPF_MAP_TYPE_RINGBUF, "kmem_doorbell", 0, 0, getpagesize(), NULL);
}

static void size_maps(struct bpf_object *object, void *data)
{
	const struct bpf_events *events = data;
	unsigned int n_cpus = events->request.n_cpus;

	bpf_map__set_max_entries(loader_map(object, "slots"), n_cpus * events->ring_slots);
	bpf_map__set_max_entries(loader_map(object, "states"), n_cpus);
	bpf_map__set_max_entries(loader_map(object, "doorbells"), n_cpus / CPUS_PER_READER + 1);
	/* libbpf closes the template once it has used it. */
	bpf_map__set_inner_map_fd(loader_map(object, "doorbells"), create_doorbell());
}

static size_t slots_bytes(const struct bpf_events *events)
{
	return events->request.n_cpus * events->request.ring_bytes;
}

static size_t states_bytes(const struct bpf_events *events)
{
	return events->request.n_cpus * sizeof(struct ring_state);
}

static void *map_array(struct bpf_object *object, const char *name, size_t bytes)
{
	void *map = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			 bpf_map__fd(loader_map(object, name)), 0);

	return map == MAP_FAILED ? NULL : map;
}

static int fill_maps(struct bpf_object *object, void *data)
{
	struct bpf_events *events = data;

	events->slots = map_array(object, "slots", slots_bytes(events));
	events->states = map_array(object, "states", states_bytes(events));
	return events->slots && events->states ? 0 : -errno;
}

/* The kernel filters where v2 alone can decide. The report checks the selection in any case. */
static void configure_selection(struct bpf_config *config, const GArray *selection)
{
	if (selection->len > MAX_SELECTED_CGROUPS || !selection_within(selection, SLOT_UNIFIED))
		return;
	config->n_selected = selection->len;
	for (unsigned int i = 0; i < selection->len; i++) {
		const struct selected_cgroup *cgroup =
			&g_array_index(selection, struct selected_cgroup, i);

		config->selected_ids[i] = CGROUP_KEY_ID(cgroup->key);
		for (const char *at = cgroup->path; *at; at++)
			config->selected_levels[i] += at[0] == '/' && at[1];
	}
}

static void choose_types(struct bpf_events *events, const Bindings *bindings)
{
	for (size_t slot = 0; slot < N_EVENT_SLOTS; slot++) {
		events->types[slot] = bindings->all->len + slot;
		for (unsigned int i = bindings->all->len; i--;) {
			const struct binding *binding =
				&g_array_index(bindings->all, struct binding, i);

			if (g_str_equal(binding->tracepoint->name, type_names[slot]))
				events->types[slot] = binding->type;
		}
	}
}

struct bpf_events *bpf_events_open(const struct source_request *request, const Bindings *bindings,
				   GError **error)
{
	struct bpf_events *events = g_new0(struct bpf_events, 1);
	struct bpf_image image = {
		.bytes = events_bpf_o,
		.size = events_bpf_o_size,
		.config.gfp_account = bindings_gfp_flag(bindings, "__GFP_ACCOUNT"),
		.config.ring_slots = request->ring_bytes / sizeof(struct slot),
		.config.stacks = request->stacks,
		.config.cpus_per_doorbell = CPUS_PER_READER,
		.size_maps = size_maps,
		.fill_maps = fill_maps,
		.data = events,
	};

	events->request = *request;
	events->ring_slots = image.config.ring_slots;
	choose_types(events, bindings);
	configure_selection(&image.config, request->cgroups);
	if (slots_bytes(events) > UINT32_MAX)
		fail(error, "BPF rings of this size would take over 4 GiB");
	else
		events->loaded = loader_load(&image, error);
	if (events->loaded)
		return events;
	bpf_events_free(events);
	return NULL;
}

void bpf_events_free(struct bpf_events *events)
{
	if (!events)
		return;
	if (events->slots)
		munmap(events->slots, slots_bytes(events));
	if (events->states)
		munmap(events->states, states_bytes(events));
	loader_free(events->loaded);
	g_free(events);
}

const char *bpf_events_hooks_refused(const struct bpf_events *events)
{
	return events->loaded->hooks_refused;
}

void bpf_events_describe(const struct bpf_events *events, struct sink *sink)
{
	for (size_t slot = 0; slot < N_EVENT_SLOTS && !bpf_events_hooks_refused(events); slot++)
		if (!strchr(type_names[slot], ':'))
			sink_note(sink, NOTE(NOTE_EVENT_TYPE, event_type, events->types[slot],
					     SLAB_DOMAIN, type_names[slot]));
}

/* Events that no program recorded. The kernel's count is not by CPU, so one tap watches it. */
static uint64_t count_misses(const struct bpf_events *events)
{
	uint64_t misses = loader_misses(events->loaded);
	uint64_t rescued = 0;

	/* Read second, so that a rescue between the two reads cannot pass for a miss. */
	for (unsigned int cpu = 0; cpu < events->request.n_cpus; cpu++)
		rescued += __atomic_load_n(&events->states[cpu].rescued, __ATOMIC_RELAXED);
	return misses > rescued ? misses - rescued : 0;
}

static void enable(struct bpf_tap *tap, bool on)
{
	const struct cpu_set *chosen = tap->events->request.cpus;

	for (unsigned int cpu = tap->cpus.first; cpu < tap->cpus.first + tap->cpus.count; cpu++) {
		struct ring_state *state = &tap->events->states[cpu];

		__atomic_store_n(&state->frees_on, on, __ATOMIC_RELAXED);
		__atomic_store_n(&state->allocs_on, on && (!chosen || chosen->has[cpu]),
				 __ATOMIC_RELAXED);
	}
}

static void report_misses(struct bpf_tap *tap)
{
	uint64_t misses = tap->cpus.first || tap->stopped ? 0 : count_misses(tap->events);

	/* Another CPU may be between a miss and its rescue, so look twice. */
	if (misses > tap->misses_at_start + tap->misses_reported) {
		uint64_t again;

		g_usleep(RESCUE_WAIT_US);
		again = count_misses(tap->events);
		misses = MIN(misses, again);
	}
	if (misses <= tap->misses_at_start + tap->misses_reported)
		return;
	tap->misses_reported = misses - tap->misses_at_start;
	sink_note(tap->sink,
		  NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RECURSION, tap->misses_reported));
}

static void start(struct tap *base)
{
	struct bpf_tap *tap = (struct bpf_tap *)base;

	enable(tap, true);
	tap->misses_at_start = count_misses(tap->events);
}

static void stop(struct tap *base)
{
	struct bpf_tap *tap = (struct bpf_tap *)base;

	report_misses(tap);
	tap->stopped = true;
	enable(tap, false);
}

static uint64_t drain(struct tap *base)
{
	struct bpf_tap *tap = (struct bpf_tap *)base;
	uint64_t watermark = UINT64_MAX;

	ring_buffer__consume(tap->doorbell);
	for (unsigned int i = 0; i < tap->cpus.count; i++) {
		uint64_t time = slot_ring_drain(tap->rings[i], tap->stopped);

		watermark = MIN(watermark, time);
	}
	return watermark;
}

static void flush(struct tap *base)
{
	struct bpf_tap *tap = (struct bpf_tap *)base;

	for (unsigned int i = 0; i < tap->cpus.count; i++)
		slot_ring_flush(tap->rings[i]);
	report_misses(tap);
}

static void release(struct tap *base)
{
	struct bpf_tap *tap = (struct bpf_tap *)base;

	for (unsigned int i = 0; i < tap->cpus.count; i++)
		slot_ring_free(tap->rings[i]);
	ring_buffer__free(tap->doorbell);
	close(tap->doorbell_fd);
	g_free(tap->interned);
	g_free(tap);
}

static int ignore_ring(void *context, void *data, size_t size)
{
	return 0;
}

struct tap *bpf_events_tap(struct bpf_events *events, struct cpu_range cpus,
			   struct interner *interner, struct sink *sink, GError **error)
{
	struct bpf_tap *tap = g_new0(struct bpf_tap, 1);
	int doorbells = bpf_map__fd(loader_map(events->loaded->object, "doorbells"));
	uint32_t reader = cpus.first / CPUS_PER_READER;

	tap->events = events;
	tap->cpus = cpus;
	tap->sink = sink;
	tap->interned = intern_cache_new(interner);
	tap->doorbell_fd = create_doorbell();
	tap->doorbell = ring_buffer__new(tap->doorbell_fd, ignore_ring, NULL, NULL);
	if (!tap->doorbell ||
	    bpf_map_update_elem(doorbells, &reader, &tap->doorbell_fd, BPF_ANY) < 0) {
		fail_errno(error, "Try --source=perf.", "cannot make a BPF ring buffer");
		release(&tap->tap);
		return NULL;
	}
	for (unsigned int i = 0, cpu = cpus.first; i < cpus.count; i++, cpu++)
		tap->rings[i] = slot_ring_new(&(struct slot_ring_setup){
			.cpu = cpu,
			.state = &events->states[cpu],
			.slots = &events->slots[(size_t)cpu * events->ring_slots],
			.n_slots = events->ring_slots,
			.types = events->types,
			.interned = tap->interned,
			.sink = sink,
		});
	tap->tap = (struct tap){
		ring_buffer__epoll_fd(tap->doorbell), start, drain, flush, stop, release
	};
	return &tap->tap;
}
