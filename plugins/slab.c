/* SPDX-License-Identifier: MIT */
/* Decodes kmalloc, kfree and the kmem_cache tracepoints. */
#define KMEM_PLUGIN_SYMBOL slab_plugin
#include "slab.h"

/* What kmalloc(0) returns. It owns no memory, and neither does NULL. */
#define ZERO_SIZE_POINTER 16

enum {
	SITE,
	POINTER,
	NAME,
	REQUESTED,
	ALLOCATED,
	GFP,
	NODE,
	ACCOUNTED
};

static const char *const alloc_fields[] = {
	"call_site", "ptr",   "?name",	    "bytes_req", "bytes_alloc",
	"gfp_flags", "?node", "?accounted", NULL,
};
static const char *const free_fields[] = { "call_site", "ptr", "?name", NULL };

const char *slab_size_class(uint64_t bytes, uint64_t page_size)
{
	static const char *const powers[] = {
		"kmalloc-8",   "kmalloc-16",  "kmalloc-32",  "kmalloc-64",  "kmalloc-128",
		"kmalloc-256", "kmalloc-512", "kmalloc-1k",  "kmalloc-2k",  "kmalloc-4k",
		"kmalloc-8k",  "kmalloc-16k", "kmalloc-32k", "kmalloc-64k", "kmalloc-128k",
	};

	/* The largest cache has objects of two pages, and the largest page is 64 KiB. */
	if (bytes > 2 * page_size || bytes > 128 << 10)
		return "kmalloc-large";
	if (bytes == 96)
		return "kmalloc-96";
	if (bytes == 192)
		return "kmalloc-192";
	/* Slab debugging pads objects to sizes that name no class. */
	if (bytes < 8 || (bytes & (bytes - 1)))
		return "kmalloc";
	return powers[__builtin_ctzll(bytes) - 3];
}

static enum kmem_kind decode_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, POINTER);
	event->call_site = kmem_number(record, SITE);
	event->bytes_requested = kmem_number(record, REQUESTED);
	event->bytes_allocated = kmem_number(record, ALLOCATED);
	event->gfp_flags = kmem_number(record, GFP);
	if (kmem_has(record, NODE))
		event->node = (int32_t)kmem_number(record, NODE);
	if (event->address == ZERO_SIZE_POINTER)
		return KMEM_IGNORE;
	return event->address ? KMEM_ALLOC : KMEM_FAILURE;
}

static enum kmem_kind decode_kmalloc(const struct kmem_record *record, struct kmem_event *event)
{
	enum kmem_kind kind = decode_alloc(record, event);

	event->label = slab_size_class(event->bytes_allocated, record->page_size);
	event->charge = KMEM_CHARGE_BY_GFP;
	return kind;
}

static enum kmem_kind decode_cache_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	event->label = kmem_text(record, NAME);
	/* Before 6.0 a cache's own account flag is invisible, and the charge stays unknown. */
	if (kmem_has(record, ACCOUNTED))
		event->charge = kmem_number(record, ACCOUNTED) ? KMEM_CHARGE_YES : KMEM_CHARGE_NO;
	return decode_alloc(record, event);
}

static enum kmem_kind decode_free(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, POINTER);
	if (event->address <= ZERO_SIZE_POINTER)
		return KMEM_IGNORE;
	event->call_site = kmem_number(record, SITE);
	event->label = kmem_text(record, NAME);
	return KMEM_FREE;
}

static const struct kmem_tracepoint tracepoints[] = {
	{ "kmem:kmalloc", alloc_fields, decode_kmalloc },
	{ "kmem:kmem_cache_alloc", alloc_fields, decode_cache_alloc },
	{ "kmem:kfree", free_fields, decode_free, KMEM_TRACEPOINT_FREES, "ptr > 16" },
	{ "kmem:kmem_cache_free", free_fields, decode_free, KMEM_TRACEPOINT_FREES },
	{ "kmem:kmalloc_node", alloc_fields, decode_kmalloc, KMEM_TRACEPOINT_OPTIONAL },
	{ "kmem:kmem_cache_alloc_node", alloc_fields, decode_cache_alloc,
	  KMEM_TRACEPOINT_OPTIONAL },
	{ NULL },
};

static const char *const skip_frames[] = { "kmem_cache_alloc_bulk*", NULL };

KMEM_PLUGIN(.name = "slab", .description = "kmalloc and kmem_cache objects",
	    .flags = KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_RANGES, .tracepoints = tracepoints,
	    .skip_frames = skip_frames);
