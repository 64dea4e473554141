/* SPDX-License-Identifier: MIT */
#include "source/live/live.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "config.h"
#include "host/access.h"
#include "host/books.h"
#include "host/files.h"
#include "host/kallsyms.h"
#include "host/selection.h"
#include "host/tracing.h"
#include "source/bpf/events.h"
#include "source/funnel.h"
#include "source/live/gate.h"
#include "source/live/selector.h"
#include "source/perf/sideband.h"
#include "source/perf/tap.h"
#include "source/symbolizer.h"

/* A CPU's ring is as large as this, until all of them would pass the budget. */
#define LARGEST_DEFAULT_RING (16U << 20)
#define SMALLEST_DEFAULT_RING (512U << 10)
#define RING_BUDGET (512U << 20)
#define MISSES_INTERVAL (500 * MILLISECOND)

struct live {
	struct live_options options;
	struct hierarchies hierarchies;
	struct cpu_set chosen_cpus;
	struct source_request request;
	Selection *selection; /* NULL without -G */
	Bindings *bindings;
	GArray *perf_bindings; /* those that BPF has not taken over */
	struct bpf_events *bpf;
	struct bpf_counters *counters;
	char *fallback_reason;
	GThread *symbol_loader;
	struct funnel *funnel;
	struct sink *notes;
	struct interner *interner;
	GPtrArray *drainers; /* the side band's comes first */
	struct symbolizer *symbolizer;
	struct selector *selector;
	struct gate *gate;
	uint64_t misses;
	uint64_t misses_due; /* when to look for more */
};

static size_t choose_ring_bytes(uint64_t asked, unsigned int n_cpus)
{
	size_t bytes = asked ? (size_t)getpagesize() : LARGEST_DEFAULT_RING;

	while (bytes < asked)
		bytes *= 2;
	while (!asked && bytes > SMALLEST_DEFAULT_RING && bytes * n_cpus > RING_BUDGET)
		bytes /= 2;
	return bytes;
}

/* Whether any decoder but the slab's is on. Those always go through perf. */
static bool has_other_decoders(const Decoders *decoders)
{
	for (unsigned int i = 1; i < decoders->all->len; i++)
		if (((const struct decoder *)decoders->all->pdata[i])->enabled)
			return true;
	return false;
}

static bool make_request(Live *live, GError **error)
{
	const struct live_options *options = &live->options;
	g_autofree struct cpu_set *possible = g_new(struct cpu_set, 1);

	if (!cpu_set_read("possible", possible, error) ||
	    (options->cpus && !cpu_set_parse(options->cpus, &live->chosen_cpus, error)))
		return false;
	if (live->chosen_cpus.end > possible->end)
		return fail_usage(error, "this machine has no CPU %u\nIts CPUs are 0 to %u.",
				  live->chosen_cpus.end - 1, possible->end - 1);
	if (options->cgroups)
		live->selection = selection_resolve(&live->hierarchies, options->cgroups, error);
	live->request = (struct source_request){
		.n_cpus = possible->end,
		.ring_bytes = choose_ring_bytes(options->ring_bytes, possible->end),
		.ring_bytes_given = options->ring_bytes,
		.stacks = options->stacks,
		.cpus = options->cpus ? &live->chosen_cpus : NULL,
		.namespaces = !has_other_decoders(options->decoders),
		.selection = live->selection,
	};
	return live->selection || !options->cgroups;
}

static const struct decoder *slab_decoder(const Live *live)
{
	return live->options.decoders->all->pdata[0];
}

static bool uses_bpf(const Live *live)
{
	return live->bpf || live->counters;
}

static bool try_bpf(Live *live, GError **error)
{
	g_autoptr(GError) refusal = NULL;

	if (live->options.source == SOURCE_PERF || !slab_decoder(live)->enabled)
		return true;
	if (live->options.count_cgroups)
		live->counters = bpf_counters_open(&live->hierarchies, &live->bindings->gfp,
						   live->options.count_cgroups, &refusal);
	else
		live->bpf = bpf_events_open(&live->request, live->bindings, &refusal);
	if (!refusal)
		return true;
	live->fallback_reason = error_cause(refusal);
	if (live->options.source == SOURCE_BPF)
		return fail(
			error,
			"cannot use BPF: %s\nUse --source=perf. `kmem check` shows what is missing.",
			live->fallback_reason);
	return true;
}

static void choose_perf_bindings(Live *live)
{
	live->perf_bindings = g_array_new(FALSE, FALSE, sizeof(struct binding));
	for (unsigned int i = 0; i < live->bindings->all->len; i++) {
		const struct binding *binding =
			&g_array_index(live->bindings->all, struct binding, i);
		bool frees = binding->tracepoint->flags & KMEM_TRACEPOINT_FREES;

		if (!(uses_bpf(live) && binding->decoder == slab_decoder(live)) &&
		    !(live->options.count_cgroups && frees))
			g_array_append_vals(live->perf_bindings, binding, 1);
	}
}

static bool perf_is_blind(const Live *live)
{
	return live->perf_bindings->len && hierarchies_perf_is_blind(&live->hierarchies);
}

/* An event carries its cgroup in one hierarchy. In the others, kmem follows the task. */
static uint32_t tracked_slots(const Live *live)
{
	uint32_t all = (1U << live->hierarchies.count) - 1;
	uint32_t slots = 0;

	if (live->bpf)
		slots |= all & ~(1U << SLOT_UNIFIED);
	if (live->perf_bindings->len)
		slots |= all & ~(1U << live->hierarchies.perf_slot);
	return perf_is_blind(live) ? all : slots;
}

static struct drainer *add_drainer(Live *live)
{
	struct drainer *drainer = drainer_new(funnel_add_producer(live->funnel));

	g_ptr_array_add(live->drainers, drainer);
	return drainer;
}

static bool add_tap(struct drainer *drainer, struct tap *tap)
{
	if (tap)
		drainer_add(drainer, tap);
	return tap;
}

static bool open_reader(Live *live, struct cpu_range cpus, GError **error)
{
	struct drainer *drainer = add_drainer(live);
	struct sink *sink = drainer_sink(drainer);
	const struct sample_rules rules = {
		.bindings = live->perf_bindings,
		.page_size = getpagesize(),
		.cgroup_slot = live->hierarchies.perf_slot,
		.own_pid = getpid(),
		.interner = live->interner,
	};

	if (live->bpf &&
	    !add_tap(drainer, bpf_events_tap(live->bpf, cpus, live->interner, sink, error)))
		return false;
	return !live->perf_bindings->len ||
	       add_tap(drainer, perf_tap_open(&live->request, &rules, cpus, sink, error));
}

static bool open_drainers(Live *live, GError **error)
{
	unsigned int n_cpus = live->request.n_cpus;
	struct drainer *drainer = add_drainer(live);
	const struct sideband_request sideband = {
		.hierarchies = &live->hierarchies,
		.n_cpus = n_cpus,
		.tasks = !live->options.count_cgroups,
		.namespaces =
			!live->options.count_cgroups && !(live->bpf && live->request.namespaces),
		.tracked_slots = tracked_slots(live),
	};

	for (unsigned int cpu = 0; !live->counters && cpu < n_cpus; cpu += CPUS_PER_READER)
		if (!open_reader(live,
				 (struct cpu_range){ cpu, MIN(CPUS_PER_READER, n_cpus - cpu) },
				 error))
			return false;
	return add_tap(drainer, sideband_open(&sideband, drainer_sink(drainer), error));
}

/* Reading kallsyms takes as long as loading BPF does, so the two overlap. */
static void *load_symbols(void *notes)
{
	g_autoptr(GError) error = NULL;
	Symbols *symbols = kallsyms_load(KALLSYMS_PATH, &error);

	if (!symbols)
		sink_warn(notes, false, "call sites are bare addresses: %s", error->message);
	return symbols;
}

Live *live_open(const struct live_options *options, GError **error)
{
	const struct binding_target kernel = { tracing_read_format, .page_size = getpagesize() };
	g_autoptr(Live) live = g_new0(Live, 1);

	live->options = *options;
	live->funnel = funnel_new();
	live->notes = funnel_notes(live->funnel);
	live->interner = interner_new(live->notes);
	live->drainers = g_ptr_array_new_with_free_func((GDestroyNotify)drainer_free);
	hierarchies_read(&live->hierarchies);
	if (!make_request(live, error) || !access_check_namespaces(error) || !tracing_open(error))
		return NULL;
	live->bindings = bindings_new(options->decoders, &kernel, error);
	if (!live->bindings)
		return NULL;
	if (!options->count_cgroups)
		live->symbol_loader = g_thread_new("kmem-symbols", load_symbols, live->notes);
	if (!try_bpf(live, error))
		return NULL;
	/* Where no frees are recorded, only its call site tells a repeated kmalloc from a new one.
	 */
	if (!live->counters && !live->symbol_loader)
		live->symbol_loader = g_thread_new("kmem-symbols", load_symbols, live->notes);
	choose_perf_bindings(live);
	return open_drainers(live, error) ? g_steal_pointer(&live) : NULL;
}

void live_free(Live *live)
{
	if (!live)
		return;
	if (live->symbol_loader)
		symbols_free(g_thread_join(live->symbol_loader));
	g_ptr_array_unref(live->drainers);
	gate_free(live->gate);
	selector_free(live->selector);
	symbolizer_free(live->symbolizer);
	bpf_events_free(live->bpf);
	bpf_counters_free(live->counters);
	interner_free(live->interner);
	funnel_free(live->funnel);
	g_clear_pointer(&live->perf_bindings, g_array_unref);
	selection_free(live->selection);
	bindings_free(live->bindings);
	hierarchies_clear(&live->hierarchies);
	g_free(live->fallback_reason);
	g_free(live);
}

const char *live_source(const Live *live)
{
	return uses_bpf(live) ? "bpf" : "perf";
}

const char *live_fallback_reason(const Live *live)
{
	return live->fallback_reason;
}

const char *live_hidden_frees_reason(const Live *live)
{
	return live->bpf ? bpf_events_hooks_refused(live->bpf) :
			   "only the BPF source can hook them";
}

struct bpf_counters *live_counters(const Live *live)
{
	return live->counters;
}

static void describe_charging(const Live *live, struct sink *sink)
{
	const struct hierarchies *hierarchies = &live->hierarchies;

	sink_note(sink,
		  NOTE(NOTE_MEMORY_CONTROLLER, memory_controller,
		       hierarchies_charge_kernel_memory(hierarchies), hierarchies->memory_slot));
}

static void describe_setup(const Live *live, struct sink *sink)
{
	const char *layout = hierarchies_layout(&live->hierarchies);

	bindings_describe(live->bindings, sink);
	if (live->bpf)
		bpf_events_describe(live->bpf, sink);
	describe_charging(live, sink);
	sink_fact(sink, "recorder", "kmem " KMEM_VERSION);
	sink_fact(sink, "cgroup layout", "%s", layout);
	sink_fact(sink, "ring size", "%zu KiB a CPU", live->request.ring_bytes >> 10);
	if (live->options.cpus)
		sink_fact(sink, FACT_CPUS, "%s", live->options.cpus);
	if (live->fallback_reason)
		sink_fact(sink, "not BPF because", "%s", live->fallback_reason);
	if (live_hidden_frees_reason(live))
		sink_fact(sink, FACT_NO_HOOKS, "%s", live_hidden_frees_reason(live));
	if (!live->hierarchies.slots[live->hierarchies.memory_slot].mount)
		sink_warn(sink, false,
			  "the host's cgroup tree is not mounted here, so cgroups that are older "
			  "than the recording have no paths\nMount the host's /sys/fs/cgroup.");
	if (perf_is_blind(live))
		sink_warn(
			sink, false,
			"the root's cgroup.subtree_control is empty, and until it has been written perf tags "
			"every task with the root: kmem followed tasks instead, and misplaces any that was "
			"cloned straight into a cgroup\nUse --source=bpf, or enable a controller.");
}

static void describe_recording(const Live *live, uint64_t start, struct sink *sink)
{
	uint64_t flags = (live_hidden_frees_reason(live) ? 0 : RECORDING_HIDDEN_FREES) |
			 (live->options.stacks ? RECORDING_STACKS : 0) |
			 (live->options.cpus ? RECORDING_SOME_CPUS : 0) |
			 (live->options.count_cgroups ? RECORDING_NO_FREES : 0);
	struct utsname names;

	uname(&names);
	sink_note(sink, NOTE(NOTE_RECORDING, recording, start, time(NULL), getpagesize(),
			     sysconf(_SC_NPROCESSORS_ONLN), flags, names.nodename, names.release,
			     live_source(live)));
	sink_fact(sink, "architecture", "%s", names.machine);
}

static void reject_cgroup(uint64_t key, void *data)
{
	const Live *live = data;

	if (live->bpf)
		bpf_events_reject_cgroup(live->bpf, key);
}

static struct sink *add_selector(Live *live, struct sink *next)
{
	unsigned int slot = live->hierarchies.perf_slot;
	bool tags_decide;

	if (!live->selection)
		return next;
	tags_decide = selection_within(live->selection, slot) && !perf_is_blind(live);
	live->selector = selector_new(&(struct selector_setup){ live->selection,
								tags_decide ? (int)slot : -1,
								reject_cgroup, live },
				      next);
	return selector_sink(live->selector);
}

void live_start(Live *live, struct sink *sink)
{
	Symbols *symbols =
		live->symbol_loader ? g_thread_join(g_steal_pointer(&live->symbol_loader)) : NULL;
	struct sink *gate;
	uint64_t start;

	live->symbolizer = symbolizer_new(symbols, true, sink);
	live->gate = gate_new(add_selector(live, symbolizer_sink(live->symbolizer)), live->notes);
	gate = gate_sink(live->gate);
	describe_setup(live, gate);
	drainer_start(live->drainers->pdata[0]);
	if (live->options.books)
		books_snapshot(&live->hierarchies, PHASE_START, live->notes);
	for (unsigned int i = 1; i < live->drainers->len; i++)
		drainer_start(live->drainers->pdata[i]);
	if (live->bpf)
		bpf_events_reset_misses(live->bpf);
	if (live->counters)
		bpf_counters_enable(live->counters, true);
	start = host_now();
	gate_open(live->gate, start);
	describe_recording(live, start, gate);
}

static void report_misses(Live *live)
{
	uint64_t misses = live->bpf	 ? bpf_events_misses(live->bpf) :
			  live->counters ? bpf_counters_missed(live->counters) :
					   0;

	if (misses > live->misses)
		sink_note(live->notes, NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RECURSION, misses));
	live->misses = misses;
	live->misses_due = host_now() + MISSES_INTERVAL;
}

void live_pump(Live *live)
{
	if (host_now() >= live->misses_due)
		report_misses(live);
	funnel_pour(live->funnel, gate_sink(live->gate), 0);
}

void live_stop(Live *live)
{
	struct sink *gate = gate_sink(live->gate);
	uint64_t stop = host_now();

	gate_close(live->gate, stop);
	/* First, so that nothing is counted in a cgroup that comes too late to get its path. */
	if (live->counters)
		bpf_counters_enable(live->counters, false);
	for (unsigned int i = 0; i < live->drainers->len; i++)
		drainer_stop(live->drainers->pdata[i]);
	if (live->options.books)
		books_snapshot(&live->hierarchies, PHASE_END, live->notes);
	describe_charging(live, live->notes);
	report_misses(live);
	while (funnel_pour(live->funnel, gate, SECOND))
		;
	gate_finish_names(live->gate);
	funnel_pour(live->funnel, gate, 0);
	if (live->selector)
		selector_finish(live->selector);
	sink_watermark(gate, stop);
}
