/* SPDX-License-Identifier: MIT */
/* Decodes the per-CPU allocator. */
#include <kmem/plugin.h>

enum {
	POINTER,
	SIZE,
	ALLOCATED,
	GFP
};

static const char *const alloc_fields[] = {
	"ptr", "size", "?bytes_alloc", "?gfp_flags", NULL,
};
static const char *const failure_fields[] = { "size", NULL };
static const char *const free_fields[] = { "ptr", NULL };

/*
 * The kernel gives the request for one CPU and the allocation for all of them. Their difference is
 * no waste, so both figures are the whole. Before 6.1 only one CPU's share is known.
 */
static enum kmem_kind decode_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	int whole = kmem_has(record, ALLOCATED);

	event->address = kmem_number(record, POINTER);
	event->bytes_allocated = kmem_number(record, whole ? ALLOCATED : SIZE);
	event->bytes_requested = event->bytes_allocated;
	event->attributes[0] = kmem_number(record, SIZE);
	event->label = whole ? "percpu" : "percpu-one-cpu";
	event->gfp_flags = kmem_number(record, GFP);
	event->charge = kmem_has(record, GFP) ? KMEM_CHARGE_BY_GFP : KMEM_CHARGE_UNKNOWN;
	/* The tracepoint's call site is often a wrapper, so the stack supplies it. */
	return KMEM_ALLOC;
}

static enum kmem_kind decode_failure(const struct kmem_record *record, struct kmem_event *event)
{
	event->attributes[0] = kmem_number(record, 0);
	return KMEM_FAILURE;
}

static enum kmem_kind decode_free(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, POINTER);
	return KMEM_FREE;
}

static const struct kmem_tracepoint tracepoints[] = {
	{ "percpu:percpu_alloc_percpu", alloc_fields, decode_alloc },
	{ "percpu:percpu_free_percpu", free_fields, decode_free, KMEM_TRACEPOINT_FREES },
	{ "percpu:percpu_alloc_percpu_fail", failure_fields, decode_failure,
	  KMEM_TRACEPOINT_OPTIONAL },
	{ NULL },
};

static const char *const attributes[] = { "size_per_cpu", NULL };
static const char *const skip_frames[] = { "pcpu_alloc*", "__alloc_percpu*", NULL };

KMEM_PLUGIN(.name = "percpu", .description = "per-CPU variables",
	    .flags = KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_STACKS, .tracepoints = tracepoints,
	    .attributes = attributes, .skip_frames = skip_frames);
