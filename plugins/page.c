/* SPDX-License-Identifier: MIT */
/* Decodes the page allocator: blocks of pages, failures, and fallbacks between migrate types. */
#include <kmem/plugin.h>

enum {
	PFN,
	ORDER,
	MIGRATE_TYPE,
	GFP
};
enum {
	ATTRIBUTE_ORDER,
	ATTRIBUTE_MIGRATE_TYPE,
	ATTRIBUTE_FALLBACK_TYPE
};
enum {
	FALLBACK_TYPE = GFP
};

static const char *const alloc_fields[] = { "pfn", "order", "migratetype", "gfp_flags", NULL };
static const char *const free_fields[] = { "pfn", "order", NULL };
static const char *const fallback_fields[] = {
	"pfn", "alloc_order", "alloc_migratetype", "fallback_migratetype", NULL,
};

static void decode_block(const struct kmem_record *record, struct kmem_event *event)
{
	/* These three have kept their numbers since 4.4. The rest depend on the configuration. */
	static const char *const names[] = { "unmovable", "movable", "reclaimable" };
	uint64_t order = kmem_number(record, ORDER);
	uint64_t type = kmem_number(record, MIGRATE_TYPE);

	event->address = kmem_number(record, PFN) * record->page_size;
	event->bytes_requested = order < 32 ? record->page_size << order : 0;
	event->bytes_allocated = event->bytes_requested;
	event->attributes[ATTRIBUTE_ORDER] = order;
	event->attributes[ATTRIBUTE_MIGRATE_TYPE] = type;
	if (kmem_has(record, MIGRATE_TYPE))
		event->label = type < 3 ? names[type] : "other";
}

static enum kmem_kind decode_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	decode_block(record, event);
	event->gfp_flags = kmem_number(record, GFP);
	/* The charge stays unknown: user and page cache pages are charged later, out of sight. */
	return kmem_number(record, PFN) == UINT64_MAX ? KMEM_FAILURE : KMEM_ALLOC;
}

static enum kmem_kind decode_free(const struct kmem_record *record, struct kmem_event *event)
{
	decode_block(record, event);
	return KMEM_FREE;
}

static enum kmem_kind decode_fallback(const struct kmem_record *record, struct kmem_event *event)
{
	decode_block(record, event);
	event->attributes[ATTRIBUTE_FALLBACK_TYPE] = kmem_number(record, FALLBACK_TYPE);
	return KMEM_OTHER;
}

/* mm_page_free_batched is left out: it repeats mm_page_free. */
static const struct kmem_tracepoint tracepoints[] = {
	{ "kmem:mm_page_alloc", alloc_fields, decode_alloc },
	{ "kmem:mm_page_free", free_fields, decode_free, KMEM_TRACEPOINT_FREES },
	{ "kmem:mm_page_alloc_extfrag", fallback_fields, decode_fallback,
	  KMEM_TRACEPOINT_OPTIONAL },
	{ NULL },
};

static const char *const attributes[] = { "order", "migratetype", "fallback_type", NULL };

static const char *const skip_frames[] = {
	"__alloc_pages*",
	"alloc_pages*",
	"*alloc_frozen_pages*",
	"__folio_alloc*",
	"folio_alloc*",
	"vma_alloc_*folio*",
	"*get_free_pages*",
	"get_zeroed_page*",
	"get_page_from_freelist",
	"*rmqueue*",
	"*steal_suitable_fallback",
	"try_to_*_block",
	NULL,
};

KMEM_PLUGIN(.name = "page", .description = "blocks from the page allocator",
	    .flags = KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_STACKS | KMEM_PLUGIN_RANGES,
	    .tracepoints = tracepoints, .attributes = attributes, .skip_frames = skip_frames);
