/* SPDX-License-Identifier: MIT */
#include "source/perfdata/import.h"

#include "base/error.h"
#include "host/symbols/kallsyms.h"
#include "source/perfdata/decode_pool.h"
#include "source/perfdata/faults.h"
#include "source/perfdata/file.h"
#include "source/perfdata/kernel.h"
#include "source/perfdata/user_frames.h"
#include "source/symbolizer.h"

struct import {
	struct perf_metadata metadata;
	const Decoders *decoders;
	struct sink *sink;

	Bindings *bindings; /* made at the first sample, when the formats are known */
	struct decode_pool *decode_pool;
	struct sample_totals totals;
	GThread *symbol_loader; /* of the running kernel's, while the samples are decoded */
	GError *symbol_error;
	bool wants_symbols;
	struct landmarks landmarks;
	struct perf_faults faults;
	Mappings *mappings;
	bool stacks, user_stacks;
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
	if ((attribute->format.sample_type & needed) != needed ||
	    (attribute->format.sample_type & PERF_SAMPLE_AUX))
		return fail(error,
			    "the samples of %s lack their fields, time or CPU, or carry AUX data\n"
			    "Record with `perf kmem record`, or with -a -R.",
			    name);
	return true;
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
		const struct perf_attribute *attribute = g_hash_table_lookup(
			metadata->by_tracepoint, GSIZE_TO_POINTER(binding->tracepoint_id));

		if (!attribute)
			continue;
		if (!check_attribute(attribute, binding->tracepoint->name, error))
			return false;
		import->stacks |= (attribute->format.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		faults_add_attribute(&import->faults, attribute);
	}
	landmarks_init(&import->landmarks, import->bindings);
	bindings_describe(import->bindings, import->sink);
	import->decode_pool = decode_pool_new(import->bindings, import->sink);
	if (import->wants_symbols && kernel_is_running(metadata))
		import->symbol_loader =
			g_thread_new("kmem-symbols", load_symbols, &import->symbol_error);
	return true;
}

static void add_samples(struct import *import, const struct perf_attribute *attribute,
			GBytes *bytes, struct cursor run)
{
	if (!attribute || !attribute->tracepoint || attribute->original ||
	    !(attribute->format.sample_type & PERF_SAMPLE_RAW))
		return;
	landmarks_add(&import->landmarks, &attribute->format, run);
	decode_pool_add(import->decode_pool, &attribute->format, bytes, run);
}

static bool take_samples(void *data, GBytes *bytes, struct cursor run, GError **error)
{
	struct import *import = data;
	struct record record;

	if (!import->decode_pool && !start_decoding(import, error))
		return false;
	import->faults.in_round = true;
	if (import->metadata.uniform) {
		add_samples(import, import->metadata.first_tracepoint, bytes, run);
		return true;
	}
	for (struct cursor ahead = run; record_next(&ahead, &record);) {
		struct perf_attribute *attribute = metadata_attribute(&import->metadata, &record);

		if (attribute)
			attribute->has_samples = true;
		add_samples(import, attribute, bytes,
			    cursor_slice(&run, cursor_left(&run) - cursor_left(&ahead)));
	}
	return true;
}

static bool take_record(void *data, const struct record *record, GError **error)
{
	struct import *import = data;
	const struct perf_attribute *attribute = metadata_attribute(&import->metadata, record);
	uint32_t pid;

	if (!attribute)
		return true;
	mappings_add_record(import->mappings, &attribute->format, record, &pid);
	faults_add_record(&import->faults, attribute, record);
	if (record->type == RECORD_FINISHED_ROUND && import->decode_pool)
		decode_pool_end_round(import->decode_pool);
	import->faults.malformed += !record_to_note(&attribute->format, record, import->sink);
	return true;
}

static Symbols *running_kernel_symbols(struct import *import, GError **error)
{
	if (import->symbol_loader)
		return g_thread_join(g_steal_pointer(&import->symbol_loader));
	/* In pipe mode the build id comes last. */
	if (kernel_is_running(&import->metadata))
		return load_symbols(error);
	fail(error,
	     "a perf.data holds no symbols, and this one is not provably from the running kernel\n"
	     "Pass --kallsyms with a copy of that machine's /proc/kallsyms, or its System.map.");
	return NULL;
}

/* Takes @symbols, which may be NULL. Fails if they are from another kernel. */
static bool name_addresses(struct import *import, struct sink *symbolizer, Symbols *symbols,
			   GError **error)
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
		return true;
	}
	anchor = metadata->anchor_address ? symbols_address_of(symbols, metadata->anchor) : 0;
	if (anchor && (anchor != metadata->anchor_address ||
		       (!given && !kernel_modules_are_in_place(metadata))))
		symbols_relocate(symbols, metadata->anchor_address - anchor);
	if (given && !kernel_check_symbols(metadata, &import->landmarks, symbols, error)) {
		symbols_free(symbols);
		return false;
	}
	sink_fact(import->sink, "symbols",
		  given ? "from a file, as given" : "from the running kernel");
	unnamed = symbolizer_provide(symbolizer, symbols);
	if (unnamed)
		sink_warn(
			import->sink, false,
			"%u code addresses are not among the symbols, and stay bare\n"
			"Pass --kallsyms with a whole copy of /proc/kallsyms from the boot that was recorded.",
			unnamed);
	return true;
}

static void note_module(void *name, void *value, void *sink)
{
	const struct perf_module *module = value;

	if (*(const char *)name)
		sink_note(sink, NOTE(NOTE_BINARY, binary, module->address, name, module->build_id));
}

static void finish(const struct import *import)
{
	const struct perf_metadata *metadata = &import->metadata;

	sink_note(import->sink, NOTE(NOTE_RECORDING, recording,
				     MIN(import->totals.first_time, import->totals.last_time), 0,
				     metadata->page_size, metadata->cpus,
				     (import->stacks ? RECORDING_STACKS : 0) |
					     (import->user_stacks ? RECORDING_USER_STACKS : 0),
				     metadata->host, metadata->kernel, "perf"));
	if (metadata->anchor_address || metadata->build_id)
		sink_note(import->sink, NOTE(NOTE_BINARY, binary, metadata->anchor_address, "",
					     metadata->build_id));
	g_hash_table_foreach(metadata->modules, note_module, import->sink);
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
	struct sink *symbolizer;
	bool imported;

	if (kallsyms && !symbols)
		return false;
	symbolizer = symbolizer_new(NULL, false, sink);
	metadata_init(&import->metadata);
	import->decoders = decoders;
	import->mappings = mappings_new();
	import->sink = user_frames_new(import->mappings, symbolizer);
	import->wants_symbols = !symbols;

	imported = perf_file_walk(fd, &client, error) &&
		   (import->decode_pool || start_decoding(import, error));
	if (imported) {
		import->totals = decode_pool_finish(import->decode_pool);
		import->faults.malformed += import->totals.malformed;
		import->user_stacks =
			user_frames_finish(import->sink, import->metadata.user_build_ids);
		faults_report(&import->faults, &import->metadata, client.unread, import->sink);
		imported = name_addresses(import, symbolizer, g_steal_pointer(&symbols), error);
	}
	if (imported)
		finish(import);
	if (import->symbol_loader)
		symbols_free(g_thread_join(import->symbol_loader));
	g_clear_error(&import->symbol_error);
	decode_pool_free(import->decode_pool);
	bindings_free(import->bindings);
	import->sink->free(import->sink);
	mappings_free(import->mappings);
	symbolizer->free(symbolizer);
	metadata_clear(&import->metadata);
	return imported;
}
