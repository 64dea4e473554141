/* SPDX-License-Identifier: MIT */
/*
 * An example plugin: every mmap() call is an allocation of its length.
 *
 *	cc -shared -fPIC $(pkg-config --cflags kmem) -o mmap.so example-plugin.c
 *	kmem record --plugin ./mmap.so -d 5
 *	kmem report --domain mmap --sort comm,prot
 */
#include <kmem/plugin.h>

/* kmem finds these fields by name, once. The decoder reads them by their place in the list. */
enum {
	LENGTH,
	PROTECTION
};
static const char *const fields[] = { "len", "prot", NULL };

/* Each attribute becomes a key for --sort and --filter. */
static const char *const attributes[] = { "prot", NULL };

static enum kmem_kind decode_mmap(const struct kmem_record *record, struct kmem_event *event)
{
	event->bytes_requested = kmem_number(record, LENGTH);
	event->bytes_allocated = event->bytes_requested;
	event->attributes[0] = kmem_number(record, PROTECTION);
	return KMEM_ALLOC;
}

static const struct kmem_tracepoint tracepoints[] = {
	{ .name = "syscalls:sys_enter_mmap", .fields = fields, .decode = decode_mmap },
	{ .name = NULL },
};

/* The call has no address yet, so nothing can be paired: no KMEM_PLUGIN_PAIRED in .flags. */
KMEM_PLUGIN(.name = "mmap", .description = "mmap() calls, by length", .tracepoints = tracepoints,
	    .attributes = attributes);
