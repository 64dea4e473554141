/* SPDX-License-Identifier: MIT */
#include "source/live/tracer.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/access.h"
#include "host/allowance.h"
#include "host/confinement.h"
#include "host/files.h"
#include "host/identity.h"
#include "host/memory/memory_stats.h"
#include "host/names/selection.h"
#include "host/procs.h"
#include "host/symbols/kallsyms.h"
#include "host/tracing.h"
#include "source/live/clock_watch.h"
#include "source/live/namer.h"
#include "source/live/oom_watch.h"
#include "source/live/selector.h"
#include "source/live/span_filter.h"
#include "source/live/thinner.h"
#include "source/merge_queue.h"
#include "source/perf/events.h"
#include "source/perf/sideband.h"
#include "source/symbolizer.h"
#include "source/user/tickets.h"
#include "source/user/unwinder.h"

#define MISSES_INTERVAL (500 * MILLISECOND)
#define ROUND (100 * MILLISECOND)
/* Samples are few, and each round costs a chunk for each CPU. */
#define SAMPLING_ROUND SECOND
/* Where nobody looks at them meanwhile, longer rounds make a smaller capture. */
#define STORING_ROUND (5 * SECOND)
/* New stacks may come this fast, and this many at once. Each further step halves the sampling. */
#define STACKS_PER_SECOND 64
#define STACKS_AT_ONCE 262144
#define STACKS_STEP 1024

struct tracer {
	struct tracer_options options;
	struct hierarchies hierarchies;
	struct cpu_set chosen_cpus;
	struct source_request request;
	Selection *selection; /* NULL without -G */
	Bindings *bindings;
	GArray *perf_bindings;	/* those that BPF has not taken over */
	struct bpf_source *bpf; /* NULL where perf does all */
	char *fallback_reason;
	GThread *symbol_loader;
	struct merge_queue *queue;
	struct sink *notes;
	struct interner *interner;
	GPtrArray *drainers; /* the side band's comes first */
	/* The stages between the queue and the caller's sink. The span filter is the first. */
	struct span_filter *span_filter;
	struct sink *stages, *output;
	bool watches_kills;
	struct snapshotter *snapshotter; /* or NULL */

	struct unwinder *unwinder; /* or NULL */

	struct clock_watch clocks;

	bool is_locked_down;	 /* so there are no tracepoints at all */
	uint32_t stacks_allowed; /* so far */
	uint64_t misses;
	bool was_crowded;
	uint64_t misses_due; /* when to look for more */
	bool stopped;
};

/* Whether any decoder but the slab's is on. Each has a tracepoint that goes through perf. */
static bool has_other_decoders(const Decoders *decoders)
{
	for (unsigned int i = 1; i < decoders->all->len; i++)
		if (((const struct decoder *)decoders->all->pdata[i])->enabled)
			return true;
	return false;
}

static const struct decoder *slab_decoder(const Tracer *tracer)
{
	return tracer->options.decoders->all->pdata[0];
}

static bool make_request(Tracer *tracer, GError **error)
{
	const struct tracer_options *options = &tracer->options;
	g_autofree struct cpu_set *possible = g_new(struct cpu_set, 1);

	if (!cpu_set_read("possible", possible, error) ||
	    (options->cpus && !cpu_set_parse(options->cpus, &tracer->chosen_cpus, error)))
		return false;
	if (tracer->chosen_cpus.end > possible->end)
		return fail_usage(error, "this machine has no CPU %u\nIts CPUs are 0 to %u.",
				  tracer->chosen_cpus.end - 1, possible->end - 1);
	if (options->cgroups)
		tracer->selection = selection_resolve(&tracer->hierarchies, options->rootfs,
						      options->cgroups, error);
	tracer->request = (struct source_request){
		.n_cpus = possible->end,
		.budget = budget_divide(allowance_bytes(), possible->end, options->sample,
					options->ring_bytes),
		.ring_bytes_given = options->ring_bytes,
		.stacks = options->stacks,
		.user_stacks = options->user_stacks,
		.sample = options->sample,
		.cpus = options->cpus ? &tracer->chosen_cpus : NULL,
		.max_cgroups = options->max_cgroups,
		.hierarchies = &tracer->hierarchies,
		.namespaces = options->sample ? !options->no_tasks :
						!has_other_decoders(options->decoders),
		.selection = tracer->selection,
		.prefilter = options->prefilter,
		.slab = slab_decoder(tracer),
	};
	return tracer->selection || !options->cgroups;
}

static bool bpf_gives_events(const Tracer *tracer)
{
	return tracer->bpf && tracer->bpf->class->open_reader;
}

static bool try_bpf(Tracer *tracer, GError **error)
{
	g_autoptr(GError) refusal = NULL;

	if (tracer->options.source == SOURCE_PERF || !slab_decoder(tracer)->enabled)
		return true;
	tracer->bpf = tracer->options.bpf->open(&tracer->request, tracer->bindings, &refusal);
	if (!refusal)
		return true;
	tracer->fallback_reason = error_cause(refusal);
	if (tracer->options.sample)
		return fail(
			error,
			"sampling needs BPF: %s\nDo without sampling. `kmem check` shows what is missing.",
			tracer->fallback_reason);
	if (tracer->options.source == SOURCE_BPF)
		return fail(
			error,
			"cannot use BPF: %s\nUse --source=perf. `kmem check` shows what is missing.",
			tracer->fallback_reason);
	return true;
}

static bool open_unwinder(Tracer *tracer, GError **error)
{
	struct stack_copies *copies;

	if (!bpf_gives_events(tracer))
		return fail(
			error,
			"--user-stacks needs BPF: %s\nUse -g. `kmem check` shows what is missing.",
			tracer->fallback_reason ? tracer->fallback_reason :
						  "--source=perf and --no-slab do without it");
	copies = tracer->bpf->class->open_copies(tracer->bpf, error);
	if (copies)
		tracer->unwinder = unwinder_new(copies, &tracer->request, tracer->notes, error);
	return tracer->unwinder;
}

static bool bpf_records(const Tracer *tracer, const struct binding *binding)
{
	return (tracer->bpf && binding->decoder == slab_decoder(tracer)) ||
	       (bpf_gives_events(tracer) && tracer->bpf->class->takes_over(tracer->bpf, binding));
}

static void choose_perf_bindings(Tracer *tracer)
{
	for (unsigned int i = 0; !tracer->options.sample && i < tracer->bindings->all->len; i++) {
		const struct binding *binding =
			&g_array_index(tracer->bindings->all, struct binding, i);

		if (!bpf_records(tracer, binding))
			g_array_append_vals(tracer->perf_bindings, binding, 1);
	}
}

static bool gives_events(const Tracer *tracer)
{
	return bpf_gives_events(tracer) || tracer->perf_bindings->len;
}

static bool perf_is_blind(const Tracer *tracer)
{
	return tracer->perf_bindings->len && hierarchies_perf_is_blind(&tracer->hierarchies);
}

/* An event carries its cgroup in one hierarchy. In the others, kmem follows the task. */
static uint32_t tracked_hierarchies(const Tracer *tracer)
{
	uint32_t all = (1U << tracer->hierarchies.count) - 1;
	uint32_t tracked = 0;

	if (bpf_gives_events(tracer))
		tracked |= all & ~(1U << HIERARCHY_UNIFIED);
	if (tracer->perf_bindings->len)
		tracked |= all & ~(1U << tracer->hierarchies.perf_hierarchy);
	return perf_is_blind(tracer) ? all : tracked;
}

static struct drainer *add_drainer(Tracer *tracer)
{
	uint64_t round = tracer->options.only_stores ? STORING_ROUND : SAMPLING_ROUND;
	struct drainer *drainer =
		drainer_new(merge_queue_add_producer(tracer->queue),
			    tracer->options.sample && tracer->drainers->len ? round : ROUND);

	g_ptr_array_add(tracer->drainers, drainer);
	return drainer;
}

static bool add_reader(struct drainer *drainer, struct ring_reader *reader)
{
	if (reader)
		drainer_add(drainer, reader);
	return reader;
}

static bool open_drainer(Tracer *tracer, struct cpu_range cpus, GError **error)
{
	struct drainer *drainer = add_drainer(tracer);
	struct sink *sink = drainer_sink(drainer);
	const struct sample_rules rules = {
		.bindings = tracer->perf_bindings,
		.page_size = getpagesize(),
		.cgroup_hierarchy = tracer->hierarchies.perf_hierarchy,
		.own_pid = getpid(),
		.interner = tracer->interner,
	};

	if (bpf_gives_events(tracer) &&
	    !add_reader(drainer, tracer->bpf->class->open_reader(tracer->bpf, cpus,
								 tracer->interner, sink, error)))
		return false;
	return !tracer->perf_bindings->len ||
	       add_reader(drainer, perf_events_reader(&tracer->request, &rules, cpus, sink, error));
}

/* kmem stat shows no call sites. Their names only help it to tell a repeated kmalloc. */
static bool shows_call_sites(const Tracer *tracer)
{
	return tracer->options.bpf && tracer->options.bpf->open_reader;
}

static bool wants_oom_kills(const Tracer *tracer)
{
	return shows_call_sites(tracer) || !tracer->options.bpf;
}

static bool traces_oom_kills(const Tracer *tracer)
{
	g_autofree char *format = tracing_read_format(OOM_TRACEPOINT, NULL);

	return format && wants_oom_kills(tracer) && !tracer->is_locked_down;
}

static bool open_drainers(Tracer *tracer, GError **error)
{
	unsigned int n_cpus = tracer->request.n_cpus;
	struct drainer *drainer = add_drainer(tracer);
	const struct sideband_request sideband = {
		.hierarchies = &tracer->hierarchies,
		.n_cpus = n_cpus,
		.ring_bytes = tracer->request.budget.side_band_bytes,
		.tasks = !tracer->options.no_tasks,
		.namespaces =
			!tracer->options.no_tasks && !(tracer->bpf && tracer->request.namespaces),
		.oom_kills = traces_oom_kills(tracer),
		.polls = tracer->is_locked_down,
		.tracked_hierarchies = tracked_hierarchies(tracer),
	};

	for (unsigned int cpu = 0; gives_events(tracer) && cpu < n_cpus; cpu += CPUS_PER_DRAINER)
		if (!open_drainer(tracer,
				  (struct cpu_range){ cpu, MIN(CPUS_PER_DRAINER, n_cpus - cpu) },
				  error))
			return false;
	return add_reader(drainer, sideband_open(&sideband, drainer_sink(drainer), error));
}

static void *load_symbols(void *data)
{
	const Tracer *tracer = data;
	g_autoptr(GError) error = NULL;
	Symbols *symbols = kallsyms_load(KALLSYMS_PATH, &error);

	if (!symbols && shows_call_sites(tracer))
		sink_warn(tracer->notes, false, "call sites are bare addresses: %s",
			  error->message);
	return symbols;
}

static void start_loading_symbols(Tracer *tracer)
{
	if (!tracer->symbol_loader)
		tracer->symbol_loader = g_thread_new("kmem-symbols", load_symbols, tracer);
}

static bool open_sources(Tracer *tracer, GError **error)
{
	const struct binding_target kernel = { tracing_read_format, .page_size = getpagesize() };

	tracer->bindings = bindings_new(tracer->options.decoders, &kernel, error);
	if (!tracer->bindings)
		return false;
	/* Reading kallsyms takes as long as loading BPF does, so the two overlap. */
	if (shows_call_sites(tracer))
		start_loading_symbols(tracer);
	if (!try_bpf(tracer, error) ||
	    (tracer->options.user_stacks && !open_unwinder(tracer, error)))
		return false;
	choose_perf_bindings(tracer);
	if (gives_events(tracer))
		start_loading_symbols(tracer);
	return !tracer->options.starts_paused || tracer_pause(tracer, true, error);
}

/* Snapshots from the kernel's files need no tracing. */
static bool check_tracing(Tracer *tracer, GError **error)
{
	tracer->is_locked_down = access_is_locked_down();
	if (!tracer->is_locked_down)
		return tracing_open(error);
	return !tracer->options.bpf ||
	       fail(error,
		    "the kernel's lockdown policy forbids tracing\n"
		    "Boot with lockdown=integrity, or use kmem snapshot or kmem watch, which still work.");
}

Tracer *tracer_open(const struct tracer_options *options, GError **error)
{
	g_autoptr(Tracer) tracer = g_new0(Tracer, 1);

	tracer->options = *options;
	tracer->queue = merge_queue_new();
	tracer->notes = merge_queue_notes(tracer->queue);
	tracer->interner = interner_new(tracer->notes);
	tracer->drainers = g_ptr_array_new_with_free_func((GDestroyNotify)drainer_free);
	tracer->perf_bindings = g_array_new(FALSE, FALSE, sizeof(struct binding));
	hierarchies_read(&tracer->hierarchies);
	if (!confinement_check(options->rootfs, error) || !make_request(tracer, error) ||
	    !check_tracing(tracer, error) || (options->user_stacks && !unwinder_check(error)))
		return NULL;
	merge_queue_limit(tracer->queue, tracer->request.budget.queue_bytes);
	tracer->snapshotter =
		snapshotter_new(options->rootfs, options->snapshots, options->snapshot_interval,
				options->details, options->wants_end);
	if (options->bpf && !open_sources(tracer, error))
		return NULL;
	return open_drainers(tracer, error) ? g_steal_pointer(&tracer) : NULL;
}

static void *close_side_band(void *drainer)
{
	drainer_free(drainer);
	return NULL;
}

void tracer_free(Tracer *tracer)
{
	GThread *closer;

	if (!tracer)
		return;
	/* The kernel waits for a grace period at each tracepoint, so the rest closes meanwhile. */
	closer = g_thread_new("kmem-close", close_side_band,
			      tracer->drainers->len ? g_ptr_array_steal_index(tracer->drainers, 0) :
						      NULL);
	if (tracer->symbol_loader)
		symbols_free(g_thread_join(tracer->symbol_loader));
	g_ptr_array_unref(tracer->drainers);
	unwinder_free(tracer->unwinder);

	snapshotter_free(tracer->snapshotter);
	for (struct sink *stage = tracer->stages, *next; stage != tracer->output; stage = next) {
		next = stage->next;
		stage->free(stage);
	}
	if (tracer->bpf)
		tracer->bpf->class->free(tracer->bpf);
	g_thread_join(closer);
	interner_free(tracer->interner);
	merge_queue_free(tracer->queue);
	g_clear_pointer(&tracer->perf_bindings, g_array_unref);
	selection_free(tracer->selection);
	bindings_free(tracer->bindings);
	g_free(tracer->fallback_reason);
	g_free(tracer);
}

const char *tracer_source(const Tracer *tracer)
{
	if (!tracer->options.bpf)
		return "snapshots";
	return tracer->bpf ? "bpf" : "perf";
}

const char *tracer_fallback_reason(const Tracer *tracer)
{
	return tracer->fallback_reason;
}

const char *tracer_no_hooks_reason(const Tracer *tracer)
{
	return tracer->bpf ? tracer->bpf->hooks_refused : "only the BPF source can hook them";
}

static void describe_charging(const Tracer *tracer, struct sink *sink)
{
	const struct hierarchies *hierarchies = &tracer->hierarchies;

	sink_note(sink, NOTE(NOTE_MEMORY_CONTROLLER, memory_controller,
			     hierarchies_charge_kernel_memory(hierarchies),
			     hierarchies->memory_hierarchy));
}

static void describe_setup(const Tracer *tracer, struct sink *sink)
{
	const char *layout = hierarchies_layout(&tracer->hierarchies);

	if (tracer->bindings)
		bindings_describe(tracer->bindings, sink);
	if (bpf_gives_events(tracer))
		tracer->bpf->class->describe(tracer->bpf, sink);
	describe_charging(tracer, sink);
	sink_fact(sink, "cgroup layout", "%s", layout);
	sink_fact(sink, "ring size", "%zu KiB a CPU", tracer->request.budget.ring_bytes >> 10);
	if (tracer->options.cpus)
		sink_fact(sink, FACT_CPUS, "%s", tracer->options.cpus);
	for (char **filter = tracer->options.filters; filter && *filter; filter++)
		sink_fact(sink, FACT_FILTER, "%s", *filter);
	if (tracer->fallback_reason)
		sink_fact(sink, "not BPF because", "%s", tracer->fallback_reason);
	if (tracer->bindings && tracer_no_hooks_reason(tracer))
		sink_fact(sink, FACT_NO_HOOKS, "%s", tracer_no_hooks_reason(tracer));
	if (!tracer->hierarchies.all[tracer->hierarchies.memory_hierarchy].mount)
		sink_warn(sink, false,
			  "the host's cgroup tree is not mounted here, so cgroups that are older "
			  "than the recording have no paths\nMount the host's /sys/fs/cgroup.");
	if (perf_is_blind(tracer))
		sink_warn(
			sink, false,
			"the root's cgroup.subtree_control is empty, and until it has been written perf tags "
			"every task with the root: kmem followed tasks instead, and misplaces any that was "
			"cloned straight into a cgroup\nUse --source=bpf, or enable a controller.");
}

static void describe_recording(const Tracer *tracer, uint64_t start, struct sink *sink)
{
	uint64_t flags = (tracer_no_hooks_reason(tracer) ? 0 : RECORDING_FREES_HOOKED) |
			 (tracer->options.stacks ? RECORDING_STACKS : 0) |
			 (tracer->unwinder ? RECORDING_USER_STACKS : 0) |
			 (tracer->options.cpus ? RECORDING_SOME_CPUS : 0) |
			 (bpf_gives_events(tracer) ? RECORDING_PAYERS : 0) |
			 (tracer->watches_kills ? RECORDING_OOM_KILLS : 0) |
			 (tracer->options.sample ? RECORDING_SAMPLED : 0);

	identity_note(start, flags, tracer_source(tracer), sink);
}

static void reject_cgroup(uint64_t key, void *data)
{
	const Tracer *tracer = data;

	if (bpf_gives_events(tracer))
		tracer->bpf->class->reject_cgroup(tracer->bpf, key);
}

static struct sink *add_selector(Tracer *tracer, struct sink *next)
{
	unsigned int hierarchy = tracer->hierarchies.perf_hierarchy;
	bool tags_decide;

	if (!tracer->selection)
		return next;
	tags_decide = selection_within(tracer->selection, hierarchy) && !perf_is_blind(tracer);
	return selector_new(&(struct selector_setup){ tracer->selection,
						      tags_decide ? (int)hierarchy : -1,
						      reject_cgroup, tracer },
			    next);
}

static struct sink *add_oom_watch(Tracer *tracer, struct sink *next)
{
	bool are_traced = traces_oom_kills(tracer);
	struct oom_log *log;

	if (!wants_oom_kills(tracer))
		return next;
	log = oom_log_open();
	if (!log)
		sink_fact(next, FACT_NO_OOM_LOG, "cannot read /dev/kmsg: %s", g_strerror(errno));
	if (!log && !are_traced)
		return next;
	tracer->watches_kills = true;
	return oom_watch_new(log, are_traced, next);
}

static struct own_memory own_memory(const Tracer *tracer)
{
	struct own_memory own = { 0 };

	if (bpf_gives_events(tracer))
		own.map_bytes = (int64_t)tracer->bpf->own_bytes;
	if (tracer->unwinder)
		own.perf_bytes = (int64_t)unwinder_perf_bytes(tracer->unwinder);
	for (unsigned int i = 0; i < tracer->drainers->len; i++)
		own.perf_bytes += (int64_t)drainer_perf_bytes(tracer->drainers->pdata[i]);
	return own;
}

void tracer_start(Tracer *tracer, struct sink *sink)
{
	Symbols *symbols = tracer->symbol_loader ?
				   g_thread_join(g_steal_pointer(&tracer->symbol_loader)) :
				   NULL;
	uint64_t start;

	if (bpf_gives_events(tracer))
		tracer->bpf->class->start_unwinder(tracer->bpf, symbols);
	tracer->output = sink;
	sink = tickets_new(symbolizer_new(symbols, true, sink));
	if (tracer->options.sample)
		sink = thinner_new(g_random_int(), sink);
	sink = add_oom_watch(tracer, add_selector(tracer, sink));
	tracer->span_filter = span_filter_new(sink, tracer->notes, tracer->options.rootfs);
	tracer->stages = &tracer->span_filter->sink;
	describe_setup(tracer, tracer->stages);
	drainer_start(tracer->drainers->pdata[0]);
	if (tracer->options.memory_stats || shows_call_sites(tracer) || tracer->snapshotter)
		memory_stats_note_host(PHASE_START, tracer->notes);
	snapshotter_start(tracer->snapshotter, own_memory(tracer));
	for (unsigned int i = 1; i < tracer->drainers->len; i++)
		drainer_start(tracer->drainers->pdata[i]);
	if (tracer->bpf)
		tracer->bpf->class->enable(tracer->bpf, true);
	start = host_now();
	tracer->span_filter->start = start;
	describe_recording(tracer, start, tracer->stages);
	tracer->clocks.last_look = start;
}

static void look_at_programs(Tracer *tracer, bool last)
{
	uint64_t misses = tracer->bpf ? tracer->bpf->class->misses(tracer->bpf) : 0;

	if (misses > tracer->misses)
		sink_note(tracer->notes,
			  NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RECURSION, misses));
	if (bpf_gives_events(tracer))
		tracer->bpf->class->describe_unwinder(tracer->bpf, last, tracer->notes);
	tracer->misses = misses;
	tracer->misses_due = host_now() + MISSES_INTERVAL;
}

bool tracer_pause(Tracer *tracer, bool paused, GError **error)
{
	uint64_t now = host_now();

	if (!tracer->bpf->class->pause(tracer->bpf, paused, error))
		return false;
	if (!paused)
		sink_note(tracer->stages, NOTE(NOTE_RESUMED, resumed, now));
	return true;
}

void tracer_describe_tasks(const Tracer *tracer, struct sink *sink)
{
	if (tracked_hierarchies(tracer))
		procs_describe(&tracer->hierarchies, tracked_hierarchies(tracer), false, 0, sink);
}

/* Comes every MISSES_INTERVAL. */
static void keep_to_bounds(Tracer *tracer)
{
	uint32_t stacks = interner_count(tracer->interner);
	uint32_t most = stacks + STACKS_AT_ONCE;

	tracer->stacks_allowed =
		tracer->stacks_allowed ?
			MIN(tracer->stacks_allowed + STACKS_PER_SECOND * MISSES_INTERVAL / SECOND,
			    most) :
			most;
	tracer->bpf->class->thin(tracer->bpf,
				 (stacks - MIN(stacks, tracer->stacks_allowed)) / STACKS_STEP,
				 tracer->stages);
	if (!tracer->was_crowded && tracer->bpf->class->was_crowded(tracer->bpf)) {
		tracer->was_crowded = true;
		sink_warn(
			tracer->notes, false,
			"sampling came near its bounds, and then thinned slow sites too, so a slow leak may be missing");
	}
}

void tracer_pump(Tracer *tracer)
{
	if (host_now() >= tracer->misses_due) {
		look_at_programs(tracer, false);
		if (tracer->options.sample)
			keep_to_bounds(tracer);
	}
	clock_watch_look(&tracer->clocks, tracer->stages);
	merge_queue_deliver(tracer->queue, tracer->stages, 0);
	snapshotter_deliver(tracer->snapshotter, tracer->stages);
}

bool tracer_collect(Tracer *tracer, struct catalog *catalog,
		    void (*take_row)(const struct row *row, void *data), void *data, GError **error)
{
	const struct collection collection = { catalog, take_row, data, tracer->stopped };

	return !tracer->bpf || !tracer->bpf->class->collect ||
	       tracer->bpf->class->collect(tracer->bpf, &collection, error);
}

void tracer_stop(Tracer *tracer)
{
	uint64_t stop = host_now();

	tracer->span_filter->stop = stop;
	/* First, so that nothing is counted in a cgroup that comes too late to get its path. */
	if (tracer->bpf)
		tracer->bpf->class->enable(tracer->bpf, false);
	for (unsigned int i = 0; i < tracer->drainers->len; i++)
		drainer_stop(tracer->drainers->pdata[i]);
	if (tracer->options.memory_stats)
		memory_stats_note_host(PHASE_END, tracer->notes);
	snapshotter_stop(tracer->snapshotter);
	describe_charging(tracer, tracer->notes);
	look_at_programs(tracer, true);
	clock_watch_look(&tracer->clocks, tracer->stages);
	while (merge_queue_deliver(tracer->queue, tracer->stages, SECOND))
		;
	if (tracer->unwinder)
		unwinder_finish(tracer->unwinder);
	g_clear_pointer(&tracer->span_filter->namer, namer_free);
	merge_queue_deliver(tracer->queue, tracer->stages, 0);
	snapshotter_deliver(tracer->snapshotter, tracer->stages);
	for (struct sink *stage = tracer->stages; stage != tracer->output; stage = stage->next)
		if (stage->finish)
			stage->finish(stage);
	sink_watermark(tracer->stages, stop);
	tracer->stopped = true;
}
