/* SPDX-License-Identifier: MIT */
#include "source/perf/import.h"

#include <inttypes.h>

#include "host/kallsyms.h"
#include "model/error.h"
#include "model/limits.h"
#include "source/perf/file.h"
#include "source/perf/mill.h"
#include "source/symbolizer.h"

struct import {
	struct perf_metadata metadata;
	const Decoders *decoders;
	struct sink *sink;

	Bindings *bindings; /* made at the first sample, when the formats are known */
	struct mill *mill;
	struct sample_totals totals;
	GThread *symbol_loader; /* of the running kernel's, while the samples are decoded */
	GError *symbol_error;
	bool wants_symbols;
	uint64_t lost[LIMIT_CPUS];
	uint64_t lost_announced;
	uint64_t lost_in_all; /* newer perf adds the kernel's own count at the end */
	uint64_t malformed;
	bool throttled;
	bool some_tasks;
	bool stacks;
};

static bool check_attribute(const struct perf_attribute *attribute, const char *name,
			    GError **error)
{
	const uint64_t needed = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;

	if (attribute->sampled)
		return fail(error,
			    "%s was sampled, so its sums would be wrong and its frees unpaired\n"
			    "Record every hit: leave out -F, and give -c 1.",
			    name);
	if ((attribute->layout.sample_type & needed) != needed ||
	    (attribute->layout.sample_type & PERF_SAMPLE_AUX))
		return fail(error,
			    "the samples of %s lack their fields, time or CPU, or carry AUX data\n"
			    "Record with `perf kmem record`, or with -a -R.",
			    name);
	return true;
}

static bool is_running_kernel(const struct perf_metadata *metadata)
{
	g_autoptr(GBytes) running = kallsyms_build_id();

	return running && metadata->build_id && metadata->anchor_address &&
	       g_bytes_equal(running, metadata->build_id);
}

static void *load_symbols(void *error)
{
	return kallsyms_load(KALLSYMS_PATH, error);
}

static bool start_decoding(struct import *import, GError **error)
{
	struct perf_metadata *metadata = &import->metadata;
	const struct binding_target file = { metadata_read_format, metadata, metadata->page_size,
					     true };

	import->bindings = bindings_new(import->decoders, &file, error);
	if (!import->bindings)
		return false;
	for (unsigned int i = 0; i < import->bindings->all->len; i++) {
		const struct binding *binding =
			&g_array_index(import->bindings->all, struct binding, i);

		for (unsigned int j = 0; j < metadata->attributes->len; j++) {
			const struct perf_attribute *attribute = metadata->attributes->pdata[j];

			if (!attribute->tracepoint || attribute->config != binding->tracepoint_id)
				continue;
			if (!check_attribute(attribute, binding->tracepoint->name, error))
				return false;
			import->stacks |=
				(attribute->layout.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		}
	}
	bindings_describe(import->bindings, import->sink);
	import->mill = mill_new(import->bindings, import->sink);
	if (import->wants_symbols && is_running_kernel(metadata))
		import->symbol_loader =
			g_thread_new("kmem-symbols", load_symbols, &import->symbol_error);
	return true;
}

static void add_samples(const struct import *import, const struct perf_attribute *attribute,
			struct cursor run)
{
	if (attribute && attribute->tracepoint && (attribute->layout.sample_type & PERF_SAMPLE_RAW))
		mill_add(import->mill, &attribute->layout, run);
}

static bool take_samples(void *data, struct cursor run, GError **error)
{
	struct import *import = data;
	struct record record;

	if (!import->mill && !start_decoding(import, error))
		return false;
	if (import->metadata.uniform) {
		add_samples(import, import->metadata.first_tracepoint, run);
		return true;
	}
	for (struct cursor ahead = run; record_next(&ahead, &record);)
		add_samples(import, metadata_attribute(&import->metadata, &record),
			    cursor_slice(&run, cursor_left(&run) - cursor_left(&ahead)));
	return true;
}

static void take_loss(struct import *import, const struct record_layout *layout,
		      const struct record *record)
{
	struct cursor body = record->body;
	struct sample trailer;
	uint64_t count;

	record_parse_trailer(layout, body, &trailer);
	cursor_u64(&body);
	count = cursor_u64(&body);
	import->lost[trailer.cpu % LIMIT_CPUS] += count;
	import->lost_announced += count;
}

static bool take_record(void *data, const struct record *record, GError **error)
{
	struct import *import = data;
	const struct perf_attribute *attribute = metadata_attribute(&import->metadata, record);
	struct cursor body = record->body;

	if (!attribute)
		return true;
	switch (record->type) {
	case PERF_RECORD_LOST:
		take_loss(import, &attribute->layout, record);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		import->lost_in_all += cursor_u64(&body);
		break;
	case PERF_RECORD_THROTTLE:
		import->throttled |= attribute->tracepoint;
		break;
	case RECORD_FINISHED_ROUND:
		if (import->mill)
			mill_end_round(import->mill);
		break;
	case RECORD_THREAD_MAP:
		/* A count, then pids. A host-wide recording has the one pid -1. */
		import->some_tasks = cursor_u64(&body) && cursor_u32(&body) != UINT32_MAX;
		break;
	default:
		import->malformed += !record_to_note(&attribute->layout, record, import->sink);
	}
	return true;
}

/* Modules land elsewhere at each boot, and at each load. */
static bool modules_are_in_place(const struct perf_metadata *metadata)
{
	g_autofree char *state = kallsyms_module_state();

	for (unsigned int i = 0; i < metadata->module_addresses->len; i++) {
		g_autofree char *address = g_strdup_printf(
			"0x%016" PRIx64, g_array_index(metadata->module_addresses, uint64_t, i));

		if (!strstr(state, address))
			return false;
	}
	return true;
}

static Symbols *running_kernel_symbols(struct import *import, GError **error)
{
	if (import->symbol_loader)
		return g_thread_join(g_steal_pointer(&import->symbol_loader));
	/* In pipe mode the build id comes last. */
	if (is_running_kernel(&import->metadata))
		return load_symbols(error);
	fail(error,
	     "a perf.data holds no symbols, and this one is not provably from the running kernel\n"
	     "Pass --kallsyms with a copy of that machine's /proc/kallsyms, or its System.map.");
	return NULL;
}

/* Takes @symbols, which may be NULL. */
static void name_addresses(struct import *import, struct symbolizer *symbolizer, Symbols *symbols)
{
	const struct perf_metadata *metadata = &import->metadata;
	bool given = symbols;
	unsigned int unnamed;
	uint64_t anchor;

	if (!given)
		symbols = running_kernel_symbols(import, &import->symbol_error);
	if (!symbols) {
		sink_warn(import->sink, false, "call sites are bare addresses: %s",
			  import->symbol_error->message);
		return;
	}
	anchor = metadata->anchor_address ? symbols_address_of(symbols, metadata->anchor) : 0;
	if (anchor &&
	    (anchor != metadata->anchor_address || (!given && !modules_are_in_place(metadata))))
		symbols_relocate(symbols, metadata->anchor_address - anchor);
	sink_fact(import->sink, "symbols",
		  given ? "from a file, as given" : "from the running kernel");
	unnamed = symbolizer_provide(symbolizer, symbols);
	if (unnamed)
		sink_warn(
			import->sink, false,
			"%u code addresses are not among the symbols, and stay bare\n"
			"Pass --kallsyms with a whole copy of /proc/kallsyms from the boot that was recorded.",
			unnamed);
}

static void report_faults(const struct import *import, uint64_t unread)
{
	const struct perf_attribute *first = import->metadata.first_tracepoint;
	struct sink *sink = import->sink;

	for (size_t cpu = 0; cpu < LIMIT_CPUS; cpu++)
		if (import->lost[cpu])
			sink_note(sink,
				  NOTE(NOTE_LOSS, loss, cpu, LOSS_RING_FULL, import->lost[cpu]));
	if (import->lost_in_all > import->lost_announced)
		sink_note(sink, NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RING_FULL,
				     import->lost_in_all - import->lost_announced));
	if (import->malformed)
		sink_warn(sink, true, "the perf.data is damaged: %" PRIu64 " records are malformed",
			  import->malformed);
	if (unread)
		sink_warn(sink, true,
			  "the perf.data is cut short or damaged: %" PRIu64
			  " bytes of it are unreadable",
			  unread);
	if (import->throttled)
		sink_warn(sink, true,
			  "the kernel throttled perf, and dropped an unknown number of events");
	if (import->some_tasks)
		sink_warn(
			sink, true,
			"perf followed some tasks only, so frees by others and by RCU are missing\n"
			"Record with -a.");
	else if (first && first->n_ids && first->n_ids < import->metadata.cpus)
		sink_warn(sink, true,
			  "perf recorded %zu of %" PRIu64
			  " CPUs, so frees on the others are missing\n"
			  "Record with -a, or use kmem record -C.",
			  first->n_ids, import->metadata.cpus);
}

static void finish(const struct import *import)
{
	const struct perf_metadata *metadata = &import->metadata;

	sink_note(import->sink,
		  NOTE(NOTE_RECORDING, recording,
		       MIN(import->totals.first_time, import->totals.last_time), 0,
		       metadata->page_size, metadata->cpus, import->stacks ? RECORDING_STACKS : 0,
		       metadata->host, metadata->kernel, "perf"));
	sink_fact(import->sink, "recorder", "perf %s", metadata->version ? metadata->version : "");
	if (metadata->architecture)
		sink_fact(import->sink, "architecture", "%s", metadata->architecture);
	sink_fact(import->sink, FACT_NO_HOOKS, "perf cannot record them");
	sink_watermark(import->sink, import->totals.last_time);
}

bool perf_import(int fd, const Decoders *decoders, const char *kallsyms, struct sink *sink,
		 GError **error)
{
	g_autoptr(Symbols) symbols = kallsyms ? kallsyms_load(kallsyms, error) : NULL;
	g_autofree struct import *import = g_new0(struct import, 1);
	struct perf_file_client client = { &import->metadata, take_samples, take_record, import };
	struct symbolizer *symbolizer;
	bool imported;

	if (kallsyms && !symbols)
		return false;
	symbolizer = symbolizer_new(NULL, false, sink);
	metadata_init(&import->metadata);
	import->decoders = decoders;
	import->sink = symbolizer_sink(symbolizer);
	import->wants_symbols = !symbols;

	imported = perf_file_walk(fd, &client, error) &&
		   (import->mill || start_decoding(import, error));
	if (imported) {
		import->totals = mill_finish(import->mill);
		import->malformed += import->totals.malformed;
		report_faults(import, client.unread);
		name_addresses(import, symbolizer, g_steal_pointer(&symbols));
		finish(import);
	}
	if (import->symbol_loader)
		symbols_free(g_thread_join(import->symbol_loader));
	g_clear_error(&import->symbol_error);
	mill_free(import->mill);
	bindings_free(import->bindings);

	symbolizer_free(symbolizer);
	metadata_clear(&import->metadata);
	return imported;
}
