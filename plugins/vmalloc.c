/* SPDX-License-Identifier: MIT */
/* Decodes vmalloc areas. They are address space, guard page included, and need not be backed. */
#include <kmem/plugin.h>

enum {
	ADDRESS,
	SIZE,
	FAILED
};

static const char *const alloc_fields[] = { "addr", "size", "failed", NULL };
static const char *const free_fields[] = { "va_start", NULL };

static enum kmem_kind decode_alloc(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, ADDRESS);
	event->bytes_requested = kmem_number(record, SIZE);
	event->bytes_allocated = event->bytes_requested;
	return kmem_number(record, FAILED) ? KMEM_FAILURE : KMEM_ALLOC;
}

static enum kmem_kind decode_free(const struct kmem_record *record, struct kmem_event *event)
{
	event->address = kmem_number(record, ADDRESS);
	return KMEM_FREE;
}

static const struct kmem_tracepoint tracepoints[] = {
	{ "vmalloc:alloc_vmap_area", alloc_fields, decode_alloc },
	{ "vmalloc:free_vmap_area_noflush", free_fields, decode_free, KMEM_TRACEPOINT_FREES },
	{ NULL },
};

static const char *const skip_frames[] = {
	"alloc_vmap_area", "*get_vm_area*", "*vmalloc*", "vzalloc*", "vmap", NULL,
};

KMEM_PLUGIN(.name = "vmalloc", .description = "vmalloc address space",
	    .flags = KMEM_PLUGIN_PAIRED | KMEM_PLUGIN_STACKS, .tracepoints = tracepoints,
	    .skip_frames = skip_frames);
