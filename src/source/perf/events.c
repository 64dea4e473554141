/* SPDX-License-Identifier: MIT */
#include "source/perf/events.h"

#include "source/perf/rings.h"

struct perf_reader {
	struct ring_reader reader;
	struct sink *sink;
	struct record_format format;
	struct rings *rings;
	struct samples *samples;
	bool malformed;
};

static void take_record(void *data, unsigned int cpu, const struct record *record)
{
	struct perf_reader *reader = data;

	if (record->type != PERF_RECORD_SAMPLE ||
	    samples_add(reader->samples, &reader->format, &record->body, cpu) || reader->malformed)
		return;
	reader->malformed = true;
	sink_warn(reader->sink, true,
		  "some records did not match their tracepoint's format, and were skipped");
}

static void take_gap(void *data, unsigned int cpu, uint64_t start, uint64_t stop)
{
	sink_note(((struct perf_reader *)data)->sink, NOTE(NOTE_GAP, gap, cpu, start, stop));
}

static void start(struct ring_reader *reader)
{
	rings_enable(((struct perf_reader *)reader)->rings, true);
}

static void stop(struct ring_reader *reader)
{
	rings_enable(((struct perf_reader *)reader)->rings, false);
}

static uint64_t drain(struct ring_reader *reader)
{
	return rings_drain(((struct perf_reader *)reader)->rings);
}

static void flush(struct ring_reader *base)
{
	struct perf_reader *reader = (struct perf_reader *)base;

	samples_flush(reader->samples);
	rings_report_loss(reader->rings);
}

static void release(struct ring_reader *base)
{
	struct perf_reader *reader = (struct perf_reader *)base;

	rings_free(reader->rings);
	samples_free(reader->samples);
	g_free(reader);
}

/* In the language of tracefs's filters, where a cache can only be told by its size. */
static const char *express_prefilter(const struct prefilter *prefilter, bool of_kmalloc)
{
	g_autoptr(GString) text =
		g_string_new(prefilter->n_caches ? "(bytes_alloc == 0" : "(bytes_alloc >= 0");

	for (unsigned int i = 0; i < prefilter->n_caches; i++)
		if (!of_kmalloc || prefilter->caches[i].serves_kmalloc)
			g_string_append_printf(text, " || bytes_alloc == %llu",
					       prefilter->caches[i].size);
	for (unsigned int i = 0; i < prefilter->n_sites; i++)
		g_string_append_printf(text, "%s(call_site >= %#llx && call_site <= %#llx)",
				       i ? " || " : ") && (", prefilter->sites[i].first,
				       prefilter->sites[i].last);
	return g_intern_string(g_string_append_c(text, ')')->str);
}

/* Decoders that share a tracepoint share its event, which must then serve them all. */
static void want_event(GArray *events, const struct source_request *request,
		       const struct binding *binding)
{
	bool frees = binding->tracepoint->flags & KMEM_TRACEPOINT_FREES;
	bool stacks = !frees &&
		      (request->stacks || (binding->decoder->plugin.flags & KMEM_PLUGIN_STACKS));
	struct ring_event wanted = {
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = binding->tracepoint_id,
			  .exclude_callchain_user = 1,
			  .exclude_callchain_kernel = !stacks },
		.name = binding->tracepoint->name,
		.filter = binding->tracepoint->filter,
		.cpus = frees ? NULL : request->cpus,
	};

	if (request->prefilter && !frees && binding->decoder == request->slab)
		wanted.filter =
			express_prefilter(request->prefilter, strstr(wanted.name, ":kmalloc"));
	for (unsigned int i = 0; i < events->len; i++) {
		struct ring_event *event = &g_array_index(events, struct ring_event, i);

		if (event->attr.config == binding->tracepoint_id) {
			event->attr.exclude_callchain_kernel &= !stacks;
			event->filter = NULL;
			event->cpus = frees ? NULL : event->cpus;
			return;
		}
	}
	g_array_append_val(events, wanted);
}

static uint64_t sample_type_for(const GArray *events)
{
	/* With the period, the kernel neither throttles samples nor repeats weighted ones. */
	uint64_t type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;

	for (unsigned int i = 0; i < events->len; i++)
		if (!g_array_index(events, struct ring_event, i).attr.exclude_callchain_kernel)
			type |= PERF_SAMPLE_CALLCHAIN;
	return rings_probe(PERF_SAMPLE_CGROUP) ? type | PERF_SAMPLE_CGROUP : type;
}

struct ring_reader *perf_events_reader(const struct source_request *request,
				       const struct sample_rules *rules, struct cpu_range cpus,
				       struct sink *sink, GError **error)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct ring_event));
	struct perf_reader *reader = g_new0(struct perf_reader, 1);

	for (unsigned int i = 0; i < rules->bindings->len; i++)
		want_event(events, request, &g_array_index(rules->bindings, struct binding, i));
	reader->sink = sink;
	reader->format = record_format_of(sample_type_for(events), 0, true);
	reader->samples = samples_new(rules, sink);
	reader->rings = rings_open(
		&(struct rings_request){
			.events = events,
			.sample_type = reader->format.sample_type,
			.first_cpu = cpus.first,
			.n_cpus = cpus.count,
			.bytes = request->budget.ring_bytes,
			.may_shrink = !request->ring_bytes_given,
			.cause = LOSS_RING_FULL,
			.sink = sink,
			.record = take_record,
			.gap = take_gap,
			.data = reader,
		},
		error);
	if (!reader->rings) {
		release(&reader->reader);
		return NULL;
	}
	reader->reader =
		(struct ring_reader){ rings_fd(reader->rings),	 start, drain, flush, stop, release,
				      rings_bytes(reader->rings) };
	return &reader->reader;
}
