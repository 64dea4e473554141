/* SPDX-License-Identifier: MIT */
/*
 * The kmem plugin API: teaches kmem to read the tracepoints of one more allocator.
 *
 * A plugin is a shared object that defines one descriptor with KMEM_PLUGIN(). It links against
 * nothing. Structures only ever grow at their end, and each side states the size that it was built
 * with, so a plugin keeps working with every later kmem.
 */
#ifndef KMEM_PLUGIN_H
#define KMEM_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KMEM_PLUGIN_ABI 1
#define KMEM_MAX_ATTRIBUTES 4
#define KMEM_MAX_FIELDS 16

/* What a decoder makes of a record. */
enum kmem_kind {
	KMEM_IGNORE, /* nothing worth keeping */
	KMEM_ALLOC,
	KMEM_FREE,
	KMEM_FAILURE, /* an allocation that failed */
	KMEM_OTHER,   /* counted in the metric "events" */
};

/* Whether a memory cgroup pays for an allocation. */
enum kmem_charge {
	KMEM_CHARGE_UNKNOWN,
	KMEM_CHARGE_NO,
	KMEM_CHARGE_YES,
	KMEM_CHARGE_BY_GFP, /* if the flags include __GFP_ACCOUNT */
};

/* A decoder's result. It arrives zeroed, except for size and a node of -1. */
struct kmem_event {
	size_t size;
	uint64_t address; /* pairs a free with its allocation */
	uint64_t bytes_requested;
	uint64_t bytes_allocated;
	uint64_t call_site; /* a return address; 0 takes it from the stack */
	uint64_t gfp_flags;
	uint64_t attributes[KMEM_MAX_ATTRIBUTES];
	const char *label; /* the key "cache": a constant, or the result of kmem_text() */
	int32_t node;
	uint32_t charge; /* enum kmem_charge */
};

/* One hit of a tracepoint, valid during the call. Read it with the functions below. */
struct kmem_record {
	size_t size;
	uint64_t page_size; /* of the traced machine */
	uint64_t present;   /* a bit for each field */
	uint64_t n_fields;
	const uint64_t *numbers;
	const char *(*text)(const struct kmem_record *record, unsigned int field);
};

/* Whether this kernel has an optional field. @field is an index into kmem_tracepoint.fields. */
static inline int kmem_has(const struct kmem_record *record, unsigned int field)
{
	return field < record->n_fields && (record->present >> field & 1);
}

/* An integer or pointer field, sign-extended if it is signed. 0 if absent. */
static inline uint64_t kmem_number(const struct kmem_record *record, unsigned int field)
{
	return field < record->n_fields ? record->numbers[field] : 0;
}

/* A string field. NULL if absent. */
static inline const char *kmem_text(const struct kmem_record *record, unsigned int field)
{
	return record->text(record, field);
}

/* The decoder works without this tracepoint. */
#define KMEM_TRACEPOINT_OPTIONAL 0x1U
/* It reports frees only: it needs no stack, and kmem stat leaves it off. */
#define KMEM_TRACEPOINT_FREES 0x2U

struct kmem_tracepoint {
	const char *name;	   /* "system:event" */
	const char *const *fields; /* ends with NULL; "?name" is optional */
	/* Runs on several threads at once, for every hit: keep no state, and do not block. */
	enum kmem_kind (*decode)(const struct kmem_record *record, struct kmem_event *event);
	uint64_t flags;
	/* Optional: an ftrace filter that spares kmem the hits that decode() would ignore. */
	const char *filter;
};

/* Frees match allocations by address. Without this, "live" and its kin are null. */
#define KMEM_PLUGIN_PAIRED 0x1U
/* Record stacks even without -g, because the tracepoints name no call site. */
#define KMEM_PLUGIN_STACKS 0x2U
/* An object covers its size in bytes from its address on. Without this, pinned_bytes is null. */
#define KMEM_PLUGIN_RANGES 0x4U

struct kmem_plugin {
	uint32_t abi;
	uint32_t size;
	uint32_t tracepoint_size;
	uint32_t event_size;
	const char *name; /* for -e: lower-case letters, digits and '_' */
	const char *description;
	const char *domain; /* for --domain; NULL means the name */
	uint64_t flags;
	const struct kmem_tracepoint *tracepoints; /* ends with an empty entry */
	const char *const *attributes;	/* optional; ends with NULL; each becomes a key */
	const char *const *skip_frames; /* optional; globs for the allocator's own functions */
};

#ifndef KMEM_PLUGIN_SYMBOL
#define KMEM_PLUGIN_SYMBOL kmem_plugin
#endif

/* Defines the descriptor, from designated initializers for the members from "name" on. */
#define KMEM_PLUGIN(...)                                                                           \
	extern __attribute__((visibility("default"))) const struct kmem_plugin KMEM_PLUGIN_SYMBOL; \
	const struct kmem_plugin KMEM_PLUGIN_SYMBOL = { .abi = KMEM_PLUGIN_ABI,                    \
							.size = sizeof(struct kmem_plugin),        \
							.tracepoint_size =                         \
								sizeof(struct kmem_tracepoint),    \
							.event_size = sizeof(struct kmem_event),   \
							__VA_ARGS__ }

#ifdef __cplusplus
}
#endif

#endif
