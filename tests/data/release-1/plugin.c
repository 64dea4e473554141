/* SPDX-License-Identifier: MIT */
/* A plugin as it was written for release 1. It uses every part of that release's header. */
#include "kmem/plugin.h"

enum {
	SITE,
	POINTER,
	REQUESTED,
	ALLOCATED,
	GFP,
	NODE,
	NOWHERE
};

static enum kmem_kind decode_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, POINTER);
	event->call_site = kmem_number(record, SITE);
	event->bytes_requested = kmem_number(record, REQUESTED);
	event->bytes_allocated = kmem_number(record, ALLOCATED);
	event->gfp_flags = kmem_number(record, GFP);
	event->node = (int32_t)kmem_number(record, NODE);
	event->charge = KMEM_CHARGE_NO;
	event->label = kmem_text(record, NOWHERE) ? "wrong" : "from-kmalloc";
	event->attributes[0] = record->page_size;
	event->attributes[1] = kmem_has(record, NOWHERE);
	return event->address ? KMEM_ALLOC : KMEM_FAILURE;
}

static enum kmem_kind decode_free(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, POINTER);
	return event->address ? KMEM_FREE : KMEM_IGNORE;
}

static const char *const alloc_fields[] = {
	"call_site", "ptr", "bytes_req", "bytes_alloc", "gfp_flags", "node", "?nowhere", NULL,
};
static const char *const free_fields[] = { "call_site", "ptr", NULL };

static const struct kmem_tracepoint tracepoints[] = {
	{ .name = "kmem:kmalloc", .fields = alloc_fields, .decode = decode_alloc },
	{ .name = "kmem:kfree",
	  .fields = free_fields,
	  .decode = decode_free,
	  .flags = KMEM_TRACEPOINT_FREES,
	  .filter = "ptr != 0" },
	{ .name = "kmem:nowhere",
	  .fields = free_fields,
	  .decode = decode_free,
	  .flags = KMEM_TRACEPOINT_OPTIONAL },
	{ NULL },
};
static const char *const attributes[] = { "page_size", "has_nowhere", NULL };
static const char *const skip_frames[] = { "__kmalloc*", NULL };

KMEM_PLUGIN(.name = "old", .description = "kmallocs", .domain = "objects",
	    .flags = KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_STACKS, .tracepoints = tracepoints,
	    .attributes = attributes, .skip_frames = skip_frames);
